"""Every warning and error in the source of statsmodels' GLM, and Logit's about separation.

With them go the messages that the code beneath gives when a fit goes wrong. The Clinic has an
entry for each. Run from the repository's root, with statsmodels installed.
"""

import ast
import contextlib
import inspect
import io
import json
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import patsy
import statsmodels
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.base import data, model
from statsmodels.discrete import discrete_model
from statsmodels.genmod import generalized_linear_model
from statsmodels.genmod.families import family, links
from statsmodels.regression import _tools

SOURCES = [
    *[generalized_linear_model, family, links, _tools],
    *[model.Model._check_kwargs, model.Model.from_formula, model.LikelihoodModel.fit],
    *[data.ModelData._handle_constant, data.ModelData.handle_missing],
    *[data.ModelData._convert_endog_exog, data.ModelData._check_integrity],
    *[data.PandasData._convert_endog_exog, data.PandasData._check_integrity],
    discrete_model.DiscreteModel._check_perfect_pred,
    discrete_model.DiscreteModel.cov_params_func_l1,
    discrete_model.BinaryModel.__init__,
]


def wording(node: ast.expr, earlier: list[ast.Assign | ast.AugAssign]) -> str:
    """The text of an expression, with an ellipsis for whatever is known only when it runs."""
    match node:
        case ast.Constant(value=str(text)):
            return re.sub(r"%s|\{0\}", "…", text)
        case ast.JoinedStr(values=parts):
            return "".join(wording(part, earlier) for part in parts)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return wording(left, earlier) + wording(right, earlier)
        case ast.BinOp(left=form) | ast.Call(func=ast.Attribute(value=form, attr="format")):
            return wording(form, earlier)
        case ast.Name(id=name) | ast.Attribute(attr=name):
            text = "…"
            for step in earlier:
                if isinstance(step, ast.Assign) and ast.unparse(step.targets[0]) == name:
                    text = wording(step.value, [])
                elif isinstance(step, ast.AugAssign) and ast.unparse(step.target) == name:
                    text += wording(step.value, [])
            return text
    return "…"


def messages_in(source: Any) -> Iterator[str]:
    """Each message that some code raises or warns of, after the name of its class."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(source)))
    nodes = sorted(ast.walk(tree), key=lambda node: getattr(node, "lineno", 0))
    earlier: list[ast.Assign | ast.AugAssign] = []
    for node in nodes:
        match node:
            case ast.Assign() | ast.AugAssign():
                earlier.append(node)
            case ast.Raise(exc=ast.Call(func=kind, args=[text, *_])):
                name = ast.unparse(kind).rpartition(".")[2].replace("type(exc)", "…")
                yield f"{name}: {wording(text, earlier)}"
            case ast.Call(func=ast.Attribute(attr="warn"), args=[text, *kinds], keywords=named):
                kinds += [each.value for each in named if each.arg == "category"]
                name = ast.unparse(kinds[0]) if kinds else "UserWarning"
                yield f"{name}: {wording(text, earlier)}"


def said_by(call: Callable[[], Any]) -> list[str]:
    """The warnings and the error of a call, and any warning that it prints."""
    printed, said = io.StringIO(), []
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            with contextlib.redirect_stdout(printed):
                call()
        except Exception as error:
            said.append(f"{type(error).__name__}: {str(error).splitlines()[0]}")
    said += [f"{each.category.__name__}: {each.message}" for each in caught]
    return said + re.findall("^Warning: .*", printed.getvalue(), re.MULTILINE)


def footnote(formula: str, table: pd.DataFrame) -> str:
    """What Logit's summary says under its table."""
    with warnings.catch_warnings(action="ignore"):
        return str(smf.logit(formula, table).fit(disp=0).summary().extra_txt)


def tidy(messages: list[str]) -> list[str]:
    """Each message once, on one line."""
    return list(dict.fromkeys(" ".join(message.split()) for message in messages))


trees, tumours, rain, quine = (
    pd.read_csv(f"glmnotes/datasets/{name}.csv")
    for name in ("trees", "endometrial", "rain", "quine")
)
steps = pd.DataFrame({"x": np.arange(10.0), "y": np.repeat([0, 1], 5)})
calls: list[Callable[[], Any]] = [
    lambda: smf.glm("Volume ~ Girth + I(2 * Girth)", trees).fit(),
    lambda: smf.glm("rain ~ forecast", rain, family=sm.families.Gaussian(links.Log())).fit(),
    lambda: smf.glm("Volume ~ girth", trees),
    lambda: smf.glm("Volume ~ Girth", trees[:2]).fit().summary(),
    lambda: smf.glm("Days ~ Age", quine).fit().predict(np.ones((1, 4))),
    lambda: patsy.build_design_matrices([patsy.dmatrix("Age", quine).design_info], {"Age": ["F4"]}),
    lambda: sm.GLM(trees["Volume"], sm.add_constant(trees["Girth"])).fit().predict([[1, 2, 3]]),
    lambda: smf.logit("HG ~ NV + PI + EH", tumours).fit(),
    lambda: smf.logit("HG ~ PI + I(0 * PI)", tumours).fit(),
    lambda: smf.logit("y ~ x", steps).fit(maxiter=100).summary(),
    lambda: smf.logit("I(1 * (Volume > 40)) ~ Girth", trees).fit().summary(),
    lambda: smf.glm("rain ~ forecast", rain, family=sm.families.Gamma(links.Log())).fit().llf,
    lambda: smf.glm("Volume ~ Girth", trees, family=sm.families.Binomial()).fit().llf,
]
provoked = [message for call in calls for message in said_by(call)]
provoked += [footnote("HG ~ NV + PI + EH", tumours), footnote("y ~ x", steps)]

in_source = [message for source in SOURCES for message in messages_in(source)]
found = {"version": statsmodels.__version__, "source": tidy(in_source), "provoked": tidy(provoked)}
path = Path("tests/recorded/programs/messages_statsmodels.json")
path.write_text(json.dumps(found, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
