"""The variance smoother, against R, known truths and changes that should not matter."""

import pickle

import numpy as np
import pytest

import glmnotes as gn

pytestmark = pytest.mark.filterwarnings("error")
# From R: data, bandwidth, x, then the mean and the variance by moments and by residuals, each
# with a local line and a local constant.
RECORDED = [
    ("hitters", 3.1, 1, [95.477826, 18132.8355, 126502.181, 73350.5145, 99012.1763]),
    ("hitters", 3.1, 13, [775.368573, 235649.199, 236440.767, 231599.651, 231239.623]),
    ("hitters", 3.1, 24, [641.060698, 17638.1932, 88042.3284, 4117.4184, 76204.7682]),
    ("trimmed", 3.1, 1, [33.3640508, -84938.2459, 91771.6773, -18296.4136, 55285.683]),
    ("trimmed", 3.1, 13, [775.377473, 235657.722, 236400.953, 231641.904, 231195.928]),
    ("trimmed", 3.1, 24, [641.060698, 17638.1932, 88042.3284, 4117.4609, 76204.7612]),
    ("mcycle", 1.5, 2.5, [-0.862418771, 0.944615721, 1.39378723, 0.82929222, 1.11445689]),
    ("mcycle", 1.5, 30, [24.5640816, 1102.6197, 1186.59678, 753.640122, 765.879467]),
    ("mcycle", 1.5, 57.5, [10.1062598, 4.46488311, 43.341323, -0.137349157, 20.8960998]),
]
GRID = np.linspace(0.02, 0.98, 49)


def sample(n, mean=np.sin, variance=np.exp):
    rng = np.random.default_rng(0)
    x = rng.random(n)
    return x, rng.normal(mean(x), variance(x) ** 0.5)


@pytest.mark.parametrize(("name", "h", "at", "expected"), RECORDED)
def test_textbook_methods_match_r(name, h, at, expected):
    data = gn.datasets.load("mcycle" if name == "mcycle" else "hitters").dropna()
    if name == "trimmed":
        data = data[~data.Player.isin(["Mike Schmidt", "Terry Kennedy"])]
    x, y = (data.times, data.accel) if name == "mcycle" else (data.Years, data.Salary)
    curves = [
        gn.smooth_variance(x, y, h, m, k) for m in ("moments", "residuals") for k in (True, False)
    ]
    found = [curves[0].mean(at), *(curve.variance(at) for curve in curves)]
    assert found == pytest.approx(expected, rel=1e-7)


def test_differences_by_hand():
    curve = gn.smooth_variance(np.arange(12), [0, 3] * 6, 2, "differences")
    assert curve.variance([0, 5.5]) == pytest.approx(4.5)


@pytest.mark.parametrize(
    ("mean", "variance", "error"),
    [
        (lambda x: 20 * np.sin(40 * x), lambda x: np.exp(2 * x), 0.08),
        (lambda x: x, lambda x: np.exp(1.5 * np.sin(18 * x)), 0.15),
        (lambda x: 1e6 * x, lambda x: (0.1 + x) ** 2, 0.12),
    ],
)
def test_default_finds_the_truth(mean, variance, error):
    curve = gn.smooth_variance(*sample(4000, mean, variance))
    assert np.mean(np.log(curve.variance(GRID) / variance(GRID)) ** 2) < error**2
    assert np.mean((curve.mean(GRID) - mean(GRID)) ** 2 / variance(GRID)) < 0.05


@pytest.mark.parametrize("method", ["ratios", "moments", "residuals", "differences"])
def test_origin_and_units_do_not_matter(method):
    x, y = sample(100)
    first = gn.smooth_variance(x, y, method=method)
    for a, b, c, d in [(1e9, 1, 1e9, 1), (0, 1e-20, 0, -1e30)]:
        curve = gn.smooth_variance(a + b * x, c + d * y, method=method)
        assert curve.variance(a + b * GRID) / d**2 == pytest.approx(first.variance(GRID), rel=1e-4)
        assert curve.bandwidth / b == pytest.approx(first.bandwidth, rel=1e-4)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: np.round(3 * x),
        lambda x: x + 1000 * (x > 0.5),
        lambda x: np.r_[x[3:], -1e4, 1e3, 1e9],
        lambda x: np.exp(12 * x),
    ],
)
def test_ties_gaps_and_outlying_x(spoil):
    x, y = sample(600, np.zeros_like, np.ones_like)
    x = spoil(x)
    at = np.r_[x, np.linspace(-2, 2, 99) * x.max()]
    assert abs(np.log(gn.smooth_variance(x, y).variance(at))).max() < 0.7


def test_a_few_rows_between_two_gaps_are_not_pooled_with_the_rest():
    rng = np.random.default_rng(0)
    x = np.r_[rng.random(10_000), 3 + rng.random(20) / 10, 6 + rng.random(10_000)]
    mean = np.where(abs(x - 3) < 1, 30, 0)
    curve = gn.smooth_variance(x, rng.normal(mean))
    assert abs(curve.mean(x) - mean).max() < 2
    assert abs(np.log(curve.variance(x))).max() < 0.3


def test_a_narrow_bandwidth_still_averages_enough_squares():
    x, y = sample(300)
    errors = np.log(gn.smooth_variance(x, y, 0.003).variance(x)) - x
    assert np.mean(errors**2) < 0.6**2


def test_heavy_tails_are_not_taken_for_changes_in_the_variance():
    rng, roughness = np.random.default_rng(0), []
    for x in rng.random((10, 300)):
        curve = gn.smooth_variance(x, rng.standard_t(3, 300))
        roughness.append(np.log(curve.variance(x)).std())
    assert np.median(roughness) < 0.25


def test_groups_keep_their_own_variances():
    x, sd = np.arange(5).repeat(200), np.array([1, 10, 1, 3, 1])
    y = 1000 * (x % 2) + sd[x] * np.tile([-1, 1], 500)
    assert gn.smooth_variance(x, y).variance(np.arange(5)) == pytest.approx(sd**2, rel=0.1)


@pytest.mark.parametrize(
    "y", [np.arange(60.0), np.r_[np.zeros(59), 1], np.r_[np.zeros(30), [1, 9] * 15]]
)
def test_positive_where_nothing_varies(y):
    variance = gn.smooth_variance(np.arange(60), y).variance(np.arange(-5, 65))
    assert ((variance > 0) & (variance < 100)).all()


def by_formula(x, y, h):
    """The "ratios" estimate at each row, as the book states it."""
    distance = abs(x - x[:, None])
    replicated = (distance == 0).sum(axis=1) >= 10

    def widths(k):
        return np.where(replicated, h, np.maximum(h, np.sort(distance)[:, min(k, len(x)) - 1] / 2))

    def kernel(b):
        K = np.exp(-((distance / b[:, None]) ** 2) / 2)
        return K / K.sum(axis=1, keepdims=True)

    def line(b):
        K = kernel(b)
        centred = x - (K @ x)[:, None]
        slope = centred.diagonal() / (K * centred**2).sum(axis=1)
        return K * (1 + centred * slope[:, None])

    S = line(widths(4))
    squares, d = (y - S @ y) ** 2, 1 - 2 * S.diagonal() + (S**2).sum(axis=1)
    b = widths(max(15, int(np.median((distance[np.unique(x, True)[1]] <= 2 * h).sum(axis=1)))))
    K = kernel(b)
    v = K @ squares / (K @ d)
    for _ in range(2):
        pilot = np.exp(line(4 * b) @ np.log(v))
        v = pilot * (K @ (squares / pilot)) / (K @ d)
    return S @ y, v


@pytest.mark.parametrize(
    ("name", "columns", "h"),
    [("mcycle", ["times", "accel"], 1.75), ("hitters", ["Years", "Salary"], 1.2), ("", [], 0.05)],
)
def test_ratios_are_the_stated_formulas(name, columns, h):
    x, y = gn.datasets.load(name).dropna()[columns].to_numpy(float).T if name else sample(150)
    curve, (mean, variance) = gn.smooth_variance(x, y, h), by_formula(x, y, h)
    assert curve.mean(x) == pytest.approx(mean, rel=1e-8)
    assert curve.variance(x) == pytest.approx(variance, rel=1e-8)


def test_the_default_is_best_in_the_chapters_simulation():
    rng, grid = np.random.default_rng(0), np.linspace(0, 1, 51)
    others = [(m, k) for m in ("moments", "residuals", "differences") for k in (True, False)]
    errors = {options: [] for options in [(), *others]}
    for x in rng.random((100, 150)):
        y = rng.normal(8 * x + 4 * np.sin(5 * x), np.sqrt(0.05 + 2 * x**2))
        for options, found in errors.items():
            estimate = gn.smooth_variance(x, y, 0.05, *options).variance(grid)
            found.append(abs(estimate / (0.05 + 2 * grid**2) - 1))
    assert min(errors, key=lambda options: np.median(errors[options])) == ()


@pytest.mark.parametrize("replicates", [12, 2000])
@pytest.mark.parametrize("growth", [0.5, 1])
@pytest.mark.parametrize("doses", [np.logspace(0, 4, 5), np.r_[0, np.logspace(-9, -2, 8)]])
def test_replicated_doses_are_not_pooled(doses, growth, replicates):
    means = 20 * np.arange(len(doses)) ** 0.5
    spreads = np.maximum(doses / doses[1], 0.1) ** growth
    y = np.random.default_rng(0).normal(means, spreads, (replicates, len(doses)))
    curve = gn.smooth_variance(np.tile(doses, replicates), y.ravel())
    assert curve.variance(doses) == pytest.approx(y.var(axis=0, ddof=1), rel=0.25)
    assert (abs(curve.mean(doses) - y.mean(axis=0)) < spreads / replicates**0.5).all()


@pytest.mark.parametrize("method", ["ratios", "moments", "residuals", "differences"])
def test_the_order_of_tied_rows_does_not_matter(method):
    x, y = sample(120)
    x = np.round(x * 60) / 60  # some values are tied, and some not
    order = np.lexsort((y, x))
    first, second = (gn.smooth_variance(x[k], y[k], method=method) for k in (slice(None), order))
    assert first.variance(GRID) == pytest.approx(second.variance(GRID), rel=1e-10)


def test_differences_within_ties_give_the_sample_variance():
    x, y = np.repeat([0, 100], 5), np.array([1, 2, 4, 8, 9, 50, 70, 20, 30, 35])
    curve = gn.smooth_variance(x, y, 1, "differences", linear=False)
    assert curve.variance([0, 100]) == pytest.approx(y.reshape(2, 5).var(axis=1, ddof=1))


def test_many_rows():
    x, y = sample(200_000)
    assert abs(np.log(gn.smooth_variance(x, y).variance(x)) - x).max() < 0.04


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2, 3], [1, 4, 2]), "Too few points"),
        ((np.ones(49), GRID), "x is constant"),
        ((GRID, np.ones(49)), "y is constant"),
        ((GRID, GRID[1:]), "Mismatched shapes"),
        ((GRID, np.r_[GRID[1:], np.nan]), "row 48"),
        ((GRID, GRID, 0), "bandwidth"),
        ((GRID, GRID, 1, "splines"), "known ones"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        gn.smooth_variance(*arguments)


@pytest.mark.parametrize("method", ["ratios", "moments", "residuals", "differences"])
def test_a_curve_can_be_pickled(method):
    x, y = np.random.default_rng(0).normal(size=(2, 40))
    curve = gn.smooth_variance(x, y, method=method)
    copy = pickle.loads(pickle.dumps(curve))
    assert (copy.mean(0.1), copy.variance(0.1)) == (curve.mean(0.1), curve.variance(0.1))
