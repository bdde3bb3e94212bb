"""Clustered and HC3 errors, score tests, shapes and Firth's fits, against answers from R."""

import numpy as np
import pytest
from test_recorded import cases, numbers

import glmnotes as gn

pytestmark = pytest.mark.filterwarnings("error")


def recorded(key):
    return pytest.mark.parametrize(
        "case", [c for c in cases("remedies.jsonl") if key in c.values[0]]
    )


def model(case, columns=None):
    family = gn.negative_binomial() if "shape" in case else case["family"]
    X, y, weights, offset = (numbers(case[key]) for key in ("X", "y", "weights", "offset"))
    return gn.GLM(X[:, :columns], y, family, case["link"], weights, offset)


@recorded("cluster")
def test_clustered_and_hc3_errors(case):
    fit = model(case).fit()
    clustered = fit.standard_errors("sandwich", cluster=case["cluster"])
    assert clustered == pytest.approx(case["se_cluster"], rel=1e-5)
    assert fit.standard_errors("HC3") == pytest.approx(case["se_hc3"], rel=1e-5)


@recorded("score_test")
def test_score_statistics(case):
    fits = model(case, case["score_test"]["smaller_columns"]).fit(), model(case).fit()
    want = case["score_test"]["statistic"]
    assert gn.anova(*fits, test="score").statistic == pytest.approx(want, rel=1e-5)


@recorded("shape")
def test_estimated_shapes(case):
    fit = model(case).fit()
    for key in ("coef", "se", "shape", "aic"):
        assert getattr(fit, key) == pytest.approx(case[key], rel=1e-5)
    assert fit.shape_se == pytest.approx(case["shape_se"], rel=1e-3)


@recorded("firth")
def test_firths_fits(case):
    fit, want = gn.firth(model(case)), case["firth"]
    got = np.c_[fit.coef, fit.se, fit.confint()]
    errors = (got - np.c_[want["coef"], want["se"], want["confint"]]) / fit.se[:, None]
    assert abs(errors).max() < 1e-4
