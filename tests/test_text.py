"""Every formula and number in the book's text agrees with what a cell proved or computed.

This needs no kernel: it reads the stored outputs, which nbval keeps current.
"""

from collections import Counter
from functools import cache

import pytest
from text.compare import Comparison
from text.pages import PAGES, ROOT, sections

MOST_UNCHECKED = 0.1  # the share of displays that may be beyond the reach of algebra


@cache
def compared(path):
    return Comparison(sections(path))


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_the_page_says_what_its_cells_found(path):
    if faults := compared(path).faults:
        pytest.fail("\n".join(f"{path.relative_to(ROOT)}: {fault}" for fault in faults), False)


def test_few_displays_are_left_unchecked():
    census = sum((compared(path).census for path in PAGES), Counter())
    displays = sum(count for (kind, _), count in census.items() if kind == "display")
    assert census["display", "not checked"] <= MOST_UNCHECKED * displays
