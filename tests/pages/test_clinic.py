"""The Clinic: its worked values, its routine on readers' tables, and its list of messages."""

import json
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from clinic import CELLS, KINDS, PAGE, cell, clean_model, routine
from numpy.testing import assert_allclose
from scipy import stats

import glmnotes as gn

load, from_formula = gn.datasets.load, gn.GLM.from_formula

EDITS = {
    'family="poisson",': 'family="binomial",',
    "assign(w=2)": "assign(w=3)",
    'examine(hitters, pay, "gamma", "log")': 'examine(hitters, pay, "gaussian", "log")',
    '"type + C(year) + C(period)"': '"type"',
}


def test_proportions_without_their_trials_lose_the_evidence():
    beetles = load("beetles")
    careless = from_formula("I(killed / n) ~ dose", beetles, "binomial").fit()
    careful = from_formula("killed ~ dose", beetles, "binomial", trials="n").fit()
    assert careless.se["dose"] == pytest.approx(22.5, abs=0.05)
    assert careful.se["dose"] == pytest.approx(3.765 / np.sqrt(1.671), abs=0.001)


def test_one_row_a_beetle_changes_the_aic_and_not_the_errors():
    beetles = load("beetles")
    n, killed = beetles["n"], beetles["killed"]
    batches = from_formula("killed ~ dose", beetles, "binomial", trials="n").fit()
    died = np.concatenate([np.arange(m) < s for m, s in zip(n, killed, strict=True)])
    insects = gn.GLM(np.repeat(batches.model.X, n, axis=0), died, "binomial").fit()
    assert_allclose(insects.se, batches.se)
    assert (batches.df_residual, insects.df_residual) == (6, 479)
    p = batches.mean
    assert batches.aic == pytest.approx(4 - 2 * stats.binom.logpmf(killed, n, p).sum())
    assert insects.aic == pytest.approx(4 - 2 * stats.bernoulli.logpmf(died, p.repeat(n)).sum())


def test_precisions_and_frequencies():
    trees, timber = load("trees"), "Volume ~ log(Girth) + log(Height)"
    weighted = from_formula(timber, trees, "gamma", "log", weights=2).fit()
    frequent = from_formula(timber, trees.loc[trees.index.repeat(2)], "gamma", "log").fit()
    found = [[f.se["log(Girth)"], f.df_residual, f.aic] for f in (weighted, frequent)]
    assert_allclose(found, [[0.07389, 28, 139.90], [0.05090, 59, 271.80]], rtol=1e-4)
    assert weighted.dispersion == pytest.approx(0.012855, rel=1e-4)


def test_the_sandwich_reads_weights_as_sampling_weights():
    answers, weights = np.tile([0, 1], 50), np.repeat([100, 2100], [90, 10])
    fit = gn.GLM(np.ones((100, 1)), answers, "binomial", "identity", weights).fit()
    assert fit.se[0] ** 2 == pytest.approx(0.25 / 30_000)
    assert fit.covariance("sandwich")[0, 0] == pytest.approx(0.25 / 20)


def test_the_null_model_keeps_the_offset():
    ships = load("ships")
    y, t = ships["incidents"], ships["service"]

    def deviance(mean):
        return 2 * (stats.poisson.logpmf(y, y) - stats.poisson.logpmf(y, mean)).sum()

    formula = "incidents ~ type + C(year) + C(period)"
    full = from_formula(formula, ships, "poisson", offset="log(service)").fit()
    assert full.null_deviance == pytest.approx(deviance(t * y.sum() / t.sum()))
    explained = 1 - full.deviance / np.array([full.null_deviance, deviance(y.mean())])
    assert_allclose(explained, [0.74, 0.94], atol=0.005)

    squared = gn.quasi(lambda mu: mu**2)
    null = from_formula("incidents ~ 1", ships, squared, "log", offset="log(service)").fit()
    assert np.exp(null.coef["Intercept"]) == pytest.approx((y / t).mean())


# The routine


@pytest.fixture(scope="module")
def scope():
    return routine()


@pytest.fixture
def examine(scope, tmp_path):
    """Run the reader's cell with some arguments changed. Give the fit, the text and the figures."""

    def run(table, **changes):
        if isinstance(table, pd.DataFrame):
            table.to_csv(tmp_path / "mine.csv", index=False)
            table = str(tmp_path / "mine.csv")
        shown, figures = [], []
        scope.update(display=shown.append, figure=lambda fig, **words: figures.append(fig))

        def changed(**presets):
            return scope["examine"](**presets | changes | {"table": table})

        reader = {"gn": gn, "examine": changed}
        exec(cell("# Change this cell"), reader)
        return reader["fit"], [part for report in shown for part in report.parts], figures

    return run


def findings(parts):
    return {p.partition(".")[0]: p for p in parts if isinstance(p, str) and "(Chapter: " in p}


def estimates(parts):
    header, *rows = parts[-2].cells
    return pd.DataFrame(rows, columns=header).set_index("")


def simulated(rows=300):
    rng = np.random.default_rng(5)
    return rng, pd.DataFrame({"x": rng.normal(size=rows), "t": rng.uniform(1, 9, rows)})


def test_overdispersed_counts_with_an_exposure(examine):
    rng, table = simulated()
    table["y"] = rng.poisson(table["t"] * rng.gamma(2, np.exp(0.3 * table["x"]) / 2))
    fit, parts, _ = examine(table, formula="y ~ x", offset="log(t)")
    ratio = ((table["y"] - fit.mean) ** 2 / fit.mean).sum() / 298
    assert f"is {ratio:.3g} times" in findings(parts)["Overdispersion"]
    assert "gn.negative_binomial()" in findings(parts)["Overdispersion"]
    lower, upper = estimates(parts).loc["x", ["lower", "upper"]].astype(float)
    assert upper - lower == pytest.approx(3.92 * fit.standard_errors("HC3")["x"], rel=0.01)

    _, parts, _ = examine(table, formula="y ~ x", offset="log(t)", family=gn.negative_binomial())
    assert not findings(parts)


def test_complete_separation_shows_nothing_empty(examine):
    table = load("trees").assign(large=lambda trees: trees["Volume"] > 40)
    fit, parts, figures = examine(table, formula="large ~ Girth", family="binomial")
    assert fit.model.link.name == "logit"
    assert list(findings(parts)) == ["Separation"]
    assert "gn.firth(fit.model)" in findings(parts)["Separation"]
    assert np.isfinite(gn.firth(fit.model).coef).all()
    assert list(estimates(parts)) == ["estimate", "lower", "upper"]
    assert "–" not in estimates(parts).to_numpy()
    ((panel,),) = [figure.axes for figure in figures]
    assert len(panel.lines[1].get_xdata()) == len(table)

    _, parts, _ = examine(table, formula="large ~ Girth", family="quasibinomial")
    assert list(estimates(parts)) == ["estimate"]


@pytest.mark.parametrize(
    ("name", "formula", "changes", "expected"),
    [
        ("endometrial", "HG ~ NV + PI + EH", {"family": "binomial"}, {"Separation": "13 rows"}),
        (
            "crabs",
            "Satellites ~ Width + Dark + GoodSpine",
            {"link": "identity"},
            {"Boundary": "1 row", "Overdispersion": "quasipoisson"},
        ),
        ("beetles", "killed ~ dose", {"family": "binomial", "trials": "n"}, {}),
        ("beetles", "I(killed / n) ~ dose", {"family": "binomial"}, {"Missing trials": "trials"}),
        ("trees", "Volume ~ log(Girth) + log(Height)", {"family": "gamma", "link": "log"}, {}),
        ("dobson", "counts ~ C(outcome) * C(treatment)", {}, {"No residuals": "fewer"}),
        (
            "clotting",
            "time ~ lot * log(conc) + log(conc**2)",
            {"family": "gamma"},
            {"Aliasing": "determine log(conc"},
        ),
        (
            "bacteria",
            "present ~ trt + week",
            {"family": "binomial", "cluster": "ID"},
            {"Clusters": "cluster="},
        ),
    ],
)
def test_the_findings_on_real_tables(examine, name, formula, changes, expected):
    found = findings(examine(load(name), formula=formula, **changes)[1])
    assert list(found) == list(expected)
    assert all(words in found[finding] for finding, words in expected.items())


def test_a_risk_ratio_at_a_boundary_leads_to_poisson_with_the_sandwich(examine):
    table = pd.DataFrame({"x": np.repeat([0, 1, 2], 4), "y": [0, 0, 0, 1, 0, 1, 1, 1, 1, 1, 1, 1]})
    _, parts, _ = examine(table, formula="y ~ x", family="binomial", link="log")
    assert re.search("poisson.*sandwich", findings(parts)["Boundary"])


def test_each_planted_fault_is_found(scope):
    def found(y, table, *family):
        fit = from_formula("y ~ x", table.assign(y=y), *family).fit()
        return {finding.name: finding.evidence for finding in scope["diagnose"](fit)}

    rng, table = simulated()
    x, noise = table["x"], rng.normal(size=len(table))
    assert not found(x + noise, table)
    skewed = rng.gamma(5, np.exp(0.5 * x))
    assert "Doubtful variance function" in found(skewed, table, "gaussian", "log")
    assert not found(skewed, table, "gamma", "log")
    assert "Errors that disagree" in found(x + noise * abs(x), table)
    wild = found(x + noise + 30 * (x == x.max()), table)
    assert f" {x.idxmax()}." in wild["Influential rows"]
    coded = found(x + noise, table.assign(x=x.mask(table.index == 7, -999)))
    assert " 7." in coded["Influential rows"]


@pytest.mark.parametrize("seed", range(6))
def test_a_gross_fault_does_not_hide_itself(scope, seed):
    def found(y, *family):
        fit = from_formula("y ~ x", pd.DataFrame({"x": x, "y": y}), *family).fit()
        return [finding.name for finding in scope["diagnose"](fit)]

    rng = np.random.default_rng(seed)
    x = rng.normal(size=200)
    assert "Influential rows" in found(np.where(np.arange(200) < 5, 999, rng.normal(10 + x)))
    assert "Doubtful variance function" in found(rng.gamma(2, np.exp(x)), "gaussian", "log")


def test_a_table_of_counted_cases_gets_the_intervals_of_its_cases(examine):
    table = pd.DataFrame({"y": [0, 1, 0, 1], "g": list("aabb"), "n": [30, 70, 60, 40]})
    model = {"formula": "y ~ g", "family": "binomial"}
    _, counted, _ = examine(table, **model, weights="n")
    _, repeated, _ = examine(table.loc[table.index.repeat(table["n"])], **model)
    assert list(findings(counted)) == ["Counted cases"]
    assert estimates(counted)[["lower", "upper"]].equals(estimates(repeated)[["lower", "upper"]])


@pytest.mark.filterwarnings("ignore::glmnotes.FitWarning")
def test_no_remedy_is_one_that_the_data_rule_out(scope):
    def remedies(y, *family):
        fit = from_formula("y ~ x", pd.DataFrame({"x": x, "y": y}), *family).fit()
        return " ".join(finding.remedy for finding in scope["diagnose"](fit))

    rng, x = np.random.default_rng(0), np.arange(200) // 4
    counts = rng.poisson(x * rng.gamma(3, 1 / 3, 200))
    at_boundary = remedies(counts, "poisson", "identity")
    assert "gn.quasi " in at_boundary and "HC3" not in at_boundary
    of_rates = remedies(counts / 0.7, "poisson")
    assert "quasipoisson" in of_rates and "negative_binomial" not in of_rates
    assert "gn.quasi " in remedies(rng.normal(20 + x, 5 + 2 * x))  # some are negative


@pytest.mark.filterwarnings("ignore::glmnotes.FitWarning")
def test_false_alarms_are_rare(scope):
    rng = np.random.default_rng(0)
    fits = [clean_model(kind, rows, rng).fit() for kind in KINDS for rows in [50, 200] * 4]
    tally = Counter(finding.name for fit in fits for finding in scope["diagnose"](fit))
    assert max(tally.values(), default=0) <= 2  # of 56; benchmarks/false_alarms.py draws more


def test_awkward_names_and_a_continental_file(examine, tmp_path):
    rng, table = simulated(60)
    table = table.assign(y=rng.poisson(table["t"]))
    table.columns = ["âge (ans)", "years at risk", "claim count"]
    table.to_csv(path := tmp_path / "claims.csv", sep=";", decimal=",", encoding="cp1252")
    model = {"formula": "`claim count` ~ `âge (ans)`", "offset": "log(`years at risk`)"}

    assert "encoding" in examine(path, **model)[1][-1]
    assert '"sep"' in examine(path, **model, reading={"encoding": "cp1252"})[1][-1]
    reading = {"encoding": "cp1252", "sep": ";", "decimal": ","}
    fit, parts, _ = examine(path, **model, reading=reading)
    assert fit.mean.sum() == pytest.approx(table["claim count"].sum())
    assert not findings(parts)


@pytest.mark.parametrize(
    ("changes", "remedy"),
    [
        ({"formula": "claim count ~ x"}, "backticks"),
        ({"offset": "log(claim count)"}, "backticks"),
        ({"formula": "y ~ X"}, "no column 'X'"),
        ({"formula": "y ~ stray"}, "'?'"),
        ({"formula": "y ~ factor(x)"}, "C(...)"),
        ({"family": "poison"}, "known ones"),
        ({"family": "binomial"}, "trials"),
        ({"family": "gaussian", "offset": "log(t)"}, 'link="log"'),
        ({"family": gn.quasi(lambda mu: mu), "offset": "log(t)"}, 'link="log"'),
        ({"link": "logarithm"}, "known ones"),
        ({"weights": "x"}, "weight"),
        ({"cluster": "school"}, "school"),
        ({"cluster": "half"}, "too few groups"),
        ({"reading": {"separator": ";"}}, "options in reading"),
        ({"table": "absent.csv"}, "path"),
        ({"table": [1, 2]}, "data frame"),
    ],
)
def test_bad_input_gets_a_remedy_and_no_traceback(examine, changes, remedy):
    rng, table = simulated(30)
    table = table.assign(y=rng.poisson(3, 30), stray=["?", *table["t"][1:]])
    table["claim count"] = table["y"]
    table["half"] = table["x"] > 0
    fit, parts, figures = examine(**{"table": table, "formula": "y ~ x"} | changes)
    (sentence,) = [part for part in parts if isinstance(part, str)]
    assert remedy in sentence
    assert fit is None
    assert not figures


def test_nothing_is_written_under_the_readers_results():
    assert CELLS[CELLS.index(cell("# Change this cell")) + 1].startswith("## ")


def test_each_finding_names_a_real_chapter():
    pages = [PAGE, *PAGE.parent.glob("*/*.ipynb"), *PAGE.parent.glob("*/*.md")]
    titles = {re.search(r'# ([^\\"\n]+)', page.read_text("utf-8"))[1] for page in pages}
    code = cell("# The checks.") + cell("# The routine:")
    named = re.findall(r'return Finding\(.*"([^"]+)"\)', code)
    assert len(named) == code.count("return Finding(")
    assert set(named) <= titles


# The messages

ENTRIES = re.findall(r"^### .+\n\n((?:>.*\n)+)\n(.+)", "\n".join(CELLS), re.MULTILINE)


@pytest.mark.parametrize(
    ("program", "file"), [("R", "messages"), ("statsmodels", "messages_statsmodels")]
)
def test_each_recorded_message_has_one_entry_and_no_other_is_quoted(program, file):
    path = PAGE.parents[1] / "tests/recorded/programs" / f"{file}.json"
    record = json.loads(path.read_text("utf-8"))
    patterns = {
        re.escape(quote).replace("…", ".+"): number
        for number, (quotes, _) in enumerate(ENTRIES)
        for quote in re.findall(f"^> {program}: `(.+)`$", quotes, re.MULTILINE)
    }
    used = set()
    for message in record["source"] + record["provoked"]:
        matching = {p for p in patterns if re.fullmatch(p, message.partition(" (expected:")[0])}
        assert len({patterns[pattern] for pattern in matching}) == 1, message
        used |= matching
    assert used == set(patterns)


def test_each_entry_leads_to_a_chapter():
    for quotes, words in ENTRIES:
        chapters = re.findall(r"\]\(([^)#]+)", words)
        assert chapters, quotes
        assert all((PAGE.parent / chapter).exists() for chapter in chapters)
