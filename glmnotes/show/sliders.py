"""Sliders that need no kernel: Python computes every frame, and slider.js only draws them."""

import json
from collections.abc import Callable, Iterable
from importlib.resources import files
from itertools import cycle, islice
from typing import Any

import numpy as np
from matplotlib import collections, colors, contour, lines, markers, patches, text
from matplotlib.axes import Axes
from matplotlib.path import Path

from .figures import panels, publish
from .strokes import strokes_of

_PATCHES = patches.Rectangle, patches.Polygon, patches.FancyArrowPatch
_GROUPS = collections.LineCollection, collections.FillBetweenPolyCollection, contour.ContourSet


def slider(
    draw: Callable[[Axes, Any], object],
    values: Iterable[float],
    *,
    label: str,
    start: float,
    caption: str,
    alt: str,
) -> None:
    """Show ``draw(ax, value)`` with a slider over `values`, and as a still figure at `start`.

    `draw` may use lines, markers, contours, fills, arrows, plain text and a legend. It must fix
    the limits, and its title becomes the read-out.
    """
    values = list(values)
    first = np.flatnonzero(np.isclose(values, start, rtol=1e-9, atol=1e-12))
    if not first.size:
        raise ValueError(f"start={start} is not one of the slider's values.")
    pool: dict[str, int] = {}  # whatever frames share is stored once

    def keep(item: object) -> int:
        return pool.setdefault(json.dumps(item, separators=(",", ":")), len(pool))

    fig, still = panels()
    draw(still, values[first[0]])
    frames = []
    for value in values:
        draw(ax := panels()[1], value)
        if not np.allclose(ax.axis(), still.axis(), atol=0) or len(ax.figure.findobj(Axes)) > 1:
            raise ValueError("A slider needs one panel with fixed limits: ax.set(xlim=, ylim=).")
        drawn = [*ax.collections, *ax.patches, *ax.lines, *ax.texts, *ax.images, *ax.artists]
        marks = [
            keep([keep(look), _pieces(stroke, thin=not look.get("dot"))])
            for artist in sorted([*drawn, *ax.tables], key=lambda a: a.get_zorder())
            for look, stroke in zip(cycle(_looks(artist)), strokes_of(ax, artist))
        ]
        legend = ax.get_legend()
        entries = zip(legend.texts, legend.legend_handles, strict=True) if legend else []
        key = [[name.get_text(), keep(_looks(handle)[0])] for name, handle in entries]
        frames.append([f"{round(value, 12) + 0:.4g}", ax.get_title(), keep(key), marks])
    shape = None if still.get_aspect() == "auto" else round(still.get_data_ratio(), 3)
    keep([label, alt, _axis(still.xaxis), _axis(still.yaxis), shape, frames, int(first[0])])
    data = ",".join(pool).replace("<", r"\u003c")
    if data.count("$") > 1:
        raise ValueError("A slider cannot typeset $maths$; write its labels in Unicode.")
    script = f"({files('glmnotes.show').joinpath('slider.js').read_text('utf-8')})([{data}]);"
    if len(script.encode()) >= 100_000:
        raise ValueError("This slider is over 100 KB; use fewer values or fewer points.")
    # JupyterLab runs no script from a notebook that it does not trust: it shows the picture.
    publish(fig, caption, alt, {"application/javascript": script})


def _looks(a: Any) -> list[dict[str, Any]]:
    """Return the appearance of an artist's paths, in the words of slider.js."""
    if type(a) is text.Annotation and a.arrow_patch and not a.get_text():
        return [_looks(a.arrow_patch)[0] | {"arrow": True}]
    if type(a) is text.Text:
        align = [a.get_horizontalalignment(), a.get_verticalalignment()]
        return [{"text": a.get_text(), "fill": _hex(a.get_color()), "align": align}]
    if type(a) is lines.Line2D:
        marker: Any = markers.MarkerStyle(a.get_marker())
        dot = _outline(marker.get_path().transformed(marker.get_transform()), a.get_markersize())
        paints = a.get_color(), a.get_markeredgecolor(), a.get_markerfacecolor()
        line, rim, face = (_hex(paint, a.get_alpha()) for paint in paints)
        look = {"line": line, "width": a.get_linewidth(), "dash": a.get_linestyle()}
        return [look | {"dot": dot, "rim": rim, "face": face}]
    kind = type(a)
    if issubclass(kind, collections.Collection):
        a.update_scalarmappable()  # turns a colour map into colours
    if kind is collections.PathCollection and len(a.get_fc()) <= 1 == len(a.get_sizes()):
        dot = _outline(a.get_paths()[0], a.get_sizes()[0] ** 0.5)
        return [{"dot": dot, "rim": _hex(a.get_ec()), "face": _hex(a.get_fc())}]
    if kind in _PATCHES:
        return [{"line": _hex(a.get_ec()), "fill": _hex(a.get_fc()), "width": a.get_lw()}]
    if not issubclass(kind, _GROUPS):
        raise ValueError(f"A slider cannot draw this {kind.__name__}.")
    styles = [list(s) or ["none"] for s in (a.get_ec(), a.get_fc(), a.get_lw(), a.get_ls())]
    rows = islice(zip(*map(cycle, styles), strict=False), max(map(len, styles)))
    return [
        {"line": _hex(line), "fill": _hex(fill), "width": float(width), "dash": dash[1] and "--"}
        for line, fill, width, dash in rows
    ]


def _hex(colour: Any, alpha: float | None = None) -> str:
    rgba = colors.to_rgba_array(colour, alpha)
    return colors.to_hex(tuple(rgba[0]), keep_alpha=True) if len(rgba) else "none"


def _outline(marker: Any, size: float) -> str:
    steps = marker.iter_segments(simplify=False) if len(marker) else []
    return "".join(
        "Z" if code == marker.CLOSEPOLY else " MLQC"[code] + " ".join(f"{v:.1f}" for v in size * xy)
        for xy, code in steps
    )


def _pieces(points: Any, thin: bool) -> list[list[int]]:
    """Split a path at its gaps, and store each piece as steps on a grid of 2,000 across."""
    with np.errstate(invalid="ignore"):  # far points come nearer without changing direction
        points = points / np.maximum(1, np.abs(points).max(axis=1, keepdims=True) / 200)
    grid = np.floor(2000 * points + 0.4771)  # round numbers must not lie on a rounding boundary
    gaps = np.flatnonzero(np.isnan(grid).any(axis=1))
    pieces = []
    for piece in filter(len, np.split(np.delete(grid, gaps, axis=0), gaps - np.arange(gaps.size))):
        if thin and len(piece) > 2:  # drops points within a ninth of a unit of a straight line
            piece = 16 * np.array(Path(piece / 16).cleaned(simplify=True).vertices)[:-1]
        pieces.append(np.diff(piece, axis=0, prepend=0).astype(int).ravel().tolist())
    return pieces


def _axis(axis: Any) -> list[Any]:
    ticks, names = axis.get_majorticklocs(), [t.get_text() for t in axis.get_majorticklabels()]
    if axis.get_major_formatter().get_offset() or "$" in "".join(names):
        names = [f"{t:g}".replace("e-0", "e-").replace("-", "−") for t in ticks]
    low, high = axis.get_transform().transform(axis.get_view_interval())
    places = np.round((axis.get_transform().transform(ticks) - low) / (high - low), 4) + 0.0
    return [axis.get_label_text(), [t for t in zip(places, names, strict=True) if 0 <= t[0] <= 1]]
