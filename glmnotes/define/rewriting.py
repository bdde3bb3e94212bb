"""Rewrite a user's link with the functions of `special`, which neither overflow nor cancel."""

import sympy as sp

from . import special


def stabilised(expression: sp.Expr, tail: int = -1) -> sp.Expr:
    """An equal expression that is safe in floats.

    A function that runs from -1 to 1 is written by its distance from one of them, the `tail`. If
    the expression vanishes there, its constants then cancel exactly.

    >>> x = sp.Symbol("x", real=True)
    >>> stabilised(sp.log(1 + sp.exp(x))), stabilised(1 - sp.tanh(x), tail=1)
    (softplus(x), 2*expit(-2*x))
    """
    rewritten = (
        expression.replace(sp.log, _logarithm)
        .replace(sp.Pow, _power)
        .replace(sp.LambertW, _lambert)
        .replace(sp.tanh, lambda x: tail * (1 - 2 * special.expit(-2 * tail * x)))
        .replace(sp.erf, lambda x: tail * (1 - 2 * special.normal_cdf(-sp.sqrt(2) * tail * x)))
    )
    return _power_of_expit(rewritten)


def _power_of_expit(expression: sp.Expr) -> sp.Expr:
    """In a root of exp(x) / (1 + exp(x)), cancel x: x - softplus(x) is -softplus(-x)."""
    logarithm = _exponent(expression) if expression.has(special.softplus) else None
    if logarithm is None:
        return expression
    mirrored = sp.expand_mul(
        logarithm.replace(special.softplus, lambda x: x + special.softplus(-x))
    )
    return expression if mirrored.is_Add else sp.exp(mirrored)


def _logarithm(argument: sp.Expr) -> sp.Expr:
    """log(c + exp(x)) is about x long after exp(x) has overflowed."""
    base, power = argument.as_base_exp()
    if power.is_number and not power.is_integer and base.has(sp.exp):
        return power * _logarithm(base)
    constant, rest = argument.as_independent(*argument.free_symbols, as_Add=True)
    x = _exponent(rest / abs(constant)) if constant != 0 else None
    if x is None:
        return sp.log(argument)
    function = special.softplus if constant > 0 else special.inverse_softplus
    return sp.log(abs(constant)) + function(x)


def _power(base: sp.Expr, power: sp.Expr) -> sp.Expr:
    """A root of c + exp(x), by way of its logarithm."""
    if base.is_Add and not power.is_integer:
        logarithm = _logarithm(base)
        if logarithm.has(special.softplus) and not logarithm.has(sp.log(base)):
            return sp.exp(power * logarithm)
    return base**power


def _lambert(argument: sp.Expr, branch: int = 0) -> sp.Expr:
    """W(exp(x)) too is about x for a large x."""
    x = _exponent(argument)
    return sp.LambertW(argument, branch) if x is None or branch else special.wright_omega(x)


def _exponent(term: sp.Expr) -> sp.Expr | None:
    """The logarithm of a product of exponentials and positive numbers; None for anything else."""
    factors = sp.Mul.make_args(sp.expand_power_base(term, force=True))
    logarithms = []
    for factor in factors:
        base, power = factor.as_base_exp()
        if isinstance(base, sp.exp):
            base, power = sp.E, base.exp * power
        if not (base.is_number and base.is_positive):
            return None
        logarithms.append(power * sp.log(base))
    return sp.Add(*logarithms)
