"""The search for a maximum: choose starts, climb from them, and settle the highest."""

from dataclasses import replace

import numpy as np

from ..define.symbols import Array
from ..model.model import Model
from ..model.rank import independent_basis
from .directions import Secant
from .edges import curvature_along_edges
from .loop import climb
from .maximum import Maximum
from .rays import Ray
from .rivals import End, Influence, ascend, summits, tie
from .sketch import sketch
from .starts import Guess
from .steps import armijo, valid
from .verdict import at_rest, settle


def maximise(model: Model, start: Array | None = None) -> Maximum:
    """Find the maximum on the model's branch. A valid `start` saves time, and skips rivals."""
    if start is not None and (point := valid(model, start)):
        return _best([ascend(point)])
    if ends := _from_sample(model):
        return _best(ends)
    if (guess := Guess(model)).curvature.well_conditioned:
        return _best(summits(guess.start()))
    basis, null = independent_basis(model.X)
    if abs(basis).max(initial=0) > 1e150:
        raise ValueError("A column of X is so small that its variance would overflow. Rescale it.")
    return _best(summits(Guess(replace(model, X=model.X @ basis)).start())).through(basis, null)


def _best(ends: list[End]) -> Maximum:
    (point, trace, ray), *others = ends
    if others:  # it may have been climbed to a looser tolerance
        point, more, _ = ascend(point)
        trace = more.after(trace)
    best = ray or settle(point, trace)
    if isinstance(best, Ray):
        best = best.limit(point.model, maximise(point.model.rows(best.runs == 0)), trace)
    peaks = [p for p, t, _ in others if t.converged and curvature_along_edges(p).positive]
    rivals = [p.loglik for p in peaks if at_rest(p) and p.loglik < best.loglik - tie(p)]
    return replace(best, rivals=tuple(rivals)) if rivals else best


def _from_sample(model: Model) -> list[End]:
    """On many rows: fit a sample, then correct its curvature step by step on all of them."""
    sample = sketch(model)
    if sample is None or not (guess := Guess(sample)).curvature.well_conditioned:
        return []
    (n, p), ends = model.X.shape, []
    # The sample need only get within its own standard errors; all the rows, within 1e-5 of theirs.
    rough_tolerance = p / len(sample.y) / 4 if model.formulas.concave else 1e-9
    for rough, trace, _ in summits(guess.start(), rough_tolerance)[:3]:
        if not (trace.converged and (point := valid(model, rough.beta))):
            break
        if not abs(point.slope(rough.curvature.solve(point.score))) < 100 * rough.scale:
            break  # the sample's fit goes wild in rows that lie far beyond it
        # Errors from a known dispersion stay small, however widely the responses scatter.
        known = n * (model.formulas.family.dispersion or np.inf) / (rough.scale or n)
        tolerance = 1e-18 if model.edges else max(1e-10 * p / n * min(1, 10 * known), 1e-18)
        trace = replace(trace, steps=(), outcome="unfinished")
        if rough.curvature.well_conditioned and not model.edges:
            secant = Secant(rough.curvature.inverse())
            point, trace = climb(point, secant, armijo, 12, tolerance, watch=False)
        # The sample's curvature could mislead, so all the rows have the last word.
        trusted = trace.converged and point.concave
        left = point.slope(point.expected_curvature.solve(point.score)) if trusted else np.inf
        if left > 4 * tolerance * point.scale:
            point, more, _ = ascend(point, 15, tolerance)
            trace = more.after(trace)
        ends.append(End(point, trace))
    if ends and not model.formulas.concave:
        influence = Influence(ends[0].point)
        if max(influence.sway, influence.leverage.max()) > 0.05:
            return []  # a sample could lack the one row that makes a rival maximum
    return sorted(ends, key=lambda end: -end.point.loglik)
