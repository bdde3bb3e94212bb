"""The power in V = mu**power, from the way that squared residuals grow with the fitted means.

At the right power, standardised squared residuals have no trend in log mu. The estimate is the
power that leaves none, and the interval holds the powers at which the trend is not significant.
The trend is tested as in Koenker (1981), Journal of Econometrics 17, 107-112.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import scipy
import sympy as sp

from ..define.families import Family
from ..define.formulas import derived
from ..define.special import exp_minus_1
from ..define.symbols import MU, POSITIVE, Array, Interval, Y
from ..display import Shown, written
from ..model.blocks import quietly
from ..model.model import Model
from ..model.point import Point
from ..search.maximise import maximise
from ..search.maximum import Maximum, NoMaximum
from .fit import Fit

# The trend over its error is at most about the root of the residual degrees of freedom. With fewer
# than these it could hardly reach 1.96, and no power would be rejected.
LEAST_DF = 5
NO_VARIATION = 1e-8  # relative differences below this may be the fit's own error
# The means are fitted with a power from 0 up to this. Beyond it a few rows take all the weight.
LARGEST_WORKING_POWER = 4
# The steps of the search for a power, in units of 1 / sd(log mu). The last changes the variance
# by a factor of exp(8) over one standard deviation, which is more than any data can show.
STEPS = np.geomspace(0.1, 8, 12)
# A trend this near to its target has reached it. The trend falls by 3.92 across the interval, so
# this is usually well under a ten-thousandth of the interval's width.
TREND_TOLERANCE = 1e-4

# The power and a typical mean are symbols in the formulas, so that one derivation serves every fit.
_POWER, _TYPICAL = sp.Symbol("xi", real=True), sp.Symbol("m", positive=True)


@dataclass(frozen=True, repr=False)
class Power(Shown):
    """An estimated variance power.

    Attributes
    ----------
    estimate
        The power.
    interval
        Its 95% score interval. An end is infinite if the data set none.
    """

    estimate: float
    interval: Interval

    def _parts(self) -> list[str]:
        return [f"Variance power {self.estimate:.3g}; 95% interval {written(self.interval, 3)}."]


@quietly
def variance_power(fit: Fit) -> Power:
    """Estimate the power in Var(y) = dispersion * mu**power / weight, with a 95% score interval.

    The fit supplies the model for the means, which are refitted with the estimated power. The
    interval holds them there, and assumes that wild values are about as likely at every mean. The
    result has an `estimate` and an `interval`.

    >>> import glmnotes as gn
    >>> y = [9, 11, 8, 12] * 25 + [90, 110, 80, 120] * 25
    >>> gn.variance_power(gn.GLM([10] * 100 + [100] * 100, y).fit())
    Variance power 2; 95% interval (1.92, 2.08).
    """
    if not isinstance(fit, Fit):
        raise ValueError("variance_power takes a fit from GLM.fit, such as model.fit().")
    with fit.core.X.in_use():
        estimate, residuals = estimate_power(fit)
    z = scipy.special.ndtri(0.975)  # the trend falls from z at the lower end to -z at the upper
    lower = first_root(lambda power: residuals.trend(power) - z, estimate, residuals.steps)
    upper = first_root(lambda power: residuals.trend(power) + z, estimate, residuals.steps)
    return Power(estimate, (lower, upper))


@dataclass(frozen=True)
class Residuals:
    """What the power is estimated from, in each row of a fit."""

    log_mean: Array  # centred, so that no power of the mean overflows
    relative: Array  # (y - mu) / mu
    weights: Array
    df: Array  # 1 - leverage: the share of its variance that a residual keeps

    @property
    def steps(self) -> Array:
        """The changes in the power that a search tries."""
        return np.asarray(STEPS / self.log_mean.std())

    def terms(self, power: float) -> tuple[Array, Array]:
        """The covariate and response of a weighted regression of squared residuals on log mu.

        With r = (y - mu) / mu and v = Var(r) at this power, a row's *excess* is

            r**2 / v - df - power * r.

        The first term, a squared standardised residual, has mean df at the right power. If the
        fitted log mu is too high by e, that term falls on average by power * e, and the last term
        rises by as much. So small errors in the means cancel.

        In a Tweedie family r has skewness power * sqrt(v) and excess kurtosis
        power * (2 power - 1) * v, which give the excess a variance of 2 + power * (power - 1) * v.
        Returns the centred log mean and the excess, each over the root of that variance.
        """
        precision = self.weights * np.exp((2 - power) * self.log_mean)
        dispersion = precision @ self.relative**2 / self.df.sum()
        relative_variance = dispersion / precision  # Var(y) / mu**2
        excess = self.relative**2 / relative_variance - self.df - power * self.relative
        # No Tweedie family has a power between 0 and 1. There `abs` keeps the variance positive.
        excess_variance = 2 + abs(power * (power - 1)) * relative_variance
        # An error in the dispersion shifts each excess by a multiple of its df. With this centre,
        # such a shift has no trend.
        centred = self.log_mean - np.average(self.log_mean, weights=self.df / excess_variance)
        spread = np.sqrt(excess_variance)
        return centred / spread, excess / spread

    def trend(self, power: float) -> float:
        """The trend of the excess in log mu, over its standard error. It falls with the power."""
        covariate, excess = self.terms(power)
        # Koenker's studentising: the variance of the excess is estimated, so the Tweedie formula
        # only sets the weights. Fitting shrinks a squared residual by df, and its variance by df².
        unshrunk_variance = (excess @ excess) / (self.df @ self.df)
        # Fitting also correlates the squares. With H the hat matrix, M = 1 - H and c the covariate,
        # the trend's variance goes as Σᵢⱼ cᵢ cⱼ Mᵢⱼ². Correlated rows have like means, so take cⱼ
        # to be cᵢ. M is a projection, so Σⱼ Mᵢⱼ² = Mᵢᵢ = dfᵢ, and that leaves Σᵢ cᵢ² dfᵢ.
        variance_of_trend = unshrunk_variance * (covariate**2 @ self.df)
        return float(covariate @ excess / np.sqrt(variance_of_trend))


def estimate_power(fit: Fit) -> tuple[float, Residuals]:
    """The power that leaves no trend in the residuals of its own fit, and those residuals."""
    start = _starting_point(fit)
    _check(start)
    refits = _Refits(start)
    # Each trial power costs a refit, so first come two guesses that hold the means fixed. In a
    # large sample the power hardly moves the means, and a guess passes its first trial.
    guess = _guess(refits.initial, start=1)
    guess = _guess(refits.at(guess), start=guess)
    estimate = first_root(lambda power: refits.at(power).trend(power), guess, refits.initial.steps)
    if np.isinf(estimate):
        raise ValueError("No power fits: the means vary too little, or a few wild rows dominate.")
    return estimate, refits.at(estimate)


def _guess(residuals: Residuals, start: float) -> float:
    """The power that leaves no trend in these residuals, clipped since it can be wild."""
    power = first_root(residuals.trend, start, residuals.steps)
    return float(np.clip(power, 0, LARGEST_WORKING_POWER))


def _starting_point(fit: Fit) -> Point:
    """The quasi-Poisson fit if there is one, since one wild response can ruin least squares.

    The point leaves out any cell of zeros, which says nothing about the power.
    """
    if fit.core.y.min() >= 0:  # a negative response can draw a quasi-Poisson mean to zero
        with suppress(NoMaximum):
            return _refit(fit.core, 1, beta=None).point
    return fit.maximum.point


class _Refits:
    """The residuals when the means are fitted at a trial power, or as near to it as they can be.

    The power at which they are fitted is the *working power*.
    """

    def __init__(self, start: Point) -> None:
        self.start = start
        self.initial = _residuals(start)
        self.largest = _largest_working_power(start.model.y)
        self.known: dict[float, Residuals] = {}

    def at(self, power: float) -> Residuals:
        working_power = min(max(power, 0), self.largest)
        if working_power not in self.known:
            self.known[working_power] = self._refitted(working_power)
        return self.known[working_power]

    def _refitted(self, working_power: float) -> Residuals:
        # Every climb has the same start. There can be several maxima, and the one that is reached
        # must not depend on the order in which powers are tried.
        with suppress(NoMaximum):
            refit = _refit(self.start.model, working_power, self.start.beta)
            if refit.verdict == "interior":
                return _residuals(refit.point)
        # This power sends a mean to zero. The starting means serve, if less efficiently.
        return self.initial


def _largest_working_power(y: Array) -> float:
    """At higher powers, a negative or zero response lets the quasi-likelihood rise for ever."""
    if y.min() < 0:
        return 1
    if y.min() == 0:
        return 2
    return LARGEST_WORKING_POWER


def first_root(trend: Callable[[float], float], start: float, steps: Array) -> float:
    """Step away from `start` until a falling trend changes sign. Give that root, or ±infinity."""

    @cache  # brentq asks again for the ends of its bracket
    def rounded(power: float) -> float:
        """Zero within the tolerance, which stops brentq: it has no tolerance for values."""
        value = trend(power)
        return 0.0 if abs(value) < TREND_TOLERANCE else value

    if rounded(start) == 0:
        return float(start)
    way = 1 if rounded(start) > 0 else -1
    near = start
    for far in start + way * steps:
        if way * rounded(far) <= 0:
            return float(scipy.optimize.brentq(rounded, near, far))
        near = far
    return way * np.inf


def _check(point: Point) -> None:
    mean, y = point.mean, point.model.y
    df = len(y) - len(point.beta)
    if df < LEAST_DF:
        raise ValueError(
            f"Too few points: a power needs {LEAST_DF} residual degrees of freedom, not {df}."
        )
    if np.ptp(mean) <= NO_VARIATION * abs(mean).max() or np.allclose(y, mean, NO_VARIATION, 0):
        raise ValueError("The fitted means do not vary, or y does not vary about them.")
    if mean.min() <= 0 or point.on_edge:
        raise ValueError(
            "A power needs every fitted mean positive and inside its range. Try the log link."
        )


def _residuals(point: Point) -> Residuals:
    model, mean = point.model, point.mean
    inverse = point.expected_curvature.inverse()
    leverage = model.X.quadratic_forms(inverse) * point.expected_weights
    return Residuals(np.log(mean / mean.mean()), model.y / mean - 1, model.weights, 1 - leverage)


def _refit(model: Model, power: float, beta: Array | None) -> Maximum:
    """Fit a model with this power of the mean as its variance, from `beta` if it is given."""
    if power in (1, 2):
        power = float(np.nextafter(power, 0))  # the formula is 0 / 0 there, and accurate beside it
    typical = abs(model.y).mean() or 1.0  # any will do if every response is zero
    values = (_POWER, sp.Float(power)), (_TYPICAL, sp.Float(typical))
    formulas = derived(replace(_power_family(), parameters=values), model.formulas.link)
    # The power family has only positive means, whereas the model's own branch may have others.
    positive_means = formulas.branches[0]
    return maximise(replace(model, formulas=formulas, branch=positive_means), beta)


@cache
def _power_family() -> Family:
    """V = (mu / typical)**power, for any power. Dividing by a typical mean removes the units."""
    log_ratio = sp.log(MU) - sp.log(_TYPICAL)

    def integral(k: sp.Expr) -> sp.Expr:
        """Of t**(k - 1), from 1 to mu / typical."""
        return exp_minus_1(k * log_ratio) / k

    loglik = _TYPICAL * (Y * integral(1 - _POWER) - _TYPICAL * integral(2 - _POWER))
    return Family("power", sp.exp(_POWER * log_ratio), loglik, POSITIVE, "log")
