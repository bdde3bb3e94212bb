"""Time glmnotes beside its peers in one run, and check that the answers agree.

Usage: python benchmarks/speed.py [large] [unfriendly] [small] [other] [memory] [startup] [scale]
Each ratio is the peer's time over ours, so above 1 glmnotes is faster.
"""

import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import programs
from scipy import special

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


def simulate(n: int, p: int, family: str, link: str, kind: str = "plain") -> tuple[Any, Any]:
    rng = np.random.default_rng([n, p, 2])
    X = rng.standard_normal((n, p))
    if kind == "correlated":
        X = 3 + X * np.sqrt(0.05) + rng.standard_normal((n, 1)) * np.sqrt(0.95)
    if kind == "rare dummies":
        X[:, -5:] = rng.random((n, 5)) < np.geomspace(5e-5, 1e-2, 5)
    if kind == "factors":  # of 11 levels each, the kth with a frequency of about 1 / k
        shares = 1 / np.arange(1, 12)
        levels = rng.choice(11, (n, p // 10), p=shares / shares.sum())
        X[:, p % 10 :] = np.eye(11)[levels, 1:].reshape(n, -1)
    if kind == "skewed columns":
        X = np.exp(X)
    X[:, 0] = 1
    eta = X @ rng.normal(size=p)
    mu = MEANS[link](0.8 * (eta - eta.mean()) / eta.std() - 6 * (kind == "rare events"))
    draw = {
        "binomial": lambda: rng.random(n) < mu,
        "poisson": lambda: rng.poisson(mu),
        "gamma": lambda: rng.gamma(2, mu / 2),
        "gaussian": lambda: rng.normal(mu, 0.1 * mu.mean()),
        "inverse_gaussian": lambda: rng.wald(mu, 20),
        "negative_binomial": lambda: rng.poisson(rng.gamma(1.5, mu / 1.5)),
        "tweedie": lambda: rng.gamma(rng.poisson(2 * mu**0.5), mu**0.5 / 2),
    }
    y = draw[family]().astype(float)
    if kind.startswith("sorted"):
        order = np.argsort(y if kind == "sorted by y" else X[:, 1], kind="stable")
        X, y = X[order], y[order]
    return (np.asfortranarray(X) if kind == "Fortran order" else X), y


def best_time(work: Callable[[], Any]) -> tuple[float, Any]:
    """The least of at least 3 runs in about half a second; of one run, if that takes over 2 s."""
    times: list[float] = []
    time.sleep(0.2)  # let the last program's threads go idle
    while sum(times) < 0.5 or len(times) < 3 and min(times) < 2:
        with warnings.catch_warnings(action="ignore"):
            start = time.perf_counter()
            answer = work()
            times.append(time.perf_counter() - start)
    return min(times), answer


def race(label: str, X: Any, y: Any, model: tuple[str, str], peers: Any, **extras: Any) -> str:
    ours, (coef, se) = best_time(partial(programs.glmnotes, X, y, *model, **extras))
    ratios, gaps = {}, [0.0]
    for peer in peers:
        seconds, (theirs, their_se) = best_time(partial(peer, X, y, *model, **extras))
        ratios[peer.__name__] = seconds / ours
        gaps.append(abs((theirs - coef) / se).max())
        if gaps[-1] > 0.05:  # then one of the two is not at the maximum
            at = programs.model(X, y, *model, **extras).at
            short = peer.__name__ if at(coef).loglik > at(theirs).loglik else "GLMNOTES"
            label += f" ({short} stops {gaps[-1]:.2g} s.e. short)"
        elif their_se is not None and not np.allclose(their_se, se, rtol=0.01):
            label += f" (ERRORS DIFFER from those of {peer.__name__})"
    each = ", ".join(f"{name} {ratio:.1f}" for name, ratio in ratios.items())
    size = f"{X.shape[0]:,} x {X.shape[1]}"
    summary = f"{min(ratios.values()):.1f}x [{each}]; ours {ours * 1e3:.3g} ms"
    return f"{' '.join(model)} {size} {label}: {summary}; gap {max(gaps):.0e} s.e."


def large() -> Iterator[str]:
    for n, p in [(1_000_000, 10), (1_000_000, 20), (200_000, 50), (100_000, 100), (50_000, 200)]:
        for model in MAIN:
            yield race("", *simulate(n, p, *model), model, programs.PEERS)


def unfriendly() -> Iterator[str]:
    kinds = (
        "correlated",
        "rare dummies",
        "rare events",
        "skewed columns",
        "sorted by x",
        "sorted by y",
        "Fortran order",
    )
    for kind in kinds:
        for model in MAIN[: 2 if kind == "rare events" else 3]:  # statsmodels is never the fastest
            yield race(kind, *simulate(500_000, 20, *model, kind), model, programs.PEERS[1:])
    for n, p in [(500_000, 23), (100_000, 103)]:
        for model in MAIN:
            yield race("factors", *simulate(n, p, *model, "factors"), model, programs.PEERS[1:])


def small() -> Iterator[str]:
    for n, p in [(10_000, 10), (100, 3)]:
        for model in MAIN:
            yield race("", *simulate(n, p, *model), model, programs.PEERS)


def other() -> Iterator[str]:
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
    """The rise in peak resident memory during a fit, as Linux reports it."""
    for program in [programs.glmnotes, *programs.PEERS] if sys.platform == "linux" else []:
        shares = [
            in_new_process(f"import speed; speed.peak({program.__name__!r}, {model})").strip()
            for model in MAIN
        ]
        yield f"{program.__name__}, 1,000,000 x 20: {', '.join(shares)} times the size of X"


def peak(name: str, model: tuple[str, str]) -> None:
    def kilobytes(field: str) -> int:
        return int(Path("/proc/self/status").read_text().split(field)[1].split()[0])

    getattr(programs, name)(*simulate(20_000, 5, *model), *model)  # imports are not the fit's
    X, y = simulate(1_000_000, 20, *model)
    Path("/proc/self/clear_refs").write_text("5")  # forget this process's earlier peak
    before = kilobytes("VmRSS:")
    getattr(programs, name)(X, y, *model)
    print(f"{(kilobytes('VmHWM:') - before) * 1024 / X.nbytes:.2f}")


def startup() -> Iterator[str]:
    data = "import programs, numpy as np; x = np.arange(100.0); X = np.c_[x**0, x, np.sin(x)]"
    for model in MAIN:
        y = "x % 2" if model[0] == "binomial" else "1 + x % 3"
        ours, theirs = (
            best_time(partial(in_new_process, f"{data}; programs.{name}(X, {y}, *{model})"))[0]
            for name in ("glmnotes", "statsmodels")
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


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sections = {f.__name__: f for f in (large, unfriendly, small, other, memory, startup, scale)}
    for name in sys.argv[1:] or sections:
        print(f"\n{name}")
        for line in sections[name]():
            print(f"  {line}", flush=True)
