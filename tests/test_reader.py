"""A formula means what it does in R and statsmodels, or is refused with the way to write it."""

import copy
import pickle
from math import log  # noqa: F401 (a formula's log must not become this one)

import numpy as np
import pandas as pd
import pytest

import glmnotes as gn

pytestmark = pytest.mark.filterwarnings("ignore")
NAN = np.nan
DATA = pd.DataFrame(
    {
        "y": [1.0, 0, 2, 5, 3, 9],
        "x": [1.0, 2, 4, 8, 3, 6],
        "gap": [1.0, NAN, -4, 8, 3, -6],
        "pop": [3_000_000, 1, 2, 3, 4, 5],
        "k": np.array([1, 2, 3, 1, 2, 3], dtype="uint8"),
        "some": pd.array([1, 2, None, 1, 2, 2], "Int8"),
        "a": [True, True, False, False, True, False],
        "b": [True, False, True, False, True, False],
        "maybe": [True, None, False, False, True, True],
        "g": ["u", "v", "w", None, "u", "v"],
    },
    index=list("pqrstu"),
)
CUBES = [2.7e19, 1, 8, 27, 64, 125]


def cube(v):
    return v * v * v


def both(p, q):
    return p & q


def band(v):
    return np.where(v > 2, 1, 0)


def filled(v):
    return v.fillna(0)


def model(formula, data=DATA, family="gaussian", **extras):
    return gn.GLM.from_formula(formula, data, family, **extras)


def last_column(term, data=DATA):
    """The last column of X on all the rows, with NaN where a row was dropped."""
    made = model(f"y ~ {term}", data)
    return pd.Series(made.X[:, -1], made.rows.labels).reindex(data.index).tolist()


@pytest.mark.parametrize(
    ("term", "column"),
    [
        ("I(a + b)", [2, 1, 1, 0, 2, 0]),
        ("I(a - b)", [0, 1, -1, 0, 0, 0]),
        ("I(-a)", [-1, -1, 0, 0, -1, 0]),
        ("np.add(a, b)", [2, 1, 1, 0, 2, 0]),
        ("a.add(b)", [2, 1, 1, 0, 2, 0]),
        ("I((x > 2) + (x > 5))", [0, 0, 1, 2, 1, 2]),
        ("I((a & ~b) + (a | b))", [1, 2, 1, 0, 1, 0]),
        ("both(a, b)", [1, 0, 0, 0, 1, 0]),
        ("x.where(a, 0)", [1, 2, 0, 0, 3, 0]),
        ("I(k - 2)", [-1, 0, 1, -1, 0, 1]),
        ("I(k ** -1)", [1, 1 / 2, 1 / 3] * 2),
        ("np.take([0, 5, 7, 9], k)", [5, 7, 9] * 2),
        ("np.power(pop, 3)", CUBES),
        ("pop.pow(3)", CUBES),
        ("cube(pop)", CUBES),
        ("poly(pop, 3, raw=True)", CUBES),
        ("I(pop.values ** 3)", CUBES),
        ("np.c_[x, pop**3]", CUBES),
        ("np.column_stack((x, a + b))", [2, 1, 1, 0, 2, 0]),
        ("np.prod([pop, pop, pop], axis=0)", CUBES),
        ("I(a + b if True else x)", [2, 1, 1, 0, 2, 0]),
        ("I(np.c_[x, k][:, 0])", DATA.x),
        ("x.values", DATA.x),
        ("sin(x)", np.sin(DATA.x)),
        ("exp10(k)", [10, 100, 1000] * 2),
        ("log(x)", np.log(DATA.x)),
        ("log(x, 2)", np.log2(DATA.x)),
        ("{x + 1}", DATA.x + 1),
        ("x.apply(lambda x: x + 1)", DATA.x + 1),
        ("x.clip(2).clip(upper=5)", [2, 2, 4, 5, 3, 5]),
        ("I(g == 'u)')", [0, 0, 0, NAN, 0, 0]),
    ],
)
def test_arithmetic_is_that_of_numbers(term, column):
    assert last_column(term) == pytest.approx(list(column), nan_ok=True)


@pytest.mark.parametrize(
    ("term", "column"),
    [
        ("I(gap > 0)", [1, NAN, 0, 1, 1, 0]),
        ("C(gap > 0)", [1, NAN, 0, 1, 1, 0]),
        ("I((gap > 0).astype(int))", [1, NAN, 0, 1, 1, 0]),
        ("np.where(gap > 0, 1, 0)", [1, NAN, 0, 1, 1, 0]),
        ("np.select([gap > 0], [1], 0)", [1, NAN, 0, 1, 1, 0]),
        ("gap.between(0, 9)", [1, NAN, 0, 1, 1, 0]),
        ("band(gap)", [0, NAN, 0, 1, 1, 0]),
        ("I((gap > 0) | a)", [1, 1, 0, 1, 1, 0]),  # NA | TRUE is TRUE
        ("I((gap > 0) & a)", [1, NAN, 0, 0, 1, 0]),
        ("np.where(b, gap, 0)", [1, 0, -4, 0, 3, 0]),
        ("I(log(gap) > 1)", [0, NAN, NAN, 1, 1, NAN]),
        ("I(g != 'u')", [0, 1, 1, NAN, 0, 1]),
        ("g.str.contains('v')", [0, 1, 0, NAN, 0, 1]),
        ("g.apply(lambda s: s.upper())", [0, 0, 1, NAN, 0, 0]),
        ("C(g.map({'u': 0, 'v': 1}))", [0, 1, NAN, NAN, 0, 1]),
        ("pd.cut(x, [1, 3, 6])", [NAN, 0, 1, NAN, 0, 1]),
        ("pd.cut(x, [1, 3, 6]).astype(str)", [NAN, 0, 1, NAN, 0, 1]),
        ("C(some)", [0, 1, NAN, 0, 1, 1]),
        ("I(some * 100)", [100, 200, NAN, 100, 200, 200]),
        ("maybe", [1, NAN, 0, 0, 1, 1]),
        ("I(maybe + a)", [2, NAN, 0, 0, 2, 1]),
        ("center(gap)", DATA.gap - 0.4),
        ("gap.fillna(0)", [1, 0, -4, 8, 3, -6]),
        ("filled(gap)", [1, 0, -4, 8, 3, -6]),
        ("g.isin(['u'])", [1, 0, 0, 0, 1, 0]),  # as %in% does
        ("np.nanmax([gap, x], axis=0)", DATA.x),
        ("gap.isna()", [0, 1, 0, 0, 0, 0]),
        ("np.where(np.isnan(gap), x, gap)", [1, 2, -4, 8, 3, -6]),
        ("C(g.fillna('z'))", [0, 0, 0, 1, 0, 0]),
        ("I(~a.shift())", [NAN, 0, 0, 1, 1, 0]),
        ("lag(gap)", [NAN, 1, NAN, -4, 8, 3]),
        ("I(lag(gap) > 0)", [NAN, 1, NAN, 0, 1, 1]),
        ("gap + x.cumsum()", [1, NAN, 7, 15, 18, 24]),
    ],
)
def test_a_row_is_dropped_just_when_its_value_is_missing(term, column):
    assert last_column(term) == pytest.approx(list(column), nan_ok=True)


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        ("a", ["Intercept", "a"]),
        ("a * x", ["Intercept", "a", "x", "a:x"]),
        ("0 + a", ["a[False]", "a"]),
        ("a:x", ["Intercept", "a[False]:x", "a:x"]),
        ("C(a)", ["Intercept", "C(a)[T.True]"]),
        ("C(a, Treatment)", ["Intercept", "C(a, Treatment)[T.True]"]),
        ("(a+x)**2-a", ["Intercept", "x", "a:x"]),
        ("C(some)", ["Intercept", "C(some)[T.2]"]),
        ("C(np.minimum(k, 2))", ["Intercept", "C(np.minimum(k, 2))[T.2]"]),
        ("gap:g", ["Intercept", "gap:g[u]", "gap:g[v]", "gap:g[w]"]),
        ("-1 + poly(x,2)", ["poly(x, 2)[1]", "poly(x, 2)[2]"]),
    ],
)
def test_names_of_columns(terms, names):
    assert model(f"y ~ {terms}").names == names


@pytest.mark.parametrize(
    ("name", "term"),
    [
        *[("leaf.area", "log(leaf.area)"), ("µg", "log(µg)"), ("m²", "log(`m²`)")],
        *[("class", "log(`class`)"), ("fee (%", "log(`fee (%`)"), ("it's", "log(`it's`)")],
        *[("a ~ b", "log(Q('a ~ b'))"), ("log", "log(log)"), (1, "log(`1`)"), ("I", "I(log(I))")],
    ],
)
def test_any_name_can_be_written(name, term):
    data = DATA.rename(columns={"x": name})
    assert last_column(term, data) == pytest.approx(np.log(DATA.x).tolist())
    assert model("y ~ .", data[["y", name]]).X[:, 1].tolist() == DATA.x.tolist()


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        *[(f"{left} ~ k", r"inside I\(\)") for left in ("y - x", "y**2", "1 - y", "-y", "y / x")],
        *[(f"y ~ {right}", r"inside I\(\)") for right in ("x**2", "x^2", "1/x", "(x - 1)", "2*x")],
        ("y ~ x > 2", r"inside I\(\)"),
        ("y ~ root length + x", "root length.*backticks"),
        ("root length ~ x", "root length.*backticks"),
        ("y ~ dose (mg) + x", "'dose'.*backticks"),
        ("y ~ % urban", "backticks"),
        ("y ~ log(root length)", "backticks"),
        ("y ~ C(class)", "backticks"),
        ("y ~ x - nothing", "no column 'nothing'"),
        ("y ~ log(nothing)", "no column 'nothing'"),
        ("y ~ x + y", "is the response"),
        ("y ~ x + (1 | g)", "one part"),
        ("y ~ x %in% g", "a:b"),
        ("y ~ factor(k)", r"use C\("),
        ("y ~ tanh(x)", "np.tanh"),
        ("y ~ CUBES", r"write I\(CUBES\)"),
        *[(f"y ~ {term}", r"\(a > 0\) & ") for term in ("I(a and b)", "I(0 < x < 3)", "max(x, 2)")],
        *[(f"y ~ C(k, {given})", "contrasts must") for given in ("'sum'", "sum", "[3, 2, 1]")],
        *[
            (f"y ~ {right}", "Could not evaluate")
            for right in ("(x", "x)", "log(x", "(x) k", "x *")
        ],
        ("y ~ I(k == 1 & a)", "in brackets"),
        ("y ~ I(~k)", "k == 0"),
        ("y ~ log(g)", "text, not numbers, in g"),
        ("y ~ I(2 * g)", "g is text"),
        ("y ~ I(x.mean())", "one value for each"),
        ("y ~ C(k, levels=[1, 2])", "leave out 3"),
        ("y ~ C(k, Treatment(7))", "contrasts of C"),
        ("y ~ x # + k", "comment"),
        ("y ~ x - -k", "two minus signs"),
        ("y ~", "write 1"),
    ],
)
def test_a_refusal_gives_the_way_to_write_it_and_no_more(formula, words):
    with pytest.raises(ValueError, match=words) as caught:
        model(formula)
    error = caught.value
    assert "\x1b" not in str(error)
    if "backticks" in str(error):
        assert error.__cause__ is None and (error.__context__ is None or error.__suppress_context__)


@pytest.mark.parametrize("name", ["root length", "power (kW)", "% urban"])
def test_a_name_with_a_space_is_shown_in_backticks(name):
    with pytest.raises(ValueError) as caught:
        model(f"y ~ k + {name}", DATA.rename(columns={"x": name}))
    assert f"Write `{name}` in backticks" in str(caught.value)


@pytest.mark.parametrize("form", ["{}%", "${}.50", "{},5", "1 {:03}", "{}.5", "€ {}"])
def test_numbers_written_as_text_are_refused(form):
    with pytest.raises(ValueError, match="x looks numeric"):
        model("y ~ x", {"y": range(30), "x": [form.format(k) for k in range(30)]})


def test_whole_numbers_held_as_text_are_a_factor():
    assert len(model("y ~ x", {"y": range(30), "x": [f"{k:03}" for k in range(30)]}).names) == 30


def test_columns_are_counted_from_the_values():
    data = pd.DataFrame({"y": 1.0, "x": np.linspace(-1, 1, 5000)})
    assert model("y ~ C(x > 0)", data).X.shape == (5000, 2)
    with pytest.raises(ValueError, match="5,000 columns"):
        model("y ~ x.astype(str)", data)


def test_the_callers_function_hides_a_built_in_but_a_number_does_not():
    def standardize(v):
        return v / 10

    center, C = 2, 5  # noqa: F841 (the formula reads them)
    made = gn.GLM.from_formula("y ~ 0 + standardize(x) + center(x - center) + C(a):x", DATA)
    assert made.X[:, :2] == pytest.approx(np.c_[DATA.x / 10, DATA.x - 4])


def test_a_row_of_weight_zero_may_hold_anything():
    data = DATA.assign(t=[0, 1, 2, 3, 4, 5], y=[np.inf, 0, 2, 5, 3, 9])
    got = model("y ~ log(t)", data, "poisson", weights="t > 0", offset="log(t)").fit()
    assert got.coef.equals(model("y ~ log(t)", data[1:], "poisson", offset="log(t)").fit().coef)


def test_a_constant_offset_may_be_written_as_text():
    fit = model("y ~ 1", family="poisson", offset="log(2)").fit()
    assert fit.coef.tolist() == pytest.approx([np.log(DATA.y.mean() / 2)])
    assert fit.predict(DATA[:1]).tolist() == pytest.approx([DATA.y.mean()])


def test_a_response_can_list_its_levels():
    data = DATA.assign(state=np.where(DATA.a, "ill", "well"))
    assert model("C(state, levels=['well', 'ill']) ~ x", data, "binomial").success == "ill"


LARGER = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["x", "y"]).assign(
    g=list("aabc") * 50, flag=[True, False] * 100, k=[1, 2, 2, 3, 1] * 40
)


@pytest.mark.parametrize(
    "term",
    [
        *("I(x > x.mean())", "I(x < x.median())", "x.clip(upper=x.quantile(0.99))", "lag(x)"),
        *("x.cumsum()", "pd.cut(x, 3)", "pd.qcut(x, 4, labels=False)", "I(x / max(x))"),
        *("x.groupby(g).transform('mean')", "g.astype('category').cat.codes", "I(k - k.min())"),
    ],
)
def test_a_term_that_depends_on_other_rows_predicts_only_the_fitted_table(term):
    fit = model(f"y ~ {term}", LARGER).fit()
    assert fit.predict(LARGER).dropna().tolist() == pytest.approx(fit.mean.tolist())
    for new in (LARGER[:1], LARGER[50:70], LARGER[::-1]):
        with pytest.raises(ValueError, match="depends on all the rows"):
            fit.predict(new)


@pytest.mark.parametrize(
    "term", ["np.where(rare, x - x.mean(), 0)", "I(rare & (x >= x.median()))", "I(rare * x.rank())"]
)
def test_a_dependence_that_few_rows_have_is_found(term):
    data = LARGER.assign(rare=LARGER.index.isin(range(60, 68)))
    with pytest.raises(ValueError, match="depends on all the rows"):
        model(f"y ~ {term}", data).fit().predict(data[60:61])


def test_new_data_cannot_fill_their_gaps_from_one_another():
    fit = model("y ~ x.fillna(x.mean())", LARGER).fit()
    with pytest.raises(ValueError, match="depends on all the rows"):
        fit.predict({"x": [1, NAN, 2]})


@pytest.mark.parametrize("dtype", [float, object, "Int8", "category"])
def test_new_data_may_be_stored_in_another_way(dtype):
    fit = model("y ~ flag + C(k) + I(k.astype(str) == '2'):x + scale(x)", LARGER).fit()
    new = LARGER[:6].astype({"flag": dtype, "k": dtype})
    assert fit.predict(new).tolist() == pytest.approx(fit.mean[:6].tolist())


def test_new_rows_with_a_gap_or_outside_the_bins_have_no_prediction():
    fit = model("y ~ pd.cut(x, [-9, 0, 9]) + g + I(k > 1) + flag + bs(x, df=4)", LARGER).fit()
    new = LARGER[:5].astype(object)
    for row, name in enumerate(["x", "g", "k", "flag"]):
        new.loc[row, name] = None
        assert np.isnan(fit.predict(new[row : row + 1])).all()
    assert fit.predict(new).tolist() == pytest.approx([NAN] * 4 + [fit.mean[4]], nan_ok=True)
    assert model("y ~ pd.cut(x, [-9, 0, 9])", LARGER).fit().predict({"x": 10}).isna().all()
    assert fit.predict(LARGER[:0]).empty


def test_a_fit_keeps_what_it_needs_and_can_be_copied():
    knots, df = [-9, 0, 9], np.zeros(10**6)  # noqa: F841 (df is a keyword below, not this)
    data = LARGER.copy()
    fit = gn.GLM.from_formula("y ~ pd.cut(x, knots) + bs(x, df=4) + C(g, Sum)", data).fit()
    knots[1], data["x"] = 1, 0.0
    saved = pickle.dumps(fit)
    assert len(saved) < 10**6
    for same in (fit, pickle.loads(saved), copy.deepcopy(fit)):
        assert same.predict(LARGER[:50]).tolist() == pytest.approx(fit.mean[:50].tolist())


@pytest.mark.parametrize(
    ("term", "remedy"),
    [
        ("np.maximum(x, k, pop)", "nest the calls"),
        ("sqrt(x, k)", "takes 1 argument"),
        ("C(k, contr.treatment(3))", r"Treatment\(2\)"),
        ("C(k, contr.treatment(base=2))", r"Treatment\(2\)"),
        ("as.factor(k)", r"C\(x\)"),
        ("poly(x, 2, raw=TRUE)", "write True"),
        ("sin(pi * x)", "write np.pi"),
        ("I(x - mean(x))", r"center\(x\)"),
    ],
)
def test_a_habit_from_r_is_refused_with_the_way_to_write_it(term, remedy):
    with pytest.raises(ValueError, match=remedy):
        gn.GLM.from_formula(f"y ~ {term}", DATA)
