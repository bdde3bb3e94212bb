"""Many rough climbs at once, whose ends are starts for the real one.

On a small model nearly all the time of a step is Python's overhead. Here each array has a row for
each of many climbs, so hundreds take the time of a dozen. They keep no record, know nothing of
edges and stop early: no result comes from them until `climb` has finished it.
"""

import numpy as np

from ..define.symbols import Array
from ..model.blocks import SMALL, TINY, one_blas_thread
from ..model.design import Design
from ..model.model import Model
from ..model.point import scale_of
from .progress import count_step

#: Added to the diagonal of each curvature, in proportion, so that nearly all have an inverse.
RIDGE = 1e-12
#: The climbs of a batch times the rows of the model: few enough to stay in the cache.
BATCH_ENTRIES = 32_768
#: A row's weight is its observed one, but at least this fraction of its expected one. So B is
#: positive definite, with no test for each climb, and yet is J where every row curves well down.
WEIGHT_FLOOR = 0.1
#: A step that does not gain is divided by this: more than halved, since the trials are few.
BACKTRACK = 4


def rough_climbs(
    model: Model, starts: Array, reweightings: Array, max_steps: int, tolerance: float
) -> tuple[Array, Array]:
    """Climb from each row of `starts`, with the weights times the same row of `reweightings`.

    Returns the ends and their log-likelihoods. A climb stops when its slope falls below
    `tolerance` times its scale. A rejected trial counts as a step.
    """
    weights = reweightings * model.weights
    size = max(1, BATCH_ENTRIES // len(model.y))
    # BLAS's threads gain nothing on such small products, and stall if the machine is busy.
    stacked_X = weights.size, starts.shape[1]  # the shape of X, repeated for each climb
    with one_blas_thread(stacked_X):
        batches = [
            _batch(model, starts[k : k + size], weights[k : k + size], max_steps, tolerance)
            for k in range(0, len(starts), size)
        ]
    ends, logliks = zip(*batches, strict=True)
    return np.concatenate(ends), np.concatenate(logliks)


def _batch(
    model: Model, starts: Array, weights: Array, max_steps: int, tolerance: float
) -> tuple[Array, Array]:
    """Take the climbs in step, one trial each at a time."""
    betas = starts.copy()
    logliks = np.full(len(betas), -np.inf)
    steps = np.zeros_like(betas)  # so the first trial is the start itself
    finished = np.zeros(len(betas), dtype=bool)
    for _ in range(1 + max_steps):
        count_step()
        going = np.flatnonzero(~finished)
        trials = betas[going] + steps[going]
        heights, terms = _terms(model, trials, weights[going])
        rose = heights > logliks[going]
        steps[going[~rose]] /= BACKTRACK

        moved = going[rose]
        betas[moved], logliks[moved] = trials[rose], heights[rose]
        row_logliks, scores, observed, expected = terms[:, rose]
        floored = np.maximum(observed, WEIGHT_FLOOR * expected)
        steps[moved], slopes = _directions(model.X, scores, floored)
        scales = scale_of(*(abs(values).sum(axis=1) for values in (row_logliks, scores, observed)))
        finished[moved] = ~(slopes > tolerance * scales)  # a NaN slope ends a climb too
        finished |= np.isinf(logliks)  # its start was invalid
        if finished.all():
            break
    return betas, logliks


def _terms(model: Model, betas: Array, weights: Array) -> tuple[Array, Array]:
    """Each climb's log-likelihood, NaN if invalid, and an array of formula by climb by row."""
    etas = np.ascontiguousarray((model.X @ betas.T).T) + model.offset
    responses = np.tile(model.y, len(betas))
    names = "loglik", "score", "observed", "expected"
    terms = model.formulas.evaluate(responses, etas.ravel(), *names)
    terms = terms.reshape(len(names), *etas.shape) * weights
    sums = terms.sum(axis=2)
    valid = np.isfinite(sums).all(axis=0) & ~model.out_of_range(etas).any(axis=1)
    return np.where(valid, sums[0], np.nan), terms


def _directions(X: Design, scores: Array, weights: Array) -> tuple[Array, Array]:
    """Each climb's direction (XᵀWX)⁻¹Xᵀs, and its slope."""
    n, p = X.shape
    if n * p <= SMALL:
        rows = X.dense()
        U = scores @ rows
        XtW = weights[:, None] * rows.T  # a p × n matrix for each climb
        B = (XtW.reshape(-1, n) @ rows).reshape(-1, p, p)  # stacked, they make one quick product
    else:
        U = np.reshape([X.T @ s for s in scores], (-1, p))
        B = np.reshape([X.gram(w) for w in weights], (-1, p, p))
    diagonal = np.arange(p)
    B[:, diagonal, diagonal] = B[:, diagonal, diagonal] * (1 + RIDGE) + TINY
    try:
        directions = np.linalg.solve(B, U[..., None])[..., 0]
    except np.linalg.LinAlgError:  # some weights have underflowed, and those climbs end here
        singular = np.linalg.slogdet(B)[0] == 0
        B[singular], U[singular] = np.eye(p), 0
        directions = np.linalg.solve(B, U[..., None])[..., 0]
    return directions, (U * directions).sum(axis=1)
