"""Wald tests, and Wald and profile intervals."""

from typing import Any

import numpy as np
import scipy

from ..define.symbols import Array, choose
from ..model.blocks import one_blas_thread, quietly
from .prediction import Prediction
from .profile import Profile


class Inference(Prediction):
    """The estimates and predictions, with tests and intervals for the coefficients."""

    @quietly
    def p_values(self, kind: str = "expected") -> Any:
        """Two-sided Wald tests of zero: z if the dispersion is known, and otherwise t."""
        ratio = -abs(np.asarray(self.coef) / np.asarray(self.standard_errors(kind)))
        df = np.inf if self.model.family.dispersion else self.df_residual
        return self.model.by_column(2 * scipy.special.stdtr(df, ratio))

    @quietly
    def confint(self, level: float = 0.95, method: str = "profile", kind: str = "expected") -> Any:
        """Confidence intervals, one row a coefficient.

        A "profile" interval holds the values that a likelihood-ratio test would not reject, at
        the fitted dispersion; it exists for every verdict. A "wald" interval is the estimate
        plus or minus a multiple of the standard error of the given `kind`.
        """
        profile = choose(method, {"profile": True, "wald": False}, "method")
        z, coef = self._quantile(level, profile), np.asarray(self.coef)
        if profile and kind != "expected":
            raise ValueError(f'Intervals from {kind} errors need method="wald".')
        if profile:
            ends = [self._profile_interval(j, z) for j in range(len(coef))]
        else:
            ends = coef[:, None] + np.outer(self.standard_errors(kind), [-z, z])
        return self.model.by_column(np.reshape(ends, (-1, 2)), ["lower", "upper"])

    @quietly
    def profile(self, column: Any, values: Any) -> Array:
        """The rise in deviance over the dispersion, with one coefficient held at each value."""
        names = self.model.names or []
        j = names.index(column) if column in names else column
        if j not in range(len(self._dropped)) or self._dropped[j]:
            raise ValueError(f"{column!r} is not the name or position of a fitted coefficient.")
        return np.vectorize(self._profile(j).rise, otypes=[float])(values)

    def _profile(self, j: int) -> Profile:
        others = ~self._dropped & (np.arange(len(self._dropped)) != j)
        return Profile(self, j, others, self._by_coefficient("observed")[j])

    def _profile_interval(self, j: int, z: float) -> list[float]:
        if self._dropped[j] or np.isnan(self.dispersion):
            return [np.nan, np.nan]
        with one_blas_thread(self.core.X.shape):
            profile = self._profile(j)
            return [profile.end(way, z) for way in (-1, 1)]
