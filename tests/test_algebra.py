"""A step is proved or it raises, and only a false one is ever called false."""

import random

import pytest
import sympy as sp

from glmnotes.show.algebra import (
    FalseStep,
    UnprovedStep,
    assumed,
    column,
    derive,
    diagonal,
    entry,
    equations,
    expectation,
    function,
    matrix,
    named,
    over,
    partial,
    plus,
    prime,
    refute,
    row,
    times,
    trace,
)
from glmnotes.show.notation import Written
from glmnotes.show.tokens import MARK

x, y, theta, t = sp.symbols("x y theta t", real=True)
mu, phi = sp.symbols("mu phi", positive=True)
i, j, n, p = sp.symbols("i j n p", integer=True, positive=True)
k = sp.Symbol("k", integer=True)
b, c = sp.Function("b"), sp.Function("c")
Y, m = sp.IndexedBase("y", real=True), sp.IndexedBase("m", real=True)
w, v = sp.IndexedBase("w", positive=True), sp.IndexedBase("v", positive=True)
E, poisson = expectation((y, mu, mu)), expectation((y, mu, mu, mu, mu + 3 * mu**2))
rows = expectation((Y[i], m[i], v[i]))
A, C, X, M = matrix("A", p, p), matrix("C", p, p), matrix("X", n, p), matrix("M", p, n)
B, Sigma = matrix("B", p, p, "positive definite"), matrix("Sigma", n, n, "positive definite")
beta, U, d, z = matrix("beta", p), matrix("U", p), matrix("d", p), matrix("z", n)
half, one = sp.S.Half, sp.Identity(p)


def S(term):
    return sp.Sum(term, (i, 1, n))


x_i, W = named("x_i", row(X, i)), named("W", diagonal(w[i], i, n))
eta_i = named(r"\eta_i", x_i.T * beta)
loglik = S(w[i] * (Y[i] * eta_i - b(eta_i)))
b1, b2 = prime(b, eta_i), prime(b, eta_i, 2)
information = times(X.T, W, X)
L = named("L", times(times(X.T, Sigma**-1, X) ** -1, X.T, Sigma**-1))
average = named(r"\bar y", S(Y[i]) / n)
noise = expectation((z, X * beta, Sigma))

# Each is (left, right), then any of: a sign, hypotheses, and ranges.
TRUE = [
    ((x + y) ** 2, x**2 + 2 * x * y + y**2),
    (sp.Derivative(b(2 * x), x), b(2 * x).diff(x)),
    (sp.Derivative(y * theta - b(theta), theta), y - b(theta).diff(theta)),
    (sp.sqrt((1 - mu) ** 2), 1 - mu, {"where": {mu: (0, 1)}}),
    (sp.Abs(1 - mu), mu - 1, {"where": {mu: (1, sp.oo)}}),
    (sp.Abs(k - 5), 5 - k, {"where": {k: (0, 5)}}),
    (sp.Rational(1, 10) + x, 0.1 + x),
    (sp.log(mu / (1 - mu)), sp.log(mu) - sp.log(1 - mu), {"where": {mu: (0, 1)}}),
    (sp.Integral((y - t) / t, (t, 1, mu)), y * sp.log(mu) - mu + 1),
    (sp.Derivative(sp.loggamma(mu + 1), mu), sp.polygamma(0, mu) + 1 / mu),
    (y - b(theta).diff(theta), y - mu, {"given": {b(theta).diff(theta): mu}}),
    (x**2, 1 - 2 * y + y**2, {"given": {2 * x + 2 * y: 2}}),
    (partial(x, named("m", b(x))), over(1, prime(b, x))),
    (times(X.T, rows.variance(column(Y[i], i, n)), X), S(times(v[i], x_i, x_i.T))),
    (sp.log(sp.Product(w[i] * mu, (i, 1, n))), S(sp.log(w[i])) + n * sp.log(mu)),
    (sp.Limit(mu**n, n, sp.oo), 0, {"where": {mu: (0, 1)}}),
    (sp.Integral(1 / (1 - t), (t, 0, mu)), -sp.log(1 - mu), {"where": {mu: (0, 1)}}),
    (expectation((y, x, t)).variance(y), 0, {"sign": ">="}),
    ((y + 1 / phi) * sp.log(1 + phi * mu), plus(mu, sp.O(phi))),
    (E((y - mu) ** 2), mu),
    (poisson.variance(y**2), 4 * mu**3 + 6 * mu**2 + mu),
    (sp.Sum(i, (i, 1, n)), n * (n + 1) / 2),
    (sp.Sum(b(k), (k, 0, n + 1)), b(0) + b(n + 1) + S(b(i))),
    (S((Y[i] - mu) ** 2), S(Y[i] ** 2) - 2 * mu * S(Y[i]) + n * mu**2),
    (S((Y[i] - average) ** 2), S(Y[i] ** 2) - n * average**2),
    (S(Y[i] / (w[i] + 1)) + S(w[i] * Y[i] / (w[i] + 1)), S(Y[i])),
    (sp.Derivative(S(Y[i] * sp.log(w[i] * mu) - w[i] * mu), mu), S(Y[i]) / mu - S(w[i])),
    (S(w[i] * (Y[i] - x)), S(w[i] * Y[i]) - x, {"given": {S(w[i]): 1}}),
    (S(w[i] * (Y[i] - m[i])), S(w[i] * Y[i]), {"given": {w[i] * m[i]: 0}}),
    (rows(S(w[i] * Y[i]) ** 2), S(w[i] ** 2 * v[i]) + S(w[i] * m[i]) ** 2),
    (rows.variance(S(times(Y[i], x_i))), S(times(v[i], x_i, x_i.T))),
    (times(plus(A, C), A), plus(times(A, A), times(C, A))),
    (times(A, C).T, times(C.T, A.T)),
    (times(A, plus(A, times(mu, one)) ** -1), plus(one, times(-mu, plus(A, mu * one) ** -1))),
    (times(times(C.T, U).T, times(C.T, B, C) ** -1, C.T, U), times(U.T, B**-1, U)),
    (times(U.T, A, d), times(d.T, A.T, U)),
    (times(U.T, d) ** 2, times(U.T, times(d, d.T), U)),
    (S(times(w[i], x_i, x_i.T)), information),
    (times(X.T, W, column(Y[i], i, n)), S(times(w[i], Y[i], x_i))),
    (trace(times(X, information**-1, X.T, W)), p),
    (partial(loglik, beta), S(times(w[i], Y[i] - b1, x_i))),
    (partial(loglik, beta, beta), -S(times(w[i], b2, x_i, x_i.T))),
    (partial(times(beta.T, B, beta), entry(beta, j)), 2 * entry(times(B, beta), j)),
    (partial(plus(A, times(t, C)) ** -1, t), times(-1, (A + t * C) ** -1, C, (A + t * C) ** -1)),
    (
        times(information**-1, X.T, W, z),
        plus(beta, times(information**-1, X.T, W, plus(z, times(-1, X, beta)))),
    ),
    (
        noise.variance(times(plus(L, M), z)),
        plus(times(X.T, Sigma**-1, X) ** -1, times(M, Sigma, M.T)),
        {"given": {times(M, X): 0}},
    ),
    (noise(times(z.T, z)), plus(trace(Sigma), times(beta.T, X.T, X, beta))),
    (sp.exp(x), 1 + x + x**2 / 2 + sp.O(x**3)),
    (b(theta + x), b(theta) + x * b(theta).diff(theta) + sp.O(x**2)),
    (sp.Limit((1 + x / mu) ** mu, mu, sp.oo), sp.exp(x)),
    (sp.Limit((b(theta + x) - b(theta)) / x, x, 0), b(theta).diff(theta)),
    (x**2 + y**2, 2 * x * y, {"sign": ">="}),
    (sp.log(mu), mu - 1, {"sign": "<="}),
    (mu * (1 - mu), 0, {"sign": ">", "where": {mu: (0, 1)}}),
    (1 - mu / phi, -1, {"sign": "<", "given": [(mu, ">", 2 * phi)]}),
    (S(Y[i]) + S(w[i] * (Y[i] - mu) ** 2), S(Y[i]), {"sign": ">="}),
    (times(d.T, B, d), 0, {"sign": ">", "given": [(d, "!=", 0)]}),
    (times(plus(U, d).T, B**-1, plus(U, d)), 0, {"sign": ">="}),
    (times(d.T, X.T, W, X, d), 0, {"sign": ">="}),
]
FALSE = [
    ((x + y) ** 2, x**2 + y**2),
    (sp.sqrt(x**2), x),
    (sp.sqrt((1 - mu) ** 2), 1 - mu),
    (sp.Abs(mu - 10), 10 - mu),
    (sp.Max(x, -50), x),
    (sp.Heaviside(x - 4), 0),
    (sp.KroneckerDelta(i, j), 0),
    (x, x + sp.Rational(1, 10**40)),
    (x, x + sp.exp(-200)),
    (1 / mu, 1 / mu**2, {"where": {mu: (1, sp.oo)}}),
    (sp.exp(-mu), 0, {"where": {mu: (0, sp.oo)}}),
    (b(theta).diff(theta, 2), b(theta).diff(theta)),
    (b(0), c(0)),
    (sp.sqrt(b(x) ** 2), b(x)),
    (sp.hessian(b(x, y), (x, y)).det(), 0),
    (y - b(theta).diff(theta), y - mu),
    (named("U", y - mu), named("U", mu - y)),
    (over(plus(x, y), x), y),
    (E(y**2), mu**2),
    (sp.Integral((y - x) / x, (x, 1, mu)), y * sp.log(mu) - mu),
    (sp.Matrix([1, 2]), sp.Matrix([[1, 2]])),
    (sp.Rational(1, 3), 0.3333),
    (S(Y[i] ** 2), S(Y[i]) ** 2),
    (sp.Sum(b(k), (k, 0, n)), sp.Sum(b(k), (k, 1, n))),
    (S(Y[i]), sp.Sum(Y[i], (i, 1, p))),
    (S(Y[i] * S(Y[i])), S(Y[i] ** 2) * n),
    (rows(S(Y[i]) ** 2), S(m[i]) ** 2),
    (times(A, C), times(C, A)),
    (A.T, A),
    (plus(A, C) ** -1, plus(A**-1, C**-1)),
    (times(X, information**-1, X.T, W), sp.Identity(n)),
    (times(U.T, A, d), times(d.T, A, U)),
    (times(M, Sigma, M.T), 0, {"given": {times(M, X): 0}}),
    (times(d.T, A, d), 0, {"sign": ">="}),
    (x**2, 0, {"sign": ">"}),
    (mu * (1 - mu), 0, {"sign": ">"}),
    (sp.exp(x), 1 + x + sp.O(x**3)),
    (sp.Abs(x), sp.O(x**2)),
    (sp.Limit(sp.sin(x) / x, x, 0), 0),
]
# False too, but where no sample can show it. They must still not pass.
BEYOND_SAMPLES = [
    (b(theta).diff(theta), 0, {"given": {b(theta): 0}}),
    (sp.Integral(b(t), (t, 0, x)), x * b(x)),
    (1 + x + sp.O(x**2), 1 + x + sp.O(x**3)),
    (1 + sp.O(x), 1),
    (b(theta + x), b(theta) + sp.O(x**2)),
    (times(d.T, B, d), 0, {"sign": ">"}),
    (Y[i], 0, {"given": {Y[j]: 0}}),
    (sp.Sum(sp.KroneckerDelta(i, j) * Y[i], (i, 1, n)), Y[j]),
    (x, 0, {"given": {x * y: 0}}),
    (partial(named("g", b(x)), x), 0, {"given": {named("g", b(x)): 0}}),
    (sp.Limit(sp.sin(1 / x), x, 0), sp.Limit(sp.cos(1 / x), x, 0)),
    (sp.Limit(S(sp.sin(i**2)), n, sp.oo), 0),
    (sp.Limit(S(Y[i]) / n, n, sp.oo), 0),
    (sp.Limit(b(x) / x, x, sp.oo), 0),
    (sp.Limit(x * b(1 / x), x, 0), 0),
    (sp.Limit(x / (x + y), x, 0), 0),
    (sp.Limit(x / (x + b(y)), x, 0), 0),
    (sp.Limit(1 / (1 + mu * y**2), mu, sp.oo), 0),
    (sp.Limit(sp.Piecewise((1, x > 0), (0, True)), x, 0), 0),
    (sp.sqrt(x**2 + y**2), plus(abs(y), sp.O(x**2))),
    (sp.Integral(1 / t**2, (t, x, y)), 1 / x - 1 / y),
    (E(x * y), x * mu, {"given": {x: y}}),
    (1 / (x - x), 1 / (y - y)),
    (over((x + 1) ** 2 - x * (x + 2) - 1, (y + 1) ** 2 - y * (y + 2) - 1), 2),
    (over(x**2 - y**2, x - y), 0, {"given": {x: y}}),
]


def step(left, right, options=None):
    options = options or {}
    claim = options.get("sign", "="), right, "reason", options.get("given", {})
    return derive(left, claim, where=options.get("where"))


def status(maths):
    return MARK.search(maths.source)[1]


def numbered(cases):
    return pytest.mark.parametrize("case", cases, ids=range(len(cases)))


@numbered(TRUE)
def test_a_true_step_is_proved(case):
    assert status(step(*case)) == "proved"


@numbered(FALSE)
def test_a_false_step_is_called_false(case):
    with pytest.raises(FalseStep, match="is false"):
        step(*case)


@numbered(BEYOND_SAMPLES)
def test_a_false_step_raises_even_with_no_counterexample(case):
    with pytest.raises(FalseStep):
        step(*case)


@numbered([case for case in TRUE if set(*case[2:]) <= {"where"}])
def test_a_true_equation_is_never_refuted(case):
    with pytest.raises(UnprovedStep):
        refute(*case[:2], **dict(*case[2:]))


def spoiled(expression, draw):
    """The expression with one of its parts negated, doubled, squared or transposed."""
    fixed = sp.Derivative, sp.Subs, sp.Limit, sp.Order, sp.MatrixExpr, sp.Indexed, partial, entry
    if expression.args and not isinstance(expression, fixed) and draw.random() < 0.7:
        shown = expression.shown if isinstance(expression, Written) else expression.args
        places = [
            place for place, part in enumerate(shown) if isinstance(part, sp.Expr) and part != 0
        ]
        if places:
            parts, place = list(expression.args), draw.choice(places)
            parts[place] = spoiled(parts[place], draw)
            return expression.func(*parts)
    return times(draw.choice([-1, 2, 3, half, 1 + mu, 1 - mu**2]), expression)


def test_no_spoiled_step_passes():
    draw, tried, passed = random.Random(1), 0, []
    for left, right, *options in TRUE:
        right = sp.sympify(right)
        if "sign" in dict(*options) or right.has(sp.Order) or right == 0:
            continue
        for _ in range(8):
            wrong, tried = spoiled(right, draw), tried + 1
            if is_sign_of_a_square(wrong):
                continue
            try:
                step(left, wrong, *options)
            except (FalseStep, ValueError):
                continue
            passed.append((left, wrong))
    assert tried > 300
    assert passed == []


def is_sign_of_a_square(expression):
    """Negating something that is then squared spoils nothing."""
    squares = (part for part in expression.atoms(sp.Pow) if part.exp == 2)
    return any(isinstance(part.base, times) and part.base.args[0] == -1 for part in squares)


@pytest.mark.parametrize("sign", ["<", "<=", ">", ">="])
def test_no_reversed_inequality_passes(sign):
    for left, right, options in (case for case in TRUE if "sign" in dict(*case[2:])):
        if sign[0] != options["sign"][0]:
            with pytest.raises(FalseStep):
                step(left, right, options | {"sign": sign})


def test_the_error_names_the_step_and_a_counterexample():
    with pytest.raises(
        FalseStep, match=r"Step 2 \(slip\) is false: at \{x: .*\} the sides"
    ) as said:
        derive((x + 1) ** 2, (x * (x + 2) + 1, "fine"), (x**2 + 1, "slip"))
    assert said.value._render_traceback_() == [str(said.value)]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (sp.atan(mu) + sp.atan(1 / mu), sp.pi / 2),
        (sp.sqrt(0.5 * mu), sp.sqrt(mu / 2)),
        (sp.Integral(2 * (x + 1), x), (x + 1) ** 2),
    ],
)
def test_a_true_step_that_cannot_be_proved_is_not_called_false(left, right):
    with pytest.raises(UnprovedStep, match="could not be proved") as said:
        derive(left, (right, "hard"))
    assert "false" not in str(said.value).lower()


def test_a_counterexample_keeps_to_the_ranges_and_hypotheses():
    assert "k = {7}" in refute(k, 0, where={k: (6, 8)}).source
    with pytest.raises(FalseStep, match=r"\{x: 5, y: "):
        derive(x + y, (0, "wishful", {x: 5}))
    with pytest.raises(ValueError, match="empty"):
        derive(x, (y, "vacuous"), where={x: (1, 0)})


def test_hypotheses_and_ranges_are_printed():
    source = step(x + mu, mu, {"given": {x: 0}, "where": {mu: (0, 1)}}).source
    assert r"\text{, given }x = 0" in source
    assert r"\text{for }0 < \mu < 1" in source


@pytest.mark.parametrize("label", ["x + 1", "2x", "xy", "I^{-1}U", "q(d + v)", r"\log x", "7"])
def test_a_label_that_is_more_than_a_name_is_never_proved(label):
    assert status(derive(named(label, x), (x, "by decree"))) == "not checked"
    assert status(refute(named(label, x), y)) == "not checked"


def test_one_name_for_two_things_is_never_proved():
    assert status(derive(plus(x, -named("x", y)), (x - y, "by decree"))) == "not checked"
    assert status(derive(named("b(x)", y) + b(x), (y + b(x), "by decree"))) == "not checked"
    twice, thrice = function("q", lambda u: 2 * u), function("q", lambda u: 3 * u)
    assert status(derive(twice(x + y), (twice(x) + twice(y), "linear"))) == "proved"
    assert status(derive(twice(3 * x), (thrice(2 * x), "by decree"))) == "not checked"
    assert status(derive(named("e", 2) ** x, (2**x, "by decree"))) == "not checked"
    assert status(derive(E(y) - expectation((y, 0, 1))(y), (mu, "by decree"))) == "not checked"
    assert status(derive(named(r"\hat V_i'(\mu)", x), (x, "a name"))) == "proved"


def test_an_assumed_step_says_so():
    chain = derive(x, assumed(y, "hypothesis"))
    assert "(assumed)" in chain.source
    assert status(chain) == "not checked"


def test_equations_show_an_expression_beside_its_own_value():
    shown = equations([named("U", 9) / named("J", -8)], {"d": sp.Matrix([2])})
    assert r"\frac{U}{J} = - \frac{9}{8}" in shown.source
    assert "d = 2" in shown.source
    assert status(shown) == "computed"
    assert status(equations({"1 + 1": 3})) == "not checked"
    with pytest.raises(FalseStep):
        equations({named("U", 9) + 1: 11})


@pytest.mark.parametrize("function", [y**3, 1 / y, sp.Piecewise((1, sp.Eq(y, 0)), (0, True))])
def test_two_moments_give_only_the_mean_of_a_quadratic(function):
    with pytest.raises(ValueError, match="Two moments"):
        derive(E(function), (0, "wishful"))


@pytest.mark.parametrize("side", [sp.sqrt(A * A), sp.exp(A), A + 1])
def test_what_has_no_meaning_for_every_matrix_is_refused(side):
    with pytest.raises(ValueError, match="matrix"):
        derive(side, (A, "wishful"))


def test_a_reason_stays_text():
    assert r"\text{95}{\%}\text{ of a}{\_}\text{b}" in derive(x, (x, "95% of a_b")).source


@pytest.mark.parametrize("malformed", [x, (x,), (x, x), ("~", x, "reason"), ("x", "reason")])
def test_a_malformed_step_is_refused(malformed):
    with pytest.raises(ValueError, match="Write each step"):
        derive(x, malformed)
