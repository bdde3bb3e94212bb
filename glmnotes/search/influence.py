"""Diagnostics at a maximum that tell whether a likelihood that is not concave may have others.

They are rules of thumb, with limits chosen by simulation, and decide only how hard to search. A
model is *regular* if it fails none.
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
#: A row's fraction of the deviance counts as a leverage this many times as great. So a regular
#: model has no row with over 8% of it.
DEVIANCE_TO_LEVERAGE = 5
#: In a regular model J is within so much more, or less, than I in every direction: a factor of 3/2.
REGULAR_EXCESS = 1 / 2
#: And its residuals' autocorrelation is under so many standard errors, each 1/√n.
REGULAR_AUTOCORRELATION = 2


class Influence:
    """How much each row matters at a point."""

    def __init__(self, point: Point) -> None:
        self.point = point
        deviances = point.model.deviances(point.eta)
        # A quasi-deviance can be infinite at every mean, as for y = 0 with V = μ². That says
        # nothing of how well the row is fitted.
        self._deviances = np.where(deviances < np.inf, deviances, 0)

    @cached_property
    def leverage(self) -> Array:
        """The hat values, by the greater of each row's expected and absolute observed weight.

        A row that curves strongly either way can make a rival, whatever its expected weight.
        """
        point, X = self.point, self.point.model.X
        weights = stiffened(point, np.maximum(point.expected_weights, abs(point.observed_weights)))
        return weights * X.quadratic_forms(Curvature(X.gram(weights)).inverse())

    @cached_property
    def greatest(self) -> float:
        """The greatest influence of any one row, by its leverage or its part in the deviance."""
        fraction = self._deviances.max() / (self._deviances.sum() or 1)
        return float(max(self.leverage.max(), DEVIANCE_TO_LEVERAGE * fraction))

    def regular(self) -> bool:
        """Are there rows enough to show the usual causes of other maxima, and yet none of them?"""
        point, n = self.point, len(self._deviances)
        if n < REGULAR_ROWS or point.on_edge:
            return False
        # 1. One row rules the fit.
        if self.greatest > REGULAR_INFLUENCE:
            return False
        # 2. J is unlike I. Their difference is made of residuals, and a row of leverage h shows
        #    only 1 - h of its own, so the excess that is allowed shrinks in proportion.
        root = point.expected_curvature.inverse_root()
        ratios = np.linalg.eigvalsh(root.T @ point.observed @ root)  # the eigenvalues of I⁻¹J
        allowed = 1 + REGULAR_EXCESS * (1 - self.leverage.max())
        if ratios[0] < 1 / allowed or ratios[-1] > allowed:
            return False
        # 3. Lack of fit: in the order of the means, neighbouring residuals are alike.
        residuals = np.copysign(np.sqrt(self._deviances), point.row_scores)[np.argsort(point.eta)]
        residuals -= residuals.mean()
        most = REGULAR_AUTOCORRELATION / np.sqrt(n)
        return bool(residuals[1:] @ residuals[:-1] < most * (residuals @ residuals))
