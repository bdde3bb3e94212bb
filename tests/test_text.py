"""Every formula and number in the book's text agrees with what a cell proved or computed.

This needs no kernel: it reads the stored outputs, which nbval keeps current.
"""

import re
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


def test_each_citation_gives_the_year_of_its_entry():
    entries = (ROOT / "book/references.bib").read_text(encoding="utf-8")
    years = dict(re.findall(r"@\w+\{(\w+),[^@]*?\byear *= *\{?(\d{4})", entries))
    for path in PAGES:
        text = path.read_text(encoding="utf-8")
        for words, key in re.findall(r"\[([^\[\]]+)\]\([\w./]*bibliography\.md#(\w+)\)", text):
            assert re.findall(r"\d+", words) == [years[key]], f"{path.name}: {words}"
