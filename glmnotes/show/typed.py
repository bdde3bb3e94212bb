r"""Read mathematics as a student types it. The text is parsed, and never run.

>>> typed = read("2μ^2/(1 + ln y)", {"mu": r"\mu", "y": "y"})
>>> print(as_tex(typed, {"mu": r"\mu", "y": "y"}))
\frac{2\,{\mu}^{2}}{1 + \log y}
>>> float(evaluate(typed, {"mu": 3, "y": 1}))
18.0
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, TypeAlias

import mpmath
import numpy as np
from lark import Lark, Token, Tree, UnexpectedToken

Typed: TypeAlias = Tree[Token]

LARGEST_VALUE = 10**1000
LARGEST_ARGUMENT = 10**6  # of an exponent or a function that grows like one: beyond it they crawl
LONGEST_GROUP = 12  # tokens in a forgotten pair of brackets: enough for a long denominator

# So many digits that two forms of a formula agree even where one of them cancels badly.
mp = mpmath.mp.clone()
mp.dps = 200

FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "abs": abs,
    "arccos": mp.acos,
    "arcsin": mp.asin,
    "arctan": mp.atan,
    "cos": mp.cos,
    "cosh": mp.cosh,
    "erf": mp.erf,
    "exp": mp.exp,
    "expit": mp.sigmoid,
    "factorial": mp.factorial,
    "gamma": mp.gamma,
    "log": mp.log,
    "logit": lambda p: mp.log(p / (1 - p)),
    "sec": mp.sec,
    "sin": mp.sin,
    "sinh": mp.sinh,
    "sqrt": mp.sqrt,
    "tan": mp.tan,
    "tanh": mp.tanh,
}
TAME_FUNCTIONS = {"abs", "arctan", "log", "logit", "sqrt"}  # quick whatever their argument
LIST_FUNCTIONS: dict[str, Callable[[Any], Any]] = {"diag": np.diag, "max": max, "min": min}
CONSTANTS = {"e": (mp.e, "e"), "pi": (mp.pi, r"\pi"), "inf": (mp.inf, r"\infty")}
SYNONYMS = {
    "acos": "arccos",
    "asin": "arcsin",
    "atan": "arctan",
    "infinity": "inf",
    "infty": "inf",
    "ln": "log",
    "oo": "inf",
}
SAME_LETTER = [{"epsilon", "varepsilon", "eps"}, {"phi", "varphi"}]
# Never split into single letters, so that an "eta" which is not wanted is not read as e t a.
GREEK = "alpha|beta|delta|eta|kappa|lambda|mu|phi|rho|sigma|tau|theta"

_RAISED = "[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+"
_FRACTION_SIGN = "[¼-¾⅐-⅞]"
_TEX_FRACTION = r"\\[dt]?frac\s*"
_TEX_BRACED = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_TEX_UNBRACED = r"\\[A-Za-z]+|\w"  # without braces, TeX takes one command or one character
# Each has two usual meanings, so its writer is asked to choose.
_AMBIGUOUS = {
    rf"(?<![\w.^])\d+(\s|\\[,;! ])*{_TEX_FRACTION}(\{{\d+\}}|\d)\s*(\{{\d+\}}|\d)": (
        "Put + or * between a whole number and a fraction."
    ),
    rf"\d{_RAISED}√": "That could be a power or a root. Put * before the root.",
    r"log(2|10)\(": "For a logarithm to base 2, write log(x)/log(2). For a product, put in a *.",
}
# These come first, while a raised digit, a fraction or a Greek letter is still one character.
_CHARACTER_REWRITES = [
    (_RAISED, r"^(\g<0>)"),
    (rf"(?<![\w)\]}}])\^\(({_RAISED})\)√", r"\\sqrt[\1]"),  # ⁴√, with nothing before it to raise
    (r"∛", r"\\sqrt[3]"),
    (r"∜", r"\\sqrt[4]"),
    (r"ᵀ", "^T"),
    (r"[₀-₉ᵢ]+", r"_\g<0>"),
    (rf"(?<=\d)\s*({_FRACTION_SIGN})", r" \1 "),  # 3½ is 3 1/2
    (rf"(?<!\d ){_FRACTION_SIGN}", r"(\g<0>)"),
    (rf"({_TEX_FRACTION})({_TEX_UNBRACED})", r"\1{\2}"),
    (rf"({_TEX_FRACTION}{_TEX_BRACED})\s*({_TEX_UNBRACED})", r"\1{\2}"),
]
_ACCENT = r"\\(hat|bar|tilde)\s*(?:\{\\?([A-Za-z]+)\}|\\([A-Za-z]+)|([A-Za-z]))"
_REWRITES = [
    (_ACCENT, r"\2\3\4\1"),
    ("\N{COMBINING CIRCUMFLEX ACCENT}", "hat"),
    ("\N{COMBINING MACRON}", "bar"),
    ("\N{COMBINING TILDE}", "tilde"),
    (r"\\begin\{[pb]?matrix\}", "("),
    (r"\\end\{[pb]?matrix\}", ")"),
    (r"\\\\", ";"),
    (r"&", ","),
    (r"\*\*", "^"),
    (r"√", " sqrt "),
    (r"\\sqrt\s*(?=\[)|sqrt\s*(?=\[\d\][({])", "√"),  # from here on, √ is a root with an index
    (r"\\cdot|\\times|[×·⋅∗]", "*"),
    (r"\\left|\\right|\\[,;! ]|\\|\$", " "),
    (r"[−–]", "-"),
    (r"[÷⁄]", "/"),
    (r"[′’]", "'"),
    (r"∞", " inf "),
    (r"lamda", "lambda"),
    (r"_\{(\w+)\}", r"_\1"),
    (r"\|([^|]+)\|", r"(abs(\1))"),
    (r"(?<=\()\s+|\s+(?=\))", ""),
    (r"(?<=[)\]])\s*(\^\s*(T\b|\(T\)|\{T\})|')", "ᵀ"),
]
_PUNCTUATION = {
    **dict.fromkeys("([{", "_OPEN"),
    **dict.fromkeys(")]}", "_CLOSE"),
    "+": "_PLUS",
    "-": "_MINUS",
    "*": "_TIMES",
    "/": "_OVER",
    "^": "_POWER",
    "!": "_FACTORIAL",
    "%": "_PERCENT",
    ",": "_COMMA",
    ";": "_SEMICOLON",
    "ᵀ": "_TRANSPOSE",
    "√": "_ROOT",
}
# A product needs no sign unless a numeral comes second: "2x" is one, "x2" and "2 3" are not.
_GRAMMAR = """
?start: rows
?rows: row | row (_SEMICOLON row)+ -> stack
?row: sum | sum (_COMMA sum)+ -> stack
?sum: product | sum _PLUS product -> add | sum _MINUS product -> subtract
?product: signed
    | product _TIMES signed -> multiply
    | product factor -> multiply
    | product _OVER signed -> divide
?signed: factor | numeral | _MINUS signed -> negate | _PLUS signed
?numeral: number | number _POWER signed -> power
?factor: plain | bracketed | bracketed _POWER signed -> power
?plain: word
    | word _POWER signed -> power
    | FUNCTION (plain | numeral | applied) -> call
    | _ROOT group (plain | numeral) -> root
?applied: FUNCTION group -> call
?number: NUMBER -> number | number _FACTORIAL -> factorial | number _PERCENT -> percent
?word: SYMBOL -> symbol | CONSTANT -> constant | word _FACTORIAL -> factorial
?bracketed: group
    | applied
    | _FRAC group group -> divide
    | _ROOT group group -> root
    | bracketed _FACTORIAL -> factorial
    | bracketed _TRANSPOSE -> transpose
?group: _OPEN rows _CLOSE
%declare NUMBER SYMBOL CONSTANT FUNCTION _FRAC _OPEN _CLOSE _PLUS _MINUS _TIMES _OVER _POWER
%declare _FACTORIAL _PERCENT _COMMA _SEMICOLON _TRANSPOSE _ROOT
"""


class Unreadable(ValueError):
    """The text is not mathematics that can be checked. The message says why, to its writer."""


class NoValue(Unreadable):
    """The text divides by zero, or reaches a number too large to work with."""


def read(text: str, symbols: Collection[str]) -> Typed:
    """Parse text that may use the named symbols, or raise `Unreadable`."""
    for pattern, advice in _AMBIGUOUS.items():
        if re.search(pattern, text):
            raise Unreadable(advice)
    return _parsed(list(_tokens(in_ascii(text), symbols)))


def regroupings(text: str, symbols: Collection[str]) -> Iterator[Typed]:
    """What text might mean with one more pair of brackets, opened after /, ^ or a function."""
    tokens = list(_tokens(in_ascii(text), symbols))
    opening, closing = Token("_OPEN", "("), Token("_CLOSE", ")")
    for start, before in enumerate(tokens, start=1):
        if before.type in {"_OVER", "_POWER", "FUNCTION"}:
            for end in range(start + 2, min(start + LONGEST_GROUP, len(tokens)) + 1):
                with suppress(Unreadable):
                    yield _parsed(
                        [*tokens[:start], opening, *tokens[start:end], closing, *tokens[end:]]
                    )


def _parsed(tokens: list[Token]) -> Typed:
    kinds = [token.type for token in tokens]
    if not tokens:
        raise Unreadable("Type an answer first.")
    if kinds.count("_OPEN") != kinds.count("_CLOSE"):
        raise Unreadable("The brackets do not pair up.")
    parser = _parser().parse_interactive()
    try:
        for token in tokens:
            parser.feed_token(token)
        return parser.feed_eof()  # type: ignore[no-untyped-call]
    except UnexpectedToken as error:
        if error.token.type == "$END":
            raise Unreadable("Something is missing at the end.") from None
        raise Unreadable(f"Something is missing before “{error.token}”.") from None


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def in_ascii(text: str) -> str:
    """Spell out Greek letters, raised and lowered digits, and the commonest TeX."""
    for pattern, replacement in _CHARACTER_REWRITES:
        text = re.sub(pattern, replacement, text)
    text = re.sub("[Α-ω]", _greek_name, unicodedata.normalize("NFKD", text))
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text


def _greek_name(letter: re.Match[str]) -> str:
    name = unicodedata.name(letter[0], "unknown").split()[-1]
    return name.title() if letter[0].isupper() else name.lower()


def _spellings(symbol: str) -> set[str]:
    """The ways to type a symbol: beta_1 or beta1, xbar or x_bar, V(mu) or V."""
    name = symbol.partition("(")[0]
    joined = name.replace("_", "")
    parted = re.sub(r"(?<=[A-Za-z])(?=(\d+|hat|bar|tilde)$)", "_", joined)
    return {symbol, name, joined, parted}.union(*(ways for ways in SAME_LETTER if name in ways))


def _tokens(text: str, symbols: Collection[str]) -> Iterator[Token]:
    """Cut text into tokens. A run of letters, such as "kmu", splits at the longest known word."""
    words = {name: Token("FUNCTION", name) for name in [*FUNCTIONS, *LIST_FUNCTIONS]}
    words |= {name: Token("CONSTANT", name) for name in CONSTANTS}
    words |= {synonym: words[name] for synonym, name in SYNONYMS.items()}
    words |= {name.title(): token for name, token in words.items()}
    words |= dict.fromkeys(["frac", "dfrac", "tfrac"], Token("_FRAC", "frac"))
    words |= {way: Token("SYMBOL", name) for name in symbols for way in _spellings(name)}
    if not any(name.endswith("_i") for name in symbols):  # a formula for one row may name the row
        words |= {f"{way}_i": token for way, token in words.items() if token.type == "SYMBOL"}
    words |= {name: Token("SYMBOL", name) for name in symbols}
    known = sorted([*words, *GREEK.split("|")], key=len, reverse=True)
    number = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
    mixed = rf"(?P<whole>\d+)\s+(?P<above>\d+)/(?P<below>{number})"
    pattern = rf"{mixed}|(?P<number>{number})|{'|'.join(map(re.escape, known))}|[A-Za-z_]\w*|\S"
    for match in re.finditer(pattern, text, re.ASCII):
        piece = match[0]
        if match["whole"]:
            yield from _tokens(_mixed_number(match), symbols)
        elif match["number"]:
            yield Token("NUMBER", piece)
        elif piece in words:
            yield words[piece]
        elif piece in _PUNCTUATION:
            yield Token(_PUNCTUATION[piece], piece)
        elif piece[0].isalpha() or piece[0] == "_":
            wanted = f"in terms of {', '.join(symbols)}" if symbols else "in numbers"
            raise Unreadable(f"“{piece}” has no value here. Work the answer out {wanted}.")
        else:
            raise Unreadable(f"The sign “{piece}” has no meaning here.")


def _mixed_number(match: re.Match[str]) -> str:
    """Write 3 1/2 as a sum, unless a neighbour could claim a part of it, as in x^3 1/2."""
    whole, above, below = match.group("whole", "above", "below")
    proper = below.isdigit() and int(above) < int(below)
    claimed_before = re.search(r"([/^][-+\s]*|\d\s+)$", match.string[: match.start()])
    claimed_after = re.match(r"\s*[!^]", match.string[match.end() :])
    if not proper or claimed_before or claimed_after:
        raise Unreadable(f"“{match[0]}” is unclear here. Use brackets, and put in + or *.")
    return f"({whole} + {above}/{below})"


def evaluate(typed: Any, point: Mapping[str, Any]) -> Any:
    """The value at a point: an mpmath number, or an array of them."""
    match typed.data, typed.children:
        case "number", [digits]:
            value = mp.mpf(f"0{digits}")  # mpmath cannot read ".0"
        case "symbol", [name]:
            value = mp.mpmathify(point[name])
        case "constant", [name]:
            value = +CONSTANTS[name][0]
        case "call", [name, argument]:
            value = _call(name, evaluate(argument, point))
        case operation, parts:
            try:
                value = _operate(operation, [evaluate(part, point) for part in parts])
            except ZeroDivisionError:
                raise NoValue("That divides by zero.") from None
    if not np.shape(value) and LARGEST_VALUE < abs(value) < mp.inf:
        raise NoValue("That is too large to work with.")
    return value


def _call(name: str, argument: Any) -> Any:
    if name in LIST_FUNCTIONS:
        if np.ndim(argument) != 1 or any(entry.imag for entry in argument):
            raise Unreadable(f"{name} takes a list of real numbers, as in {name}(1, 2).")
        return LIST_FUNCTIONS[name](np.array([entry.real for entry in argument])) * mp.one
    if np.shape(argument):
        raise Unreadable(f"{name} takes one number.")
    if name not in TAME_FUNCTIONS and abs(argument) > LARGEST_ARGUMENT:
        raise NoValue("That is too large to work with.")
    try:
        return FUNCTIONS[name](argument)
    except (ValueError, ZeroDivisionError):
        raise NoValue(f"{name} has no value there.") from None


def _operate(operation: str, values: list[Any]) -> Any:
    shapes = [np.shape(value) for value in values]
    match operation, values:
        case "stack", _:
            if len(set(shapes)) > 1 or len(shapes[0]) > 1:
                raise Unreadable("The rows of a matrix must have the same length.")
            return np.array(values, dtype=object)
        case "transpose", [a]:
            return a.T if shapes[0] else a
        case "negate", [a]:
            return -a
        case "percent", [a]:
            return a / 100
        case "factorial", [a]:
            return _call("factorial", a)
        case "add", [a, b] if shapes[0] == shapes[1]:
            return a + b
        case "subtract", [a, b] if shapes[0] == shapes[1]:
            return a - b
        case "multiply", [a, b] if not all(shapes):
            return np.multiply(a, b)
        case "divide", [a, b] if not shapes[1]:
            return a / b
        case "power", [a, b] if not any(shapes):
            if abs(b) > LARGEST_ARGUMENT or abs(mp.mag(a or 1) * b) > LARGEST_ARGUMENT**2:
                raise NoValue("That is too large to work with.")
            return a**b
        case "root", [index, a] if not any(shapes):
            if index.imag == a.imag == 0 and a.real < 0 and index.real % 2 == 1:
                return -_operate("root", [index, -a])  # the real root, where a power is complex
            return _operate("power", [a, 1 / index])
    raise Unreadable("Work out the entries of the vector or matrix.")


def as_tex(typed: Any, symbols: Mapping[str, str]) -> str:
    """Typeset what was read, in the order typed. `symbols` gives the TeX of each name."""

    def plain(part: Any) -> str:
        return as_tex(part, symbols)

    def bracketed(part: Any, loose: Collection[str]) -> str:
        return rf"\left({plain(part)}\right)" if part.data in loose else plain(part)

    sums = {"add", "subtract", "negate"}
    compound = sums | {"multiply", "divide", "power", "root", "call", "percent"}
    match typed.data, typed.children:
        case "number", [digits]:
            return re.sub(r"[eE]\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", digits)
        case "symbol", [name]:
            return symbols[name]
        case "constant", [name]:
            return CONSTANTS[name][1]
        case "call", ["sqrt", a]:
            return rf"\sqrt{{{plain(a)}}}"
        case "root", [index, a]:
            return rf"\sqrt[{{{plain(index)}}}]{{{plain(a)}}}"
        case "call", ["abs", a]:
            return rf"\left|{plain(a)}\right|"
        case "call", ["log", a] if a.data == "call":
            return rf"\log {plain(a)}"
        case "call", ["log", a]:
            return rf"\log {bracketed(a, compound)}"
        case "call", [name, a]:
            arguments = a.children if a.data == "stack" else [a]
            return rf"\operatorname{{{name}}}\left({', '.join(map(plain, arguments))}\right)"
        case "stack", rows:
            cells = (row.children if row.data == "stack" else [row] for row in rows)
            body = r" \\ ".join(" & ".join(map(plain, row)) for row in cells)
            return rf"\begin{{pmatrix}}{body}\end{{pmatrix}}"
        case "transpose", [a] if a.data == "stack" and a.children[0].data != "stack":
            return plain(a)  # a vector is set as a column already
        case "transpose", [a]:
            return rf"{{{bracketed(a, compound)}}}^{{\mathsf T}}"
        case "negate", [a]:
            return f"-{bracketed(a, sums)}"
        case "percent", [a]:
            return rf"{plain(a)}\%"
        case "factorial", [a]:
            return f"{bracketed(a, compound)}!"
        case "add", [a, b]:
            return f"{plain(a)} + {bracketed(b, sums)}"
        case "subtract", [a, b]:
            return f"{plain(a)} - {bracketed(b, sums)}"
        case "multiply", [a, b]:
            left, right = bracketed(a, {"add", "subtract"}), bracketed(b, sums)
            unclear = re.match(r"[{\d.]|\\frac", right.lstrip("{")) or a.data == "call"
            return left + (r" \cdot " if unclear else r"\,") + right
        case "divide", [a, b]:
            return rf"\frac{{{plain(a)}}}{{{plain(b)}}}"
        case _, [a, b]:
            return f"{{{bracketed(a, compound)}}}^{{{plain(b)}}}"
    raise AssertionError(typed.data)
