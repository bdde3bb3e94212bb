"""Generalized linear models, with each formula written once and checked by machine."""

from . import datasets
from .define.families import from_cumulant, negative_binomial, quasi, tweedie
from .define.links import link
from .display import Table
from .fit.directions import clipped, newton, scoring, shifted
from .fit.maximum import NoMaximum
from .fit.safeguards import safeguarded
from .fit.steps import armijo, full_step, halving
from .glm import GLM, FitWarning, iterate
from .infer.anova import anova
from .infer.fit import Fit
from .infer.power import variance_power
from .infer.smooth import smooth_variance
from .model.point import InvalidMean, SingularMatrix

__all__ = [
    "GLM",
    "Fit",
    "FitWarning",
    "InvalidMean",
    "NoMaximum",
    "SingularMatrix",
    "Table",
    "anova",
    "armijo",
    "clipped",
    "datasets",
    "from_cumulant",
    "full_step",
    "halving",
    "iterate",
    "link",
    "negative_binomial",
    "newton",
    "quasi",
    "safeguarded",
    "scoring",
    "shifted",
    "smooth_variance",
    "tweedie",
    "variance_power",
]
