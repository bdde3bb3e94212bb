"""The means for which a user's formula is valid, and those at which it has a corner.

These are found in floats. SymPy's solvers would read mu**0.2837 as a polynomial of degree 2837.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from math import inf, isclose, isnan

import numpy as np
import sympy as sp

from .compiling import CACHE_SIZE, compiled, value_at
from .symbols import ACCUMULATED_ROUNDING, MU, Array, Interval, inside, simple_or_float

# Distances from an end of a range, ten to a decade, over more decades than units of measure span.
DISTANCES = np.logspace(-30, 30, 601)
# Nearer to zero than this, a formula such as 1 - exp(-mu) has lost its sign to rounding.
SMALLEST_TRUSTED = 1e-12
BISECTIONS = 100  # enough to close any gap between two `DISTANCES` to the last digit
# Shares of a range at which a formula is tried: clear of the ends, and of 1/2, where many are zero.
PROBES = np.linspace(0.1, 0.9, 8)


def throughout(means: Interval) -> Array:
    """Means of every size in a range, in order, and crowding towards each finite end."""
    low, high = means
    if low > -inf and high < inf:
        grid = inside(means, DISTANCES / (1 + DISTANCES))
    elif low > -inf:
        grid = low + DISTANCES
    elif high < inf:
        grid = high - DISTANCES[::-1]
    else:
        grid = np.concatenate([-DISTANCES[::-1], DISTANCES])
    return np.asarray(grid[(low < grid) & (grid < high)])


@np.errstate(all="ignore")
def valid_means(expression: sp.Expr, role: str) -> Interval:
    """A stretch of means on which an expression, the user's "link" or "variance", is real.

    If there are several, take the one about 1/2, which is a valid mean in every built-in family.
    Failing that, take the next one above, and failing that the next one below.
    """
    stretches = pairwise([-inf, *_breaks(expression), inf])
    valid = [means for means in stretches if _is_finite_at_probes(expression, means)]
    if not valid:
        raise ValueError(
            f"Cannot tell for which means the {role} is valid: give means=(low, high)."
        )
    for low, high in valid:
        if high > 0.5:
            return low, high
    return valid[-1]


@np.errstate(all="ignore")
def is_real_on(expression: sp.Expr, means: Interval) -> bool:
    """Is an expression real over the whole of a range?"""
    if not _is_finite_at_probes(expression, means):
        return False

    def is_an_end(mu: float) -> bool:  # an end that a user typed may be rounded
        return any(isclose(mu, end, rel_tol=ACCUMULATED_ROUNDING) for end in means)

    # The probes may miss a short stretch between two breaks, so try one mean in each stretch.
    low, high = means
    inner_breaks = [mu for mu in _breaks(expression) if low < mu < high and not is_an_end(mu)]
    middles = [inside(stretch) for stretch in pairwise([low, *inner_breaks, high])]
    # SymPy works these values out, since a break may be only where floats underflow.
    return not any(isnan(value_at(expression, MU, mu)) for mu in middles)


def _is_finite_at_probes(expression: sp.Expr, means: Interval) -> bool:
    """Is an expression real and finite at a few means spread over a range?"""
    return bool(np.isfinite(compiled((MU,), expression)(inside(means, PROBES))).all())


@lru_cache(CACHE_SIZE)
@np.errstate(all="ignore")
def corners(expression: sp.Expr) -> list[float]:
    """The means at which an absolute value, maximum, minimum or piecewise formula changes case."""
    switches = [case.lhs - case.rhs for case in expression.atoms(sp.Rel)]
    switches += [part.args[0] for part in expression.atoms(sp.Abs, sp.sign, sp.Heaviside)]
    for extreme in expression.atoms(sp.Max, sp.Min):
        switches += [a - b for k, a in enumerate(extreme.args) for b in extreme.args[:k]]
    return sorted({zero for switch in switches for zero in _zeros(switch)})


def probes_between_corners(expression: sp.Expr, means: Interval) -> list[float]:
    """A few means from each part of a range on which an expression keeps to one case."""
    low, high = means
    inner = [mu for mu in corners(expression) if low < mu < high]
    return [mu for piece in pairwise([low, *inner, high]) for mu in inside(piece, PROBES)]


def _breaks(expression: sp.Expr) -> list[float]:
    """The means, in order, at which an expression may have a pole or stop being real."""
    return sorted({zero for part in _must_not_vanish(expression) for zero in _zeros(part)})


def _must_not_vanish(expression: sp.Expr) -> Iterator[sp.Expr]:
    """The parts at whose zeros an expression can have a pole, or stop being real."""
    for part in sp.preorder_traversal(expression):
        if isinstance(part, sp.Pow):
            is_always_real = part.exp.is_Integer or part.base.is_nonnegative
            if not (is_always_real and part.exp.is_positive):
                yield part.base
        elif isinstance(part, sp.log):
            yield part.args[0]
        elif isinstance(part, sp.tan):
            yield sp.cos(part.args[0])
        elif isinstance(part, sp.cot):
            yield sp.sin(part.args[0])
        elif isinstance(part, sp.asin | sp.acos | sp.acosh | sp.atanh | sp.erfinv):
            yield from (1 - part.args[0], 1 + part.args[0])
        elif isinstance(part, sp.erfcinv):
            yield from (part.args[0], 2 - part.args[0])


def _zeros(expression: sp.Expr) -> list[float]:
    """Where an expression is zero or changes sign."""
    if not expression.has(MU) or expression.is_positive:
        return []
    # A square or an absolute value touches zero without changing sign, so look inside it.
    if isinstance(expression, sp.Mul | sp.Abs):
        return [zero for factor in expression.args for zero in _zeros(factor)]
    if isinstance(expression, sp.Pow):
        return _zeros(expression.base)
    if expression.is_polynomial(MU) and sp.Poly(expression, MU).domain in (sp.ZZ, sp.QQ):
        return [float(root.evalf(30)) for root in sp.Poly(expression, MU).real_roots()]
    return _sign_changes(expression)


def _sign_changes(expression: sp.Expr) -> list[float]:
    """Bracket on a grid each point at which an expression stops being positive, and bisect."""
    function = compiled((MU,), expression)
    sizes = DISTANCES[DISTANCES >= SMALLEST_TRUSTED]
    grid = np.concatenate([-sizes[::-1], [0], sizes])
    positive = function(grid) > 0
    left = np.flatnonzero(positive[:-1] != positive[1:])
    good = np.where(positive[left], grid[left], grid[left + 1])
    bad = np.where(positive[left], grid[left + 1], grid[left])
    for _ in range(BISECTIONS):
        middle = (good + bad) / 2
        is_good = function(middle) > 0
        good, bad = np.where(is_good, middle, good), np.where(is_good, bad, middle)
    zeros = np.where(abs(bad) < SMALLEST_TRUSTED, 0, bad)
    return [float(simple_or_float(zero)) for zero in zeros.tolist()]
