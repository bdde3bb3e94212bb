"""Try tables of steps on the checker. A case is two sides, and perhaps a dictionary of options."""

import pytest

from glmnotes.show.algebra import FalseStep, UnprovedStep, derive, refute


def step(left, right, options=None):
    options = options or {}
    claim = options.get("sign", "="), right, "reason", options.get("given", {})
    return derive(left, claim, where=options.get("where")).source


def numbered(cases):
    return pytest.mark.parametrize("case", cases, ids=range(len(cases)))


def proved(case):
    assert r"\textsf{proved}" in step(*case)


def called_false(case):
    with pytest.raises(FalseStep, match="is false"):
        step(*case)


def neither_proved_nor_called_false(case):
    with pytest.raises(UnprovedStep):
        step(*case)


def never_refuted(case):
    with pytest.raises(UnprovedStep):
        refute(*case[:2], **dict(*case[2:]))


def verdicts(true, false, not_proved, not_false):
    """Pair each case with what must become of it. The last two lists are beyond the checker."""
    true_equations = [case for case in true + not_false if set(*case[2:]) <= {"where"}]
    tables = {
        proved: true,
        called_false: false,
        neither_proved_nor_called_false: not_proved + not_false,
        never_refuted: true_equations,
    }
    pairs = [
        pytest.param(check, case, id=f"{check.__name__}-{k}")
        for check, cases in tables.items()
        for k, case in enumerate(cases)
    ]
    return pytest.mark.parametrize(("check", "case"), pairs)
