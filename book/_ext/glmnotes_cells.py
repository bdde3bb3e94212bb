"""Which cells of a notebook are live, and the Python that runs one in the reader's browser."""

import ast
import contextlib
import io
import json
import sys
import traceback
import types
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from glmnotes_needs import needed, statements

from glmnotes.display import Shown
from glmnotes.show.algebra import FalseStep
from glmnotes.show.answers import Question

Cell = Mapping[str, Any]

ABSENT_LIBRARIES = {"formulaic", "matplotlib", "pandas", "scipy"}
# The parts of the package that need them.
ABSENT_PARTS = {"datasets", "figures", "fit", "from_formula", "infer", "plots", "search", "sliders"}
ABSENT_PARTS |= {"anova", "firth", "smooth_variance", "variance_power"}
EXACT_WORK = {"derive", "exactly_at", "refute"}
MOST_CHARACTERS = 20_000  # of a cell's output: many times the longest derivation
THIS_CELL = "<this cell>"


def sources(cells: Iterable[Cell]) -> list[str]:
    """The code of each cell, with none for prose and for the cells that readers never see."""
    return [
        cell["source"]
        if cell["cell_type"] == "code" and "remove-cell" not in cell["metadata"].get("tags", [])
        else ""
        for cell in cells
    ]


def words(nodes: Iterable[ast.AST]) -> set[str]:
    """The attributes that code uses, and the modules and names that it imports."""
    found = set()
    for node in (inner for outer in nodes for inner in ast.walk(outer)):
        if isinstance(node, ast.Attribute):
            found.add(node.attr)
        elif isinstance(node, ast.alias):
            found.update(node.name.split("."))
        elif isinstance(node, ast.ImportFrom):
            found.update((node.module or "").replace("glmnotes.fit", "").split("."))
    return found


def exact_cells(cells: Sequence[Cell]) -> dict[int, set[str]]:
    """The cells of exact work or typeset results, each with what keeps it from being live."""
    code, found = sources(cells), {}
    for index, cell in enumerate(cells):
        forms = {form for output in cell.get("outputs", []) for form in output.get("data", {})}
        if not code[index] or "image/png" in forms or Question.stored_in(cell):
            continue
        own = [statement.node for statement in statements(index, code[index])]
        used = words(own + [statement.node for statement in needed(code[: index + 1])])
        acts = [n for n in own if not isinstance(n, ast.Import | ast.ImportFrom | ast.FunctionDef)]
        if "text/latex" in forms or EXACT_WORK & (used if cell["outputs"] else words(acts)):
            found[index] = used & (ABSENT_LIBRARIES | ABSENT_PARTS)
    return found


def live_cells(cells: Sequence[Cell]) -> list[int]:
    """The positions of the cells that a browser can run."""
    return [index for index, obstacles in exact_cells(cells).items() if not obstacles]


class Outputs(io.TextIOBase):
    """Collects what a cell prints and displays, as pairs of a form (tex, html, text) and text."""

    def __init__(self) -> None:
        self.items: list[list[str]] = []
        self.room = MOST_CHARACTERS

    def write(self, text: str) -> int:
        self._add("text", text)
        return len(text)

    def display(self, *results: Any) -> None:
        for result in results:
            if isinstance(result, Shown):
                self._add("html", result._repr_html_())
            elif tex := getattr(result, "_repr_latex_", lambda: None)():
                self._add("tex", tex.strip("$"))
            else:
                self._add("text", f"{result!r}\n")

    def _add(self, form: str, text: str) -> None:
        if self.room < 0:
            return
        if len(text) > self.room:
            start = text[: self.room] if form == "text" else ""
            self.items.append(["text", f"{start}\nThe rest is too long to show."])
        elif form == "text" and self.items and self.items[-1][0] == "text":
            self.items[-1][1] += text
        else:
            self.items.append([form, text])
        self.room -= len(text)


@contextlib.contextmanager
def shown_in(outputs: Outputs) -> Iterator[dict[str, Any]]:
    """Send `print` and `display` to the outputs. The browser has no IPython."""
    module = types.ModuleType("IPython.display")
    module.display = outputs.display
    before = sys.modules.get(module.__name__)
    sys.modules[module.__name__] = module
    try:
        with contextlib.redirect_stdout(outputs), contextlib.redirect_stderr(outputs):
            yield {"__name__": "__main__", "display": outputs.display}
    finally:
        del sys.modules[module.__name__]
        if before:
            sys.modules[module.__name__] = before


def run(cells: Sequence[str]) -> dict[str, Any]:
    """Run the last cell afresh. Return its outputs, any error, and the earlier cells it used."""
    outputs, used, error = Outputs(), [], None
    try:
        body = ast.parse(cells[-1], THIS_CELL).body
        earlier = needed(cells)
        used = sorted({statement.cell for statement in earlier})
        with shown_in(outputs) as names:
            _execute([statement.node for statement in earlier], names, "<earlier cells>")
            outputs.__init__()  # what the earlier cells print is on the page already
            last = body.pop().value if body and isinstance(body[-1], ast.Expr) else None
            _execute(body, names, THIS_CELL)
            if last:
                result = eval(compile(ast.Expression(last), THIS_CELL, "eval"), names)
                if result is not None:
                    outputs.display(result)
    except BaseException as raised:  # even exit() must leave Python running
        error = _sentence(raised)
    return {"outputs": outputs.items, "used": used, "error": error}


def _execute(body: list[ast.stmt], names: dict[str, Any], place: str) -> None:
    exec(compile(ast.Module(body, []), place, "exec"), names)


def _sentence(error: BaseException) -> dict[str, Any]:
    """Say what went wrong. Only the package's own messages may hold mathematics."""
    if isinstance(error, FalseStep):
        return {"message": str(error)[:MOST_CHARACTERS], "maths": True}
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == THIS_CELL]
    if lines:
        place = f"Line {lines[-1]}"
    elif any(frame.filename == "<earlier cells>" for frame in frames):
        place = "An earlier cell that this one needs"
    else:
        place = "This cell"
    if isinstance(error, SyntaxError):
        message = f"Line {error.lineno or 1} is not valid Python: {error.msg}"
    elif isinstance(error, ModuleNotFoundError):
        message = (
            f"{place} needs {error.name}, but this page has only SymPy and NumPy. "
            "Download the notebook to run it"
        )
    elif isinstance(error, NameError) and error.name:
        message = f"{place} uses “{error.name}”, which has not been defined"
    else:
        message = f"{place} stopped with {type(error).__name__}: {error}".removesuffix(": ")
    return {"message": message[:MOST_CHARACTERS].rstrip(".") + ".", "maths": False}


def respond(request: str) -> str:
    """Answer the page's request, to run a cell or to check an answer. Both are JSON."""
    asked = json.loads(request)
    if "question" in asked:
        return json.dumps(asdict(Question.unseal(asked["question"]).check(asked["text"])))
    return json.dumps(run(asked["cells"]))
