"""The oldest Python that the page names is the one that the package asks for."""

import tomllib

from ..pages import ROOT


def tie(text):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    text.numbers(project["requires-python"].removeprefix(">="))
