"""What statsmodels and glum print for the salaries of "Which standard error?".

Run it from the repository's root, with both programs installed.
"""

import json
from importlib.metadata import version
from pathlib import Path

import glum
import numpy as np
import pandas as pd
import statsmodels.api as sm

hitters = pd.read_csv("glmnotes/datasets/hitters.csv").dropna(subset="Salary")
years, salary = np.log(hitters["Years"]), hitters["Salary"].to_numpy()
columns = np.column_stack([years, years**2, hitters["Hits"]])

model = sm.GLM(salary, sm.add_constant(columns), sm.families.Gamma(sm.families.links.Log()))
regressor = glum.GeneralizedLinearRegressor(family="gamma", link="log", alpha=0, gradient_tol=1e-8)
regressor.fit(columns, salary)

printed = {
    "statsmodels_version": version("statsmodels"),
    "glum_version": version("glum"),
    "statsmodels_hits": model.fit().params[-1],
    "statsmodels_default": model.fit().bse[-1],
    "statsmodels_newton": model.fit(method="newton").bse[-1],
    "statsmodels_hc0": model.fit(cov_type="HC0").bse[-1],
    "glum_hits": regressor.coef_[-1],
    "glum_default": regressor.std_errors(columns, salary)[-1],
    "glum_not_robust": regressor.std_errors(columns, salary, robust=False)[-1],
}
Path("tests/recorded/programs/errors_peers.json").write_text(json.dumps(printed, indent=2) + "\n")
