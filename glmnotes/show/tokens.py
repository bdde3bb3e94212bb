"""TeX as a list of tokens, with everything removed that only changes how it looks."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TypeAlias

from sympy.printing.latex import greek_letters_set

Tokens: TypeAlias = tuple[str, ...]

RELATIONS = {"=", r"\ne", "<", r"\le", ">", r"\ge", r"\approx", r"\to", r"\sim", r"\propto"}
MARK = re.compile(r"\\quad\{\\scriptsize\\textsf\{([a-z ]+)\}\}\s*$")
IDENTITY, TRANSPOSE = r"\mathbf1", r"\top"
CLOSING = {"{": "}", "(": ")", "[": "]", r"\{": r"\}", r"\lvert": r"\rvert", r"\lVert": r"\rVert"}
CLOSING[r"\begin{pmatrix}"] = r"\end{pmatrix}"

_RESPELLINGS = {
    r"\\(?:mathrm|operatorname)(?:\{(\w+)\}| (\w))": r"\\operatorname{\1\2}",
    r"\\mathsf(?: T|\{T\})": r"\\top ",
    r"\\mathbf(?: 1|\{1\})": r"\\mathbf1",
    r"\\\\\[\d+pt\]": r"\\\\",
    r"\\left\|": r"\\lvert ",
    r"\\right\|": r"\\rvert ",
    r"(?<=\d)\{,\}(?=\d)": "",
    r"\\[td]frac": r"\\frac",
    r"\\(le|ge|ne)q\b": r"\\\1",
    r"\\times\b": r"\\cdot",
    r"\\longrightarrow\b": r"\\to",
}
_TOKEN = re.compile(r"\\(?:operatorname|text|begin|end)\{[^{}]*\}|\\mathbf1|\\[a-zA-Z]+|\\.|&&|\S")
_LOOKS = re.compile(
    r"\\([,;:! ]|left|right|[bB]igg?[lr]?|(text|display)style|limits)"
    r"|\\(begin|end)\{(aligned|gathered)\}"
)
_ACCENTS = {r"\hat", r"\bar", r"\tilde", r"\check"}
_CAPITALS = {"Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega"}
_LETTERS = {f"\\{name}" for name in greek_letters_set | _CAPITALS | {"ell", "varepsilon", "varphi"}}


@cache
def tokens(source: str) -> Tokens:
    r"""Two ways to type one formula give the same tokens.

    >>> tokens(r"\tfrac12\,\bigl(x_{i}\bigr)") == tokens(r"\frac{1}{2}(x_i)")
    True
    """
    for pattern, spelling in _RESPELLINGS.items():
        source = re.sub(pattern, spelling, source)
    found: list[str] = []
    for token in _TOKEN.findall(source):
        if token == "}" and found[-2:-1] == ["{"]:  # braces round one token do nothing
            del found[-2]
        elif not _LOOKS.fullmatch(token):
            found.append(token)
    return tuple(found)


def spelled(found: Sequence[str]) -> str:
    """TeX that gives these tokens."""
    text = ""
    for token in found:
        ends_command = token[0].isalpha() and re.search(r"\\[a-zA-Z]+$", text)
        text += f" {token}" if ends_command else token
    return text


def outermost(found: Sequence[str]) -> list[int]:
    """The places of the tokens that are inside no brackets."""
    places, depth = [], 0
    for place, token in enumerate(found):
        depth -= token in CLOSING.values()
        if depth == 0:
            places.append(place)
        depth += token in CLOSING
    return places


def split(found: Tokens, at: set[str]) -> tuple[list[Tokens], list[str]]:
    """The pieces between some tokens that are outside all brackets, and those tokens."""
    cuts = [place for place in outermost(found) if found[place] in at]
    spans = zip([-1, *cuts], [*cuts, len(found)], strict=True)
    return [found[start + 1 : end] for start, end in spans], [found[cut] for cut in cuts]


def formulas(source: str) -> list[Tokens]:
    r"""The separate formulas of a display, without its words, layout, punctuation or mark.

    >>> [spelled(f) for f in formulas(r"a &= b \\ &= c, \qquad \text{and } d > 0.")]
    ['a=b=c', 'd>0']
    """
    found = tokens(MARK.sub("", source))
    outside, pieces = set(outermost(found)), [list[str]()]
    for place, token in enumerate(found):
        following = next((later for later in found[place + 1 :] if later != "&"), "")
        if place not in outside:
            pieces[-1].append(token)
        elif token == "&" or token == "\\\\" and following in RELATIONS | {"+", "-"}:
            continue  # the formula goes on
        elif token in ("\\\\", "&&", r"\quad", r"\qquad") or token.startswith(r"\text{"):
            pieces.append([])
        else:
            pieces[-1].append(token)
    for piece in pieces:
        while piece and piece[-1] in ",.;":
            piece.pop()
    return [tuple(piece) for piece in pieces if piece]


def group_end(found: Sequence[str], start: int) -> int:
    """Where the token at `start` ends, with all that it encloses if it opens a bracket."""
    if start >= len(found):
        raise ValueError(f"The formula {spelled(found)} ends too soon.")
    if found[start] not in CLOSING:
        return start + 1
    closing = outermost(found[start:])[1:2]
    if not closing or found[start + closing[0]] != CLOSING[found[start]]:
        raise ValueError(f"A bracket is not closed in {spelled(found)}.")
    return start + closing[0] + 1


def name_end(found: Sequence[str], start: int = 0) -> int:
    """Where a letter ends, with its accents, subscript and primes. `start` if none is there."""
    place = start
    while place < len(found) and found[place] in _ACCENTS:
        place += 1
    letter = found[place] if place < len(found) else ""
    worded = re.fullmatch(r"[a-zA-Z]|\\(operatorname|text)\{[a-zA-Z ]+\}", letter)
    if not (worded or letter in _LETTERS or tuple(found[place : place + 2]) == (IDENTITY, "_")):
        return start
    place += 1
    while True:
        if tuple(found[place : place + 2]) == ("^", "*"):
            place += 2
        elif tuple(found[place : place + 1]) == ("_",):
            place = group_end(found, place + 1)
        elif tuple(found[place : place + 1]) == ("'",):
            place += 1
        else:
            return place


def is_name(found: Tokens) -> bool:
    r"""Is it only a name, such as \hat\beta_j or V(\mu)? A name asserts nothing by its form.

    >>> [is_name(tokens(label)) for label in (r"V'(\mu_i)", r"I^{-1}U", "q(d + v)")]
    [True, False, False]
    """
    end = name_end(found)
    if end in (0, len(found)):
        return end > 0
    known_function = found[0] in (r"\Gamma", r"\psi") or found[0].startswith(r"\operatorname")
    if known_function or found[end] != "(" or group_end(found, end) != len(found):
        return False
    arguments = split(found[end + 1 : -1], {",", ";"})[0]
    return all(is_name(argument) or argument == ("0",) for argument in arguments)
