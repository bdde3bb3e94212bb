"""Local constants and local lines under a normal kernel, for rows grouped by their x."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..define.symbols import Array
from ..model.blocks import quietly

# A smoother is a square matrix with a row for each group. More values of x than this are pooled by
# rank into this many groups, each still narrower than any useful bandwidth.
MOST_GROUPS = 400
# Those groups would straddle gaps in x. So they are split further at up to this many of the widest
# gaps, if those are wider than this share of `Groups.span`.
MOST_GAPS, WIDE_GAP = 100, 0.01
LEAST_LOG_WEIGHT = -200  # lower weights are nothing to a sum, and slow to compute with
LEAST_SPREAD = 1e-13  # in bandwidths squared: a line through a single x becomes a constant
TIED_DISTANCE = 1e-9  # on a regular grid, rounding must not decide whether a row is in reach
POINTS_AT_ONCE = 200  # at which to evaluate a curve, since each takes a row of a matrix


@dataclass(frozen=True)
class Groups:
    """Sorted values of x, in groups. Each distinct value is a group, unless there are too many."""

    x: Array
    group: Array  # of each row
    count: Array  # of each group
    centre: Array  # of each group
    span: float  # of the middle nine tenths of the distinct values

    def totals(self, values: Array) -> Array:
        """The sum of some values over each group."""
        first_rows = np.cumsum(self.count) - self.count
        return np.add.reduceat(values, first_rows)

    def averages(self, values: Array) -> Array:
        """The average of some values over each group."""
        return np.asarray(self.totals(values) / self.count)

    def rows_within(self, distance: float) -> Array:
        """How many rows lie within this distance of each centre."""
        reach = distance * (1 + TIED_DISTANCE)
        first = np.searchsorted(self.x, self.centre - reach, side="left")
        last = np.searchsorted(self.x, self.centre + reach, side="right")
        return np.asarray(last - first)

    @cached_property
    def rows_at_centre(self) -> Array:
        """How many rows lie exactly at each centre."""
        return self.rows_within(0)

    def distance_to_nearest(self, k: int) -> Array:
        """How far each centre is from the kth nearest row, counting its own."""
        x, k = self.x, min(k, len(self.x))
        # The k nearest rows are consecutive. The run from row i gives way to that from i + 1 once
        # the centre passes the midpoint of x[i] and x[i + k], so count the midpoints passed.
        first = np.searchsorted((x[: len(x) - k] + x[k:]) / 2, self.centre)
        return np.asarray(np.maximum(self.centre - x[first], x[first + k - 1] - self.centre))


def grouped(x: Array) -> Groups:
    """Group sorted values. A group runs from one of `starts` up to the next."""
    distinct = np.unique(x)
    span = float(np.ptp(np.quantile(distinct, [0.05, 0.95], method="nearest")))
    starts = distinct if len(distinct) <= MOST_GROUPS else _pooled_starts(distinct, span)
    group = np.digitize(x, starts) - 1
    count = np.bincount(group)
    beyond_start = np.bincount(group, x - starts[group]) / count  # exactly zero for tied rows
    return Groups(x, group, count, starts + beyond_start, span)


def _pooled_starts(distinct: Array, span: float) -> Array:
    """Cut at evenly spaced ranks, and at wide gaps.

    The least and the greatest value each make a group alone, so the centres cover the whole range.
    """
    ranks = np.linspace(1, len(distinct) - 1, MOST_GROUPS, dtype=int)
    gaps = np.diff(distinct)
    is_wide = gaps > max(WIDE_GAP * span, np.sort(gaps)[-MOST_GAPS])
    return np.unique(np.concatenate([distinct[:1], distinct[ranks], distinct[1:][is_wide]]))


def _in_bandwidths(groups: Groups, at: Array, bandwidth: Array | float) -> Array:
    """The signed distance from each point, a row, to each group, a column."""
    return np.asarray((groups.centre - at[:, None]) / np.reshape(bandwidth, (-1, 1)))


def _kernel_weights(groups: Groups, distance: Array) -> Array:
    """The normal kernel times the size of each group, scaled so that each row adds up to 1."""
    log_kernel = distance**2 / -2
    log_kernel -= log_kernel.max(axis=1, keepdims=True)  # so that no row underflows to all zeros
    weights: Array = np.exp(np.maximum(log_kernel, LEAST_LOG_WEIGHT))
    weights *= groups.count
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def local_constant(groups: Groups, at: Array, bandwidth: Array | float) -> Array:
    """The weights of a kernel average: a row for each point, to multiply the groups' averages."""
    return _kernel_weights(groups, _in_bandwidths(groups, at, bandwidth))


def local_line(groups: Groups, at: Array, bandwidth: Array | float) -> Array:
    """The same for the height of a straight line, fitted by least squares under the kernel."""
    distance = _in_bandwidths(groups, at, bandwidth)
    weights = _kernel_weights(groups, distance)
    mean_distance = np.vecdot(weights, distance)[:, None]
    centred = distance - mean_distance
    spread = np.vecdot(weights, centred**2)[:, None] + LEAST_SPREAD
    return np.asarray(weights * (1 - centred * (mean_distance / spread)))


@quietly
def smoothed(at: Array, groups: Groups, values: Array, bandwidth: float, linear: bool) -> Array:
    """The textbook smoother of the rows' values, with one bandwidth throughout."""
    smoother = local_line if linear else local_constant
    averages = groups.averages(values)
    blocks = np.array_split(np.ravel(at), 1 + at.size // POINTS_AT_ONCE)
    heights = np.concatenate([smoother(groups, block, bandwidth) @ averages for block in blocks])
    return heights.reshape(at.shape)[()]
