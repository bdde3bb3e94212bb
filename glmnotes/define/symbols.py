"""The symbols that every formula shares, and how a user's numbers and functions are read."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from math import inf, isclose
from typing import Any, TypeAlias, TypeVar

import numpy as np
import sympy as sp
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Interval: TypeAlias = tuple[float, float]
Formula: TypeAlias = Callable[[sp.Symbol], Any]
T = TypeVar("T")

Y, MU, ETA = sp.symbols("y mu eta", real=True)
WEIGHT, PHI, SHAPE = sp.symbols("w phi theta", positive=True)
REAL, POSITIVE, UNIT = (-inf, inf), (0.0, inf), (0.0, 1.0)

# A float has 16 digits, so it seldom equals a fraction with a denominator this small by chance.
LARGEST_DENOMINATOR = 10**6
# SymPy's work on an exact 12**(p/q) grows quickly with q. Powers with a larger q stay floats.
LARGEST_ROOT = 100
# The relative error that a few hundred additions leave, as in the values of np.arange(1, 3, 0.01).
ACCUMULATED_ROUNDING = 1e-13


def rational(value: Any) -> sp.Expr:
    """Read each float as the fraction that its writer meant.

    >>> rational(0.4), rational(1 / 3), rational(MU**1.5)
    (2/5, 1/3, mu**(3/2))
    """
    if isinstance(value, sp.Basic):
        return value.xreplace({x: rational(float(x)) for x in value.atoms(sp.Float)})
    if isinstance(value, str) or not np.isfinite(float(value)):
        raise ValueError(f"Expected a finite number or a SymPy expression, not {value!r}.")
    simple = Fraction(float(value)).limit_denominator(LARGEST_DENOMINATOR)
    exact = simple if float(simple) == value else Fraction(str(value))
    return sp.Rational(exact.numerator, exact.denominator)


def simple_or_float(value: sp.Expr) -> sp.Expr:
    """A simple fraction, if the number is within rounding of one, and otherwise a float.

    >>> simple_or_float(rational(2.000000000000001)), float(simple_or_float(rational(0.2837)))
    (2, 0.2837)
    """
    simple = Fraction(float(value)).limit_denominator(LARGEST_ROOT)
    if isclose(simple, value, rel_tol=ACCUMULATED_ROUNDING):
        return sp.Rational(simple.numerator, simple.denominator)
    return sp.Float(float(value))


def applied(formula: Formula, symbol: sp.Symbol, role: str) -> sp.Expr:
    """Apply a user's function to a symbol. Its numbers become exact, as in `_made_exact`."""
    try:
        value = formula(symbol)
        expression = value if isinstance(value, sp.Basic) else rational(value)
    except TypeError as error:
        raise ValueError(
            f"The {role} must be a function that works on a SymPy symbol, such as "
            f"lambda {symbol}: sympy.exp({symbol}). NumPy's and math's functions do not, nor do "
            "max and if: use sympy.Max and sympy.Piecewise."
        ) from error
    if expression.free_symbols - {symbol}:
        raise ValueError(f"The {role} {expression} must depend on {symbol} alone.")
    return _made_exact(expression)


def _made_exact(part: sp.Basic) -> sp.Basic:
    """Turn floats into fractions, except a power whose denominator would pass `LARGEST_ROOT`."""
    if isinstance(part, sp.Pow) and part.exp.is_Number:
        return _made_exact(part.base) ** simple_or_float(part.exp)
    if part.args:
        return part.func(*map(_made_exact, part.args))
    return rational(part)


def inside(interval: Interval, share: Any = 0.5) -> Any:
    """The point that is a share of the way along an interval; by default, a central one.

    An unbounded interval has no length to share, so the odds of the share serve as a distance.

    >>> inside(UNIT), inside(POSITIVE), inside(POSITIVE, 0.75), float(inside(REAL))
    (0.5, 1.0, 3.0, 0.0)
    """
    low, high = interval
    if low > -inf and high < inf:
        return low + share * (high - low)
    odds = share / (1 - share)
    if low > -inf:
        return low + odds
    if high < inf:
        return high - 1 / odds
    return np.log(odds)


def choose(name: Any, known: Mapping[str, T], role: str, more: str = "") -> T:
    """Look up a name that a user typed, without regard to case.

    The error for an unknown name calls it a `role`, such as "family", and ends with `more` advice.
    """
    if not isinstance(name, str) or name.lower() not in known:
        raise ValueError(f"Unknown {role} {name!r}. The known ones are: {', '.join(known)}.{more}")
    return known[name.lower()]
