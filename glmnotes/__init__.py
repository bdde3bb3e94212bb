"""Generalized linear models, with each formula written once and checked by machine."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import datasets
from .define.families import from_cumulant, negative_binomial, quasi, tweedie
from .define.links import link
from .display import Table
from .fit.directions import clipped, newton, scoring, shifted
from .fit.steps import armijo, full_step, halving
from .glm import GLM, iterate
from .model.errors import FitWarning, InvalidMean, SingularMatrix
from .search.ascent import safeguarded
from .search.maximum import NoMaximum

# Inference needs SciPy, which a browser lacks, so these names are imported on first use.
if TYPE_CHECKING:
    from .infer.anova import anova
    from .infer.firth import firth
    from .infer.fit import Fit
    from .infer.power import variance_power
    from .infer.smooth import smooth_variance
_IN_INFER = {
    "Fit": "fit",
    "anova": "anova",
    "firth": "firth",
    "smooth_variance": "smooth",
    "variance_power": "power",
}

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
    "firth",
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


def __getattr__(name: str) -> Any:
    if name not in _IN_INFER:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".infer.{_IN_INFER[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
