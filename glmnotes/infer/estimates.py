"""Coefficients, their covariances and measures of fit, from a checked maximum."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
import scipy

from ..define.symbols import Array, choose
from ..fit.loop import Trace
from ..fit.maximum import Maximum, NoMaximum
from ..fit.search import maximise
from ..model.blocks import by_row, gram, one_blas_thread, quietly
from ..model.data import Data
from ..model.model import Model
from ..model.rank import independent_basis
from ..read.inputs import whole

_COVARIANCES = {
    "expected": ("expected", False),
    "observed": ("observed", False),
    "sandwich": ("expected", True),
    "observed sandwich": ("observed", True),
}


def least_deviance(model: Model) -> float:
    """A bound on the deviance: each mean as near to its response as the branch allows."""
    nearest = model.y.clip(min(model.branch.means), max(model.branch.means))
    return float(model.deviances(model.formulas.predictor(nearest)).sum())


@quietly
def discrepancy(model: Model, maximum: Maximum) -> float:
    """The deviance, less any infinite constant, so that its differences always exist."""
    shares = model.deviances(eta := maximum.eta)
    rows = np.isinf(shares)
    finite = model.formulas.evaluate(model.y[rows], eta[rows], "loglik")[0]
    return float(shares[~rows].sum() - 2 * finite @ model.weights[rows])


class Estimates:
    """What follows from a maximum by formula. Each quantity is computed when first asked for."""

    def __init__(self, model: Data, core: Model, maximum: Maximum) -> None:
        self.model, self.core, self.maximum = model, core, maximum
        #: The number of columns that are not aliased.
        self.rank = core.X.shape[1] - maximum.null.shape[1]
        #: The number of rows of positive weight, less the rank.
        self.df_residual = len(core.y) - self.rank

    @property
    def verdict(self) -> Literal["interior", "boundary", "infinite"]:
        """The kind of maximum, "interior", "boundary" or "infinite"."""
        return self.maximum.verdict

    @property
    def trace(self) -> Trace:
        """The steps that led here."""
        return self.maximum.trace

    @cached_property
    def _dropped(self) -> Array:
        """Which columns are aliased: the last that each relation among them involves."""
        dropped = np.zeros(self.core.X.shape[1], dtype=bool)
        for relation in self.maximum.null.T:
            dropped[np.flatnonzero(relation)[-1]] = True
        return dropped

    @cached_property
    def _loose(self) -> Array:
        """Columns are the directions, aliasing apart, that change no row that stays finite."""
        kept = np.eye(len(self._dropped))[:, ~self._dropped]
        return kept @ independent_basis(self.core.X[self._finite][:, ~self._dropped])[1]

    @cached_property
    def _known(self) -> Array:
        """Which coefficients have a finite estimate."""
        return ~(self._dropped | (self.maximum.ray is not None and self._loose.any(axis=1)))

    @property
    def aliased(self) -> list[Any]:
        """The names, or else positions, of the columns that earlier ones determine."""
        names = self.model.names or range(len(self._dropped))
        return [name for name, dropped in zip(names, self._dropped, strict=True) if dropped]

    @property
    def coef(self) -> Any:
        """The coefficients, infinite along a ray, and NaN if aliased or left undetermined."""
        coef, ray = np.where(self._known, self.maximum.beta, np.nan), self.maximum.ray
        if ray is not None:
            coef = np.where((ray != 0) & ~self._known, np.copysign(np.inf, ray), coef)
        return self.model.by_column(coef)

    @property
    def multipliers(self) -> dict[Any, float]:
        """The KKT multiplier of each row whose mean is on the edge of its range."""
        if (pushes := self.maximum.pushes) is None:
            return {}
        rows = np.arange(len(self.core.y))[self._finite]
        resting = np.flatnonzero(self.maximum.point.resting)
        return {self.model.label(rows[k]): float(pushes[k]) for k in resting}

    @property
    def _finite(self) -> Any:
        return slice(None) if self.maximum.runs is None else self.maximum.runs == 0

    @cached_property
    def dispersion(self) -> float:
        """The family's own, or else Pearson's statistic over the residual degrees of freedom."""
        if self.model.family.dispersion is not None:
            return self.model.family.dispersion
        return (
            float(self._pearson @ self._pearson) / self.df_residual if self.df_residual else np.nan
        )

    @cached_property
    @quietly
    def _pearson(self) -> Array:
        core, eta = self.core, self.maximum.eta

        def block(rows: slice) -> Array:
            residual, V = core.formulas.evaluate(core.y[rows], eta[rows], "residual", "variance")
            return np.where(residual == 0, 0, residual * np.sqrt(core.weights[rows] / V))

        return by_row(block, core.X)

    def _inverse(self, kind: str) -> Array:
        point = self.maximum.point
        if self.maximum.pushes is not None:  # Wald's argument needs a score of zero
            return np.full((len(point.beta),) * 2, np.nan)
        return (point.curvature if kind == "observed" else point.expected_curvature).inverse()

    def _covariance(self, kind: str) -> Array:
        """The covariance in the coordinates of the search, where it is well conditioned."""
        bread, is_sandwich = choose(kind, _COVARIANCES, "covariance")
        point, inverse = self.maximum.point, self._inverse(bread)
        if is_sandwich:
            meat = gram(point.model.X, point.per_row("score") ** 2)
            return inverse @ meat @ inverse * (1 if self.df_residual else np.nan)
        return inverse * self.dispersion

    @quietly
    def _by_coefficient(self, kind: str) -> Array:
        basis = np.where(self._known[:, None], self.maximum.basis, np.nan)
        if not basis.size:
            return np.full((len(basis),) * 2, np.nan)
        with one_blas_thread(self.core.X.shape):
            return basis @ self._covariance(kind) @ basis.T

    def covariance(self, kind: str = "expected") -> Any:
        """The coefficients' covariance: "expected", "observed", "sandwich" or "observed sandwich".

        Both sandwiches are HC0; the first has I for bread, and the second J. Each is NaN at a
        boundary maximum, and for coefficients that have no finite estimate.
        """
        return self.model.by_column(self._by_coefficient(kind), self.model.names)

    def standard_errors(self, kind: str = "expected") -> Any:
        """The square roots of the diagonal of `covariance`."""
        return self.model.by_column(np.sqrt(abs(self._by_coefficient(kind).diagonal())))

    @property
    def se(self) -> Any:
        """Standard errors from the expected information."""
        return self.standard_errors()

    @cached_property
    def deviance(self) -> float:
        """Twice the log-likelihood lost against a perfect fit. It can be infinite for `quasi`."""
        return float(self.core.deviances(self.maximum.eta).sum())

    @cached_property
    @quietly
    def null_deviance(self) -> float:
        """The deviance of the intercept and offset, refitted; with no intercept, of the offset."""
        core = self.core
        constant = (core.X.min(axis=0) == core.X.max(axis=0)) & (core.X[0] != 0)
        ones = np.ones((len(core.y), int(constant.any())))
        null = Model(core.formulas, core.branch, ones, core.y, core.weights, core.offset)
        try:
            return float(null.deviances(maximise(null).eta).sum())
        except NoMaximum as error:
            return error.deviance

    @cached_property
    @quietly
    def loglik(self) -> float | None:
        """The log-likelihood with its constants, maximised over any dispersion.

        None where there is no density: for quasi and Tweedie fits, and for fractional counts.
        """
        core, family = self.core, self.model.family
        if family.log_peak is None:
            return None
        if not (whole(core.formulas.log_peak(core.y, core.weights, 1)[1]) | (core.y == 1)).all():
            return None

        def at(log_dispersion: float) -> float:
            phi = np.exp(log_dispersion)
            peaks = core.formulas.log_peak(core.y, core.weights, phi)[0]
            return float(peaks.sum() - self.deviance / (2 * phi))

        if family.dispersion is not None:
            return at(0)
        residuals = core.formulas.evaluate(core.y, self.maximum.eta, "residual")
        if abs(residuals).max() <= 1e-14 * abs(core.y).max():  # a perfect fit: no least dispersion
            return np.inf
        near = np.log(self.deviance / len(core.y))  # exact, except for the gamma family
        return -float(
            scipy.optimize.minimize_scalar(lambda t: -at(near + t), (-0.5, 0), tol=1e-6).fun
        )

    @property
    def aic(self) -> float | None:
        """Akaike's criterion, counting an estimated dispersion; None if `loglik` is."""
        parameters = self.rank + (self.model.family.dispersion is None)
        return None if self.loglik is None else 2 * (parameters - self.loglik)

    @property
    @quietly
    def scoring_rate(self) -> float:
        """The spectral radius of 1 - inverse(I) J. Above 1, plain IRLS is repelled from here."""
        if self.verdict != "interior":
            return np.nan
        ratios = np.linalg.eigvals(self._inverse("expected") @ self.maximum.point.observed)
        return 0.0 if self.core.formulas.canonical else float(abs(1 - ratios).max(initial=0))
