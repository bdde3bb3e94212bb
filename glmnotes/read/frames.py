"""Data frames as people have them, and their columns as a few plain types."""

import unicodedata
from collections.abc import Collection, Iterable
from typing import Any

import pandas as pd

from ..display import listed
from .inputs import floats, refuse_other_tables

# A text column with more levels than this, and nearly all of them numbers, is no factor.
FEW_LEVELS = 10
NEARLY_ALL = 0.8
# What people write in and around a number, besides spaces and signs of currency.
ORNAMENTS = ",'’%‰()<>≤≥*−"


def as_frame(data: Any) -> pd.DataFrame:
    """A table whose columns are named by text. It shares the caller's values."""
    refuse_other_tables(data, "the data")
    frame = pd.DataFrame(data).copy(deep=False)
    frame.columns = [str(name) for name in frame.columns]
    return frame


def columns_of(frame: pd.DataFrame, names: Iterable[str]) -> dict[str, pd.Series]:
    """These columns, each of a plain type."""
    columns = {}
    for name in dict.fromkeys(names):
        if frame[name].ndim > 1:
            raise ValueError(f"The data have two columns named {name!r}. Rename one.")
        columns[name] = plain(frame[name])
    return columns


def plain(column: pd.Series) -> pd.Series:
    """Numbers in 64 bits, and truth values as booleans, however they were stored."""
    if hasattr(getattr(column.dtype, "pyarrow_dtype", None), "index_type"):  # Arrow's factor
        coded = column.array.__arrow_array__().to_pandas()
        return coded.set_axis(column.index).rename(column.name)
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if column.dtype.name in ("float64", "int64", "bool", "category"):
        return column
    if len(column) and isinstance(column.iloc[0], str):  # which saves a pass over a column of text
        return column
    kind = pd.api.types.infer_dtype(column)
    if kind == "boolean":
        return column.astype("boolean" if column.hasnans else bool)
    if kind == "integer" and not abs(column.dropna()).gt(2**63 - 1).any():
        return column.astype("Int64" if column.hasnans else "int64")
    if kind in ("floating", "mixed-integer-float", "decimal"):
        return pd.Series(floats(column, str(column.name)), column.index, name=column.name)
    return column


def like(column: pd.Series, fitted: pd.Series) -> pd.Series:
    """A column of new data, as the kind of thing that it was in the fit."""
    if isinstance(fitted.dtype, pd.CategoricalDtype):
        unseen = column.notna() & ~column.isin(fitted.cat.categories)
        if unseen.any():
            raise never_seen(str(column.name), column[unseen].unique())
        return column.astype(object).astype(fitted.dtype)
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = plain(column.astype(object))
    if fitted.dtype.kind in "mM" and column.dtype.kind == fitted.dtype.kind:
        return _in_units_of(fitted, column)
    if fitted.dtype.kind not in "bif":
        return column.astype(fitted.dtype) if column.isna().all() else column
    held = "booleans" if fitted.dtype.kind == "b" else "numbers"
    try:
        if column.dtype.kind in "mM":
            raise TypeError("It now holds dates or times.")
        numbers = pd.to_numeric(column)
        if fitted.dtype.kind == "b":
            return plain(numbers.astype("boolean"))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{column.name} held {held} in the fit. {error}") from None
    if fitted.dtype.kind == "f":
        return numbers.astype(float)
    return plain(numbers.astype("Int64") if numbers.dtype.kind == "b" else numbers.convert_dtypes())


def _in_units_of(fitted: pd.Series, times: pd.Series) -> pd.Series:
    """Times in the fit's resolution and time zone, since a formula may count ticks or hours."""
    try:
        return times.astype(fitted.dtype)
    except TypeError:
        raise ValueError(
            f"{times.name} was {fitted.dtype} in the fit, and is now {times.dtype}. Give both a "
            "time zone, or neither."
        ) from None


def never_seen(name: str, levels: Iterable[Any]) -> ValueError:
    """The error for new data that have a level with no coefficient."""
    shown = listed(repr(level) if isinstance(level, str) else level for level in levels)
    return ValueError(f"The fit never saw the levels {shown} of {name}.")


def check_text(column: pd.Series, levels: Iterable[Any], name: str) -> None:
    """Refuse numbers that were read as text."""
    texts = {str(level): level for level in levels}
    if spoilt := _spoilt_numbers(texts):
        first = column.isin([texts[text] for text in spoilt]).argmax()
        row, odd = column.index[first], column.iloc[first]
        quoted = name if name.isidentifier() else f"`{name}`"
        raise ValueError(
            f"{name} looks numeric but is text, as in row {row}: {odd!r}. Convert it with "
            f"pandas.to_numeric, or write C({quoted}) for a factor."
        )


def _spoilt_numbers(levels: Collection[str]) -> list[str]:
    """If these levels were meant as numbers, those that kept them from being read as such.

    Whole numbers alone, such as postcodes, are a factor, as they are in R.
    """
    if all(text.removeprefix("-").isdigit() for text in levels):
        return []
    words = [text for text in levels if not _is_number(_without_ornaments(text))]
    numbers = len(levels) - len(words)
    many = numbers > FEW_LEVELS and numbers > NEARLY_ALL * len(levels)
    with_commas = not words and any("," in text for text in levels)
    marked_missing = numbers > 0 and any(map(_marks_missing, words))
    if not (many or with_commas or marked_missing):
        return []
    ornamented = [text for text in levels if not _is_number(text)]
    return words or ornamented or list(levels)


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return "_" not in text  # Python reads 1_2 as twelve


def _without_ornaments(text: str) -> str:
    """The digits of a number such as "$1,200", "12 %" or "1.234,5"."""
    kept = [c for c in text if c not in ORNAMENTS and unicodedata.category(c) not in ("Sc", "Zs")]
    return "".join(kept)


def _marks_missing(text: str) -> bool:
    """Is it what a spreadsheet shows for no value, such as ".", "-" or "#DIV/0!"?"""
    return text.startswith("#") or not any(map(str.isalnum, text))
