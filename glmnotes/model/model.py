"""A model whose data have been checked, and the facts about it that no coefficient changes."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, isfinite
from typing import NamedTuple

import numpy as np

from ..define.formulas import Formulas
from ..define.links import Branch
from ..define.symbols import Array
from .blocks import ALL, by_row, by_row_with_sums, over_blocks, quietly
from .design import Design, Selection

#: The relative rounding error of a linear predictor: some fifty times that of one operation.
ETA_ROUNDING = 1e-14
#: Two linear predictors within so many rounding errors are equal. β comes from solving equations,
#: which multiplies its error, so this allows a digit and a half more.
SAME_ETA = 30


class Terms(NamedTuple):
    """What the rows contribute to a point. Each row's share includes its weight."""

    scores: Array  # A(y − μ), the derivative of each row's log-likelihood in η
    observed_weights: Array  # W − A′(y − μ), minus the second derivative
    loglik: float  # ℓ, the sum over the rows
    # A point judges rounding and units from these three.
    loglik_size: float  # Σ|ℓᵢ|
    score_size: float  # Σ|scores|
    weight_size: float  # Σ|observed weights|

    @property
    def finite(self) -> bool:
        """Is everything finite? One infinite or undefined value would spoil this sum."""
        return isfinite(self.loglik_size + self.score_size + self.weight_size)


@dataclass(frozen=True, eq=False)
class Edge:
    """A finite end of the range of η on which some rows can come to rest.

    Most rows are kept off such an end by their own log-likelihood, which plunges there.
    A zero count under the identity link is not: its mean can be exactly 0.
    """

    eta: float
    inward: int  # +1 at the lower end and -1 at the upper
    can_rest: Array  # a mask of the rows

    def gaps(self, eta: Array) -> Array:
        """How far inside this edge each linear predictor lies; negative if it is outside."""
        return self.inward * (eta - self.eta)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """The formulas of a family and link, the data, and the range in which every η must lie.

    Most links have one `branch`, or range of η. The inverse link has one each side of η = 0, where
    its mean is infinite. The `weights` are the user's, and a row of weight 0 counts for nothing.
    The `offset` is a known term in η.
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

    def reweighted(self, by: Array | float) -> "Model":
        """The model with its weights multiplied: by 1/φ, say, or to scale up a sample."""
        return replace(self, weights=self.weights * by)

    @property
    def nearest_means(self) -> Array:
        """The mean, or limit of means, that would fit each row best: its response, if in range.

        The search starts near these, and knows that no fit on this branch can beat them.
        """
        return self.y.clip(min(self.branch.means), max(self.branch.means))

    # What each row contributes

    def predictor(self, beta: Array) -> Array:
        """The linear predictors, η = Xβ + offset. One within rounding of an edge is put on it."""
        eta = self.X @ beta
        if self._largest_offset:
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
        return by_row(lambda rows: self._weighted(rows, eta[rows], *names), len(names), len(eta))

    def terms(self, eta: Array) -> Terms:
        """What the rows contribute to ℓ, U and J at these linear predictors."""

        def block(rows: slice) -> tuple[Array, Array]:
            values = self._weighted(rows, eta[rows], "loglik", "score", "observed")
            derivatives = values[1:]
            # On an edge a derivative can be infinite: with V = μ^1.5 and the identity link, y = 0
            # has ℓ = −2√η. That would spoil U and J for every row, so it is replaced by zero.
            # search/edges.py keeps such a row's η fixed, and then its derivatives do not matter.
            if self.edges and not isfinite(derivatives.sum()):
                derivatives[self.resting(eta[rows], rows) & ~np.isfinite(derivatives)] = 0
            loglik = np.add.reduce(values[0])  # `sum`, with less overhead
            loglik_size, score_size, weight_size = np.add.reduce(abs(values), axis=1).tolist()
            return derivatives, np.array([loglik, loglik_size, score_size, weight_size])

        derivatives, sums = by_row_with_sums(block, count=2, n=len(eta))
        scores, observed_weights = derivatives[0], derivatives[1]
        loglik, loglik_size, score_size, weight_size = sums.tolist()
        return Terms(scores, observed_weights, loglik, loglik_size, score_size, weight_size)

    def loglik_and_score(self, beta: Array) -> tuple[float, Array]:
        """ℓ and U alone, in one pass that stores nothing. ℓ is not finite if a mean is invalid.

        It knows nothing of edges: it puts no η on one, and leaves out no infinite score.
        """

        def work(eta: Array, rows: slice) -> tuple[Array, float]:
            if self._largest_offset:
                eta += self.offset[rows]
            logliks, scores = self._weighted(rows, eta, "loglik", "score")
            loglik = logliks.sum() if self.in_range(eta, rows) else -inf
            return scores, loglik

        score, loglik = self.X.score_in_one_pass(beta, work)
        return float(loglik), score

    def _weighted(self, rows: slice, eta: Array, *names: str) -> Array:
        values = self.formulas.evaluate(self.y[rows], eta, *names)
        if self._has_weights:
            values *= self.weights[rows]
        if self._has_zero_weights:  # such a row counts for nothing, even if it is infinite
            values[:, self.weights[rows] == 0] = 0
        return values

    @quietly
    def deviances(self, eta: Array) -> Array:
        """Each row's part of the deviance: twice the ℓ that it loses against a perfect fit."""

        def block(rows: slice) -> Array:
            return self.formulas.deviance(self.y[rows], eta[rows]) * self.weights[rows]

        return np.concatenate(over_blocks(block, (len(eta), 1)))

    @cached_property
    def _has_weights(self) -> bool:
        return bool((self.weights != 1).any())

    @cached_property
    def _has_zero_weights(self) -> bool:
        return self._has_weights and not self.weights.all()

    @cached_property
    def _largest_offset(self) -> float:
        return float(abs(self.offset).max()) if self.offset.any() else 0.0

    # The range of η, and its edges

    def in_range(self, eta: Array, rows: slice = ALL) -> bool:
        """Is every linear predictor in range?"""
        return self.branch.etas == (-inf, inf) or not self.out_of_range(eta, rows).any()

    def out_of_range(self, eta: Array, rows: slice = ALL) -> Array:
        """A mask of the rows, of positive weight, whose linear predictor is out of range."""
        low, high = self.branch.etas
        outside: Array = (eta < low) | (eta > high)
        if self._has_zero_weights:
            outside &= self.weights[rows] > 0
        return outside

    @cached_property
    def edges(self) -> list[Edge]:
        """The ends of the range on which a maximum could put some row. Usually there are none."""
        edges = []
        for end, inward in zip(self.branch.etas, (1, -1), strict=True):
            if isfinite(end):
                loglik, score = self.evaluate(np.full(len(self.y), float(end)), "loglik", "score")
                # If a row's ℓ rises infinitely steeply into the range, it always pays to leave the
                # end. A NaN slope, from 0 × ∞, cannot be checked, so that row may not rest either.
                could_stay = inward * score < inf
                can_rest = np.isfinite(loglik) & could_stay & (self.weights > 0)
                if can_rest.any():
                    edges.append(Edge(end, inward, can_rest))
        return edges

    def resting(self, eta: Array, rows: slice = ALL) -> Array:
        """A mask of the rows that are on an edge."""
        resting = np.zeros(len(eta), dtype=bool)
        for edge in self.edges:
            resting |= edge.can_rest[rows] & (eta == edge.eta)
        return resting

    def snap(self, eta: Array, beta: Array, end: float) -> None:
        """Put each η that is within rounding of an end of the range exactly on it."""
        tolerance = self.eta_tolerance(beta)
        near = (end - tolerance <= eta) & (eta <= end + tolerance)
        if near.any():
            eta[near] = end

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
        # The average is at or beyond the one finite end, so go in from that end.
        return low + self._largest_response if isfinite(low) else high - self._largest_response

    @cached_property
    def central_eta(self) -> float:
        """The linear predictor of the central mean."""
        return float(self.formulas.predictor(np.float64(self.central_mean)))

    @cached_property
    def typical_eta(self) -> float:
        """A typical size for a linear predictor.

        The central one can be zero by chance, as the logit of 1/2 is. A link is zero at only one
        mean, so take the larger of two. The second mean is halfway to an end of the range, which
        is valid and on the scale of the data, or else the largest response.
        """
        finite_ends = [end for end in self.branch.means if isfinite(end)]
        second = (self.central_mean + finite_ends[0]) / 2 if finite_ends else self._largest_response
        second_eta = float(self.formulas.predictor(np.float64(second)))
        return max(abs(self.central_eta), abs(second_eta))

    def rounding(self, beta: Array) -> float:
        """A generous figure for the rounding error in a linear predictor.

        It is a share of the terms that were added. Those vanish at β = 0, although the step that
        led there was rounded too, so the typical size of η is added as a floor.
        """
        terms = float(self.X.column_sizes.dot(abs(beta))) + self._largest_offset
        return ETA_ROUNDING * (terms + self.typical_eta)

    def eta_tolerance(self, beta: Array) -> float:
        """The least difference between two linear predictors that is surely not rounding error."""
        return SAME_ETA * self.rounding(beta)

    @cached_property
    def _largest_response(self) -> float:
        """The size of the responses, or 1 if they are all zero and so have none."""
        return float(abs(self.y).max(initial=0, where=self.weights > 0)) or 1.0
