"""How points and traces are laid out as tables, so that their own modules hold only the method."""

from collections.abc import Sequence
from typing import Any

from .display import Table, counted, written

LEAST_SLOPE = 1e-12  # to be written out; the digits of a smaller one differ between processors
MOST_SIGNS = 4  # to be listed one by one; more are tallied
FIRST_STEPS, LAST_STEPS = 8, 4  # of a long trace, which are all that it shows
_MARKS = {-1: "-", 0: "0", 1: "+"}
_ENDINGS = {
    "converged": "Converged",
    "singular": "Stopped by a singular matrix",
    "invalid": "Stopped by an invalid mean",
    "stuck": "Stuck, with no step length that gains,",
    "unfinished": "Not converged",
    "ray": "Stopped on a ray",
}


def point_parts(loglik: float, *columns: Any) -> list[str | Table]:
    """A point's log-likelihood, and a table of its β, U, J and I."""
    header = ["beta", "score U", "observed information J", "expected information I"]
    table = Table(header, zip(*columns, strict=True))
    return [f"The log-likelihood is {written(loglik, 6)}.", table]


def trace_parts(steps: Sequence[Any], outcome: str, loglik: float) -> list[str | Table]:
    """A table of a trace's steps, and a sentence on how it ended."""
    header = ["step", "log-likelihood", "signs of J", "slope", "length", "rejected"]
    rows = [_row(number, step) for number, step in enumerate(steps, 1)]
    if len(rows) > FIRST_STEPS + LAST_STEPS + 2:
        gap = ["…", *[None] * (len(header) - 1)]
        rows = [*rows[:FIRST_STEPS], gap, *rows[-LAST_STEPS:]]
    taken = counted(sum(step.length > 0 for step in steps), "step")
    ending = f"{_ENDINGS[outcome]} after {taken}, with log-likelihood {written(loglik, 6)}."
    return [Table(header, rows), ending]


def _row(number: int, step: Any) -> list[Any]:
    slope = written(step.slope, 3) if abs(step.slope) > LEAST_SLOPE else f"<{LEAST_SLOPE}"
    signs = _signs(step.signs or ())
    return [number, written(step.loglik, 6), signs, slope, step.length, len(step.rejected)]


def _signs(signs: Sequence[int]) -> str:
    if len(signs) <= MOST_SIGNS:
        return " ".join(_MARKS[sign] for sign in signs)
    return " ".join(f"{signs.count(sign)}{mark}" for sign, mark in _MARKS.items() if sign in signs)
