"""Clustered and HC3 errors, against formulas worked in plain NumPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import glmnotes as gn

pytestmark = pytest.mark.filterwarnings("error", "ignore::glmnotes.FitWarning", "ignore:Dropped")
EPILEPSY = gn.datasets.load("epilepsy")


def seizures(data=EPILEPSY, **extras):
    formula = "seizures ~ trt + log(age)"
    return gn.GLM.from_formula(formula, data, "poisson", offset="log(base)", **extras).fit()


def test_every_wald_result_uses_the_clustered_covariance():
    fit, weights = seizures(weights="period"), EPILEPSY.period.to_numpy()
    X, mu, y = fit.model.X, fit.mean.to_numpy(), EPILEPSY.seizures.to_numpy()
    bread = np.linalg.inv(X.T * (weights * mu) @ X)
    sums = (X * (weights * (y - mu))[:, None]).reshape(59, 4, 3).sum(axis=1)
    want = bread @ sums.T @ sums @ bread * 59 / 58
    se, z = np.sqrt(want.diagonal()), stats.norm.ppf(0.975)
    how = {"kind": "sandwich", "cluster": "subject"}
    assert fit.covariance(**how).to_numpy() == pytest.approx(want)
    assert fit.standard_errors(cluster="subject").to_numpy() == pytest.approx(se)
    assert fit.p_values(**how).to_numpy() == pytest.approx(2 * stats.norm.sf(abs(fit.coef) / se))
    assert (fit.confint(method="wald", **how).upper - fit.coef).to_numpy() == pytest.approx(z * se)
    row = fit.predict(EPILEPSY[:1], "link", 0.95, **how).iloc[0]
    assert row.upper - row.estimate == pytest.approx(z * np.sqrt(X[0] @ want @ X[0]))
    assert fit.contrast([0, 1, -2], **how).se ** 2 == pytest.approx([0, 1, -2] @ want @ [0, 1, -2])
    assert "59 clusters" in str(fit.summary(**how)) and f"{se[1]:.4g}" in str(fit.summary(**how))


@pytest.mark.parametrize(
    "index", [EPILEPSY.index[::-1], EPILEPSY.period], ids=["unique", "repeated"]
)
def test_labels_follow_the_rows_that_a_formula_drops(index):
    data = EPILEPSY.assign(age=EPILEPSY.age.mask(EPILEPSY.index % 7 == 3)).set_axis(index)
    complete = data.dropna()
    want = seizures(complete).standard_errors(cluster=complete.subject.to_numpy())
    given = ["subject", data.subject, data[["subject"]], list(data.subject), complete.subject]
    given += [data.subject.astype(str).astype("category"), complete.subject.to_numpy()]
    if index.is_unique:
        given.append(data.subject.sample(frac=1, random_state=0))
    fit = seizures(data)
    for cluster in given:
        assert fit.standard_errors(cluster=cluster).to_numpy() == pytest.approx(want.to_numpy())


def test_a_later_change_to_the_table_does_not_change_the_clusters():
    data = EPILEPSY.copy()
    fit = seizures(data)
    want = fit.standard_errors(cluster="subject")
    data["subject"] = data.period
    data.index = data.index[::-1]
    assert fit.standard_errors(cluster="subject").equals(want)


def test_rows_of_no_weight_make_no_cluster_and_need_no_label():
    keep = EPILEPSY.subject > 5
    got = seizures(weights=keep * 1.0).standard_errors(cluster=EPILEPSY.subject.where(keep))
    want = seizures(EPILEPSY[keep]).standard_errors(cluster="subject")
    assert got.to_numpy() == pytest.approx(want.to_numpy())


def test_clusters_under_separation_are_those_of_the_finite_rows():
    data = gn.datasets.load("endometrial").assign(clinic=np.arange(79) % 6)
    fit = gn.GLM.from_formula("HG ~ EH + NV", data, "binomial").fit()
    finite = gn.GLM.from_formula("HG ~ EH", data[data.NV == 0], "binomial").fit()
    want = [*finite.standard_errors(cluster="clinic"), np.nan]
    assert fit.standard_errors(cluster="clinic").tolist() == pytest.approx(want, nan_ok=True)


@pytest.mark.parametrize(
    ("kind", "cluster", "words"),
    [
        ("sandwich", [1] * 236, "one cluster"),
        ("sandwich", EPILEPSY.subject.mask(EPILEPSY.index == 17), "missing in row 17"),
        ("sandwich", ["a", None] * 118, "missing in row 1"),
        ("sandwich", ["a", np.nan] * 118, "missing in row 1"),
        ("sandwich", [1, 2, 3], "3 labels.*236 rows"),
        ("sandwich", "patient", "'patient' must name"),
        ("sandwich", EPILEPSY[["subject", "period"]], "one column"),
        ("sandwich", EPILEPSY.subject.set_axis(EPILEPSY.index + 1), "row labels"),
        ("expected", "subject", 'goes with "sandwich"'),
        ("HC3", "subject", 'goes with "sandwich"'),
    ],
)
def test_bad_clusters_are_refused(kind, cluster, words):
    with pytest.raises(ValueError, match=words):
        seizures().standard_errors(kind, cluster=cluster)


def test_a_profile_cannot_be_clustered():
    with pytest.raises(ValueError, match='method="wald"'):
        seizures().confint(cluster="subject")


def test_hc3_for_least_squares_sums_the_changes_from_deleting_each_row():
    trees = gn.datasets.load("trees")
    model = lambda rows: gn.GLM.from_formula("Volume ~ Girth", rows, weights="Height")  # noqa: E731
    fit = model(trees).fit()
    changes = np.array([model(trees.drop(row)).fit().coef - fit.coef for row in trees.index])
    assert fit.covariance("HC3").to_numpy() == pytest.approx(changes.T @ changes)


def test_hc3_is_missing_only_where_it_depends_on_a_row_of_leverage_one():
    data = pd.DataFrame({"g": list("aaabbbc"), "y": [1, 2, 6, 3, 3, 9, 5]})
    got = gn.GLM.from_formula("y ~ g", data).fit().standard_errors("HC3")
    want = gn.GLM.from_formula("y ~ g", data[:6]).fit().standard_errors("HC3")
    assert got.tolist() == pytest.approx([*want, np.nan], nan_ok=True)


def test_a_variance_that_the_clusters_cancel_is_not_reported_as_zero():
    fit = gn.GLM.from_formula("seizures ~ trt", EPILEPSY, "poisson").fit()
    assert fit.standard_errors(cluster="trt").isna().all()
    assert fit.standard_errors(cluster="subject").notna().all()


def test_clusters_may_be_a_level_of_the_index_or_a_grouping():
    data = EPILEPSY.assign(age=EPILEPSY.age.mask(EPILEPSY.index % 7 == 3))
    want = seizures(data).standard_errors(cluster="subject").to_numpy()
    indexed = data.set_index(["subject", "period"])
    for table, cluster in [(indexed, "subject"), (data, data.groupby(["trt", "subject"]))]:
        assert seizures(table).standard_errors("HC0", cluster).to_numpy() == pytest.approx(want)
    for two_way in (indexed.index, ["subject", "period"]):
        with pytest.raises(ValueError, match="no two-way clustering"):
            seizures(indexed).standard_errors(cluster=two_way)
