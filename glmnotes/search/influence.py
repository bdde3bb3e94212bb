"""Diagnostics at a maximum that tell whether a likelihood that is not concave may have others.

They are rules of thumb, and decide only how hard to search. A model is *regular* if none is failed.
"""

from functools import cached_property

import numpy as np

from ..define.symbols import Array
from ..model.curvature import Curvature
from ..model.point import Point
from .edges import stiffened

#: With fewer rows than this, the causes of other maxima could be there and not show.
REGULAR_ROWS = 100
#: The greatest influence of a row in a regular model.
REGULAR_INFLUENCE = 0.4
#: A row's share of the deviance counts as a leverage this many times as great.
DEVIANCE_TO_LEVERAGE = 5


class Influence:
    """How much each row matters at a point."""

    def __init__(self, point: Point) -> None:
        self.point = point
        deviances = point.model.deviances(point.eta)
        self.misfit = np.where(deviances < np.inf, deviances, 0)

    @cached_property
    def leverage(self) -> Array:
        """The hat values, with each row given the greater of its two weights."""
        point, X = self.point, self.point.model.X
        weights = stiffened(point, np.maximum(point.expected_weights, abs(point.observed_weights)))
        return weights * X.quadratic_forms(Curvature(X.gram(weights)).inverse())

    @cached_property
    def greatest(self) -> float:
        """The greatest influence of any one row, by its leverage or its share of the deviance."""
        share = self.misfit.max() / (self.misfit.sum() or 1)
        return float(max(self.leverage.max(), DEVIANCE_TO_LEVERAGE * share))

    def regular(self) -> bool:
        """Are there rows enough to show the usual causes of other maxima, and yet none of them?"""
        point, n = self.point, len(self.misfit)
        if n < REGULAR_ROWS or point.on_edge:
            return False
        # 1. One row rules the fit.
        if self.greatest > REGULAR_INFLUENCE:
            return False
        # 2. J is unlike I, by a factor of 3/2; less where leverage could hide large residuals.
        root = point.expected_curvature.inverse_root()
        ratios = np.linalg.eigvalsh(root.T @ point.observed @ root)  # the eigenvalues of I⁻¹J
        allowed = 1 + (1 - self.leverage.max()) / 2
        if ratios[0] < 1 / allowed or ratios[-1] > allowed:
            return False
        # 3. Lack of fit: in the order of the means, the residuals' autocorrelation is over 2/√n.
        residuals = np.copysign(np.sqrt(self.misfit), point.row_scores)[np.argsort(point.eta)]
        residuals -= residuals.mean()
        return bool(residuals[1:] @ residuals[:-1] < 2 / np.sqrt(n) * (residuals @ residuals))
