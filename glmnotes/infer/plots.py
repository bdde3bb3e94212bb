"""Plots that check a fit: its residuals, its influential rows and its variance function."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy
import sympy as sp
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from ..define.families import Family
from ..define.symbols import MU, REAL, UNIT, Array, Formula, applied
from ..show.figures import ACCENT, INK, MUTED, panels

# Above this many points, a panel draws one for each occupied cell of a grid about a dot wide.
MOST_POINTS, GRID_CELLS = 2000, 150
# The most influential rows are named, unless they lie so low that a name would cover other points.
MOST_NAMED, LOWEST_NAMED = 3, 0.1
# The square root of the number of rows balances a bin's noise against its width, within these.
FEWEST_BINS, MOST_BINS = 2, 30
# Means that differ by less than this share are equal but for rounding, and go in one bin.
EQUAL_MEANS = 1e-9
LINE_STYLES = ["-", "--", "-.", ":"]


def diagnostics(
    *,
    mean: Array,
    pearson: Array,
    leverage: Array,
    cook: Array,
    positions: Array,
    dispersion: float,
    label: Callable[[int], Any],
) -> Figure:
    """Four panels: residuals against means and normal quantiles, leverages, Cook's distances."""
    fig, axes = panels(2, rows=2)
    by_mean, by_quantile, by_leverage, by_position = axes.flat
    normal = scipy.special.ndtri((np.arange(len(pearson)) + 0.5) / len(pearson))
    _scatter(by_mean, mean, pearson, "fitted mean", "Pearson residual")
    _scatter(by_quantile, normal, np.sort(pearson), "normal quantile", "Pearson residual")
    _scatter(by_leverage, leverage, pearson, "leverage", "Pearson residual")
    drawn = _scatter(by_position, positions, cook, "position in the fitted data", "Cook's distance")
    ends = normal[[0, -1]]
    by_quantile.plot(ends, ends * np.sqrt(dispersion), color=MUTED, lw=0.8)
    for row in drawn[np.argsort(cook[drawn])[-MOST_NAMED:]]:
        if cook[row] >= LOWEST_NAMED * cook[drawn].max():
            name = f" {label(row)}"
            by_position.text(positions[row], cook[row], name, size=8, va="center", parse_math=False)
    return fig


def separation_plot(along_ray: Array, y: Array) -> Figure:
    """What there is to see when every row is separated: the responses along the direction."""
    fig, ax = panels()
    _scatter(ax, along_ray / abs(along_ray).max(), y, "position along a ray", "response")
    ax.axvline(0, color=MUTED, lw=0.8)
    ax.set_title("Every row is separated:\nthere are no residuals or influences to plot")
    return fig


def _scatter(ax: Axes, x: Array, y: Array, xlabel: str, ylabel: str) -> Array:
    """Draw the finite points, or say that there are none. Return the rows that were drawn."""
    rows = np.flatnonzero(np.isfinite(x + y))
    if not len(rows):
        message = f"{ylabel} against {xlabel}:\nnot defined for this fit"
        ax.text(0.5, 0.5, message, size=9, ha="center", va="center", transform=ax.transAxes)
        ax.set_axis_off()
        return rows
    if len(rows) > MOST_POINTS:
        cells = _grid_index(x[rows]) * (GRID_CELLS + 1) + _grid_index(y[rows])
        rows = rows[np.unique(cells, return_index=True)[1]]
    ax.axhline(0, color=MUTED, lw=0.8)
    ax.plot(x[rows], y[rows], ".", color=INK, alpha=0.7)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    return rows


def _grid_index(values: Array) -> Array:
    """Each value's place on an even grid over their range, from 0 to GRID_CELLS."""
    return np.round(GRID_CELLS * (values - values.min()) / (np.ptp(values) or 1))


def mean_variance(
    family: Family, mean: Array, squares: Array, candidates: Sequence[Family | Formula]
) -> Figure:
    """Weighted squared residuals in bins of fitted mean, with variance functions scaled to them."""
    given = [_variance_function(candidate) for candidate in candidates]
    can_vary = ~np.isin(mean, family.means)  # the variance is zero at an end of the range
    mean, squares = mean[can_vary], squares[can_vary]
    some_row_varies = bool(squares.any())  # if none does, there is nothing to scale a curve to
    logarithmic = some_row_varies and family.means != UNIT and mean.min() > 0

    bins = _bins(mean)
    x, y = (np.bincount(bins, values) / np.bincount(bins) for values in (mean, squares))
    fig, ax = panels(subplot_kw={"xlabel": "fitted mean μ", "ylabel": "variance"})
    label = "squared residuals, binned" if some_row_varies else "no row varies"
    ax.plot(x, y, "o", zorder=3, label=label)
    if some_row_varies:
        functions = given or [family.variance, *_usual_functions(family, mean)]
        grid = np.geomspace(x[0], x[-1], 100) if logarithmic else np.linspace(x[0], x[-1], 100)
        for k, V in enumerate(dict.fromkeys(functions)):  # without repeats
            curve = _dispersion(bins, squares, _evaluated(V, mean)) * _evaluated(V, grid)
            style, colour = LINE_STYLES[k % len(LINE_STYLES)], ACCENT if k == 0 else MUTED
            ax.plot(grid, curve, style, color=colour, label=_legend_entry(V))
    if logarithmic:  # so that a power is a straight line
        ax.loglog(nonpositive="mask")
        ax.xaxis.set(major_formatter=LogFormatter(), minor_formatter=LogFormatter())
    ax.legend()
    return fig


def _variance_function(candidate: Family | Formula) -> sp.Expr:
    if isinstance(candidate, Family):
        candidate.require_shape()
        return candidate.variance
    return applied(candidate, MU, "variance")


def _usual_functions(family: Family, mean: Array) -> list[sp.Expr]:
    """The variance functions to compare with, when the caller names none."""
    if family.means == UNIT:
        return [MU * (1 - MU), (MU * (1 - MU)) ** 2]
    if mean.min() <= 0:
        return [sp.S.One]
    if family.means == REAL:
        return [sp.S.One, MU, MU**2]
    return [MU, MU**2, MU**3]


def _bins(mean: Array) -> Array:
    """Number the rows by bins of about equal size, in order of their means."""
    if not len(mean):
        return np.zeros(0, dtype=int)
    count = int(np.clip(np.sqrt(len(mean)), FEWEST_BINS, MOST_BINS))
    cuts = np.sort(mean)[np.arange(1, count) * len(mean) // count]
    return np.unique(np.digitize(mean, cuts - EQUAL_MEANS * abs(cuts)), return_inverse=True)[1]


def _dispersion(bins: Array, squares: Array, variances: Array) -> float:
    """The median of the bins' own estimates, which resists a wild bin.

    A bin that is fitted exactly gives no estimate.
    """
    totals = np.bincount(bins, squares)
    estimates = totals / np.bincount(bins, variances)
    return float(np.median(estimates[totals > 0]))


def _evaluated(V: sp.Expr, mean: Array) -> Array:
    return np.broadcast_to(sp.lambdify(MU, V)(mean), mean.shape)  # a constant gives one number


def _legend_entry(V: sp.Expr) -> str:
    """Write mu**2*(1 - mu) as μ² (1 - μ)."""
    text = re.sub(r"\*\*2(?![\d.])", "²", f"V = {V}")
    text = re.sub(r"\*\*3(?![\d.])", "³", text)
    return text.replace("**", "^").replace("*", " ").replace("mu", "μ")
