"""Every family and link against derivatives of the textbook densities, taken by mpmath."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp

import glmnotes as gn
from glmnotes.define import special
from glmnotes.define.compiling import compiled

K, POWER = mp.mpf(5) / 2, mp.mpf(3) / 2
# family, log-density of y given the mean m and its complement n, variance, and responses to try
FAMILIES = {
    "gaussian": ("gaussian", lambda y, m, n: mp.log(mp.npdf(y, m, 1)), lambda m, n: 1, [-2, 7]),
    "binomial": (
        "binomial",
        lambda y, m, n: mp.log(m**y * n ** (1 - y)),
        lambda m, n: m * n,
        [0, 0.25, 1],
    ),
    "poisson": (
        "poisson",
        lambda y, m, n: mp.log(mp.exp(-m) * m**y / mp.factorial(y)),
        lambda m, n: m,
        [0, 7],
    ),
    "gamma": ("gamma", lambda y, m, n: mp.log(mp.exp(-y / m) / m), lambda m, n: m**2, [0.3, 7]),
    "inverse_gaussian": (
        "inverse_gaussian",
        lambda y, m, n: -mp.log(2 * mp.pi * y**3) / 2 - (y - m) ** 2 / (2 * m**2 * y),
        lambda m, n: m**3,
        [0.3, 7],
    ),
    "negative_binomial": (
        gn.negative_binomial(2.5),
        lambda y, m, n: mp.log(mp.binomial(y + K - 1, y) * (K / (K + m)) ** K * (m / (K + m)) ** y),
        lambda m, n: m + m**2 / K,
        [0, 7],
    ),
    "tweedie": (
        gn.tweedie(1.5),
        lambda y, m, n: y * m ** (1 - POWER) / (1 - POWER) - m ** (2 - POWER) / (2 - POWER),
        lambda m, n: m**POWER,
        [0, 7],
    ),
    "wedderburn": (
        gn.quasi(lambda mu: mu**2 * (1 - mu) ** 2),
        lambda y, m, n: (2 * y - 1) * mp.log(m / n) - y / m - (1 - y) / n,
        lambda m, n: (m * n) ** 2,
        [0, 0.25, 1],
    ),
}
BOTH_TAILS, ABOVE_ZERO = [-35, -18.75, -8.5, -0.7, 1.3, 8.5, 18.75, 35], [1e-8, 0.4, 1.7, 35, 1e8]
LINKS = {
    "identity": (lambda e: e, [-3, *ABOVE_ZERO, 1 - 1e-9]),
    "log": (mp.exp, [-100, -1e-9, *BOTH_TAILS, 100]),
    "logit": (lambda e: 1 / (1 + mp.exp(-e)), [-100, *BOTH_TAILS, 100]),
    "probit": (mp.ncdf, [-12, -8.5, -0.7, 1.3, 8.5, 12]),
    "cloglog": (lambda e: 1 - mp.exp(-mp.exp(e)), [-35, -18.75, -7, -0.7, 1.3, 3.7, 5]),
    "cauchit": (lambda e: 0.5 + mp.atan(e) / mp.pi, [-1e4, *BOTH_TAILS, 1e4]),
    "inverse": (lambda e: 1 / e, [-3, *ABOVE_ZERO]),
    "inverse_squared": (lambda e: 1 / mp.sqrt(e), ABOVE_ZERO),
    "sqrt": (lambda e: e**2, ABOVE_ZERO),
}


def compare(family, link, density, variance, mean, y, etas):
    model, y = gn.GLM([[1]], [y], family, link), mp.mpf(y)
    low, high = model.family.means

    def loglik(eta):
        return density(y, mean(eta), 1 - mean(eta))

    constants = []
    for eta in map(mp.mpf, etas):
        if not low < mean(eta) < high:
            with pytest.raises(gn.InvalidMean):
                model.at([float(eta)])
            continue
        point, (height, score, bend) = model.at([float(eta)]), mp.diffs(loglik, eta, 2)
        expected = mp.diff(mean, eta) ** 2 / variance(mean(eta), 1 - mean(eta))
        got = [point.mean[0], point.score[0], point.observed[0, 0], point.expected[0, 0]]
        want = [float(x) for x in (mean(eta), score, -bend, expected)]
        # Outside the binomial family J can be a small difference of two terms the size of I.
        slack = 1e-110 if family == "binomial" else 1e-14 * want[3]
        assert got.pop(2) == pytest.approx(want.pop(2), rel=1e-9, abs=slack), (y, eta)
        assert got == pytest.approx(want, rel=1e-9, abs=1e-110), (y, eta)
        constants.append((abs(point.loglik), float(point.loglik - height)))
    for size, constant in constants:  # the log-likelihood may drop terms free of eta, and no more
        assert constant == pytest.approx(min(constants)[1], abs=1e-9 * (1 + size))
    assert constants


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(160):
        yield


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("name", FAMILIES)
def test_floats_agree_with_mpmath(name, link):
    family, density, variance, responses = FAMILIES[name]
    for y in responses:
        compare(family, link, density, variance, LINKS[link][0], y, LINKS[link][1])


@pytest.mark.parametrize("y", [0, 0.25, 1])
@pytest.mark.parametrize("eta", [-1500, -101, -35, 35, 101, 1500])
@pytest.mark.parametrize("link", ["logit", "probit"])
def test_the_far_tails_are_not_clamped(link, eta, y):
    cdf = LINKS[link][0]
    tails = (lambda e: mp.log(cdf(e)) if e < 0 else mp.log1p(-cdf(-e)), lambda e: tails[0](-e))
    want = mp.diffs(lambda e: y * tails[0](e) + (1 - y) * tails[1](e), mp.mpf(eta), 2)
    point = gn.GLM([[1]], [y], "binomial", link).at([eta])
    got = [point.loglik, point.score[0], -point.observed[0, 0]]
    assert got == pytest.approx([float(x) for x in want], rel=1e-9, abs=1e-150)


@pytest.mark.parametrize(("y", "eta", "loglik", "score"), [(1, 1500, 0, 0), (1, -1500, -1500, 1)])
def test_cloglog_where_its_exponential_overflows(y, eta, loglik, score):
    point = gn.GLM([[1]], [y], "binomial", "cloglog").at([eta])
    assert (point.loglik, point.score[0], point.observed, point.expected) == (loglik, score, 0, 0)


@pytest.mark.parametrize(
    ("link", "mean", "etas"),
    [
        (lambda mu: -sp.log(-sp.log(mu)), lambda e: mp.exp(-mp.exp(-e)), [-4, 0.3, 18.75, 35]),
        (lambda mu: sp.log(mu / (1 - mu)), LINKS["logit"][0], BOTH_TAILS),
        (lambda mu: mu ** (1 / 3), lambda e: e**3, [1e-5, 0.4, 0.99, 2]),
    ],
)
def test_a_users_link(link, mean, etas):
    for y in (0, 0.25, 1):
        compare("binomial", link, *FAMILIES["binomial"][1:3], mean, y, etas)


@pytest.mark.parametrize(
    ("b", "name", "mean"),
    [
        (sp.exp, "poisson", mp.exp),
        (lambda t: sp.log(1 + sp.exp(t)), "binomial", LINKS["logit"][0]),
        (lambda t: -sp.log(-t), "gamma", lambda e: -1 / e),
    ],
)
def test_a_cumulant_function_gives_its_family_and_canonical_link(b, name, mean):
    compare(gn.from_cumulant(b), None, *FAMILIES[name][1:3], mean, 0.25, [-30, -3, -0.5])


def test_a_quasi_likelihood_with_no_closed_form():
    def density(y, m, n):
        return mp.quad(lambda t: (y - t) / (t + t**POWER), [1, m])

    model = gn.GLM([[1]], [3], gn.quasi(lambda mu: mu + mu**1.5), "log")
    with mp.workdps(30):
        want = density(3, mp.exp(4), None) - density(3, mp.exp(-2), None)
    assert model.at([4]).loglik - model.at([-2]).loglik == pytest.approx(float(want), rel=1e-10)


@pytest.mark.parametrize("function", special.Stable.__subclasses__(), ids=str)
def test_each_stable_function_matches_its_definition(function):
    x, at = sp.Symbol("x", real=True), -0.6 if function is special.log_1_minus_exp else 0.6
    definition = special.elementary(function(x))
    with np.errstate(all="ignore"):
        assert compiled((x,), function(x))(np.float64(at)) == pytest.approx(
            float(definition.subs(x, at)), 1e-13
        )
    if "fdiff" in vars(function):
        rule = special.elementary(function(x).diff(x))
        assert float(rule.subs(x, at)) == pytest.approx(
            float(definition.diff(x).subs(x, at)), 1e-13
        )


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: gn.GLM([[1]], [1], "poison"), "known ones are: gaussian, binomial, poisson"),
        (lambda: gn.GLM([[1]], [1], link="logistic"), "known ones are: identity, log, logit"),
        (lambda: gn.quasi("mu**2"), "function that works on a SymPy symbol"),
        (lambda: gn.quasi(np.exp), "function that works on a SymPy symbol"),
        (lambda: gn.quasi(lambda mu: "mu"), "finite number or a SymPy expression"),
        (lambda: gn.quasi(lambda mu: -1 - mu**2), "must be positive"),
        (lambda: gn.quasi(lambda mu: mu * sp.Symbol("a")), "on mu alone"),
        (lambda: gn.quasi(sp.Function("V")), "function that NumPy and SciPy do not have"),
        (lambda: gn.quasi(lambda mu: max(mu, 1)), "sympy.Max"),
        (lambda: gn.quasi(lambda mu: mu * (1 - mu), (0, 5)), "must be positive"),
        (lambda: gn.negative_binomial(0), "positive"),
        (lambda: gn.tweedie(0.5), "0 or at least 1"),
        (lambda: gn.link(lambda mu: mu**3 - mu + sp.sin(mu)), "Found no inverse"),
        (lambda: gn.from_cumulant(lambda t: -(t**2)), "strictly convex"),
    ],
)
def test_a_bad_definition_says_why(make, words):
    with pytest.raises(ValueError, match=words):
        make()


def test_names_ignore_case_and_default_links_are_rs():
    names = "Gaussian", "BINOMIAL", "Poisson", "Gamma", "Inverse_Gaussian"
    links = [gn.GLM([[1]], [0.5], name).link.name for name in names]
    assert links == ["identity", "logit", "log", "inverse", "inverse_squared"]
