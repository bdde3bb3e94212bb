"""Integrals for a variance function whose quasi-likelihood has no safe closed form."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from math import inf
from typing import NamedTuple, TypeAlias

import numpy as np
import sympy as sp

from .compiling import CACHE_SIZE, compiled
from .ranges import corners
from .symbols import MU, Array, Interval

Integrand: TypeAlias = Callable[[Array, Array], Array]

GAUSS_NODES = 12, 20  # enough for a smooth integrand whose mean changes many times over
SETTLED = 1e-11  # if the two rules agree so closely, the finer is right to rounding
TOO_SHORT = 1e-12  # relative to its ends: on such a piece, rules differ only by rounding
# Each level of the tanh-sinh rule doubles its nodes. Below the first of these (about 130 nodes) its
# estimate of its own error is too hopeful. Beyond the second, rounding is all that is left.
FIRST_LEVEL, LAST_LEVEL = 3, 7
ROWS_AT_ONCE = 1024  # each row has hundreds of nodes, and all are in memory together
# The last piece of an integral, next to an edge, is so short that V is a plain power of the
# distance there. At an edge of 0 floats are dense, and the piece can have this length.
LENGTH_AT_ZERO = 2.0**-200
# At any other edge its length is this share of the edge's size, which leaves half a float's digits.
RELATIVE_LENGTH = 2.0**-27
# The deviance diverges for a power of 2 or more. The margin covers the error in the measured power,
# which is about `RELATIVE_LENGTH`.
DIVERGENT_POWER = 2 - 1e-6


def integrate(
    integrand: Integrand, start: Array, stop: Array, y: Array, cuts: Sequence[float]
) -> Array:
    """In each row, integrate `integrand(t, y)` over t, in pieces that end at the sorted `cuts`.

    A row whose start or stop is not finite gets NaN.
    """
    total = np.where(np.isfinite(start) & np.isfinite(stop), 0.0, np.nan)
    for low, high in pairwise([-inf, *cuts, inf]):
        first, last = start.clip(low, high), stop.clip(low, high)
        crossing = np.flatnonzero((first != last) & ~np.isnan(total))
        for k in range(0, len(crossing), ROWS_AT_ONCE):
            rows = crossing[k : k + ROWS_AT_ONCE]
            total[rows] += _smooth_piece(integrand, first[rows], last[rows], y[rows])
    return total


def gauss_rule(integrand: Integrand, start: Array, stop: Array, y: Array, count: int) -> Array:
    """Gauss-Legendre quadrature in each row, with this many nodes."""
    nodes, weights = _legendre(count)
    middle, half = (start + stop) / 2, (stop - start) / 2
    return np.asarray(half * (weights @ integrand(middle + nodes[:, None] * half, y)))


_legendre = cache(np.polynomial.legendre.leggauss)


def _smooth_piece(integrand: Integrand, start: Array, stop: Array, y: Array) -> Array:
    """Gauss's rule is quick. Where it has not settled, as at a singular end, tanh-sinh is sure.

    That rule changes the variable to tanh(pi/2 sinh t), which crowds its nodes towards both ends
    (Takahasi and Mori, 1974, Publ. Res. Inst. Math. Sci. 9, 721-741).
    """
    rough, integral = (gauss_rule(integrand, start, stop, y, count) for count in GAUSS_NODES)
    settled = abs(integral - rough) <= SETTLED * abs(integral)
    hard = ~settled & (abs(stop - start) > TOO_SHORT * abs(start))
    if hard.any():
        from scipy.integrate import tanhsinh

        levels = {"minlevel": FIRST_LEVEL, "maxlevel": LAST_LEVEL}
        found = tanhsinh(integrand, start[hard], stop[hard], args=(y[hard],), **levels)
        integral[hard] = found.integral
    return integral


def rise_in_loglik(variance: sp.Expr, start: Array, stop: Array, y: Array) -> Array:
    """The integral of (y - t) / V(t) from one mean to another."""
    V = compiled((MU,), variance)
    return integrate(lambda t, y: (y - t) / V(t), start, stop, y, corners(variance))


def deviance_by_quadrature(variance: sp.Expr, means: Interval, y: Array, mu: Array) -> Array:
    """Twice the integral of (y - t) / V(t) from mu to y; infinite if that diverges."""
    stop, remainder = y.astype(float), np.zeros(len(y))
    for edge, (near_edge, last_part) in _last_pieces(variance, means).items():
        stop[y == edge], remainder[y == edge] = near_edge, last_part
    integral = rise_in_loglik(variance, mu, stop, y)
    return np.asarray(2 * np.where(np.isinf(remainder), inf, integral + remainder))


def diverges_at(edge: float, variance: sp.Expr, means: Interval) -> bool:
    """Is this an edge of the range at which a response has an infinite deviance?"""
    last_pieces = _last_pieces(variance, means)
    return edge in last_pieces and last_pieces[edge].integral == inf


class LastPiece(NamedTuple):
    """A mean near an edge, and the integral of (edge - t) / V(t) from there to the edge."""

    start: float
    integral: float


@lru_cache(CACHE_SIZE)
def _last_pieces(variance: sp.Expr, means: Interval) -> dict[float, LastPiece]:
    """The last piece of the deviance's integral, for a response at each finite edge.

    Floats cannot follow that integrand all the way. But there V is c d**power at a distance d,
    so the integral is d**2 / V / (2 - power). Doubling d multiplies V by 2**power, which gives
    the power.
    """
    found = {}
    for edge, inward in zip(means, (1, -1), strict=True):
        if np.isfinite(edge):
            length = LENGTH_AT_ZERO if edge == 0 else RELATIVE_LENGTH * abs(edge)
            near_edge = edge + inward * length
            precise_edge = sp.Float(edge, 200)  # enough digits for V to cancel and leave plenty
            step = sp.Float(near_edge, 200) - precise_edge
            near, further = (variance.xreplace({MU: precise_edge + k * step}) for k in (1, 2))
            power = float(sp.log(further / near, 2))
            converges = power < DIVERGENT_POWER
            integral = float(step**2 / near / (2 - power)) if converges else inf
            found[edge] = LastPiece(near_edge, integral)
    return found
