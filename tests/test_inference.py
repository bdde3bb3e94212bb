"""Intervals, tests, residuals and predictions, against formulas worked in plain NumPy."""

import numpy as np
import pandas as pd
import pytest
from problems import basis, deviance, nearly_separated, simulate
from scipy import optimize, stats

import glmnotes as gn
from glmnotes.search.maximise import maximise

pytestmark = pytest.mark.filterwarnings("error", "ignore::glmnotes.FitWarning")
SHIPS, TREES = gn.datasets.load("ships"), gn.datasets.load("trees")


def ships(formula="incidents ~ type + C(period)", offset="log(service)"):
    return gn.GLM.from_formula(formula, SHIPS, "poisson", offset=offset).fit()


def trees(formula="Volume ~ log(Girth) + log(Height)", family="gamma", link="log", **extras):
    return gn.GLM.from_formula(formula, TREES, family, link, **extras).fit()


def test_a_normal_fit_is_least_squares_with_t():
    fit, line = (
        trees("Volume ~ Girth", "gaussian", None),
        stats.linregress(TREES.Girth, TREES.Volume),
    )
    assert fit.p_values()["Girth"] == pytest.approx(line.pvalue, rel=1e-8, abs=0)
    want = stats.t.interval(0.9, 29, line.slope, line.stderr)
    assert fit.confint(0.9, "wald").loc["Girth"].tolist() == pytest.approx(want)
    test = gn.anova(trees("Volume ~ 1", "gaussian", None), fit)
    assert (test.test, test.p_value) == ("F", pytest.approx(line.pvalue, rel=1e-8, abs=0))


def test_a_poisson_fit_uses_z_and_chi_squared():
    small, large = ships("incidents ~ type"), ships()
    assert large.p_values().to_numpy() == pytest.approx(
        2 * stats.norm.sf(abs(large.coef / large.se))
    )
    ratio = 2 * sum(
        sign * stats.poisson.logpmf(SHIPS.incidents, fit.mean).sum()
        for sign, fit in [(1, large), (-1, small)]
    )
    test = gn.anova(small, large)
    assert (test.statistic, test.df) == (pytest.approx(ratio), 1)
    assert test.p_value == pytest.approx(stats.chi2.sf(ratio, 1))


def test_anova_refuses_fits_that_are_not_nested():
    for small, large in [
        (ships(), ships("incidents ~ type")),
        (ships("incidents ~ year"), ships()),
        (ships("incidents ~ type", None), ships()),
    ]:
        with pytest.raises(ValueError, match="nested"):
            gn.anova(small, large)
    with pytest.raises(ValueError, match="same family and link"):
        gn.anova(trees("Volume ~ 1", link="identity"), trees())
    with pytest.raises(ValueError, match="same responses and weights"):
        gn.anova(trees("Volume ~ 1", weights="Girth"), trees())


def test_anova_notices_one_entry_changed_in_any_column():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 21)), rng.normal(size=1000)
    larger = gn.GLM(X, y).fit()
    for j in range(20):
        changed = X[:, :20].copy()
        changed[0, j] += 0.001
        with pytest.raises(ValueError, match="nested"):
            gn.anova(gn.GLM(changed, y).fit(), larger)


def test_anova_exists_where_the_deviance_does_not():
    blotch, family = gn.datasets.load("leaf_blotch"), gn.quasi(lambda mu: mu**2 * (1 - mu) ** 2)
    fits = [gn.GLM.from_formula(f, blotch, family, "logit").fit() for f in ("y ~ site", "y ~ .")]
    y, means = blotch.y, [fit.mean for fit in fits]
    Q = [((2 * y - 1) * np.log(m / (1 - m)) - y / m - (1 - y) / (1 - m)).sum() for m in means]
    assert fits[1].deviance == np.inf
    assert gn.anova(*fits).deviance == pytest.approx(2 * (Q[1] - Q[0]))


def test_residuals_influence_and_the_observed_sandwich():
    fit, y, w = trees(weights="Girth"), TREES.Volume.to_numpy(), TREES.Girth.to_numpy()
    X, mu = fit.model.X, fit.mean.to_numpy()
    want = {
        "response": y - mu,
        "working": (y - mu) / mu,
        "pearson": np.sqrt(w) * (y - mu) / mu,
        "deviance": np.sign(y - mu) * np.sqrt(2 * w * (y / mu - 1 - np.log(y / mu))),
    }
    for kind, values in want.items():
        assert fit.residuals(kind).to_numpy() == pytest.approx(values)
    h = w * np.diag(X @ np.linalg.inv(X.T * w @ X) @ X.T)
    cook = want["pearson"] ** 2 * h / ((1 - h) ** 2 * 3 * fit.dispersion)
    assert fit.cooks_distance.to_numpy() == pytest.approx(cook)
    bread = np.linalg.inv(X.T * (w * y / mu) @ X)
    sandwich = bread @ (X.T * (w * (y / mu - 1)) ** 2 @ X) @ bread
    assert fit.covariance("observed sandwich").to_numpy() == pytest.approx(sandwich)


def test_the_log_likelihood_of_huge_counts_and_of_fractions():
    y = np.array([1e14, 1e14 + 2e7])
    want = stats.norm.logpdf(y, y.mean(), np.sqrt(y.mean())).sum()  # the limit, to 1e-7
    assert gn.GLM([1, 1], y, "poisson").fit().loglik == pytest.approx(want, abs=1e-5)
    assert gn.GLM([1, 1], [0.5, 2], "poisson").fit().loglik is None
    assert gn.GLM([1, 1], [1e6 + 0.5, 1e6], "poisson").fit().loglik is None
    assert gn.GLM([1, 1], [0.3, 0.6], "binomial").fit().aic is None


def test_with_no_intercept_the_null_model_is_the_offset():
    y, mu = SHIPS.incidents, SHIPS.service
    want = 2 * (stats.poisson.logpmf(y, y) - stats.poisson.logpmf(y, mu)).sum()
    assert ships("incidents ~ 0 + type").null_deviance == pytest.approx(want)


def test_profile_intervals_at_an_edge_and_on_a_ray():
    edge = stats.chi2.ppf(0.95, 1) / 2 / 4  # four zeros: the deviance is 2 * 4 * mu
    assert gn.GLM([1] * 4, [0] * 4, "poisson", "identity").fit().confint()[0] == pytest.approx(
        [0, edge]
    )
    on_ray = gn.GLM([1] * 4, [0] * 4, "poisson").fit().confint()[0]
    assert on_ray == pytest.approx([-np.inf, np.log(edge)])


def test_a_coefficient_that_some_ray_leaves_out_has_no_limits():
    fit = gn.GLM([[1, 0], [1, 0], [1, 1]], [0, 0, 0], "poisson").fit()
    assert fit.confint()[1].tolist() == [-np.inf, np.inf]


def test_prediction_intervals_are_made_on_the_link_scale():
    fit, new = trees(link="inverse"), pd.DataFrame({"Height": [70], "Girth": [12]}, index=["new"])
    x = np.array([1, np.log(12), np.log(70)])
    eta, half = x @ fit.coef, stats.t.ppf(0.975, 28) * np.sqrt(x @ fit.covariance() @ x)
    on_link, on_mean = (fit.predict(new, s, 0.95).loc["new"].tolist() for s in ("link", "response"))
    assert on_link == pytest.approx([eta, eta - half, eta + half])
    assert on_mean == pytest.approx([1 / eta, 1 / (eta + half), 1 / (eta - half)])


def test_prediction_with_reordered_columns_fewer_levels_and_an_offset():
    fit, new = ships(), SHIPS.iloc[[30, 20], ::-1].drop(columns="incidents")
    assert fit.predict(new).to_dict() == pytest.approx(fit.mean[[30, 20]].to_dict())
    assert fit.predict(new, offset=0).to_numpy() == pytest.approx(fit.predict(new) / new.service)
    design = pd.DataFrame({"one": 1, "girth": TREES.Girth})
    plain = gn.GLM(design, TREES.Volume).fit()
    assert plain.predict(design[["girth", "one"]]).to_numpy() == pytest.approx(plain.mean)
    assert plain.predict([1, 10])[0] == pytest.approx(plain.coef @ [1, 10])


def test_prediction_remembers_the_fitted_transformations():
    fit = trees("Volume ~ poly(Girth, 2) + scale(Height)")
    assert fit.predict(TREES[:2]).to_numpy() == pytest.approx(fit.mean[:2])


def test_prediction_refuses_what_it_cannot_know():
    with pytest.raises(ValueError, match="never saw the levels.*Z"):
        ships().predict(SHIPS[:1].assign(type="Z"))
    with pytest.raises(ValueError, match="never saw the levels.*90"):
        ships().predict(SHIPS[:1].assign(period=90))
    with pytest.raises(ValueError, match="Give offset="):
        ships(offset=np.log(SHIPS.service)).predict(SHIPS)
    with pytest.raises(ValueError, match="service"):
        ships().predict(SHIPS.drop(columns="service"))
    with pytest.raises(ValueError, match="no column type"):
        ships().predict(SHIPS.drop(columns="type"))
    with pytest.raises(ValueError, match="Girth"):
        trees("Volume ~ Girth").predict({"Girth": ["a", "b"]})


def test_rows_that_have_no_prediction():
    assert np.isnan(trees().predict({"Girth": [np.nan, 10], "Height": 70})).tolist() == [
        True,
        False,
    ]
    quine = gn.datasets.load("quine")  # no child is both F3 and a slow learner
    fit = gn.GLM.from_formula("Days ~ Age * Lrn", quine, "poisson").fit()
    with pytest.warns(UserWarning, match="No prediction for 1 row"):
        got = fit.predict({"Age": ["F3", "F3"], "Lrn": ["SL", "AL"]})
    assert got.tolist() == pytest.approx(
        [np.nan, quine.Days[quine.Age == "F3"].mean()], nan_ok=True
    )


def test_prediction_along_a_ray():
    X = np.c_[np.ones(7), [1, 2, 4, 4, 4, 5, 6]]
    fit = gn.GLM(X, [0, 0, 0, 1, 1, 1, 1], "binomial").fit()
    assert fit.coef.tolist() == [-np.inf, np.inf]
    assert fit.predict([[1, 3.9], [1, 4], [1, 9]]) == pytest.approx([0, 2 / 3, 1])


def test_a_fit_explains_whether_plain_irls_would_do():
    heart = gn.datasets.load("heart")
    formula = "Deaths ~ C(AgeGroup) + C(Severity) + C(Delay) + C(Region)"
    for link, words in [("log", "cannot converge here"), ("logit", "would converge too")]:
        fit = gn.GLM.from_formula(formula, heart, "binomial", link, trials="Patients").fit()
        assert words in " ".join(str(fit.explain()).split())


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda fit: fit.covariance("robust"), "known ones are: expected, observed, sandwich"),
        (lambda fit: fit.residuals("raw"), "known ones are: response"),
        (lambda fit: fit.confint(95), "between 0 and 1"),
        (lambda fit: fit.confint(kind="sandwich"), "wald"),
        (lambda fit: fit.profile("nothing", 0), "not the name or position"),
    ],
)
def test_a_bad_request_says_why(ask, words):
    with pytest.raises(ValueError, match=words):
        ask(trees())


def test_a_profile_searches_for_rivals_too():
    x = np.array([0, 10, 5, 5, 3, 10, 4, 7, 4, 4, 10, 2, 6]) / 10
    y = np.array([0, 7, 0, 0, 3, 0, 2, 3, 0, 1, 0, 0, 3])
    fit = gn.GLM(np.c_[x**0, x], y, gn.tweedie(1.1), "identity").fit()
    mu = np.linspace(0.001, 5, 50000)[:, None] + 0.5 * x
    deviances = 2 * (y**0.9 / (-0.1 * 0.9) + y * mu**-0.1 / 0.1 + mu**0.9 / 0.9).sum(axis=1)
    assert fit.profile(1, 0.5) == pytest.approx((deviances.min() - fit.deviance) / fit.dispersion)
    assert fit.confint()[1, 0] < 0


def test_a_perfect_fit_invents_no_errors_and_no_likelihood():
    fit = gn.GLM([[1, 0], [1, 1]], [1, 3.1], "gamma").fit()
    assert np.isnan([fit.se, fit.standard_errors("sandwich")]).all() and fit.loglik == np.inf


@pytest.mark.parametrize("link", ["log", "identity"])
def test_a_large_constant_in_a_column_does_not_move_the_profile_intervals(link):
    crabs = gn.datasets.load("crabs")
    near, far = (
        gn.GLM.from_formula(f"Satellites ~ I(Width + {c}) + Dark", crabs, "poisson", link).fit()
        for c in (0, 10**7)
    )
    assert far.confint().to_numpy()[1:] == pytest.approx(near.confint().to_numpy()[1:], abs=1e-6)


def test_a_profile_interval_ends_on_the_highest_summit():
    problem = simulate("log-inverse-gaussian", 20)
    fit = gn.GLM(**problem).fit()
    Z = basis({"X": problem["X"][:, :2]})
    held = problem["offset"] + fit.confint()[2, 1] * problem["X"][:, 2]
    held -= Z @ Z.T @ held / len(Z)
    least = min(
        optimize.minimize(
            lambda b: deviance(problem, Z @ b + held), start, method="Nelder-Mead"
        ).fun
        for start in np.random.default_rng(0).normal(0, 8, (40, 2))
    )
    assert (least - fit.deviance) / fit.dispersion == pytest.approx(stats.chi2.ppf(0.95, 1), 1e-4)


def test_a_profile_that_levels_off_has_no_end():
    """A group's mean can go to zero under the log link, at a cost of only its sum of squares."""
    rng = np.random.default_rng(0)
    group, y = np.arange(40) % 8, rng.gamma(2, 1, 40) * np.where(np.arange(40) % 8 == 3, 0.3, 1)
    fit = gn.GLM(np.eye(8)[group], y, "gaussian", "log").fit()
    means, reach = np.bincount(group, y) / 5, stats.norm.ppf(0.975) * np.sqrt(fit.dispersion / 5)
    with np.errstate(divide="ignore"):
        want = np.log(np.c_[np.maximum(means - reach, 0), means + reach])
    assert want[3, 0] == -np.inf and fit.confint() == pytest.approx(want)


def test_a_profile_that_levels_off_beside_a_ray_has_no_end():
    """Far out the refits lose their way, and that must not pass for an end."""
    rng = np.random.default_rng([3, 9])
    group = np.arange(12) % 3
    X = np.c_[np.ones(12), group == 1, group == 2, rng.normal(size=12)]
    fit = gn.GLM(X, rng.normal(0.6, 1, 12), "gaussian", "log").fit()
    assert (fit.profile(3, [-10, -100]) < stats.chi2.ppf(0.95, 1)).all()
    assert fit.confint()[3, 0] == -np.inf


@pytest.mark.parametrize("seed", [18, 22])
def test_a_profile_that_has_yet_to_rise_has_not_levelled_off(seed):
    """The offset all but fits the two zeros, so for a long way the rise is only rounding error."""
    rng = np.random.default_rng(seed)
    offset, is_zero = 2 * np.r_[rng.random(10), -20, -21], np.arange(12) >= 10
    y = np.where(is_zero, 0, np.exp(offset) + rng.normal(0, 0.3, 12))
    fit = gn.GLM(np.c_[np.ones(12), is_zero], y, "gaussian", "log", offset=offset).fit()
    lower, upper = fit.confint()[1]
    assert lower == -np.inf and np.isfinite(upper)
    shape = np.exp(offset + upper * is_zero)  # the intercept only scales it
    squares = y @ y - (y @ shape) ** 2 / (shape @ shape)
    assert (squares - fit.deviance) / fit.dispersion == pytest.approx(stats.chi2.ppf(0.95, 1))


def test_a_profile_does_not_hide_a_maximum_that_the_fit_missed():
    model = gn.GLM(np.c_[np.ones(5), np.arange(-2, 3)], [10, 1, 1, 1, 9], "gaussian", "log")
    with np.errstate(all="ignore"):
        lower_peak = maximise(model.core, start=np.array([1.0, 1.0]))
    with pytest.raises(gn.NoMaximum, match="fits better than the fit itself"):
        gn.Fit(model, model.core, lower_peak).profile(1, [-2])


def test_anova_does_not_hide_a_larger_fit_that_is_worse():
    small, large = trees("Volume ~ Girth"), trees("Volume ~ Girth + Height")
    missed = trees("Volume ~ Height")  # it stands for a search that missed the highest maximum
    large.maximum = missed.maximum
    with pytest.raises(gn.NoMaximum, match="fits worse than its submodel"):
        gn.anova(small, large)


def test_results_do_not_share_memory_with_the_fit():
    fit = gn.GLM(np.c_[np.ones(4), [0, 1, 2, 4]], [1, 3, 2, 7], "poisson").fit()
    asks = [lambda: fit.coef, lambda: fit.eta, fit.covariance, lambda: fit.residuals("pearson")]
    for ask in asks:
        before = ask().copy()
        ask()[:] = 0
        assert (ask() == before).all()


@pytest.mark.parametrize(
    "ask",
    [
        lambda fit: fit.standard_errors("observed"),
        lambda fit: fit.standard_errors("HC3"),
        lambda fit: fit.standard_errors(cluster=np.arange(20000) % 50),
        lambda fit: fit.contrast([0, 1, 1], method="profile").interval,
        lambda fit: fit.predict(level=0.9),
        lambda fit: [fit.null_deviance, fit.aic, fit.scoring_rate, fit.cooks_distance.max()],
        lambda fit: gn.firth(fit.model).coef,
    ],
)
def test_refilling_a_large_design_gives_right_values_or_is_refused(ask):
    rng = np.random.default_rng(0)
    X = np.c_[np.ones(20000), rng.normal(size=(20000, 2))]
    y = X[:, 1] > rng.normal(size=20000)
    fit, safe = (gn.GLM(design, y, "binomial", "probit").fit() for design in (X, X.copy()))
    X[:9000, 1:] = rng.normal(size=(9000, 2))
    try:
        got = ask(fit)
    except ValueError as error:
        assert "X has been changed" in str(error)
    else:
        assert got == pytest.approx(ask(safe))


@pytest.mark.parametrize(
    ("x", "y", "family"),
    [([0, 1, 2, 3], [0, 0, 1, 1], "quasibinomial"), ([0, 0, 0, 1], [0, 0, 0, 5], "quasipoisson")],
)
def test_separation_that_fits_every_row_leaves_no_estimate_of_the_dispersion(x, y, family):
    with pytest.warns(gn.FitWarning):
        fit = gn.GLM(np.c_[np.ones(4), x], y, family).fit()
    assert np.isnan(fit.dispersion)
    assert np.isnan(fit.confint()).all()


def test_rows_on_an_edge_that_share_a_label_each_keep_their_multiplier():
    """Moving a zero's mean off the edge costs its weight."""
    wards = [pd.DataFrame({"g": ["a", "b"], "y": [3, 0], "w": [1, w]}) for w in (2, 5)]
    data = pd.concat(wards).assign(g=["a", "b", "a", "c"])
    fit = gn.GLM.from_formula("y ~ g", data, "poisson", "identity", weights="w").fit()
    assert fit.multipliers == pytest.approx({(1, 1): 2, (1, 3): 5})


@pytest.mark.parametrize("column", [True, 1.0, -1, 2])
def test_a_profile_refuses_what_is_no_position(column):
    fit = gn.GLM([[1, 0], [1, 1], [1, 2]], [1, 3, 4], "poisson").fit()
    with pytest.raises(ValueError, match="not the name or position"):
        fit.profile(column, [0])


def test_a_mean_out_of_range_has_no_interval():
    fit = gn.GLM([[1, 0], [1, 1], [1, 2], [1, 3]], [1, 2, 3, 7], "gamma").fit()
    with pytest.warns(UserWarning, match="No prediction"):
        assert np.isnan(fit.predict([[1, 30]], level=0.95)).all()


def test_a_dict_names_the_columns_of_a_data_frame():
    fit = gn.GLM(pd.DataFrame({"one": 1, "x": [0, 1, 2]}), [1, 3, 5]).fit()
    assert list(fit.predict({"x": 3, "one": 1})) == pytest.approx([7])
    assert list(fit.predict({"x": [3, 4], "one": 1})) == pytest.approx([7, 9])
    with pytest.raises(ValueError, match="no column"):
        fit.predict({"x": 3})


def test_the_dispersion_counts_rows_that_a_ray_leaves_with_a_residual():
    with pytest.warns(gn.FitWarning):
        fit = gn.GLM([[1, 0], [1, 0], [0, 1], [0, 1]], [2, 4, -1, -3], "gaussian", "log").fit()
    assert fit.dispersion == pytest.approx((1 + 1 + 1 + 9) / 2)


@pytest.mark.filterwarnings("ignore::glmnotes.FitWarning")
@pytest.mark.parametrize("seed", range(12))
def test_a_mean_on_its_edge_is_respected_beside_a_ray(seed):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(0, 9, 12))
    empty_group = np.arange(12) < 2
    y = np.r_[0, 0, 0, 1, 0, 0, 1, 1, 1, 1, 1, 1]
    X = np.c_[np.ones(12), empty_group, x]
    fit = gn.GLM(X, y, "binomial", "log").fit()
    assert fit.verdict == "infinite" and list(fit.multipliers) == [11]
    assert fit.predict(X[-1:]).tolist() == [1]
    larger = gn.GLM(np.c_[X, rng.normal(size=12)], y, "binomial", "log").fit()
    with pytest.raises(ValueError, match="on the edge of its range"):
        gn.anova(fit, larger, test="score")


def test_a_cauchit_interval_does_not_end_at_a_jump_between_two_maxima():
    X, y = nearly_separated(42)
    fit = gn.GLM(X, y, "binomial", "cauchit").fit()
    lower = fit.confint()[3, 0]

    def held_deviance(free):
        return -2 * stats.cauchy.logcdf((2 * y - 1) * (X @ np.r_[free, lower])).sum()

    starts = np.random.default_rng(0).normal(0, 10, (8, 3))
    least = min(optimize.minimize(held_deviance, start).fun for start in starts)
    assert least - fit.deviance == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-4)
