"""Each example on the API page runs after the one import that the page prescribes."""

import doctest
import re
from pathlib import Path
from pkgutil import resolve_name

import glmnotes as gn

PAGE = (Path(__file__).parents[1] / "book/reference/api.md").read_text(encoding="utf-8")


def documented():
    """The dotted name of everything whose docstring the page shows."""
    entries = re.findall(r"\.\. auto\w+:: ([\w.]+).*(?:\n +:members:(.*))?", PAGE)
    for name, members in entries:
        name = name if name.startswith("glmnotes") else f"glmnotes.{name}"
        yield name
        yield from (f"{name}.{member}" for member in re.findall(r"\w+", members))
    yield from (f"glmnotes.Fit.{name}" for name in vars(gn.Fit) if not name.startswith("_"))


def test_the_examples_run_on_their_own():
    parser, runner = doctest.DocTestParser(), doctest.DocTestRunner()
    for name in documented():
        runner.run(parser.get_doctest(resolve_name(name).__doc__ or "", {"gn": gn}, name, None, 0))
    assert runner.tries > 20 and runner.failures == 0
