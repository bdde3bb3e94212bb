"""Limits, and series to a stated order. Arbitrary functions are taken to be smooth."""

from collections.abc import Callable
from typing import Any, TypeAlias

import sympy as sp

from .calculus import NOT_FINITE, concrete_limit, divisors
from .claims import FalseStep, Relation
from .matrices import derivative, is_matrix
from .scalars import CORNERS
from .sums import ARBITRARY, terms_of

IsZero: TypeAlias = Callable[[sp.Expr], bool]  # True only if it has been proved
MOST_ORDERS = 6  # uses of l'Hopital's rule in one limit; the book needs two


class Remainder(sp.Expr):
    """SymPy's O(...) in a wrapper, which stops it from absorbing the terms beside it."""

    is_commutative = True


def remainder(order: sp.Order) -> Remainder:
    """Two remainders of one order need not be equal, so each gets a tag of its own."""
    return Remainder(order, sp.Dummy())


def limit_of(expression: sp.Expr, x: Any, point: Any, side: str, is_zero: IsZero) -> sp.Expr:
    """A limit, left as it is if it cannot be found."""
    if not expression.has(*ARBITRARY):
        return concrete_limit(expression, x, point, side)
    top, bottom = sp.fraction(sp.together(expression))
    if _is_smooth(top, x, point) and _is_smooth(bottom, x, point):
        for _ in range(MOST_ORDERS):
            top_there, bottom_there = top.subs(x, point), bottom.subs(x, point)
            if not is_zero(bottom_there):
                found = top_there / bottom_there
                if divisors(1 / bottom_there) <= divisors(found):  # no 0/0 has cancelled away
                    return found
                break
            if not is_zero(top_there):
                break
            top, bottom = derivative(top, x), derivative(bottom, x)  # l'Hopital's rule
    return sp.Limit(expression, x, point, side)


def _is_smooth(expression: sp.Expr, x: Any, point: Any) -> bool:
    """Is there no corner, pole or branch point where x is at the point?"""
    if x.is_integer or not point.is_finite or expression.has(*CORNERS):
        return False
    delicate = [part.args[0] for part in expression.atoms(sp.log)]
    powers = (part for part in expression.atoms(sp.Pow) if not is_matrix(part))
    delicate += [part.base for part in powers if not (part.exp.is_Integer and part.exp > 0)]
    there = sp.Tuple(expression, *[1 / part for part in delicate if part.has(x)]).subs(x, point)
    return not there.has(*NOT_FINITE)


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
        if ratio.has(*NOT_FINITE, sp.Limit) or not divisors(ratio) <= divisors(gap):
            return False
    return True


def _taylor_vanishes(gap: sp.Expr, order: sp.Order, is_zero: IsZero) -> bool:
    """Taylor's theorem: a smooth gap is O(x^k) if its derivatives below the kth are zero."""
    (x,), (base, power) = order.variables, order.expr.as_base_exp()
    if base != x or order.point != (0,) or not power.is_Integer or power < 0:
        return False
    if not _is_smooth(gap, x, sp.S.Zero):
        return False
    derivatives = [gap]
    for _ in range(power):
        derivatives.append(derivative(derivatives[-1], x))
    coefficients = [each.subs(x, 0) for each in derivatives]
    return not sp.Tuple(*coefficients).has(*NOT_FINITE) and all(map(is_zero, coefficients[:-1]))
