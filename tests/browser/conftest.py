"""One build of the site and one Chromium for all the browser tests."""

import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from book_pages import ROOT, build, program
from playwright.sync_api import expect, sync_playwright

# Milliseconds. These tests are not timings, and a busy machine can outlast the default of 5,000.
expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def browser():
    # The shell is Chromium without its window, and opens a page in half the time.
    names = [os.environ.get("CHROMIUM"), "chromium-headless-shell"]
    names += ["chromium", "chromium-browser", "google-chrome"]
    path = program(names, "The browser tests need Chromium: install it, or set CHROMIUM.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The folder of the built site. GLMNOTES_SITE names one that is built already."""
    if built := os.environ.get("GLMNOTES_SITE"):
        return Path(built).resolve()
    return build(ROOT, tmp_path_factory.mktemp("site")) / "html"


@pytest.fixture(scope="session")
def addresses(site):
    """The site's address on disk, and on a server that has it under a sub-path."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=site.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        web = f"http://127.0.0.1:{server.server_port}/{site.name}/"
        yield {"web": web, "disk": f"{site.as_uri()}/"}
        server.shutdown()


@pytest.fixture
def visit(browser, addresses):
    """Open a page; fail on a script error, a missing file or a request that leaves the site."""
    faults, tabs = [], []

    def open_page(name, where="web", **device):
        def refuse(route):
            faults.append(f"outside request: {route.request.url}")
            route.abort()

        tabs.append(tab := browser.new_page(reduced_motion="reduce", **device))
        tab.route(lambda url: not url.startswith(addresses[where]), refuse)
        tab.on("pageerror", lambda error: faults.append(error.message))
        tab.on("response", lambda reply: reply.status >= 400 and faults.append(reply.url))
        tab.goto(addresses[where] + name)
        if name != "index.html":
            tab.evaluate("async () => { await window.MathJax?.startup?.promise }")
        return tab

    yield open_page
    for tab in tabs:
        tab.close()
    assert not faults
