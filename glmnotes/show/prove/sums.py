"""Sums over any number of rows, in a normal form.

By linearity a sum is a combination of sums of single products. Those that differ only in the names
of their indices are written alike, so what remains is ordinary algebra with them as unknowns.
"""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import permutations, product
from typing import Any, TypeAlias

import sympy as sp
from sympy.core.function import AppliedUndef

from .binding import closed_form
from .functions import Smooth
from .matrices import Among, Element, Same, is_matrix, new_index, within

Limits: TypeAlias = dict[Any, tuple[Any, Any]]  # each index, with its first and last value
InRow: TypeAlias = Callable[[sp.Expr, Any], sp.Expr]
REMEMBERED = 2048  # results: a page uses the same few hundred expressions again and again
# SymPy has no closed forms for these.
ARBITRARY = sp.Indexed, Element, Smooth, AppliedUndef, Same, Among, sp.Trace, sp.Determinant


def with_new_indices(total: sp.Sum) -> sp.Sum:
    """The same sum, with indices that nothing else uses."""
    term, limits = total.function, list(total.limits)
    for k, (index, first, last) in enumerate(limits):
        facts = {"positive": first.is_positive, "nonnegative": first.is_nonnegative}
        new = sp.Dummy(index.name, integer=True, **{fact: True for fact in facts if facts[fact]})
        term = term.subs(index, new)
        limits[:k] = [sp.Tuple(*limit).subs(index, new) for limit in limits[:k]]
        limits[k] = sp.Tuple(new, first, last)
    return sp.Sum(term, *limits)


def terms_of(expression: sp.Expr, *involving: Any) -> list[sp.Expr]:
    """Multiply out the brackets that hold any of these things, and leave the others whole."""
    if not expression.has(*involving):
        return [expression]
    if expression.is_Add:
        return [term for part in expression.args for term in terms_of(part, *involving)]
    factors = expression.args if expression.is_Mul else ()
    if expression.is_Pow and expression.exp.is_Integer and expression.exp > 0:
        factors = (expression.base,) * int(expression.exp)
    terms = [sp.S.One]
    for factor in factors:
        products = (a * b for a, b in product(terms, terms_of(factor, *involving)))
        terms = list(sp.Add.make_args(sp.Add(*products)))
    return terms if factors else [expression]


def opened(term: sp.Expr, *involving: Any) -> tuple[sp.Expr, Limits]:
    """Write a product of normal sums as one summand with several indices."""
    summand = sp.S.One
    limits: Limits = {}
    for factor in sp.Mul.make_args(term):
        base, power = factor.as_base_exp()
        if _is_normal(base) and base.has(*involving) and power.is_Integer and power > 0:
            for copy in (with_new_indices(base) for _ in range(power)):
                summand *= copy.function
                limits |= {index: (first, last) for index, first, last in copy.limits}
        else:
            summand *= factor
    return summand, limits


def _is_normal(total: sp.Expr) -> bool:
    """Is it a sum whose indices each run from 1 to a size?"""
    return isinstance(total, sp.Sum) and all(
        first == 1 and _is_size(last) for _, first, last in total.limits
    )


def _is_size(last: sp.Expr) -> bool:
    return bool(last.is_Symbol and last.is_integer and last.is_positive and not last.is_Dummy)


@lru_cache(REMEMBERED)
def normal(expression: sp.Expr, in_row: InRow = lambda term, index: term) -> sp.Expr:
    """Put every sum in normal form. `in_row` applies hypotheses that hold for each index."""
    if isinstance(expression, sp.Sum):
        expression = with_new_indices(expression)
        total = normal(expression.function, in_row)
        for index, first, last in expression.limits:
            total = _summed(total, index, first, last, in_row)
        return total
    if isinstance(expression, sp.Integral) and len(expression.limits) == 1:
        integrand, limit = (normal(part, in_row) for part in expression.args)
        return _integrated(integrand, limit)
    if is_matrix(expression) or not expression.has(sp.Sum, sp.Integral, Smooth):
        return expression
    parts = [normal(part, in_row) for part in expression.args]
    if isinstance(expression, Smooth):
        parts = [sp.Add(*terms_of(part, sp.Add)) for part in parts]
    return expression.func(*parts)


def _separated(term: sp.Expr) -> sp.Expr:
    """Split exponentials, logarithms and denominators, so that constants can leave a sum."""
    term = sp.expand_log(sp.expand_power_exp(term))
    return term.replace(
        lambda part: part.is_Pow and not is_matrix(part) and part.exp.is_negative,
        lambda part: sp.factor_terms(part.base) ** part.exp,
    )


def _integrated(integrand: sp.Expr, limit: sp.Tuple) -> sp.Expr:
    variable = limit[0]
    if not integrand.has(*ARBITRARY):
        return sp.Integral(integrand, limit)
    parts = (term.as_independent(variable, as_Add=False) for term in terms_of(integrand, variable))
    return sp.Add(*[constant * sp.Integral(rest, limit) for constant, rest in parts])


def _summed(term: sp.Expr, index: Any, first: Any, last: Any, in_row: InRow) -> sp.Expr:
    def listed(values: Iterable[Any]) -> sp.Expr:
        terms = (in_row(term, index).xreplace({index: sp.S(k)}) for k in values)
        return sp.Add(*[normal(each, in_row) for each in terms])

    if first.is_Integer and last.is_Integer and first <= last:
        return listed(range(first, last + 1))
    extra, size = last.as_coeff_Add()
    whole = first.is_Integer and extra.is_Integer
    if not (whole and _is_size(size) and (last - first + 1).is_nonnegative):
        standard = _standard_index(len(term.atoms(sp.Sum)), 0, positive=False)
        return sp.Sum(term.xreplace({index: standard}), (standard, first, last))
    # Sum from 1 to the size, and correct the two ends.
    total = listed(range(first, 1)) - listed(range(1, first))
    total += listed(size + k for k in range(1, extra + 1))
    total -= listed(size + k for k in range(extra + 1, 1))
    for part in terms_of(_separated(term), index):
        for used in terms_of(in_row(part, index), index):
            summand, limits = opened(used, index)
            total += product_summed(summand, limits | {index: (1, size)})
    return total


def product_summed(summand: sp.Expr, limits: Limits) -> sp.Expr:
    """The normal form of one product, summed over several indices that each start at 1."""
    summand = within(summand, {index: last for index, (_, last) in limits.items()})
    for delta in (factor.as_base_exp()[0] for factor in sp.Mul.make_args(summand)):
        if isinstance(delta, Same):
            a, b, size = delta.args
            for index, other in [(a, b), (b, a)]:
                if index in limits and not other.has(index):
                    # Only the term with equal indices is left, if the sum has such a term.
                    last = limits[index][1]
                    is_there = 1 if size == last else Among(other, last)
                    rest = {key: ends for key, ends in limits.items() if key != index}
                    return product_summed(is_there * summand.xreplace({index: other}), rest)
    total, groups = sp.S.One, [({index}, sp.S.One) for index in limits]
    for factor in sp.Mul.make_args(summand):
        linked = [group for group in groups if factor.has(*group[0])]
        if linked:
            indices = set().union(*(group[0] for group in linked))
            groups = [group for group in groups if group not in linked]
            groups.append((indices, sp.Mul(factor, *(group[1] for group in linked))))
        else:
            total *= factor
    for indices, term in groups:
        total *= _named_alike(term, {index: limits[index] for index in indices})
    return total


@cache
def _standard_index(level: int, position: int, positive: bool = True) -> sp.Dummy:
    """Sums that hold more sums have a higher level, and so never share an index with them."""
    return new_index() if positive else sp.Dummy("i", integer=True)


def _named_alike(term: sp.Expr, limits: Limits) -> sp.Expr:
    """Give a sum the standard indices, in whichever order sorts first."""
    level = len(term.atoms(sp.Sum))
    names = [_standard_index(level, position) for position in range(len(limits))]
    ends = sorted(limits.values(), key=str)
    orders = (order for order in permutations(limits) if [limits[k] for k in order] == ends)
    renamed = (term.xreplace(dict(zip(order, names, strict=True))) for order in orders)
    ranges = [(name, *end) for name, end in zip(names, ends, strict=True)]
    total = sp.Sum(min(renamed, key=sp.default_sort_key), *ranges)
    return total if term.has(*ARBITRARY) else closed_form(total)


def on_the_diagonal(expression: sp.Expr) -> sp.Expr:
    """A term with a delta as a factor is zero unless its indices agree, so make them agree."""
    total = sp.S.Zero
    for term in terms_of(expression, Same):
        for delta in term.atoms(Same) & set(sp.Mul.make_args(term)):
            a, b, _ = delta.args
            if b.is_Symbol:
                term = delta * term.xreplace({b: a})
        total += term
    return total


def under_one_sum(expression: sp.Expr) -> sp.Expr:
    """A term whose sum over the rows is the expression. Fractions can then cancel within it."""
    sizes = {total.limits[0][2] for total in expression.atoms(sp.Sum) if _is_normal(total)}
    if not sizes:
        return expression
    size, row, summand = min(sizes, key=str), new_index(), sp.S.Zero
    for term in terms_of(expression, sp.Sum):
        over_rows = [
            factor
            for factor in sp.Mul.make_args(term)
            if _is_normal(factor) and [limit[2] for limit in factor.limits] == [size]
        ]
        if over_rows:
            total = over_rows[0]
            summand += term / total * total.function.subs(total.variables[0], row)
        else:
            summand += term / size
    return summand
