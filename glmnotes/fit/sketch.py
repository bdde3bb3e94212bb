"""A sample of a large model's rows that has nearly the same maximum and curvature."""

from dataclasses import replace

import numpy as np

from ..model.model import Model


def sketch(model: Model) -> Model | None:
    """A weighted sample of a large model's rows, or None if it would not save time."""
    n, p = model.X.shape
    size = max(1500, 50 * p, n // 40)
    if n < 4 * size or model.formulas.observed.is_number:  # least squares needs no head start
        return None
    stride = n // size
    keep = np.arange(0, n - stride + 1, stride)
    keep += np.random.default_rng(0).integers(stride, size=len(keep))
    sample = model.rows(keep)
    # A sample all but misses a rare event, a huge response or a rare level, so keep every one.
    few = slice(None, None, 1 + size // 9)
    usual, typical = (np.sort(a[few], axis=0)[len(a[few]) // 2] for a in (sample.X, sample.y))
    reach = 20 * abs(sample.y - typical).sum() / len(keep)
    special = (model.y > typical + reach) | (model.y < typical - reach)
    counts = (usual != sample.X).sum(axis=0)
    rare = counts < 25
    rare[np.flatnonzero((usual == 1) & (counts == 0))[:1]] = False  # the intercept
    if rare.any():
        mix = rare * np.sqrt(np.arange(2, p + 2))
        special |= ~np.isclose(model.X @ mix, usual @ mix, rtol=1e-12, atol=0)
    if special.any():
        keep = np.r_[keep[~special[keep]], np.flatnonzero(special)]
        if len(keep) > n // 2:
            return None
        sample = model.rows(keep)
    return replace(sample, weights=sample.weights * np.where(special[keep], 1, stride))
