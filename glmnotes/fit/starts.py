"""Where to begin: near the responses if that is valid, and otherwise anywhere that is."""

from itertools import product

import numpy as np

from ..model.blocks import gram
from ..model.curvature import Curvature
from ..model.model import Model
from ..model.point import Point
from .linear import SLACK, optimum
from .maximum import NoValidMean
from .steps import moved, valid


class Guess:
    """One least-squares step from means halfway between each response and the average."""

    def __init__(self, model: Model) -> None:
        self.model, (low, high) = model, sorted(model.branch.means)
        eta = model.formulas.predictor((model.y.clip(low, high) + model.centre) / 2)
        scores, weights = model.formulas.evaluate(model.y, eta, "score", "expected") * model.weights
        if not np.isfinite(weights.sum()):
            raise ValueError("The information overflows. Rescale y or the weights.")
        self.matrix = gram(model.X, weights)
        self.curvature = Curvature(self.matrix)
        self.beta, self.flat = (
            self.curvature.solve((weights * (target - model.offset) + pull) @ model.X)
            for target, pull in [(eta, scores), (model.central_eta, 0)]
        )

    def start(self) -> Point:
        """The guess if it is valid and no worse than a constant mean, or else a point between."""
        model, change = self.model, self.flat - self.beta
        guess = valid(model, self.beta) if model.formulas.concave else None
        # Usually the slope back towards the constant shows that the guess is not far out.
        if guess and not guess.on_edge and guess.slope(change) < change @ self.matrix @ change:
            return guess
        flat = valid(model, self.flat) or _deep_inside(model) or valid(model, 0 * self.flat)
        for extreme in () if flat else (model.offset.max(), model.offset.min()):  # it overflows
            level = np.full(len(model.y), model.central_eta - extreme)
            flat = flat or valid(model, np.linalg.lstsq(model.X, level)[0])
        if flat is None:
            raise NoValidMean(
                f"No coefficients give every row a valid mean under the {model.formulas.link.name} "
                "link. Add an intercept, check the offset, or choose another link."
            )
        for share in (1, 0.5, 0.25):
            trial = moved(flat, share * (self.beta - flat.beta))
            if trial and trial.loglik >= flat.loglik and not trial.on_edge:
                return trial
        return flat


def _deep_inside(model: Model) -> Point | None:
    """A point that keeps every row well inside the range, or else every row that must be."""
    (low, high), (n, p) = model.branch.etas, model.X.shape
    if np.isinf([low, high]).all():
        return None
    sizes, can_rest = abs(model.X).max(axis=0), {edge: rows for edge, _, rows in model.edges}
    normals, bounds = np.vstack([model.X, -model.X]) / sizes, [(-1e12, 1e12)] * p + [(0, 1)]
    must_clear = np.concatenate([~can_rest.get(end, np.zeros(n, bool)) for end in (low, high)])
    # An open end gets a wall too, as near as can be, or the answer could lie absurdly far out.
    for clears, reach in product((np.ones(2 * n), must_clear), model.unit * np.array([4, 30, 1e9])):
        ends = np.clip([low, high], model.central_eta - reach, model.central_eta + reach)
        least = np.r_[ends[0] - model.offset, model.offset - ends[1]] / model.unit
        best = optimum(np.eye(p + 1)[-1], np.c_[normals, -1.0 * clears], least, bounds)
        if best is not None and best[-1] > SLACK:  # the last variable is the margin
            return valid(model, best[:-1] * model.unit / sizes)
    return None
