"""Default fits against answers recorded from R and from 40-digit arithmetic."""

import json
import re
import warnings
from pathlib import Path

import numpy as np
import pytest

import glmnotes as gn

RECORDED = Path(__file__).parent / "recorded"
REAL = json.loads((RECORDED / "real-failures.json").read_text())
VARIANCES = {
    "mu": lambda mu: mu,
    "mu*(1-mu)": lambda mu: mu * (1 - mu),
    "mu**2*(1-mu)**2": lambda mu: mu**2 * (1 - mu) ** 2,
}


def cases(*names):
    lines = [line for name in names for line in (RECORDED / name).read_text().splitlines()]
    return [pytest.param(case, id=case["id"]) for case in map(json.loads, lines)]


def numbers(values):
    return None if values is None else np.array(values, dtype=float)


def family_of(case):
    for name, value in (case.get("family_args") or {}).items():
        return getattr(gn, case["family"])(VARIANCES[value] if name == "variance" else value)
    return case["family"]


def model_of(case):
    X, y, weights, offset = (numbers(case[key]) for key in ("X", "y", "weights", "offset"))
    return gn.GLM(X, y, family_of(case), case["link"], weights, offset)


@pytest.mark.parametrize("case", cases("hard.jsonl", "fits.jsonl", "reports.jsonl"))
def test_recorded_case(case):
    if "error" in case:
        with pytest.raises(ValueError) as error:
            model_of(case)
        assert all(re.search(words, str(error.value), re.I) for words in case["error_matches"])
        return
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("error")
        warnings.simplefilter("always", gn.FitWarning)
        fit = model_of(case).fit()
        fit.summary()
    assert fit.verdict == case["verdict"]
    assert said or fit.verdict == "interior"
    if case["deviance"] is not None:
        assert fit.deviance == pytest.approx(case["deviance"], rel=1e-6)
    if case.get("coef"):
        coef, se = numbers(case["coef"]), numbers(case["se"])
        scale = np.nan_to_num(1e-2 + abs(coef) if se is None else se, nan=1)
        assert fit.coef / scale == pytest.approx(coef / scale, abs=1e-4, nan_ok=True)
    for key in ["se", "dispersion", "null_deviance", "df_residual", "loglik", "aic", "leverage"]:
        if case.get(key) is not None:
            assert getattr(fit, key) == pytest.approx(numbers(case[key]), 1e-5, nan_ok=True), key
    for kind in ("observed", "sandwich"):
        if want := case.get(f"se_{kind}"):
            assert fit.standard_errors(kind) == pytest.approx(numbers(want), 1e-5, nan_ok=True)
    if case.get("confint_profile"):
        want = numbers(case["confint_profile"]) / scale[:, None]
        assert fit.confint() / scale[:, None] == pytest.approx(want, abs=1e-4, nan_ok=True)
    if "scoring_rate" in case:
        assert fit.scoring_rate == pytest.approx(case["scoring_rate"], abs=1e-5)
        assert (fit.loglik is None) == (case["loglik"] is None)


@pytest.mark.filterwarnings("error", "ignore::glmnotes.FitWarning")
def test_the_highest_known_of_several_maxima_is_missed_at_most_once():
    missed = []
    for (case,), _, name in cases("rivals.jsonl"):
        fit = model_of(case).fit()
        y, eta = numbers(case["y"]), numbers(case["X"]) @ fit.coef
        if case["family"] == "gaussian":
            deviance = ((y - np.exp(eta)) ** 2).sum()
        else:
            deviance = ((y * np.exp(-eta) - 1) ** 2 / y).sum()
        assert fit.deviance == pytest.approx(deviance)
        if deviance > case["best_known"] * (1 + 1e-6):
            missed.append(name)
    assert len(missed) <= 1, missed


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("case", cases("fits.jsonl"))
def test_the_same_models_from_formulas(case):
    formula, extras = case["formula"].replace("^", "**").replace("factor(", "C("), {}
    if found := re.search(r" \+ offset\((.*)\)$", formula):
        formula, extras["offset"] = formula[: found.start()], found[1]
    if found := re.match(r"cbind\((\w+), (\w+) - \w+\)", formula):
        formula, extras["trials"] = found[1] + formula[found.end() :], found[2]
    elif case["weights"]:
        extras["weights"] = case["weights"]
    data = gn.datasets.load(case["data"].removesuffix(".csv"))
    fit = gn.GLM.from_formula(formula, data, family_of(case), case["link"], **extras).fit()
    assert fit.coef.to_numpy() == pytest.approx(numbers(case["coef"]), 1e-6, 1e-8, nan_ok=True)


def test_separation_in_the_endometrial_data():
    case = REAL["endometrial"]
    with pytest.warns(gn.FitWarning, match=r"NV → \+inf"):
        fit = gn.GLM.from_formula(
            case["formula"], gn.datasets.load("endometrial"), "binomial"
        ).fit()
    want = np.nan_to_num(numbers(case["limit_coef"]), nan=np.inf)
    assert fit.coef.to_numpy() == pytest.approx(want, rel=1e-7)
    assert fit.deviance == pytest.approx(case["limit_deviance"], rel=1e-10)
    assert fit.se.drop("NV").tolist() == pytest.approx(np.delete(case["r_se"], 1), rel=1e-5)
    assert np.isnan(fit.se["NV"])


def test_the_boundary_maximum_in_the_crab_data():
    case = REAL["crabs_boundary"]
    with pytest.warns(gn.FitWarning, match="boundary.* row 13"):
        fit = gn.GLM.from_formula(
            case["formula"], gn.datasets.load("crabs"), "poisson", "identity"
        ).fit()
    assert fit.coef.tolist() == pytest.approx(case["coef"], rel=1e-7)
    assert fit.multipliers == {case["row_with_zero_mean"] - 1: pytest.approx(case["multiplier"])}
    assert fit.se.isna().all() and fit.mean[13] == 0


@pytest.mark.parametrize("case", REAL["indefinite_at_null_fit"], ids=lambda case: case["id"])
def test_real_indefinite_hessians(case):
    (recorded,) = (c.values[0] for c in cases("fits.jsonl") if c.id == case["id"])
    point = model_of(recorded).at(case["start"])
    ratios = np.linalg.eigvals(np.linalg.solve(point.expected, point.observed))
    assert sorted(ratios) == pytest.approx(sorted(case["eigenvalues"]), rel=1e-6)
    trace = gn.iterate(model_of(recorded), case["start"], gn.safeguarded, gn.armijo)
    assert trace.steps[0].signs == (-1, 1, 1)
    assert trace.beta == pytest.approx(recorded["coef"], rel=1e-6)
