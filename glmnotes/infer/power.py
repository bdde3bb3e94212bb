"""The power in V = mu**power, from the way that squared residuals grow with the fitted means."""

from dataclasses import dataclass

import numpy as np
import scipy
from tqdm import trange

from ..define.symbols import Array, Interval
from ..display import Shown, written
from ..model.blocks import quietly
from ..model.point import Point
from .fit import Fit


@dataclass(frozen=True, repr=False)
class Power(Shown):
    """An estimated variance power. An end of its interval is infinite if the data set none."""

    estimate: float
    interval: Interval

    def _parts(self) -> list[str]:
        return [f"Variance power {self.estimate:.3g}; 95% interval {written(self.interval, 3)}."]


class Trend:
    """Refits the means and the power in turn, until squared residuals have no trend in log mu."""

    def __init__(self, point: Point) -> None:
        model, beta, self.weights, self.power = point.model, point.beta, point.model.weights, 1.0
        used = 1.0  # the power in the weights, which is held while the means are far off
        for _ in trange(1000, desc="Refitting", bar_format="{desc}: {n}", delay=5, leave=False):
            eta, last = model.predictor(beta), self.power
            mu, slope, V = model.formulas.evaluate(model.y, eta, "mean", "mean_slope", "variance")
            self.logs, self.errors = np.log(mu / mu.mean()), model.y / mu - 1
            # With these weights the fit's own family has the score and information of the power.
            here = Point(model.reweighted(V / np.exp(used * self.logs)), beta)
            inverse = here.expected_curvature.inverse()
            self.free = 1 - model.X.quadratic_forms(inverse) * here.expected_weights
            self.power, step = self.solve(0, used), inverse @ here.score
            if (change := abs(model.X @ step * slope / mu).max()) + abs(last - self.power) < 1e-3:
                return
            beta = beta + step * min(0.8, 0.4 / change)  # a scoring step that keeps means positive
            used = used if change > 1 else float(np.clip(self.power, 0, 4))
        raise ValueError("No power fits: the means vary too little, or a few wild rows hold sway.")

    def terms(self, power: float) -> tuple[Array, Array]:
        """For each row, a multiplier, and a term of mean zero scaled to a common variance."""
        precision = self.weights * np.exp((2 - power) * self.logs)
        relative = precision @ self.errors**2 / self.free.sum() / precision  # Var(y) / mu**2
        # The last term takes out the first-order effect of error in the fitted means.
        excess = self.errors**2 / relative - self.free - power * self.errors
        spread = np.sqrt(2 + abs(power * (power - 1)) * relative)  # as in a Tweedie family
        centred = self.logs - np.average(self.logs, weights=self.free / spread**2)
        return centred / spread, excess / spread

    def z(self, power: float) -> float:
        """The trend over its standard error, which is pooled over the rows at this power."""
        a, s = self.terms(power)
        return float(a @ s / np.sqrt(a**2 @ self.free * (s @ s) / (self.free @ self.free)))

    def solve(self, z: float, start: float) -> float:
        """Walk from the start to the first power at which the statistic, which falls, equals z."""
        way = np.sign(self.z(start) - z) or 1
        for end in start + way * np.geomspace(0.1, 8, 12) / self.logs.std():
            if way * (self.z(end) - z) <= 0:
                return float(scipy.optimize.brentq(lambda p: self.z(p) - z, start, end, xtol=1e-6))
        return float(way * np.inf)


@quietly
def variance_power(fit: Fit) -> Power:
    """Estimate the power in Var(y) = dispersion * mu**power / weight, with a 95% score interval.

    The fit supplies the model for the means, which are refitted; its family does not matter.
    The interval assumes that wild values are about as likely at every mean. The result has an
    `estimate` and an `interval`.

    >>> from glmnotes import GLM
    >>> y = [9, 11, 8, 12] * 25 + [90, 110, 80, 120] * 25
    >>> variance_power(GLM([10] * 100 + [100] * 100, y).fit())
    Variance power 2; 95% interval (1.92, 2.08).
    """
    mean, y = (point := fit.maximum.point).mean, point.model.y
    if (df := len(mean) - len(point.beta)) < 5:
        raise ValueError(f"Too few points: a power needs 5 residual degrees of freedom, not {df}.")
    if np.ptp(mean) <= 1e-8 * abs(mean).max() or np.allclose(y, mean, 1e-8, 0):
        raise ValueError("The fitted means do not vary, or y does not vary about them.")
    if mean.min() <= 0 or point.on_edge:
        raise ValueError(
            "A power needs every fitted mean positive and inside its range. Try the log link."
        )
    trend, z = Trend(point), scipy.special.ndtri(0.975)
    return Power(trend.power, (trend.solve(z, trend.power), trend.solve(-z, trend.power)))
