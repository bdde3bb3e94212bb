"""Read a page as sections: some text, and the record of the tie cell that follows it."""

import ast
import importlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from glmnotes.show.ties import MIME_TYPE, Ties

ROOT = Path(__file__).parents[2]
COPIED = {"bibliography", "data"}  # from references.bib and the credits: they quote no result
PAGES = sorted(
    path
    for pattern in ("book/**/*.ipynb", "book/**/*.md")
    for path in ROOT.glob(pattern)
    if not any(part.startswith((".", "_")) for part in path.relative_to(ROOT).parts)
    and path.stem not in COPIED
)


@dataclass(frozen=True)
class Passage:
    """Markdown that an author wrote, or a display that a cell typeset."""

    place: str
    source: str
    typeset: bool = False


@dataclass
class Section:
    passages: list = field(default_factory=list)
    record: dict = field(default_factory=lambda: Ties().record)
    place: str = "the end of the page, which has no tie cell"
    faults: list = field(default_factory=list)  # in the cells themselves


def sections(path):
    if path.suffix == ".ipynb":
        return notebook_sections(json.loads(path.read_text(encoding="utf-8")))
    text, module = Ties(), f"text/reference/{path.stem.replace('-', '_')}"
    if (ROOT / "tests" / f"{module}.py").exists():
        importlib.import_module(module.replace("/", ".")).tie(text)
    passage = Passage("the text", path.read_text(encoding="utf-8"))
    return [Section([passage], text.record, f"tests/{module}.py")]


def notebook_sections(notebook):
    found = [Section()]
    for number, cell in enumerate(notebook["cells"]):
        place, section, source = f"cell {number}", found[-1], "".join(cell["source"])
        if cell["cell_type"] != "code":
            section.passages.append(Passage(place, source))
            continue
        outputs = [output["data"] for output in cell["outputs"] if "data" in output]
        passages = [passage for data in outputs for passage in _written(data, place)]
        section.passages += passages
        section.faults += [f"{place}: {fault}" for fault in _faults(source, passages)]
        for data in outputs:
            if MIME_TYPE in data:
                found[-1].record, found[-1].place = data[MIME_TYPE], place
                found.append(Section())
    return found


def _written(data, place):
    """The parts of an output that hold an author's words or formulas."""
    kinds = "text/plain", "text/markdown", "text/latex"
    plain, markdown, latex = ("".join(data.get(kind, "")) for kind in kinds)
    if plain.startswith("Figure: "):
        yield Passage(f"{place}, alt text", plain.splitlines()[0].removeprefix("Figure: "))
    if markdown.startswith("**Figure.** "):
        yield Passage(f"{place}, caption", markdown.removeprefix("**Figure.** "))
    if latex:
        yield Passage(f"{place}, output", latex.strip("$"), typeset=True)


def _faults(source, passages):
    """The ways in which a cell could show or tie something without checking it."""
    if re.search(r"\b(Maths?|Latex|Markdown|marked)\(|\\textsf", source):
        yield "only derive, refute and equations may typeset and mark a display."
    for node in ast.walk(ast.parse(source)):
        is_words = isinstance(node, ast.keyword) and node.arg in ("caption", "alt")
        if is_words and isinstance(node.value, ast.Constant):
            words = " ".join(node.value.value.split())
            if words not in [passage.source for passage in passages]:
                yield f"the stored {node.arg} is not the one in the code. Refresh the page."
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("numbers", "words"):
            for argument in [*node.args, *(keyword.value for keyword in node.keywords)]:
                names = {part.id for part in ast.walk(argument) if isinstance(part, ast.Name)}
                if names <= {"np", "sp", "round", "float", "abs", "range"}:
                    yield f"{ast.unparse(argument)} is typed in. Compute it, or mark it as stated."
