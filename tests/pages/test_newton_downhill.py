"""The worked values of "When Newton points downhill", against hand arithmetic, NumPy and R."""

import numpy as np
import pytest
import sympy as sp
from sympy import Rational as R

import glmnotes as gn

ANSWERS = {
    "ex-downhill-either": "U_2^2/2 - U_1^2/8",
    "ex-downhill-verify": "-77/8",
    "ex-downhill-halving": f"{13.105 - ((2.1 - np.exp(-11)) ** 2 + (4 + np.exp(-5 / 6)) ** 2) / 2}",
    "ex-downhill-zero": "125/18",
    "ex-downhill-salaries": "(2y - mu)/mu^2",
}
EDITS = {
    "[10, 0]": "[7, 1.5]",
    "exactly_at([0, 0])": "exactly_at([1, 0])",
    "[3, 1.9]": "[4, 1]",
    "max_steps=12": "max_steps=5",
    "Girth + Height": "Girth",
}


def pair(y):
    return gn.GLM(np.eye(2), y, "gaussian", "log")


def newton_slope(y):
    point = pair(y).at([0, 0])
    return point.slope(gn.newton(point))


@pytest.mark.parametrize(
    ("y", "score", "eigenvalues", "direction", "slope"),
    [
        ([10, 0], [9, -1], [-8, 2], [R(-9, 8), R(-1, 2)], R(-77, 8)),
        ([3, 1.9], [2, R(9, 10)], [-1, R(1, 10)], [-2, 9], R(41, 10)),
    ],
)
def test_the_worked_examples(y, score, eigenvalues, direction, slope):
    point = pair(y).exactly_at([0, 0])
    assert list(point.score) == score
    assert point.observed == sp.diag(*eigenvalues)
    assert list(gn.newton(point)) == direction
    assert point.slope(gn.newton(point)) == slope
    assert newton_slope(y) == pytest.approx(float(slope))


def test_the_slope_for_any_data():
    for y in np.random.default_rng(0).uniform(-6, 11, (40, 2)):
        assert newton_slope(y) == pytest.approx(np.sum((y - 1) ** 2 / (2 - y)))


@pytest.mark.parametrize(("y2", "sign"), [(-3.84, 1), (-3.82, -1), (1.82, -1), (1.84, 1)])
def test_the_ends_of_the_band_of_descent(y2, sign):
    assert np.sign(newton_slope([3, y2])) == sign


def test_halving_rescues_only_the_direction_that_ascends():
    stuck = gn.iterate(pair([10, 0]), [0, 0], gn.newton, gn.halving)
    assert (stuck.outcome, stuck.loglik) == ("stuck", -41)
    lengths, heights = np.transpose(stuck.steps[0].rejected)
    by_hand = -((10 - np.exp(-9 * lengths / 8)) ** 2 + np.exp(-lengths)) / 2
    assert heights == pytest.approx(by_hand)
    assert (heights[20] + 41) / lengths[20] == pytest.approx(-77 / 8, rel=1e-5)
    assert gn.iterate(pair([3, 1.9]), [0, 0], gn.newton, gn.halving).steps[0].length == 1 / 16


def test_full_steps_shrink_the_score_while_they_fall():
    y, beta = np.array([10, 0]), np.zeros(2)
    for _ in range(12):
        beta += (y - np.exp(beta)) / (2 * np.exp(beta) - y)
    trace = gn.iterate(pair(y), [0, 0], gn.newton, gn.full_step, max_steps=12)
    assert trace.beta == pytest.approx(beta)
    assert trace.loglik == pytest.approx(-50, abs=1e-3)
    assert np.linalg.norm(pair(y).at(trace.beta).score) < 1e-4


def test_a_long_step_can_gain_although_its_slope_is_negative():
    trace = gn.iterate(pair([2.1, -4]), [0, 0], gn.newton, gn.halving, max_steps=1)
    assert trace.steps[0].slope == pytest.approx(-12.1 + 25 / 6)
    assert trace.beta == pytest.approx([-11, -5 / 6])
    assert trace.logliks[1] > trace.logliks[0]


@pytest.mark.parametrize(("y2", "third"), [(-4, 125 / 18), (11 / 6, -7250 / 27)])
def test_a_zero_slope_leaves_it_to_the_third_derivative(y2, third):
    model, alpha = pair([3.5, y2]), 1e-3
    start = model.at([0, 0])
    assert newton_slope([3.5, y2]) == pytest.approx(0, abs=1e-12)
    gain = model.at(alpha * gn.newton(start)).loglik - start.loglik
    assert gain == pytest.approx(third * alpha**3 / 6, rel=0.01)


# The starts and the eigenvalues of inverse(I) @ J were computed in R 4.5.3.
@pytest.mark.parametrize(
    ("table", "specification", "intercept", "eigenvalues"),
    [
        (
            "trees",
            ("Volume ~ Girth + Height", "gaussian", "inverse"),
            0.033144445632417405,
            [-0.46768622458110909, 1.3571780401452704, 1.7659082786838272],
        ),
        (
            "hitters",
            ("Salary ~ log(Years) + Hits", "inverse_gaussian", "log"),
            6.2839958718997382,
            [-0.082609963453782242, 0.8059235255417907, 2.2062581931240697],
        ),
    ],
)
def test_real_null_fits_are_indefinite(table, specification, intercept, eigenvalues):
    formula, family, link = specification
    model = gn.GLM.from_formula(formula, gn.datasets.load(table).dropna(), family, link)
    point = model.at([intercept, 0, 0])
    ratios = np.linalg.eigvals(np.linalg.solve(point.expected, point.observed))
    assert np.sort(ratios) == pytest.approx(eigenvalues)
    assert point.slope(gn.newton(point)) < 0
    assert gn.iterate(model, point.beta, gn.newton, gn.halving).outcome == "stuck"


def test_small_salaries_have_negative_weights():
    y = gn.datasets.load("hitters")["Salary"].dropna().to_numpy()
    point = gn.GLM(np.ones((len(y), 1)), y, "inverse_gaussian", "log").at([np.log(300)])
    assert point.observed[0, 0] == pytest.approx(np.sum(2 * y - 300) / 300**2)
    assert (np.sum(y < y.mean() / 2), len(y)) == (95, 263)


def test_ex_downhill_single():
    y, model = 6, gn.GLM([[1]], [6], "gaussian", "log")
    for mean in (0.1, 2.9, 3.1, 20):  # descent exactly when the mean is below y/2
        point = model.at([np.log(mean)])
        assert (point.slope(gn.newton(point)) < 0) == (mean < y / 2)
    trace = gn.iterate(model, [np.log(2)], gn.newton, gn.full_step, max_steps=15)
    assert all(step.slope < 0 for step in trace.steps)
    end = model.at(trace.beta)
    limits = [gn.newton(end)[0], end.score[0], end.loglik]
    assert limits == pytest.approx([-1, 0, -(y**2) / 2], abs=1e-5)


@pytest.mark.parametrize(
    ("family", "link", "observed_over_expected", "negative", "least"),
    [
        ("gaussian", "log", lambda ratio: 2 - ratio, 1, 0.266),
        ("gamma", "inverse", lambda ratio: ratio**0, 0, 1),  # canonical, so no data are needed
        ("gamma", "identity", lambda ratio: 2 * ratio - 1, 3, 0.234),
    ],
)
def test_ex_downhill_links(family, link, observed_over_expected, negative, least):
    trees = gn.datasets.load("trees")
    model = gn.GLM.from_formula("Volume ~ Girth + Height", trees, family, link)
    X, mean = model.X, model.y.mean()
    weights = observed_over_expected(model.y / mean)
    ratios = np.linalg.eigvals(np.linalg.solve(X.T @ X, X.T * weights @ X))
    assert (np.sum(weights < 0), ratios.real.min()) == pytest.approx((negative, least), abs=5e-4)
    point = model.at([{"log": np.log(mean), "inverse": 1 / mean, "identity": mean}[link], 0, 0])
    assert np.sum(point.observed_weights < 0) == negative
    assert point.slope(gn.newton(point)) > 0
