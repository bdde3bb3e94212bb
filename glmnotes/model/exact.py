"""The same point as `Point`, in exact arithmetic. It needs only SymPy and NumPy."""

from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from typing import Any, NoReturn

import numpy as np
import sympy as sp
from sympy.matrices import dotprodsimp

from ..define.solving import is_short
from ..define.symbols import ETA, Y, rational
from ..typeset import marked, tex
from .errors import InvalidMean, SingularMatrix
from .model import Model
from .point import coefficients

MOST_ENTRIES = 5000  # of X; beyond this, exact arithmetic takes minutes
MOST_OPERATIONS = 150  # in an expression that `tidy` factors; a longer one would be slow
OPERATIONS_PER_TERM = 3  # an estimate, by which `tidy` passes over a long sum without counting
MOST_SIMPLIFIED = 500  # entries in the distinct rows. With more, products are left as they stand
ZERO_DIGITS = 150  # a determinant is zero if so many cancel: ten times what a float could show
NOT_FINITE = sp.oo, -sp.oo, sp.zoo, sp.nan  # zoo is what SymPy makes of 1/0
NO_STEP_RULES = "A step rule works in floats. Give it model.at(beta), not model.exactly_at(beta)."


class ExactPoint:
    """A model at exact or symbolic coefficients. Make one with `GLM.exactly_at`.

    It has a `Point`'s `beta`, `eta`, `mean`, `loglik`, `score`, `observed`, `expected` and `slope`,
    as SymPy expressions and matrices. The directions take it, but the step rules need floats.
    ℓ, U, J and I are divided by the dispersion, which may be a symbol and is usually 1.
    """

    def __init__(self, model: Model, beta: sp.Matrix, dispersion: Any) -> None:
        n, p = model.X.shape
        if n * p > MOST_ENTRIES:
            raise ValueError(f"exactly_at takes an X of at most {MOST_ENTRIES} entries; use at.")
        self.model = model
        self.beta = beta
        self.X = sp.Matrix(n, p, [rational(x) for x in model.X.dense().flat])
        self.y = exact_vector(model.y, n, "y")
        self.weights = exact_vector(model.weights, n, "weights") / rational(dispersion)
        self.eta = self.X * beta + exact_vector(model.offset, n, "offset")
        self._check_means()

    @cached_property
    def mean(self) -> sp.Matrix:
        return sp.Matrix([self._formula("mean", row) for row in range(len(self.y))])

    @cached_property
    def loglik(self) -> sp.Expr:
        return sp.Add(*self.per_row("loglik"))

    @cached_property
    def score(self) -> sp.Matrix:
        """U = Xᵀ A(y − μ)."""
        return _product(self.X, self.per_row("score"), sp.ones(self.X.rows, 1))

    @cached_property
    def observed(self) -> sp.Matrix:
        """J = Xᵀ diag(W − A′(y − μ)) X."""
        return self._information("observed")

    @cached_property
    def expected(self) -> sp.Matrix:
        """I = Xᵀ diag(W) X."""
        return self._information("expected")

    @property
    def curvature(self) -> "ExactCurvature":
        """J, ready to be inverted."""
        return ExactCurvature(self.observed, "observed information")

    @property
    def expected_curvature(self) -> "ExactCurvature":
        """I, ready to be inverted."""
        return ExactCurvature(self.expected, "expected information")

    def slope(self, direction: Any) -> sp.Expr:
        """The derivative of the log-likelihood along a direction: score . direction."""
        return tidy(self.score.dot(exact_vector(direction, len(self.beta), "direction")))

    def moved(self, change: Any) -> NoReturn:
        """Refuse a step rule, which asks first for this or for `noise`."""
        raise ValueError(NO_STEP_RULES)

    @property
    def noise(self) -> NoReturn:
        raise ValueError(NO_STEP_RULES)

    def per_row(self, name: str) -> sp.Matrix:
        """One of the model's formulas in every row, times the row's weight."""
        rows = enumerate(self.weights)
        times = _unsimplified_product if self._is_large else sp.Mul
        return sp.Matrix([0 if w == 0 else times(w, self._formula(name, row)) for row, w in rows])

    @cached_property
    def _is_large(self) -> bool:
        """Would SymPy's automatic simplification take seconds?

        It works anew on each distinct row, and is slowest with erfc, the probit link's function.
        """
        return len(set(zip(self.eta, self.y, strict=True))) * len(self.beta) > MOST_SIMPLIFIED

    def _formula(self, name: str, row: int) -> sp.Expr:
        y, formulas = self.y[row], self.model.formulas
        # A response of 0 goes in first, to remove y log(mu) even where mu = 0, and one of 1 to
        # remove (1 - y) log(1 - mu). Any other stays a symbol for now, so rows share a formula.
        general = _formula_in_eta(formulas, name, y if y in (0, 1) else Y)
        values = {Y: y, ETA: self.eta[row]}
        return _substituted(general, values) if self._is_large else general.xreplace(values)

    def _information(self, name: str) -> sp.Matrix:
        weights = self.per_row(name)
        if weights.has(*NOT_FINITE):
            raise SingularMatrix.infinite(f"{name} information")
        return _product(self.X, weights, self.X)

    def _check_means(self) -> None:
        """Raise InvalidMean if a row is out of range, or on an end where its ℓ is not finite."""
        low, high = self.model.branch.etas
        if low == -np.inf and high == np.inf:
            return
        for row in np.flatnonzero(self.model.weights).tolist():
            eta = self.eta[row]
            if not eta.is_number or low < eta < high:
                continue
            on_end = low <= eta <= high
            if on_end and not self._formula("loglik", row).has(*NOT_FINITE):
                continue
            mean = self._formula("mean", row)
            raise InvalidMean.at(
                self.model, row, float(eta), float(mean if mean.is_real else sp.nan)
            )

    def _shown(self) -> dict[str, Any]:
        matrices = {"U": self.score}
        for letter, name in [("J", "observed"), ("I", "expected")]:
            try:
                matrices[letter] = getattr(self, name)
            except SingularMatrix:  # a weight is infinite
                matrices[letter] = sp.Matrix([sp.oo])
        return {name: m[0] if m.shape == (1, 1) else m for name, m in matrices.items()}

    def __repr__(self) -> str:
        return "\n".join(f"{name} = {value}" for name, value in self._shown().items())

    def _repr_latex_(self) -> str:
        parts = (f"{name} = {tex(value)}" for name, value in self._shown().items())
        return "$$" + marked(r",\qquad ".join(parts), "computed") + "$$"


@dataclass(frozen=True)
class ExactCurvature:
    """A symmetric matrix B, with the methods of `Curvature` that the directions use."""

    matrix: sp.Matrix
    name: str

    @property
    def positive(self) -> bool:
        """Is B positive definite?"""
        answer = self.matrix.is_positive_definite
        if answer is None:
            raise ValueError(f"Whether the {self.name} is positive definite depends on symbols.")
        return bool(answer)

    def solve(self, vector: sp.Matrix) -> sp.Matrix:
        """B⁻¹ times a vector. Raises SingularMatrix if B has no inverse."""
        # The inverse is the adjugate over the determinant. Berkowitz's method finds both without
        # dividing, so SymPy need not decide whether a pivot is zero, or simplify as it goes.
        with dotprodsimp(False):
            determinant = self.matrix.det(method="berkowitz")
            adjugate = self.matrix.adjugate()
        if _vanishes(determinant):
            raise SingularMatrix.of(self.name)
        return (adjugate * vector / determinant).applyfunc(tidy)

    def shifted(self, tau: Any) -> "ExactCurvature":
        """B with tau added to every eigenvalue."""
        identity = sp.eye(self.matrix.rows)
        return ExactCurvature(self.matrix + rational(tau) * identity, "shifted information")

    def clipped(self, delta: Any) -> "ExactCurvature":
        """B with each eigenvalue below delta raised to it."""
        B = self.matrix
        if B.rows > 2 and not B.is_diagonal():  # a quadratic's roots are always simple to write
            simple_roots = sp.roots(B.charpoly(), cubics=False, quartics=False)
            if sum(simple_roots.values()) < B.rows:
                raise ValueError("These eigenvalues have no simple exact form; use at.")
        vectors, values = B.diagonalize()
        raised = sp.diag(*[sp.Max(value, rational(delta)) for value in values.diagonal()])
        matrix = (vectors * raised * vectors.inv()).applyfunc(sp.simplify)
        return ExactCurvature(matrix, "clipped information")


def exact_vector(values: Any, p: int, name: str) -> sp.Matrix:
    """Read numbers and expressions as an exact column."""
    return sp.Matrix([rational(value) for value in coefficients(values, p, name, object)])


def tidy(expression: sp.Expr) -> sp.Expr:
    """Factor an expression if that is quick."""
    if expression.is_Atom or OPERATIONS_PER_TERM * len(expression.args) > MOST_OPERATIONS:
        return expression
    for exponential in expression.atoms(sp.exp):
        for term in sp.Add.make_args(exponential.exp):
            rate, _ = term.as_coeff_Mul()
            if not is_short(rate):  # SymPy takes exp(617/5000) for a 617th power of exp(1/5000)
                return expression
    return sp.factor(expression) if sp.count_ops(expression) < MOST_OPERATIONS else expression


@cache
def _formula_in_eta(formulas: Any, name: str, y: sp.Expr) -> sp.Expr:
    """A formula with η still a symbol, built once for all the rows."""
    return formulas.exact(name, y)


def _substituted(formula: sp.Expr, values: dict[sp.Expr, sp.Expr]) -> sp.Expr:
    """As `xreplace`, but erfc, and arithmetic on terms such as exp(1/3), are not simplified.

    `values` starts with those of the symbols. It gains each part of the formula that is worked
    out, so that a part which occurs twice is done once.
    """
    if formula in values:
        return values[formula]
    if formula.is_Atom:
        return formula
    parts = [_substituted(part, values) for part in formula.args]
    is_arithmetic = formula.is_Add or formula.is_Mul or formula.is_Pow
    is_slow = formula.func is sp.erfc or (is_arithmetic and any(map(_has_function, parts)))
    if is_slow and sp.S.Zero not in parts:  # a zero is let through, to remove what it multiplies
        values[formula] = formula.func(*parts, evaluate=False)
    else:
        values[formula] = formula.func(*parts)
    return values[formula]


def _has_function(expression: sp.Expr) -> bool:
    return bool(expression.is_Function or any(map(_has_function, expression.args)))


def _unsimplified_product(number: sp.Expr, expression: sp.Expr) -> sp.Expr:
    """number × expression, left as written: SymPy would examine and rearrange every factor."""
    if number is sp.S.Zero or expression.is_Number:
        return number * expression
    return sp.Mul(number, expression, evaluate=False)


def _product(X: sp.Matrix, weights: sp.Matrix, Z: sp.Matrix) -> sp.Matrix:
    """Xᵀ diag(weights) Z for rational X and Z, in a time that is about linear in the rows.

    Each weight is a fraction times some expression, and the rows that share an expression are
    summed first, as Python's fractions. SymPy would reduce a long fraction after every addition.
    """
    rows_with = defaultdict(list)
    for x, weight, z in zip(X.tolist(), weights, Z.tolist(), strict=True):
        number, expression = weight.as_coeff_Mul(rational=True)
        scaled = [Fraction(number) * Fraction(entry) for entry in x]
        rows_with[expression].append((scaled, [Fraction(entry) for entry in z]))
    is_large = len(rows_with) * X.cols > MOST_SIMPLIFIED
    times = _unsimplified_product if is_large else sp.Mul

    @cache
    def entry(j: int, k: int) -> sp.Expr:
        terms = []
        for expression, rows in rows_with.items():
            if total := sum(x[j] * z[k] for x, z in rows):
                terms.append(times(sp.Rational(*total.as_integer_ratio()), expression))
        return sp.Add(*terms, evaluate=False) if is_large else tidy(sp.Add(*terms))

    if Z is X:  # the product is symmetric
        return sp.Matrix(X.cols, X.cols, lambda j, k: entry(min(j, k), max(j, k)))
    return sp.Matrix(X.cols, Z.cols, entry)


def _vanishes(expression: sp.Expr) -> bool:
    """Is it zero? A proof can take for ever, so try many digits at one arbitrary point."""
    # Each symbol gets a different fraction, of a kind that is unlikely to be a root by chance.
    symbols = sorted(expression.free_symbols, key=str)
    arbitrary = {symbol: sp.Rational(37, 101 + 2 * k) for k, symbol in enumerate(symbols)}
    value = expression.subs(arbitrary)
    if value == 0:
        return True
    if not value.is_number or value.has(*NOT_FINITE):
        return False
    # SymPy raises its working precision until it has 15 sure digits, or reaches `maxn`. If terms
    # still cancel there, it returns a number with no sure digit, which it calls not comparable.
    # The arbitrary point may lie outside the model's range, so the value can be complex.
    parts = value.evalf(15, maxn=ZERO_DIGITS).as_real_imag()
    return not any(part != 0 and part.is_comparable for part in parts)
