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
ALIASED = 1e-11  # a column this close, relative to its length, to the earlier ones adds nothing


def over_blocks(work: Callable[[slice], T], X: Array) -> list[T]:
    """Do `work` on each block of rows. The results keep their order, so sums are repeatable."""
    n, p = X.shape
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
    return np.concatenate(over_blocks(work, X))


@cache
def _threads(process: int) -> tuple[Any, ThreadPoolExecutor, int]:
    """As many threads as BLAS was allowed. A forked process needs its own."""
    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    count = max((info["num_threads"] for info in blas.info()), default=1)
    return blas, ThreadPoolExecutor(count), count


def one_blas_thread(X: Array) -> AbstractContextManager[Any]:
    """Keep BLAS's threads asleep through a large fit: woken between passes, they spin."""
    return _threads(os.getpid())[0].limit(limits=1) if X.size > 20000 else nullcontext()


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

    return reduce(add, over_blocks(block, X))


def quadratic_forms(X: Array, matrix: Array) -> Array:
    """x.T @ matrix @ x for each row x, with no n by n array."""
    return by_row(lambda rows: np.einsum("ij,ij->i", X[rows] @ matrix, X[rows]), X)


def moves(X: Array, directions: Array) -> Array:
    """Which rows does some column of `directions` change, by more than rounding error?"""
    changed = abs(X @ directions) > ALIASED * (abs(X) @ abs(directions))
    return np.asarray(changed.any(axis=1))


def independent_basis(X: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """Split the directions of coefficient space into those that X sees and those it does not.

    Returns `basis`, such that X @ basis has orthogonal columns of mean square 1 (under the
    weights), and `null`, such that X @ null is zero. Of aliased columns the later is dropped:
    its row of `basis` is zero, and it has a column of `null`.
    """
    root = np.ones(len(X)) if weights is None else np.sqrt(weights / weights.mean())
    factors = over_blocks(lambda rows: np.linalg.qr(X[rows] * root[rows, None], mode="r"), X)
    R = np.linalg.qr(np.vstack(factors), mode="r") / np.sqrt(max(len(X), 1))
    p, rank, Q = X.shape[1], 0, np.empty((len(R), len(R)))
    lengths, kept = np.hypot.reduce(R, axis=0, initial=0), np.zeros(p, dtype=bool)
    for j in np.flatnonzero(lengths):
        column = R[:, j] / lengths[j]
        for _ in range(2):  # Gram-Schmidt loses orthogonality unless it is done twice
            column = column - Q[:, :rank] @ (column @ Q[:, :rank])
        if rank < len(R) and np.linalg.norm(column) > (ALIASED if weights is None else 0):
            Q[:, rank], kept[j] = column / np.linalg.norm(column), True
            rank += 1
    basis = np.zeros((p, rank))
    basis[kept] = np.linalg.inv(np.triu(Q[:, :rank].T @ R[:, kept]))
    null = np.eye(p)[:, ~kept] - basis @ Q[:, :rank].T @ R[:, ~kept]
    # A relation that holds as well without some column owes it only to rounding. Solve it again.
    needed = abs(null) > ALIASED * np.outer(np.hypot.reduce(basis, 1, initial=0), lengths[~kept])
    for k, j in enumerate(np.flatnonzero(~kept)):
        if (used := needed[:, k] & kept).sum() < rank:
            null[kept, k] = 0
            null[used, k] = -np.linalg.lstsq(R[:, used] / lengths[used], R[:, j])[0] / lengths[used]
    return basis, null
