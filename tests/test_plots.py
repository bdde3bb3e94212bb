"""The diagnostic and mean-variance plots draw the right numbers, for every kind of fit."""

import numpy as np
import pandas as pd
import pytest

import glmnotes as gn

pytestmark = pytest.mark.filterwarnings("error", "ignore::glmnotes.FitWarning")
LINE = np.c_[np.ones(6), np.arange(6)]


def test_diagnostics_match_least_squares_by_hand():
    y, w = np.array([1, 3, 2, 50, 4, 9.0]), np.array([1, 2, 1, 0, 3, 1.0])
    axes = gn.Fit.plot(gn.GLM(LINE, y, weights=w).fit()).axes
    Z, z = (LINE * w[:, None] ** 0.5)[w > 0], (y * w**0.5)[w > 0]
    hat = Z @ np.linalg.pinv(Z)
    r, h = z - hat @ z, hat.diagonal()
    cook = r**2 * h / (1 - h) ** 2 / (2 * r @ r / 3)
    assert axes[1].lines[1].get_ydata() == pytest.approx(np.sort(r))
    assert axes[2].lines[1].get_xydata() == pytest.approx(np.c_[h, r])
    assert axes[3].lines[1].get_xydata() == pytest.approx(np.c_[[0, 1, 2, 4, 5], cook])


def test_candidates_are_scaled_to_the_group_variances():
    means = np.repeat([1.0, 2, 4], 4)
    X = np.eye(3).repeat(4, axis=0)
    y = means * (1 + np.tile([-0.25, 0.25], 6))
    fit = gn.GLM(X, y, "gamma", weights=4).fit()
    points, square, line = fit.plot_variance(gn.tweedie(2), lambda mu: mu).axes[0].lines
    assert points.get_xydata() == pytest.approx(np.c_[[1, 2, 4], [1 / 3, 4 / 3, 16 / 3]])
    assert square.get_ydata() == pytest.approx(square.get_xdata() ** 2 / 3)
    assert line.get_ydata() == pytest.approx(line.get_xdata() * 2 / 3)
    assert square.get_label() == "V = μ²"


@pytest.mark.parametrize(
    ("y", "family", "link", "verdict"),
    [
        ([-3, 1, -2, 4, 0, 5], "gaussian", None, "interior"),
        ([0, 0, 0, 0, 0, 0], "gaussian", None, "interior"),
        ([0, 1, 0, 1, 1, 0], "binomial", None, "interior"),
        ([0, 0, 0, 2, 5, 9], "poisson", "identity", "boundary"),
        ([0, 0, 0, 1, 1, 1], "binomial", None, "infinite"),
        ([0, 0, 0, 0, 0, 0], "poisson", None, "infinite"),
    ],
)
@pytest.mark.parametrize("plot", [gn.Fit.plot, gn.Fit.plot_variance])
def test_every_verdict_can_be_drawn(plot, y, family, link, verdict):
    fit = gn.GLM(LINE, y, family, link).fit()
    assert fit.verdict == verdict
    plot(fit).draw_without_rendering()


def test_row_labels_are_shown_as_typed():
    y = pd.Series([1, 3, 2, 5, 4, 30], index=[*"abcde", r"$\nonsense_$"])
    fig = gn.GLM(LINE, y).fit().plot()
    fig.draw_without_rendering()
    assert fig.axes[3].texts[-1].get_text().strip() == r"$\nonsense_$"


def test_many_rows_are_thinned_but_keep_their_outlier():
    x, y = np.random.default_rng(0).normal(size=(2, 50_000))
    y[123] = 99
    points = gn.Fit.plot(gn.GLM(np.c_[x**0, x], y).fit()).axes[0].lines[1].get_ydata()
    assert len(points) < 5000
    assert points.max() == pytest.approx(99, abs=0.1)
