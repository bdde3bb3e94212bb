"""Read the geometry back out of a drawn figure, and sum it up for nbval to compare."""

import zlib
from typing import Any

import numpy as np
from matplotlib import collections, image, path, quiver, text
from matplotlib.axes import Axes
from numpy.typing import NDArray


def strokes_of(ax: Axes, artist: Any) -> list[NDArray[np.float64]]:
    """Return an artist's points in axes coordinates, an array for each of its paths."""
    transform = artist.get_transform()
    if isinstance(artist, text.Annotation):
        arrowed = artist.arrow_patch and artist.xycoords == artist.anncoords == "data"
        paths, transform = [path.Path([artist.xyann, artist.xy])] if arrowed else [], ax.transData
    elif isinstance(artist, collections.PathCollection | quiver.Quiver):
        paths, transform = [path.Path(artist.get_offsets())], artist.get_offset_transform()
    elif isinstance(artist, collections.Collection):
        paths = list(artist.get_paths())
    elif isinstance(artist, image.AxesImage):
        paths = [path.Path(np.reshape(artist.get_extent(), (2, 2)).T)]
    elif isinstance(artist, text.Text):
        paths = [path.Path([artist.get_position()])]
    else:
        paths = [artist.get_path()]
    strokes = []
    for p in paths:  # a gap of NaN parts the pieces of one path
        starts = np.flatnonzero(np.asarray(p.codes) == path.Path.MOVETO)[1:]
        points = np.insert(np.asarray(p.vertices, float), starts, np.nan, axis=0)
        strokes.append((transform - ax.transAxes).transform(points))
    return strokes


def fingerprint(ax: Axes) -> str:
    """Sum a smooth function of all that is in view, so that rounding noise stays small."""
    legend = ax.get_legend()
    notes = [ax.title, *ax.texts, *(legend.texts if legend else [])]
    total, words = 0.0, [note.get_text() for note in notes]
    arrows = [note for note in ax.texts if isinstance(note, text.Annotation)]
    artists: list[Any] = [*ax.lines, *ax.collections, *ax.patches, *ax.images, *arrows]
    for rank, artist in enumerate(artists):
        for level, stroke in enumerate(strokes_of(ax, artist)):
            points = stroke.clip(-0.05, 1.05)
            terms = np.exp(points @ [0.7, 1.1])
            if hasattr(artist, "levels"):  # noise can add a vertex to a contour, but not length
                terms = (terms[1:] + terms[:-1]) * np.hypot(*np.diff(points, axis=0).T)
            total += np.nansum(terms) * (2 + np.sin(rank + 0.3 * level))
        values = [artist.U, artist.V] if isinstance(artist, quiver.Quiver) else []
        if isinstance(artist, collections.PathCollection):
            values.append(artist.get_sizes())
        if hasattr(artist, "get_array") and artist.get_array() is not None:
            values.append(artist.get_array())
        for array in values:  # the numbers behind colours, sizes and arrow lengths
            flat = np.ma.masked_invalid(np.ma.ravel(array).astype(float)).filled(0)
            total += np.arcsinh(flat) @ (2 + np.sin(np.arange(flat.size)))
    # The factor moves round limits such as 0.1235 off the boundary between two roundings.
    limits = np.round([ax.get_xlim(), ax.get_ylim()], 12) * 1.0000001 + 0.0
    x, y = (f"{low:.4g} to {high:.4g}" for low, high in limits)
    return f"x {x}, y {y}, fingerprint {total:.3f} {zlib.crc32(repr(words).encode()):08x}"
