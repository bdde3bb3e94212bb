"""Give results the labels that the input had."""

from typing import Any

from ..define.symbols import Array


def labelled(values: Array, index: Any, header: Any = None) -> Any:
    """A Series or DataFrame if there is an index, and otherwise the array as it is."""
    if index is None:
        return values
    import pandas as pd

    return pd.Series(values, index) if values.ndim == 1 else pd.DataFrame(values, index, header)
