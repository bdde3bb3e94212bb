"""The variable of a sum, a product, an integral or a limit takes its values from its range.

What is assumed of the same letter elsewhere, and any hypothesis on it, does not apply to it.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import sympy as sp

from .kinds import BINDERS, meets_assumptions


def ranging(kind: Any, variable: sp.Symbol, ends: Sequence[Any]) -> sp.Dummy:
    """A new variable of the same name, of which only what its range shows is known.

    The `ends` of a limit are its point and its side.
    """
    if kind is sp.Limit:
        point, side = ends[0], str(ends[1])
        facts = {
            "integer": variable.is_integer and point.is_infinite,
            "positive": point.is_extended_positive or point.is_nonnegative and side == "+",
            "negative": point.is_extended_negative or point.is_nonpositive and side == "-",
        }
    elif kind is sp.Integral:  # the ends themselves add nothing to it
        facts = {
            "positive": all(end.is_extended_nonnegative for end in ends),
            "negative": all(end.is_extended_nonpositive for end in ends) and any(ends),
        }
    else:
        first = ends[0]
        facts = {
            "integer": True,
            "positive": first.is_positive,
            "nonnegative": first.is_nonnegative,
        }
    known = {fact: True for fact, holds in facts.items() if holds}
    return sp.Dummy(variable.name, real=True, **known)


def is_assumed_too_much(kind: Any, variable: sp.Symbol, ends: Sequence[Any]) -> bool:
    """Might the range leave the variable's assumptions, as 0, ..., n does for a positive index?"""
    return not meets_assumptions(ranging(kind, variable, ends), variable)


def ranges_of(binder: sp.Expr) -> list[tuple[Any, ...]]:
    """Each variable with its ends, from the innermost."""
    if isinstance(binder, sp.Limit):
        return [binder.args[1:]]
    return [tuple(limit) for limit in binder.limits]


def rebound(binder: sp.Expr, place: int, new: sp.Symbol) -> sp.Expr:
    """The same thing, with another variable for the range at this place."""
    ranges = ranges_of(binder)
    variable, *ends = ranges[place]
    term, *inner = sp.Tuple(binder.args[0], *ranges[:place]).xreplace({variable: new})
    if isinstance(binder, sp.Limit):
        return sp.Limit(term, new, *ends)
    return binder.func(term, *inner, (new, *ends), *ranges[place + 1 :])


def with_own_variables(binder: sp.Expr) -> sp.Expr:
    """Rename its variables, so that no value or hypothesis for their letters can reach them."""
    kind = binder.func
    inner = [each[0].name for part in binder.args[0].atoms(kind) for each in ranges_of(part)]
    for place, (variable, *ends) in enumerate(ranges_of(binder)):
        if len(ends) == 2:  # an integral with no limits is a function of its variable
            facts = frozenset(ranging(kind, variable, ends).assumptions0.items())
            own = _standard_variable(kind, variable.name, inner.count(variable.name), facts)
            binder = rebound(binder, place, own)
        inner.append(variable.name)
    return binder


@cache
def _standard_variable(kind: Any, name: str, level: int, facts: frozenset[Any]) -> sp.Dummy:
    """Equal integrals share a variable. One that holds another has a higher level."""
    return sp.Dummy(name, **dict(facts))


def is_forward(first: sp.Expr, last: sp.Expr) -> Any:
    """The condition on which first, ..., last is a run of whole numbers, which may be empty.

    SymPy takes a sum from 3 to 1 for minus its second term, and a reader takes it for zero.
    """
    if not all(end.is_integer or end.is_infinite for end in (first, last)):
        return sp.false
    return last - first + 1 >= 0


def closed_form(total: sp.Sum | sp.Product) -> sp.Expr:
    """A sum or a product of known functions, on the condition that it runs forward."""
    found = total.function
    for index, first, last in total.limits:
        unknown = total.func(found, (index, first, last))
        is_nested = any(inner.has(index) for inner in found.atoms(*BINDERS))
        if is_nested or len(unknown.limits) > 1 or (forward := is_forward(first, last)) == sp.false:
            return total
        closed = unknown.doit(deep=False)
        if isinstance(total, sp.Product) and not _denominators(closed) <= _denominators(found):
            return total  # SymPy takes a out of each factor 1 + ai, and a may be zero
        found = sp.Piecewise((closed, forward), (unknown, True))
    return found


def _denominators(expression: sp.Expr) -> set[sp.Expr]:
    """Those that may be zero."""
    bases = (power.base for power in expression.atoms(sp.Pow) if power.exp.is_negative)
    return {base for base in bases if not base.is_nonzero}
