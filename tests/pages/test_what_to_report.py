"""The worked values of "What to report", against hand arithmetic and plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import glmnotes as gn

pytestmark = pytest.mark.filterwarnings("ignore::glmnotes.FitWarning")
CUT_OFF = stats.chi2.ppf(0.95, 1)
RISK = "Deaths ~ C(AgeGroup) + C(Severity) + C(Delay) + C(Region)"
ANSWERS = {
    "ex-report-poisson": "(y + 1/2)/T",
    "ex-report-rare": "1/51",
    "ex-report-leverage": "4",
    "ex-report-sandwich": "1/r - 1/n",
    "ex-report-heart": "0.104",  # see test_the_contrast_of_severity_is_a_change_of_baseline
}
EDITS = {
    "size = 13": "size = 4",
    '"HG ~ NV + PI + EH", patients, "binomial"': '"HG ~ PI + EH", patients, "binomial", "probit"',
    "Width + Dark": "Width + Dark + GoodSpine",
    "type == 'D'": "type == 'C'",
}


def penalised_peak(X, y, held=None):
    """Firth's logistic fit by a general optimiser. `held` is a column and its value."""

    def loss(free):
        eta = X @ (np.insert(free, *held) if held else free)
        W = special.expit(eta) * special.expit(-eta)
        return (np.logaddexp(0, eta) - y * eta).sum() - np.linalg.slogdet((X.T * W) @ X)[1] / 2

    return optimize.minimize(loss, np.zeros(X.shape[1] - bool(held)), jac="3-point", tol=1e-8)


def modified_poisson(X, y, clusters=None):
    """The coefficients and their sandwich covariance, by Newton's method written out."""
    beta = np.zeros(X.shape[1])
    for _ in range(25):
        mu = np.exp(X @ beta)
        bread = np.linalg.inv((X.T * mu) @ X)
        beta = beta + bread @ X.T @ (y - mu)
    scores, factor = X * (y - mu)[:, None], 1
    if clusters is not None:
        scores = np.array([scores[clusters == each].sum(axis=0) for each in set(clusters)])
        factor = len(scores) / (len(scores) - 1)
    return beta, factor * bread @ scores.T @ scores @ bread


@pytest.mark.parametrize("r", [0, 5, 13])
def test_one_proportion_gains_half_of_each(r):
    fit = gn.firth(gn.GLM([[1]], [r], "binomial", trials=[13]))
    assert fit.mean[0] == pytest.approx((r + 0.5) / 14)


def test_the_bias_falls_like_one_over_n_and_firths_like_its_square():
    def biases(n, truth=1.0):
        r = np.arange(1, n)  # the two ends have no chance to speak of
        chances = stats.binom.pmf(r, n, special.expit(truth))
        return np.array([chances @ np.log((r + a) / (n - r + a)) - truth for a in (0, 0.5)])

    mu = special.expit(1)
    assert biases(400)[0] == pytest.approx((mu - 0.5) / (400 * mu * (1 - mu)), rel=0.02)
    assert_allclose(biases(200) / biases(400), [2, 4], rtol=0.03)


def test_the_tumours_against_a_general_optimiser():
    model = gn.GLM.from_formula("HG ~ NV + PI + EH", gn.datasets.load("endometrial"), "binomial")
    fit, best = gn.firth(model), penalised_peak(model.X, model.y)
    assert_allclose(fit.coef, best.x, rtol=1e-4)
    assert_allclose(fit.se, [1.4886917, 1.5507637, 0.03957815, 0.7760176], rtol=1e-6)  # from R

    def fall(value):
        return 2 * (penalised_peak(model.X, model.y, (1, value)).fun - best.fun)

    assert_allclose([fall(end) for end in fit.confint().loc["NV"]], CUT_OFF, atol=1e-5)
    assert fit.p_values()["NV"] == pytest.approx(stats.chi2.sf(fall(0), 1), rel=1e-4)


def test_the_crabs_risk_ratios():
    crabs = gn.datasets.load("crabs")
    y = 1.0 * (crabs["Satellites"].to_numpy() > 0)
    X = np.c_[np.ones(len(y)), crabs["Width"] - 26, crabs["Dark"] == "yes"]
    beta, covariance = modified_poisson(X, y)
    ends = beta[2] + np.array([-1, 1]) * (CUT_OFF * covariance[2, 2]) ** 0.5
    assert_allclose(np.exp([beta[2], *ends]), [0.79, 0.62, 1.03], atol=0.005)
    assert (X @ beta > 0).sum() == 10

    def log_binomial(b):
        return -(X @ b) @ y - np.log1p(-np.exp(np.minimum(X[y == 0] @ b, -1e-9))).sum()

    walls = optimize.LinearConstraint(X, ub=0)
    edge = optimize.minimize(log_binomial, [-0.5, 0, 0], constraints=walls, tol=1e-10)
    assert (X @ edge.x)[X[:, 1].argmax()] == pytest.approx(0, abs=1e-6)
    assert [np.exp(edge.x[2]), 2 * edge.fun] == pytest.approx([0.7837, 202.51], rel=1e-3)

    logistic = optimize.minimize(lambda b: (np.logaddexp(0, X @ b) - y * (X @ b)).sum(), [0, 0, 0])
    risks = [special.expit(X[:, :2] @ logistic.x[:2] + k * logistic.x[2]).mean() for k in (1, 0)]
    assert risks[0] / risks[1] == pytest.approx(0.816, abs=1e-3)


def test_the_ships_contrast_is_a_ratio_of_two_rates():
    ships = gn.datasets.load("ships").query("type == 'D'")
    fit = gn.GLM.from_formula("incidents ~ C(year)", ships, "poisson", offset="log(service)").fit()
    found = fit.contrast([0, 0, -1, 1], method="profile")
    assert np.exp(found.estimate) == pytest.approx((4 / 2051) / (13 / 1557))
    assert found.se == pytest.approx((1 / 4 + 1 / 13) ** 0.5)

    # Given the 17 incidents, the newest ships' share of them is binomial.
    shares = special.expit(np.array(found.interval) + np.log(2051 / 1557))
    falls = 2 * (stats.binom.logpmf(4, 17, 4 / 17) - stats.binom.logpmf(4, 17, shares))
    assert_allclose(falls, CUT_OFF, atol=1e-5)
    assert_allclose(fit.contrast([[0, -1, 1, 0], [0, 1, 0, 0]]).estimate, [np.inf, np.nan])


def test_the_contrast_of_severity_is_a_change_of_baseline():
    heart = gn.datasets.load("heart")
    heart["Severity"] = heart["Severity"].map({2: 1, 1: 2, 3: 3})
    fit = gn.GLM.from_formula(RISK, heart, "binomial", "log", trials="Patients").fit()
    assert fit.se["C(Severity)[T.3]"] == pytest.approx(0.104, abs=5e-4)
    assert np.exp(fit.coef["C(Severity)[T.3]"]) == pytest.approx(1.96, abs=5e-3)

    X, mu, patients = np.asarray(fit.model.X), np.asarray(fit.mean), heart["Patients"].to_numpy()
    scores = X * ((heart["Deaths"].to_numpy() - patients * mu) / (1 - mu))[:, None]
    bread = np.linalg.inv(X.T * (patients * mu / (1 - mu)) @ X)
    influence = scores @ bread[fit.model.names.index("C(Severity)[T.3]")]
    assert np.linalg.norm(influence) == pytest.approx(0.162, abs=5e-4)


def test_ex_report_trees():
    trees = gn.datasets.load("trees")
    y, girth = 1.0 * (trees["Volume"].to_numpy() > 40), trees["Girth"].to_numpy()
    X = np.c_[np.ones(len(y)), girth - 16]
    inches, tiny = (gn.firth(gn.GLM(X * [1, k], y, "binomial")) for k in (1, 1e4))
    assert_allclose(inches.coef, penalised_peak(X, y).x, atol=1e-4)
    assert np.exp(inches.coef[1]) == pytest.approx(4.2, abs=0.05)
    assert_allclose(np.exp(inches.confint()[1]), [1.78, 313], rtol=0.005)
    wald = inches.coef[1] + CUT_OFF**0.5 * inches.se[1] * np.array([-1, 1])
    assert_allclose(np.exp(wald), [1.29, 13.7], rtol=0.005)
    assert_allclose(tiny.mean, inches.mean)
    assert tiny.penalised_loglik - inches.penalised_loglik == pytest.approx(np.log(1e4))


def test_ex_report_bacteria():
    bacteria, formula = gn.datasets.load("bacteria"), "present ~ trt + week"
    fit = gn.GLM.from_formula(formula, bacteria, "poisson").fit()
    shares = {"trt[T.drug+]": 1, "trt[T.placebo]": -1}
    found, c = fit.contrast(shares, cluster="ID"), np.array([0, 1, -1, 0])
    beta, covariance = modified_poisson(fit.model.X, fit.model.y, bacteria["ID"].to_numpy())
    assert [found.estimate, found.se**2] == pytest.approx([c @ beta, c @ covariance @ c])
    binomial = gn.GLM.from_formula(formula, bacteria, "binomial", "log").fit()
    other = binomial.contrast(shares, cluster="ID")
    assert_allclose(np.exp([found.estimate, *found.interval]), [0.90, 0.77, 1.06], atol=0.005)
    assert_allclose(np.exp([other.estimate, *other.interval]), [0.94, 0.82, 1.09], atol=0.005)
    assert fit.mean.max() < 1
