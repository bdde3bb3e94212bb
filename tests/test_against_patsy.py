"""Generated formulas and frames mean here what they mean to patsy, statsmodels' reader."""

import numpy as np
import pandas as pd
import patsy
import pytest

import glmnotes as gn

pytestmark = pytest.mark.filterwarnings("ignore")

FACTORS = [
    *("g", "h", "ordered", "flag", "C(k)", "C(flag)", "C(g, Sum)", "C(h, Helmert)", "C(k, Poly)"),
    *("C(g, Treatment('b'))", "C(k, Diff)", "C(k, levels=[3, 1, 2])", "I(t > 1.5)", "C(t > 1.5)"),
    *("pd.cut(t, [0, 1.3, 1.7, 3])", "g.str.upper()", "Q('site name')"),
]
NUMBERS = [
    *("x", "z", "k", "np.log(z)", "I(x**2)", "I(x * z + k)", "center(x)", "standardize(z)"),
    *("bs(z, df=4)", "cr(z, df=3)", "np.maximum(x, 0)", "Q('dose (mg)')"),
]
SHAPES = [
    *("A", "A + B", "A:B", "A * B", "A / B", "A + A:B", "B + A:B + C", "A:B:C", "A * B - A"),
    *("A:B + B:C", "(A + B + C)**2", "(A + B):C", "(A + B) / C", "A * B * C", "A + A:B:C"),
]
INTERCEPTS = ["{}", "{}", "0 + {}", "{} - 1", "1 + {}"]


def frame(rng, n):
    def text(levels):
        return pd.Series(
            rng.choice(list(levels), n), dtype=rng.choice(["object", "str", "category"])
        )

    columns = {
        "y": rng.normal(size=n),
        "x": rng.normal(size=n),
        "z": rng.uniform(1, 9, n),
        "t": rng.uniform(1, 2, n),
        "k": rng.integers(1, 4, n).astype(rng.choice(["int64", "int8", "uint16"])),
        "flag": rng.random(n) < 0.4,
        "g": text("abc"),
        "h": text(["North", "south"]),
        "ordered": pd.Categorical(rng.choice(["low", "high"], n), ["low", "high"], ordered=True),
        "site name": text("pq"),
        "dose (mg)": rng.exponential(size=n),
    }
    return pd.DataFrame(columns).set_axis(rng.permutation(n) + 100)


def formula(rng):
    operands = dict(zip("ABC", rng.choice(FACTORS + NUMBERS, 3, replace=False), strict=True))
    terms = "".join(operands.get(character, character) for character in rng.choice(SHAPES))
    return "y ~ " + rng.choice(INTERCEPTS).format(terms)


def rank(*matrices):
    return np.linalg.matrix_rank(np.hstack(matrices), tol=1e-7)


@pytest.mark.parametrize("seed", range(60))
def test_the_same_columns_and_predictions(seed):
    rng = np.random.default_rng(seed)
    data, text = frame(rng, rng.choice([300, 300, 4000])), formula(rng)
    for name in ("y", "dose (mg)", "h"):
        data.loc[rng.choice(data.index, 3), name] = np.nan
    y, theirs = patsy.dmatrices(text, data, return_type="dataframe")
    fit = gn.GLM.from_formula(text, data).fit()

    assert fit.mean.index.equals(y.index), text
    assert fit.model.X.shape == theirs.shape, text
    assert rank(fit.model.X) == rank(theirs) == rank(fit.model.X, theirs), text

    # New rows: a few fitted ones, with their numbers drawn in from the ends and reordered.
    new = data.loc[rng.choice(y.index, 5, replace=False)]
    new = new.assign(x=new.x / 2, z=(new.z + 5) / 2)
    (their_new,) = patsy.build_design_matrices([theirs.design_info], new)
    want = their_new @ np.linalg.lstsq(theirs, y.y, rcond=1e-11)[0]
    determined = [rank(theirs.T, row[:, None]) == rank(theirs) for row in np.asarray(their_new)]
    got = fit.predict(new).to_numpy()
    assert got[determined] == pytest.approx(want[determined], rel=1e-5, abs=1e-6), text
