"""The page's figures, in its order: recorded for R and statsmodels, and computed for glmnotes."""

import warnings

import glmnotes as gn
from glmnotes.show.ties import recorded, stated

load = gn.datasets.load
TIMBER = "Volume ~ log(Girth) + log(Height)"
ABSENCE = "Days ~ Eth + Sex + Age + Lrn"
DAMAGE = "incidents ~ type + C(year) + C(period)"


def r(name):
    return recorded(f"conventions/{name}")


def sm(name):
    return recorded(f"conventions_statsmodels/{name}")


def fit(formula, table, *family, **options):
    return gn.GLM.from_formula(formula, table, *family, **options).fit()


def tie(text):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        trees, hitters = load("trees"), load("hitters")
        timber = fit(TIMBER, trees, "gamma", "log")
        salary = fit("Salary ~ log(Years) + I(log(Years)**2) + Hits", hitters, "gamma", "log")
        text.numbers(r("version"), r("MASS"), r("sandwich"), sm("version"))
        errors(text, salary)
        tests_and_intervals(text, timber, trees)
        shape_and_dispersion(text)
        aic(text, timber, trees)
        weights_of_zero(text, trees)
        offsets(text)
        text.numbers(r("leverage"), sm("leverage"), salary.leverage.iloc[0])
        awkward_data(text, hitters)
        no_interior_maximum(text)
        stopping(text, trees)


def errors(text, salary):
    def ours(kind):
        return salary.standard_errors(kind)["Intercept"]

    text.numbers(r("expected"), sm("expected"), ours("expected"), sm("observed"), ours("observed"))
    text.numbers(r("HC0"), ours("sandwich"), sm("HC0"), ours("observed sandwich"))
    text.numbers(r("HC3"), ours("HC3"), sm("HC3"))
    infected = fit("present ~ trt + week", load("bacteria"), "binomial")
    text.numbers(r("clustered"), sm("clustered"), infected.standard_errors(cluster="ID")["week"])


def tests_and_intervals(text, timber, trees):
    height = {"log(Height)": 1}
    text.numbers(stated(0.95), r("wald"), r("profile"), sm("wald"))
    text.numbers(*(timber.contrast(height, method=way).interval for way in ("wald", "profile")))
    smaller = fit("Volume ~ log(Girth)", trees, "gamma", "log")
    text.numbers(r("score"), gn.anova(smaller, timber, test="score").statistic)


def shape_and_dispersion(text):
    quine, eth = load("quine"), "Eth[T.N]"
    estimated = fit(ABSENCE, quine, gn.negative_binomial())
    text.numbers(r("shape"), estimated.shape, r("shape_error"), estimated.shape_se)
    text.numbers(r("estimated_shape"), estimated.se[eth])
    given = fit(ABSENCE, quine, gn.negative_binomial(1.275))
    text.numbers(fit("Days ~ 1", quine, "poisson").dispersion)
    text.numbers(given.shape, r("given_shape"), sm("given_shape"), given.se[eth])
    deaths = fit("killed ~ dose", load("beetles"), "quasibinomial", trials="n")
    text.numbers(sm("two_columns"), r("quasibinomial"), deaths.se["dose"], sm("proportions"))


def aic(text, timber, trees):
    doubled = fit(TIMBER, trees, "gamma", "log", weights=2)
    text.numbers(timber.model.weights[0], r("aic"), sm("aic"), timber.aic)
    text.numbers(doubled.model.weights[0], r("aic_doubled"), sm("aic_doubled"), doubled.aic)
    once, twice = (
        fit("killed ~ dose", load("beetles"), "binomial", trials="n", weights=w) for w in (1, 2)
    )
    text.numbers(r("binomial_aic"), once.aic, stated(2), r("binomial_aic_doubled"), twice.aic)
    text.numbers(r("binomial_aic_twice_the_trials"))


def weights_of_zero(text, trees):
    tall = trees["Height"] >= 85
    short = fit(TIMBER, trees, "gamma", "log", weights=1.0 - tall)
    text.words(three=tall.sum())
    text.numbers(stated(85), r("short_df"), sm("short_df"), short.df_residual)
    text.numbers(r("short_error"), sm("short_error"), short.se["log(Girth)"])
    text.numbers(r("short_aic"), short.aic, r("short_sandwich"), r("deleted_sandwich"))
    text.numbers(short.standard_errors("sandwich")["log(Girth)"])


def offsets(text):
    ships = load("ships")
    for name, formula in {"null": DAMAGE, "null_without_intercept": DAMAGE + " - 1"}.items():
        damage = fit(formula, ships, "poisson", offset="log(service)")
        text.numbers(r(name), sm(name), damage.null_deviance)
    text.numbers(sm("predicted"), damage.predict(ships[:1]))


def awkward_data(text, hitters):
    twice = fit("time ~ log(conc) + log(conc**2) + lot", load("clotting"), "gamma", "log")
    text.numbers(r("aliased"), sm("aliased"), twice.coef["log(conc)"])
    text.numbers(hitters["Salary"].isna().sum(), len(hitters))


def no_interior_maximum(text):
    grade = gn.GLM.from_formula("HG ~ NV + PI + EH", load("endometrial"), "binomial")
    text.numbers(r("nv"), sm("nv"), grade.fit().coef["NV"], r("nv_error"), sm("nv_error"))

    table = {"x": [-2, 0, 0, 0, 2], "y": [10, 1, 1, 1, 10]}
    text.numbers(table["x"], table["y"], recorded("saddles/deviance"), sm("saddle"))
    text.numbers(fit("y ~ x", table, "gaussian", "log").deviance)

    versions = ["logistf_version", "brglm2_version", "version"]
    text.numbers(*(recorded(f"conventions_firth/{name}") for name in versions), stated(0.95))
    text.numbers(recorded("conventions_firth/logistf"), recorded("conventions_firth/brglm2"))
    firth = gn.firth(grade)
    text.numbers(firth.coef["NV"], firth.se["NV"], firth.confint().loc["NV"])


def stopping(text, trees):
    tiny = trees.assign(Volume=trees["Volume"] / 1e6)
    usual, rescaled = (fit(TIMBER, t, "gaussian", "log").coef.iloc[-1] for t in (trees, tiny))
    text.numbers(r("tolerance"), stated(0.1), usual, r("tiny"), sm("tiny"), rescaled)
