"""Coverage and width of 95% intervals for the variance power, by simulation.

    python benchmarks/coverage.py [REPEATS]

Four intervals share the estimate of `variance_power`, and differ in their standard error:

- pooled: the package's. The score test, with its variance pooled over the rows.
- Wald: the estimate plus or minus 1.96 sandwich errors.
- row-wise: the score test, with each row's own square as its variance.
- Tweedie: the score test, with the variance that a Tweedie family would give it.

Each entry is the coverage in per cent, the median width, and the share of intervals with an
infinite end. "ideal" is the width of the middle 95% of the estimates. The family that each fit
assumes rotates through the normal, Poisson and gamma, as far as the responses allow.
"""

import sys
import warnings

import numpy as np
from scipy.special import ndtri
from tqdm import tqdm

import glmnotes as gn
from glmnotes.infer.power import estimate_power, first_root

Z = ndtri(0.975)
# A name, the true power, and responses with mean m and weight w.
LAWS = [
    ("normal", 0, lambda r, m, w: r.normal(m, 0.8 / w**0.5)),
    ("Poisson", 1, lambda r, m, w: r.poisson(m * w) / w),
    ("sparse Poisson", 1, lambda r, m, w: r.poisson(m * w / 8) / w),
    ("compound Poisson", 1.5, lambda r, m, w: r.gamma(r.poisson(w * m**0.5), m**0.5 / w)),
    ("gamma", 2, lambda r, m, w: r.gamma(2 * w, m / (2 * w))),
    ("inverse Gaussian", 3, lambda r, m, w: r.wald(m, 20 * w)),
    ("Student t5", 0, lambda r, m, w: m + r.standard_t(5, len(m)) * 0.6 / w**0.5),
    ("lognormal", 2, lambda r, m, w: m * r.lognormal(-(v := np.log1p(0.4 / w)) / 2, v**0.5)),
]


def design(rng, n, plain):
    """One uniform covariate, or three normal ones with weights and an offset."""
    if plain:
        X = np.c_[np.ones(n), rng.uniform(-1, 1, n)]
        return X, np.exp(X @ [1.8, 1.1]), np.ones(n), np.zeros(n)
    X, offset = np.c_[np.ones(n), rng.normal(size=(n, 3))], rng.uniform(-0.5, 0.5, n)
    return X, np.exp(X @ [1.8, 0.6, 0.3, 0] + offset), rng.integers(1, 4, n), offset


def intervals(fit):
    """The estimate, and the four intervals."""
    power, residuals = estimate_power(fit)
    terms = residuals.terms

    def inverted(z):
        return [
            first_root(lambda p, end=end: z(p) - end, power, residuals.steps) for end in (Z, -Z)
        ]

    def statistic(variance):
        return lambda p: np.dot(*terms(p)) / np.sqrt(variance(*terms(p)))

    a, s = terms(power)
    slope = (np.dot(*terms(power - 0.01)) - np.dot(*terms(power + 0.01))) / 0.02
    half = Z * np.sqrt(a**2 @ s**2) / slope
    return power, [
        inverted(residuals.trend),
        (power - half, power + half),
        inverted(statistic(lambda a, s: a**2 @ s**2)),
        inverted(statistic(lambda a, s: a**2 @ residuals.df)),
    ]


def study(n, plain, law, repeats):
    """One row of the table. A sample that gives an error counts as a miss."""
    name, truth, draw = law
    rng, found = np.random.default_rng(n), []
    for k in range(repeats):
        X, mean, w, offset = design(rng, n, plain)
        y = draw(rng, mean, w)
        families = ["gaussian", "poisson", "gamma"][: 1 + (y.min() >= 0) + (y.min() > 0)]
        try:
            found.append(
                intervals(gn.GLM(X, y, families[k % len(families)], "log", w, offset).fit())
            )
        except ValueError as error:
            tqdm.write(f"{name}, n = {n}: {error}", sys.stderr)
    estimates, ends = (np.array(part) for part in zip(*found, strict=True))
    covered = ((ends[..., 0] < truth) & (truth < ends[..., 1])).sum(axis=0) / repeats
    entries = [
        f"{100 * share:.1f} {np.median(widths):.2f} {np.isinf(widths).mean():3.0%}"
        for share, widths in zip(covered, np.diff(ends)[..., 0].T, strict=True)
    ]
    ideal = np.ptp(np.quantile(estimates, [0.025, 0.975]))
    return [name, n, "plain" if plain else "weighted", f"{ideal:.2f}", *entries]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    repeats = int(sys.argv[1]) if sys.argv[1:] else 1000
    cases = [(*size, law) for size in [(100, True), (100, False), (2000, False)] for law in LAWS]
    header = ["law", "n", "design", "ideal", "pooled", "Wald", "row-wise", "Tweedie"]
    print(gn.Table(header, [study(*case, repeats) for case in tqdm(cases)]))
