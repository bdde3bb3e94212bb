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
from .inputs import Rows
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
        if not (expression.is_column or same_table):
            if expression not in self._checked and len(fitted) == len(columns):
                self._require_row_by_row(expression, fitted, self.data.index)
                self._checked.add(expression)
            self._require_row_by_row(expression, columns, frame.index)
        return evaluate(expression, columns, frame.index, self.learnt)

    def _require_row_by_row(
        self, expression: Expression, columns: Mapping[str, pd.Series], index: pd.Index
    ) -> None:
        """Refuse an expression whose value in a row is not what that row gives alone."""
        together = _as_table(evaluate(expression, columns, index, self.learnt))
        for row in _telling_rows(columns, len(index)):
            one = slice(row, row + 1)
            alone = {name: column.iloc[one] for name, column in columns.items()}
            try:
                value = _as_table(evaluate(expression, alone, index[one], self.learnt))
                agrees = _agree(value, together.iloc[one])
            except ValueError:
                agrees = False
            if not agrees:
                raise ValueError(
                    f"{expression.label} depends on all the rows, as x - x.mean() does, so it "
                    "would mean something else in new data. Use center(x) or scale(x), or make it "
                    "a column."
                )


def _telling_rows(columns: Mapping[str, pd.Series], count: int) -> list[int]:
    """The rows that a mean, a quantile or a lag would affect: ends, extremes and gaps."""
    rows = set(np.linspace(0, count - 1, min(count, SPACED_ROWS), dtype=int).tolist())
    for column in columns.values():
        missing = column.isna().to_numpy()
        if missing.any():
            rows.add(int(missing.argmax()))
        if column.dtype.kind in "fiM" and not missing.all():
            rows |= {int(column.argmin()), int(column.argmax())}
    return sorted(rows)


def _as_table(value: Any) -> pd.DataFrame:
    return pd.DataFrame(value.values if isinstance(value, AsFactor) else value)


def _agree(row: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Do two tables of one row hold the same values?"""
    if row.shape != other.shape:
        return False
    for a, b in zip(row.to_numpy(object)[0], other.to_numpy(object)[0], strict=True):
        if pd.isna(a) or pd.isna(b):
            same = pd.isna(a) and pd.isna(b)
        elif isinstance(a, float) and isinstance(b, float):
            same = np.isclose(a, b, rtol=SAME_VALUE, atol=1e-12)
        else:
            same = a == b
        if not same:
            return False
    return True
