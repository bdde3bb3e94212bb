"""What nbval would pass in silence, and the shape that every page must have."""

import ast
import re
from pathlib import Path

import nbformat
import pytest
import yaml

ROOT = Path(__file__).parents[1]
PATHS = sorted(p for p in ROOT.glob("book/**/*.ipynb") if ".ipynb_checkpoints" not in p.parts)
BOOK = {path: nbformat.read(path, as_version=4) for path in PATHS}
each_notebook = pytest.mark.parametrize("notebook", BOOK.values(), ids=[p.stem for p in PATHS])


def code(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def prose(notebook):
    return "\n\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def outputs(notebook, mime):
    shown = (output.get("data", {}) for cell in code(notebook) for output in cell.outputs)
    return [data[mime] for data in shown if mime in data]


def exercises(notebook):
    return re.findall(r"^(?:`{3,}|:{3,})\{exercise\}.*\n(?::label: *(\S+))?", prose(notebook), re.M)


@each_notebook
def test_no_cell_escapes_nbval(notebook):
    cells = code(notebook)
    assert cells
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for cell in cells:
        assert set(cell.metadata.get("tags", [])) <= {"hide-input", "solution", "remove-cell"}
        assert "NBVAL" not in cell.source.upper()
        assert "PYTEST_VALIDATE" not in cell.source
        assert "error" not in [output.output_type for output in cell.outputs]


@each_notebook
def test_nothing_about_one_run_or_one_machine_is_stored(notebook):
    nbformat.validate(notebook)
    assert set(notebook.metadata) == {"kernelspec", "language_info"}
    assert notebook.metadata.kernelspec.name == "python3"
    assert not [cell.id for cell in notebook.cells if "execution" in cell.metadata]
    streams = [output.get("text", "") for cell in code(notebook) for output in cell.outputs]
    for text in streams + outputs(notebook, "text/plain"):
        assert not re.search(r" at 0x[0-9a-f]+|ipykernel_\d|\.py:\d+:", text)


@each_notebook
def test_every_picture_has_a_fingerprint_alt_text_and_a_caption(notebook):
    for cell in code(notebook):
        shown = [output.get("data", {}) for output in cell.outputs] + [{}]
        for picture, following in zip(shown, shown[1:], strict=False):
            if any(mime.startswith("image/") for mime in picture):
                pattern = r"Figure: .{20,}(\n.* fingerprint \S+ \w{8})+"
                assert re.fullmatch(pattern, picture["text/plain"]), "Show it with figure()."
                assert re.match(r"\*\*Figure\.\*\* \S", following.get("text/markdown", ""))


@each_notebook
def test_every_output_can_be_printed(notebook):
    for cell in code(notebook):
        for data in (output.get("data", {}) for output in cell.outputs):
            if "text/html" in data:
                assert {"text/markdown", "text/latex"} & set(data), cell.source


@each_notebook
def test_sliders_are_small(notebook):
    for script in outputs(notebook, "application/javascript"):
        assert len(script.encode()) < 100_000


@each_notebook
def test_every_exercise_has_a_folded_solution(notebook):
    solved = re.findall(r"\{solution\} *(\S+)\n(?::\w+:.*\n)*?:class: dropdown", prose(notebook))
    unsolved = re.findall(r":label: *(\S+)\n:class: unsolved", prose(notebook))
    assert exercises(notebook) == solved + unsolved


@each_notebook
def test_no_claim_about_the_books_own_values_can_halt_a_reader(notebook):
    for cell in code(notebook):
        tree = ast.parse(cell.source)
        assert not any(isinstance(node, ast.Assert) for node in ast.walk(tree)), cell.source
        is_tie = len(tree.body) == 1 and ast.unparse(tree).startswith("with ties(")
        assert is_tie == ("remove-cell" in cell.metadata.get("tags", [])), cell.source


@each_notebook
def test_markup_is_what_jupyterlab_can_show(notebook):
    text = prose(notebook)
    assert not re.findall(r"\{(?:cite|glue|doc|numref)\b[:\w]*\}|\{\w+-(?:start|end)\}", text)
    here = re.findall(r"^:(?:label|name): *(\S+)|\$\$ *\((\S+)\)|^\((\S+)\)=", text, re.M)
    referred_to = re.findall(r"\{(?:eq|ref|prf:ref)\}`(?:[^`<]*<)?([^`>]+)>?`", text)
    assert set(referred_to) <= {"".join(label) for label in here}, "Link to other pages by file."


def test_the_contents_list_every_notebook():
    contents = yaml.safe_load((ROOT / "_toc.yml").read_text())
    files = [chapter["file"] for part in contents["parts"] for chapter in part["chapters"]]
    listed = {ROOT / f"{file}.ipynb" for file in [contents["root"], *files]}
    assert set(PATHS) <= listed


def test_the_book_is_whole():
    notebooks = BOOK.values()
    assert len(notebooks) >= 12
    assert sum(len(exercises(notebook)) for notebook in notebooks) >= 60
    assert sum(len(outputs(notebook, "image/png")) for notebook in notebooks) >= 36
    assert sum(len(outputs(notebook, "application/javascript")) for notebook in notebooks) >= 5
