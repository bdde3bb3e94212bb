"""Families: a variance function, the log-likelihood that goes with it, and their range."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import sympy as sp

from .links import Link, link
from .special import log_1_plus
from .special import log_poisson_peak as peak
from .symbols import (
    MU,
    PHI,
    POSITIVE,
    REAL,
    UNIT,
    WEIGHT,
    Formula,
    Interval,
    Y,
    applied,
    inside,
    rational,
    real_interval,
)


@dataclass(frozen=True, repr=False)
class Family:
    """A family, as expressions in `Y` and `MU`.

    `loglik` is that of one observation with weight and dispersion 1, up to terms free of the
    mean, or None if it has no closed form. `log_peak` is the whole log-density where the mean
    equals the response, or None if there is no density to report.
    """

    name: str
    variance: sp.Expr
    loglik: sp.Expr | None
    means: Interval
    link: str | Link
    log_peak: sp.Expr | None = None
    dispersion: float | None = None  # None: to be estimated
    reaches_edge: bool = True  # may a response equal an end of `means`?
    count: sp.Expr | None = None  # what must be a whole number for the density to exist
    shape: float | None = None  # the negative binomial's theta, which is infinite for Poisson
    estimates_shape: bool = False

    def require_shape(self) -> None:
        """Refuse a negative binomial family whose shape is yet to be estimated."""
        if self.estimates_shape and self.shape is None:
            raise ValueError(
                "This needs a value of the shape: give negative_binomial(theta), or fit the model "
                "and use fit.model."
            )

    def __repr__(self) -> str:
        return f"<{self.name} family>"


@cache
def known_families() -> dict[str, Family]:
    """The families that take no parameter, by name."""
    w, shape, normal = WEIGHT, WEIGHT / PHI, -sp.log(2 * sp.pi * PHI / WEIGHT) / 2
    families = [
        Family("gaussian", sp.S.One, -((Y - MU) ** 2) / 2, REAL, "identity", normal),
        Family(
            "binomial",
            MU * (1 - MU),
            Y * sp.log(MU) + (1 - Y) * sp.log(1 - MU),
            UNIT,
            "logit",
            peak(w * Y) + peak(w * (1 - Y)) - peak(w),
            dispersion=1.0,
            count=w * Y,
        ),
        Family(
            "poisson",
            MU,
            Y * sp.log(MU) - MU,
            POSITIVE,
            "log",
            w * peak(Y),
            dispersion=1.0,
            count=Y,
            shape=float("inf"),
        ),
        Family(
            "gamma",
            MU**2,
            -Y / MU - sp.log(MU),
            POSITIVE,
            "inverse",
            peak(shape) + sp.log(shape / Y),
            reaches_edge=False,
        ),
        Family(
            "inverse_gaussian",
            MU**3,
            1 / MU - Y / (2 * MU**2),
            POSITIVE,
            "inverse_squared",
            normal - 3 * sp.log(Y) / 2,
            reaches_edge=False,
        ),
    ]
    return {family.name: family for family in families}


def negative_binomial(theta: float | None = None) -> Family:
    """Counts with variance mu + mu**2 / theta. The default link is log.

    With no theta, a fit estimates it by maximum likelihood, as `fit.shape`.

    >>> negative_binomial(2).variance
    mu*(mu + 2)/2
    """
    if theta is None:
        name = "negative binomial (theta to be estimated)"
        return replace(negative_binomial(1), name=name, shape=None, estimates_shape=True)
    k = rational(theta)
    if not (k.is_number and k > 0):
        raise ValueError(f"theta must be a positive number, not {theta}.")
    loglik = Y * sp.log(MU) - (Y + k) * log_1_plus(MU / k)
    log_peak = WEIGHT * (peak(Y) + peak(k) - peak(Y + k) - log_1_plus(Y / k))
    name = f"negative binomial (theta = {float(k):g})"
    variance = MU * (MU + k) / k
    return Family(name, variance, loglik, POSITIVE, "log", log_peak, 1.0, count=Y, shape=float(k))


def tweedie(power: float) -> Family:
    """Variance mu**power. Powers from 1 to below 2 allow zeros. The default link is log.

    >>> tweedie(1.5).loglik
    -2*sqrt(mu) - 2*y/sqrt(mu)
    """
    p = rational(power)
    if not (p.is_number and (p == 0 or p >= 1)):
        raise ValueError(
            f"The Tweedie power must be 0 or at least 1, not {power}. "
            f"For other powers use quasi(lambda mu: mu**{power})."
        )
    name = f"Tweedie (power = {float(p):g})"
    return replace(_quasi(MU**p, None), name=name, link="log", reaches_edge=bool(p < 2))


def quasi(variance: Formula, means: Interval | None = None) -> Family:
    """A family known only by its variance function. The default link is the identity.

    Parameters
    ----------
    variance
        Applied to a SymPy symbol, gives V(mu).
    means
        The lowest and highest mean. By default, the stretch about 1/2 (or else the next one
        above) on which V is positive.

    Examples
    --------
    >>> quasi(lambda mu: mu**2 * (1 - mu) ** 2).means
    (0.0, 1.0)
    """
    return _quasi(applied(variance, MU, "variance"), means and (float(means[0]), float(means[1])))


@cache
def _quasi(V: sp.Expr, means: Interval | None) -> Family:
    scale, power = V.as_coeff_exponent(MU)
    is_power = not scale.has(MU)
    if V.subs(MU, sp.Dummy(positive=True)).is_nonpositive:
        raise ValueError(f"The variance {V} must be positive.")
    if means is None:
        means = (POSITIVE if power else REAL) if is_power else real_interval(sp.log(V), "variance")
    middle = rational(inside(means))
    if not V.subs(MU, middle).is_positive:
        raise ValueError(f"The variance {V} must be positive for means in {means}.")
    name, loglik = f"quasi (V = {V})", None
    V = sp.factor(V) if V.is_rational_function(MU) else V
    factors = [factor.as_base_exp()[0] for factor in sp.Mul.make_args(V)]
    # Integrate only where partial fractions are sure to finish quickly; the rest go to quadrature.
    if is_power or (V.is_rational_function(MU) and all(sp.degree(f, MU) <= 2 for f in factors)):
        pivot = 1 if means == UNIT else 0  # so that y = 1 removes the terms that blow up at mu = 1
        first, second = (
            sum(sp.integrate(term, MU) for term in sp.Add.make_args(f if is_power else f.apart(MU)))
            for f in ((1 - pivot * MU) / V, MU / V)
        )
        loglik = (Y * first - (1 - pivot * Y) * second).replace(
            sp.log, lambda x: sp.log(-x if x.subs(MU, middle).is_negative else x)
        )
    return Family(name, V, loglik, means, "identity")


def from_cumulant(b: Formula, dispersion: float | None = None) -> Family:
    """The family with cumulant function b(theta). The default link is the canonical one.

    The dispersion is estimated unless it is given. Since b does not fix the density's
    constant, fits report no log-likelihood.

    >>> from_cumulant(lambda theta: sp.log(1 + sp.exp(theta))).variance
    -mu*(mu - 1)
    """
    if dispersion is not None and not 0 < dispersion < sp.oo:
        raise ValueError(f"The dispersion must be a positive number, not {dispersion}.")
    theta, mu = sp.Symbol("theta", real=True), sp.Symbol("mu", positive=True)
    cumulant = applied(b, theta, "cumulant function")
    try:
        roots = sp.solve(cumulant.diff(theta) - mu, theta)
    except NotImplementedError:
        roots = []
    for root in roots:
        with suppress(ValueError):  # a root on another branch of the solution
            family = _quasi(sp.simplify(1 / root.diff(mu)).subs(mu, MU), None)  # V = dmu/dtheta
            if cumulant.subs(theta, root.subs(mu, inside(family.means, 0.6)).evalf()).is_real:
                mean = sp.Lambda(theta, cumulant.diff(theta))
                g = link(sp.Lambda(mu, root), mean, family.means)
                return replace(family, name=f"cumulant {cumulant}", link=g, dispersion=dispersion)
    raise ValueError(
        f"Could not solve b'(theta) = mu for b = {cumulant}, which must be strictly convex. "
        "Give its variance function to quasi instead."
    )
