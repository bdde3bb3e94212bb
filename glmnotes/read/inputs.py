"""From what the user passed to checked arrays, or to an error that names the first bad row."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..define.families import Family
from ..define.symbols import UNIT, Array
from ..display import listed
from ..model.borrowed import Borrowed, copied_or_borrowed
from ..model.design import Design

MOST_COLUMNS, MOST_ENTRIES = 2000, 10**9
LARGEST = 1e100  # of an entry of X, so that the information does not overflow
ROUNDED_COUNT = 1e-3  # the error in a count that is trials times a printed proportion
FLOAT_ROUNDING = 1e-12  # the relative error that a little arithmetic leaves in a count


def check_size(n: int, p: int) -> None:
    """Refuse a design whose information matrix, or which itself, is too large."""
    if p > MOST_COLUMNS or n * p > MOST_ENTRIES:
        raise ValueError(
            f"X would have {n:,} rows and {p:,} columns. The limits are {MOST_COLUMNS:,} "
            f"columns and {MOST_ENTRIES:,} entries: merge levels, or use fewer columns or rows."
        )


def is_pandas(values: Any) -> bool:
    """Is it a Series or a DataFrame? Asking this way does not import pandas."""
    return hasattr(values, "iloc")


def refuse_other_tables(values: Any, name: str) -> None:
    """Refuse objects of polars and Arrow, whose factors would lose the order of their levels."""
    library = type(values).__module__.partition(".")[0]
    if library in ("polars", "pyarrow"):
        raise ValueError(f"Convert {name} from {library} first, with .to_pandas().")


def floats(values: Any, name: str) -> Array:
    """Any numeric container as float64, with NaN for what is missing."""
    try:
        values = values if is_pandas(values) else np.asanyarray(values)
        dtypes = values.dtypes if hasattr(values, "columns") else [values.dtype]
        if any(dtype.kind in "cmM" for dtype in dtypes):
            raise TypeError("dates and complex numbers need converting first")
        if is_pandas(values):
            values = values.to_numpy(dtype=float, na_value=np.nan)
        elif hasattr(values, "mask"):
            values = values.astype(float).filled(np.nan)
        return np.asarray(values, float)
    except (TypeError, ValueError) as error:
        hint = " For text columns, use GLM.from_formula." if name == "X" else ""
        raise ValueError(f"{name} must be a dense array of real numbers: {error}.{hint}") from error


@dataclass(frozen=True)
class Rows:
    """The rows of the data: how many, and their labels if they have any."""

    count: int
    labels: Any = None
    can_align: bool = True  # not if the labels came from a vector, since X could be in either order

    def name(self, row: int) -> Any:
        """A row's label, or else its position from 0."""
        return int(row) if self.labels is None else self.labels[row]

    def refuse(self, bad: Array, name: str, values: Array, rule: str) -> None:
        """Raise for the first bad row, if there is one."""
        if np.count_nonzero(bad):
            row = int(bad.argmax())
            shown = "missing (NaN)" if np.isnan(values[row]) else f"{values[row]:g}"
            raise ValueError(f"{name} is {shown} in row {self.name(row)}. {rule}")

    def aligned(self, values: Any, name: str) -> Any:
        """Put a Series in the order of the data."""
        if self.labels is None or not is_pandas(values) or values.index.equals(self.labels):
            return values
        unique = self.can_align and values.index.is_unique and self.labels.is_unique
        if not (unique and self.labels.isin(values.index).all()):
            raise ValueError(
                f"The row labels of {name} do not match those of the data. Give them the same "
                "index, or pass an array to match the rows by position."
            )
        return values.loc[self.labels]

    def vector(self, values: Any, name: str, missing_ok: bool = False) -> Array:
        """One finite number a row."""
        vector = self.numbers(values, name)
        bad = np.isinf(vector) if missing_ok else ~np.isfinite(vector)
        self.refuse(bad, name, vector, "Correct or remove that row.")
        return vector

    def numbers(self, values: Any, name: str) -> Array:
        """One number a row, finite or not. A single number stands for every row."""
        if isinstance(values, str):
            raise ValueError(f"{name} is the text {values!r}. Here, give the numbers themselves.")
        values = self.aligned(values, name)
        try:
            vector = floats(values, name)
        except ValueError as error:
            # NumPy's message quotes the text that it could not read. Find its row.
            for row, value in enumerate(np.ravel(np.asarray(values, object))[: self.count]):
                if isinstance(value, str) and f"{value!r}" in str(error):
                    where = f"{name} is {value!r} in row {self.name(row)}"
                    raise ValueError(f"{where}. It must be a number.") from error
            raise
        if vector.ndim and vector.shape not in ((self.count,), (self.count, 1)):
            raise ValueError(
                f"Mismatched shapes: {name} has shape {vector.shape}, but needs one number for "
                f"each of the {self.count} rows."
            )
        vector = vector.flatten()
        return vector if len(vector) == self.count else np.broadcast_to(vector, self.count)


@dataclass(frozen=True)
class NamedDesign:
    """An X that a formula has made and checked, with its rows and the names of its columns."""

    design: Design
    rows: Rows
    names: list[str]


def check_column(column: Array, name: str, rows: Rows) -> None:
    """Refuse an entry of X that is missing, infinite or too large to square."""
    name = f"Column {name} of X"
    rows.refuse(~np.isfinite(column), name, column, "Correct or remove that row.")
    rows.refuse(abs(column) > LARGEST, name, column, "Rescale it below 1e100.")


def check_names(names: list[Any]) -> None:
    """Refuse a name that two columns of X share."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"Two columns of X have the same name, {repeated[0]!r}. Rename one.")


def design(X: Any, *vectors: Any) -> tuple[Design, Rows, list[Any] | None]:
    """Read the design matrix, its rows and its column names."""
    if isinstance(X, NamedDesign):
        return X.design, X.rows, X.names
    if hasattr(X, "shape") and len(X.shape) == 2:
        check_size(*X.shape)
    X = X.to_frame() if is_pandas(X) and X.ndim == 1 else X
    if is_pandas(X) and (coded := [name for name, t in X.dtypes.items() if t.name == "category"]):
        raise ValueError(f"Column {coded[0]} of X is a factor. Use GLM.from_formula.")
    matrix = floats(X, "X")
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or not len(matrix):
        raise ValueError(f"X has shape {matrix.shape}. It must be a table with at least one row.")
    check_size(*matrix.shape)
    labelled = next((values for values in (X, *vectors) if is_pandas(values)), None)
    rows = Rows(len(matrix), None if labelled is None else labelled.index, labelled is X)
    names = list(X.columns) if hasattr(X, "columns") else None
    check_names(names or [])
    kept = copied_or_borrowed(matrix)
    # A large X has a checksum, which shows a wild entry too, so only then is every entry looked at.
    summary = kept.checksum if isinstance(kept, Borrowed) else matrix
    if not abs(summary).max(initial=0) < LARGEST / 2:
        for j, column in enumerate(matrix.T):
            check_column(column, str(names[j] if names else j), rows)
    return kept, rows, names


def _successes(y: Any) -> tuple[Any, Any]:
    """Turn a boolean or two-level response into 0 and 1, and say which level is success."""
    kind = (y.dtype if is_pandas(y) and y.ndim == 1 else np.asarray(y).dtype).kind
    if kind in "fiu":
        return y, None
    if kind == "b":
        return y, True
    refuse_other_tables(y, "y")
    import pandas as pd

    factor = pd.Categorical(y if np.ndim(y) == 1 else np.squeeze(np.asarray(y), axis=1))
    if len(factor.categories) > 2:
        factor = factor.remove_unused_categories()
    levels = factor.categories
    success: Any
    if levels.inferred_type == "boolean":
        success = True
    elif levels.inferred_type == "string":
        if len(levels) != 2:
            raise ValueError(
                f"A text response needs exactly two levels, but y has: {listed(levels)}."
            )
        success = levels[1]
    elif hasattr(y, "cat") and levels.dtype.kind in "iu" and len(levels) == 2:
        # Categories such as 1 and 2 are labels. But 0 and 1 mean the same in either order.
        success = 1 if set(levels) == {0, 1} else int(levels[1])
    else:
        return y, None
    return np.where(factor.isna(), np.nan, factor == success), success


def response(
    y: Any, weights: Any, trials: Any, rows: Rows, family: Family
) -> tuple[Array, Array, Any]:
    """Read the response and the weights. Successes out of trials become weighted proportions."""
    y, success = rows.aligned(y, "y"), None
    shape = np.shape(y)
    if not shape and rows.count > 1:
        raise ValueError(f"Mismatched shapes: y is one value, but X has {rows.count} rows.")
    if family.means == UNIT and shape:
        if shape[1:] == (2,):
            raise ValueError(
                "Mismatched shapes: y has two columns. Give the successes as y, and the successes "
                "plus the failures as trials."
            )
        y, success = _successes(y)
    y = rows.vector(y, "The response y")
    w = np.ones(rows.count)
    if weights is not None:
        w = rows.vector(weights, "weights")
        rows.refuse(w < 0, "weights", w, "A weight cannot be negative.")
    if trials is not None:
        if family.means != UNIT:
            raise ValueError(f"trials is for proportions, not for the {family.name} family.")
        m = rows.vector(trials, "trials")
        rows.refuse(m < 0, "trials", m, "A number of trials cannot be negative.")
        rule = "With trials, y counts successes: a whole number from 0 to the number of trials."
        bad = (y < 0) | (y > m * (1 + FLOAT_ROUNDING)) | ~whole(y)
        if (y[w > 0] <= 1).all():  # then 0.9995 is a proportion, and no rounded count of one
            bad |= (y > FLOAT_ROUNDING) & (y < 1 - FLOAT_ROUNDING)
        rule += " Proportions take weights instead."
        rows.refuse(bad & (w > 0), "The response y", y, rule)
        y, w = np.minimum(y / np.where(m > 0, m, 1), 1), w * m
    if not (w[0] or w.any()):
        raise ValueError("Every weight is zero, so no rows are left to fit.")
    low, high = family.means
    bad = (y < low) | (y > high) if family.reaches_edge else (y <= low) | (y >= high)
    if np.count_nonzero(bad):
        span = f"[{low:g}, {high:g}]" if family.reaches_edge else f"({low:g}, {high:g})"
        remedy = (
            "For counts of successes, give trials."
            if high == 1
            else "Correct it, or change family."
        )
        rule = f"In the {family.name} family it must lie in {span}. {remedy}"
        rows.refuse(bad & (w > 0), "The response y", y, rule)
    return y, w, success


def whole(values: Array) -> Array:
    """Which values are whole numbers, but for rounding? A small rate is not a count of zero."""
    nearest = np.round(values)
    allowed = np.where(nearest == 0, 0, ROUNDED_COUNT) + FLOAT_ROUNDING * np.maximum(nearest, 1)
    return np.asarray(abs(values - nearest) <= allowed)
