"""Read what is passed to a fit's methods: new rows, cluster labels and contrasts."""

from collections.abc import Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from ..define.symbols import Array
from ..display import listed, written
from ..model.design import Dense, Design
from ..read.inputs import Rows, floats, is_pandas

if TYPE_CHECKING:
    from ..glm import GLM

CLUSTER_ADVICE = (
    "Give cluster as the name of one column, one label for each row, or data.groupby([...]). "
    "There is no two-way clustering."
)


def new_rows(model: "GLM", new: Any, offset: Any) -> tuple[Design, Array, Any]:
    """The design, offset and labels of the rows to predict."""
    if model.recipe:  # the model came from a formula, which encodes new rows as it did the old
        read = model.recipe.apply(new, with_offset=offset is None)
        offset = _new_offset(model, read.offset if offset is None else offset, read.rows)
        return read.design, np.where(read.missing, np.nan, offset), read.rows.labels
    if model.names:
        new = _named_columns(new, model.names)
    X, p = floats(new, "new"), model.design.shape[1]
    if X.ndim < 2:  # a vector is one row, unless the model has only one column
        X = X.reshape(-1, 1) if p == 1 else X.reshape(1, -1)
    if X.shape[1:] != (p,):
        raise ValueError(f"Mismatched shapes: new has shape {X.shape}, but X has {p} columns.")
    rows = Rows(len(X), new.index if is_pandas(new) and len(new) == len(X) else None)
    return Dense(X), _new_offset(model, offset, rows), rows.labels


def _named_columns(new: Any, names: list[Any]) -> Any:
    """These columns of a dictionary, a table or a Series. Data with no names are left alone."""
    if isinstance(new, dict):
        from ..read.frames import as_frame

        is_one_row = all(np.ndim(value) == 0 for value in new.values())
        new = as_frame([new] if is_one_row else new)
    if is_pandas(new) and new.ndim == 1 and _is_named_row(new, names):
        new = new.to_frame().T
    if hasattr(new, "columns"):
        if absent := [name for name in names if name not in new.columns]:
            raise ValueError(f"The new data have no column {listed(absent)}.")
        return new[names]
    return new


def _is_named_row(series: Any, names: list[Any]) -> bool:
    """Is it one row, labelled by column? It could also have no labels, or be the only column."""
    import pandas as pd

    if set(names) <= set(series.index):
        return True
    return len(names) > 1 and not series.index.equals(pd.RangeIndex(len(series)))


def _new_offset(model: "GLM", offset: Any, rows: Rows) -> Array:
    if offset is None and model.has_offset:
        raise ValueError("This model has an offset. Give offset= for the new rows, or offset=0.")
    return rows.vector(0 if offset is None else offset, "offset", missing_ok=True)


def column_position(model: "GLM", column: Any, aliased: Array) -> int:
    """The position of a fitted coefficient, given its name or its position."""
    if model.names and column in model.names:
        column = model.names.index(column)
    is_position = isinstance(column, Integral) and not isinstance(column, bool)
    if not (is_position and int(column) in range(len(aliased))) or aliased[int(column)]:
        raise ValueError(f"{column!r} is not the name or position of a fitted coefficient.")
    return int(column)


def cluster_numbers(model: "GLM", cluster: Any) -> Array:
    """Number the cluster of each row of positive weight, from its label or a column's name."""
    import pandas as pd

    labels = _column(model, cluster) if isinstance(cluster, str) else _labels(model, cluster)
    numbers, distinct = pd.factorize(labels.iloc[model.counted])
    if (numbers < 0).any():
        row = model.label(int(numbers.argmin()))
        raise ValueError(f"cluster is missing in row {row}. Give it a label, or remove that row.")
    if len(distinct) < 2:
        raise ValueError(
            "All the rows are in one cluster. A clustered error needs at least two clusters, and "
            "is reliable only with many."
        )
    return np.asarray(numbers)


def _column(model: "GLM", name: str) -> Any:
    """A column of the user's table, or a level of its index, on the rows that were fitted."""
    import pandas as pd

    available = list(model.recipe.data.columns if model.recipe else model.names or [])
    index = model.rows.labels
    if name not in available and index is not None and name in index.names:
        return pd.Series(index.get_level_values(name))
    if available.count(name) != 1:
        raise ValueError(
            f"cluster={name!r} must name exactly one column of the data, which has "
            f"{listed(map(repr, available)) or 'no named columns'}. Or give the labels themselves."
        )
    if model.recipe:
        return model.recipe.data[name].iloc[model.recipe.kept]
    return pd.Series(model.X[:, available.index(name)])


def _labels(model: "GLM", cluster: Any) -> Any:
    """One label for each row that was fitted, given one for each of those or of the table's."""
    import pandas as pd

    if isinstance(cluster, pd.api.typing.DataFrameGroupBy | pd.api.typing.SeriesGroupBy):
        cluster = cluster.ngroup()
    if isinstance(cluster, pd.MultiIndex):
        raise ValueError(CLUSTER_ADVICE)
    if np.ndim(cluster) == 2 and np.shape(cluster)[1] == 1:
        cluster = cluster.iloc[:, 0] if is_pandas(cluster) else np.asarray(cluster)[:, 0]
    if np.ndim(cluster) != 1:
        raise ValueError(CLUSTER_ADVICE)
    if model.recipe and len(cluster) == len(model.recipe.data):
        in_table_order = not is_pandas(cluster) or cluster.index.equals(model.recipe.data.index)
        if in_table_order:
            return pd.Series(cluster).iloc[model.recipe.kept]
    labels = pd.Series(model.rows.aligned(cluster, "cluster"))
    if len(labels) != model.rows.count:
        raise ValueError(
            f"Mismatched shapes: cluster has {len(labels):,} labels, but needs one for each of "
            f"the {model.rows.count:,} rows. {CLUSTER_ADVICE}"
        )
    return labels


def contrast_matrix(model: "GLM", L: Any) -> Array:
    """The shares of the coefficients in one combination (a vector) or several (a matrix)."""
    p = model.design.shape[1]
    if isinstance(L, str):
        raise ValueError(
            f"L is the text {L!r}. Give names their shares, as in {{'a': 1, 'b': -1}}."
        )
    if isinstance(L, Mapping) or is_pandas(L):
        L = _in_column_order(L, model.names or list(range(p)))
    matrix = floats(L, "L")
    if matrix.ndim not in (1, 2) or matrix.shape[-1] != p:
        raise ValueError(
            f"Mismatched shapes: L has shape {matrix.shape}, but each combination needs one entry "
            f"for each of the {p} coefficients."
        )
    if not np.isfinite(matrix).all():
        raise ValueError("L has a missing or infinite entry. Write 0 for a coefficient left out.")
    if not matrix.any(axis=-1).all():
        raise ValueError("L has a combination that is all zeros.")
    return matrix


def _in_column_order(L: Any, names: list[Any]) -> Any:
    """Arrange shares that are given by name, with zero for each coefficient that is not named."""
    import pandas as pd

    if isinstance(L, Mapping):
        L = pd.Series(L)
    given = L.axes[-1]
    if given.equals(pd.RangeIndex(len(names))) and not set(given) <= set(names):
        return L  # it has no names of its own, so it goes by position
    if unknown := [name for name in given if name not in names]:
        raise ValueError(
            f"L names {listed(map(repr, unknown))}, but the coefficients are "
            f"{listed(map(repr, names))}."
        )
    return L.reindex(names, axis=L.ndim - 1, fill_value=0)


def combination_name(shares: Array, columns: list[str]) -> str:
    """Write a combination as a sum, such as "a - 2 b"."""
    terms = []
    for j in np.flatnonzero(shares):
        sign = "-" if shares[j] < 0 else "+"
        size = "" if abs(shares[j]) == 1 else f"{written(abs(shares[j]))} "
        terms.append(f"{sign} {size}{columns[j]}")
    return " ".join(terms).removeprefix("+ ")
