"""The search for a maximum: choose starts, climb from them, and check the highest end."""

from dataclasses import replace

import numpy as np

from ..define.symbols import Array
from ..fit.trace import Trace
from ..model.factors import Factored
from ..model.model import Model
from ..model.point import Point, valid_point
from . import coded, large
from .ascent import Climb, ascend, continued
from .maximum import Maximum, NoMaximum
from .rank import aliased_columns, in_basis, independent_basis, plain_aliasing
from .rays import Ray, empty_levels
from .rivals import dips_between, local_maxima, tie
from .starts import Guess
from .verdict import checked, settle
from .waiting import counting_steps

#: The square of a greater change of coordinates would overflow, and a variance with it.
LARGEST_BASIS = 1e150


def maximise_on_branches(model: Model) -> tuple[Model, Maximum]:
    """The highest maximum on any branch of the link, and the model on that branch."""
    found: list[tuple[Model, Maximum]] = []
    failures = []
    for branch in model.formulas.branches:
        side = model if branch is model.branch else replace(model, branch=branch)
        if any(model.deviances(best.eta).sum() <= _least_deviance(side) for _, best in found):
            continue  # even a perfect fit on this branch could not beat what has been found
        try:
            with counting_steps(side.X):
                found.append((side, maximise(side)))
        except NoMaximum as error:
            failures.append(error)
    if not found:
        raise failures[0]
    (side, best), *others = sorted(found, key=lambda pair: -pair[1].loglik)
    for _, other in others:
        # Two branches have no finite point in common, but their rays can have the same limit.
        if other.ray is None and best.loglik - other.loglik <= tie(other.point):
            best = replace(best, rivals=(0.0, *best.rivals))
    return side, best


def _least_deviance(model: Model) -> float:
    """A bound on the deviance: each mean as near to its response as the branch allows."""
    return float(model.deviances(model.formulas.predictor(model.nearest_means)).sum())


def maximise(model: Model, start: Array | None = None) -> Maximum:
    """Find the maximum on the model's branch. A valid `start` saves time, and skips rivals."""
    if start is not None and (point := valid_point(model, start)):
        return _best([ascend(point)])
    if not coded.applies(model) and (maximum := _through_sample(model)):
        return maximum
    guess = Guess(model)
    if not guess.curvature.safely_positive:
        return _without_aliased(model, plain_aliasing(model.X)) or _orthogonalised(model)
    if isinstance(model.X, Factored) and (ray := empty_levels(model)):
        return _limit(model, ray)
    return _from_start(guess.start())


def _from_start(start: Point) -> Maximum:
    """The maximum that climbs on all the rows find."""
    if coded.applies(start.model):
        end, ray = coded.by_newton(start)
        return _limit(start.model, ray, end.trace) if ray else _best([end])
    return _best(local_maxima(start))


def _through_sample(model: Model) -> Maximum | None:
    """The maximum by way of a sample. None if the rows are few, or if the sample misleads."""
    sample = large.weighted_sample(model)
    if sample is None:
        return None
    guess = Guess(sample)
    if not guess.curvature.safely_positive:
        return _without_aliased(model, plain_aliasing(model.X, sample.X))
    rough_ends = large.rough_maxima(guess.start())
    if ray := large.shared_ray(model, rough_ends[0]):
        return _limit(model, ray, rough_ends[0].trace)
    ends = large.corrected(model, rough_ends)
    return _best(ends) if ends else None


def _without_aliased(model: Model, null: Array | None) -> Maximum | None:
    """The maximum with the aliased columns dropped. None unless `null` accounts for them all."""
    if null is None or not null.size:
        return None
    kept = ~aliased_columns(null)
    maximum = maximise(replace(model, X=model.X.columns(kept)))
    return None if maximum.null.size else maximum.through(np.eye(len(kept))[:, kept], null)


def _orthogonalised(model: Model) -> Maximum:
    """The maximum for an ill-conditioned X, from orthogonal columns that span the same models."""
    basis, null = independent_basis(model.X)
    if abs(basis).max(initial=0) > LARGEST_BASIS:
        raise ValueError("A column of X is so small that its variance would overflow. Rescale it.")
    orthogonal = replace(model, X=in_basis(model.X, basis))
    return _from_start(Guess(orthogonal).start()).through(basis, null)


def _best(ends: list[Climb]) -> Maximum:
    """The maximum at, or beyond, the first and highest end. The others may be its rivals."""
    highest, *others = ends
    if others:  # it may have been climbed to a looser tolerance
        highest = continued(highest)
    best = settle(highest)
    if isinstance(best, Ray):
        best = _limit(highest.point.model, best, highest.trace)
    rivals = list(best.rivals)
    for end in others:
        gap = best.loglik - end.point.loglik
        if gap > tie(end.point):
            if checked(end):
                rivals.append(gap)
        elif dips_between(highest.point, end.point):
            rivals.append(0.0)  # it is as high as the best, even if its climb is unfinished
    return replace(best, rivals=tuple(sorted(rivals))) if rivals else best


def _limit(model: Model, ray: Ray, trace: Trace | None = None) -> Maximum:
    """The supremum along a ray. The rows that it leaves alone are fitted by themselves."""
    others = model.rows(ray.runs == 0)
    rest = None
    if isinstance(others.X, Factored):  # the ray moves none of them, so some column is aliased
        rest = _without_aliased(others, plain_aliasing(others.X))
    rest = rest or maximise(others)
    return ray.limit(model, rest, trace or rest.trace)
