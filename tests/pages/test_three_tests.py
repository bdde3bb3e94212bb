"""The worked values of "Three tests", against hand arithmetic, plain NumPy and R."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

import glmnotes as gn

RECORDED = Path(__file__).parents[1] / "recorded/programs/errors.json"
IN_R = json.loads(RECORDED.read_text(encoding="utf-8"))
CUT = stats.chi2.ppf(0.95, 1)
ANSWERS = {
    "ex-tests-proportion": "(160/9, 32/5)",
    "ex-tests-zero": "(12, 6)",
    "ex-tests-pearson": "(y - mu)^2/mu",
    "ex-tests-power": "3k^2 + 6k",
    "ex-tests-mean": "p phi",
}
EDITS = {
    "[1, 2, 6], 1": "[0, 4.5, 2, 7], 5",
    '["identity", "log", "inverse"]': '["sqrt", "log"]',
    "trials = 50": "trials = 21",
    '["Volume"] > 30': '["Volume"] > 25',
    "[10, 0]": "[3, 1.9]",
}


def three(smaller, larger):
    """Wald's statistic for the last coefficient, the likelihood ratio and the score statistic."""
    wald = np.asarray(larger.coef / larger.se)[-1] ** 2
    return [wald, *(gn.anova(smaller, larger, t).statistic for t in ("likelihood ratio", "score"))]


@pytest.mark.parametrize(
    ("link", "null", "wald", "with_j"),
    [("identity", 1, 4, 4), ("log", 0, 9 * np.log(3) ** 2, 12), ("inverse", 1, 36, -12)],
)
def test_three_counts_on_each_scale(link, null, wald, with_j):
    model = gn.GLM(np.ones((3, 1)), [1, 2, 6], "poisson", link)
    fit, point = model.fit(), model.at([null])
    assert ((fit.coef[0] - null) / fit.se[0]) ** 2 == pytest.approx(wald)
    assert fit.profile(0, null) == pytest.approx(18 * np.log(3) - 12)
    assert point.slope(gn.scoring(point)) == pytest.approx(12)
    assert point.slope(gn.newton(point)) == pytest.approx(with_j)


@pytest.mark.parametrize("null", [1, 2, 2.8, 3.2, 4, 6])
def test_the_order_reverses_at_the_estimate(null):
    model = gn.GLM(np.ones((3, 1)), [1, 2, 6], "poisson", "identity")
    point = model.at([null])
    found = [(3 - null) ** 2, model.fit().profile(0, null), point.slope(gn.scoring(point))]
    assert list(np.sign(np.diff(found))) == [np.sign(3 - null)] * 2


def test_a_change_of_two_parameters():
    """With one row for each coefficient, the log link writes each mean as exp(gamma)."""
    X, y, gamma = np.array([[1, 0], [1, 1]]), [3, 7], np.array([0.2, 0.9])
    means = np.exp(X @ gamma)
    old, new = gn.GLM(np.eye(2), y, "gamma", "identity").at(means), gn.GLM(X, y, "gamma", "log")
    K, bends = means[:, None] * X, np.einsum("j,ja,jb->jab", means, X, X)
    assert new.at(gamma).score == pytest.approx(K.T @ old.score)
    assert new.at(gamma).expected == pytest.approx(K.T @ old.expected @ K)
    assert new.at(gamma).observed == pytest.approx(K.T @ old.observed @ K - bends.T @ old.score)


@pytest.mark.parametrize("k", [30, 45, 46, 47, 49])
def test_one_proportion(k):
    model = gn.GLM([[1]], [k], "binomial", trials=[50])
    fit, even = model.fit(), model.at([0])
    assert fit.coef[0] / fit.se[0] == pytest.approx(np.log(k / (50 - k)) * (k - k**2 / 50) ** 0.5)
    assert fit.profile(0, 0) == pytest.approx(2 * special.rel_entr([k, 50 - k], 25).sum())
    assert even.slope(gn.scoring(even)) == pytest.approx((k - 25) ** 2 / 12.5)


def test_the_trees_as_r_tests_them():
    trees = gn.datasets.load("trees").assign(large=lambda table: table["Volume"] > 30)
    fits = [gn.GLM.from_formula(f"large ~ {x}", trees, "binomial").fit() for x in ("1", "Girth")]
    printed = [IN_R[f"girth_{test}"] for test in ("wald", "ratio", "score")]
    assert three(*fits) == pytest.approx(printed, rel=1e-5)


@pytest.mark.filterwarnings("ignore::glmnotes.FitWarning")
def test_the_score_test_survives_separation():
    x, y = np.arange(6), np.arange(6) > 2
    smaller = gn.GLM(np.ones((6, 1)), y, "binomial").fit()
    larger = gn.GLM(np.column_stack([x**0, x]), y, "binomial").fit()
    assert larger.verdict == "infinite"
    by_hand = 6 * np.corrcoef(x, y)[0, 1] ** 2
    assert gn.anova(smaller, larger, "score").statistic == pytest.approx(by_hand)


@pytest.mark.parametrize("copies", [1, 5])
def test_the_negative_statistic(copies):
    model = gn.GLM(np.tile(np.eye(2), (copies, 1)), [10, 0] * copies, "gaussian", "log")
    point = model.at([0, 0])
    assert point.slope(gn.newton(point)) == pytest.approx(copies * (-81 / 8 + 1 / 2))
    assert point.slope(gn.scoring(point)) == pytest.approx(copies * (81 + 1))


@pytest.mark.parametrize("link", ["logit", "cloglog"])
def test_ex_tests_beetles(link):
    beetles = gn.datasets.load("beetles")
    fits = [
        gn.GLM.from_formula(formula, beetles, "binomial", link, trials="n").fit()
        for formula in ("killed ~ dose", "killed ~ dose + I(dose**2)")
    ]
    assert three(*fits) == pytest.approx(IN_R[f"beetles_{link}"], rel=1e-4)
    # All three find that the logit bends, and none finds that the other link does.
    assert [statistic > CUT for statistic in three(*fits)] == [link == "logit"] * 3


def test_ex_tests_size():
    total = np.arange(1, 60)
    statistics = [
        (total - 3) ** 2 / total,
        2 * special.kl_div(total, 3),
        (total - 3) ** 2 / 3,
    ]
    rejects_zero = np.array([np.inf, 6, 3]) > CUT
    sizes = (np.array(statistics) > CUT) @ stats.poisson.pmf(total, 3) + rejects_zero * np.exp(-3)
    assert sizes == pytest.approx([0.203, 0.083, 0.034], abs=5e-4)
