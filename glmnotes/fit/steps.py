"""How far to go along a direction."""

from math import isnan, nan
from typing import NamedTuple

from ..define.symbols import Array
from ..model.point import Point

#: Lengths are tried down to this, some 200 halvings. Where the weights have all but vanished, a
#: direction can be too long by such a factor: a Poisson row with y = 1 and η = −130 asks for a
#: step of e¹³⁰, which is about 1e56.
SHORTEST = 1e-60
#: Halving gives up sooner if the length is below this, and the gain that it promises is rounding
#: error. Neither is enough alone. A tiny length of a huge direction may still gain much. And where
#: the slope is nearly zero, as at a saddle, a moderate length may gain from the curvature.
SHORT = 1e-9


class Trial(NamedTuple):
    """A rejected step length, and the log-likelihood there: NaN if some mean was invalid."""

    length: float
    loglik: float


class Move(NamedTuple):
    """What a step rule did. If it accepted no length, `point` is None and `length` is 0."""

    point: Point | None
    length: float
    rejected: tuple[Trial, ...] = ()

    @property
    def ended_invalid(self) -> bool:
        """Was the last rejected length refused for an invalid mean?"""
        return bool(self.rejected) and isnan(self.rejected[-1].loglik)


def full_step(point: Point, direction: Array) -> Move:
    """Take the whole step, for better or worse."""
    trial = point.moved(direction)
    if trial is None:
        return Move(None, 0.0, (Trial(1.0, nan),))
    return Move(trial, 1.0)


def halving(point: Point, direction: Array) -> Move:
    """Halve the step until the log-likelihood rises."""
    return armijo(point, direction, share=0)


def armijo(point: Point, direction: Array, share: float = 1e-4) -> Move:
    """Halve the step until the log-likelihood rises by a share of what the slope promises."""
    slope = point.slope(direction)
    # Next to a maximum the gain is lost in rounding, so ask only that there be no clear loss.
    allowance = point.noise if abs(slope) <= point.noise else 0.0
    rejected: list[Trial] = []
    length = 1.0
    while length > SHORTEST:
        trial = point.moved(length * direction)
        if trial is None:  # some mean is invalid
            rejected.append(Trial(length, nan))
        else:
            promised = length * max(slope, 0)  # a direction that descends must not excuse a loss
            if trial.loglik - point.loglik > share * promised - allowance:
                return Move(trial, length, tuple(rejected))
            rejected.append(Trial(length, trial.loglik))
            shorter = length / 2
            if shorter < SHORT and shorter * abs(slope) < point.noise:
                break  # the step is tiny, and its gain could not be told from rounding
        length /= 2
    return Move(None, 0.0, tuple(rejected))
