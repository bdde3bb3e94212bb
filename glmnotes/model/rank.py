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
    factors = over_blocks(lambda rows: np.linalg.qr(X[rows] * root[rows, None], mode="r"), X.shape)
    R = np.linalg.qr(np.vstack(factors), mode="r") / np.sqrt(max(len(X), 1))
    lengths = np.hypot.reduce(R, axis=0, initial=0)
    lengths[lengths == 0] = 1
    R, p, rank, relations = R / lengths, X.shape[1], 0, []
    Q, basis = np.empty((len(R), len(R))), np.zeros((p, len(R)))  # R @ basis is Q
    for j in range(p):
        column, relation = R[:, j], 1.0 * (np.arange(p) == j)
        for _ in range(2):  # Gram-Schmidt loses orthogonality unless it is done twice
            shares = column @ Q[:, :rank]
            column, relation = column - Q[:, :rank] @ shares, relation - basis[:, :rank] @ shares
        # A difference of large columns, such as two timestamps, has their rounding error.
        noise = max(ALIASED, 1e-13 * abs(relation).sum()) if weights is None else 0
        if rank < len(R) and (size := np.linalg.norm(column)) > noise:
            Q[:, rank], basis[:, rank] = column / size, relation / size
            rank += 1
            continue
        # If the relation holds as well without some column, it owes that one to rounding.
        used = (abs(relation) > noise * np.linalg.norm(basis, axis=1)) & (np.arange(p) < j)
        if used.sum() < rank:
            relation[:j] = 0
            relation[used] = -np.linalg.lstsq(R[:, used], R[:, j])[0]
        relations.append(relation * lengths[j] / lengths)
    return basis[:, :rank] / lengths[:, None], np.reshape(relations, (p - rank, p)).T
