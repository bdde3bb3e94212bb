"""The worked values of "Which standard error?", against other programs and hand arithmetic."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, special, stats

import glmnotes as gn

KINDS = ["expected", "observed", "sandwich"]
CAREER = "Salary ~ np.log(Years) + I(np.log(Years)**2) + Hits"
Z = stats.norm.ppf(0.975)
ROOT = Path(__file__).parents[2]
IN_R = json.loads((ROOT / "tests/recorded/programs/errors.json").read_text(encoding="utf-8"))
ANSWERS = {
    "ex-se-counts": "sqrt(14)/3",
    "ex-se-absences": "13.17",  # Pearson's statistic in R is 1830.19, on 139 degrees of freedom
    "ex-se-singleton": "(1/2, 0)",
    "ex-se-twice": "(1/sqrt(2), 1)",
    "ex-se-parabola": "(t/s)^2",
    "ex-se-exact": f"{stats.binom.pmf([1, 2, 3, 4, 5], 30, 0.05).sum():.4f}",
}
EDITS = {
    " + I(np.log(Years)**2) + Hits": " + Walks + Hits",
    '["expected", "observed", "sandwich", "observed sandwich"]': '["expected", "HC3"]',
    "4000, [200, 20]": "300, [50, 30, 10]",
    "40_000, 20, 0, 1, 0": "2_005, 12, 0, 1, 0",
    '"binomial", "log"': '"poisson", "log"',
    '["Volume"] > 30': '["Volume"] > 25',
    "np.linspace(-0.5, 7, 76)": "np.linspace(0, 4, 9)",
}


@pytest.fixture(scope="module")
def simulation():
    """The page's own functions for drawing and fitting many data sets."""
    page = ROOT / "book/information/which-standard-error.ipynb"
    cells = json.loads(page.read_text(encoding="utf-8"))["cells"]
    (source,) = ("".join(c["source"]) for c in cells if "def fit_all" in "".join(c["source"]))
    exec(source, names := {"np": np})
    return names["draw"], names["fit_all"]


@pytest.fixture(scope="module")
def hitters():
    return gn.datasets.load("hitters").dropna(subset="Salary")


@pytest.fixture(scope="module")
def salaries(hitters):
    return gn.GLM.from_formula(CAREER, hitters, "gamma", "log").fit()


def test_errors_that_statsmodels_and_glum_print(salaries):
    """Recorded from statsmodels 0.15.0 and glum 3.4.1."""
    robust, inflation = salaries.standard_errors("observed sandwich"), np.sqrt(263 / 259)
    for ours, theirs in [
        (salaries.coef, [4.585646, 0.658222, -0.025645, 0.00469]),
        (salaries.se, [0.264841, 0.313793, 0.097686, 0.001521]),
        (salaries.standard_errors("observed"), [0.227245, 0.323546, 0.102149, 0.001398]),
        (robust, [0.441499, 0.380473, 0.108751, 0.001897]),
        (robust * inflation, [0.444896, 0.3834, 0.109588, 0.001911]),
        (salaries.se * inflation, [0.266878, 0.316207, 0.098438, 0.001533]),
    ]:
        assert list(ours) == pytest.approx(theirs, abs=1e-6)


def test_sandwiches_that_r_prints(salaries):
    """Recorded from R 4.5.3 and sandwich 3.1-3. R stops a little short of the maximum."""
    hc0 = salaries.standard_errors("sandwich")
    assert list(hc0) == pytest.approx([0.6439492, 0.4039511, 0.1066868, 0.002889975], rel=2e-4)
    X = salaries.model.X
    left_out = (salaries.residuals("pearson") / (1 - salaries.leverage)).to_numpy()
    hc3 = np.linalg.norm(np.linalg.solve(X.T @ X, X.T * left_out), axis=1)
    assert hc3 == pytest.approx([0.6749623, 0.4277604, 0.1126679, 0.002993471], rel=2e-4)


def test_salaries_without_the_two_odd_rows(hitters):
    rest = hitters[~hitters["Player"].isin(["Mike Schmidt", "Terry Kennedy"])]
    years, y = np.log(rest["Years"].to_numpy()), rest["Salary"].to_numpy()
    X = np.column_stack([years**0, years, years**2, rest["Hits"]])
    beta = np.linalg.lstsq(X, np.log(y))[0]
    for _ in range(40):
        beta += np.linalg.lstsq(X, residuals := y / np.exp(X @ beta) - 1)[0]
    fit = gn.GLM.from_formula(CAREER, rest, "gamma", "log").fit()
    assert list(fit.coef) == pytest.approx(beta)
    assert fit.dispersion == pytest.approx(residuals @ residuals / 257)
    assert (round(beta[3], 4), round(fit.dispersion, 2)) == (0.009, 0.24)


def test_the_trees_against_a_direct_profile():
    trees = gn.datasets.load("trees")
    x, y = trees["Girth"].to_numpy(), trees["Volume"].to_numpy() > 30

    def deviance(slope):
        a = optimize.brentq(lambda a: (y - special.expit(a + slope * x)).sum(), -300, 300)
        return -2 * special.log_expit(np.where(y, 1, -1) * (a + slope * x)).sum()

    least = optimize.minimize_scalar(deviance, (1, 3)).fun
    ends = [optimize.brentq(lambda b: deviance(b) - least - Z**2, 2.2, far) for far in (0, 9)]
    fit = gn.GLM(np.column_stack([x**0, x]), y, "binomial").fit()
    assert fit.confint()[1] == pytest.approx(ends, rel=1e-5)
    assert fit.profile(1, 0) == pytest.approx(deviance(0) - least)
    assert [fit.coef[1], fit.se[1]] == pytest.approx([2.228, 1.187], abs=5e-4)  # R 4.5.3


@pytest.mark.parametrize("truth", [(0, 0.25, 0), (0, 0.05, 1), (-2, 0.25, 0), (0, 1, 0)])
def test_the_simulation_fits_as_the_package_does(simulation, truth):
    draw, fit_all = simulation
    designs, responses = draw(np.random.default_rng(0), 10, 20, *truth)
    estimates, errors = fit_all(designs, responses)
    for k, (X, y) in enumerate(zip(designs, responses, strict=True)):
        fit = gn.GLM(X, y[:, 0], "gamma", "log").fit()
        assert fit.coef[1] == pytest.approx(estimates[k], abs=1e-7)
        for kind, found in errors.items():
            assert fit.standard_errors(kind)[1] == pytest.approx(found[k])


def test_coverage_in_the_extreme_tenths_with_another_seed(simulation):
    draw, fit_all = simulation
    estimates, errors = fit_all(*draw(np.random.default_rng(9), 40_000, 20, 0, 1, 0), dispersion=1)
    ends = np.argsort(errors["observed"] / errors["expected"]).reshape(10, -1)[[0, -1]]
    for kind, shares in [("expected", [0.97, 0.88]), ("observed", [0.94, 0.95])]:
        covered = abs(estimates - 1) < Z * errors[kind]
        assert covered[ends].mean(axis=1) == pytest.approx(shares, abs=0.012)


def test_the_ratio_of_the_errors_is_ancillary():
    rng = np.random.default_rng(0)
    X, noise = np.column_stack([np.ones(20), rng.uniform(-1, 1, 20)]), rng.exponential(size=20)
    fits = [gn.GLM(X, noise * np.exp(X @ b), "gamma", "log").fit() for b in ([0, 1], [2, -3])]
    first, second = (fit.standard_errors("observed") / fit.se for fit in fits)
    assert first == pytest.approx(second)


def test_hc3_is_the_jackknife_of_a_linear_model():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12, 3)), rng.normal(size=12)
    fit = gn.GLM(X, y, "gaussian").fit()
    refits = [np.linalg.lstsq(np.delete(X, i, 0), np.delete(y, i))[0] for i in range(12)]
    moves = np.array(refits) - fit.coef
    assert fit.covariance("HC3") == pytest.approx(moves.T @ moves)


def test_the_bacteria_as_r_fits_them():
    bacteria = gn.datasets.load("bacteria")
    fit = gn.GLM.from_formula("present ~ trt + week", bacteria, "binomial", "log").fit()
    naive, clustered = (fit.contrast({"trt[T.placebo]": -1}, cluster=c) for c in (None, "ID"))
    assert clustered.estimate == pytest.approx(IN_R["bacteria_coef"][1], rel=1e-5)
    assert clustered.se == pytest.approx(IN_R["bacteria_clustered"][1], rel=1e-5)
    assert naive.p_value < 0.05 < clustered.p_value


def test_ex_se_leverage(hitters, salaries):
    X, y = salaries.model.X, salaries.model.y
    refits = (gn.GLM(np.delete(X, i, 0), np.delete(y, i), "gamma", "log") for i in range(len(y)))
    real = np.array([model.fit().coef[3] for model in refits]) - salaries.coef["Hits"]
    left_out = ((y / salaries.mean - 1) / (1 - salaries.leverage)).to_numpy()
    one_step = -np.linalg.pinv(X)[3] * left_out
    assert np.linalg.norm([real, one_step], axis=1) == pytest.approx([0.00255, 0.00299], abs=5e-6)
    # Once he is gone, Schmidt's huge residual makes J far larger than the I of a scoring step.
    assert hitters["Player"].iloc[np.argmax(abs(real - one_step))] == "Terry Kennedy"


def test_ex_se_seizures():
    epilepsy = gn.datasets.load("epilepsy")
    fit = gn.GLM.from_formula("seizures ~ trt + np.log(base)", epilepsy, "poisson").fit()
    errors = [fit.se, fit.standard_errors("sandwich"), fit.standard_errors(cluster="subject")]
    assert [e.iloc[1] for e in errors] == pytest.approx([0.0453, 0.1244, 0.1953], abs=5e-5)
    X, mean = fit.model.X, fit.mean.to_numpy()
    totals = (X * (fit.model.y - mean)[:, None]).reshape(59, 4, 3).sum(axis=1)
    moves = np.linalg.solve(X.T @ (mean[:, None] * X), totals.T)[1]
    assert errors[2].iloc[1] == pytest.approx(np.sqrt(59 / 58 * moves @ moves))
    ratios = np.exp(fit.coef.iloc[1] + np.array([0, -Z, Z]) * errors[2].iloc[1])
    assert ratios == pytest.approx([0.90, 0.62, 1.32], abs=0.005)


def test_errors_by_hand():
    counts = gn.GLM(np.ones((3, 1)), [1, 2, 6], "poisson", "identity").fit()
    assert [counts.standard_errors(k)[0] for k in KINDS] == pytest.approx([1, 1, 14**0.5 / 3])
    lonely = gn.GLM([[1, 0]] * 3 + [[0, 1]], [1, 2, 6, 4], "poisson").fit()
    assert [lonely.standard_errors(k)[1] for k in KINDS] == pytest.approx([0.5, 0.5, 0], abs=1e-7)


def test_absences_as_statsmodels_prints_them():
    quine = gn.datasets.load("quine")
    fit = gn.GLM.from_formula("Days ~ Eth + Sex + Age + Lrn", quine, "poisson").fit()
    errors = [fit.standard_errors(kind).iloc[1] for kind in KINDS]
    assert errors == pytest.approx([0.0419, 0.0419, 0.1533], abs=5e-5)


@pytest.mark.filterwarnings("ignore::glmnotes.FitWarning")
def test_exact_coverage():
    fits = [gn.GLM([[1]], [k], "binomial", "identity", trials=[30]).fit() for k in range(31)]
    k = np.arange(31)
    wald = abs(k / 30 - 0.05) <= Z * np.sqrt(k * (30 - k) / 30**3)
    profile = 2 * (special.rel_entr(k, 1.5) + special.rel_entr(30 - k, 28.5)) <= Z**2
    for way, covers in [("wald", wald), ("profile", profile)]:
        ends = [fit.confint(method=way)[0] for fit in fits]
        assert [lower <= 0.05 <= upper for lower, upper in ends] == list(covers)
    assert fits[0].confint()[0] == pytest.approx([0, 1 - np.exp(-(Z**2) / 60)])
    chances = stats.binom.pmf(k, 30, 0.05)
    assert (round(chances @ wald, 2), round(chances @ profile, 2)) == (0.78, 0.98)
