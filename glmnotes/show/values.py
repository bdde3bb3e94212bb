"""What a written expression stands for: its value, with names, derivatives and sums worked out."""

import operator
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any

import sympy as sp
from sympy.core.symbol import Str
from sympy.matrices.expressions.matexpr import MatrixElement

from .prove import binding, matrices
from .prove.calculus import integrated
from .prove.decide import limit
from .prove.functions import Smooth, with_smooth_functions
from .prove.kinds import BINDERS
from .prove.limits import Remainder, remainder
from .prove.matrices import is_general, is_matrix, scalar_if_single
from .prove.substitution import bound_letters, with_values
from .prove.sums import ARBITRARY, REMEMBERED, with_new_indices


class Notation(sp.Expr):
    """The base of the notations. Each says how it looks, and what it `stands_for`."""

    def __new__(cls, *args: Any) -> Any:
        return super().__new__(
            cls, *(Str(a) if isinstance(a, str) else sp.sympify(a) for a in args)
        )

    def _eval_is_commutative(self) -> bool:
        return not (any(map(is_matrix, sp.preorder_traversal(self))) and is_matrix(meaning(self)))

    @property
    def shown(self) -> tuple[Any, ...]:
        """The parts that appear in print."""
        return self.args


def visible(expression: Any) -> Iterator[sp.Basic]:
    """Every part of an expression that appears in print, and nothing behind a name."""
    yield expression
    if isinstance(expression, sp.IndexedBase):  # its label is not a symbol of the formula
        return
    for part in expression.shown if isinstance(expression, Notation) else expression.args:
        yield from visible(part)


def as_expression(expression: Any) -> sp.Basic:
    """Numbers, arrays and mutable matrices in SymPy's own types. Text is never parsed."""
    if isinstance(expression, sp.MatrixBase) or getattr(expression, "ndim", 0) in (1, 2):
        return sp.ImmutableMatrix(expression)
    return sp.sympify(expression, strict=True)


def meaning(expression: Any) -> Any:
    """The value as the checker takes it: each decimal is exactly the one that is printed."""
    expression = as_expression(expression)
    exact = {number: sp.Rational(str(number)) for number in expression.atoms(sp.Float)}
    return value(with_smooth_functions(_with_remainders(expression.xreplace(exact))))


def _with_remainders(expression: sp.Basic) -> sp.Basic:
    if isinstance(expression, sp.Order):
        return remainder(expression)
    if isinstance(expression, Remainder | sp.MatrixBase) or not expression.has(sp.Order):
        return expression
    return expression.func(*map(_with_remainders, expression.args))


def value(expression: Any) -> Any:
    """Work out what a written expression stands for: names, derivatives, integrals and all."""
    expression = as_expression(expression)
    if isinstance(expression, sp.MatrixBase):
        return scalar_if_single(expression.applyfunc(value))
    return scalar_if_single(_evaluated(expression))


@lru_cache(REMEMBERED)
def _evaluated(expression: sp.Basic) -> Any:
    if not expression.args or isinstance(expression, sp.MatrixSymbol | sp.IndexedBase | sp.Order):
        return expression
    if isinstance(expression, sp.MatrixBase):
        return expression.applyfunc(value)
    if isinstance(expression, sp.MatrixExpr | matrices.Element | sp.Trace | sp.Determinant):
        # Inside SymPy's own matrix expressions, a matrix with one entry must stay a matrix.
        return expression.func(*map(_evaluated, expression.args))
    if isinstance(expression, MatrixElement):
        parent, *place = map(_evaluated, expression.args)
        return matrices.element(parent, *(index + 1 for index in place))
    if isinstance(expression, BINDERS):
        expression = _over_whole_ranges(expression)
    parts = [scalar_if_single(_evaluated(part)) for part in expression.args]
    if isinstance(expression, Notation):
        return expression.stands_for(*parts)
    if expression.is_Add:
        return total(parts)
    if expression.is_Mul:
        return matrices.product(parts)
    if expression.is_Pow:
        return power(*parts)
    return _operation(expression.func, parts)


def _over_whole_ranges(binder: sp.Expr) -> sp.Expr:
    """Before its term is worked out, drop any assumption that a variable's range may break."""
    for place in reversed(range(len(binding.ranges_of(binder)))):  # inner ends hold outer variables
        variable, *written = binding.ranges_of(binder)[place]
        ends = [value(end) for end in written]
        if not variable.is_Symbol:
            raise ValueError(f"A sum, an integral or a limit must be in a symbol, not {variable}.")
        if len(ends) == 2 and binding.is_assumed_too_much(binder.func, variable, ends):
            binder = binding.rebound(binder, place, binding.ranging(binder.func, variable, ends))
    return binder


def total(terms: Sequence[Any]) -> Any:
    if len({is_matrix(term) for term in terms}) > 1:
        raise ValueError("A number is added to a matrix.")
    return reduce(operator.add, terms)


def power(base: Any, exponent: Any) -> Any:
    if is_matrix(exponent) or is_general(base) and not exponent.is_Integer:
        raise ValueError("Only whole powers of a matrix can be checked.")
    return base**exponent


def _operation(kind: Any, parts: list[Any]) -> Any:
    """Carry out a sum, a derivative, an integral or a limit, as far as can be done in general."""
    first, *rest = parts
    if isinstance(kind, sp.FunctionClass) and is_general(first):
        raise ValueError(f"The function {kind} of a matrix of any size cannot be checked.")
    if kind is sp.Sum:
        return summed(first, *rest)
    if kind is sp.Derivative:
        variables = [variable for variable, count in rest for _ in range(count)]
        return reduce(_derivative, variables, first)
    if kind is sp.Subs:
        return substitute(first, dict(zip(*rest, strict=True)), bound_letters(first))
    if kind is sp.log and isinstance(first, sp.Product) and first.function.is_positive:
        return summed(sp.log(first.function), *first.limits)
    if kind is sp.Limit:
        return limit(first, rest[0], rest[1], str(rest[2]))
    if kind is sp.Integral:
        integral = binding.with_own_variables(kind(*parts))
        return integral if first.has(Smooth, sp.Trace, sp.Determinant) else integrated(integral)
    if kind is sp.Product:
        factors = binding.with_own_variables(kind(*parts))
        return factors if first.has(*ARBITRARY) else binding.closed_form(factors)
    return kind(*parts)


def _derivative(function: Any, variable: Any) -> Any:
    """SymPy's `Derivative` in b(x) holds x fixed, where `partial` would use the chain rule."""
    if isinstance(variable, Smooth) and not matrices.has_rows(function):
        return function.diff(variable)
    return matrices.derivative(function, variable)


def substitute(expression: Any, values: Mapping[Any, Any], letters: Collection[str]) -> Any:
    """Put in all the values at once, and work out any matrices that they make."""
    result = with_values(expression, values, letters)
    return value(result) if any(map(is_matrix, values)) else result


def summed(term: Any, *limits: Any) -> Any:
    """The value of a sum of scalars or of matrices."""
    if isinstance(term, sp.MatrixBase):
        return term.applyfunc(lambda part: summed(part, *limits))
    if is_matrix(term):
        return matrices.entrywise(
            lambda a, b: summed(matrices.element(term, a, b), *limits), *term.shape
        )
    whole = sp.Sum(term, *limits)
    if _runs_over_given_entries(whole):
        index, first, last = whole.limits[0]
        return sp.Add(*(_term_at(whole.function, index, k) for k in range(first, last + 1)))
    whole = with_new_indices(whole)
    return whole if term.has(*ARBITRARY) else binding.closed_form(whole)


def _runs_over_given_entries(total: sp.Sum) -> bool:
    """Is it a single sum of known length, over the entries of matrices that are written out?"""
    (_, first, last), *outer = total.limits
    entries = total.function.atoms(matrices.Element)
    is_single = not outer and not total.function.has(sp.Sum)
    is_counted = first.is_Integer and last.is_Integer and first <= last
    are_given = entries and not any(matrices.is_general(each.args[0]) for each in entries)
    return bool(is_single and is_counted and are_given)


def _term_at(term: sp.Expr, index: sp.Symbol, number: int) -> sp.Expr:
    place = {index: sp.Integer(number)}
    entries = {
        each: matrices.element(*(part.xreplace(place) for part in each.args))
        for each in term.atoms(matrices.Element)
    }
    return term.xreplace(entries | place)
