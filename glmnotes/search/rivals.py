"""Where the likelihood is not concave, look round one summit for others."""

from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np

from ..define.symbols import Array
from ..fit.loop import climb
from ..fit.steps import armijo
from ..model.curvature import Curvature
from ..model.point import Point, valid_point
from .ascent import Climb, ascend, uphill
from .edges import stiffened
from .rays import rising_ray


class Influence:
    """How much each row matters at a summit. Rival maxima differ in which rows they fit."""

    def __init__(self, point: Point) -> None:
        def hat(weights: Array) -> Array:
            X = point.model.X
            return weights * X.quadratic_forms(Curvature(X.gram(weights)).inverse())

        self.point, misfit = point, point.model.deviances(point.eta)
        self.misfit = np.where(misfit < np.inf, misfit, 0)
        larger = np.maximum(point.expected_weights, abs(point.observed_weights))
        self.leverage, self.remoteness = hat(stiffened(point, larger)), hat(point.model.weights)
        #: The greatest hold of any one row, by its place in X or its share of the deviance.
        self.sway = max(self.remoteness.max(), 5 * self.misfit.max() / (self.misfit.sum() or 1))

    def calm(self) -> bool:
        """Are there rows enough to show what makes rivals, and yet no sign of it?

        The signs are a ruling row, a J unlike I, and like residuals in rows with like means.
        """
        point, n = self.point, len(self.misfit)
        if n < 100 or self.sway > 0.4 or point.on_edge:
            return False
        root = point.expected_curvature.root()
        low, high = np.linalg.eigvalsh(root.T @ point.observed @ root)[[0, -1]]
        room = 1 + (1 - self.leverage.max()) / 2  # leverage hides the residuals that part J from I
        r = np.copysign(np.sqrt(self.misfit), point.per_row("score"))[np.argsort(point.eta)]
        r -= r.mean()
        return bool(1 / room < low and high < room and r[1:] @ r[:-1] < 2 * r @ r / np.sqrt(n))

    def leanings(self) -> Iterator[Array]:
        """Factors for the weights that insist on some rows or give up on others.

        They take groups of rows first, since a row that has copies is nothing alone.
        """
        influence = self.misfit * self.leverage
        for favoured, spurned in [(self.misfit, self.leverage), (influence, self.remoteness)]:
            yield 1e-3 + (favoured / (favoured.max() or 1)) ** 2
            yield np.where(spurned > np.sort(spurned)[(len(spurned) - 1) // 2], 1e-6, 1)
        yield 1e-3 + (self.remoteness / self.remoteness.max()) ** 4
        yield np.where(self.point.observed_weights < 0, 30, 1)
        X, by_row, by_slice = self.point.model.X.dense(), *map(np.random.default_rng, (0, 1))
        for worst, strongest in zip(cycle(_tiers(self.misfit)), cycle(_tiers(self.leverage))):
            yield np.where(worst, 1e3, 1)
            yield np.where(strongest, 1e-6, 1)
            yield np.exp(3 * by_row.normal(size=len(X)))
            across = X @ (by_slice.normal(size=X.shape[1]) / np.hypot.reduce(X))
            slices = np.searchsorted(np.sort(across), across) * 16 // len(X)
            yield np.exp(3 * by_slice.normal(size=16))[slices]


def _tiers(values: Array) -> Iterator[Array]:
    """The rows that tie for the greatest value, then those with the next, and so on."""
    left = np.ones(len(values), dtype=bool)
    while (tier := left & (values >= 0.9999 * values[left].max(initial=0))).any():
        yield tier
        left = left & ~tier


def tie(point: Point) -> float:
    """Two summits closer in height than this are the same."""
    return 10 * point.noise + 1e-9 * min(point.scale, abs(point.loglik))


def local_maxima(start: Point, tolerance: float = 1e-18) -> list[Climb]:
    """The distinct ends of climbs from one start or, if it can matter, several; highest first."""
    model, ends = start.model, [ascend(start, tolerance=tolerance)]
    if model.formulas.concave or not start.beta.size:
        return ends
    if not ends[0].trace.converged and rising_ray(ends[0].point):
        return ends  # no finite point can rival it
    for _ in range(5):  # search round the highest summit, and again if a higher one turns up
        top, influence = ends[0], Influence(ends[0].point)
        patience = 6 if top.trace.converged and influence.calm() else 30
        for tried, factors in enumerate(islice(influence.leanings(), 54), 1):
            end = _excursion(top, factors, max(tolerance, 1e-14))
            if end and all(abs(end.point.loglik - e.point.loglik) > tie(e.point) for e in ends):
                ends.append(end)
            if tried == patience and len(ends) == 1:
                break
        ends.sort(key=lambda end: -end.point.loglik)
        if ends[0] is top or not (top.trace.converged or ends[0].trace.converged):
            break
    return ends


def _excursion(top: Climb, factors: Array, tolerance: float) -> Climb | None:
    """Climb away under other weights, and then under the true ones. None if that leads back."""
    home, model = top.point, top.point.model
    sound = top.trace.converged and not home.on_edge and home.curvature.positive

    def returning(point: Point) -> bool:
        """Does the summit's own quadratic predict the score here, to within a fifth?"""
        if not sound:
            return False
        gap = home.beta - point.beta
        miss = home.curvature.solve(point.score) - gap
        return bool(miss @ home.observed @ miss <= 0.04 * gap @ home.observed @ gap)

    def direction(point: Point) -> Array:
        return 0 * point.beta if returning(point) else uphill(point)

    away = valid_point(model.reweighted(factors), home.beta)
    point = away and valid_point(model, ascend(away, 10, 1e-3).point.beta)
    if point is None or returning(point):
        return None
    end = Climb(*climb(point, direction, armijo, 80, tolerance))
    return None if returning(end.point) else end
