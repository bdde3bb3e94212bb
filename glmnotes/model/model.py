"""A model whose data have been checked, and the facts about it that no coefficient changes."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, isfinite

import numpy as np

from ..define.formulas import Formulas
from ..define.links import Branch
from ..define.symbols import Array, inside
from .blocks import by_row, quietly
from .design import Design, Selection

#: The relative rounding error of a linear predictor: some fifty times that of one operation.
ETA_ROUNDING = 1e-14
#: A linear predictor within so many rounding errors of an edge is on it. A step aimed at an edge
#: comes from solving equations, which multiplies the error.
ON_EDGE = 30


@dataclass(frozen=True, eq=False)
class Edge:
    """A finite end of the range of η on which some rows can come to rest.

    Most rows are kept off such an end by their own log-likelihood, which plunges there.
    A zero count under the identity link is not: its mean can be exactly 0.
    """

    eta: float
    inward: int  # +1 at the lower end and -1 at the upper
    can_rest: Array  # a mask of the rows


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """The formulas of a family and link, the data, and the range in which every η must lie.

    Most links have one `branch`, or range of η. The inverse link has one each side of its pole.
    """

    formulas: Formulas
    branch: Branch
    X: Design
    y: Array
    weights: Array
    offset: Array

    def rows(self, keep: Selection) -> "Model":
        """The same model on some of the rows."""
        X = self.X.rows(keep)
        return replace(
            self, X=X, y=self.y[keep], weights=self.weights[keep], offset=self.offset[keep]
        )

    def reweighted(self, factors: Array | float) -> "Model":
        """The same model with its weights multiplied."""
        return replace(self, weights=self.weights * factors)

    # What each row contributes

    def predictor(self, beta: Array) -> Array:
        """The linear predictors, η = Xβ + offset."""
        eta = self.X @ beta
        eta += self.offset
        for edge in self.edges:
            self.snap(eta, beta, edge.eta)
        return eta

    def evaluate(self, eta: Array, *names: str) -> Array:
        """The named formulas, such as "mean" or "score", in every row."""

        def block(rows: slice) -> Array:
            return self.formulas.evaluate(self.y[rows], eta[rows], *names)

        return by_row(block, len(names), len(eta))

    def weighted(self, eta: Array, *names: str) -> Array:
        """The named formulas in every row, each times the row's weight."""

        def block(rows: slice) -> Array:
            values = self.formulas.evaluate(self.y[rows], eta[rows], *names)
            values *= self.weights[rows]
            return values

        values = by_row(block, len(names), len(eta))
        if len(self._deleted):
            values[:, self._deleted] = 0  # even if the formula is infinite there
        return values

    def terms(self, eta: Array) -> Array:
        """Each row's log-likelihood, its derivative in η, and minus its second derivative."""
        terms = self.weighted(eta, "loglik", "score", "observed")
        if self.edges:
            # On an edge a derivative can be infinite. Such a row cannot move, so it is left out.
            derivatives = terms[1:]
            if not isfinite(derivatives.sum()):
                derivatives[self.resting(eta) & ~np.isfinite(derivatives)] = 0
        return terms

    @quietly
    def deviances(self, eta: Array) -> Array:
        """Each row's share of the deviance."""

        def block(rows: slice) -> Array:
            return (self.formulas.deviance(self.y[rows], eta[rows]) * self.weights[rows])[None]

        return by_row(block, 1, len(eta))[0]

    @cached_property
    def _deleted(self) -> Array:
        """The positions of the rows of weight zero, which count for nothing."""
        return np.flatnonzero(self.weights == 0)

    # The range of η, and its edges

    def outside(self, eta: Array) -> Array:
        """The positions of the rows that count whose linear predictor is out of range."""
        low, high = self.branch.etas
        if low == -inf and high == inf:
            return self._deleted[:0]
        rows = np.flatnonzero((eta < low) | (eta > high))
        return rows[self.weights[rows] > 0]

    @cached_property
    def edges(self) -> list[Edge]:
        """The ends of the range on which some row has a finite log-likelihood. Usually none."""
        edges = []
        for end, inward in zip(self.branch.etas, (1, -1), strict=True):
            if isfinite(end):
                loglik, score = self.evaluate(np.full(len(self.y), float(end)), "loglik", "score")
                repelled = ~(inward * score < inf)
                can_rest = np.isfinite(loglik) & ~repelled & (self.weights > 0)
                if can_rest.any():
                    edges.append(Edge(end, inward, can_rest))
        return edges

    def resting(self, eta: Array) -> Array:
        """A mask of the rows that are on an edge."""
        resting = np.zeros(len(eta), dtype=bool)
        for edge in self.edges:
            resting |= edge.can_rest & (eta == edge.eta)
        return resting

    def snap(self, eta: Array, beta: Array, end: float) -> None:
        """Put each η that is within rounding of an end of the range exactly on it."""
        tolerance = ON_EDGE * self.rounding(beta)
        eta[(end - tolerance <= eta) & (eta <= end + tolerance)] = end

    # Typical sizes, so that no tolerance depends on the units of y, of a column or of the link

    @cached_property
    def central_mean(self) -> float:
        """A valid mean on the scale of the data: the average response, if that is valid."""
        low, high = sorted(self.branch.means)
        average = float(self.y.dot(self.weights) / self.weights.sum())
        if low < average < high:
            return average
        if high - low < inf:
            return (low + high) / 2
        return float(inside((low, high), self._largest_response / (1 + self._largest_response)))

    @cached_property
    def central_eta(self) -> float:
        """The linear predictor of the central mean."""
        return float(self.formulas.predictor(np.float64(self.central_mean)))

    @cached_property
    def unit(self) -> float:
        """A typical size for a linear predictor.

        The central one could be zero by chance, so that of a second valid mean is consulted too.
        """
        finite_ends = [end for end in self.branch.means if isfinite(end)]
        second = (self.central_mean + finite_ends[0]) / 2 if finite_ends else self._largest_response
        second_eta = float(self.formulas.predictor(np.float64(second)))
        return max(abs(self.central_eta), abs(second_eta))

    def rounding(self, beta: Array) -> float:
        """A generous figure for the rounding error in a linear predictor."""
        return ETA_ROUNDING * (float(self.X.column_sizes.dot(abs(beta))) + self._fixed_size)

    @cached_property
    def _fixed_size(self) -> float:
        return self.unit + float(max(self.offset.max(initial=0), -self.offset.min(initial=0)))

    @cached_property
    def _largest_response(self) -> float:
        return float(abs(self.y).max(initial=0, where=self.weights > 0)) or 1.0
