"""Numerical integration, as a second opinion on SymPy. It rejects values, and proves none."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import mpmath
import sympy as sp

from .kinds import meets_assumptions

# Both signs, both sides of 1, and whole numbers for the symbols that need them.
TRIAL_VALUES = [sp.Rational(tenths, 10) for tenths in (7, -13, 3, 17, -6, 20, -30, 50)]
TRIALS = 3  # enough for each of two parameters to be negative, or the larger, at least once
MOST_HALVINGS = 4  # of the step: a smooth integrand has converged by then, in a few milliseconds
CONVERGED = 1e-6  # quadrature is believed if its own estimate of its relative error is below this
DISAGREEMENT = 1e-3  # far above that estimate, which can be optimistic beside a singularity


def is_contradicted(
    integral: sp.Integral, value: sp.Expr, unless_negative: Sequence[sp.Expr] = ()
) -> bool:
    """Does quadrature give this definite integral another value, for some of its parameters?

    No value is claimed for parameters that make one of `unless_negative` negative.
    """
    for values in _trials(integral):
        if any(each.xreplace(values).is_extended_negative for each in unless_negative):
            continue
        # Where either has no numerical value, there is nothing to compare.
        with suppress(ArithmeticError, NameError, NotImplementedError, TypeError, ValueError):
            claimed, there = value.xreplace(values), integral.xreplace(values)
            if claimed.has(sp.Integral) or there.has(sp.nan, sp.zoo):
                continue
            found, error = _quadrature(there)
            scale = 1 + abs(found)
            if error < CONVERGED * scale and abs(complex(claimed) - found) > DISAGREEMENT * scale:
                return True
    return False


def _trials(integral: sp.Integral) -> Iterator[dict[Any, sp.Expr]]:
    """Values for the parameters that meet their assumptions."""
    entries = integral.atoms(sp.Indexed)
    symbols = integral.xreplace(dict.fromkeys(entries, sp.pi)).free_symbols
    parameters = list(sp.ordered(entries | symbols))
    for trial in range(TRIALS if parameters else 1):
        values = {}
        for place, parameter in enumerate(parameters, trial):
            if allowed := [each for each in TRIAL_VALUES if meets_assumptions(each, parameter)]:
                values[parameter] = allowed[place % len(allowed)]
        yield values


def _quadrature(integral: sp.Integral) -> tuple[float, float]:
    """A real integral with no parameters, and an estimate of the error."""
    ((variable, *ends),) = integral.limits
    integrand = sp.lambdify(variable, integral.function, "mpmath")
    span = [float(end) for end in ends]
    found, error = mpmath.quad(integrand, span, error=True, maxdegree=MOST_HALVINGS)
    return float(found), float(error)
