"""The worked values of "Quasi-likelihood", against R 4.5.3, quadrature and direct NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import glmnotes as gn

ANSWERS = {
    "ex-quasi-negative-binomial": "y ln(mu/y) - (y + k) ln((mu + k)/(y + k))",
    "ex-quasi-binary": "1",
    "ex-quasi-equal": "sqrt(2 * 0.9885 / 9)",
    "ex-quasi-ships": "1.15",
}
EDITS = {"Eth + Sex + Age + Lrn": "Eth + Sex + Lrn + Age", " + C(year)": "", "(0, 1, 2)": "(1, 3)"}
QUASI_POISSON = gn.quasi(lambda mu: mu)
DAMAGE = "incidents ~ type + C(year) + C(period)"


def wedderburn(mu):
    return mu**2 * (1 - mu) ** 2


def fitted(formula, name, family, link="log", **extras):
    return gn.GLM.from_formula(formula, gn.datasets.load(name), family, link, **extras).fit()


@pytest.mark.parametrize(
    ("variance", "y", "mu", "log_density"),
    [
        (lambda m: 1, 3, 1.2, lambda m: stats.norm.logpdf(3, m)),
        (lambda m: m, 3, 1.2, lambda m: stats.poisson.logpmf(3, m)),
        (lambda m: m * (1 - m), 0.4, 0.7, lambda m: stats.binom.logpmf(2, 5, m) / 5),
        (lambda m: m**2, 3, 1.2, lambda m: stats.expon.logpdf(3, scale=m)),
        (lambda m: m**3, 3, 1.2, lambda m: stats.invgauss.logpdf(3, m)),
        (lambda m: m + m**2 / 2, 3, 1.2, lambda m: stats.nbinom.logpmf(3, 2, 2 / (2 + m))),
    ],
)
def test_q_is_the_log_likelihood_measured_from_its_peak(variance, y, mu, log_density):
    model = gn.GLM([[1]], [y], gn.quasi(variance))
    q = model.at([mu]).loglik - model.at([y]).loglik
    assert q == pytest.approx(log_density(mu) - log_density(y))


def test_the_score_and_information_in_matrix_form():
    X, y = np.c_[np.ones(3), [0, 1, 2]], np.array([0, 0.3, 0.8])
    beta, phi = np.array([-1, 0.7]), 1.5
    point = gn.GLM(X, y, gn.quasi(wedderburn), "probit").at(beta, phi)
    mu, D = stats.norm.cdf(X @ beta), stats.norm.pdf(X @ beta)[:, None] * X
    assert_allclose(point.score, D.T @ ((y - mu) / wedderburn(mu)) / phi)
    assert_allclose(point.expected, D.T @ np.diag(1 / wedderburn(mu)) @ D / phi)
    assert not np.allclose(point.observed, point.expected)


def test_freeing_the_dispersion_leaves_one_clear_coefficient():
    absence = "Days ~ Eth + Sex + Age + Lrn"
    poisson, school = (fitted(absence, "quine", f) for f in ("poisson", QUASI_POISSON))
    assert school.dispersion == pytest.approx(13.167, abs=5e-4)
    assert_allclose(school.coef, poisson.coef)
    assert_allclose(school.se / poisson.se, np.sqrt(13.167), rtol=1e-4)
    assert school.standard_errors("sandwich")["Eth[T.N]"] == pytest.approx(0.1533, abs=5e-5)
    assert poisson.p_values().max() < 0.001
    assert list(school.coef.index[school.p_values() < 0.05]) == ["Intercept", "Eth[T.N]"]


def test_age_matters_when_its_coefficients_are_tested_together():
    small, large = (
        fitted(f"Days ~ Eth + Sex + Lrn{age}", "quine", QUASI_POISSON) for age in ("", " + Age")
    )
    y = large.model.y
    fall = 2 * (stats.poisson.logpmf(y, large.mean) - stats.poisson.logpmf(y, small.mean)).sum()
    assert small.deviance - large.deviance == pytest.approx(fall)
    assert stats.f.sf(fall / 3 / 13.167, 3, 139) == pytest.approx(0.0065, abs=5e-5)


def test_one_group_of_ships_gives_a_third_of_pearsons_statistic():
    fleet = fitted(DAMAGE, "ships", QUASI_POISSON, offset="log(service)")
    assert fleet.dispersion == pytest.approx(1.6910101)
    assert fleet.se["C(period)[T.75]"] == pytest.approx(0.15379975)
    terms = (fleet.model.y - fleet.mean) ** 2 / fleet.mean
    assert terms.max() / (25 * 1.6910101) == pytest.approx(1 / 3, abs=0.01)


def test_leaf_blotch_has_a_fit_and_no_deviance():
    family = gn.quasi(wedderburn)
    sites, full = (
        fitted(f, "leaf_blotch", family, "logit") for f in ("y ~ site", "y ~ site + variety")
    )
    assert (full.verdict, full.deviance, full.aic) == ("interior", np.inf, None)
    assert full.dispersion == pytest.approx(0.9885464)
    assert full.coef["variety[T.V10]"] == pytest.approx(3.8872668)
    assert_allclose(full.se.filter(like="variety"), np.sqrt(2 * 0.9885464 / 9), rtol=1e-6)

    def gain(y, start, end):
        return integrate.quad(lambda t: (y - t) / wedderburn(t), start, end)[0]

    fall = 2 * sum(map(gain, full.model.y, sites.mean, full.mean))
    assert gn.anova(sites, full).statistic == pytest.approx(fall / 9 / 0.9885464)


@pytest.mark.parametrize(("power", "efficiency"), [(0, 0.16), (1, 0.58), (3, 0.57)])
def test_the_cost_of_a_wrong_power(power, efficiency):
    # A pair of responses at one deviation either side of each mean has the true two moments.
    X = np.tile(np.c_[np.ones(100), np.linspace(0, 1, 100) ** 2], (2, 1))
    y = 20 ** X[:, 1] * np.repeat([0.5, 1.5], 100)
    variance = gn.GLM(X, y, gn.tweedie(power), "log").fit().covariance("sandwich")[1, 1]
    best = np.linalg.inv(4 * X.T @ X)[1, 1]
    assert best / variance == pytest.approx(efficiency, abs=0.005)


@pytest.mark.parametrize("power", [0, 1, 2])
def test_two_groups_are_fitted_by_their_averages_whatever_the_variance(power):
    days = gn.datasets.load("quine").groupby("Eth")["Days"]
    fit = fitted("Days ~ Eth", "quine", gn.quasi(lambda mu: mu**power))
    error = np.sqrt((days.var(ddof=0) / days.size() / days.mean() ** 2).sum())
    assert fit.coef["Eth[T.N]"] == pytest.approx(np.log(days.mean()["N"] / days.mean()["A"]))
    assert fit.standard_errors("sandwich")["Eth[T.N]"] == pytest.approx(error)


def test_every_group_of_children_is_overdispersed():
    days = gn.datasets.load("quine").groupby(["Eth", "Sex", "Age", "Lrn"])["Days"]
    assert (days.var() > days.mean())[days.size() >= 4].all()


def test_the_leaves_that_are_partly_blotched_fix_every_coefficient():
    blotch = gn.datasets.load("leaf_blotch").query("0 < y < 1")
    X = gn.GLM.from_formula("y ~ site + variety", blotch).X
    assert np.linalg.matrix_rank(X) == 18


def test_ex_quasi_floor():
    model = gn.GLM([[1]], [0], gn.quasi(lambda mu: 1 + mu**2))
    assert model.at([2]).loglik - model.at([0]).loglik == pytest.approx(-np.log(5) / 2)
    assert [model.at([mu]).observed[0, 0] > 0 for mu in (-1.1, 0.9, 1.1)] == [False, True, False]


def test_ex_quasi_crabs():
    poisson = fitted("Satellites ~ Width", "crabs", "poisson")
    quasi = fitted("Satellites ~ Width", "crabs", QUASI_POISSON)
    errors = [poisson.se["Width"], quasi.se["Width"], quasi.standard_errors("sandwich")["Width"]]
    assert quasi.dispersion == pytest.approx(3.18, abs=0.005)
    assert errors == pytest.approx([0.020, 0.036, 0.030], abs=0.0005)
