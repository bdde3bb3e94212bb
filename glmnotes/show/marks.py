"""Describe what matplotlib drew as plain data, for slider.js to draw again.

A mark is one line, shape, set of markers or label. It has a style, which says how it looks, and
a path, which says where it is.
"""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import collections, colors, contour, lines, markers, patches, text
from matplotlib.axes import Axes
from matplotlib.path import Path
from numpy.typing import NDArray

from .strokes import strokes_of

Style = dict[str, Any]

GRID = 2000  # positions are whole numbers, with this many across the plot: finer than any screen
_HALF = 0.4771  # added before flooring; with 0.5, round numbers would lie on a rounding boundary
_FARTHEST = 200  # plot widths: a browser cannot draw a line to a point much farther away
_COARSENING = 16  # matplotlib thins a path to a ninth of a unit, so under 2 steps of the grid

_PATCHES = patches.Rectangle, patches.Polygon, patches.FancyArrowPatch
_GROUPS = collections.LineCollection, collections.FillBetweenPolyCollection, contour.ContourSet
_SVG_COMMANDS = {Path.MOVETO: "M", Path.LINETO: "L", Path.CURVE3: "Q", Path.CURVE4: "C"}


@dataclass(frozen=True)
class Mark:
    """A style, and the pieces of a path, each as steps dx, dy, dx, dy... from the origin."""

    style: Style
    pieces: list[list[int]]


def marks_of(ax: Axes) -> list[Mark]:
    """Return all that is drawn in a panel, from back to front."""
    artists: list[Any] = [*ax.collections, *ax.patches, *ax.lines, *ax.texts]
    artists += [*ax.images, *ax.artists, *ax.tables]  # so that they are refused, and not lost
    marks = []
    for artist in sorted(artists, key=lambda artist: artist.get_zorder()):
        for style, points in zip(cycle(_styles(artist)), strokes_of(ax, artist)):
            pieces = _on_grid(points)
            if not style.get("marker"):
                pieces = [_thinned(piece) for piece in pieces]
            marks.append(Mark(style, [_as_steps(piece) for piece in pieces]))
    return marks


def legend_of(ax: Axes) -> list[tuple[str, Style]]:
    """Return the words and the style of each entry in a panel's legend."""
    legend = ax.get_legend()
    if legend is None:
        return []
    entries = zip(legend.texts, legend.legend_handles, strict=True)
    return [(words.get_text(), _styles(handle)[0]) for words, handle in entries]


def ticks_of(axis: Any) -> list[dict[str, Any]]:
    """Return the ticks in view, each with its label and its place from 0 to 1 along the axis."""
    values = axis.get_majorticklocs()
    labels = [label.get_text() for label in axis.get_majorticklabels()]
    if axis.get_major_formatter().get_offset() or "$" in "".join(labels):
        labels = [f"{value:g}".replace("e-0", "e-").replace("-", "−") for value in values]
    scale = axis.get_transform().transform
    low, high = scale(axis.get_view_interval())
    places = np.round((scale(values) - low) / (high - low), 4) + 0.0  # the sum drops -0.0
    ticks = zip(places, labels, strict=True)
    return [{"place": place, "label": label} for place, label in ticks if 0 <= place <= 1]


def _styles(artist: Any) -> list[Style]:
    """Return the styles of an artist's paths, which repeat if there are more paths than styles."""
    kind = type(artist)  # exactly, since a subclass such as Quiver draws itself differently
    if kind is text.Annotation and artist.arrow_patch and not artist.get_text():
        return [_patch_style(artist.arrow_patch) | {"arrow": True}]
    if kind is text.Text:
        return [_text_style(artist)]
    if kind is lines.Line2D:
        return [_line_style(artist)]
    if kind in _PATCHES:
        return [_patch_style(artist)]
    if isinstance(artist, collections.Collection):
        artist.update_scalarmappable()  # turns a colour map into colours
    if kind is collections.PathCollection and _markers_are_alike(artist):
        return [_scatter_style(artist)]
    if isinstance(artist, _GROUPS):
        return _group_styles(artist)
    raise ValueError(f"A slider cannot draw this {kind.__name__}.")


def _text_style(label: Any) -> Style:
    return {
        "text": label.get_text(),
        "fill": _hex(label.get_color()),
        "horizontal": label.get_horizontalalignment(),
        "vertical": label.get_verticalalignment(),
    }


def _line_style(line: Any) -> Style:
    marker: Any = markers.MarkerStyle(line.get_marker())
    shape = marker.get_path().transformed(marker.get_transform())
    alpha = line.get_alpha()
    return {
        "stroke": _hex(line.get_color(), alpha),
        "width": line.get_linewidth(),
        "dash": line.get_linestyle(),
        "marker": _svg_path(shape, line.get_markersize()),
        "markerStroke": _hex(line.get_markeredgecolor(), alpha),
        "markerFill": _hex(line.get_markerfacecolor(), alpha),
    }


def _patch_style(patch: Any) -> Style:
    return {
        "stroke": _hex(patch.get_edgecolor()),
        "fill": _hex(patch.get_facecolor()),
        "width": patch.get_linewidth(),
    }


def _markers_are_alike(scatter: Any) -> bool:
    return len(scatter.get_facecolor()) <= 1 and len(scatter.get_sizes()) == 1


def _scatter_style(scatter: Any) -> Style:
    (area,) = scatter.get_sizes()
    return {
        "marker": _svg_path(scatter.get_paths()[0], area**0.5),
        "markerStroke": _hex(scatter.get_edgecolor()),
        "markerFill": _hex(scatter.get_facecolor()),
    }


def _group_styles(group: Any) -> list[Style]:
    """Return the styles of contours, rules or fills, whose properties each repeat as needed."""
    properties: dict[str, list[Any]] = {
        "stroke": [_hex(colour) for colour in group.get_edgecolor()] or ["none"],
        "fill": [_hex(colour) for colour in group.get_facecolor()] or ["none"],
        "width": [float(width) for width in group.get_linewidth()] or [0.0],
        "dash": ["--" if pattern else "-" for _, pattern in group.get_linestyle()] or ["-"],
    }
    count = max(map(len, properties.values()))
    return [
        {name: values[k % len(values)] for name, values in properties.items()} for k in range(count)
    ]


def _hex(colour: Any, alpha: float | None = None) -> str:
    """Write a colour as #rrggbbaa. Matplotlib gives an empty array for no colour."""
    rgba = colors.to_rgba_array(colour, alpha)
    return colors.to_hex(tuple(rgba[0]), keep_alpha=True) if len(rgba) else "none"


def _svg_path(shape: Path, size: float) -> str:
    """Write a marker's outline, in points."""
    if not len(shape):
        return ""
    commands = []
    for vertices, code in shape.iter_segments(simplify=False):
        if code == Path.CLOSEPOLY:
            commands.append("Z")
        else:
            commands.append(_SVG_COMMANDS[code] + " ".join(f"{v:.1f}" for v in size * vertices))
    return "".join(commands)


def _on_grid(points: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    """Round a path to the grid, and split it where it is undefined."""
    distances = np.abs(points).max(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):  # far points come nearer without changing direction
        points = points / np.maximum(1, distances / _FARTHEST)
    rounded = np.floor(GRID * points + _HALF)
    gaps = np.flatnonzero(np.isnan(rounded).any(axis=1))
    pieces = (piece[~np.isnan(piece).any(axis=1)] for piece in np.split(rounded, gaps))
    return [piece for piece in pieces if len(piece)]


def _thinned(piece: NDArray[np.float64]) -> NDArray[np.float64]:
    """Drop the points that lie on the line between their neighbours."""
    if len(piece) <= 2:
        return piece
    simplified = Path(piece / _COARSENING).cleaned(simplify=True)
    return _COARSENING * np.array(simplified.vertices)[:-1]  # the last vertex only ends the path


def _as_steps(piece: NDArray[np.float64]) -> list[int]:
    """Store differences, which have fewer digits than positions."""
    return np.diff(piece, axis=0, prepend=0).astype(int).ravel().tolist()
