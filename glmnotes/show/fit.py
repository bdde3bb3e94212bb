"""A fit as the reader meets it: a summary, an explanation and plots."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..display import Report, Shown, Table, counted, listed, written
from ..fit.directions import scoring
from ..fit.loop import climb
from ..fit.starts import Guess
from ..fit.steps import full_step, valid
from ..infer.inference import Inference
from ..model.blocks import quietly


class Fit(Inference, Shown):
    """A checked maximum and the inference from it. Make one with `GLM.fit`."""

    def cautions(self) -> list[str]:
        """What is out of the ordinary about this fit. `GLM.fit` gives each as a warning."""
        best, said = self.maximum, []
        if best.null.size:
            dropped = listed(np.array(self.model.columns)[self._dropped])
            said.append(f"Aliased with earlier columns, and so dropped: {dropped}.")
        if best.runs is not None:
            coef, names = np.asarray(self.coef), np.array(self.model.columns)
            limits = [f"{names[j]} → {coef[j]:+}" for j in np.flatnonzero(np.isinf(coef))]
            cause = "separation" if self.model.family.means == (0, 1) else "a cell of zeros, say"
            said.append(
                f"No finite maximum exists ({cause}): the likelihood keeps rising along a ray, "
                f"{listed(limits)}, that takes "
                f"{counted(np.count_nonzero(best.runs), 'row')} to the edge of the range."
            )
            if self._loose.shape[1] > 1:
                said[-1] += " Other rays do as well: profile intervals show which signs are sure."
            if (open_ := np.isnan(coef) & ~self._dropped).any():
                said[-1] += f" The data then say nothing about {listed(names[open_])}."
        if rows := self.multipliers:
            said.append(
                f"The maximum is on the boundary: the mean is on the edge of its range in "
                f"{'row' if len(rows) == 1 else 'rows'} {listed(rows)}. Wald errors do not apply "
                "there; use profile intervals."
            )
        if best.rivals:
            gaps = listed(written(2 * (best.loglik - rival), 3) for rival in best.rivals)
            said.append(
                "The likelihood has more than one local maximum. This is the highest found; "
                f"other starts ended with a deviance greater by {gaps}."
            )
        return said

    def explain(self) -> Report:
        """Say what was found, what the safeguards did, and whether plain IRLS would converge."""
        steps = self.trace.steps
        short = sum(bool(step.rejected) for step in steps)
        invalid = sum(any(np.isnan(t.loglik) for t in step.rejected) for step in steps)
        bent = sum(bool(step.signs and step.signs[0] <= 0) for step in steps)
        events = {
            f"at {bent} the observed information was not positive definite": bent,
            f"{short} had to be shortened": short,
            f"{invalid} would otherwise have given an invalid mean": invalid,
            "the last were kept along the edge of the range": self.maximum.pushes is not None,
        }
        done = "; ".join(text for text, count in events.items() if count)
        interior = (
            "The maximum is interior: the score is zero and the observed information is "
            "positive definite."
        )
        found = [interior] * (self.verdict == "interior") + self.cautions()
        search = f"The search took {counted(len(steps), 'step')}"
        search += f": {done}." if done else ", and none needed a safeguard."
        return Report([" ".join(found), f"{search} {self._plain_irls()}"])

    @quietly
    def _plain_irls(self) -> str:
        if self.verdict == "infinite":
            return "Plain IRLS would follow the ray until its stopping rule cut it off."
        if self.verdict == "boundary":
            return "Plain IRLS looks for a score of zero, which a boundary maximum need not have."
        rate, end = written(round(self.scoring_rate, 6), 2), self.maximum.point
        if self.scoring_rate >= 1:
            return (
                f"Plain IRLS cannot converge here: each step multiplies its error by up to {rate}."
            )
        start = valid(end.model, Guess(end.model).beta)
        if start is None:
            return "Plain IRLS would fail at once, since its first step gives an invalid mean."
        last, trace = climb(start, scoring, full_step, 500, 1e-10, watch=False)
        if trace.converged and abs(last.loglik - end.loglik) <= 1e-6 * end.scale + 10 * end.noise:
            steps = counted(len(trace.steps) + 1, "step")
            return f"Plain IRLS would converge too, in {steps} (its local rate is {rate})."
        return (
            f"Plain IRLS would converge from close by, at rate {rate}, "
            "but not in 500 steps from its usual start."
        )

    def summary(self, kind: str = "expected") -> Report:
        """The model, its coefficients with standard errors of this kind, and measures of fit."""
        model, known = self.model, self.model.family.dispersion
        rows = counted(len(self.core.y), "row")
        title = f"{model.recipe.text}: " if model.recipe else ""
        title += f"{model.family.name} family, {model.link.name} link, {rows}."
        title += "" if model.success is None else f" Success is {model.success!r}."
        coef, se = np.asarray(self.coef), np.asarray(self.standard_errors(kind))
        with np.errstate(all="ignore"):
            ratios = [f"{ratio:z.2f}".replace("nan", "–") for ratio in coef / se]
        chances = [
            "<1e-12" if p < 1e-12 else written(p, 2) for p in np.asarray(self.p_values(kind))
        ]
        coef = np.where(abs(coef) < 1e-9 * se, 0, coef)  # what is left is rounding error
        header = ["", "estimate", f"s.e. ({kind.lower()})", "z" if known else "t", "p"]
        table = Table(header, zip(model.columns, coef, se, ratios, chances, strict=True))
        table.left[0] = True  # names, even if they look like numbers
        measures = (
            f"Deviance {written(self.deviance, 5)} on {self.df_residual:,} degrees of freedom; "
            f"null deviance {written(self.null_deviance, 5)}. "
            f"Dispersion {written(self.dispersion)} ({'fixed' if known else 'Pearson'})."
        )
        if self.loglik is not None:
            measures += f" Log-likelihood {written(self.loglik, 5)}; AIC {written(self.aic, 5)}."
        elif model.family.count is not None:
            measures += " No log-likelihood, since the counts are not whole numbers."
        return Report(
            [title, table, measures, " ".join([f"Verdict: {self.verdict}.", *self.cautions()])]
        )

    def _parts(self) -> Sequence[str | Table]:
        return self.summary().parts

    def plot(self) -> Any:
        """Four diagnostic plots of the residuals and leverages, as a matplotlib figure."""
        from .plots import diagnostics

        return diagnostics(self)

    def plot_variance(self, *candidates: Any) -> Any:
        """Squared residuals against fitted means, with candidate variance functions drawn on."""
        from .plots import mean_variance

        return mean_variance(self, *candidates)
