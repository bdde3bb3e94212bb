"""Points, directions, step rules and traces."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from problems import KINDS, simulate

import glmnotes as gn
from glmnotes.fit.steps import Move

R = sp.Rational
DOWNHILL = gn.GLM(np.eye(2), [10, 0], link="log")
TWO_COINS = gn.GLM([[1, 0], [1, 1]], [1, 0], "binomial", "identity")
DIRECTIONS = [gn.newton, gn.scoring, lambda p: gn.shifted(p, 9), lambda p: gn.clipped(p, 0.5)]


def test_the_four_directions_exactly():
    point = DOWNHILL.exactly_at([0, 0])
    slopes = [point.slope(direction(point)) for direction in DIRECTIONS]
    assert slopes == [R(-77, 8), 82, R(892, 11), 162 + R(1, 2)]


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "gamma", gn.tweedie(1.5)])
@pytest.mark.parametrize("link", ["identity", "log", "logit", "probit", "cloglog", "sqrt"])
def test_floats_agree_with_exact_arithmetic(family, link):
    model = gn.GLM(
        [[1, 0], [1, 1], [1, 2]], [0.2, 0.9, 0.5], family, link, [1, 2, 0.5], [0, 0.1, 0]
    )
    beta = [-0.9 if link == "log" else 0.3, 0.1]
    point, exact = model.at(beta, dispersion=2), model.exactly_at(beta, dispersion=2)
    assert not exact.score.atoms(sp.Float)
    for name in ("mean", "score", "observed", "expected", "loglik"):
        want = np.array(sp.N(getattr(exact, name)), dtype=float)
        assert np.ravel(getattr(point, name)) == pytest.approx(want.ravel(), rel=1e-11)


def test_clipping_a_full_matrix_agrees_in_both_arithmetics():
    exact = gn.clipped(TWO_COINS.exactly_at([0.4, 0]), 3)
    J, U = 25 / 36 * np.array([[13, 4], [4, 4]]), np.array([5 / 6, -5 / 3])
    least = 25 / 72 * (17 - np.sqrt(145))
    v = np.array([J[0, 1], least - J[0, 0]])
    want = np.linalg.solve(J + (3 - least) * np.outer(v, v) / (v @ v), U)
    assert gn.clipped(TWO_COINS.at([0.4, 0]), 3) == pytest.approx([float(x) for x in exact])
    assert [float(x) for x in exact] == pytest.approx(want)


def test_weights_offset_and_dispersion_enter_as_the_book_says():
    a = sp.Symbol("a", real=True)
    point = gn.GLM([[2]], [3], "poisson", weights=[5], offset=[1]).exactly_at([a], dispersion=4)
    assert sp.expand(point.score[0] - R(5, 4) * 2 * (3 - sp.exp(2 * a + 1))) == 0
    assert sp.expand(point.expected[0] - R(5, 4) * 4 * sp.exp(2 * a + 1)) == 0


def test_a_row_of_no_weight_has_a_mean_but_no_say():
    model = gn.GLM([[1], [-1]], [2, 5], "poisson", "identity", weights=[1, 0])
    assert model.at([4]).mean.tolist() == [4, -4]
    assert model.at([4]).score[0] == float(model.exactly_at([4]).score[0]) == -0.5


@pytest.mark.parametrize("at", ["at", "exactly_at"])
def test_errors_use_the_books_words(at):
    with pytest.raises(gn.InvalidMean, match=r"Invalid mean: row 1 .* mean -0.2, .* from 0 to 1"):
        getattr(TWO_COINS, at)([0.8, -1])
    with pytest.raises(gn.InvalidMean, match="row 0 .* not finite"):
        getattr(TWO_COINS, at)([0, 0.5])
    with pytest.raises(gn.InvalidMean, match="row 1"):  # the two sides of the pole
        getattr(gn.GLM([[1], [-1]], [1, -1], link="inverse"), at)([1])
    with pytest.raises(ValueError, match="Mismatched shapes.*which has 2"):
        getattr(TWO_COINS, at)([0.4])
    with pytest.raises(ValueError, match="Mismatched shapes: the direction"):
        getattr(TWO_COINS, at)([0.4, 0]).slope([1, 2, 3])
    with pytest.raises(gn.SingularMatrix, match="observed information is singular"):
        gn.newton(getattr(gn.GLM(np.eye(2), [2, 0], link="log"), at)([0, 0]))
    with pytest.raises(gn.SingularMatrix, match="expected information is singular"):
        gn.scoring(getattr(gn.GLM([[1, 3], [2, 6]], [1, 2]), at)([0, 0]))
    with pytest.raises(gn.SingularMatrix, match="expected information is infinite"):
        gn.scoring(getattr(TWO_COINS, at)([1, -1]))
    with pytest.raises(gn.SingularMatrix, match="shifted"):
        gn.shifted(getattr(DOWNHILL, at)([0, 0]), 8)
    with pytest.raises(ValueError, match="delta must be positive"):
        gn.clipped(getattr(DOWNHILL, at)([0, 0]), 0)


def test_text_is_never_evaluated():
    with pytest.raises(ValueError, match="finite number or a SymPy expression"):
        DOWNHILL.exactly_at(["1/2", 0])


def test_a_trace_records_slope_signs_and_rejected_trials():
    step = gn.iterate(DOWNHILL, [0, 0], gn.scoring, gn.halving).steps[0]
    assert (step.slope, step.signs, step.length, step.loglik) == (82, (-1, 1), 0.25, -41)
    assert [trial.length for trial in step.rejected] == [1, 0.5]
    assert step.rejected[0].loglik == pytest.approx(-((10 - np.exp(9)) ** 2 + np.exp(-2)) / 2)


def test_each_way_for_an_iteration_to_end():
    assert gn.iterate(DOWNHILL, [0, 0]).outcome == "stuck"
    assert gn.iterate(TWO_COINS, [0.4, 0], step=gn.full_step).outcome == "invalid"
    assert gn.iterate(gn.GLM(np.eye(2), [2, 0], link="log"), [0, 0]).outcome == "singular"
    assert gn.iterate(DOWNHILL, [0, 0], gn.scoring, max_steps=3).outcome == "unfinished"
    assert gn.iterate(gn.GLM([[1]], [3], "poisson"), [0]).beta == pytest.approx(np.log(3), 1e-14)


def test_a_slope_of_zero_under_indefinite_curvature_is_not_convergence():
    model = gn.GLM(np.eye(2), [3.5, -4], link="log")
    assert model.exactly_at([0, 0]).slope(gn.newton(model.exactly_at([0, 0]))) == 0
    assert len(gn.iterate(model, [0, 0], step=gn.full_step).steps) > 0


def test_armijo_refuses_a_rise_that_halving_accepts():
    point = gn.GLM([[1]], [1]).at([0])
    overshoot = np.array([1.99999])  # the log-likelihood is symmetric about 1
    assert (gn.halving(point, overshoot).length, gn.armijo(point, overshoot).length) == (1, 0.5)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from(list(KINDS)), st.integers(0, 10**6))
@pytest.mark.filterwarnings("ignore::glmnotes.FitWarning")
def test_a_safeguarded_climb_never_descends(kind, seed):
    trace = gn.GLM(**simulate(kind, seed, n=20)).fit().trace
    heights = trace.logliks
    assert (np.diff(heights) >= -1e-9 * (1 + abs(heights[1:]))).all()


@pytest.mark.parametrize("family", ["poisson", "binomial"])
def test_exact_steps_at_ordinary_decimals(family):
    model = gn.GLM([[1, 0], [1, 1], [1, 2]], [0, 1, 1], family, offset=np.log([2, 1, 1]))
    exact = gn.newton(model.exactly_at([0.1234, 0.5678]))
    assert [float(x) for x in exact] == pytest.approx(gn.newton(model.at([0.1234, 0.5678])))
    with pytest.raises(gn.SingularMatrix):
        gn.newton(gn.GLM([[1, 2], [2, 4]], [0, 1], family).exactly_at([0.1234, 0.5678]))


def test_the_safeguarded_direction_is_newtons_or_else_scorings():
    for at in (DOWNHILL.at, DOWNHILL.exactly_at):
        indefinite, definite = at([0, 0]), at([2, 0])
        assert list(gn.safeguarded(indefinite)) == list(gn.scoring(indefinite))
        assert list(gn.safeguarded(definite)) == list(gn.newton(definite))
        assert list(gn.newton(definite)) != list(gn.scoring(definite))


def test_the_safeguarded_direction_stops_at_an_edge_that_newtons_crosses():
    point = TWO_COINS.at([0.4, 0])
    assert point.beta + gn.newton(point) == pytest.approx([0.8, -1])  # a mean of -0.2
    assert TWO_COINS.at(point.beta + gn.safeguarded(point)).mean[1] == 0


@pytest.mark.parametrize("p", [3, 49, 130])
def test_newtons_direction_in_many_columns(p):
    rng = np.random.default_rng(p)
    X = rng.normal(size=(3 * p, p)) * np.geomspace(1e-3, 1e3, p)
    y = rng.normal(size=3 * p)
    assert gn.newton(gn.GLM(X, y).at(np.zeros(p))) == pytest.approx(np.linalg.lstsq(X, y)[0])


def test_the_safeguarded_direction_climbs_where_scoring_has_none():
    model = gn.GLM(np.ones((2, 2)), [1, 5], "poisson")
    assert gn.iterate(model, [0, 0], gn.scoring).outcome == "singular"
    assert gn.iterate(model, [0, 0], gn.safeguarded).beta.sum() == pytest.approx(np.log(3))


@pytest.mark.parametrize("units", [1e-20, 1, 1e20])
def test_a_straight_slope_with_no_curvature_is_not_convergence(units):
    model = gn.GLM(np.ones((3, 1)), units * np.array([1, 2, 6]), "gamma", "log")
    trace = gn.iterate(model, [45 + np.log(units)], gn.scoring, gn.armijo)
    assert trace.converged
    assert np.exp(trace.beta) / units == pytest.approx([3])


@pytest.mark.parametrize("weight", [1e-20, 1, 1e20])
@pytest.mark.parametrize(("family", "best"), [("binomial", 0), ("poisson", np.log(0.5))])
def test_a_clipped_climb_from_a_far_tail_reaches_the_maximum(family, best, weight):
    model = gn.GLM(np.ones((2, 1)), [0, 1], family, weights=[weight, weight])
    trace = gn.iterate(model, [-50], lambda p: gn.clipped(p, weight), gn.armijo, max_steps=200)
    assert trace.converged
    assert trace.beta == pytest.approx([best], abs=1e-7)


@pytest.mark.parametrize("rule", [gn.full_step, gn.halving, gn.armijo])
def test_a_step_rule_refuses_an_exact_point(rule):
    point = DOWNHILL.exactly_at([0, 0])
    with pytest.raises(ValueError, match="works in floats"):
        rule(point, gn.scoring(point))


@pytest.mark.parametrize(("family", "link"), [("binomial", "probit"), ("gamma", "cloglog")])
def test_exact_arithmetic_on_many_distinct_rows_agrees_with_floats(family, link):
    rng = np.random.default_rng(0)
    X = np.c_[np.ones(90), rng.integers(-9, 9, (90, 5)) / 10]
    X[0, 1:] = 0  # so that one linear predictor is zero
    y = rng.integers(2, size=90) if family == "binomial" else rng.integers(1, 9, 90) / 10
    model = gn.GLM(X, y, family, link, weights=rng.integers(3, size=90) / 2)
    beta = [0, 0.1, -0.2, 0.3, 0.05, 0.7]
    point, exact = model.at(beta), model.exactly_at(beta)
    assert not exact.observed.atoms(sp.Float)
    assert float(exact.observed[1, 2]) == pytest.approx(point.observed[1, 2], rel=1e-10)
    assert float(exact.score[3]) == pytest.approx(point.score[3], rel=1e-10)


def test_a_direction_too_short_to_move_has_not_converged():
    model = gn.GLM([[1, 1], [1, 2], [1, 3]], [1, 3, 7], "poisson")
    trace = gn.iterate(model, [0, 0], lambda point: gn.shifted(point, 1e30))
    assert trace.outcome == "stuck"
    assert "converged" not in str(trace).lower()


def test_a_symbolic_matrix_with_roots_in_it_is_not_taken_for_singular():
    a, b = sp.symbols("a b")
    model = gn.GLM([[1, 0], [1, -2], [1, -3]], [1, 2, 3], "inverse_gaussian")
    direction = gn.scoring(model.exactly_at([a, b])).subs({a: 1, b: R(1, 4)})
    assert [float(d) for d in direction] == pytest.approx(gn.scoring(model.at([1, 0.25])))


def test_a_step_rule_of_ones_own_may_give_up_without_a_trial():
    trace = gn.iterate(DOWNHILL, [0, 0], step=lambda point, direction: Move(None, 0.0))
    assert trace.outcome == "stuck" and list(trace.beta) == [0, 0]


@pytest.mark.parametrize(("limit", "steps"), [(-1, 0), (0, 0), (1.5, 2)])
def test_any_limit_on_the_steps_ends_the_loop(limit, steps):
    trace = gn.iterate(DOWNHILL, [0, 0], gn.safeguarded, max_steps=limit)
    assert (trace.outcome, len(trace.steps)) == ("unfinished", steps)


def test_an_exact_point_on_an_edge_can_be_shown():
    point = gn.GLM([1], [0], gn.tweedie(1.5), "identity").exactly_at([0])
    assert "J = oo" in repr(point) and "I = oo" in repr(point)
