"""The mean and variance of y as smooth functions of x, by a normal kernel."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..define.symbols import Array, choose
from ..model.blocks import quietly
from ..read.inputs import Rows, floats, is_pandas


@dataclass(frozen=True)
class Curve:
    """Functions for the mean and the variance, and the kernel's standard deviation for each."""

    mean: Callable[[Any], Any] = field(repr=False)
    variance: Callable[[Any], Any] = field(repr=False)
    mean_bandwidth: float
    bandwidth: float


class _MeanFit(NamedTuple):
    aic: float
    fitted: Array  # at each knot
    squares: Array  # of each row's residual
    free: Array  # each cell's residual degrees of freedom


def _weights(at: Array, x: Array, count: Array, h: Any, damp: float = 0) -> tuple[Array, Array]:
    """The weights of a local constant and of a local line. Damping limits the line's reach."""
    u = (x - at[:, None]) / np.reshape(h, (-1, 1))
    K = count * np.exp(np.maximum((u**2).min(axis=1, keepdims=True) - u**2, -400) / 2)
    K /= K.sum(axis=1, keepdims=True)
    u -= (centre := np.vecdot(K, u)[:, None])
    return K, K - K * u * (centre / (np.vecdot(K * u, u)[:, None] + damp * centre**2 + 1e-13))


class _Cells:
    """Sorted data pooled into about 400 cells at most, with smoothers that work on the cells."""

    def __init__(self, x: Array, y: Array) -> None:
        self.x, self.y, cuts = x, y, np.unique(x)
        self.span = np.ptp(np.quantile(cuts, [0.05, 0.95], method="nearest"))
        if len(cuts) > 400:  # cut evenly by rank, and at the widest gaps
            gaps = np.diff(cuts)
            wide = cuts[1:][gaps > max(self.span / 100, np.sort(gaps)[-100])]
            cuts = np.union1d(cuts[np.linspace(1, len(gaps), 400, dtype=int)], np.r_[x[0], wide])
        self.cell = np.digitize(x, cuts) - 1
        self.count = np.bincount(self.cell)
        self.knots, self.means = self.pooled(x), self.pooled(y)

    def pooled(self, values: Array) -> Array:
        return np.bincount(self.cell, values) / self.count

    def _widened(self, h: float, k: int) -> Array:
        """At each knot, h or else half the distance to the kth nearest row."""
        x, knots = self.x, self.knots
        first = np.searchsorted((x[:-k] + x[k:]) / 2, knots)
        return np.maximum(h, np.maximum(knots - x[first], x[first + k - 1] - knots) / 2)

    def mean(self, h: float, k: int = 4) -> _MeanFit:
        count, n = self.count, len(self.y)
        S = _weights(self.knots, self.knots, count, self._widened(h, k))[1]
        fitted = S @ self.means
        squares = (self.y - np.interp(self.x, self.knots, fitted)) ** 2 + 1e-24 * self.y.var()
        free = np.maximum(count - 2 * S.diagonal() + count * (S**2 @ (1 / count)), 1e-9)
        aic = np.log(squares.sum()) + 2 * (S.trace() + 1) / max(n - S.trace() - 2, 1e-9)
        return _MeanFit(aic, fitted, squares, free)

    def variance(
        self, mean: _MeanFit, linear: bool, h: float, noise: float = 0
    ) -> tuple[float, Array]:
        """A penalised loss, and the variance at each knot."""
        widths = self._widened(h, min(20, len(self.y) - 1))
        K, S = _weights(self.knots, self.knots, mean.free, widths, damp=0.02)
        raw = np.bincount(self.cell, mean.squares) / mean.free
        v = K @ raw
        for _ in range(2 * linear):  # lines on the log scale set the shape, and ratios the level
            pilot = np.exp(S @ np.log(v))
            v = pilot * (K @ (raw / pilot))
        return mean.free @ (raw / v + np.log(v)) + 1.5 * noise * S.trace(), v

    @quietly
    def local(self, values: Array, h: float, linear: bool, at: Array) -> Array:
        """The textbook smoother: a local line or constant, with one bandwidth throughout."""
        pooled, blocks = self.pooled(values), np.array_split(np.ravel(at), 1 + at.size // 200)
        parts = [_weights(block, self.knots, self.count, h)[linear] @ pooled for block in blocks]
        return np.concatenate(parts).reshape(at.shape)[()]


def smooth_variance(
    x: Any, y: Any, bandwidth: float | None = None, method: str = "ratios", linear: bool = True
) -> Curve:
    """Estimate the mean and the variance of y at each x, pooling neighbours if over 400 differ.

    "ratios" smooths squared residuals relative to a pilot curve, and is always positive. It widens
    the kernel where x is sparse, bridges gaps, and is level beyond the data. The textbook methods
    smooth y and y**2 ("moments"), squared "residuals", or half the squared "differences" between
    neighbours. They can go negative with local lines; `linear=False` takes local constants.

    >>> x = np.linspace(0, 1, 5000)
    >>> smooth_variance(x, np.random.default_rng(0).normal(9 * x, np.exp(x))).variance(0.5).round()
    np.float64(3.0)
    """
    choose(method, dict.fromkeys(["ratios", "moments", "residuals", "differences"]), "method")
    rows = Rows(n := len(np.atleast_1d(floats(x, "x"))), x.index if is_pandas(x) else None)
    x, y = rows.vector(x, "x"), rows.vector(y, "y")
    if n < 10 or not (np.ptp(x) and np.ptp(y)):
        why = f"Too few points ({n})" if n < 10 else f"{'y' if np.ptp(x) else 'x'} is constant"
        raise ValueError(f"{why}: smoothing needs at least 10 rows, in which x and y both vary.")
    if bandwidth is not None and not 0 < bandwidth < np.inf:
        raise ValueError(f"The bandwidth must be a positive number, not {bandwidth}.")
    order, x0, y0 = np.argsort(x, kind="stable"), np.median(x), np.median(y)
    cells = _Cells(x[order] - x0, y[order] - y0)  # centred, so a large constant costs no digits
    y, knots, method = cells.y, cells.knots, method.lower()

    tried = (
        [bandwidth] if bandwidth else np.geomspace(np.median(np.diff(knots)) / 4, cells.span, 20)
    )
    g = float(min(tried, key=lambda h: cells.mean(h).aic))
    close = cells.mean(0.6 * g)  # undersmoothed, to keep bias out of the squares
    variance = partial(cells.variance, close, linear)
    ratios = close.squares / variance(cells.span / 10)[1][cells.cell]
    noise = max(2, ratios.var() / ratios.mean() ** 2)  # heavy tails call for more smoothing
    h = g if method == "moments" else float(min(tried, key=lambda h: variance(h, noise)[0]))

    def curve(m: Callable[..., Any], v: Callable[..., Any]) -> Curve:
        return Curve(lambda t: y0 + m(floats(t, "x") - x0), lambda t: v(floats(t, "x") - x0), g, h)

    if method == "ratios":
        joined = partial(np.interp, xp=knots)
        return curve(partial(joined, fp=cells.mean(g).fitted), partial(joined, fp=variance(h)[1]))
    if method == "moments":
        first, second = (partial(cells.local, y**power, h, linear) for power in (1, 2))
        return curve(first, lambda t: second(t) - first(t) ** 2)
    halves = np.convolve(np.pad(np.diff(y) ** 2 / 2, 1, "edge"), [0.5, 0.5], "valid")
    squares = halves if method == "differences" else cells.mean(g, 1).squares
    return curve(partial(cells.local, y, g, True), partial(cells.local, squares, h, linear))
