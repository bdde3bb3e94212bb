"""Put values for symbols, entries and matrices, all at once.

SymPy replaces only what it sees. It does not see y_1 in a sum over the rows, or beta_1 in X beta.
"""

from collections.abc import Collection, Mapping
from typing import Any

import sympy as sp

from .functions import Smooth
from .matrices import (
    Diagonal,
    Element,
    Entrywise,
    entry_moves,
    entrywise,
    has_rows,
    is_entry,
    is_matrix,
)


def bound_letters(expression: sp.Basic) -> set[str]:
    """The letters that its sums, products and matrices of any size run over."""
    indices = [index for total in expression.atoms(sp.Sum, sp.Product) for index in total.variables]
    indices += [matrix.args[1] for matrix in expression.atoms(Entrywise, Diagonal)]
    return {index.name for index in indices}


def with_values(expression: Any, values: Mapping[Any, Any], letters: Collection[str]) -> Any:
    """The expression at these values. `letters` are its bound indices, as they were written."""
    values = _one_by_one(values)
    matrices = {old: new for old, new in values.items() if is_matrix(old)}
    rows = {old: new for old, new in values.items() if _is_every_row(old, expression, letters)}
    stand_ins = {}  # they keep one value from being put into another
    for old in (old for old in values if old not in matrices | rows):
        if not (old.is_Symbol or is_entry(old)) and set(map(str, old.free_symbols)) & set(letters):
            raise _not_found(old)  # in a sum, it has another index by now
        stand_in = sp.Dummy(**old.assumptions0)
        expression, stand_ins[stand_in] = _replaced(expression, old, stand_in), values[old]
    for old in matrices:
        _check_gone(old, expression.xreplace({old: sp.MatrixSymbol("new", *old.shape)}))
    for old, new in rows.items():
        matrices |= _row_by_row(expression, old, new)
    return expression.xreplace(matrices).subs(stand_ins)


def _one_by_one(values: Mapping[Any, Any]) -> dict[Any, Any]:
    """Check the shapes, and take a matrix that is written out entry by entry."""
    found: dict[Any, Any] = {}
    for old, new in values.items():
        new = sp.ZeroMatrix(*old.shape) if is_matrix(old) and new == 0 else new
        if is_matrix(old) != is_matrix(new) or is_matrix(old) and old.shape != new.shape:
            raise ValueError(f"{new} cannot be put for {old}, which has another shape.")
        if isinstance(old, sp.MatrixBase):
            found |= dict(zip(old, new.as_explicit(), strict=True))
        else:
            found[old] = new
    return found


def _is_every_row(old: Any, expression: Any, letters: Collection[str]) -> bool:
    """In a sum over i, a value for y_i is one for every row. A value for y_j is for one row."""
    if not is_entry(old) or isinstance(old, sp.Indexed) and old.rank != 1:
        return False
    whole, index = old.args[:2]
    if not (index.is_Symbol and index.name in letters):
        return False
    free = expression.free_symbols
    entries = (entry for entry in expression.atoms(type(old)) if entry.args[0] == whole)
    if all(entry.args[1].free_symbols <= free for entry in entries):
        return False
    if index in free:
        raise ValueError(f"{old} could mean one row or every row. Give the sum another index.")
    return True


def _row_by_row(expression: Any, old: Any, new: sp.Expr) -> dict[Any, Any]:
    """The replacements that give every row its own value."""
    whole, index = old.args[:2]
    if isinstance(old, Element):
        return {whole: entrywise(lambda a, _: new.subs(index, a), whole.rows, 1)}
    entries = (entry for entry in expression.atoms(sp.Indexed) if entry.base == whole)
    return {entry: new.subs(index, entry.indices[0]) for entry in entries}


def _replaced(expression: Any, old: sp.Expr, new: sp.Dummy) -> Any:
    """Put a symbol for one number, wherever that number enters."""
    if isinstance(old, sp.Indexed) and old.rank > 1 and has_rows(expression):
        _check_gone(old, expression.subs(old, new))
    expression = expression.subs(old, new)
    if is_entry(old):
        return expression.xreplace(entry_moves(expression, old, new - old))
    _check_gone(old, expression)
    return expression


def _check_gone(old: Any, rest: Any) -> None:
    """If all that a formula is made of is still there, the formula may be there in disguise."""
    parts = old.atoms(sp.IndexedBase, sp.MatrixSymbol)
    if has_rows(rest):
        parts |= {call.func for call in old.atoms(Smooth) if call.args[0].is_integer}
    if parts and all(map(rest.has, parts)):
        raise _not_found(old)


def _not_found(old: Any) -> ValueError:
    return ValueError(f"Cannot find every place where {old} enters. Put values for its symbols.")
