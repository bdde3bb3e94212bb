"""Factors kept as level codes give what their dense columns give, and are never made dense."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from threadpoolctl import threadpool_limits

import glmnotes as gn
from glmnotes.model.design import Dense
from glmnotes.search.programs import checked_nnls

pytestmark = pytest.mark.filterwarnings("ignore")


def table(n, levels, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 2)), columns=["x", "z"])
    for name, count in zip("abc", levels, strict=False):
        shares = 1 / np.sqrt(np.arange(1, count + 1))
        data[name] = pd.Categorical(rng.choice(count, n, p=shares / shares.sum()))
    data["y"] = rng.poisson(np.exp(0.3 * data.x + np.sin(data.a.cat.codes.astype(float)) / 2))
    return data.assign(school=rng.integers(50, size=n), w=rng.integers(0, 4, n))


@pytest.mark.parametrize(
    "terms",
    [
        *("a + b + c", "0 + a", "x + a * b + c", "a * x + b:z + c:x", "c * b * x", "0 + a:x:z"),
        *("C(a, Sum) + C(b, Poly):c + x", "b * poly(x, 2) + I(z > 0):c"),
    ],
)
def test_every_product_is_that_of_the_dense_array(terms):
    data = table(12_000, [25, 4, 3])
    X = gn.GLM.from_formula(f"y ~ {terms}", data).design
    rng, dense = np.random.default_rng(1), Dense(X.dense())
    assert not isinstance(X, Dense)
    rows, columns = rng.random(X.shape[0]) < 0.3, rng.random(X.shape[1]) < 0.7
    for got, want in [
        (X, dense),
        (X.rows(rows).columns(columns), dense.rows(rows).columns(columns)),
    ]:
        n, p = want.shape
        v, M, usual = rng.normal(size=n), rng.normal(size=(p, p)), want.dense()[0]
        np.testing.assert_allclose(got @ M[0], want @ M[0], atol=1e-9)
        np.testing.assert_allclose(got @ M[:, :2], want @ M[:, :2], atol=1e-9)
        np.testing.assert_allclose(got.T @ v, want.T @ v, atol=1e-9)
        np.testing.assert_allclose(got.gram(v), want.gram(v), atol=1e-9)
        np.testing.assert_allclose(got.quadratic_forms(M), want.quadratic_forms(M), atol=1e-9)
        assert np.array_equal(got.counts_unlike(usual), want.counts_unlike(usual))


def with_accident(data, accident):
    if accident == "an empty cell":
        return data[(data.a != 2) | (data.b != 1)]
    if accident == "nested factors":
        return data.assign(c=pd.Categorical(data.a.cat.codes % 3))
    if accident.startswith("only zeros"):
        return data.assign(y=data.y.where(data.a != (0 if "baseline" in accident else 7), 0))
    return data


@pytest.mark.parametrize("family", ["poisson", "binomial"])
@pytest.mark.parametrize(
    "accident", ["none", "an empty cell", "nested factors", "only zeros", "only zeros at baseline"]
)
def test_a_fit_is_that_of_the_dense_array(accident, family):
    data = with_accident(table(15_000, [36, 3, 3]), accident)
    y = data.y if family == "poisson" else data.y > 0
    coded = gn.GLM.from_formula("y ~ x + a * b + c", data.assign(y=y), family, weights="w").fit()
    X = pd.DataFrame(coded.model.X, data.index, coded.model.names)
    dense = gn.GLM(X, y, family, weights=data.w).fit()
    assert (coded.verdict == "infinite") == ("zeros" in accident) and coded.verdict == dense.verdict
    assert coded.aliased == dense.aliased
    assert bool(coded.aliased) == (accident in ("an empty cell", "nested factors"))
    for result in (
        lambda fit, new: fit.coef,
        lambda fit, new: fit.se,
        lambda fit, new: fit.leverage,
        lambda fit, new: fit.standard_errors("HC3"),
        lambda fit, new: fit.standard_errors(cluster=data.school),
        lambda fit, new: fit.predict(new, level=0.9),
    ):
        np.testing.assert_allclose(result(coded, data), result(dense, X), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("accident", ["none", "nested factors", "only zeros"])
@pytest.mark.parametrize(
    ("terms", "centred"),
    [
        ("a * year + c", "a * t + c"),
        ("a + c + year + I(year**2)", "a + c + t + I(t**2)"),
        ("a + c + year + I(year**2) + I(3 * year - 7)", "a + c + t + I(t**2) + I(3 * t)"),
    ],
)
def test_a_year_gives_the_fit_that_it_gives_when_centred(terms, centred, accident):
    data = with_accident(table(10_000, [60, 3, 3]), accident)
    data = data.assign(t=data.school / 10, year=2000 + data.school / 10)
    got, want = (gn.GLM.from_formula(f"y ~ {t}", data, "poisson").fit() for t in (terms, centred))
    assert (got.verdict, got.rank, len(got.aliased)) == (want.verdict, want.rank, len(want.aliased))
    np.testing.assert_allclose(got.leverage, want.leverage, rtol=1e-4)
    np.testing.assert_allclose(*(f.predict(data[:300], level=0.9) for f in (got, want)), rtol=1e-4)


@pytest.mark.parametrize("accident", ["none", "nested factors", "only zeros", "a year squared"])
@threadpool_limits.wrap(limits=1)  # each further thread holds one more block, whatever the rows
def test_an_analysis_needs_far_less_memory_than_the_dense_array(accident):
    data = with_accident(table(100_000, [300, 3, 3]), accident)
    gn.GLM.from_formula("y ~ x + b", data[:100], "poisson").fit()  # imports are not the fit's
    x = "I(x + 2000) + I((x + 2000)**2)" if "year" in accident else "x"
    tracemalloc.start()
    fit = gn.GLM.from_formula(f"y ~ {x} + a + c", data, "poisson").fit()
    results = [fit.se, fit.leverage, fit.standard_errors(cluster="school")]
    results.append(fit.predict(data, level=0.9))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(data) * len(fit.coef) * 8 / 4


@pytest.mark.parametrize("seed", range(3))
def test_a_slope_for_each_level_is_separated_just_where_the_responses_do_not_overlap(seed):
    rng = np.random.default_rng(seed)
    n, shares = 8000, np.arange(1, 61) ** -1.5
    g, x = rng.choice(60, n, p=shares / shares.sum()), rng.normal(size=n)
    y = rng.logistic(size=n) < 2 * rng.normal(size=60)[g] + 2 * x
    data = pd.DataFrame({"y": y, "x": x, "g": pd.Categorical(g)})
    fit = gn.GLM.from_formula("y ~ x * g", data, "binomial").fit()
    for level in np.unique(g):
        ones, zeros = x[(g == level) & y], x[(g == level) & ~y]
        both = len(ones) and len(zeros)
        overlap = both and ones.min() < zeros.max() and zeros.min() < ones.max()
        assert (np.isfinite(fit.maximum.eta[g == level]) == bool(overlap)).all()


def test_a_wrong_projection_from_scipy_is_noticed(monkeypatch):
    # Its real failures are rare, and turn on rounding in problems of some hundreds of rows.
    monkeypatch.setattr("scipy.optimize.nnls", lambda A, b, maxiter: (np.ones(A.shape[1]), 0.0))
    rng = np.random.default_rng(0)
    pairs = [rng.normal(size=(rng.integers(2, 7), 2)) + [1, 0] for _ in range(30)]
    A = scipy.linalg.block_diag(*pairs) @ np.linalg.qr(rng.normal(size=(60, 60)))[0]
    for _ in range(5):
        target = A[rng.integers(len(A), size=2)].sum(axis=0)  # so it lies in the cone
        shares = checked_nnls(A, target)
        assert shares.min() >= 0
        np.testing.assert_allclose(shares @ A, target, atol=1e-8)
