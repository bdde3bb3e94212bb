"""The error of each variance smoother on simulated data.

    python benchmarks/smoothers.py [REPEATS]

Each entry is the median relative error, in per cent, over all data sets and all their values of x.
The first row has the chapter's fixed bandwidth. In the others each method chooses its own.
"""

import sys

import numpy as np
from tqdm import tqdm

import glmnotes as gn

METHODS = {
    "ratios": ("ratios", True),
    "residuals, constant": ("residuals", False),
    "residuals, line": ("residuals", True),
    "differences, constant": ("differences", False),
    "moments, line": ("moments", True),
}


def bump(x, centre, width):
    return np.exp(-(((x - centre) / width) ** 2))


CHAPTER = {
    "bandwidth": None,
    "x": lambda rng: rng.random(150),
    "mean": lambda x: 8 * x + 4 * np.sin(5 * x),
    "variance": lambda x: 0.05 + 2 * x**2,
    "errors": lambda rng, n: rng.normal(size=n),
}
# How each design differs from the chapter's.
DESIGNS = {
    "the chapter's, bandwidth 0.05": {"bandwidth": 0.05},
    "the chapter's": {},
    "50 rows": {"x": lambda rng: rng.random(50)},
    "Student t5 errors": {"errors": lambda rng, n: rng.standard_t(5, n) * 0.6**0.5},
    "constant variance": {"variance": np.ones_like},
    "steep variance": {"variance": lambda x: np.exp(6 * x)},
    "wavy variance": {"variance": lambda x: np.exp(1.5 * np.sin(12 * x))},
    "wavy mean": {"mean": lambda x: 5 * np.sin(25 * x)},
    "like the crash data": {
        "mean": lambda x: 40 * bump(x, 0.55, 0.08) - 120 * bump(x, 0.35, 0.08),
        "variance": lambda x: 2 + 900 * bump(x, 0.55, 0.17) + 200 * (x > 0.3),
    },
    "log-normal x": {"x": lambda rng: rng.lognormal(size=150), "mean": np.sqrt},
    "log-spaced doses": {"x": lambda rng: np.logspace(-2, 2, 5).repeat(30), "mean": np.log},
}


def study(repeats, bandwidth, x, mean, variance, errors):
    """The median relative error of each method."""
    rng, found = np.random.default_rng(0), {name: [] for name in METHODS}
    for _ in range(repeats):
        at = x(rng)
        y = mean(at) + np.sqrt(variance(at)) * errors(rng, len(at))
        for name, options in METHODS.items():
            estimate = gn.smooth_variance(at, y, bandwidth, *options).variance(at)
            found[name].append(abs(estimate / variance(at) - 1))
    return [f"{100 * np.median(relative):.1f}" for relative in found.values()]


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if sys.argv[1:] else 25
    rows = [[name, *study(repeats, **CHAPTER | design)] for name, design in tqdm(DESIGNS.items())]
    print(gn.Table(["design", *METHODS], rows))
