"""A notebook of the book, made fit to hand out to a class."""

import json
import re
from typing import Any

from .answers import Question

# The other tag marks cells that tie the text to computed values, the solutions' text included.
LEFT_OUT = {"solution", "remove-cell"}
SOLUTION = re.compile(r"^(`{3,}|:{3,})\{solution\}.*?^\1[`:]*[ \t]*$\n*", re.MULTILINE | re.DOTALL)


def without_solutions(notebook: bytes) -> bytes:
    """Leave out the solutions, and the code behind each answer box. The boxes still check."""
    contents = json.loads(notebook)
    cells = [_handed_out(cell) for cell in contents["cells"]]
    contents["cells"] = [cell for cell in cells if cell["source"]]
    return (json.dumps(contents, indent=1, ensure_ascii=False) + "\n").encode()


def _handed_out(cell: dict[str, Any]) -> dict[str, Any]:
    source = "".join(cell["source"])
    if LEFT_OUT & set(cell["metadata"].get("tags", [])):
        source = ""
    elif cell["cell_type"] == "markdown":
        source = SOLUTION.sub("", source).strip()
    elif questions := Question.stored_in(cell):
        calls = [repr(q) for q in questions] if len(questions) == 1 else map(_displayed, questions)
        source = "\n".join(["from glmnotes.show.answers import Question\n", *calls])
    return cell | {"source": source.splitlines(keepends=True)}


def _displayed(question: Question) -> str:
    return f"display({question!r})"
