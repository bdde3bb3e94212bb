"""The covariance of the coefficients: an inverse information matrix, or a sandwich.

A sandwich is B M B. The bread B is an inverse information, and the meat M estimates the covariance
of the score from the rows' own scores (Huber, 1967, Fifth Berkeley Symposium 1, 221-233).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..define.symbols import Array, choose
from ..model.design import Dense, Design
from ..model.factors import Factored
from ..search.maximum import Maximum

# A row whose leverage is above this is fitted exactly, and its residual is rounding error.
EXACTLY_FITTED = 1 - 1e-10
# Two estimates whose correlation is below this are correlated only by rounding error.
UNCORRELATED = 1e-6
# A clustered variance below this share of the unclustered one is zero but for the fit's tolerance.
CANCELLED = 1e-8
# A block of X with this many entries stays in the processor's cache.
BLOCK_ENTRIES = 2**17


class Kind(NamedTuple):
    """A kind of covariance: which information gives the bread, and which meat, if any."""

    name: str
    information: str
    meat: str | None


KINDS = [
    Kind("expected", information="expected", meat=None),
    Kind("observed", information="observed", meat=None),
    Kind("sandwich", information="expected", meat="HC0"),
    Kind("observed sandwich", information="observed", meat="HC0"),
    Kind("HC3", information="expected", meat="HC3"),
]


@dataclass(frozen=True)
class Covariance:
    """The covariance of the estimates, kept in the well-conditioned coordinates of the search.

    Attributes
    ----------
    basis
        Turns those coordinates into coefficients.
    matrix
        The covariance in those coordinates.
    bread, exact_rows
        HC3 can say nothing of the variance of a row of leverage 1, and so nothing of an estimate
        that depends on such a row. These are the inverse information and those rows of X.
    unclustered
        The same sandwich without its clusters. If the model fits each cluster's total exactly, the
        clustered variance is zero whatever the truth, and this comparison shows it.
    """

    basis: Array
    matrix: Array
    bread: Array
    exact_rows: Array
    unclustered: Array | None = None

    def of_coefficients(self) -> Array:
        """The covariance matrix of beta."""
        unmeasured = self._unmeasured(Dense(np.eye(len(self.basis))))
        basis = np.where(unmeasured[:, None], np.nan, self.basis)
        return basis @ self.matrix @ basis.T

    def errors(self, combinations: Design) -> Array:
        """The standard error of each entry of combinations @ beta."""
        variances = abs(self._variances(combinations, self.matrix))  # zero can round to either side
        return np.where(self._unmeasured(combinations), np.nan, np.sqrt(variances))

    def errors_of_coefficients(self) -> Array:
        """The same for each coefficient, with no product of large matrices if it needs none."""
        if self._used_columns is None or len(self.exact_rows) or self.unclustered is not None:
            return self.errors(Dense(np.eye(len(self.basis))))
        # The basis holds only zeros and ones, so it just puts each variance in its place.
        return np.asarray(np.sqrt(self.basis @ abs(self.matrix.diagonal())))

    @cached_property
    def _used_columns(self) -> Array | None:
        """The positions of the columns of X that `basis` selects; None if it mixes or scales."""
        is_one = self.basis == 1
        if is_one.any(axis=0).all() and np.count_nonzero(self.basis) == self.basis.shape[1]:
            return np.asarray(np.nonzero(is_one.T)[1])
        return None

    def _variances(self, combinations: Design, matrix: Array) -> Array:
        """The variance of each entry of combinations @ beta, if `matrix` is the covariance."""
        if self._used_columns is None:
            blocks = combinations.in_blocks(
                lambda block, _: Dense(block @ self.basis).quadratic_forms(matrix)
            )
            return np.concatenate(blocks)
        # Zeros for the dropped columns let the design be used as it is stored.
        padded = np.zeros((len(self.basis),) * 2)
        padded[np.ix_(self._used_columns, self._used_columns)] = matrix
        return combinations.quadratic_forms(padded)

    def _unmeasured(self, combinations: Design) -> Array:
        """Which of these combinations have a variance that the residuals cannot show?"""
        if self.unclustered is not None:
            floor = CANCELLED * self._variances(combinations, self.unclustered)
            return np.asarray(self._variances(combinations, self.matrix) < floor)
        if not len(self.exact_rows):
            return np.zeros(combinations.shape[0], dtype=bool)
        covariances = combinations @ (self.basis @ self.bread @ self.exact_rows.T)
        products = np.outer(
            self._variances(combinations, self.bread),
            Dense(self.exact_rows).quadratic_forms(self.bread),
        )
        return np.asarray((abs(covariances) > UNCORRELATED * np.sqrt(products)).any(axis=1))


def kind_named(name: str | None, clustered: bool) -> Kind:
    """Check the kind of covariance that was asked for, or choose the default."""
    if name is None:
        name = "sandwich" if clustered else "expected"
    kind = choose(name, {known.name.lower(): known for known in KINDS}, "covariance")
    if clustered and kind.meat != "HC0":
        raise ValueError(f'cluster= goes with "sandwich" or "observed sandwich", not "{name}".')
    return kind


def inverse_information(maximum: Maximum, information: str) -> Array:
    """The inverse of I or J at dispersion 1; NaN at a boundary, where the score is not zero."""
    point = maximum.point
    if maximum.multipliers is not None:
        return np.full((len(point.beta),) * 2, np.nan)
    if information == "observed":
        return point.curvature.inverse()
    return point.expected_curvature.inverse()


def leverages(maximum: Maximum) -> Array:
    """The diagonal of the hat matrix, h = w x' inverse(I) x, for the rows that stay finite."""
    point = maximum.point
    bread = inverse_information(maximum, "expected")
    return point.expected_weights * point.model.X.quadratic_forms(bread)


def model_based(maximum: Maximum, kind: Kind, dispersion: float) -> Covariance:
    """The dispersion times the inverse information, which is right if the variance function is."""
    bread = inverse_information(maximum, kind.information)
    return Covariance(maximum.basis, dispersion * bread, bread, exact_rows=bread[:0])


def sandwich(maximum: Maximum, kind: Kind, clusters: Array | None) -> Covariance:
    """A covariance that does not rely on the variance function, or on independence in a cluster.

    `clusters` numbers the cluster of each row of the model from 0, with no number left out.
    """
    X, scores = maximum.point.model.X, maximum.point.row_scores
    exactly_fitted = np.zeros(len(scores), dtype=bool)
    if kind.meat == "HC3":
        # A fit shrinks each residual by 1 - h (MacKinnon and White, 1985, Journal of
        # Econometrics 29, 305-325).
        leverage = leverages(maximum)
        exactly_fitted = leverage > EXACTLY_FITTED
        scores = np.where(exactly_fitted, 0, scores / (1 - leverage))
    if clusters is None:
        meat = X.gram(scores**2)
    else:
        count = int(clusters.max()) + 1
        if maximum.runs is not None:  # a separated row has a score of zero
            clusters = clusters[maximum.runs == 0]
        # The clusters' scores add up to zero, which costs one degree of freedom.
        meat = _clustered_meat(X, scores, clusters) * count / (count - 1)
    bread = inverse_information(maximum, kind.information)
    matrix = bread @ meat @ bread
    if len(scores) == len(bread):  # every residual is zero, whatever the true variances
        matrix = np.full_like(matrix, np.nan)
    unclustered = None if clusters is None else bread @ X.gram(scores**2) @ bread
    return Covariance(maximum.basis, matrix, bread, X.dense(exactly_fitted), unclustered)


def _clustered_meat(X: Design, scores: Array, clusters: Array) -> Array:
    """Sum the scores in each cluster, then square (Liang and Zeger, 1986, Biometrika 73, 13-22).

    It takes the rows in order of cluster, a block at a time, so that X is never dense as a whole.
    """
    if isinstance(X, Factored):
        return X.gram_of_sums(scores, clusters)
    n, p = X.shape
    order, block_rows = np.argsort(clusters, kind="stable"), BLOCK_ENTRIES // max(p, 1)
    meat = np.zeros((p, p))
    open_cluster, open_sum = -1, np.zeros(p)  # the last cluster may run on into the next block
    for start in range(0, n, block_rows):
        rows = order[start : start + block_rows]
        labels = np.append(open_cluster, clusters[rows])
        terms = np.vstack([open_sum, X.dense(rows) * scores[rows, None]])
        firsts = np.append(0, np.flatnonzero(np.diff(labels)) + 1)
        sums = np.add.reduceat(terms, firsts)
        meat += sums[:-1].T @ sums[:-1]
        open_cluster, open_sum = labels[-1], sums[-1]
    return meat + np.outer(open_sum, open_sum)
