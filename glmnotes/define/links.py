"""Link functions: eta = g(mu), its inverse, and the range on which the two are valid."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from math import inf, isclose, isnan

import numpy as np
import sympy as sp

from . import special
from .compiling import CACHE_SIZE, compiled, value_at
from .ranges import PROBES, is_real_on, probes_between_corners, throughout, valid_means
from .rewriting import stabilised
from .solving import inverses, with_long_numbers_hidden
from .symbols import ETA, MU, POSITIVE, REAL, UNIT, Formula, Interval, applied, inside

# Two formulas are the same function if they agree this closely at every probe. It leaves room for
# powers that are floats, and for constants typed with a dozen digits.
SAME_FUNCTION = 1e-9
# `throughout` gives ten means to a decade, more than a comparison of two links needs. Taking one
# in this many leaves them ten decades apart.
THINNING = 100
# For a power k below this, mu**k is so near 1 that taking 1 from it loses over two digits.
BOX_COX_BELOW = 0.01
# A built-in link may be a multiple of a user's formula with no constant in sight. The logit is
# 2 atanh(2 mu - 1) and -log(1 / mu - 1), and the probit is sqrt(2) erfinv(2 mu - 1).
HIDDEN_FACTORS = 1, -1, 2, -2, sp.sqrt(2), -sp.sqrt(2)


@dataclass(frozen=True)
class Branch:
    """A stretch of linear predictors on which a link is continuous and monotone.

    `etas` is its lower and upper end. `means` is the mean at each of those, and so is in falling
    order for a falling link: 1 / mu takes the etas (0, inf) to the means (inf, 0).
    """

    etas: Interval
    means: Interval


@dataclass(frozen=True, repr=False)
class Link:
    """A link, as expressions in `MU` and `ETA`. Make your own with `link`.

    Attributes
    ----------
    predictor, mean
        g(mu), and its inverse as a function of eta.
    branches
        Most links have one. The inverse link has one on each side of its pole at eta = 0: first
        the positive predictors, and then the negative. A model picks one by the sign of eta.
    complement, log_mean, log_complement
        1 - mean, log(mean) and log(1 - mean), where the obvious form would lose digits in a tail.
    standard, scale, shift
        A link with constants, such as 2 log(mu) + 1, is kept as `scale * standard + shift`, and
        takes its accurate forms from `standard`, here the log link. Other links have no `standard`.
    """

    name: str
    predictor: sp.Expr
    mean: sp.Expr
    branches: tuple[Branch, ...]
    complement: sp.Expr | None = None
    log_mean: sp.Expr | None = None
    log_complement: sp.Expr | None = None
    standard: "Link | None" = None
    scale: sp.Expr = sp.S.One
    shift: sp.Expr = sp.S.Zero

    def branches_within(self, means: Interval) -> list[Branch]:
        """The parts of the branches whose means lie in a range."""
        parts = []
        for branch in self.branches:
            first, last = (min(max(mean, means[0]), means[1]) for mean in branch.means)
            if first == last:
                continue
            low, high = branch.etas
            if first != branch.means[0]:
                low = value_at(self.predictor, MU, first)
            if last != branch.means[1]:
                high = value_at(self.predictor, MU, last)
            parts.append(Branch((float(low), float(high)), (float(first), float(last))))
        return parts

    def __repr__(self) -> str:
        return f"<{self.name} link>"


def _symmetric(name: str, quantile: sp.Expr, cdf: Formula, log_cdf: Formula) -> Link:
    """The link of a distribution that is symmetric about zero, so that 1 - F(eta) = F(-eta)."""
    return Link(
        name,
        predictor=quantile,
        mean=cdf(ETA),
        branches=(Branch(REAL, UNIT),),
        complement=cdf(-ETA),
        log_mean=log_cdf(ETA),
        log_complement=log_cdf(-ETA),
    )


@cache
def known_links() -> dict[str, Link]:
    """The built-in links by name, built on first use so that importing does no algebra."""
    above_pole = Branch(etas=POSITIVE, means=(inf, 0))
    below_pole = Branch(etas=(-inf, 0), means=(0, -inf))
    links = [
        Link("identity", predictor=MU, mean=ETA, branches=(Branch(REAL, REAL),)),
        Link(
            "log",
            predictor=sp.log(MU),
            mean=sp.exp(ETA),
            branches=(Branch(REAL, POSITIVE),),
            complement=-special.exp_minus_1(ETA),
            log_complement=special.log_1_minus_exp(ETA),
        ),
        _symmetric("logit", sp.log(MU / (1 - MU)), special.expit, special.log_expit),
        _symmetric(
            "probit", special.normal_quantile(MU), special.normal_cdf, special.log_normal_cdf
        ),
        Link(
            "cloglog",
            predictor=sp.log(-special.log_1_plus(-MU)),
            mean=-special.exp_minus_1(-sp.exp(ETA)),
            branches=(Branch(REAL, UNIT),),
            complement=sp.exp(-sp.exp(ETA)),
            log_mean=special.log_gumbel_cdf(ETA),
            log_complement=-sp.exp(ETA),
        ),
        _symmetric(
            "cauchit",
            -1 / sp.tan(sp.pi * MU),
            special.cauchy_cdf,
            lambda x: sp.log(special.cauchy_cdf(x)),
        ),
        Link("inverse", predictor=1 / MU, mean=1 / ETA, branches=(above_pole, below_pole)),
        Link("inverse_squared", predictor=MU**-2, mean=1 / sp.sqrt(ETA), branches=(above_pole,)),
        Link("sqrt", predictor=sp.sqrt(MU), mean=ETA**2, branches=(Branch(POSITIVE, POSITIVE),)),
    ]
    return {link.name: link for link in links}


def link(g: Formula, inverse: Formula | None = None, means: Interval | None = None) -> Link:
    """Make a link from a function of the mean.

    Parameters
    ----------
    g
        Applied to a SymPy symbol, gives the linear predictor.
    inverse, means
        The mean as a function of the linear predictor, and the lowest and highest mean.
        Give them where SymPy cannot work them out, or to allow fewer means than g does.

    Examples
    --------
    >>> import glmnotes as gn
    >>> import sympy as sp
    >>> gn.link(lambda mu: -sp.log(-sp.log(mu))).mean
    exp(-exp(-eta))
    """
    mean = None if inverse is None else applied(inverse, ETA, "inverse")
    ends = None if means is None else (float(means[0]), float(means[1]))
    return link_from_expressions(applied(g, MU, "link"), mean, ends)


@lru_cache(CACHE_SIZE)
def link_from_expressions(
    g: sp.Expr, inverse: sp.Expr | None, given_means: Interval | None
) -> Link:
    """The link g. Its inverse and its range of means are worked out if they are None."""
    if not g.has(MU):
        raise ValueError(f"The link {g} does not change with the mean.")
    _, bare, _ = _split_constants(g)
    means = given_means or valid_means(bare, "link")
    low, high = means
    if given_means is not None and not (low < high and is_real_on(bare, means)):
        raise ValueError(f"The link {g} is not defined for all means from {low} to {high}.")

    if inverse is None or _is_inverse(inverse, g, means):
        # Forms that were written to be accurate come before any that SymPy finds.
        found = (
            _as_box_cox(g, means)
            or _as_built_in(g, means, restrict=given_means is not None)
            or _as_new_link(g, inverse, means)
        )
        if found:
            return found
    if given_means is None and low < 0 < high:  # mu**2, say, is a link for positive means only
        return link_from_expressions(g, inverse, (0.0, high))
    fault = "Found no inverse" if inverse is None else f"{inverse} is not the inverse"
    raise ValueError(
        f"{fault} of the link {g} for means from {low} to {high}. "
        "A link must be monotone: use link(g, inverse, means) to say how and where."
    )


def _split_constants(g: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """Write g as scale * bare + shift. For 2 log(mu) + 1, the three are 2, log(mu) and 1.

    Links that differ only in the constants can then share their accurate forms.
    """
    shift, varying = g.as_independent(MU, as_Add=True)
    scale, bare = sp.factor_terms(varying).as_independent(MU, as_Add=False)
    return scale, bare, shift


def _as_box_cox(g: sp.Expr, means: Interval) -> Link | None:
    """The link g, if it is a small power of the mean with a shift that could cancel it."""
    scale, bare, shift = _split_constants(g)
    base, power = bare.as_base_exp()
    is_small_power = base == MU and power.is_number and abs(power) < BOX_COX_BELOW
    if not is_small_power or shift == 0:
        return None
    # mu**power = power * box_cox + 1, so g = (scale * power) * box_cox + (scale + shift).
    return _rescaled(_box_cox(power, means), g, scale * power, scale + shift)


def _as_built_in(g: sp.Expr, means: Interval, restrict: bool) -> Link | None:
    """The link g, if on these means it is a built-in one with constants.

    Without `restrict` it keeps the built-in link's whole range, so 1 / mu keeps both branches.
    """
    scale, bare, shift = _split_constants(g)
    for factor in HIDDEN_FACTORS:
        if known := _known_link(factor * bare, means):
            if restrict:
                known = _restricted(known, means)
            return _rescaled(known, g, scale / factor, shift)
    return None


def _as_new_link(g: sp.Expr, inverse: sp.Expr | None, means: Interval) -> Link | None:
    """The link g, if its inverse is given or SymPy can find it."""
    scale, bare, shift = _split_constants(g)
    if inverse is None:
        candidates: Iterable[sp.Expr] = inverses(bare, MU, ETA)
    else:  # the given inverse undoes g, and this one undoes `bare`
        candidates = [inverse.xreplace({ETA: scale * ETA + shift})]
    for candidate in candidates:
        if _is_inverse(candidate, bare, means):
            return _rescaled(_new_link(bare, candidate, means), g, scale, shift)
    return None


def _restricted(known: Link, means: Interval) -> Link:
    """A built-in link for these means only. If that leaves some out, it is another link."""
    branches = tuple(known.branches_within(means))
    if branches == known.branches:
        return known
    return replace(known, name=_name(known.predictor), branches=branches)


def _known_link(g: sp.Expr, means: Interval) -> Link | None:
    """The built-in link that equals g, if any: it has forms that are safe in the tails."""
    probes = probes_between_corners(g, means)
    if means[1] - means[0] == inf:
        # log(mu / (1 + mu / 1e11)) is the log link to ten digits, until the mean is large.
        probes += throughout(means)[::THINNING].tolist()
    for known in known_links().values():
        low, high = sorted(known.branches[0].means)
        if low <= means[0] and means[1] <= high and _agree(known.predictor, g, probes):
            return known
    return None


def _is_inverse(inverse: sp.Expr, g: sp.Expr, means: Interval) -> bool:
    """Does inverse(g(mu)) give back mu, on this range?"""
    return _agree(inverse.xreplace({ETA: g}), MU, probes_between_corners(g, means))


def _agree(first: sp.Expr, second: sp.Expr, probes: list[float]) -> bool:
    """Are two expressions equal at each of these means?"""
    return all(
        isclose(value_at(first, MU, mu), value_at(second, MU, mu), rel_tol=SAME_FUNCTION)
        for mu in probes
    )


def _new_link(g: sp.Expr, inverse: sp.Expr, means: Interval) -> Link:
    """A link that is not built in, with the most accurate form of 1 - mean that we can find."""
    branch = _branch_of(g, means)
    _require_no_pole(g, branch, means)
    mean = stabilised(inverse)
    new = Link(_name(g), stabilised(g), mean, (branch,))

    if isinstance(mean, sp.exp) and means[1] <= 1:
        # The mean is exp(-t) with t > 0, as for the link -log(-log(mu)), where t = exp(-eta).
        # log_gumbel_cdf(log(t)) is log(1 - exp(-t)), in a form that is safe when t underflows.
        t = -mean.args[0]
        complement = -special.exp_minus_1(-t)
        return replace(new, complement=complement, log_complement=special.log_gumbel_cdf(sp.log(t)))
    # Over a common denominator, the 1 often cancels exactly.
    return replace(new, complement=sp.together(1 - stabilised(inverse, upper_tail=True)))


def _require_no_pole(g: sp.Expr, branch: Branch, means: Interval) -> None:
    """Refuse a range with a pole inside it.

    g is already known to be one-to-one. With no pole it is then monotone, and stays between its
    values at the ends. With a pole it is never between them: for means from -1 to 1, 1 / mu is
    always below -1 or above 1. So one probe that is between shows that there is no pole.
    """
    first, last = branch.etas
    is_between = [first <= value_at(g, MU, mu) <= last for mu in inside(means, PROBES)]
    if not any(is_between):
        raise ValueError(
            f"The link {g} is not monotone for means from {means[0]} to {means[1]}. "
            "Give means=(low, high) on one side of its pole."
        )


def _box_cox(power: sp.Expr, means: Interval) -> Link:
    """The link (mu**power - 1) / power, in forms that stay accurate for a power near 0."""
    g = special.exp_minus_1(power * sp.log(MU)) / power
    log_mean = special.log_1_plus(power * ETA) / power
    name = _name(special.elementary(g))
    return Link(name, g, sp.exp(log_mean), (_branch_of(g, means),), log_mean=log_mean)


def _branch_of(g: sp.Expr, means: Interval) -> Branch:
    """The branch on which the link g has these means."""
    etas = _limit(g, means[0], "+"), _limit(g, means[1], "-")
    return _branch(etas, means)


@np.errstate(all="ignore")
def _limit(g: sp.Expr, end: float, side: str) -> float:
    """The linear predictor at an end of the range of means."""
    eta = float(compiled((MU,), g)(np.float64(end)))
    if isnan(eta):  # such as inf / inf
        return float(with_long_numbers_hidden(lambda f: sp.limit(f, MU, end, side), g))
    return eta


def _branch(etas: Interval, means: Interval) -> Branch:
    """The branch with these ends, in either order."""
    return Branch(etas, means) if etas[0] < etas[1] else Branch(etas[::-1], means[::-1])


def _rescaled(standard: Link, g: sp.Expr, scale: sp.Expr, shift: sp.Expr) -> Link:
    """The link g, which is scale * standard + shift."""
    if (scale, shift) == (1, 0):
        return standard
    # Two branches are told apart by the sign of eta, which needs the pole between them to be at
    # zero. A shift moves the pole, so a shifted link keeps only the first branch.
    kept = standard.branches if shift == 0 else standard.branches[:1]
    branches = []
    for branch in kept:
        first, last = (float(scale) * eta + float(shift) for eta in branch.etas)
        branches.append(_branch((first, last), branch.means))
    branches.sort(key=lambda branch: branch.etas, reverse=True)  # positive predictors first
    # This mean is only shown and inspected. Fits work from `standard`, in its accurate form.
    mean = special.elementary(standard.mean).xreplace({ETA: (ETA - shift) / scale})
    predictor = scale * standard.predictor + shift
    return Link(
        _name(g), predictor, mean, tuple(branches), standard=standard, scale=scale, shift=shift
    )


def _name(g: sp.Expr) -> str:
    return str(sp.sstr(g, full_prec=False))
