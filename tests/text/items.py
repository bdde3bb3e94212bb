"""Find the displays, the inline formulas and the numbers in a passage."""

import re
from dataclasses import dataclass

from glmnotes.show.prove.matrices import is_matrix
from glmnotes.show.reading import read
from glmnotes.show.tokens import IDENTITY, TRANSPOSE, group_end, name_end, split, tokens

STORAGE_ERROR = 1e-6  # a tie cell keeps seven significant digits
CONTEXT = 40  # characters to quote on each side of a fault

# Directives that hold no prose of the page's own. Any fence that is no directive holds code.
OPAQUE = {"eval-rst", "include", "bibliography"}
FENCE = re.compile(r"\s*(`{3,}|:{3,})(?:\{([\w:-]+)\})?(.*)")
NOT_PROSE = re.compile(
    r"""(?:\{[\w:]+\})?(`+).*?\1  # code, and references
    | \[[^\[\]]+\]\([\w./]*bibliography\.md\#\w+\)  # a citation
    | (?<=\])\([^()\s]+\) | <?https?://\S+  # the address of a link
    | ^\([\w-]+\)=$ | (?<=\$\$)\ \([\w-]+\)  # labels
    | ^\s*\d+\.(?=\ )  # the number of an item in a list
    | \b(?:[Hh]ypothes[ie]s|[Cc]hapters?|[Ss]ections?|[Pp]ages?)\s\d[\d.]*(?:(?:,\s|\sand\s|–)\d+)*
    """,
    re.VERBOSE | re.MULTILINE,
)
ITEM = re.compile(
    r"""\$\$(?P<display>.*?)\$\$
    | (?<!\\)\$(?P<inline>[^$]+)\$
    | (?P<bare>\\\[|\\\(|\\begin\{)
    | (?P<number>(?:(?<![\w)])[−-]|\bminus\s)?(?<![A-Za-z_\d])\d+(?:,\d{3})*(?:\.\d+)*
        (?:e[−-]?\d+|/\d+)?%?)
    """,
    re.VERBOSE | re.DOTALL,
)
DECIMAL = re.compile(r"(-?\d+(?:\.(\d+))?)(?:e(-?\d+))?(%)?")


@dataclass(frozen=True)
class Item:
    kind: str  # display, inline, number, or bare for TeX outside dollar signs
    source: str
    place: str


@dataclass(frozen=True)
class Quote:
    """A number as the text shows it, and how far the value behind it may be from that."""

    shown: str
    value: float | None  # None for a version, such as 4.5.3
    rounding: float = 0.0

    def agrees_with(self, stored):
        if self.value is None or stored.count(".") > 1:
            return self.shown == stored
        error = abs(self.value - float(stored))
        return self.value == float(stored) or error < self.rounding + STORAGE_ERROR * abs(
            self.value
        )


def prose_of(markdown):
    """The text, with code, options and addresses blanked out."""
    lines, fences = [], []
    for line in markdown.splitlines():
        fence, in_code = FENCE.fullmatch(line), bool(fences) and fences[-1][1]
        if fence and fences and line.strip() == fences[-1][0]:
            fences.pop()
            line = ""
        elif in_code or fences and re.match(r":(?!alt:)[\w-]+:", line):
            line = ""
        elif fence:
            marker, directive, title = fence.groups()
            fences.append((marker, directive is None or directive in OPAQUE))
            line = "" if fences[-1][1] or directive in ("solution", "figure") else title
            line = r"\[" if directive == "math" else line
        lines.append(line)
    return NOT_PROSE.sub(" ", "\n".join(lines))


def items(markdown, place):
    prose = prose_of(markdown)
    for match in ITEM.finditer(prose):
        around = prose[max(0, match.start() - CONTEXT) : match.end() + CONTEXT]
        yield Item(
            match.lastgroup, match[match.lastgroup], f'{place}, "{" ".join(around.split())}"'
        )


def reasons(chain):
    """The author's notes in a derivation, as Markdown. The machine wrote the rest of each note."""
    if not chain.startswith(r"\begin{aligned}"):
        return
    for note in re.findall(r"\{\\small (.*?)\}(?= \\\\\[6pt\] | \\end\{aligned\})", chain):
        if not re.match(r"\\text\{for \}[^{}]*[<>]", note):
            pieces = re.split(r"\\text\{([^{}]*)\}", note.partition(r"\text{, given }")[0])
            yield "".join(f"${p}$" if p and k % 2 == 0 else p for k, p in enumerate(pieces))


def quote(shown):
    """A number in prose: -3.6, 16,949, 95%, 1e-8, 3/2 or 4.5.3."""
    plain = re.sub(r"−|minus\s", "-", shown).replace(",", "")
    if "/" in plain:
        top, bottom = plain.split("/")
        return Quote(shown, float(top) / float(bottom.rstrip("%")))
    if not (match := DECIMAL.fullmatch(plain)):
        return Quote(shown, None)
    digits, decimals, exponent, percent = match.groups()
    unit = 10.0 ** int(exponent or 0) / (100 if percent else 1)
    return Quote(shown, float(digits) * unit, unit / 10 ** len(decimals or "") / 2)


def quotes_in(side):
    """The numbers in one side of a formula, or None if it holds anything else."""
    if side[:1] in (("(",), ("[",)) and group_end(side, 0) == len(side):
        side = side[1:-1]
    found = []
    for entry in split(side, {","})[0]:
        text = "".join(entry).removeprefix(r"\pm").removeprefix("+").replace(r"\%", "%")
        text = re.sub(r"\\cdot10\^\{?(-?\d+)\}?$", r"e\1", text)
        if DECIMAL.fullmatch(text):
            found.append(quote(text))
            continue
        try:
            value = read(entry, {})
            found += [Quote(text, float(x)) for x in (value if is_matrix(value) else [value])]
        except (ValueError, TypeError):
            return None
    return found


def is_plain(side):
    """Is it only names, set side by side, as in X^T W X or E[J]? Then it asserts nothing."""
    harmless = [("^", TRANSPOSE), tokens("^{-1}"), (IDENTITY,)]
    harmless += zip(["(", ")", "[", "]", ",", ";", r"\dots", r"\cdot", r"\mid", r"\nabla"])
    harmless += zip([r"\lvert", r"\rvert", r"\lVert", r"\rVert"])
    place = 0
    while place < len(side):
        skipped = [len(part) for part in harmless if side[place : place + len(part)] == part]
        end = max(name_end(side, place), place + max(skipped, default=0))
        if end == place:
            return False
        place = end
    return True
