"""Curvature matrices, decomposed so that the units of the columns do not matter."""

import numpy as np
from scipy.linalg import lapack  # loaded now, so that the limit on BLAS threads covers it

from ..define.symbols import Array


class Curvature:
    """A symmetric matrix, ready to invert: `vectors.T @ matrix @ vectors` is diag(`values`).

    By Sylvester's law of inertia the values have the signs of the eigenvalues, smallest first.
    Unlike the eigenvalues, they do not depend on the units of the columns.
    """

    def __init__(self, matrix: Array) -> None:
        diagonal, p = matrix.diagonal(), len(matrix)
        # Cholesky's method is quick, and usually enough. NumPy's wrapper would treble its cost.
        factor, failed = lapack.dpotrf(matrix)
        self.vectors: Array = lapack.dtrtri(factor, overwrite_c=True)[0] if p else matrix
        # Past this variance inflation, forming the matrix has cost too many digits.
        self.well_conditioned = not failed and sum(diagonal.dot(self.vectors**2).tolist()) < 1e8
        self.values: Array | float = 1.0
        self.signs, self.positive = (1,) * p, True
        if not self.well_conditioned:
            scale = np.sqrt(np.where(diagonal == 0, 1, abs(diagonal)))[:, None]
            scaled = matrix / scale / scale.T
            values, vectors = np.linalg.eigh(np.where(np.isfinite(scaled), scaled, 0))
            signs = np.sign(values) * (abs(values) > 1e-14 * abs(values).max())
            # A value lost to rounding or underflow counts as tiny and positive.
            self.vectors, self.values = vectors / scale, np.where(signs, values, 1e-15)
            self.signs, self.positive = tuple(signs.astype(int).tolist()), bool(signs[0] > 0)

    def solve(self, vector: Array) -> Array:
        """The inverse of the matrix, times a vector."""
        return self.vectors.dot(vector.dot(self.vectors) / self.values)

    def root(self) -> Array:
        """Coordinates in which the matrix is the identity, but for the signs of its values."""
        return self.vectors / np.sqrt(np.abs(self.values))

    def inverse(self) -> Array:
        """The inverse of the matrix."""
        return self.vectors / self.values @ self.vectors.T
