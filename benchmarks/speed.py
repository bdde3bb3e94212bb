"""Time glmnotes beside its peers in one run, and check that the answers agree.

Usage: python benchmarks/speed.py [--cpu] [SECTION ...]
The sections are large, unfriendly, dummies, frames, small, other, memory, startup, scale and waits.
Each ratio is the peer's time over ours, so above 1 glmnotes is faster. On a busy machine, --cpu
compares processor time in place of elapsed time.
"""

import os
import platform
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import programs
from scipy import special
from threadpoolctl import threadpool_info

CLOCK = time.process_time if "--cpu" in sys.argv else time.perf_counter
MAIN = [("binomial", "logit"), ("poisson", "log"), ("gamma", "log")]
MEANS = {
    "logit": special.expit,
    "probit": special.ndtr,
    "cloglog": lambda eta: -np.expm1(-np.exp(eta)),
    "cauchit": lambda eta: 0.5 + np.arctan(eta) / np.pi,
    "log": np.exp,
    "identity": lambda eta: 6 + eta,
    "sqrt": lambda eta: (4 + eta / 2) ** 2,
    "inverse": lambda eta: 1 / (6 + eta),
}


UNFRIENDLY = (
    "correlated",
    "rare dummies",
    "rare events",
    "skewed columns",
    "sorted by x",
    "sorted by y",
    "Fortran order",
)
COMBINED = tuple(kind for kind in UNFRIENDLY if kind not in ("rare events", "sorted by y"))


@dataclass
class Result:
    """A line of the report, and the ratio to the fastest peer."""

    text: str
    ratio: float

    def __str__(self) -> str:
        return self.text


def simulate(n: int, p: int, family: str, link: str, *kinds: str) -> tuple[Any, Any]:
    rng = np.random.default_rng([n, p, 2])
    X = rng.standard_normal((n, p))
    if "correlated" in kinds:
        X = 3 + X * np.sqrt(0.05) + rng.standard_normal((n, 1)) * np.sqrt(0.95)
    if "skewed columns" in kinds:
        X = np.exp(X)
    if "rare dummies" in kinds:
        X[:, -5:] = rng.random((n, 5)) < np.geomspace(5e-5, 1e-2, 5)
    if "factors" in kinds:  # of 11 levels each, the kth with a frequency of about 1 / k
        shares = 1 / np.arange(1, 12)
        levels = rng.choice(11, (n, p // 10), p=shares / shares.sum())
        X[:, p % 10 :] = np.eye(11)[levels, 1:].reshape(n, -1)
    X[:, 0] = 1
    eta = X @ rng.normal(size=p)
    eta = 0.8 * (eta - eta.mean()) / eta.std()
    y = responses(rng, MEANS[link](eta - 6 * ("rare events" in kinds)), family)
    if "sorted by x" in kinds or "sorted by y" in kinds:
        order = np.argsort(y if "sorted by y" in kinds else X[:, 1], kind="stable")
        X, y = X[order], y[order]
    return (np.asfortranarray(X) if "Fortran order" in kinds else X), y


def responses(rng: np.random.Generator, mu: Any, family: str) -> Any:
    draw = {
        "binomial": lambda: rng.random(len(mu)) < mu,
        "poisson": lambda: rng.poisson(mu),
        "gamma": lambda: rng.gamma(2, mu / 2),
        "gaussian": lambda: rng.normal(mu, 0.1 * mu.mean()),
        "inverse_gaussian": lambda: rng.wald(mu, 20),
        "negative_binomial": lambda: rng.poisson(rng.gamma(1.5, mu / 1.5)),
        "tweedie": lambda: rng.gamma(rng.poisson(2 * mu**0.5), mu**0.5 / 2),
    }
    return draw[family]().astype(float)


@dataclass
class Table:
    """A data frame with factors of so many levels, and the interactions to fit."""

    n: int
    levels: list[int]
    dtype: str
    model: tuple[str, str]
    pairs: tuple[tuple[str, str], ...] = ()
    balanced: bool = True
    accident: str = ""

    def simulate(self) -> Any:
        import pandas as pd

        rng = np.random.default_rng([self.n, *self.levels])
        data = pd.DataFrame(rng.standard_normal((self.n, 2)), columns=["x", "z"])
        codes = []
        for count in self.levels:  # if not balanced, the kth level has a frequency of about 1 / k
            shares = np.ones(count) if self.balanced else 1 / np.arange(1, count + 1)
            codes.append(rng.choice(count, self.n, p=shares / shares.sum()))
        if self.accident == "an empty cell":
            codes[1][(codes[0] == 2) & (codes[1] == 2)] = 1
        if self.accident == "nested factors":
            codes[1] = codes[0] % self.levels[1]
        effects = [rng.normal(size=count)[c] for count, c in zip(self.levels, codes, strict=True)]
        eta = 0.3 * data.x - 0.2 * data.z + 0.5 * sum(effects) / np.sqrt(len(effects))
        data["y"] = responses(rng, MEANS[self.model[1]](eta.to_numpy()), self.model[0])
        if self.accident == "levels with only zeros":
            data.loc[codes[0] >= self.levels[0] - 3, "y"] = 0
        for k, (count, c) in enumerate(zip(self.levels, codes, strict=True)):
            names = np.array([f"level {j:03}" for j in range(count)], dtype=object)
            data[f"f{k}"] = c if self.dtype == "int" else pd.Series(names[c], dtype=self.dtype)
        return data

    def __str__(self) -> str:
        notes = [self.dtype, "balanced" if self.balanced else "unbalanced"]
        notes += [*map(":".join, self.pairs), *filter(None, [self.accident])]
        return f"{' '.join(self.model)} {self.n:,} rows, levels {self.levels} ({', '.join(notes)})"


LOGISTIC, POISSON, GAMMA = MAIN
TABLES = [
    Table(100_000, [2], "category", LOGISTIC),
    Table(100_000, [3, 4], "str", GAMMA),
    Table(1_000_000, [5], "object", POISSON),
    Table(200_000, [2, 3, 3, 4, 4, 5, 5, 6], "object", LOGISTIC),
    Table(100_000, [4, 5, 6, 8, 10, 12, 15, 20, 25, 30], "category", POISSON, balanced=False),
    Table(300_000, [30, 20, 12], "int", GAMMA, balanced=False),
    Table(100_000, [210, 4], "str", LOGISTIC),
    Table(100_000, [500], "category", POISSON, balanced=False),
    Table(100_000, [500, 300, 100], "category", LOGISTIC, balanced=False),
    Table(200_000, [12, 8, 5], "category", POISSON, (("f0", "f1"),)),
    Table(100_000, [40, 6], "str", LOGISTIC, (("f0", "x"),), balanced=False),
    Table(100_000, [10, 6, 4], "int", GAMMA, (("f0", "f1"), ("f2", "x"))),
    Table(100_000, [10, 8], "category", POISSON, (("f0", "f1"),), accident="an empty cell"),
    Table(100_000, [120, 10], "category", LOGISTIC, accident="nested factors"),
    Table(100_000, [200, 5], "category", POISSON, (), False, "levels with only zeros"),
]


def best_time(
    work: Callable[[], Any], clock: Callable[[], float] = CLOCK, slow: float = 2
) -> tuple[float, Any]:
    """The least time in about half a second of runs: at least 2, unless the first is `slow`."""
    times: list[float] = []
    time.sleep(0.1)  # let the last program's threads go idle
    while sum(times) < 0.5 or len(times) < 2 and min(times) < slow:
        with warnings.catch_warnings(action="ignore"):
            start = clock()
            answer = work()
            times.append(clock() - start)
    return min(times), answer


def race(label: str, X: Any, y: Any, model: tuple[str, str], peers: Any, **extras: Any) -> Result:
    ours, (coef, se) = best_time(partial(programs.glmnotes, X, y, *model, **extras))
    finite = np.isfinite(coef)  # a rare dummy with no events has no finite coefficient
    ratios: dict[str, float] = {}
    gaps = [0.0]
    for peer in reversed(peers):  # the quickest first. One that is far behind gets no second run
        slow = min([2, *(1.5 * ratio * ours for ratio in ratios.values())])
        seconds, (theirs, their_se) = best_time(partial(peer, X, y, *model, **extras), slow=slow)
        ratios[peer.__name__] = seconds / ours
        gaps.append(abs((theirs - coef) / se)[finite].max())
        if gaps[-1] > 0.05 and finite.all():  # then one of the two is not at the maximum
            at = programs.model(X, y, *model, **extras).at
            short = peer.__name__ if at(coef).loglik > at(theirs).loglik else "GLMNOTES"
            label += f" ({short} stops {gaps[-1]:.2g} s.e. short)"
        elif their_se is not None and not np.allclose(their_se[finite], se[finite], rtol=0.01):
            label += f" (ERRORS DIFFER from those of {peer.__name__})"
    size = f"{X.shape[0]:,} x {X.shape[1]}"
    return result(f"{' '.join(model)} {size} {label}", ours, ratios, max(gaps))


def result(label: str, ours: float, ratios: dict[str, float], gap: float) -> Result:
    each = ", ".join(f"{name} {ratio:.1f}" for name, ratio in ratios.items())
    least = min(ratios.values())
    summary = f"{least:.1f}x [{each}]; ours {ours * 1e3:.3g} ms; gap {gap:.0e} s.e."
    return Result(f"{label}: {summary}", least)


def large() -> Iterator[Result]:
    for n, p in [(1_000_000, 10), (1_000_000, 20), (200_000, 50), (100_000, 100), (50_000, 200)]:
        peers = programs.PEERS if p == 10 else programs.PEERS[1:]  # statsmodels is never fastest
        for model in MAIN:
            yield race("", *simulate(n, p, *model), model, peers)


def unfriendly() -> Iterator[Result]:
    for kind in UNFRIENDLY:
        for model in MAIN[: 2 if kind == "rare events" else 3]:
            yield race(kind, *simulate(500_000, 20, *model, kind), model, programs.PEERS[1:])
    for kinds in (COMBINED, (*COMBINED, "rare events")):
        label = f"{len(kinds)} of those together"
        yield race(label, *simulate(500_000, 20, *LOGISTIC, *kinds), LOGISTIC, programs.PEERS[1:])


def dummies() -> Iterator[Result]:
    """Dense arrays that the caller has already filled with the dummies of factors."""
    for n, p in [(500_000, 23), (100_000, 103)]:
        for model in MAIN:
            yield race("", *simulate(n, p, *model, "factors"), model, programs.PEERS[1:])


def frames() -> Iterator[Result | str]:
    """From a data frame with factors to standard errors, by each program's own interface."""
    import polars

    for table in TABLES:
        data, label = table.simulate(), str(table)
        in_polars = polars.DataFrame({name: data[name].tolist() for name in data})
        if table.dtype == "category":
            in_polars = in_polars.cast({polars.String: polars.Categorical})
        arguments = list(table.pairs), *table.model
        ours, (coef, se) = best_time(partial(programs.glmnotes_frame, data, *arguments))
        ratios, gaps = {}, []
        for peer, given in [(programs.glum_frame, data), (programs.rustystats_frame, in_polars)]:
            name = peer.__name__.removesuffix("_frame")
            try:
                seconds, (theirs, their_se) = best_time(partial(peer, given, *arguments))
            except Exception as error:  # aliased columns stop both, each with errors of its own
                label += f" ({name} raises {type(error).__name__})"
                continue
            ratios[name] = seconds / ours
            gaps.append(abs(theirs - coef) / se)
            if not np.isclose(their_se, se, rtol=0.01):
                label += f" (ERRORS DIFFER from those of {name})"
        if ratios:
            yield result(label, ours, ratios, max(gaps))
        else:
            yield f"{label}: ours {ours * 1e3:.3g} ms"


def small() -> Iterator[Result]:
    for n, p in [(10_000, 10), (100, 3)]:
        for model in MAIN:
            yield race("", *simulate(n, p, *model), model, programs.PEERS)


def other() -> Iterator[Result | str]:
    import pandas as pd
    import statsmodels.api as sm

    import glmnotes as gn

    models = [("binomial", link) for link in ("probit", "cloglog", "cauchit")]
    models += [("poisson", "sqrt"), ("poisson", "identity"), ("gamma", "inverse")]
    models += [("gamma", "identity"), ("gaussian", "identity"), ("gaussian", "log")]
    models += [(family, "log") for family in ("inverse_gaussian", "negative_binomial", "tweedie")]
    for n, p in [(200, 4), (200_000, 10)]:
        for model in models:
            yield race("", *simulate(n, p, *model), model, programs.PEERS[:1])
        X, y = simulate(n, p, *MAIN[1])
        extras = {"weights": 1 + X[:, 1] ** 2, "offset": 0.1 * X[:, 2] ** 2}
        yield race("weights, offset", X, y, MAIN[1], programs.PEERS[:1], **extras)
        level = np.array(list("abcdefgh"))[np.arange(n) % 8]
        data, text = pd.DataFrame({"y": y, "u": X[:, 1], "v": X[:, 2], "g": level}), "y ~ u + v * g"
        ours = partial(gn.GLM.from_formula, text, data, "poisson")
        theirs = partial(sm.GLM.from_formula, text, data, family=sm.families.Poisson())
        a, b = ours().fit(), theirs().fit()
        pairs = {
            "formula with a factor": (lambda f=ours: f().fit().se, lambda f=theirs: f().fit().bse),
            "prediction with intervals": (
                partial(a.predict, data, level=0.95),
                lambda b=b, data=data: b.get_prediction(data).conf_int(),
            ),
        }
        for label, (mine, peer) in pairs.items():
            yield f"{label}, {n:,} rows: {best_time(peer)[0] / best_time(mine)[0]:.1f}x statsmodels"
        mine, ends = best_time(gn.GLM(X, y, "poisson").fit().confint)
        peer, their_ends = best_time(partial(programs.profiled_by_statsmodels, X, y))
        gap = abs((their_ends - ends[1]) / np.ptp(ends[1])).max()
        ratio = f"{peer / (mine / p):.1f}x statsmodels"
        yield f"one profile interval, {n:,} rows: {ratio}; gap {gap:.0e} of its width"


def in_new_process(code: str) -> str:
    command = [sys.executable, "-W", "ignore", "-c", code]
    return subprocess.check_output(command, cwd=Path(__file__).parent, text=True)


def memory() -> Iterator[str]:
    """The rise in peak resident memory, as Linux reports it. Peers fit only the logistic model."""
    if sys.platform != "linux":
        return
    for program in [programs.glmnotes, *programs.PEERS]:
        shares = [
            in_new_process(f"import speed; speed.peak({program.__name__!r}, {model})").strip()
            for model in (MAIN if program is programs.glmnotes else [LOGISTIC])
        ]
        yield f"{program.__name__}, 1,000,000 x 20: {', '.join(shares)} times the size of X"
    share = in_new_process("import speed; speed.peak_of_frame()").strip()
    yield f"glmnotes, a frame of 1,000,000 rows and 500 levels: {share} times the size of a dense X"


def rise_in_memory(work: Callable[[], Any]) -> int:
    def kilobytes(field: str) -> int:
        return int(Path("/proc/self/status").read_text().split(field)[1].split()[0])

    Path("/proc/self/clear_refs").write_text("5")  # forget this process's earlier peak
    before = kilobytes("VmRSS:")
    work()
    return (kilobytes("VmHWM:") - before) * 1024


def peak(name: str, model: tuple[str, str]) -> None:
    program = getattr(programs, name)
    program(*simulate(20_000, 5, *model), *model)  # imports are not the fit's
    X, y = simulate(1_000_000, 20, *model)
    print(f"{rise_in_memory(partial(program, X, y, *model)) / X.nbytes:.2f}")


def peak_of_frame() -> None:
    programs.glmnotes_frame(Table(20_000, [5], "str", POISSON).simulate(), [], *POISSON)
    data = Table(1_000_000, [500], "str", POISSON, balanced=False).simulate()
    rise = rise_in_memory(partial(programs.glmnotes_frame, data, [], *POISSON))
    print(f"{rise / (1_000_000 * 502 * 8):.3f}")


def startup() -> Iterator[str]:
    data = "import programs, numpy as np; x = np.arange(100.0); X = np.c_[x**0, x, np.sin(x)]"
    for model in MAIN:
        y = "x % 2" if model[0] == "binomial" else "1 + x % 3"
        codes = (
            f"{data}; programs.{name}(X, {y}, *{model})" for name in ("glmnotes", "statsmodels")
        )
        ours, theirs = (
            best_time(partial(in_new_process, code), time.perf_counter)[0] for code in codes
        )
        yield f"{' '.join(model)}, import and first fit: {theirs / ours:.1f}x; ours {ours:.2f} s"


def scale() -> Iterator[str]:
    import glmnotes as gn

    def whole(X: Any, y: Any) -> str:
        fit = gn.GLM(X, y, "binomial").fit()
        return f"{fit.verdict}, leverages sum to {fit.leverage.sum():.0f}"

    for n in (100_000, 1_000_000, 10_000_000):
        X, y = simulate(n, 5, *MAIN[0])
        for response in [y, X[:, 1] > X[:, 2]][: 2 if n < 10**7 else 1]:
            seconds, said = best_time(partial(whole, X, response))
            yield f"fit and leverage, {n:,} x 5 ({said}): {seconds:.3g} s"
    X = simulate(2000, 600, *MAIN[0])[0]
    seconds, said = best_time(partial(whole, X, X.sum(axis=1) > 0))
    yield f"fit and leverage, 2,000 x 600 ({said}): {seconds:.3g} s"


def waits() -> Iterator[str]:
    """The slowest calls that we know of. Each is run once, since SymPy remembers its results."""
    import pandas as pd

    import glmnotes as gn

    def once(label: str, work: Callable[[], Any]) -> str:
        start = CLOCK()
        work()
        return f"{label}: {CLOCK() - start:.2g} s"

    rng = np.random.default_rng(3)
    data = pd.DataFrame({"g": np.arange(100) % 20, "x": rng.normal(size=100)})
    data["y"] = rng.gamma(2, 1, 100)
    fit = gn.GLM.from_formula("y ~ x + C(g)", data, "gaussian", "log").fit()
    yield once("profile intervals, normal with the log link, 100 x 21", fit.confint)
    yield once("a link with the power 0.2837", partial(gn.link, lambda mu: mu**0.2837))

    n = 2500
    X, y = np.c_[np.ones(n), np.arange(n) / 1000], rng.integers(2, size=n)
    for link in [*MEANS, "inverse_squared"]:
        beta = [{"log": -2, "inverse": 2, "inverse_squared": 2}.get(link, 0.1), 0.3]
        binary = gn.GLM(X, y, "binomial", link)
        yield once(
            f"exact J, binomial {link}, {n:,} distinct rows x 2",
            lambda m=binary, b=beta: m.exactly_at(b).observed,
        )

    X = simulate(2000, 200, *LOGISTIC)[0]
    separated = gn.GLM(X, X.sum(axis=1) > 0, "binomial").fit()
    yield once("which signs are sure, complete separation, 2,000 x 200", lambda: separated.coef)

    n = 100_000
    for formula, levels, decay, model in [
        ("y ~ x * C(g)", 200, 1.5, LOGISTIC),
        ("y ~ x + C(g)", 300, 2, ("gaussian", "log")),
    ]:
        shares = np.arange(1.0, levels + 1) ** -decay
        g, x = rng.choice(levels, n, p=shares / shares.sum()), rng.normal(size=n)
        eta = rng.normal(size=levels)[g] + x
        y = rng.logistic(size=n) < 2 * eta if model == LOGISTIC else rng.normal(np.exp(eta / 2))
        made = gn.GLM.from_formula(formula, {"y": y, "x": x, "g": g}, *model)
        label = f"{' '.join(model)} {formula}, {n:,} rows, {levels} very unbalanced levels"
        yield once(label, lambda made=made: made.fit().se)


def setting() -> str:
    """The machine and the versions."""
    names = ["numpy", "statsmodels", "glum", "scikit-learn", "rustystats"]
    versions = ", ".join(f"{name} {version(name)}" for name in names)
    blas = {f"{pool.get('architecture')} x {pool['num_threads']}" for pool in threadpool_info()}
    python = platform.python_version()
    return f"{os.cpu_count()} cores, Python {python}, {versions}; thread pools {sorted(blas)}"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    every = (large, unfriendly, dummies, frames, small, other, memory, startup, scale, waits)
    sections = {section.__name__: section for section in every}
    for program in [programs.glmnotes, *programs.PEERS]:  # so that no race times an import
        program(*simulate(100, 3, *LOGISTIC), *LOGISTIC)
    ratios: dict[str, list[float]] = {}
    print(setting())
    for name in [word for word in sys.argv[1:] if word != "--cpu"] or sections:
        print(f"\n{name}")
        start = time.perf_counter()
        for line in sections[name]():
            print(f"  {line}", flush=True)
            if isinstance(line, Result):
                ratios.setdefault(name, []).append(line.ratio)
        print(f"  ({name} took {time.perf_counter() - start:.0f} s)")
    if {"large", "unfriendly"} <= ratios.keys():
        ratios["large and unfriendly"] = ratios["large"] + ratios["unfriendly"]
    for name, found in ratios.items():
        mean = f"geometric mean {geometric_mean(found):.2f}x"
        print(f"\n{name}: {mean}, least {min(found):.2f}x, in {len(found)} cases", end="")
    print()
