"""Check each item on a page against the page's ties."""

import json
import re
from collections import Counter
from functools import cache

from glmnotes.show.tokens import MARK, RELATIONS, formulas, spelled, split, tokens

from .items import is_plain, items, quote, quotes_in, reasons
from .pages import ROOT

WORDS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
WORDS += "fifteen sixteen seventeen eighteen nineteen twenty"
ORDINALS = (
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
)
SPELLED = {word: k for words in (WORDS, ORDINALS) for k, word in enumerate(words.split())}
CITATION = re.compile(r"\[([^\[\]]+)\]\([\w./]*bibliography\.md#(\w+)\)")


@cache
def years():
    entries = (ROOT / "book/references.bib").read_text(encoding="utf-8")
    return dict(re.findall(r"@\w+\{(\w+),[^@]*?\byear *= *\{?(\d{4})", entries))


@cache
def recorded(key):
    """What another program printed, from tests/recorded/programs/FILE.json, by "FILE/name"."""
    file, _, name = key.partition("/")
    path = ROOT / "tests/recorded/programs" / f"{file}.json"
    found = json.loads(path.read_text(encoding="utf-8"))[name]
    return [str(each) for each in (found if isinstance(found, list) else [found])]


def mark_for(statuses):
    """A display is only as well checked as its weakest formula."""
    if statuses & {"not checked", "mentioned", "refuted"}:
        return "not checked"
    if "definition" in statuses or statuses == {"hypothesis"}:
        return "definition"
    return "computed" if "computed" in statuses else "proved"


class Comparison:
    """`faults` lists what is untied or wrong on a page, and `census` counts what is tied."""

    def __init__(self, sections):
        self.faults, self.census, self.used = [], Counter(), set()
        ties = [formula for section in sections for formula in section.record["formulas"]]
        typeset = [p.source for section in sections for p in section.passages if p.typeset]
        self.checked = " | ".join(" ".join(tokens(source)) for source in ties + typeset)
        self.known = {}  # a general formula, once tied, may be repeated further down the page
        for section in sections:
            self.compare(section)
        for section in sections:
            self.faults += [
                f"{section.place} ties {formula}, which the text does not say."
                for formula in section.record["formulas"]
                if formula not in self.used
            ]

    def compare(self, section):
        self.known = {f: status for f, status in self.known.items() if status != "computed"}
        self.known |= section.record["formulas"]
        self.faults += section.faults
        self.faults += [f"{section.place}: {problem}" for problem in section.record["problems"]]
        quoted = [
            (number, item.place)
            for passage in section.passages
            for item in self.items_of(passage)
            for number in self.numbers_left_in(item)
        ]
        self.compare_numbers(quoted, section)
        text = " ".join(passage.source for passage in section.passages).lower()
        for word, value in section.record["words"].items():
            if SPELLED.get(word) != float(value) or not re.search(rf"\b{word}\b", text):
                self.faults.append(f'{section.place}: the text should spell {value} as "{word}".')

    def items_of(self, passage):
        if not passage.typeset:
            for words, key in CITATION.findall(passage.source):
                if re.findall(r"\d+", words) != [years().get(key)]:
                    self.faults.append(f"{passage.place}: {words} is not the year of {key}.")
            return items(passage.source, passage.place)
        if mark := MARK.search(passage.source):
            self.census["display", mark[1]] += 1
        else:
            self.faults.append(f"{passage.place} has no mark. Show it with derive or equations.")
        return [item for note in reasons(passage.source) for item in items(note, passage.place)]

    def numbers_left_in(self, item):
        """Tie an item to a formula if it is one, and give back the numbers that it quotes."""
        if item.kind == "number":
            return [quote(item.source)]
        if item.kind == "inline":
            return [number for part in formulas(item.source) for number in self.inline(part, item)]
        if item.kind == "display":
            self.display(item)
        else:
            self.faults.append(f"{item.place}: put mathematics between dollar signs.")
        return []

    def status_of(self, formula):
        self.used.add(spelled(formula))
        return self.known.get(spelled(formula))

    def display(self, item):
        statuses = {spelled(formula): self.status_of(formula) for formula in formulas(item.source)}
        if untied := [formula for formula, status in statuses.items() if not status]:
            self.faults.append(f"{item.place}: nothing ties the display {' and '.join(untied)}")
            return
        if re.search(r"\\text\{[^{}]*\d", item.source):
            self.faults.append(f"{item.place}: a number in the words of a display is not tied.")
        status, mark = mark_for(set(statuses.values())), MARK.search(item.source)
        self.census["display", status] += 1
        if not mark or mark[1] != status:
            ending = rf"\quad{{\scriptsize\textsf{{{status}}}}}"
            self.faults.append(f"{item.place}: the display must end with {ending}")

    def inline(self, formula, item):
        if status := self.status_of(formula):
            self.census["inline", status] += 1
            return []
        sides, signs = split(formula, RELATIONS)
        found = [None if is_plain(side) else quotes_in(side) for side in sides]
        rest = [side for side, numbers in zip(sides, found, strict=True) if numbers is None]
        only_quotes = not signs or len(rest) == 1 < len(sides) or not rest
        if only_quotes and set(signs) <= {"=", r"\approx"} and all(map(self.is_phrase, rest)):
            return [number for numbers in found for number in numbers or []]
        self.faults.append(f"{item.place}: nothing ties the formula {spelled(formula)}")
        return []

    def is_phrase(self, side):
        """Is it plain, or a part of some formula that is tied on this page, such as y - mu?"""
        whole = r"(?<![\d.] )(?<![_^] )(?<!\S){}(?!\S)(?! [\d_']| \. \d)"
        return is_plain(side) or re.search(whole.format(re.escape(" ".join(side))), self.checked)

    def compare_numbers(self, quoted, section):
        values = []
        for kind, _, value in (entry.partition(" ") for entry in section.record["numbers"]):
            values += [
                (kind, each) for each in (recorded(value) if kind == "recorded" else [value])
            ]
        for k, (number, place) in enumerate(quoted):
            if k < len(values) and number.agrees_with(values[k][1]):
                self.census["number", values[k][0]] += 1
                continue
            has = f"is {values[k][1]}" if k < len(values) else "is missing"
            rest = ", ".join(later.shown for later, _ in quoted[k:])
            self.faults.append(
                f"{place}: the text says {number.shown}, but value {k + 1} of {section.place} "
                f"{has}. From here on the text quotes: {rest}"
            )
            return
        if extra := [value for _, value in values[len(quoted) :]]:
            self.faults.append(f"{section.place} has values that the text does not quote: {extra}")
