"""Directions and checks for rows whose means can rest on the edge of their range.

Each such row puts a linear constraint on β. A step maximises the usual quadratic subject to
those constraints, and a maximum on the boundary is checked by the KKT conditions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, NamedTuple

import numpy as np

from ..define.symbols import Array
from ..model.blocks import TINY
from ..model.curvature import Curvature
from ..model.point import Point
from .programs import nonnegative_least_squares
from .rank import ALIASED

#: A resting row's weight, as a multiple of all the others together. It is meant to outweigh any
#: negative curvature across the edge, and costs only two digits of conditioning.
STIFFNESS = 100
#: The same for the finite slope that stands in for an infinite one. It is larger, since another
#: row's pull is multiplied by its leverage on this one, and a large slope costs no conditioning.
PINNING = 1e3
#: How nearly the KKT equation must hold, beside the size of its terms.
KKT_TOLERANCE = 1e-6
#: A step in η below this fraction of a typical η is no movement. On a ray the step stays near 1.
NEGLIGIBLE_STEP = 1e-3
#: A constraint with so many times more room than the worst one lacks is as good as absent. The cap
#: keeps the squares in least squares from overflowing.
MOST_ROOM = 1e100


class Constraints(NamedTuple):
    """A step d keeps the means of these rows in range if gaps + normals @ d >= 0."""

    rows: Array
    normals: Array
    gaps: Array


def constraints(point: Point) -> Constraints:
    """One constraint for each row that can rest on each edge."""
    rows, normals, gaps = [], [], []
    for edge in point.model.edges:
        rows.append(np.flatnonzero(edge.can_rest))
        normals.append(edge.inward * point.model.X.dense(edge.can_rest))
        gaps.append(edge.gaps(point.eta[edge.can_rest]))
    return Constraints(np.concatenate(rows), np.concatenate(normals), np.concatenate(gaps))


def within_edges(direction: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Wrap a direction B⁻¹U so that its full step takes no mean across an edge."""

    @wraps(direction)
    def constrained(point: Any) -> Any:
        has_edges = isinstance(point, Point) and point.model.edges
        return direction(_ConstrainedPoint(point) if has_edges else point)

    return constrained


class _ConstrainedPoint:
    """A point as a direction sees it, but whose curvatures solve the constrained problem."""

    def __init__(self, point: Point) -> None:
        self.point = point
        self.score = _pinning_score(point) if point.on_edge else point.score

    @cached_property
    def curvature(self) -> "_ConstrainedCurvature":
        if self.point.on_edge:
            return self._stiffened(self.point.observed_weights)
        return _ConstrainedCurvature(self.point, self.point.curvature)

    @cached_property
    def expected_curvature(self) -> "_ConstrainedCurvature":
        return self._stiffened(self.point.expected_weights)

    def _stiffened(self, weights: Array) -> "_ConstrainedCurvature":
        matrix = self.point.model.X.gram(stiffened(self.point, weights))
        return _ConstrainedCurvature(self.point, Curvature(matrix))


@dataclass
class _ConstrainedCurvature:
    point: Point
    curvature: Curvature

    @property
    def positive(self) -> bool:
        return self.curvature.positive

    def solve(self, score: Array) -> Array:
        """The step d that maximises Uᵀd − ½ dᵀBd subject to the constraints."""
        root = self.curvature.inverse_root()
        d: Array = root @ (score @ root)
        eta = self.point.eta + self.point.model.X @ d
        for edge in self.point.model.edges:
            if (edge.can_rest & (edge.gaps(eta) < 0)).any():
                return _nearest_feasible(d, root, constraints(self.point))
        return d


def _nearest_feasible(d: Array, root: Array, limits: Constraints) -> Array:
    """The step nearest to d, in the norm of the curvature, that meets the constraints.

    In the coordinates of `root` that norm is the ordinary one, and the problem is to find the
    shortest z with Gz >= h. Lawson and Hanson reduce it to non-negative least squares (Solving
    Least Squares Problems, 1974, chapter 23: least distance programming).
    """
    _, normals, gaps = limits
    G = normals @ root
    h = -(gaps + normals @ d)
    h[~normals.any(axis=1)] = 0  # a row of zeros in X cannot be moved, and sets no limit

    # Scale each constraint so that its row of G has length 1, and z so that the greatest h is 1.
    lengths = np.maximum(np.linalg.norm(G, axis=1), TINY)
    G, h = G / lengths[:, None], h / lengths
    worst = h.max()
    if not worst > 0:  # only rounding had put a row outside
        return d
    E = np.column_stack([G, np.maximum(h / worst, -MOST_ROOM)])
    if not np.isfinite(E).all():  # the step has overflowed, and the line search will refuse it
        return d

    # Their theorem: if u >= 0 brings uᵀE nearest to (0, …, 0, 1), the residual is along (z, -1).
    target = np.eye(E.shape[1])[-1]
    u = nonnegative_least_squares(E, target)
    residual = u @ E - target
    z = residual[:-1] / max(-residual[-1], 1 / MOST_ROOM)  # only rounding can make that zero
    d = d + root @ (worst * z)

    # One round of iterative refinement, to land on the edge and not merely near it.
    active = u > 0
    misses = gaps[active] + normals[active] @ d
    return np.asarray(d - np.linalg.lstsq(normals[active], misses)[0])


def _pinning_score(point: Point) -> Array:
    """The score, with each infinite row score on an edge replaced by a large finite one.

    The point's own score leaves such rows out. The stand-in points outward and outweighs all the
    other rows together, so the step keeps its row *pinned* against the edge.
    """
    pinned = _pinned(point)
    if not pinned.any():
        return point.score
    slopes = np.zeros(len(pinned))
    for edge in point.model.edges:
        slopes[pinned & edge.can_rest] = -edge.inward * PINNING * abs(point.row_scores).sum()
    return point.score + point.model.X.T @ slopes


def _pinned(point: Point) -> Array:
    """A mask of the rows whose score is not finite, as can happen on an edge."""
    return np.asarray(~np.isfinite(point.per_row("score")))


def stiffened(point: Point, weights: Array) -> Array:
    """These weights, but large and finite in each row that rests on an edge.

    A step that keeps such a row on its edge leaves its η alone, and so is not affected. But as in
    an augmented Lagrangian, the matrix becomes positive definite if it is so for those steps. A row
    that should leave its edge still does, by a short step, and then has its own weight again.
    """
    if not point.on_edge:
        return weights
    others = abs(weights[~point.resting]).sum()
    if others > 0:
        return np.where(point.resting, STIFFNESS * others, weights)
    # No other row has any weight, so any positive figure with the units of one will do.
    typical = (abs(point.loglik) or 1) / point.model.typical_eta**2
    return np.where(point.resting, typical, weights)


def reduced_curvature(point: Point) -> tuple[Array, Curvature]:
    """A basis Z of the directions that move no resting row, and the reduced Hessian ZᵀJZ."""
    if not point.on_edge:
        return np.eye(len(point.beta)), point.curvature
    from scipy.linalg import null_space

    X = point.model.X
    Z = null_space(np.linalg.qr(X.dense(point.resting), mode="r"), rcond=ALIASED)
    return Z, Curvature(X.transformed(Z).gram(np.where(point.resting, 0, point.observed_weights)))


def kkt_multipliers(point: Point) -> Array | None:
    """Each row's KKT multiplier, or None if the KKT conditions fail.

    They hold if the score is a combination of the resting rows' outward normals, in which no
    multiplier is negative. A row with an infinite slope has an infinite multiplier.
    """
    pinned = _pinned(point)
    multipliers = np.zeros(len(pinned))
    if not point.beta.size:  # nothing can move, so nothing needs holding
        return multipliers
    rows, normals, gaps = constraints(point)
    active = gaps == 0
    # An infinite slope outweighs any pull inward, so its normal may count with either sign.
    either_sign = active & pinned[rows]
    outward = np.vstack([-normals[active], normals[either_sign]])

    sizes = _score_sizes(point)
    fitted = nonnegative_least_squares(outward / sizes, point.score / sizes)
    if not np.linalg.norm((fitted @ outward - point.score) / sizes) < KKT_TOLERANCE:
        return None
    multipliers[rows[active]] = fitted[: active.sum()]
    multipliers[pinned] = np.inf
    return multipliers


def _score_sizes(point: Point) -> Array:
    """For each entry of the score, the size of its terms: the yardstick for calling it zero."""
    # A row that is fitted exactly has no score to go by, so add that of a negligible step.
    step = NEGLIGIBLE_STEP * point.model.typical_eta
    scores = abs(point.row_scores) + abs(point.observed_weights) * step
    sizes = point.model.X.in_blocks(lambda block, rows: scores[rows] @ abs(block))
    return np.asarray(np.sum(sizes, axis=0) + TINY)
