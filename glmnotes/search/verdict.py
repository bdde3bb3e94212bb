"""Decide what a climb has found: an interior maximum, one on the boundary, or a ray."""

from dataclasses import replace

import numpy as np

from ..define.symbols import Array
from ..model.curvature import Curvature
from ..model.factors import Factored
from ..model.model import Model
from ..model.point import Point, valid_point
from .ascent import MOST_STEPS, Climb, ascend, continued, safeguarded
from .edges import NEGLIGIBLE_STEP, constraints, kkt_multipliers, reduced_curvature, stiffened
from .maximum import Maximum, NoMaximum
from .rank import independent_basis
from .rays import Ray, faded_ray, rising_ray

#: Where the likelihood is flat at an edge, each step closes a fixed fraction of the gap and never
#: arrives. A row whose next step would close more than this fraction is still on its way.
CREEPING = 0.01
#: How many times a difficult climb is preconditioned afresh and resumed. Weights that span many
#: orders of magnitude have needed more than three.
ATTEMPTS = 8
#: The tolerance of a difficult climb. Along a ray the slope falls as the rows' weights do, so this
#: leaves a wide margin for following it until they have fallen to FADED.
FINE_TOLERANCE = 1e-26
#: The least weight in the preconditioner, beside the greatest. Its root is still above rounding.
LEAST_WEIGHT = 1e-24
#: How many lengths, each half the last, are tried along a direction of negative curvature.
ESCAPE_LENGTHS = 10


def settle(end: Climb) -> Maximum | Ray:
    """Check the end of a climb. If it is no maximum, look for a ray, or else climb further.

    Nearly every fit passes the first check. The loop is for the rest: weights of very different
    sizes, a saddle, a slow approach to an edge, or a ray on which some rows lose. Its climbs go on
    until rows on such a ray have faded and no longer show in a step, so it looks for that ray
    before it checks for a maximum. Its preconditioning is what makes their curvature trustworthy.
    """
    if _trustworthy(end) and (maximum := checked(end)):
        return maximum
    if ray := rising_ray(end.point):
        return ray
    if isinstance(end.point.model.X, Factored):
        # Preconditioning, below, would make X dense. So first climb on in the present coordinates.
        further = continued(end, MOST_STEPS, FINE_TOLERANCE)
        if _trustworthy(further):
            found = faded_ray(end.point.model, further.point) or checked(further)
            if found:
                return found

    point, trace = end
    model = point.model
    basis = np.eye(len(point.beta))  # from the coordinates of `point` to the model's
    for attempt in range(ATTEMPTS):
        point, basis = _preconditioned(model, point, basis)
        if attempt > 0:
            point = _dislodged(point)
        end = ascend(point, MOST_STEPS, FINE_TOLERANCE)
        point, trace = end.point, end.trace.through(basis).after(trace)
        if ray := faded_ray(model, point):
            return ray
        if maximum := checked(end):
            return replace(maximum, trace=trace, basis=basis)
    raise NoMaximum(
        f"No maximum could be confirmed in {len(trace.steps)} steps: the likelihood is unbounded, "
        "or flat to within rounding. Try another link or variance function."
    )


def _trustworthy(end: Climb) -> bool:
    """Did the climb converge, in coordinates that leave its curvature enough digits?"""
    return end.trace.converged and _curvature(end.point)[1].safely_positive


def checked(end: Climb) -> Maximum | None:
    """The local maximum at the end of a climb, or None if that is not one.

    The climb must have converged, with a negligible next step. J must be positive definite along
    any edges, and on an edge the KKT conditions must hold.
    """
    point, trace = end
    if not trace.converged:
        return None
    directions, curvature = _curvature(point)
    if not curvature.positive:
        return None
    step = directions @ curvature.solve(point.score @ directions)
    if not _is_negligible(step, point):
        return None
    multipliers = None
    if point.on_edge:
        multipliers = kkt_multipliers(point)
        if multipliers is None:
            return None
    p = len(point.beta)
    return Maximum(point, trace, point.loglik, np.eye(p), np.empty((p, 0)), multipliers=multipliers)


def _curvature(point: Point) -> tuple[Array, Curvature]:
    """As `reduced_curvature`, but I stands in for J where it can. Standard errors need it too."""
    if point.concave:
        return np.eye(len(point.beta)), point.expected_curvature
    return reduced_curvature(point)


def _is_negligible(step: Array, point: Point) -> bool:
    """Would the next step leave every η in place? On a ray the slope dies, but not the step."""
    model = point.model
    negligible = NEGLIGIBLE_STEP * model.typical_eta
    # The slope is Σ W (step in η)², so no row's squared step exceeds it over the least W. If that
    # bound is negligible, it saves a pass over X.
    if point.concave and not model.edges:
        least_weight = point.expected_weights.min(initial=np.inf)
        if point.slope(step) < negligible**2 * least_weight:
            return True
    change = model.X @ step
    for edge in model.edges:
        gaps = edge.gaps(point.eta)
        creeping = edge.can_rest & (gaps > 0) & (-edge.inward * change > CREEPING * gaps)
        if creeping.any():
            return False
    largest = abs(change).max(initial=0)
    return bool(largest < max(negligible, model.eta_tolerance(point.beta)))


def _preconditioned(model: Model, point: Point, basis: Array) -> tuple[Point, Array]:
    """The same point in coordinates in which I is near the identity, and their basis.

    Rows of very different weight then no longer drown each other. If rounding spoils the change
    of coordinates, the point stays as it is.
    """
    weights = stiffened(point, point.expected_weights)
    try:
        new = independent_basis(model.X, np.maximum(weights, LEAST_WEIGHT * weights.max()))[0]
        beta = np.linalg.solve(new, basis @ point.beta)
    except np.linalg.LinAlgError:
        return point, basis
    same = valid_point(replace(model, X=model.X.transformed(new)), beta)
    return (point, basis) if same is None else (same, new)


def _dislodged(point: Point) -> Point:
    """A point no lower than one where a climb has stalled, and far enough off to climb again.

    If no trial qualifies, it is the same point.
    """
    directions, curvature = reduced_curvature(point)
    if curvature.positive:  # the steps are creeping, so go the whole way at once
        trials = [_long_step(point, safeguarded(point))]
    else:  # a saddle or a ridge, so go either way along a direction that does not curve down
        # RᵀJR is the diagonal matrix of signs, least first. So R's first column is such a one.
        upward = directions @ curvature.inverse_root()[:, 0]
        steps = [_long_step(point, way * upward) for way in (1, -1)]
        trials = [step / 2**halvings for step in steps for halvings in range(ESCAPE_LENGTHS)]
    for step in trials:
        trial = point.moved(step)
        if trial and trial.loglik >= point.loglik - point.noise:
            return trial
    return point


def _long_step(point: Point, direction: Array) -> Array:
    """The step this way to the nearest edge or, if there is none, of a typical η in some row."""
    model = point.model
    if model.edges:
        _, normals, gaps = constraints(point)
        rates = normals @ direction
        closing = (gaps > 0) & (rates < 0)
        if closing.any():
            return np.asarray(direction * (gaps[closing] / -rates[closing]).min())
    fastest = abs(model.X @ direction).max()
    if fastest == 0:
        return direction
    return np.asarray(direction * model.typical_eta / fastest)
