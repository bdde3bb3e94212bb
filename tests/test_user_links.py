"""Links whose plain formulas overflow, underflow or cancel give the right fit, or a clear error."""

import numpy as np
import pytest
import sympy as sp
from scipy import special

import glmnotes as gn

pytestmark = pytest.mark.filterwarnings("error", "ignore::glmnotes.FitWarning")
GROUPS = np.repeat(np.eye(2), 3, axis=0)  # under any link, each mean is its group's average
Y = np.array([1, 2, 3, 4, 5, 9.0])
AVERAGES = np.repeat([2.0, 6.0], 3)


def softplus_link(m):
    return sp.log(sp.exp(m) - 1)


@pytest.mark.parametrize("family", ["poisson", "gaussian"])
@pytest.mark.parametrize(
    "g",
    [
        softplus_link,
        lambda m: softplus_link(0.37 * m) / 0.37,
        lambda m: sp.log(2**m - 1),
        lambda m: m + sp.log(m),
        lambda m: m + 2 * sp.log(m),
        lambda m: (m**-1e-6 - 1) / -1e-6,
    ],
)
def test_means_of_every_size(g, family):
    for size in (1, 100, 1e4):
        fit = gn.GLM(GROUPS, size * Y, family, g).fit()
        assert fit.verdict == "interior"
        assert fit.predict() == pytest.approx(size * AVERAGES)


def test_softplus_predicts_far_out():
    fit = gn.GLM([1, 1, 1], [1, 2, 3], "poisson", softplus_link).fit()
    assert fit.predict([[1000]]) == pytest.approx(1000 * np.log(np.expm1(2)))


@pytest.mark.parametrize("k", [1e-9, float(np.arange(-1, 1, 0.1)[10]), 0.005])
def test_box_cox_near_zero(k):
    fit = gn.GLM(GROUPS, Y, "gamma", lambda m: (m**k - 1) / k).fit()
    assert fit.coef == pytest.approx(special.boxcox([2, 6], k), rel=1e-8)


def long_tailed(probability):
    random = np.random.default_rng(1)
    x = random.lognormal(size=200)
    return np.c_[np.ones(200), x], random.random(200) < probability(2 * x - 2)


@pytest.mark.parametrize(
    ("name", "g"),
    [
        ("logit", lambda m: 2 * sp.atanh(2 * m - 1)),
        ("probit", lambda m: sp.sqrt(2) * sp.erfinv(2 * m - 1)),
    ],
)
def test_built_in_link_in_disguise(name, g):
    X, y = long_tailed(special.expit)
    right = gn.GLM(X, y, "binomial", name).fit().coef
    assert gn.GLM(X, y, "binomial", g).fit().coef == pytest.approx(right)


@pytest.mark.parametrize(
    ("g", "cdf", "density"),
    [
        (
            lambda m: 2 * sp.atanh(4 * m - 3),
            special.expit,
            lambda x: special.expit(x) * special.expit(-x),
        ),
        (
            lambda m: sp.sqrt(2) * sp.erfinv(4 * m - 3),
            special.ndtr,
            lambda x: np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi),
        ),
    ],
)
def test_guessing_link_with_probabilities_near_one(g, cdf, density):
    X, y = long_tailed(lambda eta: (1 + cdf(eta)) / 2)
    eta = X @ gn.GLM(X, y, "binomial", g).fit().coef
    assert cdf(eta.max()) > 1 - 1e-8
    scores = density(eta) / np.where(y, 1 + cdf(eta), -cdf(-eta))
    assert X.T @ scores == pytest.approx([0, 0], abs=1e-6)


@pytest.mark.parametrize("family", ["poisson", "gaussian"])
def test_overflow_that_cannot_be_rewritten_is_an_error(family):
    link = gn.link(lambda m: sp.log(sp.sinh(m)), lambda eta: sp.asinh(sp.exp(eta)))
    assert gn.GLM(GROUPS, Y, family, link).fit().predict() == pytest.approx(AVERAGES)
    with pytest.raises(ValueError, match="overflows or loses its digits"):
        gn.GLM(GROUPS, 1000 * Y, family, link).fit()


def test_cancellation_that_cannot_be_rewritten_is_an_error():
    with pytest.raises(ValueError, match="overflows or loses its digits"):
        gn.GLM(GROUPS, Y, "poisson", lambda m: ((m + 1) ** 1e-12 - 1) / 1e-12).fit()


def test_aranda_ordaz_link_far_in_its_tail():
    # The last row has probability 1 to the last digit, and so changes nothing.
    X, y = np.r_[GROUPS, [[0, 1000]]], [0, 0, 1, 0, 1, 1, 1]
    fit = gn.GLM(X, y, "binomial", lambda m: sp.log(((1 - m) ** -2 - 1) / 2)).fit()
    assert fit.coef == pytest.approx(np.log([5 / 8, 4]))


def test_power_logit_link_far_in_its_tail():
    X, y = np.r_[GROUPS, [[0, -1000]]], [0, 0, 1, 0, 1, 1, 1]
    fit = gn.GLM(X, y, "binomial", lambda m: sp.log(m**2 / (1 - m**2))).fit()
    assert fit.coef == pytest.approx(np.log([1 / 8, 4 / 5]))


def log_then_linear(m):
    return sp.Piecewise((sp.log(m), m < 20), (sp.log(20) + m / 20 - 1, True))


def test_a_link_that_leaves_a_built_in_one_at_a_corner():
    def inverse(eta):
        return sp.Piecewise((sp.exp(eta), eta < sp.log(20)), (20 * (eta + 1 - sp.log(20)), True))

    fit = gn.GLM(GROUPS, 5 * Y, "poisson", gn.link(log_then_linear, inverse)).fit()
    assert fit.coef == pytest.approx([np.log(10), np.log(20) + 0.5])


def test_an_inverse_must_hold_on_both_sides_of_a_corner():
    with pytest.raises(ValueError, match="is not the inverse"):
        gn.link(log_then_linear, sp.exp)
    with pytest.raises(ValueError, match="Found no inverse"):  # SymPy solves one case at a time
        gn.link(log_then_linear)


def test_a_link_that_leaves_a_built_in_one_at_large_means():
    fit = gn.GLM(GROUPS, 1e11 * Y, "gamma", lambda m: sp.log(m) - sp.log(1 + m / 1e11)).fit()
    assert fit.coef == pytest.approx(np.log([2e11 / 3, 6e11 / 7]))


@pytest.mark.parametrize("means", [(-1, 5), (-np.inf, np.inf), (-1e-9, np.inf)])
def test_a_link_with_a_pole_among_its_means_is_refused(means):
    with pytest.raises(ValueError, match=r"not monotone|not defined"):
        gn.link(lambda m: 1 / m, means=means)


@pytest.mark.parametrize(
    ("g", "eta", "log_of_failure"),
    [
        (lambda m: sp.log(m**2 / (1 - m**2)), 50, -50 - np.log(2)),
        (lambda m: 2 * sp.atanh(4 * m - 3), 40, -40 - np.log(2)),
        (lambda m: sp.sqrt(2) * sp.erfinv(4 * m - 3), 10, special.log_ndtr(-10) - np.log(2)),
        (lambda m: sp.erfinv(2 * m - 1), 30, special.log_ndtr(-30 * np.sqrt(2))),
        (lambda m: m / (1 - m), 1e12, -np.log1p(1e12)),
    ],
)
def test_a_failure_where_success_is_all_but_certain(g, eta, log_of_failure):
    point = gn.GLM([[1]], [0], "binomial", g).at([eta])
    assert point.loglik == pytest.approx(log_of_failure, rel=1e-10)
