"""Simulated hard problems, and a judge of their answers that shares no code with the package."""

import numpy as np
from scipy import linalg, optimize, special, stats

MEANS = {
    "identity": lambda eta: eta,
    "log": np.exp,
    "logit": special.expit,
    "probit": special.ndtr,
    "cloglog": lambda eta: -np.expm1(-np.exp(eta)),
    "cauchit": stats.cauchy.cdf,
    "inverse": lambda eta: 1 / eta,
    "inverse_squared": lambda eta: eta**-0.5,
    "sqrt": np.square,
}
TAILS = {
    "logit": lambda eta: (special.log_expit(eta), special.log_expit(-eta)),
    "probit": lambda eta: (special.log_ndtr(eta), special.log_ndtr(-eta)),
    "cloglog": lambda eta: (np.log(-np.expm1(-np.exp(eta))), -np.exp(np.minimum(eta, 700))),
    "cauchit": lambda eta: (
        np.log(np.arctan2(1, -eta) / np.pi),
        np.log(np.arctan2(1, eta) / np.pi),
    ),
}
# family, link, and the lowest and highest true linear predictor
KINDS = {
    "log-binomial": ("binomial", "log", -3, -0.01),
    "identity-binomial": ("binomial", "identity", 0.01, 0.99),
    "identity-poisson": ("poisson", "identity", 0.02, 5),
    "sqrt-poisson": ("poisson", "sqrt", 0.02, 3),
    "log-gaussian": ("gaussian", "log", -1, 2.5),
    "inverse-gaussian-link": ("gaussian", "inverse", 0.1, 1.5),
    "identity-gamma": ("gamma", "identity", 0.2, 10),
    "inverse-gamma": ("gamma", "inverse", 0.02, 3),
    "skewed-gamma": ("gamma", "log", -3, 6),
    "log-inverse-gaussian": ("inverse_gaussian", "log", -1, 2),
    "identity-inverse-gaussian": ("inverse_gaussian", "identity", 0.3, 5),
    "canonical-inverse-gaussian": ("inverse_gaussian", "inverse_squared", 0.05, 3),
    "cloglog": ("binomial", "cloglog", -6, 3),
    "probit": ("binomial", "probit", -5, 5),
    "cauchit": ("binomial", "cauchit", -8, 8),
    "separation": ("binomial", "logit", -25, 25),
    "zero-cells": ("poisson", "log", -5, 2),
    "huge-counts": ("poisson", "log", -1, 28),
}


def simulate(kind, seed, n=None):
    """The arguments of one GLM: mixed columns, some with outliers, sometimes badly scaled."""
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    family, link, low, high = KINDS[kind]
    n = n or int(np.exp(rng.uniform(np.log(8), np.log(200))))
    draws = [
        lambda: rng.normal(size=n),
        lambda: rng.uniform(0, 10, n),
        lambda: rng.lognormal(size=n),
        lambda: rng.integers(0, 3, n) * 1.0,
        lambda: (rng.random(n) < 0.25) * 1.0,
    ]
    while True:
        p = rng.integers(2, min(7, n // 3 + 1))
        X = np.column_stack([np.ones(n)] + [draws[k]() for k in rng.integers(0, 5, p - 1)])
        if np.linalg.matrix_rank(X) == p:
            break
    eta = X[:, 1:] @ (rng.normal(size=p - 1) / X[:, 1:].std(axis=0))
    mu = MEANS[link](low + (high - low) * (eta - eta.min()) / np.ptp(eta))
    weights = np.ones(n) if rng.random() < 0.6 else rng.integers(1, 12, n) * 1.0
    shape = rng.choice([0.15, 0.4] if kind == "skewed-gamma" else [0.6, 2, 10])
    y = {
        "binomial": lambda: rng.binomial(weights.astype(int), mu) / weights,
        "poisson": lambda: rng.poisson(mu) * 1.0,
        "gaussian": lambda: rng.normal(mu, mu.mean() / shape / 1.5),
        "gamma": lambda: rng.gamma(shape, mu / shape),
        "inverse_gaussian": lambda: rng.wald(mu, 2 * shape),
    }[family]()
    if link in TAILS and rng.random() < 0.6:
        X[rng.integers(n, size=2), 1] *= rng.choice([-30, 10, 100])
    if rng.random() < 0.25:
        X[:, 1:] = (X[:, 1:] + rng.choice([0, 2000], p - 1)) * 2.0 ** rng.integers(-25, 25, p - 1)
    offset = rng.uniform(0, 0.05 * (high - low), n) * (rng.random() < 0.2)
    return {"X": X, "y": y, "family": family, "link": link, "weights": weights, "offset": offset}


def nearly_separated(seed):
    """X and binary y for a small logistic model, often with effects strong enough to separate."""
    rng = np.random.default_rng(seed)
    n, p = rng.choice([12, 20, 40, 100]), rng.integers(2, 5)
    X = np.c_[np.ones(n), rng.normal(size=(n, p - 1))]
    if seed % 3 == 1:
        X[:, 1] = rng.lognormal(size=n)
    eta = X @ rng.normal(size=p) * rng.choice([1, 3, 20])
    return X, rng.binomial(1, special.expit(eta)) * 1.0


def limits(problem):
    family, link = problem["family"], problem["link"]
    if family == "binomial":
        return {"identity": (0, 1), "log": (-np.inf, 0)}.get(link, (-np.inf, np.inf))
    return (-np.inf, np.inf) if link == "log" else (0, np.inf)


@np.errstate(all="ignore")
def row_deviances(problem, eta):
    """Each row's share of the textbook deviance, at valid predictors."""
    y, family, link = problem["y"], problem["family"], problem["link"]
    mu = MEANS[link](eta)
    if family == "binomial":
        logs = TAILS[link](eta) if link in TAILS else (np.log(mu), np.log1p(-mu))
        unit = 2 * sum(
            np.where(v > 0, v * (np.log(v) - log), 0)
            for v, log in zip((y, 1 - y), logs, strict=True)
        )
    elif family == "poisson":
        unit = 2 * np.where(y > 0, y * np.log1p((y - mu) / mu) - (y - mu), mu)
    else:
        unit = {
            "gaussian": (y - mu) ** 2,
            "gamma": 2 * ((y - mu) / mu - np.log(y / mu)),
            "inverse_gaussian": (y / mu - 1) ** 2 / y,
        }[family]
    return unit * problem["weights"]


def deviance(problem, eta):
    """The textbook deviance, or infinity if a mean is invalid."""
    low, high = limits(problem)
    if not ((low - 1e-9 <= eta) & (eta <= high + 1e-9)).all():
        return np.inf
    total = row_deviances(problem, eta.clip(low, high)).sum()
    return total if np.isfinite(total) else np.inf


# A singular value, or a distance from an edge, below this is rounding error. The simulated
# columns have condition numbers up to about 1e5 once scaled, so true values are far above it.
NEGLIGIBLE = 1e-9


def basis(problem):
    """Orthogonal columns, with entries of about 1, that span the same predictors as X."""
    X = problem["X"]
    return (
        linalg.orth(X / np.where(X.any(axis=0), abs(X).max(axis=0), 1), NEGLIGIBLE) * len(X) ** 0.5
    )


def on_rows(problem, rows):
    return problem | {key: problem[key][rows] for key in ("X", "y", "weights", "offset")}


def mirrored(problem):
    """The negative side of the inverse link's pole, as a problem on the positive side."""
    return problem | {"y": -problem["y"], "offset": -problem["offset"]}


def has_ray(problem):
    """Can some responses on the edge of the range be fitted perfectly, at no cost to the rest?"""
    y, Z, (low, high) = problem["y"], basis(problem), limits(problem)
    gains_upward = (y == 1) & (problem["family"] == "binomial") & (high == np.inf)
    gains_upward |= (y <= 0) & (problem["link"] == "inverse")
    signs = 1.0 * gains_upward - ((y <= 0) & (low == -np.inf))
    A = Z * signs[:, None]
    fixed = Z[signs == 0]
    best = optimize.linprog(-A.sum(0), -A, 0 * y, fixed, np.zeros(len(fixed)), bounds=(-1, 1))
    return -best.fun > 1e-6


def is_reachable(problem, eta):
    """Do some coefficients give these predictors, or approach them along a ray?"""
    Z, finite = basis(problem), np.isfinite(eta)
    target = (eta - problem["offset"])[finite]
    nearest = Z[finite] @ np.linalg.lstsq(Z[finite], target, rcond=NEGLIGIBLE)[0]
    if not np.allclose(nearest, target, rtol=1e-6, atol=1e-7):
        return False
    if finite.all():
        return True
    free = linalg.null_space(Z[finite], NEGLIGIBLE) if finite.any() else np.eye(Z.shape[1])
    # The last unknown is the least speed at which an infinite row moves its own way.
    speeds = np.sign(eta[~finite])[:, None] * Z[~finite] @ free
    cost = np.r_[np.zeros(free.shape[1]), -1]
    A = np.c_[-speeds, np.ones(len(speeds))]
    return -optimize.linprog(cost, A, np.zeros(len(A)), bounds=(-1, 1)).fun > NEGLIGIBLE


def coefficients_agree(problem, eta, coef):
    """Is each coefficient that the finite rows determine right, and each other one not finite?"""
    finite, sizes = np.isfinite(eta), abs(problem["X"]).max(axis=0)
    X, target = problem["X"][finite] / sizes, (eta - problem["offset"])[finite]
    if not finite.any():
        return not np.isfinite(coef).any()
    determined = np.linalg.norm(linalg.null_space(X, NEGLIGIBLE), axis=1) < 1e-8
    if (np.isfinite(coef) != determined).any():
        return False
    rest = target - X[:, determined] @ (coef * sizes)[determined]
    free = X[:, ~determined]
    rest -= free @ np.linalg.lstsq(free, rest, rcond=NEGLIGIBLE)[0]
    return bool((abs(rest) <= 1e-7 + 1e-6 * abs(target)).all())


def lowest_deviance(problem, eta, rng, tries):
    """The least deviance that a general optimiser finds, starting at and near these predictors."""
    Z, (low, high) = basis(problem), limits(problem)
    if problem["family"] == "poisson" and problem["link"] == "log":
        # Counts can span twelve decades. In these coordinates the curvature is near 1.
        curvatures = (problem["y"] + 1) * problem["weights"] / max(deviance(problem, eta), 1)
        Z = Z @ np.linalg.inv(np.linalg.qr(Z * np.sqrt(curvatures)[:, None], "r"))
    walls = (
        [optimize.LinearConstraint(Z, low - eta, high - eta)]
        if (low, high) != (-np.inf, np.inf)
        else []
    )
    unit = max(deviance(problem, eta), 1e-9)

    def objective(move):
        return min(deviance(problem, eta + Z @ move) / unit, 1e6)

    def gradient(move):
        """By differences in each row that stay in range, so that it is right on an edge too."""
        here = (eta + Z @ move).clip(low, high)
        step = 1e-7 * (abs(here) + 1e-3 * abs(here).mean()) + 1e-15
        above, below = (here + step).clip(low, high), (here - step).clip(low, high)
        slopes = (row_deviances(problem, above) - row_deviances(problem, below)) / (above - below)
        return np.where(np.isfinite(slopes), slopes, 0) @ Z / unit

    sizes = np.geomspace(0.01, 1, tries)[:, None] * np.median(abs(eta))
    starts = rng.normal(size=(tries, Z.shape[1])) * sizes
    starts[0] = 0
    ends = [
        optimize.minimize(objective, s, jac=gradient, method="SLSQP", constraints=walls, tol=1e-12)
        for s in starts
    ]
    return min(deviance(problem, eta + Z @ end.x) for end in ends)


def lowest_from_scratch(problem, rng):
    """The same from a start that owes nothing to the fit: the best of many intercepts alone."""
    levels = np.geomspace(1e-3, 100, 40)
    starts = [problem["offset"] + level for level in np.r_[-levels, levels]]
    return lowest_deviance(problem, min(starts, key=lambda eta: deviance(problem, eta)), rng, 1)


@np.errstate(all="ignore")
def fault(problem, fit, rng, tries=2):
    """What is wrong with a fit's `verdict`, `eta`, `coef` or `deviance`, or None."""
    eta, coef = np.asarray(fit.eta), np.asarray(fit.coef)
    if problem["link"] == "inverse" and (eta < 0).all():
        problem, eta, coef = mirrored(problem), -eta, -coef
    claimed, finite = deviance(problem, eta), np.isfinite(eta)
    if claimed == np.inf or not np.isclose(fit.deviance, claimed, rtol=1e-7, atol=1e-12):
        return "deviance"
    if not is_reachable(problem, eta):
        return "no coefficients give these predictors"
    if not coefficients_agree(problem, eta, coef):
        return "coefficients"

    low, high = limits(problem)
    if not finite.all():
        verdict = "infinite"
    elif np.minimum(eta - low, high - eta).min() <= NEGLIGIBLE * min(abs(eta).max(), 1):
        verdict = "boundary"
    else:
        verdict = "interior"
    if fit.verdict != verdict:
        return f"verdict should be {verdict}"

    # The rows that stay finite must be at a maximum of their own, and no other point may be better.
    rivals = [lowest_from_scratch(problem, rng)]
    if problem["link"] == "inverse" and problem["family"] == "gaussian":
        rivals.append(lowest_from_scratch(mirrored(problem), rng))
    if finite.any():
        rest = on_rows(problem, finite)
        if has_ray(rest):
            return "a ray was missed"
        lost_on_ray = deviance(on_rows(problem, ~finite), eta[~finite])
        rivals.append(lost_on_ray + lowest_deviance(rest, eta[finite], rng, tries))
    if claimed > 1e-9 and (gain := 1 - min(rivals) / claimed) > 1e-6:
        return f"deviance can fall by a share of {gain:.2g}"
    return None
