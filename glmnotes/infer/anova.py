"""Tests between nested fits: likelihood ratio, F and score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.linalg import norm

from ..define.symbols import choose
from ..display import Shown, Table, written
from ..model.blocks import quietly
from ..model.curvature import Curvature
from ..model.model import Model
from ..search.maximum import NoMaximum
from ..search.rank import ALIASED
from .fit import Fit
from .likelihood import deviance_error, relative_deviance
from .prediction import means
from .span import Span

# A vector is outside a span if its residual has this share of its length. The normal equations are
# good to 1e-8 there, while one wrong row in a million leaves about 1e-3.
OUTSIDE_SPAN = 1e-6
# One random vector can nearly miss a direction by chance, but three will not.
PROBES = 3

ROUGH_GUIDE = "One of the fits has no interior maximum, so this p-value is only a rough guide."


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    """A test of a smaller model against a larger. Make one with `anova`.

    Attributes
    ----------
    test
        "likelihood ratio", "F" or "score".
    deviance
        The fall in deviance; where a shape was estimated, twice the rise in log-likelihood.
    df
        How many more parameters the larger model has.
    statistic, p_value
        The test statistic, and the chance of one so large if the smaller model is true.
    regular
        Whether the maxima that the test relies on are interior.
    poisson_limit
        Whether the test is of Poisson against negative binomial, on the boundary of the shape.
    """

    test: str
    deviance: float
    df: int
    statistic: float
    p_value: float
    regular: bool
    poisson_limit: bool = False
    estimated_shape: bool = False  # then the two printed deviances are on different scales

    def _parts(self) -> Sequence[str | Table]:
        row = [self.test, self.deviance, self.df, self.statistic, self.p_value]
        gain = "twice the gain" if self.estimated_shape else "fall in deviance"
        parts: list[str | Table] = [Table(["test", gain, "df", "statistic", "p"], [row])]
        if self.poisson_limit:
            parts.append(
                "The Poisson model is on the boundary of the shape's range, so p is the average of "
                f"the chi-squared tails on {self.df - 1} and {self.df} degrees of freedom."
            )
        if not self.regular:
            parts.append(ROUGH_GUIDE)
        return parts


@quietly
def anova(smaller: Fit, larger: Fit, test: str = "likelihood ratio") -> Comparison:
    """Test nested fits. The result has `test`, `deviance` (its fall), `df`, `statistic`, `p_value`.

    The "likelihood ratio" test is by chi-squared if the dispersion is known, and otherwise by F.
    The "score" statistic is U' inverse(I) U for the larger model, at the smaller one's estimates
    and dispersion, and is referred to chi-squared.

    If the larger fit estimates a negative binomial shape, the smaller may estimate its own, have
    a given shape, or be a Poisson fit. In the last two cases the columns may be the same.

    >>> import glmnotes as gn
    >>> quine = gn.datasets.load("quine")
    >>> fits = [
    ...     gn.GLM.from_formula(formula, quine, gn.negative_binomial()).fit()
    ...     for formula in ("Days ~ Eth", "Days ~ Eth + Age")
    ... ]
    >>> gn.anova(*fits)
    test              twice the gain  df  statistic        p
    likelihood ratio           10.83   3      10.83  0.01267
    """
    if not (isinstance(smaller, Fit) and isinstance(larger, Fit)):
        raise ValueError("anova takes two fits from GLM.fit. For Firth's fit, use its p_values().")
    if isinstance(test, Fit):
        raise ValueError("anova compares two fits at a time. Call it once for each pair.")
    by_score = choose(test, {"likelihood ratio": False, "score": True}, "test")
    frees_shape = larger.model.family.estimates_shape and not smaller.model.family.estimates_shape
    poisson_limit = frees_shape and smaller.model.family.shape == np.inf
    df = larger.rank - smaller.rank + int(frees_shape)
    _check_comparable(smaller, larger)
    if df < 1 or not _is_nested(smaller.core, larger.core):
        raise ValueError("The first model must be nested in the second, with fewer coefficients.")
    fall = _fall_in_deviance(smaller, larger)

    if by_score:
        name, statistic = "score", 0.0
        if larger.rank > smaller.rank:
            statistic += _score_for_coefficients(smaller, larger)
        if frees_shape:  # the shape is orthogonal to the coefficients, so the statistics add
            statistic += _score_for_overdispersion(smaller)
        p_value = _chi_squared_tail(statistic, df, poisson_limit)
    elif larger.model.family.dispersion is None:
        name, statistic = "F", float(np.divide(fall, larger.dispersion)) / df
        p_value = float(scipy.special.fdtrc(df, larger.df_residual, statistic))
    else:
        name, statistic = "likelihood ratio", fall / larger.dispersion
        p_value = _chi_squared_tail(statistic, df, poisson_limit)

    relied_on = [smaller] if by_score else [smaller, larger]
    regular = all(fit.verdict == "interior" for fit in relied_on)
    estimated_shape = larger.model.family.estimates_shape
    return Comparison(name, fall, df, statistic, p_value, regular, poisson_limit, estimated_shape)


def _check_comparable(smaller: Fit, larger: Fit) -> None:
    a, b = smaller.model, larger.model
    if a.family.estimates_shape and not b.family.estimates_shape:
        raise ValueError(
            "The fit with the estimated shape is the larger one, and must come second."
        )
    # A family with an estimated shape contains every negative binomial family, and Poisson's.
    is_special_case = b.family.estimates_shape and a.family.shape is not None
    same_family = a.family == b.family or is_special_case
    if not same_family or a.link != b.link:
        raise ValueError("The two fits must have the same family and link.")
    same_y = np.array_equal(smaller.core.y, larger.core.y)
    if not (same_y and np.array_equal(smaller.core.weights, larger.core.weights)):
        raise ValueError(
            "The two fits must have the same responses and weights, in the same order. If a "
            "missing value dropped rows from one, drop those rows from the data first."
        )


def _is_nested(smaller: Model, larger: Model) -> bool:
    """Does the larger design span the smaller one, and the difference between their offsets?

    A random vector in the smaller span has a part in every direction, so a few stand for all.
    """
    inner, outer = Span(smaller.X), Span(larger.X)
    draws = np.random.default_rng(0).normal(size=(PROBES, inner.X.shape[1]))
    whitening = inner.gram.inverse_root()  # makes the columns orthonormal, so none is drowned out
    for draw in draws:
        probe = inner.X @ (whitening @ draw)
        if norm(outer.residual(probe)) > OUTSIDE_SPAN * norm(probe):
            return False
    shift = smaller.offset - larger.offset
    rounding = ALIASED * norm(smaller.offset)
    return bool(norm(outer.residual(shift)) <= OUTSIDE_SPAN * norm(shift) + rounding)


def _fall_in_deviance(smaller: Fit, larger: Fit) -> float:
    """Twice the gain in log-likelihood at dispersion 1. A true maximum cannot make it negative."""
    if larger.shape == smaller.shape == np.inf and larger.rank == smaller.rank:
        return 0.0  # the same Poisson fit twice; on that boundary, rounding would halve the p-value
    if larger.model.family.estimates_shape:  # deviances of different shapes are not comparable
        assert larger.loglik is not None and smaller.loglik is not None, "both have the same counts"
        fall = 2 * (larger.loglik - smaller.loglik)
    else:
        before, after = (relative_deviance(fit.core, fit.maximum) for fit in (smaller, larger))
        fall = before - after
    if fall < -(deviance_error(smaller.maximum) + deviance_error(larger.maximum)):
        raise NoMaximum(
            f"The larger model fits worse than its submodel, by {written(-fall)} in deviance. Its "
            "likelihood has several local maxima and the search missed the highest, so neither "
            "this test nor that fit can be trusted. Try another link or variance function."
        )
    return max(fall, 0.0)


def _score_for_coefficients(smaller: Fit, larger: Fit) -> float:
    """Rao's statistic, U' inverse(I) U."""
    if smaller.maximum.point.on_edge:  # as it can be beside a ray, too
        raise ValueError(
            "The smaller fit has a mean on the edge of its range, where the score is not zero and "
            "the information can be infinite. Use the likelihood ratio test."
        )
    # A separated row has no score and no information, so only the finite rows take part.
    point, X = smaller.maximum.point, larger.core.X
    if smaller.verdict == "infinite":
        X = X.rows(np.isfinite(smaller.maximum.eta))
    X = Span(X).X
    score = X.T @ point.row_scores
    information = Curvature(X.gram(point.expected_weights))
    return float(np.divide(score @ information.solve_regularised(score), smaller.dispersion))


def _score_for_overdispersion(poisson: Fit) -> float:
    """The squared score statistic for 1 / theta at zero, or zero if the score points outward.

    It is that of Dean and Lawless (1989), Journal of the American Statistical Association 84,
    467-472, without their correction for leverage.
    """
    if poisson.model.family.shape != np.inf:
        raise ValueError(
            "To test a given shape against an estimated one, use the likelihood ratio."
        )
    y, weights = poisson.core.y, poisson.core.weights
    mean = means(poisson.core, poisson.maximum.eta)
    score = weights @ ((y - mean) ** 2 - y) / 2
    information = weights @ mean**2 / 2
    return float(score**2 / information) if score > 0 else 0.0


def _chi_squared_tail(statistic: float, df: int, on_boundary: bool) -> float:
    """The p-value. A parameter whose true value is on a boundary is estimated there half the time.

    It then adds no degree of freedom (Self and Liang, 1987, Journal of the American Statistical
    Association 82, 605-610).
    """
    tail = float(scipy.special.chdtrc(df, statistic))
    if not on_boundary:
        return tail
    if df == 1:  # chi-squared on no degrees of freedom is always zero
        return tail / 2 if statistic > 0 else 1.0
    return (tail + float(scipy.special.chdtrc(df - 1, statistic))) / 2
