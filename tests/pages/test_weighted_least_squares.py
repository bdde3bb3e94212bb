"""The values of "Weighted least squares", against hand arithmetic, plain NumPy and R."""

import numpy as np
import pytest
from scipy import optimize

import glmnotes as gn

TIME = np.array([118, 58, 42, 35, 27, 25, 21, 19, 18])
X = np.column_stack([np.ones(9), np.log([5, 10, 15, 20, 30, 40, 60, 80, 100])])
# R 4.5.3: the first two coefficients of glm(time ~ log(conc) * lot, Gamma), which fit lot one.
R_COEF = [-0.01655438172620029, 0.01534311491032467]
ANSWERS = {
    "ex-wls-instruments": "4/5",
    "ex-wls-logistic": "mu (1 - mu)",
    "ex-wls-constant": "1 - xi/2",
    "ex-wls-pearson": "sqrt(12)",
}
EDITS = {
    "range(6)": "range(8)",
    "lot == 'one'": "lot == 'two'",
    "(1, 4, 16)": "(2, 3)",
    "=600": "=50",
}


def regress(X, z, W):
    return np.linalg.lstsq(np.sqrt(W)[:, None] * X, np.sqrt(W) * z)[0]


def test_the_best_slope_from_three_points():
    line = [[1, 0], [1, 1], [1, 2]]
    models = [gn.GLM(line, y, weights=[1, 1, 1 / 9]) for y in np.eye(3)]
    slopes = [gn.scoring(model.at([0, 0]))[1] for model in models]
    assert slopes == pytest.approx([-11 / 14, 8 / 14, 3 / 14])
    assert np.linalg.inv(models[0].at([0, 0]).expected)[1, 1] == pytest.approx(19 / 14)


@pytest.mark.parametrize(
    ("link", "start", "mean", "slope"),
    [
        ("inverse", [0.01, 0], np.reciprocal, lambda mu: -1 / mu**2),
        ("log", [4, 0], np.exp, np.reciprocal),  # not canonical, so Newton's path would differ
    ],
)
def test_irls_and_scoring_take_the_same_steps(link, start, mean, slope):
    path = [np.array(start, float)]
    for _ in range(6):
        mu = mean(eta := X @ path[-1])
        path.append(regress(X, eta + (TIME - mu) * slope(mu), 1 / (mu * slope(mu)) ** 2))
    trace = gn.iterate(gn.GLM(X, TIME, "gamma", link), start, gn.scoring, gn.full_step, 6)
    np.testing.assert_allclose(trace.path, path, rtol=1e-9)


def test_six_steps_reach_the_answer_that_r_gives():
    trace = gn.iterate(gn.GLM(X, TIME, "gamma"), [0.01, 0], gn.scoring, gn.full_step, 6)
    assert trace.beta == pytest.approx(R_COEF, abs=1e-8)


def test_a_step_from_the_average_is_invalid_and_one_from_the_data_is_close():
    trace = gn.iterate(gn.GLM(X, TIME, "gamma"), [1 / TIME.mean(), 0], gn.scoring, gn.full_step)
    assert trace.outcome == "invalid"
    assert regress(X, 1 / TIME, TIME**2) == pytest.approx(R_COEF, rel=2e-3)


def test_irls_does_not_minimise_pearsons_statistic():
    y = np.array([1, 2, 6])
    least = optimize.minimize_scalar(lambda mu: ((y - mu) ** 2 / mu).sum(), bounds=(1, 6)).x
    assert least == pytest.approx((41 / 3) ** 0.5, abs=1e-4)
    trace = gn.iterate(gn.GLM(np.ones((3, 1)), y, "poisson", "identity"), [least], gn.scoring)
    assert trace.beta == pytest.approx([3])


@pytest.mark.parametrize(("copies", "spread", "within"), [(1, 1.4, 0.86), (16, 1.0, 0.95)])
def test_the_normal_limit_with_other_draws_and_another_fitter(copies, spread, within):
    # The average of several exponential responses is gamma, and is all that the fit needs.
    mu = 1 / (X @ R_COEF)
    y = np.random.default_rng(0).gamma(copies, mu / copies, (20_000, 9))
    beta = np.tile(R_COEF, (len(y), 1))
    for _ in range(40):  # damped Newton steps, which never leave the valid means here
        means = 1 / (beta @ X.T)
        score = (means - y) @ X
        curvature = (means**2 @ (X[:, :, None] * X[:, None]).reshape(9, 4)).reshape(-1, 2, 2)
        step = np.linalg.solve(curvature, score[..., None])[..., 0]
        beta += step / (1 + np.sqrt(abs((score * step).sum(axis=1, keepdims=True))))
    assert abs(step).max() < 1e-9
    information = gn.GLM(X, TIME, "gamma").at(R_COEF, dispersion=1 / copies).expected
    errors = (beta[:, 1] - R_COEF[1]) / np.linalg.inv(information)[1, 1] ** 0.5
    assert errors.std() == pytest.approx(spread, abs=0.06)
    assert np.mean(abs(errors) < 1.96) == pytest.approx(within, abs=0.015)


def test_the_pages_irls_is_the_packages_scoring_and_ends_with_most_weight_on_the_left():
    path = [np.array([0.01, 0])]
    for _ in range(6):
        mu = 1 / (X @ path[-1])
        path.append(regress(X, 1 / mu - (TIME - mu) / mu**2, mu**2))
    trace = gn.iterate(gn.GLM(X, TIME, "gamma"), path[0], gn.scoring, gn.full_step, max_steps=6)
    assert np.allclose(path, trace.path, rtol=1e-9, atol=0)
    assert path[-1] == pytest.approx(R_COEF, rel=1e-6)
    assert (np.diff(mu**2) < 0).all()


def test_ex_wls_price():
    wrong, ordinary = np.array([-11, 8, 3]) / 14, np.array([-1, 0, 1]) / 2
    assert (wrong @ wrong) / (ordinary @ ordinary) == pytest.approx(97 / 49)
    variances = np.array([1, 1, 9])
    assert (ordinary**2 @ variances) / (wrong**2 @ variances) == pytest.approx(35 / 19)


def test_ex_wls_second_lot():
    time = gn.datasets.load("clotting").query("lot == 'two'")["time"].to_numpy()
    eta = np.log(time)
    for _ in range(30):  # every weight is 1
        beta = regress(X, eta + time / np.exp(eta) - 1, np.ones(9))
        eta = X @ beta
    log, inverse = (gn.GLM(X, time, "gamma", link).fit() for link in ("log", "inverse"))
    assert beta == pytest.approx(log.coef)
    assert inverse.deviance < log.deviance / 5
