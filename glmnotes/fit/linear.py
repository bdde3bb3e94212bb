"""Linear and quadratic programs in a few variables, with a constraint for each of many rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy

from ..define.symbols import Array, T

SLACK = 1e-9  # for rows of length 1; the solver is asked for a tenth of it


def _on_few_rows(solve: Callable[[Array], tuple[T, Array]], n: int, p: int) -> T:
    """Give a solver only the rows that bind. It returns an answer, and how far each row fails."""
    active = np.arange(0, n, 1 + n // (200 + 4 * p))
    while True:
        answer, shortfall = solve(active)
        shortfall[active] = 0
        if not len(broken := np.flatnonzero(shortfall > 0)):
            return answer
        # Grow by a share, so that even if every row binds there are few rounds.
        active = np.r_[active, broken[np.argsort(-shortfall[broken])[: 1 + len(active) // 2]]]


def optimum(gain: Array, A: Array, least: Array, bounds: list[Any]) -> Array | None:
    """Maximise gain @ v subject to A @ v >= least."""
    options = {"primal_feasibility_tolerance": SLACK / 10, "dual_feasibility_tolerance": SLACK / 10}

    def solve(rows: Array) -> tuple[Array | None, Array]:
        result = scipy.optimize.linprog(
            -gain, -A[rows], -least[rows], bounds=bounds, method="highs-ds", options=options
        )
        return (result.x, least - A @ result.x - SLACK) if result.success else (None, 0 * least)

    return _on_few_rows(solve, *A.shape)


def nearest_mixture(A: Array, target: Array) -> Array:
    """The shares of the rows of A, none of them negative, whose sum comes nearest to the target."""
    rounding = 1e-15 * np.linalg.norm(target) * np.linalg.norm(A, axis=1)

    def solve(rows: Array) -> tuple[Array, Array]:
        shares = np.zeros(len(A))
        shares[rows] = scipy.optimize.nnls(A[rows].T, target, maxiter=100 * sum(A.shape))[0]
        return shares, A @ (target - shares[rows] @ A[rows]) - rounding

    return _on_few_rows(solve, *A.shape)
