"""Live cells, with no browser: which are live, what each needs, and what running one gives."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from glmnotes_cells import ABSENT_LIBRARIES, exact_cells, live_cells, run, sources
from glmnotes_needs import needed, statements
from nbformat.v4 import new_code_cell, new_output

ROOT = Path(__file__).parents[1]
PATHS = sorted(p for p in ROOT.glob("book/**/*.ipynb") if ".ipynb_checkpoints" not in p.parts)
each_page = pytest.mark.parametrize("path", PATHS, ids=[path.stem for path in PATHS])
SET_UP = "import sympy as sp\nfrom glmnotes.show.algebra import derive\nx = sp.Symbol('x')"

AS_IN_A_BROWSER = f"""
import json, sys
sys.modules.update(dict.fromkeys({sorted(ABSENT_LIBRARIES)} + ["PIL", "threadpoolctl", "tqdm"]))
sys.path += [{str(ROOT / "book" / "_ext")!r}]
from glmnotes_cells import run
print(json.dumps([run(cells) for cells in json.load(sys.stdin)]))
"""


def stored_outputs(cell):
    """A cell's outputs in the form that `run` gives."""
    found = []
    for output in cell.outputs:
        data = output.get("data", {})
        if "text/html" in data:
            found.append(["html", data["text/html"]])
        elif "text/latex" in data:
            found.append(["tex", data["text/latex"].strip("$")])
        else:
            text = output.get("text") or data["text/plain"] + "\n"
            if found and found[-1][0] == "text":
                text = found.pop()[1] + text
            found.append(["text", text])
    return found


@each_page
def test_every_derivation_and_exact_example_is_live(path):
    cells = nbformat.read(path, as_version=4).cells
    live, obstacles = live_cells(cells), exact_cells(cells)
    not_live = {}
    for index, source in enumerate(sources(cells)):
        acts = [
            s.node for s in statements(index, source) if not isinstance(s.node, ast.FunctionDef)
        ]
        calls = [n.func for act in acts for n in ast.walk(act) if isinstance(n, ast.Call)]
        names = {ast.unparse(function).rpartition(".")[2] for function in calls}
        is_derivation = names & {"derive", "refute"}
        is_example = "exactly_at" in names and index in obstacles  # not a figure or a box
        if (is_derivation or is_example) and index not in live:
            not_live[f"cell {index}, {source[:50]!r}"] = obstacles.get(index, "a figure or a box")
    assert not not_live


@each_page
def test_each_live_cell_gives_its_stored_output_with_sympy_and_numpy_alone(path):
    cells = nbformat.read(path, as_version=4).cells
    live = live_cells(cells)
    requests = json.dumps([sources(cells)[: index + 1] for index in live])
    replies = subprocess.check_output(
        [sys.executable, "-c", AS_IN_A_BROWSER], input=requests.encode()
    )
    for index, reply in zip(live, json.loads(replies), strict=True):
        assert reply["error"] is None, cells[index].source
        assert reply["outputs"] == stored_outputs(cells[index]), cells[index].source


@pytest.mark.parametrize(
    ("earlier", "last", "expected"),
    [
        (
            "import scipy, math\nfrom os import sep, name",
            "math.pi, sep",
            "import math|from os import sep",
        ),
        ("a = 1\nb = 2\na = 3", "a", "a = 3"),
        ("a = 1\na += 1\nb = a", "a", "a = 1|a += 1"),
        ("a = []\na.append(1)\na[0] = 2\na.count(2)", "a", "a = []|a.append(1)|a[0] = 2"),
        ("k = 1\nf = lambda x: x + k\nk = 2\nx = 3", "f(0)", "k = 1|f = lambda x: x + k|k = 2"),
        ("k = 1\ndef f(): return k\nk = 2", "f()", "def f():\n    return k|k = 2"),
        ("k = 1\nn = 2", "[k for k in range(n)]", "n = 2"),
        ("k = 1\nt = 0", "for k in [1]: t = t + k", "t = 0"),
        ("k = 1\nif 0: k = 2", "k", "k = 1|if 0:\n    k = 2"),
        ("k = 1", "k = 2\nk", ""),
        ("from math import *", "pi", "from math import *"),
    ],
)
def test_a_cell_needs_only_what_it_uses(earlier, last, expected):
    assert "|".join(ast.unparse(s.node) for s in needed([earlier, last])) == expected


def test_cells_that_need_more_than_the_browser_has_are_not_live():
    typeset = [new_output("execute_result", {"text/latex": "$$1$$"})]
    cells = [
        new_code_cell("from scipy import stats\nimport glmnotes as gn\nfit = gn.GLM(X, y).fit()"),
        new_code_cell("gn.GLM([[1]], [1]).exactly_at([0])", outputs=typeset),
        new_code_cell("equations({'p': stats.norm.sf(2)})", outputs=typeset),
        new_code_cell("equations({'b': fit.coef})", outputs=typeset),
        new_code_cell("derive(1, (1, 'so'))", outputs=typeset, metadata={"tags": ["remove-cell"]}),
    ]
    assert live_cells(cells) == [1]


def test_a_run_shows_its_own_outputs_in_order():
    reply = run([SET_UP, "print('earlier')", "print(1); print(2); display(x**2); [x]"])
    expected = [["text", "1\n2\n"], ["tex", r"\displaystyle x^{2}"], ["text", "[x]\n"]]
    assert reply == {"outputs": expected, "used": [0], "error": None}


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("derive((x + 1)**2, (x**2 + 1, 'expand'))", "is false"),
        ("x\nx +", "Line 2 is not valid Python"),
        ("x\nz", "Line 2 uses “z”, which has not been defined."),
        ("def f(): return 1 / 0\nf()", "Line 1 stopped with ZeroDivisionError: division by zero."),
        ("import no_such_library", "only SymPy and NumPy"),
        ("raise SystemExit", "Line 1 stopped with SystemExit."),
    ],
)
def test_an_error_is_a_sentence(code, words):
    assert words in run([SET_UP, code])["error"]["message"]


def test_a_flood_of_output_is_cut_short():
    outputs = run(["for k in range(10**5): print(k)"])["outputs"]
    assert len(str(outputs)) < 30_000
    assert outputs[-1][1].endswith("too long to show.")
