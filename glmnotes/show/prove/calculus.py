"""SymPy's limits and integrals, accepted only where they hold for every value of a parameter."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import sympy as sp

from ...define.solving import is_short, with_long_numbers_hidden

NOT_FINITE = sp.nan, sp.zoo, sp.oo, -sp.oo
_JUMPS = sp.Piecewise, sp.Heaviside, sp.KroneckerDelta  # SymPy takes their value for their limit
_TRIGONOMETRIC_RATIOS = [sp.tan, sp.cot, sp.sec, sp.csc]  # each hides a denominator


def divisors(expression: sp.Expr) -> set[sp.Expr]:
    """The factors of its denominators that are not known to differ from zero."""
    bases = (power.base for power in expression.atoms(sp.Pow) if power.exp.is_negative)
    return {factor for base in bases for factor in _factors(base)}


def _factors(product: sp.Expr) -> set[sp.Expr]:
    factored = product if has_long_power(product) else sp.factor(product)
    bases = (factor.as_base_exp()[0] for factor in sp.Mul.make_args(factored))
    return {base for base in bases if not base.is_nonzero}


def concrete_limit(expression: sp.Expr, x: Any, point: Any, side: Any) -> sp.Expr:
    """A limit of known functions, left as it is if it cannot be found.

    SymPy treats a parameter as generic, so that x/(x + y) tends to 0. Here the answer must also
    hold where a parameter makes a term vanish, as y = 0 does, unless it is undefined there.
    """
    unknown = sp.Limit(expression, x, point, side)
    if expression.has(*_JUMPS, sp.Integral):  # SymPy would integrate, with no thought for poles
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
    """An integral's value, on the condition that no pole lies between its ends."""
    (variable, *ends), *outer = integral.limits
    if integral.function.has(sp.Integral):  # that one was left alone, perhaps for a pole
        return integral
    if outer:
        inner = integrated(sp.Integral(integral.function, (variable, *ends)))
        return integral if inner.has(sp.Integral) else integrated(sp.Integral(inner, *outer))
    value = _by_sympy(integral)
    if len(ends) < 2 or value == integral or value in (sp.oo, -sp.oo) and not integral.free_symbols:
        return value
    conditions = []
    try:
        for pole in _poles(integral.function, variable, ends):
            sides = [sp.sign(end) if end.is_infinite else end - pole for end in ends]
            conditions.append(sides[0] * sides[1] >= 0)
    except (NotImplementedError, TypeError):  # they cannot be found, or cannot be placed
        return integral
    return sp.Piecewise((value, sp.And(*conditions)), (integral, True))


def has_long_power(expression: sp.Expr) -> bool:
    """SymPy takes t**1.43 for a polynomial of degree 143 in a root of t, and never finishes."""
    exponents = (power.exp.as_coeff_Mul()[0] for power in expression.atoms(sp.Pow, sp.exp))
    return any(not (exponent.is_Integer or is_short(exponent)) for exponent in exponents)


def _by_sympy(integral: sp.Integral) -> sp.Expr:
    if not has_long_power(integral):
        return integral.doit()
    value = with_long_numbers_hidden(sp.Integral.doit, integral)
    return integral if value.has(sp.nan, sp.zoo) else value  # those numbers were a special case


def _poles(integrand: sp.Expr, variable: sp.Symbol, ends: Sequence[sp.Expr]) -> Iterator[sp.Expr]:
    """Every real point at which the integrand may be infinite; or `NotImplementedError`."""
    x = sp.Dummy(real=True)  # the ends may lie outside the variable's own assumptions
    on_line = integrand.subs(variable, x).rewrite(_TRIGONOMETRIC_RATIOS, "sincos")
    bases = (power.base for power in on_line.atoms(sp.Pow) if not power.exp.is_nonnegative)
    are_numbers = all(end.is_comparable for end in ends)
    domain = sp.Interval(sp.Min(*ends), sp.Max(*ends)) if are_numbers else sp.S.Reals
    for divisor in {divisor for base in bases for divisor in _factors(base) if divisor.has(x)}:
        if has_long_power(divisor):
            raise NotImplementedError
        if divisor.is_polynomial(x):
            roots = sp.roots(divisor, x)
            is_complete = sum(roots.values()) == sp.degree(divisor, x)
        else:
            roots = sp.solveset(divisor, x, domain)
            is_complete = isinstance(roots, sp.FiniteSet) or roots is sp.EmptySet
        if not is_complete:
            raise NotImplementedError
        yield from (root for root in roots if root.is_real is not False)
