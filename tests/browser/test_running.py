"""Live cells and answer boxes, as a reader uses them."""

import os
import re
import subprocess
import sys

import nbformat
import pytest
import yaml
from book_pages import PAGES, PHONE, parsed, source_of
from glmnotes_cells import live_cells
from playwright.sync_api import expect

from glmnotes.cli import main
from glmnotes.show.answers import Question

PATIENCE = 120_000  # milliseconds: these tests are not timings
DERIVATION = """import sympy as sp
from glmnotes.show.algebra import derive
x = sp.Symbol("x")
derive((x + 1)**2, ({}, {!r}))"""
# The words of a cell's result and of its stored output, and the structure of each formula.
RESULT_AND_STORED = """cell => [".gn-result", ".cell_output:not(.gn-result)"].map(selector => {
    const shown = cell.querySelector(selector) ?? document.createElement("div");
    const formulas = [...shown.querySelectorAll("math")].map(formula => formula.innerHTML);
    return [shown.textContent.replace(/\\s/g, ""), ...formulas];
})"""
RUN_ALONE = """async (article, [markup, patience]) => {
    article.innerHTML = markup;
    const cell = article.firstElementChild, end = Date.now() + patience;
    Object.assign(cell.querySelector("[name=run]"), { disabled: false }).click();
    while (cell.dataset.busy && Date.now() < end) await new Promise(go => setTimeout(go, 10));
    return cell.querySelector("[role=status]").textContent;
}"""


@pytest.fixture(autouse=True)
def runtime(site):
    if not (site / "_static/live/sizes.json").is_file():
        stop = pytest.fail if os.environ.get("GLMNOTES_REQUIRE_BROWSER") else pytest.skip
        stop("Live cells need their runtime: install npm, and run `make runtime`.")


def first_page_with(site, selector, count=1):
    pages = (f"{name}.html" for name in PAGES)
    return next(page for page in pages if len(parsed(site / page).select(selector)) >= count)


def button(place, name):
    return place.get_by_role("button", name=name)


def message(place):
    """What a cell or box says, once it is no longer busy."""
    expect(place).not_to_have_attribute("data-busy", "true", timeout=PATIENCE)
    return place.get_by_role("status").inner_text()


def type_code(cell, code):
    button(cell, "Edit").press("Enter")
    editor = cell.get_by_role("textbox")
    expect(editor).to_be_focused(timeout=PATIENCE)
    editor.press("ControlOrMeta+a")
    cell.page.keyboard.insert_text(code)
    return editor


def run_code(cell, code):
    type_code(cell, code).press("Shift+Enter")
    return message(cell)


def test_the_pages_have_the_buttons_and_boxes_that_their_notebooks_call_for(site):
    for name in PAGES:
        path, page = source_of(name), parsed(site / f"{name}.html")
        cells = nbformat.read(path, as_version=4).cells if path.suffix == ".ipynb" else []
        assert [int(c["data-cell"]) for c in page.select(".gn-controls")] == live_cells(cells)
        questions = [question.sealed() for cell in cells for question in Question.stored_in(cell)]
        assert [box["data-question"] for box in page.select(".exercise .gn-answer")] == questions
        assert not page.select("article > * > * > .tag_solution")  # outside their solutions
        assert not [code for code in page.select("pre") if re.search(r"(?m)^answer\(", code.text)]


def test_a_reader_runs_edits_and_resets_by_keyboard(visit, site):
    tab = visit(first_page_with(site, "section > .gn-live", 2))
    fetched = tab.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert {re.sub(r".*/|\?.*", "", url) for url in fetched if "/live/" in url} == {
        "live.js",
        "live.css",
    }
    cell, later = tab.locator("section > .gn-live").all()[:2]
    button(cell, "Run").press("Enter")
    expect(cell.get_by_role("progressbar")).to_be_visible()
    assert message(cell) == "This ran in your browser."
    result, stored = cell.evaluate(RESULT_AND_STORED)
    assert result == stored

    assert "is false" in run_code(cell, DERIVATION.format("x**2 + 1", "expand"))
    expect(cell.locator(".cell_output math:visible")).to_have_count(0)
    run_code(cell, DERIVATION.format("x**2 + 2*x + 1", "my own reason"))
    expect(cell.locator(".gn-result")).to_contain_text("my own reason")
    tab.keyboard.press("Tab")
    expect(button(cell, "Reset")).to_be_focused()

    run_code(cell, "mine = 6")
    assert "your version of an earlier cell" in run_code(later, "7 * mine")
    expect(later.locator(".gn-result")).to_have_text("42")
    button(cell, "Reset").press("Enter")
    expect(cell.locator(".gn-result, .gn-editor")).to_have_count(0)
    assert "“mine”, which has not been defined" in run_code(later, "7 * mine")
    assert "only SymPy and NumPy" in run_code(later, "import scipy")

    markup = r"<img src=x> \(y\) $z$"
    assert markup in run_code(cell, f"print({markup!r}); raise ValueError({markup!r})")
    expect(cell.locator(".gn-result")).to_have_text(markup)
    run_code(cell, f"import glmnotes; glmnotes.Table(['a'], [[{markup!r}]])")
    expect(cell.locator(".gn-result td")).to_have_text(markup)
    run_code(cell, DERIVATION.format("(1 + x)**2", r"<img src=x> $\href{javascript:go()}{x}$"))
    expect(cell.locator(".gn-result :is(img, [href^=javascript])")).to_have_count(0)


def test_a_failed_download_can_be_retried_and_an_endless_loop_stopped(visit, site):
    tab = visit(first_page_with(site, "section > .gn-live"))
    cell = tab.locator("section > .gn-live").first
    for name in ["editor.js*", "pyodide.asm.wasm"]:
        tab.route(f"**/{name}", lambda route: route.abort(), times=1)
        button(cell, "Edit" if "editor" in name else "Run").click()
        expect(cell.get_by_role("status")).to_contain_text("download failed", timeout=PATIENCE)
    editor = type_code(cell, "while True: pass")
    button(cell, "Run").click()
    expect(cell.get_by_role("status")).to_have_text("Running…", timeout=PATIENCE)
    button(cell, "Stop").click()
    assert "Stopped" in message(cell)
    expect(editor).to_have_text("while True: pass")
    expect(button(cell, "Run")).to_be_focused()
    run_code(cell, "6 * 7")
    expect(cell.locator(".gn-result")).to_have_text("42")


def test_an_answer_is_checked_on_a_phone(visit, site):
    tab = visit(first_page_with(site, ".gn-answer"), **PHONE)
    box = tab.locator(".gn-answer").first
    question = Question.unseal(box.get_attribute("data-question"))

    def check(text):
        box.get_by_role("textbox").fill(text)
        button(box, "Check").tap()
        return message(box)

    assert check(question.right).startswith("Right. Read as")
    expect(box.get_by_role("status").locator("mjx-math").first).to_be_visible()
    for slip in question.slips.values():
        assert check(slip).startswith("Not yet.")
    assert check("<b>1</b>").startswith("Not checked. The sign “<”")
    assert "too large" in check("9^9^9")
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_from_disk_without_scripts_and_in_print(visit, browser, addresses, site):
    name = first_page_with(site, ".gn-answer")
    tab = visit(name, "disk")
    cell, box = tab.locator("section > .gn-live").first, tab.locator(".gn-answer").first
    for place, action in [(cell, "Edit"), (cell, "Run"), (box, "Check")]:
        button(place, action).click()
        assert "make serve" in message(place)
    expect(cell.locator(".gn-result, .gn-editor")).to_have_count(0)
    tab.emulate_media(media="print")
    expect(tab.locator(":is(.gn-controls, .gn-message, .gn-answer):visible")).to_have_count(0)

    with browser.new_context(java_script_enabled=False) as context:
        tab = context.new_page()
        tab.goto(addresses["web"] + name)
        controls = tab.locator("section > .gn-live .gn-controls").first
        expect(button(controls, "Run")).to_be_disabled()
        assert "need JavaScript" in controls.inner_text()


@pytest.mark.every_live_cell
def test_every_live_cell_gives_its_stored_output(visit, site):
    # Each cell is brought into one page, since another page would have to start Python again.
    tab = visit(first_page_with(site, ".gn-live"))
    faults = []
    for name in PAGES:
        for markup in parsed(site / f"{name}.html").select(".gn-live"):
            said = tab.locator("article").evaluate(RUN_ALONE, [str(markup), PATIENCE])
            result, stored = tab.locator(".gn-live").evaluate(RESULT_AND_STORED)
            if said != "This ran in your browser." or result != stored:
                index = markup.select_one(".gn-controls")["data-cell"]
                faults.append(f"{name}, cell {index}: {said}\n  {result[0]}\n  {stored[0]}")
    assert not faults, "\n".join(faults)


def test_without_the_runtime_the_book_is_plain(site, tmp_path):
    name = first_page_with(site, ".gn-answer").removesuffix(".html")
    main(["copy", str(tmp_path)])  # a reader's copy has no runtime
    chapters = [{"file": name}, {"file": "book/reference/subjects"}]
    contents = {"format": "jb-book", "root": PAGES[0], "chapters": chapters}
    (tmp_path / "_toc.yml").write_text(yaml.safe_dump(contents))
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    subprocess.run([*command, tmp_path], check=True, capture_output=True)
    page = parsed(tmp_path / "_build" / "html" / f"{name}.html")
    assert page.select(".exercise")
    assert not page.select(".gn-controls, .gn-answer, [src*='live/']")
    assert not [code for code in page.select("pre") if re.search(r"(?m)^answer\(", code.text)]
