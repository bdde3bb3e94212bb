"""The worked values of "Saddles and trust regions", against hand arithmetic, NumPy, SciPy and R."""

import ast
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import sympy as sp
from scipy.optimize import brentq, minimize_scalar

import glmnotes as gn
from glmnotes.fit.steps import Move

ROOT = Path(__file__).parents[2]
X = np.c_[np.ones(5), [-2, 0, 0, 0, 2]]
MODEL = gn.GLM(X, [10, 1, 1, 1, 10], "gaussian", "log")
PEAK = np.log(3) * np.array([1, 0.5])  # the means are 1, 3, 3, 3 and 9
ANSWERS = {
    "ex-saddles-ends": "8 (2a + 3)(6 - a)/25",
    "ex-saddles-escape": "27/23",
    "ex-saddles-count": "G M^2/(kappa (1 - kappa) delta varepsilon^2)",
    "ex-saddles-hard": "7/2",
    "ex-saddles-pivot": "200",
}
EDITS = {
    "[-2, 0, 0, 0, 2], [10, 1, 1, 1, 10]": "[-2, -1, 0, 0, 1, 2], [8, 2, 1, 1, 1.5, 11]",
    "start = [1, 0]": "start = [0.5, 0.2]",
    'y, "gaussian"': 'y, "poisson"',
    "radius=0.5": "radius=3",
    "sp.log(3)": "sp.log(6)",
    "delta=1)": "delta=0.1)",
}


@pytest.fixture(scope="module")
def page():
    """The functions and the class that the chapter builds."""
    notebook = (ROOT / "book/indefinite-hessians/saddles.ipynb").read_text(encoding="utf-8")
    names = {"np": np, "sp": sp, "gn": gn, "brentq": brentq, "Move": Move}
    for cell in json.loads(notebook)["cells"]:
        if cell["cell_type"] == "code" and not cell["metadata"].get("tags"):
            for statement in ast.parse("".join(cell["source"])).body:
                if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                    exec(ast.unparse(statement), names)
    return SimpleNamespace(**names)


def test_the_climb_ends_on_the_saddle_where_r_does():
    trace = gn.iterate(MODEL, [1, 0], gn.safeguarded, gn.armijo)
    end, mean = MODEL.at(trace.beta), 23 / 5
    in_r = json.loads((ROOT / "tests/recorded/programs/saddles.json").read_text(encoding="utf-8"))
    assert trace.converged and in_r["converged"]
    assert end.mean == pytest.approx(in_r["means"])
    assert end.mean == pytest.approx([mean] * 5)
    by_hand = np.diag([5 * mean**2, 8 * mean * (2 * mean - 10)])
    assert end.observed == pytest.approx(by_hand, abs=1e-8)


def test_the_fitter_finds_a_peak():
    with pytest.warns(gn.FitWarning, match="equally high"):
        fit = MODEL.fit()
    assert abs(fit.coef) == pytest.approx(PEAK)
    assert fit.deviance == pytest.approx(9**2 + 3 * 2**2 + 1)


def test_a_step_of_negative_curvature_leads_to_a_peak(page):
    saddle = MODEL.at([np.log(4.6), 0])
    move = gn.halving(saddle, page.least_axis(saddle)[1])
    assert move.point.beta == pytest.approx([np.log(4.6), 1 / 4])
    assert gn.iterate(MODEL, move.point.beta, gn.safeguarded, gn.armijo).beta == pytest.approx(PEAK)


def test_a_climb_leaves_the_saddle_at_the_stated_rate():
    path = gn.iterate(MODEL, [np.log(4.6), 1e-4], gn.safeguarded, gn.armijo).path
    assert path[1:11, 1] / path[:10, 1] == pytest.approx([27 / 23] * 10, rel=1e-4)


@pytest.mark.parametrize("radius", [0.02, 0.3, 1.5])
@pytest.mark.parametrize("beta", [(1.1, 0.2), (1, 0), (np.log(4.6), 0), (1.1, 0.6), (0, 0.3)])
def test_no_move_on_a_grid_beats_the_best_within_the_region(page, beta, radius):
    point = MODEL.at(beta)
    lengths, angles = np.meshgrid(np.linspace(0, radius, 60), np.linspace(0, 2 * np.pi, 721))
    moves = np.stack([lengths * np.cos(angles), lengths * np.sin(angles)], axis=-1)
    gains = moves @ point.score - (moves @ point.observed * moves).sum(axis=-1) / 2
    d, tau = page.best_within(point, radius)
    assert np.linalg.norm(d) <= radius * (1 + 1e-8)
    assert page.predicted(point, d) >= gains.max() - 1e-6
    assert point.observed @ d + tau * d == pytest.approx(point.score, abs=1e-5)


@pytest.mark.parametrize("radius", [0.01, 0.5, 20])
def test_the_trust_region_passes_the_saddle(page, radius):
    method = page.TrustRegion(radius)
    trace = gn.iterate(MODEL, [1, 0], method.direction, method.step)
    assert trace.converged
    assert abs(trace.beta) == pytest.approx(PEAK)


def test_raising_the_pivots_changes_only_a_diagonal_that_needs_it(page):
    for square in np.random.default_rng(0).integers(-5, 6, (10, 4, 4)):
        J, definite = sp.Matrix(square + square.T), sp.Matrix(square @ square.T) + sp.eye(4)
        B = page.raised(J, 1)
        assert B.is_positive_definite and (B - J).is_diagonal()
        assert page.raised(definite, 1) == definite


@pytest.mark.parametrize("a", [4, 6, 10, 25])
def test_ex_saddles_borderline(a):
    y = np.array([a, 1, 1, 1, a])
    model = gn.GLM(X, y, "gaussian", "log")

    def profile(tilt):
        c = np.cosh(2 * tilt)
        return ((2 * a * c + 3) ** 2 / (4 * c**2 + 1) - y @ y) / 2

    for tilt in (0.1, 0.7):
        best = minimize_scalar(lambda b, tilt=tilt: -model.at([b, tilt]).loglik)
        assert -best.fun == pytest.approx(profile(tilt))
    # The peaks have c = a/6. At a = 6 they merge, and the flat fit is still a strict maximum.
    tilts = np.linspace(0, 2, 2001)
    peak = np.arccosh(max(a / 6, 1)) / 2
    assert tilts[profile(tilts).argmax()] == pytest.approx(peak, abs=1e-3)


def test_ex_saddles_trees(page):
    trees = gn.datasets.load("trees")
    wasted = []
    for covariates, radius in [("Girth + Height", 1), ("scale(Girth) + scale(Height)", 0.005)]:
        model = gn.GLM.from_formula(f"Volume ~ {covariates}", trees, "gaussian", "inverse")
        method = page.TrustRegion(radius)
        trace = gn.iterate(model, [1 / model.y.mean(), 0, 0], method.direction, method.step)
        assert trace.beta == pytest.approx(np.array(model.fit().coef), rel=1e-6)
        wasted.append(next(k for k, step in enumerate(trace.steps) if step.length))
    assert wasted == [5, 0]  # five quarterings bring the radius to 0.001, the coefficients' scale
