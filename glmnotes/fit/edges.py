"""Steps and checks for rows whose means can rest on the edge of their range."""

import numpy as np
import scipy

from ..define.symbols import Array
from ..model.blocks import gram
from ..model.curvature import Curvature
from ..model.point import Point
from .linear import nearest_mixture


def stiffened(point: Point, weights: Array) -> Array:
    """Weights in which each row that rests on an edge is large but finite.

    Such a row does not move along the edge, so its weight cannot change a step there.
    """
    if not point.on_edge:
        return weights
    typical = abs(point.loglik) / point.model.unit**2 or 1 / point.model.unit**2
    return np.where(point.resting, 100 * abs(weights[~point.resting]).sum() or typical, weights)


def curvature_along_edges(point: Point) -> Curvature:
    """J, on the directions that keep each resting row where it is."""
    if not point.on_edge:
        return point.curvature
    X, free = point.model.X, ~point.resting
    along = scipy.linalg.null_space(np.linalg.qr(X[point.resting], mode="r"), rcond=1e-10)
    curvature = Curvature(gram(X @ along, point.observed_weights * free))
    curvature.vectors = along @ curvature.vectors
    return curvature


def walls(point: Point) -> tuple[Array, Array, Array]:
    """The rows that an edge can hold. A step d is valid for them if gaps + normals @ d >= 0."""
    model, eta = point.model, point.model.predictor(point.beta)
    parts = [
        (np.flatnonzero(rows), inward * model.X[rows], inward * (eta[rows] - edge))
        for edge, inward, rows in model.edges
    ]
    rows, normals, gaps = (np.concatenate(part) for part in zip(*parts, strict=True))
    return rows, normals, gaps


def within_edges(point: Point, curvature: Curvature) -> Array:
    """Maximise the quadratic approximation subject to the walls.

    In coordinates where the curvature is the identity, this is the nearest valid step to
    Newton's, which Lawson and Hanson reduce to non-negative least squares.
    """
    (rows, normals, gaps), score = walls(point), point.score
    if point.on_edge:  # a finite stand-in for an infinite slope, enough to keep its row pinned
        pulls = abs(point.per_row("score"))
        force = 1e3 * pulls[np.isfinite(pulls)].sum()
        score = score - force * normals[~np.isfinite(pulls[rows])].sum(axis=0)
    root = curvature.root()
    d: Array = root @ (score @ root)
    if (gaps + normals @ d >= 0).all():
        return d
    G = normals @ root
    lengths = np.maximum(np.linalg.norm(G, axis=1), 1e-300)
    need = np.where(normals.any(axis=1), -(gaps + normals @ d) / lengths, 0)
    most = need.max()
    E = np.vstack([G.T / lengths, np.maximum(need / most, -1e100)])
    if not np.isfinite(E).all():  # the step has overflowed, and the line search will refuse it
        return d
    target = np.eye(len(E))[-1]
    multipliers = nearest_mixture(E.T, target)
    miss, hit = E @ multipliers - target, multipliers > 0
    d = d - root @ miss[:-1] * most / min(miss[-1], -1e-30)
    for _ in range(2):  # land on the edge exactly, not merely near it
        d -= np.linalg.lstsq(normals[hit], gaps[hit] + normals[hit] @ d)[0]
    return d


def multipliers(point: Point) -> Array | None:
    """The KKT multiplier of each resting row, or None if the KKT conditions fail.

    They hold if the score is a sum of outward pushes, none of them negative, on resting rows.
    """
    rows, normals, gaps = walls(point)
    scores, on = point.per_row("score"), gaps == 0
    pinned = ~np.isfinite(scores)
    if not point.beta.size:  # nothing can move, so nothing needs holding
        return np.zeros(len(scores))
    sizes = np.where(pinned, 0, abs(scores)) @ abs(point.model.X)
    sizes += (
        abs(point.observed).sum(axis=0) * point.model.unit * 1e-6 + sizes.max() * 1e-12 + 1e-300
    )
    either_way = normals[on & pinned[rows]]  # an infinite slope outweighs any pull inward
    A = np.vstack([-normals[on], either_way]) / sizes
    pushes = nearest_mixture(A, point.score / sizes)
    miss = np.linalg.norm(pushes @ A - point.score / sizes)
    found = np.zeros(len(scores))
    found[rows[on]] = pushes[: on.sum()]
    return np.where(pinned, np.inf, found) if miss < 1e-6 else None
