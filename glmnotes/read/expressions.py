"""An operand of a formula, as Python code, and what each name in it stands for.

A name is a column if the data have one, then a variable of the caller's, then a built-in. A name
that is called is never a column, so C(site) works beside a column named C.
"""

import ast
import keyword
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from ..display import listed
from .functions import BUILT_IN

BACKTICKS = "A column's name that holds spaces or signs goes in backticks, as in `dose (mg)`."

# A star import from these brings in a log, Q or Sum that cannot act on a column.
NOT_FOR_COLUMNS = ("math", "cmath", "mpmath", "sympy", "patsy", "formulaic")

IN_PLACE_OF_R = {
    "offset": "offset=",
    "cbind": "trials=",
    "factor": "C(...)",
    "relevel": "C(g, Treatment('level'))",
    "ifelse": "np.where(...)",
    "pmin": "np.minimum(...)",
    "pmax": "np.maximum(...)",
    "cut": "pd.cut(...)",
    "ns": "cr(x, df=..., constraints='center')",
    "mean": "x.mean(), or center(x)",
    "median": "x.median()",
    "sd": "x.std(), or scale(x)",
}
CONSTANTS_OF_R = {"TRUE": "True", "FALSE": "False", "pi": "np.pi", "Inf": "np.inf"}


@dataclass(frozen=True)
class Module:
    """A module by its name, since a module itself cannot be pickled."""

    name: str


@dataclass(frozen=True)
class Expression:
    """A column, or Python code that computes one. Two are equal if their code is."""

    code: str
    label: str = field(compare=False)
    tree: ast.expr = field(compare=False)
    #: For each name in the tree that is a column, that column.
    columns: Mapping[str, str] = field(compare=False)
    #: The value of each name that is called, and of each other name that is no column.
    functions: Mapping[str, Any] = field(compare=False)
    variables: Mapping[str, Any] = field(compare=False)

    @property
    def is_column(self) -> bool:
        return isinstance(self.tree, ast.Name) and self.tree.id in self.columns

    def names(self, data: Mapping[str, Any]) -> dict[str, Any]:
        """The value of each name in the tree."""
        variables = {
            name: import_module(value.name) if isinstance(value, Module) else value
            for name, value in self.variables.items()
        }
        columns = {name: data[column] for name, column in self.columns.items()}
        return {**self.functions, **variables, **columns}


def split_at_quotes(text: str) -> Iterator[tuple[str, bool]]:
    """The pieces of some text, each with whether it is a string or a name in backticks."""
    start, quote, escaped = 0, "", False
    for k, character in enumerate(text):
        if not quote and character in "`'\"":
            yield text[start:k], False
            start, quote = k, character
        elif character == quote and not escaped:
            yield text[start : k + 1], True
            start, quote = k + 1, ""
        escaped = character == "\\" and quote != "`" and not escaped
    if quote:
        raise ValueError(f"A {quote} is not closed in {text!r}. {BACKTICKS}")
    yield text[start:], False


def read_operand(text: str, columns: Sequence[str], scope: Mapping[str, Any]) -> Expression:
    """Read what stands between two operators of a formula."""
    if text.startswith("`") and text.find("`", 1) == len(text) - 1:
        return read_column(text[1:-1], columns)
    if text.startswith("{") and text.endswith("}"):  # formulaic's way to write I(...)
        return read_code(text[1:-1], columns, scope)
    if text in columns and " " in text:
        raise ValueError(f"Write `{text}` in backticks, since the name holds a space.")
    if text in columns and not set(text) & set("(["):
        return read_column(text, columns)
    if text.isidentifier():  # no variable that happens to be in scope stands in for a column
        raise _no_column(text, columns, f"For a variable of your own, write I({text}).")
    expression = read_code(text, columns, scope)
    if not isinstance(expression.tree, ast.Name | ast.Attribute | ast.Subscript | ast.Call):
        # R reads x > 0 + z as x > (0 + z), and statsmodels as (x > 0) + z.
        raise ValueError(f"Put a calculation inside I(), as in I({text}). {BACKTICKS}")
    return expression


def read_column(name: str, columns: Sequence[str]) -> Expression:
    """The expression that is just this column."""
    if name not in columns:
        raise _no_column(name, columns)
    code = f"`{name}`"
    return Expression(code, name, ast.Name(code, ast.Load()), {code: name}, {}, {})


def read_code(text: str, columns: Sequence[str], scope: Mapping[str, Any]) -> Expression:
    """Parse Python code, in which backticks may quote a column, and look up its names."""
    quoted: dict[str, str] = {}
    source = ""
    for piece, is_quoted in split_at_quotes(text):
        if is_quoted and piece.startswith("`"):
            placeholder = f"_quoted_{len(quoted)}"
            quoted[placeholder] = piece[1:-1]
            piece = placeholder
        source += piece
    source = source.strip()
    try:
        tree = ast.parse(source, mode="eval").body
    except SyntaxError:
        if source.startswith("as."):  # a keyword in Python
            raise ValueError(f"In place of {text}, use C(x) or x.astype(float).") from None
        raise ValueError(
            f"Could not evaluate {text}, which is not Python code. {BACKTICKS} So does a "
            "keyword, such as `class`."
        ) from None
    _check_operators(tree, text)
    names = _Names(source, quoted, columns, scope, _bound_names(tree))
    tree = names.visit(tree)
    code = ast.unparse(tree)
    return Expression(code, code, tree, names.columns, names.functions, names.variables)


def with_columns(expression: Expression, is_column: Callable[[Any], bool]) -> Expression:
    """Count some of the caller's variables as columns, which new data must then supply."""
    moved = {name: name for name, value in expression.variables.items() if is_column(value)}
    variables = {name: value for name, value in expression.variables.items() if name not in moved}
    return replace(expression, columns={**expression.columns, **moved}, variables=variables)


def _no_column(name: str, columns: Sequence[str], advice: str = "") -> ValueError:
    problem = f"The data have no column {name!r}, only {listed(map(repr, columns))}."
    return ValueError(f"{problem} {BACKTICKS} {advice}".strip())


def _check_operators(tree: ast.expr, text: str) -> None:
    """Refuse the operators that Python reads otherwise than R, with no error of its own."""
    for node in ast.walk(tree):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitXor):
            raise ValueError(f"In {text}, write a power as ** and not as ^.")
        if not isinstance(node, ast.Compare):
            continue
        # An operand in brackets begins later, or ends sooner, than the comparison does.
        for side in (node.left, node.comparators[-1]):
            bare = side.col_offset == node.col_offset or side.end_col_offset == node.end_col_offset
            if bare and isinstance(side, ast.BinOp) and isinstance(side.op, ast.BitAnd | ast.BitOr):
                raise ValueError(f"In {text}, put each comparison in brackets: (a > 0) & (b > 0).")


def _bound_names(tree: ast.expr) -> set[str]:
    """The names that a lambda or a comprehension defines for itself."""
    nodes = list(ast.walk(tree))
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    return parameters | {node.id for node in names if isinstance(node.ctx, ast.Store)}


@dataclass
class _Names(ast.NodeTransformer):
    """Finds what a tree uses, and turns every way of naming a column into a plain `ast.Name`."""

    source: str
    quoted: Mapping[str, str]  # the name in backticks that each placeholder stands for
    available: Sequence[str]  # the columns of the data
    scope: Mapping[str, Any]  # the caller's variables
    bound: set[str]
    columns: dict[str, str] = field(default_factory=dict)
    functions: dict[str, Any] = field(default_factory=dict)
    variables: dict[str, Any] = field(default_factory=dict)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node:
            case ast.Call(ast.Name("Q"), [ast.Constant(name)]):
                return self._column(node, str(name), ast.unparse(node))
            case ast.Call(ast.Name(name)) if name not in self.bound:
                self.functions[name] = self._function(name)
            case ast.Call(ast.Attribute() as method):  # x.abs() is never a column named x.abs
                method.value = self.visit(method.value)
            case _:
                node.func = self.visit(node.func)
        node.args = [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(argument) for argument in node.keywords]
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        typed = ast.get_source_segment(self.source, node) or ""
        if typed in self.available:  # a name with dots, as R's tables have
            return self._column(node, typed, typed)
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self.quoted:
            name = self.quoted[node.id]
            plain = name.isidentifier() and not keyword.iskeyword(name)
            return self._column(node, name, name if plain else f"`{name}`")
        # Python respells some letters, such as the micro sign, so ask how the name was typed.
        typed = ast.get_source_segment(self.source, node) or node.id
        if typed in self.available:
            return self._column(node, typed, typed)
        if node.id not in self.bound:
            self.variables[node.id] = self._variable(node.id)
        return node

    def _column(self, node: ast.expr, name: str, written: str) -> ast.Name:
        if name not in self.available:
            raise _no_column(name, self.available)
        self.columns[written] = name
        return ast.copy_location(ast.Name(written, getattr(node, "ctx", ast.Load())), node)

    def _is_callers(self, name: str) -> bool:
        """Does the caller define this name? That hides a built-in, as it does in R."""
        if name not in self.scope:
            return False
        library = str(getattr(self.scope[name], "__module__", "")).partition(".")[0]
        return name not in BUILT_IN or library not in NOT_FOR_COLUMNS

    def _function(self, name: str) -> Any:
        if self._is_callers(name) and callable(self.scope[name]):
            return self.scope[name]
        if name in BUILT_IN:
            return BUILT_IN[name]
        if name in IN_PLACE_OF_R:
            raise ValueError(f"In place of {name}(...), use {IN_PLACE_OF_R[name]}.")
        if isinstance(getattr(np, name, None), np.ufunc):
            raise ValueError(f"In place of {name}(...), use np.{name}(...).")
        raise ValueError(f"There is no function {self.quoted.get(name, name)!r}. {BACKTICKS}")

    def _variable(self, name: str) -> Any:
        if self._is_callers(name):
            value = self.scope[name]
        elif name in BUILT_IN:
            value = BUILT_IN[name]
        elif name in CONSTANTS_OF_R:
            raise _no_column(name, self.available, f"For R's {name}, write {CONSTANTS_OF_R[name]}.")
        else:
            raise _no_column(name, self.available)
        if isinstance(value, ModuleType):
            return Module(value.__name__)
        # A copy, so that changing the knots or a table of codes later does not change the fit.
        return copy(value) if isinstance(value, list | dict | set | np.ndarray) else value
