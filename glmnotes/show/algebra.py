"""Derivations that are typeset from the very expressions that were checked."""

import inspect
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from ..define.symbols import rational
from ..typeset import Status, marked, tex
from .notation import (
    column,
    diagonal,
    entry,
    expectation,
    function,
    laws_in,
    matrix,
    means_agree,
    named,
    over,
    partial,
    plus,
    prime,
    row,
    substituted,
    times,
    trace,
    transposed,
)
from .prove.claims import SIGNS, FalseStep, Relation, Sign, UnprovedStep
from .prove.decide import SHOWN_DIGITS, conformed, prove
from .prove.moments import Law, sufficient_conditions
from .prove.rows import row_indices, sides_of, sizes
from .prove.samples import counterexample
from .tokens import Tokens, is_name, spelled, split, tokens
from .values import as_expression, meaning, value, visible

__all__ = [
    "FalseStep", "UnprovedStep", "assumed", "column", "derive", "diagonal", "entry", "equations",
    "expectation", "function", "listing", "matrix", "named", "over", "partial", "plus", "prime",
    "refute", "row", "substituted", "times", "trace", "transposed", "value",
]  # fmt: skip
Ranges = Mapping[Any, tuple[Any, Any]]
MOST_INDICES = 2  # in a subscript, as in x_{ij}; more letters than that spell a word
_ESCAPED = {"\\": r"\backslash", "^": r"\wedge", "~": r"\sim"} | {c: "\\" + c for c in "%&#_{}"}


@dataclass(frozen=True)
class Maths:
    """Displayed mathematics."""

    source: str

    def __repr__(self) -> str:
        return self.source

    def _repr_latex_(self) -> str:
        return f"$${self.source}$$"


@dataclass(frozen=True)
class assumed:
    """A step that is not proved. Its line says so, and the derivation is marked "not checked"."""

    expression: Any
    reason: str


def derive(first: Any, *steps: Any, where: Ranges | None = None, wide: bool = False) -> Maths:
    r"""Prove a chain of equalities or inequalities, and typeset it with a reason at each step.

    A step that is false raises `FalseStep`, with a counterexample. One that can be neither proved
    nor refuted raises `UnprovedStep`. An equation is meant wherever both its sides are defined.

    Parameters
    ----------
    first
        The expression that the chain starts from.
    steps
        Each is (expression, reason), or an `assumed`. For an inequality, put one of "<", "<=", ">"
        and ">=" first. Hypotheses go last, and are printed after the reason: either a mapping from
        left sides to right sides, or a list of (left, sign, right). They hold at the point in
        question, after any derivative is taken. A series ends in ``sympy.O``.
    where
        Open ranges for symbols, such as ``{mu: (0, 1)}``. They are printed under the chain.
    wide
        Put each reason under its line, where there is no room beside it.

    Examples
    --------
    >>> import sympy as sp
    >>> from glmnotes.show.algebra import derive
    >>> x = sp.Symbol("x")
    >>> derive((x + 1) ** 2, (x**2 + 1, "expand"))  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    glmnotes.show.prove.claims.FalseStep: Step 1 (expand) is false: at {x: ...
    """
    if not steps:
        raise ValueError("A derivation needs at least one step.")
    ranges, previous = _ranges(where), as_expression(first)
    lines, shown = [], [previous]
    for number, step in enumerate(steps, 1):
        if isinstance(step, assumed):
            claim = Relation(previous, "=", as_expression(step.expression))
            note = _words(f"{step.reason} (assumed)")
        else:
            claim, reason, given = _read_step(previous, step)
            try:
                every = _prove_step(claim, ranges + given)
            except FalseStep as error:
                raise type(error)(f"Step {number} ({reason}) {error}") from None
            note = _words(reason) + _hypotheses(given, every)
            shown += [side for relation in given for side in (relation.left, relation.right)]
        gap = r"\\ &\qquad " if wide else " && "
        lines.append(rf"&{SIGNS[claim.sign]} {tex(claim.right)}{gap}{{\small {note}}}")
        previous = claim.right
        shown.append(previous)
    if where:
        lines.append(rf"&\qquad {{\small \text{{for }}{_ranges_in_tex(where)}}}")
    _check_symbols(sp.Tuple(*shown))  # two that look alike may be in different steps
    body = r" \\[6pt] ".join(lines)
    unproved = any(isinstance(step, assumed) for step in steps)
    status = "not checked" if unproved else _status(shown)
    return Maths(marked(rf"\begin{{aligned}} {tex(shown[0])} {body} \end{{aligned}}", status))


def refute(left: Any, right: Any, where: Ranges | None = None) -> Maths:
    """Show by a counterexample that two expressions differ. It raises if none is found."""
    claim = Relation(as_expression(left), "=", as_expression(right))
    _check_symbols(sides_of(claim, *_ranges(where)))
    given = list(map(_meant, _ranges(where)))
    given += sufficient_conditions(_laws(sides_of(claim)), given)
    found = counterexample(conformed(_meant(claim)), given, _has_decimals(claim))
    if found is None:
        raise UnprovedStep(f"Found nowhere that {value(left)} differs from {value(right)}.")
    place = r",\ ".join(
        f"{tex(key(*drawn.variables))} = {tex(drawn.expr)}"
        if isinstance(drawn, sp.Lambda)
        else f"{tex(key)} = {_number(drawn)}"
        for key, drawn in found.values.items()
    )
    sides = f"the sides are ${_number(found.left)}$ and ${_number(found.right)}$"
    note = _words(f"at ${place}$ {sides}" if place else sides)
    source = rf"{tex(claim.left)} \ne {tex(claim.right)} \\[4pt] {{\small {note}}}"
    status = _status([claim.left, claim.right])
    return Maths(marked(rf"\begin{{gathered}} {source} \end{{gathered}}", status))


def equations(*rows: Mapping[Any, Any] | Sequence[Any]) -> Maths:
    r"""Display computed values. Each argument is one line.

    A line is a list of written expressions, each of which is shown beside its own value; or a
    mapping to values. Its keys are names in TeX, or written expressions that are then proved to
    have those values. As with `named`, a label that is more than a name is "not checked".

    >>> from glmnotes.show.algebra import equations, named
    >>> U, J = named("U", 9), named("J", -8)
    >>> equations([U, J, U / J])  # doctest: +ELLIPSIS
    U = 9, \qquad J = -8, \qquad \frac{U}{J} = - \frac{9}{8} \quad...computed...
    """
    lines, written, labels = [], [], []
    for row_of_values in rows:
        is_mapping = isinstance(row_of_values, Mapping)
        formulas = []
        for key in row_of_values:
            result = row_of_values[key] if is_mapping else value(key)
            result = result[0] if isinstance(result, sp.MatrixBase) and len(result) == 1 else result
            if isinstance(key, str):
                labels.append(tokens(key))
            else:
                written.append(as_expression(key))
            if is_mapping and not isinstance(key, str):
                _prove_step(Relation(written[-1], "=", as_expression(result)), [])
            formulas.append(f"{key if isinstance(key, str) else tex(key)} = {tex(result)}")
        lines.append(r", \qquad ".join(formulas))
    body = r" \\[8pt] ".join(lines)
    source = rf"\begin{{gathered}} {body} \end{{gathered}}" if rows[1:] else body
    checked = all(map(is_name, labels)) and _status(written) == "proved"
    return Maths(marked(source, "computed" if checked else "not checked"))


class listing:
    """The source of a function in the package, so that the page cannot drift from the code."""

    def __init__(self, function: Any) -> None:
        self.code = re.sub(r"\n+$", "", inspect.getsource(function))

    def __repr__(self) -> str:
        return self.code

    def _repr_markdown_(self) -> str:
        return f"```python\n{self.code}\n```"


def _read_step(previous: sp.Basic, step: Any) -> tuple[Relation, str, list[Relation]]:
    """The claim that a step makes, its reason and its hypotheses."""
    parts = list(step) if isinstance(step, tuple | list) else []
    sign: Sign = parts.pop(0) if parts and isinstance(parts[0], str) else "="
    if sign not in SIGNS or len(parts) not in (2, 3) or not isinstance(parts[1], str):
        raise ValueError(f'Write each step as (expression, "reason"), not as {step}.')
    stated = parts[2] if parts[2:] else []
    if isinstance(stated, Mapping):
        stated = list(stated.items())
    if not isinstance(stated, tuple | list) or not all(map(_is_hypothesis, stated)):
        raise ValueError('Write hypotheses as {left: right}, or as a list: [(left, ">", right)].')
    triples: list[Any] = [(each[0], "=", each[1]) if len(each) == 2 else each for each in stated]
    given = [Relation(as_expression(a), how, as_expression(b)) for a, how, b in triples]
    if any(relation.sign not in SIGNS for relation in given):
        raise ValueError(f"The sign of a hypothesis must be one of {', '.join(SIGNS)}.")
    return Relation(previous, sign, as_expression(parts[0])), parts[1], given


def _is_hypothesis(stated: Any) -> bool:
    return isinstance(stated, tuple | list) and len(stated) in (2, 3)


def _prove_step(claim: Relation, given: Sequence[Relation]) -> set[Any]:
    """Prove it or raise. Return the indices for every value of which a hypothesis was used."""
    hypotheses, sides = list(map(_meant, given)), sides_of(claim)
    _check_symbols(sides_of(claim, *given))
    hypotheses += _counts(claim, hypotheses)
    laws, rounded = _laws(sides), _has_decimals(claim)
    try:
        return prove(_meant(claim), hypotheses, rounded, laws)
    except UnprovedStep:
        # Working out the two sides can hide a hypothesis, so try it as it is written.
        equal = {relation.left: relation.right for relation in given if relation.sign == "="}
        if not equal:
            raise
        left, right = (_replaced(side, equal) for side in (claim.left, claim.right))
        return prove(_meant(Relation(left, claim.sign, right)), hypotheses, rounded, laws)
    except FalseStep:
        if any(len(integral.limits[0]) == 1 for integral in sides.atoms(sp.Integral)):
            raise UnprovedStep("could not be proved. Give each integral its limits.") from None
        raise


def _counts(claim: Relation, hypotheses: Sequence[Relation]) -> list[Relation]:
    """Working out a sum can hide that n counts its terms. Saying n > 0 keeps y_n from being y_i."""
    hidden = sizes(sides_of(claim)) & row_indices(_meant(claim), hypotheses)
    return [Relation(size, ">", sp.S.Zero) for size in sp.ordered(hidden) if size.is_positive]


def _laws(sides: sp.Tuple) -> list[Law]:
    return [meaning(law) for law in sp.ordered(laws_in(sides))]


def _check_symbols(written: sp.Tuple) -> None:
    """Refuse symbols that a reader would take for something other than what they are."""
    seen: dict[tuple[str, Tokens], Any] = {}
    for part in visible(written):
        if isinstance(part, AppliedUndef):
            thing, look = part.func, ("function", tokens(tex(sp.Symbol(part.name))))
        elif isinstance(part, sp.IndexedBase):
            thing, look = part.label, ("data", tokens(tex(part)))
        elif isinstance(part, sp.Symbol | sp.Indexed) and not part.has(sp.Dummy):
            thing, look = part, ("number", tokens(tex(part)))
        else:
            continue
        if seen.setdefault(look, thing) != thing:
            raise ValueError(f"Two different symbols print as {spelled(look[1])}. Use only one.")
    for total in written.atoms(sp.Sum, sp.Product):
        for symbol in total.function.atoms(sp.Symbol, sp.MatrixSymbol):
            for index in total.variables:
                if _has_subscript(symbol, index):
                    raise ValueError(
                        f"{symbol} is one symbol, which does not change with {index}. "
                        "Use sympy.IndexedBase for data, and row() for the rows of a matrix."
                    )


def _has_subscript(symbol: sp.Basic, index: sp.Symbol) -> bool:
    """Does its name hold the index, as y_i and x_{ij} do? That of x_{min} is a word."""
    _, *below = split(tokens(tex(symbol)), {"_"})[0]
    letters = [token for subscript in below for token in subscript if is_name((token,))]
    return tex(index) in letters and len(letters) <= MOST_INDICES


def _replaced(expression: sp.Basic, equal: Mapping[Any, Any]) -> sp.Basic:
    """Put equals for equals within arithmetic, but never under a derivative or a mean."""
    if expression in equal:
        return equal[expression]
    if isinstance(expression, sp.Add | sp.Mul | sp.Pow | plus | times | over | transposed):
        return expression.func(*(_replaced(part, equal) for part in expression.args))
    return expression


def _ends(ends: tuple[Any, Any]) -> list[sp.Expr]:
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        raise ValueError(f"Write a range as (low, high), not as {ends}.")
    return [end if end.is_infinite else rational(end) for end in map(as_expression, ends)]


def _ranges(where: Ranges | None) -> list[Relation]:
    found = []
    for symbol, ends in (where or {}).items():
        low, high = _ends(ends)
        if (value(high) - value(low)).is_extended_nonpositive:
            raise ValueError(f"The range of {symbol}, from {low} to {high}, is empty.")
        found += [Relation(symbol, ">", low)] * (low != -sp.oo)
        found += [Relation(symbol, "<", high)] * (high != sp.oo)
    return found


def _ranges_in_tex(where: Ranges) -> str:
    def written(symbol: Any, low: sp.Expr, high: sp.Expr) -> str:
        if high == sp.oo:
            return f"{tex(symbol)} > {tex(low)}"
        return f"{tex(low)} < " * (low != -sp.oo) + f"{tex(symbol)} < {tex(high)}"

    return r",\ ".join(written(symbol, *_ends(ends)) for symbol, ends in where.items())


def _meant(relation: Relation) -> Relation:
    return Relation(meaning(relation.left), relation.sign, meaning(relation.right))


def _has_decimals(claim: Relation) -> bool:
    return bool(claim.left.has(sp.Float) or claim.right.has(sp.Float))


def _hypotheses(given: Sequence[Relation], every: set[Any]) -> str:
    """Name what a step relies on, in the words of the relations that the proof was given."""
    if not given:
        return ""
    stated = r",\ ".join(f"{tex(r.left)} {SIGNS[r.sign]} {tex(r.right)}" for r in given)
    indices = ", ".join(sorted(map(tex, every)))
    extent = r"\text{ in every row}" if indices == "i" else rf"\text{{ for every }}{indices}"
    return rf"\text{{, given }}{stated}" + extent * bool(every)


def _status(shown: Iterable[sp.Basic]) -> Status:
    """A proof covers what is printed only if each label is a name, and names one thing."""
    parts = {part for expression in shown for part in visible(expression)}
    parts |= {part.label for part in parts if isinstance(part, sp.IndexedBase)}
    labels = {part for part in parts if isinstance(part, named)}
    if not all(label.is_name for label in labels) or not means_agree(parts):
        return "not checked"
    meanings: dict[Tokens, Any] = {}
    raised = (part.base for part in parts if part.is_Pow and not part.exp.is_number)
    if any(isinstance(part, sp.exp) for part in parts) or labels & set(raised):
        meanings["e",] = sp.E  # a reader takes e^x for the exponential
    lettered = sp.Symbol, sp.Indexed, sp.MatrixSymbol, AppliedUndef, sp.Derivative, sp.Subs
    named_things = [part for part in parts if part in labels or getattr(part, "is_closed", False)]
    plain_things = [part for part in parts if isinstance(part, lettered) or part is sp.pi]
    for part in named_things + plain_things:
        key = tokens(tex(part))
        if part in named_things:
            meanings.setdefault(key, meaning(part))
        if key in meanings and meaning(part) != meanings[key]:
            try:
                prove(Relation(meaning(part), "=", meanings[key]))
            except FalseStep:
                return "not checked"
    return "proved"


def _number(x: Any) -> str:
    rounded = re.sub(r"\.0\b", "", tex(x.evalf(SHOWN_DIGITS)))
    return "{" + rounded + "}"  # the braces keep a minus sign close to its digits


def _words(text: str) -> str:
    """TeX for words that may hold $mathematics$. Every other character stands for itself."""
    if text.count("$") % 2:
        raise ValueError(f"The reason {text!r} has a $ that is not closed.")
    source = ""
    for k, piece in enumerate(text.split("$")):
        if k % 2:
            source += piece
            continue
        for word in filter(None, re.split(r"([\\^~%&#_{}])", piece)):
            source += f"{{{_ESCAPED[word]}}}" if word in _ESCAPED else rf"\text{{{word}}}"
    return source
