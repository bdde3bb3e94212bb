"""What statsmodels and glum print for separated data, and for a response in a large unit.

Run from the repository's root, with both installed.
"""

import json
import warnings
from pathlib import Path

import glum
import numpy as np
import pandas as pd
import statsmodels
import statsmodels.api as sm

patients = pd.read_csv("glmnotes/datasets/endometrial.csv")
X, y = patients[["NV", "PI", "EH"]], patients["HG"]
trees = pd.read_csv("glmnotes/datasets/trees.csv")

with warnings.catch_warnings(record=True, action="always") as caught:
    first = sm.GLM(y, sm.add_constant(X), sm.families.Binomial()).fit()
    second = glum.GeneralizedLinearRegressor(family="binomial", alpha=0).fit(X, y)
    timber = glum.GeneralizedLinearRegressor(family="normal", link="log", alpha=0)
    timber.fit(np.log(trees[["Girth", "Height"]]), trees["Volume"] / 1e6)

found = {
    "statsmodels": statsmodels.__version__,
    "glum": glum.__version__,
    "statsmodels_nv": float(first.params["NV"]),
    "glum_nv": float(second.coef_[0]),
    "glum_timber": timber.coef_.tolist(),
    "glum_timber_steps": int(timber.n_iter_),
    "warnings": [str(each.message) for each in caught],
}
path = Path("tests/recorded/programs/convergence_peers.json")
path.write_text(json.dumps(found, indent=2) + "\n", encoding="utf-8")
