"""The built site in Chromium: served from a sub-path, opened from disk, and on a phone."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from book_pages import PAGES, PHONE, ROOT, parsed, served_and_from_disk
from playwright.sync_api import expect

# MathJax reports bad syntax in an merror, but sets an unknown command in red and says nothing.
BAD_MATHS = """() => [...document.querySelectorAll("article .math")]
    .filter(m => !m.querySelector("mjx-math") || m.querySelector("merror, [mathcolor=red]"))
    .map(m => m.textContent)"""
RAW_MARKUP = r"""() => {
    const page = document.querySelector("article").cloneNode(true);
    page.querySelectorAll("pre, code, script, style, .math").forEach(node => node.remove());
    return page.textContent.match(/.{0,30}(\$\$|\\[a-zA-Z]{2,}|```|\{(eq|ref|prf:\w+)\}).{0,30}/g);
}"""
# Whatever reaches past the window must be inside something that scrolls.
STICKING_OUT = """() => {
    const scrolls = node => node.matches("article *")
        && (getComputedStyle(node).overflowX === "auto" || scrolls(node.parentElement));
    return [...document.querySelectorAll("article *:not(svg *, mjx-assistive-mml *)")]
        .filter(node => node.checkVisibility())
        .filter(node => node.getBoundingClientRect().right > innerWidth + 1)
        .filter(node => !scrolls(node.parentElement)).map(node => node.outerHTML.slice(0, 150));
}"""
# A table could scroll too, but a hidden column is easily missed.
CUT_TABLES = """() => [...document.querySelectorAll("article table")]
    .filter(table => table.offsetWidth > table.parentElement.clientWidth + 1)
    .map(table => table.rows[0].innerText)"""


@pytest.mark.parametrize("name", PAGES)
def test_page_on_a_desktop(visit, name):
    tab = visit(f"{name}.html")
    assert not tab.evaluate(BAD_MATHS)
    assert not tab.evaluate(RAW_MARKUP)
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for solution in tab.locator("div.solution").all():
        body = solution.locator("> section")
        expect(body).to_be_hidden()
        solution.locator("> .admonition-title").click()
        expect(body).to_be_visible()
    for slider in sliders(tab, name):
        pictures = set()
        for key in ("Home", "ArrowRight", "End"):
            slider.get_by_role("slider").press(key)
            pictures.add(slider.locator("> svg").inner_html())
        assert len(pictures) > 1
        assert "NaN" not in "".join(pictures)


@pytest.mark.parametrize("name", PAGES)
def test_page_on_a_phone_from_disk(visit, name):
    tab = visit(f"{name}.html", "disk", **PHONE)
    expect(tab.locator("html")).to_have_attribute("data-theme", "dark")
    tab.evaluate("""() => {
        document.querySelectorAll("article details").forEach(fold => { fold.open = true });
        document.querySelectorAll(".toggle-hidden").forEach(solution =>
            solution.classList.remove("toggle-hidden"));
    }""")
    assert not tab.evaluate(BAD_MATHS)
    assert not tab.evaluate(STICKING_OUT)
    assert not tab.evaluate(CUT_TABLES)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390
    for slider in sliders(tab, name):
        control, pictures = slider.get_by_role("slider"), set()
        for share in (0.03, 0.4, 0.97):
            control.tap(position={"x": share * control.bounding_box()["width"], "y": 22})
            pictures.add(slider.locator("> svg").inner_html())
        assert len(pictures) > 1


def sliders(tab, name):
    """Return a page's sliders, having checked that it shows all that its notebook stores."""
    (source,) = ROOT.glob(f"{name}.*")
    stored = source.read_text("utf-8").count('"application/javascript":')
    expect(tab.locator(".gn-slider")).to_have_count(stored)
    return tab.locator(".gn-slider").all()


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere_and_pictures_have_words(site, name):
    path = site / f"{name}.html"
    for link in parsed(path).select("a[href]"):
        address = urlsplit(link["href"])
        if not address.scheme:
            target = (path.parent / unquote(address.path or path.name)).resolve()
            assert target.is_file() and target.is_relative_to(site.resolve()), link
            assert not address.fragment or parsed(target).find(id=unquote(address.fragment)), link
    for picture in parsed(path).select("article img"):
        assert " " in picture["alt"], picture  # Sphinx falls back on the file's name
    (source,) = ROOT.glob(f"{name}.*")
    download = parsed(path).select_one("a.btn-download-source-button")["href"]
    assert (path.parent / download).read_bytes() == source.read_bytes()


@served_and_from_disk
def test_index_opens_the_welcome_page(visit, where):
    visit("index.html", where).wait_for_url(f"**/{PAGES[0]}.html")


@pytest.mark.parametrize(
    ("words", "page"), [("separation", "no-maximum"), ("step halving", "newton-downhill")]
)
@served_and_from_disk
def test_search_leads_first_to_the_definition(visit, where, words, page):
    tab = visit(f"search.html?q={words}", where)
    assert f"{page}.html#" in tab.locator("#search-results a").first.get_attribute("href")


@served_and_from_disk
def test_a_notebook_downloads(visit, where):
    tab = visit(f"{PAGES[1]}.html", where)
    tab.get_by_label("Download this page").click()
    with tab.expect_download() as download:
        tab.locator("a.btn-download-source-button").click()
    assert download.value.path().read_bytes() == (ROOT / f"{PAGES[1]}.ipynb").read_bytes()


def test_the_menu_opens_on_a_phone(visit):
    tab = visit(f"{PAGES[0]}.html", **PHONE)
    chapter = tab.locator(f".bd-sidebar-primary a[href$='{Path(PAGES[1]).name}.html']")
    expect(chapter).not_to_be_in_viewport()
    tab.locator(".bd-header-article .primary-toggle").tap()
    chapter.tap()
    tab.wait_for_url(f"**/{PAGES[1]}.html")


def test_the_checks_notice_a_spoilt_page(visit):
    tab = visit(f"{PAGES[1]}.html", **PHONE)
    spoilt = r"""<span class="math">\(\nosuch\)</span> <span class="math">\(x^2^2\)</span>
        <p style="width: 500px">\beta</p> <table style="width: 500px"><td>wide</table>"""
    tab.locator("article").evaluate("(page, html) => { page.innerHTML = html }", spoilt)
    tab.evaluate("MathJax.typesetPromise().then(() => null)")
    assert len(tab.evaluate(BAD_MATHS)) == 2
    assert tab.evaluate(RAW_MARKUP)
    assert tab.evaluate(STICKING_OUT)
    assert tab.evaluate(CUT_TABLES) == ["wide"]
