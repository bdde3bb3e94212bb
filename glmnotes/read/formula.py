"""From a formula and a data frame to a design matrix."""

import re
import warnings
from collections.abc import Iterable, Mapping
from math import prod
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS

from ..define.symbols import Array
from ..display import counted, listed
from .frames import check_term, plain
from .inputs import Rows, check_size
from .recipe import Recipe, clear_errors, column_of

_BARE_RESPONSE = r"""^C\((\w+)\)$|^Q\(["'](.*)["']\)$"""  # C(y) and Q("y") stand for the column


def _mentioned(text: str) -> set[str]:
    """Everything in a formula that could name a column or a variable."""
    quoted = r"""`([^`]*)`|Q\(["'](.*?)["']\)|"[^"]*"|'[^']*'"""
    bare = r"([^\W\d][\w.]*)(\s*(?:\(|=(?!=)))?"  # and whether it is a call or a keyword
    matches = re.findall(f"{quoted}|{bare}", text)
    found = {a or b or name for a, b, name, call in matches if "." in name or not call}
    return found | {name.split(".")[0] for name in found}


def _parse(formula: str, data: pd.DataFrame) -> Any:
    with clear_errors():
        available = {"__formulaic_variables_available__": list(data.columns)}
        parsed = formulaic.Formula(formula, _context=available)
    if not hasattr(parsed, "lhs") or len(parsed.lhs) != 1 or len(parsed.lhs[0].factors) != 1:
        raise ValueError("The formula needs one response, as in 'y ~ x'. Counts take trials.")
    if not isinstance(parsed.rhs, formulaic.SimpleFormula):
        raise ValueError("The formula must have one part: '|' has no meaning in a GLM.")
    return parsed


class _Uses:
    """Which columns the expressions of a formula use. Each is a bare name, or else Python code."""

    def __init__(self, parsed: Any, texts: Iterable[str], data: pd.DataFrame) -> None:
        factors = [factor for term in [*parsed.lhs, *parsed.rhs] for factor in term.factors]
        kinds = {factor.expr: factor.eval_method.value for factor in factors}
        kinds |= {text: "lookup" if text in data else "python" for text in texts}
        self.names = [text for text in kinds if kinds[text] == "lookup"]
        self.code = [text for text in kinds if kinds[text] == "python"]
        self.available = list(data.columns)
        for name in self.names:
            if name not in self.available:
                there = listed(map(repr, self.available))
                raise ValueError(f"The data have no column {name!r}, only {there}.")
            if self.available.count(name) > 1:
                raise ValueError(f"The data have two columns named {name!r}.")
        for text in self.code:
            if "^" in re.sub(r"`.*?`|\".*?\"|'.*?'", "", text):  # on integers it is a silent XOR
                raise ValueError(f"In {text}, write a power as ** and not as ^.")
            if text.startswith(("offset(", "cbind(", "factor(")):
                raise ValueError(f"In place of {text}, use offset=, trials= or C(...).")

    def columns(self, *texts: str) -> list[str]:
        names = set().union(*(_mentioned(t) if t in self.code else {t} for t in texts))
        return [name for name in self.available if name in names]

    def variables(self, scope: Mapping[str, Any]) -> dict[str, Any]:
        """What the code names in the caller's scope. Nothing there can stand in for a column."""
        named = set(re.findall(r"\w+", " ".join(self.code))) - {*self.available, *TRANSFORMS}
        return {"sqrt": np.sqrt} | {name: scope[name] for name in named if name in scope}

    def width(self, text: str, columns: Mapping[str, pd.Series]) -> int:
        """About how many columns of X a factor makes."""
        names = self.columns(text)
        levels = text.startswith("C(") or text in columns and columns[text].dtype.kind == "O"
        return max(len(columns[names[0]].unique()) - 1, 1) if levels and len(names) == 1 else 1


def _complete(columns: Mapping[str, Any], count: int) -> Array:
    """Which rows have no missing value, with a warning if some have."""
    missing = {name: pd.isna(np.asarray(values)) for name, values in columns.items()}
    complete: Array = ~np.any([np.zeros(count, bool), *missing.values()], axis=0)
    where = listed(name for name, rows in missing.items() if rows.any())
    if not complete.any():
        raise ValueError(
            "The data have no rows" + f" without a missing value in {where}" * bool(where) + "."
        )
    if where:
        dropped = f"Dropped {counted((~complete).sum(), 'row')} of {count:,}"
        warnings.warn(f"{dropped} with a missing value in {where}.", stacklevel=4)
    return complete


def read(
    formula: str, data: Any, scope: Mapping[str, Any], **extras: Any
) -> tuple[pd.DataFrame, Any, dict[str, Any], Recipe]:
    """Give X, y, the weights, offset and trials, and the recipe, from the complete rows."""
    data = table = pd.DataFrame(data).rename(columns=str)
    parsed, rows = _parse(formula, data), Rows(len(data), data.index)
    terms = [[factor.expr for factor in term.factors] for term in parsed.rhs]
    factors = [text for term in terms for text in term]
    texts = {name: text for name, text in extras.items() if isinstance(text, str)}
    uses = _Uses(parsed, texts.values(), data)
    arrays = {
        name: rows.vector(values, name, missing_ok=True)
        for name, values in extras.items()
        if values is not None and name not in texts
    }
    columns = {name: data[name] for name in uses.columns(*uses.names, *uses.code)}
    complete = _complete(columns | arrays, rows.count)

    # A variable with a value for each row follows the data's rows, and is of no use for new ones.
    context = uses.variables(scope)
    shaped = {name: x for name, x in context.items() if isinstance(getattr(x, "shape", 0), tuple)}
    by_row = [name for name, x in shaped.items() if x.shape[:1] == (rows.count,)]
    now = {name: rows.aligned(context.pop(name), name)[complete] for name in by_row} | context

    multiplied = uses.columns(*uses.names, *(text for text in uses.code if "*" in text))
    for name, column in columns.items():
        columns[name] = plain(column if complete.all() else column[complete], name in multiplied)
        if name in uses.names and name in factors:
            check_term(columns[name])
    data = pd.DataFrame(columns, data.index[complete], copy=False)
    check_size(len(data), sum(prod(uses.width(text, columns) for text in term) for term in terms))
    response = re.sub(_BARE_RESPONSE, r"\1\2", parsed.lhs[0].factors[0].expr)
    with clear_errors():
        built = parsed.rhs.get_model_matrix(data, context=now, na_action="ignore", output="numpy")
        y = column_of(response, data, now)
        values = {name: column_of(text, data, now) for name, text in texts.items()}
    values |= {name: array[complete] for name, array in arrays.items()}

    X, spec, offset = np.asarray(built, float), built.model_spec, texts.get("offset")
    some = np.linspace(0, len(data) - 1, 3, dtype=int)
    testimony = np.c_[X[some], np.asarray(values["offset"])[some] if offset else some]
    needs = uses.columns(*factors), uses.columns(offset or "")
    kept = np.flatnonzero(complete)
    recipe = Recipe(formula, spec, context, offset, *needs, data.iloc[some], testimony, table, kept)
    return pd.DataFrame(X, data.index, spec.column_names, copy=False), y, values, recipe
