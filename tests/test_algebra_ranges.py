"""The checker keeps to the range of every variable, and takes nothing unknown for a constant."""

import pytest
import sympy as sp
from steps import numbered, step, verdicts
from sympy import Integral, Limit, O, exp, log, oo, sqrt

from glmnotes.show.algebra import (
    column,
    entry,
    expectation,
    function,
    matrix,
    named,
    over,
    partial,
    plus,
    substituted,
    times,
    trace,
    value,
)
from glmnotes.show.ties import Ties
from glmnotes.typeset import tex

a, b, t, x, z = sp.symbols("a b t x z", real=True)
lam, mu, u, v = sp.symbols("lambda mu u v", positive=True)
i, j, k, m, n, p, N = sp.symbols("i j k m n p N", integer=True, positive=True)
c, count = sp.Symbol("c", nonnegative=True), sp.Symbol("r", integer=True, nonnegative=True)
y, w = sp.IndexedBase("y", real=True), sp.IndexedBase("w", positive=True)
counts, f = sp.IndexedBase("c", nonnegative=True), sp.Function("f")
A, P = matrix("A", p, p), matrix("P", p, p, "positive definite")
X, Y, beta, one = matrix("X", n, 4), matrix("Y", n), matrix("beta", p), sp.Identity(p)
H, wide = X * (X.T * X) ** -1 * X.T, matrix("X", n, 40)
share = exp(lam * u) / (exp(lam * u) + exp(mu * u))
difference = exp(lam * x) - exp(mu * x)
POSITIVE, NOT_NEGATIVE = {"sign": ">"}, {"sign": ">="}


def S(term, first=1, last=n, index=i):
    return sp.Sum(term, (index, first, last))


def Prod(term, first=1, last=n):
    return sp.Product(term, (i, first, last))


# Each is (left, right), then any of: a sign, hypotheses, and ranges.
TRUE = [
    (  # the binomial quasi-likelihood, whose pole at 1 is outside the range
        Integral((v - u) / (u * (1 - u)), (u, v, mu)),
        v * log(mu / v) + (1 - v) * log((1 - mu) / (1 - v)),
        {"where": {mu: (0, 1), v: (0, 1)}},
    ),
    (Prod(y[i]) * x, times(x, Prod(y[i]))),
    (Prod(w[i]), 0, POSITIVE),
    (Prod(i), sp.factorial(n)),
    (S(1, 3), n - 2, {"where": {n: (1, oo)}}),
    (S(u, m), (n - m + 1) * u, {"given": [(m, "<=", n)]}),
    (S(S(1, 1, k), index=k), n * (n + 1) / 2),
    (S(1 / sp.factorial(i), 0, oo), sp.E),
    (Integral(sqrt(named("g", u) ** 2), (u, -1, 1)), 1),
    (Integral(abs(x - 1), (x, 0, 3)), sp.Rational(5, 2)),
    (Integral(u ** (a - 1), (u, 0, 1)), 1 / a, {"where": {a: (0, 1)}}),
    (substituted(Integral(t * f(x), (x, 0, 1)), {t: x}), x * Integral(f(x), (x, 0, 1))),
    (Limit(over(abs(named("g", u)), u), u, 0, "-"), -1),
    (Limit(1 / (1 + exp(-lam * u)), u, oo), 1),
    (Limit(exp(a + u) / (1 + exp(a + u)), u, oo), 1),
    (Limit((mu**x - 1) / x, x, 0), log(mu)),
    (Limit(difference / x, x, 0), lam - mu),
    (Limit((x**2 - a**2) / (x - a), x, a), 2 * a),
    (Limit((x + a) / (x + b), x, 0), a / b, {"given": [(b, "!=", 0)]}),
    (Limit(S(w[i] / (u + w[i])), u, 0), n),
    (Limit(S(w[i] ** u), u, 0), n),
    (Limit(S(u / (u + counts[i])), u, 0), n, {"given": {counts[i]: 0}}),
    (Limit(trace(u * (P + u * one) ** -1), u, 0), 0),
    (trace((A + x * one) ** -1), plus(trace(A**-1), -x * trace(A**-2), O(x**2))),
    (log(f(a + x)), plus(log(f(a)), x * f(a).diff(a) / f(a), O(x**2))),
    (partial(S(y[i], 1, m), y[j]), 1),
    (H * H, H),
    (trace(H), 4),
    (partial(beta.T * beta, entry(beta, 4)), 2 * entry(beta, 4)),
    (S(over(y[i], n - 3)) / ((n - 1) * (n - 2)), S(y[i]) / ((n - 1) * (n - 2) * (n - 3))),
    (expectation((u, a, v))(u), 0, POSITIVE),
    (expectation((N, lam, lam))(named("M", expectation((y[i], mu, v))(S(y[i], 1, N)))), lam * mu),
]
FALSE = [
    (Prod(y[i]), y[i] ** n),
    (Prod(f(i)), f(i) ** n),
    (Prod(y[i], 0, n - 1), Prod(y[i])),
    (Prod(y[i], 1, 2), 0, NOT_NEGATIVE),
    (Prod(i * w[i], 0), 0, POSITIVE),
    (S(i * w[i], 0, n - 1), 0, POSITIVE),
    (S(y[j] * exp(S(y[i])), index=j), S(y[j] * exp(n * y[j]), index=j)),
    (substituted(Prod(y[i] * t), {t: w[i]}), Prod(y[i] * w[i])),
    (expectation((u, mu, v))(u), 1, {"sign": "<"}),
    (expectation((u, mu, v, a))(u**3), mu**3),
    (expectation((count, mu, mu))(count**2), mu**2),
]
# False, where no sample can show it.
NOT_PROVED = [
    (Prod(y[i]), 1, {"given": {y[i]: 1}}),
    (Prod(w[i], 1, oo), 0, POSITIVE),
    (Limit(share, u, oo), 0, {"given": [(lam, ">", mu)]}),
    (Limit(log(exp(lam * u) + exp(mu * u)) / u, u, oo), mu),
    (Limit(sp.cosh(lam * u) / (sp.cosh(lam * u) + sp.cosh(mu * u)), u, oo), 0),
    (Limit(u**lam / (u + u**lam), u, 0), 1, {"where": {lam: (1, 2)}}),
    (u**lam / (u + u**lam), plus(1, O(sqrt(u)))),
    (Limit(difference / (difference + x**2), x, 0), 1),
    (Limit((lam * x - mu * x) / (lam * x - mu * x + x**2), x, 0), 1),
    (Limit(Prod(1 + i / n**2), n, oo), oo),
    (Limit(c**u, u, 0), 1),
    (Limit(abs(x) / x, x, a, "-"), sp.sign(a)),
    (Limit(sp.Mod(x, 1), x, 1, "-"), 0),
    (Limit((x + a) / (x + b), x, 0), 0, {"given": {a: 0}}),
    (Limit((x + y[1]) / (x + y[2]), x, 0), 0, {"given": {y[1]: 0}}),
    (Limit(S(counts[i] / (u + counts[i])), u, 0), n),
    (Limit(S(counts[i] ** u), u, 0), n),
    (Limit(S(x * y[i]) / (x + y[1]), x, 0), 0),
    (Limit(sp.frac(x) * y[i], x, 1, "-"), 0),
    (Limit(trace(u * (A + u * one) ** -1), u, 0), 0),
    (Limit(f(u), u, oo), 0, {"given": {f(u): 0}}),
    (S(sqrt(y[i] ** 2 + x**2)), plus(S(sqrt(y[i] ** 2)), O(x**2))),
    (partial(S(y[i], 1, m) + S(y[i]), y[j]), 2, {"given": [(m, "<", n)]}),
    (partial(S(y[i], 1, j), y[k]), 1),
    (partial(Y.T * Y + S(y[i], 1, p), entry(Y, j)) * partial(S(y[i], 1, p), y[j]), 2 * entry(Y, j)),
    (S(1, 3), n - 2),
    (S(i, m), (n * (n + 1) - m * (m - 1)) / 2),
    (S(1, 1, mu), mu),
    (Prod(2, 3), 2 ** (n - 2)),
    (sp.Sum(1, (i, k, m), (k, 1, n)), n * (m + 1) - n * (n + 1) / 2),
    (Integral(sqrt(u**2 + u**4), (u, -1, 1)), 0),
    (Integral(abs(sp.sin(x)), (x, 0, 7)), 3 + sp.cos(7)),
    (Integral(sp.sign(sp.sin(x)), (x, 0, 7)), 0),
    (substituted(Integral(t * f(x), (x, 0, 1)), {t: x}), Integral(x * f(x), (x, 0, 1))),
    (expectation((x, a, t)).variance(x), 0, POSITIVE),
]
# True, and perhaps beyond proof.
NOT_FALSE = [
    (Limit(share, u, oo), 1, {"given": [(lam, ">", mu)]}),
    (Limit(Prod(1 + i / n**2), n, oo), sqrt(sp.E)),
    (Limit(sp.atan(a * u), u, oo), sp.sign(a) * sp.pi / 2),
    (sqrt(x**2 + x**3), plus(x, O(x**2)), {"where": {x: (0, 1)}}),
    (abs(x), plus(x, O(x**2)), {"given": [(x, ">", 0)]}),
    (trace(wide * (wide.T * wide) ** -1 * wide.T), 40),
    (S(u, m), 0, NOT_NEGATIVE),
    (substituted(Prod(1 + a * i), {a: 0}), 1),
    (expectation((u, mu, v))(u), 1, {"sign": "<", "where": {u: (0, 1)}}),
    (expectation((x, a, v))(x), 0, {"sign": ">", "given": [(x, ">", 0)]}),
    (expectation((u, mu, v, a))(u**3), 0, POSITIVE),
    (expectation((N, mu, v))(N), 1, NOT_NEGATIVE),
    (expectation((count, mu, v))(count * (count - 1)), 0, NOT_NEGATIVE),
    (expectation((x, 0, v, a, mu, b, t))(x**6), 0, NOT_NEGATIVE),
]
RANDOM_ROWS = [
    expectation((N, lam, lam), (y[i], mu, v))(S(y[i], 1, N)),
    expectation((y[i], mu, v), (N, lam, lam)).variance(S(y[i], 1, N)),
    expectation((N, lam, lam))(Prod(w[i], 1, N)),
    expectation((N, lam, lam))(column(w[i], i, N)),
    expectation((y[i], mu, v))(y[y[1]]),
]


@verdicts(TRUE, FALSE, NOT_PROVED, NOT_FALSE)
def test_each_step_gets_its_verdict(check, case):
    check(case)


@numbered(RANDOM_ROWS)
def test_chance_cannot_choose_the_rows(case):
    with pytest.raises(ValueError, match="is random"):
        step(case, 0)


def test_quadrature_rejects_a_value_that_holds_for_one_sign_of_a_parameter():
    assert isinstance(value(Integral(1 / sqrt(x**2 + a**2), (x, 0, 1))), Integral)


@pytest.mark.parametrize(
    "formula",
    [
        r"\int_{-1}^1 \sqrt{u^2}\,du = 0",
        r"\lim_{u \to 0} \lvert u \rvert/u = 1",
        r"\sum_{i=0}^n \operatorname{sign}(i) = n + 1",
    ],
)
def test_a_tie_refuses_a_range_that_breaks_an_assumption(formula):
    text = Ties()
    text.let(u, i, n)
    text.proves(formula)
    assert "what is assumed" in text.record["problems"][0]


def test_a_tie_takes_no_hypothesis_on_a_random_variable():
    text = Ties()
    text.let(x, z, a, expectation((x, a, v)))
    text.proves(r"\operatorname{E}[xz] = ax", given="z = x")
    assert "random variable" in text.record["problems"][0]


def test_a_label_does_not_outlive_its_subscript():
    mean, scaled = named(r"\mu_i", exp(y[i])), function("g_i", lambda d: w[i] * d)
    assert tex(mean.subs(i, j)) == r"\left[\mu_i\right]_{i = j}"
    assert value(mean.subs(i, j)) == mean.xreplace({i: j}) == exp(y[j])
    assert tex(scaled(x).subs(i, j)) == r"\left[g_i(x)\right]_{i = j}"
    assert tex(named(r"V(\mu)", mu**2).subs(mu, 2)) == r"\left[V(\mu)\right]_{\mu = 2}"
    assert tex(named("U", x - mu).subs(mu, 2)) == "U"


def test_two_laws_that_print_alike_are_never_proved():
    E = expectation((x, a, v))
    assert "not checked" in step(E(x + 1) - expectation((x, b, v))(x), 1 + a - b)
    assert "not checked" in step(E(x * z) + expectation((z, b, v))(z), a * z + b)
    assert "proved" in step(E(x) + expectation((z, b, v))(z), a + b)
    assert "proved" in step(E(x) + expectation((x, a, v, 0))(x - a), a)
    by_i, by_j = (expectation((y[row], w[row], v)) for row in (i, j))
    assert "proved" in step(by_i(y[1]) + by_j(y[2]), w[1] + w[2])


def test_a_remainder_on_division_is_bracketed():
    assert tex(2 * sp.Mod(n, 2)) == r"2 \left(n \bmod 2\right)"
