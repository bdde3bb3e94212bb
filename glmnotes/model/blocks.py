"""Linear algebra on a tall design matrix, a cache-sized block of rows at a time."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache, reduce
from operator import add
from typing import Any

import numpy as np

from ..define.symbols import Array, T

quietly = np.errstate(all="ignore")  # overflow is expected at a bad trial, and is checked for


def over_blocks(work: Callable[[slice], T], shape: tuple[int, ...]) -> list[T]:
    """Do `work` on each block of rows. The results keep their order, so sums are repeatable."""
    n, p = shape
    most = min(32768, max(4096, 2**19 // (p or 1)))
    if n <= most:
        return [work(slice(None))]
    size = -(-n // (2 * (1 + n // (2 * most))))  # an even number of equal blocks
    blocks = [slice(start, start + size) for start in range(0, n, size)]
    blas, pool, count = _threads(os.getpid())

    @quietly
    def share(k: int) -> list[T]:
        return list(map(work, blocks[k * len(blocks) // count : (k + 1) * len(blocks) // count]))

    with blas.limit(limits=1):  # while our threads share out the rows, BLAS's would only compete
        others = pool.map(share, range(1, count))
        return sum(others, share(0))


def by_row(work: Callable[[slice], Array], X: Array) -> Array:
    """Join the blocks of something that has one value a row."""
    return np.concatenate(over_blocks(work, X.shape))


@cache
def _threads(process: int) -> tuple[Any, ThreadPoolExecutor, int]:
    """As many threads as BLAS was allowed. A forked process needs its own."""
    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    count = max((info["num_threads"] for info in blas.info()), default=1)
    return blas, ThreadPoolExecutor(count), count


def one_blas_thread(shape: tuple[int, ...]) -> AbstractContextManager[Any]:
    """Keep BLAS's threads asleep through a large fit: woken between passes, they spin."""
    return (
        _threads(os.getpid())[0].limit(limits=1) if shape[0] * shape[1] > 20000 else nullcontext()
    )


def combine(weights: Array, X: Array) -> Array:
    """The sum over rows of weight * x. Unlike `@`, these calls let other threads run."""
    return np.dot(weights, X) if X.flags.forc else np.einsum("i,ij->j", weights, X)


def gram(X: Array, weights: Array) -> Array:
    """The sum over rows of weight * x * x.T."""

    def block(rows: slice) -> Array:
        w, part = weights[rows], X[rows].T
        if len(w) > 500 and w.min() >= 0:  # as Z @ Z.T it takes half the arithmetic
            Z = part * np.sqrt(w)
            return np.dot(Z, Z.T)
        return np.dot(part * w, part.T)

    return reduce(add, over_blocks(block, X.shape))


def quadratic_forms(X: Array, matrix: Array) -> Array:
    """x.T @ matrix @ x for each row x, with no n by n array."""
    return by_row(lambda rows: np.einsum("ij,ij->i", X[rows] @ matrix, X[rows]), X)
