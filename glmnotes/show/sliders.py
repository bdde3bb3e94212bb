"""Sliders that need no kernel: Python computes every frame, and slider.js only draws them."""

import json
from collections.abc import Callable, Iterable
from importlib.resources import files
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .figures import panels, publish
from .marks import GRID, legend_of, marks_of, ticks_of

LARGEST_SCRIPT = 100_000  # bytes: about three still figures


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
    matches = np.flatnonzero(np.isclose(values, start, rtol=1e-9, atol=1e-12))
    if not matches.size:
        raise ValueError(f"start={start} is not one of the slider's values.")
    first = int(matches[0])
    fig, still = panels()
    draw(still, values[first])

    styles, marks = _Catalogue(), _Catalogue()
    frames = []
    for value in values:
        _, ax = panels()
        draw(ax, value)
        if len(ax.figure.findobj(Axes)) > 1 or not np.allclose(ax.axis(), still.axis(), atol=0):
            raise ValueError("A slider needs one panel with fixed limits: ax.set(xlim=, ylim=).")
        frames.append(_frame(ax, value, styles, marks))

    description = {
        "label": label,
        "alt": alt,
        "start": first,
        "x": {"label": still.get_xlabel(), "ticks": ticks_of(still.xaxis)},
        "y": {"label": still.get_ylabel(), "ticks": ticks_of(still.yaxis)},
        "aspect": None if still.get_aspect() == "auto" else round(still.get_data_ratio(), 3),
        "grid": GRID,
        "styles": styles.items,
        "marks": marks.items,
        "frames": frames,
    }
    # JupyterLab runs no script from a notebook that it does not trust: it shows the picture.
    publish(fig, caption, alt, _script(description))


class _Catalogue:
    """Numbers the distinct items that it is given, so that what frames share is stored once."""

    def __init__(self) -> None:
        self.items: list[Any] = []
        self._numbers: dict[str, int] = {}

    def number(self, item: Any) -> int:
        key = json.dumps(item)
        if key not in self._numbers:
            self._numbers[key] = len(self.items)
            self.items.append(item)
        return self._numbers[key]


def _frame(ax: Axes, value: float, styles: _Catalogue, marks: _Catalogue) -> dict[str, Any]:
    """Describe one position of the slider, with its styles and marks by their numbers."""
    return {
        "value": f"{round(value, 12) + 0:.4g}",  # the sum drops -0.0
        "title": ax.get_title(),
        "legend": [[words, styles.number(style)] for words, style in legend_of(ax)],
        "marks": [marks.number([styles.number(m.style), m.pieces]) for m in marks_of(ax)],
    }


def _script(description: dict[str, Any]) -> str:
    """Return slider.js, called on a description."""
    data = json.dumps(description, separators=(",", ":"))
    data = data.replace("<", r"\u003c")  # so that no text can end the script's element
    if data.count("$") > 1:
        raise ValueError("A slider cannot typeset $maths$; write its labels in Unicode.")
    function = files("glmnotes.show").joinpath("slider.js").read_text("utf-8")
    script = f"({function})({data});"
    if len(script.encode()) >= LARGEST_SCRIPT:
        raise ValueError("This slider is over 100 KB; use fewer values or fewer points.")
    return script
