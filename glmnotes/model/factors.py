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

Each reads the rows just once, however many levels there are.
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

# To *cross* some factors is to make one, with a level for each combination of theirs: a *cell*.
# ZᵀDZ takes a pass over the rows for each pair of factors, so small factors are crossed, up to this
# many cells. A table of 200 by 200 sums still stays in the cache.
MOST_CELLS = 200


@dataclass(frozen=True, eq=False)
class Codes:
    """A factor: for each row, which of `count` levels it has."""

    of_rows: Array
    count: int


@dataclass(frozen=True, eq=False)
class Effect:
    """The columns of X for one term of a formula: `region`, `age`, or their product `region:age`.

    They are products of the contrasts of its factors, and of its covariate if it has one. The
    intercept has neither. A contrast matrix says what each level puts in the factor's own columns:
    in the example above its rows are (0, 0) for a, (1, 0) for b and (0, 1) for c. `columns` are
    the places in X, with the first factor changing fastest.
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
        """Each row's value, or each row of a matrix of values, times the row's entry."""
        if self.covariate is None:
            return values
        return values * (self.covariate if values.ndim == 1 else self.covariate[:, None])

    def look_up(self, gamma: Array) -> Array:
        """Zγ."""
        return self.times(gamma.take(self.codes, axis=0))

    def add_up(self, v: Array) -> Array:
        """Zᵀv."""
        return _sums(self.codes, self.times(v), self.count)

    def gram_with(self, other: "Indicators", weights: Array) -> Array:
        """ZᵀDZ, for these columns by the other's."""
        if other.codes is self.codes:  # the same factor, so no row has two different levels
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
        places = [slice(start, stop) for start, stop in pairwise(ends)]
        self._parts = list(zip(indicators, places, strict=True))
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
            ZtDZ[at_a, at_b] = a.gram_with(b, weights)
            ZtDZ[at_b, at_a] = ZtDZ[at_a, at_b].T
        for j, column in enumerate(self.covariates.T, numeric.start):
            weighted = weights * column
            sums = [part.add_up(weighted) for part in self.indicators]
            ZtDZ[j] = ZtDZ[:, j] = np.concatenate([*sums, weighted @ self.covariates])
        return self._coded(ZtDZ)

    def _coded(self, symmetric: Array) -> Array:
        """CᵀMC for a symmetric M."""
        return np.asarray(self._coding_transposed @ (self._coding_transposed @ symmetric).T)

    def quadratic_forms(self, matrix: Array) -> Array:
        # xᵀMx is zᵀNz with N = CMCᵀ. Only the few entries of z that are not zero count: each with
        # itself, and twice with each of the others.
        N = self.coding @ (self.coding @ ((matrix + matrix.T) / 2)).T
        numeric = self._numeric
        forms = Dense(self.covariates).quadratic_forms(N[numeric, numeric])
        for part, at in self._parts:
            forms += part.times(part.look_up(N[at, at].diagonal()))
            for j, column in enumerate(self.covariates.T, numeric.start):
                forms += 2 * column * part.look_up(N[j, at])
        for (a, at_a), (b, at_b) in combinations(self._parts, 2):
            entries = N[at_a, at_b].take(a.pairs(b))  # for each row's two levels
            forms += 2 * a.times(b.times(entries))
        return forms

    def gram_of_sums(self, v: Array, groups: Array) -> Array:
        """SᵀS, where S has a row for each group: the sum of v x over the rows of X in it.

        With the rows' scores as v, it estimates the covariance of U when the groups are independent
        but the rows within one are not. infer/covariance.py uses it for standard errors.
        """
        from scipy import sparse

        v_by_group = sparse.csr_array((v, (groups, np.arange(len(v)))))  # groups × rows
        S = v_by_group @ self._sparse_Z()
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
        entries_per_row = len(self.indicators) + self.covariates.shape[1]  # of Z, not zero
        shape = self.shape[0], entries_per_row
        return over_blocks(lambda rows: work(self.rows(rows).sparse(), rows), shape)

    def counts_unlike(self, row: Array) -> Array:
        X = self.sparse()  # so count among the entries that it stores, and then the zeros
        # `X.data` holds those entries, and `X.indices` the column of each.
        stored = np.bincount(X.indices, minlength=len(row))
        unlike = np.bincount(X.indices[X.data != row[X.indices]], minlength=len(row))
        zeros = self.shape[0] - stored
        return np.asarray(unlike + np.where(row == 0, 0, zeros))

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
        """X @ matrix, still coded: the matrix goes into C.

        `gram` then applies it to sums that are already rounded. So it cannot restore the digits
        that nearly collinear columns lose, as `transformed` can, which applies it to each row.
        """
        return Factored(self.indicators, self.covariates, self.coding @ matrix)

    def centred(self) -> tuple["Factored", Array]:
        """A design Z* with centred, perpendicular covariates, and a small C* with X = Z*C*.

        A year is nearly a constant, and its square nearly a line, which costs XᵀWX many digits.
        Centring cures the first and QR the second, by moving the trouble into C*. Z* has some
        redundant columns, such as ones beside a full set of indicators. search/rank.py drops them.
        """
        from scipy import sparse

        ones = np.ones(self.shape[0])
        C = sparse.csr_array(self.coding).toarray()
        parts = []  # of Z*
        codings = []  # the rows of C* that go with each part
        for part, at in self._parts:
            if part.covariate is None:
                parts.append(part)
                codings.append(C[at])
                continue
            # Within each level, x = mean × 1 + (x − mean). So one part becomes two.
            levels = replace(part, covariate=None)
            means = part.add_up(ones) / np.maximum(levels.add_up(ones), 1)
            parts.append(levels)
            codings.append(means[:, None] * C[at])
            parts.append(replace(part, covariate=part.covariate - levels.look_up(means)))
            codings.append(C[at])

        # The other covariates are 1 × means + QR, where Q has orthogonal columns.
        means = self.covariates.mean(axis=0)
        Q, R = np.linalg.qr(self.covariates - means)
        covariates = np.asfortranarray(np.column_stack([ones, Q]))
        codings += [means @ C[self._numeric], R @ C[self._numeric]]

        C_star = np.vstack(codings)
        identity = sparse.eye_array(len(C_star), format="csr")  # the coding that gives Z* itself
        return Factored(parts, covariates, identity), C_star


def design_of(effects: Sequence[Effect], shape: tuple[int, int]) -> Design:
    """The design that these effects fill: by level codes, unless an array would do as well."""
    n, p = shape
    cells = sum(_cells(effect.factors) for effect in effects)
    # With few rows for the number of levels, ZᵀDZ would be larger than X itself.
    if n * p <= max(SMALL, cells**2) or not any(effect.factors for effect in effects):
        return Dense(_as_array(effects, shape))
    return _as_codes(effects, shape)


def _as_codes(effects: Sequence[Effect], shape: tuple[int, int]) -> Factored:
    """Build Z from left to right, indicators and then covariates, and C from top to bottom."""
    from scipy import sparse

    n, p = shape
    numeric = [effect for effect in effects if effect.covariate is not None and not effect.factors]
    # The intercept is among these. It is the sum of the indicators of any factor.
    with_levels = [effect for effect in effects if effect not in numeric]
    groups = _grouped(with_levels)
    # Groups with the same factors get the very same array of codes, which `gram_with` recognises.
    codes = {factors: _crossed(factors, n) for factors, _ in groups}

    indicators = []
    entries = []  # of C: for each effect, its rows, columns and values
    width = 0  # of Z so far
    for factors, group in groups:
        covariate = group[0].covariate  # which the whole group shares
        indicators.append(Indicators(codes[factors], _cells(factors), covariate))
        entries += [_coding(effect, factors, first_row=width) for effect in group]
        width += _cells(factors)

    covariates = np.empty((n, len(numeric)), order="F")
    for j, effect in enumerate(numeric):
        covariates[:, j] = effect.covariate
        entries.append(_coding(effect, (), first_row=width))
        width += 1

    rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
    return Factored(indicators, covariates, sparse.csr_array((values, (rows, columns)), (width, p)))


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
        every_pair = contrasts[level][:, :, None] * products[:, None, :]
        products = every_pair.reshape(shape)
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
    """Put effects that share a covariate, or have none, into groups whose factors are crossed.

    So a + b + a:b needs only the cells of a by b. Each effect joins the first group that stays
    small, or to which it adds no factor. The largest go first, so that a and b find a:b there.
    """
    groups: list[tuple[tuple[Codes, ...], list[Effect]]] = []
    for effect in sorted(effects, key=lambda effect: -_cells(effect.factors)):
        for k, (factors, group) in enumerate(groups):
            together = tuple(dict.fromkeys(factors + effect.factors))
            fits = _cells(together) <= MOST_CELLS or together == factors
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
