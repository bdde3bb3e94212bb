"""Wald tests and intervals, and the table of estimates that reports them.

The ratio of an estimate to its standard error is referred to Student's t with `df` degrees of
freedom. Where the dispersion is known, `df` is infinite, which gives the normal distribution.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from ..define.symbols import Array
from ..display import Shown, Table, written

# Below this the digits of a p-value say more about the approximation than about the data.
SMALLEST_P_SHOWN = 1e-12
# An estimate below this many standard errors is rounding error, and is shown as zero.
ROUNDING_IN_ERRORS = 1e-9


def quantile(level: float, df: float = np.inf) -> float:
    """How many standard errors an interval of this level reaches on each side."""
    if isinstance(level, str) or np.ndim(level) > 0 or not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    if df == np.inf:
        return float(scipy.special.ndtri((1 + level) / 2))
    return float(scipy.special.stdtrit(df, (1 + level) / 2))


def wald_intervals(estimates: Array, errors: Array, level: float, df: float) -> Array:
    """The lower and upper ends, one row for each estimate."""
    reach = quantile(level, df) * errors
    return np.column_stack([estimates - reach, estimates + reach])


def wald_p_values(estimates: Array, errors: Array, df: float) -> Array:
    """Two-sided tests that each true value is zero."""
    return 2 * scipy.special.stdtr(df, -abs(estimates / errors))


def written_p(p_value: float) -> str:
    """A p-value for a table."""
    return f"<{SMALLEST_P_SHOWN:g}" if p_value < SMALLEST_P_SHOWN else written(p_value, 2)


def shown_estimates(estimates: Array, errors: Array, undetermined: Array) -> list[float | str]:
    """Estimates for a table: rounding error becomes zero, and what the data leave open says so."""
    cleaned = np.where(abs(estimates) < ROUNDING_IN_ERRORS * errors, 0.0, estimates)
    pairs = zip(cleaned, undetermined, strict=True)
    return ["undetermined" if is_open else estimate for estimate, is_open in pairs]


def named_table(header: Sequence[str], names: Sequence[str], *columns: Any) -> Table:
    """A table with one row for each name."""
    table = Table(["", *header], zip(names, *columns, strict=True))
    table.left[0] = True  # names are text, even if they look like numbers
    return table


@dataclass(frozen=True, repr=False)
class Contrast(Shown):
    """Linear combinations of the coefficients. Make them with `Fit.contrast`.

    For one combination, each attribute is a number or a pair. For a matrix of them, each has one
    row for each combination.

    Attributes
    ----------
    estimate
        Finite, infinite, or NaN if the data do not determine it.
    se
        The standard error; NaN unless the estimate is finite and the maximum is off the boundary.
    interval
        The lower and upper end of the confidence interval.
    p_value
        The two-sided test of zero that goes with the interval.
    names, note
        A name for each combination, and how the errors and intervals were made.
    """

    estimate: Any
    se: Any
    interval: Any
    p_value: Any
    names: Sequence[str]
    note: str

    def _parts(self) -> Sequence[str | Table]:
        estimates, errors, p_values = map(np.atleast_1d, (self.estimate, self.se, self.p_value))
        lower, upper = np.reshape(np.asarray(self.interval), (-1, 2)).T
        shown = shown_estimates(estimates, errors, np.isnan(estimates))
        columns = shown, errors, lower, upper, map(written_p, p_values)
        header = ["estimate", "s.e.", "lower", "upper", "p"]
        return [named_table(header, self.names, *columns), self.note]
