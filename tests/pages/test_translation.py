"""What "From R and statsmodels" says of glmnotes in words and in code.

Its figures are tied by tests/text/reference/translation.py.
"""

import re
from pathlib import Path

import numpy as np
import pytest

import glmnotes as gn

load, from_formula = gn.datasets.load, gn.GLM.from_formula
PAGE = (Path(__file__).parents[2] / "book" / "reference" / "translation.md").read_text("utf-8")
TIMBER = "Volume ~ log(Girth) + log(Height)"
DAMAGE = "incidents ~ type + C(year) + C(period)"


def timber():
    return from_formula(TIMBER, load("trees"), "gamma", "log").fit()


def damage(family):
    return from_formula(DAMAGE, load("ships"), family, "log", offset="log(service)").fit()


def test_the_opening_example_runs():
    scope = {"gn": gn}
    exec(re.search(r"In glmnotes:\s+```python\n(.*?)```", PAGE, re.DOTALL)[1], scope)
    assert scope["fit"].mean.sum() == pytest.approx(load("ships")["incidents"].sum())


def test_every_call_in_the_tables_of_results_runs():
    fit, trees = timber(), load("trees")
    smaller = from_formula("Volume ~ log(Girth)", trees, "gamma", "log").fit()
    scope = {"gn": gn, "fit": fit, "new": trees[:2], "a": smaller, "b": fit}
    scope |= {"groups": np.arange(31) % 8, "L": [0, 1, -1]}
    for heading, prefix in [("R's function", ""), ("A result in statsmodels", "fit.")]:
        table = PAGE.partition(f"| {heading} |")[2].partition("\n\n")[0]
        calls = re.findall(r"\| `([^`]+)` \|$", table, re.MULTILINE)
        assert len(calls) == table.count("\n") - 1
        assert all(eval(prefix + call, scope) is not None for call in calls)


def test_the_defaults_are_those_of_r():
    families = ["gaussian", "binomial", "poisson", "gamma", "inverse_gaussian"]
    models = [gn.GLM([[1]], [1], family) for family in [*families, gn.negative_binomial(1)]]
    links = ["identity", "logit", "log", "inverse", "inverse_squared", "log"]
    assert [model.link.name for model in models] == links
    assert timber().residuals().iloc[0] == pytest.approx(0.01922903, rel=1e-5)


def test_arrays_with_a_missing_value_are_refused():
    with pytest.raises(ValueError, match="(?i)row 1"):
        gn.GLM(np.ones((3, 1)), [1, np.nan, 2], "poisson")


def test_a_response_in_words():
    data = load("endometrial").assign(HG=lambda table: np.where(table["HG"], "yes", "no"))
    fit = from_formula("HG ~ PI + EH", data, "binomial").fit()
    assert list(fit.coef) == pytest.approx([5.439210, -0.01959961, -3.6930643], rel=1e-5)


def test_no_interior_maximum():
    with pytest.warns(gn.FitWarning):
        grade = from_formula("HG ~ NV + PI + EH", load("endometrial"), "binomial").fit()
    assert grade.coef["NV"] == np.inf
    assert np.isnan(grade.se["NV"])

    males = "Satellites ~ Width + Dark + GoodSpine"
    with pytest.warns(gn.FitWarning):
        crabs = from_formula(males, load("crabs"), "poisson", "identity").fit()
    assert crabs.verdict == "boundary"
    assert crabs.se.isna().all()


def test_quasi_and_tweedie_fits_have_no_aic():
    assert damage("quasipoisson").aic is None
    assert damage(gn.tweedie(1.5)).aic is None


def test_an_offset_that_cannot_be_known_is_not_guessed():
    ships = load("ships")
    fit = from_formula(DAMAGE, ships, "poisson", offset=np.log(ships["service"])).fit()
    with pytest.raises(ValueError, match="offset"):
        fit.predict(ships[:1])


def test_a_boolean_term_keeps_its_name():
    table = {"y": [1, 3, 4, 6], "smoker": [False, False, True, True]}
    coef = from_formula("y ~ smoker", table).fit().coef
    assert coef.to_dict() == pytest.approx({"Intercept": 2, "smoker": 3})


def test_a_sign_that_is_not_sure_is_undetermined():
    table = {"x": [1, 2, 3, 4], "z": [1, -1, -1, 1], "y": [0, 0, 1, 1]}
    with pytest.warns(gn.FitWarning):
        fit = from_formula("y ~ x + z", table, "binomial").fit()
    assert fit.coef["x"] == np.inf
    assert np.isnan(fit.coef["z"])
    assert not fit.aliased
    assert "undetermined" in str(fit.summary())
