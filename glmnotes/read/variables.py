"""The values of an expression, as numbers or as the level codes of a factor."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..define.symbols import Array
from ..display import listed
from .encode import Factor, Numbers
from .expressions import Expression
from .frames import check_text, never_seen
from .functions import AsFactor
from .inputs import MOST_COLUMNS, floats

MISSING = -1  # pandas' code for no level


@dataclass(frozen=True)
class Measured:
    """Numbers, with a row for each row of the data."""

    values: Array
    variable: Numbers

    @classmethod
    def of(cls, value: Any, fitted: Numbers) -> "Measured":
        """New values of a variable that was fitted."""
        values = floats(value, fitted.columns[0])
        return cls(values.reshape(len(values), len(fitted.columns)), fitted)

    @property
    def missing(self) -> Array:
        return np.asarray(np.isnan(self.values.T, order="C").any(axis=0))

    def on_rows(self, rows: Array | slice) -> tuple[Numbers, Array]:
        """The variable, and its values, on the rows that are kept."""
        return self.variable, self.values[rows]


@dataclass(frozen=True)
class Coded:
    """For each row of the data, the position of its level among the levels."""

    codes: Array
    variable: Factor
    keeps_unused_levels: bool = False

    @classmethod
    def of(cls, values: pd.Series, factor: Factor) -> "Coded":
        """Values of a factor whose levels are settled, and must include them all."""
        codes, found = pd.factorize(values)
        # To a dict 1, 1.0 and True are the same level. To a pandas Index they are not.
        place = {level: k for k, level in enumerate(factor.levels)}
        if unseen := [level for level in found if level not in place]:
            raise never_seen(factor.label, unseen)
        places = np.array([*(place[level] for level in found), MISSING])  # code -1 takes the last
        return cls(places[codes], factor, keeps_unused_levels=True)

    @property
    def missing(self) -> Array:
        return np.asarray(self.codes == MISSING)

    def on_rows(self, rows: Array | slice) -> tuple[Factor, Array]:
        """The factor, and its codes, on the rows that are kept. A level with no row is dropped."""
        codes, factor = self.codes[rows], self.variable
        used = np.bincount(codes, minlength=len(factor.levels)) > 0
        if used.all() or self.keeps_unused_levels:
            return factor, codes
        renumbered = np.cumsum(used) - 1
        return Factor(factor.label, factor.levels[used], factor.contrasts), renumbered[codes]


def classify(expression: Expression, value: Any, data: dict[str, Any]) -> Measured | Coded:
    """Text, categories, booleans and whatever is inside C() are factors. The rest is numbers."""
    label = expression.label
    if isinstance(value, AsFactor):
        if value.values.ndim > 1:
            raise ValueError(f"{label} must hold one column. For two factors, write C(a):C(b).")
        if value.levels is not None:
            levels = listed_levels(value, label)
            return Coded.of(value.values, Factor(label, levels, value.contrasts))
        codes, levels = _factorize(value.values, label)
        return Coded(codes, Factor(label, _whole_again(levels, data), value.contrasts))
    if value.ndim > 1:
        names = [f"{label}[{column}]" for column in value.columns]
        return Measured(floats(value, label), Numbers(names))
    if value.dtype.kind == "b":
        codes = value.astype("Int8").to_numpy(np.intp, na_value=MISSING)
        factor = Factor(label, pd.Index([False, True]), is_boolean=True)
        return Coded(codes, factor, keeps_unused_levels=True)
    if value.dtype.kind in "fiuc":
        return Measured(floats(value, label)[:, None], Numbers([label]))
    codes, levels = _factorize(value, label)
    if value.dtype.name != "category":
        if levels.inferred_type.startswith(("date", "time", "period")):
            raise ValueError(
                f"{label} holds dates or times. Convert it to a number, such as days, or put it "
                "inside C() for a factor."
            )
        if expression.is_column:
            check_text(value, levels.tolist(), label)
    return Coded(codes, Factor(label, levels))


def _factorize(values: pd.Series, label: str) -> tuple[Array, pd.Index]:
    """The code of each row, and the levels: in their own order if they have one, or else sorted."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.codes.to_numpy(np.intp), values.cat.categories
    # For speed: pandas is quicker on the NumPy array under a column, and with a small hash table.
    in_numpy = isinstance(values.array, pd.arrays.NumpyExtensionArray)
    stored = np.asarray(values) if in_numpy else values
    try:
        codes, levels = pd.factorize(stored, sort=True, size_hint=MOST_COLUMNS)
    except TypeError as error:
        raise ValueError(f"{label} cannot be a factor: {error}.") from None
    return codes, pd.Index(levels, tupleize_cols=False)


def _whole_again(levels: pd.Index, data: dict[str, Any]) -> pd.Index:
    """Integers pass through a function as floats. Write the levels that they give as integers."""
    from_floats = any(column.ndim > 1 or column.dtype.kind == "f" for column in data.values())
    if levels.dtype.kind == "f" and not from_floats and (levels % 1 == 0).all():
        return pd.Index([int(level) for level in levels])
    return levels


def listed_levels(factor: AsFactor, label: str) -> pd.Index:
    """The levels that C(..., levels=...) lists, which must include every value."""
    levels, values = pd.Index(factor.levels), factor.values.dropna()
    if len(others := values[~values.isin(levels)]):
        raise ValueError(f"The levels in {label} leave out {listed(others.unique())}.")
    return levels
