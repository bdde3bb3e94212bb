"""Plant one fault at a time in the book's text, and count how many the text test catches.

    python benchmarks/mutations.py [--missed]

The faults are placed by patterns of this script's own, so that it can find what the test skips.
A second run makes each change to a formula in its tie cell as well, as a careless author would.
"""

import json
import random
import re
import signal
import sys
import warnings
from collections import Counter
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from io import StringIO
from pathlib import Path

from tqdm import tqdm

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from text.compare import Comparison
from text.pages import PAGES, sections

from glmnotes.show import figures, sliders
from glmnotes.show.ties import Ties

DISPLAY = re.compile(r"\$\$.*?\$\$", re.DOTALL)
INLINE = re.compile(r"\$[^$]+\$")
CODE = re.compile(
    r"^```(?!\{)\w+\n.*?^```|^:(?!alt).*?$|`[^`\n]+`|\]\(.*?\)", re.DOTALL | re.MULTILINE
)
LAYOUT = re.compile(r"\[\d+pt\]|\\(text\w*|begin|end|operatorname)\{.*?\}|\\math\w+ \w|\(eq-.*?\)")
SUBSCRIPT = re.compile(r"_\d|_\{.*?\}|\^\{-1\}")
SWAPS = {"+": "-", "-": "+", "<": ">", ">": "<", r"\le": r"\ge", r"\ge": r"\le"}
SWAPS |= {r"\mu": r"\eta", r"\eta": r"\mu", r"\phi": "w", "J": "I", "I": "J", "y": "x", "U": "d"}
SPOILABLE = re.compile(r"\\[a-zA-Z]+|.")
DRAW = random.Random(0)
PATIENCE = 3  # seconds for one spoiled tie: a high power of a general matrix can take hours


def hidden(text, *patterns):
    """The text with each match blanked, so that places in it stay the same."""
    for pattern in patterns:
        text = pattern.sub(lambda match: " " * len(match[0]), text)
    return text


def other_digit(digit):
    return DRAW.choice([other for other in "0123456789" if other != digit])


def formula_faults(source, start=0, end=None):
    """Each change of one sign, digit or common letter, as (start, end, new text)."""
    for token in SPOILABLE.finditer(hidden(source, LAYOUT), start, end or len(source)):
        if token[0] in SWAPS or token[0].isdigit():
            new = other_digit(token[0]) if token[0].isdigit() else f" {SWAPS[token[0]]} "
            yield *token.span(), new


def faults(markdown):
    """Every fault to plant in a passage, with its kind."""
    text = hidden(markdown, CODE)
    for display in DISPLAY.finditer(text):
        if "not checked" not in display[0]:
            yield from (("checked display", *f) for f in formula_faults(text, *display.span()))
    text = hidden(text, DISPLAY, LAYOUT, SUBSCRIPT, re.compile(r"^\s*\d+\. ", re.MULTILINE))
    for inline in INLINE.finditer(text):
        for sign in re.compile("[-+<>]").finditer(text, *inline.span()):
            yield "sign in an inline formula", *sign.span(), SWAPS[sign[0]]
    for number in re.finditer(r"(?<![A-Za-z\d])\d[\d,]*(\.\d+)?", text):
        place = DRAW.choice([k for k in range(*number.span()) if text[k].isdigit()])
        yield "number", place, place + 1, other_digit(text[place])


def plant_in_text(path, planted, missed):
    page = sections(path)
    for section in page:
        for k, passage in enumerate(list(section.passages)):
            for kind, start, end, new in [] if passage.typeset else faults(passage.source):
                source = passage.source[:start] + new + passage.source[end:]
                section.passages[k] = replace(passage, source=source)
                planted[kind] += 1
                if not Comparison(page).faults:
                    missed.append((kind, path.stem, source[max(0, start - 30) : end + 30]))
            section.passages[k] = passage


class Undecided(BaseException):
    """The checker ran out of time. A tie would record an ordinary exception as a fault found."""


def give_up(*_):
    raise Undecided


def plant_in_ties(path, planted, missed):
    """Run the page, and have each tie also try one spoiled copy of each of its formulas."""
    kind, check = "formula, in the text and in its tie", Ties._check

    def also_spoiled(text, sources, *rest):
        check(text, sources, *rest)
        for source in sources:
            if choices := list(formula_faults(source)):
                start, end, new = DRAW.choice(choices)
                trial, spoiled = Ties(), source[:start] + new + source[end:]
                trial.names = text.names
                signal.signal(signal.SIGALRM, give_up)
                signal.alarm(PATIENCE)
                with suppress(Undecided):  # which counts as a miss
                    check(trial, [spoiled], *rest)
                signal.alarm(0)
                planted[kind] += 1
                if not trial.record["problems"]:
                    missed.append((kind, path.stem, spoiled))

    Ties._check, namespace = also_spoiled, {"display": print}
    with warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()):
        for cell in json.loads(path.read_text(encoding="utf-8"))["cells"]:
            if cell["cell_type"] == "code":
                exec("".join(cell["source"]), namespace)
    Ties._check = check


def main():
    figures.figure = sliders.slider = lambda *shown, **words: None
    planted, missed, census = Counter(), [], Counter()
    for path in tqdm(PAGES, leave=False):
        comparison = Comparison(sections(path))
        if comparison.faults:
            sys.exit(f"{path.name} fails the text test as it stands.")
        census += comparison.census
        plant_in_text(path, planted, missed)
        if path.suffix == ".ipynb":
            plant_in_ties(path, planted, missed)
    for (kind, status), count in sorted(census.items()):
        print(f"{kind}, {status}: {count}")
    for kind, count in planted.items():
        caught = count - sum(each[0] == kind for each in missed)
        print(f"{kind}: caught {caught} of {count} ({caught / count:.1%})")
    if "--missed" in sys.argv:
        print(*missed, sep="\n")


if __name__ == "__main__":
    main()
