"""A user's model: all its rows, and the names that results should carry."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..define.families import Family, known_families
from ..define.formulas import derived
from ..define.links import Link, known_links
from ..define.links import link as make_link
from ..define.symbols import Array, Formula, choose
from ..read.inputs import design, response
from .model import Model

if TYPE_CHECKING:
    from ..read.recipe import Recipe

_OTHERS = " Others are made by negative_binomial(theta), tweedie(power) and quasi(variance)."


class Data:
    """Checked input. `GLM` documents the arguments."""

    recipe: "Recipe | None" = None

    def __init__(
        self,
        X: Any,
        y: Any,
        family: str | Family = "gaussian",
        link: str | Link | Formula | None = None,
        weights: Any = None,
        offset: Any = None,
        trials: Any = None,
    ) -> None:
        if not isinstance(family, Family):
            family = choose(family, known_families(), "family", _OTHERS)
        link = family.link if link is None else make_link(link) if callable(link) else link
        self.family = family
        self.link = link if isinstance(link, Link) else choose(link, known_links(), "link")
        self.formulas = derived(self.family, self.link)
        self.X, self.rows, self.names = design(X, y, weights, offset, trials)
        self.y, self.weights, self.success = response(y, weights, trials, self.rows, family)
        self.has_offset = offset is not None
        self.offset = (
            np.zeros(len(self.y)) if offset is None else self.rows.vector(offset, "offset")
        )
        # A row of weight zero counts as deleted.
        self.counted: Any = slice(None) if self.weights.min() else np.flatnonzero(self.weights)
        self.whole = Model(
            self.formulas, self.formulas.branches[0], self.X, self.y, self.weights, self.offset
        )

    @cached_property
    def core(self) -> Model:
        """The model on the rows that count."""
        return self.whole if isinstance(self.counted, slice) else self.whole.rows(self.counted)

    def on_branch_of(self, model: Model, eta: Any) -> Model:
        """The model on the side of an inverse link's pole where this linear predictor lies."""
        branch = self.formulas.branches[-1 if eta < 0 else 0]
        return model if branch is model.branch else replace(model, branch=branch)

    def label(self, row: int) -> Any:
        """What the user calls a row of `core`."""
        return self.rows.name(row if isinstance(self.counted, slice) else self.counted[row])

    @property
    def columns(self) -> list[str]:
        """A name for each column, for reports."""
        return [str(name) for name in self.names or (f"x{j}" for j in range(self.X.shape[1]))]

    def by_column(self, values: Array, header: Any = None) -> Any:
        """Values for each coefficient, carrying the column names if the input had them."""
        return labelled(values, self.names, header)

    def by_row(self, values: Array) -> Any:
        """Values for each row, carrying the row labels if the input had them."""
        return labelled(values, self.rows.labels)


def labelled(values: Array, index: Any, header: Any = None) -> Any:
    """A Series or DataFrame if there is an index, and otherwise the array as it is."""
    if index is None:
        return values
    import pandas as pd

    return pd.Series(values, index) if values.ndim == 1 else pd.DataFrame(values, index, header)
