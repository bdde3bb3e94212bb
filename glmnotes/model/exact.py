"""The same point as `Point`, in exact arithmetic."""

from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from sympy.matrices import dotprodsimp

from ..define.symbols import rational
from ..typeset import tex
from .model import Model
from .point import InvalidMean, SingularMatrix, coefficients

MOST_ENTRIES = 5000  # of X; beyond this, exact arithmetic takes minutes


def exact_vector(values: Any, p: int, name: str) -> sp.Matrix:
    """Read numbers and expressions as an exact column."""
    return sp.Matrix([rational(value) for value in coefficients(values, p, name, object)])


def tidy(expression: sp.Expr) -> sp.Expr:
    """Factor an expression if that is quick. SymPy takes exp(617/5000) for a 617th power."""
    powers = (
        term.as_coeff_Mul()[0] for e in expression.atoms(sp.exp) for term in sp.Add.make_args(e.exp)
    )
    simple = all(abs(power.p) * power.q <= 12 for power in powers)
    return sp.factor(expression) if simple and 0 < sp.count_ops(expression) < 150 else expression


class ExactPoint:
    """A model at exact or symbolic coefficients. Make one with `GLM.exactly_at`.

    It has the attributes of a `Point`, as SymPy expressions and matrices.
    """

    def __init__(self, model: Model, beta: sp.Matrix, dispersion: Any) -> None:
        if model.X.size > MOST_ENTRIES:
            raise ValueError(f"exactly_at takes an X of at most {MOST_ENTRIES} entries; use at.")
        self.model, self.beta, (n, p) = model, beta, model.X.shape
        self.X = sp.Matrix(n, p, [rational(x) for x in model.X.flat])
        self.y = exact_vector(model.y, n, "y")
        self.weights = exact_vector(model.weights, n, "weights") / rational(dispersion)
        self.eta = self.X * beta + exact_vector(model.offset, n, "offset")
        self.mean = self.eta.applyfunc(lambda eta: model.formulas.exact("mean", eta=eta))
        (low, high), self._logliks = model.branch.etas, self.per_row("loglik")
        for k in np.flatnonzero(model.weights):
            eta, infinite = self.eta[k], self._logliks[k].has(sp.nan, sp.zoo, sp.oo, -sp.oo)
            if eta.is_number and (infinite or not low <= eta <= high):
                mean = float(self.mean[k]) if self.mean[k].is_real else np.nan
                raise InvalidMean.at(model, k, float(eta), mean)

    def per_row(self, name: str) -> sp.Matrix:
        """One of the model's formulas in every row, times the row's weight."""
        rows = zip(self.weights, self.y, self.eta, strict=True)
        return sp.Matrix([w and w * self.model.formulas.exact(name, y, eta) for w, y, eta in rows])

    def _information(self, name: str) -> sp.Matrix:
        if (weights := self.per_row(name)).has(sp.zoo, sp.nan):
            raise SingularMatrix.of(f"{name} information", "infinite (a mean is on its edge)")
        return (self.X.T * sp.diag(*weights) * self.X).applyfunc(tidy)

    @cached_property
    def loglik(self) -> sp.Expr:
        return sp.Add(*self._logliks)

    @cached_property
    def score(self) -> sp.Matrix:
        return (self.X.T * self.per_row("score")).applyfunc(tidy)

    @cached_property
    def observed(self) -> sp.Matrix:
        return self._information("observed")

    @cached_property
    def expected(self) -> sp.Matrix:
        return self._information("expected")

    def slope(self, direction: Any) -> sp.Expr:
        """The derivative of the log-likelihood along a direction: score . direction."""
        return tidy(self.score.dot(exact_vector(direction, len(self.beta), "direction")))

    def solve(self, matrix: sp.Matrix, name: str) -> sp.Matrix:
        """The direction that a curvature matrix gives: its inverse times the score."""
        with dotprodsimp(False):
            determinant, adjugate = matrix.det(method="berkowitz"), matrix.adjugate()
        # Proving that an expression is zero can take for ever; 150 digits at one point do not.
        symbols = sorted(determinant.free_symbols, key=str)
        probe = determinant.subs({x: sp.Rational(37, 101 + 2 * k) for k, x in enumerate(symbols)})
        if probe.is_number and not probe.evalf(15, maxn=150).is_comparable or probe == 0:
            raise SingularMatrix.of(name)
        return (adjugate * self.score / determinant).applyfunc(tidy)

    def identity(self) -> sp.Matrix:
        """The identity matrix of the size of the information."""
        return sp.eye(len(self.beta))

    def raised_to(self, floor: Any) -> sp.Matrix:
        """The observed information, with each eigenvalue below the floor raised to it."""
        p, J = len(self.beta), self.observed
        simple = p <= 2 or J.is_diagonal()
        if not simple and sum(sp.roots(J.charpoly(), cubics=False, quartics=False).values()) < p:
            raise ValueError("These eigenvalues have no simple exact form; use at.")
        vectors, values = self.observed.diagonalize()
        raised = sp.diag(*[sp.Max(value, floor) for value in values.diagonal()])
        return (vectors * raised * vectors.inv()).applyfunc(sp.simplify)

    def _shown(self) -> dict[str, Any]:
        shown = {"U": self.score, "J": self.observed}
        finite = not self.per_row("expected").has(sp.zoo, sp.nan)
        shown["I"] = self.expected if finite else sp.oo
        return {k: v[0] if getattr(v, "shape", 0) == (1, 1) else v for k, v in shown.items()}

    def __repr__(self) -> str:
        return "\n".join(f"{name} = {value}" for name, value in self._shown().items())

    def _repr_latex_(self) -> str:
        parts = (f"{name} = {tex(value)}" for name, value in self._shown().items())
        return "$$" + r",\qquad ".join(parts) + "$$"
