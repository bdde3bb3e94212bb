"""Matrix algebra for every size: multiply out, cancel inverses, and apply stated relations.

A *word* is a product of matrices that cannot be split further, such as X'WX. Every matrix
expression is a sum of words with scalar coefficients. Each rewriting here is an identity wherever
the inverses exist, so two expressions that reach the same sum are equal.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any, TypeAlias

import sympy as sp

from .claims import Relation
from .matrices import (
    Diagonal,
    Element,
    Entrywise,
    PositiveDefinite,
    Symmetric,
    diagonal,
    factors_of,
    is_matrix,
    is_product,
    new_index,
)

Word: TypeAlias = tuple[sp.MatrixExpr, ...]  # the empty word is the identity matrix
Polynomial: TypeAlias = dict[Word, sp.Expr]

# Relations such as A = AB would rewrite for ever. The book's longest proof needs under ten.
MOST_REWRITES = 30
_ROW, _COLUMN = new_index(), new_index()


def _added(polynomials: Iterable[Polynomial]) -> Polynomial:
    total: Polynomial = {}
    for polynomial in polynomials:
        for word, coefficient in polynomial.items():
            total[word] = total.get(word, 0) + coefficient
    return {word: c for word, c in total.items() if sp.expand(c, deep=False) != 0}


def _scaled(polynomial: Polynomial, factor: Any) -> Polynomial:
    return {word: factor * coefficient for word, coefficient in polynomial.items()}


def _order(word: Word) -> Any:
    return len(word), [sp.default_sort_key(matrix) for matrix in word]


def _solved_for(word: Word, zero: Polynomial) -> Polynomial:
    """What one word of a polynomial equals, given that the polynomial is zero."""
    return _scaled({other: c for other, c in zero.items() if other != word}, -1 / zero[word])


def as_matrix(word: Word, size: Any) -> sp.MatrixExpr:
    if not word:
        return sp.Identity(size)
    return word[0] if len(word) == 1 else sp.MatMul(*word)


class MatrixAlgebra:
    """Rewrites matrix expressions as sums of words, under some equations between matrices."""

    def __init__(self, relations: Sequence[Relation] = ()) -> None:
        self.rules: list[tuple[Word, Polynomial]] = []
        self.inverted: dict[sp.MatrixExpr, Polynomial] = {}  # what each inverse is the inverse of
        self.by_entry: dict[Any, sp.MatrixExpr] = {}  # one object for matrices with equal entries
        for relation in relations:
            self._add_rule(relation.left, relation.right)
            self._add_rule(sp.Transpose(relation.left), sp.Transpose(relation.right))

    def _add_rule(self, left: sp.MatrixExpr, right: sp.MatrixExpr) -> None:
        on_left = self.expand(left)
        zero = _added([on_left, _scaled(self.expand(right), -1)])
        usable = [word for word, c in zero.items() if word and c.is_nonzero]
        if usable:
            word = max(usable, key=lambda word: (word in on_left, _order(word)))
            self.rules.append((word, _solved_for(word, zero)))

    def simplified(self, scalar: sp.Expr) -> sp.Expr:
        """Rewrite every entry and trace in a scalar expression."""
        if isinstance(scalar, Element):
            matrix, row, column = scalar.args
            total = sp.S.Zero
            for word, coefficient in self.expand(matrix).items():
                if word or matrix.shape != (1, 1):
                    coefficient *= Element(as_matrix(word, matrix.rows), row, column)
                total += coefficient
            return total
        if isinstance(scalar, sp.Trace):
            return self._trace(self.expand(scalar.arg), scalar.arg.rows)
        if is_matrix(scalar) or not scalar.has(Element, sp.Trace):
            return scalar
        return scalar.func(*map(self.simplified, scalar.args))

    def _trace(self, polynomial: Polynomial, size: Any) -> sp.Expr:
        """A trace is unchanged by rotating its word, which may let something cancel."""
        total = sp.S.Zero
        for word, coefficient in polynomial.items():
            trace = sp.Trace(as_matrix(word, size)) if word else size
            for k in range(1, len(word)):
                rotated = self._rewritten(word[k:] + word[:k])
                if all(len(other) < len(word) for other in rotated):
                    trace = self._trace(rotated, word[k].rows)
                    break
            total += coefficient * trace
        return total

    def expand(self, matrix: Any, transpose: bool = False) -> Polynomial:
        """A matrix, or its transpose, as a sum of words."""
        if isinstance(matrix, sp.MatrixBase):
            return self._rewritten((sp.ImmutableMatrix(matrix.T if transpose else matrix),))
        if matrix.is_ZeroMatrix:
            return {}
        if matrix.is_Identity:
            return {(): sp.S.One}
        if isinstance(matrix, sp.Transpose):
            return self.expand(matrix.arg, not transpose)
        if isinstance(matrix, sp.MatAdd):
            return _added(self.expand(term, transpose) for term in matrix.args)
        if isinstance(matrix, sp.Inverse):
            return self._inverse(self.expand(matrix.arg, transpose), matrix.rows)
        if is_product(matrix):
            number, factors = factors_of(matrix)
            ordered = factors[::-1] if transpose else factors
            expanded = reduce(self._times, (self.expand(part, transpose) for part in ordered))
            return _scaled(expanded, self.simplified(number))
        if isinstance(matrix, Diagonal):
            return self._diagonal(matrix.at(_ROW), matrix.rows)
        symmetric = isinstance(matrix, Symmetric)
        if isinstance(matrix, Entrywise):
            matrix = self.by_entry.setdefault((matrix.at(_ROW, _COLUMN), matrix.shape), matrix)
        return self._rewritten((sp.Transpose(matrix) if transpose and not symmetric else matrix,))

    def _diagonal(self, entry: sp.Expr, size: Any) -> Polynomial:
        number, varying = sp.factor_terms(entry).as_independent(_ROW, as_Add=False)
        if varying == 1 or number == 0:
            return {(): self.simplified(number)}
        matrix = diagonal(lambda row: varying.xreplace({_ROW: row}), size)
        matrix = self.by_entry.setdefault((varying, size), matrix)
        return _scaled(self._rewritten((matrix,)), self.simplified(number))

    def _times(self, left: Polynomial, right: Polynomial) -> Polynomial:
        return _added(
            _scaled(self._rewritten(first + second), a * b)
            for first, a in left.items()
            for second, b in right.items()
        )

    def _inverse(self, polynomial: Polynomial, size: Any) -> Polynomial:
        if not polynomial:
            raise ValueError("The zero matrix has no inverse.")
        number = sp.S.One
        if len(polynomial) == 1:
            ((word, number),) = polynomial.items()
            if len(word) != 1 and all(matrix.rows == matrix.cols for matrix in word):
                inverses = (self._inverse({(matrix,): sp.S.One}, size) for matrix in word[::-1])
                return reduce(self._times, inverses, {(): 1 / number})
            if len(word) == 1 and word[0] in self.inverted:
                return _scaled(self.inverted[word[0]], 1 / number)
            if len(word) == 1 and isinstance(word[0], Diagonal):
                return self._diagonal(1 / (number * word[0].at(_ROW)), size)
            polynomial = {word: sp.S.One}
        words = sorted(polynomial, key=_order)
        terms = [polynomial[word] * as_matrix(word, size) for word in words]
        inverse = sp.Inverse(terms[0] if len(terms) == 1 else sp.MatAdd(*terms))
        self.inverted[inverse] = polynomial
        return _scaled(self._rewritten((inverse,)), 1 / number)

    def _rules_for(self, word: Word) -> Iterable[tuple[Word, Polynomial]]:
        """The stated relations, and those that say what this word's inverses and diagonals are."""
        yield from self.rules
        for inverse in filter(self.inverted.__contains__, word):
            polynomial = self.inverted[inverse]
            longest = max(polynomial, key=_order)
            if polynomial[longest].is_nonzero:
                for before, after in [((inverse,), ()), ((), (inverse,))]:
                    zero = {before + other + after: c for other, c in polynomial.items()}
                    start = before + longest + after
                    yield start, _solved_for(start, zero | {(): -sp.S.One})
        for a, b in pairwise(word):
            if isinstance(a, Diagonal) and isinstance(b, Diagonal):
                yield (a, b), self._diagonal(a.at(_ROW) * b.at(_ROW), a.rows)

    def _rewritten(self, word: Word, depth: int = 0) -> Polynomial:
        if depth > MOST_REWRITES:
            raise ValueError("The relations between the matrices rewrite one another for ever.")
        for pattern, replacement in self._rules_for(word):
            for start in range(len(word) - len(pattern) + 1):
                before, after = word[:start], word[start + len(pattern) :]
                if word[start : start + len(pattern)] == pattern:
                    return _added(
                        _scaled(self._rewritten(before + middle + after, depth + 1), coefficient)
                        for middle, coefficient in replacement.items()
                    )
        return self._without_scalars(word, depth)

    def _without_scalars(self, word: Word, depth: int) -> Polynomial:
        """Move a stretch of a word that is 1 by 1, such as v'Bv, into the coefficient."""
        starts = [k for k, matrix in enumerate(word) if matrix.rows == 1]
        ends = [k + 1 for k, matrix in enumerate(word) if matrix.cols == 1 and starts[:1] <= [k]]
        if not (starts and ends):
            return {word: sp.S.One}
        stretch, rest = word[starts[0] : ends[0]], word[: starts[0]] + word[ends[0] :]
        mirrored = tuple(map(self._transposed, stretch[::-1]))  # a number is its own transpose
        number = Element(as_matrix(min(stretch, mirrored, key=_order), 1), 1, 1)
        return _scaled(self._rewritten(rest, depth), number)

    def _transposed(self, matrix: sp.MatrixExpr) -> sp.MatrixExpr:
        """The transpose of one matrix of a word, in the form that `expand` would give it."""
        if matrix.shape == (1, 1):
            return matrix
        match list(self.expand(matrix, transpose=True).items()):
            case [((transposed,), 1)]:
                return transposed
        return sp.Transpose(matrix)

    def quadratic_form(self, matrix: sp.MatrixExpr) -> tuple[Polynomial, sp.Expr] | None:
        """If a 1 by 1 product is v'Bv: the vector v, and a scalar with the sign that B has."""
        if not is_product(matrix):
            return None
        number, factors = factors_of(matrix)
        half = len(factors) // 2
        if not half:
            return None
        vector = self.expand(sp.MatMul(*factors[-half:]))
        if vector != self.expand(sp.MatMul(*factors[:half]), transpose=True):
            return None
        middle = factors[half] if len(factors) % 2 else sp.Identity(factors[half].rows)
        middle = middle.arg if isinstance(middle, sp.Inverse) else middle
        if middle.is_Identity or isinstance(middle, PositiveDefinite):
            return vector, number
        if isinstance(middle, Diagonal):
            return vector, number * middle.at(_ROW)
        return None
