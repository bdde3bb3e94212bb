"""Linear and quadratic programs in a few variables, with a constraint for each of many rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..define.symbols import Array, T
from .progress import count_step

#: How far a constraint of length 1 may fail. The solver is asked for a tenth of this, which is
#: the least that it accepts.
SLACK = 1e-9
#: The solver starts with so many rows, and so many more for each variable. So few cost no more than
#: its own overhead, and an answer needs only one for each variable.
FIRST_ROWS, ROWS_PER_VARIABLE = 200, 4
#: The rounding error in a row's product with a residual, beside the lengths of row and target.
PRODUCT_ROUNDING = 4 * np.finfo(float).eps
#: Least squares may take so many steps for each row and column. Tied rows need far more than the
#: three that SciPy allows.
NNLS_STEPS = 100
#: The tolerance of the slower method. It is well inside SLACK, at which the quicker one failed.
BVLS_TOLERANCE = 1e-13


def optimum(gain: Array, A: Array, least: Array, bounds: list[Any]) -> Array | None:
    """Maximise gain @ v subject to A @ v >= least, and bounds on each v.

    None if the solver finds no answer, as when the constraints cannot be met.
    """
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
    """The x, with no negative entry, for which x @ A comes nearest to the target."""
    rounding = PRODUCT_ROUNDING * np.linalg.norm(target) * np.linalg.norm(A, axis=1)

    def solve(rows: Array) -> tuple[Array, Array]:
        x = np.zeros(len(A))
        x[rows] = checked_nnls(A[rows], target)
        residual = target - x[rows] @ A[rows]
        return x, A @ residual - rounding  # a row at an acute angle to the residual would help

    return _by_adding_rows(solve, *A.shape)


def checked_nnls(A: Array, target: Array) -> Array:
    """`nonnegative_least_squares` with all the rows at once.

    With dependent rows SciPy's `nnls` can stop at a wrong answer and not say so; tests/ has such a
    case. So check the KKT conditions, and if they fail try bounded-variable least squares too.
    """
    from scipy.optimize import lsq_linear, nnls

    max_steps = NNLS_STEPS * sum(A.shape)
    x: Array = nnls(A.T, target, maxiter=max_steps)[0]
    slopes = A @ (target - x @ A)
    violations = np.where(x > 0, abs(slopes), slopes)
    if (violations <= SLACK * np.linalg.norm(target) * np.linalg.norm(A, axis=1)).all():
        return x
    second = lsq_linear(A.T, target, (0, np.inf), "bvls", tol=BVLS_TOLERANCE, max_iter=max_steps).x
    return min(x, np.maximum(second, 0), key=lambda answer: np.linalg.norm(target - answer @ A))


def _by_adding_rows(solve: Callable[[Array], tuple[T, Array]], n: int, p: int) -> T:
    """Constraint generation: solve with a few rows, add those that the answer violates, repeat.

    `solve` returns its answer, and each row's violation, which is positive if the row is needed.
    """
    rows = np.arange(0, n, 1 + n // (FIRST_ROWS + ROWS_PER_VARIABLE * p))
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
