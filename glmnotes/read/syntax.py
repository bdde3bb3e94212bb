"""Split a formula into its response and its terms.

An operand is whatever stands between two operators. formulaic expands the operators, such as
a * b to a + b + a:b. It sees only placeholders, so no column's name can confuse it. What it would
read otherwise than R and statsmodels do is refused here.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import formulaic
from formulaic.errors import FormulaicError

from .expressions import BACKTICKS, Expression, split_at_quotes

#: The expressions that a term multiplies together. The intercept has none.
Term = tuple[Expression, ...]

SIGNS = ("+", "-")
OPERATORS = (*SIGNS, "*", ":", "/", "^", "~", "|", "(", ")")


def parse(
    formula: str, columns: Sequence[str], read_operand: Callable[[str], Expression]
) -> tuple[Expression, list[Term]]:
    """The response, and the terms in order of degree."""
    tokens = _tokens(formula)
    _check_shape(tokens)
    _check_numbers(tokens[1:])
    response = read_operand(tokens[0])

    placeholders: dict[Expression, str] = {}

    def placeholder(operand: str) -> str:
        return placeholders.setdefault(read_operand(operand), f"v{len(placeholders)}")

    words = []
    for token in tokens[2:]:
        if token in OPERATORS or _is_number(token):
            words.append(token)
        elif token == ".":
            others = [name for name in columns if name not in response.columns.values()]
            words.append("(" + " + ".join(placeholder(f"`{name}`") for name in others) + ")")
        else:
            words.append(placeholder(token))
    try:
        expanded = formulaic.Formula(" ".join(words))
    except (FormulaicError, TypeError):
        raise ValueError(
            f"Could not evaluate the formula {formula!r}: a term, an operator or a bracket is "
            f"missing. {BACKTICKS}"
        ) from None
    operands = {name: operand for operand, name in placeholders.items()}
    terms = [
        tuple(operands[factor.expr] for factor in term.factors if factor.expr != "1")
        for term in expanded
    ]
    if (response,) in terms:
        raise ValueError(f"{response.label} is the response, so remove it from the right of ~.")
    return response, terms


def _tokens(formula: str) -> list[str]:
    """The operators, and the text between them. Nothing in quotes or in a call is an operator."""
    # A copy of the same length, with quoted text blanked out and each operator one character long.
    masked = "".join(
        "_" * len(text) if quoted else text.replace("**", "^ ")
        for text, quoted in split_at_quotes(formula)
    )
    if "%in%" in masked:
        raise ValueError("In place of a %in% b, write a:b.")
    if "#" in masked:
        raise ValueError(f"A formula cannot hold a comment. {BACKTICKS}")
    tokens = []
    start = 0  # of the operand that is being read
    depth = 0  # of the brackets that are open within it
    for k, character in enumerate(masked):
        opens_call = character == "(" and masked[start:k].strip()
        if character in "[{" or opens_call:
            depth += 1
        elif depth and character in ")]}":
            depth -= 1
        elif not depth and character in OPERATORS:
            tokens += [formula[start:k].strip(), character]
            start = k + 2 if formula.startswith("**", k) else k + 1
    tokens.append(formula[start:].strip())
    return [token for token in tokens if token]


def _is_number(token: str) -> bool:
    return token.replace(".", "", 1).isdecimal()


def _check_shape(tokens: list[str]) -> None:
    """Require one operand, then ~, then something."""
    if tokens.count("~") != 1 or tokens.index("~") != 1 or tokens[0] in OPERATORS:
        raise ValueError(
            "The formula needs one response, as in 'y ~ x'. Arithmetic left of ~ goes inside "
            f"I(), as in 'I(after - before) ~ x'. Counts of successes take trials=. {BACKTICKS}"
        )
    if len(tokens) == 2:
        raise ValueError("The formula has nothing right of ~. For an intercept alone, write 1.")
    if ("-", "-") in pairwise(tokens):  # which formulaic would read as +, and R does not
        raise ValueError("The formula has two minus signs in a row. Write + or -.")
    if "|" in tokens:
        raise ValueError("The formula must have one part: '|' has no meaning in a GLM.")


def _check_numbers(tokens: list[str]) -> None:
    """Allow a number only as the intercept or as the order of interactions.

    Anywhere else, as in x**2, 1/x or (x - 1), the writer means arithmetic and would not get it.
    """
    for k, token in enumerate(tokens):
        if not _is_number(token):
            continue
        before = tokens[k - 1]
        after = tokens[k + 1] if k + 1 < len(tokens) else "+"
        if before == "^":
            allowed = token.isdecimal() and int(token) > 0 and tokens[k - 2] in (")", ".")
        else:
            in_brackets = tokens[:k].count("(") > tokens[:k].count(")")
            alone = before in (*SIGNS, "~") and after in SIGNS
            allowed = token in ("0", "1") and alone and not in_brackets
        if not allowed:
            raise ValueError(
                f"The number {token} does no arithmetic where it stands in the formula. Put "
                "the calculation inside I(), as in I(x**2). To remove the intercept, begin with "
                f"'0 +'. {BACKTICKS}"
            )
