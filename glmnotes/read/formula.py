"""From a formula and a data frame to a model's arguments: evaluate, drop, count, encode."""

import warnings
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from ..define.symbols import Array
from ..display import counted, listed
from ..model.blocks import ALL
from .encode import Encoding, Numbers
from .evaluate import Learnt, evaluate
from .expressions import Expression, read_code, read_column, read_operand, with_columns
from .frames import as_frame, columns_of, plain
from .functions import AsFactor
from .inputs import NamedDesign, Rows, check_column, check_names, check_size
from .recipe import Recipe
from .syntax import parse
from .variables import Coded, Measured, classify, listed_levels


def read(
    formula: str, data: Any, scope: Mapping[str, Any], **extras: Any
) -> tuple[NamedDesign, Any, dict[str, Array], Recipe]:
    """Give X, y, the `extras` (weights, offset and trials), and the recipe for new data."""
    if not isinstance(formula, str):
        raise ValueError("The formula must be text, as in 'y ~ x', and come before the data.")
    frame = as_frame(data)
    if not len(frame):
        raise ValueError("The data have no rows.")
    source = _Source(frame, scope)
    response, terms = parse(formula, source.names, source.operand)

    # Evaluate every expression on all the rows, so that a lag or a mean sees them all.
    y = _response(source.evaluate(response), response)
    operands = dict.fromkeys(operand for term in terms for operand in term)
    variables = {operand: source.variable(operand) for operand in operands}
    written = {name: source.code(text) for name, text in extras.items() if isinstance(text, str)}
    vectors = {
        name: source.vector(written.get(name, given), name)
        for name, given in extras.items()
        if given is not None
    }

    # Drop the rows in which any of those values is missing.
    missing = {response.label: y.isna().to_numpy()}
    missing |= {name.label: variable.missing for name, variable in variables.items()}
    missing |= {name: np.isnan(vector) for name, vector in vectors.items()}
    keep = _complete(missing) & ~_infinite_and_weightless(y, variables, vectors)
    kept = ALL if keep.all() else np.flatnonzero(keep)
    rows = Rows(int(np.count_nonzero(keep)), frame.index[kept])
    on_rows = {name: variable.on_rows(kept) for name, variable in variables.items()}

    # Count the columns, before any is made.
    encoding = Encoding(terms, {name: variable for name, (variable, _) in on_rows.items()})
    check_size(rows.count, encoding.width())

    # Encode.
    for variable, values in on_rows.values():
        if isinstance(variable, Numbers):
            for name, column in zip(variable.columns, values.T, strict=True):
                check_column(column, name, rows)
    design = encoding.design({name: values for name, (_, values) in on_rows.items()}, rows.count)
    names = encoding.names()
    check_names(names)

    recipe = Recipe(formula, encoding, written.get("offset"), source.learnt, frame, kept)
    vectors = {name: vector[kept] for name, vector in vectors.items()}
    return NamedDesign(design, rows, names), y.iloc[kept], vectors, recipe


class _Source:
    """The data and the caller's variables, from which expressions are read and evaluated."""

    def __init__(self, frame: pd.DataFrame, scope: Mapping[str, Any]) -> None:
        self.frame, self.scope = frame, scope
        self.names = list(frame.columns)
        self.rows = Rows(len(frame), frame.index)
        self.learnt: Learnt = {}

    def operand(self, text: str) -> Expression:
        return with_columns(read_operand(text, self.names, self.scope), self._has_a_value_a_row)

    def code(self, text: str) -> Expression:
        if text in self.names:
            return read_column(text, self.names)
        return with_columns(read_code(text, self.names, self.scope), self._has_a_value_a_row)

    def _has_a_value_a_row(self, value: Any) -> bool:
        """Is this variable of the caller's one more column, and no constant such as the knots?"""
        if not isinstance(value, np.ndarray | pd.Series | pd.DataFrame):
            return False
        if value.shape[:1] != (self.rows.count,):
            return False
        return isinstance(value, np.ndarray) or bool(value.index.isin(self.frame.index).all())

    def _columns(self, expression: Expression) -> dict[str, Any]:
        used = expression.columns.values()
        columns = columns_of(self.frame, (name for name in used if name in self.names))
        for name in set(used) - set(columns):
            value = self.rows.aligned(self.scope[name], name)
            columns[name] = plain(pd.Series(value, self.frame.index)) if value.ndim == 1 else value
        return columns

    def evaluate(self, expression: Expression) -> Any:
        return evaluate(expression, self._columns(expression), self.frame.index, self.learnt)

    def variable(self, expression: Expression) -> Measured | Coded:
        columns = self._columns(expression)
        value = evaluate(expression, columns, self.frame.index, self.learnt)
        return classify(expression, value, columns)

    def vector(self, given: Any, name: str) -> Array:
        """Weights, an offset or trials: an expression, or the values themselves."""
        values = self.evaluate(given) if isinstance(given, Expression) else given
        return self.rows.numbers(values, name)


def _response(value: Any, expression: Expression) -> pd.Series:
    """One column. C(y) stands for y, and C(y, levels=...) says which level is success."""
    if isinstance(value, AsFactor):
        if value.levels is None:
            return _response(value.values, expression)
        return value.values.astype(pd.CategoricalDtype(listed_levels(value, expression.label)))
    if value.ndim == 1:
        return value
    if value.shape[1] > 1:
        raise ValueError(
            f"The response {expression.label} must be one column. Counts take trials=."
        )
    return value.iloc[:, 0]


def _complete(missing: Mapping[str, Array]) -> Array:
    """Which rows have no missing value, with a warning if some have."""
    complete: Array = ~reduce(np.logical_or, missing.values())
    if complete.all():
        return complete
    where = listed(name for name, rows in missing.items() if rows.any())
    if not complete.any():
        raise ValueError(f"The data have no rows without a missing value in {where}.")
    dropped = f"Dropped {counted((~complete).sum(), 'row')} of {len(complete):,}"
    warnings.warn(f"{dropped} with a missing value in {where}.", stacklevel=4)
    return complete


def _infinite_and_weightless(
    y: pd.Series, variables: Mapping[Expression, Measured | Coded], vectors: Mapping[str, Array]
) -> Array:
    """The rows of weight zero that hold an infinity, such as the log of no exposure."""
    weightless = np.zeros(len(y), dtype=bool)
    for name in vectors.keys() & {"weights", "trials"}:
        weightless |= vectors[name] == 0
    if weightless.all() or not weightless.any():
        return np.zeros(len(y), dtype=bool)
    numbers = [variable.values for variable in variables.values() if isinstance(variable, Measured)]
    numbers += [*vectors.values(), *([y.to_numpy()] if y.dtype.kind == "f" else [])]
    return np.asarray(weightless & np.isinf(np.column_stack(numbers)).any(axis=1))
