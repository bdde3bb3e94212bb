"""Fit newly simulated hard problems, and have each answer judged independently.

Usage: python benchmarks/fresh.py [FIRST_SEED] [PROBLEMS_OF_EACH_KIND]
"""

import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from tqdm import tqdm

import glmnotes as gn

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from problems import KINDS, fault, simulate  # noqa: E402

if __name__ == "__main__":
    first, count = (int(word) for word in sys.argv[1:] or (50_000, 100))
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", gn.FitWarning)
    tally: Counter[str] = Counter()
    for kind in tqdm(KINDS, leave=False, disable=None):
        for seed in range(first, first + count):
            problem = simulate(kind, seed)
            try:
                fit = gn.GLM(**problem).fit()
                wrong = fault(problem, fit, np.random.default_rng(seed), tries=6)
            except (ValueError, Warning) as error:
                wrong = repr(error)
            tally["wrong" if wrong else fit.verdict] += 1
            if wrong:
                tqdm.write(f"{kind} {seed} {wrong}")
    print(dict(tally))
