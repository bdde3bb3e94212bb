"""Ordinary input is read rightly, and bad input is refused by name."""

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import glmnotes as gn

pytestmark = pytest.mark.filterwarnings("error")
X = np.c_[np.ones(8), [0, 20, 40, 60, 80, 100, 120, 127]]
Y = np.array([1, 0, 2, 5, 3, 9, 7, 14.0])
DATA = pd.DataFrame(
    {"y": Y, "x": X[:, 1], "g": list("abcabcab"), "t": np.arange(1.0, 9)}, index=list("pqrstuvw")
)
WANT = gn.GLM(X, Y, "poisson").fit().coef


def fit(formula="y ~ x", data=DATA, family="poisson", **extras):
    return gn.GLM.from_formula(formula, data, family, **extras).fit()


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        np.ma.array,
        lambda a: a.astype("int8"),
        lambda a: a.astype("float32"),
        lambda a: a.astype(object),
        lambda a: pd.DataFrame(a).astype("Int64").squeeze(),
        lambda a: a.reshape(8, -1),
    ],
)
def test_every_container_gives_the_same_fit(convert):
    assert np.array_equal(gn.GLM(convert(X), convert(Y), "poisson").fit().coef, WANT)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "float32", "Int8", "Float64", object])
def test_small_integers_do_not_overflow_in_a_formula(dtype):
    want = gn.GLM(np.c_[X, X[:, 1] ** 2], Y, "poisson").fit().coef
    got = fit("y ~ x + I(x**2)", DATA.astype({"x": dtype, "y": dtype})).coef
    assert got.to_numpy() == pytest.approx(want)


SUCCESS = np.array([0, 0, 1, 0, 1, 0, 1, 1], dtype=bool)
WORDS = np.where(SUCCESS, "yes", "no")


@pytest.mark.parametrize(
    ("y", "success"),
    [
        (SUCCESS, True),
        (pd.array(SUCCESS, "boolean"), True),
        (SUCCESS.astype(object), True),
        (WORDS, "yes"),
        (WORDS.tolist(), "yes"),
        (pd.array(WORDS, "string"), "yes"),
        (pd.Series(SUCCESS + 1, DATA.index, "category"), 2),
        (pd.Categorical(np.where(SUCCESS, "dead", "well"), ["well", "lost", "dead"]), "dead"),
        (pd.Series(pd.Categorical(1 * SUCCESS, [1, 0]), DATA.index), 1),
    ],
)
def test_true_or_the_later_level_is_success(y, success):
    want = gn.GLM(X, SUCCESS * 1.0, "binomial").fit().coef
    for got in (gn.GLM(X, y, "binomial").fit(), fit(data=DATA.assign(y=y), family="binomial")):
        assert np.asarray(got.coef) == pytest.approx(want)
        assert f"Success is {success!r}" in str(got)


def test_the_callers_arrays_are_neither_changed_nor_watched():
    design, y = X.copy(), Y.copy()
    fitted = gn.GLM(design, y, "gamma", "log", weights=y > 0).fit()
    assert np.array_equal(design, X) and np.array_equal(y, Y) and design.flags.writeable
    design[:], y[:] = 0, 1
    assert np.array_equal(fitted.se, gn.GLM(X, Y, "gamma", "log", weights=Y > 0).fit().se)


def spoil(values, row, value):
    spoiled = np.array(values, dtype=object if isinstance(value, str) else float)
    spoiled[row] = value
    return spoiled


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"X": np.empty((0, 2)), "y": []}, "at least one row"),
        ({"X": spoil(X, (3, 1), np.nan)}, r"Column 1 of X is missing \(NaN\) in row 3"),
        ({"X": spoil(X, (4, 0), np.inf)}, "Column 0 of X is inf in row 4"),
        ({"X": spoil(X, (4, 1), 1e200)}, "row 4. Rescale"),
        ({"X": X * [1, 1e-200]}, "Rescale"),
        ({"X": DATA[["x", "g"]]}, "use GLM.from_formula"),
        ({"X": X + 1j}, "complex"),
        ({"X": np.broadcast_to(1.0, (8, 2001))}, "limits are 2,000 columns"),
        ({"X": np.broadcast_to(1.0, (10**9, 2))}, "limits are"),
        ({"y": Y[:5]}, "Mismatched shapes.*8 rows"),
        ({"y": 3}, "Mismatched shapes"),
        ({"y": spoil(Y, 2, np.nan)}, r"y is missing \(NaN\) in row 2"),
        ({"y": np.ma.masked_equal(Y, 5)}, r"y is missing \(NaN\) in row 3"),
        ({"y": spoil(Y, 5, "n/a")}, "y is 'n/a' in row 5"),
        ({"y": spoil(Y, 6, -1)}, r"y is -1 in row 6.*\[0, inf\]"),
        ({"family": "gamma"}, r"y is 0 in row 1.*\(0, inf\)"),
        ({"family": "binomial"}, "y is 2 in row 2.*trials"),
        ({"family": "binomial", "y": list("abcabcab")}, "exactly two levels.*a, b, c"),
        ({"family": "binomial", "trials": 10}, "y is 14 in row 7"),
        ({"family": "binomial", "y": Y / 20, "trials": 20}, "Proportions take weights"),
        ({"family": "binomial", "y": np.c_[Y, 20 - Y]}, "two columns.*trials"),
        ({"trials": 20}, "not for the poisson family"),
        ({"weights": spoil(Y, 4, -2)}, "weights is -2 in row 4"),
        ({"weights": 0}, "Every weight is zero"),
        ({"offset": spoil(Y, 0, -np.inf)}, "offset is -inf in row 0"),
        ({"X": DATA[["x"]], "y": DATA.y.where(DATA.y != 5)}, "in row s"),
        ({"X": DATA[["x"]], "y": pd.Series(Y)}, "row labels of y do not match"),
        ({"y": DATA.y, "weights": DATA.t[::-1]}, "row labels of weights do not match"),
    ],
)
def test_bad_arrays_are_refused(changes, words):
    with pytest.raises(ValueError, match=words):
        gn.GLM(**{"X": X, "y": Y, "family": "poisson"} | changes).fit()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"formula": "y ~ z"}, "no column 'z', only 'y', 'x'"),
        ({"formula": "~ x"}, "one response"),
        ({"formula": "y + t ~ x"}, "one response"),
        ({"formula": "y ~ x +* ("}, "Could not evaluate"),
        ({"formula": "y ~ I(x^2)"}, r"as \*\*"),
        ({"formula": "y ~ x + offset(t)"}, "use offset="),
        ({"formula": "y ~ log(x)"}, r"log\(x\) of X is -inf in row p"),
        ({"offset": "log(x)"}, "offset is -inf in row p"),
        ({"weights": "nothing"}, "nothing"),
        ({"data": DATA.iloc[:0]}, "no rows"),
        ({"data": DATA.assign(x=np.nan)}, "missing value in x"),
        ({"data": DATA.assign(x=list("12.45678"))}, "x looks numeric.* row r: '.'"),
        ({"data": DATA.assign(x=["950", "1,200"] * 4)}, "x looks numeric.* row q: '1,200'"),
        ({"data": {"y": np.ones(10**5), "x": [f"id{k}" for k in range(10**5)]}}, "limits are"),
    ],
)
def test_bad_formulas_are_refused(arguments, words):
    with pytest.raises(ValueError, match=words):
        fit(**arguments)


def test_a_formula_drops_and_counts_incomplete_rows():
    holes = DATA.assign(x=spoil(DATA.x, 1, np.nan), g=DATA.g.where(DATA.y != 9), unused=np.nan)
    weights = spoil(DATA.t, 7, np.nan)
    with pytest.warns(UserWarning, match="Dropped 3 rows of 8"):
        got = fit("y ~ x + g", holes, weights=weights)
    want = fit("y ~ x + g", DATA.drop(list("quw")), weights="t")
    assert got.coef.equals(want.coef) and list(got.mean.index) == list("prstv")


def test_series_are_aligned_by_label():
    want = fit(weights="t").coef
    assert fit(weights=DATA.t[::-1]).coef.equals(want)
    design = pd.DataFrame({"Intercept": 1, "x": DATA.x})
    assert gn.GLM(design, DATA.y[::-1], "poisson", weights=DATA.t[::-1]).fit().coef.equals(want)


def test_repeated_row_labels_are_harmless():
    data = DATA.set_axis([0] * 8)
    got = fit("y ~ x + g", data, offset="log(t)")
    assert got.predict(data).to_numpy() == pytest.approx(fit("y ~ x + g", offset="log(t)").mean)


def test_an_unused_level_is_no_baseline():
    data = DATA.assign(g=pd.Categorical(DATA.g, list("zabc")))
    assert fit("y ~ g", data).coef.equals(fit("y ~ g").coef)


def test_a_formula_sees_the_callers_functions_and_awkward_names():
    def double(x):
        return 2 * x

    data = DATA.rename(columns={"x": "dose (mg)", "y": "n.dead"})
    got = gn.GLM.from_formula("`n.dead` ~ double(`dose (mg)`)", data, "poisson").fit()
    assert got.coef.to_numpy() * [1, 2] == pytest.approx(WANT)
    assert got.predict(data).to_numpy() == pytest.approx(np.exp(X @ WANT))


def test_an_aliased_column_is_named():
    with pytest.warns(gn.FitWarning, match="dropped: twice"):
        got = fit("y ~ x + twice + t", DATA.assign(twice=2 * DATA.x))
    assert got.aliased == ["twice"] and np.isnan(got.coef["twice"]) and np.isnan(got.se["twice"])
    assert got.coef.dropna().tolist() == pytest.approx(fit("y ~ x + t").coef.tolist())


def test_column_names_are_shown_as_typed():
    names = ["<b>a_1</b>", "$x$ | *y* & \\z"]
    got = gn.GLM(pd.DataFrame(X, columns=names), Y, "poisson").fit()
    printed = MarkdownIt("commonmark").enable("table").render(got._repr_markdown_())
    for page in (got._repr_html_().replace("<span>$</span>", "$"), printed):
        assert "&lt;b&gt;a_1&lt;/b&gt;" in page and "$x$ | *y* &amp; \\z" in page
    assert "$x$" not in got._repr_html_() + got._repr_markdown_()
    assert all(name in str(got) for name in names)


@pytest.mark.parametrize(
    ("term", "column"),
    [
        ('I(g.map({"a": 1, "b": 2, "c": 5}))', [1, 2, 5, 1, 2, 5, 1, 2]),
        ('I(k.astype(str) == "1")', [0, 1, 0, 1, 0, 1, 0, 1]),
        ('I(g > "a")', [0, 1, 1, 0, 1, 1, 0, 1]),
        ("I(k & 1)", [0, 1, 0, 1, 0, 1, 0, 1]),
        ("C(k + 100000000000000000)", [0, 1, 0, 1, 0, 1, 0, 1]),
    ],
)
def test_an_expression_means_what_it_means_in_pandas(term, column):
    got = fit(f"y ~ {term}", DATA.assign(k=[0, 1] * 4)).coef.to_numpy()
    assert got == pytest.approx(gn.GLM(np.c_[X[:, 0], column], Y, "poisson").fit().coef)


def test_a_series_in_an_expression_is_aligned_and_cannot_be_predicted():
    exposure = DATA.t[::-1]  # noqa: F841 (the formula reads it)
    got = gn.GLM.from_formula("y ~ x", DATA, "poisson", offset="log(exposure)").fit()
    assert got.coef.to_numpy() == pytest.approx(fit(offset="log(t)").coef)
    with pytest.raises(ValueError, match="exposure"):
        got.predict(DATA)


def test_new_columns_are_read_as_they_were_in_the_fit():
    got = fit("y ~ k", DATA.assign(k=pd.Categorical([1, 2] * 4)))
    assert got.predict({"k": [2, 1]}).tolist() == pytest.approx([Y[1::2].mean(), Y[::2].mean()])
    assert got.predict({"k": 2}).tolist() == pytest.approx([Y[1::2].mean()])
    with pytest.raises(ValueError, match="never saw"):
        fit("y ~ g").predict({"g": [1, 2]})
    new = DATA.astype({"x": "category"})
    assert fit().predict(new).to_numpy() == pytest.approx(np.exp(X @ WANT))
    assert fit().predict(DATA.iloc[2]).tolist() == pytest.approx([np.exp(X[2] @ WANT)])


@pytest.mark.parametrize("term", ["I(x - x.mean())", "I(x / x.std())", "I(x.rank())"])
def test_a_term_that_depends_on_other_rows_is_not_predicted(term):
    with pytest.raises(ValueError, match="depends on all the rows"):
        fit(f"y ~ {term}").predict(DATA[:2])


def test_dates_factors_and_labels_that_cannot_be_used():
    with pytest.raises(ValueError, match="x holds dates"):
        fit(data=DATA.assign(x=pd.date_range("2020", periods=8)))
    with pytest.raises(ValueError, match="two columns named 'x'"):
        fit(data=DATA.rename(columns={"t": "x"}))
    with pytest.raises(ValueError, match="Column x of X is a factor"):
        gn.GLM(DATA[["x"]].astype("category"), Y)
    with pytest.raises(ValueError, match="labels of offset"):
        gn.GLM(X, Y, weights=DATA.t, offset=DATA.t[::-1])
    with pytest.raises(ValueError, match="labels of beta"):
        fit().model.at(pd.Series({"x": 0, "const": 1}))


def test_levels_keep_their_spelling():
    assert "g[T.v1.0]" in fit("y ~ g", DATA.assign(g=["v1", "v1.0"] * 4)).coef
    assert "g[T.north]" in fit("y ~ g", DATA.assign(g=["north", "North "] * 4)).coef


def test_a_badly_read_header_shows_in_the_error():
    with pytest.raises(ValueError, match="no column 'x', only 'y', ' x'"):
        fit(data=DATA.rename(columns={"x": " x"}))
    with pytest.raises(ValueError, match="only 'y;x'"):
        fit(data={"y;x": ["1;2"]})


def test_a_rare_rate_is_not_a_count():
    people = 10**6
    for proportions in (Y / people, 1 - Y / people):
        with pytest.raises(ValueError, match="Proportions take weights"):
            gn.GLM(X, proportions, "binomial", trials=people)
    with pytest.raises(ValueError, match="must be a count"):
        gn.GLM(X, Y / people, gn.negative_binomial(), weights=people).fit()
    assert gn.GLM(X, Y / people, "poisson", weights=people).fit().aic is None


def test_a_new_row_with_a_wrong_label_is_not_read_by_position():
    fitted = gn.GLM(pd.DataFrame(X, columns=["const", "x"]), Y, "poisson").fit()
    assert fitted.predict(pd.Series([1, 2]), "link") == pytest.approx([WANT @ [1, 2]])
    with pytest.raises(ValueError, match="no column const"):
        fitted.predict(pd.Series({"x": 2, "Intercept": 1}))


@pytest.mark.parametrize("term", ["I(day.astype('int64'))", "I(day.dt.hour)"])
def test_new_times_are_read_in_the_resolution_and_zone_of_the_fit(term):
    day = pd.date_range("2020-01-01", periods=8, freq="25h", tz="UTC", unit="us").to_series()
    data = DATA.assign(day=day.array)
    fitted = fit(f"y ~ {term}", data)
    new = data.assign(day=data.day.dt.as_unit("s").dt.tz_convert("Asia/Tokyo"))
    assert fitted.predict(new).to_numpy() == pytest.approx(fitted.mean.to_numpy())
    with pytest.raises(ValueError, match="time zone"):
        fitted.predict(data.assign(day=data.day.dt.tz_localize(None)))


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        (lambda fitted: fitted.confint("wald"), "level must lie"),
        (lambda fitted: fitted.predict(level=[0.8, 0.95]), "level must lie"),
        (lambda fitted: fitted.predict(DATA, offset="log(t)"), "the numbers themselves"),
        (lambda fitted: gn.anova(fitted, fitted, fitted), "two fits at a time"),
        (lambda fitted: gn.smooth_variance(DATA.x, Y, "residuals"), "bandwidth must be"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(slip, words):
    with pytest.raises(ValueError, match=words):
        slip(fit())
