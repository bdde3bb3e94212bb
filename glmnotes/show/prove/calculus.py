"""SymPy's limits and integrals, accepted only where they hold for every value of a parameter."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sympy as sp

NOT_FINITE = sp.nan, sp.zoo, sp.oo, -sp.oo
_JUMPS = sp.Piecewise, sp.Heaviside, sp.KroneckerDelta  # SymPy takes their value for their limit


def divisors(expression: sp.Expr) -> set[sp.Expr]:
    """The factors of its denominators that are not known to differ from zero."""
    bases = (power.base for power in expression.atoms(sp.Pow) if power.exp.is_negative)
    factors = (factor for base in bases for factor in sp.Mul.make_args(sp.factor(base)))
    return {base for base, _ in (f.as_base_exp() for f in factors) if not base.is_nonzero}


def concrete_limit(expression: sp.Expr, x: Any, point: Any, side: Any) -> sp.Expr:
    """A limit of known functions, left as it is if it cannot be found.

    SymPy treats a parameter as generic, so that x/(x + y) tends to 0. Here the answer must also
    hold where a parameter makes a term vanish, as y = 0 does, unless it is undefined there.
    """
    unknown = sp.Limit(expression, x, point, side)
    if expression.has(*_JUMPS):
        return unknown
    with suppress(NotImplementedError, ValueError, TypeError):
        found = sp.limit(expression, x, point, str(side))
        if found.has(sp.AccumBounds, sp.Limit):  # the former is the range of an oscillation
            return unknown
        for parameter, value in _special_values(expression, x, point):
            general, there = found.subs(parameter, value), expression.subs(parameter, value)
            if general.has(sp.nan, sp.zoo) or there.has(sp.nan, sp.zoo):
                continue
            special = concrete_limit(there, x, point, side)
            if special != general and (special.has(sp.Limit) or not special.equals(general)):
                return unknown
        return found
    return unknown


def _special_values(expression: sp.Expr, x: Any, point: Any) -> Iterator[tuple[Any, sp.Expr]]:
    """Values of a parameter at which a term or a sum that holds x loses its leading part."""
    parts = set()
    for part in sp.preorder_traversal(expression):
        if part.has(x) and (part.is_Add or part.is_Mul):
            parts.add(part.as_independent(x)[0])
        if part.has(x) and part.is_Add and point.is_finite:
            parts.add(part.subs(x, point))
    for part in sp.ordered(part for part in parts if not part.has(*NOT_FINITE)):
        if part.free_symbols and not part.is_nonzero:
            for solution in sp.solve(part, dict=True):
                yield from solution.items()


def integrated(integral: sp.Integral) -> sp.Expr:
    """An integral's value, on the condition that no pole lies between its symbolic ends."""
    value, (variable, *ends) = integral.doit(), integral.limits[0]
    if len(ends) < 2 or not sp.Tuple(*ends).free_symbols or value.has(sp.Integral):
        return value
    conditions = []
    for divisor in divisors(integral.function):
        if divisor.has(variable):
            on_line = sp.Dummy(real=True)
            for pole in sp.solve(divisor.subs(variable, on_line), on_line):
                sides = [sp.sign(end) if end.is_infinite else end - pole for end in ends]
                conditions.append(sides[0] * sides[1] >= 0)
    return sp.Piecewise((value, sp.And(*conditions)), (integral, True))
