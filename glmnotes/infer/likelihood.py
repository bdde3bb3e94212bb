"""Measures of fit: deviances, residuals and the log-likelihood.

The definitions are those of McCullagh and Nelder (1989), Generalized Linear Models, chapter 2.
"""

from dataclasses import replace

import numpy as np
import scipy

from ..define.symbols import Array
from ..model.blocks import by_row, quietly
from ..model.design import Dense
from ..model.model import Model
from ..read.inputs import whole
from ..search.maximise import maximise
from ..search.maximum import Maximum, NoMaximum

# Residuals this small, relative to the largest response, are rounding error.
PERFECT_FIT = 1e-14
# A deviance may be too great by this share of the log-likelihood's scale, because a climb stops
# just short of its maximum.
CONVERGENCE_ERROR = 1e-7
# The likelihood is flat at its maximum, so this error in log(dispersion) costs about its square.
LOG_DISPERSION_TOLERANCE = 1e-6
# A smaller working weight may have lost digits to underflow.
LEAST_WEIGHT = 1e-250


def deviance_error(maximum: Maximum) -> float:
    """A generous bound on the error in the deviance, from the climb's tolerance and rounding."""
    return CONVERGENCE_ERROR * maximum.point.scale + maximum.point.noise


def relative_deviance(model: Model, maximum: Maximum) -> float:
    """The deviance less any infinite constant, so that differences between fits always exist.

    A quasi-likelihood can be infinite at mu = y. Such a row gives -2 times its quasi-likelihood.
    """
    eta = maximum.eta
    shares = model.deviances(eta)
    infinite = np.isinf(shares)
    logliks = model.formulas.evaluate(model.y[infinite], eta[infinite], "loglik")[0]
    return float(shares[~infinite].sum() - 2 * logliks @ model.weights[infinite])


def null_deviance(model: Model) -> float:
    """The deviance of the intercept and offset, refitted; with no intercept, of the offset."""
    first_row = model.X.dense(slice(1))[0]
    is_constant = (model.X.counts_unlike(first_row) == 0) & (first_row != 0)
    has_intercept = is_constant.any()
    # With no offset, the best constant mean in every family is the average, if that is valid.
    average = model.y.dot(model.weights) / model.weights.sum()
    lowest, highest = sorted(model.branch.means)
    if has_intercept and not model.offset.any() and lowest < average < highest:
        eta = np.full(len(model.y), model.formulas.predictor(average))
        return float(model.deviances(eta).sum())
    null = replace(model, X=Dense(np.ones((len(model.y), 1 if has_intercept else 0))))
    try:
        return float(null.deviances(maximise(null).eta).sum())
    except NoMaximum as error:
        return error.deviance


@quietly
def pearson_statistic(model: Model, maximum: Maximum) -> float:
    """The sum of the squared Pearson residuals.

    Each is the row's score squared, over its working weight. A fit has those two already, which
    saves a pass over the rows if the maximum is interior and no weight has underflowed.
    """
    point = maximum.point
    interior = maximum.runs is None and not point.on_edge
    if interior and point.expected_weights.min(initial=np.inf) > LEAST_WEIGHT:
        return float(np.einsum("i,i", point.row_scores, point.row_scores / point.expected_weights))
    return float(np.square(pearson_residuals(model, maximum.eta)).sum())


def pearson_residuals(model: Model, eta: Array) -> Array:
    """(y - mu) / sqrt(V / w), or zero for a mean that has reached its response at an edge."""

    def block(rows: slice) -> Array:
        residual, V = model.formulas.evaluate(model.y[rows], eta[rows], "residual", "variance")
        return np.where(residual == 0, 0, residual * np.sqrt(model.weights[rows] / V))[None]

    return by_row(block, 1, len(eta))[0]


def full_loglik(model: Model, eta: Array, deviance: float) -> float | None:
    """The log-likelihood with its constants, maximised over an unknown dispersion.

    It is that of a perfect fit, less deviance / (2 dispersion). None if there is no density.
    """
    formulas, family = model.formulas, model.formulas.family
    if family.log_peak is None:
        return None
    # `log_peak` gives each row's saturated log-density, that at mu = y, and the row's count.
    saturated_densities, counts = formulas.log_peak(model.y, model.weights, dispersion=1)
    # A density needs whole counts, with one exception. A binomial y is a proportion, so y = 1 means
    # that every trial succeeds, and the binomial coefficient is then 1 for any weight. In the other
    # families y = 1 is a whole count anyway, as y = 0 is in all.
    if not (whole(counts) | (model.y == 1)).all():
        return None
    if family.dispersion is not None:  # it is 1 in every family that has a density
        return float(saturated_densities.sum() - deviance / 2)

    def loglik(dispersion: float) -> float:
        saturated = formulas.log_peak(model.y, model.weights, dispersion)[0].sum()
        return float(saturated - deviance / (2 * dispersion))

    residuals = formulas.evaluate(model.y, eta, "residual")
    if abs(residuals).max() <= PERFECT_FIT * abs(model.y).max():
        return np.inf  # it grows without bound as the dispersion shrinks
    # The best dispersion is the mean deviance, or for the gamma family between half and all of it.
    mean_deviance = deviance / len(model.y)
    best = scipy.optimize.minimize_scalar(
        lambda log_ratio: -loglik(mean_deviance * np.exp(log_ratio)),
        bracket=(np.log(1 / 2), 0),
        tol=LOG_DISPERSION_TOLERANCE,
    )
    return -float(best.fun)
