"""The checker keeps track of rows and entries, and refuses in a sentence what it cannot follow."""

import pytest
import sympy as sp
from steps import numbered, step, verdicts

from glmnotes.show.algebra import (
    column,
    derive,
    diagonal,
    entry,
    expectation,
    matrix,
    named,
    over,
    partial,
    plus,
    row,
    substituted,
    times,
    trace,
    value,
)
from glmnotes.show.ties import Ties
from glmnotes.typeset import tex

a, t, x, z = sp.symbols("a t x z", real=True)
mu, s, v = sp.symbols("mu s v", positive=True)
i, j, m, n, p = sp.symbols("i j m n p", integer=True, positive=True)
y, means = sp.IndexedBase("y", real=True), sp.IndexedBase("m", real=True)
w, f = sp.IndexedBase("w", positive=True), sp.Function("f")
A, B, X = matrix("A", p, p), matrix("B", p, p), matrix("X", n, p)
P, Sigma = matrix("P", p, p, "positive definite"), matrix("Sigma", n, n, "positive definite")
M, beta, U, Y = matrix("M", p, p, "symmetric"), matrix("beta", p), matrix("U", p), matrix("Y", n)
W, data = named("W", diagonal(w[i], i, n)), named("d", column(y[i], i, n))
x_j, beta_1, beta_j = named("x_j", row(X, j)), entry(beta, 1), entry(beta, j)
information, Var = X.T * W * X, expectation((y[i], mu, v)).variance


def S(term, first=1, last=n):
    return sp.Sum(term, (i, first, last))


def det(square):
    return sp.Determinant(value(square))


average = named(r"\bar y", S(y[i]) / n)
inside, outside = v * (1 - 1 / n), v * (1 + 1 / n)  # Var(y - average), by where y lies

# Each is (left, right), then any of: a sign, hypotheses, and ranges.
TRUE = [
    (Var(y[n + 1] - average), outside),
    (Var(y[0] - average), outside),
    (Var(y[n] - average), inside),
    (Var(y[j] - average), inside),
    (Var(y[2] - average), inside, {"where": {n: (1, sp.oo)}}),
    (Var(y[j] - average), outside, {"where": {j: (n, sp.oo)}}),
    (substituted(Var(y[j] - average), {j: n + 1}), outside),
    (sp.Sum(Var(y[j] - average), (j, 1, n + 1)), n * inside + outside),
    (Var(S(y[i], 0)), v * (n + 1)),
    (Var(S(y[i], 2, n + 1)), v * n),
    (Var(data), v * sp.Identity(n)),
    (partial(S(y[i] ** 2), y[j]), 2 * y[j]),
    (partial(S(y[i] ** 2), y[n + 1]), 0),
    (sp.Derivative(S(y[i] ** 2), y[i]), 2 * y[i]),
    (partial(information, w[j]), x_j * x_j.T),
    (partial(Y.T * W * Y, w[j]), entry(Y, j) ** 2),
    (partial(trace(W), w[j]), 1),
    (partial(information**-1 * X.T * W * data, y[j]), times(w[j], information**-1, x_j)),
    (partial(sp.log(det(t * P)), t), p / t),
    (partial(sp.log(det(P + t * A)), t, t), -trace(((P + t * A) ** -1 * A) ** 2)),
    (partial(sp.log(det(information)), w[j]), x_j.T * information**-1 * x_j),
    (substituted(S((y[i] - means[i]) ** 2), {means[i]: y[i]}), 0),
    (substituted(S(y[i] * w[i] ** 2), {y[i]: w[i], w[i]: y[i]}), S(w[i] * y[i] ** 2)),
    (substituted(S(y[i] ** 2), {y[j]: x}), S(y[i] ** 2) - y[j] ** 2 + x**2),
    (substituted(S(y[i]), {y[n]: 0}), S(y[i], 1, n - 1)),
    (substituted(S(entry(Y, i)), {entry(Y, i): 1}), n),
    (substituted(information, {w[i]: 1}), X.T * X),
    (substituted(X * beta, {beta_1: 0}), X * beta - times(beta_1, column(entry(X, i, 1), i, n))),
    (substituted(x * z, {sp.ImmutableMatrix([x, z]): sp.ImmutableMatrix([2, 3])}), 6),
    (S(y[i], 0), 0, {"given": {y[i]: 0}}),
    (expectation((Y, 0, Sigma)).variance(X.T * Y), X.T * Sigma * X),
    (expectation((y[i], mu, v))(trace(diagonal(y[i], i, n))), n * mu),
    (sp.Integral(1 / (x - a) ** 2, (x, 0, 1)), 1 / (a * (a - 1)), {"where": {a: (1, sp.oo)}}),
    (sp.Integral(1 / sp.cos(x) ** 2, (x, 0, 1)), sp.tan(1)),
    (sp.Integral(s**-1.43, (s, 1, mu)), over(1 - mu**-0.43, 0.43)),
    (sp.log(mu**1.4321 + mu), sp.log(mu) + sp.log(1 + mu**0.4321)),
    ((A * B).T, B.T * A.T),
    ((P**-1 * A).T, A.T * P**-1),
    ((Y - X * beta).T * Y, Y.T * Y - beta.T @ X.T @ Y),
    (P**-1 @ U, times(P**-1, U)),
    (row(X, i).T * beta, entry(X * beta, i)),
    ((sp.Identity(p) - A).T, sp.Identity(p) - A.T),
]
FALSE = [
    (Var(y[n + 1] - average), inside),
    (Var(y[2] - average), inside),
    (Var(y[j + 1] - average), inside),
    (Var(y[m] - average) + Var(S(y[i], 1, m)), inside + m * v),
    (column(Var(y[j] - average), j, m), column(inside, j, m)),
    (partial(information, w[j]), 0),
    (partial(sp.Product(w[i], (i, 1, n)), w[i]), 0),
    (partial(sp.log(det(t * P)), t), 0),
    (partial(det(P + beta * beta.T), beta), 0),
    (partial(det(sp.exp(t) * P), named("m", sp.exp(t))), 0),
    (substituted(X * beta, {beta_1: 0}), X * beta),
    (S(y[i]), 0, {"given": {y[n]: 0}}),
    (X * beta, 0, {"given": {entry(beta, p): 0}}),
    (expectation((U, 0, M)).variance(B * U), B.T * M * B),
    (sp.log(x * z), sp.log(x) * sp.log(z)),
    (sp.Integral(over(v - s, s**1.43), (s, v, mu)), v * sp.log(mu / v) - mu + v),
]
ON_A_POLE = {"sign": "<", "where": {a: (0, 1)}}
# False, where no sample can show it.
NOT_PROVED = [
    (sp.Integral(1 / (x - a) ** 2, (x, 0, 1)), 0, ON_A_POLE),
    (sp.Integral(z / (x - a) ** 2, (z, 0, 1), (x, 0, 1)), 0, ON_A_POLE),
    (S(sp.Integral(1 / (x - a) ** 2, (x, 0, 1))), 0, ON_A_POLE),
    (sp.Limit(sp.Integral(1 / (x - a) ** 2, (x, 0, 1)) + t, t, 0), 0, ON_A_POLE),
    (sp.Integral(sp.tan(x) ** 2, (x, 0, mu)), sp.tan(mu) - mu),
    (sp.Integral(1 / s**2, (s, a, 1)), 1 / a - 1),
    (sp.log(det(P + t * A)), plus(sp.log(det(P)), sp.O(t**2))),
    (S(y[i]), 0, {"given": {y[j]: 0}, "where": {j: (3, sp.oo)}}),
]
# True wherever the sides are real and the hypotheses hold, and perhaps beyond proof.
NOT_FALSE = [
    (S(abs(y[i]), 1, 4), S(y[i], 1, 4), {"where": {y[i]: (0, sp.oo)}}),
    (S(y[i], 0), 0, {"sign": ">", "given": [(y[i], ">", 0)]}),
    (y[1], 1, {"sign": ">", "given": [(sp.log(y[i]), ">", 0)]}),
    (expectation((U, 0, M))(U.T * U), 0, {"sign": ">="}),
    (expectation((U, 0, A)).variance(beta.T * U), 0, {"sign": ">="}),
    (Var(y[j] - S(y[i], 1, 3) / 3), 2 * v / 3),
    (Var(S(y[i + 1] - y[i])), 2 * v),
    (sp.log(x * z), sp.log(x) + sp.log(z)),
    (sp.log(x / (1 - x)), sp.log(x) - sp.log(1 - x)),
    (sp.sqrt(x) * sp.sqrt(z), sp.sqrt(x * z)),
    (mu**1.4321 + 1, mu, {"sign": ">"}),
]
REFUSED = [
    (partial(S(f(i) ** 2), f(j)), "Cannot differentiate"),
    (partial(S(y[i] ** 2), y), "Cannot differentiate"),
    (partial(trace(A), entry(A, 1, 1)), r"Cannot differentiate in entry\(A, 1, 1\)"),
    (partial(beta * beta.T, beta), "a number or a column"),
    (substituted(y[i] - average, {y[i]: 0}), "one row or every row"),
    (substituted(S(sp.exp(y[i])), {sp.exp(y[i]): 0}), "every place"),
    (substituted(S(i * x), {i * x: 0}), "every place"),
    (substituted(S(f(i)), {f(1): 0}), "every place"),
    (substituted(trace(A), {entry(A, 1, 1): 0}), "every place"),
    (substituted(X.T * X * beta, {X * beta: Y}), "every place"),
    (substituted(X * beta, {beta: Y}), "another shape"),
    (expectation((y[1], 0, 1), (y[2], 0, 1))(y[2]), "Give a law"),
    (expectation((y[n], mu, v))(S(y[i])), "Give a law"),
    (expectation((sp.Matrix([x, z]), sp.zeros(2, 1), sp.eye(2)))(x), "Give a law"),
    (expectation((entry(Y, i), mu, v))(S(entry(Y, i))), "Give a law"),
    (expectation((2 * x, mu, v))(x), "Give a law"),
    (expectation((y[i], mu, v), (y[j], 0, 1))(y[j]), "more than one law"),
    (expectation((Y, 0))(Y), r"\(Y, mean, covariance\)"),
    (expectation((Y, 0, v))(Y), "covariance of Y must be a matrix, n by n"),
    (partial(sp.Symbol("mu") ** 2, mu), "print as"),
    (sp.Symbol("y_1") - y[1], "print as"),
    (sp.Function("f", positive=True)(x) - f(x), "print as"),
    (S(sp.Symbol("y_i")), "does not change with i"),
    (S(matrix("x_i", p)), "does not change with i"),
]


@verdicts(TRUE, FALSE, NOT_PROVED, NOT_FALSE)
def test_each_step_gets_its_verdict(check, case):
    check(case)


@numbered(REFUSED)
def test_what_cannot_be_followed_is_refused(case):
    with pytest.raises(ValueError, match=case[1]):
        step(case[0], 0)


def test_a_hypothesis_says_so_if_it_was_used_in_every_row():
    assert r"y_{i} = 0\text{ in every row}" in step(S(y[i]), 0, {"given": {y[i]: 0}})
    assert r"\beta_{j} = 0\text{ for every }j" in step(X * beta, 0, {"given": {beta_j: 0}})
    assert "every" not in step(y[j] + S(y[i]), S(y[i]), {"given": {y[j]: 0}})


def test_a_tie_takes_a_hypothesis_on_one_entry_for_no_more():
    text = Ties()
    text.let(X, beta, i, j, n, {"y": y})
    text.proves(r"\sum_i y_i = 0", given="y_i = 0")
    text.proves(r"\sum_j y_j = 0", given="y_j = 0")
    assert text.record["problems"] == []
    text.proves(r"X\beta = 0", given=r"\beta_j = 0")
    assert "for every j" in text.record["problems"][0]


def test_a_tie_is_not_refuted_by_an_impossible_covariance():
    text, square = Ties(), r"\operatorname{E}[U^{\mathsf T}U] \ge 0"
    text.let(U, expectation((U, 0, M)))
    text.refutes(square)
    text.proves(square)
    refuting, proving = text.record["problems"]
    assert "no counterexample" in refuting
    assert "could not be proved" in proving


def test_missing_brackets_are_named():
    with pytest.raises(ValueError, match="brackets of its own"):
        expectation(x, mu, v)
    with pytest.raises(ValueError, match="Write hypotheses"):
        derive(x, (x, "reason", (v, "!=", 0)))


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (sp.Product(plus(1, -w[i]), (i, 1, n)), r"\prod_{i=1}^{n} \left(1 - w_{i}\right)"),
        (times(sp.log(named(r"V(\mu)", mu)), v), r"\log\left(V(\mu)\right)\,v"),
        (times(partial(sp.log(mu), mu), v), r"\left[\log \mu\right]\,v"),
        (sp.factorial2(plus(n, 1)), r"\left(n + 1\right)!!"),
        (A - (A - B), r"A - \left(A - B\right)"),
    ],
)
def test_brackets_are_kept(expression, text):
    assert tex(expression).endswith(text)
