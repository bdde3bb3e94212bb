"""Which directions of coefficient space the rows of a design can tell apart.

A *relation* is a combination of the columns of X that is zero in every row. Its last column is
*aliased*: the earlier ones determine it, and it is dropped from the fit.
"""

import numpy as np

from ..define.symbols import Array
from ..model.blocks import SMALL
from ..model.curvature import MOST_INFLATION, Curvature
from ..model.design import Design, random_multipliers
from ..model.factors import Factored

#: A sum is zero if it is this small beside its terms. So a column is aliased if it lies this
#: close, relative to its length, to the earlier ones. R's `glm` uses the same figure.
ALIASED = 1e-11
#: The rounding error that QR leaves in a combination of columns, relative to its terms.
QR_ROUNDING = 1e-13
#: A coefficient in a relation that is below this may be the normal equations' rounding error.
GRAM_ROUNDING = 1e-7


def changes(X: Design, directions: Array) -> Array:
    """X @ directions, with an exact zero for each entry that is only rounding error."""
    return np.vstack(X.in_stored_blocks(lambda block, _: _clean_product(block, directions)))


def moves(X: Design, directions: Array) -> Array:
    """Which rows does some column of `directions` change, by more than rounding error?"""

    def moved(block: Array, _: slice) -> Array:
        return np.asarray(_clean_product(block, directions).any(axis=1))

    return np.concatenate(X.in_stored_blocks(moved))


def _clean_product(block: Array, directions: Array) -> Array:
    product = block @ directions
    rounding = ALIASED * (abs(block) @ abs(directions))
    return np.where(abs(product) > rounding, product, 0)


def null_space(X: Design) -> Array:
    """The directions that move no row: a column for each column of X that is aliased.

    Each is 1 for its aliased column, and exactly 0 for later columns and for all that play no part.
    """
    null = null_space_from_gram(X)
    return independent_basis(X)[1] if null is None else null


def aliased_columns(null: Array) -> Array:
    """A mask of the aliased columns: the last that each relation among the columns involves."""
    aliased = np.zeros(len(null), dtype=bool)
    for relation in null.T:
        aliased[np.flatnonzero(relation)[-1]] = True
    return aliased


def null_space_from_gram(X: Design, sample: Design | None = None) -> Array | None:
    """The null space from XᵀX, which is quick and needs no dense rows; None if that is unsure.

    It is sure when each column is either far from the earlier ones or exactly a combination of
    them, as with the dummies of factors. A sample of the rows may stand in to find the relations.
    """
    some = X if sample is None else sample
    n, p = some.shape
    gram = some.gram(np.ones(n))
    lengths = np.sqrt(gram.diagonal())
    empty = lengths == 0
    # A column may only seem empty: the sample missed its entries, or their squares underflowed.
    if empty.any() and (X @ (empty * random_multipliers(p))).any():
        return None
    lengths[empty] = 1
    gram = gram / lengths / lengths[:, None]

    kept = _independent(gram)
    curvature = Curvature(gram[np.ix_(kept, kept)])
    if not curvature.safely_positive:
        return None
    null = np.eye(p)[:, ~kept]
    for k, j in enumerate(np.flatnonzero(~kept)):
        # Regress the dropped column on the kept ones, and then again on just the earlier ones that
        # play a part, so that the other coefficients are exactly zero.
        coefficients = curvature.solve(gram[kept, j])
        used = np.flatnonzero(kept)[abs(coefficients) > GRAM_ROUNDING]
        used = used[used < j]
        null[used, k] = -np.linalg.solve(gram[np.ix_(used, used)], gram[used, j])
    null /= lengths[:, None]  # from columns of length 1 back to those of X

    # XᵀX has lost half the digits, so try the relations on X itself, all in one product. Each is
    # still scaled so that its aliased column has length 1, which makes this test a relative one.
    mixture = null @ random_multipliers(null.shape[1])
    if mixture.any() and np.linalg.norm(X @ mixture) > ALIASED:
        return None
    return np.asarray(null * lengths[~kept])  # which makes each 1 at its aliased column


def _independent(gram: Array) -> Array:
    """Which columns, of length 1, are far from the earlier ones? This is Cholesky's method."""
    L = np.zeros_like(gram)
    for j in range(len(gram)):
        column = gram[j:, j] - L[j:, :j] @ L[j, :j]
        if column[0] > 1 / MOST_INFLATION:  # the squared distance from their span
            L[j:, j] = column / np.sqrt(column[0])
    return L.diagonal() > 0


def independent_basis(X: Design, weights: Array | None = None) -> tuple[Array, Array]:
    """Split the directions of coefficient space into those that X sees and those it does not.

    Returns `basis`, such that X @ basis has orthogonal columns of mean square 1 (under the
    weights), and the null space. Of aliased columns the later is dropped: its row of `basis` is
    zero. With weights, X must have no aliased column; none is dropped for being nearly so.
    """
    R = _triangular_factor(X, weights)
    p = X.shape[1]
    lengths = np.hypot.reduce(R, axis=0, initial=0)
    lengths[lengths == 0] = 1
    R = R / lengths

    # Gram-Schmidt on the columns of R, in order. Throughout, R @ basis is Q.
    Q = np.empty((len(R), len(R)))
    basis = np.zeros((p, len(R)))
    rank = 0
    relations = []
    for j in range(p):
        relation = np.zeros(p)  # the combination of columns that gives `residual`
        relation[j] = 1
        residual = R[:, j]
        for _ in range(2):  # it loses orthogonality unless it is done twice
            projections = residual @ Q[:, :rank]
            residual = residual - Q[:, :rank] @ projections
            relation -= basis[:, :rank] @ projections
        distance = np.linalg.norm(residual)
        # A difference of large columns, such as two timestamps, has their rounding error.
        noise = max(ALIASED, QR_ROUNDING * abs(relation).sum()) if weights is None else 0
        if rank < len(R) and distance > noise:
            Q[:, rank] = residual / distance
            basis[:, rank] = relation / distance
            rank += 1
            continue
        # Column j is aliased. Its relation came from the projections by way of `basis`, whose rows
        # magnify their noise. A coefficient within that error should be exactly zero, so solve for
        # the relation again without those columns.
        coefficient_errors = noise * np.linalg.norm(basis, axis=1)
        used = abs(relation) > coefficient_errors
        used[j:] = False
        if used.sum() < rank:  # some kept column plays no part
            relation[:j] = 0
            relation[used] = -np.linalg.lstsq(R[:, used], R[:, j])[0]
        relations.append(relation * lengths[j] / lengths)
    return basis[:, :rank] / lengths[:, None], np.reshape(relations, (p - rank, p)).T


def in_basis(X: Design, basis: Array) -> Design:
    """X @ basis, with its factors still coded if that loses no accuracy."""
    if parts := _well_conditioned_part(X):
        Z, C = parts
        return Z.times_matrix(C @ basis)
    return X.transformed(basis)


def _well_conditioned_part(X: Design) -> tuple[Factored, Array] | None:
    """A coded, well-conditioned Z and a small C with X = ZC, if there are such.

    Whatever is ill conditioned in X is then in C, and can be dealt with there.
    """
    if not isinstance(X, Factored) or X.shape[0] * X.shape[1] <= SMALL:
        return None
    Z, C = X.centred()
    null = null_space_from_gram(Z)
    if null is None:
        return None
    aliased = aliased_columns(null)
    kept = ~aliased
    # By the relations, Z[:, aliased] = -Z[:, kept] @ null[kept]. Put that into X = ZC.
    return Z.columns(kept), C[kept] - null[kept] @ C[aliased]


def _triangular_factor(X: Design, weights: Array | None) -> Array:
    """R such that RᵀR is the weighted mean of xxᵀ, by QR of each block and then of all those."""
    n = X.shape[0]
    if weights is None and (parts := _well_conditioned_part(X)):
        Z, C = parts
        R_of_Z = np.linalg.cholesky(Z.gram(np.ones(n)) / n).T  # safe, since Z is well conditioned
        return np.asarray(np.linalg.qr(R_of_Z @ C, mode="r"))
    roots = np.ones(n) if weights is None else np.sqrt(weights / weights.mean())
    triangles = X.in_blocks(lambda block, rows: np.linalg.qr(block * roots[rows, None], mode="r"))
    return np.asarray(np.linalg.qr(np.vstack(triangles), mode="r") / np.sqrt(max(n, 1)))
