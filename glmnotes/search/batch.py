"""Many rough climbs at once, whose ends are starts for the real one.

On a small model nearly all the time of a step is Python's overhead. Here each array has a row for
each of many climbs, so hundreds take the time of a dozen. They keep no record, know nothing of
edges and stop early: no result comes from them until `climb` has finished it.
"""

import numpy as np

from ..define.symbols import Array
from ..fit.steps import SHORT
from ..model.blocks import SMALL, one_blas_thread
from ..model.design import Design
from ..model.model import Model
from .waiting import count_step

#: Added to the diagonal of each curvature, in proportion, so that every one has an inverse.
RIDGE = 1e-12
#: The climbs of a batch times the rows of the model: few enough to stay in the cache.
BATCH_ENTRIES = 32_768
#: A row's weight is its observed one, but at least this share of its expected one.
LEAST_WEIGHT = 0.1
#: A trial that does not gain is shortened by this factor: more than halved, since steps are few.
BACKTRACK = 4


def rough_climbs(
    model: Model, starts: Array, factors: Array, max_steps: int, tolerance: float
) -> tuple[Array, Array]:
    """Climb from each row of `starts`, with the weights times the same row of `factors`.

    Returns the ends and their log-likelihoods. A climb stops when its slope falls below
    `tolerance` times the scale of its log-likelihood. A rejected trial counts as a step.
    """
    size = max(1, BATCH_ENTRIES // len(model.y))
    # BLAS's threads gain nothing on such small products, and stall if the machine is busy.
    with one_blas_thread((factors.size, starts.shape[1])):
        batches = [
            _batch(model, starts[k : k + size], factors[k : k + size], max_steps, tolerance)
            for k in range(0, len(starts), size)
        ]
    ends, logliks = zip(*batches, strict=True)
    return np.concatenate(ends), np.concatenate(logliks)


def _batch(
    model: Model, starts: Array, factors: Array, max_steps: int, tolerance: float
) -> tuple[Array, Array]:
    """Take the climbs in step, one trial each at a time. `going` lists those not yet stopped."""
    weights = factors * model.weights
    betas = starts.copy()
    logliks = np.full(len(betas), -np.inf)
    directions = np.zeros_like(betas)  # so the first trial is the start itself
    lengths = np.ones(len(betas))
    going = np.arange(len(betas))
    for _ in range(1 + max_steps):
        count_step()
        trials = betas[going] + lengths[going, None] * directions[going]
        heights, scores, observed, expected = _terms(model, trials, weights[going])
        rose = heights > logliks[going]
        lengths[going[~rose]] /= BACKTRACK

        moved = going[rose]
        betas[moved], logliks[moved] = trials[rose], heights[rose]
        scores, observed, expected = scores[rose], observed[rose], expected[rose]
        # Keeping every weight positive makes B positive definite, with no test for each climb.
        positive = np.maximum(observed, LEAST_WEIGHT * expected)
        directions[moved], slopes = _directions(model.X, scores, positive)
        scales = abs(scores).sum(axis=1) ** 2 / abs(observed).sum(axis=1)  # as `Point.scale`
        lengths[moved] = np.where(slopes > tolerance * scales, 1, 0)  # 0 stops a climb
        going = going[lengths[going] > SHORT]
        if not len(going):
            break
    return betas, logliks


def _terms(model: Model, betas: Array, weights: Array) -> tuple[Array, Array, Array, Array]:
    """Each climb's log-likelihood, NaN if invalid, and its rows' scores and two kinds of weight."""
    etas = np.ascontiguousarray((model.X @ betas.T).T) + model.offset
    responses = np.tile(model.y, len(betas))
    names = "loglik", "score", "observed", "expected"
    terms = model.formulas.evaluate(responses, etas.ravel(), *names)
    logliks, scores, observed, expected = terms.reshape(4, *etas.shape) * weights
    low, high = model.branch.etas
    valid = (low <= etas.min(axis=1)) & (etas.max(axis=1) <= high)
    valid &= np.isfinite((logliks + scores + observed + expected).sum(axis=1))
    return np.where(valid, logliks.sum(axis=1), np.nan), scores, observed, expected


def _directions(X: Design, scores: Array, weights: Array) -> tuple[Array, Array]:
    """Each climb's direction (XᵀWX)⁻¹Xᵀs, and its slope."""
    n, p = X.shape
    if n * p <= SMALL:
        rows = X.dense()
        U = scores @ rows
        B = ((weights[:, None] * rows.T).reshape(-1, n) @ rows).reshape(-1, p, p)
    else:
        U = np.reshape([X.T @ s for s in scores], (-1, p))
        B = np.reshape([X.gram(w) for w in weights], (-1, p, p))
    diagonal = np.arange(p)
    B[:, diagonal, diagonal] = B[:, diagonal, diagonal] * (1 + RIDGE) + np.finfo(float).tiny
    try:
        directions = np.linalg.solve(B, U[..., None])[..., 0]
    except np.linalg.LinAlgError:  # some weights have underflowed, and those climbs end here
        singular = np.linalg.slogdet(B)[0] == 0
        B[singular], U[singular] = np.eye(p), 0
        directions = np.linalg.solve(B, U[..., None])[..., 0]
    return directions, (U * directions).sum(axis=1)
