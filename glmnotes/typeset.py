"""TeX as a textbook would set it: y - mu, not -mu + y; b'(theta), not a Derivative."""

import re
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE

Status: TypeAlias = Literal["proved", "computed", "definition", "not checked"]
MOST_PRIMES = 4  # beyond this they cannot be counted at a glance
# These take everything on their right as their operand, so only the last factor can go bare.
_OPEN_ENDED = sp.Sum, sp.Product, sp.Integral, sp.Limit


def bracketed(text: str) -> str:
    return rf"\left({text}\right)"


class BookPrinter(LatexPrinter):
    """SymPy's TeX printer, with the book's habits.

    Sums, products and powers are all set by the three methods `total`, `product` and `base`,
    which decide where brackets go. The notations in `show.notation` use the same three.
    """

    def _is_sum(self, expr: sp.Basic) -> bool:
        if expr.is_Symbol:  # its name could be anything
            return bool(re.search("[-+]", expr.name))
        return bool(expr.is_Add or getattr(expr, "is_sum", False))

    def parenthesize(self, item: sp.Basic, level: int, *how: Any, **options: Any) -> str:
        """Where SymPy's own methods bracket a sum, they must bracket a written one too."""
        if not item.is_Add and self._is_sum(item) and level >= PRECEDENCE["Add"]:
            return bracketed(self._print(item))
        return super().parenthesize(item, level, *how, **options)

    def total(self, terms: Sequence[sp.Basic]) -> str:
        """Terms with signs between them. A sum that the author has kept whole stays whole."""
        text = ""
        for term in terms:
            part = bracketed(self._print(term)) if self._is_sum(term) else self._print(term)
            if not text:
                text = part
            elif part.startswith("-"):
                text += " - " + part[1:].lstrip()
            else:
                text += " + " + part
        return text

    def product(self, factors: Sequence[sp.Basic]) -> str:
        """Factors side by side, bracketed wherever that could be misread."""
        negative = len(factors) > 1 and factors[0] == -1
        factors = factors[1:] if negative else factors
        text = ""
        for k, factor in enumerate(factors):
            part, last = self._print(factor), k == len(factors) - 1
            signed = part.startswith("-") and (negative or k > 0)
            if self._is_sum(factor) or signed or not last and _is_open_ended(factor):
                part = bracketed(part)
            elif not last:
                part = _with_log_closed(part)
            is_number = re.match(r"\d|\\frac\{\d+\}\{\d+\}", part)
            like_mixed_number = part.startswith(r"\frac") and text[-1:].isdigit()
            if text:
                text += r"\cdot " if is_number or like_mixed_number else r"\,"
            text += part
        return "- " + text if negative else text

    def base(self, expr: sp.Basic) -> str:
        """Something that is to carry a power or a transpose."""
        text = self._print(expr)
        plain = expr.is_Symbol or isinstance(expr, sp.Indexed | sp.MatrixSymbol)
        plain = plain or getattr(expr, "is_name", False) or expr is sp.pi
        if plain and not re.search(r"[-+^]|'[^(]*$", text) or re.fullmatch(r"[\d.]+", text):
            return text
        closed = isinstance(expr, AppliedUndef | sp.MatrixBase | sp.Abs) or _is_primed(expr)
        return text if closed or getattr(expr, "is_closed", False) else bracketed(text)

    def _print_Add(self, expr: sp.Expr, order: Any = None) -> str:
        terms = self._as_ordered_terms(expr, order)
        if len(terms) == 2 and terms[1] == 1:  # 1 + exp(eta)
            terms.reverse()
        terms.sort(key=lambda term: (term.is_Order, self._print(term).startswith("-")))
        return self.total(terms)

    def _print_Mul(self, expr: sp.Expr) -> str:
        number, factors = expr.as_coeff_mul(rational=False)
        if not expr.is_commutative:  # matrices keep their order, and have no denominators
            return self.product([number] * (number != 1) + list(factors))
        factors = sorted(factors, key=lambda factor: (_is_open_ended(factor), factor.sort_key()))
        if number.is_negative:  # SymPy's algebra turns 1 - mu into -(mu - 1); turn it back
            for k, (base, power) in enumerate(factor.as_base_exp() for factor in factors):
                if base.is_Add and base.as_coeff_Add()[0].is_negative and power.is_odd:
                    number, factors[k] = -number, (-base) ** power
                    break
        size = abs(number)
        above, below = ([size.p], [size.q]) if size.is_Rational else ([size], [])
        above, below = ([sp.S(part) for part in parts if part != 1] for parts in (above, below))
        for factor in factors:
            if _is_reciprocal(factor):
                below.append(_reciprocal(factor))
            else:
                above.append(factor)
        if not below:
            return self.product([sp.S.NegativeOne] * bool(number.is_negative) + above)
        top, bottom = (self._whole(parts) for parts in (above, below))
        return "- " * bool(number.is_negative) + rf"\frac{{{top}}}{{{bottom}}}"

    def _whole(self, factors: Sequence[sp.Basic]) -> str:
        """A numerator or denominator, where a lone sum needs no brackets."""
        return self.product(factors) if factors[1:] else self._print(factors[0] if factors else 1)

    def _print_Pow(self, expr: sp.Pow) -> str:
        if _is_reciprocal(expr):
            return rf"\frac{{1}}{{{self._print(_reciprocal(expr))}}}"
        if expr.exp == sp.S.Half and expr.base.is_commutative:
            return rf"\sqrt{{{self._print(expr.base)}}}"
        power = str(expr.exp) if expr.exp.is_Rational else self._print(expr.exp)
        return f"{self.base(expr.base)}^{{{power}}}"

    def derivative(self, f: sp.Basic, variables: Sequence[Any], partial: bool = False) -> str:
        """Leibniz's notation."""
        order = sum(count for _, count in variables)
        d = r"\partial " if partial or len(f.free_symbols) > 1 else "d"
        top = d if order == 1 else f"{d}^{{{order}}}"
        bottom = r"\,".join(
            d + self.base(x) + f"^{{{count}}}" * (count != 1) for x, count in variables
        )
        if f.is_Symbol or isinstance(f, AppliedUndef) or getattr(f, "is_name", False):
            return rf"\frac{{{top} {self._print(f)}}}{{{bottom}}}"
        return rf"\frac{{{top}}}{{{bottom}}}\left[{self._print(f)}\right]"

    def _primed(self, derivative: sp.Derivative, at: sp.Basic) -> str:
        name = self._hprint_Function(derivative.expr.func.__name__)
        return name + "'" * derivative.derivative_count + f"({self._print(at)})"

    def _print_Derivative(self, expr: sp.Derivative) -> str:
        if _is_primed(expr):
            return self._primed(expr, expr.expr.args[0])
        return self.derivative(expr.expr, expr.variable_count)

    def _print_Subs(self, expr: sp.Subs) -> str:
        if _is_primed(expr):
            return self._primed(expr.expr, expr.point[0])
        return bracketed(super()._print_Subs(expr))

    def _print_AppliedUndef(self, expr: sp.Expr) -> str:
        arguments = ", ".join(map(self._print, expr.args))
        return f"{self._hprint_Function(expr.func.__name__)}({arguments})"

    def _print_log(self, expr: sp.log) -> str:
        x = expr.args[0]
        bare = x.is_Symbol or x.is_Integer and x > 0 or getattr(x, "is_name", False)
        if bare and not self._is_sum(x):
            return rf"\log {self._print(x)}"
        return r"\log" + bracketed(self._print(x))

    def _print_loggamma(self, expr: sp.Expr) -> str:
        return r"\log \Gamma" + bracketed(self._print(expr.args[0]))

    def _print_polygamma(self, expr: sp.Expr) -> str:
        order, x = expr.args
        few = order.is_Integer and 0 <= order <= MOST_PRIMES
        marks = "'" * int(order) if few else f"^{{({self._print(order)})}}"
        return rf"\psi{marks}" + bracketed(self._print(x))

    def _print_digamma(self, expr: sp.Expr) -> str:
        return r"\psi" + bracketed(self._print(expr.args[0]))

    def _print_trigamma(self, expr: sp.Expr) -> str:
        return r"\psi'" + bracketed(self._print(expr.args[0]))

    def _print_factorial(self, expr: sp.Expr) -> str:
        return self.base(expr.args[0]) + "!"

    def _print_Mod(self, expr: sp.Expr, exp: str | None = None) -> str:
        """Bare, it would take in the factors on either side."""
        text = bracketed(r" \bmod ".join(map(self.base, expr.args)))
        return f"{text}^{{{exp}}}" if exp else text

    def operand(self, expr: sp.Basic) -> str:
        """What follows a sign such as that of a sum, and must read as one term."""
        text = self._print(expr)
        return bracketed(text) if self._is_sum(expr) or text.startswith("-") else text

    def _print_Sum(self, expr: sp.Sum) -> str:
        signs = ""
        for index, first, last in reversed(expr.limits):
            i, over_rows = self._print(index), first == 1 and str(last) == "n"
            ends = f"{i}={self._print(first)}", self._print(last)
            signs += rf"\sum_{{{i}}} " if over_rows else r"\sum_{{{}}}^{{{}}} ".format(*ends)
        return signs + self.operand(expr.function)

    def _print_Product(self, expr: sp.Product) -> str:
        signs = (
            r"\prod_{{{}={}}}^{{{}}} ".format(*map(self._print, limit))
            for limit in reversed(expr.limits)
        )
        return "".join(signs) + self.operand(expr.function)

    def _print_Integral(self, expr: sp.Integral) -> str:
        text = self.operand(expr.function)
        for variable, *ends in expr.limits:
            sign = r"\int_{{{}}}^{{{}}}" if len(ends) == 2 else r"\int" + "^{{{}}}" * len(ends)
            text = rf"{sign.format(*map(self._print, ends))} {text}\,d{self._print(variable)}"
        return text

    def _print_Limit(self, expr: sp.Limit) -> str:
        f, x, point, side = expr.args
        mark = "" if point.is_infinite or str(side) == "+-" else f"^{side}"
        return rf"\lim_{{{self._print(x)} \to {self.operand(point)}{mark}}} {self.operand(f)}"

    def _print_Indexed(self, expr: sp.Indexed) -> str:
        short = all(len(str(index)) == 1 for index in expr.indices)
        indices = ("" if short else ",").join(map(self._print, expr.indices))
        name = self._print(expr.base)
        return f"{bracketed(name) if '_' in name else name}_{{{indices}}}"

    def _print_MatrixBase(self, expr: sp.MatrixBase) -> str:
        rows = [" & ".join(map(self._print, row)) for row in expr.tolist()]
        gap = r"\\[6pt]" if r"\frac" in "".join(rows) else r"\\"
        return rf"\begin{{pmatrix}}{gap.join(rows)}\end{{pmatrix}}"

    def _print_MatAdd(self, expr: sp.Expr) -> str:
        return self.total(expr.args)

    def _print_MatMul(self, expr: sp.Expr) -> str:
        return self.product(expr.args)

    def _print_MatPow(self, expr: sp.Expr) -> str:
        return f"{self.base(expr.base)}^{{{self._print(expr.exp)}}}"

    def _print_Transpose(self, expr: sp.Expr) -> str:
        return self.base(expr.arg) + r"^{\mathsf T}"

    def _print_Identity(self, expr: sp.Expr) -> str:
        return r"\mathbf 1"

    def _print_ZeroMatrix(self, expr: sp.Expr) -> str:
        return "0"


def _with_log_closed(text: str) -> str:
    """Bracket the argument of a last, bare logarithm, which would take in the next factor."""
    before, log, argument = text.rpartition(r"\log ")
    pairs = ("{", "}"), (r"\left", r"\right"), ("(", ")")
    is_enclosed = any(before.count(opening) > before.count(closing) for opening, closing in pairs)
    return before + r"\log" + bracketed(argument) if log and not is_enclosed else text


def _is_open_ended(expr: sp.Basic) -> bool:
    if isinstance(expr, _OPEN_ENDED):
        return True
    is_product = expr.is_Mul or getattr(expr, "is_product", False)
    return bool(is_product and any(map(_is_open_ended, expr.args)))


def _is_reciprocal(expr: sp.Basic) -> bool:
    return bool(expr.is_Pow and expr.is_commutative and expr.exp.is_Rational and expr.exp < 0)


def _reciprocal(power: sp.Pow) -> sp.Expr:
    return power.base if power.exp == -1 else sp.Pow(power.base, -power.exp, evaluate=False)


def _is_primed(expr: sp.Basic) -> bool:
    """Is it a derivative of f in f's own argument? Only that is f'; d/dx of f(2x) is not."""
    if isinstance(expr, sp.Subs):
        inner = expr.expr
        is_prime = isinstance(inner, sp.Derivative) and _is_primed(inner)
        return is_prime and inner.expr.args == expr.variables
    return (
        isinstance(expr, sp.Derivative)
        and isinstance(expr.expr, AppliedUndef)
        and len(expr.expr.args) == 1
        and {variable for variable, _ in expr.variable_count} == set(expr.expr.args)
        and expr.derivative_count in range(1, MOST_PRIMES + 1)
    )


def tex(expression: Any) -> str:
    r"""Typeset a SymPy expression.

    >>> y, mu = sp.symbols("y mu")
    >>> print(tex(-mu + y))
    y - \mu
    """
    text = BookPrinter().doprint(expression)
    return re.sub(r"\\,(?=\\left|\\operatorname)", " ", text)  # these bring their own space


def marked(source: str, status: Status) -> str:
    """A display, followed by the mark that tells the reader how it was checked."""
    return rf"{source} \quad{{\scriptsize\textsf{{{status}}}}}"
