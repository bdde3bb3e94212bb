"""What one observation contributes to a fit, evaluated exactly or in floats."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from math import isnan
from typing import Any

import numpy as np
import sympy as sp

from .compiling import CACHE_SIZE, compiled
from .derivation import cancels_to_canonical, derive
from .families import Family
from .links import Branch, Link
from .quadrature import deviance_by_quadrature, diverges_at, gauss_rule, integrate, rise_in_loglik
from .ranges import corners, throughout
from .special import elementary
from .symbols import ETA, MU, PHI, WEIGHT, Array, Interval, Y, inside, rational

# Stands in for an infinite predictor, where a formula gives inf / inf. By here exp(-eta) is 1e-65,
# so a formula in exp(eta) equals its limit to the last digit. Much further, and exp(4 * eta), which
# a variance of mu**4 needs, would overflow: floats end at exp(709).
FAR_EXPONENTIAL = 150
# The same for a mean made of powers and roots of eta. It nears its limit only as fast as 1 / eta,
# or a root of that, and overflows much later.
FAR_ALGEBRAIC = 1e30
# If V changes by less than this share between y and mu, the deviance is a small difference of
# log-likelihoods, and loses digits. Gauss's rule with five nodes is then exact to rounding.
NEARLY_CONSTANT, NODES_WHEN_NEAR = 0.01, 5
# In judging concavity, a response a million times the size of the mean stands in for an unbounded
# one. That magnifies the rounding in A' (y - mu) from 1e-16 to some 1e-10 of the expected weight.
# So an observed weight counts as negative only beyond a hundred times that.
EXTREME_RESPONSE, NEGLIGIBLE_CURVATURE = 1e6, 1e-8


class Formulas:
    """A family and a link, for one observation of weight and dispersion 1.

    `exact` and `evaluate` give any formula of a `Derivation` by its name: "mean", "mean_slope",
    "residual", "variance", "loglik", "score", "observed" or "expected". Call the methods that
    work in floats with NumPy's warnings switched off.

    Attributes
    ----------
    branches
        The stretches of linear predictors whose means the family allows.
    canonical
        Are the observed and the expected weight the same?
    """

    def __init__(self, family: Family, link: Link) -> None:
        self.family, self.link = family, link
        self.branches = link.branches_within(family.means)
        if not self.branches:
            raise ValueError(f"The {link.name} link gives no mean in the {family.name} range.")
        ends = [mean for branch in self.branches for mean in branch.means]
        means = min(ends), max(ends)
        known_canonical = cancels_to_canonical(family, link)
        self.derivation = derive(
            family.variance_formula, family.loglik_formula, link, means, known_canonical
        )
        self.canonical = self.derivation.canonical
        self._parameters = tuple(symbol for symbol, _ in family.parameters)
        self._values = tuple(np.float64(value) for _, value in family.parameters)
        # `compiled` has a cache too, but looking up expressions costs more than looking up names.
        self._kernels: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return derived, (self.family, self.link)  # compiled functions cannot be pickled

    @property
    def observed(self) -> sp.Expr:
        """The observed weight, as an expression. If it is constant, the model is least squares."""
        return self.derivation.observed

    def exact(self, name: str, y: Any = Y, eta: Any = ETA) -> sp.Expr:
        """One formula in elementary functions, at exact values or symbols."""
        formula = getattr(self.derivation, name)
        if formula is None:  # a quasi-likelihood with no closed form
            t, start = sp.Symbol("t", real=True), rational(inside(self.family.means))
            slope = (y - t) / self.family.variance.xreplace({MU: t})
            return sp.Integral(slope, (t, start, self.exact("mean", y, eta)))
        # y goes in first, so that y = 0 removes y log(mu) even where mu = 0.
        formula = _exact_in_eta(formula, self.family.parameters, y)
        return formula.subs(self.derivation.eta, (eta - self.link.shift) / self.link.scale)

    def evaluate(self, y: Array, eta: Array, *names: str) -> Array:
        """The named formulas in floats: a row for each name, and a column for each observation."""
        values = np.empty((len(names), len(eta)))
        for k, value in enumerate(self._in_floats(names, y, eta)):
            values[k] = value
        if self.derivation.loglik is None and "loglik" in names:
            values[names.index("loglik")] = self._loglik_by_quadrature(y, eta)
        if isnan(np.vdot(values, values)):  # the quickest way to ask if any value is NaN
            for name, value in zip(names, values, strict=True):
                self._fill_in_limits(name, value, y, eta)
        return values

    def predictor(self, mean: Any) -> Any:
        """The link, applied to an array of means."""
        return compiled((MU,), self.link.predictor)(mean)

    def variance_of(self, mean: Any) -> Any:
        """V, applied to an array of means."""
        return self._apply(self.family.variance_formula, {MU: mean})

    def log_peak(self, y: Array, weights: Array, dispersion: float) -> Any:
        """A pair: the family's `log_peak` in each row, and its `count` (0 if it counts nothing).

        The first is a log-density only where the second is a whole number.
        """
        formulas = self.family.log_peak, self.family.count or sp.S.Zero
        return self._apply(formulas, {Y: y, WEIGHT: weights, PHI: np.float64(dispersion)})

    def deviance(self, y: Array, eta: Array) -> Array:
        """Twice the integral of (y - t) / V(t) from mu to y; infinite if that diverges."""
        if self.family.variance_formula.is_number:  # least squares
            return np.asarray(self.evaluate(y, eta, "residual")[0] ** 2 / self.variance_of(y))
        if self.derivation.loglik is None:
            mu, residual = self.evaluate(y, eta, "mean", "residual")
            deviance = deviance_by_quadrature(self.family.variance, self.family.means, y, mu)
        else:
            mu, residual, loglik = self.evaluate(y, eta, "mean", "residual", "loglik")
            deviance = 2 * (self._saturated_loglik(y) - loglik)
            near = self._variance_is_nearly_constant(y, mu)
            deviance[near] = self._deviance_by_gauss(y[near], residual[near])
        return np.where(residual == 0, 0, np.maximum(deviance, 0))

    @cached_property
    @np.errstate(all="ignore")
    def concave(self) -> bool:
        """Is the observed weight never negative? It is linear in y, so the extreme y decide.

        It is tried at means of every size, and so does not depend on the units of the link.
        """
        low, high = self.family.means
        for branch in self.branches:
            mu = throughout((min(branch.means), max(branch.means)))
            eta = self.predictor(mu)
            valid = (branch.etas[0] < eta) & (eta < branch.etas[1])  # others rounded onto an end
            far = EXTREME_RESPONSE * abs(mu)
            for y in (np.maximum(low, mu - far), np.minimum(high, mu + far)):
                observed, expected = self.evaluate(y, eta, "observed", "expected")
                if (valid & (observed < -NEGLIGIBLE_CURVATURE * expected)).any():
                    return False
        return True

    def _apply(self, formulas: Any, arrays: dict[sp.Symbol, Any]) -> Any:
        """Evaluate a formula, or a tuple of them, with these arrays for its symbols."""
        return compiled((*arrays, *self._parameters), formulas)(*arrays.values(), *self._values)

    def _in_floats(
        self, names: tuple[str, ...], y: Any, eta: Array, exact_y: sp.Expr | None = None
    ) -> Any:
        """Run the compiled formulas. An `exact_y` replaces y before they are compiled."""
        if (names, exact_y) not in self._kernels:
            # A log-likelihood with no closed form is 0 here, and `evaluate` fills it in.
            formulas = tuple(getattr(self.derivation, name) or sp.S.Zero for name in names)
            if exact_y is not None:
                formulas = tuple(formula.xreplace({Y: exact_y}) for formula in formulas)
            arguments = (Y, self.derivation.eta, *self._parameters)
            self._kernels[names, exact_y] = compiled(arguments, formulas)
        return self._kernels[names, exact_y](y, self._standard_eta(eta), *self._values)

    def _standard_eta(self, eta: Array) -> Array:
        """Undo a link's scale and shift, since the formulas are written for its standard link."""
        if self.link.standard is None:
            return eta
        # Adding zero turns -0.0 into 0.0, whose reciprocal has the right sign.
        return (eta - float(self.link.shift)) / float(self.link.scale) + 0.0

    def _fill_in_limits(self, name: str, values: Array, y: Array, eta: Array) -> None:
        """Replace each NaN that stands for a limit by that limit, in place."""
        # 1. The response is at an end, and its term is 0 * inf, as in y log(mu) at y = mu = 0.
        #    With that y put in exactly, SymPy drops the term.
        if getattr(self.derivation, name) is not None:
            for end in self.derivation.ends:
                rows = np.isnan(values) & (y == float(end))
                if rows.any():
                    values[rows] = self._in_floats((name,), y[rows], eta[rows], exact_y=end)[0]

        # 2. The predictor is infinite, and the formula is inf / inf. A fit ends so if the
        #    likelihood rises for ever along a ray, beta + t d as t grows, as under separation.
        rows = np.isnan(values) & np.isinf(eta)
        if rows.any():
            is_algebraic = self.link.mean.is_algebraic_expr(ETA)
            distance = FAR_ALGEBRAIC if is_algebraic else FAR_EXPONENTIAL
            distance *= abs(float(self.link.scale))
            far = float(self.link.shift) + distance * np.sign(eta[rows])
            values[rows] = self.evaluate(y[rows], far, name)[0]

        # 3. Far in a tail, one factor of W has underflowed and another has overflowed. For the
        #    cloglog link they are about exp(-exp(eta)) and exp(eta). The first falls much faster
        #    than the second grows: the mean has stopped moving, and the row tells nothing of eta.
        if name == "expected":
            values[np.isnan(values) & ~np.isnan(eta)] = 0

    def _loglik_by_quadrature(self, y: Array, eta: Array) -> Array:
        """The log-likelihood if it has no closed form. It is NaN for an eta on no branch."""
        loglik = np.full(len(eta), np.nan)
        for branch in reversed(self.branches):  # so the first has the last word on a shared end
            rows = (branch.etas[0] <= eta) & (eta <= branch.etas[1])
            loglik[rows] = self._loglik_on_branch(branch, y[rows], eta[rows])
        return loglik

    def _loglik_on_branch(self, branch: Branch, y: Array, eta: Array) -> Array:
        """The log-likelihood, as the integral of its slope.

        Where that starts changes only a term free of the mean. Starting at mu = y keeps it small.
        """
        variance, means = self.family.variance, self.family.means
        branch_means = min(branch.means), max(branch.means)
        if len(self.branches) == 1:
            loglik = self._integral_of_score(branch, _kept_inside(y, branch_means), eta, y)
        else:
            # A fit compares the two branches, so both need the same start. A pole in eta may lie
            # on the way, so integrate in mu as far as `via`, and then in eta. That second leg has
            # no length unless the mean is at an end of the branch, where `via` is a central one.
            via = _kept_inside(self.evaluate(y, eta, "mean")[0], branch_means)
            loglik = rise_in_loglik(variance, _kept_inside(y, means), via, y)
            loglik += self._integral_of_score(branch, via, eta, y)

        # Take y at an end where V vanishes fast, as y = 0 with V = mu**2. The log-likelihood grows
        # without bound as the mean goes there. A numerical rule would return some finite number.
        for end_eta, end_mean in zip(branch.etas, branch.means, strict=True):
            if diverges_at(end_mean, variance, means):
                loglik[(y == end_mean) & (eta == end_eta)] = np.inf
        return loglik

    def _integral_of_score(self, branch: Branch, start_mean: Array, eta: Array, y: Array) -> Array:
        """The rise in the log-likelihood along a branch, from a mean to a linear predictor."""
        low, high = sorted(branch.means)
        corner_means = [mu for mu in corners(self.family.variance) if low < mu < high]
        corner_etas = sorted(self.predictor(np.float64(mu)) for mu in corner_means)

        def score(eta: Array, y: Array) -> Any:
            return self._in_floats(("score",), y, eta)[0]

        return integrate(score, self.predictor(start_mean), eta, y, corner_etas)

    def _saturated_loglik(self, y: Array) -> Any:
        """The log-likelihood at mu = y, or its limit if y is at an end of the range."""
        formula: sp.Expr = self.family.loglik_formula
        saturated = self._apply(formula, {Y: y, MU: y})
        for end in filter(np.isfinite, self.family.means):
            at_end = y == end
            if at_end.any():
                without_infinite_term = formula.xreplace({Y: rational(end)})
                limit = self._apply(without_infinite_term, {MU: np.float64(end)})
                # The log-likelihood rises as mu nears y. So if it has no finite limit, it is +inf,
                # even where floats give inf - inf.
                if not np.isfinite(limit):
                    limit = np.inf
                saturated = np.where(at_end, limit, saturated)
        return saturated

    def _variance_is_nearly_constant(self, y: Array, mu: Array) -> Array:
        midway = self.variance_of((y + mu) / 2)
        change = abs(self.variance_of(y) - midway) + abs(self.variance_of(mu) - midway)
        return np.asarray(change < NEARLY_CONSTANT * midway)

    def _deviance_by_gauss(self, y: Array, residual: Array) -> Array:
        """Integrate over the gap y - t, since the residual is known to more digits than mu."""
        return 2 * gauss_rule(
            lambda gap, y: gap / self.variance_of(y - gap), 0 * y, residual, y, NODES_WHEN_NEAR
        )


def _kept_inside(values: Array, means: Interval) -> Array:
    """The values, with a central mean in place of each that is not strictly inside a range."""
    low, high = means
    return np.where((low < values) & (values < high), values, inside(means))


@lru_cache(CACHE_SIZE)
def _exact_in_eta(formula: sp.Expr, parameters: Any, y: Any) -> sp.Expr:
    """A formula in elementary functions of eta alone. Many rows share a response."""
    return elementary(formula.xreplace({Y: sp.S(y), **dict(parameters)}))


@lru_cache(CACHE_SIZE)
def derived(family: Family, link: Link) -> Formulas:
    """The formulas of a family and a link, shared by every model that has the pair."""
    return Formulas(family, link)
