"""The quasi-likelihood Q, whose slope in mu is (y - mu) / V(mu), where it has a safe closed form.

A general antiderivative, by partial fractions say, is often a small difference of large terms,
and then useless in floats. The forms here are not. They cover every power and every quadratic
(Morris, 1982, Annals of Statistics 10, 65-80); any other V is integrated numerically.
"""

from collections import Counter

import sympy as sp

from .compiling import value_at
from .solving import LARGEST_DEGREE
from .special import exp_minus_1, log_1_plus
from .symbols import MU, Y

# For a power k nearer to zero than this, x**k / k is nearly all the constant 1 / k. Further away,
# it is (x**k - 1) / k that is nearly constant, when x is very large or very small.
SMALL_POWER = 0.05


def closed_form(variance: sp.Expr, valid_mean: float) -> sp.Expr | None:
    """Q on the stretch of means about a valid one, or None."""
    if not variance.has(MU):
        return -((Y - MU) ** 2) / (2 * variance)
    scale, varying = variance.as_independent(MU, as_Add=False)
    base, power = varying.as_base_exp()
    if power.is_number and base.diff(MU).is_number:
        return _power_of_linear(base, power, valid_mean) / scale
    if variance.is_polynomial(MU) and sp.degree(variance, MU) <= LARGEST_DEGREE:
        return _polynomial(sp.Poly(variance, MU), valid_mean)
    return None


def negative_binomial_loglik(y: sp.Expr, mu: sp.Expr, shape: sp.Expr) -> sp.Expr:
    """Q for V = mu + mu**2 / shape.

    In the usual form, y log(mu) - (y + shape) log(mu + shape), the terms cancel when the counts
    or the shape are large. Here both have the same sign.
    """
    return -y * log_1_plus(shape / mu) - shape * log_1_plus(mu / shape)


def _integral_of_power(x: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """An antiderivative of x**exponent."""
    raised = exponent + 1
    if raised.is_zero:
        return sp.log(x)
    if abs(raised) < SMALL_POWER:
        return exp_minus_1(raised * sp.log(x)) / raised
    return x**raised / raised


def _power_of_linear(base: sp.Expr, power: sp.Expr, valid_mean: float) -> sp.Expr:
    """Q for V = base**power, where the base is a + b mu.

    Change the variable to m = a + b mu, and the response to z = a + b y. Then (y - mu) / V dmu is
    (z - m) / m**power dm, divided by b**2.
    """
    if value_at(base, MU, valid_mean) < 0:  # Q may need log(m), so make m positive
        return _power_of_linear(-base, power, valid_mean) / (-1) ** power
    m, z, b = base, base.xreplace({MU: Y}), base.diff(MU)
    return (z * _integral_of_power(m, -power) - _integral_of_power(m, 1 - power)) / b**2


def _polynomial(variance: sp.Poly, valid_mean: float) -> sp.Expr | None:
    """Q for a quadratic V, or for any V with just two roots and the means between them."""
    if variance.domain not in (sp.ZZ, sp.QQ):  # real_roots needs whole or rational coefficients
        return None
    # The forms below are for a positive V whose leading coefficient is 1 or -1.
    scale = abs(variance.LC())
    is_quadratic = variance.degree() == 2
    # A root such as sqrt(15) - 5 would itself cancel in floats, so it is worked out here.
    roots = [root if root.is_Rational else root.evalf(30) for root in variance.real_roots()]
    if is_quadratic and not roots:
        _, linear, constant = variance.monic().all_coeffs()
        return _no_real_root(linear, constant) / scale

    multiplicity = Counter(roots)
    has_complex_roots = len(roots) < variance.degree()
    if has_complex_roots or len(multiplicity) != 2:
        return None
    low, high = sorted(multiplicity)
    if low < valid_mean < high:
        return _between_roots(low, high, multiplicity[low], multiplicity[high]) / scale
    if is_quadratic:
        return _beyond_roots(low, high, valid_mean) / scale
    return None


def _beyond_roots(low: sp.Expr, high: sp.Expr, valid_mean: float) -> sp.Expr:
    """Q for V = (mu - low) (mu - high), with the means on one side of both roots.

    Measure y and mu from the nearer root. Then V is mu (mu + gap), which is `gap` times the
    variance of a negative binomial whose shape is `gap`.
    """
    gap = high - low
    if valid_mean > high:
        return negative_binomial_loglik(Y - high, MU - high, gap) / gap
    return negative_binomial_loglik(low - Y, low - MU, gap) / gap


def _no_real_root(linear: sp.Expr, constant: sp.Expr) -> sp.Expr:
    """Q for V = mu**2 + linear * mu + constant.

    Once y and mu are centred and scaled, V is 1 + mu**2, and the integral of (y - mu) / V is
    y atan(mu) - log(1 + mu**2) / 2. We take away y atan(y), which is free of the mean.
    """
    centre = -linear / 2
    width = sp.sqrt(constant - centre**2)
    y, mu = (Y - centre) / width, (MU - centre) / width
    angle = sp.atan2(mu - y, 1 + mu * y)  # atan(mu) - atan(y), both of which may be nearly pi/2
    return y * angle - log_1_plus(mu**2) / 2


def _between_roots(low: sp.Expr, high: sp.Expr, low_power: int, high_power: int) -> sp.Expr:
    """Q for V = (mu - low)**low_power * (high - mu)**high_power, such as the binomial's.

    Write y - mu as ((y - low) (high - mu) - (high - y) (mu - low)) / (high - low). Each of the two
    terms cancels one factor of V. For the binomial they are the successes and the failures.
    """

    def integral(i: int, j: int) -> sp.Expr:
        """An antiderivative of (mu - low)**-i * (high - mu)**-j."""
        if j == 0:
            return _integral_of_power(MU - low, sp.S(-i))
        if i == 0:
            return -_integral_of_power(high - MU, sp.S(-j))
        # Multiply the integrand by 1, written as ((mu - low) + (high - mu)) / (high - low).
        return (integral(i - 1, j) + integral(i, j - 1)) / (high - low)

    # A response at either root removes the term that is infinite there.
    successes = (Y - low) * integral(low_power, high_power - 1)
    failures = (high - Y) * integral(low_power - 1, high_power)
    return (successes - failures) / (high - low)
