"""The search for a maximum: choose starts, climb from them, and check the highest end.

A climb's *end* is the point where it stops. A *ray* is a direction in which the likelihood rises
for ever (rays.py), and a *rival* is another local maximum (rivals.py). The model that comes here
has no row of weight zero.
"""

from dataclasses import replace

import numpy as np

from ..define.symbols import Array
from ..fit.trace import Trace
from ..model.factors import Factored
from ..model.model import Model
from ..model.point import valid_point
from . import large, rays
from .ascent import Climb, ascend
from .maximum import Maximum, NoValidMean
from .progress import counting_steps
from .rank import aliased_columns, in_basis, independent_basis, null_space_from_gram
from .rays import Ray
from .rivals import dips_between, local_maxima, tie
from .starts import Guess
from .verdict import checked, settle

#: The square of a greater change of coordinates would overflow, and a variance with it.
LARGEST_BASIS = 1e150


def maximise_on_branches(model: Model) -> tuple[Model, Maximum]:
    """The highest maximum on any branch of the link, and the model on that branch."""
    found: list[tuple[Model, Maximum]] = []
    refusals = []
    for branch in model.formulas.branches:
        side = model if branch is model.branch else replace(model, branch=branch)
        if any(_cannot_beat(side, maximum) for _, maximum in found):
            continue
        try:
            with counting_steps(side.X):
                found.append((side, maximise(side)))
        except NoValidMean as error:  # any other failure could hide the highest maximum
            refusals.append(error)
    if not found:
        raise refusals[0]
    found.sort(key=lambda pair: -pair[1].loglik)
    best_side, best = found[0]
    for _, other in found[1:]:
        # An equal height on another branch is another maximum, unless it is the limit of a ray.
        if other.ray is None and best.loglik - other.loglik <= tie(other.point):
            best = replace(best, rivals=(0.0, *best.rivals))
    return best_side, best


def _cannot_beat(side: Model, maximum: Maximum) -> bool:
    """Is a maximum from another branch as good as the best conceivable means on this one?"""
    # A row's deviance depends only on its η, so `side` can compute it for any branch.
    best_conceivable = side.formulas.predictor(side.nearest_means)
    return bool(side.deviances(maximum.eta).sum() <= side.deviances(best_conceivable).sum())


def maximise(model: Model, start: Array | None = None) -> Maximum:
    """Find the maximum on the model's branch.

    A valid `start` is for refits of an X that is known to have no aliased column. It gets a single
    climb, with no search for rivals.
    """
    if start is not None and (point := valid_point(model, start)):
        return _best([ascend(point)])
    sample = large.weighted_sample(model)
    if sample is not None and (maximum := _through_sample(model, sample)):
        return maximum

    guess = Guess(model)
    if not guess.curvature.safely_positive:
        return _ill_conditioned(model)
    if ray := _ray_of_a_level(model):
        return _limit(model, ray)
    return _best(local_maxima(guess.start()))


def _through_sample(model: Model, sample: Model) -> Maximum | None:
    """The same stages on a sample, and then a correction. None if the sample misleads."""
    guess = Guess(sample)
    if not guess.curvature.safely_positive:
        return _without_aliased(model, sample)
    if ray := _confirmed(model, _ray_of_a_level(sample)):
        return _limit(model, ray)
    pilots = large.pilot_fits(guess.start())
    if ray := _confirmed(model, rays.evident_ray(pilots[0].point)):
        return _limit(model, ray)
    ends = large.corrected(model, pilots)
    return _best(ends) if ends else None


def _confirmed(model: Model, ray_of_sample: Ray | None) -> Ray | None:
    """The sample's ray, if it has one and the other rows allow it."""
    return None if ray_of_sample is None else rays.along(model, ray_of_sample.direction)


def _ray_of_a_level(model: Model) -> Ray | None:
    """Large tables of factors often have a level with only zeros. Finding it needs no climb."""
    return rays.dummy_ray(model) if isinstance(model.X, Factored) else None


def _ill_conditioned(model: Model) -> Maximum:
    """The maximum for an X whose columns are aliased, or nearly so."""
    if maximum := _without_aliased(model):
        return maximum
    # Fit orthogonal columns that span the same models.
    basis, null = independent_basis(model.X)
    if abs(basis).max(initial=0) > LARGEST_BASIS:
        raise ValueError("A column of X is so small that its variance would overflow. Rescale it.")
    orthogonal = replace(model, X=in_basis(model.X, basis))
    return _best(local_maxima(Guess(orthogonal).start())).through(basis, null)


def _without_aliased(model: Model, sample: Model | None = None) -> Maximum | None:
    """The maximum with the aliased columns dropped. None unless XᵀX shows which they are."""
    null = null_space_from_gram(model.X, None if sample is None else sample.X)
    if null is None or not null.size:
        return None
    kept = ~aliased_columns(null)
    reduced = replace(model, X=model.X.columns(kept))
    if sample is None:
        maximum: Maximum | None = maximise(reduced)
    else:
        maximum = _through_sample(reduced, replace(sample, X=sample.X.columns(kept)))
    if maximum is None or maximum.null.size:  # some aliasing was missed
        return None
    return maximum.through(np.eye(len(kept))[:, kept], null)


def _best(ends: list[Climb]) -> Maximum:
    """The maximum at, or beyond, the first and highest end. The others may be its rivals."""
    highest, *others = ends
    best = settle(highest)
    if isinstance(best, Ray):
        best = _limit(highest.point.model, best, highest.trace)
    rivals = list(best.rivals)
    for end in others:
        gap = best.loglik - end.point.loglik
        if gap > tie(end.point):
            is_new = all(abs(gap - known) > tie(end.point) for known in rivals)
            if is_new and checked(end):
                rivals.append(gap)
        elif dips_between(highest.point, end.point):
            rivals.append(0.0)  # it is as high as the best, even if its climb is unfinished
    return replace(best, rivals=tuple(sorted(rivals))) if rivals else best


def _limit(model: Model, ray: Ray, trace: Trace | None = None) -> Maximum:
    """The supremum along a ray. The rows that it leaves alone are fitted by themselves.

    Under complete separation there are no such rows. Every column is then aliased in the remainder,
    which is fitted with no coefficients, and has ℓ = 0.
    """
    remainder = maximise(model.rows(ray.runs == 0))
    return ray.limit(model, remainder, trace or remainder.trace)
