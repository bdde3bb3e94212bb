"""Sphinx extension: lists the passages of the built pages, for search.js to search."""

import json
from collections.abc import Iterator
from typing import Any

from bs4 import BeautifulSoup, Tag
from glmnotes_index import INDEX_PAGE
from sphinx.application import Sphinx

# Displays and code make poor extracts.
NOT_PROSE = "div.math, div.cell_input, pre, script, style, button, .gn-stacked"
THEME = ".headerlink, .section-number, .toctree-wrapper"
BLOCKS = "p, li, td, th, dt, figcaption"


def passages(page: str, address: str) -> Iterator[dict[str, Any]]:
    """Split a page at its headings, and at each entry of the package's reference, last first."""
    article = BeautifulSoup(page, "html.parser").select_one("article")
    for element in article.select(f"{NOT_PROSE}, {THEME}"):
        element.extract()
    for block in article.select(BLOCKS):
        block.append(" ")
    chapter = _text(article.h1)

    # The innermost come first, and each is taken out, so that no text is listed twice.
    for part in reversed(article.select("section:has(> :is(h1, h2, h3, h4)), dl.py:has(> dt[id])")):
        part.extract()
        if part.name == "dl":
            anchor, heading = part.dt["id"], _text(part.dt.select_one(".sig-name"))
            terms = [heading]
        else:
            anchor, heading = part["id"], _text(part.find(["h1", "h2", "h3", "h4"]).extract())
            terms = [_text(term) for term in part.select("p > em, p > strong")]
        yield {
            "address": f"{address}#{anchor}",
            "chapter": chapter,
            "heading": heading,
            "text": _text(part),
            "terms": terms,
            "messages": [_text(message) for message in part.select("blockquote code")],
        }


def _text(element: Tag) -> str:
    return " ".join(element.get_text().split())


def write_passages(app: Sphinx, error: Exception | None) -> None:
    """Write them as a script, which a page opened from disk is allowed to load."""
    if error or app.builder.format != "html":
        return
    listed: list[dict[str, Any]] = []
    for name in sorted(app.env.found_docs - {INDEX_PAGE}):
        page = (app.outdir / f"{name}.html").read_text("utf-8")
        listed += reversed(list(passages(page, f"{name}.html")))  # a tie then goes to the earlier
    (app.outdir / "passages.js").write_text(f"const gnPassages = {json.dumps(listed)};")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("build-finished", write_passages)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
