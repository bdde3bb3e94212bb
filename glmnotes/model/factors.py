"""A design matrix whose factors are kept as level codes.

The columns of a factor are nearly all zeros, and each row's entries depend only on its level. So
write X = ZC. Z has an indicator column for each level, and then the covariates, or numeric
columns. C is a small sparse matrix that turns those into the columns of X. It holds the contrasts,
which say what each level puts in each column. Take a factor with levels a, b and c, of which a is
the baseline, and a covariate x:

    level  x         X              Z               C
                  1  b  c  x     a  b  c  x
      a    5      1  0  0  5     1  0  0  5     1  0  0  0
      b    7      1  1  0  7  =  0  1  0  7  ×  1  1  0  0
      c    2      1  0  1  2     0  0  1  2     1  0  1  0
      b    4      1  1  0  4     0  1  0  4     0  0  0  1

Z is never formed. We keep the codes (0, 1, 2, 1) and x. With D a diagonal matrix of weights,

    Zγ     looks up the entry of γ for each row's level,
    Zᵀv    adds up v within each level,
    ZᵀDZ   adds up the weights within each pair of levels.

Each takes a time in proportion to the number of rows, however many levels there are.
SciPy is imported where it is used, since a model made from arrays does not need it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, combinations, combinations_with_replacement, pairwise
from math import prod
from typing import Any

import numpy as np

from ..define.symbols import Array, T
from .blocks import ALL, SMALL, over_blocks
from .design import Dense, Design, Selection

# ZᵀDZ takes a pass over the rows for each pair of factors. So small factors are crossed into one,
# of up to this many cells: a table of 200 by 200 sums still stays in the cache.
MOST_CELLS = 200


@dataclass(frozen=True, eq=False)
class Codes:
    """A factor: for each row, which of `count` levels it has."""

    of_rows: Array
    count: int


@dataclass(frozen=True, eq=False)
class Effect:
    """The columns of X for one term of a formula, such as `region`, `age` or `region:sex:age`.

    They are products of the contrasts of its factors, and of its covariate if it has one. A
    contrast matrix has a row for each level, and a column for each column that the factor alone
    would give X. `columns` are the places in X, with the first factor changing fastest.
    """

    factors: tuple[Codes, ...]
    contrasts: tuple[Array, ...]
    covariate: Array | None
    columns: Array


@dataclass(frozen=True, eq=False)
class Indicators:
    """Some columns of Z, one for each level. A row has one entry, in the column of its code.

    That entry is 1, or the row's covariate in a term such as `region:age`.
    """

    codes: Array
    count: int
    covariate: Array | None

    def times(self, values: Array) -> Array:
        """Each row's value, times the row's entry."""
        return values if self.covariate is None else (values.T * self.covariate).T

    def look_up(self, gamma: Array) -> Array:
        """Zγ."""
        return self.times(gamma.take(self.codes, axis=0))

    def add_up(self, v: Array) -> Array:
        """Zᵀv."""
        return _sums(self.codes, self.times(v), self.count)

    def cross(self, other: "Indicators", weights: Array) -> Array:
        """ZᵀDZ, for these columns by the other's."""
        if other.codes is self.codes:
            return np.diag(self.add_up(other.times(weights)))
        weights = self.times(other.times(weights))
        sums = _sums(self.pairs(other), weights, self.count * other.count)
        return sums.reshape(self.count, other.count)

    def pairs(self, other: "Indicators") -> Array:
        """Where each row falls in a flattened table of these levels by the other's."""
        pairs = self.codes * other.count
        pairs += other.codes
        return pairs


def _sums(codes: Array, values: Array, count: int) -> Array:
    """The sum of the values that have each code."""
    sums = np.zeros(count)
    np.add.at(sums, codes, values)  # nearly twice as quick as np.bincount
    return sums


class Factored(Design):
    """X = ZC, where Z is some `Indicators` and then some `covariates`, and C is `coding`."""

    def __init__(self, indicators: Sequence[Indicators], covariates: Array, coding: Any) -> None:
        self.indicators, self.covariates, self.coding = indicators, covariates, coding
        self.shape = len(covariates), coding.shape[1]
        ends = list(accumulate((part.count for part in indicators), initial=0))
        # Where each part, and where the covariates, stand among the columns of Z.
        self._parts = list(zip(indicators, (slice(*span) for span in pairwise(ends)), strict=True))
        self._numeric = slice(ends[-1], None)
        self._coding_transposed = coding.T

    def __matmul__(self, beta: Array) -> Array:
        gamma = self.coding @ beta
        product: Array = self.covariates @ gamma[self._numeric]
        for part, at in self._parts:
            product += part.look_up(gamma[at])
        return product

    def transposed_times(self, v: Array) -> Array:
        sums = [part.add_up(v) for part in self.indicators]
        return np.asarray(self._coding_transposed @ np.concatenate([*sums, v @ self.covariates]))

    def gram(self, weights: Array) -> Array:
        size, numeric = self.coding.shape[0], self._numeric
        ZtDZ = np.empty((size, size))
        for (a, at_a), (b, at_b) in combinations_with_replacement(self._parts, 2):
            ZtDZ[at_a, at_b] = a.cross(b, weights)
            ZtDZ[at_b, at_a] = ZtDZ[at_a, at_b].T
        for j, column in enumerate(self.covariates.T, numeric.start):
            weighted = weights * column
            sums = [part.add_up(weighted) for part in self.indicators]
            ZtDZ[j] = ZtDZ[:, j] = np.concatenate([*sums, weighted @ self.covariates])
        return self._coded(ZtDZ)

    def _coded(self, symmetric: Array) -> Array:
        """CᵀAC for a symmetric A."""
        return np.asarray(self._coding_transposed @ (self._coding_transposed @ symmetric).T)

    def quadratic_forms(self, matrix: Array) -> Array:
        # xᵀMx is zᵀAz with A = CMCᵀ. Only the few entries of z that are not zero count.
        A = self.coding @ (self.coding @ ((matrix + matrix.T) / 2)).T
        numeric = self._numeric
        forms = Dense(self.covariates).quadratic_forms(A[numeric, numeric])
        for part, at in self._parts:
            forms += part.times(part.look_up(A[at, at].diagonal()))
            for j, column in enumerate(self.covariates.T, numeric.start):
                forms += 2 * column * part.look_up(A[j, at])
        for (a, at_a), (b, at_b) in combinations(self._parts, 2):
            forms += 2 * a.times(b.times(A[at_a, at_b].take(a.pairs(b))))
        return forms

    def gram_of_sums(self, v: Array, groups: Array) -> Array:
        """SᵀS, where S has a row for each group: the sum of v x over the rows of X in it.

        With the rows' scores as v, this is the middle of the sandwich for clustered errors.
        """
        from scipy import sparse

        S = sparse.csr_array((v, (groups, np.arange(len(v))))) @ self._sparse_Z()
        return self._coded((S.T @ S).toarray())

    def rows(self, keep: Selection) -> "Factored":
        # Parts that share their codes go on sharing them.
        codes = {id(part.codes): part.codes[keep] for part in self.indicators}
        indicators = [
            Indicators(
                codes[id(p.codes)], p.count, None if p.covariate is None else p.covariate[keep]
            )
            for p in self.indicators
        ]
        return Factored(indicators, np.asfortranarray(self.covariates[keep]), self.coding)

    def columns(self, keep: Array) -> "Factored":
        return Factored(self.indicators, self.covariates, self.coding[:, keep])

    def dense(self, rows: Selection = ALL) -> Array:
        return np.asarray(self.rows(rows).sparse().toarray())

    def in_stored_blocks(self, work: Callable[[Any, slice], T]) -> list[T]:
        shape = self.shape[0], len(self.indicators) + self.covariates.shape[1]
        return over_blocks(lambda rows: work(self.rows(rows).sparse(), rows), shape)

    def counts_unlike(self, row: Array) -> Array:
        X = self.sparse()  # so count among the entries that it stores, and then the zeros
        # `X.data` holds those entries, and `X.indices` the column of each.
        stored = np.bincount(X.indices, minlength=len(row))
        unlike = np.bincount(X.indices[X.data != row[X.indices]], minlength=len(row))
        return np.asarray(unlike + (row != 0) * (self.shape[0] - stored))

    def sparse(self) -> Any:
        """X as one of SciPy's sparse arrays."""
        from scipy import sparse

        return self._sparse_Z() @ sparse.csr_array(self.coding)

    def _sparse_Z(self) -> Any:
        """Z in compressed rows: its entries row by row, their columns, and where rows start."""
        from scipy import sparse

        n = self.shape[0]
        codes = [part.codes + at.start for part, at in self._parts]
        codes += [np.full(n, j) for j in range(self._numeric.start, self.coding.shape[0])]
        entries = [*(part.times(np.ones(n)) for part in self.indicators), *self.covariates.T]
        row_starts = np.arange(n + 1) * len(codes)
        return sparse.csr_array(
            (np.column_stack(entries).ravel(), np.column_stack(codes).ravel(), row_starts),
            shape=(n, self.coding.shape[0]),
        )

    def times_matrix(self, matrix: Array) -> "Factored":
        """XB, still coded. It is as accurate as `transformed` only if X is well conditioned."""
        return Factored(self.indicators, self.covariates, self.coding @ matrix)

    def centred(self) -> tuple["Factored", Array]:
        """Another Z and C with X = ZC, where no covariate is nearly collinear with the rest.

        A year is nearly a constant, and its square nearly a line. So centre each covariate within
        the levels that it multiplies, and make the plain numeric columns orthogonal.
        """
        from scipy import sparse

        ones = np.ones(self.shape[0])
        C = sparse.csr_array(self.coding).toarray()
        parts, codings = [], []
        for part, at in self._parts:
            levels = Indicators(part.codes, part.count, None)
            if part.covariate is None:
                parts.append(levels)
                codings.append(C[at])
            else:
                means = part.add_up(ones) / np.maximum(levels.add_up(ones), 1)
                parts += [levels, replace(part, covariate=part.covariate - levels.look_up(means))]
                codings += [means[:, None] * C[at], C[at]]
        means = self.covariates.mean(axis=0)
        Q, R = np.linalg.qr(self.covariates - means)
        C = np.vstack([*codings, means @ C[self._numeric], R @ C[self._numeric]])
        covariates = np.asfortranarray(np.column_stack([ones, Q]))
        return Factored(parts, covariates, sparse.eye_array(len(C), format="csr")), C


def design_of(effects: Sequence[Effect], shape: tuple[int, int]) -> Design:
    """The design that these effects fill: by level codes, unless an array would do as well."""
    from scipy import sparse

    n, p = shape
    cells = sum(_cells(effect.factors) for effect in effects)
    # With few rows for the number of levels, ZᵀDZ would be larger than X itself.
    if n * p <= max(SMALL, cells**2) or not any(effect.factors for effect in effects):
        return Dense(_as_array(effects, shape))

    numeric = [effect for effect in effects if effect.covariate is not None and not effect.factors]
    covariates = np.empty((n, len(numeric)), order="F")
    for j, effect in enumerate(numeric):
        covariates[:, j] = effect.covariate

    indicators = []
    entries = []  # of C, as rows, columns and values
    size = 0  # the number of columns of Z so far
    crossed: dict[tuple[Codes, ...], Array] = {}
    for factors, group in _grouped([effect for effect in effects if effect not in numeric]):
        if factors not in crossed:
            crossed[factors] = _crossed(factors, n)
        indicators.append(Indicators(crossed[factors], _cells(factors), group[0].covariate))
        entries += [_coding(effect, factors, first_row=size) for effect in group]
        size += _cells(factors)
    for effect in numeric:
        entries.append(_coding(effect, (), first_row=size))
        size += 1
    rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
    return Factored(indicators, covariates, sparse.csr_array((values, (rows, columns)), (size, p)))


def _as_array(effects: Sequence[Effect], shape: tuple[int, int]) -> Array:
    X = np.empty(shape, order="F")
    for effect in effects:
        covariate = np.ones(shape[0]) if effect.covariate is None else effect.covariate
        X[:, effect.columns] = _products(effect, [f.of_rows for f in effect.factors], covariate)
    return X


def _products(effect: Effect, levels: Sequence[Array], covariate: Array) -> Array:
    """An effect's entries of X, for rows with these levels of its factors and this covariate.

    Each factor in turn multiplies every column so far by every column of its contrasts.
    """
    products = covariate[:, None]
    for contrasts, level in zip(effect.contrasts, levels, strict=True):
        shape = len(covariate), contrasts.shape[1] * products.shape[1]
        products = (contrasts[level][:, :, None] * products[:, None, :]).reshape(shape)
    return products


def _cells(factors: Sequence[Codes]) -> int:
    """The number of combinations of the levels of some factors."""
    return prod(factor.count for factor in factors)


def _crossed(factors: Sequence[Codes], n: int) -> Array:
    """The cell of each row, with the last factor changing fastest."""
    if len(factors) == 1:
        return factors[0].of_rows
    cell = np.zeros(n, dtype=np.intp)
    for factor in factors:
        cell *= factor.count
        cell += factor.of_rows
    return cell


def _grouped(effects: Sequence[Effect]) -> list[tuple[tuple[Codes, ...], list[Effect]]]:
    """Share out the effects among as few crossings of factors as will hold them."""
    groups: list[tuple[tuple[Codes, ...], list[Effect]]] = []
    for effect in sorted(effects, key=lambda effect: -_cells(effect.factors)):
        for k, (factors, group) in enumerate(groups):
            together = tuple(dict.fromkeys(factors + effect.factors))
            fits = _cells(together) <= max(MOST_CELLS, _cells(factors))
            if fits and effect.covariate is group[0].covariate:
                groups[k] = together, [*group, effect]
                break
        else:
            groups.append((effect.factors, [effect]))
    return groups


def _coding(effect: Effect, factors: tuple[Codes, ...], first_row: int) -> tuple[Array, ...]:
    """An effect's entries of C that are not zero. Its rows are the cells of these factors."""
    cells = _cells(factors)
    # Each factor's level in each cell. The last factor changes fastest, as in `_crossed`.
    levels = np.indices([factor.count for factor in factors]).reshape(len(factors), cells)
    own_levels = [levels[factors.index(factor)] for factor in effect.factors]
    table = _products(effect, own_levels, np.ones(cells))
    rows, columns = np.nonzero(table != 0)
    return first_row + rows, effect.columns[columns], table[rows, columns]
