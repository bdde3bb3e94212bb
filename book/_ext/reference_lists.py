"""Write the lists that end the bibliography and the data page. `make refresh` runs this.

The lists are stored in the pages so that JupyterLab, which runs no Sphinx, can show them.
"""

import re
from pathlib import Path

import pybtex

import glmnotes.datasets

BOOK = Path(__file__).parents[1]
WRITTEN_BELOW = "<!-- `make refresh` writes the rest of this page. -->"


def references() -> str:
    """Return the entries of references.bib, a paragraph each, in alphabetical order."""
    text = pybtex.format_from_file(str(BOOK / "references.bib"), "plain", output_backend="markdown")
    text = re.sub(r"\\([.()-])", r"\1", text)  # escapes that Markdown does not need
    entries = re.split(r"^\[\d+\] ", text, flags=re.MULTILINE)[1:]
    return "\n\n".join(" ".join(entry.split()) for entry in entries)


def pages() -> dict[Path, str]:
    """Return the text that each page should have."""
    lists = {"bibliography.md": references(), "data.md": glmnotes.datasets.__doc__.strip()}
    texts = {}
    for name, listed in lists.items():
        path = BOOK / "reference" / name
        introduction, _, _ = path.read_text("utf-8").partition(WRITTEN_BELOW)
        texts[path] = f"{introduction}{WRITTEN_BELOW}\n\n{listed}\n"
    return texts


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8", newline="\n")
