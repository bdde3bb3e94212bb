"""The columns of a data frame, made safe for a formula to compute with."""

import re
import warnings
from collections import Counter
from unicodedata import normalize

import pandas as pd

from ..display import listed


def plain(column: pd.Series, multiplied: bool) -> pd.Series:
    """An ordinary dtype, and no unused levels. Integers that could overflow become floats."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_unused_categories()
    kind = pd.api.types.infer_dtype(column)
    if kind in ("floating", "mixed-integer-float", "decimal") or kind == "integer" and multiplied:
        return column.astype(float)
    return column.astype(
        {"boolean": bool, "integer": "int64", "string": object}.get(kind, column.dtype)
    )


def like(column: pd.Series, fitted: pd.Series) -> pd.Series:
    """A column of new data, as the kind of thing that it was in the fit."""
    if isinstance(fitted.dtype, pd.CategoricalDtype):
        if len(unseen := column[~column.isin(fitted.cat.categories)]):
            raise ValueError(
                f"The fit never saw the levels {listed(unseen.unique())} of {column.name}."
            )
        return column.astype(object).astype(fitted.dtype)
    if fitted.dtype.kind not in "fi":
        return (
            plain(column, False).astype(object)
            if fitted.dtype == object
            else column.infer_objects()
        )
    try:
        return plain(
            pd.to_numeric(column.astype(object) if column.dtype == "category" else column),
            fitted.dtype == float,
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"{column.name} held numbers in the fit. {error}") from error


def check_term(column: pd.Series) -> None:
    """Refuse dates, and numbers that were read as text. Warn of a level spelt in two ways."""
    kind = pd.api.types.infer_dtype(column)
    if kind.startswith(("date", "time", "period")):
        raise ValueError(
            f"{column.name} holds dates or times. Convert it to a number, such as days."
        )
    if kind not in ("string", "mixed", "mixed-integer"):
        return
    levels = [str(level) for level in column.unique()]
    numeric = pd.notna(pd.to_numeric([level.replace(",", "") for level in levels], "coerce"))
    words = [level for level, is_number in zip(levels, numeric, strict=True) if not is_number]
    many = numeric.sum() > 10 and numeric.mean() > 0.8 and not all(map(str.isdigit, levels))
    thousands = not words and any("," in level for level in levels)
    marked = any(re.fullmatch(r"\W*|#.*", word) for word in words)  # a spreadsheet's "missing"
    if many or thousands or marked and numeric.any():
        odd = levels[pd.isna(pd.to_numeric(levels, "coerce")).argmax()]
        raise ValueError(
            f"{column.name} looks numeric but is text, as in row {(column == odd).idxmax()}: "
            f"{odd!r}. Convert it with pandas.to_numeric, or write C({column.name}) for a factor."
        )
    folded = [normalize("NFKC", level).strip().casefold() for level in levels]
    count = Counter(folded)
    if twins := [repr(level) for level, key in zip(levels, folded, strict=True) if count[key] > 1]:
        warnings.warn(f"{column.name} has separate levels {listed(twins)}.", stacklevel=4)
