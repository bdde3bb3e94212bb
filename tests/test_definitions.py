"""Families and links that users make, against mpmath and against equivalent built-in models."""

import pickle
import subprocess
import sys

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from scipy import special

import glmnotes as gn
from glmnotes.define.links import known_links

pytestmark = pytest.mark.filterwarnings("error", "ignore::glmnotes.FitWarning")
INF = np.inf
COUNTS, LARGE = [0, 1, 3, 2, 7, 12], [2e8, 1e7, 3e8, 9e8, 1e8, 4e9]
SHARES, SIGNED = [0, 0.2, 0.7, 0.4, 0.5, 1], [-3, 0.5, -1, 2, 6, 1.5]
GROUPS = np.repeat(np.eye(2), 3, axis=0)
# V, its range, responses, and corners. In a model of two groups each mean is the group's average.
VARIANCES = {
    "percentages": (lambda m: m * (100 - m), (0, 100), 100 * np.array(SHARES)),
    "long upper end": (lambda m: m * (1.2345678912345678 - m), (0, 1.2345678912345678), SHARES),
    "correlations": (lambda m: 1 - m**2, (-1, 1), 2 * np.array(SHARES) - 1),
    "irrational ends": (lambda m: 50 - m**2, (-(50**0.5), 50**0.5), SIGNED),
    "irrational roots": (lambda m: 1 + m + 0.1 * m**2, (15**0.5 - 5, INF), COUNTS),
    "nearly linear": (lambda m: 1 + m + 1e-12 * m**2, (-1, INF), COUNTS),
    "nearly constant": (lambda m: 1 + 1e-9 * m, (-1e9, INF), SIGNED),
    "no roots": (lambda m: 1.2345678912345678 + 0.7843312345678912 * m**2, (-INF, INF), SIGNED),
    "no roots, large": (lambda m: 1 + m**2, (-INF, INF), LARGE),
    "double root": (lambda m: (m + 3.7) ** 2, (-3.7, INF), SIGNED),
    "shifted": (lambda m: m + 3, (-3, INF), SIGNED),
    "falling": (lambda m: 12 - m, (-INF, 12), COUNTS),
    "negative binomial": (lambda m: m + m**2, (0, INF), LARGE),
    "nearly Poisson": (lambda m: m + 1e-15 * m**2, (0, INF), COUNTS),
    "cubic": (lambda m: m * (1 + m) ** 2, (0, INF), LARGE),
    "cubic, bounded": (lambda m: m * (2 - m) ** 2, (0, 2), SHARES),
    "ratio": (lambda m: m**2 / (1 + m), (0, INF), LARGE),
    "long power": (lambda m: m**0.2837, (0, INF), COUNTS),
    "shifted power": (lambda m: (0.5 + m) ** 1.7362518273, (-0.5, INF), COUNTS),
    "sum of powers": (lambda m: m + 0.4 * m**1.7362518273, (0, INF), COUNTS),
    "steep at zero": (lambda m: m**1.99 + m**3, (0, INF), COUNTS),
    "steep at both ends": (lambda m: (m * (1 - m)) ** 1.75, (0, 1), SHARES),
    "root of binomial": (lambda m: sp.sqrt(m * (1 - m)), (0, 1), SHARES),
    "exponential": (lambda m: sp.exp(0.2837 * m), (-INF, INF), SIGNED),
    "logarithm": (lambda m: m * sp.log(2 + m), (0, INF), COUNTS),
    "saturating": (lambda m: 1 - sp.exp(-m), (0, INF), COUNTS),
    "absolute value": (lambda m: (1 + abs(m)) ** 2, (-INF, INF), SIGNED, 0),
    "power of a size": (lambda m: 1 + abs(m) ** 1.5, (-INF, INF), SIGNED, 0),
    "floor": (lambda m: sp.Max(m, 1.5), (-INF, INF), COUNTS, 1.5),
    "ceiling": (lambda m: sp.Min(m**2 + m, 6), (0, INF), COUNTS, 2),
    "pieces": (lambda m: sp.Piecewise((1, m < 1), (m**2, True)), (-INF, INF), SIGNED, 1),
}


def deviance_by_mpmath(variance, y, mu, corners=()):
    t = sp.Symbol("t", real=True)
    exact = variance(t).replace(lambda x: x.is_Float, lambda x: sp.Rational(repr(float(x))))
    V = sp.lambdify(t, exact, "mpmath")

    def integrand(u):  # t = y + (mu - y) exp(-u) tames a singularity at y
        gap = (mu - y) * mp.exp(-u)
        with mp.workdps(30 + (int(u / 2) if u < 600 else 0)):
            return gap**2 / (V(y + gap) or mp.inf)

    with mp.workdps(12):
        y, mu = mp.mpf(y), mp.mpf(mu)
        cuts = [mp.log((mu - y) / (c - y)) for c in corners if min(y, mu) < c < max(y, mu)]
        return float(
            2
            * mp.quad(integrand, sorted([0, 3, 12, 60, 500, 5000, *cuts]), method="gauss-legendre")
        )


@pytest.mark.parametrize("name", VARIANCES)
def test_a_users_variance(name):
    variance, means, y, *corners = VARIANCES[name]
    family, averages = gn.quasi(variance), np.reshape(y, (2, 3)).mean(axis=1).repeat(3)
    assert family.means == pytest.approx(means)
    pairs = zip(y, averages, strict=True)
    want = sum(deviance_by_mpmath(variance, float(a), b, corners) for a, b in pairs)
    for link in ["identity", "log"] if averages.min() > 0 else ["identity"]:
        fit = gn.GLM(GROUPS, y, family, link).fit()
        assert fit.mean == pytest.approx(averages, rel=1e-7)
        assert fit.deviance == pytest.approx(want, rel=1e-8)


@pytest.mark.parametrize("name", sorted(set(VARIANCES) - {"nearly constant"}))
def test_the_quasi_likelihood_falls_by_half_the_deviance(name):
    variance, _, y, *corners = VARIANCES[name]
    first, second = np.reshape(y, (2, 3)).mean(axis=1)
    model = gn.GLM([[1]], y[:1], gn.quasi(variance))
    low, high = (deviance_by_mpmath(variance, float(y[0]), mu, corners) for mu in (first, second))
    fall = model.at([first]).loglik - model.at([second]).loglik
    assert fall == pytest.approx((high - low) / 2, rel=1e-8)


@pytest.mark.parametrize(
    ("variance", "edge", "others"),
    [
        (lambda m: m * (100 - m), 100, [20, 50, 80]),
        (lambda m: m * (0.3 - m), 0.3, [0.1, 0.15, 0.2]),
        (lambda m: 1 - m**2, -1, [0.1, 0.2, 0.3]),
        (lambda m: m + 3, -3, [1, 2, 3]),
        (lambda m: 12 - m, 12, [1, 2, 3]),
    ],
)
def test_a_mean_can_rest_on_any_edge(variance, edge, others):
    fit = gn.GLM(GROUPS, [edge] * 3 + others, gn.quasi(variance)).fit()
    assert fit.verdict == "boundary"
    assert fit.coef == pytest.approx([edge, others[1]])
    assert fit.deviance == pytest.approx(
        sum(deviance_by_mpmath(variance, y, others[1]) for y in others)
    )


@pytest.mark.parametrize("variance", [lambda m: m**2 + m**3.5, lambda m: m**2 * (20 - m)])
def test_a_divergent_deviance_is_infinite(variance):
    assert gn.GLM(GROUPS, COUNTS, gn.quasi(variance), "log").fit().deviance == INF


@pytest.mark.parametrize("link", ["identity", "sqrt"])
def test_a_quasi_likelihood_is_not_integrated_to_an_invalid_mean(link):
    # Such an integral crosses a pole. It means nothing, and costs every node that the rule has.
    formulas = gn.GLM(GROUPS, COUNTS, gn.quasi(lambda m: m**2 + m**3.5), link).formulas
    with np.errstate(all="ignore"):
        invalid, valid = formulas.evaluate(np.zeros(2), np.array([-1e-3, 1e-3]), "loglik")[0]
    assert np.isnan(invalid)
    assert np.isfinite(valid)


@pytest.mark.parametrize(
    ("y", "units"),
    [
        ([-1.1, -0.45, -0.4, -0.2, -0.22, -0.15], 1),
        ([-1.1, -0.45, -0.4, -0.2, -0.22, -0.15], 1e-8),
        ([0.3, 0, -0.1, 0.2, 0.5, 0.1], -1),
        ([0.3, 0, -0.1, 0.2, 0.5, 0.1], 1e-8),
    ],
)
def test_a_quasi_likelihood_picks_the_right_branch_of_the_inverse_link(y, units):
    y = units * np.array(y)
    fit = gn.GLM(GROUPS, y, gn.quasi(lambda m: 1 + abs(m) ** 1.5), "inverse").fit()
    assert fit.mean == pytest.approx(y.reshape(2, 3).mean(axis=1).repeat(3), rel=1e-7, abs=0)


@pytest.mark.parametrize("units", [1e-12, 1, 1e12])
@pytest.mark.parametrize("gap", [4e-16, 1e-12, 1e-7, 1e-3, 0.0499, 0.0501])
@pytest.mark.parametrize(("whole", "side"), [(1, 1), (2, -1), (2, 1)])
def test_tweedie_powers_near_one_and_two(whole, side, gap, units):
    power, y = whole + side * gap, units * np.array([0.5, 1, 3, 2, 7, 12])
    fit = gn.GLM(GROUPS, y, gn.tweedie(power)).fit()
    assert fit.mean == pytest.approx(units * np.repeat([1.5, 7], 3), rel=1e-8, abs=0)
    with mp.workdps(60):
        a, b = 1 - mp.mpf(power), 2 - mp.mpf(power)
        rows = zip(map(mp.mpf, y), map(mp.mpf, fit.mean), strict=True)
        want = 2 * sum(t * (t**a - m**a) / a - (t**b - m**b) / b for t, m in rows)
    assert fit.deviance == pytest.approx(float(want), rel=1e-9, abs=0)


def test_a_power_within_rounding_of_one_is_one():
    fit = gn.GLM(GROUPS, COUNTS, gn.tweedie(sum([0.1] * 10))).fit()
    assert fit.deviance == pytest.approx(gn.GLM(GROUPS, COUNTS, "poisson").fit().deviance)


@pytest.mark.parametrize("size", [1, 1e5, 1e12])
@pytest.mark.parametrize("shape", [1e-4, 1, 2.718281828459045, 1e6, 1e20, 1e300])
def test_negative_binomial_counts_and_shapes_of_every_size(shape, size):
    y = size * np.array(COUNTS, dtype=float)
    fit = gn.GLM(GROUPS, y, gn.negative_binomial(shape)).fit()
    assert fit.mean == pytest.approx(size * np.repeat([4 / 3, 7], 3), rel=1e-8)

    def log_density(y, mu):
        k, y, mu = map(mp.mpf, (shape, y, mu))
        constant = mp.loggamma(y + k) - mp.loggamma(k) - mp.loggamma(y + 1)
        return constant + k * mp.log(k / (k + mu)) + (y and y * mp.log(mu / (k + mu)))

    with mp.workdps(350):
        loglik, saturated = sum(map(log_density, y, fit.mean)), sum(map(log_density, y, y))
    assert fit.loglik == pytest.approx(float(loglik), rel=1e-10)
    assert fit.deviance == pytest.approx(float(2 * (saturated - loglik)), rel=1e-10)


@pytest.mark.parametrize("seed", range(6))
def test_large_overdispersed_counts_have_intervals(seed):
    rng = np.random.default_rng(seed)
    X = np.c_[np.ones(100), rng.normal(size=100)]
    y = rng.poisson(1e7 * np.exp(X[:, 1] / 2) * rng.exponential(size=100))
    for family in (gn.negative_binomial(1), gn.quasi(lambda mu: mu + mu**2)):
        fit = gn.GLM(X, y, family, "log").fit()
        assert np.ptp(fit.confint(), axis=1) == pytest.approx(3.92 * fit.se, rel=0.2)


def test_a_new_shape_needs_no_algebra(monkeypatch):
    gn.GLM(GROUPS, COUNTS, gn.negative_binomial(1.5)).fit().summary()
    monkeypatch.setattr(sp, "lambdify", None)
    monkeypatch.setattr(sp.Expr, "diff", None)
    assert gn.GLM(GROUPS, COUNTS, gn.negative_binomial(0.31415)).fit().aic > 0


def test_exact_points_take_the_value_of_the_shape():
    point = gn.GLM([[1]], [3], gn.negative_binomial(2.5), "identity").exactly_at([2])
    assert point.score[0] == sp.Rational(5, 18)  # (y - mu) / V = 1 / 3.6


def heavy_tailed(mu):
    return (2 * mu - 1) / (2 * sp.sqrt(mu * (1 - mu)))


@pytest.mark.parametrize(("scale", "shift"), [(20, 0), (1e-9, 0), (-3, 0), (0.7, 100.1)])
@pytest.mark.parametrize(
    ("family", "g", "y"),
    [
        ("binomial", lambda mu: sp.log(mu / (1 - mu)), [0, 0, 0, 0, 1, 1]),
        ("binomial", lambda mu: -sp.log(-sp.log(mu)), [0, 1, 0, 1, 1, 1]),
        ("poisson", lambda mu: mu**0.2837, [0, 0, 0, 2, 7, 12]),
        ("poisson", lambda mu: mu, [0, 0, 0, 2, 7, 12]),
        ("gamma", lambda mu: 1 / mu, [1, 1, 3, 2, 7, 12]),
    ],
)
def test_rescaling_or_shifting_a_link_changes_nothing(family, g, y, scale, shift):
    plain = gn.GLM(GROUPS, y, family, g).fit()
    moved = gn.GLM(GROUPS, y, family, lambda mu: scale * g(mu) + shift).fit()
    assert moved.verdict == plain.verdict
    assert moved.mean == pytest.approx(plain.mean, rel=1e-6)
    assert moved.coef == pytest.approx(scale * plain.coef + shift, rel=1e-6)
    assert moved.se == pytest.approx(abs(scale) * plain.se, rel=1e-6, nan_ok=True)
    assert pickle.loads(pickle.dumps(moved)).deviance == pytest.approx(plain.deviance)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (20, 0), (1e6, 0), (20, 500)])
def test_the_higher_of_two_maxima_is_found_in_any_units(scale, shift):
    def mean(eta):
        return (1 + (eta - shift) / sp.sqrt(scale**2 + (eta - shift) ** 2)) / 2

    link = gn.link(lambda mu: scale * heavy_tailed(mu) + shift, mean, (0, 1))
    x, y = np.r_[np.ones(50), 100], np.r_[np.ones(50), 0]
    fit = gn.GLM(x[:, None], y, "binomial", link, offset=np.full(51, shift)).fit()
    eta = np.outer(np.linspace(-5, 20, 25001), x)
    p = (1 + eta / np.sqrt(1 + eta**2)) / 2
    assert fit.deviance == pytest.approx(-2 * np.log(abs(1 - y - p)).sum(axis=1).max(), rel=1e-6)


@pytest.mark.parametrize(
    ("family", "concave_links"),
    [
        ("gaussian", "identity"),
        ("binomial", "identity log logit probit cloglog sqrt"),
        ("poisson", "identity log sqrt"),
        ("gamma", "log inverse"),
        ("inverse_gaussian", "inverse inverse_squared"),
        (gn.negative_binomial(1e9), "log"),
        (gn.tweedie(1.2837), "log sqrt"),
    ],
)
def test_concavity(family, concave_links):
    found = [link for link in known_links() if gn.GLM([[1]], [0.5], family, link).formulas.concave]
    assert found == concave_links.split()


@pytest.mark.parametrize(
    ("g", "mean"),
    [
        (lambda mu: mu**0.2837, lambda eta: eta ** (1 / 0.2837)),
        (lambda mu: mu**0.283, lambda eta: eta ** (1 / 0.283)),
        (lambda mu: (mu**-0.2837 - 1) / -0.2837, lambda eta: (1 - 0.2837 * eta) ** (-1 / 0.2837)),
        (lambda mu: mu**3, np.cbrt),
        (lambda mu: sp.tan(sp.pi * (mu - 0.5)), lambda eta: 0.5 + np.arctan(eta) / np.pi),
        (lambda mu: sp.erfinv(2 * mu - 1), lambda eta: (1 + special.erf(eta)) / 2),
        (lambda mu: sp.log(mu + 0.2837), lambda eta: np.exp(eta) - 0.2837),
        (lambda mu: sp.log(sp.exp(0.2837 * mu) - 1), lambda eta: np.logaddexp(0, eta) / 0.2837),
        (
            lambda mu: sp.log(((1 - mu) ** -0.2837 - 1) / 0.2837),
            lambda eta: 1 - (1 + 0.2837 * np.exp(eta)) ** (-1 / 0.2837),
        ),
    ],
)
def test_a_users_link_is_inverted(g, mean):
    fit = gn.GLM(GROUPS, SHARES, "poisson", g).fit()
    assert mean(fit.coef) == pytest.approx([0.3, 1.9 / 3], rel=1e-7)


@pytest.mark.parametrize("power", [0.2837, 0.5, 1.5, 2, 3])
def test_a_cumulant_function_that_is_a_power_of_minus_theta(power):
    family = gn.from_cumulant(lambda theta: (-theta) ** -power)
    fit = gn.GLM(GROUPS, COUNTS, family).fit()
    assert power * (-fit.coef) ** (-power - 1) == pytest.approx([4 / 3, 7])


def test_quasipoisson_and_quasibinomial_scale_the_errors_by_pearsons_statistic():
    ships, beetles = gn.datasets.load("ships"), gn.datasets.load("beetles")
    text = {"x": range(8), "y": ["no", "yes", "no", "no", "yes", "no", "yes", "yes"]}
    for family, formula, data, extras in [
        ("poisson", "incidents ~ type", ships, {"offset": "log(service)"}),
        ("binomial", "killed ~ dose", beetles, {"trials": "n"}),
        ("binomial", "y ~ x", text, {}),
    ]:
        plain = gn.GLM.from_formula(formula, data, family, **extras).fit()
        quasi = gn.GLM.from_formula(formula, data, f"quasi{family}", **extras).fit()
        dispersion = (plain.residuals("pearson") ** 2).sum() / plain.df_residual
        assert quasi.coef.tolist() == pytest.approx(plain.coef.tolist())
        assert quasi.se.tolist() == pytest.approx((plain.se * dispersion**0.5).tolist())
        assert quasi.aic is None


def test_an_offset_needs_a_link_when_the_family_has_none_of_its_own():
    family, offset = gn.quasi(lambda mu: mu), np.log([1, 2, 3, 1, 2, 3])
    with pytest.raises(ValueError, match='link="log"'):
        gn.GLM(GROUPS, COUNTS, family, offset=offset)
    assert gn.GLM(GROUPS, COUNTS, family).link.name == "identity"
    assert gn.GLM(GROUPS, COUNTS, family, "identity", offset=offset).link.name == "identity"
    assert gn.GLM(GROUPS, COUNTS, gn.quasi(lambda mu: 1), offset=offset).link.name == "identity"


def test_exact_formulas_need_no_scipy():
    code = f"""
import sys, types
sys.modules["scipy"] = None
sys.modules["glmnotes"] = types.ModuleType("glmnotes")  # the rest of the package stays out
sys.modules["glmnotes"].__path__ = {list(gn.__path__)!r}
import sympy as sp
from glmnotes.define import families, formulas, links
made = [families.quasi(lambda mu: mu + mu**1.5), families.from_cumulant(sp.exp)]
for family in [*made, families.known_families()["binomial"]]:
    for link in [links.known_links()["probit"], links.link(lambda mu: -sp.log(-sp.log(mu)))]:
        assert formulas.derived(family, link).exact("score", 1, 0) > 0
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("g", "means"),
    [(sp.log, (0, 1)), (lambda m: m, (0, 1)), (sp.sqrt, (0, 1)), (lambda m: 1 - 2 / m, (0.25, 1))],
)
@pytest.mark.parametrize("family", ["poisson", "gaussian"])
def test_a_known_link_keeps_to_the_means_given(g, means, family):
    model = gn.GLM(GROUPS, [0, 1, 1, 2, 3, 4], family, gn.link(g, means=means))
    assert model.at(model.fit().coef).mean == pytest.approx([2 / 3] * 3 + [1] * 3)
    with pytest.raises(gn.InvalidMean):
        model.at([float(g(0.5)), float(g(1.5))])


@pytest.mark.parametrize("g", [sp.log, lambda m: -2 * sp.log(m), lambda m: sp.log(m / (1 - m))])
def test_a_wrong_inverse_of_a_known_link_is_refused(g):
    with pytest.raises(ValueError, match="is not the inverse"):
        gn.link(g, inverse=lambda eta: sp.exp(2 * eta))


def test_a_link_must_be_defined_for_all_the_means_given():
    with pytest.raises(ValueError, match="not defined for all means"):
        gn.link(lambda m: sp.log(m / (1 - m)), means=(0, 1.1))


@pytest.mark.parametrize(
    ("variance", "means"),
    [
        (lambda m: m * (1 - m), (0, 1.1)),
        (lambda m: m * (1 - m), (-1e-6, 1)),
        (lambda m: m * (100 - m), (0, INF)),
        (lambda m: (m - 20) * (m - 21), (0, INF)),
        (lambda m: sp.sqrt(m), (-0.01, INF)),
        (lambda m: 50 - m**1.2345, (0, INF)),
    ],
)
def test_a_variance_must_be_positive_for_all_the_means_given(variance, means):
    with pytest.raises(ValueError, match="must be positive"):
        gn.quasi(variance, means=means)


@pytest.mark.parametrize(
    ("family", "canonical"),
    [
        (gn.negative_binomial(2), True),
        (gn.quasi(lambda m: m + m**2 / 2), True),
        (gn.negative_binomial(2.000001), False),
    ],
)
def test_the_canonical_link_of_a_negative_binomial_depends_on_its_shape(family, canonical):
    model = gn.GLM([[1]], [7], family, gn.link(lambda m: sp.log(m / (m + 2))))
    point = model.at([np.log(3 / 5)])
    assert point.model.formulas.canonical is canonical
    assert point.observed[0, 0] == pytest.approx(3 + 3**2 / 2, rel=1e-12 if canonical else 1e-5)


@pytest.mark.parametrize("power", [1.5, 1.7362, 2.5])
def test_a_sum_of_powers_lets_a_mean_rest_on_zero(power):
    def variance(m):
        return m + 0.4 * m**power

    fit = gn.GLM(GROUPS, [0, 0, 0, 2, 7, 12], gn.quasi(variance)).fit()
    assert fit.verdict == "boundary"
    assert fit.coef == pytest.approx([0, 7], abs=1e-8)
    assert fit.deviance == pytest.approx(sum(deviance_by_mpmath(variance, y, 7) for y in (2, 12)))


@pytest.mark.parametrize("separated", [0, 1])
def test_separation_under_a_link_with_heavy_tails(separated):
    link = gn.link(heavy_tailed, lambda eta: (1 + eta / sp.sqrt(1 + eta**2)) / 2, (0, 1))
    fit = gn.GLM(GROUPS, [separated] * 3 + [1, 0, 0], "binomial", link).fit()
    assert fit.verdict == "infinite"
    assert fit.deviance == pytest.approx(-2 * np.log(4 / 27), rel=1e-10)
    assert fit.residuals("pearson")[:3] == pytest.approx([0, 0, 0], abs=1e-10)
