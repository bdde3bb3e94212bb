"""Split a formula into its response and its terms.

formulaic finds the tokens and expands the operators, such as a * b to a + b + a:b. It sees only
placeholders, so no column's name can confuse it. What it would read otherwise than R and
statsmodels do is refused here.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import formulaic
from formulaic.errors import FormulaicError
from formulaic.parser.algos.tokenize import tokenize

from .expressions import BACKTICKS, Expression, split_at_quotes

#: The expressions that a term multiplies together. The intercept has none.
Term = tuple[Expression, ...]

POWERS = ("**", "^")
SIGNS = ("+", "-")
OPERATORS = (*POWERS, *SIGNS, "*", ":", "/", "~", "(", ")")


@dataclass(frozen=True)
class Token:
    """An operator, a number or an operand, and where it stands in the formula."""

    text: str
    is_operand: bool
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_number(self) -> bool:
        return not self.is_operand and self.text not in OPERATORS


def parse(
    formula: str, columns: Sequence[str], expression: Callable[[str], Expression]
) -> tuple[Expression, list[Term]]:
    """The response, and the terms in order of degree. `expression` reads each operand."""
    tokens = list(_tokens(formula))
    _check_gaps(formula, tokens)
    tildes = [k for k, token in enumerate(tokens) if token.text == "~"]
    if tildes != [1] or not tokens[0].is_operand:
        raise ValueError(
            "The formula needs one response, as in 'y ~ x'. Arithmetic left of ~ goes inside "
            "I(), as in 'I(after - before) ~ x'. Counts of successes take trials=."
        )
    if len(tokens) == 2:
        raise ValueError("The formula has nothing right of ~. For an intercept alone, write 1.")
    _check_numbers(tokens[1:])
    response = expression(tokens[0].text)

    placeholders: dict[Expression, str] = {}

    def placeholder(text: str) -> str:
        return placeholders.setdefault(expression(text), f"v{len(placeholders)}")

    words = []
    for token in tokens[2:]:
        if token.text == ".":
            others = [name for name in columns if name not in response.columns.values()]
            words.append("(" + " + ".join(placeholder(f"`{name}`") for name in others) + ")")
        else:
            words.append(placeholder(token.text) if token.is_operand else token.text)
    try:
        expanded = formulaic.Formula(" ".join(words))
    except (FormulaicError, TypeError):
        raise ValueError(
            f"Could not evaluate the formula {formula!r}: an operator lacks a term, or a bracket "
            "its partner."
        ) from None
    named = {name: operand for operand, name in placeholders.items()}
    terms = [tuple(named[f.expr] for f in term.factors if f.expr != "1") for term in expanded]
    if (response,) in terms:
        raise ValueError(f"{response.label} is the response, so remove it from the right of ~.")
    return response, terms


def _tokens(formula: str) -> Iterator[Token]:
    """The tokens, with a chain of calls such as x.abs().clip(1) as one operand."""
    # Quoted text may hold any character, so the tokenizer sees a name of that length in its place.
    masked = "".join(
        "_" * len(text) if quoted else text for text, quoted in split_at_quotes(formula)
    )
    if "%in%" in masked:
        raise ValueError("In place of a %in% b, write a:b.")
    try:
        found = list(tokenize(masked))
    except FormulaicError:
        raise ValueError(
            f"Could not evaluate the formula {formula!r}: a bracket is not closed, or a name "
            f"holds a sign such as %. {BACKTICKS}"
        ) from None
    operand = None
    for token in found:
        start, end = token.source_start, token.source_end + 1
        end += masked[start] == "{"  # the tokenizer leaves out the closing brace
        if operand and start == operand.end and token.token.startswith("."):
            operand = Token(formula[operand.start : end], True, operand.start)
            continue
        if operand:
            yield operand
        operand = None
        if token.kind.value in ("name", "python") or token.token == ".":
            operand = Token(formula[start:end], True, start)
        elif token.kind.value == "value":
            yield Token(token.token, False, start)
        else:
            yield from _operators(formula[start:end], start)
    if operand:
        yield operand


def _operators(run: str, start: int) -> Iterator[Token]:
    """The operators in a run of signs, such as "~ -"."""
    if "|" in run:
        raise ValueError("The formula must have one part: '|' has no meaning in a GLM.")
    rest = "".join(run.split())
    while rest:
        operator = next((known for known in OPERATORS if rest.startswith(known)), None)
        if operator is None:
            raise ValueError(
                f"{run.strip()!r} is not an operator of a formula. Put a calculation inside I(), "
                f"as in I(x > 0). {BACKTICKS}"
            )
        yield Token(operator, False, start)
        rest = rest.removeprefix(operator)


def _check_gaps(formula: str, tokens: list[Token]) -> None:
    """Refuse two operands with no operator between them: most often, a name with a space."""
    for k, (left, right) in enumerate(pairwise(tokens)):
        if left.text in OPERATORS or right.text in OPERATORS and right.text != "(":
            continue
        end = right.end
        for token in tokens[k + 2 :]:
            if token.text in OPERATORS and token.text not in "()":
                break
            end = token.end
        name = formula[left.start : end]
        raise ValueError(
            f"Write `{name}` in backticks if it is one column, or else put + between its terms."
        )


def _check_numbers(tokens: list[Token]) -> None:
    """Allow a number only as the intercept or as the order of interactions.

    Anywhere else, as in x**2, 1/x or (x - 1), the writer means arithmetic and would not get it.
    """
    texts = [token.text for token in tokens] + ["+"]
    for k, token in enumerate(tokens):
        if not token.is_number:
            continue
        before, after = texts[k - 1], texts[k + 1]
        if before in POWERS:
            allowed = token.text.isdigit() and int(token.text) > 0 and texts[k - 2] in (")", ".")
        else:
            in_brackets = texts[:k].count("(") > texts[:k].count(")")
            alone = before in (*SIGNS, "~") and after in SIGNS
            allowed = token.text in ("0", "1") and alone and not in_brackets
        if not allowed:
            raise ValueError(
                f"The number {token.text} does no arithmetic where it stands in the formula. Put "
                "the calculation inside I(), as in I(x**2). To remove the intercept, begin with "
                f"'0 +'. {BACKTICKS}"
            )
