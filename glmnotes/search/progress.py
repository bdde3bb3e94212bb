"""One progress bar for a whole search, whose many climbs and programs may each be too short."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count

from ..display import progress
from ..model.blocks import SMALL
from ..model.design import Design

_STEPS: ContextVar[Iterator[int] | None] = ContextVar("steps", default=None)


@contextmanager
def counting_steps(X: Design) -> Iterator[None]:
    """Show a count of steps if the search within is slow. With a small X it never is."""
    is_large = X.shape[0] * X.shape[1] > SMALL
    token = _STEPS.set(iter(progress(count(), "Fitting")) if is_large else None)
    try:
        yield
    finally:
        _STEPS.reset(token)  # which drops the bar, and so erases it


def count_step() -> None:
    """Add one to the count, if it is being kept."""
    if steps := _STEPS.get():
        next(steps)
