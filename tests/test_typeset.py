"""What is printed is what was proved: a formula that is typeset and read back keeps its value."""

import random
import re

import pytest
import sympy as sp
from sympy.parsing.latex import parse_latex

from glmnotes.show.algebra import entry, matrix, named, over, plus, times, transposed, value
from glmnotes.show.prove.claims import Relation
from glmnotes.show.prove.decide import prove
from glmnotes.show.reading import read
from glmnotes.show.tokens import tokens
from glmnotes.show.values import meaning
from glmnotes.typeset import tex

x, y, mu, theta = sp.symbols("x y mu theta", positive=True)
i, n = sp.symbols("i n", integer=True, positive=True)
b, Y = sp.Function("f"), sp.IndexedBase("y")
A, B = matrix("A", n, n), matrix("B", n, n)
LEAVES = [x, y, mu, sp.S(2), sp.S(-1), sp.S(-3), sp.Rational(2, 3), sp.Rational(-1, 2)]
LEAVES += [named(r"1 - \mu", 1 - mu), named("x^2", x**2), named("-y", -y)]
FORMS = [
    lambda a, c: a + c,
    lambda a, c: a - c,
    lambda a, c: a * c,
    lambda a, c: a / c,
    lambda a, c: -a * c,
    lambda a, c: a**2 * c,
    lambda a, c: c * a**-3,
    lambda a, c: sp.sqrt(a) * c,
    lambda a, c: a ** sp.Rational(3, 2) + c,
    lambda a, c: sp.log(a) * c,
    lambda a, c: sp.exp(a / 9) * c,
    lambda a, c: times(sp.log(a), c),
    lambda a, c: times(-1, a, c),
    plus,
    times,
    over,
]
AT = {x: sp.Rational(13, 10), y: sp.Rational(7, 10), mu: sp.Rational(2, 9)}


def generated(draw, depth, leaves=LEAVES, forms=FORMS):
    if depth == 0 or draw.random() < 0.15:
        return draw.choice(leaves)
    return draw.choice(forms)(*(generated(draw, depth - 1, leaves, forms) for _ in "ac"))


def read_by_antlr(source):
    """SymPy's parser takes a letter before a bracket for a function, so show it each product."""
    source = re.sub(r"\\,|(?<=[\w})]) (?=\\left\()", r" \\cdot ", source)
    source = re.sub(r"\\log (\\mu|\w+)", r"\\log(\1)", source)
    parsed = parse_latex(source, strict=False)
    return parsed.subs({sp.Symbol(s.name): s for s in AT} | {sp.Symbol("e"): sp.E})


def test_random_expressions_keep_their_value_through_another_parser():
    draw, compared = random.Random(0), 0
    for _ in range(200):
        expression = generated(draw, 3)
        truth = value(expression).subs(AT)
        if truth.is_finite and truth.is_real and not expression.has(sp.I, sp.zoo, sp.nan):
            back = complex(read_by_antlr(tex(expression)).subs(AT).doit())
            assert back == pytest.approx(complex(truth), rel=1e-9, abs=1e-12), tex(expression)
            compared += 1
    assert compared > 100


def test_derivatives_sums_and_matrices_keep_their_meaning_through_the_books_reader():
    names = {tokens(tex(thing)): thing for thing in (x, mu, i, n, A, B)} | {("f",): b, ("y",): Y}
    calculus = [plus, times, lambda a, c: a * c, lambda a, c: a**2 - c, lambda a, c: b(a) * c]
    calculus += [lambda a, c: times(sp.Derivative(a, x), c), lambda a, c: b(2 * x).diff(x) * a]
    calculus += [lambda a, c: times(sp.Sum(Y[i] * a, (i, 1, n)), c)]
    algebra = [plus, times, lambda a, c: a * transposed(c), lambda a, c: times(a**-1, c), times]
    algebra += [lambda a, c: a - 2 * c, lambda a, c: times(entry(a, i, i), c)]
    draw = random.Random(0)
    for leaves, forms in [([x, mu, b(x), 2 * x], calculus), ([A, B], algebra)] * 40:
        expression = generated(draw, 2, leaves, forms)
        prove(Relation(read(tokens(tex(expression)), names), "=", meaning(expression)))


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (-mu + y, r"y - \mu"),
        (sp.factor(mu - mu**2), r"\mu \left(1 - \mu\right)"),
        (b(theta).diff(theta, 2), r"f''(\theta)"),
        (b(theta).diff(theta).subs(theta, 2 * x), r"f'(2\,x)"),
        (sp.Derivative(b(2 * x), x), r"\frac{d f(2\,x)}{dx}"),
        (sp.Derivative(times(x, y), x), r"\frac{\partial }{\partial x}\left[x\,y\right]"),
        (plus(x, -plus(y, mu)), r"x -  \left(y + \mu\right)"),
        (x * times(-2, y), r"x \left(-2\,y\right)"),
        (times(2, sp.S.Half), r"2\cdot \frac{1}{2}"),
        (times(sp.log(x), y), r"\log\left(x\right)\,y"),
        (sp.log(mu) ** 2, r"\left(\log \mu\right)^{2}"),
        (named(r"\mu'", x) ** 2, r"\left(\mu'\right)^{2}"),
        (sp.loggamma(x).diff(x), r"\psi\left(x\right)"),
        (sp.polygamma(1, x), r"\psi'\left(x\right)"),
        (sp.loggamma(x), r"\log\Gamma\left(x\right)"),
        (times(sp.Sum(Y[i], (i, 1, n)), x), r"\left(\sum_{i} y_{i}\right)\,x"),
        (-(B**-1) * A, r"- B^{-1}\,A"),
        (A.T**-1, r"\left(A^{\mathsf T}\right)^{-1}"),
    ],
    ids=str,
)
def test_it_reads_as_a_textbook_would(expression, text):
    assert tex(expression).replace(" ", "") == text.replace(" ", "")
