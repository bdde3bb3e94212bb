"""Functions that have an exact definition, a derivative, and a form for floats.

Left to itself, SymPy writes the logit weight as a difference of exponentials that turns
negative in floats near eta = 19, and so fakes indefinite curvature. A function defined here
stays whole under differentiation, and so reaches NumPy in a form that does not cancel. Those
forms are expressions too, so that a part which two of them share is computed once.
"""

from typing import Any

import sympy as sp

from .symbols import Formula

# SymPy knows nothing of these, and so cannot rearrange them. `compiling` supplies their values.
expm1, log1p, minimum, arctan2 = sp.symbols("expm1 log1p minimum arctan2", cls=sp.Function)
erfcx, ndtri, gammaln, wrightomega = sp.symbols("erfcx ndtri gammaln wrightomega", cls=sp.Function)
if_below = sp.Function("if_below")  # if_below(x, limit, a, b) is a where x < limit, and else b


def if_above(x: sp.Expr, limit: float, above: Any, otherwise: Any) -> sp.Expr:
    """The one form where x > limit, and else the other."""
    return if_below(limit, x, above, otherwise)


class Stable(sp.Function):
    """The base of the functions below."""

    is_real = True


def stable(name: str, *, exact: Formula, floats: Formula, slope: Formula | None = None) -> Any:
    """Make a SymPy function of one argument. It needs a `slope` if it is to be differentiated."""
    members: dict[str, Any] = {"exact": staticmethod(exact), "floats": staticmethod(floats)}
    if slope:  # SymPy asks a function's `fdiff` for its derivative, and applies the chain rule
        members["fdiff"] = lambda self, argindex=1: slope(self.args[0])
    # Each SymPy function is a class. This makes one, as a `class name(Stable)` statement would.
    return sp.FunctionClass(name, (Stable,), members | {"__module__": __name__})


def elementary(expression: sp.Expr) -> sp.Expr:
    """Replace each stable function by its definition, for exact work and typesetting."""
    while found := expression.atoms(Stable):
        expression = expression.xreplace({f: f.exact(f.args[0]) for f in found})
    return expression


def for_floats(expression: sp.Expr) -> sp.Expr:
    """Replace each stable function by its form for floats."""
    while found := expression.atoms(Stable):
        expression = expression.xreplace({f: f.floats(f.args[0]) for f in found})
    return expression


# Exponentials and logarithms. Adding 1 to a tiny x, or taking 1 from exp(x), loses x's digits.

exp_minus_1 = stable("exp_minus_1", exact=lambda x: sp.exp(x) - 1, slope=sp.exp, floats=expm1)
log_1_plus = stable(
    "log_1_plus", exact=lambda x: sp.log(1 + x), slope=lambda x: 1 / (1 + x), floats=log1p
)
log_1_minus_exp = stable(
    "log_1_minus_exp",
    exact=lambda x: sp.log(1 - sp.exp(x)),
    slope=lambda x: sp.exp(x) / exp_minus_1(x),
    # Far below 0 it is exp(x) that is tiny, and near 0 it is 1 - exp(x).
    floats=lambda x: if_below(x, -1, log1p(-sp.exp(x)), sp.log(-expm1(x))),
)

# The logistic distribution, for the logit link.

expit: Any = stable(
    "expit",
    exact=lambda x: 1 / (1 + sp.exp(-x)),
    slope=lambda x: expit(x) * expit(-x),
    floats=lambda x: sp.exp(log_expit(x)),  # the log-likelihood needs that logarithm anyway
)
log_expit: Any = stable(
    "log_expit",
    exact=lambda x: -sp.log(1 + sp.exp(-x)),
    slope=lambda x: expit(-x),
    floats=lambda x: minimum(x, 0) - log1p(sp.exp(-abs(x))),  # exp(-|x|) cannot overflow
)

# Functions that grow like x, though they are written with exp(x). They arise in users' links.

softplus: Any = stable(
    "softplus", exact=lambda x: sp.log(1 + sp.exp(x)), slope=expit, floats=lambda x: -log_expit(-x)
)
inverse_softplus = stable(
    "inverse_softplus",
    exact=lambda x: sp.log(sp.exp(x) - 1),
    slope=lambda x: -1 / exp_minus_1(-x),
    floats=lambda x: x + log_1_minus_exp(-x),
)
wright_omega: Any = stable(
    "wright_omega",
    exact=lambda x: sp.LambertW(sp.exp(x)),
    slope=lambda x: wright_omega(x) / (1 + wright_omega(x)),
    floats=wrightomega,
)

# The normal distribution, for the probit link. Every form for floats comes from one costly call.


def _normal_density(x: sp.Expr) -> sp.Expr:
    return sp.exp(-(x**2) / 2) / sp.sqrt(2 * sp.pi)


def _mills_ratio(x: sp.Expr) -> sp.Expr:
    """The probability beyond |x| over the density. It stays near 1/|x| when both underflow."""
    return sp.sqrt(sp.pi / 2) * erfcx(abs(x) / sp.sqrt(2))


def _normal_tail(x: sp.Expr) -> sp.Expr:
    """The probability beyond |x|."""
    return _mills_ratio(x) * _normal_density(x)


normal_cdf = stable(
    "normal_cdf",
    exact=lambda x: sp.erfc(-x / sp.sqrt(2)) / 2,
    slope=_normal_density,
    floats=lambda x: if_below(x, 0, _normal_tail(x), 1 - _normal_tail(x)),
)
normal_quantile = stable(
    "normal_quantile", exact=lambda x: sp.sqrt(2) * sp.erfinv(2 * x - 1), floats=ndtri
)
log_normal_cdf = stable(
    "log_normal_cdf",
    exact=lambda x: sp.log(normal_cdf(x)),
    slope=lambda x: inverse_mills(x),
    floats=lambda x: if_below(
        x, 0, sp.log(_mills_ratio(x) / sp.sqrt(2 * sp.pi)) - x**2 / 2, log1p(-_normal_tail(x))
    ),
)
inverse_mills: Any = stable(
    "inverse_mills",
    exact=lambda x: _normal_density(x) / normal_cdf(x),
    slope=lambda x: -inverse_mills(x) * x_plus_inverse_mills(x),
    floats=lambda x: if_below(
        x, 0, 1 / _mills_ratio(x), _normal_density(x) / (1 - _normal_tail(x))
    ),
)
# Left of this the sum below cancels, and its asymptotic series is better: both keep 10 digits.
# With t = -x, Mills's ratio is 1/t - 1/t**3 + 3/t**5 - 15/t**7 + ... (Abramowitz and Stegun,
# 26.2.12). Its reciprocal is t + 1/t - 2/t**3 + 10/t**5 - ..., and adding x removes the first term.
MILLS_SERIES_BELOW = -100
x_plus_inverse_mills: Any = stable(
    "x_plus_inverse_mills",
    exact=lambda x: x + inverse_mills(x),
    floats=lambda x: if_below(
        x, MILLS_SERIES_BELOW, ((2 - 10 / x**2) / x**2 - 1) / x, x + inverse_mills(x)
    ),
)

# The Gumbel distribution 1 - exp(-t) with t = exp(x), for the complementary log-log link.

GUMBEL_LEFT_TAIL = -40  # below this x, 1 - exp(-t) equals t to the last digit; later t underflows
GUMBEL_RIGHT_TAIL = 7  # above this x, exp(-t) underflows to zero; later t overflows
GUMBEL_SERIES_BELOW = -7  # below this x, 1 - t - slope cancels: it and its series keep 12 digits

log_gumbel_cdf = stable(
    "log_gumbel_cdf",
    exact=lambda x: log_1_minus_exp(-sp.exp(x)),
    slope=lambda x: log_gumbel_slope(x),
    floats=lambda x: if_below(x, GUMBEL_LEFT_TAIL, x, log_1_minus_exp(-sp.exp(x))),
)


def _log_gumbel_slope(x: sp.Expr) -> sp.Expr:
    """t / (exp(t) - 1), which tends to 1 on the left and to 0 on the right."""
    t = sp.exp(x)
    return if_below(x, GUMBEL_LEFT_TAIL, 1, if_above(x, GUMBEL_RIGHT_TAIL, 0, t / expm1(t)))


def _log_gumbel_second_derivative(x: sp.Expr) -> sp.Expr:
    """slope * (1 - t - slope). For small t the slope is 1 - t/2 + t**2/12, whence the series."""
    t, slope = sp.exp(x), log_gumbel_slope(x)
    factor = if_below(x, GUMBEL_SERIES_BELOW, -t / 2 * (1 + t / 6), 1 - t - slope)
    return if_above(x, GUMBEL_RIGHT_TAIL, 0, slope * factor)


log_gumbel_slope: Any = stable(
    "log_gumbel_slope",
    exact=lambda x: sp.exp(x) / exp_minus_1(sp.exp(x)),
    slope=lambda x: log_gumbel_second_derivative(x),
    floats=_log_gumbel_slope,
)
log_gumbel_second_derivative: Any = stable(
    "log_gumbel_second_derivative",
    exact=lambda x: log_gumbel_slope(x) * (1 - sp.exp(x) - log_gumbel_slope(x)),
    floats=_log_gumbel_second_derivative,
)

# The Cauchy distribution, for the cauchit link.

cauchy_cdf = stable(
    "cauchy_cdf",
    exact=lambda x: sp.S.Half + sp.atan(x) / sp.pi,
    slope=lambda x: 1 / (sp.pi * (1 + x**2)),
    floats=lambda x: arctan2(1, -x) / sp.pi,  # the same angle, with no subtraction in the left tail
)

# The Poisson log-probability of a count x when its mean is x. Densities' constants are built on it.

STIRLING_FROM = 1000  # the direct form cancels, and Stirling's improves: here both keep 12 digits


def _log_poisson_peak(x: sp.Expr) -> sp.Expr:
    x_log_x = if_above(x, 0, x * sp.log(x), 0)
    stirling = -sp.log(2 * sp.pi * x) / 2 - 1 / (12 * x)
    return if_below(x, STIRLING_FROM, x_log_x - x - gammaln(x + 1), stirling)


log_poisson_peak = stable(
    "log_poisson_peak",
    exact=lambda x: x * sp.log(x) - x - sp.loggamma(x + 1),
    floats=_log_poisson_peak,
)
