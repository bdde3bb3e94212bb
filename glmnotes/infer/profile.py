"""Profile likelihood: hold one linear combination of the coefficients, and maximise over the rest.

The *rise* at a held value is the deviance there, less the fit's, over the dispersion. It is the
likelihood-ratio statistic for that value, so an interval ends where it reaches z squared. Its
square root is nearly a straight line, and that is what the root finder is given (Bates and Watts,
1988, Nonlinear Regression Analysis and Its Applications, chapter 6).
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
import scipy

from ..define.symbols import Array
from ..display import progress
from ..read.inputs import floats

# A bracket grows fourfold, up to 16 times. If a profile is still low four thousand million
# standard errors out, its interval has no end.
BRACKET_GROWTH, MOST_GROWTHS = 4, 16
# A rise that changes by less than this share in one growth has reached its asymptote, as it does
# when a group's mean has gone to zero under a log link. Further out, refits lose all their digits.
LEVELLED_OFF = 1e-5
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


class Refit(NamedTuple):
    """A maximum with one value held: its rise, and the coefficients that were left free.

    The rise is infinite if no valid means exist there, and NaN if no maximum was found.
    """

    value: float
    rise: float
    free: Array | None


class Held(Protocol):
    """A likelihood that can be maximised with one combination of its coefficients held.

    Attributes
    ----------
    estimate
        The overall maximum. Its value is infinite, or NaN for undetermined, under separation.
    se, tangent
        By the quadratic approximation there: the value's standard error, and the change in the
        free coefficients for a unit change in the value.
    unit
        A change in the value that moves the linear predictors by their usual size.
    can_level_off
        Whether the rise can be bounded as the value moves away. A convex one cannot.
    """

    estimate: Refit
    se: float
    tangent: Array
    unit: float
    can_level_off: bool

    def climb(self, value: float, start: Array | None) -> Refit:
        """Make one climb, from these free coefficients or else from a guess."""

    def search(self, value: float) -> Refit | None:
        """Make many climbs and give the best, or None if there can be only one maximum."""


class Path:
    """One local maximum, followed from a known point as the held value moves."""

    def __init__(self, held: Held, origin: Refit) -> None:
        self.held, self.origin = held, origin
        self.known = {origin.value: origin}  # a root finder comes back to some values

    def at(self, value: float) -> Refit:
        """The point of the path at this value."""
        if value not in self.known:
            start = self._predicted(value)
            refit = self.held.climb(value, start)
            if np.isnan(refit.rise) and start is not None:
                refit = self.held.climb(value, None)
            self.known[value] = refit
        return self.known[value]

    def _predicted(self, value: float) -> Array | None:
        """Predict the free coefficients at this value, as a start for the climb; None if unable.

        The prediction is linear, through two solved points: the earliest and the nearest. If those
        are both the origin, it follows the tangent. No other point has a known tangent.
        """
        solved = {at: refit.free for at, refit in self.known.items() if refit.free is not None}
        if not solved:
            return None
        first, nearest = next(iter(solved)), min(solved, key=lambda at: abs(at - value))
        if nearest != first:
            slope = (solved[nearest] - solved[first]) / (nearest - first)
        elif first == self.origin.value:
            slope = self.held.tangent
        else:
            return None
        return solved[first] + slope * (value - first)


class Profile:
    """The profile of a held likelihood.

    With one value held, the likelihood may have several local maxima. Each traces a *path* as the
    value moves, and the profile is the best of the paths. Following a path takes one short climb,
    but a search for new ones takes many, so that is done only at the values that are reported.
    """

    def __init__(self, held: Held) -> None:
        self.held = held
        self.paths = [Path(held, held.estimate)]

    def rise(self, value: float) -> float:
        """The rise at one value."""
        self._add_better_path(value)
        return self._rise_on_paths(value)

    def rises(self, values: Any) -> Array:
        """The rise at each value, in the shape in which the values were given."""
        values = floats(values, "values")
        if not np.isfinite(values).all():
            raise ValueError("A coefficient can be held only at finite values.")
        rises = [self.rise(value) for value in progress(values.ravel(), "Profile")]
        return np.reshape(rises, values.shape)

    def p_value(self) -> float:
        """The likelihood-ratio test that the value is zero."""
        return float(scipy.special.chdtrc(1, self.rise(0.0)))

    def interval(self, z: float) -> tuple[float, float]:
        """The values below and above the estimate at which the rise is z squared."""
        return self._end(-1, z), self._end(+1, z)

    def _end(self, side: int, z: float) -> float:
        """The lower (side -1) or upper (+1) end of the interval; NaN if it cannot be found."""
        estimate, se = self.held.estimate.value, self.held.se
        if np.isnan(estimate):  # undetermined: the supremum is approached at every value
            return side * np.inf
        if estimate == side * np.inf or se == 0:  # an error of zero comes from a perfect fit
            return estimate
        inside = estimate if np.isfinite(estimate) else self._accepted_value(z)
        if np.isnan(inside):
            return np.nan
        # The first guess is the end of the Wald interval, if there is one.
        reach = side * (z * se if np.isfinite(se) else max(self.held.unit, abs(inside)))
        for _ in range(MOST_LOCAL_MAXIMA):
            end = _crossing(self._rise_on_paths, inside, reach, z, self.held.can_level_off)
            if not (np.isfinite(end) and self._add_better_path(end)):
                return end
            inside = end  # the better maximum accepts this value, so the end lies further out
        return np.nan

    def _accepted_value(self, z: float) -> float:
        """Go towards an infinite estimate until a value is inside the interval."""
        for doublings in range(MOST_DOUBLINGS):
            value = float(np.copysign(self.held.unit * 2.0**doublings, self.held.estimate.value))
            if self._rise_on_paths(value) < z**2:
                return value
        return np.nan

    def _rise_on_paths(self, value: float) -> float:
        """The least rise among the known paths; NaN only if the climb failed on all of them."""
        return float(np.fmin.reduce([path.at(value).rise for path in self.paths]))

    def _add_better_path(self, value: float) -> bool:
        """Search afresh at this value. If that beats the known paths, follow it too, and say so."""
        found = self.held.search(value)
        if found is None or not np.isfinite(found.rise):
            return False
        if found.rise > self._rise_on_paths(value) - SAME_RISE:
            return False
        self.paths.append(Path(self.held, found))
        return True


def _crossing(
    rise: Callable[[float], float], inside: float, reach: float, z: float, can_level_off: bool
) -> float:
    """Where the rise reaches z squared, going from an accepted value in the direction of `reach`.

    `reach` is a guess at the way there. The end is infinite if the rise never gets so high, and
    NaN if a refit failed before it did.
    """
    from scipy.optimize.elementwise import bracket_root

    def excess(share: float) -> float:
        """The root of the rise, less z, at this multiple of `reach`.

        A failed refit counts as a huge rise, so that the search turns back from it.
        """
        return float(np.fmin(np.sqrt(rise(inside + share * reach)), HUGE_ROOT) - z)

    def excess_until_level(share: float) -> float:
        """The same, but NaN, which ends the bracketing, once the profile has levelled off."""
        if can_level_off and share > 1 and excess(share) < 0:
            before, now = (rise(inside + s * reach) for s in (share / BRACKET_GROWTH, share))
            if now > SAME_RISE and abs(now - before) < LEVELLED_OFF * now:
                return np.nan
        return excess(share)

    found = bracket_root(
        np.vectorize(excess_until_level, otypes=[float]),
        xl0=0.0,
        xr0=1.0,
        xmin=0.0,
        factor=BRACKET_GROWTH,
        maxiter=MOST_GROWTHS,
    )
    if not found.success:  # the rise levelled off, or was still low after the last growth
        return float(np.copysign(np.inf, reach))
    low, high = found.bracket
    # brentq leaves its function in a reference cycle. As an argument, the profile and its copy of
    # the design are freed at once.
    share = scipy.optimize.brentq(
        _call, low, high, args=(excess,), xtol=END_TOLERANCE, rtol=END_TOLERANCE
    )
    if abs(excess(share)) > JUMP:
        # A jump to an infinite rise, where the valid means stop, is a true end. A jump to a failed
        # refit is not. Step well past the root finder's error to see which this is.
        just_beyond = share + 10 * END_TOLERANCE * (1 + share)
        if np.isnan(rise(inside + just_beyond * reach)):
            return np.nan
    return float(inside + share * reach)


def _call(share: float, function: Callable[[float], float]) -> float:
    return function(share)
