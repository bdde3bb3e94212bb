"""A reader may change a page's visible inputs, and the page recomputes.

Each chapter's file in tests/pages lists some such changes, as EDITS = {old code: new code}.
"""

import ast
import json
import warnings
from pathlib import Path

import pytest

from glmnotes.show import figures, sliders

ROOT = Path(__file__).parents[1]


def edits_for(page):
    path = ROOT / "tests/pages" / f"test_{page.stem.replace('-', '_')}.py"
    statements = ast.parse(path.read_text(encoding="utf-8")).body if path.exists() else []
    found = (s.value for s in statements if ast.unparse(s).startswith("EDITS = "))
    return next(map(ast.literal_eval, found), None)


PAGES = sorted([*ROOT.glob("book/*.ipynb"), *ROOT.glob("book/*/*.ipynb")])
EDITED = {page: edits for page in PAGES if (edits := edits_for(page))}


@pytest.mark.parametrize("page", EDITED, ids=lambda page: page.stem)
def test_the_page_runs_with_other_inputs(page, monkeypatch):
    monkeypatch.setattr(figures, "figure", lambda fig, **words: None)  # drawing is the slow part
    monkeypatch.setattr(sliders, "slider", lambda draw, values, **words: None)
    namespace, unused = {"display": lambda *shown: None}, set(EDITED[page])
    for number, cell in enumerate(json.loads(page.read_text(encoding="utf-8"))["cells"]):
        source, tags = "".join(cell["source"]), cell["metadata"].get("tags", [])
        if cell["cell_type"] != "code" or "remove-cell" in tags:  # a tie cell never raises
            continue
        for old, new in EDITED[page].items():
            if old in source and "hide-input" not in tags:
                source = source.replace(old, new)
                unused.discard(old)
        with warnings.catch_warnings(action="ignore"):
            exec(compile(source, f"{page.name}, cell {number}", "exec"), namespace)
    assert not unused, "No visible cell holds this code."
