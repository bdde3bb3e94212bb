"""Work on tall arrays a block of rows at a time, on several threads.

This is plumbing behind the products of `design.py`. It changes their speed and not their meaning.
BLAS is the library that multiplies NumPy's matrices. It has threads of its own.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from math import ceil
from threading import Lock

import numpy as np

from ..define.symbols import Array, T

#: A decorator that switches NumPy's warnings off. Overflow is expected at a bad trial step, and
#: the code looks for it in the results.
quietly = np.errstate(all="ignore")
#: Added to a divisor that can be zero. It is near the least float, so it changes no other.
TINY = 1e-300

ALL = slice(None)
SMALL = 50_000  # entries. So few fit in the cache, cost nothing to copy and do not repay a thread
BLOCK_ENTRIES = 2**19  # 4 MB of floats: few enough for the cache, and enough to hide Python's cost
ROWS_PER_COLUMN = 5  # in a block at least, so that its p × p part of XᵀWX is small beside it
MOST_ROWS = 32_768  # in a block, so that the temporary vectors of a formula stay in the cache too


def over_blocks(work: Callable[[slice], T], shape: tuple[int, ...]) -> list[T]:
    """Do `work` on each block of the rows of an array of this shape.

    The blocks and the order of the results do not depend on the number of threads, so neither
    do sums of the results.
    """
    blocks = row_blocks(shape)
    if len(blocks) == 1:
        return [work(ALL)]

    @quietly
    def work_through(batch: list[slice]) -> list[T]:
        return [work(rows) for rows in batch]

    threads = _threads(os.getpid())
    with threads.in_place_of_blas():
        per_thread = ceil(len(blocks) / threads.count)
        batches = [blocks[k : k + per_thread] for k in range(0, len(blocks), per_thread)]
        later_results = threads.pool.map(work_through, batches[1:])  # these start at once
        results = work_through(batches[0])  # and meanwhile this thread does the first batch
        for more in later_results:
            results.extend(more)
    return results


def row_blocks(shape: tuple[int, ...]) -> list[slice]:
    """The rows of an array of this shape, cut into blocks of nearly equal length."""
    n, p = shape
    longest = min(MOST_ROWS, max(ROWS_PER_COLUMN * p, BLOCK_ENTRIES // max(p, 1)))
    if n <= longest:
        return [ALL]
    count = 2 * ceil(n / (2 * longest))  # even, so that two threads finish together
    length = ceil(n / count)
    return [slice(start, start + length) for start in range(0, n, length)]


def by_row(work: Callable[[slice], Array], count: int, n: int) -> Array:
    """An array of `count` by n, where `work(rows)` gives the columns for a block of the n rows."""
    if n <= MOST_ROWS:
        return work(ALL)
    vectors = np.empty((count, n))
    over_blocks(lambda rows: np.copyto(vectors[:, rows], work(rows)), (n, count))
    return vectors


def by_row_with_sums(
    work: Callable[[slice], tuple[Array, Array]], count: int, n: int
) -> tuple[Array, Array]:
    """As `by_row`, for work that also returns some sums over its block. Those are added up."""
    if n <= MOST_ROWS:
        return work(ALL)
    vectors = np.empty((count, n))

    def store(rows: slice) -> Array:
        vectors[:, rows], sums = work(rows)
        return sums

    return vectors, np.sum(over_blocks(store, (n, count)), axis=0)


def one_blas_thread(shape: tuple[int, ...]) -> AbstractContextManager[object]:
    """Keep BLAS's own threads asleep through a long computation on an array of this shape.

    Once woken they keep polling for more work, and so take the processors from the threads of
    `over_blocks`.
    """
    n, p = shape
    return nullcontext() if n * p <= SMALL else _threads(os.getpid()).in_place_of_blas()


class _Threads:
    """Our pool of threads, and how many of them may be used."""

    def __init__(self) -> None:
        from threadpoolctl import ThreadpoolController

        self.pool = ThreadPoolExecutor()  # it starts a thread only when one is needed
        self.count = 1
        self._blas = ThreadpoolController().select(user_api="blas")
        self._limiting = Lock()

    @contextmanager
    def in_place_of_blas(self) -> Iterator[None]:
        """Take as many threads as BLAS is allowed, and hold BLAS to one meanwhile.

        That limit belongs to the whole process, and only the thread that set it can put it back.
        So one call at a time does both. Any within it, or beside it, leave the limit alone.
        """
        if not self._limiting.acquire(blocking=False):
            yield
            return
        try:
            self.count = min((blas["num_threads"] for blas in self._blas.info()), default=1)
            with self._blas.limit(limits=1):
                yield
        finally:
            self._limiting.release()


_BY_PROCESS: dict[int, _Threads] = {}


def _threads(process: int) -> _Threads:
    """The threads of a process. A forked one needs its own."""
    if process not in _BY_PROCESS:
        _BY_PROCESS.setdefault(process, _Threads())  # if two fits race here, both get the first
    return _BY_PROCESS[process]
