"""A fit in words: what is unusual about it, and how it was found."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..define.symbols import UNIT, Array
from ..display import counted, listed, written
from ..fit.directions import scoring
from ..fit.loop import climb
from ..fit.steps import full_step
from ..model.point import valid_point
from ..search.maximum import Maximum
from ..search.rank import aliased_columns
from ..search.starts import Guess

if TYPE_CHECKING:
    from ..glm import GLM

# Plain IRLS gets twenty times the steps that R allows it. R stops when the deviance changes by 1e-8
# of itself; this tolerance is for the loop's own rule, the slope over the log-likelihood's scale.
IRLS_STEPS, IRLS_TOLERANCE = 500, 1e-10
# It has succeeded if it ends this near in height, as a share of the log-likelihood's scale. That is
# looser than the search's own test of equal heights, since its tolerance is looser too.
SAME_MAXIMUM = 1e-6
# With more free directions than this, finding every coefficient's limit can take seconds, and the
# list would be too long to read. A warning then names none, and they are found when asked for.
MOST_DIRECTIONS_NAMED = 50

INTERIOR = (
    "The maximum is interior: the score is zero and the observed information is positive definite."
)
POISSON_LIMIT = (
    "The counts are not overdispersed: the likelihood keeps rising as the shape grows, so this is "
    "the Poisson fit, with its verdict. For counts that vary less than Poisson's, use "
    'family="quasipoisson".'
)


def title(model: "GLM") -> str:
    """The formula, family, link and size of a model."""
    rows = counted(len(model.core.y), "row")
    text = f"{model.family.name} family, {model.link.name} link, {rows}."
    if model.recipe:
        text = f"{model.recipe.text}: {text}"
    if model.success is not None:
        text += f" Success is {model.success!r}."
    return text


def aliasing_caution(model: "GLM", aliased: Array) -> str:
    """Name the columns that were dropped."""
    dropped = listed(np.array(model.columns)[aliased])
    return f"Aliased with earlier columns, and so dropped: {dropped}."


def separation_caution(model: "GLM", maximum: Maximum, coef: Array | None) -> str:
    """Say that there is no finite maximum and what becomes of `coef`, if it is given."""
    cause = "separation" if model.family.means == UNIT else "a cell of zeros, say"
    opening = f"No finite maximum exists ({cause}): the likelihood keeps rising along a ray"
    effect = f"that takes {counted(np.isinf(maximum.eta).sum(), 'row')} to the edge of the range."
    if coef is None:
        return f"{opening} {effect} Many coefficients are infinite or undetermined."
    names = np.array(model.columns)
    infinite = [f"{names[j]} → {coef[j]:+}" for j in np.flatnonzero(np.isinf(coef))]
    text = f"{opening}, {listed(infinite)}, {effect}" if infinite else f"{opening} {effect}"
    undetermined = np.isnan(coef) & ~aliased_columns(maximum.null)
    if undetermined.any():
        text += f" The data then say nothing about {listed(names[undetermined])}."
    return text


def boundary_caution(rows: list[Any]) -> str:
    """Name the rows whose means are on an edge."""
    return (
        f"The maximum is on the boundary: the mean is on the edge of its range in "
        f"{'row' if len(rows) == 1 else 'rows'} {listed(rows)}. Wald errors do not apply "
        "there; use profile intervals."
    )


def local_maxima_caution(maximum: Maximum) -> str:
    """Say whether another local maximum is equally high, and how much worse the rest are."""
    opening = "The likelihood has more than one local maximum."
    gaps = listed([written(2 * gap, 3) for gap in maximum.rivals if gap > 0])
    lower = f"starts ended with a deviance greater by {gaps}."
    if min(maximum.rivals) > 0:
        return f"{opening} This is the highest found; other {lower}"
    text = (
        f"{opening} Another is equally high, with different coefficients and fitted means: "
        "the data cannot choose between them."
    )
    return f"{text} Other {lower}" if max(maximum.rivals) > 0 else text


def safeguards_used(maximum: Maximum) -> str:
    """Count the steps of the search, and those that needed a safeguard."""
    steps = maximum.trace.steps
    indefinite = sum(1 for step in steps if step.signs and min(step.signs) <= 0)
    shortened = sum(1 for step in steps if step.rejected)
    invalid = sum(1 for step in steps if any(np.isnan(trial.loglik) for trial in step.rejected))
    events = []
    if indefinite:
        events.append(f"at {indefinite} the observed information was not positive definite")
    if shortened:
        events.append(f"{shortened} had to be shortened")
    if invalid:
        events.append(f"{invalid} would otherwise have given an invalid mean")
    if maximum.verdict == "boundary":
        events.append("the last were kept along the edge of the range")
    opening = f"The search took {counted(len(steps), 'step')}"
    if events:
        return f"{opening}: {'; '.join(events)}."
    return f"{opening}, and none needed a safeguard."


def plain_irls(maximum: Maximum, scoring_rate: float) -> str:
    """Say what scoring with full steps would do. Where only a trial can tell, run one."""
    if maximum.verdict == "infinite":
        return "Plain IRLS would follow the ray until its stopping rule cut it off."
    if maximum.verdict == "boundary":
        return "Plain IRLS looks for a score of zero, which a boundary maximum need not have."
    rate = written(round(scoring_rate, 6), 2)  # so that rounding error shows as zero
    if scoring_rate >= 1:
        return f"Plain IRLS cannot converge here: each step multiplies its error by up to {rate}."
    best = maximum.point
    start = valid_point(best.model, Guess(best.model).beta)
    if start is None:
        return "Plain IRLS would fail at once, since its first step gives an invalid mean."
    end, trace = climb(start, scoring, full_step, IRLS_STEPS, IRLS_TOLERANCE, record_signs=False)
    if trace.converged and abs(end.loglik - best.loglik) <= SAME_MAXIMUM * best.scale + best.noise:
        steps = counted(len(trace.steps) + 1, "step")  # making the start is its first step
        return f"Plain IRLS would converge too, in {steps} (its local rate is {rate})."
    return (
        f"Plain IRLS would converge from close by, at rate {rate}, "
        f"but not in {IRLS_STEPS} steps from its usual start."
    )
