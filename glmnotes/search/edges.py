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
from ..model.curvature import Curvature
from ..model.point import Point
from .programs import nonnegative_least_squares
from .rank import ALIASED

#: A resting row's weight, as a multiple of all the others together. It outweighs any negative
#: curvature across the edge, and costs only two digits of conditioning.
STIFFNESS = 100
#: The same for the finite slope that stands in for an infinite one.
PINNING = 1e3
#: How nearly the KKT equation must balance, beside the size of its terms.
KKT_TOLERANCE = 1e-6
#: A length that is safe to divide by, and a ratio that is safe to square.
TINY, HUGE = 1e-300, 1e100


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
        gaps.append(edge.inward * (point.eta[edge.can_rest] - edge.eta))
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
            if (edge.can_rest & (edge.inward * (eta - edge.eta) < 0)).any():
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
    lengths = np.maximum(np.linalg.norm(G, axis=1), TINY)
    h = np.where(normals.any(axis=1), -(gaps + normals @ d) / lengths, 0)
    worst = h.max()
    if not worst > 0:  # only rounding had put a row outside
        return d
    E = np.c_[G / lengths[:, None], np.maximum(h / worst, -HUGE)]
    if not np.isfinite(E).all():  # the step has overflowed, and the line search will refuse it
        return d
    target = np.eye(E.shape[1])[-1]
    shares = nonnegative_least_squares(E, target)
    residual = shares @ E - target
    z = worst * residual[:-1] / max(-residual[-1], 1 / HUGE)
    d = d + root @ z

    active = shares > 0
    for _ in range(2):  # iterative refinement, to land on the edge and not merely near it
        d -= np.linalg.lstsq(normals[active], gaps[active] + normals[active] @ d)[0]
    return d


def _pinning_score(point: Point) -> Array:
    """The score, with each infinite row score on an edge replaced by a large finite one.

    The point's own score leaves such rows out. The stand-in points outward and outweighs all the
    other rows together, so the step keeps its row *pinned* against the edge.
    """
    scores = point.per_row("score")
    pinned = ~np.isfinite(scores)
    if not pinned.any():
        return point.score
    slopes = np.zeros(len(scores))
    for edge in point.model.edges:
        slopes[pinned & edge.can_rest] = -edge.inward * PINNING * abs(scores[~pinned]).sum()
    return point.score + point.model.X.T @ slopes


def stiffened(point: Point, weights: Array) -> Array:
    """These weights, but large and finite in each row that rests on an edge.

    Such a row does not move along the edge, so its weight cannot change a step there.
    """
    if not point.on_edge:
        return weights
    others = abs(weights[~point.resting]).sum()
    if others > 0:
        return np.where(point.resting, STIFFNESS * others, weights)
    typical = (
        abs(point.loglik) or 1
    ) / point.model.typical_eta**2  # this has the units of a weight
    return np.where(point.resting, typical, weights)


def reduced_curvature(point: Point) -> tuple[Array, Curvature]:
    """A basis Z of the directions that move no resting row, and the reduced Hessian ZᵀJZ."""
    if not point.on_edge:
        return np.eye(len(point.beta)), point.curvature
    from scipy.linalg import null_space

    X = point.model.X
    Z = null_space(np.linalg.qr(X.dense(point.resting), mode="r"), rcond=10 * ALIASED)
    return Z, Curvature(X.transformed(Z).gram(np.where(point.resting, 0, point.observed_weights)))


def kkt_multipliers(point: Point) -> Array | None:
    """Each row's KKT multiplier, or None if the KKT conditions fail.

    They hold if the score is a combination of the resting rows' outward normals, in which no
    multiplier is negative. A row with an infinite slope has an infinite multiplier.
    """
    scores = point.per_row("score")
    pinned = ~np.isfinite(scores)
    multipliers = np.zeros(len(scores))
    if not point.beta.size:  # nothing can move, so nothing needs holding
        return multipliers
    rows, normals, gaps = constraints(point)
    active = gaps == 0
    # An infinite slope outweighs any pull inward, so its normal may count with either sign.
    outward = np.vstack([-normals[active], normals[active & pinned[rows]]])

    sizes = _score_sizes(point)
    shares = nonnegative_least_squares(outward / sizes, point.score / sizes)
    if not np.linalg.norm((shares @ outward - point.score) / sizes) < KKT_TOLERANCE:
        return None
    multipliers[rows[active]] = shares[: active.sum()]
    multipliers[pinned] = np.inf
    return multipliers


def _score_sizes(point: Point) -> Array:
    """For each entry of the score, the size of its terms: the yardstick for calling it zero."""
    scores = abs(point.row_scores)
    sizes = np.sum(point.model.X.in_blocks(lambda block, rows: scores[rows] @ abs(block)), axis=0)
    # Where the terms vanish too, use the change in the score over a negligible step. If that is
    # also zero, the last two terms of the sum keep the yardstick safe to divide by.
    over_a_step = abs(point.observed).sum(axis=0) * point.model.typical_eta * KKT_TOLERANCE
    return np.asarray(sizes + over_a_step + sizes.max() * KKT_TOLERANCE**2 + TINY)
