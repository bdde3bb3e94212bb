"""How often the Clinic's routine makes each finding about a model that is true.

Usage: python benchmarks/false_alarms.py [TABLES_OF_EACH_KIND_AND_SIZE]
"""

import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

import glmnotes as gn

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from clinic import KINDS, clean_model, routine  # noqa: E402

if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    warnings.simplefilter("ignore", gn.FitWarning)
    diagnose, rng = routine()["diagnose"], np.random.default_rng(2024)
    for kind in KINDS:
        for rows in (20, 100, 1000):
            fits = (clean_model(kind, rows, rng).fit() for _ in range(count))
            tally = Counter(finding.name for fit in fits for finding in diagnose(fit))
            rates = ", ".join(f"{name} {times / count:.1%}" for name, times in tally.items())
            print(f"{kind}, {rows} rows: {rates or 'none'}", flush=True)
