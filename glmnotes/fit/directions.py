"""Which way to go. Each direction is d = B⁻¹U, for some curvature matrix B.

They work alike on a `Point`, in floats, and on an `ExactPoint`, in fractions and symbols.
"""

from typing import Any

from ..define.symbols import rational
from ..model.exact import ExactPoint
from ..model.point import Point


def newton(point: Point | ExactPoint) -> Any:
    """Newton's direction, from the observed information. It need not point uphill."""
    return point.curvature.solve(point.score)


def scoring(point: Point | ExactPoint) -> Any:
    """Fisher's scoring direction, from the expected information."""
    return point.expected_curvature.solve(point.score)


def shifted(point: Point | ExactPoint, tau: Any) -> Any:
    """The direction from the observed information with tau added to every eigenvalue."""
    return point.curvature.shifted(tau).solve(point.score)


def clipped(point: Point | ExactPoint, delta: Any) -> Any:
    """The direction from the observed information with no eigenvalue left below delta."""
    if rational(delta).is_nonpositive:
        raise ValueError(f"The floor delta must be positive, not {delta}.")
    return point.curvature.clipped(delta).solve(point.score)


def safeguarded(point: Point | ExactPoint) -> Any:
    """A direction that climbs: Newton's if J is positive definite, and otherwise scoring's."""
    if point.curvature.positive:
        return newton(point)
    return scoring(point)
