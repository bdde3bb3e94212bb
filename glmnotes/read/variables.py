"""The values of an expression, as numbers or as the level codes of a factor."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..define.symbols import Array
from ..display import listed
from .encode import Factor, Numbers, contrasts_from
from .expressions import Expression
from .frames import check_text, never_seen, refuse_dates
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
        place = {
            level: k for k, level in enumerate(factor.levels)
        }  # to a dict, 1, 1.0 and True agree
        if unseen := [level for level in found if level not in place]:
            raise never_seen(factor.label, unseen)
        places = np.array([*(place[level] for level in found), MISSING])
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
        contrasts = contrasts_from(value.contrasts)
        if value.levels is not None:
            levels = listed_levels(value, label)
            return Coded.of(value.values, Factor(label, levels, contrasts))
        codes, levels = _factorize(value.values, expression, data)
        return Coded(codes, Factor(label, levels, contrasts))
    if value.ndim > 1:
        names = [f"{label}[{column}]" for column in value.columns]
        return Measured(floats(value, label), Numbers(names))
    if value.dtype.kind == "b":
        codes = value.astype("Int8").to_numpy(np.intp, na_value=MISSING)
        factor = Factor(label, pd.Index([False, True]), contrasts_from(None), is_boolean=True)
        return Coded(codes, factor, keeps_unused_levels=True)
    if value.dtype.kind in "fiuc":
        return Measured(floats(value, label)[:, None], Numbers([label]))
    codes, levels = _factorize(value, expression, data)
    if value.dtype.name != "category":
        refuse_dates(levels, label)
    return Coded(codes, Factor(label, levels, contrasts_from(None)))


def check_levels(expression: Expression, value: Any, coded: Measured | Coded) -> None:
    """Look for numbers among the levels of a column of text."""
    is_text = expression.is_column and value.dtype.kind in "OU" and value.dtype.name != "category"
    if is_text and isinstance(coded, Coded):
        (name,) = expression.columns.values()
        check_text(value, coded.variable.levels.tolist(), name)


def _factorize(
    values: pd.Series, expression: Expression, data: dict[str, Any]
) -> tuple[Array, pd.Index]:
    """The code of each row, and the levels: in their own order if they have one, or else sorted."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, levels = values.cat.codes.to_numpy(np.intp), values.cat.categories
    else:
        in_python = getattr(values.dtype, "storage", "") == "python"
        try:  # text that Python holds is quicker as a plain array, and any column with a hint
            stored = (
                np.asarray(values) if in_python or isinstance(values.dtype, np.dtype) else values
            )
            codes, found = pd.factorize(stored, sort=True, size_hint=MOST_COLUMNS)
            levels = pd.Index(found, tupleize_cols=False)
        except TypeError as error:
            raise ValueError(f"{expression.label} cannot be a factor: {error}.") from None
    # Whole numbers pass through a function as floats. Their levels are written as whole again.
    from_floats = any(column.ndim > 1 or column.dtype.kind == "f" for column in data.values())
    if levels.dtype.kind == "f" and not from_floats and (levels % 1 == 0).all():
        levels = pd.Index([int(level) for level in levels])
    return codes, levels


def listed_levels(factor: AsFactor, label: str) -> pd.Index:
    """The levels that C(..., levels=...) lists, which must include every value."""
    levels, values = pd.Index(factor.levels), factor.values.dropna()
    if len(others := values[~values.isin(levels)]):
        raise ValueError(f"The levels in {label} leave out {listed(others.unique())}.")
    return levels
