"""Sphinx extension: cells that the reader can edit and run, and boxes that check answers.

They need the runtime that ``make book`` puts in runtime/dist. Without it the book is plain.
"""

import html
import json
import shutil
import zipfile
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from glmnotes_cells import live_cells, sources
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.transforms import SphinxTransform
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx_exercise.nodes import is_exercise_node

import glmnotes
from glmnotes.show.answers import Question

HERE = Path(__file__).parent
RUNTIME = HERE.parents[1] / "runtime" / "dist"

# live.js enables the buttons, so that with no JavaScript they do not seem to work.
STOP = '<button type="button" name="stop" hidden>Stop</button>'
STATUS = '<div class="gn-message mathjax_ignore" role="status"></div>'
CONTROLS = """<div class="gn-controls" data-page="{page}" data-cell="{cell}">
<noscript>These need JavaScript</noscript>
<button type="button" name="reset" title="Go back to the book’s version" hidden>Reset</button>
{stop}
<button type="button" name="edit" disabled>Edit</button>
<button type="button" name="run" disabled>Run</button>
</div>{status}"""
BOX = """<form class="gn-answer" data-question="{question}">
<label for="{id}">{label}</label>
<input id="{id}" type="text" aria-describedby="{id}-how" autocomplete="off" autocapitalize="off"
 autocorrect="off" spellcheck="false" enterkeyhint="go">
<button name="check" disabled>Check</button>{stop}
<div class="gn-how" id="{id}-how">{how} <noscript>Checking needs JavaScript.</noscript></div>
{status}</form>"""


def _with_maths(text: str) -> str:
    """HTML for words that may hold $mathematics$."""
    pieces = enumerate(map(html.escape, text.split("$")))
    return "".join(rf'<span class="math">\({p}\)</span>' if k % 2 else p for k, p in pieces)


def _box(question: Question, identifier: str) -> nodes.raw:
    text = BOX.format(
        question=question.sealed(),
        id=identifier,
        label=_with_maths(question.label),
        how=_with_maths(question.instructions),
        stop=STOP,
        status=STATUS,
    )
    return nodes.raw("", text, format="html", answer_box=True)


def _cells(app: Sphinx, docname: str) -> list[Any]:
    path = Path(app.env.doc2path(docname))
    return nbformat.read(path, as_version=4).cells if path.suffix == ".ipynb" else []


class ReadCells(SphinxTransform):
    """Mark the live cells, and put a box in place of each cell that asks a question."""

    default_priority = 190  # before cells move into solutions

    def apply(self, **kwargs: Any) -> None:
        cells = _cells(self.app, self.env.docname)
        live = live_cells(cells)
        for node in list(self.document.findall(nodes.container)):
            if node.get("nb_element") != "cell_code":
                continue
            index = node["cell_index"]
            if questions := Question.stored_in(cells[index]):
                boxes = [_box(q, f"answer-{index}-{k}") for k, q in enumerate(questions)]
                before = node.previous_sibling()
                if is_exercise_node(before):
                    before[-1].extend(boxes)
                    node.parent.remove(node)
                else:
                    node.parent.replace(node, boxes)
            elif index in live:
                node["live_page"] = self.env.docname


class Controls(SphinxPostTransform):
    """Give the live cells their buttons or, if there is no runtime, take the boxes away."""

    default_priority = 210  # after code is folded
    formats = ("html",)

    def run(self, **kwargs: Any) -> None:
        is_live = self.config.glmnotes_live
        for node in list(self.document.findall(nodes.Element)):
            if node.get("answer_box") and not is_live:
                node.parent.remove(node)
            elif node.get("live_page") and is_live:
                page, cell = html.escape(node["live_page"]), node["cell_index"]
                text = CONTROLS.format(page=page, cell=cell, stop=STOP, status=STATUS)
                node.insert(1, nodes.raw("", text, format="html"))
                node["classes"].append("gn-live")


def add_scripts(app: Sphinx, config: Config) -> None:
    if config.glmnotes_live:
        app.add_css_file("live/live.css", priority=900)
        app.add_js_file("live/live.js", loading_method="defer")


def write_runtime(app: Sphinx, error: Exception | None) -> None:
    """Put the runtime, the package and each page's code beside the script that fetches them."""
    if error or app.builder.format != "html" or not app.config.glmnotes_live:
        return
    folder = Path(app.outdir, "_static", "live")
    shutil.copytree(RUNTIME, folder, ignore=shutil.ignore_patterns("complete"), dirs_exist_ok=True)
    package = Path(glmnotes.__file__).parent
    with zipfile.ZipFile(folder / "glmnotes.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in [*package.rglob("*.py"), *package.glob("datasets/*.md")]:
            archive.write(path, path.relative_to(package.parent))
        for name in ["glmnotes_cells.py", "glmnotes_needs.py"]:
            archive.write(HERE / name, name)
    large = [*folder.glob("*.zip"), *folder.glob("*.wasm"), folder / "pyodide-lock.json"]
    sizes = {path.name: path.stat().st_size for path in sorted(large)}
    (folder / "sizes.json").write_text(json.dumps(sizes))
    for docname in app.env.found_docs:
        if cells := _cells(app, docname):
            path = folder / "pages" / f"{docname}.json"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(sources(cells)))


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_config_value("glmnotes_live", (RUNTIME / "complete").is_file(), "html")
    app.add_transform(ReadCells)
    app.add_post_transform(Controls)
    app.connect("config-inited", add_scripts)
    app.connect("build-finished", write_runtime)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
