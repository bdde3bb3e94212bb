"""Figures in the book's style, stored with a fingerprint of their numbers for nbval."""

import base64
import io
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image

from .stacking import stacked
from .strokes import fingerprint

OBSERVED, EXPECTED, MODIFIED = "#d55e00", "#0072b2", "#009e73"
INK, MUTED, ACCENT = "#22272e", "#8b929b", "#b8659a"
_STYLE: Any = {"axes.spines.top": False, "axes.spines.right": False, "axes.edgecolor": MUTED}

WIDTH = 6.8  # inches, shown at 100 pixels to the inch
DPI = 200  # twice what is shown, for dense screens and for print
_SHOWN = {"width": round(100 * WIDTH)}


class _NotebookFigure(Figure):
    """A figure that a notebook can show without pyplot."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return _png(self), _SHOWN


def panels(
    columns: int = 1, rows: int = 1, height: float | None = None, **options: Any
) -> tuple[Figure, Any]:
    """Return a figure as wide as the page, and its axes; `options` go to ``Figure.subplots``.

    >>> from glmnotes.show.figures import panels
    >>> fig, (left, right) = panels(2, height=2.5, sharey=True)
    """
    height = height or (3.5 if columns == rows == 1 else 0.6 + 2.4 * rows)
    with rc_context(_STYLE):
        fig = _NotebookFigure(figsize=(WIDTH, height), layout="constrained")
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
    """Show a figure in a notebook, with a Markdown caption and text for those who cannot see it.

    The output also stores the figure with its panels stacked, which the site shows on a phone.
    """
    publish(fig, caption, alt)


def publish(fig: Figure, caption: str, alt: str, script: str | None = None) -> None:
    """Send a notebook the picture, its fingerprint and the caption.

    A `script` redraws the picture at the reader's width, and so replaces the form for phones.
    """
    from IPython.display import publish_display_data  # only notebooks need IPython

    caption, alt = " ".join(caption.split()), " ".join(alt.split())
    if not (caption and alt):
        raise ValueError("A figure needs both a caption and alt text.")
    png = _png(fig)  # drawing settles the limits, so it comes before the fingerprint
    plain = "\n".join([f"Figure: {alt}", *map(fingerprint, fig.findobj(Axes))])
    forms = {"image/png": png, "text/plain": plain}
    metadata: dict[str, Any] = {"image/png": _SHOWN}
    if script:
        forms["application/javascript"] = script
    else:  # in the metadata, which JupyterLab does not show and nbval does not compare
        metadata["glmnotes"] = {"phone": _webp_address(stacked(fig))}
    show: Any = publish_display_data
    show(forms, metadata)
    show({"text/markdown": f"**Figure.** {caption}"})


def _png(fig: Figure) -> bytes:
    for ax in fig.axes:  # titles and legends take their style from global settings when made
        ax.title.set_fontsize(10)
        if legend := ax.get_legend():
            legend.get_frame().set_linewidth(0)
            for entry in legend.get_texts():
                entry.set_fontsize(9)
    file = io.BytesIO()
    _drawn(fig).save(file, "png", optimize=True)
    return file.getvalue()


def _webp_address(fig: Figure) -> str:
    """Return a picture as a data URL. Only browsers read it, so it can be WebP, which is small."""
    file = io.BytesIO()
    _drawn(fig).save(file, "webp", lossless=True)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"


def _drawn(fig: Figure) -> Image.Image:
    """Draw a figure with a palette, for a small file. Fewer colours would tint pale fills."""
    file = io.BytesIO()
    fig.savefig(file, format="tiff", dpi=DPI, facecolor="white")  # TIFF is not compressed
    return Image.open(file).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
