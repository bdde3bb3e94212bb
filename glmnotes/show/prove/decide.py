"""Decide a claim under hypotheses. An equation is meant wherever both its sides are defined."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import sympy as sp

from .claims import FalseStep, Relation, Sign, UnprovedStep
from .functions import Smooth
from .kinds import is_pointwise
from .limits import Remainder, agrees_to_order, limit_of
from .matrices import (
    Among,
    Element,
    LeastMinor,
    Same,
    element,
    is_general,
    is_matrix,
    new_index,
    written_out,
)
from .moments import Law, necessary_conditions, source, sufficient_conditions
from .rows import certain_rows, row_indices, sides_of, subscripts
from .samples import Counterexample, counterexample, nowhere_defined
from .scalars import cancels, has_sign, is_zero
from .sums import ARBITRARY, normal, on_the_diagonal, under_one_sum
from .words import MatrixAlgebra

SHOWN_DIGITS = 4
# To the algebra each of these is an unknown, and what it says of its own sign can be trusted.
_SIGNED = Smooth, Element, Same, LeastMinor, sp.Indexed, sp.Trace, sp.Determinant


def prove(
    claim: Relation, given: Sequence[Relation] = (), rounded: bool = False, laws: Sequence[Law] = ()
) -> set[Any]:
    """Prove the claim, or raise with words that can follow "Step 1".

    A hypothesis such as y_i = 0 may be used in every row. The indices so used are returned.
    `laws` are those of the means and variances that have been worked out in the claim.
    """
    equations = sides_of(*[relation for relation in given if relation.sign == "="])
    if equations.has(*[source(law[0]) for law in laws]):
        raise UnprovedStep("has a hypothesis on a random variable. Put it into the expectation.")
    attained = sufficient_conditions(laws, given)
    try:
        return _prove(claim, given, rounded, attained)
    except UnprovedStep:
        if not (facts := necessary_conditions(laws)):
            raise
        return _prove(claim, [*given, *facts], rounded, attained)


def _prove(
    claim: Relation, given: Sequence[Relation], rounded: bool, attained: Sequence[Relation]
) -> set[Any]:
    """A counterexample must meet the conditions in `attained` too, but a proof cannot use them."""
    claim, given = conformed(claim), [conformed(relation) for relation in given]
    sides, conditions = sides_of(claim), [*given, *attained]
    if sides.has(sp.nan, sp.zoo):
        raise UnprovedStep("could not be proved: a side divides by zero, or the like.")
    if nowhere_defined(claim, given):
        raise UnprovedStep("could not be proved: a side was undefined at every point tried.")
    prover = _Prover(given, row_indices(claim, given), certain_rows(claim, given))
    if sides.has(Remainder):
        series = (prover.substituted(each) for each in _entries(claim))
        proved = all(agrees_to_order(each, prover.is_zero, bool(conditions)) for each in series)
    elif claim.sign == "=" and all(prover.vanishes(each, quickly=True) for each in _entries(claim)):
        proved = True
    elif found := counterexample(claim, conditions, rounded):
        raise FalseStep(f"is false: {described(found)}.")
    elif claim.sign == "=":
        proved = all(map(prover.vanishes, _entries(claim)))
    elif claim.sign == "!=":
        strict: list[Sign] = ["<", ">"]
        either = [replace(each, sign=sign) for each in _entries(claim) for sign in strict]
        proved = any(map(prover.is_ordered, either))
    else:
        proved = all(map(prover.is_ordered, _entries(claim)))
    if not proved:
        raise UnprovedStep(
            "could not be proved, although no counterexample was found. Take smaller steps, "
            "state the range or hypothesis that it needs, or mark it as assumed."
        )
    return prover.used_in_every_row


def limit(expression: sp.Expr, x: sp.Symbol, point: sp.Expr, side: str) -> sp.Expr:
    """A limit, left as it is if it cannot be found."""
    return limit_of(expression, x, point, side, _Prover([]).is_zero)


def described(found: Counterexample) -> str:
    """Say where a claim fails."""

    def short(value: Any) -> str:
        if is_matrix(value):
            return "[" + "; ".join(", ".join(map(short, row)) for row in value.tolist()) + "]"
        if isinstance(value, sp.Lambda):
            return str(value.expr)
        number = complex(value)
        return f"{number if number.imag else number.real:.{SHOWN_DIGITS}g}"

    place = ", ".join(f"{key}: {short(value)}" for key, value in found.values.items())
    sides = f"the sides are {short(found.left)} and {short(found.right)}"
    if short(found.left) == short(found.right) and found.left != found.right:
        sides += f", which differ by {short(found.left - found.right)}"
    return f"at {{{place}}} {sides}" if place else sides


def conformed(relation: Relation) -> Relation:
    """Read 0 beside a matrix as the zero matrix, and refuse sides of different shapes."""
    left, right = relation.left, relation.right
    if is_matrix(left) and right == 0:
        right = 0 * left
    if is_matrix(right) and left == 0:
        left = 0 * right
    shapes = [side.shape if is_matrix(side) else () for side in (left, right)]
    if shapes[0] != shapes[1]:
        kinds = [f"a {shape[0]} by {shape[1]} matrix" if shape else "a number" for shape in shapes]
        raise FalseStep(f"is false: one side is {kinds[0]}, and the other is {kinds[1]}.")
    return Relation(left, relation.sign, right)


def _entries(claim: Relation) -> list[Relation]:
    """A claim about matrices as claims about numbers: each entry, or one general entry."""
    left, right = claim.left, claim.right
    if is_general(left) or is_general(right):
        place = [1 if size == 1 else new_index() for size in left.shape]
        return [Relation(element(left, *place), claim.sign, element(right, *place))]
    pairs = zip(left, right, strict=True) if is_matrix(left) else [(left, right)]
    return [Relation(a, claim.sign, b) for a, b in pairs]


def _as_replacement(equation: Relation) -> Relation | None:
    """Turn an equation so that no number is replaced."""
    left, right = equation.left, equation.right
    if left.is_number and right.is_number and not cancels(left - right):
        raise ValueError(f"A hypothesis says that {left} equals {right}.")
    if left == right or left.is_number and right.is_number:
        return None
    return Relation(right, "=", left) if left.is_number else equation


class _Prover:
    """Reduces a claim about numbers to plain algebra, using the hypotheses on the way."""

    def __init__(
        self, given: Sequence[Relation], rows: Collection[Any] = (), certain: Collection[Among] = ()
    ) -> None:
        self.rows = set(rows)  # the free indices that stand for any of the rows
        self.certain = set(certain)  # the ranges that those indices are known to lie in
        self.used_in_every_row: set[Any] = set()
        self.equations: list[Relation] = []  # each left side can be replaced by its right side
        self.inequalities: list[Relation] = []
        self.unknowns: dict[Any, sp.Dummy] = {}
        general = [r for r in given if is_general(r.left) or is_general(r.right)]
        self.algebra = MatrixAlgebra([r for r in general if r.sign == "="])
        self.nonzero_vectors = [self.algebra.expand(r.gap) for r in general if r.sign == "!="]
        for relation in given:
            if relation in general:
                if relation.sign == "=" and isinstance(relation.left, sp.MatrixSymbol):
                    self.equations.append(relation)
            elif relation.sign == "=":
                self.equations += filter(None, map(_as_replacement, _entries(relation)))
            elif relation.sign != "!=" or not is_matrix(relation.left):
                self.inequalities += _entries(relation)

    def _substituted(self, expression: sp.Expr) -> sp.Expr:
        for equation in self.equations:
            expression = expression.subs(equation.left, equation.right)
        return self._among_the_rows(expression)

    def _among_the_rows(self, expression: sp.Expr) -> sp.Expr:
        """A free subscript, such as the j of y_j, is one of the rows that the sums run over."""
        return expression.subs(dict.fromkeys(expression.atoms(Among) & self.certain, 1))

    def _in_row(self, term: sp.Expr, row: Any) -> sp.Expr:
        for equation in self.equations:
            for index in subscripts(sides_of(equation)) & self.rows:
                sides = (self._written_out(side) for side in (equation.left, equation.right))
                before, term = term, term.subs(*(side.subs(index, row) for side in sides))
                if term != before:
                    self.used_in_every_row.add(index)
        return term

    def _written_out(self, expression: sp.Expr) -> sp.Expr:
        return written_out(self.algebra.simplified(expression))

    def _normal(self, expression: sp.Expr) -> sp.Expr:
        """Write out the matrices and normalise the sums; the equations may then apply again."""

        def rewritten(part: sp.Expr) -> sp.Expr:
            summed = self._written_out(part)
            summed = normal(summed, self._in_row) if self.equations else normal(summed)
            return on_the_diagonal(self._among_the_rows(summed))

        expression = rewritten(expression)
        for equation in self.equations:
            if not is_matrix(equation.left) and equation.left.has(sp.Sum, sp.Integral, Element):
                left, right = (rewritten(side) for side in (equation.left, equation.right))
                if not left.is_number:
                    expression = expression.subs(left, right)
        return expression

    def _frozen(self, expression: sp.Expr) -> sp.Expr:
        """Put a plain symbol for each thing that SymPy cannot simplify, keeping its sign."""
        if isinstance(expression, Same):  # its size says where it is defined, not what it is
            expression = Same(*expression.args[:2], sp.oo)
        if not expression.args:
            return expression
        if is_pointwise(expression):
            parts = tuple(map(self._frozen, expression.args))
            return expression if parts == expression.args else expression.func(*parts)
        if isinstance(expression, sp.Limit) and not expression.has(*ARBITRARY):
            return expression  # it is tried again once the ranges are known
        if expression not in self.unknowns:
            self.unknowns[expression] = sp.Dummy(**self._facts(expression))
        return self.unknowns[expression]

    def _facts(self, expression: sp.Expr) -> dict[str, bool]:
        """What is known of the sign of a sum, a quadratic form or an arbitrary value."""
        like, strictly = expression, True  # `like` has the sign, unless the value is zero
        if isinstance(expression, sp.Sum | sp.Product):
            like = expression.function
            if not all((last - first).is_nonnegative for _, first, last in expression.limits):
                return {}
            if isinstance(expression, sp.Product) and not self._frozen(like).is_nonnegative:
                return {}
        elif isinstance(expression, Element) and expression.args[0].shape == (1, 1):
            if form := self.algebra.quadratic_form(expression.args[0]):
                like, strictly = form[1], form[0] in self.nonzero_vectors
        elif not isinstance(expression, _SIGNED):
            return {}
        if like is not expression:
            like = self._frozen(like)
        if strictly and like.is_positive:
            return {"positive": True}
        known = {"nonnegative": like.is_nonnegative, "nonpositive": like.is_nonpositive}
        return {fact: True for fact, holds in (known | {"real": like.is_real}).items() if holds}

    def _ranges(self, rewrite: Any) -> list[Relation]:
        """The inequalities among the hypotheses, rewritten as the claim has been."""
        return [
            Relation(self._frozen(rewrite(r.left)), r.sign, self._frozen(rewrite(r.right)))
            for r in self.inequalities
        ]

    def substituted(self, claim: Relation) -> Relation:
        return Relation(self._substituted(claim.left), claim.sign, self._substituted(claim.right))

    def is_zero(self, expression: sp.Expr) -> bool:
        return self.vanishes(Relation(expression, "=", sp.S.Zero))

    def _gap(self, claim: Relation) -> sp.Expr:
        left, right = self._substituted(claim.left), self._substituted(claim.right)
        if sp.Tuple(left, right).has(sp.nan, sp.zoo):
            raise UnprovedStep("could not be proved: a side is undefined under its hypotheses.")
        return sp.S.Zero if left == right else Relation(left, claim.sign, right).gap

    def vanishes(self, claim: Relation, quickly: bool = False) -> bool:
        """Are the two sides equal? `quickly` uses only the rules of fractions."""
        gap = self.algebra.simplified(self._gap(claim))
        if cancels(self._frozen(gap)):
            return True
        gap = self._normal(gap)
        forms = [gap, under_one_sum(gap)] if gap.has(sp.Sum) else [gap]
        if any(cancels(self._frozen(form)) for form in forms):
            return True
        if quickly:
            return False
        ranges = self._ranges(lambda side: self._normal(self._substituted(side)))
        return any(is_zero(self._eliminated(form), ranges) for form in forms)

    def _eliminated(self, expression: sp.Expr) -> sp.Expr:
        """Solve each equation for an unknown in which it is linear, and remove that unknown."""
        expression = self._frozen(expression)
        scalar = [equation for equation in self.equations if not is_matrix(equation.left)]
        gaps = [self._frozen(normal(self._written_out(equation.gap))) for equation in scalar]
        while gaps:
            gap = gaps.pop(0)
            for unknown in sp.ordered(gap.free_symbols & expression.free_symbols):
                rate = gap.diff(unknown)
                if rate.is_nonzero and not rate.has(unknown):
                    solution = sp.cancel(unknown - gap / rate)
                    expression, *gaps = (e.subs(unknown, solution) for e in (expression, *gaps))
                    break
        return expression

    def is_ordered(self, claim: Relation) -> bool:
        """Does the inequality hold? Multiplying out can hide a square, so that comes last."""
        gap = self._gap(claim)
        for rewrite in (self._like_sums_merged, self.algebra.simplified, self._normal):
            ranges = self._ranges(lambda side, rewrite=rewrite: rewrite(self._substituted(side)))
            if has_sign(self._frozen(rewrite(gap)), claim.strict, ranges):
                return True
        return False

    def _like_sums_merged(self, expression: sp.Expr) -> sp.Expr:
        """Let sums that are equal share a symbol, without multiplying out their terms."""
        for total in sp.ordered(expression.atoms(sp.Sum)):
            if total.has(*ARBITRARY):
                key = "sum", self._normal(total)
                self.unknowns[total] = self.unknowns.setdefault(key, self._frozen(total))
        return expression
