"""Imports point one way: down the layers, and in no circle within one."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import glmnotes

LAYERS = [
    *["display", "typeset", "printed"],
    *["define", "model", "fit", "search", "read", "show", "infer", "glm", "cli"],
]
ROOT = Path(glmnotes.__file__).parent


def at_run_time(tree):
    """The nodes of a module, without the imports that only its annotations need."""
    for statement in tree.body:
        if not ast.unparse(statement).startswith("if TYPE_CHECKING"):
            yield from ast.walk(statement)


def imports():
    """For each module, the modules of the package that it imports from."""
    graph = {}
    for path in ROOT.rglob("[!_]*.py"):
        parts = path.relative_to(ROOT.parent).with_suffix("").parts
        names = [
            resolve_name(
                "." * node.level + (node.module or node.names[0].name), ".".join(parts[:-1])
            )
            for node in at_run_time(ast.parse(path.read_text(encoding="utf-8")))
            if isinstance(node, ast.ImportFrom)
        ]
        graph[".".join(parts)] = {name for name in names if name.startswith("glmnotes.")}
    return graph


def test_no_layer_imports_a_higher_one():
    edges = {(a.split(".")[1], b.split(".")[1]) for a, used in imports().items() for b in used}
    assert ("fit", "model") in edges
    assert [(a, b) for a, b in edges if LAYERS.index(a) < LAYERS.index(b)] == []


def test_no_modules_import_one_another():
    order = list(TopologicalSorter(imports()).static_order())  # raises on a circle
    assert order.index("glmnotes.fit.loop") < order.index("glmnotes.search.maximise")
