"""The mean and variance of y as smooth functions of x, by a normal kernel."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ..define.symbols import Array, choose
from ..read.inputs import Rows, floats, is_pandas
from .kernels import Groups, grouped, local_constant, local_line, smoothed

FunctionOfX: TypeAlias = Callable[[Array], Any]

METHODS = "ratios", "moments", "residuals", "differences"
LEAST_ROWS = 10
REACH = 2  # in bandwidths: the rows this near carry nearly all of a normal kernel's weight
# Where x is sparse, the kernel widens until this many rows are in reach. A line needs a few to
# leave any residual. A variance from 15 squares has a relative error of √(2/15), or 37%.
ROWS_FOR_MEAN, ROWS_FOR_VARIANCE = 4, 15
REPLICATED = 10  # so many rows at one x give a variance of their own, with no need to widen
# The next four are tested by the simulations in benchmarks/smoothers.py.
PILOT_WIDTH = 4  # in bandwidths: wide enough to follow the trend and add no noise
CORRECTIONS = 2  # rounds of a pilot curve times smoothed ratios; one leaves the edges too flat
UNDERSMOOTHING = 0.6  # of the mean's chosen bandwidth, to keep its bias out of the squares
EXTRA_PENALTY = 1.5  # times Akaike's, which too often chooses a rough variance curve

MAIN_CANDIDATES, SMALL_CANDIDATES = 20, 4  # bandwidths to try; the criteria are flat near the best
NORMAL_NOISE = 2  # the variance of a squared standard normal
ROUGH_BANDWIDTH = 0.1  # of the span of x: enough to judge how heavy the tails are
# Where a fit is exact these stand in for zero, so that logarithms and ratios exist: a square,
# relative to the variance of y, and degrees of freedom.
LEAST_SQUARE, TINY_DF = 1e-24, 1e-9


@dataclass(frozen=True)
class Curve:
    """Smooth curves for a mean and a variance.

    Attributes
    ----------
    mean, variance
        Functions of a number or an array of x.
    mean_bandwidth, bandwidth
        The kernel's standard deviation for the mean, and for the variance.
    """

    mean: Callable[[Any], Any] = field(repr=False)
    variance: Callable[[Any], Any] = field(repr=False)
    mean_bandwidth: float
    bandwidth: float


@dataclass(frozen=True)
class MeanFit:
    """A local line through the responses."""

    fitted: Array  # at each group
    squares: Array  # of each row's residual
    df: Array  # a group's squares are expected to add up to this times its variance
    parameters: float  # their effective number: the trace of the smoother


@dataclass(frozen=True)
class VarianceFit:
    """A smooth curve through the squared residuals."""

    fitted: Array  # at each group
    parameters: float  # their effective number: the trace of the kernel average


def smooth_variance(
    x: Any, y: Any, bandwidth: float | None = None, method: str = "ratios", linear: bool = True
) -> Curve:
    """Estimate the mean and the variance of y at each x, pooling neighbours if over 400 differ.

    "ratios" smooths squared residuals relative to a pilot curve, and is always positive. It widens
    the kernel where x is sparse, bridges gaps, and is level beyond the data. The textbook methods
    smooth y and y**2 ("moments"), squared "residuals", or half the squared "differences" between
    neighbours. Their variances can go negative with local lines; `linear=False` takes local
    constants. No method depends on the order of the rows.

    >>> import numpy as np
    >>> import glmnotes as gn
    >>> x = np.linspace(0, 1, 5000)
    >>> y = np.random.default_rng(0).normal(9 * x, np.exp(x))
    >>> gn.smooth_variance(x, y).variance(0.5).round()
    np.float64(3.0)
    """
    method = choose(method, {name: name for name in METHODS}, "method")
    if bandwidth is not None and (isinstance(bandwidth, str) or not 0 < bandwidth < np.inf):
        raise ValueError(f"The bandwidth must be a positive number, not {bandwidth!r}.")
    x, y = _sorted_rows(x, y)
    level = np.median(y)  # taken out, so that a large constant costs no digits
    groups, y = grouped(x), y - level

    if bandwidth is None:
        mean_bandwidth = _best_mean_bandwidth(groups, y)
        fit_for_squares = fit_mean(groups, y, UNDERSMOOTHING * mean_bandwidth)
        if method == "moments":  # its two moments must be smoothed alike
            bandwidth = mean_bandwidth
        else:  # chosen for "ratios", since the others can go negative, and then have no deviance
            bandwidth = _best_variance_bandwidth(groups, y, fit_for_squares, linear)
    else:  # a given bandwidth is used as it is, for everything
        mean_bandwidth = bandwidth = float(bandwidth)
        fit_for_squares = fit_mean(groups, y, bandwidth)

    if method == "ratios":
        means = fit_mean(groups, y, mean_bandwidth).fitted
        variances = variance_by_ratios(groups, fit_for_squares, bandwidth, linear).fitted
        mean, variance = _interpolated(groups, means), _interpolated(groups, variances)
    elif method == "moments":
        mean = _smoothed(groups, y, bandwidth, linear)
        mean_square = _smoothed(groups, y**2, bandwidth, linear)
        variance = partial(_difference_of_moments, mean, mean_square)
    elif method == "residuals":
        mean = _smoothed(groups, y, mean_bandwidth, linear=True)
        unwidened = fit_mean(groups, y, mean_bandwidth, least_rows=1)  # as in the textbook method
        variance = _smoothed(groups, unwidened.squares, bandwidth, linear)
    else:
        mean = _smoothed(groups, y, mean_bandwidth, linear=True)
        variance = _smoothed(groups, _half_squared_differences(x, y), bandwidth, linear)
    return Curve(
        mean=partial(_curve_at, mean, level),
        variance=partial(_curve_at, variance, 0),
        mean_bandwidth=mean_bandwidth,
        bandwidth=bandwidth,
    )


# Functions of x are built with `partial`, since a lambda could not be pickled.


def _interpolated(groups: Groups, heights: Array) -> FunctionOfX:
    return partial(np.interp, xp=groups.centre, fp=heights)


def _smoothed(groups: Groups, values: Array, bandwidth: float, linear: bool) -> FunctionOfX:
    return partial(smoothed, groups=groups, values=values, bandwidth=bandwidth, linear=linear)


def _difference_of_moments(mean: FunctionOfX, mean_square: FunctionOfX, at: Array) -> Any:
    return mean_square(at) - mean(at) ** 2


def _curve_at(curve: FunctionOfX, level: float, at: Any) -> Any:
    return level + curve(floats(at, "x"))


# The rows


def _sorted_rows(x: Any, y: Any) -> tuple[Array, Array]:
    n = len(np.atleast_1d(floats(x, "x")))
    rows = Rows(n, x.index if is_pandas(x) else None)
    x, y = rows.vector(x, "x"), rows.vector(y, "y")
    need = f"smoothing needs at least {LEAST_ROWS} rows, in which x and y both vary."
    if n < LEAST_ROWS:
        raise ValueError(f"Too few points ({n}): {need}")
    for name, values in (("x", x), ("y", y)):
        if np.ptp(values) == 0:
            raise ValueError(f"{name} is constant: {need}")
    order = np.argsort(x)
    return x[order], y[order]


# The estimators


def fit_mean(
    groups: Groups, y: Array, bandwidth: float, least_rows: int = ROWS_FOR_MEAN
) -> MeanFit:
    """Fit a local line, and work out how much of the noise its residuals keep."""
    L = local_line(groups, groups.centre, _widened(groups, bandwidth, least_rows))
    fitted = L @ groups.averages(y)
    squares = (y - np.interp(groups.x, groups.centre, fitted)) ** 2 + LEAST_SQUARE * y.var()
    # A row's residual has variance (1 - 2 S_ii + sum_j S_ij**2) v, where S_ij is the weight of
    # row j in its fitted value. The rows of a group share equally in that group's entry of L.
    own_weight = L.diagonal() / groups.count
    squared_weights = L**2 @ (1 / groups.count)
    df = groups.count * (1 - 2 * own_weight + squared_weights)
    return MeanFit(fitted, squares, np.maximum(df, TINY_DF), float(L.trace()))


def variance_by_ratios(groups: Groups, fit: MeanFit, bandwidth: float, linear: bool) -> VarianceFit:
    """The variance at each group: a pilot curve, times the local average of square over pilot.

    A plain average is biased where the variance has a trend. The ratios have little trend left.
    The pilot is a local line through the log variances. Without `linear` there is no pilot.
    """
    widths = _variance_widths(groups, bandwidth)
    K = local_constant(groups, groups.centre, widths)
    squares, df = groups.averages(fit.squares), fit.df / groups.count
    share_kept = K @ df  # of the variance, by the squares, since fitting the mean shrank them
    variances: Array = (K @ squares) / share_kept
    if linear:
        L = local_line(groups, groups.centre, PILOT_WIDTH * widths)
        for _ in range(CORRECTIONS):
            pilot = np.exp(L @ np.log(variances))
            variances = pilot * (K @ (squares / pilot)) / share_kept
    return VarianceFit(variances, float(K.trace()))


def _variance_widths(groups: Groups, bandwidth: float) -> Array:
    """The bandwidth, widened at edges and in sparse places to reach the usual number of rows."""
    usual = int(np.median(groups.rows_within(REACH * bandwidth)))
    return _widened(groups, bandwidth, max(usual, ROWS_FOR_VARIANCE))


def _widened(groups: Groups, bandwidth: float, least_rows: int) -> Array:
    """The bandwidth at each group, raised where it must be to bring so many rows in reach."""
    widths = np.maximum(bandwidth, groups.distance_to_nearest(least_rows) / REACH)
    return np.where(_is_replicated(groups), bandwidth, widths)


def _is_replicated(groups: Groups) -> Array:
    return np.asarray(groups.rows_at_centre >= REPLICATED)


def _half_squared_differences(x: Array, y: Array) -> Array:
    """For each row, the average of (y - y')**2 / 2 over its nearest neighbours y'.

    Those are the rows that share its x, if any do, or else the rows at the next x on each side.
    """
    _, tie, count = np.unique(x, return_inverse=True, return_counts=True)
    means = np.bincount(tie, y) / count
    spreads = np.bincount(tie, (y - means[tie]) ** 2) / count
    within = spreads * count / np.maximum(count - 1, 1)
    between = (np.diff(means) ** 2 + spreads[:-1] + spreads[1:]) / 2
    sides = np.pad(between, 1, "edge")  # the first and the last x have only one side
    return np.where(count > 1, within, (sides[:-1] + sides[1:]) / 2)[tie]


# The choice of bandwidths


def _candidates(groups: Groups) -> Array:
    """Bandwidths from a quarter of the least gap, which pools nothing, to the whole span.

    Most lie above a quarter of the usual gap. The few below it serve unevenly spaced designs.
    """
    gaps = np.diff(groups.centre)
    least_gap, usual_gap = gaps.min(), np.median(gaps)
    main = np.geomspace(usual_gap / 4, groups.span, MAIN_CANDIDATES)
    evenly_spaced = least_gap > usual_gap / 2
    if evenly_spaced:
        return main
    small = np.geomspace(least_gap / 4, usual_gap / 4, SMALL_CANDIDATES, endpoint=False)
    return np.concatenate([small, main])


def _replicate_variances(groups: Groups, y: Array) -> Array | None:
    """Each x's sample variance, with zeros raised to the least other; None unless replicated."""
    if not _is_replicated(groups).all():
        return None
    variances = groups.totals((y - groups.averages(y)[groups.group]) ** 2) / (groups.count - 1)
    varying = variances[variances > LEAST_SQUARE * y.var()]
    return np.maximum(variances, varying.min()) if varying.size else None


def _best_mean_bandwidth(groups: Groups, y: Array) -> float:
    """By the corrected AIC of Hurvich, Simonoff and Tsai (1998), JRSS B 60, 271-293."""
    # Without weights, one noisy dose would hide the misfit at all the quiet ones.
    variances = _replicate_variances(groups, y)
    weights = np.ones(len(groups.count)) if variances is None else 1 / variances

    def criterion(bandwidth: float) -> float:
        fit = fit_mean(groups, y, bandwidth)
        penalty = 2 * (fit.parameters + 1) / max(len(y) - fit.parameters - 2, TINY_DF)
        return float(np.log(weights @ groups.totals(fit.squares)) + penalty)

    return float(min(_candidates(groups), key=criterion))


def _best_variance_bandwidth(groups: Groups, y: Array, fit: MeanFit, linear: bool) -> float:
    """By the normal deviance of the residuals, with a penalty that grows with their kurtosis."""
    rough = _replicate_variances(groups, y)
    if rough is None:
        rough = variance_by_ratios(groups, fit, ROUGH_BANDWIDTH * groups.span, linear).fitted
    ratios = fit.squares / rough[groups.group]
    # Akaike's penalty is 2 for each parameter because a squared standard normal has variance 2.
    # For heavier tails, the variance of the squared standardised residuals takes its place.
    noise = max(NORMAL_NOISE, ratios.var() / ratios.mean() ** 2)
    totals = groups.totals(fit.squares)

    def criterion(bandwidth: float) -> float:
        variance = variance_by_ratios(groups, fit, bandwidth, linear)
        deviance = totals @ (1 / variance.fitted) + fit.df @ np.log(variance.fitted)
        return float(deviance + EXTRA_PENALTY * noise * variance.parameters)

    return float(min(_candidates(groups), key=criterion))
