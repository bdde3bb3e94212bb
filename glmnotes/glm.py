"""The front door: a model that can be evaluated, iterated and fitted."""

import sys
import warnings
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from .define.families import Family
from .define.formulas import derived
from .define.links import Link
from .define.symbols import Formula, rational
from .display import counted, listed
from .fit.directions import newton
from .fit.loop import Direction, StepRule, Trace, climb
from .fit.maximum import NoMaximum
from .fit.search import maximise
from .fit.steps import halving
from .infer.fit import Fit
from .infer.likelihood import least_deviance
from .infer.shape import estimated_family
from .model.blocks import one_blas_thread, quietly
from .model.data import Data
from .model.exact import ExactPoint, exact_vector
from .model.point import InvalidMean, Point, coefficients
from .read.inputs import is_pandas, whole


class FitWarning(UserWarning):
    """A fit is right, but is not a plain interior maximum of all the columns."""


class GLM(Data):
    """A generalized linear model.

    Parameters
    ----------
    X
        The whole design matrix, intercept included. Above 50,000 entries it is not copied,
        so leave it unchanged while you use the model or its fit.
    y
        The response. For the binomial family: proportions, booleans, text of two levels, or,
        with `trials`, counts of successes.
    family
        "gaussian", "binomial", "poisson", "gamma", "inverse_gaussian", or a family made by
        `negative_binomial`, `tweedie`, `quasi` or `from_cumulant`.
    link
        "identity", "log", "logit", "probit", "cloglog", "cauchit", "inverse",
        "inverse_squared", "sqrt", or a function of a SymPy symbol. By default, the family's own.
    weights
        Precisions: the variance of a response is the dispersion times V(mu), over its weight.
    offset
        A known term in the linear predictor.
    trials
        How many trials each count of successes came from.

    Examples
    --------
    >>> model = GLM([[1, 0], [1, 1]], [1, 0], family="binomial", link="identity")
    >>> list(newton(model.exactly_at([0.4, 0])))
    [2/5, -1]
    >>> GLM([[1], [1], [1]], [1, 2, 6], family="poisson", link="identity").fit().coef.round(6)
    array([3.])
    """

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        family: str | Family = "gaussian",
        link: str | Link | Formula | None = None,
        weights: Any = None,
        offset: Any = None,
        trials: Any = None,
    ) -> Self:
        """Build a model from a formula and a data frame.

        `weights`, `offset` and `trials` are arrays, or expressions in the data such as
        "log(service)". Rows with a missing value are dropped, with a warning. A formula runs as
        Python code, so never take one from a source that you do not trust.

        >>> from glmnotes.datasets import load
        >>> model = GLM.from_formula("killed ~ dose", load("beetles"), "binomial", trials="n")
        >>> model.fit().coef.round(2).to_dict()
        {'Intercept': -60.72, 'dose': 34.27}
        """
        from .read.formula import read

        caller = sys._getframe(1)
        scope = {**caller.f_globals, **caller.f_locals}
        X, y, extras, recipe = read(
            formula, data, scope, weights=weights, offset=offset, trials=trials
        )
        model = cls(X, y, family, link, **extras)
        model.recipe = recipe
        return model

    def _ordered(self, beta: Any) -> Any:
        if not (self.names and is_pandas(beta)):
            return beta
        if set(beta.index) != set(self.names):
            raise ValueError(f"The labels of beta must be the columns: {listed(self.names)}.")
        return beta.loc[self.names]

    @quietly
    def at(self, beta: Any, dispersion: float = 1) -> Point:
        """The log-likelihood, score and information at these coefficients, in floats."""
        self.family.require_shape()
        beta = coefficients(self._ordered(beta), self.X.shape[1], "vector beta")
        if not (np.isfinite(beta).all() and 0 < dispersion < np.inf):
            raise ValueError("beta must be finite, and the dispersion positive.")
        core = self.on_branch_of(self.core, self.core.X[0] @ beta + self.core.offset[0])
        if dispersion != 1:
            core = replace(core, weights=core.weights / float(dispersion))
        try:
            return Point(core, beta, self.whole)
        except InvalidMean as error:
            error.args = (f"Invalid mean: row {self.label(error.row)} {error.why}",)
            raise

    @quietly
    def exactly_at(self, beta: Any, dispersion: Any = 1) -> ExactPoint:
        """The same in exact arithmetic: 0.4 means 2/5, and SymPy expressions are welcome."""
        self.family.require_shape()
        beta = exact_vector(self._ordered(beta), self.X.shape[1], "vector beta")
        if rational(dispersion).is_nonpositive:
            raise ValueError("The dispersion must be positive.")
        first = beta.dot(self.core.X[0].tolist()) + self.core.offset[0]
        return ExactPoint(self.on_branch_of(self.whole, -bool(first.is_negative)), beta, dispersion)

    def fit(self) -> Fit:
        """Find the maximum and check it, or raise a ValueError that says why there is none."""
        model = self._with_estimated_shape() if self.family.estimates_shape else self
        fit = model._best_fit()
        for caution in fit.cautions():
            warnings.warn(caution, FitWarning, stacklevel=2)
        return fit

    @quietly
    def _with_estimated_shape(self) -> Self:
        """A copy of this negative binomial model, with the shape that fits it best."""
        rule = "To estimate the shape it must be a count. Give theta, or use quasi or tweedie."
        self.rows.refuse(~whole(self.y) & (self.weights > 0), "The response y", self.y, rule)
        model = copy(self)
        with one_blas_thread(self.X.shape):
            model.family = estimated_family(self.core)
        model.formulas = derived(model.family, self.link)
        model.whole = replace(self.whole, formulas=model.formulas)
        model.core = replace(self.core, formulas=model.formulas)
        return model

    def _best_fit(self) -> Fit:
        fits: list[Fit] = []
        failure = None
        with np.errstate(all="ignore"), one_blas_thread(self.X.shape):
            for side in (1, -1)[: len(self.formulas.branches)]:
                core = self.on_branch_of(self.core, side)
                if fits and fits[0].deviance <= least_deviance(core):
                    continue  # too many responses lie on the other side of the pole
                try:
                    fits.append(Fit(self, core, maximise(core)))
                except NoMaximum as error:
                    failure = failure or error
        if failure and not fits:
            raise failure
        return max(fits, key=lambda fit: fit.maximum.loglik)

    def __repr__(self) -> str:
        size = f"{counted(len(self.y), 'row')}, {counted(self.X.shape[1], 'column')}"
        return f"<GLM: {self.family.name} family, {self.link.name} link, {size}>"


def iterate(
    model: GLM,
    start: Any,
    direction: Direction = newton,
    step: StepRule = halving,
    max_steps: int = 100,
) -> Trace:
    """Iterate from a start, with any direction and any step rule, and record what happens.

    A failure on the way ends the trace and is named in its `outcome`; it does not raise.
    "converged" says only that the slope vanished, as it also does at a saddle or far along a
    ray. `GLM.fit` checks for those.

    >>> trace = iterate(GLM([[1]], [3], family="poisson"), [0])
    >>> trace.outcome, trace.beta.round(4), trace.steps[0].length
    ('converged', array([1.0986]), 0.5)
    """
    with np.errstate(all="ignore"):
        return climb(model.at(start), direction, step, max_steps)[1]
