"""What a free subscript means: the j of y_j is one of the rows, and the n of y_n is their count."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sympy as sp

from .claims import Relation
from .matrices import Among, Diagonal, Element, Entrywise, Same

INDEX_LETTERS = set("ijkl")  # a sum that ends at one of these is read as a sum of some of the rows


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


def certain_rows(claim: Relation, given: Sequence[Relation]) -> set[Among]:
    """What goes without saying: a free subscript is in range, if it has only one range to be in."""
    certain = set()
    for index in row_indices(claim, given):
        lengths = set(_lengths(index, sides_of(claim, *given), {}))
        if len(lengths) == 1 and str(length := lengths.pop()) not in INDEX_LETTERS:
            certain.add(Among(index, length))
    return certain


def _lengths(index: sp.Symbol, part: sp.Basic, ends: Mapping[Any, Any]) -> Iterator[sp.Expr]:
    """The lengths of the sums and matrices that it picks from. `ends` has the bound indices."""
    if not part.has(index):
        return
    if isinstance(part, sp.Sum | sp.Product):
        ends = {**ends, **{bound: last for bound, _, last in part.limits}}
    elif isinstance(part, Entrywise):
        ends = {**ends, **dict(zip(part.args[1:3], part.shape, strict=True))}
    elif isinstance(part, Diagonal):
        ends = {**ends, part.args[1]: part.rows}
    elif isinstance(part, Element):
        places = zip(part.args[1:], part.args[0].shape, strict=True)
        yield from (length for place, length in places if place == index)
    elif isinstance(part, Same):
        yield from (ends[bound] for bound in part.free_symbols & set(ends))
    elif isinstance(part, Among):
        yield part.args[1]
    for argument in part.args:
        yield from _lengths(index, argument, ends)
