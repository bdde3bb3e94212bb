"""A large array of the caller's, which is used without a copy and so must not change."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from ..define.symbols import Array, T
from .blocks import ALL, MOST_ROWS, SMALL, one_blas_thread, over_blocks, quietly
from .design import Dense, Selection, weighted_row_sum

#: How far a checksum may move, beside its terms. BLAS's order of summing can vary with its threads.
CHECKSUM_ROUNDING = 1e-14


def held(array: Array) -> Dense:
    """The design of a caller's array: a copy if it is small, and otherwise the array itself."""
    return Dense(array.copy(order="F")) if array.size <= SMALL else Borrowed(array)


class Borrowed(Dense):
    """A dense design that refuses to be read once its array has changed.

    Its checksum is a fixed, random combination of the rows of each block. Checking it takes one
    pass over the array, so wrap a long computation in `in_use`, which checks only on entry.
    """

    def __init__(self, array: Array) -> None:
        super().__init__(array)
        self.column_sizes = Dense(array).column_sizes
        # The length of this list counts the `in_use` contexts now open, so that only the outermost
        # checks. Threads can append and pop safely, whereas `count += 1` can lose an update.
        self._open_uses: list[None] = []
        with one_blas_thread(self.shape), np.errstate(all="ignore"):
            self._blocks = over_blocks(lambda rows: rows, self.shape)
            self.checksum = np.array(over_blocks(self._checksum_of, self.shape))

    def _checksum_of(self, rows: slice) -> Array:
        block = self.array[rows]
        return weighted_row_sum(block, _multipliers()[: len(block)])

    @quietly
    def _unchanged(self, thorough: bool) -> bool:
        if thorough:
            before, now = self.checksum, np.array(over_blocks(self._checksum_of, self.shape))
        else:
            before, now = self.checksum[-1], self._checksum_of(self._blocks[-1])
        rounding = CHECKSUM_ROUNDING * (abs(before) + MOST_ROWS * self.column_sizes)
        return bool((abs(now - before) <= rounding).all())

    @contextmanager
    def in_use(self, thorough: bool = True) -> Iterator[None]:
        with one_blas_thread(self.shape):
            if not self._open_uses and not self._unchanged(thorough):
                raise ValueError(
                    "X has been changed since this model was made. A large X is not copied, so "
                    "pass X.copy() to GLM if you mean to reuse the array."
                )
            self._open_uses.append(None)
            try:
                yield
            finally:
                self._open_uses.pop()

    def in_blocks(self, work: Callable[[Array, slice], T]) -> list[T]:
        with self.in_use():
            return over_blocks(lambda rows: work(self.array[rows], rows), self.shape)

    def dense(self, rows: Selection = ALL) -> Array:
        with self.in_use():
            return super().dense(rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dense, (self.dense(),)  # an unpickled array is nobody else's


@cache
def _multipliers() -> Array:
    """Numbers that are all different and far from zero, so that every row leaves its mark."""
    return np.random.default_rng(0).uniform(1, 2, MOST_ROWS)
