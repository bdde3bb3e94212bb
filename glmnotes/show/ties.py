"""Tie the formulas and numbers of a page's text to what its cells have proved and computed.

A tie cell stores what it established. The book's tests compare that with the text above the cell,
so nothing here raises: a reader who changes an input gets a note, and the page runs on.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from ..display import counted
from ..typeset import tex
from .notation import Expectation
from .prove.claims import SIGNS, FalseStep, Relation, UnprovedStep
from .prove.decide import conformed, prove
from .prove.moments import Law, sufficient_conditions
from .prove.samples import counterexample
from .reading import read, sized
from .tokens import RELATIONS, Tokens, formulas, is_name, spelled, split, tokens
from .values import as_expression, meaning

MIME_TYPE = "application/vnd.glmnotes.ties+json"
STORED_DIGITS = 7  # more than the text quotes, and fewer than differ between processors
FLOAT_AGREEMENT = 1e-7  # two routes to one float, of which one may be an iterative fit
_NUDGE = 1 + 1e-10  # settles a tie in the last stored digit the same way on every processor
# A formula with one of these is general even if its sides are numbers, as E[u] = 0 is.
_OPERATORS = {r"\operatorname{E}", r"\operatorname{Var}", r"\partial", r"\lim"}
_AVERAGES = {name: rf"\operatorname{{{name}}}" for name in ("E", "Var", "Cov")}
_SIGN_OF = {printed: sign for sign, printed in SIGNS.items()}


@dataclass(frozen=True)
class stated:
    """A number that is no result: a convention such as the 95 of an interval, or a bound."""

    number: Any


@dataclass(frozen=True)
class recorded:
    """A figure that another program printed, by its key in the book's recorded outputs."""

    key: str


class Ties:
    """What the text since the last tie cell may say. Make one with `ties`."""

    def __init__(self) -> None:
        self.names: dict[Tokens, Any] = {}
        self.record: dict[str, Any] = {"formulas": {}, "numbers": [], "words": {}, "problems": []}

    def let(self, *things: Any) -> None:
        r"""Say what letters mean, until they are bound again.

        Each argument is a symbol, a function, a `named` expression or an `expectation`, known by
        how it prints; or a mapping from names in TeX to values, where a callable is a function.
        The key ``\nabla`` takes the vector to differentiate in, and ``\sum_j`` the last index.
        """
        for thing in things:
            for label, bound in _bindings(thing).items():
                key = tokens(label)
                if not (is_name(key) or key[0] in (r"\nabla", r"\sum")):
                    raise ValueError(f"{label} is more than a name. Bind the letters in it.")
                is_array = not isinstance(bound, sp.Basic | sp.MatrixBase) and np.ndim(bound) > 0
                self.names[key] = sp.ImmutableMatrix(np.array(bound)) if is_array else bound

    def proves(self, *sources: str, given: str = "", equals: Any = None) -> None:
        r"""Read formulas in TeX, and prove them.

        `given` holds hypotheses, parted by ``\qquad``; the text must state each of them too.
        A formula with no relation in it must equal `equals`.
        """
        self._check(sources, given, equals, "proved")

    def defines(self, *sources: str, given: str = "", equals: Any = None) -> None:
        """The same for definitions, which are compared with the expressions that the cells use."""
        self._check(sources, given, equals, "definition")

    def refutes(self, *sources: str, given: str = "") -> None:
        """For a slip that the text quotes in order to warn of it: find a counterexample."""
        for formula in _formulas_in(sources):
            with self._noting(spelled(formula)):
                (claim,) = self._relations(formula)
                hypotheses = self._hypotheses(given)
                hypotheses += sufficient_conditions(self._laws(formula), hypotheses)
                if not counterexample(conformed(claim), hypotheses):
                    raise FalseStep("has no counterexample that could be found.")
                self._note(formula, "refuted")

    def mentions(self, *sources: str) -> None:
        r"""For what the text names and does not assert, as in "if $\rho < 1$" or "Is $J = I$?"."""
        for formula in _formulas_in(sources):
            self._note(formula, "mentioned")

    def leaves_unchecked(self, *sources: str) -> None:
        """For a claim that algebra cannot reach, such as a limiting law."""
        for formula in _formulas_in(sources):
            self._note(formula, "not checked")

    def numbers(self, *values: Any) -> None:
        """The values of the numbers that the text quotes, in its order. Arrays are flattened."""
        for each in values:
            if isinstance(each, recorded):
                self.record["numbers"].append(f"recorded {each.key}")
            elif isinstance(each, stated):
                self.record["numbers"] += [f"stated {text}" for text in _stored(each.number)]
            else:
                self.record["numbers"] += [f"computed {text}" for text in _stored(each)]

    def words(self, **values: Any) -> None:
        """The values of results that the text spells out, as in ``words(nine=len(path))``."""
        self.record["words"] |= {word: _stored(number)[0] for word, number in values.items()}

    def _note(self, formula: Tokens, status: str) -> None:
        self.record["formulas"].setdefault(spelled(formula), status)

    @contextmanager
    def _noting(self, what: str) -> Iterator[None]:
        try:
            yield
        except FalseStep as error:
            self.record["problems"].append(f"{what} {error}")
        except Exception as error:
            self.record["problems"].append(f"{what}: {type(error).__name__}: {error}")

    def _relations(self, formula: Tokens, equals: Any = None) -> list[Relation]:
        """Each link of a chain such as a = b < c."""
        sides, signs = split(formula, RELATIONS)
        values = [read(side, self.names) for side in sides]
        if equals is not None:
            values, signs = [*values, meaning(equals)], [*signs, "="]
        if not signs or not set(signs) <= set(_SIGN_OF):
            raise ValueError("It needs an equation or an inequality, or a value for equals.")
        return [
            Relation(sized(left, right), _SIGN_OF[sign], sized(right, left))
            for left, sign, right in zip(values, signs, values[1:], strict=False)
        ]

    def _hypotheses(self, given: str) -> list[Relation]:
        return [relation for formula in formulas(given) for relation in self._relations(formula)]

    def _laws(self, formula: Tokens) -> list[Law]:
        """The laws of the random variables, if the formula takes a mean or a variance."""
        operator = self.names.get((_AVERAGES["E"],))
        if not (isinstance(operator, Expectation) and set(_AVERAGES.values()) & set(formula)):
            return []
        return [meaning(law) for law in operator.laws]

    def _prove(self, claim: Relation, hypotheses: list[Relation], formula: Tokens) -> None:
        every = prove(claim, hypotheses, laws=self._laws(formula))
        _check_extent(every, formula)

    def _check(self, sources: Sequence[str], given: str, equals: Any, status: str) -> None:
        for formula in _formulas_in(sources):
            with self._noting(spelled(formula)):
                claims, hypotheses = self._relations(formula, equals), self._hypotheses(given)
                sides = sp.Tuple(*[side for claim in claims for side in (claim.left, claim.right)])
                numerical = not sides.free_symbols and not hypotheses
                for claim in claims:
                    if not (numerical and self._uses_floats(formula, equals) and _close(claim)):
                        self._prove(claim, hypotheses, formula)
                general = not numerical or _OPERATORS & set(formula)
                self._note(formula, status if general or status != "proved" else "computed")
                for hypothesis in formulas(given):
                    self._note(hypothesis, "hypothesis")

    def _uses_floats(self, formula: Tokens, equals: Any) -> bool:
        used = [bound for name, bound in self.names.items() if name[0] in formula]
        values = [each for each in [*used, equals] if each is not None and not callable(each)]
        return any(as_expression(each).has(sp.Float) for each in values)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return {MIME_TYPE: self.record, "text/plain": repr(self)}

    def __repr__(self) -> str:
        if problems := self.record["problems"]:
            heading = "The text above describes the book's own inputs. With these it differs:"
            return "\n  ".join([heading, *problems])
        sizes = (counted(len(self.record[f"{noun}s"]), noun) for noun in ("formula", "number"))
        return "Recorded for the book's tests: {} and {}.".format(*sizes)


@contextmanager
def ties(*things: Any) -> Iterator[Ties]:
    """Open a tie cell, with the letters bound as by `Ties.let`. Closing it stores its record."""
    from IPython.display import display  # only notebooks need IPython

    text = Ties()
    with text._noting("The letters"):
        text.let(*things)
    with text._noting("The cell stopped"):
        yield text
    show: Any = display
    show(text)


def _bindings(thing: Any) -> Mapping[str, Any]:
    if isinstance(thing, Mapping):
        return thing
    if isinstance(thing, Expectation):
        operators = {"E": thing, "Var": thing.variance, "Cov": thing.variance}
        return {_AVERAGES[name]: operator for name, operator in operators.items()}
    if isinstance(thing, sp.FunctionClass):
        return {tex(sp.Symbol(thing.__name__)): thing}
    return {tex(thing): thing}


def _formulas_in(sources: Sequence[str]) -> list[Tokens]:
    return [formula for source in sources for formula in formulas(source)]


def _check_extent(every: set[Any], formula: Tokens) -> None:
    """A hypothesis reads as one for every row only if its index is i, or that of a sum."""
    for letter in set(map(tex, every)) - {"i"}:
        if not re.search(rf"\\sum_{{?{re.escape(letter)}", spelled(formula)):
            raise UnprovedStep(f"needs its hypothesis for every {letter}, and has it for one.")


def _close(claim: Relation) -> bool:
    """Do the two sides of an equation between floats agree, but for rounding?"""
    claim = conformed(claim)
    left, right = np.array(claim.left, float), np.array(claim.right, float)
    size = max(abs(left).max(), abs(right).max()) if left.any() and right.any() else 1
    return claim.sign == "=" and bool(abs(left - right).max() <= FLOAT_AGREEMENT * size)


def _stored(values: Any) -> list[str]:
    if isinstance(values, str):  # a version, say
        return [values]
    if isinstance(values, sp.Basic | sp.MatrixBase):
        values = meaning(values)
    flat = np.ravel(np.array(values, dtype=float))
    return [f"{number * _NUDGE + 0.0:.{STORED_DIGITS}g}" for number in flat]
