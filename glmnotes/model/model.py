"""A model whose data have been checked, and the facts about it that no coefficient changes."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from math import isfinite

import numpy as np

from ..define.formulas import Formulas
from ..define.links import Branch
from ..define.symbols import Array, inside
from .blocks import by_row, quietly


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Formulas, data, and the branch of the link on which every linear predictor must lie."""

    formulas: Formulas
    branch: Branch
    X: Array
    y: Array
    weights: Array
    offset: Array

    def rows(self, keep: Array) -> "Model":
        """The same model on some of the rows."""
        arrays = (array[keep] for array in (self.X, self.y, self.weights, self.offset))
        return Model(self.formulas, self.branch, *arrays)

    def reweighted(self, factors: Array) -> "Model":
        """The same model with its weights multiplied. It keeps its units and its edges."""
        model = copy(self)
        vars(model).update(weights=self.weights * factors, weighted=True)
        return model

    @cached_property
    def weighted(self) -> bool:
        """Is any weight other than 1?"""
        return bool((self.weights != 1).any())

    @cached_property
    def centre(self) -> float:
        """A valid mean on the scale of the data: their average, if that is valid."""
        low, high = sorted(self.branch.means)
        average = float(self.y.dot(self.weights) / self.weights.sum())
        if low < average < high:
            return average
        size = float(abs(self.y).max(initial=0)) or 1.0
        return float(inside((low, high), 0.5 if high - low < np.inf else size / (1 + size)))

    @cached_property
    def central_eta(self) -> float:
        """The linear predictor of `centre`."""
        return float(self.formulas.predictor(np.float64(self.centre)))

    @cached_property
    def unit(self) -> float:
        """How large a linear predictor is, in this model's units. It is never zero."""
        ends = [end for end in self.branch.means if abs(end) < np.inf]
        other = (self.centre + ends[0]) / 2 if ends else abs(self.y).max(initial=0) or 1.0
        return max(abs(self.central_eta), abs(float(self.formulas.predictor(np.float64(other)))))

    @cached_property
    def _column_sizes(self) -> tuple[Array, float]:
        some = slice(None, None, 1 + len(self.y) // 1000)
        offset = float(abs(self.offset[some]).max(initial=0))
        return abs(self.X[some]).max(axis=0, initial=0), self.unit + offset

    def rounding(self, beta: Array) -> float:
        """A generous figure for the rounding error in a linear predictor."""
        columns, rest = self._column_sizes
        return 1e-14 * float(columns.dot(abs(beta)) + rest)

    @cached_property
    def edges(self) -> list[tuple[float, int, Array]]:
        """Each finite end of the branch, the sign that points inward, and the rows it can hold.

        Most rows are kept off an edge by their own log-likelihood, which plunges there.
        A zero count under the identity link is not: it can come to rest on the edge.
        """
        found = []
        for eta, inward in zip(self.branch.etas, (1, -1), strict=True):
            if isfinite(eta):
                there = np.full(len(self.y), float(eta))
                loglik, score = self.formulas.evaluate(self.y, there, "loglik", "score")
                if (can_rest := np.isfinite(loglik) & (inward * score < np.inf)).any():
                    found.append((eta, inward, can_rest))
        return found

    def predictor(self, beta: Array, rows: slice = slice(None)) -> Array:
        """The linear predictors. One within rounding of an edge is on it, for good or ill."""
        eta: Array = self.X[rows] @ beta
        eta += self.offset[rows]
        for edge, _, _ in self.edges:
            eta[abs(eta - edge) <= 30 * self.rounding(beta)] = edge
        return eta

    @quietly
    def deviances(self, eta: Array) -> Array:
        """Each row's share of the deviance."""

        def block(rows: slice) -> Array:
            return self.formulas.deviance(self.y[rows], eta[rows]) * self.weights[rows]

        return by_row(block, self.X)
