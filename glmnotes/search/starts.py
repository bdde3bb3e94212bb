"""Where to begin: near the responses if that is valid, and otherwise anywhere that is."""

import numpy as np

from ..define.symbols import Array
from ..model.curvature import Curvature
from ..model.model import Model
from ..model.point import Point, valid_point
from .maximum import NoValidMean
from .programs import SLACK, optimum

#: How far from the central η, in the model's units, a feasible start may put a row. Without such
#: a limit the linear program's answer could lie absurdly far out, so the nearest is tried first.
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
        level = self._weights * (model.central_eta - model.offset)
        constant = self.curvature.solve_regularised(model.X.T @ level)

        guess = valid_point(model, beta) if model.formulas.concave else None
        if guess and not guess.on_edge:
            # By concavity, going back to the constant gains at most the slope that way. Accept the
            # guess, with no further pass, if that is less than the squared distance between them.
            back = constant - beta
            if guess.slope(back) < back @ self.curvature.matrix @ back:
                return guess

        safe = valid_point(model, constant) or _any_valid_point(model)
        for share in (1, 1 / 2, 1 / 4):
            trial = safe.moved(share * (beta - safe.beta))
            if trial and trial.loglik >= safe.loglik and not trial.on_edge:
                return trial
        return safe


def _any_valid_point(model: Model) -> Point:
    """A start for a model that has no constant mean, as with an offset or with no intercept."""
    n, p = model.X.shape
    if point := _interior_point(model) or valid_point(model, np.zeros(p)):
        return point
    # An offset can be so large that some mean overflows. Centre its most extreme row.
    for extreme in (model.offset.max(), model.offset.min()):
        level = np.full(n, model.central_eta - extreme)
        if point := valid_point(model, np.linalg.lstsq(model.X.dense(), level)[0]):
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
    margin = np.eye(p + 1)[-1]
    bounds = [(-FARTHEST, FARTHEST)] * p + [(0, 1)]
    every_row, rows_that_cannot_rest = np.ones(2 * n), 1.0 - can_rest.ravel()
    for needs_margin in (every_row, rows_that_cannot_rest):
        for reach in model.typical_eta * np.array(REACHES):
            low, high = np.clip(
                model.branch.etas, model.central_eta - reach, model.central_eta + reach
            )
            least = np.r_[low - model.offset, model.offset - high] / model.typical_eta
            best = optimum(margin, np.c_[normals, -needs_margin], least, bounds)
            if best is not None and best[-1] > SLACK:
                return valid_point(model, best[:-1] * model.typical_eta / sizes)
    return None
