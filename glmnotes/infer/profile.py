"""The likelihood with one coefficient held fixed, and the interval that it gives."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy

from ..define.symbols import Array
from ..fit.maximum import NoMaximum
from ..fit.search import maximise
from ..fit.starts import Guess
from ..model.rank import independent_basis
from .estimates import Estimates, discrepancy


def _excess(value: float, rise: Callable[[float], float], z: float) -> float:
    """How far the root of the rise exceeds z. The root is nearly straight, so it solves fast."""
    return float(np.fmin(np.sqrt(rise(value)), 1e3) - z)


class Profile:
    """The profile of coefficient j, given the other columns and its covariance with them.

    A search for rival maxima is slow. So the profile follows the summits that it knows as the
    coefficient moves, and looks for others only at the values that it reports.
    """

    def __init__(self, fit: Estimates, j: int, others: Array, covariance: Array) -> None:
        core, beta, column = fit.core, fit.maximum.beta, fit.core.X[:, j]
        self.fit, self.least = fit, discrepancy(core, fit.maximum)
        self.estimate, self.se = float(np.asarray(fit.coef)[j]), np.sqrt(covariance[j])
        self.unit = core.unit / (np.ptp(column) or abs(column[0]))
        # Orthogonal columns span the same models, and lose no digits to a large constant.
        rest = core.X[:, others]
        self.Z = rest @ independent_basis(rest)[0]
        onto = self.Z.T @ core.X / len(self.Z)
        self.column = column - self.Z @ onto[:, j]
        self.drift = onto @ np.nan_to_num(covariance / covariance[j])  # how the others follow
        self.summits = [(beta[j], onto @ beta)]
        self._refits: dict[tuple[float, int | None], tuple[float, Array]] = {}

    def _refit(self, value: float, summit: int | None) -> tuple[float, Array]:
        # functools.cache would make a reference cycle, and so keep Z until a garbage collection.
        if (value, summit) not in self._refits:
            self._refits[value, summit] = self._maximised(value, summit)
        return self._refits[value, summit]

    def _maximised(self, value: float, summit: int | None) -> tuple[float, Array]:
        """The rise and the other coefficients, by a climb from one summit or else a search."""
        core, start = self.fit.core, None
        held = replace(core, X=self.Z, offset=core.offset + value * self.column)
        if summit == 0 and self.fit.verdict == "infinite":  # its finite part is no guide
            start = None if core.formulas.concave else Guess(held).beta
        elif summit is not None:
            at, beta = self.summits[summit]
            start = beta + self.drift * (value - at)
        try:
            best = maximise(held, start)
        except NoMaximum as error:
            return error.deviance, self.drift
        return max(discrepancy(held, best) - self.least, 0) / self.fit.dispersion, best.trace.beta

    def _followed(self, value: float) -> float:
        return float(np.fmin.reduce([self._refit(value, k)[0] for k in range(len(self.summits))]))

    def _found_rival(self, value: float) -> bool:
        if self.fit.core.formulas.concave:
            return False
        rise, beta = self._refit(value, None)
        if better := bool(np.isfinite(rise) and not rise > self._followed(value) - 1e-5):
            self.summits.append((value, beta))
        return better

    def rise(self, value: float) -> float:
        """The rise in deviance over the dispersion."""
        self._found_rival(value)
        return self._followed(value)

    def end(self, way: int, z: float) -> float:
        """Where the rise reaches z squared, below (-1) or above (+1) the estimate."""
        if self.estimate == way * np.inf or self.fit.dispersion == 0:
            return self.estimate
        for _ in range(20):  # a higher summit can only move the end outward
            end = self._crossing(way, z)
            if not (np.isfinite(end) and self._found_rival(end)):
                return end
        return np.nan

    def _crossing(self, way: int, z: float) -> float:
        rise, finite = self._followed, np.isfinite(self.estimate)
        if not finite and max(rise(-8 * self.unit), rise(8 * self.unit)) < 1e-10:
            return way * np.inf  # some ray does without this coefficient
        width = z * self.se if self.se > 0 else self.unit
        # From an infinite estimate, come in from its side until a value is accepted.
        candidates = [self.estimate] if finite else -way * self.unit * 2.0 ** np.arange(40)
        inner = next((value for value in candidates if _excess(value, rise, z) < 0), np.nan)
        for _ in range(0 if np.isnan(inner) else 16):
            outer = inner + way * width
            if _excess(outer, rise, z) >= 0:
                # brentq keeps its function in a reference cycle, so Z must come in as an argument.
                end = float(scipy.optimize.brentq(_excess, inner, outer, (rise, z), 1e-8 * width))
                # A jump is an end if the valid means stop there, but not if the search failed.
                failed = abs(_excess(end, rise, z)) > 1e-3 and np.isnan(
                    rise(end + way * 1e-7 * width)
                )
                return np.nan if failed else end
            inner, width = outer, 4 * width
        return float(way * np.inf if np.isfinite(inner) else np.nan)
