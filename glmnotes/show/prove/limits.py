"""Limits, and series to a stated order. Arbitrary functions are taken to be smooth."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import sympy as sp

from .claims import FalseStep, Relation
from .scalars import CORNERS
from .sums import ARBITRARY, terms_of

IsZero: TypeAlias = Callable[[sp.Expr], bool]  # True only if it has been proved
MOST_ORDERS = 6  # uses of l'Hopital's rule in one limit; the book needs two
NOT_FINITE = sp.nan, sp.zoo, sp.oo, -sp.oo


class Remainder(sp.Expr):
    """SymPy's O(...) in a wrapper, which stops it from absorbing the terms beside it."""

    is_commutative = True


def remainder(order: sp.Order) -> Remainder:
    """Two remainders of one order need not be equal, so each gets a tag of its own."""
    return Remainder(order, sp.Dummy())


def limit_of(expression: sp.Expr, x: Any, point: Any, side: str, is_zero: IsZero) -> sp.Expr:
    """A limit, left as it is if it cannot be found."""
    if not expression.has(*ARBITRARY):
        with suppress(NotImplementedError, ValueError):
            found = sp.limit(expression, x, point, side)
            if not found.has(sp.AccumBounds):  # the range of something that oscillates
                return found
    elif point.is_finite and not expression.has(*CORNERS):
        top, bottom = sp.fraction(sp.together(expression))
        for _ in range(MOST_ORDERS):
            top_there, bottom_there = top.subs(x, point), bottom.subs(x, point)
            if sp.Tuple(top_there, bottom_there).has(*NOT_FINITE):
                break
            if not is_zero(bottom_there):
                return top_there / bottom_there
            if not is_zero(top_there):
                break
            top, bottom = top.diff(x), bottom.diff(x)  # l'Hopital's rule
    return sp.Limit(expression, x, point, side)


def _series_and_order(side: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The terms that are written out, and the order of the rest (zero if there is none)."""
    series, order = sp.S.Zero, sp.S.Zero
    for term in terms_of(side, Remainder):
        factor, rest = term.as_independent(Remainder, as_Add=False)
        if not term.has(Remainder):
            series += term
        elif isinstance(rest, Remainder) and factor.free_symbols <= set(rest.args[0].variables):
            order += factor * rest.args[0]
        else:
            raise ValueError("Write the remainder of a series as a term of its own.")
    return series, order


def agrees_to_order(claim: Relation, is_zero: IsZero) -> bool:
    """Is the left side the right side's series, with a remainder of the order shown?"""
    (left, before), (right, order) = map(_series_and_order, (claim.left, claim.right))
    if claim.sign != "=" or not order.is_Order or len(order.variables) != 1:
        return False
    if before != 0 and not order.contains(before):
        return False
    gap, (x,), (point,) = left - right, order.variables, order.point
    if gap.has(*ARBITRARY):
        return _taylor_vanishes(gap, order, is_zero)
    one_sided = point.is_infinite or (point == 0 and x.is_nonnegative)
    for side in "+" if one_sided else "+-":
        ratio = limit_of(gap / order.expr, x, point, side, is_zero)
        if ratio in (sp.oo, -sp.oo):
            raise FalseStep(f"is false: the sides differ by more than {order}.")
        if ratio.has(*NOT_FINITE, sp.Limit):
            return False
    return True


def _taylor_vanishes(gap: sp.Expr, order: sp.Order, is_zero: IsZero) -> bool:
    """Taylor's theorem: a smooth gap is O(x^k) if its derivatives below the kth are zero."""
    (x,), (base, power) = order.variables, order.expr.as_base_exp()
    if base != x or order.point != (0,) or not power.is_Integer or power < 0 or gap.has(*CORNERS):
        return False
    derivatives = [gap]
    for _ in range(power):
        derivatives.append(derivatives[-1].diff(x))
    coefficients = [derivative.subs(x, 0) for derivative in derivatives]
    return not sp.Tuple(*coefficients).has(*NOT_FINITE) and all(map(is_zero, coefficients[:-1]))
