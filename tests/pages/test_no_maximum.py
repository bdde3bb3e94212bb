"""The worked values of "When there is no maximum", against R 4.5.3 and hand arithmetic."""

import json
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import glmnotes as gn

CUT_OFF = stats.chi2.ppf(0.95, 1)
ROOT = Path(__file__).parents[2]
ANSWERS = {
    "ex-nomax-pencil": "2",
    "ex-nomax-walls": "(0, -1)",
    "ex-nomax-zero": "2 exp(-k)",
    "ex-nomax-coverage": "3.8415/(2*356)",
}
EDITS = {
    "HG ~ NV + PI + EH": "HG ~ EH + NV",
    "max_steps=20": "max_steps=8",
    "threshold = 25": "threshold = 20",
    "Dark + GoodSpine": "Dark",
    "[[1, -1], [1, 1]]": "[[1, 1], [1, 3]]",
}


def fitted(model):
    with pytest.warns(gn.FitWarning):
        return model.fit()


@pytest.fixture(scope="module")
def tumours():
    return gn.GLM.from_formula("HG ~ NV + PI + EH", gn.datasets.load("endometrial"), "binomial")


def test_the_limit_under_separation(tumours):
    fit = fitted(tumours)
    assert fit.verdict == "infinite"
    assert_allclose(fit.coef, [4.304517783, np.inf, -0.042183403, -2.902605614], rtol=1e-7)
    assert fit.deviance == pytest.approx(55.393260357)


def test_irls_gains_one_a_step(tumours):
    path = gn.iterate(tumours, np.zeros(4), gn.scoring, gn.full_step, max_steps=20).path
    assert_allclose(path[-1] - path[-2], [0, 1, 0, 0], atol=1e-5)


def test_the_interval_and_the_test_agree_with_a_direct_profile(tumours):
    def deviance(nv):
        def at(others):
            eta = tumours.X @ np.insert(others, 1, nv)
            return 2 * (np.logaddexp(0, eta) - tumours.y * eta).sum()

        return optimize.minimize(at, np.zeros(3), jac="3-point").fun

    fit = fitted(tumours)
    lower, upper = fit.confint().loc["NV"]
    without = gn.GLM(tumours.X[:, [0, 2, 3]], tumours.y, "binomial").fit()
    assert upper == np.inf
    assert deviance(lower) - 55.393260357 == pytest.approx(CUT_OFF, abs=1e-5)
    assert gn.anova(without, fit).statistic == pytest.approx(deviance(0) - 55.393260357)


def test_what_the_page_says_of_other_programs():
    r = json.loads((ROOT / "tests/recorded/programs/convergence.json").read_text())
    assert r["nv_converged"] and r["ships_converged"] and not r["nv_warnings"]
    assert r["trees_warnings"] == ["glm.fit: fitted probabilities numerically 0 or 1 occurred"]
    assert "glm.fit: algorithm stopped at boundary value" in r["crabs_warnings"]
    assert r["crabs_deviance"] == pytest.approx(551.133894941)
    assert np.isfinite(r["crabs_errors"]).all()
    peers = json.loads((ROOT / "tests/recorded/programs/convergence_peers.json").read_text())
    assert not peers["warnings"]


def test_the_pages_maximal_ray_moves_every_row_that_any_ray_moves():
    page = json.loads((ROOT / "book/indefinite-hessians/no-maximum.ipynb").read_text("utf-8"))
    names = {"np": np, "optimize": optimize}
    for cell in page["cells"]:
        source = "".join(cell["source"])
        if source.startswith(("def find_ray", "def moved")):
            exec(source.rpartition("\n\n\n")[0], names)
    rng, not_maximal = np.random.default_rng(0), 0
    for _ in range(15):
        X, signs = np.c_[np.ones(6), rng.integers(-2, 3, (6, 2))], rng.choice([-1, 1], 6)
        A = signs[:, None] * X
        # A row can move if some direction moves it by 1, and no row the wrong way.
        programs = (
            optimize.linprog(np.zeros(3), -A, -wanted, bounds=(None, None)) for wanted in np.eye(6)
        )
        can_move = [program.success for program in programs]
        assert list(A @ names["maximal_ray"](X, signs) > 1e-7) == can_move
        not_maximal += list(A @ names["find_ray"](X, signs) > 1e-7) != can_move
    assert not_maximal


def test_the_trees_overlap_in_each_column_but_are_completely_separated():
    trees = gn.datasets.load("trees")
    large = trees["Volume"] > 25
    assert ((trees["Girth"] + 0.1 * trees["Height"] > 20.55) == large).all()
    for column in ("Girth", "Height"):
        assert trees[column][~large].max() > trees[column][large].min()


def test_a_sign_that_is_not_sure_is_undetermined():
    assert_allclose(fitted(gn.GLM([[1, -1], [1, 1]], [0, 1], "binomial")).coef, [np.nan, np.inf])
    ships = gn.datasets.load("ships").query("type == 'D'")
    model = gn.GLM.from_formula("incidents ~ C(year)", ships, "poisson", offset="log(service)")
    assert_allclose(fitted(model).coef, [-np.inf, np.nan, np.inf, np.inf])


def test_the_ships_rates_are_incidents_over_service():
    ships = gn.datasets.load("ships").query("type == 'D'")
    formula = "incidents ~ 0 + C(year)"
    fit = fitted(gn.GLM.from_formula(formula, ships, "poisson", offset="log(service)"))
    assert_allclose(np.exp(fit.coef), [0, 0, 13 / 1557, 4 / 2051])
    assert_allclose(np.exp(fit.confint()["upper"][:2]), CUT_OFF / 2 / np.array([356, 480]), 1e-5)


def test_ten_and_zero():
    pair = gn.GLM(np.eye(2), [10, 0], "gaussian", "log")
    point = pair.exactly_at([sp.log(10), -3])
    assert list(gn.newton(point)) == [0, -sp.S.Half]
    assert list(gn.scoring(point)) == [0, -1]
    assert_allclose(fitted(pair).coef, [np.log(10), -np.inf])


def test_a_normal_fit_can_give_up_on_a_positive_response():
    # The derivative in the shared mean is -4 - 2 mu, which is negative at every positive mean.
    assert list(fitted(gn.GLM([[1], [1]], [-5, 1], "gaussian", "log")).coef) == [-np.inf]


def test_the_crabs_interval_agrees_with_a_constrained_search():
    formula = "Satellites ~ I(Width - 21) + Dark + GoodSpine"
    model = gn.GLM.from_formula(formula, gn.datasets.load("crabs"), "poisson", "identity")
    X, y = np.delete(model.X, 2, axis=1), model.y

    def least_deviance(dark):
        def deviance(others):
            mean = np.maximum(X @ others + dark * model.X[:, 2], 1e-12)
            return 2 * special.kl_div(y, mean).sum()

        walls = optimize.LinearConstraint(X, -dark * model.X[:, 2])
        return optimize.minimize(deviance, [2, 0.5, 0], constraints=walls, tol=1e-9).fun

    for end in fitted(model).confint().loc["Dark[T.yes]"]:
        assert least_deviance(end) - 551.133894941 == pytest.approx(CUT_OFF, abs=1e-3)


def test_the_crabs_multiplier_is_the_price_of_the_wall():
    formula = "Satellites ~ I(Width - 21) + Dark + GoodSpine"
    model = gn.GLM.from_formula(formula, gn.datasets.load("crabs"), "poisson", "identity")
    fit = fitted(model)
    assert_allclose(fit.coef, [0.577698244, 0.484192190, -0.625747708, 0.048049464], rtol=1e-6)
    assert fit.multipliers == pytest.approx({13: 1.01020666})
    held = gn.GLM((model.X - model.X[13])[:, 1:], model.y, "poisson", "identity", offset=1e-4)
    assert (fit.loglik - held.fit().loglik) / 1e-4 == pytest.approx(1.0102, abs=1e-3)


def test_two_walls():
    fit = fitted(gn.GLM([[1, 0], [1, 1]], [1, 0], "binomial", "identity"))
    assert_allclose(fit.coef, [1, -1])
    assert fit.multipliers == pytest.approx({0: 1, 1: 1})


def test_the_trees_are_separated_at_40_but_not_at_30():
    trees = gn.datasets.load("trees")
    X, volume = np.c_[np.ones(31), trees["Girth"]], trees["Volume"].to_numpy()
    assert gn.GLM(X, volume > 30, "binomial", "probit").fit().coef[1] == pytest.approx(1.247, 1e-3)
    assert fitted(gn.GLM(X, volume > 40, "binomial", "probit")).verdict == "infinite"


def test_the_narrowest_crab():
    crabs = gn.datasets.load("crabs")
    assert crabs["Width"].idxmin() == 13
    assert list(crabs.loc[13]) == [0, 21, "yes", "yes"]


@pytest.mark.parametrize(
    ("c", "intercept"), [(0, -np.inf), (2, -np.inf), (2.5, np.nan), (3, np.inf), (5, np.inf)]
)
def test_ex_nomax_origin(c, intercept):
    # The intercept is the predictor at x = c, and a maximal ray crosses zero between 2 and 3.
    X = np.c_[np.ones(4), np.arange(1, 5) - c]
    assert_allclose(fitted(gn.GLM(X, [0, 0, 1, 1], "binomial")).coef, [intercept, np.inf])


def test_ex_nomax_upper(tumours):
    X, y = tumours.X, tumours.y
    fit = fitted(gn.GLM(X, y, "binomial", "log"))
    mean = np.exp(X @ fit.coef)
    active = np.flatnonzero(mean > 1 - 1e-9)
    assert list(active) == [25, 70, 76]
    score = X[y == 1].sum(axis=0) - X[y == 0].T @ (mean[y == 0] / (1 - mean[y == 0]))
    multipliers, misfit = optimize.nnls(X[active].T, score)  # an upper wall reverses the sign
    assert misfit < 1e-6
    assert fit.multipliers == pytest.approx(dict(zip(active, multipliers, strict=True)))
