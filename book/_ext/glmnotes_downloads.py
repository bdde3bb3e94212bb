"""Sphinx extension: lets a reader take the book away, with no clone.

The site carries the wheel, the notebooks, the data and, if it has been built, the PDF. Two
environment variables add links that cannot be guessed: GLMNOTES_ADDRESS, where the site will be
published, and GLMNOTES_REPOSITORY, the address of its repository on GitHub.
"""

import json
import os
import posixpath
import re
import shutil
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import nbformat
from hatchling.builders.wheel import WheelBuilder
from sphinx.application import Sphinx

from glmnotes.cli import book_files

INSTALL_PAGE = "book/reference/install"
LIST_GOES_HERE = "<!-- The site lists its downloads here. -->"
SOME_WHEEL = "glmnotes-VERSION-py3-none-any.whl"  # as the page's source writes it
UNKNOWN_ADDRESS = "{{site}}/"
LINK = re.compile(r"(?<=\]\()([\w./-]+)\.(?:ipynb|md)(?:#([\w-]+))?(?=\))")


def read_addresses(app: Sphinx, config: Any) -> None:
    if address := os.environ.get("GLMNOTES_ADDRESS"):
        config.html_baseurl = address.rstrip("/") + "/"
    if repository := os.environ.get("GLMNOTES_REPOSITORY"):
        config.html_theme_options |= {
            "repository_url": repository,
            "repository_branch": "main",
            "use_repository_button": True,
            "use_source_button": True,
            "launch_buttons": {"colab_url": "https://colab.research.google.com"},
        }


def _wheel(app: Sphinx) -> str | None:
    """Return the wheel's name. A reader's copy of the book has no package to make one from."""
    project = app.srcdir / "pyproject.toml"
    if not (app.srcdir / "glmnotes").is_dir():
        return None
    version = tomllib.loads(project.read_text("utf-8"))["project"]["version"]
    return SOME_WHEEL.replace("VERSION", version)


def _pdf(app: Sphinx) -> Path:
    return app.outdir.parent / "latex" / "glmnotes.pdf"


def describe_downloads(app: Sphinx, docname: str, source: list[str]) -> None:
    """Complete the page on installing with what this build carries."""
    if docname != INSTALL_PAGE:
        return
    wheel, address = _wheel(app), app.config.html_baseurl
    offered = {wheel: "the package, with the whole book"} if wheel else {}
    offered["glmnotes-notebooks.zip"] = "the notebooks, as `glmnotes copy` writes them"
    offered["glmnotes-data.zip"] = "the tables as CSV files, with their credits"
    if _pdf(app).is_file():
        offered["glmnotes.pdf"] = "the printed book"
    lines = [f'- <a href="../../downloads/{n}">{n}</a>: {what}.' for n, what in offered.items()]
    text = source[0].replace(LIST_GOES_HERE, "\n".join(lines))

    if wheel and address:
        url = f"{address}downloads/{wheel}"
        text = text.replace(", with the wheel in the current folder", "")
        text = text.replace(f"./{SOME_WHEEL}[book]", f"glmnotes[book] @ {url}")
        if app.config.html_theme_options.get("repository_url"):
            text += (
                "\n## In Colab\n\nThe rocket at the top of a chapter opens it in Colab. Before you "
                f"run it, add this cell at the top:\n\n```text\n%pip install {url}\n```\n"
            )
    source[0] = text.replace(SOME_WHEEL, wheel or SOME_WHEEL)


def write_downloads(app: Sphinx, error: Exception | None) -> None:
    if error or app.builder.format != "html":
        return
    folder = app.outdir / "downloads"
    folder.mkdir(exist_ok=True)
    if _wheel(app):
        list(WheelBuilder(str(app.srcdir)).build(directory=str(folder), versions=["standard"]))
    with ZipFile(folder / "glmnotes-notebooks.zip", "w", ZIP_DEFLATED) as archive:
        for name in book_files(app.srcdir):
            archive.write(app.srcdir / name, "glmnotes-notebooks" / name)
    with ZipFile(folder / "glmnotes-data.zip", "w", ZIP_DEFLATED) as archive:
        for table in files("glmnotes.datasets").iterdir():
            if table.name.endswith((".csv", ".md")):
                archive.writestr(f"glmnotes-data/{table.name}", table.read_bytes())
    if _pdf(app).is_file():
        shutil.copy(_pdf(app), folder)


def write_sources(app: Sphinx, error: Exception | None) -> None:
    """Write the file behind each page's download button, and the script that page.js reads."""
    if error or app.builder.format != "html":
        return
    for page in app.env.found_docs:
        source = Path(app.env.doc2path(page))
        copy = app.outdir / "_sources" / f"{page}{source.suffix}"
        text = _standalone(app, page, source)
        if app.config.html_baseurl:
            text = text.replace(UNKNOWN_ADDRESS, app.config.html_baseurl)
            copy.write_text(text, "utf-8")
        pieces = json.dumps(text.split(UNKNOWN_ADDRESS))
        copy.with_name(f"{copy.name}.js").write_text(f"gnSaveSource({pieces});")


def _standalone(app: Sphinx, page: str, source: Path) -> str:
    """Return a page's source with its links leading to the site. A notebook says what it needs."""

    def to_site(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(page), link[1]))
        anchor = f"#{_anchor(app, target, link[2])}" if link[2] else ""
        return f"{UNKNOWN_ADDRESS}{target}.html{anchor}"

    if source.suffix != ".ipynb":
        return LINK.sub(to_site, source.read_text("utf-8"))
    notebook = nbformat.read(source, as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = LINK.sub(to_site, cell.source)
    note = f"This notebook needs [the package `glmnotes`]({UNKNOWN_ADDRESS}{INSTALL_PAGE}.html)."
    if wheel := _wheel(app):
        note += (
            " To install it, with the extension that shows theorems and exercises in JupyterLab, "
            "run this and restart JupyterLab:\n\n"
            f"```bash\npip install jupyterlab-myst {UNKNOWN_ADDRESS}downloads/{wheel}\n```"
        )
    notebook.cells.insert(0, nbformat.v4.new_markdown_cell(note, id="what-to-install"))
    return nbformat.writes(notebook)


def _anchor(app: Sphinx, page: str, name: str) -> str:
    """Return the id on the site of what a link names: a cited work or a heading."""
    citations = {work.key: work.citation_id for work in app.env.get_domain("cite").citations}
    slugs = app.env.metadata[page].get("myst_slugs", {})
    headings = {slug: anchor for slug, (_, anchor, _) in slugs.items()}
    return (citations | headings).get(name, name)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", read_addresses)
    app.connect("env-get-outdated", lambda *_: [INSTALL_PAGE])  # the PDF may have been built since
    app.connect("source-read", describe_downloads)
    app.connect("build-finished", write_downloads)
    app.connect("build-finished", write_sources)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
