"""The worked values of "Score and two curvatures", against hand arithmetic and SciPy."""

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy import differentiate, stats
from sympy import Rational

import glmnotes as gn

COUNTS = gn.GLM(np.ones((3, 1)), [1, 2, 6], "poisson", "identity")
ANSWERS = {
    "ex-score-hypotheses": "(1, 0)",
    "ex-score-one-step": "3 - beta",
    "ex-score-overshoot": "beta (6 - beta)/3",
    "ex-score-gamma": "y/mu",
}
EDITS = {"[1, 2, 6]": "[0, 4, 2, 7]", "exactly_at([2])": "exactly_at([2.5])", "probit": "cloglog"}


def scalars(point):
    found = point.score, point.observed, point.expected, gn.newton(point), gn.scoring(point)
    return [value.flat()[0] for value in found]


def test_three_counts_at_two():
    by_hand = [Rational(3, 2), Rational(9, 4), Rational(3, 2), Rational(2, 3), 1]
    assert scalars(COUNTS.exactly_at([2])) == by_hand


def test_three_counts_anywhere():
    b = sp.Symbol("beta", positive=True)
    by_hand = [9 / b - 3, 9 / b**2, 3 / b, b * (6 - b) / 3 - b, 3 - b]
    for ours, answer in zip(scalars(COUNTS.exactly_at([b])), by_hand, strict=True):
        assert sp.simplify(ours - answer) == 0


@pytest.mark.parametrize("b", [1.2, 2, 4.6])
def test_the_curve_that_the_slider_draws(b):
    assert COUNTS.at([b]).loglik == pytest.approx(9 * np.log(b) - 3 * b)


def test_newton_overshoots_from_beyond_six():
    near, far = COUNTS.at([5.9]), COUNTS.at([6.1])
    assert COUNTS.at(near.beta + gn.newton(near)).loglik < near.loglik
    with pytest.raises(gn.InvalidMean):
        COUNTS.at(far.beta + gn.newton(far))


def test_the_identity_by_summing_over_every_total():
    totals = np.arange(45)  # the log-likelihood depends on the counts only through their total
    chances = stats.poisson.pmf(totals, 6)
    points = [gn.GLM(COUNTS.X, [total, 0, 0], "poisson", "identity").at([2]) for total in totals]
    U, J = np.array([[p.score[0], p.observed[0, 0]] for p in points]).T
    assert [chances @ U, chances @ U**2, chances @ J] == pytest.approx([0, 1.5, 1.5])


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial", "gamma", "inverse_gaussian"])
def test_one_scoring_step_reaches_the_average(family):
    point = gn.GLM(np.ones((3, 1)), [0.1, 0.2, 0.6], family, "identity").at([0.8])
    assert point.beta + gn.scoring(point) == pytest.approx([0.3])


@pytest.mark.parametrize("y", [1, 4, 10])
def test_a_gamma_response(y):
    point = gn.GLM([[1]], [y], "gamma", "log").at([np.log(2)])
    assert [point.observed[0, 0], point.expected[0, 0]] == pytest.approx([y / 2, 1])


def test_the_formulas_against_numerical_derivatives_of_a_probit_likelihood():
    beetles = gn.datasets.load("beetles")
    n, killed, dose = (beetles[name].to_numpy() for name in ("n", "killed", "dose"))
    X, beta = np.column_stack([dose**0, 10 * (dose - 1.8)]), np.array([0.3, 1.5])

    def loglik(b, deaths):
        eta = np.moveaxis(b, 0, -1) @ X.T
        return stats.norm.logcdf(eta) @ deaths + stats.norm.logcdf(-eta) @ (n - deaths)

    # The log-likelihood is linear in the counts, so its average puts in their means.
    average = n * stats.norm.cdf(X @ beta)
    point = gn.GLM(X, killed, "binomial", "probit", trials=n).at(beta)
    assert_allclose(point.score, differentiate.jacobian(lambda b: loglik(b, killed), beta).df)
    for ours, deaths in [(point.observed, killed), (point.expected, average)]:
        hessian = differentiate.hessian(lambda b, deaths=deaths: loglik(b, deaths), beta).ddf
        assert_allclose(ours, -hessian, rtol=1e-6)


def test_ex_score_waiting():
    b = sp.Symbol("beta", positive=True)
    waits = gn.GLM(COUNTS.X, [1, 2, 6], "gamma", "identity")
    by_hand = [(9 - 3 * b) / b**2, (18 - 3 * b) / b**3, 3 / b**2]  # J is negative beyond 6
    for ours, answer in zip(scalars(waits.exactly_at([b])), by_hand, strict=False):
        assert sp.simplify(ours - answer) == 0
    assert 7 + gn.newton(waits.exactly_at([7]))[0] == 35  # away from the maximum at 3


def test_ex_score_tail():
    beetles = gn.datasets.load("beetles")
    model = gn.GLM.from_formula("killed ~ center(dose)", beetles, "binomial", "cauchit", trials="n")
    top, beyond = (model.at(k * model.fit().coef) for k in (1, 4))
    assert np.linalg.eigvalsh(top.observed)[0] > 0 > np.linalg.eigvalsh(beyond.observed)[0]
    assert np.linalg.eigvalsh(beyond.expected)[0] > 0
