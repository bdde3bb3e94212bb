"""The route for many rows: make a pilot fit on a sample, and then correct it on all the rows.

Forming XᵀWX costs as much as several passes over X. The sample's curvature is nearly as good,
so BFGS steps that start from it need a pass each and no matrix. The information is formed from
all the rows once, at the end, where it serves both the last check and the standard errors.

Whenever the sample misleads, the caller climbs on all the rows instead.
"""

from typing import Any

import numpy as np

from ..define.symbols import Array
from ..fit.loop import TOLERANCE, climb
from ..fit.steps import armijo
from ..fit.trace import Trace
from ..model.curvature import Curvature
from ..model.design import random_multipliers
from ..model.factors import Factored
from ..model.model import Model
from ..model.point import Point, valid_point
from .ascent import Climb, continued
from .influence import Influence
from .progress import count_step
from .rank import ALIASED
from .rivals import SAME_HEIGHT, local_maxima

#: The fewest rows in a sample. A pass over fewer takes as long, being mostly Python's overhead.
LEAST_ROWS = 1500
#: The fewest for each column. The sample's curvature then has a relative error of about 1 / √50.
ROWS_PER_COLUMN = 50
#: The least fraction of the rows. The whole pilot fit then costs less than one pass over them all,
#: and ends about √40 of the final standard errors from the maximum.
LEAST_FRACTION = 1 / 40
#: Drawing a greater fraction saves no time.
MOST_FRACTION = 1 / 4
#: Nor does a sample that the unusual rows, below, have swollen beyond this fraction.
MOST_KEPT = 1 / 2
#: From so many columns, a design of level codes forms XᵀWX from all its rows more quickly than a
#: sample with enough rows at each level can be drawn.
MANY_LEVELS = 100

#: A response is extreme at so many mean absolute deviations from the median. No light tail reaches
#: so far, and a binary event does if it is rarer than 1 in 20.
EXTREME = 20
#: A column is rare if fewer sampled rows than this differ from its usual value. Its curvature in
#: the sample would be wrong by over 1 / √25, or 20%.
RARE = 25
#: The usual value is the median of so many rows, which finds any value that nearly all rows have.
MEDIAN_OF = 9

#: The fit stops when its mean squared error, in standard errors, is this: 2e-5 of one.
SQUARED_ERROR = 4e-10
#: The same for a pilot fit with only one maximum. Half of its own standard error is near enough.
PILOT_SQUARED_ERROR = 1 / 4
#: Responses may scatter so many times as much as a known dispersion says before that is heeded.
MOST_OVERDISPERSION = 10
#: A good pilot fit leaves a slope of well under its `scale`. One of so many times as much means
#: that a row outside the sample has gone far wrong, as by a mean of e¹⁰⁰, where BFGS would crawl.
MOST_SLOPE = 100
#: BFGS starts afresh from the true curvature if a step fails to cut the slope by this factor. A
#: good sample cuts it by about its rows over its columns, 50 or more, so this is a tenth of that.
PROGRESS = 5
#: BFGS needs five to eight steps from a good pilot. After so many, Newton's method takes over.
BFGS_STEPS = 12

#: If the likelihood is not concave, so many of the sample's highest maxima are corrected. Their
#: order may change on all the rows, and each costs a whole fit.
RIVALS_FOLLOWED = 3
#: A sample can lack a maximum that a few influential rows create. It is trusted only if no row has
#: more influence than this, which is far stricter than `Influence.regular` is with all the rows.
MOST_INFLUENCE = 0.05


# 1. The sample


def weighted_sample(model: Model) -> Model | None:
    """A sample with nearly the model's maximum and curvature, or None if it would save no time."""
    n, p = model.X.shape
    if model.formulas.observed.is_number:  # least squares, which one step solves from anywhere
        return None
    if n * MOST_FRACTION < LEAST_ROWS:
        return None
    if isinstance(model.X, Factored) and p >= MANY_LEVELS:
        # The rows are their own sample, and BFGS still saves the later factorisations. With rivals
        # or edges the pilot would be the whole search, and there would be nothing to correct.
        return model if model.formulas.concave and not model.edges else None
    size = max(LEAST_ROWS, ROWS_PER_COLUMN * p, int(LEAST_FRACTION * n))
    if size > MOST_FRACTION * n:
        return None

    # Draw one row from each run of `stride`, which suits sorted data and shuffled data alike.
    stride = n // size
    drawn = np.arange(0, n - stride + 1, stride)
    drawn += np.random.default_rng(0).integers(stride, size=len(drawn))
    sample = model.rows(drawn)

    # A sample all but misses a rare event, a huge response or a rare level, so keep every one.
    # Each then stands for itself alone, whereas a drawn row stands for its whole run.
    unusual = _extreme_responses(model, sample) | _rare_rows(model, sample)
    if not unusual.any():
        return sample.reweighted(stride)
    keep = np.concatenate([drawn[~unusual[drawn]], np.flatnonzero(unusual)])
    if len(keep) > MOST_KEPT * n:
        return None
    return model.rows(keep).reweighted(np.where(unusual[keep], 1, stride))


def _extreme_responses(model: Model, sample: Model) -> Array:
    """A mask of the rows whose response lies far from the usual one."""
    usual = _median(sample.y[_few_rows(sample)])
    reach = EXTREME * abs(sample.y - usual).mean()
    return np.asarray((model.y > usual + reach) | (model.y < usual - reach))


def _rare_rows(model: Model, sample: Model) -> Array:
    """A mask of the rows that depart from the usual value of a column that seldom does."""
    n, p = model.X.shape
    usual = _median(sample.X.dense(_few_rows(sample)))
    counts = sample.X.counts_unlike(usual)
    rare = counts < RARE
    # The intercept never departs from 1. Taking it for rare would cost every fit a pass over X.
    # Any second column of ones may be a dummy whose zeros the sample missed.
    all_ones = np.flatnonzero((usual == 1) & (counts == 0))
    if len(all_ones):
        rare[all_ones[0]] = False
    if not rare.any():
        return np.zeros(n, dtype=bool)
    mixture = rare * random_multipliers(p)  # so that one product looks at all those columns
    if_usual = usual @ mixture
    return np.asarray(abs(model.X @ mixture - if_usual) > ALIASED * abs(if_usual))


def _few_rows(sample: Model) -> slice:
    return slice(None, None, 1 + len(sample.y) // MEDIAN_OF)


def _median(values: Array) -> Array:
    """A median of each column that is one of its values."""
    return np.asarray(np.sort(values, axis=0)[len(values) // 2])


# 2. The pilot fit


def pilot_fits(start: Point) -> list[Climb]:
    """The ends of the highest few climbs on a sample."""
    rows, p = start.model.X.shape
    if not start.model.formulas.concave:  # the heights must be good enough to compare
        return local_maxima(start, SAME_HEIGHT)[:RIVALS_FOLLOWED]
    return local_maxima(start, tolerance=PILOT_SQUARED_ERROR * p / rows)  # as in `_tolerance`


# 3. The correction


def corrected(model: Model, pilots: list[Climb]) -> list[Climb]:
    """The ends of climbs on all the rows, highest first; none if the sample has misled."""
    first = _on_all_rows(model, pilots[0])
    if first is None:
        return []
    # A lower maximum that fails to carry over was only a feature of the sample.
    others = [end for pilot in pilots[1:] if (end := _on_all_rows(model, pilot))]
    ends = sorted([first, *others], key=lambda end: -end.point.loglik)
    if not model.formulas.concave and Influence(ends[0].point).greatest > MOST_INFLUENCE:
        return []
    return ends


def _on_all_rows(model: Model, pilot_fit: Climb) -> Climb | None:
    """Climb on all the rows from a maximum of the sample. None if that is no useful start."""
    if not pilot_fit.trace.converged:
        return None
    pilot = pilot_fit.point
    tolerance = _tolerance(model, pilot)
    start = LightPoint(model, pilot.beta, pilot, tolerance)
    slope = start.slope(pilot.curvature.solve_regularised(start.score))
    if not (start.valid and abs(slope) < MOST_SLOPE * pilot.scale):
        return None

    end: Any = start  # a LightPoint or a Point
    trace = Trace((), start.beta, start.loglik, "unfinished")
    # BFGS cannot slide along an edge. If it only meets one, it stalls, and the climb below goes on.
    if pilot.curvature.safely_positive and not pilot.on_edge:
        bfgs = BFGS(pilot.curvature)
        end, trace = climb(end, bfgs, armijo, BFGS_STEPS, tolerance, record_signs=False)
    point = valid_point(model, end.beta) if isinstance(end, LightPoint) else end
    if point is None:
        return None

    # Confirm BFGS's estimate by the expected information, which the standard errors need anyway.
    if trace.converged and point.concave:
        slope = point.slope(point.expected_curvature.solve_regularised(point.score))
        if slope <= tolerance * point.scale:
            return Climb(point, trace)
    # To tell which rows rest on an edge takes the full accuracy.
    return continued(Climb(point, trace), tolerance=TOLERANCE if model.edges else tolerance)


def _tolerance(model: Model, pilot: Point) -> float:
    """The loop's tolerance that gives SQUARED_ERROR."""
    n, p = model.X.shape
    # The slope is about φ times the sum of the p squared errors, and the scale is about n φ.
    tolerance = SQUARED_ERROR * p / n
    # That φ is the responses' own. If standard errors will use a far smaller one, aim closer.
    if known := model.formulas.family.dispersion:
        overdispersion = pilot.scale / (n * known)
        if overdispersion > MOST_OVERDISPERSION:
            tolerance *= MOST_OVERDISPERSION / overdispersion
    return max(tolerance, TOLERANCE)


class LightPoint:
    """A point with only ℓ and U, which take one reading of X and no storage.

    It borrows `noise` and `scale` from the pilot fit. The last point of a climb must be a whole
    one, so a step that is likely to be the last leads to a `Point`.
    """

    def __init__(self, model: Model, beta: Array, pilot: Point, tolerance: float) -> None:
        self.model, self.beta, self.pilot, self.tolerance = model, beta, pilot, tolerance
        self.noise, self.scale = pilot.noise, pilot.scale
        self.loglik, self.score = model.loglik_and_score(beta)
        self.valid = bool(np.isfinite(self.loglik + self.score.sum()))

    @property
    def curvature(self) -> Curvature:
        """J, which is formed only if BFGS is slow."""
        weights = self.model.weighted(self.model.predictor(self.beta), "observed")[0]
        return Curvature(self.model.X.gram(weights))

    def slope(self, direction: Array) -> float:
        return float(self.score @ direction)

    def moved(self, change: Array) -> "LightPoint | Point | None":
        # A step multiplies the slope by the squared relative error of the sample's curvature,
        # about p / rows. If that should meet the tolerance, this step is likely to be the last.
        rows, p = self.pilot.model.X.shape
        if self.slope(change) * p / rows < self.tolerance * self.scale:
            return valid_point(self.model, self.beta + change)
        trial = LightPoint(self.model, self.beta + change, self.pilot, self.tolerance)
        return trial if trial.valid else None


class BFGS:
    """Directions HU, where H starts as the inverse of a curvature and is corrected at each step.

    If a step s made the score fall by y, the correction is the least that makes Hy = s:

        new H = (1 − ρsyᵀ) H (1 − ρysᵀ) + ρssᵀ,   where ρ = 1 / sᵀy.

    H is never formed: the formula is applied to a vector, one correction within another. See
    Nocedal and Wright, Numerical Optimization, second edition, sections 6.1 and 7.2.
    """

    def __init__(self, curvature: Curvature) -> None:
        self.curvature = curvature
        self.corrections: list[tuple[Array, Array]] = []  # s and y for each step
        self._last: tuple[Array, Array, float] | None = None  # the previous β, U and slope

    def __call__(self, point: Point) -> Array:
        count_step()
        last_slope = np.inf
        if self._last is not None:
            last_beta, last_score, last_slope = self._last
            s, y = point.beta - last_beta, last_score - point.score
            if s @ y > 0:  # otherwise H would not stay positive definite
                self.corrections.append((s, y))
        direction = self._times_H(point.score, self.corrections)

        is_slow = point.slope(direction) > last_slope / PROGRESS
        if is_slow and (curvature := point.curvature).positive:
            self.curvature, self.corrections = curvature, []
            direction = curvature.solve(point.score)
        self._last = point.beta, point.score, point.slope(direction)
        return direction

    def _times_H(self, v: Array, corrections: list[tuple[Array, Array]]) -> Array:
        """Hv, for the H that these corrections give."""
        if not corrections:
            return self.curvature.solve(v)
        *earlier, (s, y) = corrections
        rho = 1 / (s @ y)
        inner = self._times_H(v - rho * (s @ v) * y, earlier)
        return np.asarray(inner - rho * (y @ inner) * s + rho * (s @ v) * s)
