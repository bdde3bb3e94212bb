"""The front door: a model that can be evaluated, iterated and fitted."""

import sys
import warnings
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .define.accuracy import check_accuracy
from .define.families import Family, known_families
from .define.formulas import derived
from .define.links import Link, known_links
from .define.links import link as make_link
from .define.symbols import Array, Formula, choose, rational
from .display import counted, listed
from .fit.directions import newton, scoring
from .fit.loop import Direction, StepRule, climb, converged
from .fit.steps import halving
from .fit.trace import Trace
from .model.blocks import quietly
from .model.errors import FitWarning, InvalidMean, SingularMatrix
from .model.exact import ExactPoint, exact_vector
from .model.model import Model
from .model.point import Point, coefficients
from .read.inputs import design, is_pandas, response, whole
from .read.labels import labelled
from .search.maximise import maximise_on_branches

# Points and steps need only SymPy and NumPy, so infer/ and the formula reader are imported late.
if TYPE_CHECKING:
    from .infer.fit import Fit
    from .read.recipe import Recipe

_OTHERS = " Others are made by negative_binomial(theta), tweedie(power) and quasi(variance)."
#: The loop's tolerance, when the end of a reader's climb is checked with Newton's or scoring's
#: direction. The reader's may be honestly shorter, as the gradient often is, so this is loose.
LEVEL_TOLERANCE = 1e-6


class GLM:
    """A generalized linear model.

    Parameters
    ----------
    X
        The whole design matrix, intercept included. Above 50,000 entries it is not copied,
        so if you then change it, the model and its fit refuse whatever would need it.
    y
        The response. For the binomial family: proportions, booleans, text of two levels, or,
        with `trials`, counts of successes.
    family
        "gaussian", "binomial", "poisson", "gamma", "inverse_gaussian", "quasibinomial",
        "quasipoisson", or a family made by `negative_binomial`, `tweedie`, `quasi` or
        `from_cumulant`.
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
    >>> import glmnotes as gn
    >>> model = gn.GLM([[1, 0], [1, 1]], [1, 0], family="binomial", link="identity")
    >>> list(gn.newton(model.exactly_at([0.4, 0])))
    [2/5, -1]
    >>> gn.GLM([1, 1, 1], [1, 2, 6], family="poisson", link="identity").fit().coef.round(6)
    array([3.])
    """

    #: How a formula turned a table into X, if the model came from one.
    recipe: "Recipe | None" = None

    def __init__(
        self,
        X: Any,
        y: Any,
        family: str | Family = "gaussian",
        link: str | Link | Formula | None = None,
        weights: Any = None,
        offset: Any = None,
        trials: Any = None,
    ) -> None:
        self.family = _read_family(family)
        if link is None:
            link = self.family.default_link(has_offset=offset is not None)
        self.link = _read_link(link)
        self.formulas = derived(self.family, self.link)
        self.design, self.rows, self.names = design(X, y, weights, offset, trials)
        self.y, self.weights, self.success = response(y, weights, trials, self.rows, self.family)
        self.has_offset = offset is not None
        self.offset = (
            self.rows.vector(offset, "offset") if self.has_offset else np.zeros(len(self.y))
        )
        #: The rows that count. One of weight zero is as good as deleted.
        self.counted: Any = slice(None) if self.weights.min() > 0 else np.flatnonzero(self.weights)
        #: The model for the lower layers, on all the rows.
        self.whole = Model(
            self.formulas, self.formulas.branches[0], self.design, self.y, self.weights, self.offset
        )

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

        >>> import glmnotes as gn
        >>> beetles = gn.datasets.load("beetles")
        >>> model = gn.GLM.from_formula("killed ~ dose", beetles, "binomial", trials="n")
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

    @property
    def X(self) -> Array:
        """The design matrix, as an array."""
        return self.design.dense()

    # Points

    @quietly
    def at(self, beta: Any, dispersion: float = 1) -> Point:
        """The log-likelihood, score and information at these coefficients, in floats."""
        self.family.require_shape()
        beta = coefficients(self._ordered(beta), self.design.shape[1], "vector beta")
        if not (np.isfinite(beta).all() and 0 < dispersion < np.inf):
            raise ValueError("beta must be finite, and the dispersion positive.")
        with self.design.in_use():
            model = self._on_branch_of(beta)
            if dispersion != 1:
                model = model.reweighted(1 / float(dispersion))
            try:
                return Point(model, beta)
            except InvalidMean as error:
                error.args = (f"Invalid mean: row {self.rows.name(error.row)} {error.why}",)
                raise

    @quietly
    def exactly_at(self, beta: Any, dispersion: Any = 1) -> ExactPoint:
        """The same in exact arithmetic: 0.4 means 2/5, and SymPy expressions are welcome."""
        self.family.require_shape()
        beta = exact_vector(self._ordered(beta), self.design.shape[1], "vector beta")
        if rational(dispersion).is_nonpositive:
            raise ValueError("The dispersion must be positive.")
        return ExactPoint(self._on_branch_of(beta), beta, dispersion)

    def _ordered(self, beta: Any) -> Any:
        """Put a labelled vector of coefficients in the order of the columns."""
        if not (self.names and is_pandas(beta)):
            return beta
        if set(beta.index) != set(self.names):
            raise ValueError(f"The labels of beta must be the columns: {listed(self.names)}.")
        return beta.loc[self.names]

    def _on_branch_of(self, beta: Any) -> Model:
        """The model on the side of an inverse link's pole where the first row that counts lies."""
        if len(self.formulas.branches) == 1:
            return self.whole
        row = int((self.weights > 0).argmax())
        x = self.design.dense(slice(row, row + 1))[0]
        eta = beta.dot(x.tolist()) + self.offset[row]
        negative = eta < 0 if isinstance(eta, float) else eta.is_negative  # it may hold symbols
        return replace(self.whole, branch=self.formulas.branches[-1 if negative else 0])

    # Fitting

    def fit(self) -> "Fit":
        """Find the maximum and check it, or raise a ValueError that says why there is none."""
        from .infer.fit import Fit

        # A thorough check would cost a pass over X. Results that read it later do make one.
        with np.errstate(all="ignore"), self.design.in_use(thorough=False):
            check_accuracy(self.formulas, self.core.y)
            model = self._with_estimated_shape() if self.family.estimates_shape else self
            fit = Fit(model, *maximise_on_branches(model.core))
            check_accuracy(model.formulas, model.core.y, fit.maximum.eta)
            cautions = fit.cautions()
        for caution in cautions:
            warnings.warn(caution, FitWarning, stacklevel=2)
        return fit

    @cached_property
    def core(self) -> Model:
        """The model for the lower layers, on the rows that count."""
        return self.whole if isinstance(self.counted, slice) else self.whole.rows(self.counted)

    def _with_estimated_shape(self) -> Self:
        """A copy of this negative binomial model, with the shape that fits it best."""
        from .infer.shape import estimated_family

        rule = "To estimate the shape it must be a count. Give theta, or use quasi or tweedie."
        self.rows.refuse(~whole(self.y) & (self.weights > 0), "The response y", self.y, rule)
        model = copy(self)
        model.family = estimated_family(self.core)
        model.formulas = derived(model.family, self.link)
        model.whole = replace(self.whole, formulas=model.formulas)
        model.core = replace(self.core, formulas=model.formulas)
        return model

    # Names for results

    @property
    def columns(self) -> list[str]:
        """A name for each column, for reports."""
        if self.names:
            return [str(name) for name in self.names]
        return [f"x{j}" for j in range(self.design.shape[1])]

    def label(self, row: int) -> Any:
        """What the user calls a row of `core`."""
        return self.rows.name(row if isinstance(self.counted, slice) else self.counted[row])

    def distinct_labels(self, rows: Array) -> list[Any]:
        """Labels for some rows of `core`. If any repeats, each is paired with its position."""
        labels = [self.label(row) for row in rows]
        if len(set(labels)) == len(labels):
            return labels
        positions = np.arange(len(self.y))[self.counted][rows]
        return list(zip(labels, positions.tolist(), strict=True))

    def by_column(self, values: Array, header: Any = None) -> Any:
        """Values for each coefficient, carrying the column names if the input had them."""
        return labelled(values, self.names, header)

    def by_row(self, values: Array) -> Any:
        """Values for each row, carrying the row labels if the input had them."""
        return labelled(values, self.rows.labels)

    def __repr__(self) -> str:
        size = f"{counted(len(self.y), 'row')}, {counted(self.design.shape[1], 'column')}"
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

    >>> import glmnotes as gn
    >>> trace = gn.iterate(gn.GLM([[1]], [3], family="poisson"), [0])
    >>> trace.outcome, trace.beta.round(4), trace.steps[0].length
    ('converged', array([1.0986]), 0.5)
    """
    with np.errstate(all="ignore"), model.design.in_use():
        end, trace = climb(model.at(start), direction, step, max_steps)
        if trace.converged and not _is_level(end):
            return replace(trace, outcome="stuck")
    return trace


def _is_level(point: Point) -> bool:
    """Has the score vanished? Along a very short direction, any slope looks negligible."""
    try:
        return any(
            converged(point, direction(point), last_slope=0, tolerance=LEVEL_TOLERANCE)
            for direction in (newton, scoring)
        )
    except SingularMatrix:  # there is no yardstick, so the climb's word stands
        return True


def _read_family(family: str | Family) -> Family:
    if isinstance(family, Family):
        return family
    return choose(family, known_families(), "family", _OTHERS)


def _read_link(link: str | Link | Formula) -> Link:
    if isinstance(link, Link):
        return link
    if callable(link):
        return make_link(link)
    return choose(link, known_links(), "link")
