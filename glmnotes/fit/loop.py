"""The one loop. Newton's method, IRLS and the fitter differ only in its direction and step rule."""

from collections.abc import Callable
from math import inf, sqrt
from typing import TypeAlias

from ..define.symbols import Array
from ..model.errors import SingularMatrix
from ..model.point import Point
from .steps import Move
from .trace import Outcome, Step, Trace

Direction: TypeAlias = Callable[[Point], Array]
StepRule: TypeAlias = Callable[[Point, Array], Move]

#: The slope that is negligible, as a share of the point's `scale`. The slope of Newton's
#: direction is the squared distance to the maximum, so this leaves an error of about 1e-9 √n
#: standard errors.
TOLERANCE = 1e-18


def climb(
    point: Point,
    direction: Direction,
    step: StepRule,
    max_steps: int = 100,
    tolerance: float = TOLERANCE,
    record_signs: bool = True,
) -> tuple[Point, Trace]:
    """Choose a direction and step along it, again and again, until nothing is left to gain."""
    steps: list[Step] = []
    outcome: Outcome
    last_slope = inf
    while True:
        try:
            d = direction(point)
        except SingularMatrix:
            outcome = "singular"
            break
        if converged(point, d, last_slope, tolerance):
            outcome = "converged"
            break
        if len(steps) >= max_steps:
            outcome = "unfinished"
            break
        move = step(point, d)
        last_slope = point.slope(d)
        signs = point.curvature.signs if record_signs else None
        steps.append(
            Step(point.beta, point.loglik, signs, d, last_slope, move.length, move.rejected)
        )
        if move.point is None:
            outcome = "invalid" if move.ended_invalid else "stuck"
            break
        point = move.point
    return point, Trace(tuple(steps), point.beta, point.loglik, outcome)


def converged(point: Point, d: Array, last_slope: float, tolerance: float) -> bool:
    """The stopping rule. The slope Uᵀd is twice the gain that the quadratic still promises."""
    slope = abs(point.slope(d))
    # 1. That gain is negligible, in whatever units the log-likelihood has,
    negligible = slope <= tolerance * point.scale
    # 2. or it is rounding error, and has stopped falling.
    stalled = slope <= point.noise and slope >= abs(last_slope)
    if not (negligible or stalled):
        return False
    # 3. And the slope is not small merely because large terms cancel, as they can if J is
    #    indefinite. Correlated columns cancel too, harmlessly, and can make the terms many million
    #    times their sum. So this bound asks for only half as many digits: 1e-9 for 1e-18.
    terms = float(abs(point.score) @ abs(d))
    return terms <= max(sqrt(tolerance) * point.scale, point.noise)
