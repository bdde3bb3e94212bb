"""The route for many rows whose factors have many levels, and are kept as level codes.

A sample with enough rows at each level would be a large one, while XᵀWX costs only about as much
as a pass over the rows. So this is Newton's method on all the rows.
"""

from ..define.symbols import Array
from ..fit.loop import climb
from ..fit.steps import armijo
from ..model.curvature import Curvature
from ..model.factors import Factored
from ..model.model import Model
from ..model.point import Point
from .ascent import Climb, continued, safeguarded
from .large import LEAST_ROWS, MOST_SHARE, tolerance_for_many_rows
from .rays import Ray, evident_ray

#: With fewer columns the route through a sample is the quicker.
LEAST_COLUMNS = 100
#: From IRLS's usual start, a climb on many rows seldom needs more steps than this.
FEW_STEPS = 6
#: An old curvature is kept while each step cuts the slope by this factor.
GOOD_PROGRESS = 100


def applies(model: Model) -> bool:
    """Is the design large and coded, and is any maximum the only one?"""
    n, p = model.X.shape
    is_large = n >= LEAST_ROWS / MOST_SHARE and p >= LEAST_COLUMNS
    return isinstance(model.X, Factored) and is_large and model.formulas.concave and not model.edges


def by_newton(start: Point) -> tuple[Climb, Ray | None]:
    """Climb to the maximum, or only until it is plain that there is a ray in its place.

    A rare level with nothing but zeros is common, and each step takes it just one unit further.
    """
    tolerance = tolerance_for_many_rows(start.model, start)
    end = Climb(*climb(start, Chord(), armijo, FEW_STEPS, tolerance, record_signs=False))
    if not end.trace.converged and (ray := evident_ray(end.point)):
        return end, ray
    return continued(end, tolerance=tolerance), None  # the true curvature has the last word


class Chord:
    """The chord method: Newton's direction from an earlier curvature, while that serves."""

    def __init__(self) -> None:
        self.curvature: Curvature | None = None
        self.last_slope = 0.0

    def __call__(self, point: Point) -> Array:
        direction = self.curvature.solve(point.score) if self.curvature else None
        if direction is None or point.slope(direction) > self.last_slope / GOOD_PROGRESS:
            direction = safeguarded(point)
            self.curvature = point.curvature if point.curvature.positive else None
        self.last_slope = point.slope(direction)
        return direction
