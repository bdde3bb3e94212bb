"""What statsmodels prints for the examples in "From R and statsmodels" and the Clinic.

Run from the repository's root, with statsmodels installed.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels
from statsmodels.formula.api import glm
from statsmodels.genmod.families import Binomial, Gamma, Gaussian, NegativeBinomial, Poisson
from statsmodels.genmod.families.links import Log

warnings.simplefilter("ignore")
load = {path.stem: pd.read_csv(path) for path in Path("glmnotes/datasets").glob("*.csv")}
trees, beetles, ships, bacteria = (load[name] for name in ("trees", "beetles", "ships", "bacteria"))

TIMBER = "Volume ~ np.log(Girth) + np.log(Height)"
DAMAGE = "incidents ~ type + C(year) + C(period)"
volume = glm(TIMBER, trees, family=Gamma(Log())).fit()
doubled = glm(TIMBER, trees, family=Gamma(Log()), var_weights=np.full(31, 2)).fit()
short = glm(TIMBER, trees, family=Gamma(Log()), var_weights=1.0 * (trees["Height"] < 85)).fit()
tiny = glm(TIMBER, trees.assign(Volume=trees["Volume"] / 1e6), family=Gaussian(Log())).fit()
career = "Salary ~ np.log(Years) + I(np.log(Years)**2) + Hits"
salary = glm(career, load["hitters"], family=Gamma(Log()))
infected = glm("present ~ trt + week", bacteria, family=Binomial())
children = {"groups": pd.factorize(bacteria["ID"])[0]}
family = NegativeBinomial(alpha=1 / 1.275)
absence = glm("Days ~ Eth + Sex + Age + Lrn", load["quine"], family=family).fit()
deaths = glm("killed + I(n - killed) ~ dose", beetles, family=Binomial())
shares = glm("I(killed / n) ~ dose", beetles, family=Binomial(), var_weights=beetles["n"])
counts = glm("killed ~ dose", beetles, family=Binomial()).fit()
damage = glm(DAMAGE, ships, family=Poisson(), exposure=ships["service"]).fit()
no_intercept = glm(DAMAGE + " - 1", ships, family=Poisson(), exposure=ships["service"]).fit()
twice = glm("time ~ np.log(conc) + np.log(conc**2) + lot", load["clotting"], family=Gamma(Log()))
grade = glm("HG ~ NV + PI + EH", load["endometrial"], family=Binomial()).fit()
saddle = {"x": [-2, 0, 0, 0, 2], "y": [10, 1, 1, 1, 10]}

found = {
    "version": statsmodels.__version__,
    "expected": salary.fit().bse["Intercept"],
    "leverage": salary.fit().get_hat_matrix_diag()[0],
    "observed": salary.fit(method="newton").bse["Intercept"],
    "HC0": salary.fit(cov_type="HC0").bse["Intercept"],
    "HC3": salary.fit(cov_type="HC3").bse["Intercept"],
    "clustered": infected.fit(cov_type="cluster", cov_kwds=children).bse["week"],
    "wald": volume.conf_int().iloc[2].tolist(),
    "given_shape": absence.bse["Eth[T.N]"],
    "two_columns": deaths.fit(scale="X2").bse["dose"],
    "proportions": shares.fit(scale="X2").bse["dose"],
    "aic": volume.aic,
    "aic_doubled": doubled.aic,
    "short_df": int(short.df_resid),
    "short_error": short.bse["np.log(Girth)"],
    "short_aic": str(short.aic),
    "null": damage.null_deviance,
    "null_without_intercept": no_intercept.null_deviance,
    "predicted": damage.predict(ships[:1]).iloc[0],
    "aliased": twice.fit().params["np.log(conc)"],
    "nv": grade.params["NV"],
    "nv_error": grade.bse["NV"],
    "saddle": glm("y ~ x", pd.DataFrame(saddle), family=Gaussian(Log())).fit().deviance,
    "tiny": tiny.params["np.log(Height)"],
    "counts_without_trials": counts.params["dose"],
    "counts_converged": int(counts.converged),
}
path = Path("tests/recorded/programs/conventions_statsmodels.json")
path.write_text(json.dumps(found, indent=2) + "\n", encoding="utf-8")
