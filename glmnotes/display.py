"""Paragraphs, tables and progress bars that read well in a terminal, a notebook and print."""

import html
import re
import sys
import textwrap
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

PATIENCE = 2.0  # seconds before a progress bar appears, so that quick work shows none
_NUMBER = re.compile(r"[-−<]?[\d.,/e+-]+%?|[-−]?inf|–|")
_ALIGNED = {True: "text-align:left", False: "text-align:right"}


def written(value: Any, digits: int = 4) -> str:
    """Write a number or a vector to so many significant digits; leave anything else alone."""
    if isinstance(value, np.ndarray | tuple | list):
        return "(" + ", ".join(written(item, digits) for item in value) + ")"
    if not isinstance(value, float | np.floating):
        return "" if value is None else str(value)
    # The factor settles a tie such as 9.625 the same way on every processor; the sum drops -0.0.
    number = float(value) * (1 + 1e-12) + 0.0
    text = f"{number:.0f}" if 10**digits - 1 < abs(number) < 1e7 else f"{number:.{digits}g}"
    return text.replace("nan", "–")


def listed(items: Iterable[Any], most: int = 8) -> str:
    """Name the first few items, and count the rest."""
    names = list(items)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def counted(number: int | np.integer[Any], noun: str) -> str:
    """Write "1 row" or "2 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def progress(items: Iterable[T], task: str) -> Iterable[T]:
    """Go through the items, with a bar that appears if they are slow and is erased at the end.

    It shows in a terminal or a notebook, and never in output that is redirected to a file.
    """
    from tqdm import tqdm  # imported late, since exact arithmetic must run without it

    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    # In a notebook each bar has an output of its own, so one bar within another needs no new line.
    place = {"file": _NotebookLine(), "position": 0} if hasattr(shell, "kernel") else {}
    return tqdm(items, task, delay=PATIENCE, leave=False, disable=None, miniters=1, **place)


class _NotebookLine:
    """A line of a cell's output that each write replaces. Text on stderr would be saved."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self.display_id: str | None = None

    def write(self, text: str) -> None:
        from IPython import display

        publish: Any = display.publish_display_data
        if self.display_id is None:
            # The output starts empty, and programs that test notebooks see none of its updates.
            self.display_id = uuid.uuid4().hex
            publish({}, transient={"display_id": self.display_id})
        data = {"text/plain": text.strip()} if text.strip() else {}
        publish(data, transient={"display_id": self.display_id}, update=True)


class Shown:
    """Gives text, HTML and Markdown forms to a class that lists its paragraphs and tables."""

    def _parts(self) -> Sequence["str | Table"]:
        raise NotImplementedError

    def __repr__(self) -> str:
        parts = (_plain(p) if isinstance(p, str) else p.text() for p in self._parts())
        return _printable("\n\n".join(parts))

    def _repr_html_(self) -> str:
        parts = (f"<p>{_html(p)}</p>" if isinstance(p, str) else p.html() for p in self._parts())
        return f'<div class="gn-report tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def _repr_markdown_(self) -> str:
        parts = self._parts()
        return "\n\n".join(_markdown(p) if isinstance(p, str) else p.markdown() for p in parts)


@dataclass(frozen=True, repr=False)
class Report(Shown):
    """Paragraphs and tables, in order. `str` gives the text."""

    parts: Sequence["str | Table"]

    def _parts(self) -> Sequence["str | Table"]:
        return self.parts


class Table(Shown):
    """Rows under a header. Numbers are rounded and set right; text is shown as typed.

    >>> import glmnotes as gn
    >>> gn.Table(["step", "slope"], [["Newton", -77 / 8], ["scoring", 82]])
    step      slope
    Newton   -9.625
    scoring      82
    """

    def __init__(self, header: Sequence[str], rows: Iterable[Sequence[Any]], digits: int = 4):
        body = [list(row) for row in rows]
        self.cells = [[written(cell, digits) for cell in row] for row in [header, *body]]
        columns = ([row[k] for row in body] for k in range(len(header)))
        self.left = [
            all(isinstance(c, str) for c in cs) and not all(map(_NUMBER.fullmatch, cs))
            for cs in columns
        ]

    def _parts(self) -> Sequence["str | Table"]:
        return [self]

    def text(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.cells, strict=True)]
        forms = [f"{'<' if left else '>'}{w}" for left, w in zip(self.left, widths, strict=True)]
        return "\n".join("  ".join(map(format, row, forms)).rstrip() for row in self.cells)

    def html(self) -> str:
        def line(row: list[str], tag: str) -> str:
            cells = (
                f'<{tag} style="{_ALIGNED[left]}">{_html(cell, left)}</{tag}>'
                for cell, left in zip(row, self.left, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line(row, "td") for row in self.cells[1:])
        return f"<table><thead>{line(self.cells[0], 'th')}</thead><tbody>{body}</tbody></table>"

    def markdown(self) -> str:
        rows = [list(map(_markdown, row, self.left)) for row in self.cells]
        rows.insert(1, [":--" if left else "--:" for left in self.left])
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _plain(paragraph: str) -> str:
    """Wrap a paragraph, and spell out the arrow, which Windows's code pages lack."""
    return textwrap.fill(paragraph.replace(" → ", " -> "), 88)


def _printable(text: str) -> str:
    """Escape whatever standard output cannot encode, such as a Greek name under cp1252."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _typeset(text: str) -> str:
    """Give numbers a true minus sign, and infinity its symbol."""
    text = re.sub(r"^-?inf$|(?<=→ [+-])inf\b", lambda match: match[0].replace("inf", "∞"), text)
    return re.sub(r"(?<![^ (])-(?=[\d∞])", "−", text)


def _html(text: str, as_typed: bool = False) -> str:
    # JupyterLab typesets what lies between two dollar signs, unless an element parts them.
    return html.escape(text if as_typed else _typeset(text)).replace("$", "<span>$</span>")


def _markdown(text: str, as_typed: bool = False) -> str:
    return re.sub(r"([\\`*_{}\[\]<>$|&#~])", r"\\\1", text if as_typed else _typeset(text)).replace(
        "\n", " "
    )
