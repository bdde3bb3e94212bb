"""Linear programs in a few variables, with a constraint for each of many rows."""

from typing import Any

import numpy as np
import scipy

from ..define.symbols import Array

SLACK = 1e-9  # for rows of length 1; the solver is asked for a tenth of it


def optimum(gain: Array, A: Array, least: Array, bounds: list[Any]) -> Array | None:
    """Maximise gain @ v subject to A @ v >= least, giving the solver only the rows that bind."""
    active = np.arange(0, len(A), 1 + len(A) // (200 + 4 * len(gain)))
    options = {"primal_feasibility_tolerance": SLACK / 10, "dual_feasibility_tolerance": SLACK / 10}
    while True:
        result = scipy.optimize.linprog(
            -gain, -A[active], -least[active], bounds=bounds, method="highs-ds", options=options
        )
        if not result.success:
            return None
        shortfall = least - A @ result.x
        shortfall[active] = 0
        if not len(broken := np.flatnonzero(shortfall > SLACK)):
            return np.asarray(result.x)
        # Grow by a share, so that even if every row binds there are few rounds.
        active = np.r_[active, broken[np.argsort(-shortfall[broken])[: 1 + len(active) // 2]]]
