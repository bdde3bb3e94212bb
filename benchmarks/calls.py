"""Time each public call on a fitted model, from arrays and from a formula, small and large.

Usage: python benchmarks/calls.py [ROWS ...]
Each figure is the call's time over that of building and fitting the same model, in the same run.
Every call gets a new fit, so that none gains from a result that another has stored.
"""

import io
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import glmnotes as gn

LEVELS, CLUSTER_SIZE = 12, 5
REPEAT_FOR = 0.3  # seconds


class Problem:
    """Overdispersed counts with six covariates and a factor, given to `GLM` in one of two ways."""

    def __init__(self, n: int, by_formula: bool) -> None:
        rng = np.random.default_rng([n, 7])
        table = pd.DataFrame(rng.normal(size=(n, 6)), columns=list("abcdef"))
        table["g"] = pd.Categorical(np.arange(n) % LEVELS)
        eta = 1 + 0.5 * table.a - 0.3 * table.b + 0.05 * table.g.cat.codes
        table["y"] = rng.poisson(rng.gamma(4, np.exp(eta) / 4))
        self.table, self.by_formula = table, by_formula
        self.y, self.clusters = table.y.to_numpy(float), np.arange(n) // CLUSTER_SIZE
        self.X = np.ascontiguousarray(self.from_formula("a + b + c + d + e + f + g").X)
        self.new = table if by_formula else self.X
        self.smaller = self.from_formula("a + b").fit() if by_formula else self.from_X(3).fit()
        self.contrast = np.eye(self.X.shape[1])[1] - np.eye(self.X.shape[1])[2]

    def from_formula(self, terms: str, family: Any = "poisson") -> gn.GLM:
        return gn.GLM.from_formula(f"y ~ {terms}", self.table, family)

    def from_X(self, columns: int | None = None, family: Any = "poisson") -> gn.GLM:
        return gn.GLM(self.X[:, :columns], self.y, family)

    def model(self, family: Any = "poisson") -> gn.GLM:
        if self.by_formula:
            return self.from_formula("a + b + c + d + e + f + g", family)
        return self.from_X(family=family)


def drawn(figure: Any) -> None:
    figure.savefig(io.BytesIO(), format="png")
    plt.close(figure)


CALLS: dict[str, Callable[[Any, Problem], Any]] = {
    "se": lambda fit, _: fit.se,
    "observed errors": lambda fit, _: fit.standard_errors("observed"),
    "sandwich": lambda fit, _: fit.standard_errors("sandwich"),
    "HC3": lambda fit, _: fit.standard_errors("HC3"),
    "clustered": lambda fit, problem: fit.standard_errors(cluster=problem.clusters),
    "p_values": lambda fit, _: fit.p_values(),
    "deviance": lambda fit, _: fit.deviance,
    "null_deviance": lambda fit, _: fit.null_deviance,
    "aic": lambda fit, _: fit.aic,
    "residuals": lambda fit, _: fit.residuals(),
    "cooks_distance": lambda fit, _: fit.cooks_distance,
    "summary": lambda fit, _: str(fit.summary()),
    "explain": lambda fit, _: str(fit.explain()),
    "predict with intervals": lambda fit, problem: fit.predict(problem.new, level=0.95),
    "contrast": lambda fit, problem: fit.contrast(problem.contrast),
    "one profile interval": lambda fit, problem: fit.contrast(problem.contrast, method="profile"),
    "anova": lambda fit, problem: gn.anova(problem.smaller, fit),
    "anova by the score": lambda fit, problem: gn.anova(problem.smaller, fit, test="score"),
    "at, with U and J": lambda fit, _: gn.newton(fit.model.at(fit.coef)),
    "iterate from zero": lambda fit, _: gn.iterate(fit.model, 0 * fit.coef),
    "estimated shape": lambda _, problem: problem.model(gn.negative_binomial()).fit().shape_se,
    "firth": lambda fit, _: gn.firth(fit.model).se,
    "variance_power": lambda fit, _: gn.variance_power(fit).interval,
    "smooth_variance": lambda fit, problem: gn.smooth_variance(fit.mean, problem.y),
    "plot": lambda fit, _: drawn(fit.plot()),
    "plot_variance": lambda fit, _: drawn(fit.plot_variance()),
}


def least_time(call: Callable[[Any, Problem], Any], problem: Problem) -> float:
    times: list[float] = []
    while sum(times) < REPEAT_FOR and len(times) < 10 or len(times) < 2:
        fit = problem.model().fit()
        start = time.perf_counter()
        call(fit, problem)
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    warnings.simplefilter("ignore", gn.FitWarning)
    plt.switch_backend("agg")
    sizes = [int(word) for word in sys.argv[1:]] or [300, 300_000]
    problems = {
        f"{n:,} rows, {'formula' if by_formula else 'arrays'}": Problem(n, by_formula)
        for n in sizes
        for by_formula in (False, True)
    }
    fits = [least_time(lambda _, problem: problem.model().fit(), p) for p in problems.values()]
    print("| Call |", " | ".join(problems), "|")
    print("| building and fitting, in ms |", " | ".join(f"{1e3 * t:.2g}" for t in fits), "|")
    for name, call in CALLS.items():
        ratios = (least_time(call, p) / t for p, t in zip(problems.values(), fits, strict=True))
        print(f"| {name} |", " | ".join(f"{ratio:.1f}" for ratio in ratios), "|", flush=True)
