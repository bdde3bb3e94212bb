"""The judge in problems.py accepts known answers, and refuses wrong ones of each verdict."""

from types import SimpleNamespace

import numpy as np
import pytest
from problems import KINDS, deviance, fault, mirrored, simulate

import glmnotes as gn

INF, NAN, LOG = np.inf, np.nan, np.log
GROUPS = np.repeat(np.eye(3), 2, axis=0)  # three groups of two rows, with a coefficient for each


def problem(y, family, link, X=GROUPS):
    y, X = np.array(y, dtype=float), np.array(X, dtype=float)
    extras = {"weights": np.ones(len(y)), "offset": np.zeros(len(y))}
    return {"X": X, "y": y, "family": family, "link": link} | extras


def judged(problem, verdict, levels, **changes):
    """The judge's word on a fit that gives each group these predictors."""
    eta = np.array(changes.get("eta", np.repeat(levels, 2)))
    negative = problem["link"] == "inverse" and (eta < 0).all()
    there = deviance(mirrored(problem), -eta) if negative else deviance(problem, eta)
    honest = {"verdict": verdict, "coef": np.array(levels), "eta": eta, "deviance": there}
    fit = SimpleNamespace(**honest | changes)
    return fault(problem, fit, np.random.default_rng(0))


COUNTS = problem([1, 3, 4, 6, 7, 9], "poisson", "log")
EDGE = problem([0, 0, 4, 6, 7, 9], "poisson", "identity")
ZERO_CELL = problem([0, 0, 4, 6, 7, 9], "poisson", "log")
SQUARES = problem([-1, -2, 4, 6, 7, 9], "gaussian", "log")
NEGATIVE = problem([-1, -3, -4, -6, -7, -9], "gaussian", "inverse")
RIGHT = [
    (COUNTS, "interior", LOG([2, 5, 8])),
    (EDGE, "boundary", [0, 5, 8]),
    (ZERO_CELL, "infinite", [-INF, LOG(5), LOG(8)]),
    (SQUARES, "infinite", [-INF, LOG(5), LOG(8)]),
    (NEGATIVE, "interior", [-1 / 2, -1 / 5, -1 / 8]),
]


@pytest.mark.parametrize(("case", "verdict", "levels"), RIGHT)
def test_only_the_right_verdict_is_accepted(case, verdict, levels):
    assert judged(case, verdict, levels) is None
    for other in {"interior", "boundary", "infinite"} - {verdict}:
        assert judged(case, other, levels) == f"verdict should be {verdict}"


@pytest.mark.parametrize(("case", "verdict", "levels"), RIGHT)
def test_a_fit_short_of_the_maximum_is_refused(case, verdict, levels):
    assert "can fall" in judged(case, verdict, np.multiply(levels, [1, 1, 1.01]))


@pytest.mark.parametrize(("case", "verdict", "levels"), RIGHT)
def test_misreported_numbers_are_refused(case, verdict, levels):
    for wrong in (0.123, INF, NAN):
        assert judged(case, verdict, levels, deviance=wrong) == "deviance"
        assert judged(case, verdict, levels, coef=np.r_[levels[:2], wrong]) == "coefficients"


def test_predictors_outside_the_model_are_refused():
    saturated = [-INF, -INF, *LOG([4, 6, 7, 9])]
    assert "no coefficients" in judged(ZERO_CELL, "infinite", RIGHT[2][2], eta=saturated)
    half_a_cell = problem([0, 2, 4, 6, 7, 9], "poisson", "log")
    eta = [-INF, *LOG([2, 5, 5, 8, 8])]
    assert "no coefficients" in judged(half_a_cell, "infinite", RIGHT[2][2], eta=eta)


def test_a_missed_ray_is_refused():
    assert judged(ZERO_CELL, "interior", [-40, LOG(5), LOG(8)]) == "a ray was missed"
    two_cells = problem([0, 0, 0, 0, 7, 9], "poisson", "log")
    assert judged(two_cells, "infinite", [-INF, -40, LOG(8)]) == "a ray was missed"


def test_a_ray_that_gives_up_rows_for_nothing_is_refused():
    assert "can fall" in judged(SQUARES, "infinite", [-INF, -INF, LOG(8)])
    assert "can fall" in judged(SQUARES, "infinite", [-INF, -INF, -INF])


def test_an_edge_that_does_not_bind_is_refused():
    line = problem([0, 6, 5, 4, 3, 2], "poisson", "identity", np.c_[np.ones(6), range(6)])
    slope = 20 / 15  # the best line through the origin
    assert "can fall" in judged(line, "boundary", [0, slope], eta=slope * np.arange(6))


def test_the_worse_side_of_a_pole_is_refused():
    assert "can fall" in judged(NEGATIVE, "infinite", [INF, INF, INF])


def test_complete_separation_leaves_no_finite_coefficient():
    parted = problem([0, 0, 1, 1], "binomial", "logit", np.c_[np.ones(4), range(4)])
    eta = [-INF, -INF, INF, INF]
    assert judged(parted, "infinite", [-INF, INF], eta=eta) is None
    assert judged(parted, "infinite", [-30, INF], eta=eta) == "coefficients"


@pytest.mark.filterwarnings("ignore::glmnotes.FitWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_fits_to_the_wrong_weights_are_refused(kind):
    """Such a fit is consistent in every way, and has any verdict, but is not the maximum."""
    for seed in range(5):
        case, rng = simulate(kind, seed), np.random.default_rng(seed)
        wrong = gn.GLM(**case | {"weights": rng.lognormal(size=len(case["y"]))}).fit()
        claimed = deviance(case, wrong.eta)
        if gn.GLM(**case).fit().deviance < 0.999 * claimed < INF:
            fit = SimpleNamespace(verdict=wrong.verdict, eta=wrong.eta, coef=wrong.coef)
            fit.deviance = claimed
            assert "can fall" in fault(case, fit, rng), seed
