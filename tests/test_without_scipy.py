"""A browser has only SymPy and NumPy. Points, directions, climbs and derivations need no more."""

import subprocess
import sys

PROGRAM = """
import sys

for name in ("scipy", "pandas", "matplotlib", "threadpoolctl", "tqdm", "formulaic", "IPython"):
    sys.modules[name] = None  # importing it now raises ImportError

import numpy as np
import sympy as sp

import glmnotes as gn
from glmnotes.show.algebra import derive

model = gn.GLM(np.eye(2), [10, 0], "gaussian", "log")
exact, floats = model.exactly_at([0, 0]), model.at([0, 0])
for direction, slope in [
    (gn.newton, sp.Rational(-77, 8)),
    (gn.scoring, 82),
    (gn.safeguarded, 82),
    (lambda point: gn.shifted(point, 9), sp.Rational(892, 11)),
    (lambda point: gn.clipped(point, 1.5), sp.Rational(109, 2)),
]:
    assert exact.slope(direction(exact)) == slope
    assert np.isclose(floats.slope(direction(floats)), float(slope))
assert "-8" in exact._repr_latex_() and "82" in repr(gn.Table(["slope"], [[82]]))

X, y = [[1, 0], [1, 1], [1, 2], [1, 3]], [0.2, 0.3, 0.7, 0.6]
for link in ("identity", "logit", "probit", "cloglog", "cauchit", "sqrt", "inverse"):
    assert gn.GLM(X, y, "gaussian", link).exactly_at([0.5, 0]).observed.shape == (2, 2)
for family, link in [("binomial", "logit"), ("poisson", "log"), ("gamma", "identity")]:
    model = gn.GLM(X, y, family, link)
    trace = gn.iterate(model, [0.5, 0], gn.safeguarded, gn.armijo)
    assert trace.converged and abs(model.at(trace.beta).score).max() < 1e-7 and str(trace)

x = sp.Symbol("x")
derive(sp.Derivative(x**2, x), (2 * x, "the power rule"))

try:
    model.fit()
except ImportError:
    print("only fit needed more")
"""


def test_the_core_runs_with_every_other_library_blocked():
    run = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (run.stderr, run.stdout) == ("", "only fit needed more\n")
