"""Evaluate a formula's terms, and again in the same way for new data."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import DataMismatchWarning, FormulaicError

from ..define.symbols import Array
from ..display import listed
from .frames import like


@contextmanager
def clear_errors() -> Iterator[None]:
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except DataMismatchWarning as error:
        levels = re.search(r"\{.*\}", str(error))
        raise ValueError(f"The fit never saw the levels {levels and levels[0]}.") from error
    except TypeError as error:
        raise ValueError(
            f"Could not evaluate the formula; a text term needs C(). {error}"
        ) from error
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(f"Could not evaluate the formula. {error}") from error


def column_of(text: str, data: pd.DataFrame, context: Mapping[str, Any]) -> Any:
    """The values of a column, or of an expression in the columns."""
    if text in data:
        return data[text]
    matrix = formulaic.model_matrix(f"0 + I({text})", data, context=context, na_action="ignore")
    if matrix.shape[1] != 1:
        raise ValueError(f"{text} must give one number a row.")
    return pd.Series(np.asarray(matrix, dtype=float)[:, 0], data.index)


@dataclass(frozen=True)
class Recipe:
    """What it takes to build the same columns, and the same offset, from new data.

    A few fitted rows, `witnesses`, are rebuilt beside the new ones. If they do not come out as
    they did in the fit, some term depends on the other rows, and cannot be predicted.
    """

    text: str
    spec: Any
    context: Mapping[str, Any]
    offset: str | None
    needs: list[str]
    offset_needs: list[str]
    witnesses: pd.DataFrame
    testimony: Array
    data: pd.DataFrame  # the whole table, for cluster labels
    kept: Array  # the positions in it of the rows that were fitted

    def apply(self, new: Any, with_offset: bool) -> tuple[Any, Any]:
        """The design and offset for new rows. A row with a missing value is all NaN."""
        one_row = isinstance(new, dict | pd.Series) and all(np.ndim(new[k]) == 0 for k in dict(new))
        new = pd.DataFrame([new] if one_row else new).rename(columns=str)
        offset = self.offset if with_offset else None
        needs = list(dict.fromkeys(self.needs + self.offset_needs * bool(offset)))
        if absent := [name for name in needs if name not in new]:
            raise ValueError(f"The new data have no column {listed(absent)}.")
        complete, k = new[needs].notna().all(axis=1).to_numpy(), len(self.witnesses)
        parts = {
            name: [self.witnesses[name], like(new[name][complete], self.witnesses[name])]
            for name in needs
        }
        data = pd.DataFrame(
            {name: pd.concat(pair, ignore_index=True) for name, pair in parts.items()},
            range(k + complete.sum()),
        )
        with clear_errors():
            built = np.asarray(self.spec.get_model_matrix(data, context=self.context), float)
            built = np.c_[built, column_of(offset, data, self.context)] if offset else built
        if not np.allclose(built[:k], self.testimony[:, : built.shape[1]], rtol=1e-9, atol=1e-12):
            raise ValueError(
                "A term depends on all the rows, as x - x.mean() does, so it would mean something "
                "else in new data. Use center(x) or scale(x), or make it a column."
            )
        table = np.full((len(new), built.shape[1]), np.nan)
        table[complete] = built[k:]
        p = len(self.spec.column_names)
        return pd.DataFrame(table[:, :p], new.index), table[:, p] if offset else None
