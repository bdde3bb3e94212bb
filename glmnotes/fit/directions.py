"""Which way to go. Each direction is some curvature matrix, inverted, times the score."""

from typing import Any

from ..define.symbols import Array, rational
from ..model.exact import ExactPoint
from ..model.point import Point


def newton(point: Point | ExactPoint) -> Any:
    """Newton's direction, from the observed information. It need not point uphill."""
    return point.solve(point.observed, "observed information")


def scoring(point: Point | ExactPoint) -> Any:
    """Fisher's scoring direction, from the expected information."""
    return point.solve(point.expected, "expected information")


def shifted(point: Point | ExactPoint, tau: Any) -> Any:
    """The direction from the observed information with tau added to every eigenvalue."""
    matrix = point.observed + _number(point, tau) * point.identity()
    return point.solve(matrix, "shifted information")


def clipped(point: Point | ExactPoint, delta: Any) -> Any:
    """The direction from the observed information with no eigenvalue left below delta."""
    if rational(delta).is_nonpositive:
        raise ValueError(f"The floor delta must be positive, not {delta}.")
    return point.solve(point.raised_to(_number(point, delta)), "clipped information")


def _number(point: Point | ExactPoint, value: Any) -> Any:
    return rational(value) if isinstance(point, ExactPoint) else float(rational(value))


class Secant:
    """Directions from a curvature that is guessed once, and corrected by each change in score.

    This is the BFGS update. A step costs a pass over the rows but no information matrix. That
    matrix is formed only if the slope fails to fall fivefold, which shows that the guess is poor.
    """

    def __init__(self, inverse: Array) -> None:
        self.inverse = inverse
        self.last: tuple[Array, Array, float] | None = None

    def __call__(self, point: Point) -> Array:
        if self.last is not None:
            beta, score, slope = self.last
            step, fall = point.beta - beta, score - point.score
            if (bend := step @ fall) > 0:
                predicted = self.inverse @ fall
                miss = (step * (1 + fall @ predicted / bend) / 2 - predicted) / bend
                self.inverse = self.inverse + step[:, None] * miss + miss[:, None] * step
            if point.slope(self.inverse @ point.score) > slope / 5 and point.curvature.positive:
                self.inverse = point.curvature.inverse()
        direction: Array = self.inverse @ point.score
        self.last = point.beta, point.score, point.slope(direction)
        return direction
