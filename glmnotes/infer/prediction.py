"""What a fit says about each row: fitted values, predictions, residuals and leverages."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from ..define.symbols import Array, choose
from ..display import counted, listed
from ..model.blocks import quadratic_forms, quietly
from ..model.data import labelled
from ..model.rank import moves
from ..read.inputs import Rows, floats, is_pandas
from .estimates import Estimates


class Prediction(Estimates):
    """The estimates, with what they say about each row, old or new."""

    def _quantile(self, level: float, profile: bool = False) -> float:
        """The normal quantile, or Student's where the dispersion was estimated."""
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
        if profile or self.model.family.dispersion:
            return float(scipy.special.ndtri((1 + level) / 2))
        return float(scipy.special.stdtrit(self.df_residual, (1 + level) / 2))

    def _new_rows(self, new: Any, offset: Any) -> tuple[Array, Array, Any]:
        """The design, offset and labels for the rows to predict."""
        model = self.model
        if model.recipe:
            new, known = model.recipe.apply(new, offset is None)
            offset = known if offset is None else offset
        elif model.names and hasattr(new, "columns"):
            if absent := [name for name in model.names if name not in new.columns]:
                raise ValueError(f"The new data have no column {listed(absent)}.")
            new = new[model.names]
        elif model.names and is_pandas(new) and set(model.names) <= set(new.index):
            new = new[model.names].to_frame().T
        X, p = floats(new, "new"), model.X.shape[1]
        X = X.reshape(-1, 1) if X.ndim < 2 and p == 1 else np.atleast_2d(X)
        if X.shape[1:] != (p,):
            raise ValueError(f"Mismatched shapes: new has shape {X.shape}, but X has {p} columns.")
        if offset is None and model.has_offset:
            raise ValueError(
                "This model has an offset. Give offset= for the new rows, or offset=0."
            )
        rows = Rows(len(X), new.index if is_pandas(new) and len(new) == len(X) else None)
        return X, rows.vector(0 if offset is None else offset, "offset", True), rows.labels

    def _predictor(self, X: Array, offset: Array) -> Array:
        """Linear predictors: infinite where the ray sends them, NaN where nothing fixes them."""
        best = self.maximum
        eta: Array = X @ best.beta + offset
        if best.ray is not None:
            eta[moves(X, self._loose)] = np.nan
            eta = np.where(moves(X, best.ray[:, None]), np.copysign(np.inf, X @ best.ray), eta)
        if best.null.size:
            eta[moves(X, best.null)] = np.nan
        for edge in self.core.branch.etas if best.pushes is not None else ():
            eta[abs(eta - edge) <= 100 * self.core.rounding(best.beta)] = edge
        return eta

    @property
    @quietly
    def eta(self) -> Any:
        """The fitted linear predictors."""
        eta = self._predictor(self.model.X, self.model.offset)
        eta[self.model.counted] = self.maximum.eta
        return self.model.by_row(eta)

    @property
    @quietly
    def mean(self) -> Any:
        """The fitted means."""
        return self.model.by_row(self._means(np.asarray(self.eta)))

    def _means(self, eta: Array) -> Array:
        (low, high), (first, last) = self.core.branch.etas, self.core.branch.means
        mean = self.core.formulas.evaluate(eta, eta, "mean")[0]
        return np.select(
            [eta == low, eta == high, (low < eta) & (eta < high)], [first, last, mean], np.nan
        )

    @quietly
    def predict(
        self,
        new: Any = None,
        scale: str = "response",
        level: float | None = None,
        offset: Any = None,
        kind: str = "expected",
    ) -> Any:
        """Predict means, or with `scale="link"` linear predictors, for new or fitted rows.

        With a `level`, the result has three columns: the estimate, and the ends of a Wald
        interval for it, made on the link scale. A row gets NaN if it has a missing value, if the
        data do not determine it, or if its mean would be out of range.
        """
        on_link = choose(scale, {"response": False, "link": True}, "scale")
        if new is None:
            X, eta, labels = self.model.X, np.asarray(self.eta), self.model.rows.labels
            eta = (
                eta
                if offset is None
                else eta - self.model.offset + self.model.rows.vector(offset, "offset")
            )
        else:
            X, shift, labels = self._new_rows(new, offset)
            eta = self._predictor(X, shift)
        estimate = eta if on_link else self._means(eta)
        if (
            new is not None
            and (lost := np.isnan(estimate) & np.isfinite(X.sum(axis=1) + shift)).any()
        ):
            warnings.warn(
                f"No prediction for {counted(lost.sum(), 'row')}: the data do not determine it, "
                "or its mean would be outside the family's range.",
                stacklevel=3,
            )
        if level is None:
            return labelled(estimate, labels)
        spread = np.sqrt(quadratic_forms(X @ self.maximum.basis, self._covariance(kind)))
        half = np.where(np.isfinite(eta), self._quantile(level) * spread, np.nan)
        ends = [eta - half, eta + half]
        if not on_link:
            ends = [self._means(end.clip(*self.core.branch.etas)) for end in ends]
        table = np.c_[estimate, np.minimum(*ends), np.maximum(*ends)]
        return labelled(table, labels, ["estimate", "lower", "upper"])

    @quietly
    def residuals(self, kind: str = "deviance") -> Any:
        """Residuals of one kind: "response", "pearson", "deviance" or "working"."""
        whole, eta = self.model.whole, np.asarray(self.eta)
        raw, slope = whole.formulas.evaluate(whole.y, eta, "residual", "mean_slope")
        kinds = {
            "response": lambda: self.model.by_row(raw),
            "pearson": lambda: self._every_row(self._pearson),
            "deviance": lambda: self._every_row(
                np.copysign(np.sqrt(self.core.deviances(self.maximum.eta)), self._pearson)
            ),
            "working": lambda: self.model.by_row(raw / slope),
        }
        return choose(kind, kinds, "residual")()

    def _every_row(self, values: Array) -> Any:
        """Values for the rows that count, with zero for those of no weight."""
        every = np.zeros(len(self.model.y))
        every[self.model.counted] = values
        return self.model.by_row(every)

    @cached_property
    @quietly
    def _leverage(self) -> Array:
        point, leverage = self.maximum.point, np.zeros(len(self.core.y))
        leverage[self._finite] = quadratic_forms(point.model.X, self._inverse("expected"))
        leverage[self._finite] *= point.expected_weights
        return leverage

    @property
    def leverage(self) -> Any:
        """The diagonal of the hat matrix, by expected information; NaN at a boundary maximum."""
        return self._every_row(self._leverage)

    @property
    @quietly
    def cooks_distance(self) -> Any:
        """Cook's measure of how far deleting each row would move the coefficients."""
        h = np.where(self._leverage > 1 - 1e-10, np.nan, self._leverage)
        return self._every_row((self._pearson / (1 - h)) ** 2 * h / (self.dispersion * self.rank))
