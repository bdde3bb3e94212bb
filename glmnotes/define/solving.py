"""Algebra on a user's formula, kept quick however many digits its constants have."""

from collections.abc import Callable, Iterator
from typing import Any

import sympy as sp

# SymPy's solvers and factoriser read x**(p/q) and exp(p*x/q) as polynomials whose degree grows
# with p and q. Up to this product of the two they finish at once.
LARGEST_DEGREE = 12


def is_short(number: sp.Expr) -> bool:
    """Is this a fraction that SymPy can treat as a polynomial's degree? Any other number is long.

    >>> is_short(sp.Rational(3, 2)), is_short(sp.Rational(7, 5))
    (True, False)
    """
    return bool(number.is_Rational and abs(number.numerator) * number.denominator <= LARGEST_DEGREE)


def with_long_numbers_hidden(work: Callable[[sp.Expr], Any], expression: sp.Expr) -> Any:
    """Do some algebra with a symbol in place of each long number, then put the numbers back."""
    long = [x for x in expression.atoms(sp.Rational, sp.Float) if not is_short(x)]
    symbols = {abs(x): sp.Dummy(positive=True) for x in long}
    hidden = expression.xreplace({x: sp.sign(x) * symbols[abs(x)] for x in long})
    return work(hidden).xreplace({symbol: x for x, symbol in symbols.items()})


def inverses(expression: sp.Expr, unknown: sp.Symbol, value: sp.Symbol) -> Iterator[sp.Expr]:
    """Candidates for the unknown at which an expression has this value. Some may be false.

    SymPy can write a negative solution through complex roots of -1, which floats cannot evaluate.
    So the second try solves for minus the unknown.
    """

    def solve(left: sp.Expr) -> sp.Tuple:
        return sp.Tuple(*sp.solve(left - value, unknown, check=False, simplify=False))

    for sign in (1, -1):
        reflected = expression.xreplace({unknown: sign * unknown})
        try:
            solutions = with_long_numbers_hidden(solve, reflected)
        except NotImplementedError:
            return
        yield from (sign * solution for solution in solutions)
