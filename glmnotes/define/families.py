"""Families: a variance function, the log-likelihood that goes with it, and their range."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache
from math import inf, isfinite

import sympy as sp

from .compiling import CACHE_SIZE, value_at
from .links import Link, link_from_expressions
from .quasi_likelihoods import closed_form, negative_binomial_loglik
from .ranges import PROBES, is_real_on, valid_means
from .solving import inverses, with_long_numbers_hidden
from .special import log_1_plus, log_poisson_peak
from .symbols import (
    ETA,
    MU,
    PHI,
    POSITIVE,
    REAL,
    SHAPE,
    UNIT,
    WEIGHT,
    Formula,
    Interval,
    Y,
    applied,
    inside,
    rational,
    simple_or_float,
)

# Beyond this a shape's square overflows, and the family has long been Poisson to the last digit.
LARGEST_SHAPE = 10**100


@dataclass(frozen=True, repr=False)
class Family:
    """A family, as expressions in `Y` and `MU`.

    Attributes
    ----------
    variance_formula
        V(mu).
    loglik_formula
        The log-likelihood of one observation with weight and dispersion 1, up to terms free of
        the mean, or None if it must be integrated numerically.
    means
        The lowest and highest mean.
    link
        The default link.
    log_peak
        The log-density, with all its constants, where the mean equals the response: the saturated
        log-likelihood. None if there is no density. A fit reports the log-likelihood
        sum(log_peak) - deviance / (2 * dispersion).
    dispersion
        Its known value, or None if it is to be estimated.
    reaches_edge
        May a response equal an end of `means`?
    count
        For a discrete family, what it counts: y, or the binomial's w * y successes. The density
        exists only where this is a whole number.
    parameters
        Any other symbol in the formulas, with its value. The value goes in only when a formula is
        evaluated, so a new value needs no new algebra.
    link_is_arbitrary
        True if the default link is a mere convention, as `quasi`'s identity is. An offset is added
        on the link's scale, so a model with an offset must then name its link.
    shape, estimates_shape
        The negative binomial's theta, which is infinite for Poisson, and whether to estimate it.
        It is not the canonical parameter, which the book also calls theta.
    """

    name: str
    variance_formula: sp.Expr
    loglik_formula: sp.Expr | None
    means: Interval
    link: str | Link
    log_peak: sp.Expr | None = None
    dispersion: float | None = None
    reaches_edge: bool = True
    count: sp.Expr | None = None
    parameters: tuple[tuple[sp.Symbol, sp.Expr], ...] = ()
    link_is_arbitrary: bool = False
    shape: float | None = None
    estimates_shape: bool = False

    @property
    def variance(self) -> sp.Expr:
        """V(mu), at the values of any parameters."""
        return self.variance_formula.xreplace(dict(self.parameters))

    @property
    def loglik(self) -> sp.Expr | None:
        """The log-likelihood of one observation, at the values of any parameters."""
        if self.loglik_formula is None:
            return None
        return self.loglik_formula.xreplace(dict(self.parameters))

    def default_link(self, has_offset: bool) -> str | Link:
        """The link for a model that names none."""
        if has_offset and self.link_is_arbitrary:
            raise ValueError(
                f"With an offset, the {self.name} family needs a link, which sets the offset's "
                'scale: link="log" for a log exposure, or link="identity" to add it to the mean.'
            )
        return self.link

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
    """The families that take no parameter, by name.

    A weight w is the number of trials in the binomial family, and counts a row w times in the
    Poisson. In the others it divides the dispersion. Several densities are built from the "Poisson
    peak" x**x exp(-x) / x!, the probability of a count x whose mean is x, because
    `log_poisson_peak` keeps that accurate for any x.
    """
    normal_peak = -sp.log(2 * sp.pi * PHI / WEIGHT) / 2
    gaussian = Family(
        "gaussian",
        variance_formula=sp.S.One,
        loglik_formula=-((Y - MU) ** 2) / 2,
        means=REAL,
        link="identity",
        log_peak=normal_peak,
    )
    successes, failures = WEIGHT * Y, WEIGHT * (1 - Y)
    binomial = Family(
        "binomial",
        variance_formula=MU * (1 - MU),
        loglik_formula=Y * sp.log(MU) + (1 - Y) * sp.log(1 - MU),
        means=UNIT,
        link="logit",
        # Successes and failures are two Poisson counts, given their total. So the probability is
        # that of the one, times that of the other, over that of the total.
        log_peak=log_poisson_peak(successes)
        + log_poisson_peak(failures)
        - log_poisson_peak(WEIGHT),
        dispersion=1.0,
        count=successes,
    )
    poisson = Family(
        "poisson",
        variance_formula=MU,
        loglik_formula=Y * sp.log(MU) - MU,
        means=POSITIVE,
        link="log",
        log_peak=WEIGHT * log_poisson_peak(Y),
        dispersion=1.0,
        count=Y,
        shape=inf,  # it is the limit of the negative binomial
    )
    gamma_shape = WEIGHT / PHI
    gamma = Family(
        "gamma",
        variance_formula=MU**2,
        loglik_formula=-Y / MU - sp.log(MU),
        means=POSITIVE,
        link="inverse",
        # At mu = y the density of shape k is k / y times the Poisson peak, k**k exp(-k) / k!.
        log_peak=log_poisson_peak(gamma_shape) + sp.log(gamma_shape / Y),
        reaches_edge=False,
    )
    inverse_gaussian = Family(
        "inverse_gaussian",
        variance_formula=MU**3,
        loglik_formula=1 / MU - Y / (2 * MU**2),
        means=POSITIVE,
        link="inverse_squared",
        log_peak=normal_peak - 3 * sp.log(Y) / 2,
        reaches_edge=False,
    )
    families = [gaussian, binomial, poisson, gamma, inverse_gaussian]
    families += [_with_free_dispersion(binomial), _with_free_dispersion(poisson)]
    return {family.name: family for family in families}


def _with_free_dispersion(family: Family) -> Family:
    """The variance, the range and the link remain, but there is no longer a density."""
    formulas = family.variance_formula, family.loglik_formula
    return Family(f"quasi{family.name}", *formulas, family.means, family.link)


@cache
def _negative_binomial_of_any_shape() -> Family:
    # At mu = y the probability is theta / (y + theta) times a binomial one, of y successes and
    # theta failures. As for the binomial family, that is made of three Poisson peaks.
    peaks = log_poisson_peak(Y) + log_poisson_peak(SHAPE) - log_poisson_peak(Y + SHAPE)
    return Family(
        "negative binomial",
        variance_formula=MU * (MU + SHAPE) / SHAPE,
        loglik_formula=negative_binomial_loglik(Y, MU, SHAPE),
        means=POSITIVE,
        link="log",
        log_peak=WEIGHT * (peaks - log_1_plus(Y / SHAPE)),
        dispersion=1.0,
        count=Y,
    )


def negative_binomial(theta: float | None = None) -> Family:
    """Counts with variance mu + mu**2 / theta. The default link is log.

    With no theta, a fit estimates it by maximum likelihood, as `fit.shape`.

    >>> import glmnotes as gn
    >>> gn.negative_binomial(2).variance
    mu*(mu + 2)/2
    """
    if theta is None:
        name = "negative binomial (theta to be estimated)"
        return replace(negative_binomial(1), name=name, shape=None, estimates_shape=True)
    shape = rational(theta)
    if not (shape.is_number and shape > 0):
        raise ValueError(f"theta must be a positive number, not {theta}.")
    return replace(
        _negative_binomial_of_any_shape(),
        name=f"negative binomial (theta = {float(shape):g})",
        parameters=((SHAPE, min(shape, sp.S(LARGEST_SHAPE))),),
        shape=float(shape),
    )


def tweedie(power: float) -> Family:
    """Variance mu**power. Powers from 1 to below 2 allow zeros. The default link is log.

    >>> import glmnotes as gn
    >>> gn.tweedie(1.5).loglik
    -2*sqrt(mu) - 2*y/sqrt(mu)
    """
    given = rational(power)  # which refuses text, infinity and NaN
    # A power such as 3/2 is kept exact. SymPy would be slow with 12837/10000, so that is a float.
    exponent = simple_or_float(given) if given.is_number else None
    if exponent is None or not (exponent == 0 or exponent >= 1):
        raise ValueError(
            f"The Tweedie power must be 0 or at least 1, not {power}. "
            f"For other powers use quasi(lambda mu: mu**{power})."
        )
    return Family(
        f"Tweedie (power = {float(exponent):g})",
        variance_formula=MU**exponent,
        loglik_formula=closed_form(MU**exponent, valid_mean=1),
        means=REAL if exponent == 0 else POSITIVE,
        link="log",
        reaches_edge=bool(exponent < 2),
    )


def quasi(variance: Formula, means: Interval | None = None) -> Family:
    """A family known only by its variance function.

    The default link is the identity, as in R. A model with an offset must name its link.

    Parameters
    ----------
    variance
        Applied to a SymPy symbol, gives V(mu).
    means
        The lowest and highest mean. By default, the stretch about 1/2 (or else the next one
        above) on which V is positive.

    Examples
    --------
    >>> import glmnotes as gn
    >>> gn.quasi(lambda mu: mu**2 * (1 - mu) ** 2).means
    (0.0, 1.0)
    """
    ends = None if means is None else (float(means[0]), float(means[1]))
    return _quasi(applied(variance, MU, "variance"), ends)


@lru_cache(CACHE_SIZE)
def _quasi(variance: sp.Expr, means: Interval | None) -> Family:
    name = f"quasi (V = {sp.sstr(variance, full_prec=False)})"
    # A wrong sign gets its own message. `valid_means` would only ask for a range.
    at_positive_means = variance.xreplace({MU: sp.Dummy(positive=True)})
    if means is None and at_positive_means.is_nonpositive:
        raise ValueError(f"The variance {variance} must be positive.")
    log_variance = sp.log(variance, evaluate=False)  # real just where the variance is positive
    means = means or valid_means(log_variance, "variance")
    if not (means[0] < means[1] and is_real_on(log_variance, means)):
        raise ValueError(f"The variance {variance} must be positive for means in {means}.")
    if variance.is_rational_function(MU):
        variance = sp.factor(variance)  # so that a factor which vanishes at an edge can cancel
    loglik = closed_form(variance, inside(means))
    # A constant variance is least squares, for which the identity is the canonical link.
    return Family(name, variance, loglik, means, "identity", link_is_arbitrary=variance.has(MU))


def from_cumulant(b: Formula, dispersion: float | None = None) -> Family:
    """The family with cumulant function b(theta). The default link is the canonical one.

    Its log-density is (y theta - b(theta)) / dispersion, plus a term free of theta.
    The dispersion is estimated unless it is given. Since b does not fix the density's
    constant, fits report no log-likelihood.

    >>> import glmnotes as gn
    >>> import sympy as sp
    >>> gn.from_cumulant(lambda theta: sp.log(1 + sp.exp(theta))).variance
    -mu*(mu - 1)
    """
    if dispersion is not None and not 0 < dispersion < sp.oo:
        raise ValueError(f"The dispersion must be a positive number, not {dispersion}.")
    theta = sp.Symbol("theta", real=True)
    cumulant = applied(b, theta, "cumulant function")
    # Solve mu = b'(theta) for theta. Taking mu as positive lets SymPy simplify roots and powers.
    mu = sp.Symbol("mu", positive=True)
    for solution in inverses(cumulant.diff(theta), theta, mu):
        variance = with_long_numbers_hidden(sp.simplify, 1 / solution.diff(mu))  # dmu / dtheta
        family = _with_canonical_link(
            cumulant.xreplace({theta: ETA}),
            g=solution.xreplace({mu: MU}),
            variance=variance.xreplace({mu: MU}),
        )
        if family is not None:
            return replace(family, name=f"cumulant {cumulant}", dispersion=dispersion)
    raise ValueError(
        f"Could not solve b'(theta) = mu for b = {cumulant}, which must be strictly convex. "
        "Give its variance function to quasi instead."
    )


def _with_canonical_link(cumulant: sp.Expr, g: sp.Expr, variance: sp.Expr) -> Family | None:
    """The family in which theta = eta = g(mu), or None if g is a false solution of b'(eta) = mu."""
    try:
        family = _quasi(variance, None)
        link = link_from_expressions(g, cumulant.diff(ETA), family.means)
    except ValueError:  # the variance is not positive, or b' is not the inverse of g
        return None
    # b' can be real where b is not: b = -log(-theta) has b' = -1 / theta for a positive theta too.
    cumulant_in_mu = cumulant.xreplace({ETA: g})
    if not all(isfinite(value_at(cumulant_in_mu, MU, mu)) for mu in inside(family.means, PROBES)):
        return None
    return replace(family, link=link, link_is_arbitrary=False)
