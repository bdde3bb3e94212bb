"""The comparison of text with ties passes what is true, and names what is false or untied."""

import pytest
import sympy as sp
from text.compare import Comparison
from text.pages import notebook_sections

from glmnotes.show.algebra import derive, expectation, matrix
from glmnotes.show.ties import MIME_TYPE, Ties, stated, ties

x, y, t = sp.symbols("x y t", real=True)
mu, i, n = sp.Symbol("mu", positive=True), *sp.symbols("i n", integer=True, positive=True)
PROVED = r"\quad{\scriptsize\textsf{proved}}"
TEXT = rf"""
The rate is 3.6, on 16,949 rows, and $\hat\beta = (1/2, -2)$ has a 95% interval. If $x > 1$, then

$$
(x + 1)^2 = x^2 + 2x + 1, \qquad x^2 > x. {PROVED}
$$ (eq-square)

See {{eq}}`eq-square`, `range(6)` and hypothesis 2. So $x + 1$ has $\mu_i^{{\mathsf T}}$ nine times.
"""


def tied():
    text = Ties()
    text.let(x, y, t, mu, i, n)
    return text


def faults(markdown=TEXT, square="(x + 1)^2 = x^2 + 2x + 1", code="", outputs=()):
    text = tied()
    text.proves(square)
    text.proves("x^2 > x", given="x > 1")
    text.numbers(3.5999, 16949, [0.5, -2], stated(0.95))
    text.words(nine=9)
    shown = [{"data": data} for data in (*outputs, {MIME_TYPE: text.record})]
    cells = [{"cell_type": "markdown", "source": markdown}]
    cells.append({"cell_type": "code", "source": code, "outputs": shown})
    return Comparison(notebook_sections({"cells": cells})).faults


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("The rate is", "We find a rate of about"),
        ("3.6", "3.60"),
        ("3.6", "4"),
        ("1/2", "0.50"),
        ("(x + 1)^2 = x^2", r"\bigl(x+1\bigr)^{2} &= x^{2}"),
    ],
)
def test_rewording_and_other_roundings_pass(old, new):
    assert faults(TEXT.replace(old, new)) == []


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("3.6", "3.7", "says 3.7, but value 1 of cell 1 is 3.5999"),
        ("3.6", "−3.6", "says −3.6"),
        ("3.6, on 16,949", "16,949, on 3.6", "says 16,949"),
        ("-2", "2", "says 2"),
        ("95%", "90%", "says 90%"),
        ("nine", "ten", "should spell 9"),
        ("+ 2x", "- 2x", "nothing ties the display"),
        ("x > 1", "x > 0", "nothing ties the formula x>0"),
        ("If $x > 1$, then", "Always", "ties x>1, which the text does not say"),
        ("$x + 1$", "$x - 1$", "nothing ties the formula x-1"),
        ("times.", "times in 12.", "says 12"),
        ("times.", "times, as $a = b$.", "nothing ties the formula a=b"),
        ("times.", "times. $$a$$", "nothing ties the display a"),
        ("times.", r"times. \[a\]", "between dollar signs"),
        ("proved", "definition", "must end with"),
    ],
)
def test_a_fault_is_named_with_its_place(old, new, said):
    found = faults(TEXT.replace(old, new))
    assert any(said in fault and fault.startswith("cell ") for fault in found), found


def test_a_formula_that_is_wrong_in_the_text_and_in_its_tie_still_fails():
    found = faults(TEXT.replace("+ 2x", "- 2x"), square="(x + 1)^2 = x^2 - 2x + 1")
    assert any("is false: at {x:" in fault for fault in found)


@pytest.mark.parametrize(
    ("code", "output", "said"),
    [
        ("text.numbers(3.6)", {}, "typed in"),
        ("Maths('1 = 2')", {}, "only derive"),
        ("", {"text/latex": "$$1 = 2$$"}, "has no mark"),
        ("", {"text/markdown": "**Figure.** It peaks at 7."}, "says 7"),
        ("figure(fig, caption='New.')", {"text/markdown": "**Figure.** Old."}, "Refresh"),
        ("", {"text/latex": derive(x, (x, "as $x = 2y$"))._repr_latex_()}, "formula x=2y"),
    ],
)
def test_a_cell_cannot_slip_something_past(code, output, said):
    assert any(said in fault for fault in faults(code=code, outputs=[output]))


def test_a_tie_cell_never_halts_a_reader(capsys):
    with ties(x) as text:
        text.proves("x = 2x")
        text.numbers({}["gone"])
    assert len(text.record["problems"]) == 2
    assert "the book's own inputs" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("source", "holds"),
    [
        (r"\frac{d}{dx}\bigl[x\,e^{2x}\bigr] = (1 + 2x)\,e^{2x}", True),
        (r"\partial^2 b(xy)/\partial x\,\partial y = b'(xy) + xy\,b''(xy)", True),
        (r"\int_1^\mu \frac{y - t}{t}\,dt = y\log\mu - \mu + 1", True),
        (r"\sum_i (z_i - x) = \sum_{i=1}^n z_i - nx", True),
        (r"\lim_{x \to 0} (e^x - 1)/x = 1", True),
        (r"\log(1 + x) = x - \tfrac12 x^2 + O(x^3)", True),
        (r"\operatorname{Var}(2y) = 4\mu < 5\operatorname{E}[y]", True),
        (r"(A + x\mathbf 1)\,v = Av + xv", True),
        (r"\lVert v\rVert^2 = v^{\mathsf T}v = \sum_i v_i^2", True),
        (r"\begin{pmatrix}1 & x\\0 & 1\end{pmatrix}^{-1}(x, 1) = (0, 1)", True),
        (r"\psi(\mu + 1) = \psi(\mu) + 1/\mu", True),
        (r"\log(1 + x) = x + O(x^3)", False),
        (r"v^{\mathsf T}Av = v^{\mathsf T}A^{\mathsf T}Av", False),
        (r"1/2\mu = \mu/2", False),  # it could be read either way
        (r"A + 1 = 1 + A", False),
        (r"q = q", False),  # nothing is bound to q
        (r"x \approx x", False),
        (r"\mu = \mu < \mu", False),
    ],
)
def test_a_formula_is_read_as_a_textbook_means_it(source, holds):
    text = tied()
    text.let(sp.Function("b"), sp.IndexedBase("z"), matrix("A", n, n), matrix("v", n))
    text.let(expectation((y, mu, mu)))
    text.proves(source)
    assert (text.record["problems"] == []) == holds, text.record


def test_only_a_name_can_be_bound():
    with pytest.raises(ValueError, match="more than a name"):
        tied().let({"x + 1": 3})


@pytest.mark.parametrize(("total", "holds"), [("17.5", True), ("17.6", False), ("5.5", False)])
def test_a_sum_over_given_numbers_is_added_up(total, holds):
    text = tied()
    text.let({"n": 3, "w": [0.5, 2.0, 1.0], "r": [1, 2, 3]})
    text.proves(rf"\sum_i w_i r_i^2 = {total}")
    assert (not text.record["problems"]) == holds
