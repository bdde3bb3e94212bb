"""Expressions that are typeset as the author wrote them, and still have a value to check."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import permutations
from typing import Any

import sympy as sp
from sympy.core.symbol import Str

from ..typeset import bracketed, tex
from .prove import matrices
from .prove.matrices import is_general, is_matrix
from .prove.moments import expected, source
from .prove.substitution import bound_letters
from .tokens import is_name, split, tokens
from .values import Notation, as_expression, meaning, substitute, total, value

_ARGUMENT = sp.Dummy("t", real=True)
_ROW = matrices.new_index()


class Written(Notation):
    """An expression that is typeset as it was written."""

    @property
    def T(self) -> "transposed":
        return transposed(self)

    # SymPy's own sums and products have no `T`, so those of two matrices stay written.
    @property
    def _op_priority(self) -> float:
        """SymPy leaves a sum or a product to the operand whose priority is higher."""
        return sp.Expr._op_priority if self.is_commutative else sp.MatrixExpr._op_priority + 1

    def __add__(self, other: Any) -> Any:
        return plus(*_terms(self), other) if _are_matrices(self, other) else super().__add__(other)

    def __radd__(self, other: Any) -> Any:
        return plus(other, self) if _are_matrices(self, other) else super().__radd__(other)

    def __sub__(self, other: Any) -> Any:
        return self + -other if _are_matrices(self, other) else super().__sub__(other)

    def __rsub__(self, other: Any) -> Any:
        return plus(other, -self) if _are_matrices(self, other) else super().__rsub__(other)

    def __mul__(self, other: Any) -> Any:
        return times(self, other) if _are_matrices(self, other) else super().__mul__(other)

    def __rmul__(self, other: Any) -> Any:
        return times(other, self) if _are_matrices(self, other) else super().__rmul__(other)

    def __matmul__(self, other: Any) -> "times":
        return times(self, other)

    def __rmatmul__(self, other: Any) -> "times":
        return times(other, self)


def _are_matrices(*operands: Any) -> bool:
    return all(
        is_matrix(each) or getattr(each, "is_commutative", None) is False for each in operands
    )


def _terms(total: Written) -> tuple[Any, ...]:
    return total.args if isinstance(total, plus) else (total,)


class _Labelled(Written):
    """Its second argument is printed as a label, which cannot follow a change of its subscript."""

    @property
    def label(self) -> str:
        raise NotImplementedError

    def shows(self, part: sp.Basic) -> bool:
        """Is this a subscript or an argument in the label, as i is in mu_i?"""
        label, wanted = tokens(self.label), tokens(tex(part))
        marks = (place for place, token in enumerate(label) if token in ("_", "("))
        starts = range(next(marks, len(label)), len(label))
        return any(label[start : start + len(wanted)] == wanted for start in starts)

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> sp.Expr | None:
        """`subs` prints the change beside the label."""
        return substituted(self, {old: new}) if self.has(old) and self.shows(old) else None

    def _xreplace(self, rule: Mapping[Any, Any]) -> tuple[Any, bool]:
        """`xreplace` must leave no trace of the old symbol, so it drops the label."""
        result, has_changed = super()._xreplace(rule)
        if has_changed and self not in rule:
            replaced = (symbol for symbol in self.free_symbols if symbol in rule)
            if any(map(self.shows, replaced)):
                return result.args[1], True
        return result, has_changed


class named(_Labelled):
    r"""``named(r"\mu", expression)`` is typeset as the name, and checked as the expression.

    A name is a letter, with any accents, subscripts, primes and plain arguments. A longer label,
    such as ``I^{-1}U``, could say anything, so a derivation that shows one is marked "not checked".
    """

    shown = ()

    @property
    def label(self) -> str:
        return str(self.args[0].name)

    @property
    def is_name(self) -> bool:
        return is_name(tokens(self.label))

    @property
    def is_sum(self) -> bool:
        return bool(split(tokens(self.label), {"+", "-"})[1])

    def _latex(self, printer: Any) -> str:
        return self.label

    def stands_for(self, _: Any, expression: Any) -> Any:
        return expression


class _Applied(_Labelled):
    is_closed = True

    @property
    def label(self) -> str:
        return str(self.args[0].label)

    @property
    def shown(self) -> tuple[Any, ...]:
        return self.args[0], *self.args[2:]

    def _latex(self, printer: Any) -> str:
        return f"{self.label}({', '.join(map(printer._print, self.args[2:]))})"

    def stands_for(self, _: Any, result: Any, *arguments: Any) -> Any:
        return result


def function(name: str, formula: Callable[..., Any]) -> Callable[..., sp.Expr]:
    """A name for a function: ``function("q", lambda d: ...)(d + v)`` is typeset as q(d + v)."""
    label = named(name, sp.Dummy())  # a second function of this name would be another thing
    return lambda *arguments: _Applied(label, formula(*arguments), *arguments)


class plus(Written):
    """A sum whose terms stay apart, and in the order given."""

    is_sum = True

    def _latex(self, printer: Any) -> str:
        return printer.total(self.args)

    def stands_for(self, *terms: Any) -> Any:
        return total(terms)


class times(Written):
    """A product whose factors stay apart, and in the order given."""

    is_product = True

    def _latex(self, printer: Any) -> str:
        return printer.product(self.args)

    def stands_for(self, *factors: Any) -> Any:
        return matrices.product(factors)


class over(Written):
    """A fraction that is not cancelled."""

    def _latex(self, printer: Any) -> str:
        return r"\frac{{{}}}{{{}}}".format(*map(printer._print, self.args))

    def stands_for(self, top: Any, bottom: Any) -> Any:
        if is_matrix(bottom):
            raise ValueError("A matrix cannot be a denominator: multiply by its power -1.")
        return top / bottom


class transposed(Written):
    """The transpose of a matrix, named or not. ``A.T`` is short for it."""

    def _latex(self, printer: Any) -> str:
        return printer.base(self.args[0]) + r"^{\mathsf T}"

    def stands_for(self, matrix: Any) -> Any:
        return matrix.T if is_matrix(matrix) else matrix


class entry(Written):
    """``entry(B, j, k)`` or ``entry(beta, j)``: one entry, counting from 1."""

    is_closed = True

    def _latex(self, printer: Any) -> str:
        matrix, indices = printer.base(self.args[0]), list(map(printer._print, self.args[1:]))
        joined = ("" if all(len(index) == 1 for index in indices) else ",").join(indices)
        return f"{bracketed(matrix) if '_' in matrix else matrix}_{{{joined}}}"

    def stands_for(self, matrix: Any, *place: Any) -> Any:
        return matrices.element(matrix, *place)


class trace(Written):
    """The trace of a matrix."""

    def _latex(self, printer: Any) -> str:
        return r"\operatorname{tr}" + bracketed(printer._print(self.args[0]))

    def stands_for(self, matrix: Any) -> Any:
        return sp.Trace(matrix) if is_general(matrix) else matrix.trace()


class partial(Written):
    """``partial(f, x, y)``: the derivative in x and then y, which may be names, entries or vectors.

    A scalar's derivative in a vector is its gradient, and a vector's is its Jacobian.
    """

    def _latex(self, printer: Any) -> str:
        function, *variables = self.args
        counts = {variable: variables.count(variable) for variable in variables}
        return printer.derivative(function, list(counts.items()), partial=True)

    def stands_for(self, function: Any, *variables: Any) -> Any:
        return reduce(matrices.derivative, variables, function)


class _Substituted(Written):
    @property
    def free_symbols(self) -> set[Any]:
        expression, old, new, _ = self.args
        return expression.free_symbols - set(old) | new.free_symbols

    def _latex(self, printer: Any) -> str:
        expression, old, new = (self.args[0], *(map(printer._print, a) for a in self.args[1:3]))
        place = r",\ ".join(f"{a} = {b}" for a, b in zip(old, new, strict=True))
        return rf"\left[{printer._print(expression)}\right]_{{{place}}}"

    def stands_for(self, expression: Any, old: Any, new: Any, letters: Any) -> Any:
        return substitute(expression, dict(zip(old, new, strict=True)), set(map(str, letters)))


def substituted(expression: Any, values: Mapping[Any, Any]) -> sp.Expr:
    """An expression with values put for some symbols, after any derivatives have been taken.

    In a sum over i, a value for ``y[i]`` is put in every row. One for ``y[1]`` is put in that row.
    """
    letters = sorted(bound_letters(as_expression(expression)))
    return _Substituted(expression, tuple(values), tuple(values.values()), (*map(Str, letters),))


class _Primed(Written):
    is_closed = True

    @property
    def free_symbols(self) -> set[Any]:
        return self.args[-1].free_symbols

    @property
    def shown(self) -> tuple[Any, ...]:
        return self.args[-1:]

    def _latex(self, printer: Any) -> str:
        call, _, order, at = self.args
        return tex(sp.Symbol(call.func.__name__)) + "'" * order + f"({printer._print(at)})"

    def stands_for(self, call: Any, variable: Any, order: Any, at: Any) -> Any:
        return call.diff(variable, order).subs(variable, at)


def prime(function: Any, at: Any, order: int = 1) -> sp.Expr:
    """``prime(b, theta, 2)`` is b''(theta), for an arbitrary function b and any expression."""
    return _Primed(function(_ARGUMENT), _ARGUMENT, order, at)


class _Expected(Written):
    is_closed = True

    @property
    def shown(self) -> tuple[Any, ...]:
        return self.args[:1]

    def _latex(self, printer: Any) -> str:
        return rf"\operatorname{{E}}\!\left[{printer._print(self.args[0])}\right]"

    def stands_for(self, expression: Any, laws: Any) -> Any:
        return expected(expression, laws)


class _Spread(_Expected):
    def _latex(self, printer: Any) -> str:
        name = "Cov" if is_matrix(meaning(self.args[0])) else "Var"
        return rf"\operatorname{{{name}}}" + bracketed(printer._print(self.args[0]))

    def stands_for(self, expression: Any, laws: Any) -> Any:
        error = expression - expected(expression, laws)
        return expected(error * error.T if is_matrix(error) else error**2, laws)


@dataclass(frozen=True)
class Expectation:
    """The operator E. Make one with `expectation`."""

    laws: tuple[tuple[Any, ...], ...]

    def __call__(self, expression: Any) -> sp.Expr:
        return _Expected(expression, self.laws)

    def variance(self, expression: Any) -> sp.Expr:
        """The variance of a scalar, or the covariance of a vector."""
        return _Spread(expression, self.laws)


def expectation(*moments: tuple[Any, ...]) -> Expectation:
    """The operator E, for independent responses each given as (symbol, mean, variance).

    The third and higher central moments may follow the variance. ``(y[i], mu[i], v[i])`` describes
    any number of independent rows, and ``(Y, mean, covariance)`` a vector. ``E(...)`` is a mean,
    and ``E.variance(...)`` a variance or covariance.

    >>> import sympy as sp
    >>> from glmnotes.show.algebra import expectation, value
    >>> y, mu = sp.symbols("y mu")
    >>> sp.expand(value(expectation((y, mu, mu, mu))(y**3)))
    mu**3 + 3*mu**2 + mu
    """
    if not all(isinstance(law, tuple | list) and len(law) >= 2 for law in moments):
        raise ValueError("Write each law in brackets of its own: expectation((y, mean, variance)).")
    return Expectation(tuple(tuple(map(as_expression, law)) for law in moments))


def laws_in(expression: sp.Basic) -> set[sp.Tuple]:
    """The variables that an expression averages over, each with its moments."""
    return {law for mean in expression.atoms(_Expected) for law in mean.args[1]}


def means_agree(parts: Iterable[sp.Basic]) -> bool:
    """Could one law be behind every mean and variance among these? They all print alike."""
    means = [part for part in parts if isinstance(part, _Expected)]
    for mean, other in permutations(means, 2):
        if mean.args[1] == other.args[1]:
            continue
        own = dict(map(_in_one_row, mean.args[1]))
        for random, moments in map(_in_one_row, other.args[1]):
            if not meaning(mean.args[0]).has(random):
                continue
            # One law may go on to higher moments than the other.
            if random not in own or any(a != b for a, b in zip(own[random], moments, strict=False)):
                return False
    return True


def _in_one_row(law: sp.Tuple) -> tuple[Any, sp.Tuple]:
    """What is random and its moments, whichever letter the law was written with."""
    variable, moments = meaning(law[0]), meaning(law[1:])
    if isinstance(variable, sp.Indexed):
        moments = moments.subs(variable.indices[0], _ROW)
    return source(variable), moments


def matrix(name: str, rows: Any, columns: Any = 1, kind: str = "any") -> named:
    """An arbitrary matrix or vector of any size. It may be "symmetric" or "positive definite"."""
    kinds = {
        "any": sp.MatrixSymbol,
        "symmetric": matrices.Symmetric,
        "positive definite": matrices.PositiveDefinite,
    }
    if kind not in kinds or kind != "any" and rows != columns:
        raise ValueError(f'The kind {kind!r} must be "any" or, if square, one of {[*kinds][1:]}.')
    symbol = kinds[kind](name, rows, columns)
    return named(tex(symbol), symbol)


def column(formula: Any, index: sp.Symbol, size: Any) -> sp.MatrixExpr:
    """The vector that holds a formula's values as its index runs from 1 to the size."""
    return matrices.entrywise(lambda a, _: value(formula).subs(index, a), size, 1, index.name)


def diagonal(formula: Any, index: sp.Symbol, size: Any) -> sp.MatrixExpr:
    """The matrix with those values on its diagonal."""
    return matrices.diagonal(lambda a: value(formula).subs(index, a), size, index.name)


def row(of: Any, index: Any) -> sp.MatrixExpr:
    """One row of a matrix, as a column: x_i, for the matrix X."""
    whole = value(of)
    return matrices.entrywise(  # it runs over the columns, so its letter must not be i
        lambda a, _: matrices.element(whole, index, a), whole.cols, 1, letter="column"
    )
