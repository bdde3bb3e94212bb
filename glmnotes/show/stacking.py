"""Lay a finished figure out again for a phone: its panels in one column, its lettering legible."""

import copy
import math
import re
from collections.abc import Sequence
from itertools import combinations
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation

# A phone shows the figure at least 330 pixels wide, so an inch is 100 pixels and 8.5 points 11.8.
WIDTH = 3.3  # inches
SMALLEST_LETTERING = 8.5  # points
PANEL_HEIGHT = 2.0  # inches, at least
TALLEST_PANEL = 3.3  # inches: any taller and a panel would be higher than it is wide
PANEL_MARGIN = 0.09  # inches above and below a panel, to part its labels from the next title
PLOT_WIDTH = 2.6  # inches: about what the labels of the y axis leave of the width
LINE_HEIGHT = 0.19  # inches, for a line of a title or a legend
LEGEND_SAMPLE = 0.55  # inches, for the sample of a line and the gaps around it


def stacked(original: Figure) -> Figure:
    """Return a copy of a figure for a narrow screen."""
    # The copy shares the names on a categorical axis, which Python 3.14 and later cannot copy.
    every_axis: list[Any] = original.findobj(Axis)
    names = [axis.get_units() for axis in every_axis if axis.get_units() is not None]
    fig = copy.deepcopy(original, memo={id(shared): shared for shared in names})
    fig.set_layout_engine("constrained", hspace=0, h_pad=PANEL_MARGIN)
    places = _places(fig)
    for text in fig.findobj(Text):
        text.set_fontsize(max(float(text.get_fontsize()), SMALLEST_LETTERING))

    # A panel of half the page keeps its width. A wider one no longer has room for its words.
    narrowed = [ax for place, axes in places.items() if _spans_page(place) for ax in axes]
    legends = [legend for ax in narrowed if (legend := ax.get_legend())]
    extra_lines = _move_below(fig, [*fig.legends, *legends])
    for ax in narrowed:
        for note in ax.texts:
            _wrap(note, PLOT_WIDTH / 2)

    for ax, *_ in places.values():
        _label_alone(ax)
        _tilt_crowded_ticks(ax)
        extra_lines += _wrap(ax.title, PLOT_WIDTH) + _wrap(ax.xaxis.label, PLOT_WIDTH)
    for heading in fig.texts:
        extra_lines += _wrap(heading, WIDTH)

    rows = max((place.get_gridspec().nrows for place in places), default=1)
    height = min(max(original.get_figheight() / rows, PANEL_HEIGHT), TALLEST_PANEL)
    count = max(len(places), 1)
    column = fig.add_gridspec(count, 1)
    for row, axes in enumerate(places.values()):
        for ax in axes:
            ax.set_subplotspec(column[row])
            _wrap(ax.yaxis.label, height - 3 * LINE_HEIGHT)
    fig.set_size_inches(WIDTH, count * height + extra_lines * LINE_HEIGHT)
    for ax in narrowed:
        _part_notes(fig, ax)
    return fig


def _places(fig: Figure) -> dict[Any, list[Axes]]:
    """Group the panels by their place in the grid, which twin axes share."""
    places: dict[Any, list[Axes]] = {}
    for ax in fig.axes:
        if (place := ax.get_subplotspec()) and ax.get_visible():
            places.setdefault(place, []).append(ax)
    return places


def _spans_page(place: Any) -> bool:
    return len(place.colspan) == place.get_gridspec().ncols


def _label_alone(ax: Axes) -> None:
    """Give a panel the tick labels and the axis labels that it left to its neighbours."""
    sharing_x = [other.xaxis for other in ax.get_shared_x_axes().get_siblings(ax)]
    sharing_y = [other.yaxis for other in ax.get_shared_y_axes().get_siblings(ax)]
    for axis, neighbours, side in [
        (ax.xaxis, sharing_x, "labelbottom"),
        (ax.yaxis, sharing_y, "labelleft"),
    ]:
        if len(neighbours) > 1:
            axis.set_tick_params(which="both", **{side: True})
            labels = [other.get_label_text() for other in [axis, *neighbours]]
            axis.set_label_text(next(filter(None, labels), ""))


def _tilt_crowded_ticks(ax: Axes) -> None:
    """Tilt named ticks that would run together. Numeric ticks thin themselves out."""
    labels = ax.get_xticklabels()
    named = any(re.match(r"[A-Za-z]", label.get_text()) for label in labels)
    if named and max(map(_inches_across, labels)) * len(labels) > PLOT_WIDTH:
        ax.tick_params(axis="x", labelrotation=40, labelrotation_mode="xtick")


def _move_below(fig: Figure, legends: Sequence[Legend]) -> int:
    """Replace legends by one under the panels, and return the number of its lines."""
    entries: dict[str, Artist] = {}
    widest = 0.0
    for legend in legends:
        for text, handle in zip(legend.texts, legend.legend_handles, strict=True):
            if handle is not None:
                _wrap(text, WIDTH - LEGEND_SAMPLE)
                entries[text.get_text()] = handle
                widest = max(widest, _inches_across(text))
        legend.set(visible=False, in_layout=False)  # `remove` would reach into the original
    if not entries:
        return 0
    columns = max(1, int(WIDTH / (widest + LEGEND_SAMPLE)))
    title = legends[0].get_title().get_text()
    fig.legend(
        entries.values(),
        entries.keys(),
        title=title or None,
        loc="outside lower center",
        ncols=columns,
        columnspacing=1,
        frameon=False,
        fontsize=9,
    )
    lines = sum(1 + label.count("\n") for label in entries)
    return math.ceil(lines / columns) + bool(title)


def _part_notes(fig: Figure, ax: Axes) -> None:
    """Move each note in a panel up or down, if it has come to lie on an earlier one."""
    notes = [note for note in ax.texts if type(note) is Text and note.get_text()]
    if len(notes) < 2:
        return
    fig.draw_without_rendering()
    for earlier, note in combinations(notes, 2):
        taken, box = earlier.get_window_extent(), note.get_window_extent()
        if box.overlaps(taken):
            pixels = min(taken.y1 - box.y0, taken.y0 - box.y1, key=abs)
            shift = ScaledTranslation(0, pixels / fig.dpi, fig.dpi_scale_trans)
            note.set_transform(note.get_transform() + shift)


def _wrap(text: Text, inches: float) -> int:
    """Break a text at spaces outside formulas to fit a width, and return the lines gained."""
    given = text.get_text()
    if not given or _inches_across(text) <= inches:
        return 0
    lines: list[str] = []
    for paragraph in given.splitlines():
        lines.append("")
        for word in re.findall(r"(?:\$[^$]*\$| = |\S)+", paragraph):
            text.set_text(f"{lines[-1]} {word}".strip())
            if lines[-1] and _inches_across(text) > inches:
                lines.append(word)
            else:
                lines[-1] = text.get_text()
    text.set_text("\n".join(lines))
    return len(lines) - len(given.splitlines())


def _inches_across(text: Text) -> float:
    """Measure a text along its lines."""
    box = text.get_window_extent()
    fig: Any = text.get_figure()
    return (box.height if text.get_rotation() == 90 else box.width) / fig.dpi
