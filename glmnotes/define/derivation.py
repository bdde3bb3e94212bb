"""The score and the two weights of one observation, from a variance function and a link.

    score    = A (y - mu),        with A = mu' / V(mu)
    expected = W = A mu'
    observed = W - A' (y - mu),   which is minus the slope of the score.

A prime is a slope in the linear predictor eta. Taken as they stand, these give 0 / 0 in floats
when the mean is near an end of its range, `low` or `high`. So we write both mu' and V in terms of
the mean's distance from that end:

    mu' = (mu - low) * the slope of log(mu - low).

The distance then cancels here, exactly, before anything becomes a float. For the Poisson family
with the log link, mu' = mu * 1 and V = mu, which leaves A = 1.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import isfinite
from typing import NamedTuple

import sympy as sp

from .compiling import CACHE_SIZE
from .families import Family
from .links import Link
from .solving import is_short
from .symbols import ETA, MU, Interval, Y, rational

# The distances of the mean from the ends, and the slopes of their logarithms. Each is a symbol of
# its own until it has had the chance to cancel.
MU_MINUS_LOW, LOG_SLOPE_LOW = sp.symbols("mu_minus_low log_slope_low", real=True)
HIGH_MINUS_MU, LOG_SLOPE_HIGH = sp.symbols("high_minus_mu log_slope_high", real=True)


@dataclass(frozen=True)
class Derivation:
    """Expressions in `Y` and `eta`, for one observation of weight and dispersion 1.

    Attributes
    ----------
    eta
        The symbol for the linear predictor. A link with constants, such as 2 log(mu) + 1, is
        derived from its `standard` link, and the symbol then stands for that one's predictor,
        log(mu). Slopes are still with respect to the model's predictor, 2 log(mu) + 1.
    mean, mean_slope, residual, variance
        mu, mu', y - mu and V(mu).
    loglik
        The log-likelihood, or None if it has no closed form.
    score, observed, expected
        As at the top of this file.
    canonical
        Is A constant, so that `observed` equals `expected`?
    ends
        The finite ends of the range of means, or else zero. The formulas have factors such as
        y - end, so a response at an end removes a term that may be infinite there.
    """

    eta: sp.Symbol
    mean: sp.Expr
    mean_slope: sp.Expr
    residual: sp.Expr
    variance: sp.Expr
    loglik: sp.Expr | None
    score: sp.Expr
    observed: sp.Expr
    expected: sp.Expr
    canonical: bool
    ends: tuple[sp.Expr, ...]


class _Parts(NamedTuple):
    """The formulas whose safe form depends on the ends of the range. See `Derivation`."""

    mean_slope: sp.Expr
    residual: sp.Expr
    variance: sp.Expr
    score: sp.Expr
    observed: sp.Expr
    expected: sp.Expr


@dataclass(frozen=True)
class _InEta:
    """A table of substitutions that turns a formula in mu into one in eta."""

    eta: sp.Symbol
    scale: sp.Expr  # the model's predictor is scale * eta + shift
    forms: dict[sp.Expr, sp.Expr]  # mu, log(mu) and so on, each as an expression in eta

    def __call__(self, formula: sp.Expr) -> sp.Expr:
        """Substitute. Larger parts match first, so log(mu) takes its own form and not mu's."""
        return formula.xreplace(self.forms)

    def slope(self, formula: sp.Expr) -> sp.Expr:
        """The derivative in the model's predictor, by the chain rule."""
        return self(formula).diff(self.eta) / self.scale

    def with_distance(self, symbol: sp.Symbol, log_slope: sp.Symbol, distance: sp.Expr) -> "_InEta":
        """The same, knowing also the symbols for a distance and for the slope of its logarithm."""
        more = {symbol: self(distance), log_slope: self.slope(sp.log(distance))}
        return _InEta(self.eta, self.scale, self.forms | more)


@lru_cache(CACHE_SIZE)
def derive(
    variance: sp.Expr, loglik: sp.Expr | None, link: Link, means: Interval, known_canonical: bool
) -> Derivation:
    """Derive the formulas for means in a range that both the family and the link allow.

    It takes a family's two formulas and not the family, so that negative binomials of every shape
    share one cached result. `known_canonical` is the answer of `cancels_to_canonical`.
    """
    standard = link.standard or link
    # Told that eta is positive, SymPy reduces (eta**2)**(1/2) to eta.
    positive = all(branch.etas[0] >= 0 for branch in standard.branches_within(means))
    eta = sp.Symbol("eta", positive=True) if positive else ETA
    in_eta = _InEta(eta, link.scale, _link_forms(standard, eta))

    # With no finite end, distances are measured from zero.
    ends = tuple(rational(end) for end in means if isfinite(end)) or (sp.S.Zero,)
    if len(ends) == 1:
        parts = _from_one_end(variance, in_eta, ends[0])
    else:
        parts = _between_two_ends(variance, in_eta, ends[0], ends[1])

    # The derivative of the observed weight in y is -A'.
    canonical = known_canonical or parts.observed.diff(Y) == 0
    if canonical:
        parts = parts._replace(observed=parts.expected)
    return Derivation(
        eta=eta,
        mean=in_eta(MU),
        loglik=None if loglik is None else in_eta(loglik),
        canonical=canonical,
        ends=ends,
        **parts._asdict(),
    )


def _from_one_end(variance: sp.Expr, in_eta: _InEta, low: sp.Expr) -> _Parts:
    """The formulas for a range with one end, such as the Poisson's.

    Split the score as A (y - low) - A (mu - low). A may be infinite when the mean is at the end,
    but if the response is there too, its term drops out.

    `low` may also be an upper end, or zero for a range with no end, such as the normal's. Then
    mu - low can be negative. That does no harm, since its logarithm is only ever differentiated.
    """
    in_eta = in_eta.with_distance(MU_MINUS_LOW, LOG_SLOPE_LOW, MU - low)
    V = _in_distances(variance, {MU_MINUS_LOW: MU - low})
    mean_slope = MU_MINUS_LOW * LOG_SLOPE_LOW
    A = mean_slope / V
    W = A * mean_slope

    score = (Y - low) * in_eta(A) - in_eta(A * MU_MINUS_LOW)
    # The observed weight is minus the slope of that score, term by term.
    slope_of_A = _factored(in_eta.slope(A))
    slope_of_second_term = _factored(in_eta.slope(A * MU_MINUS_LOW))
    return _Parts(
        mean_slope=in_eta(mean_slope),
        residual=in_eta(Y - MU),
        variance=in_eta(V),
        score=score,
        observed=slope_of_second_term - (Y - low) * slope_of_A,
        expected=in_eta(W),
    )


def _between_two_ends(variance: sp.Expr, in_eta: _InEta, low: sp.Expr, high: sp.Expr) -> _Parts:
    """The formulas for a range such as the binomial's.

    Take y as a share of successes, at `high`, and a share of failures, at `low`. Each success adds
    A (high - mu) to the score, and each failure takes away A (mu - low). For the logit link these
    are 1 - mu and mu. A response at an end drops the term that may be infinite there.
    """
    in_eta = in_eta.with_distance(MU_MINUS_LOW, LOG_SLOPE_LOW, MU - low)
    in_eta = in_eta.with_distance(HIGH_MINUS_MU, LOG_SLOPE_HIGH, high - MU)
    V = _in_distances(variance, {MU_MINUS_LOW: MU - low, HIGH_MINUS_MU: high - MU})
    # V may vanish at both ends, so mu' is written in two equal ways, one to cancel each.
    mean_slope_low = MU_MINUS_LOW * LOG_SLOPE_LOW
    mean_slope_high = -HIGH_MINUS_MU * LOG_SLOPE_HIGH
    W = mean_slope_low * mean_slope_high / V

    successes, failures = (Y - low) / (high - low), (high - Y) / (high - low)
    per_success = in_eta(mean_slope_low * HIGH_MINUS_MU / V)  # A (high - mu)
    per_failure = in_eta(mean_slope_high * MU_MINUS_LOW / V)  # A (mu - low)
    return _Parts(
        mean_slope=in_eta(mean_slope_low),
        residual=in_eta(successes * HIGH_MINUS_MU - failures * MU_MINUS_LOW),
        variance=in_eta(V),
        score=successes * per_success - failures * per_failure,
        # Minus the slope of the score, term by term. Multiplied out, it is W - A' (y - mu).
        observed=failures * _factored(in_eta.slope(per_failure))
        - successes * _factored(in_eta.slope(per_success)),
        expected=in_eta(W),
    )


def cancels_to_canonical(family: Family, link: Link) -> bool:
    """Is 1 / A, which is g'(mu) V(mu), a ratio of polynomials that cancels to a constant?

    This finds the canonical links that `derive` misses, and so spares a fit from computing J and I
    separately. `derive` does no cancelling of polynomials, and keeps a parameter of V as a symbol,
    although log(mu / (mu + 2)) is canonical just when the negative binomial's shape is 2.
    """
    numerator = _numerator_of_derivative(family.variance_formula, link)
    return numerator is not None and numerator.xreplace(dict(family.parameters)) == 0


@lru_cache(CACHE_SIZE)
def _numerator_of_derivative(variance: sp.Expr, link: Link) -> sp.Expr | None:
    """The numerator of the derivative of g'(mu) V(mu), or None if that is no ratio of polynomials.

    It is multiplied out, so if the parameters' values make it zero, it becomes plainly 0.
    """
    product = link.predictor.diff(MU) * variance
    if not product.is_rational_function(MU):
        return None
    numerator, _ = product.diff(MU).as_numer_denom()
    return sp.expand(numerator)


def _link_forms(link: Link, eta: sp.Symbol) -> dict[sp.Expr, sp.Expr]:
    """The mean, its complement and their logarithms, each in the link's most accurate form."""
    complement = link.complement or 1 - link.mean
    forms = {
        MU: link.mean,
        1 - MU: complement,
        sp.log(MU): link.log_mean or sp.log(link.mean),
        sp.log(1 - MU): link.log_complement or sp.log(complement),
    }
    return {part: form.xreplace({ETA: eta}) for part, form in forms.items()}


def _in_distances(variance: sp.Expr, distances: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
    """Write each factor of V that is a multiple of a distance with that distance's symbol.

    Between 0 and 1, mu (2 - 2 mu) becomes 2 * MU_MINUS_LOW * HIGH_MINUS_MU.
    """
    variance = _with_lowest_power_outside(variance)
    multiples = {}
    for part in variance.atoms(sp.Add) | {MU}:
        for symbol, distance in distances.items():
            multiple = part.diff(MU) / distance.diff(MU)  # if there is one, the slopes give it
            if multiple.is_number and part - multiple * distance == 0:
                multiples[part] = multiple * symbol
    return variance.xreplace(multiples)


def _with_lowest_power_outside(variance: sp.Expr) -> sp.Expr:
    """Write mu + mu**1.5 as mu (1 + mu**0.5), so that what vanishes at zero is a factor."""
    terms = sp.Add.make_args(variance)
    powers = [term.as_coeff_exponent(MU)[1] for term in terms]
    if not all(power.is_number for power in powers):
        return variance
    lowest = MU ** min(powers)
    return lowest * sp.Add(*(term / lowest for term in terms))


def _factored(derivative: sp.Expr) -> sp.Expr:
    """Factor a sum where that is quick, so that its terms cancel here and not in floats."""
    if derivative.is_Add and _is_quick_to_factor(derivative):
        return sp.factor(derivative)
    return derivative


def _is_quick_to_factor(formula: sp.Expr) -> bool:
    """Is this a ratio of polynomials in eta and in exponentials such as exp(2 eta)?

    SymPy would gain nothing on roots and other functions, and could take minutes over
    exp(0.2837 eta).
    """
    exponents = [power.exp for power in formula.atoms(sp.Pow) if power.free_symbols]
    if not all(exponent.is_Integer for exponent in exponents):
        return False
    return all(_is_short_exponential(function) for function in formula.atoms(sp.Function))


def _is_short_exponential(function: sp.Function) -> bool:
    """Is this exp(rate * eta), with a rate that is a short fraction?"""
    if not isinstance(function, sp.exp):
        return False
    rate, variable = function.args[0].as_coeff_Mul()
    return is_short(rate) and bool(variable.is_Symbol)
