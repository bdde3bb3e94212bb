"""What the search returns: a checked maximum, of one of three kinds."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..define.symbols import Array
from ..fit.trace import Trace
from ..model.point import Point
from .rank import ALIASED


class NoMaximum(ValueError):
    """The search ended without a maximum that it could check."""

    deviance = np.nan  # what `Fit.null_deviance` reports if it was the null model that failed


class NoValidMean(NoMaximum):
    """No coefficients at all are valid."""

    deviance = np.inf


@dataclass(frozen=True)
class Maximum:
    """The highest point of a model's likelihood, or its limit along a ray.

    Attributes
    ----------
    point
        The maximum for the rows that stay finite, in the coordinates that the search used.
    trace
        The steps that led there, in the model's coefficients.
    basis
        Turns the search's coordinates into the model's coefficients.
    loglik
        The maximum or supremum, from all the rows.
    null
        Columns are the directions that change no row at all: the aliasing.
    ray, runs
        The direction to infinity, and where it sends each linear predictor: -1, 0 or +1.
    free
        Columns are the directions that move no finite row. This only saves finding them again, and
        is None if they have not been found.
    multipliers
        The KKT multipliers of the rows of `point`, at a boundary.
    rivals
        How far below `loglik` each other local maximum that was seen lies, nearest first. It is
        exactly 0 for one that is equally high, and only such a one is listed from another branch.
    """

    point: Point
    trace: Trace
    loglik: float
    basis: Array
    null: Array
    ray: Array | None = None
    runs: Array | None = None
    free: Array | None = None
    multipliers: Array | None = None
    rivals: tuple[float, ...] = ()

    @property
    def verdict(self) -> Literal["interior", "boundary", "infinite"]:
        if self.ray is not None:
            return "infinite"
        return "interior" if self.multipliers is None else "boundary"

    @property
    def beta(self) -> Array:
        """The finite part of the coefficients."""
        return self.basis @ self.point.beta

    @property
    def eta(self) -> Array:
        """Every row's linear predictor, infinite for those that the ray carries off."""
        if self.runs is None:
            return self.point.eta
        eta: Array = np.copysign(np.inf, self.runs)
        eta[self.runs == 0] = self.point.eta
        return eta

    def through(self, basis: Array, null: Array) -> "Maximum":
        """This maximum, found for the design X @ basis, as one for X."""
        ray = self.ray
        if ray is not None:
            # A coefficient that the ray leaves alone must get a zero, not rounding error.
            noise = ALIASED * np.linalg.norm(basis, axis=1) * np.linalg.norm(ray)
            ray = basis @ ray
            ray = np.where(abs(ray) > noise, ray, 0)
        trace = self.trace.through(basis)
        return replace(self, trace=trace, basis=basis @ self.basis, null=null, ray=ray, free=None)
