"""A curvature matrix B, such as J or I: is it positive definite, and what is B⁻¹U?"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..define.symbols import Array, rational
from .blocks import quietly
from .errors import SingularMatrix

#: The most that the variance inflation factors, Bⱼⱼ (B⁻¹)ⱼⱼ, may add up to. Each is 1 for a
#: diagonal B, and grows as B nears a singular matrix. Inverting B loses about that factor in
#: accuracy, so this leaves half of a float's sixteen digits.
MOST_INFLATION = 1e8
#: An eigenvalue below this share of the largest counts as zero: it is within some fifty roundings.
ZERO_EIGENVALUE = 1e-14
#: What stands in for a zero eigenvalue, so that there is something to divide by. The largest of
#: the scaled matrix is about 1, so this is ten times below any that does not count as zero.
TINY_EIGENVALUE = ZERO_EIGENVALUE / 10
#: Up to this order, inverting a triangular matrix as a general one is quicker than splitting it.
SMALL_ORDER = 48


class _Decomposition(NamedTuple):
    signs: tuple[int, ...]
    inverse_root: Array


class Curvature:
    """A symmetric matrix, decomposed so that its signs and inverse do not depend on units.

    Usually Cholesky's factorisation succeeds, which shows that B is positive definite and
    inverts it. If it fails, or loses too many digits, the eigenvalues decide. Either way
    the inverse is kept as B⁻¹ = RSRᵀ, where S is diagonal and holds the signs of the eigenvalues.

    Attributes
    ----------
    safely_positive
        Is B positive definite, and so far from singular that Cholesky's factor can be trusted?
    """

    def __init__(self, matrix: Array, name: str = "curvature") -> None:
        self.matrix = matrix
        self.name = name
        self._cholesky_inverse_root = _cholesky_inverse_root(matrix)
        self.safely_positive = self._cholesky_inverse_root is not None

    @property
    def signs(self) -> tuple[int, ...]:
        """The signs of the eigenvalues, smallest first."""
        return (1,) * len(self.matrix) if self.safely_positive else self._eigen.signs

    @property
    def positive(self) -> bool:
        """Is B positive definite?"""
        return self.safely_positive or self.signs[0] > 0

    def solve(self, vector: Array) -> Array:
        """B⁻¹ times a vector. Raises SingularMatrix if B has no inverse."""
        if not self.safely_positive and 0 in self.signs:
            raise SingularMatrix.of(self.name)
        return self.solve_regularised(vector)

    def solve_regularised(self, vector: Array) -> Array:
        """RSRᵀ times a vector. Unlike `solve`, it takes a zero eigenvalue as tiny and positive.

        That gives a very long step along its eigenvector, which a step rule can then shorten.
        """
        root = self.inverse_root()
        coordinates = vector.dot(root)  # Rᵀv
        if not self.safely_positive:  # S may have negative entries
            coordinates[np.less(self.signs, 0)] *= -1
        return root.dot(coordinates)

    def inverse(self) -> Array:
        """B⁻¹, with any zero eigenvalue taken as tiny and positive."""
        root = self.inverse_root()
        if self.positive:
            return root @ root.T  # NumPy sees the symmetry, and does half the arithmetic
        S = np.where(np.less(self.signs, 0), -1, 1)
        return (root * S) @ root.T

    def inverse_root(self) -> Array:
        """R, a square root of the inverse: B⁻¹ = RSRᵀ, and RᵀBR = S, in the order of `signs`."""
        if self._cholesky_inverse_root is None:
            return self._eigen.inverse_root
        return self._cholesky_inverse_root

    def shifted(self, tau: Any) -> "Curvature":
        """B with tau added to every eigenvalue."""
        identity = np.eye(len(self.matrix))
        return Curvature(self.matrix + float(rational(tau)) * identity, "shifted information")

    def clipped(self, delta: Any) -> "Curvature":
        """B with each eigenvalue below delta raised to it."""
        values, vectors = np.linalg.eigh(self.matrix)
        raised = np.maximum(values, float(rational(delta)))
        return Curvature(vectors @ np.diag(raised) @ vectors.T, "clipped information")

    @cached_property
    @quietly
    def _eigen(self) -> _Decomposition:
        """The signs and R, from the eigenvalues of B scaled to have ±1 on its diagonal.

        With D diagonal, D⁻¹BD⁻¹ = PΛPᵀ, and so R = D⁻¹P|Λ|^(−1/2). By Sylvester's law of inertia,
        the scaling does not change the signs of the eigenvalues.
        """
        diagonal = abs(self.matrix.diagonal())
        D = np.sqrt(np.where(diagonal == 0, 1, diagonal))[:, None]
        scaled = self.matrix / D / D.T
        # `eigh` refuses entries that have overflowed. Empty their rows, so B counts as singular.
        overflowed = ~np.isfinite(scaled).all(axis=1)
        scaled[overflowed] = scaled[:, overflowed] = 0
        values, P = np.linalg.eigh(scaled)
        zero = abs(values) <= ZERO_EIGENVALUE * abs(values).max()
        signs = np.where(zero, 0, np.sign(values)).astype(int)
        magnitudes = np.where(zero, TINY_EIGENVALUE, abs(values))
        unscaled = P / D  # divides the rows, and the next line the columns
        return _Decomposition(tuple(signs.tolist()), unscaled / np.sqrt(magnitudes))


@quietly
def _cholesky_inverse_root(matrix: Array) -> Array | None:
    """R = L⁻ᵀ, where B = LLᵀ. None unless B is positive definite and well conditioned."""
    try:
        root = np.linalg.cholesky(matrix).T
        _invert_triangular(root)
    except np.linalg.LinAlgError:
        return None
    # B⁻¹ = RRᵀ, so (B⁻¹)ⱼⱼ is the sum of the squares in row j of R. This is Σ Bⱼⱼ (B⁻¹)ⱼⱼ.
    inflation = matrix.diagonal().dot(root * root).sum()
    return root if inflation < MOST_INFLATION else None


def _invert_triangular(upper: Array) -> None:
    """Invert in place, by halves. NumPy has no routine for this, and the browser has no SciPy.

    The inverse of [[F, C], [0, G]] is [[F⁻¹, −F⁻¹CG⁻¹], [0, G⁻¹]].
    """
    if len(upper) <= SMALL_ORDER:
        upper[:] = np.linalg.inv(upper)
        return
    half = len(upper) // 2
    first, corner, last = upper[:half, :half], upper[:half, half:], upper[half:, half:]
    _invert_triangular(first)
    _invert_triangular(last)
    corner[:] = -first @ corner @ last
