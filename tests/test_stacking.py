"""The form of a figure for phones: one column, with legible lettering and nothing lost."""

import base64
import io
from itertools import pairwise

import numpy as np
import pytest
from drawing import published
from matplotlib.text import Text
from PIL import Image

from glmnotes.show.figures import figure, panels
from glmnotes.show.stacking import stacked

X = np.linspace(0, 1, 21)
NARROWEST = 330  # pixels: a figure inside a solution, on a screen of 390
LONG = "a title that fits across the page and not across a phone"


def one_panel():
    fig, ax = panels()
    ax.plot(X, X, label="a first entry of the legend")
    ax.plot(X, X**2, label=r"a second, with $\mu + \phi \mu^2$ in it and many more words after")
    ax.text(0.1, 0.8, "a note", size=6)
    ax.set(title=LONG, xlabel="across", ylabel="up")
    ax.legend(ncols=2)
    return fig


def shared_grid():
    fig, axes = panels(2, rows=2, sharex=True, sharey=True)
    for ax in axes.flat:
        ax.set(xlabel="across", ylabel="up")
        ax.label_outer()
    return fig


def with_additions():
    fig, (left, middle, right) = panels(3)
    fig.colorbar(left.imshow(np.outer(X, X), aspect="auto"))
    middle.twinx().plot(X, X, label="on the twin")
    right.bar(["observed", "expected", "sandwich", "observed sandwich"], [1, 2, 3, 4])
    fig.legend(loc="outside lower center")
    fig.suptitle(LONG)
    return fig


each_figure = pytest.mark.parametrize("make", [one_panel, shared_grid, with_additions])


def drawn_text(fig):
    """Draw a figure, and return the texts that were drawn."""
    seen, draw = [], Text.draw
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", lambda text, *rest: (seen.append(text), draw(text, *rest)))
        fig.draw_without_rendering()
    return [text for text in seen if text.get_visible() and text.get_text()]


def words(fig):
    return {word for text in drawn_text(fig) for word in text.get_text().split() if word.isalpha()}


@each_figure
def test_lettering_is_eleven_pixels_or_more_and_inside_the_picture(make):
    fig = stacked(make())
    pixels_per_point = NARROWEST / fig.get_figwidth() / 72
    for text in drawn_text(fig):
        assert text.get_fontsize() * pixels_per_point >= 11
        assert all(fig.bbox.padded(1).contains(*p) for p in text.get_window_extent().corners())


@each_figure
def test_no_word_is_lost_and_the_original_is_untouched(make):
    fig = make()
    before, size = words(fig), fig.get_size_inches().tolist()
    assert words(stacked(fig)) == before == words(fig)
    assert fig.get_size_inches().tolist() == size


def test_panels_stand_in_one_column_each_with_its_own_labels():
    fig = stacked(shared_grid())
    fig.draw_without_rendering()
    for upper, lower in pairwise(ax.get_position() for ax in fig.axes):
        assert lower.y1 < upper.y0 and lower.width > 0.7
    for ax in fig.axes:
        assert (ax.get_xlabel(), ax.get_ylabel()) == ("across", "up")
        assert ax.get_xticklabels() and ax.get_yticklabels()


def test_notes_that_stood_side_by_side_do_not_collide():
    fig, ax = panels()
    ax.text(0.3, 0.5, "heart, ρ = 3.6")
    ax.text(0.55, 0.51, "crab resample, ρ = 1.16")
    narrow = stacked(fig)
    narrow.draw_without_rendering()
    first, second = narrow.axes[0].texts
    assert not first.get_window_extent().padded(-1).overlaps(second.get_window_extent())
    assert "ρ = 1.16" in second.get_text()


def test_one_call_stores_both_forms():
    (forms, metadata), _ = published(figure, shared_grid(), caption="Four.", alt="Four panels.")
    phone = base64.b64decode(metadata["glmnotes"]["phone"].partition(",")[2])
    wide, narrow = (Image.open(io.BytesIO(picture)) for picture in (forms["image/png"], phone))
    assert wide.width > wide.height and narrow.height > 2 * narrow.width
    assert len(phone) < len(forms["image/png"])
