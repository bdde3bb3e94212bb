"""Linear and quadratic programs in a few variables, with a constraint for each of many rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..define.symbols import Array, T
from .waiting import count_step

#: How far a constraint of length 1 may fail. The solver is asked for a tenth of this, which is
#: the least that it accepts.
SLACK = 1e-9
#: The solver starts with this many rows, and four more for each variable. So few cost no more
#: than its own overhead.
FIRST_ROWS = 200


def optimum(gain: Array, A: Array, least: Array, bounds: list[Any]) -> Array | None:
    """Maximise gain @ v subject to A @ v >= least, and bounds on each v. None if infeasible."""
    from scipy.optimize import linprog  # imported late: a climb without edges needs no SciPy

    options = {"primal_feasibility_tolerance": SLACK / 10, "dual_feasibility_tolerance": SLACK / 10}

    def solve(rows: Array) -> tuple[Array | None, Array]:
        result = linprog(
            -gain, -A[rows], -least[rows], bounds=bounds, method="highs-ds", options=options
        )
        if not result.success:
            return None, np.zeros(len(A))
        return result.x, least - A @ result.x - SLACK

    return _by_adding_rows(solve, *A.shape)


def nonnegative_least_squares(A: Array, target: Array) -> Array:
    """The shares of the rows of A, none of them negative, whose sum comes nearest to the target."""
    rounding = 4 * np.finfo(float).eps * np.linalg.norm(target) * np.linalg.norm(A, axis=1)

    def solve(rows: Array) -> tuple[Array, Array]:
        shares = np.zeros(len(A))
        shares[rows] = checked_nnls(A[rows], target)
        residual = target - shares[rows] @ A[rows]
        return shares, A @ residual - rounding  # a row that leans towards the residual would help

    return _by_adding_rows(solve, *A.shape)


def checked_nnls(A: Array, target: Array) -> Array:
    """`nonnegative_least_squares` with all the rows at once.

    With dependent rows SciPy's `nnls` can stop at a wrong answer and not say so. So check that no
    change in a share would help, and otherwise try a slower method too.
    """
    from scipy.optimize import lsq_linear, nnls

    patience = 100 * sum(A.shape)  # tied rows make the method take far more steps than usual
    shares: Array = nnls(A.T, target, maxiter=patience)[0]
    slopes = A @ (target - shares @ A)
    gains = np.where(shares > 0, abs(slopes), slopes)
    if (gains <= SLACK * np.linalg.norm(target) * np.linalg.norm(A, axis=1)).all():
        return shares
    second = lsq_linear(A.T, target, (0, np.inf), "bvls", tol=SLACK / 1e4, max_iter=patience).x
    return min(shares, np.maximum(second, 0), key=lambda s: np.linalg.norm(target - s @ A))


def _by_adding_rows(solve: Callable[[Array], tuple[T, Array]], n: int, p: int) -> T:
    """Constraint generation: solve with a few rows, add those that the answer violates, repeat.

    `solve` returns its answer, and each row's violation, which is positive if the row is needed.
    """
    rows = np.arange(0, n, 1 + n // (FIRST_ROWS + 4 * p))
    while True:
        count_step()
        answer, violations = solve(rows)
        violations[rows] = 0
        violated = np.flatnonzero(violations > 0)
        if not len(violated):
            return answer
        # Grow by up to a half, so that even if every row is needed there are few rounds.
        worst_first = violated[np.argsort(-violations[violated])]
        rows = np.r_[rows, worst_first[: 1 + len(rows) // 2]]
