"""The shipped tables agree with their credits and with their published totals."""

import re
from importlib.resources import files

import pytest

from glmnotes import datasets

NAMES = sorted(f.name[:-4] for f in files(datasets).iterdir() if f.name.endswith(".csv"))


@pytest.mark.parametrize("name", NAMES)
def test_credit_gives_rows_source_and_licence(name):
    frame = datasets.load(name)
    credit = " ".join(frame.attrs["credit"].split())
    assert re.search(rf"\b{len(frame)}\b", credit)
    assert credit.count("Taken from") == credit.count("Licence: GPL") == 1


@pytest.mark.parametrize("name", NAMES)
def test_credit_describes_every_column(name):
    credit = datasets.load(name.partition("_rep")[0]).attrs["credit"]
    labels = re.findall(r"^- (.+?):", credit, flags=re.MULTILINE)
    assert sorted(", ".join(labels).split(", ")) == sorted(datasets.load(name).columns)


def test_facts_stated_in_the_credits():
    tests = datasets.load("bacteria").groupby("ID").size()
    assert (len(tests), tests.max()) == (50, 5)
    assert datasets.load("epilepsy").groupby("subject").size().tolist() == [4] * 59
    assert datasets.load("heart").Patients.sum() == 16_949
    assert datasets.load("hitters").Salary.isna().sum() == 59
    assert (datasets.load("leaf_blotch").y == 0).sum() == 4
    assert (datasets.load("rain").rain == 0).sum() == 91
    assert set(datasets.load("endometrial").query("NV == 1").HG) == {1}
    assert set(datasets.load("quine").query("Age == 'F3'").Lrn) == {"AL"}


@pytest.mark.parametrize("name", ["crabs_rep1", "crabs_rep2"])
def test_resamples_hold_no_new_crabs(name):
    crabs, resample = (set(datasets.load(n).itertuples(index=False)) for n in ("crabs", name))
    assert resample < crabs


def test_case_is_ignored_and_each_copy_is_fresh():
    first = datasets.load("Beetles")
    first["killed"] = 0
    assert datasets.load("BEETLES").killed.sum() == 291


@pytest.mark.parametrize("name", ["iris", "beetles.csv", "", None])
def test_unknown_name_lists_exactly_the_shipped_tables(name):
    with pytest.raises(ValueError, match=rf"are {', '.join(NAMES)}\.$"):
        datasets.load(name)
