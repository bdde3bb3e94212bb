"""The worked values of "Estimating the variance", by direct NumPy and from R."""

import numpy as np
import pytest

import glmnotes as gn

PLAYERS = gn.datasets.load("hitters").dropna()
OTHERS = PLAYERS[~PLAYERS.Player.isin(["Mike Schmidt", "Terry Kennedy"])]


def local_line(x, y, at, h):
    return np.polyfit(x - at, y, 1, w=np.exp(-((x - at) ** 2) / (4 * h**2)))[1]


def test_both_negative_variances():
    x, y = OTHERS.Years.to_numpy(), OTHERS.Salary.to_numpy()
    squares = (y - [local_line(x, y, at, 3.1) for at in x]) ** 2
    moments = local_line(x, y**2, 1, 3.1) - local_line(x, y, 1, 3.1) ** 2
    for method, direct, quoted in [
        ("moments", moments, -84938),
        ("residuals", local_line(x, squares, 1, 3.1), -18296),
    ]:
        assert gn.smooth_variance(x, y, 3.1, method).variance(1) == pytest.approx(direct)
        assert round(direct) == quoted


def test_a_slope_is_taken_for_noise():
    x = np.tile([0, 1, 2], 4)
    assert gn.smooth_variance(x, x, 1e3, "moments").variance(0) == pytest.approx(-1 / 3, rel=1e-4)
    x = np.arange(101)
    assert gn.smooth_variance(x, 3 * x, 2, "moments").variance(50) == pytest.approx(3**2 * 2**2)


@pytest.mark.parametrize(
    ("rows", "from_r", "holds_two"), [(PLAYERS, 0.607, False), (OTHERS, 2.415, True)]
)
def test_power_is_near_that_of_another_method(rows, from_r, holds_two):
    fit = gn.GLM.from_formula("Salary ~ bs(Years, df=4)", rows, "gamma", "log").fit()
    power = gn.variance_power(fit)
    assert power.estimate == pytest.approx(from_r, abs=0.1)
    assert (power.interval[0] < 2 < power.interval[1]) == holds_two


def test_crash_variance_agrees_with_the_raw_stretches():
    crash = gn.datasets.load("mcycle")
    curve = gn.smooth_variance(crash.times, crash.accel)
    for low, high in [(2, 12), (31, 39), (44, 58)]:
        stretch = crash[crash.times.between(low, high)]
        assert 2 / 3 < curve.variance(stretch.times).mean() / stretch.accel.var() < 3 / 2


@pytest.mark.parametrize(("rows", "from_r"), [(PLAYERS, [-0.116, 2.551]), (OTHERS, [2.128, 2.687])])
def test_bootstrap_interval_is_near_that_of_another_method(rows, from_r):
    model = gn.GLM.from_formula("Salary ~ bs(Years, df=4)", rows)
    draws = np.random.default_rng(1).integers(len(rows), size=(120, len(rows)))
    fits = (gn.GLM(model.X[i], model.y[i], "gamma", "log").fit() for i in draws)
    powers = [gn.variance_power(fit).estimate for fit in fits]
    assert np.quantile(powers, [0.025, 0.975]) == pytest.approx(from_r, abs=0.3)
