r"""Exercises that check an answer, in the same way in a notebook and on the site.

>>> mu = sp.Symbol("mu", positive=True)
>>> question = answer("$V'(\\mu)$", sp.diff(mu * (1 - mu), mu))
>>> question.check("1 - 2μ")
Right. Read as $1 - 2\,\mu$.
>>> question.check("2mu - 1").verdict
'wrong'
"""

import base64
import json
import random
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef

from ..define.symbols import Interval
from ..typeset import tex
from .notation import value
from .typed import NoValue, Typed, Unreadable, as_tex, evaluate, mp, read

__all__ = ["Feedback", "Question", "answer"]

POINTS = 24  # at which two formulas are compared
ROUNDING = 1e-40  # relative: far above the error of our arithmetic, far below any real slip
NOISE = 1e-120  # what cancellation can leave of an exact zero
SPARE_DIGITS = 2  # stored beyond those asked for, and few enough to be the same on any processor
CLOSE = 0.02  # relative: a miss this small is probably early rounding


@dataclass(frozen=True, repr=False)
class Feedback:
    """The verdict on an answer, how it was read (TeX), and a message that may hold $maths$."""

    verdict: Literal["right", "wrong", "unreadable"]
    read_as: str = ""
    message: str = ""

    def __repr__(self) -> str:
        opening = {"right": "Right.", "wrong": "Not yet.", "unreadable": "Not checked."}
        reading = f"Read as ${self.read_as}$." if self.read_as else ""
        return " ".join(filter(None, [opening[self.verdict], reading, self.message]))

    def _repr_markdown_(self) -> str:
        return repr(self)


@dataclass(frozen=True, repr=False)
class Question:
    """All that checking needs, as text and numbers. Make one with `answer`."""

    label: str
    right: str  # as a student might type it, like the slips, relations and `given`
    slips: dict[str, str]  # by hint
    symbols: dict[str, str]  # the TeX of each name
    ranges: dict[str, tuple[float | None, float | None, bool]]  # low, high, whole numbers only
    relations: dict[str, str]
    given: str | None
    exact: bool
    digits: int
    places: int | None

    def check(self, text: str) -> Feedback:
        """Say whether an answer is right. Type it as text, such as ``"2/5"`` or ``"(1, -1)"``."""
        try:
            typed = read(self._tidied(str(text)), self.symbols)
        except Unreadable as error:
            return Feedback("unreadable", message=str(error))
        read_as = as_tex(typed, self.symbols)
        try:
            fault = self._fault(typed)
        except Unreadable as error:
            return Feedback("unreadable", read_as, str(error))
        return Feedback("wrong", read_as, fault) if fault else Feedback("right", read_as)

    @property
    def instructions(self) -> str:
        """What kind of answer is wanted, and how accurate."""
        kind = _kind(self.shape)
        if self.symbols:
            names = ", ".join(f"${shown}$" for shown in self.symbols.values())
            spelt = [name for name, shown in self.symbols.items() if name != shown]
            typing = f" (type {', '.join(spelt)})" if spelt else ""
            return f"Give {kind if self.shape else 'a formula'} in terms of {names}{typing}."
        return f"Give {kind}, {'exactly or ' if self.exact else ''}to {self._accuracy}."

    @property
    def shape(self) -> tuple[int, ...]:
        return np.shape(self._samples[0][1])

    def sealed(self) -> str:
        """The question as text that a glance cannot read. It is encoded, not encrypted."""
        return base64.b64encode(json.dumps(asdict(self)).encode()).decode()

    @classmethod
    def unseal(cls, sealed: str) -> "Question":
        return cls(**json.loads(base64.b64decode(sealed)))

    @classmethod
    def stored_in(cls, cell: Mapping[str, Any]) -> list["Question"]:
        """The questions among the stored outputs of a notebook's cell."""
        texts = ("".join(o.get("data", {}).get("text/plain", "")) for o in cell.get("outputs", []))
        found = (re.fullmatch(r'Question\.unseal\("(.+)"\)', text) for text in texts)
        return [cls.unseal(match[1]) for match in found if match]

    def __repr__(self) -> str:
        return f'Question.unseal("{self.sealed()}")'

    def _repr_markdown_(self) -> str:
        how = 'To check it, add `.check("your answer")` after the call above, and run the cell.'
        return f"**Your answer:** {self.label}. {self.instructions} {how}"

    @property
    def _accuracy(self) -> str:
        count = self.digits if self.places is None else self.places
        unit = "significant figure" if self.places is None else "decimal place"
        return f"{count} {unit}{'' if count == 1 else 's'}"

    def _tidied(self, text: str) -> str:
        """Drop a leading "name =", and settle what commas and spaces mean for this shape."""
        text = re.sub(r"^[^=≈,;]*[=≈]", "", text.strip()).strip().removesuffix(".")
        if not self.shape and re.fullmatch(r"[-−]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text):
            return text.replace(",", "")
        if self.shape and "," not in text:  # as in [1 -2; 3 4]
            return re.sub(r"(?<=[\d)])\s+(?=[-−]?\.?\d)", ",", text)
        return text

    @cached_property
    def _samples(self) -> list[tuple[dict[str, Any], Any]]:
        """The points at which the right answer is real, each with its value there."""
        right = read(self.right, self.symbols)
        relations = {name: read(text, self.symbols) for name, text in self.relations.items()}
        samples = []
        for point in _points(self.ranges):
            try:
                point |= {name: evaluate(typed, point) for name, typed in relations.items()}
                there = _squeezed(evaluate(right, point))
            except NoValue:
                continue
            if all(map(_is_real, there.flat)):
                samples.append((point, there))
        return samples

    def _values(self, typed: Typed) -> list[tuple[dict[str, Any], Any, Any]]:
        """Each point, with the typed value and the right one. A few may have no typed value."""
        values, failures = [], []
        for point, right in self._samples:
            try:
                values.append((point, _squeezed(evaluate(typed, point)), right))
            except NoValue as error:
                failures.append(error)
        if len(failures) > len(values):
            raise failures[0]
        if values[0][1].shape != self.shape:
            single = "one formula" if self.symbols else "one number (decimals take a point)"
            raise Unreadable(f"That is not {_kind(self.shape) if self.shape else single}.")
        return values

    def _fault(self, typed: Typed) -> str | None:
        """What is wrong with an answer, if anything."""
        values = self._values(typed)
        rounded = not self.symbols and (not self.exact or _has_decimals(typed))

        def misses(ours: Any, theirs: Any) -> list[tuple[int, ...]]:
            entries = np.ndindex(self.shape)
            return [k for k in entries if not self._agree(ours[k], theirs[k], rounded)]

        failures = [(at, ours, right) for at, ours, right in values if misses(ours, right)]
        if not failures:
            if self.given and _size(typed) >= _size(read(self.given, self.symbols)):
                return "That equals the answer, but is no simpler than the question. Work it out."
            return None
        point, ours, right = failures[0]
        where = self._counterexample(point, ours, right, misses(ours, right))
        for hint, text in self.slips.items():
            slip = self._values(read(text, self.symbols))
            pairs = [(a, b) for p, a, _ in values for q, b, _ in slip if p is q]
            if not any(misses(a, b) for a, b in pairs):
                return f"{hint} {where}" if self.symbols else hint
        if not any(misses(_squeezed(-ours), right) for _, ours, right in values):
            hint = "Check the sign: this is minus the answer."
            return f"{hint} {where}" if self.symbols else hint
        if not self.symbols and np.all(abs(ours - right) <= CLOSE * abs(right)):
            return f"Close, but not right to {self._accuracy}." if rounded else "Close, but not it."
        return where

    def _agree(self, ours: Any, right: Any, rounded: bool) -> bool:
        if not (mp.isfinite(ours) and mp.isfinite(right)):
            return bool(ours == right)
        if abs(ours - right) <= ROUNDING * abs(right) + NOISE:
            return True
        if not rounded or not _is_real(ours) or (self.exact and mp.isint(right)):
            return False
        unit = mp.mpf(10) ** -_places(right.real, self.digits, self.places)
        allowed = unit * (1 + mp.mpf(10) ** -SPARE_DIGITS) / 2  # the stored value is rounded too
        return bool(abs(ours - right) <= allowed)

    def _counterexample(
        self, point: Mapping[str, Any], ours: Any, right: Any, misses: list[tuple[int, ...]]
    ) -> str:
        entry = misses[0]
        place = ", ".join(str(k + 1) for k in entry)
        place = f"({place})" if len(entry) == 2 else place
        if not self.symbols:
            if not entry:
                return "That is not the value."
            return f"{ours.size - len(misses)} of {ours.size} entries agree. Look at entry {place}."
        at = r",\ ".join(f"{self.symbols[name]} = {_number(x, 4)}" for name, x in point.items())
        subject = f"entry {place} of yours" if entry else "yours"
        if not _is_real(ours[entry]):
            return f"At ${at}$, {subject} has no real value."
        digits = 4
        while _number(ours[entry], digits) == _number(right[entry], digits):
            digits += 2
        found, wanted = _number(ours[entry], digits), _number(right[entry], digits)
        return f"At ${at}$, {subject} is ${found}$ but should be ${wanted}$."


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
        samples = question._samples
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

    entries = _squeezed(quantity)
    return np.array([entry(x) for x in entries.flat], dtype=object).reshape(entries.shape)


def _named(expression: sp.Expr) -> sp.Expr:
    """Put a symbol for each unknown function and derivative, such as V(mu) and b''(theta)."""
    names = {}
    for call in expression.atoms(AppliedUndef):
        names[call] = sp.Symbol(str(call), positive=True)
    for derivative in expression.atoms(sp.Derivative):
        primes = "'" * derivative.derivative_count
        name = str(derivative.expr).replace("(", f"{primes}(", 1)
        names[derivative] = sp.Symbol(name, positive=True)
    return expression.xreplace(names)


def _name(symbol: sp.Symbol) -> str:
    return re.sub(r"[\\{} ]", "", symbol.name).replace("lamda", "lambda")


def _symbol_tex(symbol: sp.Symbol) -> str:
    return re.sub(r"[^'(),]+", lambda word: tex(sp.Symbol(word[0])), symbol.name)


def _range(symbol: sp.Symbol, where: Mapping[sp.Symbol, Interval]) -> tuple[Any, Any, bool]:
    assumed = (0 if symbol.is_nonnegative else -np.inf, 0 if symbol.is_nonpositive else np.inf)
    low, high = (float(end) for end in where.get(symbol, assumed))
    return low if low > -np.inf else None, high if high < np.inf else None, bool(symbol.is_integer)


def _written(entries: Any, digits: int, places: int | None) -> str:
    """The entries as a student might type them, with decimals rounded for storing."""
    decimals = [abs(float(x)) for x in entries.flat if x.is_number and x.has(sp.Float)]
    negligible = 1e-10 * max(decimals, default=0)  # rounding error, which varies by processor

    def write(x: Any) -> str:
        if isinstance(x, list):
            return f"[{', '.join(map(write, x))}]"
        if not (x.is_number and x.has(sp.Float)):
            return str(x.xreplace({s: sp.Symbol(_name(s)) for s in x.free_symbols}))
        number = float(x) * (1 + 1e-12) if abs(x) > negligible else 0.0  # the factor settles ties
        return repr(round(number, _places(number, digits, places) + SPARE_DIGITS) + 0.0)

    return write(entries.tolist())


def _places(number: Any, digits: int, places: int | None) -> int:
    """The decimal places to which a number is asked for."""
    if places is not None:
        return places
    return digits - 1 - int(mp.floor(mp.log10(abs(number)) + ROUNDING)) if number else digits


def _points(ranges: Mapping[str, tuple[Any, Any, bool]]) -> list[dict[str, Any]]:
    """Short decimals within the ranges: first moderate ones, then from about 1/50 to 50."""
    draw = random.Random(0)
    columns = {}
    for name, (low, high, whole) in ranges.items():
        moderate = [(draw.uniform(-0.5, 0.5), (-1) ** k) for k in range(POINTS // 3)]
        decades = np.linspace(-1.6, 1.6, POINTS // 3)
        wide = [(decade + draw.uniform(-0.1, 0.1), sign) for decade in decades for sign in (1, -1)]
        draw.shuffle(wide)
        columns[name] = [
            _within(low, high, whole, mp.mpf(f"{10**decade:.2g}"), sign)
            for decade, sign in moderate + wide
        ]
    rows = zip(*columns.values(), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows] or [{}]


def _within(low: float | None, high: float | None, whole: bool, size: Any, sign: int) -> Any:
    """Map a positive size into a range. The sign matters only if the range has no end."""
    if low is not None and high is not None:
        x = low + (mp.mpf(high) - low) * mp.nint(100 * size / (1 + size)) / 100
        return mp.nint(x) if whole else x
    if whole:
        size = mp.ceil(3 * size)
    if low is not None:
        return low + size
    return sign * size if high is None else high - size


def _kind(shape: tuple[int, ...]) -> str:
    match shape:
        case (length,):
            return f"a vector of {length} entries, as (a, b{', …' if length > 2 else ''})"
        case (rows, columns):
            return f"a {rows} by {columns} matrix, row by row as [a, b; c, d]"
    return "one number"


def _squeezed(quantity: Any) -> Any:
    return np.array(quantity, dtype=object).squeeze()


def _is_real(number: Any) -> bool:
    return not mp.isnan(number) and abs(number.imag) <= ROUNDING * abs(number.real) + NOISE


def _has_decimals(typed: Typed) -> bool:
    return any(not str(number.children[0]).isdigit() for number in typed.find_data("number"))


def _size(typed: Typed) -> int:
    """How many numbers, symbols and functions were typed."""
    return len(list(typed.scan_values(lambda token: True)))


def _number(x: Any, digits: int) -> str:
    text = re.sub(r"\.0\b", "", mp.nstr(x.real, digits)).replace("+inf", "inf")
    return re.sub(r"e\+?(.+)", r" \\times 10^{\1}", text).replace("inf", r"\infty")
