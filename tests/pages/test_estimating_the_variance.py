"""The worked values of "Estimating the variance", by direct NumPy and from R."""

import numpy as np
import pytest
from scipy import stats

import glmnotes as gn

PLAYERS = gn.datasets.load("hitters").dropna()
OTHERS = PLAYERS[~PLAYERS.Player.isin(["Mike Schmidt", "Terry Kennedy"])]
ANSWERS = {
    "ex-smooth-normal": "1 - rho^2",
    "ex-smooth-slope": "b^2 h^2",
    "ex-smooth-second": "1/6",
    "ex-smooth-pseudo": "(t - 1) ln(mu)/2",
    "ex-smooth-bootstrap": f"{(261 / 263) ** 263:.4f}",
}
EDITS = {
    "3.1": "2",
    '"Mike Schmidt", ': "",
    '"mcycle"), 2.0': '"mcycle"), 1.2',
    "range(2)": "range(3)",
    "df=4": "df=5",
    "size=(200,": "size=(30,",
}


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
    draws = np.random.default_rng(1).integers(len(rows), size=(80, len(rows)))
    fits = (gn.GLM(model.X[i], model.y[i], "gamma", "log").fit() for i in draws)
    powers = [gn.variance_power(fit).estimate for fit in fits]
    assert np.quantile(powers, [0.025, 0.975]) == pytest.approx(from_r, abs=0.3)


def test_the_default_wins_the_simulation_on_fresh_data():
    rng, grid = np.random.default_rng(1), np.linspace(0, 1, 51)
    xs = rng.random((100, 150))
    sets = [(x, rng.normal(8 * x + 4 * np.sin(5 * x), np.sqrt(0.05 + 2 * x**2))) for x in xs]

    def error(*method):
        curves = [gn.smooth_variance(x, y, 0.05, *method).variance(grid) for x, y in sets]
        return np.median(abs(curves / (0.05 + 2 * grid**2) - 1))

    rivals = ("moments", True), ("residuals", True), ("residuals", False), ("differences", False)
    assert error() < min(error(*method) for method in rivals)


@pytest.mark.parametrize(("power", "law"), [(1, stats.poisson(3)), (2, stats.gamma(4, scale=2))])
def test_the_variance_of_the_excess(power, law):
    mean, variance = law.stats()
    mean_square = law.expect(
        lambda y: ((y - mean) ** 2 / variance - 1 - power * (y / mean - 1)) ** 2
    )
    assert mean_square == pytest.approx(2 + power * (power - 1) * variance / mean**2)


def test_ex_smooth_quine():
    quine, formula = gn.datasets.load("quine"), "Days ~ Eth + Sex + Age + Lrn"
    families = "quasipoisson", gn.quasi(lambda mu: mu**2)
    linear, square = (gn.GLM.from_formula(formula, quine, f, "log").fit() for f in families)
    lower, upper = gn.variance_power(linear).interval
    assert lower < 1 < 2 < upper
    assert abs(linear.coef - square.coef)["Eth[T.N]"] < linear.se["Eth[T.N]"] / 3
    assert linear.mean.max() < 6 * linear.mean.min()  # so the two sets of weights are alike


def test_ex_smooth_mended():
    years = PLAYERS.Player.map({"Mike Schmidt": 15, "Terry Kennedy": 6}).fillna(PLAYERS.Years)
    mended = PLAYERS.assign(Years=years)
    fit = gn.GLM.from_formula("Salary ~ bs(Years, df=4)", mended, "gamma", "log").fit()
    power = gn.variance_power(fit)
    assert power.estimate == pytest.approx(2.4, abs=0.1)
    assert 1 < power.interval[0] < 2 < power.interval[1]
