"""What a free subscript means: the j of y_j is one of the rows, and the n of y_n is their count."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from .claims import Relation
from .matrices import Among, Element, Same


def sides_of(*relations: Relation) -> sp.Tuple:
    return sp.Tuple(*[side for relation in relations for side in (relation.left, relation.right)])


def subscripts(expression: sp.Basic) -> set[Any]:
    """The free symbols that stand alone as a subscript: the i of y[i], but not of y[i + 1]."""
    indices = {index for entry in expression.atoms(sp.Indexed, Element) for index in entry.args[1:]}
    indices |= {index for delta in expression.atoms(Same) for index in delta.args[:2]}
    indices |= {indicator.args[0] for indicator in expression.atoms(Among)}
    return {index for index in indices if index.is_Symbol} & expression.free_symbols


def sizes(expression: sp.Basic) -> set[Any]:
    """The symbols that say how long a sum is, or how large a matrix."""
    totals = expression.atoms(sp.Sum, sp.Product)
    counts = [end for total in totals for _, *ends in total.limits for end in ends]
    counts += [count for matrix in expression.atoms(sp.MatrixExpr) for count in matrix.shape]
    counts += [indicator.args[1] for indicator in expression.atoms(Among)]
    return sp.Tuple(*counts).free_symbols


def row_indices(claim: Relation, given: Sequence[Relation]) -> set[Any]:
    """The subscripts that may be any of the rows. A size is not one, nor is the j of j > n."""
    whole = sides_of(claim, *given)
    indices = subscripts(whole) - sizes(whole)
    for hypothesis in map(sides_of, given):
        indices -= hypothesis.free_symbols - subscripts(hypothesis)
    return indices
