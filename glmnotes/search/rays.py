"""Rays: directions in which the likelihood rises for ever, so that it has no finite maximum.

A ray sends the linear predictors of some rows to infinity and leaves the others where they are.
Whether there is one is a linear program (Konis, 2007, Linear programming algorithms for detecting
separated data in binary logistic regression models).

`rising_ray` is the complete test for a ray on which every moving row gains. It is asked when a
climb has failed. `faded_ray` then looks for the rarer kind, on which some rows lose a little.
`dummy_ray` and `evident_ray` only save time on large data, by finding the usual rays before a
whole climb has been spent on them. They may miss a ray, but never report a false one.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..define.symbols import Array
from ..fit.trace import Trace
from ..model.blocks import SMALL
from ..model.curvature import Curvature
from ..model.design import Dense, Design
from ..model.model import Model
from ..model.point import Point
from .ascent import safeguarded
from .maximum import Maximum
from .programs import SLACK, optimum
from .rank import (
    aliased_columns,
    changes,
    independent_basis,
    moves,
    null_space,
    null_space_from_gram,
)

#: A row may be on a ray if a step moves it by this fraction of the step that it would take alone.
#: Where several rows share a ray, some get less than the whole.
RUNNING = 0.2
#: A row whose working weight has fallen to this fraction of the usual one no longer affects a step.
FADED = 1e-12
#: A score below this fraction of the average one is too near rounding error to prove anything.
LEAST_SCORE = 1e-4
#: A multiplier surely keeps its score's sign if its correction is under this fraction of the score.
MOST_CORRECTION = 1 / 2
#: How many times rows are set aside in the search for some that balance. Two or three are usual.
BALANCING_ROUNDS = 20


@dataclass(frozen=True)
class Ray:
    """A direction, and which way it sends each linear predictor."""

    direction: Array
    runs: Array  # for each row: -1 if its η runs to -∞, +1 if to +∞, and 0 if it stays

    def limit(self, model: Model, remainder: Maximum, trace: Trace) -> Maximum:
        """The supremum along this ray, given the maximum for the rows that it leaves alone."""
        moving = model.rows(self.runs != 0)
        limits = moving.weighted(self.runs[self.runs != 0] * np.inf, "loglik")[0]
        direction, runs = self.direction, self.runs.copy()
        if remainder.ray is not None:
            # The other rows have a ray of their own. Add too little of it to turn any row back.
            slowest = abs(moving.X @ direction).min()
            fastest = abs(moving.X @ remainder.ray).max() or 1
            direction = direction + remainder.ray * slowest / (2 * fastest)
            runs[runs == 0] = remainder.runs
        return replace(
            remainder,
            trace=replace(trace, outcome="ray"),
            loglik=remainder.loglik + float(limits.sum()),
            ray=direction,
            runs=runs,
            # What is aliased in the remainder is not in the whole model, whose own aliased columns
            # were dropped before any climb. Those directions move just the rows on the ray.
            null=np.empty((len(direction), 0)),
            free=remainder.null if remainder.ray is None else None,
        )


def rising_ray(point: Point) -> Ray | None:
    """A ray on which no row's likelihood falls: separation, or a cell of zeros."""
    model = point.model
    signs = _rising_signs(model)
    if not signs.any():
        return None
    # Coefficients that already separate every row are proof enough.
    margins = signs * (model.X @ point.beta)
    if (margins > model.eta_tolerance(point.beta)).all():
        return Ray(point.beta, signs)
    return _find(model.X, np.where(_balanced(point, signs), 0, signs))


def _balanced(point: Point, signs: Array) -> Array:
    """A mask of rows that no ray can move, which makes the linear program much smaller.

    Suppose that Σ λx = 0 over some rows, where each λ has its row's rising sign, if it has one. A
    ray that moved one of them the right way would have to move another the wrong way (this is the
    easy half of Stiemke's theorem). Near a maximum the scores s are almost such multipliers, and
    one least-squares step corrects them.
    """
    X, scores = point.model.X, point.row_scores
    none = np.zeros(len(signs), dtype=bool)
    if X.shape[0] * X.shape[1] <= SMALL:  # the whole program is quick
        return none
    sizes = abs(scores)
    rows = (signs * scores >= 0) & (sizes > LEAST_SCORE * sizes.mean())
    for _ in range(BALANCING_ROUNDS):
        Z = X.rows(rows)
        null = null_space_from_gram(Z)
        if null is None:
            break
        Z = Z.columns(~aliased_columns(null))
        curvature = Curvature(Z.gram(sizes[rows]))
        if not curvature.safely_positive:
            break
        # With λ = s - |s| correction, the sum vanishes.
        correction = Z @ curvature.solve(Z.T @ scores[rows])
        doubtful = signs[rows] * correction > MOST_CORRECTION
        if not doubtful.any():
            return rows
        rows[np.flatnonzero(rows)[doubtful]] = False
    return none


def dummy_ray(model: Model) -> Ray | None:
    """The ray of the dummy columns whose rows all rise the same way, as a level of zeros does."""
    signs = _rising_signs(model)
    if not signs.any():
        return None
    counts = model.X.T @ np.ones(len(signs))
    totals = model.X.T @ signs
    looks_like_dummy = counts % 1 == 0  # a column of 0 and 1 sums to an integer; `along` decides
    one_way = looks_like_dummy & (abs(totals) == counts)
    return along(model, np.sign(totals) * one_way) if one_way.any() else None


def evident_ray(point: Point) -> Ray | None:
    """A rising ray among the few rows that the next step still moves far."""
    model = point.model
    signs = _rising_signs(model)
    if not signs.any():
        return None
    step = model.X @ safeguarded(point)
    # On a ray nothing holds a row back, so it gets about the step s / W that it would take alone.
    running = signs * step * point.observed_weights > RUNNING * abs(point.row_scores)
    return _find(model.X, signs * running)


def along(model: Model, direction: Array) -> Ray | None:
    """The ray in a given direction, if every row that it moves gains for ever."""
    change = model.X @ direction
    moved = np.flatnonzero(change)
    moved = moved[moves(model.X.rows(moved), direction[:, None])]  # by more than rounding
    if not len(moved) or (np.sign(change[moved]) != _rising_signs(model.rows(moved))).any():
        return None
    runs = np.zeros(len(change))
    runs[moved] = np.sign(change[moved])
    return Ray(direction, runs)


def faded_ray(model: Model, point: Point) -> Ray | None:
    """A ray that a climb has followed until some rows, at a finite cost, stopped mattering.

    Under a log link, say, least squares can give up on a row by sending its mean to zero.
    The point may be in other coordinates than the model's.
    """
    signs = np.sign(point.eta - model.central_eta)  # the way that each row has been going
    low, high = model.branch.etas
    at_infinity = model.weighted(signs * np.inf, "loglik")[0]
    can_leave = np.isinf(np.where(signs > 0, high, low)) & np.isfinite(at_infinity)
    usual_weights = model.weighted(np.full(len(signs), model.central_eta), "expected")[0]
    faded = can_leave & (point.expected_weights < FADED * usual_weights)
    if not (faded & (signs != _rising_signs(model))).any():
        return None  # `rising_ray` has already tried these rows
    ray = _find(model.X, signs * faded)
    if ray is None:
        return None
    gain = (at_infinity - point.per_row("loglik"))[ray.runs != 0].sum()
    return ray if gain >= -point.noise else None


def _rising_signs(model: Model) -> Array:
    """For each row, the way (-1 or +1) that η can go for ever with its likelihood rising, or 0.

    There is such a way if the response lies at, or beyond, the mean at an infinite end of η.
    """
    low, high = model.branch.etas
    mean_at_low, mean_at_high = model.branch.means
    slope = np.sign(mean_at_high - mean_at_low)
    down = np.isinf(low) & (slope * (model.y - mean_at_low) <= 0)
    up = np.isinf(high) & (slope * (model.y - mean_at_high) >= 0)
    return np.asarray(up.astype(float) - down)


def _find(X: Design, signs: Array) -> Ray | None:
    """Move as many rows as can be moved, each the way of its sign, and hold those of sign 0."""
    if not signs.any():
        return None
    # 1. The directions that hold the rows of sign 0, and the other rows that those can move.
    free = null_space(X.rows(signs == 0))
    if not free.size:
        return None
    rows = np.flatnonzero(signs)
    rows = rows[moves(X.rows(rows), free)]
    if not len(rows):
        return None
    candidates = X.rows(rows)

    # 2. The linear program, in unit-free coordinates v for those directions. The
    #    candidates move by Z @ v, and none of them the wrong way if A @ v >= 0.
    unscaled = changes(candidates, free)
    sizes = _row_sizes(unscaled)
    scaled = unscaled / sizes
    Z = scaled @ independent_basis(Dense(scaled))[0]
    A = Z * (signs[rows] / np.linalg.norm(Z, axis=1))[:, None]
    v, moving = _most_rows(A)
    if not moving.any():
        return None
    runs = np.zeros(len(signs))
    runs[rows[moving]] = signs[rows[moving]]

    # 3. The program holds the remaining candidates only to within its slack. So rebuild its
    #    answer from directions that hold them exactly.
    exact = free if np.array_equal(runs, signs) else null_space(X.rows(runs == 0))
    if not exact.size:
        return None
    exact_as_v = np.linalg.lstsq(Z, candidates @ exact / sizes)[0]
    return Ray(exact @ _nearest_combination(exact_as_v, v), runs)


def _row_sizes(A: Array) -> Array:
    """Each row's greatest entry, in units of its column's geometric mean, leaving out zeros.

    Only a row's direction matters to a ray. Dividing by its size keeps one wild entry, such as a
    code for a missing value, from shrinking the rest of its column below the program's slack.
    """
    is_zero = A == 0
    logs = np.log(np.where(is_zero, 1, abs(A)))  # so that a zero adds nothing to the sum
    units = np.exp(logs.sum(axis=0) / np.maximum((~is_zero).sum(axis=0), 1))
    return np.asarray((abs(A) / units).max(axis=1, keepdims=True))


def _nearest_combination(columns: Array, target: Array) -> Array:
    """Least-squares coefficients, with an exact zero for each column that plays no part."""
    lengths = np.linalg.norm(columns, axis=0)
    coefficients = np.linalg.lstsq(columns / lengths, target)[0]
    coefficients[abs(coefficients) <= SLACK] = 0
    return np.asarray(coefficients / lengths)


def _most_rows(A: Array) -> tuple[Array, Array]:
    """A v with A @ v >= 0 that is positive in as many rows as can be, and a mask of those rows.

    The sum of two such directions moves the rows of both, so keep adding until none is new.
    """
    n, p = A.shape
    v = np.zeros(p)
    moving = np.zeros(n, dtype=bool)
    while not moving.all():
        gain = A[~moving].sum(axis=0)
        more = optimum(gain / (abs(gain).max() or 1), A, np.zeros(n), [(-1, 1)] * p)
        if more is None:
            break
        new = ~moving & (A @ more > SLACK)
        if not new.any():
            break
        v += more
        moving |= new
    return v, moving
