"""The log-likelihood with Firth's penalty, ½ log det I, as a point that the one loop can climb.

Write I = XᵀWX, let W' and W'' be the derivatives of the weights in η, and let Q = X I⁻¹ Xᵀ, with
diagonal q. Differentiating the log-determinant gives the penalty's

    gradient   ½ Xᵀ (q W'),
    Hessian    ½ Xᵀ [diag(q W'') - W' (Q ∘ Q) W'] X,   where ∘ multiplies entry by entry.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple, cast

import numpy as np

from ..define.symbols import Array
from ..fit.directions import safeguarded
from ..fit.loop import climb
from ..fit.steps import armijo
from ..fit.trace import Trace
from ..model.curvature import Curvature
from ..model.model import Model
from ..model.point import LOGLIK_ROUNDING, Point, valid_point
from ..search.progress import count_step

# The step for differences in η, in the model's units. With five points, both truncation and
# rounding then leave W' with about twelve correct digits.
DIFFERENCE_STEP = 1e-3
# Q has n² entries, so the Hessian uses only this many rows, those of highest leverage. That is
# exact for small data, where it matters. Elsewhere it can cost steps, but cannot move the maximum.
HESSIAN_ROWS = 200
# If every linear predictor has a variance below this, the weights change little within the
# likelihood's reach. The penalty is then nearly linear, and cannot make a second maximum.
SMALL_ETA_VARIANCE = 0.25
# A second maximum, where there is one, often lies towards the unpenalised estimate. Restarts are
# made after this many unpenalised steps.
RESTARTS_AFTER = (2, 4, 8)
# Near separation a much steeper fit can be a maximum too. Restarts multiply the estimates by these.
MULTIPLES = (2, 4, 8)
# Estimates whose squared distance from zero, in standard errors, is over this are far from
# separation, which would make the errors large.
WELL_DETERMINED = 100
# Other maxima lie where a remote row, one whose η has a large variance, regains its weight. This
# is the number of such rows that are tried.
REMOTE_ROWS = 5
# The rows of one rare level move together. A row needs no restart of its own if another's brings
# its η this near to that of a mean of one half, in the model's units.
NEAR_HALF = 1
# A point whose squared distance from a maximum, in standard errors, is less than this would only
# climb back to it.
NEARBY = 0.01


@dataclass(frozen=True)
class Plane:
    """The coefficients origin + directions @ beta. For a profile, one value is held on it."""

    model: Model
    origin: Array
    directions: Array

    def point(self, beta: Array) -> "PenalisedPoint | None":
        """The point at these coordinates, or None if the penalised likelihood there is zero."""
        unpenalised = valid_point(self.model, self.origin + self.directions @ beta)
        if unpenalised is None or not unpenalised.expected_curvature.positive:
            return None
        return PenalisedPoint(self, beta, unpenalised)

    def curvature(self, matrix: Array) -> Curvature:
        """A curvature matrix, restricted to the plane."""
        return Curvature(self.directions.T @ matrix @ self.directions)

    def projection(self, change: Array, information: Array) -> Array:
        """The move within the plane that is nearest to a change, in this information's metric."""
        right_side = self.directions.T @ information @ change
        return self.curvature(information).solve_regularised(right_side)


class PenalisedPoint:
    """What the loop needs of a `Point`, in the coordinates of a plane and with the penalty added.

    The penalty comes from the whole of I, whatever the plane. `unpenalised` is the point without
    it, and `covariance` is the inverse of that whole I. `loglik`, `score` and `curvature` include
    the penalty.
    """

    def __init__(self, plane: Plane, beta: Array, unpenalised: Point) -> None:
        self.plane, self.beta, self.unpenalised = plane, beta, unpenalised
        self.covariance = unpenalised.expected_curvature.inverse()
        penalty = np.linalg.slogdet(unpenalised.expected).logabsdet / 2
        self.loglik = float(unpenalised.loglik + penalty)
        self.noise = unpenalised.noise + LOGLIK_ROUNDING * abs(penalty)
        self.scale = unpenalised.scale

    @cached_property
    def score(self) -> Array:
        first, _ = self._weight_derivatives
        row_scores = self.unpenalised.row_scores + self.q * first / 2
        return self.plane.directions.T @ (self.unpenalised.model.X.T @ row_scores)

    @cached_property
    def curvature(self) -> Curvature:
        """J, less the Hessian of the penalty."""
        leverage = self.q * self.unpenalised.expected_weights
        used = min(HESSIAN_ROWS, len(leverage))
        rows = np.argpartition(-leverage, used - 1)[:used]
        X = self.unpenalised.model.X.dense(rows)
        first, second = (derivative[rows] for derivative in self._weight_derivatives)
        Q = X @ self.covariance @ X.T
        scaled = X * first[:, None]  # W' X
        hessian = (X.T * (Q.diagonal() * second) @ X - scaled.T @ Q**2 @ scaled) / 2
        return self.plane.curvature(self.unpenalised.observed - hessian)

    @cached_property
    def expected_curvature(self) -> Curvature:
        return self.plane.curvature(self.unpenalised.expected)

    def slope(self, direction: Array) -> float:
        return float(self.score @ direction)

    def moved(self, change: Array) -> "PenalisedPoint | None":
        return self.plane.point(self.beta + change)

    @cached_property
    def q(self) -> Array:
        """The variance of each fitted linear predictor."""
        return self.unpenalised.model.X.quadratic_forms(self.covariance)

    @cached_property
    def _weight_derivatives(self) -> tuple[Array, Array]:
        """W' and W'' by central differences. W is safe in the tails; its derivatives are not."""
        model, W = self.unpenalised.model, self.unpenalised.expected_weights
        h = DIFFERENCE_STEP * model.typical_eta
        far_left, left, right, far_right = (
            model.weighted(self.unpenalised.eta + k * h, "expected")[0] for k in (-2, -1, 1, 2)
        )
        first = (8 * (right - left) - (far_right - far_left)) / (12 * h)
        return first, (left - 2 * W + right) / h**2


class LocalMaximum(NamedTuple):
    """A local maximum of the penalised likelihood, and the steps that led to it."""

    point: PenalisedPoint
    trace: Trace


def local_maximum(start: PenalisedPoint | None) -> LocalMaximum | None:
    """Climb from a start. None if there was no valid start, or the climb did not converge."""
    if start is None:
        return None
    # The loop is declared for a `Point`, but asks for nothing that a `PenalisedPoint` lacks.
    end, trace = climb(cast(Point, start), _counted_direction, armijo)
    return LocalMaximum(cast(PenalisedPoint, end), trace) if trace.converged else None


def _counted_direction(point: Point) -> Array:
    """The usual direction. Each call advances the progress bar, if there is one."""
    count_step()
    return safeguarded(point)


def highest_maximum(first: LocalMaximum) -> LocalMaximum:
    """Restart from around one maximum, and then from around any higher one that turns up.

    Where some linear predictor has a large variance, the penalty can make a second maximum.
    """
    if first.point.q.max() < SMALL_ETA_VARIANCE:
        return first
    best = first
    origin = first.point
    restarts = chain(_towards_unpenalised(origin), _steeper(origin), _towards_remote_rows(origin))
    for restart in restarts:
        maximum = local_maximum(restart)
        if maximum and maximum.point.loglik > best.point.loglik + best.point.noise:
            best = maximum
    return first if best is first else highest_maximum(best)


def _towards_unpenalised(maximum: PenalisedPoint) -> Iterator[PenalisedPoint]:
    """Points on the way that unpenalised scoring takes from a penalised maximum."""
    point, last = maximum, maximum.beta
    for steps in range(1, max(RESTARTS_AFTER) + 1):
        score = point.plane.directions.T @ point.unpenalised.score
        moved = point.moved(point.expected_curvature.solve_regularised(score))
        if moved is None:
            return
        point = moved
        if steps in RESTARTS_AFTER:
            gap = point.beta - last
            if gap @ maximum.expected_curvature.matrix @ gap < NEARBY:
                return
            last = point.beta
            yield point


def _steeper(maximum: PenalisedPoint) -> Iterator[PenalisedPoint | None]:
    """The points of the plane that are nearest, in standard errors, to multiples of a maximum."""
    projection = maximum.plane.projection(maximum.unpenalised.beta, maximum.unpenalised.expected)
    if projection @ maximum.expected_curvature.matrix @ projection > WELL_DETERMINED:
        return
    for multiple in MULTIPLES:
        yield maximum.moved((multiple - 1) * projection)


def _towards_remote_rows(maximum: PenalisedPoint) -> Iterator[PenalisedPoint | None]:
    """The nearest points at which a remote row has a mean of one half.

    A row is remote if its linear predictor has a large variance. It has almost no weight at the
    maximum, and with a large weight it would add much to det I. A binomial weight is greatest near
    a mean of one half, which is also what Firth's fit gives to a lone Poisson count of zero.
    Distance is measured in standard errors, which makes the direction there I⁻¹x.
    """
    model = maximum.plane.model
    target = model.formulas.predictor(np.float64(1 / 2))
    remotest = np.argsort(-maximum.q)[:REMOTE_ROWS]
    rows = model.X.dense(remotest) @ maximum.plane.directions
    shortfalls = target - maximum.unpenalised.eta[remotest]
    is_tried = np.zeros(len(rows), dtype=bool)
    for k, x in enumerate(rows):
        if is_tried[k]:
            continue
        direction = maximum.expected_curvature.solve_regularised(x)
        if x @ direction <= 0:  # the plane holds this row still
            continue
        step = direction * shortfalls[k] / (x @ direction)
        is_tried |= abs(shortfalls - rows @ step) < NEAR_HALF * model.typical_eta
        yield maximum.moved(step)
