"""Where to begin: near the responses if that is valid, and otherwise anywhere that is."""

import numpy as np

from ..define.symbols import Array
from ..model.curvature import Curvature
from ..model.model import Model
from ..model.point import Point, valid_point
from .maximum import NoValidMean
from .programs import SLACK, optimum

#: The fractions of the way from a constant mean to the guess that are tried. Even a quarter of the
#: way saves a step or two of the climb.
TOWARDS_GUESS = (1, 1 / 2, 1 / 4)
#: How far from the central η, as multiples of a typical η, a feasible start may put a row: near,
#: far but short of overflow, and anywhere. The linear program's answer tends to use all the room
#: that it is given, so the nearest is tried first.
REACHES = (4, 30, 1e9)
#: A bound on the program's variables, which the solver needs and no useful answer comes near.
FARTHEST = 1e12


class Guess:
    """IRLS's usual start: one least-squares step from means near the responses.

    Each mean is halfway between its response and the average, which keeps it inside the range.
    The `curvature` of that step also shows whether X is well conditioned.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        eta = model.formulas.predictor((model.nearest_means + model.central_mean) / 2)
        scores, self._weights = model.weighted(eta, "score", "expected")
        if not np.isfinite(self._weights.sum()):
            raise ValueError("The information overflows. Rescale y or the weights.")
        self.curvature = Curvature(model.X.gram(self._weights))
        self._Wz = self._weights * (eta - model.offset) + scores  # z is the working response

    @property
    def beta(self) -> Array:
        """The coefficients after that step, (XᵀWX)⁻¹XᵀWz."""
        return self.curvature.solve_regularised(self.model.X.T @ self._Wz)

    def start(self) -> Point:
        """The guess if it is valid and not far out, or else a point nearer a constant mean."""
        model, beta = self.model, self.beta
        # The coefficients that come nearest, by weighted least squares, to a constant mean.
        target = model.central_eta - model.offset
        constant = self.curvature.solve_regularised(model.X.T @ (self._weights * target))
        guess = valid_point(model, beta) if model.formulas.concave else None
        if guess and not guess.on_edge and self._is_near_enough(guess, constant):
            return guess  # which saves the pass over the rows that comparing heights would take

        safe = valid_point(model, constant) or _any_valid_point(model)
        for fraction in TOWARDS_GUESS:
            trial = safe.moved(fraction * (beta - safe.beta))
            if trial and trial.loglik >= safe.loglik and not trial.on_edge:
                return trial
        return safe

    def _is_near_enough(self, guess: Point, constant: Array) -> bool:
        """Does the slope show that the guess is not far worse than the constant?

        The danger is a row of little weight and extreme x, to which least squares gives a mean like
        e¹⁰⁰. Newton's method would need a hundred steps to undo that. With b the way back to the
        constant, concavity says that going there gains at most Uᵀb. If ℓ were a quadratic with the
        start's curvature B, and the constant were its peak, Uᵀb would be bᵀBb. So accept any less.
        """
        back = constant - guess.beta
        return bool(guess.slope(back) < back @ self.curvature.matrix @ back)


def _any_valid_point(model: Model) -> Point:
    """A start for a model that has no constant mean, as with an offset or with no intercept."""
    X, ones = model.X, np.ones(len(model.y))
    intercept = Curvature(X.gram(ones)).solve_regularised(X.T @ ones)  # Xβ is 1, or nearest to it
    # Give the central mean to the row of the greatest offset, or else of the least. The other means
    # then lie all on one side of it, where there may be room for them.
    for extreme in (model.offset.max(), model.offset.min()):
        if point := valid_point(model, (model.central_eta - extreme) * intercept):
            return point
    if point := _interior_point(model):
        return point
    raise NoValidMean(
        f"No coefficients give every row a valid mean under the {model.formulas.link.name} "
        "link. Add an intercept, check the offset, or choose another link."
    )


def _interior_point(model: Model) -> Point | None:
    """Maximise the margin between the rows and the ends of the range, by a linear program.

    If no margin can be kept for all the rows, those that can rest on an edge may do so.
    """
    if np.isinf(model.branch.etas).all():
        return None
    X = model.X.dense()
    n, p = X.shape
    sizes = abs(X).max(axis=0)
    normals = np.vstack([X, -X]) / sizes  # the constraints at the lower end, then the upper
    can_rest = np.zeros((2, n), dtype=bool)
    for edge in model.edges:
        can_rest[0 if edge.inward > 0 else 1] = edge.can_rest

    # The variables are β, scaled so that no units matter, and then the margin, to be maximised.
    # Each constraint reads: normal @ β - margin >= least, or the same without the margin.
    centre, unit = model.central_eta, model.typical_eta
    margin = np.eye(p + 1)[-1]
    bounds = [(-FARTHEST, FARTHEST)] * p + [(0, 1)]
    every_row, rows_that_cannot_rest = np.ones(2 * n), 1.0 - can_rest.ravel()
    for needs_margin in (every_row, rows_that_cannot_rest):
        for reach in unit * np.array(REACHES):
            low, high = np.clip(model.branch.etas, centre - reach, centre + reach)
            least = np.concatenate([low - model.offset, model.offset - high]) / unit
            best = optimum(margin, np.column_stack([normals, -needs_margin]), least, bounds)
            if best is None or best[-1] <= SLACK:
                continue
            if point := valid_point(model, best[:-1] * unit / sizes):
                return point
    return None
