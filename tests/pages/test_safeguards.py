"""The worked values of "Safeguards", against hand arithmetic, NumPy and R."""

import numpy as np
import pytest
import sympy as sp
from scipy import stats
from scipy.optimize import brentq
from sympy import Rational as R

import glmnotes as gn

MODEL = gn.GLM(np.eye(2), [10, 0], "gaussian", "log")
ANSWERS = {
    "ex-safeguards-shift": "81/(tau - 8) + 1/(tau + 2)",
    "ex-safeguards-units": "-8100/791 + 1/11",
    "ex-safeguards-share": "1 - alpha/2",
    "ex-safeguards-own": "(2, 9)",
}
EDITS = {
    "np.eye(2), [10, 0]": "np.eye(2), [6, 1.5]",
    "model.exactly_at([0, 0])": "model.exactly_at([0.5, 0])",
    "shift = 9": "shift = 12.5",
    "floor = 1.5": "floor = 4",
    "[10, 1, 1, 1, 9]": "[10, 2, 1, 1, 1, 3, 12]",
    "(-1, 0, 1)": "(-1, -0.5, 0, 1)",
    "max_steps=20": "max_steps=8",
    "Girth + Height": "Girth",
}


def by_hand(b1, b2):
    return -((10 - np.exp(b1)) ** 2 + np.exp(2 * b2)) / 2


@pytest.mark.parametrize(
    ("rule", "constants", "direction", "slope"),
    [
        (gn.scoring, [], [9, -1], 82),
        (gn.shifted, [9], [9, R(-1, 11)], R(892, 11)),
        (gn.clipped, [1.5], [6, R(-1, 2)], R(109, 2)),
    ],
)
def test_the_worked_examples(rule, constants, direction, slope):
    exact, rounded = MODEL.exactly_at([0, 0]), MODEL.at([0, 0])
    assert exact.expected == sp.eye(2)
    assert list(rule(exact, *constants)) == direction
    assert exact.slope(rule(exact, *constants)) == slope
    assert rule(rounded, *constants) == pytest.approx(np.array(direction, float))
    assert by_hand(*map(float, direction)) < -70  # each full step overshoots badly


def test_a_shift_must_exceed_eight():
    point = MODEL.at([0, 0])
    for tau in (0, 7.5, 8.5, 20):
        assert point.slope(gn.shifted(point, tau)) == pytest.approx(81 / (tau - 8) + 1 / (tau + 2))
    with pytest.raises(gn.SingularMatrix):
        gn.shifted(point, 8)


@pytest.mark.parametrize("rule", [gn.halving, gn.armijo])
def test_the_scoring_step_is_cut_to_a_quarter(rule):
    trace = gn.iterate(MODEL, [0, 0], gn.scoring, rule, max_steps=1)
    whole, half = trace.steps[0].rejected
    assert (whole.length, half.length, trace.steps[0].length) == (1, 0.5, 0.25)
    assert [whole.loglik, half.loglik] == pytest.approx([by_hand(9, -1), by_hand(4.5, -0.5)])
    assert trace.logliks == pytest.approx([-41, by_hand(2.25, -0.25)])
    assert (f"{whole.loglik:.1e}", f"{trace.loglik:.2f}") == ("-3.3e+07", "-0.43")


@pytest.mark.parametrize(("share", "length"), [(0.49, 1), (0.51, 0.5)])
def test_a_share_above_a_half_rejects_a_perfect_step(share, length):
    point = gn.GLM([[1]], [3], "gaussian").at([0])
    assert gn.armijo(point, gn.newton(point), share=share).length == length


def test_a_shift_depends_on_units_and_scoring_does_not():
    point = gn.GLM(np.diag([10, 1]), [10, 0], "gaussian", "log").at([0, 0])
    assert gn.scoring(point) == pytest.approx([0.9, -1])
    assert point.slope(gn.shifted(point, 9)) == pytest.approx(-8100 / 791 + 1 / 11)


def test_equal_columns_give_no_scoring_direction():
    with pytest.raises(gn.SingularMatrix):
        gn.scoring(gn.GLM(np.ones((2, 2)), [10, 0], "gaussian", "log").at([0, 0]))


def test_the_second_coefficient_never_settles():
    trace = gn.iterate(MODEL, [0, 0], gn.safeguarded, gn.armijo, max_steps=20)
    assert trace.path[1:, 1] == pytest.approx(-0.25 - np.arange(20) / 2)
    assert trace.beta[0] == pytest.approx(np.log(10))


def test_three_starts_reach_the_three_peaks_of_a_grid_search():
    x, y, rates = np.arange(-2, 3), np.array([10, 1, 1, 1, 9]), np.linspace(-4, 4, 8001)
    shapes = np.exp(np.outer(rates, x))
    heights = ((shapes @ y) ** 2 / (shapes**2).sum(axis=1) - y @ y) / 2
    peaks = 1 + np.flatnonzero(np.diff(np.sign(np.diff(heights))) < 0)
    model = gn.GLM(np.c_[np.ones(5), x], y, "gaussian", "log")
    climbs = [gn.iterate(model, [1, b], gn.safeguarded, gn.armijo) for b in (-1, 0, 1)]
    assert [trace.beta[1] for trace in climbs] == pytest.approx(rates[peaks], abs=1e-3)
    with pytest.warns(gn.FitWarning):
        assert model.at(model.fit().coef).loglik == pytest.approx(heights.max())


def test_the_trees_reach_the_maximum_that_r_finds():
    trees = gn.datasets.load("trees")
    model = gn.GLM.from_formula("Volume ~ Girth + Height", trees, "gaussian", "inverse")
    trace = gn.iterate(model, [1 / model.y.mean(), 0, 0], gn.safeguarded, gn.armijo)
    assert trace.beta == pytest.approx([0.0757624414704, -0.00353227650773, 0.000100371044515])
    first, *rest = trace.steps
    assert (first.signs, first.length) == ((-1, 1, 1), 0.5)
    assert {(step.signs, step.length) for step in rest} == {((1, 1, 1), 1)}


def test_the_salaries_need_both_safeguards():
    paid = gn.datasets.load("hitters").dropna(subset="Salary")
    model = gn.GLM.from_formula("Salary ~ log(Years) + Hits", paid, "inverse_gaussian", "log")
    null, from_r = [np.log(model.y.mean()), 0, 0], [4.87662978456, 0.666629183897, 0.00107655737248]
    assert not gn.iterate(model, null, gn.newton, gn.armijo).converged
    assert not gn.iterate(model, null, gn.scoring, gn.full_step).converged
    for direction in (gn.scoring, gn.safeguarded):
        assert gn.iterate(model, null, direction, gn.armijo).beta == pytest.approx(from_r, rel=1e-4)


@pytest.fixture(scope="module")
def heart():
    table = gn.datasets.load("heart")
    formula = "Deaths ~ C(AgeGroup) + C(Severity) + C(Delay) + C(Region)"
    return table, gn.GLM.from_formula(formula, table, "binomial", "log", trials="Patients")


def test_a_trace_leaves_out_the_binomial_coefficients(heart):
    table, model = heart
    fit, deaths, patients = model.fit(), table["Deaths"], table["Patients"]
    risk = np.exp(model.X @ np.array(fit.coef))
    assert fit.loglik == pytest.approx(stats.binom.logpmf(deaths, patients, risk).sum())
    kernel = deaths * np.log(risk) + (patients - deaths) * np.log1p(-risk)
    assert fit.trace.loglik == pytest.approx(kernel.sum())


def test_the_stopping_rule_does_not_depend_on_the_units_of_the_response():
    X, y = np.c_[np.ones(5), np.arange(5)], np.array([1, 3, 2, 6, 9])
    traces = [
        gn.iterate(gn.GLM(X, unit * y, "gaussian", "log"), [np.log(4 * unit), 0], gn.safeguarded)
        for unit in (1e-6, 1, 1e6)
    ]
    assert {(trace.outcome, len(trace.steps)) for trace in traces} == {
        ("converged", len(traces[1].steps))
    }


def test_a_slope_that_cancels_is_not_convergence():
    cancelling = gn.GLM(np.eye(2), [3.5, -4], "gaussian", "log")
    assert gn.iterate(cancelling, [0, 0], gn.newton, gn.halving, max_steps=1).steps


def test_ex_safeguards_enough():
    point = MODEL.at([0, 0])
    floor = brentq(lambda delta: by_hand(9 / delta, -1 / max(delta, 2)) + 41, 1, 9)
    shift = brentq(lambda tau: by_hand(9 / (tau - 8), -1 / (tau + 2)) + 41, 9, 20)
    # The first axis decides, and its curvature is the floor in one and tau - 8 in the other.
    assert [floor, shift] == pytest.approx([3.055, 11.056], abs=1e-3)
    for direction, least in [(gn.clipped, floor), (gn.shifted, shift)]:
        below, above = (MODEL.at(direction(point, least + k)).loglik for k in (-0.01, 0.01))
        assert below < -41 < above


def test_ex_safeguards_heart(heart):
    table, model = heart
    null = np.r_[np.log(table["Deaths"].sum() / table["Patients"].sum()), np.zeros(8)]
    for direction in (gn.newton, gn.scoring):  # only the line search is needed
        assert gn.iterate(model, null, direction, gn.full_step).outcome == "invalid"
        assert gn.iterate(model, null, direction, gn.armijo).converged
    point = model.at(null)
    risk, survivors = np.array(point.mean), np.array(table["Patients"] - table["Deaths"])
    assert point.observed_weights == pytest.approx(survivors * risk / (1 - risk) ** 2)
