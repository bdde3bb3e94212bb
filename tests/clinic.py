"""The Clinic's routine, taken from the notebook's own cells, and clean tables to try it on."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import glmnotes as gn

PAGE = Path(__file__).parents[1] / "book" / "clinic.ipynb"
CELLS = ["".join(cell["source"]) for cell in json.loads(PAGE.read_text("utf-8"))["cells"]]


def cell(opening):
    (source,) = [source for source in CELLS if source.startswith(opening)]
    return source


def routine():
    """The names that the notebook has defined when it reaches the reader's cell."""
    scope = {}
    for opening in ("# Set-up", "# The checks.", "# The routine:"):
        exec(cell(opening), scope)
    return scope


FORMULA = "y ~ x + z + group"
# For each kind: the response, given a generator, a table and its predictor; and how to fit it.
KINDS = {
    "normal": (lambda rng, t, eta: rng.normal(eta), {"family": "gaussian"}),
    "binary": (lambda rng, t, eta: rng.binomial(1, logistic(eta)), {"family": "binomial"}),
    "binomial": (
        lambda rng, t, eta: rng.binomial(t["n"], logistic(eta - 1)),
        {"family": "binomial", "trials": "n"},
    ),
    "counts": (
        lambda rng, t, eta: rng.poisson(t["n"] * np.exp(eta)),
        {"family": "poisson", "offset": "log(n)"},
    ),
    "rare counts": (lambda rng, t, eta: rng.poisson(np.exp(eta - 1)), {"family": "poisson"}),
    "negative binomial": (
        lambda rng, t, eta: rng.poisson(rng.gamma(2, np.exp(eta + 1) / 2)),
        {"family": gn.negative_binomial()},
    ),
    "gamma": (
        lambda rng, t, eta: rng.gamma(2, np.exp(eta) / 2),
        {"family": "gamma", "link": "log"},
    ),
}


def logistic(eta):
    return 1 / (1 + np.exp(-eta))


def clean_model(kind, rows, rng):
    """A table drawn from the very model that is then fitted, so any alarm is a false one."""
    draw, options = KINDS[kind]
    table = pd.DataFrame({"x": rng.normal(size=rows), "z": rng.uniform(size=rows)})
    table = table.assign(group=np.resize(list("abc"), rows), n=rng.integers(1, 20, rows))
    eta = 0.6 * table["x"] - 0.5 * table["z"] + 0.4 * (table["group"] == "b")
    return gn.GLM.from_formula(FORMULA, table.assign(y=draw(rng, table, eta)), **options)
