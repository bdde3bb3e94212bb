"""Expectations of polynomials in random variables, of which only some moments are known."""

from collections.abc import Sequence
from typing import Any

import sympy as sp
from sympy.utilities.iterables import multiset_partitions

from .matrices import (
    Element,
    Same,
    element,
    entrywise,
    factors_of,
    is_matrix,
    is_product,
    written_out,
)
from .sums import Limits, normal, opened, product_summed, terms_of
from .words import MatrixAlgebra, Word, as_matrix


def expected(expression: Any, laws: Sequence[Sequence[Any]]) -> Any:
    """Average over independent variables, each given with its mean and central moments."""
    if isinstance(expression, sp.MatrixBase):
        return expression.applyfunc(lambda entry: expected(entry, laws))
    random = [source(law[0]) for law in laws]
    for variable, *moments in laws:
        if any(moment.has(*random) for moment in moments):
            raise ValueError(f"The moments of {variable} must not be random themselves.")
        if is_matrix(variable):
            expression = _over_vector(expression, variable, *moments)
        else:
            expression = _over_scalars(expression, variable, moments, {})
    return expression


def source(variable: Any) -> Any:
    """What an expression holds if it depends on the variable: y itself, for y[i]."""
    return variable.base if isinstance(variable, sp.Indexed) else variable


def _not_fixed(variable: Any, count: int, expression: Any) -> ValueError:
    moments = "Two moments" if count == 2 else "The given moments"
    return ValueError(f"{moments} of {variable} do not fix the mean of {expression}.")


def _cumulants(mean: sp.Expr, *central: sp.Expr) -> list[sp.Expr]:
    """The cumulants from the first on, by the usual recursion from the central moments."""
    moment = [sp.S.One, sp.S.Zero, *central]
    cumulant = {1: sp.S.Zero}
    for order in range(2, len(moment)):
        earlier = (
            sp.binomial(order - 1, k - 1) * cumulant[k] * moment[order - k] for k in range(1, order)
        )
        cumulant[order] = moment[order] - sum(earlier)
    return [mean, *list(cumulant.values())[1:]]


def _over_scalars(expression: Any, variable: Any, moments: Sequence[sp.Expr], free: Limits) -> Any:
    """Average over one variable y, or over y[i] in independent rows. `free` has outer indices."""
    random = source(variable)
    if not expression.has(random):
        return expression
    if is_matrix(expression):

        def mean_at(a: Any, b: Any) -> sp.Expr:
            ranges = {a: (1, expression.rows), b: (1, expression.cols)}
            ranges.pop(sp.S.One, None)  # the only row or column is no index
            return _over_scalars(element(expression, a, b), variable, moments, ranges)

        return entrywise(mean_at, *expression.shape)
    if expression.has(Element, sp.Sum):
        expression = normal(written_out(MatrixAlgebra().simplified(expression)))
    cumulants, total = _cumulants(*moments), sp.S.Zero
    for term in terms_of(expression, random):
        summand, limits = opened(term, random)
        fixed, varying = summand.as_independent(random, as_Add=False)
        draws = []
        for base, power in (f.as_base_exp() for f in sp.Mul.make_args(varying) if f != 1):
            if source(base) != random or not (power.is_Integer and power > 0):
                raise _not_fixed(variable, len(moments), expression)
            draws += [base] * int(power)
        if len(draws) > len(cumulants):
            raise _not_fixed(variable, len(moments), expression)
        # A moment is a sum, over the ways to group its factors, of products of cumulants.
        for groups in multiset_partitions(list(range(len(draws)))) if draws else [[]]:
            parts = ([draws[k] for k in group] for group in groups)
            joint = (_joint_cumulant(part, variable, cumulants, free | limits) for part in parts)
            total += product_summed(sp.Mul(fixed, *joint), limits)
    return total


def _joint_cumulant(
    draws: Sequence[Any], variable: Any, cumulants: Sequence[sp.Expr], limits: Limits
) -> sp.Expr:
    """By independence, it is zero unless all the factors come from the same row."""
    cumulant = cumulants[len(draws) - 1]
    if not isinstance(variable, sp.Indexed):
        return cumulant
    first, *others = (draw.indices[0] for draw in draws)
    sizes = {limits[row][1] for row in (first, *others) if row in limits}
    if len(sizes) > 1 or len(variable.indices) > 1:
        raise ValueError(f"The sums over {variable} must run over the same rows.")
    size = sizes.pop() if sizes else sp.oo
    same_row = sp.Mul(*[Same(first, other, size) for other in others])
    return cumulant.subs(variable.indices[0], first) * same_row


def _over_vector(expression: Any, vector: Any, mean: Any, covariance: Any) -> Any:
    """Average over a random vector, written as its mean plus an error of mean zero."""
    error = sp.MatrixSymbol(sp.Dummy("error").name + str(vector), *vector.shape)
    algebra, centred = MatrixAlgebra(), expression.xreplace({vector: mean + error})
    problem = _not_fixed(vector, 2, expression)
    if not is_matrix(expression):
        terms = terms_of(algebra.simplified(centred), error)
        return sp.Add(*[_mean_of_scalar(term, error, covariance, problem) for term in terms])
    total = sp.ZeroMatrix(*expression.shape)
    for word, coefficient in algebra.expand(centred).items():
        places = [k for k, matrix in enumerate(word) if matrix.has(error)]
        if (
            places
            and coefficient.has(error)
            or any(word[k] not in (error, error.T) for k in places)
        ):
            raise problem
        if len(places) == 2:  # scalars have left the word, so these two are error * error.T
            word = (*word[: places[0]], covariance, *word[places[1] + 1 :])
        if len(places) != 1:
            number = _over_vector(coefficient, error, 0 * error, covariance)
            total += number * as_matrix(word, expression.rows)
    return total


def _mean_of_scalar(term: sp.Expr, error: Any, covariance: Any, problem: ValueError) -> sp.Expr:
    """The mean of a product of numbers such as a'e, or of one such as e'Ae, for an error e."""
    fixed, random = term.as_independent(error, as_Add=False)
    words: list[Word] = []
    for base, power in (f.as_base_exp() for f in sp.Mul.make_args(random) if f != 1):
        if not (isinstance(base, Element) and is_product(base.args[0])):
            raise problem
        word = tuple(factors_of(base.args[0])[1])
        if base.args[0].shape != (1, 1) or power not in (1, 2):
            raise problem
        words += [word if word[-1] == error else tuple(m.T for m in word[::-1])] * int(power)
    loadings = [sp.MatMul(*word[:-1]) for word in words]
    if len(words) == 1 and words[0][0] == error.T:
        middle = as_matrix(words[0][1:-1], error.rows)
        if words[0][-1] == error and not middle.has(error):
            return fixed * sp.Trace(middle * covariance)
    if len(words) > 2 or any(row.has(error) for row in loadings):
        raise problem
    if len(words) == 2:
        return fixed * element(loadings[0] * covariance * loadings[1].T, 1)
    return sp.S.Zero if words else fixed
