"""Read a formula as it is printed, so that the text itself is what gets proved.

The grammar is that of a textbook. Factors stand side by side, a sum or an integral takes the
product on its right, and a letter means only what the page has bound it to.
"""

import re
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import sympy as sp

from .prove.binding import is_assumed_too_much
from .prove.decide import limit
from .prove.matrices import derivative, element, is_matrix, product, scalar_if_single
from .tokens import (
    CLOSING,
    IDENTITY,
    RELATIONS,
    TRANSPOSE,
    Tokens,
    group_end,
    name_end,
    spelled,
    split,
)
from .values import as_expression, meaning, power, summed, total

Names = Mapping[Tokens, Any]
ONE = sp.Dummy("identity")  # the identity matrix, until its neighbours show what size it has
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    r"\log": sp.log, r"\exp": sp.exp, r"\max": sp.Max, r"\min": sp.Min, r"\det": sp.det,
    r"\sin": sp.sin, r"\cos": sp.cos, r"\tan": sp.tan, r"\arctan": sp.atan, r"\arcsin": sp.asin,
    r"\sinh": sp.sinh, r"\cosh": sp.cosh, r"\tanh": sp.tanh,
}  # fmt: skip
_STANDARD: Names = {
    ("e",): sp.E,
    (r"\pi",): sp.pi,
    (r"\Gamma",): sp.gamma,
    (r"\psi",): lambda x: sp.polygamma(0, x),
    (r"\operatorname{tr}",): sp.trace,
    (r"\operatorname{arsinh}",): sp.asinh,
    (r"\operatorname{sign}",): sp.sign,
}
_ENDS_PRODUCT = {"", "+", "-", ",", ";", *RELATIONS}


def read(formula: Tokens, names: Names) -> Any:
    r"""The value of one side of a formula. A list with commas is a column.

    >>> from glmnotes.show.tokens import tokens
    >>> x = sp.Symbol("x")
    >>> read(tokens(r"\frac{d}{dx}\bigl[2x\,(1 - x)\bigr]"), {("x",): x})
    2 - 4*x
    """
    items = split(formula, {",", ";"})[0]
    if len(items) > 1:
        return sp.ImmutableMatrix([read(item, names) for item in items])
    reader = _Reader(formula, names)
    value = reader.sum()
    if reader.next:
        raise reader.error(f"Did not expect {reader.next}")
    return value


def sized(value: Any, like: Any) -> Any:
    """Give a multiple of the identity matrix the size of the matrix that stands beside it."""
    if is_matrix(like) and not is_matrix(value) and value.has(ONE):
        identity = sp.eye(like.rows) if isinstance(like, sp.MatrixBase) else sp.Identity(like.rows)
        return _multiple(value) * identity
    return value


def _multiple(value: sp.Expr) -> sp.Expr:
    if value.subs(ONE, 0) != 0:
        raise ValueError("A number is added to the identity matrix.")
    return value.subs(ONE, 1)


def _add(a: Any, b: Any) -> Any:
    return total([sized(a, b), sized(b, a)])


def _multiply(a: Any, b: Any) -> Any:
    if is_matrix(a) != is_matrix(b):
        a, b = (x if is_matrix(x) or not x.has(ONE) else _multiple(x) for x in (a, b))
    return product([a, b])


def _is_function(value: Any) -> bool:
    return isinstance(value, sp.Lambda) or callable(value) and not isinstance(value, sp.Basic)


class _Reader:
    """Recursive descent: a sum of products of powers of atoms."""

    def __init__(self, formula: Tokens, names: Names) -> None:
        self.formula, self.names, self.place = formula, names, 0

    @property
    def next(self) -> str:
        return self.formula[self.place] if self.place < len(self.formula) else ""

    def error(self, problem: str) -> ValueError:
        return ValueError(f"{problem} in {spelled(self.formula)}.")

    def take(self, *options: str) -> str:
        """Pass over the next token if it is one of these."""
        token = self.next if self.next in options else ""
        self.place += bool(token)
        return token

    def group(self) -> Tokens:
        """The next token, or what the next brackets hold."""
        start, self.place = self.place, group_end(self.formula, self.place)
        found = self.formula[start : self.place]
        return found[1:-1] if found[0] in CLOSING else found

    def read(self, formula: Tokens) -> Any:
        return read(formula, self.names)

    def sum(self) -> Any:
        value = -self.product() if self.take("+", "-") == "-" else self.product()
        while sign := self.take("+", "-"):
            value = _add(value, self.product() if sign == "+" else -self.product())
        return value

    def product(self) -> Any:
        value = self.power()
        while self.next not in _ENDS_PRODUCT:
            if self.take("/"):
                value = self.quotient(value, self.power())
                if self.next not in _ENDS_PRODUCT | {r"\cdot"}:
                    raise self.error("It is not clear where a denominator ends; add brackets")
            else:
                self.take(r"\cdot")
                value = _multiply(value, self.power())
        return value

    def quotient(self, top: Any, bottom: Any) -> Any:
        if is_matrix(bottom):
            raise self.error("A matrix is a denominator")
        return top / bottom

    def power(self) -> Any:
        value = scalar_if_single(self.atom())
        while mark := self.take("^", "_", "!"):
            if mark == "!":
                value = sp.factorial(value)
            elif mark == "_":
                value = self.subscripted(value, self.group())
            elif (exponent := self.group()) == (TRANSPOSE,):
                value = value.T if is_matrix(value) else value
            else:
                value = power(value, self.read(exponent))
        return value

    def atom(self) -> Any:
        token = self.next
        if token.isdigit():
            digits = re.match(r"\d+(\.\d+)?", "".join(self.formula[self.place :]))[0]  # type: ignore[index]
            self.place += len(digits)
            return sp.Rational(digits)
        if token in CLOSING:
            return self.bracket(token, self.group())
        if self.starts_derivative(self.formula[self.place :]):
            return self.slashed_derivative()
        if name_end(self.formula, self.place) > self.place:
            return self.name()
        self.place += 1
        if token in _FUNCTIONS:
            return self.applied(_FUNCTIONS[token])
        constructs: dict[str, Callable[[], Any]] = {
            IDENTITY: lambda: ONE,
            r"\infty": lambda: sp.oo,
            r"\sqrt": lambda: sp.sqrt(self.read(self.group())),
            r"\binom": lambda: sp.binomial(self.read(self.group()), self.read(self.group())),
            r"\frac": self.fraction,
            r"\nabla": self.gradient,
            r"\sum": self.big_sum,
            r"\int": self.integral,
            r"\lim": self.limit,
        }
        if token not in constructs:
            raise self.error(f"Cannot read {token or 'the end'}")
        return constructs[token]()

    def bracket(self, opening: str, inside: Tokens) -> Any:
        if opening == r"\begin{pmatrix}":
            rows = (split(line, {"&"})[0] for line in split(inside, {"\\\\"})[0])
            return sp.ImmutableMatrix([[self.read(cell) for cell in cells] for cells in rows])
        value = self.read(inside)
        if opening == r"\lVert":
            return sp.sqrt(product([value.T, value]))
        return sp.Abs(value) if opening == r"\lvert" else value

    def name(self) -> Any:
        """A letter, or a function with its arguments. V(mu) may also be bound as a whole."""
        start, self.place = self.place, name_end(self.formula, self.place)
        name = self.formula[start : self.place]
        if self.next == "(":
            end = group_end(self.formula, self.place)
            if self.formula[start:end] in self.names:
                self.place = end
                return meaning(self.names[self.formula[start:end]])
        if name in (("O",), ("o",)) and name not in self.names:
            return self.remainder(self.read(self.group()), little=name == ("o",))
        bound = self.bound(name)
        return self.applied(bound) if _is_function(bound) else meaning(bound)

    def bound(self, name: Tokens) -> Any:
        """What a name stands for. It may be an entry of something bound, or a derivative of it."""
        for known in (self.names, _STANDARD):
            if name in known:
                return known[name]
        if "'" in name:
            place = name.index("'")
            function = self.bound(name[:place] + name[place + 1 :])
            if _is_function(function):
                t = sp.Dummy(real=True)
                return lambda x: derivative(meaning(function(t)), t).subs(t, x)
        elif "_" in name:
            place = name.index("_")
            whole, indices = self.bound(name[:place]), _Reader(name[place + 1 :], {}).group()
            return self.subscripted(whole, indices)
        raise self.error(f"Nothing is bound to {spelled(name)}")

    def subscripted(self, whole: Any, subscript: Tokens) -> Any:
        pieces = split(subscript, {","})[0] if {",", "+", "-"} & {*subscript} else zip(subscript)
        indices = [self.read(piece) for piece in pieces]
        if isinstance(whole, sp.IndexedBase):
            return whole[tuple(indices)]
        if _is_function(whole) or not is_matrix(whole := meaning(whole)):
            raise self.error(f"The subscript {spelled(subscript)} is on something with no entries")
        if len(indices) != (1 if whole.cols == 1 else 2):
            raise self.error(f"Bind the row or column with subscript {spelled(subscript)} by name")
        return element(whole, *indices)

    def applied(self, function: Callable[..., Any]) -> Any:
        """A function takes what its brackets hold, or else the next factor, as in log mu."""
        if self.next in ("(", "[", r"\{", "{"):
            inside = self.group()
            if inside[:1] == ("(",) and group_end(inside, 0) == len(inside):
                inside = inside[1:-1]
            arguments = [self.read(piece) for piece in split(inside, {",", ";"})[0]]
        else:
            arguments = [self.power()]
        return meaning(function(*arguments))

    def remainder(self, size: sp.Expr, little: bool) -> sp.Expr:
        """For o(x^k), prove the stronger O(x^(k + 1))."""
        if len(size.free_symbols) != 1:
            raise self.error("A remainder must be a function of one symbol")
        (x,) = size.free_symbols
        large = sp.limit(size, x, sp.oo) == 0
        if little:
            size = size / x if large else size * x
        return meaning(sp.Order(size, (x, sp.oo if large else 0)))

    def starts_derivative(self, formula: Tokens) -> bool:
        """The letter d is a differential unless the page has bound it."""
        bare_d = formula[:1] == ("d",) and name_end(formula) == 1 and ("d",) not in self.names
        return bare_d or formula[:1] == (r"\partial",)

    def differentials(self) -> list[Any]:
        """The variables of a denominator such as d beta^2."""
        variables = []
        while self.starts_derivative(self.formula[self.place :]):
            self.place += 1
            variable = self.atom()
            variables += [variable] * int(self.read(self.group()) if self.take("^") else 1)
        return variables

    def order(self) -> int:
        """Pass over the d of a numerator, and its power."""
        self.place += 1
        return int(self.read(self.group())) if self.take("^") else 1

    def differentiated(self, function: Any, order: int, variables: list[Any]) -> Any:
        if order != len(variables):
            raise self.error("The orders of a derivative do not agree")
        return reduce(derivative, variables, function)

    def slashed_derivative(self) -> Any:
        order, function = self.order(), self.power()
        if not self.take("/"):
            raise self.error("A differential has no denominator")
        return self.differentiated(function, order, self.differentials())

    def fraction(self) -> Any:
        top, bottom = self.group(), self.group()
        if not self.starts_derivative(bottom):
            return self.quotient(self.read(top), self.read(bottom))
        above, below = _Reader(top, self.names), _Reader(bottom, self.names)
        order, variables = above.order(), below.differentials()
        if below.next or not self.starts_derivative(top):
            raise self.error("Cannot read a derivative")
        function = self.read(top[above.place :]) if above.next else self.power()
        return self.differentiated(function, order, variables)

    def gradient(self) -> Any:
        if (r"\nabla",) not in self.names:
            raise self.error(r"Bind \nabla to the vector that it differentiates in")
        self.place -= 1
        order, vector = self.order(), meaning(self.names[r"\nabla",])
        return self.differentiated(self.power(), order, [vector] * order)

    def bound_variable(self, kind: Any, name: Tokens, *ends: Any) -> Any:
        """A term is simplified as it is read, so its variable's assumptions must fit the range."""
        variable = self.read(name)
        if is_assumed_too_much(kind, variable, [sp.S(end) for end in ends]):
            raise self.error(f"The range of {spelled(name)} may break what is assumed of it")
        return variable

    def big_sum(self) -> Any:
        """A sum with no limits runs over the rows, from 1 to n."""
        if not self.take("_"):
            raise self.error("A sum needs its index")
        (index, *first), _ = split(self.group(), {"="})
        low = self.read(first[0]) if first else 1
        high = self.read(self.group()) if self.take("^") else None
        if high is None:
            high = meaning(self.names.get((r"\sum", "_", *index)) or self.bound(("n",)))
        return summed(self.product(), (self.bound_variable(sp.Sum, index, low, high), low, high))

    def integral(self) -> Any:
        """An integral with no limits runs over the whole line."""
        low = self.read(self.group()) if self.take("_") else -sp.oo
        high = self.read(self.group()) if self.take("^") else sp.oo
        (integrand, *after), _ = split(self.formula[self.place :], {"d"})
        if not after:
            raise self.error("An integral needs its differential")
        self.place += len(integrand) + 1
        start, self.place = self.place, name_end(self.formula, self.place)
        variable = self.bound_variable(sp.Integral, self.formula[start : self.place], low, high)
        return meaning(sp.Integral(self.read(integrand), (variable, low, high)))

    def limit(self) -> Any:
        if not self.take("_"):
            raise self.error("A limit needs its variable")
        (variable, point), _ = split(self.group(), {r"\to"})
        side = point[-1] if point[-2:-1] == ("^",) else "+-"
        at = self.read(point if side == "+-" else point[:-2])
        x = self.bound_variable(sp.Limit, variable, at, sp.Symbol(side))
        return limit(as_expression(self.product()), x, at, "+" if at.is_infinite else side)
