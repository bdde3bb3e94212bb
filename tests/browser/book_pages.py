"""What the browser tests share, other than fixtures."""

import os
import shutil
import socket
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
import urllib3
import yaml
from bs4 import BeautifulSoup

ROOT = Path(__file__).parents[2]
CONTENTS = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))
PAGES = [CONTENTS["root"], *(c["file"] for part in CONTENTS["parts"] for c in part["chapters"])]
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "color_scheme": "dark"}
PATIENTLY = urllib3.Retry(total=300, read=0, backoff_factor=0.1, backoff_max=0.2)  # a minute
served_and_from_disk = pytest.mark.parametrize("where", ["web", "disk"])


def source_of(name):
    (source,) = ROOT.glob(f"{name}.*")
    return source


@cache
def parsed(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


@cache
def anchors(path):
    """What may follow the # in a link to a page."""
    return {"", *(element["id"] for element in parsed(path).find_all(id=True))}


def build(book, output, *options, **environment):
    """Build a book, and fail on any warning."""
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    command += [book, "-W", "-n", "--keep-going", "--path-output", output, *options]
    subprocess.run(command, check=True, env=os.environ | environment)
    return output / "_build"


def program(names, advice):
    """Find a browser. Without it the test is skipped, except where every check must run."""
    found = next(filter(None, map(shutil.which, filter(None, names))), None)
    if not found:
        stop = pytest.fail if os.environ.get("GLMNOTES_REQUIRE_BROWSER") else pytest.skip
        stop(advice)
    return found


def settle(tab):
    """Wait for a page to respond to a change of size."""
    tab.evaluate("async () => { for (const _ of 'abc') await new Promise(requestAnimationFrame) }")


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
