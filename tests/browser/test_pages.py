"""Every page of the built site, on a desktop and on a phone."""

from urllib.parse import unquote, urlsplit

import pytest
from book_pages import DESKTOP, PAGES, PHONE, anchors, parsed, settle, source_of
from playwright.sync_api import expect

# MathJax reports bad syntax in an merror, but sets an unknown command in red and says nothing.
BAD_MATHS = """() => [...document.querySelectorAll("article .math")]
    .filter(m => !m.querySelector("mjx-math") || m.querySelector("merror, [mathcolor=red]"))
    .map(m => m.textContent)"""
RAW_MARKUP = r"""() => {
    const page = document.querySelector("article").cloneNode(true);
    page.querySelectorAll("pre, code, script, style, textarea").forEach(node => node.remove());
    return page.textContent.match(/.{0,30}(\$\$|\\[a-zA-Z]{2,}|```|\{(eq|ref|prf:\w+)\}).{0,30}/g);
}"""
# Whatever reaches past the window must be inside something that scrolls.
STICKING_OUT = """() => {
    const scrolls = node => node.matches("article *")
        && (getComputedStyle(node).overflowX === "auto" || scrolls(node.parentElement));
    return [...document.querySelectorAll("article *:not(svg *, mjx-container *)")]
        .filter(node => node.checkVisibility())
        .filter(node => node.getBoundingClientRect().right > innerWidth + 1)
        .filter(node => !scrolls(node.parentElement)).map(node => node.outerHTML.slice(0, 150));
}"""
# A table could scroll too, but a hidden column is easily missed.
CUT_TABLES = """() => [...document.querySelectorAll("article table")]
    .filter(table => table.offsetWidth > table.parentElement.clientWidth + 1)
    .map(table => table.rows[0].innerText)"""
CUT_CODE = """() => [...document.querySelectorAll("article pre")]
    .filter(code => code.scrollWidth > code.clientWidth + 1).map(code => code.textContent)"""
# For each display, whether any of it is out of sight, and whether it says so.
DISPLAYS = """() => [...document.querySelectorAll("article div.math")].map(display => ({
    cut: [...display.querySelectorAll("mjx-math")].some(piece => {
        const inner = piece.getBoundingClientRect(), outer = display.getBoundingClientRect();
        return inner.right > outer.right + 2 || inner.left < outer.left - 2;
    }),
    said: display.innerText.includes("scroll"),
}))"""
STRANDED_PUNCTUATION = r"""() => {
    const texts = document.createTreeWalker(document.querySelector("article"), 4), found = [];
    for (let formula = null; texts.nextNode();) {
        const text = texts.currentNode, inside = text.parentElement.closest("span.math");
        if (!inside && formula && /^[.,;:)?]/.test(text.data)) {
            const mark = new Range();
            mark.setStart(text, 0);
            mark.setEnd(text, 1);
            const left = formula.getBoundingClientRect().left;
            if (mark.getBoundingClientRect().left < left) found.push(text.data);
        }
        formula = inside;
    }
    return found;
}"""
# The size in pixels at which each still figure shows 8.5 points, its smallest on a phone.
LETTERING = """() => Promise.all([...document.querySelectorAll(".gn-figure img")]
    .filter(picture => picture.checkVisibility())
    .map(async picture => {
        while (!picture.complete) await new Promise(requestAnimationFrame);
        return picture.width / (picture.naturalWidth / 200) * 8.5 / 72;
    }))"""
UNFOLD = """() => {
    document.querySelectorAll("article details").forEach(fold => { fold.open = true });
    document.querySelectorAll(".toggle-hidden").forEach(solution =>
        solution.classList.remove("toggle-hidden"));
}"""


@pytest.fixture(scope="module")
def displays_on_a_phone():
    """What DISPLAYS found on each page so far, which spares the last test a second visit."""
    return {}


def narrow(tab):
    tab.evaluate(UNFOLD)
    tab.set_viewport_size(PHONE["viewport"])
    settle(tab)


@pytest.mark.parametrize("name", PAGES)
def test_page_on_a_desktop_and_then_on_a_phone(visit, displays_on_a_phone, name):
    tab = visit(f"{name}.html", has_touch=True, **DESKTOP)
    stored = source_of(name).read_text("utf-8").count('"application/javascript":')
    sliders = tab.locator(".gn-slider")
    expect(sliders).to_have_count(stored)
    expect(tab.locator("div.solution > section:visible")).to_have_count(0)
    tab.evaluate(UNFOLD)
    settle(tab)

    assert not tab.evaluate(BAD_MATHS)
    assert not tab.evaluate(RAW_MARKUP)
    assert not tab.evaluate(CUT_CODE)
    assert not [display for display in tab.evaluate(DISPLAYS) if display["cut"]]
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expect(tab.locator("article .math [tabindex='0']")).to_have_count(0)

    narrow(tab)
    assert not tab.evaluate(STICKING_OUT)
    assert not tab.evaluate(CUT_TABLES)
    assert not tab.evaluate(STRANDED_PUNCTUATION)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390
    assert min(tab.evaluate(LETTERING), default=11) >= 11
    displays_on_a_phone[name] = tab.evaluate(DISPLAYS)
    for slider in sliders.all():
        control, pictures = slider.get_by_role("slider"), set()
        for share in (0.03, 0.4, 0.97):
            control.tap(position={"x": share * control.bounding_box()["width"], "y": 22})
            pictures.add(slider.locator("> svg").inner_html())
        assert len(pictures) > 1
        assert "NaN" not in "".join(pictures)


def test_at_most_one_display_in_twenty_scrolls_and_it_says_so(visit, displays_on_a_phone):
    for name in set(PAGES) - set(displays_on_a_phone):
        narrow(tab := visit(f"{name}.html"))
        displays_on_a_phone[name] = tab.evaluate(DISPLAYS)
    displays = [display for page in displays_on_a_phone.values() for display in page]
    cut = [display for display in displays if display["cut"]]
    assert len(displays) > 100
    assert len(cut) <= len(displays) / 20
    assert all(display["said"] for display in cut)


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere_and_pictures_have_words(site, name):
    path = site / f"{name}.html"
    for link in parsed(path).select("a[href]"):
        address = urlsplit(link["href"])
        if not address.scheme:
            target = (path.parent / unquote(address.path or path.name)).resolve()
            assert target.is_file() and target.is_relative_to(site.resolve()), link
            assert not address.fragment or unquote(address.fragment) in anchors(target), link
    for picture in parsed(path).select("article img"):
        assert " " in picture["alt"], picture  # Sphinx falls back on the file's name
    assert not parsed(path).select(".tag_remove-cell")


def test_the_checks_notice_a_spoilt_page(visit):
    tab = visit("book/reference/install.html", **PHONE)
    spoilt = r"""<span class="math">\(\nosuch\)</span> <span class="math">\(x^2^2\)</span>
        <p style="width: 500px">\beta</p> <table style="width: 500px"><td>wide</table>
        <pre style="width: 20px">a long line</pre>
        <p>Some words <span class="math">\(x\)</span><br>, a comma</p>
        <div class="math" style="width: 20px">\[a + b + c\]</div>"""
    tab.locator("article").evaluate("(page, html) => { page.innerHTML = html }", spoilt)
    tab.evaluate("MathJax.typesetPromise().then(() => null)")
    assert len(tab.evaluate(BAD_MATHS)) == 2
    assert tab.evaluate(RAW_MARKUP)
    assert tab.evaluate(STICKING_OUT)
    assert tab.evaluate(CUT_TABLES) == ["wide"]
    assert tab.evaluate(CUT_CODE) == ["a long line"]
    assert tab.evaluate(STRANDED_PUNCTUATION) == [", a comma"]
    assert tab.evaluate(DISPLAYS) == [{"cut": True, "said": False}]
