r"""Exercises that check an answer, in the same way in a notebook and on the site.

>>> import sympy as sp
>>> from glmnotes.show.answers import answer
>>> mu = sp.Symbol("mu", positive=True)
>>> question = answer("$V'(\\mu)$", sp.diff(mu * (1 - mu), mu))
>>> question.check("1 - 2μ")
Right. Read as $1 - 2\,\mu$.
>>> question.check("2mu - 1").verdict
'wrong'
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from ..define.symbols import Interval
from ..typeset import tex
from .question import NEGLIGIBLE, POINTS, SPARE_DIGITS, Question, decimal_places
from .typed import Unreadable, in_ascii
from .values import value

__all__ = ["Question", "answer"]


def answer(
    label: str,
    right: Any,
    slips: Mapping[str, Any] | None = None,
    *,
    digits: int = 3,
    places: int | None = None,
    symbols: Iterable[sp.Symbol] = (),
    where: Mapping[sp.Symbol, Interval] | None = None,
    relations: Mapping[sp.Symbol, Any] | None = None,
    given: str | None = None,
) -> Question:
    """Ask for an answer. On the site, the cell becomes a box with a button named Check.

    Parameters
    ----------
    label
        What is asked for, in words that may hold ``$mathematics$``.
    right
        A number, vector, matrix or formula, from SymPy or NumPy.
    slips
        The wrong answers that are likely, each under its hint. A lost sign has a hint already.
    digits, places
        Decimals must be right to so many significant figures or, if given, decimal places.
    symbols
        Symbols that the reader may use, beside those in the answer and the slips.
    where
        Ranges for symbols, such as ``{mu: (0, 1)}``, where their assumptions do not say enough.
    relations
        Symbols that stand for formulas in the others, such as ``{mu: sp.exp(eta)}``.
    given
        For "simplify this": the question's own expression, as typed. It will not be accepted.
    """
    right = _entries(right)
    wrong = {hint: _entries(slip) for hint, slip in (slips or {}).items()}
    defined = {_named(x): _entries(formula) for x, formula in (relations or {}).items()}
    used = {*map(_named, symbols), *defined}
    for entries in [right, *wrong.values(), *defined.values()]:
        used |= sp.Tuple(*entries.flat).free_symbols
    exact = not sp.Tuple(*right.flat).has(sp.Float)
    if used and not exact:
        raise ValueError("A formula must be exact: write its decimals with sympy.Rational.")
    bounds = {_named(x): interval for x, interval in (where or {}).items()}
    ordered = sorted(used, key=str)
    if len(set(map(_name, used))) < len(used):
        raise ValueError(f"Two different symbols among {ordered} have the same name.")
    question = Question(
        label=label,
        right=_written(right, digits, places),
        slips={hint: _written(slip, digits, places) for hint, slip in wrong.items()},
        symbols={_name(x): _symbol_tex(x) for x in ordered},
        ranges={_name(x): _range(x, bounds) for x in ordered if x not in defined},
        relations={_name(x): _written(f, digits, places) for x, f in defined.items()},
        given=given,
        exact=exact,
        digits=digits,
        places=places,
    )
    _verify(question)
    return question


def _verify(question: Question) -> None:
    """Refuse a question that could not be answered, or that has a hint which could not appear."""
    try:
        samples = question.samples
    except Unreadable as error:
        raise ValueError(f"A reader could not type {question.right}. {error}") from None
    if len(samples) < (POINTS // 3 if question.symbols else 1):
        raise ValueError(f"{question.right} is seldom real: give its symbols' ranges in where=.")
    if (feedback := question.check(question.right)).verdict != "right":
        raise ValueError(f"The answer {question.right} would itself be told: {feedback}")
    for hint, slip in question.slips.items():
        if not (feedback := question.check(slip)).message.startswith(hint):
            raise ValueError(f"The slip {slip} would not get its hint, but: {feedback}")
    if question.given and (feedback := question.check(question.given)).verdict == "unreadable":
        raise ValueError(f"given={question.given!r} would be told: {feedback}")


def _entries(quantity: Any) -> Any:
    """An array of SymPy expressions, with no axis of length one."""
    if isinstance(quantity, sp.Basic | sp.MatrixBase):
        quantity = value(quantity)
    if isinstance(quantity, sp.MatrixBase):
        quantity = quantity.tolist()

    def entry(x: Any) -> sp.Expr:
        return _named(value(x)) if isinstance(x, sp.Basic) else sp.sympify(x, strict=True)

    entries = np.array(quantity, dtype=object).squeeze()
    return np.array([entry(x) for x in entries.flat], dtype=object).reshape(entries.shape)


def _named(expression: sp.Expr) -> sp.Expr:
    """Put a symbol for each entry, unknown function and derivative: y_i, V(mu), b''(theta)."""
    for entry in expression.atoms(sp.Indexed):
        name = f"{entry.base}_{''.join(map(str, entry.indices))}"
        expression = expression.xreplace({entry: sp.Symbol(name, positive=entry.is_positive)})
    names = {}
    for call in expression.atoms(AppliedUndef):
        names[call] = sp.Symbol(str(call), positive=True)
    for derivative in expression.atoms(sp.Derivative):
        primes = "'" * derivative.derivative_count
        name = str(derivative.expr).replace("(", f"{primes}(", 1)
        names[derivative] = sp.Symbol(name, positive=True)
    return expression.xreplace(names)


def _name(symbol: sp.Symbol) -> str:
    return re.sub(r"[{} ]", "", in_ascii(symbol.name))


def _symbol_tex(symbol: sp.Symbol) -> str:
    return re.sub(r"[^'(),]+", lambda word: tex(sp.Symbol(word[0])), symbol.name)


def _range(symbol: sp.Symbol, where: Mapping[sp.Symbol, Interval]) -> tuple[Any, Any, bool]:
    assumed = (0 if symbol.is_nonnegative else -np.inf, 0 if symbol.is_nonpositive else np.inf)
    low, high = (float(end) for end in where.get(symbol, assumed))
    return low if low > -np.inf else None, high if high < np.inf else None, bool(symbol.is_integer)


def _written(entries: Any, digits: int, places: int | None) -> str:
    """The entries as a student might type them, with decimals rounded for storing."""
    decimals = [abs(float(x)) for x in entries.flat if x.is_number and x.has(sp.Float)]
    negligible = NEGLIGIBLE * max(decimals, default=0)  # rounding error, which varies by processor

    def write(x: Any) -> str:
        if isinstance(x, list):
            return f"[{', '.join(map(write, x))}]"
        if not (x.is_number and x.has(sp.Float)):
            return str(x.xreplace({s: sp.Symbol(_name(s)) for s in x.free_symbols}))
        number = float(x) * (1 + 1e-12) if abs(x) > negligible else 0.0  # the factor settles ties
        return repr(round(number, decimal_places(number, digits, places) + SPARE_DIGITS) + 0.0)

    return write(entries.tolist())
