"""Expectations of polynomials in random variables, of which only some moments are known."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import sympy as sp
from sympy.utilities.iterables import multiset_partitions

from .claims import Relation
from .kinds import meets_assumptions
from .matrices import (
    Element,
    LeastMinor,
    Same,
    element,
    entrywise,
    factors_of,
    is_entry,
    is_matrix,
    is_product,
    written_out,
)
from .rows import sides_of, sizes
from .sums import normal, opened, product_summed, terms_of
from .words import MatrixAlgebra, Word, as_matrix

Law: TypeAlias = Sequence[Any]  # a variable, its mean, and its central moments from the second
_NEVER = Relation(sp.S.Zero, ">", sp.S.Zero)  # no point meets it, so none is a counterexample
MOST_MOMENTS = 4  # up to the kurtosis, a few inequalities say whether a distribution has them
# Any mean lies within 1/2 of a whole number, so a count can have any variance from this up.
LEAST_VARIANCE_OF_COUNT = sp.Rational(1, 4)


def expected(expression: Any, laws: Sequence[Law]) -> Any:
    """Average over independent variables, each given with its mean and central moments."""
    if isinstance(expression, sp.MatrixBase):
        return expression.applyfunc(lambda entry: expected(entry, laws))
    random = [source(law[0]) for law in laws]
    _check_fixed_rows(expression, random)
    for variable, *moments in laws:
        _check_variable(variable, expression)
        if random.count(source(variable)) > 1:
            raise ValueError(f"{source(variable)} is given more than one law.")
        if any(moment.has(*random) for moment in moments):
            raise ValueError(f"The moments of {variable} must not be random themselves.")
        if is_matrix(variable):
            expression = _over_vector(expression, variable, *_vector_moments(variable, moments))
        elif any(map(is_matrix, moments)):
            raise ValueError(f"{variable} is a number, so its moments must be numbers.")
        else:
            expression = _over_scalars(expression, variable, moments)
    return expression


def _check_fixed_rows(expression: Any, random: Sequence[Any]) -> None:
    """The mean of a sum is the sum of the means only if chance does not choose the terms."""
    places = [total.limits for total in expression.atoms(sp.Sum, sp.Product)]
    places += [matrix.shape for matrix in expression.atoms(sp.MatrixExpr)]
    places += [entry.args[1:] for entry in expression.atoms(sp.Indexed, Element)]
    for variable in random:
        if sp.Tuple(*places).has(variable):
            raise ValueError(
                f"{variable} is random, so it cannot be a subscript or a number of terms. "
                f"First take the mean with {variable} fixed."
            )


def _check_variable(variable: Any, expression: Any) -> None:
    """Anything else can enter an expression in disguise, and would be taken for a constant."""
    if isinstance(variable, sp.Indexed):
        row, *others = variable.indices
        is_plain = row.is_Symbol and not others and row not in sizes(expression)
    elif isinstance(variable, Element):  # a vector of length 1 has become its only entry
        is_plain = is_entry(variable) and variable.args[0].rows == 1
    else:
        is_vector = isinstance(variable, sp.MatrixSymbol) and variable.cols == 1
        is_plain = is_vector or isinstance(variable, sp.Symbol)
    if not is_plain:
        raise ValueError(
            "Give a law to a symbol, to every row at once as y[i], or to a whole vector made by "
            f"matrix(). It cannot be given to {variable}."
        )


def _vector_moments(vector: Any, moments: Sequence[Any]) -> list[Any]:
    """A vector's mean and covariance, with 0 read as a zero matrix."""
    shapes = [vector.shape, (vector.rows, vector.rows)]
    if len(moments) != len(shapes):
        raise ValueError(f"Write the law of a vector as ({vector}, mean, covariance).")
    found = []
    for name, moment, shape in zip(("mean", "covariance"), moments, shapes, strict=True):
        found.append(sp.ZeroMatrix(*shape) if moment == 0 else moment)
        if not is_matrix(found[-1]) or found[-1].shape != shape:
            raise ValueError(f"The {name} of {vector} must be a matrix, {shape[0]} by {shape[1]}.")
    return found


def necessary_conditions(laws: Iterable[Law]) -> list[Relation]:
    """What the moments of every distribution obey. A proof may use it."""
    facts = []
    for variable, mean, *central in laws:
        if is_matrix(variable):
            facts += _covariance_conditions(variable, mean, *central)
            continue
        if variable.is_nonnegative:
            facts.append(Relation(mean, ">" if variable.is_positive else ">=", sp.S.Zero))
        if central:
            facts.append(Relation(central[0], ">=", sp.S.Zero))
        facts += _pearsons_bound(central)
    return facts


def sufficient_conditions(laws: Iterable[Law], given: Sequence[Relation]) -> list[Relation]:
    """Conditions on which some distribution has these moments. A counterexample must meet them."""
    conditions = []
    for variable, mean, *central in laws:
        if sides_of(*given).has(source(variable)):  # a range for it limits its moments too
            return [_NEVER]
        if is_matrix(variable):
            conditions += _covariance_conditions(variable, mean, *central)
        else:
            conditions += _scalar_conditions(variable, mean, central)
    return conditions


def _covariance_conditions(vector: Any, *moments: Any) -> list[Relation]:
    covariance = _vector_moments(vector, moments)[1]
    is_symmetric = Relation(covariance, "=", covariance.T)
    return [is_symmetric, Relation(LeastMinor(covariance), ">=", sp.S.Zero)]


def _pearsons_bound(central: Sequence[sp.Expr]) -> list[Relation]:
    """The kurtosis is at least one more than the square of the skewness."""
    if len(central) < 3:
        return []
    second, third, fourth = central[:3]
    return [Relation(fourth * second, ">=", third**2 + second**3)]


def _scalar_conditions(variable: Any, mean: sp.Expr, central: Sequence[sp.Expr]) -> list[Relation]:
    """The conditions for a real number, a positive one, or a count with two moments."""

    def may_be_any(**facts: bool) -> bool:
        return meets_assumptions(sp.Dummy(**facts), variable)

    if 1 + len(central) > MOST_MOMENTS:
        return [_NEVER]
    spread = [Relation(variance, ">", sp.S.Zero) for variance in central[:1]]
    spread += _pearsons_bound(central)
    if may_be_any(real=True):
        return spread
    if may_be_any(positive=True):
        conditions = [Relation(mean, ">", sp.S.Zero), *spread]
        if len(central) >= 2:  # E[y] E[y^3] > E[y^2]^2, from Cauchy and Schwarz
            second, third = central[:2]
            conditions.append(Relation(mean * third + mean**2 * second, ">", second**2))
        return conditions
    if may_be_any(integer=True, positive=True) and len(central) < 2:
        least = sp.S.One if variable.is_positive else sp.S.Zero
        wide = [Relation(variance, ">=", LEAST_VARIANCE_OF_COUNT) for variance in central]
        return [Relation(mean, ">", least), *wide]
    return [_NEVER]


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


def _over_scalars(expression: Any, variable: Any, moments: Sequence[sp.Expr]) -> Any:
    """Average over one variable y, or over y[i] in independent rows."""
    random = source(variable)
    if not expression.has(random):
        return expression
    if is_matrix(expression):
        return entrywise(
            lambda a, b: _over_scalars(element(expression, a, b), variable, moments),
            *expression.shape,
        )
    if expression.has(Element, sp.Sum, sp.Trace):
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
            joint = (_joint_cumulant(part, variable, cumulants) for part in parts)
            total += product_summed(sp.Mul(fixed, *joint), limits)
    return total


def _joint_cumulant(draws: Sequence[Any], variable: Any, cumulants: Sequence[sp.Expr]) -> sp.Expr:
    """By independence, it is zero unless all the factors come from the same row."""
    cumulant = cumulants[len(draws) - 1]
    if not isinstance(variable, sp.Indexed):
        return cumulant
    if any(draw.rank != 1 for draw in draws):
        raise ValueError(f"The law of {variable} is for entries with one subscript.")
    first, *others = (draw.indices[0] for draw in draws)
    same_row = sp.Mul(*[Same(first, other, sp.oo) for other in others])
    return cumulant.subs(variable.indices[0], first) * same_row


def _over_vector(expression: Any, vector: Any, mean: Any, covariance: Any) -> Any:
    """Average over a random vector, written as its mean plus an error of mean zero."""
    error = sp.MatrixSymbol(sp.Dummy("error").name + str(vector), *vector.shape)
    algebra, centred = MatrixAlgebra(), expression.xreplace({vector: mean + error})
    problem = ValueError(
        f"Two moments of {vector} give the mean of a matrix product that holds the whole vector "
        f"at most twice. {expression} is not written as one."
    )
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
