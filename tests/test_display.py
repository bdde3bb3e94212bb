"""Reports print on any console, and progress bars leave nothing behind."""

import io
import sys
import time

import nbformat
import pytest
from nbclient import NotebookClient

import glmnotes as gn
from glmnotes import display

pytestmark = pytest.mark.filterwarnings("ignore::glmnotes.FitWarning")


def test_every_report_can_be_written_in_cp1252():
    data = gn.datasets.load("endometrial")
    small, fit = (gn.GLM.from_formula(f, data, "binomial").fit() for f in ("HG ~ 1", "HG ~ NV"))
    downhill = gn.iterate(gn.GLM([[1, 0], [1, 1]], [10, 0], link="log"), [0, 0])
    shown = [fit, fit.explain(), fit.trace, fit.contrast([1, 1]), gn.anova(small, fit)]
    for report in [*shown, gn.firth(fit.model), downhill, fit.model.at([0, 0])]:
        assert str(report).encode("cp1252")
    assert "NV -> +inf" in " ".join(str(fit).split()) and "NV → +∞" in fit._repr_html_()


def test_a_name_is_escaped_only_where_the_console_lacks_it(monkeypatch):
    fit = gn.GLM.from_formula("y ~ δόση", {"δόση": [1, 2, 3], "y": [1, 3, 2]}).fit()
    assert "δόση" in str(fit)
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    print(fit, flush=True)
    assert rb"\u03b4" in console.buffer.getvalue()


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_bar_shows_in_a_terminal_and_not_in_a_log(monkeypatch, is_terminal):
    class Stream(io.StringIO):
        def isatty(self):
            return is_terminal

    monkeypatch.setattr(sys, "stderr", stream := Stream())
    assert list(display.progress(range(3), "Quick")) == [0, 1, 2] and not stream.getvalue()
    monkeypatch.setattr(display, "PATIENCE", 0.01)
    for _ in display.progress(range(2), "Slow"):
        time.sleep(0.11)
    assert ("Slow" in stream.getvalue()) == is_terminal
    assert not stream.getvalue().rstrip("\r").rpartition("\r")[2].strip()


def test_a_bar_shows_in_a_notebook_and_is_not_stored():
    code = """import time; from glmnotes import display; display.PATIENCE = 0.01
for _ in display.progress(range(2), "Slow"): time.sleep(0.11)"""
    sent = []

    class Client(NotebookClient):
        def process_message(self, msg, *others):
            sent.append(str(msg["content"].get("data")))
            return super().process_message(msg, *others)

    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    outputs = Client(notebook).execute().cells[0].outputs
    assert any("Slow" in data for data in sent)
    assert not any(output.get("data") or output.get("text") for output in outputs)


def test_a_slow_fit_shows_one_bar_and_erases_it(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    monkeypatch.setattr(display, "PATIENCE", 0)
    gn.GLM([[1, k % 5] for k in range(30_000)], [k % 3 for k in range(30_000)], "poisson").fit()
    assert stream.getvalue().count("Fitting: 0it") == 1
    assert not stream.getvalue().rstrip("\r").rpartition("\r")[2].strip()
