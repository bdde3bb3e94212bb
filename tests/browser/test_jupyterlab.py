"""A reader's copy of the book, opened by `glmnotes lab`."""

import os
import signal
import subprocess
import sys

import nbformat
import pytest
import urllib3
from book_pages import PATIENTLY, unused_port
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from playwright.sync_api import expect

from glmnotes.cli import main

EXERCISE = """[Sources](reference/bibliography.md#firth1993)

```{exercise}
:label: ex-sum
Add them.
```

```{solution} ex-sum
:class: dropdown
Count on your fingers.
```"""


@pytest.fixture
def lab(tmp_path):
    """The address of a page with one solution that has been run, in a running JupyterLab."""
    main(["copy", str(tmp_path)])
    answer = new_code_cell("print(4000 + 242)", metadata={"tags": ["solution"]})
    answer.outputs = [new_output("stream", text="4242\n")]
    notebook = new_notebook(cells=[new_markdown_cell(EXERCISE), answer])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "book/page.ipynb")

    port, token = unused_port(), os.urandom(16).hex()
    command = [sys.executable, "-c", "from glmnotes.cli import main; main()", "lab", tmp_path]
    command += ["--no-browser", "--allow-root", f"--port={port}", "--ip=127.0.0.1"]
    command += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    own = {"JUPYTER_TOKEN": token, "JUPYTER_CONFIG_DIR": str(tmp_path / "configuration")}
    server = subprocess.Popen(command, env=os.environ | own, start_new_session=True)
    try:
        urllib3.request("GET", f"http://127.0.0.1:{port}/api", retries=PATIENTLY)
        yield f"http://127.0.0.1:{port}/doc/tree/page.ipynb?token={token}"
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="It ends JupyterLab by its process group.")
def test_a_solution_is_closed_and_the_reference_pages_are_typeset(browser, lab):
    with browser.new_context() as context:
        tab = context.new_page()
        tab.set_default_timeout(90_000)
        tab.goto(lab)
        solution, output = tab.locator(".myst details summary"), tab.get_by_text("4242")
        solution.wait_for()
        output.wait_for(state="attached")
        expect(output).to_be_hidden()
        solution.press("Space")
        expect(output).to_be_visible()

        tab.get_by_role("link", name="Sources").click()
        tab.locator(".jp-MarkdownViewer em", has_text="Biometrika").first.wait_for()
        tab.get_by_role("link", name="Data and credits").click()
        tab.get_by_role("heading", name="beetles").wait_for()
