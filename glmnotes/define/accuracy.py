"""Check that floats can work a user's link. Overflow or cancellation could fake a maximum."""

import numpy as np
import sympy as sp

from .compiling import as_float
from .formulas import Formulas
from .links import Link, known_links
from .symbols import MU, Array, Y

# Not the score: it is zero where the mean equals the response, and so has no relative error.
CHECKED = "mean", "mean_slope", "expected", "observed"
DIGITS = 100  # of the values that floats are compared with. SymPy's numbers never overflow.
LARGEST_ERROR = 1e-6  # relative: a formula that is worse has lost most of its digits


def check_accuracy(formulas: Formulas, y: Array, fitted_eta: Array | None = None) -> None:
    """Raise a ValueError if floats fail at the average or largest response, or an extreme fit."""
    link = formulas.link
    if _is_built_in(link):  # its forms were written to be accurate
        return
    low, high = sorted(formulas.branches[0].means)
    average = float(y.clip(low, high).mean())
    if not low < average < high:  # every response is on one edge, so none gives a typical mean
        return

    # Each trial is a response and a linear predictor. The first is at the average.
    trials = [(average, _precise_predictor(link, average))]
    largest = float(y[abs(y).argmax()])
    if low < largest < high:
        trials.append((largest, _precise_predictor(link, largest)))
    if fitted_eta is not None:
        trials += [(y[row], fitted_eta[row]) for row in _extreme_rows(formulas, y, fitted_eta)]
    responses, etas = np.array(trials).T

    for name in CHECKED:
        precise = np.array([_precisely(formulas, name, *trial) for trial in trials])
        error = abs(formulas.evaluate(responses, etas, name)[0] - precise)
        # An error that is tiny beside the value at the average is harmless, as in a far tail.
        at_average = precise[0]
        allowed = LARGEST_ERROR * (abs(precise) + abs(at_average))
        # A true value that is too large for a float is no fault of the formula.
        wrong = np.isfinite(allowed) & (np.isnan(error) | (error > allowed))
        if wrong.any():
            raise ValueError(
                f"The link {link.name} overflows or loses its digits in floating point, near the "
                f"linear predictor {etas[wrong.argmax()]:.6g}, so no fit can be trusted. Rescale "
                "the response, or give link(g, inverse) a form of the inverse that is safe there."
            )


def _is_built_in(link: Link) -> bool:
    """Is this a built-in link, apart from a scale, a shift or a narrower range?"""
    standard = link.standard or link
    return any(standard.mean == known.mean for known in known_links().values())


def _precise_predictor(link: Link, mean: float) -> float:
    """g(mean), worked out with many digits."""
    return as_float(link.predictor.xreplace({MU: sp.Float(mean, DIGITS)}))


def _extreme_rows(formulas: Formulas, y: Array, eta: Array) -> list[int]:
    """The rows with the least and greatest predictor, but for those whose mean is on an edge."""
    branch = formulas.branches[0]
    (first, last), (low, high) = branch.etas, sorted(branch.means)
    mean = formulas.evaluate(y, eta, "mean")[0]
    rows = np.flatnonzero((low < mean) & (mean < high) & (first < eta) & (eta < last))
    return [rows[eta[rows].argmin()], rows[eta[rows].argmax()]] if rows.size else []


def _precisely(formulas: Formulas, name: str, y: float, eta: float) -> float:
    """One formula, worked out with many digits."""
    standard_eta = (sp.Float(eta, DIGITS) - formulas.link.shift) / formulas.link.scale
    values = {Y: sp.Float(float(y), DIGITS), formulas.derivation.eta: standard_eta}
    formula = getattr(formulas.derivation, name)
    return as_float(formula.xreplace(values | dict(formulas.family.parameters)))
