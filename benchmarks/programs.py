"""Each program's way from data to coefficients and, where it has them, standard errors.

Every peer keeps its default tolerance. Imports stand inside the functions, so that a new process
pays only for the program that it times.
"""

from typing import Any

import numpy as np

Answer = tuple[np.ndarray, np.ndarray | None]


def model(X: np.ndarray, y: np.ndarray, family: str, link: str, **extras: np.ndarray) -> Any:
    import glmnotes as gn

    made = {"tweedie": gn.tweedie, "negative_binomial": gn.negative_binomial}
    return gn.GLM(X, y, made[family](1.5) if family in made else family, link, **extras)


def glmnotes(X: np.ndarray, y: np.ndarray, family: str, link: str, **extras: np.ndarray) -> Answer:
    fit = model(X, y, family, link, **extras).fit()
    return fit.coef, fit.se


def statsmodels(
    X: np.ndarray, y: np.ndarray, family: str, link: str, **extras: np.ndarray
) -> Answer:
    import statsmodels.api as sm

    links, families = sm.families.links, sm.families
    g = {name.lower(): value for name, value in vars(links).items() if name[0].isupper()}
    g |= {"cauchit": links.Cauchy, "inverse": links.InversePower}
    made = {
        "tweedie": lambda g: families.Tweedie(g, var_power=1.5),
        "negative_binomial": lambda g: families.NegativeBinomial(g, alpha=1 / 1.5),
    }
    make = made.get(family) or getattr(families, family.title().replace("_", ""))
    weights, offset = extras.get("weights"), extras.get("offset")
    fit = sm.GLM(y, X, make(g[link]()), var_weights=weights, offset=offset).fit()
    return fit.params, fit.bse


def profiled_by_statsmodels(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The 95% profile interval for column 1 of a Poisson fit. statsmodels has no method for it."""
    import statsmodels.api as sm
    from scipy import optimize, stats

    fit, z = sm.GLM(y, X, sm.families.Poisson()).fit(), stats.norm.ppf(0.975)
    others, start = np.delete(X, 1, axis=1), np.delete(fit.params, 1)

    def excess(value: float) -> float:
        held = sm.GLM(y, others, sm.families.Poisson(), offset=value * X[:, 1]).fit(start)
        return np.sqrt(held.deviance - fit.deviance) - z

    brackets = fit.params[1] + np.outer([-z, z], [0.8, 1.2]) * fit.bse[1]
    return np.array([optimize.brentq(excess, *ends, xtol=1e-8 * fit.bse[1]) for ends in brackets])


def glum(X: np.ndarray, y: np.ndarray, family: str, link: str) -> Answer:
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(family=family, link=link, alpha=0, fit_intercept=False)
    model.fit(X, y)
    known = None if family == "gamma" else 1.0
    se = model.std_errors(X, y, dispersion=known, robust=False, expected_information=True)
    return model.coef_, se * np.sqrt(1 - X.shape[1] / len(X))  # undo its small-sample factor


def scikit_learn(X: np.ndarray, y: np.ndarray, family: str, link: str) -> Answer:
    from sklearn.linear_model import GammaRegressor, LogisticRegression, PoissonRegressor

    options = {"solver": "newton-cholesky", "fit_intercept": False}
    if family == "binomial":
        return LogisticRegression(C=np.inf, **options).fit(X, y).coef_[0], None
    model = {"poisson": PoissonRegressor, "gamma": GammaRegressor}[family](alpha=0, **options)
    return model.fit(X, y).coef_, None


def rustystats(X: np.ndarray, y: np.ndarray, family: str, link: str) -> Answer:
    from rustystats._rustystats import fit_glm_py

    fit = fit_glm_py(y, np.ascontiguousarray(X), family, link)  # it takes no other order
    return np.asarray(fit.params), np.asarray(fit.bse())


PEERS = [statsmodels, glum, scikit_learn, rustystats]


# From a data frame with columns y, x, z and factors f0, f1, ... Programs code factors in different
# ways, so each gives the coefficient of z, which is in no interaction, and its standard error.
# Each makes all the standard errors.

Pair = tuple[str, str]


def _formula(terms: list[str], pairs: list[Pair]) -> str:
    return "y ~ " + " + ".join([*terms, *(f"{a}:{b}" for a, b in pairs)])


def _factors(data: Any) -> list[str]:
    return [name for name in data.columns if name.startswith("f")]


def _terms(data: Any, pairs: list[Pair]) -> tuple[list[str], list[Pair]]:
    written = {f: f"C({f})" if data[f].dtype.kind == "i" else f for f in _factors(data)}
    return ["z", "x", *written.values()], [(written[a], written.get(b, b)) for a, b in pairs]


def glmnotes_frame(data: Any, pairs: list[Pair], family: str, link: str) -> Answer:
    import glmnotes as gn

    fit = gn.GLM.from_formula(_formula(*_terms(data, pairs)), data, family, link).fit()
    return fit.coef["z"], fit.se["z"]


def glum_frame(data: Any, pairs: list[Pair], family: str, link: str) -> Answer:
    from glum import GeneralizedLinearRegressor

    options = {"family": family, "link": link, "alpha": 0, "drop_first": True}
    y = data["y"].to_numpy()
    if pairs:
        options["formula"] = _formula(*_terms(data, pairs))
    else:  # its quicker way in
        data = data.drop(columns="y").astype(dict.fromkeys(_factors(data), "category"))
    model = GeneralizedLinearRegressor(**options).fit(data, None if pairs else y)
    known = None if family == "gamma" else 1.0
    se = model.std_errors(data, y, dispersion=known, robust=False, expected_information=True)
    z = list(model.feature_names_).index("z")
    return model.coef_[z], se[z + 1] * np.sqrt(1 - len(se) / len(y))


def rustystats_frame(data: Any, pairs: list[Pair], family: str, link: str) -> Answer:
    """It takes a polars frame, which is made before the clock starts."""
    import rustystats

    terms = {"z": {"type": "linear"}, "x": {"type": "linear"}}
    terms |= {name: {"type": "categorical"} for name in _factors(data)}
    interactions = [{a: terms[a], b: terms[b], "include_main": False} for a, b in pairs]
    fit = rustystats.glm_dict("y", terms, data, interactions, family=family, link=link).fit()
    z = list(fit.feature_names).index("z")
    return fit.params[z], fit.bse()[z]
