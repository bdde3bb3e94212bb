"""The covariance of the coefficients: an inverse information matrix, or a sandwich.

A sandwich is B M B. The bread B is an inverse information, and the meat M estimates the covariance
of the score from the rows' own scores (Huber, 1967, Fifth Berkeley Symposium 1, 221-233).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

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
# A sparse product copies its dense factor, so X goes in about this many columns at a time.
COLUMNS_AT_ONCE = 8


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
    Kind("HC0", information="expected", meat="HC0"),  # the sandwich, by its name in other programs
    Kind("HC3", information="expected", meat="HC3"),
]


@dataclass(frozen=True)
class Covariance:
    """The covariance of the estimates, kept in the well-conditioned coordinates of the search.

    Attributes
    ----------
    basis
        Turns those coordinates γ into the coefficients, β = basis @ γ.
    matrix
        The covariance of γ.
    """

    basis: Array
    matrix: Array

    def of_coefficients(self) -> Array:
        """The covariance matrix of β."""
        unknown = self._is_unknown(Dense(np.eye(len(self.basis))))
        basis = np.where(unknown[:, None], np.nan, self.basis)
        return basis @ self.matrix @ basis.T

    def errors(self, combinations: Design) -> Array:
        """The standard error of each entry of combinations @ β."""
        variances = self._variances(combinations, self.matrix)
        return self._errors_from(variances, combinations)

    def errors_of_coefficients(self) -> Array:
        """The same for β itself, which usually takes no product of matrices."""
        each_coefficient = Dense(np.eye(len(self.basis)))
        if self._only_drops_columns:
            return self._errors_from(self.basis @ self.matrix.diagonal(), each_coefficient)
        return self.errors(each_coefficient)

    def _errors_from(self, variances: Array, combinations: Design) -> Array:
        errors = np.sqrt(abs(variances))  # a variance of zero can round to either side
        return np.where(self._is_unknown(combinations), np.nan, errors)

    def _is_unknown(self, combinations: Design) -> Array:
        """Which combinations have a variance that this kind of covariance cannot estimate?"""
        return np.zeros(combinations.shape[0], dtype=bool)

    def _variances(self, combinations: Design, matrix: Array) -> Array:
        """The variance of each entry of combinations @ β, if `matrix` is the covariance of γ."""
        if self._only_drops_columns:  # then the design can be used as it is stored
            kept = self.basis.any(axis=1)
            of_beta = np.zeros((len(self.basis), len(self.basis)))
            of_beta[np.ix_(kept, kept)] = matrix
            return combinations.quadratic_forms(of_beta)
        # X is ill conditioned, and a quadratic form in the covariance of β would cancel badly.
        blocks = combinations.in_blocks(
            lambda block, _: Dense(block @ self.basis).quadratic_forms(matrix)
        )
        return np.concatenate(blocks)

    @cached_property
    def _only_drops_columns(self) -> bool:
        """Is γ just β without any aliased entries? It is, unless X is ill conditioned."""
        kept = self.basis.any(axis=1)
        return np.array_equal(self.basis[kept], np.eye(len(self.matrix)))


@dataclass(frozen=True)
class HC3Covariance(Covariance):
    """An HC3 sandwich in which some rows have leverage 1.

    Such a row has no residual from which to judge its variance. So the variance of any estimate
    that depends on its response is unknown.

    Attributes
    ----------
    bread
        The inverse information for γ.
    exact_rows
        Those rows of the design for γ.
    """

    bread: Array
    exact_rows: Array

    def _is_unknown(self, combinations: Design) -> Array:
        # The fitted value of such a row is its response. So an estimate depends on that response
        # if it is correlated with the fitted value.
        covariances = combinations @ (self.basis @ self.bread @ self.exact_rows.T)
        of_estimates = self._variances(combinations, self.bread)
        of_fitted_values = Dense(self.exact_rows).quadratic_forms(self.bread)
        negligible = UNCORRELATED * np.sqrt(np.outer(of_estimates, of_fitted_values))
        return np.asarray((abs(covariances) > negligible).any(axis=1))


@dataclass(frozen=True)
class ClusteredCovariance(Covariance):
    """A sandwich whose scores were summed within clusters.

    If the model fits each cluster's total exactly, those sums are zero whatever the true variance.
    That shows as a variance far below the one from `unclustered`, the same sandwich with no sums.
    """

    unclustered: Array

    def _is_unknown(self, combinations: Design) -> Array:
        negligible = CANCELLED * self._variances(combinations, self.unclustered)
        return np.asarray(self._variances(combinations, self.matrix) < negligible)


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
    return Covariance(maximum.basis, dispersion * inverse_information(maximum, kind.information))


def sandwich(maximum: Maximum, kind: Kind, clusters: Array | None) -> Covariance:
    """A covariance that does not rely on the variance function, or on independence in a cluster.

    `clusters` numbers the cluster of each row of the model from 0, with no number left out.
    """
    X, scores = maximum.point.model.X, maximum.point.row_scores
    bread = inverse_information(maximum, kind.information)
    if len(scores) == len(bread):  # every residual is zero, whatever the true variances
        return Covariance(maximum.basis, np.full_like(bread, np.nan))
    if kind.meat == "HC3":
        return _hc3(maximum, bread)
    hc0 = bread @ X.gram(scores**2) @ bread
    if clusters is None:
        return Covariance(maximum.basis, hc0)
    clustered = bread @ _clustered_meat(maximum, clusters) @ bread
    return ClusteredCovariance(maximum.basis, clustered, unclustered=hc0)


def _hc3(maximum: Maximum, bread: Array) -> Covariance:
    """Divide each score by 1 - h, since the fit has shrunk its residual by as much.

    See MacKinnon and White (1985), Journal of Econometrics 29, 305-325.
    """
    X, leverage = maximum.point.model.X, leverages(maximum)
    exactly_fitted = leverage > EXACTLY_FITTED
    scores = np.where(exactly_fitted, 0, maximum.point.row_scores / (1 - leverage))
    matrix = bread @ X.gram(scores**2) @ bread
    if exactly_fitted.any():
        return HC3Covariance(maximum.basis, matrix, bread, X.dense(exactly_fitted))
    return Covariance(maximum.basis, matrix)


def _clustered_meat(maximum: Maximum, clusters: Array) -> Array:
    """Sum the scores in each cluster, then square (Liang and Zeger, 1986, Biometrika 73, 13-22)."""
    X, scores = maximum.point.model.X, maximum.point.row_scores
    count = int(clusters.max()) + 1
    clusters = clusters[np.isfinite(maximum.eta)]  # a separated row has a score of zero
    if isinstance(X, Factored):
        meat = X.gram_of_sums(scores, clusters)
    else:
        # A row for each cluster, which holds the scores of its members.
        by_cluster = scipy.sparse.csc_array((scores, (clusters, np.arange(len(scores)))))
        parts = np.array_split(X.dense(), 1 + X.shape[1] // COLUMNS_AT_ONCE, axis=1)
        sums = np.hstack([by_cluster @ part for part in parts])
        meat = sums.T @ sums
    # The clusters' scores add up to zero, which costs one degree of freedom.
    return meat * count / (count - 1)
