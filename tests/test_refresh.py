"""What `make refresh` stores for JupyterLab: two reference lists, and folded cells."""

import re

from fold_cells import fold
from nbformat.v4 import new_code_cell, new_notebook
from reference_lists import BOOK, pages


def test_the_lists_are_current():
    for path, text in pages().items():
        assert path.read_text("utf-8") == text, "Run python book/_ext/reference_lists.py"


def test_every_work_is_listed_in_plain_markdown():
    works = re.findall(r"^@", (BOOK / "references.bib").read_text("utf-8"), re.MULTILINE)
    page = pages()[BOOK / "reference/bibliography.md"]
    assert len(page.partition("-->")[2].strip().split("\n\n")) == len(works)
    assert not [text for text in pages().values() if "```{" in text]


def test_a_solution_is_folded_whole_and_a_figure_keeps_its_output():
    tagged = [new_code_cell(metadata={"tags": tags}) for tags in (["solution"], ["hide-input"], [])]
    fold(notebook := new_notebook(cells=tagged))
    assert [cell.metadata.get("jupyter") for cell in notebook.cells] == [
        {"source_hidden": True, "outputs_hidden": True},
        {"source_hidden": True},
        None,
    ]
