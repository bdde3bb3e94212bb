"""Figures in the book's style, stored with a fingerprint of their numbers for nbval."""

import io
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image

from .strokes import fingerprint

OBSERVED, EXPECTED, MODIFIED = "#d55e00", "#0072b2", "#009e73"
INK, MUTED, ACCENT = "#22272e", "#8b929b", "#b8659a"
_STYLE: Any = {"axes.spines.top": False, "axes.spines.right": False, "axes.edgecolor": MUTED}


class _Plate(Figure):
    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return _png(self), {"width": 680}


def panels(
    columns: int = 1, rows: int = 1, height: float | None = None, **options: Any
) -> tuple[Figure, Any]:
    """Return a figure as wide as the page, and its axes; `options` go to ``Figure.subplots``.

    >>> fig, (left, right) = panels(2, height=2.5, sharey=True)
    """
    height = height or (3.5 if columns == rows == 1 else 0.6 + 2.4 * rows)
    with rc_context(_STYLE):
        fig = _Plate(figsize=(6.8, height), layout="constrained")
        axes = fig.subplots(rows, columns, **options)
    for ax in fig.axes:
        ax.set_prop_cycle(color=[INK, EXPECTED, OBSERVED, MODIFIED, ACCENT, MUTED])
        ax.tick_params(which="both", color=MUTED, labelcolor=INK, labelsize=9)
    return fig, axes


def arrow(
    ax: Axes, start: ArrayLike, end: ArrayLike, colour: str, label: str | None = None
) -> None:
    """Draw an arrow between two points of the data; `label` is its entry in the legend."""
    tail, tip = (tuple(np.asarray(point, float).ravel()) for point in (start, end))
    style = {"arrowstyle": "-|>", "color": colour, "lw": 1.8, "shrinkA": 0, "shrinkB": 0}
    style |= {"mutation_scale": 13, "clip_box": ax.bbox}
    ax.annotate("", tip, tail, arrowprops=style, annotation_clip=False, in_layout=False)
    ax.update_datalim([tail, tip])
    ax.plot([], [], color=colour, lw=1.8, label=label)


def figure(fig: Figure, *, caption: str, alt: str) -> None:
    """Show a figure in a notebook, with a Markdown caption and text for those who cannot see it."""
    publish(fig, caption, alt, {})


def publish(fig: Figure, caption: str, alt: str, extra: dict[str, str]) -> None:
    """Send a notebook the picture, its fingerprint, any `extra` forms of it, and the caption."""
    from IPython.display import publish_display_data  # only notebooks need IPython

    caption, alt = " ".join(caption.split()), " ".join(alt.split())
    if not (caption and alt):
        raise ValueError("A figure needs both a caption and alt text.")
    png = _png(fig)  # drawing settles the limits, so it comes before the fingerprint
    plain = "\n".join([f"Figure: {alt}", *map(fingerprint, fig.findobj(Axes))])
    show: Any = publish_display_data
    show({"image/png": png, "text/plain": plain, **extra}, {"image/png": {"width": 680}})
    show({"text/markdown": f"**Figure.** {caption}"})


def _png(fig: Figure) -> bytes:
    for ax in fig.axes:  # titles and legends take their style from global settings when made
        ax.title.set_fontsize(10)
        if legend := ax.get_legend():
            legend.get_frame().set_linewidth(0)
            for entry in legend.get_texts():
                entry.set_fontsize(9)
    full, small = io.BytesIO(), io.BytesIO()
    fig.savefig(full, format="png", dpi=200, facecolor="white")
    picture = Image.open(full).convert("RGB")
    picture.quantize(128, Image.Quantize.MAXCOVERAGE).save(small, "png", optimize=True)
    return small.getvalue()
