"""Random points at which to test a claim. They can show that it is false, and never that it holds.

Arithmetic is exact, and a point is used only if it meets every assumption and hypothesis.
"""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, combinations, product
from typing import Any

import sympy as sp
from sympy.core.assumptions import check_assumptions
from sympy.core.evalf import PrecisionExhausted
from sympy.matrices.exceptions import NonInvertibleMatrixError
from sympy.solvers.solveset import NonlinearError

from .claims import Relation
from .functions import Smooth
from .kinds import BINDERS, is_pointwise
from .matrices import (
    Diagonal,
    Element,
    Entrywise,
    LeastMinor,
    PositiveDefinite,
    Same,
    Symmetric,
    factors_of,
    is_general,
    is_matrix,
    is_product,
)
from .rows import row_indices, sides_of, sizes, subscripts
from .sums import ARBITRARY

POINTS = 20  # the first half have everyday values; the rest try zero, corners and far values
DRAWS = 60  # attempts at a value that meets a symbol's assumptions
LARGEST_SIZE = 3  # of a matrix or a sum: enough for products not to commute
# To see whether a side is ever defined, sizes are tried up to this: X'X has no inverse unless
# n is at least p. Exact inverses of larger matrices are slow.
ROOMY_SIZE = 12
LONGEST_SUM = 200  # terms that are worth adding one by one
DEGREE = 5  # of the polynomial that stands for an arbitrary function: b'''' must still vary
DIGITS = 30  # a number is not zero if this many digits agree with twice as many
FLOAT_ERROR = 1e-12  # a gap below this share of the sides may come from a decimal's rounding
_OWN_KINDS = Element, Same, LeastMinor, Smooth, sp.Trace, sp.Determinant


class Undefined(Exception):
    """An expression has no value at a point: it divides by zero, say."""


class NoSuchEntry(Undefined):
    """An index lies outside its matrix."""


class Unknown(Exception):
    """An expression's value at a point cannot be computed with certainty."""


class NotReal(Unknown):
    """A real function is taken outside its domain, as in log(-1). That refutes nothing."""


class Unresolved(Unknown):
    """A number is zero to every digit that was computed."""


def sign_of(number: sp.Expr) -> Any:
    """-1, 0 or 1; or sympy.I for a number that is not real."""
    if number.has(sp.nan, sp.zoo):
        raise Undefined
    if number.is_Rational or number in (sp.oo, -sp.oo):
        return sp.sign(number)
    try:
        rough, fine = (number.evalf(digits, strict=True) for digits in (DIGITS, 2 * DIGITS))
    except (PrecisionExhausted, ValueError) as error:  # its message can have too many digits
        raise Unresolved from error
    if not all(part.is_Float or part == 0 for part in fine.as_real_imag()):
        raise Unknown
    if not abs(rough - fine) < abs(fine) / 10 ** (DIGITS // 2):
        raise Unresolved
    return sp.sign(fine) if fine.is_real else sp.I


def _seems_zero(number: sp.Expr) -> bool:
    try:
        return bool(sign_of(number) == 0)
    except Unresolved:
        return True


def _least_minor(matrix: sp.MatrixBase) -> sp.Expr:
    if not all(entry.is_Rational for entry in matrix):
        raise Unknown
    orders = range(1, matrix.rows + 1)
    choices = (list(rows) for order in orders for rows in combinations(range(matrix.rows), order))
    return min(matrix[rows, rows].det() for rows in choices)


def _leaves_the_reals(parts: Sequence[Any], value: sp.Expr) -> bool:
    """Has a function of real numbers given a number that is not real?"""
    if not value.is_number or value.is_extended_real:
        return False
    return all(part.is_extended_real for part in parts) and sign_of(value) == sp.I


class Point:
    """Values for the symbols, matrices and functions of a claim, each drawn when first needed."""

    def __init__(self, seed: int, claim: Relation, given: Sequence[Relation], largest: int) -> None:
        self.largest = largest  # of the sizes
        self.draw, self.unusual, self.given = random.Random(seed), 2 * seed >= POINTS, given
        self.values: dict[Any, Any] = {}
        self.remembered: dict[Any, Any] = {}  # what expressions came to, at these values
        whole = sides_of(claim, *given)
        self.landmarks = sorted(whole.atoms(sp.Rational) | {sp.S.Zero}, key=abs)
        beyond = abs(self.landmarks[-1]) + 1  # past any corner that a number in the claim makes
        self.first_try = {POINTS - 3: 0, POINTS - 2: beyond, POINTS - 1: -beyond}.get(seed)
        self.sizes, self.rows = sizes(whole), row_indices(claim, given)
        self.indices = sp.Tuple(*[entry.args[1:] for entry in whole.atoms(Element)]).free_symbols
        self.indices |= self.rows

    def _number(self) -> sp.Rational:
        everyday = sp.Rational(self.draw.randint(-30, 30), 10)
        if not self.unusual:
            return everyday or sp.S.Half
        landmark = self.draw.choice(self.landmarks) * self.draw.choice([-1, 1])
        return self.draw.choice([landmark, landmark + everyday, 10 * everyday, everyday / 10])

    def _scalar(self, symbol: Any) -> sp.Expr:
        bounds = [r for r in self.given if r.sign != "=" and r.gap.free_symbols == {symbol}]
        ends = [side for r in bounds for side in (r.left, r.right) if side.is_Rational]
        for attempt in range(DRAWS):
            value = self._number() if attempt or self.first_try is None else sp.S(self.first_try)
            if ends and self.draw.random() < 0.5:  # between the ends of a range, or next to one
                share = sp.Rational(self.draw.randint(1, 9), 10)
                value = min(ends) + share * (max(ends) - min(ends) or value)
            if symbol in self.sizes or symbol in self.indices:
                largest = self.largest if symbol in self.sizes else LARGEST_SIZE - 1
                value = sp.Integer(self.draw.randint(1 if self.unusual else largest - 1, largest))
                value += min(ends, default=0) // 1
            elif symbol.is_integer:
                value = sp.floor(value if ends else 2 * value)
            self._set(symbol, value)
            with suppress(Undefined, NotReal):
                if self._allowed(symbol) and all(map(self.satisfies, bounds)):
                    return value
        raise Unknown

    def _matrix(self, symbol: sp.MatrixSymbol) -> sp.ImmutableMatrix:
        rows, columns = map(self.at, symbol.shape)
        matrix = sp.ImmutableMatrix(rows, columns, lambda a, b: self.draw.randint(-4, 4) or 5)
        if isinstance(symbol, PositiveDefinite):
            return matrix * matrix.T + sp.eye(rows)
        return matrix + matrix.T if isinstance(symbol, Symmetric) else matrix

    def _function(self, call: Smooth) -> sp.Lambda:
        variables = sp.symbols(f"t:{len(call.args)}", real=True)
        if len(variables) == 1:
            variables = (sp.Symbol("t", real=True),)
        polynomial = sp.S.Zero
        for power in range(DEGREE + 1):
            line = sum(self.draw.randint(1, 3) * variable for variable in variables)
            polynomial += (self.draw.randint(-4, 4) or 5) * line**power / sp.factorial(power)
        if call.original.default_assumptions.get("nonnegative"):
            polynomial = 1 + polynomial**2
        return sp.Lambda(variables, polynomial)

    def _allowed(self, key: Any) -> bool:
        """Does a drawn value meet the assumptions of its symbol?"""
        value = self.values[key]
        if isinstance(key, PositiveDefinite):
            return bool(value.is_symmetric() and value.is_positive_definite)
        if is_matrix(key):
            return not isinstance(key, Symmetric) or bool(value.is_symmetric())
        if isinstance(value, sp.Lambda):
            return True  # each of its values is checked as it is used
        return bool(check_assumptions(value, **key.assumptions0) and value.is_real)

    def _drawn(self, key: Any, draw: Any, argument: Any) -> Any:
        if key not in self.values:
            self.values[key] = draw(argument)
        return self.values[key]

    def at(self, expression: Any) -> Any:
        """The exact value of a scalar or a matrix."""
        if isinstance(expression, sp.MatrixBase | sp.Symbol | sp.MatrixSymbol | sp.Indexed):
            return self._worked_out(expression)
        if expression not in self.remembered:
            self.remembered[expression] = self._worked_out(expression)
        return self.remembered[expression]

    def _set(self, key: Any, value: Any) -> None:
        if key in self.values:
            self.remembered.clear()
        self.values[key] = value

    def _worked_out(self, expression: Any) -> Any:
        if isinstance(expression, sp.MatrixBase):
            return sp.ImmutableMatrix(expression).applyfunc(self.at)
        if is_general(expression):
            return self._general_matrix(expression)
        if isinstance(expression, sp.Indexed):
            expression = expression.base[tuple(map(self.at, expression.indices))]
        if isinstance(expression, sp.Symbol | sp.Indexed):
            return self._drawn(expression, self._scalar, expression)
        if isinstance(expression, sp.Sum | sp.Product):
            return self._sum_or_product(expression)
        if isinstance(expression, sp.Piecewise):
            for value, condition in expression.args:
                if (holds := self.at(condition)) not in (sp.true, sp.false):
                    raise Unknown
                if holds:
                    return self.at(value)
            raise Undefined
        if not expression.args:
            return expression
        if not (is_pointwise(expression) or isinstance(expression, _OWN_KINDS)):
            raise Unknown  # an integral that SymPy could not do, say: quadrature could mislead
        return self._applied(expression, [self.at(part) for part in expression.args])

    def _applied(self, expression: Any, parts: list[Any]) -> Any:
        if isinstance(expression, Element):
            matrix, row, column = parts
            if row not in range(1, matrix.rows + 1) or column not in range(1, matrix.cols + 1):
                raise NoSuchEntry
            return matrix[row - 1, column - 1]
        if isinstance(expression, Same):
            *indices, size = parts
            if size != sp.oo and not all(1 <= index <= size for index in indices):
                raise NoSuchEntry
        if isinstance(expression, LeastMinor):
            return _least_minor(*parts)
        if isinstance(expression, Smooth):
            function = self._drawn(expression.original, self._function, expression)
            derivative = function.expr.diff(
                *zip(function.variables, expression.orders, strict=True)
            )
            value = derivative.xreplace(dict(zip(function.variables, parts, strict=True)))
            facts = {} if any(expression.orders) else expression.original.default_assumptions
            if value.is_number and not check_assumptions(value, **facts):
                raise Unknown
            return value
        divides = expression.is_Pow and parts[1].is_negative or isinstance(expression, sp.log)
        if divides and parts[0].is_number and _seems_zero(parts[0]):
            raise Undefined
        try:
            value = expression.func(*parts)
        except (TypeError, ValueError) as error:  # the larger of two complex numbers, say
            raise Undefined from error
        if value.has(sp.nan, sp.zoo):
            raise Undefined
        if isinstance(expression, sp.Pow | sp.Function) and _leaves_the_reals(parts, value):
            raise NotReal
        return value.doit() if isinstance(value, sp.Trace | sp.Determinant) else value

    def _sum_or_product(self, total: sp.Sum | sp.Product) -> sp.Expr:
        *inner, (index, first, last) = total.limits
        term = total.func(total.function, *inner) if inner else total.function
        first, last = self.at(first), self.at(last)
        is_series = isinstance(total, sp.Sum) and last == sp.oo and not term.has(*BINDERS)
        if is_series and not total.has(*ARBITRARY):  # it may have a closed form at these values
            values = {symbol: self.at(symbol) for symbol in total.free_symbols}
            if not (summed := sp.simplify(total.subs(values)).doit()).has(sp.Sum):
                return summed
        if not (first.is_Integer and last.is_Integer and -1 <= last - first < LONGEST_SUM):
            raise Unknown
        terms = [self.at(term.subs(index, k)) for k in range(first, last + 1)]
        return sp.Add(*terms) if isinstance(total, sp.Sum) else sp.Mul(*terms)

    def _general_matrix(self, matrix: sp.MatrixExpr) -> sp.ImmutableMatrix:
        rows, columns = map(self.at, matrix.shape)
        if isinstance(matrix, sp.MatrixSymbol):
            return self._drawn(matrix, self._matrix, matrix)
        if matrix.is_Identity or matrix.is_ZeroMatrix:
            return sp.ImmutableMatrix(sp.eye(rows, columns) * int(bool(matrix.is_Identity)))
        if isinstance(matrix, Entrywise):
            return self.at(sp.Matrix(rows, columns, lambda a, b: matrix.at(a + 1, b + 1)))
        if isinstance(matrix, Diagonal):
            return sp.ImmutableMatrix.diag([self.at(matrix.at(a + 1)) for a in range(rows)])
        if isinstance(matrix, sp.Transpose):
            return self.at(matrix.arg).T
        if isinstance(matrix, sp.Inverse):
            inverted = self.at(matrix.arg)
            if not all(entry.is_Rational for entry in inverted):
                raise Unknown
            try:
                return inverted.inv()
            except NonInvertibleMatrixError as error:
                raise Undefined from error
        if isinstance(matrix, sp.MatAdd):
            return sum(map(self.at, matrix.args), sp.ImmutableMatrix.zeros(rows, columns))
        if not is_product(matrix):
            raise Unknown
        number, factors = factors_of(matrix)
        return sp.prod(map(self.at, factors), start=self.at(number))

    def _gaps(self, relation: Relation) -> list[sp.Expr]:
        left, right = self.at(relation.left), self.at(relation.right)
        gap = Relation(left, relation.sign, right).gap
        return list(gap) if is_matrix(gap) else [sp.S.Zero if left == right else gap]

    def satisfies(self, relation: Relation) -> bool:
        signs = {sign_of(gap) for gap in self._gaps(relation)}
        if relation.sign in ("=", "!="):
            return (signs <= {0}) == (relation.sign == "=")
        if sp.I in signs:
            raise Undefined
        return signs <= ({1} if relation.strict else {0, 1})

    def meet_hypotheses(self) -> None:
        """Change values until every hypothesis holds, in every row; or raise `Unknown`."""
        rows = self._rows_in_use()
        every = [case for relation in self.given for case in self._in_every_row(relation, rows)]
        equations = [relation for relation in every if relation.sign == "="]
        for count, equation in enumerate(equations, 1):
            if not self.satisfies(equation):
                unknowns = [key for key in self.values if isinstance(key, sp.Expr)]
                self.draw.shuffle(unknowns)
                any(self._solve_for(key, equations[:count]) for key in unknowns)
        if not all(map(self.satisfies, every)):
            raise Unknown

    def _rows_in_use(self) -> list[Any]:
        """The first few rows, and any others that a value has been drawn for, such as row 0."""
        rows = set(sp.Range(1, LARGEST_SIZE + 1))
        for key, value in self.values.items():
            if isinstance(key, sp.Indexed):
                rows |= set(key.indices)
            elif is_matrix(key):
                rows |= set(sp.Range(1, max(value.shape) + 1))
            elif key in self.indices:
                rows.add(value)
        return sorted(rows)

    def _in_every_row(self, relation: Relation, rows: Sequence[Any]) -> Iterator[Relation]:
        indices = sorted(subscripts(sides_of(relation)) - self.sizes, key=str)
        for chosen in product(rows, repeat=len(indices)):
            place = list(zip(indices, chosen, strict=True))
            case = Relation(relation.left.subs(place), relation.sign, relation.right.subs(place))
            with suppress(*([NoSuchEntry] if indices else [])):  # the matrix has fewer rows
                self._gaps(case)
                yield case

    def has_rows_in_range(self) -> bool:
        """Is each free subscript one of the rows, whichever size counts them?"""
        rows = [self.values[index] for index in self.rows & set(self.values)]
        counts = [self.values[size] for size in self.sizes & set(self.values)]
        return all(row <= count for row, count in product(rows, counts))

    def _solve_for(self, key: Any, equations: Sequence[Relation]) -> bool:
        """Give one symbol a value that solves the equations, if they are linear in it."""
        if key in self.sizes or key in self.indices:
            return False
        before = self.values[key]
        unknowns = sp.symbols(f"u:{len(before) if is_matrix(key) else 1}", cls=sp.Dummy, real=True)
        general = sp.ImmutableMatrix(*before.shape, unknowns) if is_matrix(key) else unknowns[0]
        self._set(key, general)
        with suppress(NonlinearError, Undefined, Unknown):
            gaps = [gap for equation in equations for gap in self._gaps(equation)]
            gaps += list(general - general.T) if isinstance(key, Symmetric) else []
            for solution in sp.linsolve(gaps, unknowns):
                free = {unknown: self._number() for unknown in unknowns}
                solved = general.xreplace(dict(zip(unknowns, solution, strict=True)))
                self._set(key, solved.xreplace(free))
                if self._allowed(key):
                    return True
        self._set(key, before)
        return False


@dataclass(frozen=True)
class Counterexample:
    """Values at which a claim fails, and its two sides there."""

    values: dict[Any, Any]
    left: Any
    right: Any


def points(
    claim: Relation, given: Sequence[Relation], largest: int = LARGEST_SIZE
) -> Iterator[Point]:
    """Points that meet the hypotheses."""
    for seed in range(POINTS):
        point = Point(seed, claim, given, largest)
        with suppress(Undefined, Unknown):
            point.meet_hypotheses()
            yield point


def nowhere_defined(claim: Relation, given: Sequence[Relation]) -> bool:
    """Does a side have no value at any point tried? Anything at all could be proved of 0/0."""
    small, roomy = (points(claim, given, largest) for largest in (LARGEST_SIZE, ROOMY_SIZE))
    if (first := next(small, None)) is None:  # no point meets the hypotheses
        return False
    for point in chain([first], small, roomy):
        try:
            point.at(claim.left), point.at(claim.right)
        except Undefined:
            continue
        except Unknown:
            pass
        return False
    return True


def counterexample(
    claim: Relation, given: Sequence[Relation], rounded: bool = False
) -> Counterexample | None:
    """Look for a point at which the claim fails. `rounded` says that it held decimals."""
    for point in points(claim, given):
        with suppress(Undefined, Unknown):
            if point.satisfies(claim):
                continue
            point.meet_hypotheses()  # again, in any further rows that the claim has reached
            if point.satisfies(claim) or not point.has_rows_in_range():
                continue
            left, right = point.at(claim.left), point.at(claim.right)
            if not (rounded and _nearly_equal(left, right)):
                values = sorted(point.values.items(), key=lambda pair: str(pair[0]))
                return Counterexample(dict(values), left, right)
    return None


def _nearly_equal(left: Any, right: Any) -> bool:
    pairs = zip(left, right, strict=True) if is_matrix(left) else [(left, right)]
    return all(abs(a - b).evalf(DIGITS) <= FLOAT_ERROR * abs(a).evalf(DIGITS) for a, b in pairs)
