"""The variance power. benchmarks/coverage.py measures its coverage more closely."""

import numpy as np
import pytest
from scipy import optimize

import glmnotes as gn

pytestmark = pytest.mark.filterwarnings("error", "ignore::glmnotes.FitWarning")
X = np.c_[np.ones(200), np.linspace(0, 3, 200)]
MEAN, WEIGHTS = np.exp(1 + X[:, 1]), np.tile([1, 4], 100)
GAMMA = np.random.default_rng(0).gamma(3, MEAN / 3)


def power(*model, **options):
    found = gn.variance_power(gn.GLM(*model, **options).fit())
    return np.array([found.estimate, *found.interval])


def test_two_groups_give_the_slope_of_log_variance_on_log_mean():
    a, b = np.array([1, 2, 4, 5, 3.5]), np.array([20, 45, 31, 18, 60, 27])
    slope = np.log(b.var(ddof=1) / a.var(ddof=1)) / np.log(b.mean() / a.mean())
    estimate, low, high = power(np.eye(2).repeat([5, 6], axis=0), np.r_[a, b])
    assert estimate == pytest.approx(slope, abs=1e-4 * (high - low))


@pytest.mark.parametrize(
    ("truth", "draw"),
    [
        (0, lambda rng: rng.normal(MEAN, WEIGHTS**-0.5)),
        (1, lambda rng: rng.poisson(MEAN * WEIGHTS) / WEIGHTS),
        (3, lambda rng: rng.wald(MEAN, 60 * WEIGHTS)),
    ],
)
def test_intervals_cover_and_are_no_wider_than_the_estimates_scatter(truth, draw):
    rng = np.random.default_rng(1)
    found = [power(X, draw(rng), "gaussian", "log", WEIGHTS) for _ in range(60)]
    estimate, low, high = np.transpose(found)
    assert np.mean((low < truth) & (truth < high)) > 0.87
    assert np.median(high - low) == pytest.approx(3.92 * estimate.std(), rel=0.3)


def by_formula(X, y, w):
    """The estimate and its interval under the log link, as the book states them."""

    def fitted(xi):
        beta = np.linalg.lstsq(X, np.log(y + y.mean() / 10))[0]
        for _ in range(300):  # IRLS, with short steps so that it cannot cycle
            mu = np.exp(X @ beta)
            W = w * mu ** (2 - xi)
            inverse = np.linalg.inv(X.T * W @ X)
            beta += 0.2 * inverse @ X.T @ (W * (y / mu - 1))
        return mu, 1 - W * (X @ inverse * X).sum(axis=1)

    def z(xi, mu, d):
        phi = (w * (y - mu) ** 2 / mu**xi).sum() / d.sum()
        e, c2 = y / mu - 1, phi * mu ** (xi - 2) / w
        s, t2 = e**2 / c2 - d - xi * e, 2 + abs(xi * (xi - 1)) * c2
        a = np.log(mu) - np.average(np.log(mu), weights=d / t2)
        return (a * s / t2).sum() / np.sqrt((d * a**2 / t2).sum() * (s**2 / t2).sum() / (d @ d))

    highest = 4 if y.min() > 0 else 2
    xi = optimize.brentq(lambda xi: z(xi, *fitted(min(xi, highest))), 0.5, 3)
    at = fitted(min(xi, highest))
    lower = optimize.brentq(lambda t: z(t, *at) - 1.959963985, xi - 1.2, xi)
    return xi, lower, optimize.brentq(lambda t: z(t, *at) + 1.959963985, xi, xi + 1.2)


def test_the_numbers_are_those_of_the_stated_formulas():
    players = gn.datasets.load("hitters").dropna()
    players = players[~players.Player.isin(["Mike Schmidt", "Terry Kennedy"])]
    for model in [
        gn.GLM.from_formula("Salary ~ bs(Years, df=4)", players, "gamma", "log"),
        gn.GLM.from_formula("Days ~ Eth + Sex + Age + Lrn", gn.datasets.load("quine"), "poisson"),
        gn.GLM(X, GAMMA, "gaussian", "log", WEIGHTS),
    ]:
        found = gn.variance_power(model.fit())
        want = by_formula(model.X, model.y, model.weights)
        assert (found.estimate, *found.interval) == pytest.approx(want, abs=1e-4 * np.ptp(want))


def test_small_skewed_samples_always_get_a_power():
    """On a few in a hundred of these, refitting the means and the power in turn cycles."""
    rng = np.random.default_rng(2)
    for _ in range(80):
        design = np.c_[np.ones(25), rng.normal(size=(25, 3))]
        y = rng.gamma(1.5, np.exp(design @ [1.8, 0.6, 0.3, 0]))
        estimate, low, high = power(design, y, "gamma", "log")
        assert low < estimate < high


def test_a_response_that_ruins_least_squares_does_not_matter():
    y = np.r_[GAMMA[:-1], 3000]
    assert power(X, y, "gaussian", "log") == pytest.approx(power(X, y, "gamma", "log"), abs=1e-5)


def test_the_identity_link_gets_a_power_whenever_its_fit_is_interior():
    rng = np.random.default_rng(0)
    for _ in range(30):
        design = np.c_[np.ones(40), rng.random((40, 2))]
        fit = gn.GLM(design, rng.poisson(design @ [0.5, 4, 1]), "poisson", "identity").fit()
        if fit.verdict == "interior":
            assert np.isfinite(gn.variance_power(fit).estimate)
        else:
            with pytest.raises(ValueError, match="Try the log link"):
                gn.variance_power(fit)


def test_family_units_offset_and_idle_rows_do_not_matter(capsys):
    first = pytest.approx(power(X, GAMMA, "gamma", "log"), abs=1e-5)
    assert power(X, GAMMA, "gaussian", "log") == first
    assert power(X, 1e9 * GAMMA, "poisson", weights=7, offset=X[:, 1]) == first
    assert power(np.c_[X, X], GAMMA, "poisson") == first
    more = np.r_[X, X[:9]], np.r_[GAMMA, np.zeros(9)]
    assert power(*more, "poisson", weights=np.arange(209) < 200) == first
    assert power(np.c_[more[0], more[1] == 0], more[1], "poisson") == first  # a cell of zeros
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ((X[:5], GAMMA[:5]), "Too few points"),
        ((X[:, 0], GAMMA), "means do not vary"),
        ((X, MEAN, "gamma", "log"), "y does not vary"),
        ((X, GAMMA - 20), "positive"),
    ],
)
def test_bad_input(model, message):
    with pytest.raises(ValueError, match=message):
        power(*model)


def test_a_model_that_has_not_been_fitted_is_refused():
    with pytest.raises(ValueError, match="takes a fit"):
        gn.variance_power(gn.GLM([1, 2, 3], [1, 3, 4]))
