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

from ..define.symbols import Array, Interval
from ..display import progress
from ..read.inputs import floats

# A bracket grows fourfold, up to 16 times. If the rise is still below z squared at 4¹⁶ times the
# first step, the interval has no end.
BRACKET_GROWTH, MOST_GROWTHS = 4, 16
# A rise that changes by less than this share in one growth has reached its asymptote, as it does
# when a group's mean has gone to zero under a log link. Further out, refits lose all their digits.
LEVELLED_OFF = 1e-5
# The error allowed in an end, as a share of the Wald interval's half-width.
END_TOLERANCE = 1e-8
# A value this far past an end, in the same units, is well clear of the root finder's error.
JUST_BEYOND = 10 * END_TOLERANCE
# Stands for the root of an infinite rise, since the root finder needs finite values.
HUGE_ROOT = 1e3
# Two rises this near are the same: far above the error of a refit, far below anything reported.
SAME_RISE = 1e-5
# If the estimate is infinite, `Held.unit` is doubled up to this often to get inside the interval.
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
        Whether a rise that has begun can stay bounded as the value moves on. If the
        log-likelihood is concave it cannot, since the rise is then convex.
    """

    estimate: Refit
    se: float
    tangent: Array
    unit: float
    can_level_off: bool

    def climb(self, value: float, start: Array | None) -> Refit:
        """Make one climb from these free coefficients. Given none, start afresh."""

    def search(self, value: float) -> Refit | None:
        """Make many climbs and give the best, or None if there can be only one maximum."""


class Path:
    """One local maximum, followed from a known point as the held value moves."""

    def __init__(self, held: Held, origin: Refit) -> None:
        self.held = held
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

        It lies on the secant through the first point solved and the nearest. If those are the same
        point, it takes the slope of the tangent at the overall maximum.
        """
        solved = {at: refit.free for at, refit in self.known.items() if refit.free is not None}
        if not solved:
            return None
        first = next(iter(solved))
        nearest = min(solved, key=lambda at: abs(at - value))
        if nearest == first:
            slope = self.held.tangent
        else:
            slope = (solved[nearest] - solved[first]) / (nearest - first)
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
        step = side * (z * se if np.isfinite(se) else self.held.unit)
        for _ in range(MOST_LOCAL_MAXIMA):
            end = self._end_on_paths(inside, step, z)
            if not np.isfinite(end):
                return end
            steps_taken = (end - inside) / step  # the root finder's error grows with them
            beyond = end + JUST_BEYOND * (1 + steps_taken) * step
            if self._add_path_across_jump(end, beyond, z):
                inside = beyond
            elif not self._add_better_path(end):
                return end
            elif self._rise_on_paths(end) < z**2:  # the better maximum accepts this value
                inside = end
        return np.nan

    def _end_on_paths(self, inside: float, step: float, z: float) -> float:
        """The end by the known paths, going from an accepted value in the direction of `step`.

        It is infinite if the rise never reaches z squared, and NaN if refits fail before it does.
        """
        failures = []

        def rise(t: float) -> float:
            found = self._rise_on_paths(inside + t * step)
            if np.isnan(found):
                failures.append(t)
            return found

        bracket = _bracket(rise, z, self.held.can_level_off)
        if bracket is None:
            return float(np.copysign(np.inf, step))
        # brentq leaves its function in a reference cycle. So `rise`, which holds a copy of the
        # design, goes in as an argument, and is freed at once.
        t = scipy.optimize.brentq(
            _excess, *bracket, args=(rise, z), xtol=END_TOLERANCE, rtol=END_TOLERANCE
        )
        # It may have closed in on a failed refit. That is an end only if the values just beyond
        # are rejected, as where the valid means stop.
        margin = JUST_BEYOND * (1 + t)
        if any(abs(failure - t) < margin for failure in failures):
            is_rejected = rise(t + margin) >= z**2
            if not is_rejected:
                return np.nan
        return float(inside + t * step)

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

    def _add_path_across_jump(self, end: float, beyond: float, z: float) -> bool:
        """If this end is only a jump in the known paths, follow the maximum across it, and say so.

        A climb from a poor prediction can land on a lower maximum. The rise then seems to jump over
        z squared, and the root finder closes in on the jump.
        """
        if abs(self._rise_on_paths(end) - z**2) < SAME_RISE:
            return False
        refits = (refit for path in self.paths for refit in path.known.values())
        accepted = (refit for refit in refits if refit.rise < z**2)
        nearest = min(accepted, key=lambda refit: (abs(refit.value - end), refit.rise))
        continued = self.held.climb(beyond, nearest.free)
        is_accepted = continued.rise < z**2  # not so where the valid means stop, or if it failed
        if is_accepted:
            self.paths.append(Path(self.held, continued))
        return bool(is_accepted)


# In the rest, `rise` is a function of t, the number of steps taken from an accepted value.


def _excess(t: float, rise: Callable[[float], float], z: float) -> float:
    """The square root of the rise, less z. It is negative inside the interval.

    A failed refit counts as a huge rise, so that the root finder turns back from it.
    """
    return float(np.fmin(np.sqrt(rise(t)), HUGE_ROOT) - z)


def _bracket(rise: Callable[[float], float], z: float, can_level_off: bool) -> Interval | None:
    """A t inside the interval and one outside it, or None if the interval has no end."""
    near, far = 0.0, 1.0
    for _ in range(MOST_GROWTHS + 1):
        if _excess(far, rise, z) >= 0:
            return near, far
        has_begun = rise(far) > SAME_RISE  # near an infinite estimate it is level, but yet to rise
        is_level = abs(rise(far) - rise(near)) < LEVELLED_OFF * rise(far)
        if can_level_off and has_begun and is_level:
            return None
        near, far = far, far * BRACKET_GROWTH
    return None
