"""The search's ordinary climb: the loop, direction and step of fit/, kept within the edges."""

from functools import wraps
from typing import Any, NamedTuple

from ..fit import directions
from ..fit.loop import TOLERANCE, climb
from ..fit.steps import armijo
from ..fit.trace import Trace
from ..model.errors import SingularMatrix
from ..model.exact import ExactPoint
from ..model.point import Point
from .edges import within_edges
from .progress import count_step

#: Newton's method seldom needs more steps than this, unless it is following a ray.
USUAL_STEPS = 20
#: The most steps for a climb that is known to be difficult: enough to follow a ray, at about one
#: unit of η a step, until e^-η is far below rounding error.
MOST_STEPS = 100

_within_edges = within_edges(directions.safeguarded)


# This is also the public `gn.safeguarded`. `wraps` lets the book print the function inside it.
@wraps(directions.safeguarded)
def safeguarded(point: Point | ExactPoint) -> Any:
    count_step()
    try:
        return _within_edges(point)
    except SingularMatrix:
        if isinstance(point, ExactPoint):  # which has no underflow, so the matrix is singular
            raise
        # Far along a ray the weights underflow and leave I singular, yet the climb must go on.
        return point.expected_curvature.solve_regularised(point.score)


safeguarded.__doc__ = f"""{directions.safeguarded.__doc__}

    If a mean is on the edge of its range, or would cross it, the direction runs along the edge.
    """


class Climb(NamedTuple):
    """Where a climb ended, and how it got there."""

    point: Point
    trace: Trace


def ascend(point: Point, max_steps: int = USUAL_STEPS, tolerance: float = TOLERANCE) -> Climb:
    """Climb from a point, by the safeguarded direction and Armijo's rule."""
    return Climb(*climb(point, safeguarded, armijo, max_steps, tolerance))


def continued(earlier: Climb, max_steps: int = USUAL_STEPS, tolerance: float = TOLERANCE) -> Climb:
    """Climb on from the end of an earlier climb, keeping its steps."""
    point, trace = ascend(earlier.point, max_steps, tolerance)
    return Climb(point, trace.after(earlier.trace))
