"""The design matrix X, as the three products that a fit needs: Xβ, Xᵀv and XᵀWX."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ..define.symbols import Array, T
from .blocks import one_blas_thread, over_blocks

#: Some of the rows: a slice, their positions, or a mask.
Selection: TypeAlias = slice | Array
ALL = slice(None)


class Design(ABC):
    """A design matrix, however it is stored.

    Fitting uses only `X @ beta`, `X.T @ v` and `X.gram(w)`. The other methods serve the rarer
    routes, such as a maximum on the boundary, and inference for each row.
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
        """XᵀWX, where W has these weights on its diagonal. They may have either sign."""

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

    def in_blocks(self, work: Callable[[Array, slice], T]) -> list[T]:
        """Call `work(block, rows)` on dense blocks of rows, so that X is never dense as a whole."""
        return over_blocks(lambda rows: work(self.dense(rows), rows), self.shape)

    def transformed(self, basis: Array) -> "Dense":
        """The design XB, for new coordinates γ with β = Bγ. It is dense."""
        return Dense(self @ basis)

    def quadratic_forms(self, matrix: Array) -> Array:
        """xᵀMx for each row x: the diagonal of XMXᵀ, without the rest of that matrix."""
        forms = self.in_blocks(lambda block, _: np.einsum("ij,ij->i", block @ matrix, block))
        return np.concatenate(forms)

    @cached_property
    def column_sizes(self) -> Array:
        """The greatest absolute value in each column, among a thousand evenly spaced rows."""
        spaced = slice(None, None, 1 + self.shape[0] // 1000)
        return np.asarray(abs(self.dense(spaced)).max(axis=0, initial=0))

    def in_use(self) -> AbstractContextManager[object]:
        """A context to put round any long computation with X, which makes it quicker."""
        return one_blas_thread(self.shape)


@dataclass
class Transposed:
    """Xᵀ, so that the score can be written as `X.T @ s`."""

    design: Design

    def __matmul__(self, v: Array) -> Array:
        return self.design.transposed_times(v)


class Dense(Design):
    """A design held as an ordinary array."""

    # From this many rows, XᵀWX is quicker as ZᵀZ with Z = √W X, which halves the arithmetic.
    SYMMETRIC_FROM = 500

    def __init__(self, array: Array) -> None:
        self.array = array
        self.shape = array.shape[0], array.shape[1]

    def __matmul__(self, beta: Array) -> Array:
        product = np.empty((self.shape[0], *beta.shape[1:]))
        self.in_blocks(lambda block, rows: np.matmul(block, beta, out=product[rows]))
        return product

    def transposed_times(self, v: Array) -> Array:
        return _total(self.in_blocks(lambda block, rows: _combination(block, v[rows])))

    def gram(self, weights: Array) -> Array:
        def product(block: Array, rows: slice) -> Array:
            w = weights[rows]
            if len(w) >= self.SYMMETRIC_FROM and w.min() >= 0:
                Zt = block.T * np.sqrt(w)
                return np.dot(Zt, Zt.T)
            return np.dot(block.T * w, block)

        return _total(self.in_blocks(product))

    def rows(self, keep: Selection) -> "Dense":
        return Dense(self.dense(keep))

    def dense(self, rows: Selection = ALL) -> Array:
        return self.array[rows]


class Columns(Design):
    """Some of the columns of another design, which is not copied."""

    def __init__(self, design: Design, keep: Array) -> None:
        self.design, self.keep = design, keep
        self.shape = design.shape[0], int(keep.sum())

    def __matmul__(self, beta: Array) -> Array:
        padded = np.zeros((len(self.keep), *beta.shape[1:]))
        padded[self.keep] = beta
        return self.design @ padded

    def transposed_times(self, v: Array) -> Array:
        return (self.design.T @ v)[self.keep]

    def gram(self, weights: Array) -> Array:
        return self.design.gram(weights)[np.ix_(self.keep, self.keep)]

    def rows(self, keep: Selection) -> Design:
        return self.design.rows(keep).columns(self.keep)

    def dense(self, rows: Selection = ALL) -> Array:
        return self.design.dense(rows)[:, self.keep]

    def in_use(self) -> AbstractContextManager[object]:
        return self.design.in_use()


def _combination(block: Array, v: Array) -> Array:
    """The sum of the rows, each times its entry of v. Unlike `@`, both let other threads run."""
    if block.flags.forc:
        return np.dot(v, block)
    return np.einsum("i,ij->j", v, block)  # np.dot would copy a block that has gaps


def _total(parts: list[Array]) -> Array:
    return sum(parts[1:], start=parts[0])
