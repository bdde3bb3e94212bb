"""Limits, and series to a stated order. Arbitrary functions are taken to be smooth."""

from collections.abc import Callable
from typing import Any, TypeAlias

import sympy as sp

from .calculus import NOT_FINITE, concrete_limit, divisors, unknown_limit, vanishing_factors
from .claims import FalseStep, Relation
from .functions import Smooth
from .kinds import SMOOTH_EVERYWHERE, SMOOTH_IF_POSITIVE, parts_with
from .matrices import Diagonal, Element, Entrywise, PositiveDefinite, derivative
from .scalars import CORNERS
from .sums import ARBITRARY, terms_of

IsZero: TypeAlias = Callable[[sp.Expr], bool]  # True only if it has been proved
MOST_ORDERS = 6  # uses of l'Hopital's rule in one limit; the book needs two
# Each is smooth wherever its arguments are.
_KEEPS_SMOOTH = (
    sp.Add, sp.Mul, Smooth, *SMOOTH_EVERYWHERE,
    sp.MatrixBase, Entrywise, Diagonal, Element, sp.Transpose, sp.Trace, sp.Determinant,
)  # fmt: skip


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
                if _is_never_zero(bottom_there, expression, x):
                    return top_there / bottom_there
                break
            if not is_zero(top_there):
                break
            top, bottom = derivative(top, x), derivative(bottom, x)  # l'Hopital's rule
    return unknown_limit(expression, x, point, side)


def _is_never_zero(number: sp.Expr, expression: sp.Expr, x: Any) -> bool:
    """Is each factor known not to be zero, or one that the expression divides by for every x?"""
    fixed = (power for power in expression.atoms(sp.Pow) if not power.has(x))
    return vanishing_factors(number) <= {each for power in fixed for each in divisors(power)}


def _is_smooth(expression: sp.Expr, x: Any, point: Any) -> bool:
    """Is it known to have no corner, pole or branch point where x is at the point?"""
    if x.is_integer or not point.is_finite or expression.has(*CORNERS):
        return False

    def is_smooth_part(part: sp.Basic) -> bool:
        if isinstance(part, sp.Sum | sp.Product):
            return not sp.Tuple(*part.limits).has(x, *NOT_FINITE)
        if isinstance(part, sp.Inverse):
            there = part.arg.subs(x, point).doit()
            return isinstance(there, PositiveDefinite) or expression.has(sp.Inverse(there))
        if isinstance(part, sp.Pow | sp.MatPow) and part.exp.is_Integer and part.exp > 0:
            return True
        if isinstance(part, sp.log) or part.is_Pow and part.exp.is_number:
            return _is_never_zero(part.args[0].subs(x, point), expression, x)
        if part.is_Pow:
            return bool(part.base.subs(x, point).is_positive)
        if isinstance(part, SMOOTH_IF_POSITIVE):
            return bool(part.args[-1].subs(x, point).is_positive)
        return isinstance(part, _KEEPS_SMOOTH)

    is_finite = not expression.subs(x, point).has(*NOT_FINITE)
    return is_finite and all(map(is_smooth_part, parts_with(expression, x)))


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


def agrees_to_order(claim: Relation, is_zero: IsZero, is_restricted: bool) -> bool:
    """Is the left side the right side's series, with a remainder of the order shown?

    If hypotheses restrict its symbols, the place where it fails may be one that they rule out.
    """
    (left, before), (right, order) = map(_series_and_order, (claim.left, claim.right))
    if claim.sign != "=" or not order.is_Order or len(order.variables) != 1:
        return False
    if before != 0 and not order.contains(before):
        return False
    gap, (x,), (point,) = left - right, order.variables, order.point
    if gap.has(*ARBITRARY):
        return _taylor_vanishes(gap, order, is_zero)
    for side in _sides(x, point):
        ratio = limit_of(gap / order.expr, x, point, side, is_zero)
        if ratio in (sp.oo, -sp.oo) and not is_restricted:
            raise FalseStep(f"is false: the sides differ by more than {order}.")
        if ratio.has(*NOT_FINITE, sp.Limit) or not divisors(ratio) <= divisors(gap):
            return False
    return True


def _sides(x: sp.Symbol, point: sp.Expr) -> str:
    """The sides from which x can come to the point."""
    if point.is_infinite or point == 0 and x.is_nonnegative:
        return "+"
    return "-" if point == 0 and x.is_nonpositive else "+-"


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
