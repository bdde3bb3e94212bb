"""The worked values of "Why IRLS fails to converge", against R 4.5.3 and direct NumPy."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy
import sympy as sp
from numpy.testing import assert_allclose

import glmnotes as gn

RISK = "Deaths ~ C(AgeGroup) + C(Severity) + C(Delay) + C(Region)"
MALES = "Satellites ~ I(Width - 21) + Dark + GoodSpine"
RECORDED = Path(__file__).parents[1] / "recorded/programs"
ANSWERS = {
    "ex-irls-hidden": "(5/4, 1)",
    "ex-irls-damped": "2/(a + b)",
    "ex-irls-left": "rho^2/(1 - rho^2)",
    "ex-irls-more": "3.6",
}
EDITS = {
    "+ C(Delay) + C(Region)": "+ C(Region)",
    "round(5)": "round(3)",
    "Dark + GoodSpine": "Dark",
    "max_steps=16": "max_steps=7",
    '    "Newton with halving": (gn.newton, gn.halving),\n': "",
    '"cauchit"': '"logit"',
}


def crabs(formula, table):
    return gn.GLM.from_formula(formula, gn.datasets.load(table), "poisson", "identity")


@pytest.fixture(scope="module")
def heart():
    table = gn.datasets.load("heart")
    return gn.GLM.from_formula(RISK, table, "binomial", "log", trials="Patients").fit()


def test_rates_are_those_found_in_r(heart):
    assert heart.scoring_rate == pytest.approx(3.6022380533)
    assert crabs(MALES, "crabs_rep1").fit().scoring_rate == pytest.approx(1.1634270439)
    assert crabs("Satellites ~ Width", "crabs").fit().scoring_rate == pytest.approx(0.917557422)


def test_the_heart_maximum_repels_irls_at_its_rate(heart):
    trace = gn.iterate(heart.model, heart.coef.round(5), gn.scoring, gn.full_step)
    errors = np.linalg.norm(trace.path - np.asarray(heart.coef), axis=1)
    assert trace.outcome == "invalid"
    assert_allclose(errors[3:6] / errors[2:5], 3.602, rtol=0.02)


def test_one_survivor_supplies_three_quarters_of_the_worst_curvature(heart):
    table, X, mu = gn.datasets.load("heart"), heart.model.X, np.asarray(heart.mean)
    n, deaths = table["Patients"].to_numpy(), table["Deaths"].to_numpy()
    observed, expected = (n - deaths) * mu / (1 - mu) ** 2, n * mu / (1 - mu)
    ratios, vectors = scipy.linalg.eigh((X.T * observed) @ X, (X.T * expected) @ X)
    shares = observed * (X @ vectors[:, -1]) ** 2 / ratios[-1]
    assert ratios[-1] == pytest.approx(4.6022380533)
    assert (n[73], deaths[73]) == (1, 0)
    assert shares[73] == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize(("rows", "rate"), [([73], 2.70), ([71], 5.30), ([71, 73], 0.28)])
def test_the_rate_needs_both_survivors_gone(rows, rate):
    table = gn.datasets.load("heart").drop(rows)
    fit = gn.GLM.from_formula(RISK, table, "binomial", "log", trials="Patients").fit()
    X, n, deaths = fit.model.X, table["Patients"].to_numpy(), table["Deaths"].to_numpy()
    mu = np.exp(X @ fit.coef.to_numpy())
    assert_allclose(X.T @ ((deaths - n * mu) / (1 - mu)), 0, atol=1e-6)
    observed, expected = (n - deaths) * mu / (1 - mu) ** 2, n * mu / (1 - mu)
    ratios = scipy.linalg.eigvalsh((X.T * observed) @ X, (X.T * expected) @ X)
    assert abs(1 - ratios).max() == pytest.approx(rate, abs=0.005)


def test_the_two_survivors_are_alone_in_the_worst_corner(heart):
    corner = gn.datasets.load("heart").query("AgeGroup == 3 and Severity == 3 and Region == 3")
    assert list(corner.index) == [71, 73]
    assert corner[["Patients", "Deaths"]].sum().tolist() == [2, 0]
    assert heart.coef["C(Region)[T.3]"] > max(0, heart.coef["C(Region)[T.2]"])


def test_what_the_page_says_of_r_and_glum():
    r = json.loads((RECORDED / "convergence.json").read_text())
    assert r["heart_error"].startswith("no valid set of coefficients has been found")
    assert "glm.fit: algorithm did not converge" in r["heart_warnings"]
    assert r["heart_deviances"][0] > r["heart_deviances"][1]
    assert (r["timber_steps"], r["timber_converged"]) == ([4, 3, 1], [True] * 3)
    assert_allclose(r["timber_height"], [1.0876, 1.0876, 1.1297], atol=5e-5)
    peers = json.loads((RECORDED / "convergence_peers.json").read_text())
    assert (peers["glum_timber"], peers["glum_timber_steps"], peers["warnings"]) == ([0, 0], 0, [])


@pytest.mark.parametrize("near", [False, True])
def test_the_resample_alternates_between_the_deviances_that_r_prints(near):
    model = crabs(MALES, "crabs_rep1")
    start = model.fit().coef.round(2) if near else [1, 1, 1, 1]
    path = gn.iterate(model, start, gn.scoring, gn.full_step, max_steps=100).path
    y, means = model.y, path[-4:] @ model.X.T
    deviances = 2 * (scipy.special.xlogy(y, y / means) - y + means).sum(axis=1)
    assert_allclose(deviances, [673.1998, 691.0501] * 2, atol=1e-4)


def test_newton_squares_the_error_on_three_counts():
    counts = gn.GLM(np.ones((3, 1)), [1, 2, 6], "poisson", "identity")
    assert 4 + gn.newton(counts.exactly_at([4]))[0] == 3 - sp.Rational(1, 3)
    path = gn.iterate(counts, [4], gn.newton, gn.full_step).path
    assert_allclose(path[:4, 0] - 3, [1, -1 / 3, -1 / 27, -1 / 2187])


def test_the_map_of_starts_agrees_with_irls_written_out():
    table = gn.datasets.load("beetles")
    n, killed = table["n"].to_numpy(), table["killed"].to_numpy()
    X = np.c_[np.ones(8), table["dose"] - 1.8]
    model = gn.GLM(X, killed, "binomial", "cauchit", trials=n)
    starts = np.array([(a, b) for a in np.linspace(-3, 5, 17) for b in np.linspace(-20, 120, 15)])
    beta = starts
    for _ in range(25):
        eta = (beta @ X.T).clip(-1e6, 1e6)  # a run that has gone this far is lost
        mu, slope = 0.5 + np.arctan(eta) / np.pi, 1 / (np.pi * (1 + eta**2))
        A = slope / (mu * (1 - mu))
        information = np.einsum("si,ij,ik->sjk", n * A * slope, X, X)
        beta = beta + np.einsum(
            "sjk,sk->sj", np.linalg.pinv(information), A * (killed - n * mu) @ X
        )
    arrived = abs(beta[:, 1] - 43.526) < 1e-3
    ends = np.array([gn.iterate(model, s, gn.scoring, gn.full_step, 25).beta for s in starts[::4]])
    assert arrived.sum() == 96
    assert list(abs(ends[:, 1] - 43.526) < 1e-3) == list(arrived[::4])


@pytest.mark.parametrize("unit", [1, 1e3, 1e6])
def test_the_unit_of_volume_does_not_move_the_slopes(unit):
    trees = gn.datasets.load("trees")
    X = np.c_[np.ones(31), np.log(trees[["Girth", "Height"]])]
    fit = gn.GLM(X, trees["Volume"].to_numpy() / unit, "gaussian", "log").fit()
    assert_allclose(fit.coef[1:], [1.9969, 1.0876], atol=5e-5)


@pytest.mark.parametrize(("c", "attracts"), [(0.3, True), (1.7, True), (2.3, False)])
def test_ex_irls_dial(c, attracts):
    # At zero the score is (c - 1)(1 + 1 - 2) = 0, and J = 6c while I = 6.
    model = gn.GLM([[1], [1], [-2]], [c] * 3, "gamma", "log")
    top = model.at([0])
    assert [top.score[0], top.observed[0, 0], top.expected[0, 0]] == pytest.approx([0, 6 * c, 6])
    end = gn.iterate(model, [1e-3], gn.scoring, gn.full_step, max_steps=12).beta[0]
    assert (abs(end) < 1e-3) == attracts


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_ex_irls_links(link, heart):
    table = gn.datasets.load("heart")
    fit = gn.GLM.from_formula(RISK, table, "binomial", link, trials="Patients").fit()
    assert fit.scoring_rate < 0.2
    assert fit.deviance < heart.deviance - 20
    assert fit.mean.max() < heart.mean.max()
    assert gn.iterate(fit.model, fit.coef.round(1), gn.scoring, gn.full_step).converged
