"""A large array of the caller's, which is used without a copy and so must not change."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..define.symbols import Array, T
from .blocks import ALL, MOST_ROWS, SMALL, one_blas_thread, over_blocks, quietly, row_blocks
from .design import Dense, Selection, random_multipliers, weighted_row_sum

#: The relative rounding error of a checksum, some fifty times that of one addition. BLAS may add
#: the terms in another order next time.
CHECKSUM_ROUNDING = 1e-14


def copied_or_borrowed(array: Array) -> Dense:
    """The design of a caller's array: a copy if it is small, and otherwise the array itself."""
    return Dense(array.copy(order="F")) if array.size <= SMALL else Borrowed(array)


class Borrowed(Dense):
    """A dense design that refuses to be read once its array has changed.

    Its checksum is a fixed, random combination of the rows of each block. Checking it takes one
    pass over the array, so wrap a long computation in `in_use`, which checks only on entry.
    """

    def __init__(self, array: Array) -> None:
        super().__init__(array)
        # Our own `column_sizes` would read the array, and so start a check that needs those sizes.
        self.column_sizes = Dense(array).column_sizes
        # The length of this list counts the `in_use` contexts now open, so that only the outermost
        # checks. Threads can append and pop safely, whereas `count += 1` can lose an update.
        self._open_uses: list[None] = []
        with one_blas_thread(self.shape), np.errstate(all="ignore"):
            self.checksum = np.array(over_blocks(self._checksum_of, self.shape))

    def _checksum_of(self, rows: slice) -> Array:
        block = self.array[rows]
        return weighted_row_sum(block, random_multipliers(len(block)))

    @quietly
    def _unchanged(self, thorough: bool) -> bool:
        """Are the checksums as they were: all of them if `thorough`, and otherwise the last?"""
        if thorough:
            before, now = self.checksum, np.array(over_blocks(self._checksum_of, self.shape))
        else:
            before, now = self.checksum[-1], self._checksum_of(row_blocks(self.shape)[-1])
        # A checksum adds up to MOST_ROWS entries of a column. If some huge one escaped
        # `column_sizes`, it still shows in the checksum itself.
        size_of_terms = MOST_ROWS * self.column_sizes + abs(before)
        return bool((abs(now - before) <= CHECKSUM_ROUNDING * size_of_terms).all())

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
        with self.in_use():  # one check for all, where going through `dense` would make one each
            return over_blocks(lambda rows: work(self.array[rows], rows), self.shape)

    def dense(self, rows: Selection = ALL) -> Array:
        with self.in_use():
            return super().dense(rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dense, (self.dense(),)  # an unpickled array is nobody else's
