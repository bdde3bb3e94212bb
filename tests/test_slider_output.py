"""The size of a slider, and what it refuses. tests/browser/test_sliders.py tests the drawing."""

import numpy as np
import pytest
from drawing import slider_output

from glmnotes.show.figures import INK

X = np.linspace(0, 1, 41)


def script(plot, *arguments, **options):
    return slider_output(plot, *arguments, **options)["application/javascript"]


def test_a_slider_has_a_still_picture():
    assert slider_output(lambda ax, t: ax.plot(X, t * X))["image/png"].startswith(b"\x89PNG")


def test_what_does_not_move_is_stored_once():
    def plot(ax, t):
        ax.contour(X, X, np.add.outer(X**2, X**2), colors=INK)
        ax.plot([t], [t], "o")

    assert len(script(plot, X[::4])) - len(script(plot, [0.5])) < 10 * 120


def test_script_follows_every_frame_but_not_the_last_digits():
    def shifted(by):
        return script(lambda ax, t: ax.plot(X, X**2 * t + by * (t < 0.5)))

    assert shifted(0) == shifted(1e-13) == shifted(-1e-13) != shifted(0.002)


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        (lambda ax, t: ax.imshow([[t]]), "cannot draw this AxesImage"),
        (lambda ax, t: ax.quiver([t], [t], [1], [1]), "cannot draw this Quiver"),
        (lambda ax, t: ax.scatter(X, X, c=X), "cannot draw this PathCollection"),
        (lambda ax, t: ax.annotate("here", (t, t)), "cannot draw this Annotation"),
        (lambda ax, t: ax.set_title(r"$\beta$"), "Unicode"),
        (lambda ax, t: ax.twinx(), "one panel"),
        (lambda ax, t: ax.plot(*np.random.default_rng(0).random((2, 9000)) * 2 * t, "."), "100 KB"),
    ],
)
def test_what_cannot_be_shown_is_refused(plot, message):
    with pytest.raises(ValueError, match=message):
        slider_output(plot)


def test_limits_must_be_fixed():
    with pytest.raises(ValueError, match="fixed limits"):
        slider_output(lambda ax, t: ax.plot([0, t]), ylim=(None, None))


def test_start_must_be_a_value():
    with pytest.raises(ValueError, match="start=1 is not one of"):
        slider_output(lambda ax, t: None, start=1)
