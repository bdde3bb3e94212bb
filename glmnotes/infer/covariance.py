"""The covariance of the coefficients: an inverse information matrix, or a sandwich.

A sandwich is B M B. The bread B is an inverse information, and the meat M estimates the covariance
of the score from the rows' own scores (Huber, 1967, Fifth Berkeley Symposium 1, 221-233).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from ..define.symbols import Array, choose
from ..model.design import Dense, Design
from ..search.maximum import Maximum

# A row whose leverage is this near to 1 is fitted exactly, and its residual is rounding error.
EXACTLY_FITTED = 1 - 1e-10
# Two estimates whose correlation is below this are correlated only by rounding error.
UNCORRELATED = 1e-6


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
    """

    basis: Array
    matrix: Array
    bread: Array
    exact_rows: Array

    def between(self, combinations: Array) -> Array:
        """The covariance matrix of combinations @ beta."""
        rows = combinations @ self.basis
        rows[self._unmeasured(rows)] = np.nan
        return rows @ self.matrix @ rows.T

    def errors(self, combinations: Array) -> Array:
        """The standard error of each entry of combinations @ beta."""
        rows = combinations @ self.basis
        variances = abs(Dense(rows).quadratic_forms(self.matrix))  # a zero can round to either side
        return np.where(self._unmeasured(rows), np.nan, np.sqrt(variances))

    def _unmeasured(self, rows: Array) -> Array:
        """Which of these combinations are correlated with the fit to a row of leverage 1?"""
        if not len(self.exact_rows):
            return np.zeros(len(rows), dtype=bool)
        variances = (Dense(part).quadratic_forms(self.bread) for part in (rows, self.exact_rows))
        correlations = rows @ (self.bread @ self.exact_rows.T) / np.sqrt(np.outer(*variances))
        return np.asarray((abs(correlations) > UNCORRELATED).any(axis=1))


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
    X, scores = maximum.point.model.X, maximum.point.per_row("score")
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
        meat = _clustered_meat(X, scores, clusters, count)
    bread = inverse_information(maximum, kind.information)
    matrix = bread @ meat @ bread
    if len(scores) == len(bread):  # every residual is zero, whatever the true variances
        matrix = np.full_like(matrix, np.nan)
    return Covariance(maximum.basis, matrix, bread, X.dense(exactly_fitted))


def _clustered_meat(X: Design, scores: Array, clusters: Array, count: int) -> Array:
    """Sum the scores in each cluster, then square (Liang and Zeger, 1986, Biometrika 73, 13-22).

    The sums add up to zero, which costs one degree of freedom: hence G / (G - 1) for G clusters.
    """
    n = len(scores)
    by_cluster = scipy.sparse.csr_array((scores, (clusters, np.arange(n))), shape=(count, n))
    sums = by_cluster @ X.dense()
    return sums.T @ sums * count / (count - 1)
