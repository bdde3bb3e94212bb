"""Matrices of any size, and their entries. Rows and columns count from 1, as in the book."""

from collections.abc import Mapping
from functools import reduce
from operator import add, mul
from typing import Any

import sympy as sp

from .functions import Smooth


def new_index(name: str = "i") -> sp.Dummy:
    """An index that no expression uses yet, so that no sum can capture it."""
    return sp.Dummy(name, integer=True, positive=True)


class Symmetric(sp.MatrixSymbol):
    """An arbitrary symmetric matrix."""

    def _eval_transpose(self) -> sp.MatrixExpr:
        return self


class PositiveDefinite(Symmetric):
    """An arbitrary symmetric, positive definite matrix."""


class Entrywise(sp.MatrixExpr):
    """``Entrywise(formula, row, column, rows, columns)``: a matrix given by its general entry."""

    @property
    def shape(self) -> tuple[Any, Any]:
        return self.args[3], self.args[4]

    @property
    def free_symbols(self) -> set[Any]:
        return super().free_symbols - set(self.args[1:3])

    def at(self, row: Any, column: Any) -> sp.Expr:
        formula, own_row, own_column = self.args[:3]
        return formula.xreplace({own_row: sp.S(row), own_column: sp.S(column)})

    def _sympystr(self, printer: Any) -> str:
        return f"[{printer._print(self.args[0])}]"

    def doit(self, **hints: Any) -> sp.MatrixExpr:
        return self


class Diagonal(sp.MatrixExpr):
    """``Diagonal(formula, row, size)``: a diagonal matrix given by its general entry."""

    @property
    def shape(self) -> tuple[Any, Any]:
        return self.args[2], self.args[2]

    @property
    def free_symbols(self) -> set[Any]:
        return super().free_symbols - {self.args[1]}

    def at(self, row: Any) -> sp.Expr:
        return self.args[0].xreplace({self.args[1]: sp.S(row)})

    def doit(self, **hints: Any) -> sp.MatrixExpr:
        return self

    def _eval_transpose(self) -> sp.MatrixExpr:
        return self


def entrywise(formula: Any, rows: Any, columns: Any, letter: str = "i") -> Entrywise:
    """The matrix whose entries are ``formula(row, column)``. `letter` names its row index."""
    row, column = new_index(letter), new_index(letter)
    general = formula(sp.S.One if rows == 1 else row, sp.S.One if columns == 1 else column)
    general = within(general, {row: rows, column: columns})
    if rows == columns:
        general = general.xreplace({Same(row, column, sp.oo): Same(row, column, rows)})
    return Entrywise(general, row, column, rows, columns)


def diagonal(formula: Any, size: Any, letter: str = "i") -> Diagonal:
    """The diagonal matrix whose entries are ``formula(row)``."""
    row = new_index(letter)
    return Diagonal(within(formula(row), {row: size}), row, size)


class Same(sp.Function):
    """``Same(a, b, size)``: Kronecker's delta, for two indices that both lie in 1, ..., size.

    The size is infinite for subscripts of data, which may be anything: y_0 and y_(n + 1) exist.
    """

    is_real = is_nonnegative = True

    @classmethod
    def eval(cls, a: Any, b: Any, size: Any) -> Any:
        if a == b:
            return sp.S.One
        if (a - b).is_nonzero:
            return sp.S.Zero
        return cls(b, a, size) if a.compare(b) > 0 else None

    def _eval_derivative(self, variable: Any) -> sp.Expr:
        return sp.S.Zero

    def _latex(self, printer: Any) -> str:
        return r"\delta_{{{},{}}}".format(*map(printer._print, self.args[:2]))


class Among(sp.Function):
    """``Among(index, size)``: 1 if the index lies in 1, ..., size, and otherwise 0."""

    is_real = is_nonnegative = True

    @classmethod
    def eval(cls, index: Any, size: Any) -> Any:
        margins = index - 1, size - index
        if any(margin.is_negative for margin in margins):
            return sp.S.Zero
        return sp.S.One if all(margin.is_nonnegative for margin in margins) else None

    def _eval_derivative(self, variable: Any) -> sp.Expr:
        return sp.S.Zero

    def _latex(self, printer: Any) -> str:
        return r"\left[1 \le {} \le {}\right]".format(*map(printer._print, self.args))


def within(expression: Any, sizes: Mapping[Any, Any]) -> sp.Expr:
    """An expression, where each of these indices is known to lie between 1 and its size."""
    indicators = sp.S(expression).atoms(Among)
    certain = (each for each in indicators if sizes.get(each.args[0]) == each.args[1])
    return sp.S(expression).xreplace(dict.fromkeys(certain, sp.S.One))


class Element(sp.Expr):
    """``Element(matrix, row, column)``: one entry, with the matrix not yet multiplied out."""

    is_commutative = is_real = True

    def __new__(cls, matrix: Any, row: Any, column: Any) -> Any:
        return super().__new__(cls, matrix, sp.S(row), sp.S(column))

    def doit(self, **hints: Any) -> sp.Expr:
        return self

    def _sympystr(self, printer: Any) -> str:
        place = self.args[1:2] if self.args[0].cols == 1 else self.args[1:]
        return f"entry({', '.join(map(printer._print, (self.args[0], *place)))})"

    def _eval_derivative(self, variable: Any) -> sp.Expr:
        matrix, row, column = self.args
        change = _derivative_of_matrix(matrix, variable)
        return sp.S.Zero if change.is_ZeroMatrix else Element(change, row, column)


class LeastMinor(sp.Expr):
    """The least principal minor of a symmetric matrix. No covariance has a negative one."""

    is_commutative = is_real = True


def is_matrix(value: Any) -> bool:
    return isinstance(value, sp.MatrixBase | sp.MatrixExpr)


def is_general(value: Any) -> bool:
    """Is it a matrix that is not written out entry by entry?"""
    return is_matrix(value) and not isinstance(value, sp.MatrixBase)


def element(matrix: Any, row: Any, column: Any = 1) -> sp.Expr:
    """An entry of any matrix."""
    if isinstance(matrix, sp.MatrixBase) and sp.S(row).is_Integer and sp.S(column).is_Integer:
        if not (1 <= row <= matrix.rows and 1 <= column <= matrix.cols):
            raise ValueError(f"A matrix of shape {matrix.shape} has no entry {row}, {column}.")
        return matrix[row - 1, column - 1]
    return Element(matrix, row, column)


def scalar_if_single(value: Any) -> Any:
    """A matrix with one entry counts as that number."""
    return element(value, 1) if is_matrix(value) and value.shape == (1, 1) else value


def product(factors: Any) -> Any:
    """Multiply from the left, so that a row times a column is a number for what follows."""
    return reduce(lambda a, b: scalar_if_single(a * b), factors)


def factors_of(matrix: sp.MatrixExpr) -> tuple[sp.Expr, list[sp.MatrixExpr]]:
    """Write a product or a whole power as a number times a list of matrices."""
    if isinstance(matrix, sp.MatMul):
        matrices = [part for part in matrix.args if is_matrix(part)]
        return sp.Mul(*[part for part in matrix.args if not is_matrix(part)]), matrices
    base, power = matrix.args
    if not power.is_Integer:
        raise ValueError(f"Only whole powers of a matrix can be checked, not {matrix}.")
    repeated = base if power >= 0 else sp.Inverse(base)
    return sp.S.One, [repeated] * abs(int(power)) or [sp.Identity(base.rows)]


def is_product(matrix: sp.MatrixExpr) -> bool:
    return isinstance(matrix, sp.MatMul | sp.MatPow) and not isinstance(matrix, sp.Inverse)


class _OfMatrix(sp.Expr):
    """A trace or a determinant while it is differentiated. SymPy would take it for a constant."""

    is_commutative = is_real = True

    def _eval_derivative(self, variable: Any) -> sp.Expr:
        (number,) = self.args
        change = _derivative_of_matrix(number.arg, variable)
        if change.is_ZeroMatrix:
            return sp.S.Zero
        if isinstance(number, sp.Trace):
            return sp.Trace(change)
        return number * sp.Trace(sp.Inverse(number.arg) * change)  # Jacobi's formula


def _derivative_of_scalar(function: sp.Expr, variable: Any) -> sp.Expr:
    if not function.has(sp.Trace, sp.Determinant):
        return function.diff(variable)
    wrapped = {number: _OfMatrix(number) for number in function.atoms(sp.Trace, sp.Determinant)}
    whole = {entry: entry for entry in function.atoms(Element)}  # these have a rule of their own
    change = function.xreplace(wrapped | whole).diff(variable)
    return change.xreplace({wrapper: number for number, wrapper in wrapped.items()})


def _derivative_of_matrix(matrix: Any, variable: Any) -> Any:
    """Differentiate in a scalar, by the rules for sums, products, transposes and inverses."""
    if not matrix.has(variable):
        return sp.ZeroMatrix(*matrix.shape)
    if isinstance(matrix, sp.MatrixBase):
        return matrix.applyfunc(lambda entry: _derivative_of_scalar(entry, variable))
    if isinstance(matrix, Entrywise):
        return entrywise(
            lambda a, b: _derivative_of_scalar(matrix.at(a, b), variable), *matrix.shape
        )
    if isinstance(matrix, Diagonal):
        return diagonal(lambda a: _derivative_of_scalar(matrix.at(a), variable), matrix.rows)
    if isinstance(matrix, sp.Transpose):
        return _derivative_of_matrix(matrix.arg, variable).T
    if isinstance(matrix, sp.Inverse):
        return -matrix * _derivative_of_matrix(matrix.arg, variable) * matrix
    if isinstance(matrix, sp.MatAdd):
        return reduce(add, (_derivative_of_matrix(term, variable) for term in matrix.args))
    if not is_product(matrix):
        raise ValueError(f"Cannot differentiate the matrix {matrix}.")
    number, factors = factors_of(matrix)
    total = _derivative_of_scalar(number, variable) * reduce(mul, factors)
    for k, factor in enumerate(factors):
        changed = [*factors[:k], _derivative_of_matrix(factor, variable), *factors[k + 1 :]]
        total += number * reduce(mul, changed)
    return total


def is_entry(expression: Any) -> bool:
    """Is it one entry of the data, or of an arbitrary vector?"""
    if isinstance(expression, Element):
        vector = expression.args[0]
        return isinstance(vector, sp.MatrixSymbol) and vector.cols == 1
    return isinstance(expression, sp.Indexed)


def entry_moves(expression: Any, entry: Any, step: Any) -> dict[Any, Any]:
    """The replacements that add a step to one entry, even where it is a term of a sum."""
    if isinstance(entry, Element):
        vector, row, _ = entry.args
        unit = entrywise(lambda a, _: Same(a, row, vector.rows), vector.rows, 1)
        return {vector: vector + step * unit}
    moves = {}
    for other in expression.atoms(sp.Indexed):
        if other.base == entry.base and other.rank == entry.rank:
            pairs = zip(other.indices, entry.indices, strict=True)
            moves[other] = other + step * sp.Mul(*[Same(a, b, sp.oo) for a, b in pairs])
    return moves


def has_rows(expression: Any) -> bool:
    """Does it hold a sum, a product or a matrix, in which an entry can enter without appearing?"""
    return bool(expression.has(sp.Sum, sp.Product, sp.MatrixExpr))


def derivative(function: Any, variable: Any) -> Any:
    """Differentiate a scalar or a matrix in a scalar, in an entry of a vector, or in a vector."""
    if is_matrix(variable):
        return _jacobian(function, variable)
    if is_entry(variable) and has_rows(function):
        step = sp.Dummy("t", real=True)
        moves = entry_moves(function, variable, step)
        back = {there: here for here, there in moves.items()}
        return derivative(function.xreplace(moves), step).xreplace(back).subs(step, 0)
    if isinstance(variable, sp.Symbol | sp.Indexed):
        rule = _derivative_of_matrix if is_matrix(function) else _derivative_of_scalar
        return rule(function, variable)
    if is_entry(variable):  # the function does not hold the vector
        return sp.S.Zero
    if isinstance(variable, Element | sp.IndexedBase) or variable.is_number:
        raise ValueError(f"Cannot differentiate in {variable}.")
    return _derivative_in_formula(function, variable)


def _derivative_in_formula(function: Any, formula: sp.Expr) -> Any:
    """Differentiate in a formula, such as the mean as a function of the linear predictor."""
    stand_in = sp.Dummy(real=True)
    through = function.xreplace({formula: stand_in})
    if all(symbol.is_integer for symbol in through.free_symbols & formula.free_symbols):
        if has_rows(through) and any(through.has(f.func) for f in formula.atoms(Smooth)):
            raise ValueError(f"Cannot differentiate in {formula}, which may be a term of a sum.")
        return derivative(through, stand_in).xreplace({stand_in: formula})  # its only way in
    if len(formula.free_symbols) != 1:
        raise ValueError(f"Cannot differentiate in {formula}, which depends on several symbols.")
    (parameter,) = formula.free_symbols  # both change with it, so the chain rule applies
    return derivative(function, parameter) / derivative(formula, parameter)


def _jacobian(function: Any, vector: Any) -> Any:
    """The gradient of a scalar, as a column; or a column's derivatives, one variable a column."""
    if isinstance(vector, sp.MatrixBase) and not is_matrix(function):
        return vector.applyfunc(lambda variable: derivative(function, variable))
    if vector.cols != 1 or is_matrix(function) and function.cols != 1:
        raise ValueError("Only a number or a column can be differentiated in a column.")
    if isinstance(vector, sp.MatrixBase):
        if is_general(function):
            raise ValueError(f"Differentiate {function} in one variable at a time.")
        return sp.ImmutableMatrix([[derivative(entry, x) for x in vector] for entry in function])
    if not is_matrix(function):
        return entrywise(lambda a, _: derivative(function, element(vector, a)), vector.rows, 1)
    return entrywise(
        lambda a, b: derivative(element(function, a), element(vector, b)),
        function.rows,
        vector.rows,
    )


def written_out(expression: sp.Expr) -> sp.Expr:
    """Write each entry of a product, and each trace, as a sum over indices."""
    if isinstance(expression, Element):
        return _entry(*expression.args)
    if isinstance(expression, sp.Trace):
        k = new_index()
        return sp.Sum(_entry(expression.arg, k, k), (k, 1, expression.arg.rows))
    if is_matrix(expression) or not expression.has(Element, sp.Trace):
        return expression
    return expression.func(*map(written_out, expression.args))


def _entry(matrix: Any, row: Any, column: Any) -> sp.Expr:
    rows, columns = matrix.shape
    if isinstance(matrix, sp.MatrixBase):
        return sum(
            written_out(entry) * Same(row, a + 1, rows) * Same(column, b + 1, columns)
            for (a, b), entry in matrix.todok().items()
        ) + sp.S.Zero  # fmt: skip
    if matrix.is_ZeroMatrix:
        return sp.S.Zero
    if matrix.is_Identity:
        return Same(row, column, rows)
    if isinstance(matrix, Entrywise):
        return written_out(matrix.at(row, column))
    if isinstance(matrix, Diagonal):
        return written_out(matrix.at(row)) * Same(row, column, rows)
    if isinstance(matrix, sp.Transpose):
        return _entry(matrix.arg, column, row)
    if isinstance(matrix, sp.MatAdd):
        return sp.Add(*[_entry(term, row, column) for term in matrix.args])
    if is_product(matrix):
        number, (first, *rest) = factors_of(matrix)
        if not rest:
            return written_out(number) * _entry(first, row, column)
        k = new_index()
        term = _entry(first, row, k) * _entry(sp.MatMul(*rest), k, column)
        return written_out(number) * sp.Sum(term, (k, 1, first.cols))
    inverted = matrix.arg if isinstance(matrix, sp.Inverse) else matrix
    if rows == columns and inverted == inverted.T:  # the average shows the symmetry to the algebra
        return (Element(matrix, row, column) + Element(matrix, column, row)) / 2
    return Element(matrix, row, column)
