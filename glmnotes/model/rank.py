"""Which directions of coefficient space the rows of a design can tell apart."""

import numpy as np

from ..define.symbols import Array
from .blocks import over_blocks

ALIASED = 1e-11  # a column this close, relative to its length, to the earlier ones adds nothing


def moves(X: Array, directions: Array) -> Array:
    """Which rows does some column of `directions` change, by more than rounding error?"""
    changed = abs(X @ directions) > ALIASED * (abs(X) @ abs(directions))
    return np.asarray(changed.any(axis=1))


def independent_basis(X: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """Split the directions of coefficient space into those that X sees and those it does not.

    Returns `basis`, such that X @ basis has orthogonal columns of mean square 1 (under the
    weights), and `null`, such that X @ null is zero. Of aliased columns the later is dropped:
    its row of `basis` is zero, and it has a column of `null`.
    """
    root = np.ones(len(X)) if weights is None else np.sqrt(weights / weights.mean())
    factors = over_blocks(lambda rows: np.linalg.qr(X[rows] * root[rows, None], mode="r"), X)
    R = np.linalg.qr(np.vstack(factors), mode="r") / np.sqrt(max(len(X), 1))
    p, rank, Q = X.shape[1], 0, np.empty((len(R), len(R)))
    lengths, kept = np.hypot.reduce(R, axis=0, initial=0), np.zeros(p, dtype=bool)
    for j in np.flatnonzero(lengths):
        column = R[:, j] / lengths[j]
        for _ in range(2):  # Gram-Schmidt loses orthogonality unless it is done twice
            column = column - Q[:, :rank] @ (column @ Q[:, :rank])
        if rank < len(R) and np.linalg.norm(column) > (ALIASED if weights is None else 0):
            Q[:, rank], kept[j] = column / np.linalg.norm(column), True
            rank += 1
    basis = np.zeros((p, rank))
    basis[kept] = np.linalg.inv(np.triu(Q[:, :rank].T @ R[:, kept]))
    null = np.eye(p)[:, ~kept] - basis @ Q[:, :rank].T @ R[:, ~kept]
    # A relation that holds as well without some column owes it only to rounding. Solve it again.
    needed = abs(null) > ALIASED * np.outer(np.hypot.reduce(basis, 1, initial=0), lengths[~kept])
    for k, j in enumerate(np.flatnonzero(~kept)):
        if (used := needed[:, k] & kept).sum() < rank:
            null[kept, k] = 0
            null[used, k] = -np.linalg.lstsq(R[:, used] / lengths[used], R[:, j])[0] / lengths[used]
    return basis, null
