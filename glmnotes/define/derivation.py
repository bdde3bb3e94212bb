"""The score and the two informations of one observation, from a variance function and a link.

With mu' the slope of the mean in the linear predictor eta,

    score    = (y - mu) mu' / V(mu)
    observed = -d score / d eta
    expected = mu'**2 / V(mu).

Taken as they stand, these give 0 / 0 in floats when the mean is near an end of its range. So we
measure y and mu from the ends, and write mu' as a distance from an end times the slope of its
logarithm. The distances then cancel against V here, exactly, before anything becomes a float.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import isfinite

import sympy as sp

from .compiling import CACHE_SIZE
from .links import Link
from .solving import is_short
from .symbols import ETA, MU, Interval, Y, rational

# While factors cancel, these stand for mu - low and high - mu, and the slopes of their logarithms.
ABOVE, BELOW, LOG_ABOVE_SLOPE, LOG_BELOW_SLOPE = sp.symbols("above below a b", real=True)


@dataclass(frozen=True)
class Derivation:
    """Expressions in `Y` and `eta`, for one observation of weight and dispersion 1.

    If the link is scale * standard + shift, the symbol `eta` is the standard link's predictor.
    The slopes are still with respect to the link's own.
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
    canonical: bool  # is `observed` free of y, and so equal to `expected`?
    ends: tuple[sp.Expr, ...]  # the responses that remove a term from the formulas


@lru_cache(CACHE_SIZE)
def derive(variance: sp.Expr, loglik: sp.Expr | None, link: Link, means: Interval) -> Derivation:
    """Derive the formulas for means in a range that both the family and the link allow."""
    standard = link.standard or link
    # Told that eta is positive, SymPy reduces (eta**2)**(1/2) to eta.
    positive = all(branch.etas[0] >= 0 for branch in standard.branches_within(means))
    eta = sp.Symbol("eta", positive=True) if positive else ETA
    forms = _link_forms(standard, eta)
    mean = forms[MU]

    def slope(expression: sp.Expr) -> sp.Expr:
        return expression.diff(eta) / link.scale

    # With no finite end we measure from zero. With one we measure from that, whichever it is.
    ends = tuple(rational(end) for end in means if isfinite(end)) or (sp.S.Zero,)
    low = ends[0]
    forms[ABOVE] = (MU - low).xreplace(forms)
    forms[LOG_ABOVE_SLOPE] = slope(sp.log(MU - low).xreplace(forms))
    mean_slope = ABOVE * LOG_ABOVE_SLOPE

    # The score is y_above * raising - y_below * lowering. A response at an end removes one term,
    # which is the one that may be infinite when the mean is there too.
    if len(ends) == 1:
        # y - mu = (y - low) - (mu - low)
        V = _in_distances(variance, {ABOVE: low + ABOVE})
        y_above, y_below = Y - low, sp.S.One
        residual = Y - MU
        raising = mean_slope / V
        lowering = mean_slope * ABOVE / V
        expected = mean_slope**2 / V
    else:
        # y - mu = ((y - low) (high - mu) - (high - y) (mu - low)) / (high - low).
        # For the logit link and V = mu (1 - mu), raising is 1 - mu and lowering is mu.
        high = ends[1]
        forms[BELOW] = (high - MU).xreplace(forms)
        forms[LOG_BELOW_SLOPE] = slope(sp.log(high - MU).xreplace(forms))
        mean_slope_from_high = -BELOW * LOG_BELOW_SLOPE
        V = _in_distances(variance, {ABOVE: low + ABOVE, BELOW: high - BELOW})
        y_above, y_below = (Y - low) / (high - low), (high - Y) / (high - low)
        residual = y_above * BELOW - y_below * ABOVE
        raising = mean_slope * BELOW / V
        lowering = mean_slope_from_high * ABOVE / V
        expected = mean_slope * mean_slope_from_high / V
    raising, lowering, expected = (part.xreplace(forms) for part in (raising, lowering, expected))

    score = y_above * raising - y_below * lowering
    observed = y_below * _factored(slope(lowering)) - y_above * _factored(slope(raising))
    canonical = observed.diff(Y) == 0
    return Derivation(
        eta=eta,
        mean=mean,
        mean_slope=mean_slope.xreplace(forms),
        residual=residual.xreplace(forms),
        variance=V.xreplace(forms),
        loglik=None if loglik is None else loglik.xreplace(forms),
        score=score,
        observed=expected if canonical else observed,
        expected=expected,
        canonical=canonical,
        ends=ends,
    )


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


def _in_distances(variance: sp.Expr, means: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
    """Rewrite each part of V that is a multiple of a distance, given the mean in terms of each."""
    multiples = {}
    for part in variance.atoms(sp.Add) | {MU}:
        for distance, mean in means.items():
            rewritten = part.xreplace({MU: mean})
            if (rewritten / distance).is_number:
                multiples[part] = rewritten
    return variance.xreplace(multiples)


def _factored(derivative: sp.Expr) -> sp.Expr:
    """Factor a sum of ratios in eta and exp(eta), so that it cancels here and not in floats."""
    if not derivative.is_Add:
        return derivative
    powers = [power.exp for power in derivative.atoms(sp.Pow) if power.free_symbols]
    if not all(power.is_Integer for power in powers):
        return derivative
    for function in derivative.atoms(sp.Function):
        if not isinstance(function, sp.exp):
            return derivative
        rate, argument = function.exp.as_coeff_Mul()
        if not (is_short(rate) and argument.is_Symbol):
            return derivative
    return sp.factor(derivative)
