"""The value that the data give to a linear combination c @ beta, when it need not be finite.

Coefficients, predictions and contrasts are all such combinations. With no finite maximum, the
likelihood approaches its supremum along every sequence of coefficients that fits the finite rows
best and sends the linear predictor of each separated row to its own infinity (Geyer, 2009,
Electronic Journal of Statistics 3, 259-289). A combination has a value only if all those sequences
agree on its limit. There are three cases.

1. It is a combination of the finite rows. Then it is finite.
2. Apart from the finite rows, it is a sum of separated rows, each signed so as to go to +inf and
   taken with a share that is not negative. Then it is +inf; and its negative is -inf.
3. Otherwise, by Farkas's lemma, some sequences send it to +inf and others to -inf. It is
   undetermined, and is given as NaN.
"""

from dataclasses import dataclass

import numpy as np

from ..define.symbols import Array
from ..display import progress
from ..model.design import Dense, Design
from ..model.model import Model
from ..search.maximum import Maximum
from ..search.programs import checked_nnls
from ..search.rank import aliased_columns, independent_basis, moves, null_space

# A vector of length 1 that is this near to a cone lies in it. It allows for rounding error that a
# change of coordinates has magnified a million times.
IN_CONE = 1e-9
# A plane that parts one vector from the cone rules out another only if that lies this far beyond
# it, since the plane's normal is a residual, whose direction is inexact if it is short.
CLEAR_OF_CONE = 1e-6
# Trying a projection's result on this many further vectors costs about one more projection.
LOOK_AHEAD = 500


@dataclass(frozen=True)
class Separation:
    """The directions in which the coefficients can go to infinity.

    Attributes
    ----------
    free
        Columns span the directions that move no finite row.
    whitening
        Combines those columns so that the separated rows are uncorrelated and of equal size in
        the new coordinates. The units of X then do not matter.
    generators
        The distinct separated rows in the whitened coordinates, signed to go to +inf, of length 1.
    ray
        One direction that sends every separated row to its infinity.
    """

    free: Array
    whitening: Array
    generators: Array
    ray: Array


def find_separation(model: Model, maximum: Maximum) -> Separation | None:
    """Describe the ways to infinity, or give None if the maximum is finite."""
    if maximum.ray is None or maximum.runs is None:
        return None
    separated = maximum.runs != 0
    signs = maximum.runs[separated]  # of the infinite linear predictors
    free = maximum.free
    if free is None:
        kept = ~aliased_columns(maximum.null)
        among_kept = null_space(model.X.rows(~separated).columns(kept))
        free = np.zeros((len(kept), among_kept.shape[1]))
        free[kept] = among_kept
    signed_rows = model.X.rows(separated) @ free * signs[:, None]
    whitening, _ = independent_basis(Dense(signed_rows))
    generators, _ = _distinct(_of_length_one(signed_rows @ whitening))
    return Separation(free, whitening, generators, maximum.ray)


def limits(combinations: Design, maximum: Maximum, separation: Separation | None) -> Array:
    """The limit of c @ beta for each row c: finite, +inf, -inf, or NaN if it is undetermined.

    An aliased column's coefficient counts as zero.
    """
    values: Array = combinations @ maximum.beta
    if separation is not None:
        complete = np.isfinite(values)  # a new row with a missing value has no limit to find
        unbounded = complete & moves(combinations, separation.free)
        values[unbounded] = _infinite_limits(combinations.rows(unbounded), separation)
    return values


def _infinite_limits(combinations: Design, separation: Separation) -> Array:
    """Tell case 2 from case 3. If all the ways to infinity agree, any one ray gives the sign."""
    signs = np.where(combinations @ separation.ray < 0, -1.0, 1.0)
    vectors = combinations @ separation.free @ separation.whitening * signs[:, None]
    # Rows repeat, so each distinct one is tested once. One that is itself a generator, as is every
    # row that was fitted, needs no test.
    distinct, position = _distinct(_of_length_one(vectors))
    known, asked = _keys(separation.generators), _keys(distinct)
    inside = known.take(np.searchsorted(known, asked), mode="clip") == asked
    untested = ~inside
    inside[untested] = _in_cone(distinct[untested], separation.generators)
    return np.where(inside[position], signs * np.inf, np.nan)


def _in_cone(vectors: Array, generators: Array) -> Array:
    """Which vectors are sums of the generators with no negative share?

    Those sums form a cone. Projecting a vector on it gives either a separating plane or a few
    generators that add up to the vector. Either one often settles the vectors that follow too.
    """
    inside, settled = np.zeros((2, len(vectors)), dtype=bool)
    working = np.array([0])  # the generators in use; any one will do to begin with
    for k in progress(range(len(vectors)), "Finding limits"):
        if settled[k]:
            continue
        working, shares = _project(vectors[k], generators, working)
        residual = vectors[k] - shares @ generators[working]
        distance, ahead = np.linalg.norm(residual), slice(k + 1, k + LOOK_AHEAD)
        if distance > IN_CONE:
            # The residual is the normal of a plane with the whole cone behind it.
            settled[ahead] |= vectors[ahead] @ residual > CLEAR_OF_CONE * distance
            continue
        inside[k] = True
        # Later vectors are inside too if the same generators give them with no negative share.
        used = generators[working[shares > 0]]
        rebuilt = np.maximum(vectors[ahead] @ np.linalg.pinv(used), 0) @ used
        inside[ahead] |= np.linalg.norm(rebuilt - vectors[ahead], axis=1) <= IN_CONE
        settled[ahead] |= inside[ahead]
    return inside


def _project(vector: Array, generators: Array, working: Array) -> tuple[Array, Array]:
    """The nearest point of the cone, as a working set of generators and their shares.

    This is non-negative least squares (Lawson and Hanson, 1974, Solving Least Squares Problems,
    chapter 23). Few generators are extreme, so the set grows only by those that would help.
    """
    while True:
        shares = checked_nnls(generators[working], vector)
        residual = vector - shares @ generators[working]
        distance = np.linalg.norm(residual)
        if distance <= IN_CONE:
            return working, shares
        gains = generators @ residual / distance
        gains[working] = 0
        helpful = np.flatnonzero(gains > IN_CONE)
        if not len(helpful):
            return working, shares
        best_first = helpful[np.argsort(-gains[helpful])]
        dimension = len(vector)  # no point of a cone needs more generators than this
        working = np.append(working, best_first[:dimension])


def _of_length_one(rows: Array) -> Array:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _distinct(rows: Array) -> tuple[Array, Array]:
    """The distinct rows, in the order of their keys, and where each given row is among them."""
    _, first, position = np.unique(_keys(rows), return_index=True, return_inverse=True)
    return rows[first], position


def _keys(rows: Array) -> Array:
    """Each row as one string of bytes. These sort several times as fast as the rows do."""
    return np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
