"""Profile likelihood: hold one linear combination of the coefficients, and maximise over the rest.

The *rise* at a held value is the deviance there, less the fit's, over the dispersion. It is the
likelihood-ratio statistic for that value, so an interval ends where it reaches z squared. Its
square root is nearly a straight line, and that is what the root finder is given (Bates and Watts,
1988, Nonlinear Regression Analysis and Its Applications, section 6.1).
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy

from ..define.symbols import Array
from ..display import progress
from ..fit.maximum import Maximum, NoMaximum
from ..fit.search import maximise
from ..fit.starts import Guess
from ..model.model import Model
from ..model.rank import independent_basis
from ..read.inputs import floats
from .covariance import inverse_information
from .likelihood import relative_deviance
from .limits import aliased_columns

# A bracket grows fourfold, up to 16 times. A profile that is still low four thousand million
# standard errors out has levelled off, and its interval has no end.
BRACKET_GROWTH, MOST_GROWTHS = 4, 16
# The error allowed in an end, as a share of the Wald interval's reach.
END_TOLERANCE = 1e-8
# Stands for the root of an infinite rise, since the root finder needs finite values.
HUGE_ROOT = 1e3
# Two rises this near are the same: far above the error of a refit, far below anything reported.
SAME_RISE = 1e-5
# A root finder that ends this far from z has closed in on a jump, and not on a root.
JUMP = 1e-3
# How often to double a value, from one unit, in looking for one that an infinite estimate accepts.
MOST_DOUBLINGS = 40
# How many new local maxima one end may turn up, before the profile is given up as too rugged.
MOST_LOCAL_MAXIMA = 20


def interval_end(rise: Callable[[float], float], inside: float, reach: float, z: float) -> float:
    """Where the rise reaches z squared, going from an accepted value in the direction of `reach`.

    `reach` is a guess at the way there. The end is infinite if the rise never gets so high, and
    NaN if a refit failed before it did.
    """
    from scipy.optimize.elementwise import bracket_root

    def excess(share: float) -> float:
        return float(np.fmin(np.sqrt(rise(inside + share * reach)), HUGE_ROOT) - z)

    found = bracket_root(
        np.vectorize(excess, otypes=[float]),
        xl0=0.0,
        xr0=1.0,
        xmin=0.0,
        factor=BRACKET_GROWTH,
        maxiter=MOST_GROWTHS,
    )
    if not found.success:
        return float(np.copysign(np.inf, reach))
    low, high = found.bracket
    # brentq leaves its function in a reference cycle. As an argument, the profile and its copy of
    # the design are freed at once.
    share = scipy.optimize.brentq(_call, low, high, (excess,), END_TOLERANCE, END_TOLERANCE)
    if abs(excess(share)) > JUMP:
        # The rise jumps to infinity where the valid means stop, which is a true end.
        just_beyond = share + 10 * END_TOLERANCE * (1 + share)
        if np.isnan(rise(inside + just_beyond * reach)):
            return np.nan
    return float(inside + share * reach)


def _call(share: float, function: Callable[[float], float]) -> float:
    return function(share)


def rises_at(values: Any, rise: Callable[[float], float]) -> Array:
    """The rise at each value, in the shape in which the values were given."""
    values = floats(values, "values")
    if not np.isfinite(values).all():
        raise ValueError("A coefficient can be held only at finite values.")
    return np.reshape([rise(value) for value in progress(values.ravel(), "Profile")], values.shape)


def likelihood_ratio_p_values(rises: Array) -> Array:
    """Refer each rise to chi-squared on one degree of freedom."""
    return scipy.special.chdtrc(1, rises)


def holding(combination: Array, aliased: Array) -> tuple[Array, Array]:
    """Write the coefficients as value * along + others @ free, where combination @ beta = value."""
    combination = np.where(aliased, 0, combination)
    identity, pivot = np.eye(len(combination)), int(abs(combination).argmax())
    along = identity[pivot] / combination[pivot]
    is_free = ~aliased
    is_free[pivot] = False
    return along, (identity - np.outer(along, combination))[:, is_free]


class Refit(NamedTuple):
    """A maximum at a held value: its rise, and the free coefficients, if it has finite ones."""

    value: float
    rise: float
    free: Array | None


class Profile:
    """The profile of combination @ beta, whose estimate may be finite or infinite.

    With one value held, the likelihood may have several local maxima. Each traces a *path* as the
    value moves, and the profile is the best of the paths. Following a path takes one short climb,
    but a search for new ones takes many, so that is done only at the values that are reported.
    """

    def __init__(
        self, model: Model, maximum: Maximum, dispersion: float, combination: Array, estimate: float
    ) -> None:
        self.dispersion, self.estimate = dispersion, estimate
        self.least_deviance = relative_deviance(model, maximum)

        # Orthonormal columns span the same models, and lose no digits to a large constant.
        along, others = holding(combination, aliased_columns(maximum))
        rest, column = model.X @ others, model.X @ along
        self.model = replace(model, X=rest @ independent_basis(rest)[0])
        to_free = self.model.X.T @ model.X / len(model.y)
        self.column = column - self.model.X @ (to_free @ along)
        #: A change in the held value that moves the linear predictors by their usual size.
        self.unit = model.unit / (np.ptp(column) or abs(column[0]))

        # Under the quadratic approximation, the free coefficients follow the held value linearly.
        inverse = inverse_information(maximum, "observed")
        covariances = maximum.basis @ (inverse @ (combination @ maximum.basis))
        variance = combination @ covariances if np.isfinite(estimate) else np.nan
        self.se = np.sqrt(dispersion * variance)
        self.tangent = to_free @ np.nan_to_num(covariances / variance)

        # The finite part of an infinite maximum is no guide to where to start.
        free = to_free @ maximum.beta if maximum.ray is None else None
        self.paths = [Refit(estimate, 0.0, free)]
        self._followed: dict[tuple[int, float], Refit] = {}

    def rise(self, value: float) -> float:
        """The rise at one value, after a search for other local maxima."""
        self._add_better_path(value)
        return self._rise_on_paths(value)

    def interval(self, z: float) -> tuple[float, float]:
        """The lowest and highest value whose rise is z squared."""
        return self._end(-1, z), self._end(+1, z)

    def _end(self, side: int, z: float) -> float:
        if np.isnan(self.estimate):  # the supremum is approached at every value
            return side * np.inf
        if self.estimate == side * np.inf or self.dispersion == 0:
            return self.estimate
        inside = self.estimate if np.isfinite(self.estimate) else self._accepted_value(z)
        if np.isnan(inside):
            return np.nan
        reach = side * (z * self.se if self.se > 0 else self.unit)
        for _ in range(MOST_LOCAL_MAXIMA):
            end = interval_end(self._rise_on_paths, inside, reach, z)
            if not (np.isfinite(end) and self._add_better_path(end)):
                return end
            inside = end  # the better maximum accepts this value, so the end lies further out
        return np.nan

    def _accepted_value(self, z: float) -> float:
        """Go towards an infinite estimate until a value is inside the interval."""
        for doublings in range(MOST_DOUBLINGS):
            value = float(np.copysign(self.unit * 2.0**doublings, self.estimate))
            if self._rise_on_paths(value) < z**2:
                return value
        return np.nan

    def _rise_on_paths(self, value: float) -> float:
        """The least rise among the known paths; NaN only if the climb failed on all of them."""
        rises = [self._follow(path, value).rise for path in range(len(self.paths))]
        return float(np.fmin.reduce(rises))

    def _follow(self, path: int, value: float) -> Refit:
        """Climb from the tangent to a path. A root finder returns to values, so remember them."""
        origin = self.paths[path]
        if value == origin.value:
            return origin
        if (path, value) not in self._followed:
            if origin.free is None:
                start = Guess(self._held_at(value)).beta
            else:
                start = origin.free + self.tangent * (value - origin.value)
            self._followed[path, value] = self._refit(value, start)
        return self._followed[path, value]

    def _add_better_path(self, value: float) -> bool:
        """Search afresh at this value. If that beats the known paths, follow it too, and say so."""
        if self.model.formulas.concave:
            return False
        found, known = self._refit(value, start=None), self._rise_on_paths(value)
        if not np.isfinite(found.rise) or found.rise > known - SAME_RISE:
            return False
        self.paths.append(found)
        return True

    def _held_at(self, value: float) -> Model:
        return replace(self.model, offset=self.model.offset + value * self.column)

    def _refit(self, value: float, start: Array | None) -> Refit:
        """Maximise at a held value, by one climb from a start, or else by the whole search."""
        held = self._held_at(value)
        try:
            maximum = maximise(held, start)
        except NoMaximum as error:
            return Refit(value, error.deviance, None)
        excess_deviance = max(relative_deviance(held, maximum) - self.least_deviance, 0)
        return Refit(value, excess_deviance / self.dispersion, maximum.trace.beta)
