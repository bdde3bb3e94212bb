"""The log-likelihood, score and information at one vector of coefficients, in floats."""

from collections.abc import Sequence
from functools import cached_property, partial, reduce
from math import isfinite
from operator import add
from typing import Any, Self

import numpy as np

from ..define.symbols import Array
from ..display import Shown, Table, written
from .blocks import by_row, combine, gram, over_blocks, quietly
from .curvature import Curvature
from .model import Model

_NO_ROWS = np.zeros(0, dtype=bool)


class InvalidMean(ValueError):
    """The coefficients give some row a mean that the model does not allow."""

    row: int
    why: str  # the message after the row, for a caller that knows the row by another name

    @classmethod
    def at(cls, model: Model, row: Any, eta: Any, mean: Any) -> Self:
        """The error for a row, with the reason."""
        low, high = (float(end) for end in sorted(model.branch.means))
        family, link = model.formulas.family.name, model.formulas.link.name
        why = "where its log-likelihood or curvature is not finite"
        if not model.branch.etas[0] <= eta <= model.branch.etas[1]:
            why = (
                f"but the {family} family with the {link} link needs means from {low:g} to "
                f"{high:g}, and so linear predictors in {written(model.branch.etas)}"
            )
        why = f"has linear predictor {eta:.6g} and mean {mean:.6g}, {why}."
        error = cls(f"Invalid mean: row {row} {why}")
        error.row, error.why = row, why
        return error


class SingularMatrix(ValueError):
    """A curvature matrix has no inverse, so the direction that needs it does not exist."""

    @classmethod
    def of(cls, name: str, fault: str = "singular") -> Self:
        """The error for the matrix of this name."""
        return cls(f"The {name} is {fault} at this point, so it gives no direction.")


class Point(Shown):
    """A model at given coefficients. Make one with `GLM.at`.

    Attributes
    ----------
    beta, eta, mean
        The coefficients, linear predictors and means.
    loglik
        The log-likelihood, up to terms free of the coefficients.
    score, observed, expected
        U, J and I.
    resting
        Which rows have their mean on the edge of its range (empty if none can).
    noise
        The smallest change in `loglik` that is surely not rounding error.
    """

    @quietly
    def __init__(self, model: Model, beta: Array, shown: Model | None = None) -> None:
        self.model, self.beta, self.shown = model, beta, shown or model
        self.observed_weights = np.empty(len(model.y))
        self.resting = np.zeros(len(model.y), dtype=bool) if model.edges else _NO_ROWS
        totals = reduce(add, over_blocks(self._add_up, model.X.shape))
        self.score, self.on_edge = totals[4:], bool(model.edges and self.resting.any())
        self.loglik, size, pull, bend = totals[:4].tolist()
        self.noise = 1e-13 * size + pull * model.rounding(beta)
        # About n times the dispersion: it has the units of the log-likelihood, whatever they are.
        self.scale = pull * (pull / bend) if bend else 0.0

    def _add_up(self, rows: slice) -> Array:
        """The log-likelihood, the sizes of it and its two derivatives, and then the score."""
        model, (low, high) = self.model, self.model.branch.etas
        y, eta, weights = model.y[rows], model.predictor(self.beta, rows), model.weights[rows]
        terms = model.formulas.evaluate(y, eta, "loglik", "score", "observed")
        for edge, _, can_rest in model.edges:  # an infinite slope pins a row to its edge
            self.resting[rows] |= (resting := can_rest[rows] & (eta == edge))
            terms[1:][resting & ~np.isfinite(terms[1:])] = 0
        if model.weighted:
            terms *= weights
        self.observed_weights[rows] = terms[2]
        loglik, score = np.add.reduce(terms[0]), combine(terms[1], model.X[rows])
        sizes = np.add.reduce(np.abs(terms, out=terms), axis=1).tolist()
        outside = isfinite(low) and eta.min(initial=low) < low
        if outside or isfinite(high) and eta.max(initial=high) > high or not isfinite(sum(sizes)):
            k = int(np.argmin((low <= eta) & (eta <= high) & np.isfinite(terms).all(axis=0)))
            mean = model.formulas.evaluate(y[[k]], eta[[k]], "mean")[0, 0]
            raise InvalidMean.at(model, (rows.start or 0) + k, eta[k], mean)
        return np.array([loglik, *sizes, *score.tolist()])

    @quietly
    def per_row(self, name: str) -> Array:
        """One of the model's formulas in every row that counts, times the row's weight."""
        y, eta, weights, formulas = self.model.y, self._eta, self.model.weights, self.model.formulas
        return by_row(
            lambda at: formulas.evaluate(y[at], eta[at], name)[0] * weights[at], self.model.X
        )

    @cached_property
    def _eta(self) -> Array:
        return by_row(partial(self.model.predictor, self.beta), self.model.X)

    @property
    @quietly
    def eta(self) -> Array:
        return self._eta if self.shown is self.model else self.shown.predictor(self.beta)

    @property
    @quietly
    def mean(self) -> Array:
        return self.shown.formulas.evaluate(self.shown.y, self.eta, "mean")[0]

    @cached_property
    def expected_weights(self) -> Array:
        """The working weights."""
        same = self.model.formulas.canonical and not self.on_edge
        return self.observed_weights if same else self.per_row("expected")

    @cached_property
    def observed(self) -> Array:
        return gram(self.model.X, self.observed_weights)

    @cached_property
    @quietly
    def expected(self) -> Array:
        if self.model.formulas.canonical:
            return self.observed
        if self.on_edge and not np.isfinite(self.expected_weights).all():
            raise SingularMatrix.of("expected information", "infinite (a mean is on its edge)")
        return gram(self.model.X, self.expected_weights)

    @cached_property
    def curvature(self) -> Curvature:
        """The observed information, decomposed."""
        return Curvature(self.observed)

    @cached_property
    def expected_curvature(self) -> Curvature:
        """The expected information, decomposed."""
        return self.curvature if self.model.formulas.canonical else Curvature(self.expected)

    @cached_property
    def concave(self) -> bool:
        """Does every row curve downward here? Then J is positive definite if I is."""
        return not self.on_edge and bool(self.observed_weights.min(initial=1) > 0)

    def slope(self, direction: Any) -> float:
        """The derivative of the log-likelihood along a direction: score . direction."""
        if getattr(direction, "shape", None) != self.beta.shape:
            direction = coefficients(direction, len(self.beta), "direction")
        return float(self.score.dot(direction))

    @quietly
    def solve(self, matrix: Array, name: str) -> Array:
        """The direction that a curvature matrix gives: its inverse times the score."""
        curvature = Curvature(matrix)
        if 0 in curvature.signs:
            raise SingularMatrix.of(name)
        return curvature.solve(self.score)

    def identity(self) -> Array:
        """The identity matrix of the size of the information."""
        return np.eye(len(self.beta))

    def raised_to(self, floor: float) -> Array:
        """The observed information, with each eigenvalue below the floor raised to it."""
        values, vectors = np.linalg.eigh(self.observed)
        return (vectors * np.maximum(values, floor)) @ vectors.T

    def _parts(self) -> Sequence[str | Table]:
        try:
            expected = self.expected
        except SingularMatrix:
            expected = np.full_like(self.observed, np.inf)
        rows = zip(self.beta, self.score, self.observed, expected, strict=True)
        header = ["β", "score U", "observed information J", "expected information I"]
        return [f"The log-likelihood is {written(self.loglik, 6)}.", Table(header, rows)]


def coefficients(values: Any, p: int, name: str, dtype: type = float) -> Array:
    """Read a vector with one entry for each column of X."""
    try:
        vector: Array = np.array(values, dtype=dtype)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The {name} must hold numbers; symbols need exactly_at.") from error
    if vector.size != p or p > 1 and p not in vector.shape:
        raise ValueError(
            f"Mismatched shapes: the {name} has shape {vector.shape}, but needs one entry for "
            f"each column of X, which has {p}."
        )
    return vector.reshape(p)
