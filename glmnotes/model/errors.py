"""The two ways in which a point can fail, and the warning that a fit can give."""

from typing import Any, Self

from ..display import written
from .model import Model


class InvalidMean(ValueError):
    """The coefficients give some row a mean that the model does not allow."""

    row: int
    why: str  # the message after the row, for a caller that knows the row by another name

    @classmethod
    def at(cls, model: Model, row: Any, eta: Any, mean: Any) -> Self:
        """The error for a row, with the reason."""
        lowest, highest = model.branch.etas
        if not (eta < lowest or eta > highest):  # in range, or NaN
            why = "where its log-likelihood or curvature is not finite"
        else:
            low, high = sorted(float(end) for end in model.branch.means)
            family, link = model.formulas.family.name, model.formulas.link.name
            why = (
                f"but the {family} family with the {link} link needs means from {low:g} to "
                f"{high:g}, and so linear predictors in {written(model.branch.etas)}"
            )
        why = f"has linear predictor {eta:.6g} and mean {mean:.6g}, {why}."
        error = cls(f"Invalid mean: row {row} {why}")
        error.row, error.why = row, why
        return error


class SingularMatrix(ValueError):
    """A curvature matrix has no inverse, so the direction that needs it does not exist."""

    @classmethod
    def of(cls, name: str, fault: str = "singular") -> Self:
        """The error for the matrix of this name."""
        return cls(f"The {name} is {fault} at this point, so it gives no direction.")

    @classmethod
    def infinite(cls, name: str) -> Self:
        """The error for a matrix with an infinite weight in it."""
        return cls.of(name, "infinite (a mean is on its edge)")


class FitWarning(UserWarning):
    """A fit is right, but needs care in reading.

    For example, a column that the others determine was dropped, some means lie on the edge of their
    range, the likelihood has several maxima, or it has none and some coefficients are infinite.
    """
