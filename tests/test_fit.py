"""Fresh hard problems, invariances, degenerate data and large data."""

import pickle
import subprocess
import sys
import tracemalloc
from itertools import combinations

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import KINDS, MEANS, basis, deviance, fault, simulate
from scipy import integrate, optimize

import glmnotes as gn
from glmnotes.search.ascent import Climb
from glmnotes.search.verdict import checked

pytestmark = pytest.mark.filterwarnings("error", "ignore::glmnotes.FitWarning")
problems = st.builds(simulate, st.sampled_from(list(KINDS)), st.integers(0, 10**6))
seeded = settings(max_examples=40, derandomize=True, deadline=None)
LINE = np.c_[np.ones(6), np.arange(6)]


def fitted(problem, **changes):
    return gn.GLM(**problem | changes).fit()


@pytest.mark.parametrize("seed", range(1000, 1008))
@pytest.mark.parametrize("kind", KINDS)
def test_an_independent_judge_finds_nothing_better(kind, seed):
    problem = simulate(kind, seed)
    assert fault(problem, fitted(problem), np.random.default_rng(seed)) is None


def test_the_judge_can_tell_a_wrong_answer():
    problem = simulate("skewed-gamma", 0)
    wrong = fitted(problem, weights=np.arange(1, len(problem["y"]) + 1))
    wrong.deviance = deviance(problem, wrong.eta)
    assert "can fall" in fault(problem, wrong, np.random.default_rng(0))


def same(a, b, factor=1):
    assert a.verdict == b.verdict
    assert b.deviance == pytest.approx(factor * a.deviance, rel=1e-7, abs=1e-12 * factor)


@seeded
@given(problems, st.integers(-12, 12))
def test_rescaling_a_column_rescales_only_its_coefficient(problem, power):
    scale = np.r_[1, 10.0**power, np.ones(problem["X"].shape[1] - 2)]
    a, b = fitted(problem), fitted(problem, X=problem["X"] * scale)
    same(a, b)
    if a.verdict == "interior":
        assert b.coef * scale / a.se == pytest.approx(a.coef / a.se, rel=1e-8, abs=1e-5)
        assert b.se * scale == pytest.approx(a.se, rel=1e-5)


@seeded
@given(problems.filter(lambda p: p["family"] != "binomial"), st.integers(-12, 12))
def test_rescaling_y_rescales_the_means(problem, power):
    c, problem["offset"] = 10.0**power, None
    a, b = fitted(problem), fitted(problem, y=problem["y"] * c)
    xi = ["gaussian", "poisson", "gamma", "inverse_gaussian"].index(problem["family"])
    same(a, b, c ** (2 - xi))
    assert b.mean / c == pytest.approx(a.mean, rel=1e-5, abs=1e-7 * a.mean.mean())


@seeded
@given(problems, st.randoms())
def test_reordering_rows_changes_nothing(problem, random):
    order = random.sample(range(len(problem["y"])), len(problem["y"]))
    a = fitted(problem)
    b = fitted(problem, **{key: problem[key][order] for key in ("X", "y", "weights", "offset")})
    same(a, b)
    if a.verdict == "interior":
        assert b.leverage == pytest.approx(a.leverage[order], abs=1e-5)


@seeded
@given(problems, st.sampled_from([0, 0.3]))
def test_splitting_a_row_or_adding_one_of_no_weight(problem, share):
    more = {key: np.r_[problem[key], problem[key][:1]] for key in ("X", "y", "weights", "offset")}
    more["weights"][[0, -1]] *= 1 - share, share
    if not share:
        more["X"][-1] *= -50  # its mean need not even be valid
    a, b = fitted(problem), fitted(more | {key: problem[key] for key in ("family", "link")})
    same(a, b)
    assert b.df_residual == a.df_residual + bool(share)
    if a.verdict == "interior":
        assert b.se / np.sqrt(b.dispersion) == pytest.approx(a.se / np.sqrt(a.dispersion), 1e-5)
        assert share or (b.aic, b.leverage[-1]) == (pytest.approx(a.aic), 0)


@pytest.mark.parametrize(
    ("family", "link", "y", "verdict", "mean"),
    [
        ("poisson", "log", 0, "infinite", 0),
        ("poisson", "identity", 0, "boundary", 0),
        ("poisson", "sqrt", 0, "boundary", 0),
        ("poisson", "inverse", 0, "infinite", 0),
        ("poisson", "log", 3, "interior", 3),
        ("binomial", "logit", 0, "infinite", 0),
        ("binomial", "cauchit", 1, "infinite", 1),
        ("binomial", "log", 1, "boundary", 1),
        ("binomial", "identity", 1, "boundary", 1),
        ("binomial", "probit", 0.5, "interior", 0.5),
        ("gaussian", "identity", 0, "interior", 0),
        ("gaussian", "identity", 1e9 + 0.1, "interior", 1e9 + 0.1),
        ("gaussian", "log", 0, "infinite", 0),
        ("gaussian", "log", -2, "infinite", 0),
        ("gaussian", "log", 1.0001, "interior", 1.0001),
        ("gaussian", "sqrt", -2, "boundary", 0),
        ("gaussian", "sqrt", 0, "boundary", 0),
        ("gaussian", "inverse", -2, "interior", -2),
        ("gamma", "inverse", 0.7, "interior", 0.7),
        ("inverse_gaussian", "log", 0.7, "interior", 0.7),
        (gn.tweedie(1.5), "identity", 0, "boundary", 0),
        (gn.tweedie(1.5), "log", 0, "infinite", 0),
        (gn.negative_binomial(2), "identity", 0, "boundary", 0),
        (gn.quasi(lambda mu: mu**2 * (1 - mu) ** 2), "logit", 0, "infinite", 0),
        (gn.quasi(lambda mu: mu + mu**1.5), "log", 0, "infinite", 0),
    ],
    ids=str,
)
def test_a_constant_response(family, link, y, verdict, mean):
    fit = gn.GLM(LINE, np.full(6, y), family, link).fit()
    assert (fit.verdict, fit.mean) == (verdict, pytest.approx(np.full(6, mean), rel=1e-9))
    assert verdict in str(fit) and str(fit.explain())


def test_more_columns_than_rows():
    with pytest.warns(gn.FitWarning, match="Aliased.*: x2, x3"):
        fit = gn.GLM([[1, 2, 3, 4], [1, 0, 5, 2]], [3, 7], "poisson").fit()
    assert (fit.aliased, fit.df_residual, fit.mean) == ([2, 3], 0, pytest.approx([3, 7]))


def test_no_columns_leaves_the_offset():
    for X in (np.empty((2, 0)), np.zeros((2, 1))):
        fit = gn.GLM(X, [1, 4], offset=[2, 2]).fit()
        assert fit.deviance == fit.null_deviance == 5 and "interior" in str(fit)


def test_no_valid_mean_is_an_error():
    with pytest.raises(gn.NoMaximum, match="No coefficients give every row a valid mean"):
        gn.GLM([[1], [-1]], [1, 2], "gamma", "identity").fit()


def test_an_unbounded_quasi_likelihood_is_an_error():
    with pytest.raises(gn.NoMaximum, match="unbounded"):
        gn.GLM(np.eye(2), [0, 1], gn.quasi(lambda mu: mu**2), "identity").fit()


def test_a_row_that_must_have_mean_zero():
    fit = gn.GLM([[0], [1], [2]], [0, 1, 5], "poisson", "identity").fit()
    assert (fit.verdict, fit.coef[0], list(fit.multipliers)) == ("boundary", pytest.approx(2), [0])


def test_a_ridge_is_followed_to_the_boundary():
    """The counts fix the mean at x = 1, and any slope through it fits equally well."""
    fit = gn.GLM(LINE[:3], [0, 6, 0], "poisson", "identity").fit()
    assert (fit.verdict, fit.mean[1]) == ("boundary", pytest.approx(2))


def test_least_squares_gives_up_on_a_cell_whose_average_is_negative():
    fit = gn.GLM([[1, 0], [1, 0], [1, 1], [1, 1]], [2, 4, -3, 1], link="log").fit()
    assert (fit.verdict, fit.deviance) == ("infinite", pytest.approx(12))
    assert fit.coef == pytest.approx([np.log(3), -np.inf])


def test_a_ray_and_a_boundary_together():
    X = [[1, 0, 0], [1, 1, 0], [1, 2, 0], [1, 1, 1]]
    fit = gn.GLM(X, [2, 6, 10, 0], "binomial", "log", trials=10).fit()
    assert (fit.verdict, fit.coef[2], list(fit.multipliers)) == ("infinite", -np.inf, [2])


def test_the_highest_of_several_maxima_by_brute_force():
    x, y = np.r_[np.ones(12), 100], np.r_[np.ones(12), 0]
    with pytest.warns(gn.FitWarning, match="more than one local maximum"):
        fit = gn.GLM(x, y, "binomial", "cauchit").fit()
    p = MEANS["cauchit"](np.outer(np.linspace(-5, 20, 250001), x))
    assert fit.deviance == pytest.approx(-2 * np.log(np.where(y, p, 1 - p)).sum(1).max())


@pytest.mark.parametrize("V", [lambda m: m + m**1.5, lambda m: sp.exp(m / 9), lambda m: 1 + m**2])
def test_any_variance_solves_its_estimating_equation(V):
    y = np.array([0, 2, 1, 5, 4, 11])
    fit, V = gn.GLM(LINE, y, gn.quasi(V), "log").fit(), sp.lambdify(t := sp.Symbol("t"), V(t))
    mu = fit.mean
    assert LINE.T @ ((y - mu) * mu / V(mu)) == pytest.approx([0, 0], abs=1e-7)
    parts = [
        integrate.quad(lambda t, v=v: (v - t) / V(t), m, v)[0] for m, v in zip(mu, y, strict=True)
    ]
    assert (fit.deviance, fit.loglik, fit.aic) == (pytest.approx(2 * sum(parts)), None, None)


def test_a_polynomial_in_raw_years_is_not_called_aliased():
    year = np.arange(1990, 2021.0)
    y = np.round(20 + 10 * np.sin(year))
    raw, centred = (gn.GLM(np.vander(x, 4, True), y, "poisson").fit() for x in (year, year - 2005))
    assert (raw.coef[3], raw.se[3]) == pytest.approx((centred.coef[3], centred.se[3]), rel=1e-6)


def large(kind, n=120_000):
    rng = np.random.default_rng(3)
    X = np.c_[np.ones(n), rng.normal(size=(n, 4)), np.arange(n) % 9000 == 5]
    eta = X @ [-7 * (kind == "rare"), 0.5, -0.3, 0.2, 0, 1]
    y = X[:, 1] > X[:, 2] if kind == "separated" else rng.random(n) < MEANS["logit"](eta)
    y[[5, 9005]] = y[[5, 9005]] if kind == "separated" else [0, 1]
    return X, y * (1 - X[:, 5] * (kind == "zero cell"))


@pytest.mark.parametrize("kind", ["plain", "rare", "sorted", "Fortran"])
def test_a_large_fit_is_the_maximum_for_all_the_rows(kind):
    X, y = large(kind)
    order = np.argsort(y) if kind == "sorted" else slice(None)
    fit = gn.GLM(np.asarray(X[order], order="CF"[kind == "Fortran"]), y[order], "binomial").fit()
    mu = MEANS["logit"](X @ fit.coef)
    covariance = np.linalg.inv(X.T @ (X * (mu * (1 - mu))[:, None]))
    assert covariance @ X.T @ (y - mu) / fit.se == pytest.approx(np.zeros(6), abs=5e-5)
    assert fit.covariance() == pytest.approx(covariance, rel=1e-8)
    assert fit.leverage.sum() == pytest.approx(6)


def test_rays_in_large_data():
    assert gn.GLM(*large("separated"), "binomial").fit().deviance == 0
    coef = gn.GLM(*large("zero cell"), "binomial").fit().coef
    assert coef[5] == -np.inf and np.isfinite(coef[:5]).all()


def test_a_large_fit_does_not_copy_its_design():
    X = np.random.default_rng(0).normal(size=(400_000, 40))
    tracemalloc.start()
    assert np.isfinite(gn.GLM(X, X[:, 0] > X[::-1, 0], "binomial").fit().se).all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes * 0.75


def test_a_fit_can_be_sent_to_another_process():
    data = gn.datasets.load("beetles")
    fit = gn.GLM.from_formula("killed ~ dose", data, "binomial", "probit", trials="n").fit()
    assert pickle.loads(pickle.dumps(fit)).predict(data).equals(fit.predict(data))


def test_importing_and_fitting_arrays_load_neither_pandas_nor_matplotlib():
    code = (
        "import sys, glmnotes as gn;"
        "str(gn.GLM([[1], [2]], [1, 3], 'poisson').fit());"
        "assert not {'pandas', 'matplotlib', 'formulaic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_sample_does_not_hide_a_maximum_that_two_rows_make():
    rng = np.random.default_rng(3)
    x = rng.normal(size=6000)
    y = rng.gamma(2, np.exp(0.1 * x) / 2)
    y[[x.argmin(), x.argmax()]] = rng.uniform(20, 300, 2)
    rival = ((y - np.exp(-643.1 - 192.9 * x)) ** 2).sum()
    assert gn.GLM(np.c_[x**0, x], y, link="log").fit().deviance <= rival < 25000


def test_a_start_is_found_under_a_huge_offset():
    fit = gn.GLM(np.ones(3), [1, 2, 3], "poisson", offset=[100, 2000, 500]).fit()
    assert fit.coef[0] == pytest.approx(np.log(6) - 2000)


def test_a_ray_under_a_link_with_a_floor():
    fit = gn.GLM(LINE, [1, 0, 0, 1, 1, 1], "binomial", lambda m: sp.log((m - 0.5) / (1 - m))).fit()
    assert (fit.verdict, fit.deviance) == ("infinite", pytest.approx(6 * np.log(2)))


def test_a_deviance_with_no_closed_form_diverges_when_it_should():
    for V, finite in [
        (lambda m: (m * (1 - m)) ** 1.5, True),
        (lambda m: (m * (1 - m)) ** 2.5, False),
    ]:
        fit = gn.GLM(np.ones(4), [0, 0.5, 0.5, 1], gn.quasi(V), "logit").fit()
        assert fit.deviance == pytest.approx(8 if finite else np.inf, rel=1e-6)


@pytest.mark.parametrize("family", ["poisson", "binomial"])
def test_every_empty_level_of_a_large_factor_is_found(family):
    rng = np.random.default_rng(0)
    level, y = rng.integers(60, size=3000), rng.random(3000) < 0.03
    coef = gn.GLM(np.eye(60)[level], y, family).fit().coef
    empty = np.bincount(level, y) == 0
    assert empty.sum() > 5 and (coef[empty] == -np.inf).all() and np.isfinite(coef[~empty]).all()


@pytest.mark.parametrize("shift", [0, 1e7])
def test_a_ray_beside_an_aliased_or_ill_scaled_column_leaves_the_other_coefficients_finite(shift):
    data = gn.datasets.load("endometrial")
    X = np.c_[np.ones(79), data.NV, data.PI + shift, data.EH, 3 * data.EH]
    fit, others = gn.GLM(X, data.HG.to_numpy(), "binomial").fit(), data.NV == 0
    want = gn.GLM(X[others][:, [0, 2, 3]], data.HG[others], "binomial").fit()
    assert fit.coef[1] == np.inf and np.isnan(fit.coef[4])
    assert fit.coef[[0, 2, 3]] == pytest.approx(want.coef)
    assert fit.se[[0, 2, 3]] == pytest.approx(want.se)
    assert fit.predict(X) == pytest.approx(fit.mean, abs=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_log_binomial_fits_that_no_constant_mean_can_start(seed):
    rng = np.random.default_rng(seed)
    X = np.c_[np.ones(25), rng.random((25, 2)) < 0.3]
    problem = {"X": X, "y": 1.0 * (rng.random(25) < 0.35), "family": "binomial", "link": "log"}
    problem |= {"weights": np.ones(25), "offset": 0.4 * rng.integers(0, 9, 25)}
    assert fault(problem, fitted(problem), rng) is None


@pytest.mark.parametrize("copies", [20, 1000])
@pytest.mark.parametrize("seed", [21221, 25349])
def test_copies_of_the_rows_do_not_hide_the_highest_maximum(seed, copies):
    problem = simulate("cauchit", seed)
    rows = {name: np.repeat(problem[name], copies, 0) for name in ("X", "y", "weights", "offset")}
    Z, rng = basis(problem), np.random.default_rng(0)
    least = min(
        optimize.minimize(lambda b: deviance(problem, Z @ b + problem["offset"]), start).fun
        for start in rng.normal(size=(25, 2)) * np.geomspace(1, 100, 25)[:, None]
    )
    assert fitted(problem | rows).deviance / copies == pytest.approx(least)


@pytest.mark.parametrize("shift", [1e7, 1e8, 1.7e9])
def test_a_timestamp_beside_a_ray_changes_only_the_intercept(shift):
    rng, rays = np.random.default_rng(0), 0
    for _ in range(60):
        X, y = np.c_[np.ones(10), rng.random((10, 3)) < 0.3, rng.integers(0, 9, 10)], rng.random(10)
        late = X + [0, 0, 0, 0, shift]
        want, got = (gn.GLM(design, y < 0.35, "poisson").fit() for design in (X, late))
        rays += want.verdict == "infinite"
        finite = np.isfinite(want.coef[1:])
        assert list(np.isfinite(got.coef[1:])) == list(finite)
        assert got.coef[1:][finite] == pytest.approx(want.coef[1:][finite], abs=1e-4)
        assert got.predict(late) == pytest.approx(want.mean, abs=1e-4)
    assert rays > 30


def test_complete_separation_in_many_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 60))
    y = X @ (beta := rng.normal(size=60)) > 0
    fit = gn.GLM(X, y, "binomial").fit()
    assert (fit.verdict, fit.deviance) == ("infinite", 0)
    sure = np.isinf(fit.coef)
    assert sure.sum() > 20 and (np.sign(fit.coef) == np.sign(beta))[sure].all()
    assert (fit.predict(X) == y).all()


def test_an_error_can_be_sent_back_from_another_process():
    model = gn.GLM(np.ones((2, 2)), [1, 2], "poisson", "identity")
    for mistake in (lambda: model.at([-1, 0]), lambda: gn.newton(model.at([1, 0]))):
        with pytest.raises((gn.InvalidMean, gn.SingularMatrix)) as caught:
            mistake()
        assert repr(pickle.loads(pickle.dumps(caught.value))) == repr(caught.value)


@pytest.mark.parametrize("n", [20, 30000])
def test_a_duration_is_aliased_with_its_two_timestamps(n):
    rng = np.random.default_rng(0)
    start, duration, y = rng.integers(100, size=n), rng.integers(30, size=n), rng.poisson(2, n)
    want = gn.GLM(np.c_[np.ones(n), start, start + duration], y, "poisson").fit()
    X = np.c_[np.ones(n), 1.7e9 + start, 1.7e9 + start + duration, duration]
    fit = gn.GLM(X, y, "poisson").fit()
    assert fit.aliased == [3] and fit.coef[1:3] == pytest.approx(want.coef[1:], abs=1e-6)


@pytest.mark.parametrize(
    ("kind", "seed", "n"),
    [
        ("cloglog", 22, 20000),  # the sample's fit overflows in a far row
        ("probit", 505, 7000),  # a ray that is a difference of large columns
    ],
)
def test_a_sample_that_misleads_is_overruled(kind, seed, n):
    problem = simulate(kind, seed, n)
    assert fault(problem, fitted(problem), np.random.default_rng(0)) is None


@pytest.mark.parametrize("link", ["sqrt", "identity"])
def test_one_positive_count_keeps_a_large_group_off_the_boundary(link):
    problem = simulate("sqrt-poisson", 331, 20000)
    y, group = problem["y"], problem["X"][:, 1].astype(int)
    fit = fitted(problem, link=link)
    assert y[group == 0].sum() == 1 and fit.verdict == "interior"
    assert fit.mean == pytest.approx((np.bincount(group, y) / np.bincount(group))[group])


def test_a_sample_does_not_hide_a_maximum_that_one_small_response_makes():
    problem = simulate("identity-gamma", 91, 20000)
    rival = problem["X"] @ [6.738313, 0.124967, 0.051077, 0.288638, -0.199776] + problem["offset"]
    assert fitted(problem).deviance <= deviance(problem, rival) < 245840


def test_a_large_fit_of_widely_scattered_counts_is_as_exact_as_its_errors_claim():
    rng = np.random.default_rng(0)
    X = np.c_[np.ones(20000), rng.normal(size=(20000, 3))]
    y = np.round(1e6 * rng.gamma(2, np.exp(0.3 * X[:, 1])))
    fit = gn.GLM(X, y, "poisson").fit()
    step = np.linalg.solve(X.T * fit.mean @ X, X.T @ (y - fit.mean))
    assert abs(step / fit.se).max() < 1e-4


@pytest.mark.parametrize("seed", range(4))
def test_a_group_of_outliers_does_not_hide_the_highest_maximum(seed):
    """Together they flatten the fit, yet none has much leverage and no residual is large."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=300)
    y = 3 * x + rng.standard_cauchy(300) > 0
    x[:24] = rng.normal(100, 20, 24) * rng.choice([-1, 1], 24)
    p = MEANS["cauchit"](np.outer(np.linspace(-1, 8, 3001), x))
    least = -2 * np.log(np.where(y, p, 1 - p)).sum(1).max()
    assert gn.GLM(x, y, "binomial", "cauchit").fit().deviance <= least + 1e-6


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_a_group_that_creeps_to_the_edge_is_put_on_it(scale):
    """The log-likelihood of a zero is -eta**4 / 2, so Newton's steps close a third of the gap."""
    group = np.arange(9) % 3
    y = scale * np.array([2, 0, 5, 3, 0, 1, 4, 0, 3])
    fit = gn.GLM(np.c_[np.ones(9), group == 1, group == 2], y, link="sqrt").fit()
    assert (fit.verdict, list(fit.multipliers)) == ("boundary", [1, 4, 7])
    assert fit.mean[:3] == pytest.approx(scale * np.array([3, 0, 3]))


def test_a_climb_that_converges_along_a_ray_is_not_taken_for_a_maximum():
    model = gn.GLM([[1, 0], [1, 0], [1, 1]], [1, 3, 0], "poisson")
    trace = gn.iterate(model, [0, 0])
    assert trace.converged and trace.beta[1] < -30
    assert checked(Climb(model.at(trace.beta), trace)) is None


def test_an_offset_does_not_send_the_start_towards_a_low_corner():
    """With V = μ^1.5 and nearly all zeros, each corner of the valid region can be a maximum."""
    rng = np.random.default_rng([124, 4])
    n = rng.choice([12, 20, 40])
    X = np.c_[np.ones(n), 2 * rng.random((n, 2))]
    y = rng.poisson(0.3 + X[:, 1] * rng.choice([0, 0.5, 1])) * 1.0
    offset = 3 * rng.random(n)
    triples = np.array(list(combinations(np.flatnonzero(y == 0), 3)))
    corners = np.linalg.solve(X[triples], -offset[triples][..., None])[..., 0]
    means = corners @ X.T + offset
    roots = np.sqrt(means[means.min(axis=1) > -1e-9].clip(1e-30))
    best_corner = (4 * (roots - np.sqrt(y)) ** 2 / roots).sum(axis=1).min()
    assert (
        gn.GLM(X, y, gn.tweedie(1.5), "identity", offset=offset).fit().deviance < best_corner + 1e-5
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_saturated_fit_with_an_empty_group_is_on_the_boundary(seed):
    """Every other row is fitted exactly, so the terms of the score are all rounding error."""
    rng = np.random.default_rng(seed)
    X = np.c_[np.ones(4), np.eye(4)[:, 1:]] * rng.uniform(0.5, 3, 4)
    y = np.r_[rng.random(3), 0]
    fit = gn.GLM(X, y, "binomial", "identity", weights=rng.integers(1, 30, 4)).fit()
    assert fit.verdict == "boundary" and fit.mean == pytest.approx(y)


def test_a_start_is_found_when_the_valid_coefficients_have_no_interior():
    fit = gn.GLM([[1, 0], [-2, 0], [0, 1]], [0, 0, 3], "poisson", "identity").fit()
    assert fit.coef == pytest.approx([0, 3])


@pytest.mark.parametrize("seed", [17, 50, 247])
def test_a_remote_group_that_no_diagnostic_shows_does_not_hide_the_maximum(seed):
    rng = np.random.default_rng(seed)
    x = np.r_[rng.normal(-10, 0.3, 22), rng.uniform(-2.5, 2.5, 260)]
    y = np.r_[rng.uniform(0.2, 0.3, 22), np.exp(rng.normal(-0.7 * x[22:] ** 2, 0.5))]
    # For each slope, the best intercept of an inverse Gaussian fit with the log link is explicit.
    shapes = np.exp(np.outer(np.linspace(-4, 4, 801), x))
    means = shapes * ((y / shapes**2).sum(axis=1) / (1 / shapes).sum(axis=1))[:, None]
    least = ((y / means - 1) ** 2 / y).sum(axis=1).min()
    X = np.c_[np.ones(len(x)), x, rng.normal(size=len(x))]  # the last column hides the lack of fit
    fit = gn.GLM(X, y, "inverse_gaussian", "log").fit()
    assert fit.deviance <= least


@pytest.mark.parametrize("code", [999_999_999_999, 1e14])
@pytest.mark.parametrize("seed", range(8))
def test_one_wild_entry_does_not_hide_separation(seed, code):
    rng = np.random.default_rng(seed)
    X = np.c_[np.ones(20), rng.normal(size=(20, 2))]
    X[0, 1] = code
    y = X @ [0.2, 1, 1] > 0
    fit = gn.GLM(X, y, "binomial").fit()
    assert (fit.verdict, fit.deviance, fit.mean.tolist()) == ("infinite", 0, y.tolist())
