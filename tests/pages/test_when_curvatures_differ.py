"""The worked values of "When the curvatures differ", against hand arithmetic."""

import numpy as np
import pytest
import sympy as sp
from scipy import linalg
from sympy import Matrix, Rational

import glmnotes as gn

TRIALS = gn.GLM([[1, 0], [1, 1]], [1, 0], "binomial", "identity")
ANSWERS = {
    "ex-differ-shorter": "1/2",
    "ex-differ-direction": "2/3",
    "ex-differ-negative-binomial": ["k/(k + mu)", "(k + y)/(k + mu)"],
    "ex-differ-beetles": "3.45",
}
EDITS = {
    "Rational(2, 5)": "Rational(7, 10)",
    "[1, 1]], [1, 0], family": "[1, 2]], [0, 1], family",
    "True), [1, 2, 6]": "True), [4, 1]",
    '"probit", ': "",
}


def scalars(point):
    found = point.score, point.observed, point.expected, gn.newton(point), gn.scoring(point)
    return [value[0] for value in found]


@pytest.mark.parametrize(
    ("y", "answers"), [(1, "5/2 25/4 25/6 2/5 3/5"), (0, "-5/3 25/9 25/6 -3/5 -2/5")]
)
def test_one_trial(y, answers):
    point = gn.GLM([[1]], [y], "binomial", "identity").exactly_at([0.4])
    assert scalars(point) == [Rational(answer) for answer in answers.split()]


def test_two_trials():
    point = TRIALS.exactly_at([0.4, 0])
    assert point.score == Matrix([5, -10]) / 6
    assert point.observed == Matrix([[13, 4], [4, 4]]) * 25 / 36
    assert point.expected == Matrix([[2, 1], [1, 1]]) * 25 / 6
    assert gn.newton(point) == Matrix([2, -5]) / 5
    assert gn.scoring(point) == Matrix([3, -5]) / 5


def test_newton_leaves_the_region_and_scoring_reaches_a_perfect_fit():
    point = TRIALS.exactly_at([0.4, 0])
    with pytest.raises(gn.InvalidMean, match="mean -0.2"):
        TRIALS.exactly_at(point.beta + gn.newton(point))
    assert TRIALS.exactly_at(point.beta + gn.scoring(point)).mean == Matrix([1, 0])


@pytest.mark.parametrize("start", [0.2, 0.5, 0.8])
def test_the_slider_and_its_contours(start):
    point = TRIALS.at([start, 0])
    assert point.loglik == pytest.approx(np.log(start * (1 - start)))
    assert point.beta + gn.newton(point) == pytest.approx([2 * start, -1])
    assert point.beta + gn.scoring(point) == pytest.approx([1, -1])


def test_one_count():
    point = gn.GLM([[1]], [3], "poisson").exactly_at([sp.log(2)])
    assert scalars(point) == [1, 2, 2, sp.S.Half, sp.S.Half]


@pytest.mark.parametrize(("y", "step", "gain"), [(3, 0.5, 0.20), (8, 3, -14.17)])
def test_the_gain_of_a_full_step(y, step, gain):
    model = gn.GLM([[1]], [y], "poisson")
    point = model.at([np.log(2)])
    found = model.at(point.beta + gn.newton(point)).loglik - point.loglik
    assert found == pytest.approx(y * step - 2 * np.expm1(step))
    assert round(found, 2) == gain


# J / I = 1 + (V'/V + g''/g') (y - mu), and these are the two fractions at mu = 1/4.
@pytest.mark.parametrize(
    ("family", "from_variance"),
    [("gaussian", 0), ("poisson", 4), ("binomial", 8 / 3), ("gamma", 8), ("inverse_gaussian", 12)],
)
def test_the_table_of_ratios(family, from_variance):
    for link, eta, from_link in [
        ("identity", 0.25, 0),
        ("log", -np.log(4), -4),
        ("logit", -np.log(3), -8 / 3),
        ("inverse", 4, -8),
        ("inverse_squared", 16, -12),
    ]:
        point = gn.GLM([[1]], [1], family, link).at([eta])
        ratio = point.observed[0, 0] / point.expected[0, 0]
        assert ratio == pytest.approx(1 + 0.75 * (from_variance + from_link))


def test_residuals_cancel_within_groups():
    model = gn.GLM([[1, 0]] * 3 + [[1, 1]] * 2, [1, 2, 6, 3, 7], "gamma", "identity")
    point = model.exactly_at([3, 2])
    by_hand = Matrix([[1, 0], [0, 0]]) * 3 / 9 + sp.ones(2, 2) * 2 / 25
    assert point.observed == by_hand
    assert point.expected == by_hand


def test_the_relative_gap_under_a_wrong_mean():
    x = np.linspace(-1, 1, 1000)
    X, y = np.column_stack([np.ones_like(x), x]), np.exp(x + x**2)
    observed_weights = np.exp(x**2) / np.exp(x**2).mean()  # by symmetry the fitted slope is 1
    ratios = linalg.eigvalsh(X.T * observed_weights @ X, X.T @ X)
    gap = gn.GLM(X, y, "gamma", "log").fit().scoring_rate
    assert gap == pytest.approx(abs(ratios - 1).max())
    assert round(gap, 1) == 0.3


def test_each_canonical_link_has_one_curvature_everywhere():
    eta = sp.Symbol("eta", positive=True)
    for family in ["gaussian", "poisson", "binomial", "gamma", "inverse_gaussian"]:
        point = gn.GLM([[1]], [1], family).exactly_at([eta])
        assert sp.simplify(-point.loglik.diff(eta, 2) - point.expected[0]) == 0


@pytest.mark.parametrize("y", [0, 3, 9])
def test_ex_differ_root(y):
    point = gn.GLM([[1]], [y], "poisson", "sqrt").exactly_at([2])
    assert [point.expected[0], point.observed[0]] == [4, 2 + Rational(2 * y, 4)]  # never below half


def test_ex_differ_trees():
    trees, formula = gn.datasets.load("trees"), "Volume ~ log(Girth) + log(Height)"
    log, inverse, identity = (
        gn.GLM.from_formula(formula, trees, "gamma", link).fit()
        for link in ("log", "inverse", "identity")
    )
    assert log.deviance < inverse.deviance and log.deviance < identity.deviance
    assert inverse.scoring_rate == 0 < log.scoring_rate < identity.scoring_rate
