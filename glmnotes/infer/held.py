"""A model's likelihood with one linear combination of its coefficients held, for profiles.

To hold a value is to move one column into the offset, so each refit is an ordinary fit.
"""

from dataclasses import replace

import numpy as np

from ..define.symbols import Array
from ..model.model import Model
from ..search.maximise import maximise
from ..search.maximum import Maximum, NoMaximum
from ..search.rank import aliased_columns, independent_basis
from ..search.starts import Guess
from .covariance import inverse_information
from .likelihood import relative_deviance
from .profile import Refit


def holding(combination: Array, aliased: Array) -> tuple[Array, Array]:
    """Write the coefficients as value * along + others @ free, where combination @ beta = value."""
    combination = np.where(aliased, 0, combination)
    identity, pivot = np.eye(len(combination)), int(abs(combination).argmax())
    along = identity[pivot] / combination[pivot]
    is_free = ~aliased
    is_free[pivot] = False
    return along, (identity - np.outer(along, combination))[:, is_free]


class HeldLikelihood:
    """The likelihood with combination @ beta held. `profile.Held` describes its attributes."""

    def __init__(
        self, model: Model, maximum: Maximum, dispersion: float, combination: Array, estimate: float
    ) -> None:
        self.dispersion = dispersion
        self.least_deviance = relative_deviance(model, maximum)

        # Orthonormal columns span the same models, and lose no digits to a large constant.
        along, others = holding(combination, aliased_columns(maximum.null))
        rest, column = model.X.transformed(others), model.X @ along
        self.model = replace(model, X=rest.transformed(independent_basis(rest)[0]))

        def to_free(beta: Array) -> Array:
            return self.model.X.T @ (model.X @ beta) / len(model.y)

        self.column = column - self.model.X @ to_free(along)
        self.unit = float(model.unit / (np.ptp(column) or abs(column[0])))

        inverse = inverse_information(maximum, "observed")
        covariances = maximum.basis @ (inverse @ (combination @ maximum.basis))
        variance = combination @ covariances if np.isfinite(estimate) else np.nan
        self.se = float(np.sqrt(dispersion * variance)) if dispersion else 0.0
        self.tangent: Array = to_free(np.nan_to_num(covariances / variance))

        # The finite part of an infinite maximum is no guide to where a climb should start.
        free = to_free(maximum.beta) if maximum.ray is None else None
        self.estimate = Refit(estimate, 0.0, free)

    def climb(self, value: float, start: Array | None) -> Refit:
        model = self._model_at(value)
        return self._refit(value, model, Guess(model).beta if start is None else start)

    def search(self, value: float) -> Refit | None:
        if self.model.formulas.concave:
            return None
        return self._refit(value, self._model_at(value), start=None)

    def _model_at(self, value: float) -> Model:
        return replace(self.model, offset=self.model.offset + value * self.column)

    def _refit(self, value: float, model: Model, start: Array | None) -> Refit:
        try:
            maximum = maximise(model, start)
        except NoMaximum as error:
            return Refit(value, error.deviance, None)
        excess_deviance = max(relative_deviance(model, maximum) - self.least_deviance, 0)
        return Refit(value, excess_deviance / self.dispersion, maximum.trace.beta)
