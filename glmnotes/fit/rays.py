"""Directions in which the likelihood rises for ever, proved by a linear program."""

from dataclasses import dataclass, replace

import numpy as np

from ..define.symbols import Array
from ..model.model import Model
from ..model.point import Point
from ..model.rank import independent_basis, moves
from .linear import SLACK, optimum
from .loop import Trace
from .maximum import Maximum
from .safeguards import safeguarded


@dataclass(frozen=True)
class Ray:
    """A direction, and where it sends each linear predictor: -1, 0 or +1."""

    direction: Array
    runs: Array

    def limit(self, model: Model, rest: Maximum, trace: Trace) -> Maximum:
        """The supremum along this ray, given the maximum for the rows that it leaves alone."""
        d, runs, gone = self.direction, self.runs.copy(), model.rows(self.runs != 0)
        limits = model.formulas.evaluate(gone.y, runs[runs != 0] * np.inf, "loglik")[0]
        loglik = rest.loglik + float(np.nan_to_num(limits, posinf=np.inf) @ gone.weights)
        if rest.ray is not None:  # add too little of a second ray to turn any row back
            runs[runs == 0] = rest.runs
            d = d + rest.ray * 0.5 * abs(gone.X @ d).min() / (abs(gone.X @ rest.ray).max() or 1)
        trace = replace(trace, outcome="ray")
        return replace(rest, trace=trace, loglik=loglik, null=rest.null[:, :0], ray=d, runs=runs)


def _gaining(model: Model) -> Array:
    """The way, if any, in which each row's eta can go for ever with its likelihood rising."""
    (first, last), (low, high) = model.branch.means, model.branch.etas
    way = np.sign(last - first)
    down = np.isinf(low) & (way * (model.y - first) <= 0)
    return 1.0 * (np.isinf(high) & (way * (model.y - last) >= 0)) - down


def rising_ray(point: Point) -> Ray | None:
    """A ray on which no row loses: separation, or a cell of zeros."""
    X, signs = point.model.X, _gaining(point.model)
    if not signs.any():
        return None
    # In many columns the program is slow. Coefficients that part every row are proof enough.
    if (
        X.shape[1] > 20
        and (signs * (X @ point.beta) > 1e3 * point.model.rounding(point.beta)).all()
    ):
        return Ray(point.beta, signs)
    # The rows that the next step would still move are the likely ones, and make a small program.
    likely = signs * (X @ safeguarded(point)) > 1e-3 * point.model.unit
    return _find(X, signs * likely) or _find(X, signs)


def faded_ray(model: Model, point: Point) -> Ray | None:
    """A ray that a climb has followed until some rows, at a finite cost, stopped mattering.

    Under a log link, say, least squares can give up on a row by sending its mean to zero.
    """
    formulas, way = model.formulas, np.sign(point.eta - model.central_eta)
    usual = formulas.evaluate(np.zeros(1), np.full(1, model.central_eta), "expected")[0]
    limit, here = (
        formulas.evaluate(model.y, eta, "loglik")[0] for eta in (way * np.inf, point.eta)
    )
    endless = np.isinf(np.where(way > 0, *model.branch.etas[::-1])) & np.isfinite(limit)
    faded = endless & (point.expected_weights < 1e-12 * usual * model.weights)
    ray = _find(model.X, way * faded) if (faded & (way != _gaining(model))).any() else None
    gain = ((limit - here) * model.weights)[ray.runs != 0].sum() if ray else -np.inf
    return ray if gain >= -point.noise else None


def _find(X: Array, signs: Array) -> Ray | None:
    """Move as many rows as can be moved, each the way of its sign, and hold those of sign 0."""
    if not signs.any():
        return None
    # Work among the directions that hold the fixed rows, in coordinates of no particular units.
    free = _holding(X[signs == 0])
    rows = np.flatnonzero(signs * moves(X, free))
    if not len(rows):
        return None
    basis = free @ independent_basis(X[rows] @ free)[0]
    A, p = X[rows] @ basis, basis.shape[1]
    A *= (signs[rows] / np.linalg.norm(A, axis=1))[:, None]
    d, moving, box, zeros = np.zeros(p), np.zeros(len(A), dtype=bool), [(-1, 1)] * p, 0 * A[:, 0]
    while not moving.all():
        gain = ~moving @ A
        more = optimum(gain / (abs(gain).max() or 1), A, zeros, box)
        if more is None or not (new := ~moving & (A @ more > 10 * SLACK)).any():
            break
        d, moving = d + more, moving | new
    runs = np.zeros(len(X))
    runs[rows] = signs[rows] * moving
    if not moving.any() or not (null := _holding(X[runs == 0])).size:
        return None
    # That ray grazes some rows. Take the one that clears the nearest row by the most.
    widest = optimum(np.eye(p + 1)[-1], np.c_[A, -1.0 * moving], zeros, [*box, (0, 1)])
    d = widest[:-1] if widest is not None and widest[-1] > SLACK else d
    # Rebuild it from directions that leave the other rows exactly where they are.
    spans = np.linalg.lstsq(X[rows] @ basis, X[rows] @ null)[0]
    lengths = np.linalg.norm(spans, axis=0)
    shares = np.linalg.lstsq(spans / lengths, d)[0]
    return Ray(null @ (np.where(abs(shares) > SLACK, shares, 0) / lengths), runs)


def _holding(X: Array) -> Array:
    """The directions that move none of these rows."""
    return independent_basis(X)[1]
