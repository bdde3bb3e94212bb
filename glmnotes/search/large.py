"""The route for many rows: fit a sample, and then correct that fit on all the rows.

Forming XᵀWX costs as much as several passes over X. The sample's curvature is nearly as good,
so BFGS steps that start from it need a pass each and no matrix. The information is formed from
all the rows once, at the end, where it serves both the last check and the standard errors.
"""

from typing import Any

import numpy as np

from ..define.symbols import Array
from ..fit.loop import TOLERANCE, climb
from ..fit.steps import armijo
from ..fit.trace import Trace
from ..model.curvature import Curvature
from ..model.factors import Factored
from ..model.model import Model
from ..model.point import Point, valid_point
from .ascent import Climb, continued
from .influence import Influence
from .rank import ALIASED
from .rays import Ray, along, evident_ray
from .rivals import local_maxima
from .waiting import count_step

# The sample has at least so many rows, so many for each column, and so large a share of all.
LEAST_ROWS = 1500
ROWS_PER_COLUMN = 50  # its curvature is then right to about 2 / √50, or 30%
LEAST_SHARE = 1 / 40  # it then costs less than one pass, and puts the start within √40 errors
MOST_SHARE = 1 / 4  # beyond which it saves nothing

#: A response is extreme at so many mean absolute deviations from the median.
EXTREME = 20
#: A column is rare if fewer sampled rows than this differ from its usual value.
RARE = 25
#: The usual value of a column is its median in so many rows.
MEDIAN_OF = 9

#: The fit stops when its mean squared error, in standard errors, is this: 1e-5 of one.
SQUARED_ERROR = 1e-10
#: The sample has misled if all the rows promise a gain of so many times its `scale`.
WILD = 100
#: BFGS gives way to the true curvature if a step fails to cut the slope by this factor,
PROGRESS = 5
#: or, the first time, by this one if the columns are so few that XᵀWX costs about one pass,
PROGRESS_IF_NARROW, FEW_COLUMNS = 100, 30
#: and to Newton's method after this many steps.
BFGS_STEPS = 12

#: Where the likelihood is not concave: how many of the sample's maxima are followed up,
RIVALS_FOLLOWED = 3
#: the tolerance that tells them apart,
RIVAL_TOLERANCE = 1e-9
#: and the influence of one row beyond which a sample that lacks it could lack a maximum.
MOST_INFLUENCE = 0.05


def rough_maxima(start: Point) -> list[Climb]:
    """The ends of the highest few climbs on a sample."""
    rows, p = start.model.X.shape
    # A lone maximum need only be found to within half of the sample's standard errors.
    tolerance = p / rows / 4 if start.model.formulas.concave else RIVAL_TOLERANCE
    return local_maxima(start, tolerance)[:RIVALS_FOLLOWED]


def shared_ray(model: Model, rough: Climb) -> Ray | None:
    """A ray that is evident in the sample and holds for all the rows: a rare cell of zeros."""
    ray = evident_ray(rough.point) if rough.trace.converged else None
    return None if ray is None else along(model, ray.direction)


def corrected(model: Model, rough_ends: list[Climb]) -> list[Climb]:
    """The ends of climbs on all the rows, highest first; none if the sample has misled."""
    ends = []
    for rough in rough_ends:
        end = _on_all_rows(model, rough.point) if rough.trace.converged else None
        if end is None:
            break
        ends.append(end)
    if ends and not model.formulas.concave and Influence(ends[0].point).greatest > MOST_INFLUENCE:
        return []
    return sorted(ends, key=lambda end: -end.point.loglik)


def _on_all_rows(model: Model, rough: Point) -> Climb | None:
    """Climb on all the rows from a maximum of the sample, unless it goes wild in the others."""
    tolerance = tolerance_for_many_rows(model, rough)
    start = Outline(model, rough.beta, rough, tolerance)
    # Twice the gain that the quadratic promises, with the sample's curvature for that of all rows.
    promised = start.slope(rough.curvature.solve_regularised(start.score))
    if not (start.valid and abs(promised) < WILD * rough.scale):
        return None
    end: Any = start
    trace = Trace((), start.beta, start.loglik, "unfinished")
    if rough.curvature.safely_positive and not rough.on_edge:
        bfgs = BFGS(rough.curvature.inverse())
        end, trace = climb(end, bfgs, armijo, BFGS_STEPS, tolerance, record_signs=False)
    point = valid_point(model, end.beta) if isinstance(end, Outline) else end
    if point is None:
        return None

    # BFGS's slope is only an estimate, so the information of all the rows has the last word.
    if trace.converged and point.concave:
        slope = point.slope(point.expected_curvature.solve_regularised(point.score))
        if slope <= 4 * tolerance * point.scale:  # within twice the error that was aimed at
            return Climb(point, trace)
    return continued(Climb(point, trace), tolerance=TOLERANCE if model.edges else tolerance)


def tolerance_for_many_rows(model: Model, rough: Point) -> float:
    """The loop's tolerance that gives SQUARED_ERROR."""
    n, p = model.X.shape
    # The slope is about φ times the sum of the squared errors, and the scale is about n φ.
    tolerance = SQUARED_ERROR * p / n
    known = model.formulas.family.dispersion
    if known and rough.scale > 10 * n * known:
        # The scale reflects the scatter of the responses, here over ten times the known φ that the
        # standard errors will use. Cap its part in the stopping rule at 10 n φ.
        tolerance *= 10 * n * known / rough.scale
    return max(tolerance, TOLERANCE)


class Outline:
    """A point with only ℓ and U, which take one reading of X and no storage.

    It borrows its yardsticks from the sample's maximum. The last point of a climb must be a whole
    one, so a step that is likely to be the last leads to a `Point`.
    """

    def __init__(self, model: Model, beta: Array, rough: Point, tolerance: float) -> None:
        self.model, self.beta, self.rough, self.tolerance = model, beta, rough, tolerance
        self.noise, self.scale = rough.noise, rough.scale
        self.loglik, self.score = model.loglik_and_score(beta)
        self.valid = bool(np.isfinite(self.loglik + self.score.sum()))

    @property
    def curvature(self) -> Curvature:
        model = self.model
        return Curvature(model.X.gram(model.weighted(model.predictor(self.beta), "observed")[0]))

    def slope(self, direction: Array) -> float:
        return float(self.score @ direction)

    def moved(self, change: Array) -> "Outline | Point | None":
        # A step multiplies the slope by the squared relative error of the sample's curvature,
        # about p / rows. If that should meet the tolerance, this step is likely to be the last.
        rows, p = self.rough.model.X.shape
        if self.slope(change) * p / rows < self.tolerance * self.scale:
            return valid_point(self.model, self.beta + change)
        outline = Outline(self.model, self.beta + change, self.rough, self.tolerance)
        return outline if outline.valid else None


class BFGS:
    """Directions from an inverse curvature that each change in the score corrects.

    See Nocedal and Wright, Numerical Optimization, second edition, section 6.1.
    """

    def __init__(self, inverse: Array) -> None:
        self.inverse = inverse
        self._progress = PROGRESS_IF_NARROW if len(inverse) <= FEW_COLUMNS else PROGRESS
        self._last: tuple[Array, Array, float] | None = None  # β, U and the slope

    def __call__(self, point: Point) -> Array:
        count_step()
        if self._last is not None:
            beta, score, slope = self._last
            self._update(point.beta - beta, score - point.score)
            slow = point.slope(self.inverse @ point.score) > slope / self._progress
            if slow and (curvature := point.curvature).positive:
                self.inverse = curvature.inverse()
                self._progress = PROGRESS
        direction: Array = self.inverse @ point.score
        self._last = point.beta, point.score, point.slope(direction)
        return direction

    def _update(self, step: Array, fall: Array) -> None:
        """Change the inverse as little as possible, so that it maps the fall in U to the step."""
        curvature = step @ fall
        if curvature > 0:  # otherwise the inverse would not stay positive definite
            predicted = self.inverse @ fall
            v = (step * (1 + fall @ predicted / curvature) / 2 - predicted) / curvature
            self.inverse = self.inverse + np.outer(step, v) + np.outer(v, step)


def weighted_sample(model: Model) -> Model | None:
    """A sample with nearly the model's maximum and curvature, or None if it would save no time."""
    n, p = model.X.shape
    size = max(LEAST_ROWS, ROWS_PER_COLUMN * p, int(LEAST_SHARE * n))
    if size > MOST_SHARE * n:
        return None
    if model.formulas.observed.is_number:  # least squares, which one step solves from anywhere
        return None
    # Draw one row from each run of `stride`, which suits sorted data and shuffled data alike.
    stride = n // size
    drawn = np.arange(0, n - stride + 1, stride)
    drawn += np.random.default_rng(0).integers(stride, size=len(drawn))
    sample = model.rows(drawn)

    # A sample all but misses a rare event, a huge response or a rare level, so keep every one.
    unusual = _extreme_responses(model, sample) | _rare_rows(model, sample)
    if not unusual.any():
        return sample.reweighted(stride)
    keep = np.r_[drawn[~unusual[drawn]], np.flatnonzero(unusual)]
    if len(keep) > 2 * MOST_SHARE * n:
        return None
    sample = model.rows(keep).reweighted(np.where(unusual[keep], 1, stride))
    if not model.formulas.concave and _has_tiny_level(sample):
        return None  # `corrected` would refuse its maxima, after a long search for them
    return sample


def _has_tiny_level(sample: Model) -> bool:
    """Has a factor a level so small that a row in it must have more than MOST_INFLUENCE?"""
    if not isinstance(sample.X, Factored):
        return False
    counts = sample.X.counts_unlike(np.zeros(sample.X.shape[1]))
    return bool(((counts > 0) & (counts * MOST_INFLUENCE < 1)).any())


def _extreme_responses(model: Model, sample: Model) -> Array:
    usual = _usual(sample.y[:: 1 + len(sample.y) // MEDIAN_OF])
    reach = EXTREME * abs(sample.y - usual).mean()
    return np.asarray((model.y > usual + reach) | (model.y < usual - reach))


def _rare_rows(model: Model, sample: Model) -> Array:
    """Which rows depart from the usual value of a column that seldom does?"""
    n, p = model.X.shape
    usual = _usual(sample.X.dense(slice(None, None, 1 + len(sample.y) // MEDIAN_OF)))
    counts = sample.X.counts_unlike(usual)
    rare = counts < RARE
    intercept = np.flatnonzero((usual == 1) & (counts == 0))[:1]
    rare[intercept] = False
    if not rare.any():
        return np.zeros(n, dtype=bool)
    # One product looks at all those columns: irrational multiples of them will not cancel.
    mixture = rare * np.sqrt(np.arange(2, p + 2))
    expected = usual @ mixture
    return np.asarray(abs(model.X @ mixture - expected) > ALIASED * abs(expected))


def _usual(values: Array) -> Array:
    """A median of each column that is one of its values."""
    return np.asarray(np.sort(values, axis=0)[len(values) // 2])
