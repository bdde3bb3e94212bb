"""The kinds of expression that the checker understands. It takes any other kind as an unknown."""

from collections.abc import Iterator
from typing import Any

import sympy as sp
from sympy.logic.boolalg import BooleanFunction

from .matrices import Among

# Each runs over a variable of its own, so its term is not one number.
BINDERS = sp.Sum, sp.Product, sp.Integral, sp.Limit
# These have derivatives of every order on the whole line.
SMOOTH_EVERYWHERE = (
    sp.exp, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.tanh, sp.atan, sp.asinh, sp.erf, sp.erfc,
)  # fmt: skip
# These have them wherever their argument is positive.
SMOOTH_IF_POSITIVE = sp.log, sp.gamma, sp.loggamma, sp.polygamma, sp.factorial
_ARITHMETIC = sp.Add, sp.Mul, sp.Pow, sp.Mod
_CONDITIONS = sp.Rel, BooleanFunction, Among


def is_pointwise(part: sp.Basic) -> bool:
    """Does its value follow from one value for each argument, as that of log x does?"""
    is_sympy_function = str(type(part).__module__).startswith("sympy.functions.")
    return is_sympy_function or isinstance(part, _ARITHMETIC + _CONDITIONS)


def parts_with(expression: sp.Basic, x: Any) -> Iterator[sp.Basic]:
    """The parts that change with x, other than x itself."""
    if expression != x and expression.has(x):
        yield expression
        for part in expression.args:
            yield from parts_with(part, x)


def meets_assumptions(like: sp.Basic, symbol: sp.Basic) -> bool:
    """Is all that is assumed of the symbol known to hold for this too?"""
    return all(getattr(like, f"is_{fact}") == holds for fact, holds in symbol.assumptions0.items())
