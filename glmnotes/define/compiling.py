"""The way from a SymPy expression to a NumPy function."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp
from sympy.printing.numpy import SciPyPrinter
from sympy.printing.precedence import PRECEDENCE

from .special import elementary, for_floats

# How many results each cache in this folder keeps: far more than one analysis uses, but a bound on
# the memory of a loop over thousands of powers or shapes.
CACHE_SIZE = 1024


def _from_scipy(name: str) -> Callable[[Any], Any]:
    """A special function that loads SciPy only when it is called."""

    def function(x: Any) -> Any:
        import scipy.special

        return getattr(scipy.special, name)(x)

    return function


def _lambert_w(x: Any, branch: float = 0) -> Any:
    """Lambert's function, or NaN where it is not real. SciPy's is always complex."""
    import scipy.special

    value = scipy.special.lambertw(x, int(branch))
    return np.where(value.imag == 0, value.real, np.nan)


_IN_SCIPY = "erfcx", "erfinv", "erfcinv", "gammaln", "ndtri", "wrightomega"
_FUNCTIONS = {
    "expm1": np.expm1,
    "log1p": np.log1p,
    "minimum": np.minimum,
    "arctan2": np.arctan2,
    "if_below": lambda x, limit, below, otherwise: np.where(x < limit, below, otherwise),
    **{name: _from_scipy(name) for name in _IN_SCIPY},
    "LambertW": _lambert_w,
    "inf": np.inf,
    "nan": np.nan,
}


class _FloatPrinter(SciPyPrinter):
    """Writes the source of a NumPy function."""

    def _print(self, expr: Any, **options: Any) -> Any:
        # NumPy cannot take the root or the logarithm of a whole number above 2**64.
        if isinstance(expr, sp.Expr) and expr.is_number:
            return repr(as_float(expr))
        return super()._print(expr, **options)

    def _print_Pow(self, expr: sp.Pow, rational: bool = False) -> Any:
        # Dividing by x or its square takes a quarter of the time of a general power.
        if expr.exp in (-1, -2):
            return f"(1 / {self.parenthesize(expr.base**-expr.exp, PRECEDENCE['Mul'])})"
        return super()._print_Pow(expr, rational)


def as_float(number: sp.Expr) -> float:
    """A constant as a float, or NaN if it is not real."""
    value = elementary(number).evalf(20)  # a few digits more than a float has
    return float(value) if value.is_extended_real else np.nan


def value_at(expression: sp.Expr, symbol: sp.Symbol, x: float) -> float:
    """One value of an expression, without the cost of compiling it."""
    return as_float(expression.xreplace({symbol: sp.Float(x, 30)}))  # spare digits, for cancelling


@lru_cache(CACHE_SIZE)
def compiled(
    arguments: tuple[sp.Symbol, ...], expressions: sp.Expr | tuple[sp.Expr, ...]
) -> Callable[..., Any]:
    """Turn an expression, or several, into one NumPy function that computes shared parts once."""
    forms = (
        list(map(for_floats, expressions))
        if isinstance(expressions, tuple)
        else for_floats(expressions)
    )
    # With a printer of our own, lambdify imports only the functions that the expressions use.
    ours = {name: name for name in _FUNCTIONS}
    printer = _FloatPrinter({"fully_qualified_modules": False, "user_functions": ours})
    try:
        return sp.lambdify(arguments, forms, [_FUNCTIONS], printer, cse=True, docstring_limit=0)
    except NotImplementedError as error:
        raise ValueError(
            "A link or variance function, or its derivative, uses a function that NumPy and SciPy "
            f"do not have: {expressions}."
        ) from error
