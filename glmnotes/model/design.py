"""The design matrix X, as the three products that a fit needs: Xβ, Xᵀv and Xᵀ diag(w) X."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ..define.symbols import Array
from .blocks import ALL, SMALL, one_blas_thread, over_blocks

#: Some of the rows: a slice, their positions, or a mask.
Selection: TypeAlias = slice | Array
#: Given some rows of Xβ, and which they are: their scores, and the sum of their log-likelihoods.
RowWork: TypeAlias = Callable[[Array, slice], tuple[Array, float]]
Result = TypeVar("Result")

SIZING_ROWS = 1000  # enough to show how large a column is, and few enough to cost nothing
LONG_RESULT = 500  # entries. NumPy's `@` lets other threads run only if its result has more
SYMMETRIC_FROM = 500  # rows. With fewer, the square roots in `_gram` cost more than they save


class Design(ABC):
    """A design matrix, however it is stored.

    ℓ, U, J and I need only `X @ beta`, `X.T @ v` and `X.gram(w)`. The other methods gauge rounding
    error, or serve the folders search/ and infer/.
    """

    shape: tuple[int, int]

    @abstractmethod
    def __matmul__(self, beta: Array) -> Array:
        """Xβ, as a new array. β may also be a matrix, with a vector in each column."""

    @abstractmethod
    def transposed_times(self, v: Array) -> Array:
        """Xᵀv for a vector v. Write it as `X.T @ v`."""

    @abstractmethod
    def gram(self, weights: Array) -> Array:
        """Xᵀ diag(weights) X. The weights may have either sign."""

    @abstractmethod
    def rows(self, keep: Selection) -> "Design":
        """The design of some of the rows."""

    @abstractmethod
    def dense(self, rows: Selection = ALL) -> Array:
        """Some of the rows, or all, as an ordinary array. Do not write to it."""

    @property
    def T(self) -> "Transposed":
        """The transpose, which can multiply a vector."""
        return Transposed(self)

    def columns(self, keep: Array) -> "Design":
        """The design of some of the columns, given by a mask."""
        return Columns(self, keep)

    def in_blocks(self, work: Callable[[Array, slice], Result]) -> list[Result]:
        """Call `work(block, rows)` on dense blocks of rows, so that X is never dense as a whole."""
        return over_blocks(lambda rows: work(self.dense(rows), rows), self.shape)

    def in_stored_blocks(self, work: Callable[[Any, slice], Result]) -> list[Result]:
        """The same for work that needs only `@` and `abs`, so that a block may be sparse."""
        return self.in_blocks(work)

    def transformed(self, basis: Array) -> "Dense":
        """The design X @ basis, for new coordinates γ with β = basis @ γ. It is dense."""
        return Dense(self @ basis)

    def quadratic_forms(self, matrix: Array) -> Array:
        """xᵀMx for each row x: the diagonal of XMXᵀ, without the rest of that matrix.

        If M is the covariance of the coefficients, these are the variances of the fitted η.
        """
        forms = self.in_blocks(lambda block, _: np.einsum("ij,ij->i", block @ matrix, block))
        return np.concatenate(forms)

    @cached_property
    def column_sizes(self) -> Array:
        """The greatest absolute value in each column, in up to SIZING_ROWS evenly spaced rows."""
        spaced = slice(None, None, 1 + self.shape[0] // SIZING_ROWS)
        return np.asarray(abs(self.dense(spaced)).max(axis=0, initial=0))

    def score_in_one_pass(self, beta: Array, work: RowWork) -> tuple[Array, float]:
        """The score U and the log-likelihood ℓ at β, by way of Xβ and then Xᵀ times the scores.

        `work` supplies the step between, a block at a time. Reading a large X is most of the cost,
        so a dense design does both products while a block is in the cache.
        """
        vector = self @ beta

        def overwrite(rows: slice) -> float:
            vector[rows], loglik = work(vector[rows], rows)
            return loglik

        total = sum(over_blocks(overwrite, (len(vector), 1)))
        return self.T @ vector, total

    def counts_unlike(self, row: Array) -> Array:
        """For each column, the number of rows that differ there from the given one.

        Given a typical row, a small count marks a column such as the indicator of a rare group.
        search/large.py fits a sample of the rows first, and must not miss such a group.
        """
        return _total(self.in_blocks(lambda block, _: np.count_nonzero(block != row, axis=0)))

    def in_use(self, thorough: bool = True) -> AbstractContextManager[object]:
        """A context to put round any long computation with X.

        It limits the threads of NumPy's matrix library once, where each product would otherwise
        do so again. If X is the caller's array, entering checks that it has not changed: in every
        row if `thorough`, and otherwise in one block of rows.
        """
        return one_blas_thread(self.shape)


@dataclass
class Transposed:
    """Xᵀ, so that the score can be written as `X.T @ s`."""

    design: Design

    def __matmul__(self, v: Array) -> Array:
        return self.design.transposed_times(v)


class Dense(Design):
    """A design held as an ordinary array. A large one is multiplied in blocks, on threads."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.shape = array.shape[0], array.shape[1]

    def __matmul__(self, beta: Array) -> Array:
        if self.array.size <= SMALL:
            return self.array.dot(beta)
        product = np.empty((self.shape[0], *beta.shape[1:]))
        self.in_blocks(lambda block, rows: np.matmul(block, beta, out=product[rows]))
        return product

    def transposed_times(self, v: Array) -> Array:
        if self.array.size <= SMALL:
            return v.dot(self.array)
        return _total(self.in_blocks(lambda block, rows: weighted_row_sum(block, v[rows])))

    def gram(self, weights: Array) -> Array:
        if self.array.size <= SMALL:
            return _gram(self.array, weights)
        return _total(self.in_blocks(lambda block, rows: _gram(block, weights[rows])))

    def score_in_one_pass(self, beta: Array, work: RowWork) -> tuple[Array, float]:
        def both_products(block: Array, rows: slice) -> tuple[Array, float]:
            scores, loglik = work(block @ beta, rows)
            return weighted_row_sum(block, scores), loglik

        products, logliks = zip(*self.in_blocks(both_products), strict=True)
        return _total(list(products)), sum(logliks)

    def rows(self, keep: Selection) -> "Dense":
        return Dense(self.dense(keep))

    def dense(self, rows: Selection = ALL) -> Array:
        contiguous = self.array.flags.c_contiguous or self.array.flags.f_contiguous
        if isinstance(rows, slice) or not contiguous:
            return self.array[rows]
        # `take` is several times as quick as indexing, if it runs along the array's own order.
        positions = np.flatnonzero(rows) if rows.dtype == bool else rows
        if self.array.flags.c_contiguous:
            return self.array.take(positions, axis=0)
        return self.array.T.take(positions, axis=1).T


class Columns(Design):
    """Some of the columns of another design, which is not copied."""

    def __init__(self, design: Design, keep: Array) -> None:
        self.design, self.keep = design, keep
        self.shape = design.shape[0], int(keep.sum())

    def __matmul__(self, beta: Array) -> Array:
        return self.design @ self._padded(beta)

    def score_in_one_pass(self, beta: Array, work: RowWork) -> tuple[Array, float]:
        product, total = self.design.score_in_one_pass(self._padded(beta), work)
        return product[self.keep], total

    def _padded(self, beta: Array) -> Array:
        padded = np.zeros((len(self.keep), *beta.shape[1:]))
        padded[self.keep] = beta
        return padded

    def transposed_times(self, v: Array) -> Array:
        return (self.design.T @ v)[self.keep]

    def gram(self, weights: Array) -> Array:
        return self.design.gram(weights)[np.ix_(self.keep, self.keep)]

    def rows(self, keep: Selection) -> Design:
        return self.design.rows(keep).columns(self.keep)

    def dense(self, rows: Selection = ALL) -> Array:
        return self.design.dense(rows)[:, self.keep]

    def in_blocks(self, work: Callable[[Array, slice], Result]) -> list[Result]:
        return self.design.in_blocks(lambda block, rows: work(block[:, self.keep], rows))

    def in_use(self, thorough: bool = True) -> AbstractContextManager[object]:
        return self.design.in_use(thorough)


def weighted_row_sum(block: Array, v: Array) -> Array:
    """Xᵀv for one block: the sum of its rows, each times its entry of v.

    `v @ block` gives the same, but holds Python's global interpreter lock, which stops the other
    threads. `np.dot` releases it, but would copy a block that is not contiguous in memory, as one
    from a data frame is not. Such a block is cut into pieces, for one stacked `@`.
    """
    if block.flags.c_contiguous or block.flags.f_contiguous:
        return np.dot(v, block)
    n, p = block.shape
    count = 1 + LONG_RESULT // p  # so that the count × p partial sums make a long result
    length = n // count
    end = count * length
    v_pieces = v[:end].reshape(count, 1, length)
    block_pieces = block[:end].reshape(count, length, p)
    partial_sums = v_pieces @ block_pieces  # count × 1 × p
    return partial_sums.sum(axis=(0, 1)) + v[end:] @ block[end:]


@lru_cache(16)  # a fit asks for only a few counts, but for each many times
def random_multipliers(count: int) -> Array:
    """Seeded random numbers from 1 to 2, which real data will not cancel by coincidence.

    So a sum with these as its multipliers changes if any term does, and is zero only if all are.
    """
    return np.random.default_rng(0).uniform(1, 2, count)


def _gram(block: Array, w: Array) -> Array:
    if len(w) >= SYMMETRIC_FROM and w.min() >= 0:
        Zt = block.T * np.sqrt(w)
        return np.dot(Zt, Zt.T)  # BLAS sees that this is symmetric, and does half the arithmetic
    return np.dot(block.T * w, block)


def _total(parts: list[Array]) -> Array:
    return sum(parts[1:], start=parts[0])
