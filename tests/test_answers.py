"""The checker of answers, and every box in the book."""

import importlib
import re
import time
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from glmnotes.show.algebra import over
from glmnotes.show.answers import Question, answer

ROOT = Path(__file__).parents[1]
x, eta, theta = sp.symbols("x eta theta", real=True)
y, mu, k, beta1 = sp.symbols("y mu k beta_1", positive=True)
n = sp.Symbol("n", integer=True, positive=True)
b = sp.Function("b")(theta)
Y = sp.IndexedBase("y")
STEP = sp.Matrix([2, -5]) / 5
J = sp.Matrix([[13, 4], [-4, 4]]) * 25 / 36


def verdicts(question, texts):
    question = Question.unseal(question.sealed())
    return {text: question.check(text).verdict for text in texts}


@pytest.mark.parametrize(
    ("right", "good", "bad"),
    [
        (2 * x**2, "2x^2 | 2*x**2 | 2x² | 2 x x | x(x + x) | f(x) = 2x^2", "(2x)^2 | 2^x | 2x"),
        (sp.exp(-x), "e^-x | exp(-x) | 1/e^x | e^{-x} | Exp(−x) | cosh x - sinh x", "e^x | e-x"),
        (x, "x | ln(e^x) | (x^2 - 4)/(x - 2) - 2", "abs(x) | sqrt(x^2) | x + 1e-12 | max(x, -9)"),
        (y * sp.log(mu) - mu, r"y ln mu - mu | ylogμ−µ | $y\log(\mu) - \mu$", "y ln(mu - 1)"),
        (over(k * mu, k + mu), r"kmu/(k+mu) | \frac{k\mu}{k+\mu} | 1/(1/k+1/mu)", "kmu/k+mu"),
        (1 / (1 + sp.exp(eta)), "1 - e^η/(1 + e^η) | expit(-eta) | (1+e^eta)⁻¹", "expit(eta)"),
        (beta1 / 2, "beta1/2 | 0.5β₁ | ½ beta_1 | beta_{1}/2", "0.501 beta1 | 1/(2beta1)"),
        ((-1) ** (2 * n) / sp.factorial(n), "1/n! | 1/gamma(n + 1)", "1/n | 1/(n - 1)!"),
        (b.diff(theta, 2) / b, "b''(theta)/b(theta) | b''/b | b″(θ)/b", "b/b''"),
        (sp.Rational(25, 6), "25/6 | 4.17 | 4.1666 | 4 + 1/6 | 50÷12.", "4.2 | 4.16 | 417/100"),
        (sp.sqrt(2), "√2 | sqrt 2 | 2^.5 | 1.41", "1.42 | 99/70 | sqrt(-2)"),
        (1000, "1000 | 1,000 | 1e3 | 10^3 | 1000.0 | 1000.4", "1001 | 1006.0"),
        (1234, "1234 | 1230 | 1.234x10^3", "1233"),
        (sp.Rational(12345, 7), "1760 | 1764", "1770"),
        (-sp.log(sp.cosh(x)), "-log cosh(x) | -ln cosh x | -log( cosh( x ) )", "-cosh ln(x^2)"),
        (sp.log(abs(x)), "ln|x| | log(x^2)/2", "ln x"),
        (Y[n] - sp.Symbol(r"\bar y"), r"y_n - ybar | yn - ȳ | y_{n} - \bar{y}", "y_bar - y_n"),
        (1 / sp.Symbol("varepsilon"), r"1/ε | 1/ϵ | 1/epsilon | 1/\varepsilon", "eps"),
        (0, "0 | 0.0 | .0 | log(e) - 1 | -2.2e-16", "0.0001"),
        (1, "1.004 | 0.9999999999999998 | np.float64(1.0)", "1.006 | 0.99 | 1001/1000"),
        (
            [2, 9],
            "[2.0, 8.999999999999991] | [2. 9.] | array([2., 9.]) | np.array([2, 9])"
            " | [2.e+00 9.e+00] | [[2.]\n [9.]] | Matrix([[2], [9]])"
            " | [np.float64(2.0), np.int64(9)] | d = (2, 9) | d_1 = 2, d_2 = 9 | (β₀, β₁) = (2, 9)",
            "[2. 9.01] | [ 2. -9.] | array([9., 2.])",
        ),
        (
            sp.Rational(7, 2),
            r"3½ | 3 ½ | 3 1/2 | 1 + 2½ | 2*1¾ | 7*½ | 7(1/2) | \frac72 | 7\cdot\frac12",
            "7½ | 7 1/2 | -3½ | 3(1/2)",
        ),
        (sp.Rational(-77, 8), "-9⅝ | −9 5/8", "-9 + ⅝"),
        ([sp.Rational(5, 4), 1], "(1¼,1) | (1 1/4, 1) | [1¼ 1]", "[1 1/4] | [1 ¼]"),
        (
            4 * mu ** sp.Rational(1, 4),
            r"4\sqrt[4]{\mu} | 4\sqrt[4]\mu | 4sqrt[4](mu) | 4∜μ | 4 ⁴√μ | 4\sqrt[8]{\mu^2}",
            r"4\sqrt[3]{\mu} | 4\sqrt{4}\mu | 4Sqrt[mu]",
        ),
        (-2, r"\sqrt[3]{-8} | -∛8 | -\sqrt[10]{1024} | -¹⁰√1024", r"\sqrt[2]{-4} | -∛8.1"),
        (
            sp.log(1 + mu**2) / 2,
            r"\frac12\log(1+\mu^2) | \tfrac 1 2 ln(1+μ²) | \frac{\log(1+\mu^{2})}2",
            r"\frac21\log(1+\mu^2)",
        ),
        (y / mu, r"\frac y\mu | \frac{y}μ | y\frac1{\mu} | Q(y, mu) = y/mu", r"\frac\mu y"),
        (
            (y - mu) ** 2 / mu,
            r"(y_i-mu_i)^2/mu_i | (yᵢ−μᵢ)²/μᵢ | \frac{(y_{i}-\mu_i)^2}{\mu_i}",
            "(y_i-mu_i)^2/y_i",
        ),
        (sp.oo, "inf | ∞ | oo", "-inf | 1e300"),
        (np.float64(0.13461), "0.135 | .1346 | 13.5% | 1.35e-1 | 7/52", "0.13 | 0.134 | 13.5"),
        (
            STEP,
            "(2/5, -1) | 0.4, -1 | [.4; -1] | (2, -5)ᵀ/5 | [0.4 -1] | c(.4, -1)",
            "(-1, 2/5) | (.4, 1)",
        ),
        (pd.Series([1.234, 1e-17]), "(1.23, 0) | (1.234, 0.000)", "(1.23, 0.01)"),
        (
            J,
            "25/36 [13, 4; -4, 4] | [[9.03, 2.78], [-2.78, 2.78]]",
            "25/36 [13 -4; 4 4] | [[9 3] [-3 3]]",
        ),
        (sp.diag(mu, 2), "diag(mu, 2) | [mu, 0; 0, 2] | 2[mu/2, 0; 0, 1]'", "diag(2, mu)"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_equivalent_forms_are_right_and_others_wrong(right, good, bad):
    expected = dict.fromkeys(good.split(" | "), "right") | dict.fromkeys(bad.split(" | "), "wrong")
    assert verdicts(answer("it", right), expected) == expected


def test_unreadable_is_not_wrong():
    texts = [
        "",
        "2 +",
        "(1",
        "1)(",
        "2 3",
        "mu2",
        "z",
        "V",
        "V(mu)",
        "1,5",
        "1/0",
        "mu = ",
        "(-1)!",
    ]
    texts += [
        "__import__('os')",
        "<b>1</b>",
        "diff(mu^3/3, mu)",
        "[1, 2; 3]",
        "log(1, 2)",
        "1 " * 999,
    ]
    assert set(verdicts(answer("$V$", mu**2), texts).values()) == {"unreadable"}


@pytest.mark.parametrize(
    "text",
    [
        *["3 5/2", "3 1/2.5", "2.5½", "mu^3 1/2", "1/2 1/3", "3 1/2^2", r"7\frac12"],
        *[r"3\frac{1}{2}", r"\frac123", r"\sqrt[4]", r"\sqrt[0]{2}", "4⁴√μ", "log10(mu)"],
        *["mu_j", "mu_1", "3, x = mu", r"3\,\frac12", "2 3 1/2"],
    ],
)
def test_what_has_no_one_meaning_is_not_guessed(text):
    assert answer("it", mu).check(text).verdict == "unreadable"


def test_a_row_index_is_not_dropped_where_it_tells_symbols_apart():
    question = answer("it", sp.Symbol("y_i") - mu)
    expected = {"y_i - mu": "right", "y_i - mu_i": "unreadable"}
    assert verdicts(question, expected) == expected


def test_entries_may_be_named_in_the_order_of_the_label():
    question = answer("$(T_W, T_S)$", [sp.Rational(160, 9), sp.Rational(32, 5)])
    expected = {
        "(T_W, T_S) = (17.8, 6.4)": "right",
        r"\left(T_{W}, T_{S}\right) \approx (17.8, 6.4)": "right",
        "T_W=17.8, T_S=6.4": "right",
        "(TW ≈ 17.8; TS = 32/5)": "right",
        "T_W=6.4, T_S=17.8": "wrong",
        "T_S=17.8, T_W=6.4": "unreadable",
        "(T_S, T_W) = (6.4, 17.8)": "unreadable",
        "T2=17.8, T1=6.4": "unreadable",
        "17.8, T_S=6.4": "unreadable",
        "T_S=17.8, 6.4": "unreadable",
    }
    assert verdicts(question, expected) == expected
    assert answer(r"$(\operatorname{E}[U], I)$", [1, 0]).check("E(U)=1, I=0").verdict == "right"


@pytest.mark.parametrize(
    ("right", "unbracketed", "mistaken"),
    [
        ((n - k) / (n * k), "(n-k)/nk", "(n+k)/nk"),
        (mu * (sp.exp(3 * x) - 1) / 3, "mu(e^3x-1)/3", "mu(e^2x-1)/3"),
        (mu ** sp.Rational(1, 4), "mu^1/4", "mu^2/4"),
        (k / (k + mu), "k/k+mu", "mu/k+mu"),
        (1 / ((x - 8) * (x + 2)), "1/(x-8)(x+2)", "1/(x+8)(x+2)"),
        (sp.log(2 * y), "ln 2y", "ln 3y"),
        (1 / (2 * sp.sqrt(3)), "1/2√3", "1/3√2"),
    ],
)
def test_brackets_are_hinted_at_when_they_are_all_that_is_missing(right, unbracketed, mistaken):
    question = answer("it", right)
    assert question.check(unbracketed).verdict == "wrong"
    assert "brackets" in question.check(unbracketed).message
    assert "brackets" not in question.check(mistaken).message


def test_huge_input_is_refused_quickly():
    question = answer("it", mu)
    texts = ["9^9^9", "9^9^9^9^9", "99999999!", "exp(exp(exp(99)))", "1e99999999999", "mu^9^9^9"]
    texts += ["sin(9^999)", "9" * 10**6, "9!!!!", "(9^999)^999"]
    start = time.process_time()
    assert set(verdicts(question, texts).values()) == {"unreadable"}
    assert set(verdicts(question, ["-" * 299 + "1", "1" + "+1" * 149]).values()) == {"wrong"}
    assert question.check("1" + "/2" * 149).verdict == "wrong"
    assert time.process_time() - start < 5  # 9^9^9 alone has 370 million digits


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*"()[]+-*/^,;!%|'. 019μe½∛=", "inf", "log", "diag", "max", "exp"])),
    st.sampled_from([mu, 2.5, STEP]),
)
def test_any_text_gets_a_verdict(pieces, right):
    feedback = answer("it", right).check("".join(pieces))
    assert feedback.verdict == "right" or feedback.message


def test_the_reading_shows_how_the_input_was_grouped():
    question = answer("it", mu * y)
    assert question.check("1/2mu").read_as == r"\frac{1}{2}\,\mu"
    assert question.check("-(y - mu)^2").read_as == r"-{\left(y - \mu\right)}^{2}"
    assert question.check("y - (mu - 1)").read_as == r"y - \left(\mu - 1\right)"
    assert question.check("ln 2y").read_as == r"\log 2 \cdot y"
    assert question.check("3½y").read_as == r"\left(3 + \frac{1}{2}\right)\,y"
    assert question.check("2.5e-07").read_as == r"2.5 \times 10^{-7}"
    assert question.check("∜μ").read_as == r"\sqrt[{4}]{\mu}"


def test_a_wrong_formula_gets_a_point_at_which_it_fails():
    message = answer("it", mu * (1 - mu), where={mu: (0, 1)}).check("mu").message
    at, found, wanted = map(float, re.findall(r"\d\.\d+", message))
    assert 0 < at < 1
    assert (found, wanted) == pytest.approx((at, at * (1 - at)))


def test_slips_get_their_hints():
    question = answer("$d_N$", STEP, {"You used $I$ for $J$.": [0.6, -1]})
    assert question.check("(3/5, -1)").message == "You used $I$ for $J$."
    assert "sign" in question.check("(-2/5, 1)").message
    assert "entry 2" in question.check("(2/5, 7)").message
    assert "2 decimal places" in answer("it", 1.691, places=2).check("1.7").message


def test_restating_the_question_is_not_right():
    question = answer("it", 1 / mu, given="(1 - mu)/(mu(1 - mu))")
    expected = {"(1-mu)/(mu(1-mu))": "wrong", "(1-mu)/((1-mu)mu)": "wrong", "mu^-1": "right"}
    assert verdicts(question, expected) == expected
    assert answer("$d_N$", STEP).check("[5, 0; 0, 1]^-1 (2, -1)").verdict == "unreadable"


def test_related_symbols_may_be_mixed():
    question = answer("it", mu**2, relations={mu: sp.exp(eta)})
    expected = {"e^(2eta)": "right", "mu e^eta": "right", "eta^2": "wrong"}
    assert verdicts(question, expected) == expected


def test_what_is_stored_hides_the_answer_and_ignores_rounding_error():
    question = answer("it", [1.234567, 9.62505, 1e-17])
    assert "1.23" not in repr(question) + question._repr_markdown_()
    assert repr(question) == repr(answer("it", [1.234567001, 9.62505 - 1e-14, -3e-16]))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ((mu / 2, {"The same.": 2 * mu / 4}), "would not get its hint"),
        ((1.691, {"Too near.": 1.692}), "would not get its hint"),
        ((0.3 * mu,), "must be exact"),
        ((sp.besselj(0, mu),), "could not type"),
        ((sp.sqrt(x - 40),), "seldom real"),
        ((float("nan"),), "could not type"),
    ],
)
def test_a_faulty_question_is_refused(arguments, complaint):
    with pytest.raises(ValueError, match=complaint):
        answer("it", *arguments)


def exercises():
    """The page, label, options and questions of each exercise in the book."""
    found = []
    for path in sorted(ROOT.glob("book/**/*.ipynb")):
        if ".ipynb_checkpoints" not in path.parts:
            for cell in nbformat.read(path, as_version=4).cells:
                for options in re.findall(r"\{exercise\}.*\n((?::\w+:.*\n)+)", cell.source):
                    found.append((path.stem, re.search(r":label: *(\S+)", options)[1], options, []))
                for question in Question.stored_in(cell):
                    found[-1][-1].append(question)
    return found


EXERCISES = exercises()
BOXES = [
    pytest.param(page, label, questions, id=label)
    for page, label, _, questions in EXERCISES
    if questions
]


def page_tests(page):
    return importlib.import_module(f"pages.test_{page.replace('-', '_')}")


@pytest.mark.parametrize(("page", "label", "questions"), BOXES)
def test_each_box_in_the_book(page, label, questions):
    independent = page_tests(page).ANSWERS[label]
    independent = [independent] if isinstance(independent, str) else independent
    for question, worked_out in zip(questions, independent, strict=True):
        right = question.right
        as_written = right.replace("**", "^").replace("log", "ln").replace("mu", "μ")
        forms = [worked_out, as_written, f"answer = {right}", f"−(−({right}))"]
        if not question.given:
            forms += [f"3({right})/3", f"({right})/2 + 0.5({right})"]
        assert verdicts(question, forms) == dict.fromkeys(forms, "right")
        ones = np.ones(question.shape, int).tolist()
        wrong = f"7({right})/3 + {ones}" if "oo" not in right else str(ones)
        assert question.check(wrong).verdict == "wrong"
        assert question.check(f"{right} +").verdict == "unreadable"
        for hint, slip in question.slips.items():
            feedback = question.check(slip)
            assert feedback.verdict == "wrong"
            assert feedback.message.startswith(hint)


def test_the_tests_hold_the_answer_to_each_unsolved_problem():
    for page, label, options, questions in EXERCISES:
        if "unsolved" in options:
            assert hasattr(page_tests(page), f"test_{label.replace('-', '_')}"), label
            assert not questions, f"The code of a box would give {label} away."


def test_the_book_has_enough_boxes():
    assert len(BOXES) >= 60
