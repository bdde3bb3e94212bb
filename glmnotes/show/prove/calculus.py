"""SymPy's limits and integrals, accepted only where they hold for every value of a parameter."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import sympy as sp

from ...define.solving import is_short, with_long_numbers_hidden
from .binding import ranging, with_own_variables
from .kinds import BINDERS, SMOOTH_EVERYWHERE, SMOOTH_IF_POSITIVE, is_pointwise, parts_with
from .quadrature import is_contradicted

NOT_FINITE = sp.nan, sp.zoo, sp.oo, -sp.oo
_JUMPS = sp.Piecewise, sp.Heaviside, sp.KroneckerDelta  # SymPy takes their value for their limit
_TRIGONOMETRIC_RATIOS = [sp.tan, sp.cot, sp.sec, sp.csc]  # each hides a denominator
# SymPy follows these across their corners and poles, if it has numbers to place those by.
_SAFE_WITHOUT_PARAMETERS = (
    *SMOOTH_EVERYWHERE, *SMOOTH_IF_POSITIVE, *_TRIGONOMETRIC_RATIOS,
    sp.asin, sp.acos, sp.atanh, sp.binomial, sp.Abs, sp.sign, sp.floor, sp.ceiling,
)  # fmt: skip
# SymPy integrates across the corners of these only if they lie at the roots of a polynomial.
_CORNERED = sp.Abs, sp.sign, sp.Heaviside, sp.Max, sp.Min, sp.Rel
_STEPPED = sp.floor, sp.ceiling, sp.frac, sp.Mod, sp.arg


def divisors(expression: sp.Expr) -> set[sp.Expr]:
    """The factors of its denominators that are not known to differ from zero."""
    bases = (power.base for power in expression.atoms(sp.Pow) if power.exp.is_negative)
    return {factor for base in bases for factor in vanishing_factors(base)}


def vanishing_factors(product: sp.Expr) -> set[sp.Expr]:
    """Its factors that are not known to differ from zero."""
    factored = product if has_long_power(product) else sp.factor(product)
    bases = (factor.as_base_exp()[0] for factor in sp.Mul.make_args(factored))
    return {base for base in bases if not base.is_nonzero}


def unknown_limit(expression: sp.Expr, x: Any, point: Any, side: Any) -> sp.Expr:
    """A limit that is left as it is."""
    return with_own_variables(sp.Limit(expression, x, point, side))


def concrete_limit(expression: sp.Expr, x: Any, point: Any, side: Any) -> sp.Expr:
    """A limit of known functions, left as it is if it cannot be found."""
    with suppress(NotImplementedError, ValueError, TypeError, sp.PoleError):
        return _limit(expression, x, point, str(side))
    return unknown_limit(expression, x, point, side)


def _limit(expression: sp.Expr, x: Any, point: Any, side: str) -> sp.Expr:
    """A limit that holds for every value of the parameters; or `NotImplementedError`."""
    if expression.has(*_JUMPS, *BINDERS):
        raise NotImplementedError
    if point.free_symbols:  # the point is a parameter too, so bring it into the expression
        step = ranging(sp.Limit, x, (sp.S.Zero, side))
        return _limit(expression.subs(x, point + step), step, sp.S.Zero, side)
    for part in parts_with(expression, x):
        if not _is_safe(part, x, point, side):
            return _limit_in_one_power(expression, x, point, side)
    found = sp.limit(expression, x, point, side)
    if found.has(sp.AccumBounds, sp.Limit):  # the former is the range of an oscillation
        raise NotImplementedError
    if found.has(*NOT_FINITE) and found not in (sp.oo, -sp.oo):
        raise NotImplementedError
    try:
        _check_special_values(expression, x, point, side, found)
    except sp.PoleError:  # an exponential has no leading power
        return _limit_in_one_power(expression, x, point, side)
    return found


def _is_safe(part: sp.Expr, x: Any, point: Any, side: str) -> bool:
    """Can no parameter set its rate of growth, or move a corner or a pole onto the point?

    Asked which of exp(ax) and exp(bx) grows faster, SymPy picks one.
    """
    if part.is_Add or part.is_Mul or part.is_Pow and part.exp.is_number:
        return True
    if part.free_symbols == {x}:
        return part.is_Pow or isinstance(part, _SAFE_WITHOUT_PARAMETERS)
    if isinstance(part, sp.log):
        return True
    if isinstance(part, sp.Pow | sp.exp):
        base = part.as_base_exp()[0]
        if not (base.has(x) or base.is_positive):  # y^x tends to 1 with x, unless y is zero
            return False
        varying = _logarithm(part).as_independent(x, as_Add=True)[1]
        return varying.free_symbols == {x} or _has_finite_limit(varying, x, point, side)
    if not isinstance(part, SMOOTH_EVERYWHERE + SMOOTH_IF_POSITIVE):
        return False
    *orders, argument = part.args  # those of a polygamma function
    there = _limit(argument, x, point, side)
    is_smooth = isinstance(part, SMOOTH_EVERYWHERE) or there.is_positive
    return bool(is_smooth and not there.has(*NOT_FINITE) and not sp.Tuple(*orders).has(x))


def _has_finite_limit(expression: sp.Expr, x: Any, point: Any, side: str) -> bool:
    return not _limit(expression, x, point, side).has(*NOT_FINITE)


def _logarithm(power: sp.Expr) -> sp.Expr:
    base, exponent = power.as_base_exp()
    return exponent * sp.expand_log(sp.log(base))


def _limit_in_one_power(expression: sp.Expr, x: Any, point: Any, side: str) -> sp.Expr:
    """If x enters only through one power, such as mu^x, that power has nothing to compete with."""
    t = sp.Dummy(positive=True)
    for power in sp.ordered(expression.atoms(sp.Pow, sp.exp)):
        in_t = expression.xreplace({power: t})
        if not in_t.has(x) and power.as_base_exp()[0].is_positive:
            growth = _limit(_logarithm(power), x, point, side)
            if growth in (sp.oo, -sp.oo):
                return _limit(in_t, t, sp.exp(growth), "+")
    raise NotImplementedError


def _check_special_values(expression: sp.Expr, x: Any, point: Any, side: str, found: Any) -> None:
    """SymPy treats a parameter as generic, so that x/(x + y) tends to 0 whatever y is.

    The answer must also hold where a parameter makes a term vanish, as y = 0 does. It may be
    undefined there only if the limit is not finite.
    """
    for parameter, value in _special_values(expression, x, point, side):
        general, there = found.subs(parameter, value), expression.subs(parameter, value)
        if there.has(sp.nan, sp.zoo):
            continue
        special = _limit(there, x, point, side)
        if general.has(sp.nan, sp.zoo):
            agrees = special.is_infinite
        else:
            agrees = special == general or special.equals(general)
        if not agrees:
            raise NotImplementedError


def _special_values(
    expression: sp.Expr, x: Any, point: Any, side: str
) -> Iterator[tuple[Any, sp.Expr]]:
    """Values of a parameter at which a term or a sum that holds x loses its leading part."""
    parts = set()
    for part in sp.preorder_traversal(expression):
        if part.has(x) and (part.is_Add or part.is_Mul):
            parts.add(part.as_independent(x)[0])
        if part.has(x) and part.is_Add and point.is_finite:
            parts.add(part.subs(x, point))
        if part.has(x) and part.free_symbols != {x} and _is_singular_at_zero(part):
            parts.add(_leading_coefficient(part.args[0], x, point, side))
    for part in sp.ordered(part for part in parts if not part.has(*NOT_FINITE)):
        if part.free_symbols and not part.is_nonzero:
            for solution in sp.solve(part, dict=True):
                yield from solution.items()


def _is_singular_at_zero(part: sp.Basic) -> bool:
    """Is it a logarithm, a root or a reciprocal?"""
    is_whole_power = part.is_Pow and part.exp.is_integer and part.exp.is_nonnegative
    return isinstance(part, sp.log | sp.Pow) and not is_whole_power


def _leading_coefficient(expression: sp.Expr, x: Any, point: Any, side: str) -> sp.Expr:
    """The factor of its largest term near the point: a - b, for exp(ax) - exp(bx) near 0."""
    h = sp.Dummy(positive=True)
    near = sp.sign(point) / h if point.is_infinite else point + (-h if side == "-" else h)
    leading = sp.factor_terms(expression.subs(x, near).as_leading_term(h))
    if any(each.free_symbols > {h} for each in leading.atoms(sp.Add)):
        raise NotImplementedError  # terms such as ah - bh log(h) may still cancel
    return leading.as_independent(h, as_Add=False)[0]


def integrated(integral: sp.Integral) -> sp.Expr:
    """An integral's value, on the condition that no pole lies between its ends."""
    (variable, *ends), *outer = integral.limits
    if integral.function.has(sp.Integral):  # that one was left alone, perhaps for a pole
        return integral
    if not all(_is_integrable(part, variable) for part in parts_with(integral.function, variable)):
        return integral
    if outer:
        inner = integrated(sp.Integral(integral.function, (variable, *ends)))
        return integral if inner.has(sp.Integral) else integrated(sp.Integral(inner, *outer))
    value = _by_sympy(integral)
    if value.has(sp.nan, sp.zoo, sp.AccumBounds):  # it has no value, or SymPy lost its way
        return integral
    if len(ends) < 2 or value == integral:
        return value
    if value in (sp.oo, -sp.oo) and not integral.free_symbols:
        return integral if is_contradicted(integral, value) else value
    products = []  # one for each pole, which is negative if the ends lie on either side of it
    try:
        for pole in _poles(integral.function, variable, ends):
            sides = [sp.sign(end) if end.is_infinite else end - pole for end in ends]
            products.append(sides[0] * sides[1])
        no_pole_between = sp.And(*[product >= 0 for product in products])
    except (NotImplementedError, TypeError):  # they cannot be found, or cannot be placed
        return integral
    if is_contradicted(integral, value, unless_negative=products):
        return integral
    return sp.Piecewise((value, no_pole_between), (integral, True))


def _is_integrable(part: sp.Basic, variable: sp.Symbol) -> bool:
    """Can SymPy be trusted with this part of an integrand?"""
    if isinstance(part, _CORNERED):
        return all(argument.is_polynomial(variable) for argument in part.args)
    return isinstance(part, sp.Sum) or is_pointwise(part) and not isinstance(part, _STEPPED)


def has_long_power(expression: sp.Expr) -> bool:
    """SymPy takes t**1.43 for a polynomial of degree 143 in a root of t, and never finishes."""
    exponents = (power.exp.as_coeff_Mul()[0] for power in expression.atoms(sp.Pow, sp.exp))
    return any(not (exponent.is_Integer or is_short(exponent)) for exponent in exponents)


def _by_sympy(integral: sp.Integral) -> sp.Expr:
    if not has_long_power(integral):
        return integral.doit(deep=False)
    return with_long_numbers_hidden(lambda hidden: hidden.doit(deep=False), integral)


def _poles(integrand: sp.Expr, variable: sp.Symbol, ends: Sequence[sp.Expr]) -> Iterator[sp.Expr]:
    """Every real point at which the integrand may be infinite; or `NotImplementedError`."""
    x = sp.Dummy(real=True)  # the ends may lie outside the variable's own assumptions
    on_line = integrand.subs(variable, x).rewrite(_TRIGONOMETRIC_RATIOS, "sincos")
    bases = (power.base for power in on_line.atoms(sp.Pow) if not power.exp.is_nonnegative)
    are_numbers = all(end.is_comparable for end in ends)
    domain = sp.Interval(sp.Min(*ends), sp.Max(*ends)) if are_numbers else sp.S.Reals
    for divisor in {
        divisor for base in bases for divisor in vanishing_factors(base) if divisor.has(x)
    }:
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
