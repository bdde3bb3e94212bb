"""Proofs about ordinary expressions in symbols: that one is zero, or has a sign, on a range."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sympy as sp

from ...define.solving import LARGEST_DEGREE
from .calculus import concrete_limit
from .claims import Relation

MOST_CASES = 40  # values of an integer that are worth trying one by one
_UNDECIDED = sp.Limit, sp.Integral  # `simplify` would evaluate them with no safeguard
CORNERS = sp.Abs, sp.Max, sp.Min, sp.sign, sp.floor, sp.ceiling, sp.Piecewise, sp.Heaviside


@dataclass(frozen=True)
class Bound:
    """One end of a symbol's range."""

    value: sp.Expr
    closed: bool


def cancels(expression: sp.Expr) -> bool:
    """Is it zero by the rules of fractions alone?"""
    return bool(expression == 0 or sp.expand(sp.numer(sp.together(expression))) == 0)


def is_zero(expression: sp.Expr, given: Sequence[Relation]) -> bool:
    """Can SymPy reduce it to zero, wherever the inequalities hold?"""
    for case in _cases(expression, given):
        factored = case.replace(sp.log, lambda x: sp.log(sp.factor(x)))
        factored = factored.replace(_is_root, lambda x: sp.factor(x.base) ** x.exp)
        case = sp.expand_log(factored)
        if not (cancels(case) or sp.simplify(case) == 0 or cancels(_in_gamma_and_exp(case))):
            return False
    return True


def _settled(expression: sp.Expr) -> sp.Expr:
    """Use the range in conditions and limits, and hide from SymPy whatever is still open."""
    expression = expression.replace(sp.GreaterThan, lambda a, b: sp.factor(a - b) >= 0)
    expression = expression.replace(sp.Limit, concrete_limit)
    expression = expression.xreplace({part: sp.Dummy() for part in expression.atoms(*_UNDECIDED)})
    return _without_high_roots(expression)


def _without_high_roots(expression: sp.Expr) -> sp.Expr:
    """Write x**1.43 as x**(1 + a), for any positive a. SymPy is lost in a hundredth root."""
    fractions: dict[sp.Expr, sp.Dummy] = {}

    def hidden(power: sp.Expr) -> sp.Expr:
        number, rest = power.exp.as_coeff_Mul()
        if not (number.is_Rational and number.denominator > LARGEST_DEGREE):
            return power
        whole, fraction = divmod(abs(number), 1)
        size = whole + fractions.setdefault(fraction, sp.Dummy(positive=True))
        return power.base ** (sp.sign(number) * size * rest)

    return expression.replace(lambda part: isinstance(part, sp.Pow | sp.exp), hidden)


def _is_root(part: sp.Basic) -> bool:
    return bool(part.is_Pow and not part.exp.is_integer)


def _in_gamma_and_exp(expression: sp.Expr) -> sp.Expr:
    """Use Gamma(x + 1) = x Gamma(x), the like rule for psi, and exponentials for tanh and kin."""
    expression = expression.rewrite([sp.factorial, sp.binomial], sp.gamma)
    return sp.expand_func(expression.rewrite([sp.sinh, sp.cosh, sp.tanh], sp.exp))


def has_sign(expression: sp.Expr, strict: bool, given: Sequence[Relation] = ()) -> bool:
    """Is it positive (or, if not `strict`, never negative), wherever the inequalities hold?"""
    return all(
        _plainly_signed(case, strict) or _signed_by_calculus(case, strict)
        for case in _cases(expression, given)
    )


def _plainly_signed(expression: sp.Expr, strict: bool) -> bool:
    """SymPy knows the signs of squares, exponentials, and their sums and products."""
    if expression.has(sp.nan, sp.zoo):
        return False
    for rewrite in (sp.S, sp.together, sp.factor, sp.expand, sp.simplify):
        form = rewrite(expression)
        if form.is_extended_positive if strict else form.is_extended_nonnegative:
            return True
    return False


def _signed_by_calculus(expression: sp.Expr, strict: bool) -> bool:
    """A smooth function of one variable is least at an end, or where its derivative is zero."""
    if len(expression.free_symbols) != 1 or expression.has(*CORNERS):
        return False
    (x,) = expression.free_symbols
    if not x.is_real:
        return False
    if x.is_nonpositive:
        return _signed_by_calculus(expression.subs(x, -sp.Dummy(nonnegative=True)), strict)
    low = sp.S.Zero if x.is_nonnegative else -sp.oo
    domain = sp.Interval(low, sp.oo, left_open=not x.is_nonnegative or bool(x.is_positive))
    with suppress(NotImplementedError, TypeError, ValueError):
        if sp.calculus.util.continuous_domain(expression, x, domain) != domain:
            return False
        stationary = sp.solveset(sp.factor(expression.diff(x)), x, domain)
        if isinstance(stationary, sp.FiniteSet) or stationary is sp.EmptySet:
            inner = [*stationary, *([] if domain.left_open else [low])]
            ends = [sp.limit(expression, x, low), sp.limit(expression, x, sp.oo)]
            least = [_plainly_signed(expression.subs(x, point), strict) for point in inner]
            return all(least) and all(end.is_extended_nonnegative for end in ends)
    return False


def _cases(expression: sp.Expr, given: Sequence[Relation]) -> Iterator[sp.Expr]:
    """Build the inequalities into the expression: for x > 2, put x = 2 + t with t positive."""
    for relation in given:
        if relation.sign == "!=" and relation.left.is_Symbol and relation.left.is_real:
            slack = sp.Dummy(real=True, nonzero=True)
            expression = expression.subs(relation.left, relation.right + slack)
    inequalities = [relation for relation in given if relation.sign not in ("=", "!=")]
    bounded = next(filter(None, map(_bounded_symbol, inequalities)), None)
    if bounded is None:
        yield _settled(expression)
        return
    low = Bound(sp.S.Zero, not bounded.is_positive) if bounded.is_nonnegative else None
    high = Bound(sp.S.Zero, not bounded.is_negative) if bounded.is_nonpositive else None
    others = []
    for relation in inequalities:
        if _bounded_symbol(relation) != bounded:
            others.append(relation)
            continue
        rate = relation.gap.diff(bounded)
        bound = Bound(sp.cancel(bounded - relation.gap / rate), closed=not relation.strict)
        if rate.is_positive and not (low and (low.value - bound.value).is_positive):
            low = bound
        if rate.is_negative and not (high and (bound.value - high.value).is_positive):
            high = bound
    for value in _values(bounded, low, high):
        rest = [
            Relation(r.left.subs(bounded, value), r.sign, r.right.subs(bounded, value))
            for r in others
        ]
        yield from _cases(expression.subs(bounded, value), rest)


def _bounded_symbol(relation: Relation) -> Any:
    """A symbol that the inequality can be solved for, with preference for a bare side."""
    bare = [side for side in (relation.left, relation.right) if side.is_Symbol]
    for symbol in [*bare, *sp.ordered(relation.gap.free_symbols)]:
        rate = relation.gap.diff(symbol)
        if not rate.has(symbol) and (rate.is_positive or rate.is_negative):
            return symbol
    return None


def _values(symbol: sp.Symbol, low: Bound | None, high: Bound | None) -> list[sp.Expr]:
    """Expressions that between them take every value in a range."""
    ends = [bound for bound in (low, high) if bound]
    if symbol.is_integer and low and all(bound.value.is_number for bound in ends):
        first = sp.ceiling(low.value) if low.closed else sp.floor(low.value) + 1
        if high is None:
            return [first + sp.Dummy(integer=True, nonnegative=True)]
        last = sp.floor(high.value) if high.closed else sp.ceiling(high.value) - 1
        if last < first:
            raise ValueError(f"No whole number {symbol} lies in its range.")
        if last - first < MOST_CASES:
            return [sp.Integer(value) for value in range(first, last + 1)]
    slack = sp.Dummy(positive=True)
    if low and high:
        if (high.value - low.value).is_negative:
            raise ValueError(f"No value of {symbol} lies in its range.")
        inside = low.value + (high.value - low.value) / (1 + slack)
    else:
        inside = ends[0].value + (slack if low else -slack)
    return [inside, *(bound.value for bound in ends if bound.closed)]
