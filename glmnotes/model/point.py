"""The log-likelihood ℓ, the score U and the informations J and I at one β, in floats.

Under some links a mean can lie exactly on an end of its range, as a Poisson mean of 0 can under the
identity link. That end is an *edge*, and the row *rests* on it. Most models have no edges, and on a
first reading you can skip every line that mentions them.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..define.symbols import Array
from ..display import Shown, Table
from ..printed import point_parts
from .blocks import TINY, quietly
from .curvature import Curvature
from .errors import InvalidMean, SingularMatrix
from .model import Model

#: The relative rounding error of a row's log-likelihood. A float's own is 1e-16, and this allows
#: for three digits lost where terms nearly cancel, as y log μ and μ can.
LOGLIK_ROUNDING = 1e-13
#: The most that `scale` may be, as a multiple of Σ|ℓᵢ|. In least squares it is at most twice that
#: sum, so this leaves room. Where it does bind, it only makes the stopping rule stricter.
LARGEST_SCALE = 10


class Point(Shown):
    """A model at given coefficients. Make one with `GLM.at`.

    Attributes
    ----------
    beta, eta, mean
        The coefficients, linear predictors and means.
    loglik
        The log-likelihood, up to terms free of the coefficients.
    score, observed, expected
        U, J and I.
    resting
        A mask of the rows whose mean is on the edge of its range; of length 0 if none can be.
    noise
        The smallest change in `loglik` that is surely not rounding error.
    scale
        A yardstick with the units of `loglik`. Near a good fit, about n times the dispersion.
    """

    @quietly
    def __init__(self, model: Model, beta: Array) -> None:
        self.model = model
        self.beta = beta
        self.eta = model.predictor(beta)
        self._terms = terms = model.terms(self.eta)
        self.loglik = terms.loglik
        self.row_scores = terms.scores
        self.observed_weights = terms.observed_weights
        if not (terms.finite and model.in_range(self.eta)):
            raise self._invalid_mean()

    # The score and the two informations. Each is computed when it is first asked for.

    @cached_property
    @quietly
    def score(self) -> Array:
        """U = Xᵀ A(y − μ), where A(y − μ) is the vector of the rows' scores."""
        return self.model.X.T @ self.row_scores

    @cached_property
    def observed(self) -> Array:
        """J = Xᵀ diag(W − A′(y − μ)) X, with the observed weights on the diagonal."""
        return self.model.X.gram(self.observed_weights)

    @cached_property
    @quietly
    def expected(self) -> Array:
        """I = Xᵀ diag(W) X, with the working weights on the diagonal."""
        if self._weights_coincide:
            return self.observed
        if self.on_edge and not np.isfinite(self.expected_weights).all():
            raise SingularMatrix.infinite("expected information")
        return self.model.X.gram(self.expected_weights)

    @cached_property
    def expected_weights(self) -> Array:
        """The working weights W: the observed weights, averaged over the response."""
        return self.observed_weights if self._weights_coincide else self.per_row("expected")

    @property
    def _weights_coincide(self) -> bool:
        """They do under a canonical link, but on an edge `Model.terms` may have changed some."""
        return self.model.formulas.canonical and not self.on_edge

    @cached_property
    def curvature(self) -> Curvature:
        """J, ready to be inverted."""
        return Curvature(self.observed, "observed information")

    @cached_property
    def expected_curvature(self) -> Curvature:
        """I, ready to be inverted."""
        # Where I is J, share J's factorisation, unless solving could fail with an error naming J.
        if self._weights_coincide and self.curvature.safely_positive:
            return self.curvature
        return Curvature(self.expected, "expected information")

    # Moving on from here

    def slope(self, direction: Any) -> float:
        """The derivative of the log-likelihood along a direction: score . direction."""
        if np.shape(direction) != self.beta.shape:
            direction = coefficients(direction, len(self.beta), "direction")
        return float(self.score.dot(direction))

    def moved(self, change: Array) -> Self | None:
        """The point at β + change, or None if some mean there is invalid."""
        try:
            return type(self)(self.model, self.beta + change)
        except InvalidMean:
            return None

    # Two yardsticks for a change in the log-likelihood

    @cached_property
    def noise(self) -> float:
        """The rounding error of the rows' log-likelihoods, plus what that of η does to them."""
        from_eta = self._terms.score_size * self.model.rounding(self.beta)
        return LOGLIK_ROUNDING * self._terms.loglik_size + from_eta

    @property
    def scale(self) -> float:
        """A size for ℓ that changes with the units of y as every slope does."""
        terms = self._terms
        return float(scale_of(terms.loglik_size, terms.score_size, terms.weight_size))

    # The rows

    @property
    @quietly
    def mean(self) -> Array:
        return self.model.evaluate(self.eta, "mean")[0]

    @quietly
    def per_row(self, name: str) -> Array:
        """One of the model's formulas in every row, times the row's weight."""
        return self.model.weighted(self.eta, name)[0]

    @cached_property
    def resting(self) -> Array:
        return self.model.resting(self.eta) if self.model.edges else np.zeros(0, dtype=bool)

    @cached_property
    def on_edge(self) -> bool:
        """Is any mean on the edge of its range?"""
        return bool(self.model.edges and self.resting.any())

    @cached_property
    def concave(self) -> bool:
        """Does every row curve downward here? Then J is positive definite if I is.

        That lets a fit check its maximum with I alone. On an edge I can be infinite, so say no.
        """
        return not self.on_edge and bool(self.observed_weights.min(initial=1) > 0)

    def _invalid_mean(self) -> InvalidMean:
        """The error that names the first row at fault."""
        outside = self.model.out_of_range(self.eta)
        sizes = abs(self.per_row("loglik")) + abs(self.row_scores) + abs(self.observed_weights)
        at_fault = outside | ~np.isfinite(sizes)
        row = int(np.argmax(at_fault if at_fault.any() else sizes))  # or only their sum overflowed
        mean = self.model.formulas.evaluate(self.model.y[[row]], self.eta[[row]], "mean")[0, 0]
        return InvalidMean.at(self.model, row, self.eta[row], mean)

    def _parts(self) -> Sequence[str | Table]:
        """The sentences and tables that `Shown` prints, as text or HTML."""
        try:
            expected = self.expected
        except SingularMatrix:
            expected = np.full_like(self.observed, np.inf)
        return point_parts(self.loglik, self.beta, self.score, self.observed, expected)


def scale_of(loglik_size: Any, score_size: Any, weight_size: Any) -> Any:
    """(Σ|row scores|)² / Σ|observed weights|, but never far above Σ|ℓᵢ|. It takes arrays too.

    Near a good fit a row's squared score averages to φ times its weight, so this is about n φ.
    Far from one, ℓ can be nearly linear in η, with weights that vanish and scores that do not.
    The ratio is then huge, and any slope would look negligible beside it.
    """
    ratio = score_size / (weight_size + TINY) * score_size  # squaring first could overflow
    return np.minimum(ratio, LARGEST_SCALE * loglik_size)


def valid_point(model: Model, beta: Array) -> Point | None:
    """The point at these coefficients, or None if some mean there is invalid."""
    try:
        return Point(model, beta)
    except InvalidMean:
        return None


def coefficients(values: Any, p: int, name: str, dtype: type = float) -> Array:
    """Read a vector with one entry for each column of X."""
    try:
        vector: Array = np.array(values, dtype=dtype)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The {name} must hold numbers; symbols need exactly_at.") from error
    is_table = vector.squeeze().ndim > 1  # a single row or column will do
    if vector.size != p or is_table:
        raise ValueError(
            f"Mismatched shapes: the {name} has shape {vector.shape}, but needs one entry for "
            f"each column of X, which has {p}."
        )
    return vector.reshape(p)
