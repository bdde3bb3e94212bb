"""Rewrite a user's link with the functions of `special`, which neither overflow nor cancel."""

import sympy as sp

from . import special


def stabilised(expression: sp.Expr, upper_tail: bool = False) -> sp.Expr:
    """An equal expression that is safe in floats.

    tanh and erf run from -1 to 1. Each is written as -1 plus a small term, so that in 1 + tanh(x)
    the constants cancel exactly. With `upper_tail` it is 1 minus a small term, for 1 - tanh(x).

    >>> x = sp.Symbol("x", real=True)
    >>> stabilised(sp.log(1 + sp.exp(x))), stabilised(1 - sp.tanh(x), upper_tail=True)
    (softplus(x), 2*expit(-2*x))
    """

    def tanh(x: sp.Expr) -> sp.Expr:
        if upper_tail:
            return 1 - 2 * special.expit(-2 * x)
        return -1 + 2 * special.expit(2 * x)

    def erf(x: sp.Expr) -> sp.Expr:
        if upper_tail:
            return 1 - 2 * special.normal_cdf(-sp.sqrt(2) * x)
        return -1 + 2 * special.normal_cdf(sp.sqrt(2) * x)

    rewritten = (
        expression.replace(sp.log, _logarithm)
        .replace(sp.Pow, _power)
        .replace(sp.LambertW, _lambert)
        .replace(sp.tanh, tanh)
        .replace(sp.erf, erf)
    )
    return _power_of_expit(rewritten)


def _logarithm(argument: sp.Expr) -> sp.Expr:
    """log(argument), by way of `_log_of_sum` where that applies."""
    return _log_of_sum(argument) or sp.log(argument)


def _log_of_sum(total: sp.Expr) -> sp.Expr | None:
    """The logarithm of c + exp(x), in a form that outlasts exp(x); None for any other total.

    Take out the factor |c|. What is left is exp(t) + 1 or exp(t) - 1, with t = x - log |c|.
    """
    constant, rest = total.as_independent(*total.free_symbols, as_Add=True)
    if constant == 0:
        return None
    t = _exponent(rest / abs(constant))
    if t is None:
        return None
    function = special.softplus if constant > 0 else special.inverse_softplus
    return sp.log(abs(constant)) + function(t)


def _power(base: sp.Expr, power: sp.Expr) -> sp.Expr:
    """base**power. A root of c + exp(x), with c > 0, is taken by way of its logarithm."""
    if base.is_Add and not power.is_integer:
        logarithm = _log_of_sum(base)
        if logarithm is not None and logarithm.has(special.softplus):
            return sp.exp(power * logarithm)
    return base**power


def _power_of_expit(expression: sp.Expr) -> sp.Expr:
    """Rewrite expit(x)**r, the mean under a link such as logit(mu**2). Leave anything else alone.

    SymPy's solver writes it as exp(r x) / (1 + exp(x))**r, which `_power` has turned into
    exp(r x) exp(-r softplus(x)). For a large x, one factor overflows and the other underflows.
    But softplus(x) = x + softplus(-x), so the product is exp(-r softplus(-x)).
    """
    if not expression.has(special.softplus):
        return expression
    logarithm = _exponent(expression)
    if logarithm is None:
        return expression
    substituted = logarithm.replace(special.softplus, lambda x: x + special.softplus(-x))
    collected = sp.expand_mul(substituted)
    if collected.is_Add:  # the terms in x did not cancel, so this is some other function
        return expression
    return sp.exp(collected)


def _lambert(argument: sp.Expr, branch: int = 0) -> sp.Expr:
    """Lambert's W. W(exp(x)) is Wright's omega, which is about x long after exp(x) overflows."""
    x = _exponent(argument)
    return sp.LambertW(argument, branch) if x is None or branch else special.wright_omega(x)


def _exponent(term: sp.Expr) -> sp.Expr | None:
    """The logarithm of a product of exponentials and positive numbers; None for anything else."""
    factors = sp.Mul.make_args(sp.expand_power_base(term, force=True))
    logarithms = []
    for factor in factors:
        base, power = factor.as_base_exp()
        if isinstance(base, sp.exp):  # exp(x)**power is e**(x * power)
            base, power = sp.E, base.args[0] * power
        if not (base.is_number and base.is_positive):
            return None
        logarithms.append(power * sp.log(base))
    return sp.Add(*logarithms)
