"""Likelihood-ratio and F tests between nested fits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from ..display import Shown, Table
from ..model.blocks import quietly
from ..model.rank import independent_basis
from .fit import Fit
from .likelihood import relative_deviance


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    """A test of the smaller model against the larger: `test` is "likelihood ratio" or "F"."""

    test: str
    deviance: float
    df: int
    statistic: float
    p_value: float
    regular: bool

    def _parts(self) -> Sequence[str | Table]:
        row = [self.test, self.deviance, self.df, self.statistic, self.p_value]
        table = Table(["test", "fall in deviance", "df", "statistic", "p"], [row])
        caution = "One of the fits has no interior maximum, so this p-value is only a rough guide."
        return [table] if self.regular else [table, caution]


@quietly
def anova(smaller: Fit, larger: Fit) -> Comparison:
    """Test nested fits: by chi-squared if the dispersion is known, and otherwise by F.

    The result has `test`, `deviance` (its fall), `df`, `statistic` and `p_value`.
    """
    a, b = smaller.core, larger.core
    if (a.formulas.family, a.formulas.link) != (b.formulas.family, b.formulas.link):
        raise ValueError("The two fits must have the same family and link.")
    if not (np.array_equal(a.y, b.y) and np.array_equal(a.weights, b.weights)):
        raise ValueError(
            "The two fits must have the same responses and weights, in the same order. If a "
            "missing value dropped rows from one, drop those rows from the data first."
        )
    df, both = larger.rank - smaller.rank, np.c_[b.X, a.X, a.offset - b.offset]
    if df < 1 or independent_basis(both)[0].shape[1] > larger.rank:
        raise ValueError("The first model must be nested in the second, with fewer coefficients.")
    fall = max(relative_deviance(a, smaller.maximum) - relative_deviance(b, larger.maximum), 0)
    scaled = np.divide(fall, larger.dispersion)
    regular = smaller.verdict == larger.verdict == "interior"
    if a.formulas.family.dispersion:
        p_value = float(scipy.special.chdtrc(df, scaled))
        return Comparison("likelihood ratio", fall, df, float(scaled), p_value, regular)
    p_value = float(scipy.special.fdtrc(df, larger.df_residual, scaled / df))
    return Comparison("F", fall, df, float(scaled / df), p_value, regular)
