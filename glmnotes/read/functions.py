"""The functions that a formula can call without importing them."""

import builtins
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS
from formulaic.transforms.contrasts import Contrasts, CustomContrasts, TreatmentContrasts


@dataclass(frozen=True)
class AsFactor:
    """What `C(...)` gives: values to be read as levels, and how to code them."""

    values: Any
    contrasts: Contrasts
    levels: Any


def C(data: Any, contrasts: Any = None, levels: Any = None) -> AsFactor:
    """Read some values as a factor."""
    if isinstance(data, AsFactor):
        raise ValueError("write C() once, with the contrasts and the levels inside it")
    if contrasts is None or contrasts is TRANSFORMS["Treatment"]:
        contrasts = TreatmentContrasts()
    elif isinstance(contrasts, type):
        contrasts = contrasts()
    elif isinstance(contrasts, dict) or np.ndim(contrasts) == 2:
        contrasts = CustomContrasts(contrasts)
    if not isinstance(contrasts, Contrasts):
        raise ValueError(
            "the contrasts must be Treatment, Sum, Helmert, Diff, Poly, or a matrix with a row "
            "for each level. An order of levels goes in levels=."
        )
    return AsFactor(data, contrasts, levels)


def log(x: Any, base: Any = None) -> Any:
    """The logarithm. NumPy's would take a second argument as the place to write its answer."""
    return np.log(x) if base is None else np.log(x) / np.log(base)


def exp10(x: Any) -> Any:
    """Ten to the power x."""
    return np.power(10.0, x)


@dataclass(frozen=True)
class Transform:
    """One of formulaic's functions that learn from the fitted data, such as the knots of `bs`."""

    name: str

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return TRANSFORMS[self.name](*arguments, **options)


def lag(x: Any, k: int = 1) -> Any:
    """The value k rows earlier."""
    return pd.Series(x).shift(k)


_LEARNING = ("center", "scale", "standardize", "poly", "bs", "cr", "cs", "cc")
_CONTRASTS = ("contr", "Treatment", "Sum", "Helmert", "Diff", "Poly")
_ELEMENTARY = ("sqrt", "exp", "exp2", "expm1", "log2", "log10", "log1p", "sin", "cos", "tan")

BUILT_IN: dict[str, Any] = {
    **vars(builtins),
    **{name: Transform(name) for name in _LEARNING},
    **{name: TRANSFORMS[name] for name in ("I", *_CONTRASTS)},
    **{name: getattr(np, name) for name in _ELEMENTARY},
    "C": C,
    "exp10": exp10,
    "lag": lag,
    "log": log,
    "np": np,
    "pd": pd,
}
