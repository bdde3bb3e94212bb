"""The maximum likelihood estimate of theta, the negative binomial's shape.

The shape is orthogonal to the coefficients: the expected information has no cross terms (Lawless,
1987, Canadian Journal of Statistics 15, 209-225). So maximising over each in turn converges in a
few rounds, and the errors of each can be found with the other held fixed.

As theta grows, the family tends to Poisson's. That limit is a boundary of the parameter space, and
it is the estimate for counts that are not overdispersed.
"""

from dataclasses import replace

import numpy as np
import scipy

from ..define.families import Family, known_families, negative_binomial
from ..define.formulas import derived
from ..define.symbols import Array
from ..display import progress
from ..model.model import Model
from ..search.maximise import maximise
from ..search.maximum import Maximum, NoMaximum
from .likelihood import full_loglik
from .prediction import means

# A shape this many times the largest mean adds a ten-millionth to the variance. No sample that
# fits in memory could tell that from Poisson's variance, so the shape counts as infinite.
POISSON_RATIO = 1e7
# The rounds stop when log(theta) changes by less than this, far below its standard error.
LOG_SHAPE_TOLERANCE = 1e-7
# Orthogonality holds only on average, so a few rows can need many rounds. A large sample needs 3.
MOST_ROUNDS = 200
# The step in log(theta) for a central difference, which then has about eight correct digits.
DIFFERENCE_STEP = 1e-4
# From here on, four terms of the asymptotic series for digamma(x) - log(x) are exact in floats.
SERIES_FROM = 100


class ShapeScore:
    """The derivative of the log-likelihood in theta, with the means held fixed.

    For one row it is digamma(y + theta) - digamma(theta) - log(1 + mu / theta) - u, where
    u = (y - mu) / (mu + theta). Those terms cancel to order 1 / theta**2, so they are regrouped
    into two differences that are each of that order.
    """

    def __init__(self, model: Model, mean: Array) -> None:
        self.y, self.weights, self.mean = model.y, model.weights, mean
        # The digamma function is slow, and counts repeat.
        self.counts, position = np.unique(model.y, return_inverse=True)
        self.count_weights = np.bincount(position, model.weights)

    def __call__(self, log_theta: float) -> float:
        theta = np.exp(log_theta)
        from_counts = _digamma_less_log(self.counts + theta) - _digamma_less_log(theta)
        u = (self.y - self.mean) / (self.mean + theta)
        ratio = (self.y + theta) / (self.mean + theta)  # 1 + u, without cancellation near u = -1
        from_means = np.where(u > -0.5, np.log1p(u), np.log(ratio)) - u
        return float(self.count_weights @ from_counts + self.weights @ from_means)


def _digamma_less_log(x: Array) -> Array:
    series = -1 / (2 * x) - 1 / (12 * x**2) + 1 / (120 * x**4) - 1 / (252 * x**6)
    return np.where(x < SERIES_FROM, scipy.special.digamma(x) - np.log(x), series)


def best_shape(model: Model, mean: Array, start: float) -> float:
    """Climb in theta from a start to the nearest maximum, for these means.

    The likelihood can have a maximum and yet rise again towards the Poisson limit. So theta is
    only ever doubled or halved: a bracket that grew faster could step over that maximum.
    """
    if not model.y.any():  # counts that are all zero say nothing about their spread
        return np.inf
    score, highest = ShapeScore(model, mean), np.log(POISSON_RATIO * max(mean.max(), 1))
    here = min(np.log(start), highest)
    step = np.log(2) if score(here) > 0 else -np.log(2)
    while here + step <= highest:
        if score(here + step) * step <= 0:
            root = scipy.optimize.brentq(score, here, here + step, xtol=LOG_SHAPE_TOLERANCE / 100)
            return float(np.exp(root))
        here += step
    return np.inf


def shape_error(model: Model, mean: Array, theta: float) -> float:
    """The standard error of theta, from its observed information with the means held fixed."""
    if theta == np.inf:
        return np.nan
    score, log_theta = ShapeScore(model, mean), np.log(theta)
    fall = score(log_theta - DIFFERENCE_STEP) - score(log_theta + DIFFERENCE_STEP)
    information = fall / (2 * DIFFERENCE_STEP * theta)
    return float(1 / np.sqrt(information))


def estimated_family(model: Model) -> Family:
    """The negative binomial family with the estimated shape, which may be infinite."""
    theta, loglik = _alternate(model, theta=1.0)  # a small shape lets no one count rule the means
    if theta < np.inf:
        poisson = _with_shape(model, np.inf)
        if _loglik(poisson, maximise(poisson)) > loglik:  # that maximum was only a local one
            theta, _ = _alternate(model, theta=np.inf)
    return replace(_family(theta), name="negative binomial (theta estimated)", estimates_shape=True)


def _alternate(model: Model, theta: float) -> tuple[float, float]:
    """Maximise over the coefficients and the shape in turn. Give the shape and log-likelihood."""
    rounds = iter(range(MOST_ROUNDS))  # with no length, so that the bar forecasts no time
    for _ in progress(rounds, "Estimating the shape"):
        model = _with_shape(model, theta)
        maximum = maximise(model)
        better = best_shape(model, means(model, maximum.eta), theta)
        both_poisson = better == theta == np.inf
        if both_poisson or abs(np.log(better / theta)) < LOG_SHAPE_TOLERANCE:
            return theta, _loglik(model, maximum)
        theta = better
    raise NoMaximum(f"The shape had not settled after {MOST_ROUNDS} rounds. Give a value of theta.")


def _loglik(model: Model, maximum: Maximum) -> float:
    """The log-likelihood with its constants, which depend on the shape."""
    loglik = full_loglik(model, maximum.eta, model.deviances(maximum.eta).sum())
    assert loglik is not None, "the counts have been checked"
    return loglik


def _with_shape(model: Model, theta: float) -> Model:
    return replace(model, formulas=derived(_family(theta), model.formulas.link))


def _family(theta: float) -> Family:
    return known_families()["poisson"] if theta == np.inf else negative_binomial(theta)
