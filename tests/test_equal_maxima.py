"""A fit says when another maximum is as high as its own, and only then."""

import numpy as np
import pytest

import glmnotes as gn

pytestmark = pytest.mark.filterwarnings("error", "ignore::glmnotes.FitWarning")
X = np.c_[np.ones(5), [-2, 0, 0, 0, 2]]
LINE = np.c_[np.ones(5), np.arange(5)]
Y = np.array([10.0, 1, 1, 1, 10])


def said(*args, **options):
    return " ".join(gn.GLM(*args, **options).fit().cautions())


@pytest.mark.parametrize(("copies", "unit"), [(1, 1), (1, 1e-6), (1, 1e6), (40, 1), (1500, 1)])
def test_mirror_images_are_equally_high(copies, unit):
    model = gn.GLM(np.tile(X, (copies, 1)), np.tile(Y, copies) * unit, "gaussian", "log")
    with pytest.warns(gn.FitWarning, match="Another is equally high"):
        fit = model.fit()
    assert abs(fit.coef[1]) == pytest.approx(np.log(3) / 2, abs=1e-5)


def test_equal_and_lower_maxima_are_both_reported():
    text = said(LINE, [20, 1, 1, 1, 20], "gaussian", "log")
    assert "equally high" in text
    assert "deviance greater by" in text


def test_a_slightly_lower_maximum_is_not_called_equal():
    text = said(X, [10.01, 1, 1, 1, 10], "gaussian", "log")
    assert "highest found" in text
    assert "equally" not in text


@pytest.mark.parametrize("end", [2, 5.9, 6])
def test_one_peak_gives_no_warning_however_flat(end):
    """At 6 the two peaks have just merged, and the likelihood falls as a fourth power."""
    assert "local maximum" not in said(X, [end, 1, 1, 1, end], "gaussian", "log")


def test_equal_maxima_on_the_two_sides_of_a_pole():
    """Changing the signs of both x and y leaves these data as they are."""
    assert "equally high" in said(LINE[:4], [4, 3, -3, -4], "gaussian", "inverse")


@pytest.mark.parametrize("last", [20, 19])
def test_a_ray_in_other_rows_changes_no_gap(last):
    y = [20, 1, 1, 1, last]
    alone = said(LINE, y, "gaussian", "log")
    with_cell = np.vstack([np.c_[LINE, np.zeros(5)], [1, 0, 1]])
    assert "local maximum" in alone
    assert said(with_cell, np.r_[y, -3], "gaussian", "log").endswith(alone)


def test_equal_maxima_on_the_boundary():
    x = np.array([0.5, -0.7, 0.2, -0.5, 0.7, -0.2])
    text = said(np.c_[np.ones(6), x], [0, 0, 1] * 2, gn.negative_binomial(0.5), "identity")
    assert "on the boundary" in text
    assert "equally high" in text


def test_equally_high_rays():
    """The curve can fit either end exactly, and give up on every other row."""
    text = said(LINE, [10, 0, 0, 0, 10], "gaussian", "log")
    assert "No finite maximum" in text
    assert "equally high" in text
    assert "equally high" not in said(LINE, [10, 0, 0, 0, 9], "gaussian", "log")
