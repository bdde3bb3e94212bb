"""Where the likelihood is not concave, look for other local maxima: the rivals of the first.

Rivals differ in which rows they fit well and which they give up on. So a restart climbs away from
a known maximum under changed weights, and then climbs under the true ones. This is a search, and
no proof that nothing higher exists.
"""

from typing import TypeAlias

import numpy as np

from ..define.symbols import Array
from ..fit.loop import TOLERANCE
from ..model.curvature import Curvature
from ..model.point import Point, valid_point
from .ascent import Climb, ascend
from .batch import rough_climbs
from .influence import Influence
from .rays import rising_ray

#: Evaluating a row's formulas costs about as much as this many more columns would.
FORMULA_COST = 10
#: A round is a batch of restarts. Their number, within the limits below, is this over the cost of
#: a step on all the rows, so that a round takes some 10 ms.
EFFORT = 150_000
FEWEST_RESTARTS, MOST_RESTARTS = 8, 256
#: A model that shows no sign of rivals gets a round with this many times less effort, and at most
#: this many random restarts.
SHORT_ROUND, SHORT_RESTARTS = 4, 8
#: The search ends after so many rounds with no higher maximum, or half as many if it sees no rival.
PATIENCE = 4
#: Along a ray every round can gain a little, so there is a limit in all.
MOST_ROUNDS = 16
#: So many of the highest maxima serve as origins, and so many new ends of a round are finished.
BEST_FEW = 4
#: The greatest standard deviation of a random part of a restart's log weights. Rivals are found
#: most often under weights so uneven that a handful of rows decide the fit.
SPREAD = 8
#: The log weight that all but leaves a row out, or with the other sign insists on it.
DECISIVE = 2 * SPREAD
#: A restart's steps under the changed weights and under the true ones, and their tolerance. Going
#: away need only leave the origin's peak, but coming back must end near enough to compare heights.
STEPS_AWAY, STEPS_BACK, RESTART_TOLERANCE = 20, 40, 1e-7
#: A rough climb stops short of its maximum by about its tolerance, or more if it was slow. This
#: fraction of the scale allows for that.
ROUGH_SHORTFALL = 100 * RESTART_TOLERANCE
#: Two maxima are equally high if their heights differ by less than this fraction of their scale.
SAME_HEIGHT = 1e-9

#: Where a restart ended: its coefficients and its log-likelihood.
RestartEnd: TypeAlias = tuple[Array, float]


def local_maxima(start: Point, tolerance: float = TOLERANCE) -> list[Climb]:
    """The distinct ends of climbs from one start or, if it can matter, many; highest first."""
    first = ascend(start, tolerance=tolerance)
    ends = [first]
    n, p = start.model.X.shape
    if start.model.formulas.concave or p == 0:
        return ends
    if not first.trace.converged and rising_ray(first.point):
        return ends  # no finite point can rival a ray on which every row gains

    random = np.random.default_rng(0)
    affordable = EFFORT // (n * (p + FORMULA_COST))
    restart_ends: list[RestartEnd] = []
    influence = Influence(first.point)
    if first.trace.converged and influence.regular():
        # A group of outliers escapes the diagnostics. So make one short round, with a restart that
        # leaves out the remoter half of the rows, and as many random ones as cost little.
        remote = influence.leverage > np.median(influence.leverage)
        reweightings = np.exp(-DECISIVE * remote)[None]
        if count := min(affordable // SHORT_ROUND, SHORT_RESTARTS):
            reweightings = np.vstack([reweightings, _random_reweightings(influence, count, random)])
        ends, restart_ends = _round(ends, start, reweightings, tolerance)
        if len(ends) == 1:
            return _with_equal_maximum(ends, restart_ends, tolerance)

    restarts = int(np.clip(affordable, FEWEST_RESTARTS, MOST_RESTARTS))
    rounds_without_gain = 0
    for _ in range(MOST_ROUNDS):
        if influence.point is not ends[0].point:  # a higher maximum has turned up
            influence = Influence(ends[0].point)
            rounds_without_gain = 0
        patience = PATIENCE if len(ends) > 1 else PATIENCE // 2
        if rounds_without_gain == patience:
            break
        reweightings = _random_reweightings(influence, restarts, random)
        ends, more_ends = _round(ends, start, reweightings, tolerance)
        restart_ends += more_ends
        rounds_without_gain += 1
    return _with_equal_maximum(ends, restart_ends, tolerance)


def tie(point: Point) -> float:
    """Two log-likelihoods that differ by less than this count as equal."""
    return point.noise + SAME_HEIGHT * point.scale


def dips_between(point: Point, other: Point) -> bool:
    """Is the likelihood lower than at either point when each η is halfway between its two values?

    It is not if they lie on the same peak, however loosely they have converged, or on a straight
    ridge or a ray. So this tells two maxima apart with no tolerance for the distance between them.
    """
    halfway = point.moved((other.beta - point.beta) / 2)
    return halfway is not None and halfway.loglik < min(point.loglik, other.loglik) - tie(point)


def _with_equal_maximum(
    ends: list[Climb], restart_ends: list[RestartEnd], tolerance: float
) -> list[Climb]:
    """Add a second maximum as high as the first, if a restart found one. Symmetric data have them.

    The rounds keep one end for each height. Of the restarts that ended as high as the best, this
    examines the one whose linear predictors are farthest from the best's.
    """
    best = ends[0].point
    lowest = best.loglik - ROUGH_SHORTFALL * best.scale
    changes = np.array([beta - best.beta for beta, height in restart_ends if height >= lowest])
    if not len(changes):
        return ends
    squared_distances = np.vecdot(changes @ best.model.X.gram(best.model.weights), changes)
    farthest = best.moved(changes[squared_distances.argmax()])
    if farthest is None or not dips_between(best, farthest):
        return ends
    other = ascend(farthest, tolerance=tolerance)
    gain = other.point.loglik - best.loglik
    if gain > tie(best):
        return [other, *ends]
    if gain >= -tie(best):
        return [ends[0], other, *ends[1:]]
    return ends


def _round(
    ends: list[Climb], start: Point, reweightings: Array, tolerance: float
) -> tuple[list[Climb], list[RestartEnd]]:
    """Make a restart for each row of `reweightings`, and finish the few that reach a new height.

    Returns one end for each height seen so far, highest first, and where each restart ended.
    """
    model = start.model
    # The first start is an origin too, since a rough climb may be unable to leave an edge.
    origins = [end.point.beta for end in ends[:BEST_FEW]] + [start.beta]
    betas = np.resize(origins, (len(reweightings), len(start.beta)))  # the origins, in rotation
    betas, _ = rough_climbs(model, betas, reweightings, STEPS_AWAY, RESTART_TOLERANCE)
    betas, heights = rough_climbs(
        model, betas, np.ones_like(reweightings), STEPS_BACK, RESTART_TOLERANCE
    )
    restart_ends = list(zip(betas, heights, strict=True))

    shortfall = ROUGH_SHORTFALL * ends[0].point.scale
    # A restart is new unless it ended at, or just short of, the height of a known end.
    is_new = np.isfinite(heights)
    for known, _ in ends:
        is_new &= (heights < known.loglik - shortfall) | (heights > known.loglik + tie(known))

    ends = ends.copy()
    for _ in range(BEST_FEW):
        if not is_new.any():
            break
        best = np.where(is_new, heights, -np.inf).argmax()
        is_new &= heights < heights[best] - shortfall
        if point := valid_point(model, betas[best]):
            new = ascend(point, tolerance=tolerance)
            restart_ends.append((new.point.beta, new.point.loglik))
            if all(abs(new.point.loglik - known.loglik) > tie(known) for known, _ in ends):
                ends.append(new)
    return sorted(ends, key=lambda end: -end.point.loglik), restart_ends


def _random_reweightings(influence: Influence, count: int, random: np.random.Generator) -> Array:
    """Multipliers for the weights, a row for each restart. Their logarithm has three parts."""
    model = influence.point.model
    n, p = model.X.shape

    def strengths() -> Array:
        """How strongly, and with which sign, each restart applies one part."""
        return random.uniform(-1, 1, (count, 1))

    # 1. Favour one side of the design, so that rows which lie together are favoured together.
    #    The rows are ranked along a random direction, drawn so that units do not matter.
    whitening = Curvature(model.X.gram(model.weights)).inverse_root()
    positions = (model.X @ (whitening @ random.normal(size=(p, count)))).T
    ranks = positions.argsort(axis=1).argsort(axis=1)  # the second sort inverts the first
    standard_ranks = (ranks / n - 1 / 2) * np.sqrt(12)  # with mean 0 and variance 1
    logs = SPREAD * strengths() * standard_ranks
    # 2. Favour rows one by one.
    logs += SPREAD * strengths() * random.normal(size=(count, n))
    # 3. Insist on, or give up on, the rows of most leverage.
    logs += DECISIVE * strengths() * influence.leverage / (influence.leverage.max() or 1)
    return np.asarray(np.exp(logs - logs.max(axis=1, keepdims=True)))
