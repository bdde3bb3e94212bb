"""Build a formula's columns again, for new data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..define.symbols import Array
from ..display import listed
from ..model.design import Design, Selection
from .encode import Encoding, Factor
from .evaluate import Learnt, evaluate
from .expressions import Expression
from .frames import as_frame, columns_of, like
from .functions import AsFactor
from .inputs import Rows, floats
from .variables import Coded, Measured

SPACED_ROWS = 5  # that are tried alone, besides the extremes of each column
SAME_VALUE = 1e-9  # relative: a library may round a row differently alone and in company


@dataclass(frozen=True)
class NewRows:
    """Rows to predict. X has a stand-in for each missing value, so those rows are to be ignored."""

    design: Design
    missing: Array
    offset: Array | None
    rows: Rows


@dataclass(frozen=True)
class Recipe:
    """What it takes to build the same columns, and the same offset, from new data."""

    text: str
    encoding: Encoding
    offset: Expression | None
    learnt: Learnt
    #: The whole table, and the rows of it that were fitted.
    data: pd.DataFrame
    kept: Selection
    #: The expressions that have passed the check on the fitted table, which need not be repeated.
    _checked: set[Expression] = field(default_factory=set)

    def apply(self, new: Any, with_offset: bool) -> NewRows:
        """Read a table of new rows, or one row as a dict or a Series."""
        one_row = isinstance(new, dict | pd.Series) and all(np.ndim(new[k]) == 0 for k in dict(new))
        frame = as_frame([new] if one_row else new)
        rows = Rows(len(frame), frame.index)
        values, missing = {}, np.zeros(rows.count, dtype=bool)
        for expression, fitted in self.encoding.variables.items():
            value = self._evaluate(expression, frame)
            if isinstance(fitted, Factor):
                coded = Coded.of(value.values if isinstance(value, AsFactor) else value, fitted)
                missing |= coded.missing
                values[expression] = np.maximum(coded.codes, 0)
            else:
                measured = Measured.of(value, fitted)
                missing |= measured.missing
                values[expression] = np.where(np.isnan(measured.values), 0, measured.values)
        offset = None
        if self.offset and with_offset:
            offset = rows.numbers(self._evaluate(self.offset, frame), "offset")
        return NewRows(self.encoding.design(values, rows.count), missing, offset, rows)

    def _evaluate(self, expression: Expression, frame: pd.DataFrame) -> Any:
        used = list(expression.columns.values())
        if absent := [name for name in used if name not in frame]:
            raise ValueError(f"The new data have no column {listed(absent)}.")
        columns = columns_of(frame, used)
        fitted = columns_of(self.data, (name for name in used if name in self.data))
        columns |= {name: like(columns[name], fitted[name]) for name in fitted}
        same_table = frame.index.equals(self.data.index) and all(
            name in fitted and column.equals(fitted[name]) for name, column in columns.items()
        )
        if expression.is_column or same_table:
            return evaluate(expression, columns, frame.index, self.learnt)
        all_in_table = len(fitted) == len(columns)  # and none a variable of the caller's
        if all_in_table and expression not in self._checked:
            self._evaluate_row_by_row(expression, fitted, self.data.index)
            self._checked.add(expression)
        return self._evaluate_row_by_row(expression, columns, frame.index)

    def _evaluate_row_by_row(
        self, expression: Expression, columns: Mapping[str, pd.Series], index: pd.Index
    ) -> Any:
        """Evaluate an expression, but refuse it if some rows have other values on their own."""
        value = evaluate(expression, columns, index, self.learnt)
        together = _as_table(value)
        for rows in _subsets_to_try(columns, len(index)):
            subset = {name: column.iloc[rows] for name, column in columns.items()}
            try:
                apart = _as_table(evaluate(expression, subset, index[rows], self.learnt))
                agrees = _agree(apart, together.iloc[rows])
            except ValueError:
                agrees = False
            if not agrees:
                raise ValueError(
                    f"{expression.label} depends on all the rows, as x - x.mean() does, so it "
                    "would mean something else in new data. Use center(x) or scale(x), or make it "
                    "a column."
                )
        return value


def _subsets_to_try(columns: Mapping[str, pd.Series], count: int) -> list[Array]:
    """Sets of rows on which a mean, a quantile or a lag would come out differently.

    They are single rows (the ends, the extremes and the gaps), and each side of a column's mean.
    The sides hold every row, so they show a dependence that only a few rows have.
    """
    singles = set(np.linspace(0, count - 1, min(count, SPACED_ROWS), dtype=int).tolist())
    sides = []
    for column in columns.values():
        missing = column.isna().to_numpy()
        if missing.any():
            singles.add(int(missing.argmax()))
        if column.dtype.kind in "fiM" and not missing.all():
            singles |= {int(column.argmin()), int(column.argmax())}
            above = (column > column.mean()).to_numpy(bool, na_value=False)
            sides += [np.flatnonzero(above), np.flatnonzero(~above)]
    return [np.array([row]) for row in sorted(singles)] + [rows for rows in sides if len(rows) > 1]


def _as_table(value: Any) -> pd.DataFrame:
    return pd.DataFrame(value.values if isinstance(value, AsFactor) else value)


def _agree(a: pd.DataFrame, b: pd.DataFrame) -> bool:
    """Do two tables hold the same values?"""
    known = a.notna().to_numpy()
    if not np.array_equal(known, b.notna().to_numpy()):
        return False
    if all(dtype.kind in "bfiu" for dtype in (*a.dtypes, *b.dtypes)):
        first, second = (floats(table, "A term") for table in (a, b))
        return bool(np.allclose(first, second, rtol=SAME_VALUE, atol=1e-12, equal_nan=True))
    return bool(np.array_equal(a.to_numpy(object)[known], b.to_numpy(object)[known]))
