"""What a reader can take from the site with no clone."""

import re
import shutil
from urllib.parse import urlsplit
from urllib.request import url2pathname
from zipfile import ZipFile

import nbformat
import pytest
from book_pages import PAGES, ROOT, anchors, build, parsed, served_and_from_disk, source_of

import glmnotes as gn

CHAPTER = "book/indefinite-hessians/safeguards"


def links(notebook):
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return re.findall(r"\]\((\S+?\.(?:html|ipynb|md)(?:#[\w-]+)?)\)", prose)


def test_the_site_carries_the_wheel_the_notebooks_and_the_data(site):
    page = parsed(site / "book/reference/install.html")
    offered = {link.get_text() for link in page.select("article a[href*='downloads/']")}
    (wheel,) = (name for name in offered if name.endswith(".whl"))
    assert f"{wheel}[book]" in page.select_one("article pre").get_text()
    assert "glmnotes/cli.py" in ZipFile(site / "downloads" / wheel).namelist()

    notebooks = ZipFile(site / "downloads/glmnotes-notebooks.zip")
    for source in map(source_of, PAGES):
        name = f"glmnotes-notebooks/{source.relative_to(ROOT).as_posix()}"
        assert notebooks.read(name) == source.read_bytes()
    tables = ZipFile(site / "downloads/glmnotes-data.zip")
    assert len(tables.read("glmnotes-data/trees.csv").splitlines()) > len(gn.datasets.load("trees"))
    assert b"Licence" in tables.read("glmnotes-data/CREDITS.md")


@served_and_from_disk
def test_a_downloaded_notebook_says_what_to_install_and_links_back(visit, site, addresses, where):
    tab = visit(f"{CHAPTER}.html", where)
    published = tab.locator("link[rel=canonical]")
    home = addresses[where]
    if published.count():
        home = published.get_attribute("href").removesuffix(f"{CHAPTER}.html")
    tab.get_by_label("Download this page").click()
    with tab.expect_download() as download:
        tab.locator("a.btn-download-source-button").click()
    notebook = nbformat.read(download.value.path(), as_version=4)
    original = nbformat.read(source_of(CHAPTER), as_version=4)

    nbformat.validate(notebook)
    assert re.search(rf"pip install .*{re.escape(home)}downloads/\S+whl", notebook.cells[0].source)
    code = [[c for c in book.cells if c.cell_type == "code"] for book in (notebook, original)]
    assert code[0] == code[1]
    assert len(links(notebook)) > len(links(original)) > 0
    for link in links(notebook):
        assert link.startswith(home)
        address = urlsplit(link.removeprefix(home))
        assert address.fragment in anchors(site / url2pathname(address.path)), link


@pytest.fixture
def small_book(tmp_path):
    """The book's machinery with three pages, and a PDF from an earlier build."""
    book = tmp_path / "small"
    for name in ("book/_ext", "book/_static", "book/_templates", "glmnotes"):
        shutil.copytree(ROOT / name, book / name)
    (book / "book/reference").mkdir()
    for name in ["_config.yml", "pyproject.toml", "README.md", "book/references.bib"]:
        shutil.copy(ROOT / name, book / name)
    pages = ["book/reference/install", "book/reference/subjects"]
    for name in pages:
        shutil.copy(ROOT / f"{name}.md", book / f"{name}.md")
    (book / "_toc.yml").write_text(
        f"{{format: jb-book, root: book/welcome, chapters: {[{'file': name} for name in pages]}}}"
    )
    cells = [
        nbformat.v4.new_markdown_cell("# Welcome\n\n[Install](reference/install.md#install-it)"),
        nbformat.v4.new_code_cell("for_the_tests = 1", metadata={"tags": ["remove-cell"]}),
    ]
    welcome = nbformat.v4.new_notebook(cells=cells, metadata={"language_info": {"name": "python"}})
    nbformat.write(welcome, book / "book/welcome.ipynb")
    (tmp_path / "_build/latex").mkdir(parents=True)
    (tmp_path / "_build/latex/glmnotes.pdf").write_text("printed")
    return book


@pytest.mark.slow
def test_a_build_that_knows_its_addresses_links_to_them(small_book, tmp_path):
    address, repository = "https://example.org/notes", "https://github.com/OWNER/NAME"
    known = {"GLMNOTES_ADDRESS": address, "GLMNOTES_REPOSITORY": repository}
    site = build(small_book, tmp_path, **known) / "html"

    welcome = parsed(site / "book/welcome.html")
    targets = {link["href"].partition("?")[0] for link in welcome.select("a[href]")}
    path = "OWNER/NAME/blob/main/book/welcome.ipynb"
    assert f"https://github.com/{path}" in targets
    assert f"https://colab.research.google.com/github/{path}" in targets
    assert "for_the_tests" not in welcome.get_text()

    install = parsed(site / "book/reference/install.html").article
    assert f'pip install "glmnotes[book] @ {address}/downloads/glmnotes-' in install.get_text()
    assert install.select_one("a[href$='downloads/glmnotes.pdf']")
    assert (site / "downloads/glmnotes.pdf").read_text() == "printed"
    notebook = nbformat.read(site / "_sources/book/welcome.ipynb", as_version=4)
    assert links(notebook)[-1] == f"{address}/book/reference/install.html#install-it"
