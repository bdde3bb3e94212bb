"""Decide what a climb has found: an interior maximum, one on the boundary, or a ray."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..model.curvature import Curvature
from ..model.point import InvalidMean, Point
from ..model.rank import independent_basis
from .edges import curvature_along_edges, multipliers, stiffened, walls
from .loop import Trace, climb
from .maximum import Maximum, NoMaximum
from .rays import Ray, faded_ray, rising_ray
from .safeguards import safeguarded
from .steps import armijo, moved


def settle(point: Point, trace: Trace) -> Maximum | Ray:
    """Check the end of a climb. If it is no maximum, look for a ray, or else climb further."""
    model = point.model
    sound = trace.converged and _curvature(point).well_conditioned
    if sound and at_rest(point) and (found := _checked(point, trace)):
        return found
    if ray := rising_ray(point):
        return ray
    basis = np.eye(len(point.beta))
    for attempt in range(8):
        # Go on in coordinates in which the information is near the identity, so that rows of
        # very different weight no longer drown each other.
        weights = stiffened(point, point.expected_weights)
        with suppress(InvalidMean, np.linalg.LinAlgError):  # rounding may spoil the change
            change = independent_basis(model.X, np.maximum(weights, 1e-24 * weights.max()))[0]
            beta = np.linalg.solve(change, basis @ point.beta)
            point, basis = Point(replace(model, X=model.X @ change), beta), change
        point, more = climb(_nudged(point) if attempt else point, safeguarded, armijo, 100, 1e-26)
        trace = more.through(basis).after(trace)
        if ray := faded_ray(model, point):
            return ray
        if more.converged and (at_rest(point) or attempt == 7) and (found := _checked(point, more)):
            return replace(found, trace=trace, basis=basis)
    raise NoMaximum(
        f"No maximum could be confirmed in {len(trace.steps)} steps: the likelihood is unbounded, "
        "or flat to within rounding. Try another link or variance function."
    )


def _curvature(point: Point) -> Curvature:
    """A matrix that is positive definite just if J is, along any edges. I is needed anyway."""
    return point.expected_curvature if point.concave else curvature_along_edges(point)


def at_rest(point: Point) -> bool:
    """At a finite maximum the next step in eta is tiny. On a ray it stays near 1."""
    model, d = point.model, _curvature(point).solve(point.score)
    tiny = (1e-5 if model.edges else 1e-3) * model.unit  # a row can also creep towards an edge
    if point.concave and point.slope(d) < tiny**2 * point.expected_weights.min(initial=np.inf):
        return True  # the slope is the weighted sum of the squared steps, so it bounds each
    return bool(abs(model.X @ d).max(initial=0) < max(tiny, 1e3 * model.rounding(point.beta)))


def _checked(point: Point, trace: Trace) -> Maximum | None:
    """The maximum at the end of a climb, if the second-order and KKT conditions hold."""
    pushes, p = multipliers(point) if point.on_edge else None, len(point.beta)
    if not _curvature(point).positive or point.on_edge and pushes is None:
        return None
    return Maximum(point, trace, point.loglik, np.eye(p), np.empty((p, 0)), pushes=pushes)


def _nudged(point: Point) -> Point:
    """Leave a saddle, or slide along a ridge to its edge, by the least curved direction."""
    curvature = curvature_along_edges(point)
    ways = (
        [safeguarded(point)] if curvature.positive else np.outer((1, -1), curvature.vectors[:, 0])
    )
    for v in ways:
        length = point.model.unit / (abs(point.model.X @ v).max() or np.inf)
        if point.model.edges:
            _, normals, gaps = walls(point)
            closing = (gaps > 0) & (normals @ v < 0)
            length = min(-gaps[closing] / (normals @ v)[closing], default=length)
        for share in 0.5 ** np.arange(1 if curvature.positive else 10):
            trial = moved(point, share * length * v)
            if trial and trial.loglik >= point.loglik - point.noise:
                return trial
    return point
