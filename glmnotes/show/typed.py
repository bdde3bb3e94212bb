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
from functools import cache
from typing import Any, TypeAlias

import mpmath
import numpy as np
from lark import Lark, Token, Tree, UnexpectedToken

Typed: TypeAlias = Tree[Token]

MOST_CHARACTERS = 300  # several times the longest answer, and shallow enough to recurse on
LARGEST_VALUE = 10**1000
LARGEST_ARGUMENT = 10**6  # of an exponent or a function that grows like one: beyond it they crawl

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
    (r"\\cdot|\\times|[×·⋅∗]", "*"),
    (r"\\left|\\right|\\[,;! ]|\\|\$", " "),
    (r"[−–]", "-"),
    (r"[÷⁄]", "/"),
    (r"[′’]", "'"),
    (r"√", " sqrt "),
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
}
# A product needs no sign unless a numeral comes second: "2x" is one, "x2" and "2 1/2" are not.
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
?plain: word | word _POWER signed -> power | FUNCTION (plain | numeral | applied) -> call
?applied: FUNCTION group -> call
?number: NUMBER -> number | number _FACTORIAL -> factorial | number _PERCENT -> percent
?word: SYMBOL -> symbol | CONSTANT -> constant | word _FACTORIAL -> factorial
?bracketed: group
    | applied
    | _FRAC group group -> divide
    | bracketed _FACTORIAL -> factorial
    | bracketed _TRANSPOSE -> transpose
?group: _OPEN rows _CLOSE
%declare NUMBER SYMBOL CONSTANT FUNCTION _FRAC _OPEN _CLOSE _PLUS _MINUS _TIMES _OVER _POWER
%declare _FACTORIAL _PERCENT _COMMA _SEMICOLON _TRANSPOSE
"""


class Unreadable(ValueError):
    """The text is not mathematics that can be checked. The message says why, to its writer."""


class NoValue(Unreadable):
    """The text divides by zero, or reaches a number too large to work with."""


def read(text: str, symbols: Collection[str]) -> Typed:
    """Parse text that may use the named symbols, or raise `Unreadable`."""
    if len(text) > MOST_CHARACTERS:
        raise Unreadable(f"An answer can have at most {MOST_CHARACTERS} characters.")
    tokens = list(_tokens(in_ascii(text), symbols))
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
    text = re.sub("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+", r"^(\g<0>)", text).replace("ᵀ", "^T")
    text = re.sub("[₀-₉ᵢ]+", r"_\g<0>", text)
    text = re.sub("[¼-¾⅐-⅞]", r"(\g<0>)", text)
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
    words |= {name: Token("SYMBOL", name) for name in symbols}
    known = sorted([*words, *GREEK.split("|")], key=len, reverse=True)
    number = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
    pattern = rf"(?P<number>{number})|{'|'.join(map(re.escape, known))}|[A-Za-z]\w*|\S"
    for match in re.finditer(pattern, text, re.ASCII):
        piece = match[0]
        if match["number"]:
            yield Token("NUMBER", piece)
        elif piece in words:
            yield words[piece]
        elif piece in _PUNCTUATION:
            yield Token(_PUNCTUATION[piece], piece)
        elif piece[0].isalpha():
            wanted = f"in terms of {', '.join(symbols)}" if symbols else "in numbers"
            raise Unreadable(f"“{piece}” has no value here. Work the answer out {wanted}.")
        else:
            raise Unreadable(f"The sign “{piece}” has no meaning here.")


def evaluate(typed: Any, point: Mapping[str, Any]) -> Any:
    """The value at a point: an mpmath number, or an array of them."""
    match typed.data, typed.children:
        case "number", [digits]:
            value = mp.mpf(str(digits))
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
    raise Unreadable("Work out the entries of the vector or matrix.")


def as_tex(typed: Any, symbols: Mapping[str, str]) -> str:
    """Typeset what was read, in the order typed. `symbols` gives the TeX of each name."""

    def plain(part: Any) -> str:
        return as_tex(part, symbols)

    def bracketed(part: Any, loose: Collection[str]) -> str:
        return rf"\left({plain(part)}\right)" if part.data in loose else plain(part)

    sums = {"add", "subtract", "negate"}
    compound = sums | {"multiply", "divide", "power", "call", "percent"}
    match typed.data, typed.children:
        case "number", [digits]:
            return re.sub(r"[eE]\+?(.+)", r" \\times 10^{\1}", digits)
        case "symbol", [name]:
            return symbols[name]
        case "constant", [name]:
            return CONSTANTS[name][1]
        case "call", ["sqrt", a]:
            return rf"\sqrt{{{plain(a)}}}"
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
