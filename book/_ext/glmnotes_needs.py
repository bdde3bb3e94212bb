"""Find which statements of a notebook's earlier cells a cell needs, by the names that they use.

>>> cells = ["import scipy, sympy", "x = sympy.Symbol('x'); p = scipy.pi", "x + 1"]
>>> [ast.unparse(statement.node) for statement in needed(cells)]
['import sympy', "x = sympy.Symbol('x')"]
"""

import ast
from collections.abc import Iterable, Sequence
from functools import cache

CHANGING_METHODS = {"add", "append", "clear", "extend", "insert", "pop", "remove", "sort", "update"}
Function = ast.FunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Statement(ast.NodeVisitor):
    """A statement at the top level of a cell, with the global names that it touches."""

    def __init__(self, cell: int, node: ast.stmt) -> None:
        self.cell, self.node = cell, node
        self.reads = {"*"}  # "from module import *" may set any name
        self.reads_when_called: set[str] = set()
        self.sets: set[str] = set()
        self.changes: set[str] = set()  # in place, or only perhaps, so the old value still matters
        self.visit(node)
        if isinstance(node, ast.If | ast.While | ast.Try):
            self.changes |= self.sets
            self.sets = set()

    def visit_all(self, nodes: Iterable[ast.AST | None]) -> None:
        for node in filter(None, nodes):
            self.visit(node)

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Store):
            self.sets.add(node.id)
        elif node.id not in self.sets:
            self.reads.add(node.id)

    def visit_alias(self, node: ast.alias) -> None:
        name = node.asname or node.name.partition(".")[0]
        (self.changes if name == "*" else self.sets).add(name)

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit_all([node.value, *node.targets])

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Name):
            self.visit(ast.Name(node.target.id, ast.Load()))
        self.visit_all([node.value, node.target])

    def visit_For(self, node: ast.For) -> None:
        self.visit_all([node.iter, node.target, *node.body, *node.orelse])

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        outer = set(self.sets)
        self.generic_visit(node)
        self.sets = outer | {node.name}

    def visit_part(self, node: ast.Attribute | ast.Subscript) -> None:
        if isinstance(node.ctx, ast.Store) or getattr(node, "attr", "") in CHANGING_METHODS:
            whole = node.value
            while isinstance(whole, ast.Attribute | ast.Subscript):
                whole = whole.value
            is_library = isinstance(whole, ast.Name) and whole.id == "np"  # as in np.append
            if isinstance(whole, ast.Name) and whole.id not in self.sets and not is_library:
                self.changes.add(whole.id)
        self.generic_visit(node)

    def visit_comprehension_scope(self, node: Comprehension) -> None:
        outer = set(self.sets)
        for loop in node.generators:
            self.visit_all([loop.iter, loop.target, *loop.ifs])
        self.visit_all([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])
        self.sets = outer

    def visit_function(self, node: Function) -> None:
        decorators = getattr(node, "decorator_list", [])
        self.visit_all([*decorators, *node.args.defaults, *node.args.kw_defaults])
        outer_reads, outer_sets, outer_changes = self.reads, self.sets, self.changes
        self.reads, self.changes = set(), set()
        self.sets = outer_sets | {a.arg for a in ast.walk(node.args) if isinstance(a, ast.arg)}
        self.visit_all(node.body if isinstance(node.body, list) else [node.body])
        self.reads_when_called |= self.reads
        if node is not self.node:  # the statement may call it at once
            outer_reads |= self.reads
        self.reads, self.sets, self.changes = outer_reads, outer_sets, outer_changes
        if isinstance(node, ast.FunctionDef):
            self.sets.add(node.name)

    visit_Attribute = visit_Subscript = visit_part
    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_comprehension_scope
    visit_FunctionDef = visit_Lambda = visit_function


@cache
def statements(cell: int, source: str) -> list[Statement]:
    """The statements of a cell, with an import statement for each name that it imports."""
    nodes: list[ast.stmt] = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import):
            nodes += [ast.copy_location(ast.Import([name]), node) for name in node.names]
        elif isinstance(node, ast.ImportFrom):
            parts = (ast.ImportFrom(node.module, [name], node.level) for name in node.names)
            nodes += [ast.copy_location(part, node) for part in parts]
        else:
            nodes.append(node)
    return [Statement(cell, node) for node in nodes]


def needed(cells: Sequence[str]) -> list[Statement]:
    """The statements of the earlier cells that the last one needs, in order."""
    every = [s for cell, source in enumerate(cells) for s in statements(cell, source)]
    makers: dict[str, list[Statement]] = {}  # of each name's present value
    needs: dict[Statement, set[Statement]] = {}
    for statement in every:
        direct: set[Statement] = set()
        names = list(statement.reads)
        while names:
            for maker in set(makers.get(names.pop(), [])) - direct:
                direct.add(maker)
                names += maker.reads_when_called
        needs[statement] = direct.union(*(needs[maker] for maker in direct))
        for name in statement.changes:
            makers.setdefault(name, []).append(statement)
        for name in statement.sets:
            makers[name] = [statement]
    last = len(cells) - 1
    wanted = set().union(*(needs[statement] for statement in statements(last, cells[last])))
    return [statement for statement in every if statement in wanted and statement.cell < last]
