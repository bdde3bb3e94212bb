"""Linear predictors and means for any rows, with their intervals."""

import numpy as np

from ..define.symbols import Array
from ..model.design import Design
from ..model.model import Model
from ..search.maximum import Maximum
from ..search.rank import moves
from .limits import Separation, limits


def linear_predictors(
    X: Design, offset: Array, model: Model, maximum: Maximum, separation: Separation | None
) -> Array:
    """X @ beta + offset: infinite where separation sends it, NaN where the data do not fix it."""
    eta = limits(X, maximum, separation) + offset
    if maximum.null.size:  # a row that breaks a relation among the columns depends on the aliasing
        eta[moves(X, maximum.null)] = np.nan
    if maximum.point.on_edge:
        # A new row like one on the edge could round to just outside the range, and get no mean.
        for edge in model.branch.etas:
            model.snap(eta, maximum.beta, edge)
    return eta


def means(model: Model, eta: Array) -> Array:
    """The mean for each linear predictor, or NaN for one outside the range of the link."""
    lowest, highest = model.branch.etas
    unused_y = np.zeros(len(eta))
    mean = model.formulas.evaluate(unused_y, eta, "mean")[0]
    cases = [eta == lowest, eta == highest, (lowest < eta) & (eta < highest)]
    return np.select(cases, [*model.branch.means, mean], np.nan)


def mean_intervals(model: Model, link_intervals: Array) -> Array:
    """Carry intervals from the link scale to the means, cut to the valid range."""
    first, second = (means(model, end) for end in link_intervals.clip(*model.branch.etas).T)
    # A decreasing link, such as the inverse, swaps the ends.
    return np.column_stack([np.minimum(first, second), np.maximum(first, second)])
