"""A fitted model. Its methods read their arguments, call a plain function, and label the result."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ..define.symbols import Array, choose
from ..display import Report, Shown, Table, counted, progress, written
from ..fit.trace import Trace
from ..model.blocks import one_blas_thread, quietly
from ..model.design import Dense, Design
from ..model.model import Model
from ..read.inputs import is_pandas
from ..read.labels import labelled
from ..search.maximum import Maximum
from ..search.rank import aliased_columns, moves
from . import arguments, covariance, likelihood, prediction, report, wald
from .covariance import Covariance
from .held import HeldLikelihood
from .limits import Separation, find_separation, limits
from .profile import Profile
from .shape import shape_error
from .wald import Contrast

if TYPE_CHECKING:
    from ..glm import GLM


class Fit(Shown):
    """A checked maximum and the inference from it. Make one with `GLM.fit`.

    Each result is computed when it is first asked for. Wherever a method takes `kind` and
    `cluster`, they choose the standard errors, as in `covariance`.

    Attributes
    ----------
    model
        The `GLM` that was fitted.
    rank
        The number of columns that are not aliased.
    df_residual
        The number of rows of positive weight, less the rank.

    Examples
    --------
    >>> import glmnotes as gn
    >>> bacteria = gn.datasets.load("bacteria")
    >>> fit = gn.GLM.from_formula("present ~ week", bacteria, "binomial").fit()
    >>> fit.coef.round(3).to_dict()
    {'Intercept': 1.957, 'week': -0.11}
    >>> fit.standard_errors("sandwich", cluster="ID").round(3).to_dict()
    {'Intercept': 0.282, 'week': 0.037}
    """

    def __init__(self, model: "GLM", core: Model, maximum: Maximum) -> None:
        self.model = model
        # `model` has all the user's rows, with their labels. `core` has only the numbers, for the
        # rows of positive weight. `maximum.point` also leaves out any rows that are separated.
        self.core = core
        self.maximum = maximum
        self._aliased = aliased_columns(maximum.null)
        self.rank = int(np.count_nonzero(~self._aliased))
        self.df_residual = len(core.y) - self.rank

    # The maximum

    @property
    def verdict(self) -> Literal["interior", "boundary", "infinite"]:
        """Whether the maximum is "interior", "boundary" or "infinite"."""
        return self.maximum.verdict

    @property
    def trace(self) -> Trace:
        """The steps that led here."""
        return self.maximum.trace

    @property
    def coef(self) -> Any:
        """The coefficients, with NaN for an aliased column.

        With no finite maximum, a coefficient is +inf or -inf if it goes there along every way to
        the supremum, and NaN if the data leave even its sign undetermined.
        """
        return self.model.by_column(self._coef.copy())

    @property
    def aliased(self) -> list[Any]:
        """The names, or else positions, of the columns that earlier ones determine."""
        names = self.model.names or range(len(self._aliased))
        return [names[j] for j in np.flatnonzero(self._aliased)]

    @property
    def multipliers(self) -> dict[Any, float]:
        """The KKT multiplier of each row whose mean is on the edge of its range, by row label.

        If two of those rows share a label, every key is a pair: the label, and the row's position.
        """
        if (multipliers := self.maximum.multipliers) is None:
            return {}
        on_edge = self.maximum.point.resting
        labels = self.model.distinct_labels(np.flatnonzero(self._finite_rows)[on_edge])
        return dict(zip(labels, multipliers[on_edge].tolist(), strict=True))

    @property
    @quietly
    def scoring_rate(self) -> float:
        """The spectral radius of 1 - inverse(I) J. Above 1, plain IRLS is repelled from here."""
        if self.verdict != "interior":
            return np.nan
        if self.core.formulas.canonical:
            return 0.0
        inverse = covariance.inverse_information(self.maximum, "expected")
        ratios = np.linalg.eigvals(inverse @ self.maximum.point.observed)
        return float(abs(1 - ratios).max(initial=0))

    @cached_property
    @quietly
    def _separation(self) -> Separation | None:
        return find_separation(self.core, self.maximum)

    @cached_property
    @quietly
    def _coef(self) -> Array:
        with one_blas_thread(self.core.X.shape):  # awake, its threads would slow the next fit
            return self._estimates(self._each_coefficient)

    @property
    def _each_coefficient(self) -> Array:
        """The combinations that pick out one coefficient each."""
        return np.eye(len(self._aliased))

    @property
    def _finite_rows(self) -> Array:
        """Which rows of `core` are not separated. They are the rows of `maximum.point`."""
        return np.isfinite(self.maximum.eta)

    def _estimates(self, combinations: Array) -> Array:
        values = limits(Dense(combinations), self.maximum, self._separation)
        return np.where(self._lost_to_aliasing(combinations), np.nan, values)

    def _lost_to_aliasing(self, combinations: Array) -> Array:
        """Which combinations involve a dropped coefficient, and are not estimable?

        One that uses only kept coefficients is reported as if the aliased columns were absent.
        """
        needs_dropped = combinations[:, self._aliased].any(axis=1)
        return needs_dropped & moves(Dense(combinations), self.maximum.null)

    # Measures of fit

    @cached_property
    def dispersion(self) -> float:
        """The family's own, or else Pearson's statistic over the residual degrees of freedom."""
        if self.model.family.dispersion is not None:
            return self.model.family.dispersion
        # A separated row is fitted exactly. So are the others, if each has a coefficient to itself.
        finite_rows, coefficients = self.maximum.point.model.X.shape
        if finite_rows == coefficients:
            return np.nan
        return likelihood.pearson_statistic(self.core, self.maximum) / self.df_residual

    @property
    def shape(self) -> float | None:
        """The negative binomial's theta, given or estimated; inf for Poisson; otherwise None."""
        return self.model.family.shape

    @cached_property
    @quietly
    def shape_se(self) -> float | None:
        """The standard error of an estimated shape; NaN for an infinite shape, None if given.

        Errors and intervals for the coefficients treat the estimated shape as known.
        """
        if self.shape is None or not self.model.family.estimates_shape:
            return None
        return shape_error(self.core, prediction.means(self.core, self.maximum.eta), self.shape)

    @cached_property
    def deviance(self) -> float:
        """Twice the log-likelihood lost against a perfect fit. It can be infinite for `quasi`."""
        return float(self.core.deviances(self.maximum.eta).sum())

    @cached_property
    @quietly
    def null_deviance(self) -> float:
        """The deviance of the intercept and offset, refitted; with no intercept, of the offset."""
        return likelihood.null_deviance(self.core)

    @cached_property
    @quietly
    def loglik(self) -> float | None:
        """The log-likelihood with its constants, maximised over any dispersion.

        None where there is no density: for quasi and Tweedie fits, and for fractional counts.
        """
        return likelihood.full_loglik(self.core, self.maximum.eta, self.deviance)

    @property
    def aic(self) -> float | None:
        """Akaike's criterion, counting an estimated dispersion or shape; None if `loglik` is."""
        if self.loglik is None:
            return None
        parameters = self.rank
        if self.model.family.dispersion is None or self.model.family.estimates_shape:
            parameters += 1
        return 2 * (parameters - self.loglik)

    # Errors, tests and intervals

    @quietly
    def covariance(self, kind: str | None = None, cluster: Any = None) -> Any:
        """The covariance matrix of the coefficients.

        It is NaN at a boundary maximum, and for coefficients that have no finite estimate.

        Parameters
        ----------
        kind
            "expected" (the default) or "observed": the dispersion times the inverse of I or of J.
            "sandwich" (also called "HC0") or "observed sandwich": with I or J for bread. "HC3":
            the sandwich with each row's score divided by 1 - its leverage, which is NaN for a
            coefficient that depends on a row of leverage 1.
        cluster
            A label for each row, the name of a column or index of the data, or a `groupby` of it.
            The sandwich, which is then the default, sums the scores within each of the G clusters,
            and is multiplied by G / (G - 1).
        """
        matrix = self._covariance(kind, cluster).of_coefficients()
        finite = np.isfinite(self._coef)
        matrix[~np.outer(finite, finite)] = np.nan
        return self.model.by_column(matrix, self.model.names)

    @quietly
    def standard_errors(self, kind: str | None = None, cluster: Any = None) -> Any:
        """The square roots of the diagonal of `covariance`."""
        with one_blas_thread(self.core.X.shape):
            errors = self._covariance(kind, cluster).errors_of_coefficients()
        return self.model.by_column(np.where(np.isfinite(self._coef), errors, np.nan))

    @property
    def se(self) -> Any:
        """Standard errors from the expected information."""
        return self.standard_errors()

    @quietly
    def p_values(self, kind: str | None = None, cluster: Any = None) -> Any:
        """Two-sided Wald tests of zero: z if the dispersion is known, and otherwise t."""
        errors = np.asarray(self.standard_errors(kind, cluster))
        return self.model.by_column(wald.wald_p_values(self._coef, errors, self._wald_df))

    @quietly
    def confint(
        self,
        level: float = 0.95,
        method: str = "profile",
        kind: str | None = None,
        cluster: Any = None,
    ) -> Any:
        """Confidence intervals, one row a coefficient.

        A "profile" interval runs from the estimate, each way, until a likelihood-ratio test
        rejects. It exists for every verdict, if the dispersion does. As in R's `confint` for a
        `glm`, it takes that dispersion as known, so it is too short if there are few residual
        degrees of freedom. A "wald" interval is the estimate plus or minus a multiple of its
        standard error.
        """
        if _checked_method(method, kind, cluster) == "profile":
            ends = self._profile_intervals(self._each_coefficient, self._coef, level)
        else:
            errors = np.asarray(self.standard_errors(kind, cluster))
            ends = wald.wald_intervals(self._coef, errors, level, self._wald_df)
        return self.model.by_column(ends, ["lower", "upper"])

    @quietly
    def profile(self, column: Any, values: Any) -> Array:
        """The rise in deviance over the dispersion, with one coefficient held at each value."""
        j = arguments.column_position(self.model, column, self._aliased)
        with self.core.X.in_use():
            return self._profile(self._each_coefficient[j], self._coef[j]).rises(values)

    @quietly
    def contrast(
        self,
        L: Any,
        level: float = 0.95,
        method: str = "wald",
        kind: str | None = None,
        cluster: Any = None,
    ) -> Contrast:
        """The `estimate` of L @ coef, with its `se`, `interval` and `p_value`.

        `L` is a vector, a dictionary from the names of some coefficients to their shares, or a
        matrix or data frame with one combination in each row. `method` is as in `confint`.
        Under separation a combination can be finite although its coefficients are not.

        >>> import glmnotes as gn
        >>> counts = {"group": list("aabbcc"), "y": [1, 3, 4, 4, 9, 7]}
        >>> fit = gn.GLM.from_formula("y ~ group", counts, "poisson").fit()
        >>> fit.contrast({"group[T.c]": 1, "group[T.b]": -1})
                                   estimate   s.e.    lower  upper     p
        - group[T.b] + group[T.c]    0.6931  0.433  -0.1555  1.542  0.11
        <BLANKLINE>
        Errors: expected. Intervals: 95% Wald.
        """
        matrix = arguments.contrast_matrix(self.model, L)
        combinations = np.atleast_2d(matrix)
        estimates = self._estimates(combinations)
        errors = self._errors(Dense(combinations), estimates, kind, cluster)
        method = _checked_method(method, kind, cluster)
        if method == "profile":
            ends = self._profile_intervals(combinations, estimates, level)
            p_values = self._profile_p_values(combinations, estimates)
        else:
            ends = wald.wald_intervals(estimates, errors, level, self._wald_df)
            p_values = wald.wald_p_values(estimates, errors, self._wald_df)

        index = L.index if is_pandas(L) and matrix.ndim == 2 else None
        if index is None:
            names = [arguments.combination_name(row, self.model.columns) for row in combinations]
        else:
            names = [str(name) for name in index]
        note = f"Errors: {self._errors_name(kind, cluster)}. Intervals: {100 * level:g}% {method}."
        if matrix.ndim == 1:
            interval = tuple(ends[0].tolist())
            return Contrast(estimates.item(), errors.item(), interval, p_values.item(), names, note)
        ends = labelled(ends, index, ["lower", "upper"])
        estimates, errors, p_values = (labelled(v, index) for v in (estimates, errors, p_values))
        return Contrast(estimates, errors, ends, p_values, names, note)

    @property
    def _wald_df(self) -> float:
        return self.df_residual if self.model.family.dispersion is None else np.inf

    def _covariance(self, kind: str | None, cluster: Any) -> Covariance:
        chosen = covariance.kind_named(kind, cluster is not None)
        clusters = None if cluster is None else arguments.cluster_numbers(self.model, cluster)
        if chosen.meat is None:
            return covariance.model_based(self.maximum, chosen, self.dispersion)
        with self.core.X.in_use():
            return covariance.sandwich(self.maximum, chosen, clusters)

    def _errors(
        self, combinations: Design, estimates: Array, kind: str | None, cluster: Any
    ) -> Array:
        errors = self._covariance(kind, cluster).errors(combinations)
        return np.where(np.isfinite(estimates), errors, np.nan)

    def _errors_name(self, kind: str | None, cluster: Any) -> str:
        name = covariance.kind_named(kind, cluster is not None).name
        if cluster is None:
            return name
        count = arguments.cluster_numbers(self.model, cluster).max() + 1
        return f"{name}, {counted(count, 'cluster')}"

    def _profile(self, combination: Array, estimate: float) -> Profile:
        return Profile(
            HeldLikelihood(self.core, self.maximum, self.dispersion, combination, estimate)
        )

    def _positions_to_profile(self, combinations: Array) -> Array:
        """Only an estimable combination has a profile, and only if there is a dispersion."""
        return np.flatnonzero(~self._lost_to_aliasing(combinations) & ~np.isnan(self.dispersion))

    def _profile_intervals(self, combinations: Array, estimates: Array, level: float) -> Array:
        z, ends = wald.quantile(level), np.full((len(estimates), 2), np.nan)
        with self.core.X.in_use():
            for k in progress(self._positions_to_profile(combinations), "Profile intervals"):
                ends[k] = self._profile(combinations[k], estimates[k]).interval(z)
        return ends

    def _profile_p_values(self, combinations: Array, estimates: Array) -> Array:
        p_values = np.full(len(estimates), np.nan)
        with self.core.X.in_use():
            for k in progress(self._positions_to_profile(combinations), "Likelihood-ratio tests"):
                p_values[k] = self._profile(combinations[k], estimates[k]).p_value()
        return p_values

    # Results for each row

    @property
    @quietly
    def eta(self) -> Any:
        """The fitted linear predictors."""
        model, weightless = self.model, self.model.weights == 0
        eta = np.empty(len(model.y))
        eta[~weightless] = self.maximum.eta
        if weightless.any():
            eta[weightless] = self._predictors(
                model.design.rows(weightless), model.offset[weightless]
            )
        return model.by_row(eta)

    @property
    @quietly
    def mean(self) -> Any:
        """The fitted means."""
        return self.model.by_row(prediction.means(self.core, np.asarray(self.eta)))

    @quietly
    def predict(
        self,
        new: Any = None,
        scale: str = "response",
        level: float | None = None,
        offset: Any = None,
        kind: str | None = None,
        cluster: Any = None,
    ) -> Any:
        """Predict means, or with `scale="link"` linear predictors, for new or fitted rows.

        With a `level`, the result has three columns: the estimate, and the ends of a Wald
        interval for it, made on the link scale. A row gets NaN if it has a missing value, if the
        data do not determine it, or if its mean would be out of range. `cluster` labels the rows
        that were fitted.
        """
        on_link_scale = choose(scale, {"response": False, "link": True}, "scale")
        if new is None:
            X, eta, labels = self.model.design, np.asarray(self.eta), self.model.rows.labels
            if offset is not None:
                eta = eta - self.model.offset + self.model.rows.vector(offset, "offset")
        else:
            X, offset, labels = arguments.new_rows(self.model, new, offset)
            eta = self._predictors(X, offset)
        estimates = eta if on_link_scale else prediction.means(self.core, eta)
        if new is not None:
            _warn_of_missing_predictions(estimates, X, offset)
        if level is None:
            return labelled(estimates, labels)
        ends = wald.wald_intervals(eta, self._errors(X, eta, kind, cluster), level, self._wald_df)
        if not on_link_scale:
            ends = prediction.mean_intervals(self.core, ends)
            ends[np.isnan(estimates)] = np.nan
        return labelled(np.column_stack([estimates, ends]), labels, ["estimate", "lower", "upper"])

    @quietly
    def residuals(self, kind: str = "deviance") -> Any:
        """Residuals of one kind: "response", "pearson", "deviance" or "working"."""
        kinds = ("response", "pearson", "deviance", "working")
        kind = choose(kind, {name: name for name in kinds}, "residual")
        if kind == "pearson":
            return self._for_every_row(self._pearson)
        if kind == "deviance":
            sizes = np.sqrt(self.core.deviances(self.maximum.eta))
            return self._for_every_row(np.copysign(sizes, self._pearson))
        y, eta = self.model.y, np.asarray(self.eta)
        residuals, slopes = self.core.formulas.evaluate(y, eta, "residual", "mean_slope")
        return self.model.by_row(residuals if kind == "response" else residuals / slopes)

    @property
    def leverage(self) -> Any:
        """The diagonal of the hat matrix, by expected information.

        It is NaN at a boundary maximum, and for a separated row.
        """
        return self._for_every_row(self._leverage)

    @property
    def cooks_distance(self) -> Any:
        """Cook's measure of how far deleting each row would move the coefficients.

        It is NaN where the leverage is NaN or 1.
        """
        return self._for_every_row(self._cook)

    @cached_property
    @quietly
    def _pearson(self) -> Array:
        return likelihood.pearson_residuals(self.core, self.maximum.eta)

    @cached_property
    @quietly
    def _leverage(self) -> Array:
        leverage = np.full(len(self.core.y), np.nan)
        leverage[self._finite_rows] = covariance.leverages(self.maximum)
        return leverage

    @property
    @quietly
    def _cook(self) -> Array:
        """The one-step approximation of Pregibon (1981), Annals of Statistics 9, 705-724."""
        h = np.where(self._leverage > covariance.EXACTLY_FITTED, np.nan, self._leverage)
        return (self._pearson / (1 - h)) ** 2 * h / (self.dispersion * self.rank)

    def _predictors(self, X: Design, offset: Array) -> Array:
        return prediction.linear_predictors(X, offset, self.core, self.maximum, self._separation)

    def _for_every_row(self, values: Array) -> Any:
        """Label values for the rows of positive weight, and give zero to the other rows."""
        every = np.zeros(len(self.model.y))
        every[self.model.counted] = values
        return self.model.by_row(every)

    # Reports and plots

    def cautions(self) -> list[str]:
        """What is out of the ordinary about this fit. `GLM.fit` gives each as a warning."""
        cautions = []
        if self._aliased.any():
            cautions.append(report.aliasing_caution(self.model, self._aliased))
        if self._separation is not None:
            is_quick = self._separation.free.shape[1] <= report.MOST_DIRECTIONS_NAMED
            coef = self._coef if is_quick else None
            cautions.append(report.separation_caution(self.model, self.maximum, coef))
        if rows_on_edge := list(self.multipliers):
            cautions.append(report.boundary_caution(rows_on_edge))
        if self.model.family.estimates_shape and self.shape == np.inf:
            cautions.append(report.POISSON_LIMIT)
        if self.maximum.rivals:
            cautions.append(report.local_maxima_caution(self.maximum))
        return cautions

    @quietly
    def explain(self) -> Report:
        """Say what was found, what the safeguards did, and whether plain IRLS would converge."""
        found = self.cautions()
        if self.verdict == "interior":
            found.insert(0, report.INTERIOR)
        safeguards = report.safeguards_used(self.maximum)
        irls = report.plain_irls(self.maximum, self.scoring_rate)
        return Report([" ".join(found), f"{safeguards} {irls}"])

    @quietly
    def summary(self, kind: str | None = None, cluster: Any = None) -> Report:
        """The model, its coefficients with standard errors of this kind, and measures of fit."""
        coef, errors = self._coef, np.asarray(self.standard_errors(kind, cluster))
        statistic = "z" if self._wald_df == np.inf else "t"
        table = wald.named_table(
            ["estimate", f"s.e. ({self._errors_name(kind, cluster)})", statistic, "p"],
            self.model.columns,
            wald.shown_estimates(coef, errors, undetermined=np.isnan(coef) & ~self._aliased),
            errors,
            [f"{ratio:z.2f}".replace("nan", "–") for ratio in coef / errors],
            map(wald.written_p, wald.wald_p_values(coef, errors, self._wald_df)),
        )
        verdict = " ".join([f"Verdict: {self.verdict}.", *self.cautions()])
        return Report([report.title(self.model), table, self._measures(), verdict])

    def _measures(self) -> str:
        family = self.model.family
        source = "Pearson" if family.dispersion is None else "fixed"
        text = (
            f"Deviance {written(self.deviance, 5)} on {self.df_residual:,} degrees of freedom; "
            f"null deviance {written(self.null_deviance, 5)}. "
            f"Dispersion {written(self.dispersion)} ({source})."
        )
        if family.estimates_shape:
            text += f" Shape {written(self.shape)} (s.e. {written(self.shape_se)})."
        if self.loglik is not None:
            text += f" Log-likelihood {written(self.loglik, 5)}; AIC {written(self.aic, 5)}."
        elif family.count is not None:
            text += " No log-likelihood, since the counts are not whole numbers."
        return text

    def _parts(self) -> Sequence[str | Table]:
        return self.summary().parts

    def plot(self) -> Any:
        """Four diagnostic plots of the residuals and leverages, as a matplotlib figure.

        Separated rows are left out. If every row is separated, the plot shows the separation.
        """
        from . import plots  # matplotlib is slow to import

        finite = self._finite_rows
        if self.maximum.ray is not None and not finite.any():
            return plots.separation_plot(self.core.X @ self.maximum.ray, self.core.y)
        positions = np.flatnonzero(self.model.weights)[finite]
        return plots.diagnostics(
            mean=np.asarray(self.mean)[positions],
            pearson=self._pearson[finite],
            leverage=self._leverage[finite],
            cook=self._cook[finite],
            positions=positions,
            dispersion=self.dispersion,
            label=lambda k: self.model.rows.name(positions[k]),
        )

    def plot_variance(self, *candidates: Any) -> Any:
        """Squared residuals against fitted means, with candidate variance functions drawn on."""
        from . import plots

        mean = np.asarray(self.mean)[self.model.counted]
        shrinkage = max(self.df_residual, 1) / len(mean)  # of a squared residual, by the fitting
        squares = self.core.weights * (self.core.y - mean) ** 2 / shrinkage
        return plots.mean_variance(self.model.family, mean, squares, candidates)


def _checked_method(method: str, kind: str | None, cluster: Any) -> str:
    """The method for intervals, "profile" or "Wald".

    A profile uses no standard error. So any but the default kind is refused, and not ignored.
    """
    method = choose(method, {"profile": "profile", "wald": "Wald"}, "method")
    name = covariance.kind_named(kind, cluster is not None).name
    if method == "profile" and name != "expected":
        raise ValueError(f'Intervals from {name} errors need method="wald".')
    return method


def _warn_of_missing_predictions(estimates: Array, X: Design, offset: Array) -> None:
    """Warn of the rows that are complete, and yet have no prediction."""
    unpredicted = np.isnan(estimates)
    row_sums = X.rows(unpredicted) @ np.ones(X.shape[1]) + offset[unpredicted]
    count = np.isfinite(row_sums).sum()  # one missing value makes a row's sum NaN
    if count:
        warnings.warn(
            f"No prediction for {counted(count, 'row')}: the data do not determine it, "
            "or its mean would be outside the family's range.",
            stacklevel=4,  # past this function, `predict` and its decorator
        )
