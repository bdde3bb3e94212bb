"""Evaluate an expression on all the rows, by R's rules for numbers and for missing values.

Python departs from them in two ways that give wrong values in silence:

1. Integers wrap round, and True + True is True. Here arithmetic is done on floats.
2. A comparison with a missing value is False. Here it is missing, and so is any function of a
   missing value, unless dealing with missing values is that function's job.
"""

import ast
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms.contrasts import Contrasts
from formulaic.utils.cast import as_columns

from ..define.symbols import Array
from ..display import counted, listed
from .expressions import Expression
from .frames import plain
from .functions import AsFactor, C, Transform
from .inputs import Rows

#: What each call of a `Transform` learnt from the fitted data, by the code of that call.
Learnt = dict[str, dict[str, Any]]

CAN_OVERFLOW = {ast.Mult: operator.mul, ast.Pow: operator.pow, ast.Div: operator.truediv}
KEEPS_INTEGERS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
LOGICAL = {ast.BitAnd: operator.and_, ast.BitOr: operator.or_}
COMPARISONS = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
# The methods of a column that could wrap round, or add booleans as `or`.
ARITHMETIC_METHODS = {
    *("add", "sub", "subtract", "mul", "multiply", "pow", "rpow"),
    *("diff", "prod", "cumprod", "dot", "pipe", "transform"),
}
# These functions and methods are shown the rows with a missing value.
SEE_MISSING = {
    *("isna", "isnull", "isnan", "notna", "notnull", "isfinite", "isin"),  # test for one
    *("fillna", "nan_to_num", "replace", "combine_first", "add_categories"),  # fill one in
    *("ffill", "bfill", "interpolate", "fmin", "fmax"),
    *("nansum", "nanmean", "nanmedian", "nanmin", "nanmax", "nanprod", "nancumsum"),  # skip one
    *("lag", "shift", "roll", "diff", "pct_change", "convolve"),  # count rows
    *("rolling", "expanding", "ewm", "groupby", "len"),
}
# These choose between values, so a row is lost only if the condition, or the choice, is missing.
CHOOSERS = ("where", "mask")


def evaluate(
    expression: Expression, data: Mapping[str, Any], index: pd.Index, learnt: Learnt
) -> pd.Series | pd.DataFrame | AsFactor:
    """One value, or one row of values, for each row of the data."""
    evaluator = _Evaluator(expression.names(data), expression.functions, index, learnt)
    try:
        with np.errstate(all="ignore"):
            value = evaluator.value(expression.tree)
    except Exception as error:  # a formula can call anything, and so raise anything
        advice = _advice(error, data)
        raise ValueError(f"Could not evaluate {expression.label}: {error}{advice}") from error
    if isinstance(value, Real) and not expression.columns:  # such as the offset "log(2)"
        return pd.Series(float(value), index)
    if isinstance(value, AsFactor):
        return replace(value, values=_by_row(value.values, index, expression.label))
    return _by_row(value, index, expression.label)


def _advice(error: Exception, data: Mapping[str, Any]) -> str:
    """What to add to Python's own message."""
    if "truth value" in str(error):
        return (
            " In a formula, write (a > 0) & (a < 1), a | b and ~a; and use np.where, np.maximum "
            "and .isin in place of if, max and in."
        )
    text = [name for name, column in data.items() if _is_text(column)]
    return f" (There is text, not numbers, in {listed(text)}.)" if text else ""


def _by_row(value: Any, index: pd.Index, label: str) -> pd.Series | pd.DataFrame:
    """Check that there is a value for each row, and give it the labels of the rows."""
    if isinstance(value, dict):
        value = pd.DataFrame(value)
    if np.ndim(value) not in (1, 2) or len(value) != len(index):
        raise ValueError(f"{label} must give one value for each of the {len(index):,} rows.")
    if isinstance(value, pd.Series | pd.DataFrame):
        value = Rows(len(index), index).aligned(value, label)
    elif np.ndim(value) == 1:
        value = pd.Series(value, index)
    else:
        value = pd.DataFrame(value, index)
    return plain(value) if value.ndim == 1 else value


@dataclass
class _Evaluator:
    """Walks a tree, and applies the two rules at each operator and each call."""

    names: dict[str, Any]
    functions: Mapping[str, Any]
    index: pd.Index
    learnt: Learnt

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return self.names[name]
            case ast.Constant(constant):
                return constant
            case ast.BinOp(left, op, right) if type(op) in CAN_OVERFLOW:
                operands = [_as_floats(self._not_text(side)) for side in (left, right)]
                return CAN_OVERFLOW[type(op)](*operands)
            case ast.BinOp(left, op, right) if type(op) in KEEPS_INTEGERS:
                operands = [_as_counts(self.value(side)) for side in (left, right)]
                return KEEPS_INTEGERS[type(op)](*operands)
            case ast.BinOp(left, op, right) if type(op) in LOGICAL:
                return LOGICAL[type(op)](self.value(left), self.value(right))
            case ast.UnaryOp(ast.USub(), operand):
                return -_as_counts(self.value(operand))
            case ast.UnaryOp(ast.Invert(), operand):
                return ~self._truth_values(operand)
            case ast.Compare(left, [op], [right]) if type(op) in COMPARISONS:
                operands = [self.value(left), self.value(right)]
                return self._where_known(COMPARISONS[type(op)], operands, {}, operands)
            case ast.List(items) if not _has_star(items):
                return [self.value(item) for item in items]
            case ast.Tuple(items) if not _has_star(items):
                return tuple(self.value(item) for item in items)
            case ast.IfExp(condition, if_true, if_false):
                return self.value(if_true if self.value(condition) else if_false)
            case ast.Attribute(owner, name):
                return getattr(self.value(owner), name)
            case ast.Subscript(owner, key):
                return self.value(owner)[self.value(key)]
            case ast.Call(_, arguments) if not _has_star(arguments):
                return self._call(node)
        code = compile(ast.fix_missing_locations(ast.Expression(node)), "<formula>", "eval")
        return eval(code, dict(self.names))  # a lambda, a slice or the like, by Python's rules

    def _not_text(self, node: ast.expr) -> Any:
        value = self.value(node)
        if _is_text(value):
            raise TypeError(f"{ast.unparse(node)} is text. Convert it with pandas.to_numeric.")
        return value

    def _truth_values(self, node: ast.expr) -> Any:
        value = self.value(node)
        if _kind(value) != "b":  # on integers ~ flips the bits, and gives -2 for 1
            raise TypeError(f"~ needs booleans. Write ({ast.unparse(node)} == 0).")
        return value

    def _call(self, node: ast.Call) -> Any:
        arguments = [self.value(argument) for argument in node.args]
        options: dict[str, Any] = {}
        for option in node.keywords:
            value = self.value(option.value)
            options |= {option.arg: value} if option.arg else value

        # Split x.str.lower into its owner, x, and the path to the method, str.lower.
        root = node.func
        path: list[str] = []
        while isinstance(root, ast.Attribute):
            path.insert(0, root.attr)
            root = root.value
        if isinstance(root, ast.Name) and not path and root.id in self.functions:
            owner = self.functions[root.id]
        else:
            owner = self.value(root)
        name = path[-1] if path else ast.unparse(root)
        if owner is C or name == "I":
            return owner(*arguments, **options)
        if isinstance(owner, Transform) or hasattr(owner, "__is_stateful_transform__"):
            options["_state"] = self.learnt.setdefault(ast.unparse(node), {})

        def call(owner: Any, *arguments: Any, **options: Any) -> Any:
            if name in ARITHMETIC_METHODS:
                owner = _as_floats(owner)
            function = operator.attrgetter(".".join(path))(owner) if path else owner
            _check_arguments(function, arguments, options)
            return _call_on_floats(function, arguments, options)

        # A row is missing from the result if it is missing from one of the needed values.
        operands = [owner, *arguments]
        if name in SEE_MISSING or any(map(_deals_with_missing, operands)):
            needed = []
        elif name in CHOOSERS:
            needed = arguments[:1]
        else:
            needed = [*operands, *options.values()]
        return self._where_known(call, operands, options, needed)

    def _where_known(
        self,
        function: Callable[..., Any],
        operands: list[Any],
        options: dict[str, Any],
        needed: list[Any],
    ) -> Any:
        """Apply a function to the rows where what it needs is known. The others are missing."""
        known = np.ones(len(self.index), dtype=bool)
        for column in self._columns_in(needed):
            known &= column.notna().to_numpy()
        if known.all():
            result = _unwrapped(function(*operands, **options), self.index)
            from_columns = self._columns_in([*operands, *options.values()])
            return _as_series(result, self.index) if from_columns else result
        options = {name: self._subset(value, known) for name, value in options.items()}
        result = function(*self._subset(operands, known), **options)
        return _spread(_unwrapped(result, self.index[known]), known, self.index)

    def _is_column(self, value: Any) -> bool:
        return isinstance(value, pd.Series) and value.index.equals(self.index)

    def _columns_in(self, value: Any) -> list[pd.Series]:
        if isinstance(value, list | tuple):
            return [column for item in value for column in self._columns_in(item)]
        return [value] if self._is_column(value) else []

    def _subset(self, value: Any, rows: Array) -> Any:
        if self._is_column(value):
            return plain(value[rows])
        if isinstance(value, list | tuple):
            return type(value)(self._subset(item, rows) for item in value)
        return value


def _has_star(nodes: list[ast.expr]) -> bool:
    return any(isinstance(node, ast.Starred) for node in nodes)


def _deals_with_missing(function: Any) -> bool:
    """Is this a function of the caller's that tests for missing values, or fills them in?"""
    return hasattr(function, "__code__") and not SEE_MISSING.isdisjoint(function.__code__.co_names)


def _kind(value: Any) -> str:
    """NumPy's letter for the type of a column: b for boolean, i or u for integer, and so on."""
    return str(value.dtype.kind) if isinstance(value, pd.Series | np.ndarray) else "scalar"


def _is_text(value: Any) -> bool:
    return isinstance(value, pd.Series) and pd.api.types.infer_dtype(value) == "string"


def _as_floats(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_as_floats, value))
    return value.astype(float) if _kind(value) in ("b", "i", "u") else value


def _as_counts(value: Any) -> Any:
    """Booleans as 0 and 1. Integers stay whole, so that C(year - 1900) has whole levels."""
    if _kind(value) != "b":
        return value
    return value.astype(int if isinstance(value.dtype, np.dtype) else "Int64")


def _check_arguments(function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
    """Refuse the arguments that Python reads otherwise than R, with no error of its own."""
    # NumPy takes one argument too many as the place to write its answer.
    if isinstance(function, np.ufunc) and len(arguments) > function.nin:
        raise ValueError(
            f"{function.__name__} takes {counted(function.nin, 'argument')}. For more, nest the "
            "calls, as in np.maximum(np.maximum(a, b), c)."
        )
    if isinstance(function, type) and issubclass(function, Contrasts):
        given = [*arguments, *options.values()]
        if any(isinstance(value, Real) and not isinstance(value, bool) for value in given):
            raise ValueError(
                "in R a number here counts the levels, or gives a position. Leave it out, or name "
                "the baseline by its value, as in C(k, Treatment(2))."
            )


def _call_on_floats(function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Give a function floats, unless it works on labels or truth values, as pandas' own do."""
    if str(getattr(function, "__module__", "")).startswith("pandas"):
        return function(*arguments, **options)
    try:
        return function(*map(_as_floats, arguments), **options)
    except (TypeError, IndexError, KeyError):  # a & b and table[k] cannot be done on floats
        return function(*arguments, **options)


def _unwrapped(result: Any, index: pd.Index) -> Any:
    """The basis of a spline or a polynomial as a table, without formulaic's wrapper."""
    if hasattr(result, "__formulaic_metadata__"):
        return pd.DataFrame(dict(as_columns(result)), index)
    return result


def _as_series(result: Any, index: pd.Index) -> Any:
    if isinstance(result, np.ndarray) and result.shape == (len(index),):
        result = pd.Series(result, index)
    return plain(result) if isinstance(result, pd.Series) else result


def _spread(result: Any, known: Array, index: pd.Index) -> Any:
    """Put the values for the known rows in their places, and mark the other rows as missing."""
    if np.ndim(result) == 0 or len(result) != known.sum():
        return result  # a summary, such as a mean
    values = _by_row(result, index[known], "a function")
    if values.ndim == 1 and _kind(values) in ("b", "i"):
        values = values.convert_dtypes()  # these types have no missing value of their own
    return values.set_axis(np.flatnonzero(known)).reindex(range(len(index))).set_axis(index)
