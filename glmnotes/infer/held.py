"""A model's likelihood with one linear combination of its coefficients held, for profiles.

To hold a value is to move one column into the offset, so each refit is an ordinary fit.
"""

from dataclasses import replace

import numpy as np

from ..define.symbols import Array
from ..model.model import Model
from ..search.maximise import maximise
from ..search.maximum import Maximum, NoMaximum
from ..search.rank import aliased_columns
from ..search.starts import Guess
from .covariance import inverse_information
from .likelihood import relative_deviance
from .profile import SAME_RISE, Refit
from .span import Span


def holding(combination: Array, aliased: Array) -> tuple[Array, Array]:
    """Solve combination @ beta = value for one coefficient, that with the largest share.

    Returns `along` and `others`, such that every solution is value * along + others @ free. Here
    `free` holds the remaining coefficients, less the aliased ones, which stay at zero.
    """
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
        # A log-likelihood is to hand after each climb, but can hold a constant so large that its
        # differences are lost to rounding. The deviance has none, and costs a pass over the rows.
        precise = np.isfinite(maximum.loglik) and maximum.point.noise < SAME_RISE * dispersion
        self.misfit = _minus_twice_loglik if precise else relative_deviance
        self.least_misfit = self.misfit(model, maximum)

        aliased = aliased_columns(maximum.null)
        along, others = holding(combination, aliased)
        if np.count_nonzero(combination) == 1:  # the rest are columns of X, and need no copy
            span = Span(model.X.columns(~aliased & (combination == 0)))
        else:
            span = Span(model.X.transformed(others))
        self.model = replace(model, X=span.X)

        # The free coefficients can take up the part of the held column that lies in their span.
        # Leaving it out keeps the offset small, which saves digits.
        self.column = span.residual(model.X @ along)
        self.unit = float(model.typical_eta / abs(self.column).max())
        self.can_level_off = not model.formulas.concave

        # By the quadratic approximation, holding the value one unit higher moves beta by its
        # regression on the value, covariances / variance. Where that is NaN, assume no movement.
        inverse = inverse_information(maximum, "observed")
        covariances = maximum.basis @ (inverse @ (combination @ maximum.basis))
        variance = combination @ covariances if np.isfinite(estimate) else np.nan
        self.se = float(np.sqrt(dispersion * variance)) if dispersion else 0.0
        self.tangent: Array = span.coordinates(model.X @ np.nan_to_num(covariances / variance))

        # The finite part of an infinite maximum is no guide to where a climb should start.
        free = span.coordinates(model.X @ maximum.beta) if maximum.ray is None else None
        self.estimate = Refit(estimate, 0.0, free)

    def climb(self, value: float, start: Array | None) -> Refit:
        model = self._model_at(value)
        # `maximise` makes one climb if it is given a start, and a whole search if it is not.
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
            return Refit(value, error.deviance, None)  # infinite or NaN, and so is the rise
        excess = max(self.misfit(model, maximum) - self.least_misfit, 0)
        return Refit(value, float(np.divide(excess, self.dispersion)), maximum.trace.beta)


def _minus_twice_loglik(model: Model, maximum: Maximum) -> float:
    return -2 * maximum.loglik
