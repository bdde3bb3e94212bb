"""Firth's fit: the maximum of the log-likelihood plus half the log-determinant of I.

For a canonical link this penalty removes the first-order bias of the estimates (Firth, 1993,
Biometrika 80, 27-38). It keeps them finite under separation (Kosmidis and Firth, 2021, Biometrika
108, 71-82). Intervals and tests profile the penalised likelihood (Heinze and Schemper, 2002,
Statistics in Medicine 21, 2409-2419).

A linear change of the coefficients adds only a constant to the penalty. So the fit can be made in
well-conditioned coordinates, and does not depend on the units of a column.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..define.symbols import REAL, Array
from ..display import Shown, Table, progress, written
from ..fit.trace import Trace
from ..model.blocks import quietly
from ..model.errors import FitWarning
from ..search.maximum import NoMaximum
from ..search.progress import counting_steps
from ..search.starts import Guess
from . import arguments, report, wald
from .held import solutions
from .penalised import LocalMaximum, PenalisedPoint, Plane, highest_maximum, local_maximum
from .profile import SAME_RISE, Profile, Refit
from .span import Span

if TYPE_CHECKING:
    from ..glm import GLM


class FirthFit(Shown):
    """The maximum of a penalised likelihood, and the inference from it. Make one with `firth`.

    Attributes
    ----------
    model
        The `GLM` that was fitted.
    """

    def __init__(self, model: "GLM", span: Span, maximum: LocalMaximum) -> None:
        self.model, self._span, self._maximum = model, span, maximum

    @property
    def coef(self) -> Any:
        """The coefficients, which are finite; NaN for an aliased column."""
        coef = self._span.basis @ self._maximum.point.beta
        return self.model.by_column(np.where(self._span.aliased, np.nan, coef))

    def covariance(self) -> Any:
        """The inverse of the expected information at the estimates."""
        basis, aliased = self._span.basis, self._span.aliased
        matrix = basis @ self._maximum.point.covariance @ basis.T
        matrix[aliased] = matrix[:, aliased] = np.nan
        return self.model.by_column(matrix, self.model.names)

    @property
    def se(self) -> Any:
        """The square roots of the diagonal of `covariance`."""
        return self.model.by_column(np.sqrt(np.asarray(self.covariance()).diagonal()))

    @property
    @quietly
    def mean(self) -> Any:
        """The fitted means."""
        every_row = self.model.whole  # those of weight zero too
        eta = every_row.predictor(self._span.basis @ self._maximum.point.beta)
        return self.model.by_row(every_row.evaluate(eta, "mean")[0])

    @property
    def penalised_loglik(self) -> float:
        """The log-likelihood, as `GLM.at` gives it, plus half the log-determinant of I."""
        # The fit used the design XB, whose information is BᵀIB. That added log |det B|.
        B = self._span.basis[~self._span.aliased]
        return float(self._maximum.point.loglik - np.linalg.slogdet(B).logabsdet)

    @cached_property
    def trace(self) -> Trace:
        """The steps that led here. Their log-likelihoods are penalised, less a constant."""
        return self._maximum.trace.through(self._span.basis)

    @quietly
    def confint(self, level: float = 0.95) -> Any:
        """Intervals from the profile of the penalised likelihood, one row a coefficient."""
        z, ends = wald.quantile(level), np.full((len(self._span.basis), 2), np.nan)
        with self._span.X.in_use():
            for j in progress(np.flatnonzero(~self._span.aliased), "Profile intervals"):
                ends[j] = self._profile(int(j)).interval(z)
        return self.model.by_column(ends, ["lower", "upper"])

    @quietly
    def p_values(self) -> Any:
        """Penalised likelihood-ratio tests of zero, which agree with the intervals."""
        p_values = np.full(len(self._span.basis), np.nan)
        with self._span.X.in_use():
            for j in progress(np.flatnonzero(~self._span.aliased), "Likelihood-ratio tests"):
                p_values[j] = self._profile(int(j)).p_value()
        return self.model.by_column(p_values)

    @quietly
    def profile(self, column: Any, values: Any) -> Array:
        """Twice the fall in penalised log-likelihood, with one coefficient held at each value."""
        j = arguments.column_position(self.model, column, self._span.aliased)
        with self._span.X.in_use():
            return self._profile(j).rises(values)

    def _profile(self, j: int) -> Profile:
        combination = self._span.basis[j]  # of the fit's coordinates, which gives coefficient j
        return Profile(_HeldPenalised(self._maximum.point, combination))

    def _parts(self) -> Sequence[str | Table]:
        coef, errors = np.asarray(self.coef), np.asarray(self.se)
        shown = wald.shown_estimates(coef, errors, undetermined=np.zeros(len(coef), dtype=bool))
        table = wald.named_table(["estimate", "s.e."], self.model.columns, shown, errors)
        note = "Firth's penalised estimates. For intervals and tests, use confint() and p_values()."
        return [report.title(self.model), table, note]


class _HeldPenalised:
    """The penalised likelihood with combination @ beta held. See `profile.Held`.

    The coefficients with one value held form a plane. Its origin is put where the quadratic
    approximation at the `best` point has its maximum. So that approximation predicts free
    coordinates of zero, at every value.
    """

    can_level_off = False  # the penalised likelihood falls without limit

    def __init__(self, best: PenalisedPoint, combination: Array) -> None:
        self.best = best
        covariances = best.covariance @ combination
        variance = combination @ covariances
        self.se = self.unit = float(np.sqrt(variance))
        self.regression = covariances / variance  # of beta on the value: how the origin moves
        _, self.directions = solutions(combination, aliased=np.zeros(len(combination), dtype=bool))
        self.at_origin = np.zeros(self.directions.shape[1])
        self.tangent = np.zeros(self.directions.shape[1])
        self.estimate = Refit(float(combination @ best.beta), 0.0, self.at_origin)

    def climb(self, value: float, start: Array | None) -> Refit:
        plane = self._plane_at(value)
        point = self._guess(plane) if start is None else plane.point(start)
        return self._refit(value, local_maximum(point))

    def search(self, value: float) -> Refit:
        plane = self._plane_at(value)
        maximum = local_maximum(plane.point(self.at_origin))
        if maximum is not None:
            maximum = highest_maximum(maximum)
        return self._refit(value, maximum)

    def _plane_at(self, value: float) -> Plane:
        origin = self.best.beta + self.regression * (value - self.estimate.value)
        return Plane(self.best.plane.model, origin, self.directions)

    def _guess(self, plane: Plane) -> PenalisedPoint | None:
        """IRLS's usual start, projected on the plane in the metric of the information."""
        change = Guess(plane.model).beta - plane.origin
        return plane.point(plane.projection(change, self.best.unpenalised.expected))

    def _refit(self, value: float, maximum: LocalMaximum | None) -> Refit:
        if maximum is None:
            return Refit(value, np.nan, None)
        rise = 2 * (self.best.loglik - maximum.point.loglik)
        if rise < -(SAME_RISE + 2 * self.best.noise):
            raise NoMaximum(
                f"Holding a value at {written(value)} fits better than the fit itself. The "
                "penalised likelihood has several local maxima and the search missed the highest, "
                "so neither this profile nor that fit can be trusted. Try fewer terms."
            )
        return Refit(value, max(rise, 0), maximum.point.beta)


def firth(model: "GLM") -> FirthFit:
    """Maximise the log-likelihood plus half the log-determinant of the expected information.

    The estimates are finite even under separation. The result has `coef`, `se`, `confint()` and
    `p_values()`. The family must have a known dispersion, as the binomial and Poisson do, and the
    link must allow every linear predictor. In a small sample the penalised likelihood can have
    several maxima, and this is the highest found.

    >>> import glmnotes as gn
    >>> data = gn.datasets.load("endometrial")
    >>> fit = gn.firth(gn.GLM.from_formula("HG ~ NV + PI + EH", data, "binomial"))
    >>> float(fit.coef["NV"].round(2)), fit.confint().loc["NV"].round(2).tolist()
    (2.93, [0.61, 7.85])
    """
    dispersion = _checked_dispersion(model)
    with np.errstate(all="ignore"), model.design.in_use(), counting_steps(model.design):
        span = Span(model.core.X)
        # The penalty competes with the log-likelihood, so that must be on its true scale.
        core = replace(model.core, X=span.X).reweighted(1 / dispersion)
        p = span.X.shape[1]
        whole_space = Plane(core, origin=np.zeros(p), directions=np.eye(p))
        maximum = local_maximum(whole_space.point(Guess(core).start().beta))
        if maximum is None:
            raise NoMaximum("The climb of the penalised likelihood did not converge.")
        maximum = highest_maximum(maximum)
    if span.aliased.any():
        warnings.warn(report.aliasing_caution(model, span.aliased), FitWarning, stacklevel=2)
    return FirthFit(model, span, maximum)


def _checked_dispersion(model: "GLM") -> float:
    """The model's known dispersion, or an error if Firth's fit does not suit the model."""
    if not hasattr(model, "family"):
        raise ValueError("firth takes a model, made by GLM or GLM.from_formula, such as fit.model.")
    model.family.require_shape()
    if model.family.dispersion is None:
        raise ValueError(
            f"Firth's fit needs a known dispersion, and the {model.family.name} family has none. "
            "Use the binomial or Poisson family."
        )
    if model.core.branch.etas != REAL:
        raise ValueError(
            f"Under the {model.link.name} link a mean can reach the edge of its range, where the "
            "penalty can be infinite. Use the logit link for proportions, or the log for counts."
        )
    return model.family.dispersion
