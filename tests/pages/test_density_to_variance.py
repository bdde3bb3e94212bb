"""The values of "From density to variance", against SciPy's distributions and plain NumPy."""

import numpy as np
import pytest
import sympy as sp
from scipy import optimize, stats

import glmnotes as gn

ANSWERS = {
    "ex-density-average": "mu (1 - mu)/m",
    "ex-density-secant": "ln(1 + mu^2)/2",
    "ex-density-scaled": "(mu/3)(e^(3t) - 1)",
    "ex-density-showers": "2 sqrt(mu)/phi",
}
EDITS = {
    "6 * np.arange": "5 * np.arange",
    "xi = sp.Rational(3, 2)": "xi = sp.Rational(5, 4)",
    "1.5, 1.9]": "1.2]",
}
MEAN = 0.4
# Each family's cumulant function, dispersion and distribution, at that mean.
FAMILIES = {
    "normal": (lambda t: t**2 / 2, 9, stats.norm(MEAN, 3)),
    "Bernoulli": (lambda t: sp.log(1 + sp.exp(t)), 1, stats.bernoulli(MEAN)),
    "Poisson": (sp.exp, 1, stats.poisson(MEAN)),
    "gamma": (lambda t: -sp.log(-t), 1 / 5, stats.gamma(5, scale=MEAN / 5)),
    "inverse Gaussian": (lambda t: -sp.sqrt(-2 * t), 2, stats.invgauss(2 * MEAN, scale=1 / 2)),
    "negative binomial": (lambda t: -3 * sp.log(1 - sp.exp(t)), 1, stats.nbinom(3, 3 / (3 + MEAN))),
}


@pytest.fixture(scope="module")
def rain():
    return gn.datasets.load("rain").sort_values("forecast", kind="stable")


def sixths(values):
    group = 6 * np.arange(len(values)) // len(values)
    return [np.asarray(values)[group == k] for k in range(6)]


def power_fit(rain, power):
    """Solve the score equations of a log link directly."""
    X, y = np.column_stack([np.ones(len(rain)), np.sqrt(rain["forecast"])]), rain["rain"].to_numpy()

    def score(beta):
        mu = np.exp(X @ beta)
        return X.T @ ((y - mu) * mu ** (1 - power))

    beta = optimize.root(score, [0.3, 0.45], tol=1e-12).x
    mu = np.exp(X @ beta)
    return beta, mu, ((y - mu) ** 2 / mu**power).sum() / (len(y) - 2)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_cumulant_function_gives_the_moments_of_the_distribution(name):
    cumulant, s, distribution = FAMILIES[name]
    variance, mu = gn.from_cumulant(cumulant).variance, sp.Symbol("mu", real=True)
    V, V1, V2 = (float(variance.diff(mu, k).subs(mu, MEAN)) for k in range(3))
    mean, second, skewness, kurtosis = distribution.stats("mvsk")
    third, fourth = skewness * second**1.5, (kurtosis + 3) * second**2
    assert [mean, second, third] == pytest.approx([MEAN, s * V, s**2 * V * V1])
    left_over = fourth - third**2 / second - second**2
    assert left_over == pytest.approx(s**2 * V**2 * (2 + s * V2))


def test_the_variance_of_rain_climbs_with_its_mean(rain):
    groups = sixths(rain["rain"])
    means, variances = [g.mean() for g in groups], [g.var(ddof=1) for g in groups]
    assert 35 < variances[-1] / variances[0] < 40
    assert np.polyfit(np.log(means), np.log(variances), 1)[0] == pytest.approx(1.3, abs=0.05)


@pytest.mark.parametrize("power", [1.02, 1.1, 1.5, 1.95])
def test_the_showers_of_the_slider_have_mean_and_variance_one(power):
    showers = np.arange(1, 80)
    chance = stats.poisson.pmf(showers, 1 / (2 - power))
    total = stats.gamma(showers * (2 - power) / (power - 1), scale=power - 1)
    assert [chance @ total.mean(), chance @ total.moment(2)] == pytest.approx([1, 2])


def test_the_family_with_power_three_halves_expects_too_many_dry_spells(rain):
    family = gn.from_cumulant(lambda theta: -4 / theta)
    fit = gn.GLM.from_formula("rain ~ sqrt(forecast)", rain, family, "log").fit()
    beta, mu, phi = power_fit(rain, 1.5)
    assert [*fit.coef, fit.dispersion] == pytest.approx([*beta, phi])
    predicted = [round(100 * g.mean()) for g in sixths(np.exp(-2 * np.sqrt(mu) / phi))]
    assert predicted == [57, 47, 40, 34, 28, 20]
    assert [round(100 * g.mean()) for g in sixths(rain["rain"] == 0)] == [72, 36, 29, 8, 5, 3]


@pytest.mark.parametrize(("power", "slope", "ratio"), [(0, 0.35, 1), (1.9, 0.55, 8.5)])
def test_the_power_moves_the_slope_and_the_spread(rain, power, slope, ratio):
    fit = gn.GLM.from_formula("rain ~ sqrt(forecast)", rain, gn.tweedie(power)).fit()
    beta = power_fit(rain, power)[0]
    assert list(fit.coef) == pytest.approx(beta)
    assert beta[1] == pytest.approx(slope, abs=0.005)
    assert np.exp(beta[1] * (30**0.5 - 2**0.5) * power / 2) == pytest.approx(ratio, abs=0.05)


def test_ex_density_bounded():
    mu = np.linspace(0, 1, 1001)
    assert (2 - 12 * mu + 12 * mu**2).min() == pytest.approx(-1)  # so the dispersion is at most 2


def test_ex_density_quine():
    days = gn.datasets.load("quine").groupby(["Eth", "Age"])["Days"]
    power = np.polyfit(np.log(days.mean()), np.log(days.var()), 1)[0]
    assert 1.3 < power < 2.3
    assert (days.var() > 3 * days.mean()).all()  # far from Poisson, and from constant variance
