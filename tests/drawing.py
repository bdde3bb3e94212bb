"""Catch what figures and sliders would send to a notebook."""

from unittest import mock

from glmnotes.show.sliders import slider


def published(show, *arguments, **options):
    """Call `figure` or `slider`, and return the data and the metadata of each output."""
    outputs = []

    def keep(data, metadata=None):
        outputs.append((data, metadata))

    with mock.patch("IPython.display.publish_display_data", keep):
        show(*arguments, **options)
    return outputs


def slider_output(plot, values=(0.25, 0.5), start=0.5, **axes):
    """Return the forms of a slider that calls ``plot(ax, value)`` on the unit square."""

    def draw(ax, value):
        plot(ax, value)
        ax.set(**{"xlim": (0, 1), "ylim": (0, 1)} | axes)

    words = {"label": "t", "caption": "A caption.", "alt": "Some words."}
    (forms, _), _ = published(slider, draw, values, start=start, **words)
    return forms
