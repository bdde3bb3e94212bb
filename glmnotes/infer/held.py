"""A model's likelihood with one linear combination of its coefficients held, for profiles.

To hold a value is to move one column into the offset, so each refit is an ordinary fit.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..define.symbols import Array
from ..display import written
from ..model.design import Design
from ..model.model import Model
from ..search.maximise import maximise
from ..search.maximum import Maximum, NoMaximum
from ..search.rank import aliased_columns
from .covariance import inverse_information
from .likelihood import deviance_error, relative_deviance
from .profile import SAME_RISE, Refit
from .span import Span


def solutions(combination: Array, aliased: Array) -> tuple[Array, Array]:
    """Solve the constraint combination @ beta = value, with the aliased coefficients at zero.

    Every solution is value * particular + null_basis @ free, and those two arrays are returned.
    The coefficient with the largest entry in `combination` is eliminated, and `free` is the rest.
    """
    combination = np.where(aliased, 0, combination)
    identity = np.eye(len(combination))
    pivot = int(abs(combination).argmax())
    particular = identity[pivot] / combination[pivot]
    is_free = ~aliased
    is_free[pivot] = False
    null_basis = (identity - np.outer(particular, combination))[:, is_free]
    return particular, null_basis


class HeldLikelihood:
    """The likelihood with combination @ beta held. `profile.Held` describes its attributes.

    The linear predictor is split into value * column + model.X @ free + offset, where `column` is
    orthogonal to `model.X`. So the free coefficients of any predictor are found by least squares.
    """

    def __init__(
        self, model: Model, maximum: Maximum, dispersion: float, combination: Array, estimate: float
    ) -> None:
        self.column, span = _split_design(model.X, combination, aliased_columns(maximum.null))
        self.model = replace(model, X=span.X)
        self.unit = float(model.typical_eta / abs(self.column).max())
        self.can_level_off = not model.formulas.concave

        self.dispersion = dispersion
        self.deviance_of = _cheapest_deviance(maximum, dispersion)
        self.least_deviance = self.deviance_of(model, maximum)
        self.deviance_error = deviance_error(maximum)

        # The finite part of an infinite maximum is no guide to one with the value held finite.
        free = span.coordinates(model.X @ maximum.beta) if maximum.ray is None else None
        self.estimate = Refit(estimate, 0.0, free)

        variance, regression = _quadratic_approximation(maximum, combination, estimate)
        self.tangent: Array = span.coordinates(model.X @ regression)
        is_perfect_fit = dispersion == 0  # its error is zero, even if `variance` is NaN
        self.se = 0.0 if is_perfect_fit else float(np.sqrt(dispersion * variance))

    def climb(self, value: float, start: Array | None) -> Refit:
        return self._refit(value, start)

    def search(self, value: float) -> Refit | None:
        if self.model.formulas.concave:
            return None
        return self._refit(value, start=None)

    def _refit(self, value: float, start: Array | None) -> Refit:
        """One climb from a valid start; with an invalid one or none, the fitter's whole search."""
        model = replace(self.model, offset=self.model.offset + value * self.column)
        try:
            maximum = maximise(model, start)
        except NoMaximum as error:
            return Refit(value, error.deviance, None)  # infinite or NaN, and so is the rise
        excess = self.deviance_of(model, maximum) - self.least_deviance
        if excess < -(self.deviance_error + deviance_error(maximum)):
            raise NoMaximum(
                f"Holding a value at {written(value)} fits better than the fit itself, by "
                f"{written(-excess)} in deviance. The likelihood has several local maxima and the "
                "search missed the highest, so neither this profile nor that fit can be trusted. "
                "Try another link or variance function."
            )
        rise = float(np.divide(max(excess, 0), self.dispersion))  # a perfect fit has dispersion 0
        # Even on a ray this will do to start the next refit, which will find much the same ray.
        return Refit(value, rise, free=maximum.beta)


def _split_design(X: Design, combination: Array, aliased: Array) -> tuple[Array, Span]:
    """The column that the held value multiplies, and the span of the free coefficients' columns."""
    particular, null_basis = solutions(combination, aliased)
    if np.count_nonzero(combination) == 1:  # the free columns are those of X, and need no copy
        span = Span(X.columns(~aliased & (combination == 0)))
    else:
        span = Span(X.transformed(null_basis))
    # The free coefficients can take up the part of the held column that lies in their span.
    # Leaving it out keeps the offset small, which saves digits.
    return span.residual(X @ particular), span


def _quadratic_approximation(
    maximum: Maximum, combination: Array, estimate: float
) -> tuple[float, Array]:
    """The value's variance at dispersion 1, and how far beta moves for a unit change in the value.

    There is no such approximation at a boundary, or for an estimate that is not finite. The
    variance is then NaN, and beta is taken not to move.
    """
    inverse = inverse_information(maximum, "observed")
    covariances = maximum.basis @ (inverse @ (combination @ maximum.basis))  # of beta and the value
    variance = float(combination @ covariances) if np.isfinite(estimate) else np.nan
    return variance, np.nan_to_num(covariances / variance)


def _cheapest_deviance(maximum: Maximum, dispersion: float) -> Callable[[Model, Maximum], float]:
    """A function that gives a refit's deviance, up to a constant.

    The log-likelihood is to hand after each climb, but can hold a constant so large that its
    differences are lost to rounding. The deviance itself has none, and costs a pass over the rows.
    """
    if np.isfinite(maximum.loglik) and maximum.point.noise < SAME_RISE * dispersion:
        return lambda _, refit: -2 * refit.loglik
    return relative_deviance
