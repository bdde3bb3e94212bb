"""Linear combinations of the coefficients, and what separation leaves of them."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

import glmnotes as gn

pytestmark = pytest.mark.filterwarnings(
    "error", "ignore::glmnotes.FitWarning", "ignore:No prediction"
)
QUINE = gn.datasets.load("quine")


def absence(formula, family="poisson"):
    return gn.GLM.from_formula(formula, QUINE, family).fit()


@pytest.mark.parametrize("method", ["wald", "profile"])
@pytest.mark.parametrize("family", ["poisson", "gaussian"])
def test_a_difference_of_levels_is_a_coefficient_under_another_baseline(family, method):
    recoded = QUINE.assign(Age=pd.Categorical(QUINE.Age, ["F1", "F0", "F2", "F3"]))
    other = gn.GLM.from_formula("Days ~ Age + Eth", recoded, family).fit()
    got = absence("Days ~ Age + Eth", family).contrast(
        {"Age[T.F2]": 1, "Age[T.F1]": -1}, 0.9, method
    )
    name = "Age[T.F2]"
    assert (got.estimate, got.se) == pytest.approx((other.coef[name], other.se[name]))
    assert got.interval == pytest.approx(tuple(other.confint(0.9, method).loc[name]))
    if method == "wald":
        assert got.p_value == pytest.approx(other.p_values()[name], rel=1e-5, abs=0)


def test_a_profile_contrast_has_the_likelihood_ratio_p_value():
    fit = absence("Days ~ Eth + Sex")
    want = gn.anova(absence("Days ~ Eth"), fit).p_value
    assert fit.contrast({"Sex[T.M]": 3}, method="profile").p_value == pytest.approx(want)


def test_several_contrasts_keep_their_names():
    fit = absence("Days ~ Eth + Sex")
    L = pd.DataFrame({"Sex[T.M]": [1, 1], "Intercept": [0, 1]}, index=["ratio", "boys"])
    named, plain = fit.contrast(L), fit.contrast([[0, 0, 1], [1, 0, 1]])
    assert named.estimate["boys"] == pytest.approx(fit.coef.iloc[0] + fit.coef.iloc[2])
    assert named.interval.to_numpy() == pytest.approx(plain.interval)
    assert "boys" in str(named) and "Intercept + Sex[T.M]" in str(plain)


def test_an_aliased_coefficient_counts_only_in_a_combination_that_the_data_fix():
    X = np.c_[np.ones(4), [1, 1, 0, 0], [0, 0, 1, 1]]
    got = gn.GLM(X, [1, 3, 6, 8]).fit().contrast([[0, -1, 1], [0, 0, 1], [1, 0, 1]])
    assert got.estimate == pytest.approx([5, np.nan, 7], nan_ok=True)
    assert got.se == pytest.approx([np.sqrt(2), np.nan, 1], nan_ok=True)


@pytest.mark.parametrize(
    ("L", "words"),
    [
        ([1, 0], "each of the 3 coefficients"),
        ({"Sex": 1}, "L names 'Sex'.*Sex\\[T.M\\]"),
        ([0, np.nan, 1], "missing"),
        ([0, 0, 0], "all zeros"),
        ("Eth - Sex", "their shares"),
    ],
)
def test_a_bad_contrast_is_refused(L, words):
    with pytest.raises(ValueError, match=words):
        absence("Days ~ Eth + Sex").contrast(L)


def test_a_contrast_stays_finite_when_the_baseline_is_separated():
    data = {"g": list("abc"), "events": [0, 3, 6], "n": [10, 10, 10]}
    fit = gn.GLM.from_formula("events ~ g", data, "binomial", trials="n").fit()
    assert fit.coef.tolist() == [-np.inf, np.inf, np.inf]
    got = fit.contrast([0, -1, 1])
    assert got.estimate == pytest.approx(np.log(6 / 4 * 7 / 3))
    assert got.se == pytest.approx(np.sqrt(1 / 3 + 1 / 7 + 1 / 6 + 1 / 4))  # Woolf's formula
    rest = gn.GLM([[1, 0], [1, 1]], [3, 6], "binomial", trials=10).fit()
    assert fit.contrast([0, -1, 1], method="profile").interval == pytest.approx(rest.confint()[1])


def test_a_column_of_noise_has_no_sign_under_separation():
    x, noise = np.r_[-10:-4, 5:11], np.random.default_rng(0).normal(size=12)
    with pytest.warns(gn.FitWarning, match=r"x1 → \+inf.*nothing about x0, x2"):
        fit = gn.GLM(np.c_[x**0, x, noise], x > 0, "binomial").fit()
    assert fit.coef == pytest.approx([np.nan, np.inf, np.nan], nan_ok=True)
    assert fit.confint()[2].tolist() == [-np.inf, np.inf]
    assert str(fit).count("undetermined") == 2


def test_there_is_no_prediction_in_the_gap_or_in_a_cell_between_two_rays():
    gap = gn.GLM.from_formula("y ~ x", {"x": [1, 4, 10, 13], "y": [0, 0, 1, 1]}, "binomial").fit()
    with pytest.warns(UserWarning, match="No prediction for 2 rows"):
        got = gap.predict({"x": [-5, 4, 4.001, 9.999, 10, np.nan]})
    assert got.tolist() == pytest.approx([0, 0, np.nan, np.nan, 1, np.nan], nan_ok=True)
    data = {"g": list("aabba"), "h": list("uuuuv"), "y": [0, 1, 0, 0, 1]}
    cells = gn.GLM.from_formula("y ~ g + h", data, "binomial").fit()
    got = cells.predict({"g": list("abab"), "h": list("uuvv")})
    assert got.tolist() == pytest.approx([0.5, 0, 1, np.nan], nan_ok=True)


def limit_by_linear_programs(X, y, c):
    """0 if c @ beta is finite. The directions of recession are those on which no row loses."""
    signed, box = X * (2 * y - 1)[:, None], (-1, 1)
    reach = [-optimize.linprog(-s * c, -signed, 0 * y, bounds=box).fun > 1e-7 for s in (1, -1)]
    return {(0, 0): 0, (1, 0): np.inf, (0, 1): -np.inf, (1, 1): np.nan}[tuple(reach)]


@pytest.mark.parametrize("seed", range(12))
def test_limits_agree_with_linear_programs_in_any_units(seed):
    rng = np.random.default_rng(seed)
    X, new = (np.c_[np.ones(n), rng.integers(-1, 2, size=(n, 3))] for n in (14, 8))
    eta = X @ [0, 1, *rng.integers(-1, 2, size=2)]
    y = np.where(eta == 0, rng.integers(2, size=14), eta > 0)
    units = 10.0 ** rng.integers(-6, 7, size=4)
    with warnings.catch_warnings(action="ignore"):
        fit = gn.GLM(X * units, y, "binomial").fit()
    got = np.r_[fit.coef, fit.predict(new * units, "link"), fit.contrast(new * units).estimate]
    want = [limit_by_linear_programs(X, y, c) for c in np.r_[np.eye(4), new, new]]
    np.testing.assert_array_equal(np.where(np.isfinite(got), 0, got), want)


def test_separated_rows_have_no_influence_to_report():
    data = gn.datasets.load("endometrial")
    fit = gn.GLM.from_formula("HG ~ NV + EH", data, "binomial").fit()
    for values in (fit.leverage, fit.cooks_distance):
        assert values.isna().tolist() == (data.NV == 1).tolist()
    assert len(fit.plot().axes[3].lines[1].get_xdata()) == (data.NV == 0).sum()


def test_complete_separation_is_plotted_as_what_it_is():
    fit = gn.GLM(np.c_[np.ones(6), np.arange(6)], [0, 0, 0, 1, 1, 1], "binomial").fit()
    (ax,) = fit.plot().axes
    position, y = ax.lines[1].get_xydata().T
    assert np.isnan(fit.cooks_distance).all()
    assert ((position > 0) == y).all() and "separated" in ax.get_title()


@pytest.mark.parametrize(("x", "j"), [(1.7e9 + np.arange(6), 0), ([-3, -2, -1, 1, 2, 1e8], 1)])
def test_the_finite_end_for_a_separated_coefficient_is_found_at_any_scale(x, j):
    fit = gn.GLM(np.c_[np.ones(6), x], [0, 0, 0, 1, 1, 1], "binomial").fit()
    (end,) = fit.confint()[j][np.isfinite(fit.confint()[j])]
    assert fit.profile(j, end) == pytest.approx(3.841459, abs=1e-3)


def lower_end_among_outliers(seed):
    """The lower end for a separated coefficient, and the least deviance with it held there."""
    X = np.c_[np.ones(6), np.random.default_rng(seed).normal(size=(6, 2))]
    X[:2, 1:] *= 1e6
    y = X[:, 1] + X[:, 2] > 0
    end = gn.GLM(X, y, "binomial").fit().confint()[2, 0]
    if not np.isfinite(end):
        return end, np.nan

    def deviance(free):
        return 2 * np.logaddexp(0, (1 - 2 * y) * (X @ [*free, end])).sum()

    return end, optimize.minimize(deviance, [0, 1], method="Nelder-Mead").fun


def test_a_long_plateau_in_a_concave_profile_is_not_taken_for_its_asymptote():
    _, least = lower_end_among_outliers(21)
    assert least == pytest.approx(3.841459, abs=1e-3)


def test_one_failed_refit_is_not_taken_for_the_end_of_an_interval():
    end, least = lower_end_among_outliers(11)
    assert np.isnan(end) or least == pytest.approx(3.841459, abs=1e-3)
