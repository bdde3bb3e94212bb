"""The space that the columns of a design span, in coordinates that are safe to compute with."""

from functools import cached_property

import numpy as np

from ..define.symbols import Array
from ..model.curvature import Curvature
from ..model.design import Design
from ..search.rank import aliased_columns, in_basis, independent_basis, null_space_from_gram


class Span:
    """Well-conditioned columns that span the same linear predictors as a design.

    Usually they are its own columns, less any that are aliased, which takes no copy. If some are
    nearly aliased, as a timestamp is with the intercept, they are made orthogonal.

    Attributes
    ----------
    X, basis
        The new design, which is the old one times `basis`.
    aliased
        A mask of the old columns that add nothing to the earlier ones.
    """

    def __init__(self, design: Design) -> None:
        null = null_space_from_gram(design)
        if null is None:  # XᵀX is too ill conditioned to show which columns are aliased
            self.basis, null = independent_basis(design)
            self.aliased = aliased_columns(null)
            self.X: Design = in_basis(design, self.basis)
        else:
            self.aliased = aliased_columns(null)
            self.basis = np.eye(len(null))[:, ~self.aliased]
            self.X = design.columns(~self.aliased) if null.size else design

    @cached_property
    def gram(self) -> Curvature:
        """XᵀX, ready to be inverted."""
        return Curvature(self.X.gram(np.ones(self.X.shape[0])))

    def coordinates(self, vector: Array) -> Array:
        """The least-squares coefficients of a vector with one entry for each row."""
        return self.gram.solve_regularised(self.X.T @ vector)

    def residual(self, vector: Array) -> Array:
        """The part of the vector that is outside the span."""
        return vector - self.X @ self.coordinates(vector)
