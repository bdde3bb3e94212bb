"""The worked values of "Choosing a variance function", against R, SciPy and plain NumPy."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import glmnotes as gn

R = json.loads((Path(__file__).parents[1] / "recorded/programs/choosing.json").read_text())
QUINE, ABSENCE = gn.datasets.load("quine"), "Days ~ Eth + Sex + Age + Lrn"
ANSWERS = {
    "ex-choose-cross": "k (phi - 1)",
    "ex-choose-aic": f"{R['aic'] - 2:.1f}",
    "ex-choose-boundary": f"{stats.norm.sf(3**0.5):.4f}",
    "ex-choose-transform": "4 mu^(1/4)",
    "ex-choose-epilepsy": f"{np.exp(R['drug']):.4f}",
}
EDITS = {
    "Days ~ Eth + Sex + Age + Lrn": "Days ~ Eth + Age",
    "[2, 3, 3, 4, 3, 3]": "[0, 9, 1, 4]",
    "[1, 2, 3]": "[0, 1.5, 2, 3]",
    "range(12)": "range(3)",
    "rise = 1.5": "rise = 4",
}


@cache
def absences(family=None, formula=ABSENCE):
    return gn.GLM.from_formula(formula, QUINE, family or gn.negative_binomial(), "log").fit()


def loglik(y, mean, shape):
    return stats.nbinom.logpmf(y, shape, shape / (shape + mean)).sum()


def pseudo(fit, V):
    """Minus twice the normal log-likelihood, with the dispersion found by a search."""
    y, mean = fit.model.y, np.asarray(fit.mean)
    return optimize.minimize_scalar(
        lambda phi: -2 * stats.norm.logpdf(y, mean, np.sqrt(phi * V(mean))).sum(), bounds=(0.1, 50)
    ).fun


def test_the_fit_and_its_tests_are_those_of_r():
    fit = absences()
    assert_allclose([fit.coef, fit.se], [R["coef"], R["se"]], rtol=1e-5)
    assert_allclose([fit.shape, fit.shape_se, fit.aic], [R["shape"], R["shape_se"], R["aic"]], 1e-5)
    smaller, larger = (absences(None, ABSENCE + change) for change in (" - Eth", " + Eth:Age"))
    assert gn.anova(smaller, fit).statistic == pytest.approx(R["ratio"])
    assert gn.anova(fit, larger).p_value == pytest.approx(R["interaction_p"], rel=1e-5)
    assert_allclose(fit.confint().loc["Eth[T.N]"], R["interval"], atol=1e-3)
    assert R["even_warning"] == "iteration limit reached"


@pytest.mark.parametrize("y", [0, 1, 7])
def test_the_score_at_the_poisson_boundary(y):
    rise = loglik(y, 2.5, 1e5) - stats.poisson.logpmf(y, 2.5)
    assert rise * 1e5 == pytest.approx(((y - 2.5) ** 2 - y) / 2, rel=1e-3)


def test_the_gap_in_pseudo_likelihood():
    linear = pseudo(absences("quasipoisson"), lambda m: m)
    assert linear - pseudo(absences(), lambda m: m + m**2 / R["shape"]) == pytest.approx(3, 0.02)


def test_extended_quasi_likelihood_is_exact_for_the_inverse_gaussian():
    y, mean, phi = np.array([0.4, 2, 5]), 1.5, 0.3
    extended = -((y - mean) ** 2) / (2 * phi * mean**2 * y) - np.log(2 * np.pi * phi * y**3) / 2
    assert_allclose(extended, stats.invgauss.logpdf(y, mean * phi, scale=1 / phi))


def test_ex_choose_divisor():
    # Both have a sample variance above their mean, but only the first does with the divisor n.
    rough, even = np.array([1, 2, 6]), np.array([1, 3, 5])
    assert even.var() < 3 < min(even.var(ddof=1), rough.var())
    assert np.isfinite(gn.GLM(np.ones((3, 1)), rough, gn.negative_binomial()).fit().shape)
    with pytest.warns(gn.FitWarning, match="not overdispersed"):
        assert gn.GLM(np.ones((3, 1)), even, gn.negative_binomial()).fit().shape == np.inf


def test_ex_choose_crabs():
    crabs, families = gn.datasets.load("crabs"), ("quasipoisson", gn.negative_binomial())
    quasi, negbin = (gn.GLM.from_formula("Satellites ~ Width", crabs, f).fit() for f in families)
    shape = negbin.shape
    assert pseudo(quasi, lambda m: m) < pseudo(negbin, lambda m: m + m**2 / shape)
    expected_zeros = ((shape / (shape + negbin.mean)) ** shape).sum()
    assert (crabs.Satellites == 0).sum() == 62 > expected_zeros + 10
    assert np.exp(quasi.coef["Width"]) == pytest.approx(1.18, abs=0.005)
    assert_allclose(np.exp(quasi.confint().loc["Width"]), [1.10, 1.26], atol=0.01)
