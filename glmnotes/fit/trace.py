"""The record of a climb."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ..define.symbols import Array
from ..display import Shown, Table
from ..printed import trace_parts
from .steps import Trial

Outcome: TypeAlias = Literal["converged", "singular", "invalid", "stuck", "unfinished", "ray"]


class Step(NamedTuple):
    """One step: where it began, the direction and its slope, and how far it went.

    `signs` are those of the eigenvalues of the observed information, smallest first. They are None
    in a climb that saves time by never forming that matrix.
    """

    beta: Array
    loglik: float
    signs: tuple[int, ...] | None
    direction: Array
    slope: float
    length: float
    rejected: tuple[Trial, ...]


@dataclass(frozen=True, repr=False)
class Trace(Shown):
    """The steps of an iteration, and where and how it ended.

    The loop's `outcome` is "converged" (the slope vanished), "singular" (there was no direction),
    "invalid" (no trial rose, and the last had an invalid mean), "stuck" (no trial rose, though the
    last was valid) or "unfinished" (out of steps).

    Its callers can correct that. `iterate` says "stuck" if Uᵀd vanished only because d was tiny,
    while U was not. `GLM.fit` says "ray" if there is no finite maximum: the log-likelihood
    rises for ever as the coefficients go to infinity along a straight line.
    """

    steps: tuple[Step, ...]
    beta: Array
    loglik: float
    outcome: Outcome

    @property
    def converged(self) -> bool:
        return self.outcome == "converged"

    @property
    def path(self) -> Array:
        """The coefficients visited, one row each, from the start to the end."""
        return np.array([step.beta for step in self.steps if step.length] + [self.beta])

    @property
    def logliks(self) -> Array:
        """The log-likelihood at each row of `path`."""
        return np.array([step.loglik for step in self.steps if step.length] + [self.loglik])

    def through(self, basis: Array) -> "Trace":
        """This trace of coordinates γ, as one of the coefficients β = basis @ γ.

        If the columns of X are nearly collinear, the fitter climbs with X @ basis, which loses
        fewer digits.
        """
        steps = (s._replace(beta=basis @ s.beta, direction=basis @ s.direction) for s in self.steps)
        return replace(self, steps=tuple(steps), beta=basis @ self.beta)

    def after(self, earlier: "Trace") -> "Trace":
        """This trace joined on to an earlier one, for a climb that was stopped and resumed."""
        return replace(self, steps=earlier.steps + self.steps)

    def _parts(self) -> Sequence[str | Table]:
        """The sentences and tables that `Shown` prints, as text or HTML."""
        return trace_parts(self.steps, self.outcome, self.loglik)
