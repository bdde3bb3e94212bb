"""A question as it is stored in a notebook, and the one function that checks an answer to it."""

import base64
import json
import random
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import islice
from typing import Any, Literal

import numpy as np

from .typed import NoValue, Typed, Unreadable, as_tex, evaluate, in_ascii, mp, read, regroupings

MOST_CHARACTERS = 300  # several times the longest answer, and shallow enough to recurse on
MOST_REGROUPINGS = 50  # tried for a hint about brackets, so that a long answer is not slow
POINTS = 24  # at which two formulas are compared
ROUNDING = 1e-40  # relative: far above the error of our arithmetic, far below any real slip
NOISE = 1e-120  # what cancellation can leave of an exact zero
NEGLIGIBLE = 1e-10  # what NumPy's rounding can leave of a zero, beside numbers of size one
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
            text = self._tidied(str(text))
            typed = read(text, self.symbols)
        except Unreadable as error:
            return Feedback("unreadable", message=str(error))
        read_as = as_tex(typed, self.symbols)
        try:
            fault = self._fault(typed, text)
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
        return np.shape(self.samples[0][1])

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
        """Drop names and wrappers, and settle what commas and spaces mean for this shape."""
        if len(text) > MOST_CHARACTERS:
            raise Unreadable(f"An answer can have at most {MOST_CHARACTERS} characters.")
        text = self._unnamed(text.replace("≈", "=").replace(r"\approx", "="))
        text = text.strip().removesuffix(".")
        text = re.sub(r"\b(np|sp)\.", "", text)
        text = re.sub(r"\b(array|Matrix|float64|int64)(?=\()", "", text)  # as Python prints them
        if not self.shape and re.fullmatch(r"[-−]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text):
            return text.replace(",", "")
        if not self.symbols:  # as in 2 x 10^3, or R's c(1, 2)
            text = re.sub(r"(?<=\d)\s*x\s*(?=10)", "*", re.sub(r"^c\(", "(", text))
        if self.shape and "," not in text:  # as in [1 -2; 3 4] or [[1. -2.] [3. 4.]]
            between_numbers = r"(?<=[\d.)¼-¾⅐-⅞])\s+(?=[-−]?\.?[\d¼-¾⅐-⅞])"
            return re.sub(rf"{between_numbers}|(?<=\])\s*(?=\[)", ",", text)
        return text

    def _unnamed(self, text: str) -> str:
        """Drop the names from "f(x, y) = 1", "(a, b) = (1, 2)" or "a = 1, b = 2"."""
        left, equals, right = text.partition("=")
        if not equals:
            return text
        if not self.shape:
            outside_brackets = re.sub(r"\(.*\)|\{.*\}", "", left)
            return text if re.search("[,;]", outside_brackets) else right
        if "=" in right:
            name = r"([^\W\d][^=,;]*)="
            names, entries = _names(",".join(re.findall(name, text))), re.sub(name, "", text)
        else:
            names, entries = _names(left), right
        asked = _names(self.label)
        names_entries = len(names) > 1 or names[0] in asked[1:]
        if names_entries and names != asked and not _are_numbered(names):
            raise Unreadable(f"{self.label}: give the entries in order, without their names.")
        return entries

    @cached_property
    def samples(self) -> list[tuple[dict[str, Any], Any]]:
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
        for point, right in self.samples:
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

    def _fault(self, typed: Typed, text: str) -> str | None:
        """What is wrong with an answer, if anything."""
        values = self._values(typed)
        rounded = not self.symbols and (not self.exact or _may_be_rounded(typed))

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
        for hint, written in self.slips.items():
            slip = self._values(read(written, self.symbols))
            pairs = [(a, b) for p, a, _ in values for q, b, _ in slip if p is q]
            if not any(misses(a, b) for a, b in pairs):
                return f"{hint} {where}" if self.symbols else hint
        for regrouped in islice(regroupings(text, self.symbols), MOST_REGROUPINGS):
            guesses = ((_squeezed(evaluate(regrouped, at)), wanted) for at, _, wanted in values)
            with suppress(Unreadable):
                if all(a.shape == b.shape and not misses(a, b) for a, b in guesses):
                    return "Check the brackets: a /, a ^ or a function takes only what comes next."
        if not any(misses(_squeezed(-ours), right) for _, ours, right in values):
            hint = "Check the sign: this is minus the answer."
            return f"{hint} {where}" if self.symbols else hint
        if all(_is_close(ours, right) for _, ours, right in values):
            advice = f"not right to {self._accuracy}" if rounded else "not exactly equal"
            return f"Close, but {advice}. {where}" if self.symbols else f"Close, but {advice}."
        return where

    def _agree(self, ours: Any, right: Any, rounded: bool) -> bool:
        if not (mp.isfinite(ours) and mp.isfinite(right)):
            return bool(ours == right)
        if abs(ours - right) <= ROUNDING * abs(right) + NOISE:
            return True
        if not rounded or not _is_real(ours):
            return False
        unit = mp.mpf(10) ** -decimal_places(right.real, self.digits, self.places)
        if self.exact and right == 0 and self.places is None:  # zero has no significant figures
            return bool(abs(ours) <= NEGLIGIBLE)
        if self.exact and mp.isint(right) and mp.isint(ours):  # a count of 1000 is not 1001
            return bool(abs(ours - unit * mp.nint(right / unit)) <= ROUNDING * unit)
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


def decimal_places(number: Any, digits: int, places: int | None) -> int:
    """The decimal places to which a number is asked for."""
    if places is not None:
        return places
    return digits - 1 - int(mp.floor(mp.log10(abs(number)) + ROUNDING)) if number else digits


def _names(text: str) -> list[str]:
    """The names in a list, bare enough that T_W, TW and $T_{W}$ are the same."""
    bare = re.sub(r"operatorname|mathrm|[^A-Za-z\d,;]", "", in_ascii(text))
    return re.split("[,;]", bare)


def _are_numbered(names: list[str]) -> bool:
    """Whether names give their own order, as d1, d2 and beta0, beta1 do."""
    stem = names[0][:-1]
    counts = ([f"{stem}{k}" for k in range(first, first + len(names))] for first in (0, 1))
    return bool(stem) and names in counts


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


def _is_close(ours: Any, right: Any) -> bool:
    pairs = zip(ours.flat, right.flat, strict=True)
    return all(a == b or abs(a - b) <= CLOSE * abs(b) < mp.inf for a, b in pairs)


def _may_be_rounded(typed: Typed) -> bool:
    """Decimals and bare whole numbers may be. A fraction or a logarithm is meant exactly."""
    if any(not str(number.children[0]).isdigit() for number in typed.find_data("number")):
        return True
    exact_parts = {"divide", "root", "call", "constant"}
    return not any(part.data in exact_parts for part in typed.iter_subtrees())


def _size(typed: Typed) -> int:
    """How many numbers, symbols and functions were typed."""
    return len(list(typed.scan_values(lambda token: True)))


def _number(x: Any, digits: int) -> str:
    text = re.sub(r"\.0\b", "", mp.nstr(x.real, digits)).replace("+inf", "inf")
    return re.sub(r"e\+?(.+)", r" \\times 10^{\1}", text).replace("inf", r"\infty")
