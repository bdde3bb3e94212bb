import re
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

# The credits are valid both as Markdown and as a docstring, so help() and the book show one text.
__doc__ = _TEXT = files(__name__).joinpath("CREDITS.md").read_text(encoding="utf-8")
_PARTS = re.split(r"^(\w+)\n-+\n", _TEXT, flags=re.MULTILINE)
_CREDITS = dict(zip(_PARTS[1::2], _PARTS[2::2], strict=True))


def load(name: str) -> "pd.DataFrame":
    """Return a fresh copy of one of the book's tables.

    Its source, licence and columns are described in ``attrs["credit"]``.

    Examples
    --------
    >>> import glmnotes as gn
    >>> gn.datasets.load("beetles").columns.tolist()
    ['dose', 'n', 'killed']
    """
    import pandas as pd

    key = str(name).lower()
    if key not in _CREDITS:
        raise ValueError(f"Unknown data set {name!r}. The known ones are {', '.join(_CREDITS)}.")
    with files(__name__).joinpath(f"{key}.csv").open("rb") as table:
        frame = pd.read_csv(table)
    frame.attrs["credit"] = _CREDITS[key].replace("``", "").replace("*", "").strip()
    return frame
