"""A figure's stored text must follow its numbers, and only its numbers."""

import io

import matplotlib
import numpy as np
import pytest
from drawing import published
from matplotlib.axes import Axes
from PIL import Image

from glmnotes.show.figures import EXPECTED, OBSERVED, arrow, figure, panels
from glmnotes.show.strokes import fingerprint

X = np.linspace(0, 1, 21)
BOWL = np.add.outer(X**2, X**2)
PLOTS = {
    "line": lambda ax, t: ax.plot(X, t * X),
    "one point of many": lambda ax, t: ax.plot(X, np.where(X == 0.5, t, X)),
    "scatter": lambda ax, t: ax.scatter(X, t * X),
    "scatter colours": lambda ax, t: ax.scatter(X, X, c=t * X),
    "scatter sizes": lambda ax, t: ax.scatter(X, X, s=40 * t * X),
    "bars": lambda ax, t: ax.bar([0.3, 0.6], [0.2, t], width=0.1),
    "error bars": lambda ax, t: ax.errorbar([0.5], [0.5], yerr=t / 2),
    "contours": lambda ax, t: ax.contour(X, X, BOWL, levels=[t / 2, 1]),
    "filled contours": lambda ax, t: ax.contourf(X, X, BOWL, levels=[0, t / 2, 1]),
    "fill": lambda ax, t: ax.fill_between(X, 0, t * X),
    "rule": lambda ax, t: ax.axhline(t),
    "rules": lambda ax, t: ax.vlines([t], 0, 1),
    "span": lambda ax, t: ax.axvspan(0.1, t),
    "image": lambda ax, t: ax.imshow(t * BOWL, extent=(0, 1, 0, 1)),
    "mesh": lambda ax, t: ax.pcolormesh(X, X, t * BOWL),
    "arrow": lambda ax, t: arrow(ax, (0, 0), (t, 0.5), OBSERVED),
    "quiver": lambda ax, t: ax.quiver([0.5], [0.5], [t], [1]),
    "title": lambda ax, t: ax.set_title(f"slope {t:.2f}"),
    "legend": lambda ax, t: ax.legend(ax.plot(X, X), [f"rate {t:.2f}"]),
    "inset": lambda ax, t: ax.inset_axes((0, 0, 0.5, 0.5), ylim=(0, 1)).plot(X, t * X),
}


def show(plot, *arguments, caption="A caption.", alt="Some words."):
    """Draw on the unit square, and return the notebook's outputs."""
    fig, ax = panels(height=1.5)
    plot(ax, *arguments)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    return [data for data, _ in published(figure, fig, caption=caption, alt=alt)]


@pytest.mark.parametrize("plot", PLOTS.values(), ids=PLOTS)
def test_fingerprint_follows_the_numbers_but_not_their_last_digits(plot):
    # The level 0.25 passes through points of the grid, where noise adds vertices to a contour.
    def of(t):
        _, ax = panels()
        plot(ax, t)
        ax.set(xlim=(0, 1), ylim=(0, 1))
        return [fingerprint(panel) for panel in ax.figure.findobj(Axes)]

    assert of(0.5) == of(0.5 + 1e-13) == of(0.5 - 1e-13) != of(0.51)
    assert all(line in show(plot, 0.5)[0]["text/plain"] for line in of(0.5))


def test_fingerprint_notices_that_two_curves_have_changed_places():
    def plot(ax, observed, expected):
        ax.plot(X, observed, color=OBSERVED)
        ax.plot(X, expected, color=EXPECTED)

    assert show(plot, X, X**2)[0]["text/plain"] != show(plot, X**2, X)[0]["text/plain"]


def test_fingerprint_ignores_what_is_out_of_view():
    def plot(ax, error):
        ax.inset_axes((0, 0, 1, 1), ylim=(1e-9, 1)).semilogy([0.5, 1e-4, error], "o-")

    first, second = show(plot, 2e-16), show(plot, 0)
    assert first[0]["text/plain"] == second[0]["text/plain"]


def test_picture_is_small_and_keeps_white_and_the_palette():
    picture, caption = show(lambda ax: ax.plot(X, X, color=OBSERVED, lw=4), caption="Of $\\mu$.")
    pixels = np.asarray(Image.open(io.BytesIO(picture["image/png"])).convert("RGB"), int)
    assert len(picture["image/png"]) < 30_000
    assert pixels[0, 0].min() >= 254
    assert np.abs(pixels - (0xD5, 0x5E, 0x00)).max(axis=2).min() <= 3
    assert picture["text/plain"].startswith("Figure: Some words.\n")
    assert caption == {"text/markdown": "**Figure.** Of $\\mu$."}


@pytest.mark.parametrize("blank", ["caption", "alt"])
def test_a_figure_needs_its_words(blank):
    with pytest.raises(ValueError, match="caption and alt text"):
        show(PLOTS["line"], 1, **{blank: " "})


def test_the_readers_own_settings_are_left_alone():
    show(PLOTS["line"], 1)
    assert matplotlib.rcParams["axes.spines.top"]
