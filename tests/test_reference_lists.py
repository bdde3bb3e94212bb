"""The lists that JupyterLab shows on the bibliography and the data page."""

import re

from reference_lists import BOOK, pages


def test_the_lists_are_current():
    for path, text in pages().items():
        assert path.read_text("utf-8") == text, "Run python book/_ext/reference_lists.py"


def test_every_work_is_listed_in_plain_markdown():
    works = re.findall(r"^@", (BOOK / "references.bib").read_text("utf-8"), re.MULTILINE)
    page = pages()[BOOK / "reference/bibliography.md"]
    assert len(page.partition("-->")[2].strip().split("\n\n")) == len(works)
    assert not [text for text in pages().values() if "```{" in text]
