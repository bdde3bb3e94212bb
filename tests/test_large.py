"""What is particular to large designs: the route through a sample, borrowed arrays and threads."""

import os
import pickle
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import glmnotes as gn
from glmnotes.model.design import Dense, Design
from glmnotes.search.maximise import maximise

pytestmark = pytest.mark.filterwarnings("error", "ignore::glmnotes.FitWarning")


def counts(n, p=4, seed=0):
    rng = np.random.default_rng(seed)
    X = np.c_[np.ones(n), rng.normal(size=(n, p - 1))]
    return X, rng.poisson(np.exp(1 + 0.3 * X[:, 1])) * 1.0


class Counting(Design):
    """A design that offers only what the interface asks for, and counts its uses."""

    def __init__(self, array):
        self.array, self.shape, self.uses = array, array.shape, Counter()

    def __matmul__(self, beta):
        self.uses["passes"] += 1
        return self.array @ beta

    def transposed_times(self, v):
        return v @ self.array

    def gram(self, weights):
        self.uses["matrices"] += 1
        return self.array.T * weights @ self.array

    def rows(self, keep):
        return Dense(self.array[keep])

    def dense(self, rows=slice(None)):
        self.uses["dense rows"] += len(self.array[rows])
        return self.array[rows]


@np.errstate(all="ignore")
def searched(X, y):
    design = Counting(X)
    return maximise(replace(gn.GLM(X, y, "poisson").core, X=design)), design.uses


def test_a_large_fit_forms_the_information_of_all_its_rows_only_once():
    X, y = counts(60_000)
    maximum, uses = searched(X, y)
    assert uses["matrices"] == 1 and uses["passes"] <= 8 and uses["dense rows"] <= 1000
    mean = np.exp(X @ maximum.beta)
    information, score = X.T * mean @ X, X.T @ (y - mean)
    assert score @ np.linalg.solve(information, score) < 1e-4**2
    assert searched(X[:3000], y[:3000])[1]["matrices"] > 2  # too few rows for that route


def test_an_aliased_dummy_is_dropped_without_dense_rows():
    X, y = counts(30_000)
    X[:, 2] = X[:, 2] > 0
    X[:, 3] = 1 - X[:, 2]
    maximum, uses = searched(X, y)
    assert uses["dense rows"] <= 1000
    assert maximum.beta == pytest.approx([*gn.GLM(X[:, :3], y, "poisson").fit().coef, 0], abs=1e-6)


def refill(X):
    X[:, 1:] = np.random.default_rng(1).normal(size=X[:, 1:].shape)


def correct_one_entry(X):
    X[7, 2] += 1e-3


def swap_two_rows(X):
    X[[3, 4]] = X[[4, 3]]


RESULTS = {
    "se": lambda fit: fit.se,
    "deviance": lambda fit: fit.deviance,
    "residuals": lambda fit: fit.residuals(),
    "observed": lambda fit: fit.standard_errors("observed"),
    "sandwich": lambda fit: fit.standard_errors("sandwich"),
    "leverage": lambda fit: fit.leverage,
    "null deviance": lambda fit: fit.null_deviance,
    "profile": lambda fit: fit.profile(1, [0.3]),
    "intervals": lambda fit: fit.predict(level=0.9),
    "score": lambda fit: fit.model.at(fit.coef + 0.1).score,
}


@pytest.mark.parametrize("change", [refill, correct_one_entry, swap_two_rows])
@pytest.mark.parametrize("n", [1000, 40_000])
def test_changing_x_after_the_fit_gives_the_right_value_or_an_error(n, change):
    X, y = counts(n)
    fit, want = (gn.GLM(array, y + 1, "gamma", "log").fit() for array in (X, X.copy()))
    change(X)
    refused = set()
    for name, result in RESULTS.items():
        try:
            got = result(fit)
        except ValueError as error:
            assert "X has been changed" in str(error)
            refused.add(name)
        else:
            np.testing.assert_allclose(got, result(want), 1e-9, 1e-12, err_msg=name)
    assert ("leverage" in refused) == (n > 1000)
    assert not refused & {"deviance", "residuals"}


def test_a_model_whose_x_was_refilled_refuses_to_fit_but_its_pickle_does_not():
    X, y = counts(40_000)
    model = gn.GLM(X, y, "poisson")
    sent, want = pickle.dumps(model), model.fit().coef
    refill(X)
    with pytest.raises(ValueError, match="pass X.copy"):
        model.fit()
    assert pickle.loads(sent).fit().coef == pytest.approx(want)


def blas_threads():
    return [info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"]


def test_fits_in_threads_agree_with_fits_in_turn():
    def fit(seed):
        return gn.GLM(*counts(15_000 + 9000 * (seed % 4), seed=seed % 4), "poisson").fit().se

    want = [fit(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert np.allclose(list(pool.map(fit, range(16))), want * 4, rtol=1e-9, atol=0)


THREADED = """
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits
import glmnotes as gn

def fit(seed):
    X = np.random.default_rng(seed).normal(size=(12_000 + 9000 * (seed % 4), 5))
    gn.GLM(X, X[:, 0] ** 2, "poisson").fit()

def limits():
    return {info["num_threads"] for info in threadpool_info()}

before = limits()
with ThreadPoolExecutor(4) as pool:
    for _ in range(8):
        list(pool.map(fit, range(8)))
        assert limits() == before
    with threadpool_limits(1):  # no thread of the pool may have kept control
        assert limits() == {1}
"""


def test_fits_in_threads_leave_the_blas_limit_as_they_found_it():
    # In a new process, since a limit set by this thread would stop the others from changing it.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", THREADED], env=environment, check=True)


def test_the_limit_at_the_time_of_each_call_decides_the_number_of_threads():
    design = Dense(counts(200_000)[0])
    for limit in (2, 1, 2):
        with threadpool_limits(limit):
            used = set(design.in_blocks(lambda block, rows: threading.get_ident()))
            assert len(used) == min(blas_threads())


@pytest.mark.parametrize("events", [0, 1])
def test_a_rare_cell_of_zeros_is_settled_on_the_sample(events):
    X, y = counts(60_000)
    X[:, 3] = np.arange(60_000) % 3000 == 7
    y[X[:, 3] == 1] = 0
    y[7] = events
    maximum, uses = searched(X, y)
    assert uses["matrices"] <= 2 and uses["passes"] <= 10
    assert maximum.verdict == ("interior" if events else "infinite")
    assert np.isinf(maximum.eta).sum() == (0 if events else 20)
    assert X.T @ (y - np.exp(maximum.eta)) == pytest.approx(np.zeros(4), abs=0.05)


def test_a_cell_of_zeros_in_the_sample_alone_is_no_ray():
    """One row in ten is in the cell, so it is sampled. Its one count is small, and so is not."""
    X, y = counts(60_000)
    X[:, 3] = np.arange(60_000) % 10 == 7
    y[X[:, 3] == 1] = 0
    y[17] = 1
    fit = gn.GLM(X, y, "poisson").fit()
    assert fit.verdict == "interior" and fit.mean[X[:, 3] == 1].sum() == pytest.approx(1, 1e-4)
