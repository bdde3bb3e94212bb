"""Firth's fit, against closed forms and against its definition maximised by other means."""

import numpy as np
import pytest
from problems import nearly_separated
from scipy import optimize, special, stats

import glmnotes as gn

pytestmark = pytest.mark.filterwarnings("error")
LINKS = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}
Q95 = stats.chi2.ppf(0.95, 1)


def penalised(beta, X, y, trials=1, offset=0, link="logit"):
    eta, law = X @ beta + offset, LINKS[link]
    logs = law.logcdf(eta), law.logsf(eta)
    W = trials * np.exp(2 * law.logpdf(eta) - sum(logs))
    return (y * logs[0] + (trials - y) * logs[1]).sum() + np.linalg.slogdet(X.T * W @ X)[1] / 2


def test_a_table_gets_half_a_count_in_each_cell():
    data = {"g": ["a", "b"], "y": [0, 7], "n": [12, 9]}
    fit = gn.firth(gn.GLM.from_formula("y ~ g", data, "binomial", trials="n"))
    assert fit.coef["g[T.b]"] == pytest.approx(np.log(7.5 / 2.5 * 12.5 / 0.5))
    assert fit.mean.tolist() == pytest.approx([0.5 / 13, 7.5 / 10])
    rate = gn.firth(gn.GLM(np.ones(3), [0, 0, 0], "poisson", offset=np.log([1, 2, 7])))
    assert rate.coef[0] == pytest.approx(np.log(0.5 / 10))
    ends = rate.confint()[0] - rate.coef[0]
    assert np.expm1(ends) - ends == pytest.approx([Q95, Q95])


@pytest.mark.parametrize("link", LINKS)
def test_estimates_intervals_and_tests_follow_the_definition(link):
    X, trials = np.c_[np.ones(6), np.arange(6)], np.array([2, 1, 3, 0, 2, 4])
    y, offset = trials * (X[:, 1] > 2), np.array([0, 0.5, 0, 1, -0.5, 0])
    fit = gn.firth(gn.GLM(X, y, "binomial", link, offset=offset, trials=trials))

    def loss(*beta):
        return -penalised(np.array(beta), X, y, trials, offset, link)

    def rise(slope):
        grid = np.linspace(-4, -1, 7) * slope
        best = optimize.minimize(lambda a: loss(*a, slope), min(grid, key=lambda a: loss(a, slope)))
        return 2 * (best.fun - loss(*fit.coef))

    found = optimize.minimize(lambda beta: loss(*beta), [0, 0])
    assert fit.coef == pytest.approx(found.x, abs=1e-4)
    assert fit.penalised_loglik == pytest.approx(-found.fun)
    assert [rise(end) for end in fit.confint()[1]] == pytest.approx([Q95, Q95], abs=1e-5)
    assert fit.p_values()[1] == pytest.approx(stats.chi2.sf(rise(0), 1))
    assert fit.profile(1, [1.5]) == pytest.approx([rise(1.5)], abs=1e-6)


@pytest.mark.parametrize(
    ("scale", "shift"), [(1e5, 0), (1e-9, 0), (1e40, 0), (1, 1e4), (60, 1.7e9)]
)
def test_the_units_and_origin_of_a_column_do_not_matter(scale, shift):
    data = gn.datasets.load("endometrial")
    usual, moved = (
        gn.firth(gn.GLM.from_formula("HG ~ NV + PI", table, "binomial"))
        for table in (data, data.assign(PI=data.PI * scale + shift))
    )
    got, want = (np.c_[fit.coef, fit.se, fit.confint()][1:] for fit in (moved, usual))
    assert got * [[1], [scale]] == pytest.approx(want, rel=1e-5)
    assert moved.penalised_loglik == pytest.approx(usual.penalised_loglik + np.log(scale))


def test_the_higher_of_two_maxima_is_found():
    x, y = np.array([-6, -0.3, -0.2, -0.1, 0.1, 0.2, 0.3]), np.array([0, 0, 0, 0, 1, 1, 1])
    X = np.c_[x**0, x]
    peaks = [optimize.minimize(lambda b: -penalised(b, X, y), [0, slope]) for slope in (0, 10)]
    assert abs(peaks[0].x[1] - peaks[1].x[1]) > 1
    best = min(peaks, key=lambda peak: peak.fun)
    assert gn.firth(gn.GLM(X, y, "binomial")).coef == pytest.approx(best.x, abs=1e-3)


def test_a_profile_does_not_hide_a_maximum_that_the_fit_missed(monkeypatch):
    x, y = np.array([-6, -0.3, -0.2, -0.1, 0.1, 0.2, 0.3]), np.array([0, 0, 0, 0, 1, 1, 1])
    model = gn.GLM(np.c_[x**0, x], y, "binomial")
    highest = gn.firth(model).coef[1]
    with monkeypatch.context() as patch:
        patch.setattr("glmnotes.infer.firth.highest_maximum", lambda first: first)
        without_restarts = gn.firth(model)
    with pytest.raises(gn.NoMaximum, match="fits better than the fit itself"):
        without_restarts.profile(1, [highest])


def test_many_separated_rows_solve_the_adjusted_score_equations():
    X = np.c_[np.ones(5000), np.random.default_rng(0).normal(size=(5000, 2))]
    y = X[:, 1] > X[:, 2]
    mu = special.expit(X @ gn.firth(gn.GLM(X, y, "binomial")).coef)
    h = (np.linalg.qr(X * np.sqrt(mu * (1 - mu))[:, None])[0] ** 2).sum(axis=1)
    assert X.T @ (y - mu + h * (0.5 - mu)) == pytest.approx(0, abs=1e-7)


def test_anova_refuses_penalised_fits():
    fits = [gn.firth(gn.GLM(X, [0, 1], "binomial")) for X in ([1, 1], np.eye(2))]
    with pytest.raises(ValueError, match="use its p_values"):
        gn.anova(*fits)


def test_an_aliased_column_is_dropped():
    X, y = np.c_[np.ones(4), np.full(4, 2), np.arange(4)], [0, 0, 1, 1]
    with pytest.warns(gn.FitWarning, match="dropped: x1"):
        fit = gn.firth(gn.GLM(X, y, "binomial"))
    want = gn.firth(gn.GLM(X[:, ::2], y, "binomial")).confint()
    assert fit.confint() == pytest.approx(np.insert(want, 1, np.nan, axis=0), nan_ok=True)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (lambda: gn.GLM([1, 1], [1, 2]), "known dispersion"),
        (lambda: gn.GLM([1, 1], [0, 1], "binomial", "log"), "edge of its range"),
        (lambda: gn.GLM([1, 1], [0, 9], gn.negative_binomial()), "value of the shape"),
        (lambda: gn.GLM([1, 1], [0, 1], "binomial").fit(), "takes a model"),
    ],
)
def test_an_unsuitable_model_is_refused(model, words):
    with pytest.raises(ValueError, match=words):
        gn.firth(model())


@pytest.mark.parametrize(
    ("seed", "j", "side", "near_highest"),
    [
        (1, 1, 0, [6, -7]),
        (31, 1, 1, [1, 6, 4]),
        (181, 3, 0, [25, 2, -22]),
        (336, 2, 1, [26, -35, -14]),
    ],
)
def test_intervals_and_profiles_follow_the_highest_of_several_maxima(seed, j, side, near_highest):
    X, y = nearly_separated(seed)
    fit = gn.firth(gn.GLM(X, y, "binomial"))
    end = fit.confint()[j, side]
    held = optimize.minimize(lambda free: -penalised(np.insert(free, j, end), X, y), near_highest)
    assert 2 * (penalised(fit.coef, X, y) + held.fun) == pytest.approx(Q95, abs=1e-4)
    assert fit.profile(j, end) == pytest.approx(Q95, abs=1e-4)
