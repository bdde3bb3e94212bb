"""The estimated negative binomial shape, and score tests, against SciPy's densities."""

import numpy as np
import pytest
from scipy import optimize, stats

import glmnotes as gn

pytestmark = pytest.mark.filterwarnings("error", "ignore::glmnotes.FitWarning")
QUINE = gn.datasets.load("quine")


def absence(formula, family=None):
    return gn.GLM.from_formula(formula, QUINE, family or gn.negative_binomial()).fit()


def loglik(y, mu, theta, weights=1):
    return (weights * stats.nbinom.logpmf(y, theta, theta / (theta + mu))).sum()


@pytest.mark.parametrize(
    ("size", "theta", "link"),
    [(3, 2, "log"), (0.5, 0.1, "log"), (1e5, 1, "log"), (1e5, 1e4, "log"), (20, 3, "sqrt")],
)
def test_the_shape_and_coefficients_maximise_the_likelihood_together(size, theta, link):
    rng = np.random.default_rng(1)
    X, offset, w = np.c_[np.ones(80), rng.random(80)], rng.random(80) / 3, rng.integers(3, size=80)
    mean = {"log": np.exp, "sqrt": np.square}[link]
    y = rng.poisson(size * np.exp(X[:, 1] + offset) * rng.gamma(theta, 1 / theta, 80))
    fit = gn.GLM(X, y, gn.negative_binomial(), link, w, offset).fit()

    def height(v):
        return loglik(y, mean(X @ v[:2] + offset), np.exp(v[2]), w)

    found = np.r_[fit.coef, np.log(fit.shape)]
    other = optimize.minimize(lambda v: -height(v), found + 0.01, method="Nelder-Mead")
    assert fit.loglik == pytest.approx(height(found)) and fit.loglik > -other.fun - 1e-7
    assert fit.aic == pytest.approx(6 - 2 * height(found))
    h = fit.shape / 100
    bend = np.diff([loglik(y, fit.mean, fit.shape + k * h, w) for k in (-1, 0, 1)], 2) / h**2
    assert fit.shape_se == pytest.approx((-bend[0]) ** -0.5, rel=1e-3)


@pytest.mark.parametrize(
    "counts",
    [
        [0, 0, 1, 9, 0, 14, 2, 0, 5000],
        [1046, 913, 868, 1080, 1016, 1021, 922, 1008, 10**6],  # long steps would pass its maximum
    ],
)
def test_a_huge_count_that_poisson_fits_exactly_does_not_hide_the_overdispersion(counts):
    y, alone = np.array(counts), np.arange(9) == 8
    fit = gn.GLM(np.c_[np.ones(9), alone], y, gn.negative_binomial()).fit()
    mu, thetas = np.where(alone, y[8], y[:8].mean()), np.geomspace(0.01, 1e7, 2000)
    assert ((y - mu) ** 2 - y).sum() < 0  # so the Poisson limit is a local maximum
    assert fit.shape == pytest.approx(max(thetas, key=lambda t: loglik(y, mu, t)), rel=0.02)


@pytest.mark.parametrize("y", [[3, 4, 3, 5, 4, 4], [2] * 6, [0, 1, 0, 1, 1, 0]])
def test_underdispersed_counts_get_the_poisson_fit(y):
    with pytest.warns(gn.FitWarning, match="not overdispersed.*Poisson fit"):
        fit = gn.GLM(np.ones(6), y, gn.negative_binomial()).fit()
    poisson = gn.GLM(np.ones(6), y, "poisson").fit()
    assert fit.shape == np.inf and np.isnan(fit.shape_se)
    assert (*fit.coef, *fit.se, fit.aic) == pytest.approx(
        (*poisson.coef, *poisson.se, poisson.aic + 2)
    )
    assert gn.anova(poisson, fit).p_value == gn.anova(poisson, fit, "score").p_value == 1


def test_a_group_of_zeros_and_an_aliased_column_leave_the_shape_alone():
    y, zeros = np.array([0, 7, 1, 12, 3, 0, 0, 0]), np.arange(8) > 5
    with pytest.warns(gn.FitWarning):
        fit = gn.GLM(np.c_[np.ones(8), zeros, ~zeros], y, gn.negative_binomial()).fit()
    rest = gn.GLM(np.ones(6), y[:6], gn.negative_binomial()).fit()
    assert fit.verdict == "infinite"
    assert (fit.shape, fit.shape_se) == pytest.approx((rest.shape, rest.shape_se))


def test_the_shape_needs_counts_and_a_point_needs_the_shape():
    with pytest.raises(ValueError, match="2.5 in row 1.*must be a count"):
        gn.GLM(np.ones(3), [1, 2.5, 9], gn.negative_binomial()).fit()
    model = gn.GLM(np.ones(3), [0, 2, 19], gn.negative_binomial())
    fit = model.fit()
    assert fit.model.at(fit.coef).expected[0, 0] == pytest.approx(3 * 7 / (1 + 7 / fit.shape))
    for ask in (model.at, model.exactly_at):
        with pytest.raises(ValueError, match="value of the shape"):
            ask([1])


def test_the_likelihood_ratio_gives_each_fit_its_own_shape():
    small, large = absence("Days ~ Eth"), absence("Days ~ Eth + Age")
    ratio = 2 * np.diff([loglik(QUINE.Days, fit.mean, fit.shape) for fit in (small, large)])[0]
    test = gn.anova(small, large)
    assert (test.statistic, test.df) == (pytest.approx(ratio), 3)
    assert test.p_value == pytest.approx(stats.chi2.sf(ratio, 3))
    given = gn.anova(absence("Days ~ Eth", gn.negative_binomial(2)), small)
    assert given.p_value == pytest.approx(stats.chi2.sf(given.statistic, 1))


def test_poisson_is_tested_on_the_boundary():
    y, X = np.array([0, 5, 1, 2, 7, 1, 3, 0, 4, 9]), np.c_[np.ones(10), np.arange(10)]
    poisson = gn.GLM(X[:, :1], y, "poisson").fit()
    same, wider = (gn.GLM(X[:, :k], y, gn.negative_binomial()).fit() for k in (1, 2))
    ratio = 2 * (loglik(y, y.mean(), same.shape) - stats.poisson.logpmf(y, y.mean()).sum())
    assert gn.anova(poisson, same).p_value == pytest.approx(stats.chi2.sf(ratio, 1) / 2)
    both = gn.anova(poisson, wider)
    assert both.p_value == pytest.approx(stats.chi2.sf(both.statistic, [1, 2]).mean())
    z = ((y - y.mean()) ** 2 - y).sum() / np.sqrt(2 * 10 * y.mean() ** 2)
    assert gn.anova(poisson, same, "score").p_value == pytest.approx(stats.norm.sf(z))
    with pytest.raises(ValueError, match="must come second"):
        gn.anova(same, gn.GLM(X, y, "poisson").fit())


@pytest.mark.parametrize("seed", range(8))
def test_underdispersed_counts_give_no_evidence_against_poisson_in_any_coding(seed):
    rng = np.random.default_rng(seed)
    X, y = np.c_[np.ones(30), rng.normal(size=(30, 2))], rng.binomial(8, 0.7, 30)
    poisson = gn.GLM(X, y, "poisson").fit()
    with pytest.warns(gn.FitWarning, match="not overdispersed"):
        recoded = gn.GLM(X @ rng.normal(size=(3, 3)), y, gn.negative_binomial()).fit()
    assert gn.anova(poisson, recoded).p_value == 1


@pytest.mark.parametrize("events", [[3, 9, 14], [0, 9, 14]])
def test_the_score_test_of_a_table_is_pearsons_even_under_separation(events):
    data = {"g": list("abc"), "y": events, "n": [20, 25, 30]}
    fits = [gn.GLM.from_formula(f, data, "binomial", trials="n").fit() for f in ("y ~ 1", "y ~ g")]
    want = stats.chi2_contingency([events, np.subtract(data["n"], events)])
    test = gn.anova(*fits, test="score")
    assert (test.statistic, test.p_value) == pytest.approx((want.statistic, want.pvalue))
    assert test.regular


def test_the_score_test_of_a_line_is_its_squared_correlation():
    trees = gn.datasets.load("trees")
    fits = [gn.GLM.from_formula(f, trees).fit() for f in ("Volume ~ 1", "Volume ~ Height")]
    want = 30 * trees.Volume.corr(trees.Height) ** 2
    assert gn.anova(*fits, test="score").statistic == pytest.approx(want)


def test_the_score_test_uses_the_smaller_fits_shape():
    small = absence("Days ~ Eth")
    known = [
        absence(f, gn.negative_binomial(small.shape)) for f in ("Days ~ Eth", "Days ~ Eth + Age")
    ]
    got = gn.anova(small, absence("Days ~ Eth + Age"), "score").statistic
    assert got == pytest.approx(gn.anova(*known, "score").statistic)
