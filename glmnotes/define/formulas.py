"""What one observation contributes, derived from a family and a link and compiled on demand."""

from collections.abc import Callable
from functools import cache, cached_property
from math import isnan
from typing import Any

import numpy as np
import sympy as sp

from .families import Family
from .links import Branch, Link
from .special import elementary, shared
from .symbols import ETA, MU, PHI, WEIGHT, Array, Y, compiled, inside, rational

_NODES, _WEIGHTS = 0.5 + np.sqrt(0.15) * np.array([-1, 0, 1]), np.array([5, 8, 5]) / 18  # Gauss


class Formulas:
    """Expressions in y and eta for one observation of weight and dispersion 1.

    `score` is the derivative of `loglik` in eta, `observed` is minus its second derivative,
    and `expected` is the mean of `observed`. The same expressions give exact answers through
    `exact` and floats through `evaluate`.
    """

    def __init__(self, family: Family, link: Link) -> None:
        self.family, self.link = family, link
        self._functions: dict[tuple[Any, ...], Callable[..., Any]] = {}
        self.predictor = compiled([MU], link.predictor)
        self.branches = [cut for branch in link.branches if (cut := self._cut(branch))]
        if not self.branches:
            raise ValueError(f"The {link.name} link gives no mean in the {family.name} range.")
        # Told that eta is positive, SymPy reduces (eta**2)**(1/2) to eta.
        positive = all(branch.etas[0] >= 0 for branch in self.branches)
        eta = self.eta = sp.Symbol("eta", positive=True) if positive else ETA
        rest = link.complement or 1 - link.mean
        logs = link.log_mean or sp.log(link.mean), link.log_complement or sp.log(rest)
        m, n, log_m, log_n = (part.xreplace({ETA: eta}) for part in (link.mean, rest, *logs))
        forms = {MU: m, 1 - MU: n, MU - 1: -n, sp.log(MU): log_m, sp.log(1 - MU): log_n}
        V = family.variance.xreplace(forms)
        # The score is (y - mu) mu' / V. With mu' written as mu (log mu)', the factors that
        # underflow in the tails cancel against V here, before they become floats.
        self.mean, self.variance, self.mean_slope = m, V, m * log_m.diff(eta)
        if all(set(branch.means) <= {0, 1} for branch in self.branches):
            other, self.residual = 1 - Y, Y * n - (1 - Y) * m  # y - mu, safe near mu = 1
            up, down = self.mean_slope * n / V, -log_n.diff(eta) * n * m / V
            self.expected = up * down * V / (m * n)
        else:
            other, self.residual = sp.S.One, Y - m
            up, down = self.mean_slope / V, self.mean_slope * m / V
            self.expected = up * self.mean_slope
        self.score = Y * up - other * down
        d_up, d_down = (_product(part.diff(eta)) for part in (up, down))
        self.canonical = bool((d_up if other == 1 else d_up + d_down) == 0)
        self.observed = self.expected if self.canonical else other * d_down - Y * d_up
        self.loglik = family.loglik and family.loglik.xreplace(forms)

    def __reduce__(self) -> tuple[Any, ...]:
        return derived, (self.family, self.link)

    def _cut(self, branch: Branch) -> Branch | None:
        """Keep the part of a link's branch whose means the family allows."""
        means = np.clip(branch.means, *self.family.means)
        with np.errstate(all="ignore"):
            etas = np.where(means == branch.means, branch.etas, self.predictor(means))
        return Branch(tuple(etas.tolist()), tuple(means.tolist())) if means[0] != means[1] else None

    def exact(self, name: str, y: Any = Y, eta: Any = ETA) -> sp.Expr:
        """One formula in elementary functions, at exact values or symbols."""
        if name == "loglik" and self.loglik is None:
            t, start = sp.Symbol("t", real=True), rational(inside(self.family.means))
            slope = (y - t) / self.family.variance.subs(MU, t)
            return sp.Integral(slope, (t, start, self.exact("mean", y, eta)))
        # y goes in first, so that y = 0 removes y log(mu) even where mu = 0.
        return elementary(getattr(self, name).subs(Y, y)).subs(self.eta, eta)

    def _function(self, names: tuple[str, ...], y: Any = Y) -> Callable[..., Any]:
        if (names, y) not in self._functions:
            expressions = [(getattr(self, n) or sp.S.Zero).xreplace({Y: sp.S(y)}) for n in names]
            self._functions[names, y] = compiled([Y, self.eta], list(map(shared, expressions)))
        return self._functions[names, y]

    def evaluate(self, y: Array, eta: Array, *names: str) -> Array:
        """The named formulas in floats, one a row. Call it with NumPy's warnings switched off."""
        values = np.empty((len(names), len(eta)))
        for k, value in enumerate(self._function(names)(y, eta)):
            values[k] = value
        if self.loglik is None and "loglik" in names:
            values[names.index("loglik")] = self._integrated(y, eta)
        if isnan(np.vdot(values, values)):  # 0 * inf, where y = 0 or 1 should remove a term
            for name, value in zip(names, values, strict=True):
                for edge in (0, 1):
                    if getattr(self, name) and (rows := np.isnan(value) & (y == edge)).any():
                        value[rows] = self._function((name,), edge)(edge, eta[rows])[0]
                if (rows := np.isnan(value) & np.isinf(eta)).any():  # inf / inf, on a ray
                    value[rows] = self.evaluate(y[rows], 150 * np.sign(eta[rows]), name)[0]
                if name == "expected":  # underflow times overflow, in a light tail
                    value[np.isnan(value) & ~np.isnan(eta)] = 0
        return values

    def _anchor(self, y: Array, negative: bool = False) -> Array:
        """The linear predictor of each response, or of a central mean where that has none."""
        low, high = sorted(self.branches[-1 if negative else 0].means)
        return self.predictor(np.where((low < y) & (y < high), y, inside((low, high))))

    def _integrated(self, y: Array, eta: Array) -> Array:
        """A quasi-likelihood with no closed form: the score, integrated from the anchor."""
        start = self._anchor(y, bool((eta < 0).all()))
        score, gap = self._function(("score",)), eta - start
        terms = _quadrature(lambda s: score(y, start + s * gap)[0] * gap)
        terms[-8:] = np.nan_to_num(terms[-8:], posinf=0, neginf=0)  # these may round onto an edge
        return terms.sum(axis=0)

    @cached_property
    def variance_of(self) -> Callable[..., Any]:
        """V, as a function of an array of means."""
        return compiled([MU], self.family.variance)

    @cached_property
    def log_peak(self) -> Callable[..., Any]:
        """The log-density at mu = y, and what must be whole, from y, w and the dispersion."""
        return compiled([Y, WEIGHT, PHI], [self.family.log_peak, self.family.count or sp.S.Zero])

    @cached_property
    def _saturated(self) -> tuple[Callable[..., Any], dict[float, float]]:
        """The log-likelihood at mu = y: in general, and at each finite end of the range."""
        loglik: sp.Expr = self.family.loglik
        ends = {end: rational(end) for end in self.family.means if np.isfinite(end)}
        limits = {end: elementary(loglik).subs(Y, at).subs(MU, at) for end, at in ends.items()}
        values = {end: float(limit) if limit.is_finite else np.inf for end, limit in limits.items()}
        return compiled([Y], loglik.xreplace({MU: Y})), values

    def deviance(self, y: Array, eta: Array) -> Array:
        """Twice the integral of (y - t) / V(t) from mu to y; infinite if that diverges."""
        mu, residual = self.evaluate(y, eta, "mean", "residual")
        V = self.variance_of

        def integrand(s: Any, y: Array, residual: Array) -> Array:
            return 2 * residual**2 * s / V(y - s * residual)

        if self.loglik is None:
            terms = _quadrature(lambda s: integrand(s, y, residual))
            finite = np.isfinite(terms)  # the nodes nearest to y can round onto an edge
            total, nearest = terms.sum(axis=0, where=finite), terms[finite.argmax(0), range(len(y))]
            return np.where(residual == 0, 0, np.where(nearest <= 1e-4 * total, total, np.inf))
        best = self._saturated[0](y)
        for end, limit in self._saturated[1].items():
            best = np.where(y == end, limit, best)
        deviance = 2 * (best - self.evaluate(y, eta, "loglik")[0])
        # Where mu is close to y that difference cancels, and three-point quadrature is exact.
        near = (abs(residual) < 0.01 * abs(mu)) & (abs(V(y) / V(mu) - 1) < 0.01)
        deviance[near] = _WEIGHTS @ integrand(_NODES[:, None], y[near], residual[near])
        return np.where(residual == 0, 0, np.maximum(deviance, 0))

    @cached_property
    def concave(self) -> bool:
        """Is the observed weight never negative? It is linear in y, so the extreme y decide."""
        shares = 1 / (1 + np.exp(np.linspace(-4, 4, 33)))
        etas = np.concatenate([inside(branch.etas, shares) for branch in self.branches])
        with np.errstate(all="ignore"):
            ends = [np.full(len(etas), y) for y in np.clip(self.family.means, -1e9, 1e9)]
            pairs = [self.evaluate(y, etas, "observed", "expected") for y in ends]
        return not any((observed < -1e-9 * expected).any() for observed, expected in pairs)


def _product(derivative: sp.Expr) -> sp.Expr:
    """Factor a sum of ratios in eta and exp(eta), so that it cancels here and not in floats."""
    whole = all(power.exp.is_Integer for power in derivative.atoms(sp.Pow) if power.free_symbols)
    simple = all(
        isinstance(f, sp.exp) and f.exp.as_coeff_Mul()[1].is_Symbol
        for f in derivative.atoms(sp.Function)
    )
    return sp.factor(derivative) if derivative.is_Add and whole and simple else derivative


def _quadrature(integrand: Callable[[Array], Array]) -> Array:
    """The terms of the tanh-sinh rule on (0, 1), which copes with a singularity at either end."""
    t = np.arange(-62, 39)[:, None] / 12
    nodes, rest = (1 / (1 + np.exp(sign * np.pi * np.sinh(t))) for sign in (-1, 1))
    return integrand(nodes) * (np.pi * np.cosh(t) * nodes * rest / 12)


@cache
def derived(family: Family, link: Link) -> Formulas:
    """Derive a pair's formulas once."""
    return Formulas(family, link)
