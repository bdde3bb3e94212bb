"""How a display is cut into pieces and laid out, and the mark of its status."""

import pytest
from book_pages import DESKTOP, PHONE, settle
from playwright.sync_api import expect
from webkit import webkit

PAGE = "book/reference/install.html"
PROVED = r"\quad{\scriptsize\textsf{proved}}"
SUM = " + ".join(rf"\frac{{a_{k} b_{k}}}{{c - d}}" for k in range(7))
CHAIN = (
    r"\begin{aligned} J &= \frac{y}{\mu^2} + \frac{1 - y}{(1 - \mu)^2} && "
    r"{\small \text{differentiate twice, with }\mu\text{ held in its range}} \\[6pt] "
    r"&\le 2\sqrt{2} - 1 && {\small \text{100\% <b>sure}} \end{aligned}"
)
NOTED = rf"\begin{{aligned}} S &< {SUM} \\ &\qquad {{\small \text{{a note}}}} \end{{aligned}}"
SIDE_BY_SIDE = (
    r"\text{Newton: } d = J^{-1}U + J^{-1}U, \qquad \text{scoring: } d = I^{-1}U + I^{-1}U."
)
AWKWARD = [
    r"x = -1 + 10^{-3} \cdot -y + e^-z \not= \left(a + b\right) - \bigl[c + d\bigr]^2 \pm \{e\}",
    r"\left. \frac{a}{b} \right|_{x = 0} + \left\{ 1 - p \right\} \overset{d}{\to} (0, 1] - N",
    r"\begin{pmatrix} 1 & -2 \\ 3 & 4 \end{pmatrix} \begin{pmatrix} a + b \\ c \end{pmatrix} = v",
    r"\begin{gathered} a = 1, \qquad b = 2 \\[8pt] \sum_{i=1}^n -x_i \ge 0 \end{gathered}.",
    r"\begin{aligned} a &= 1 & b &= 2 \\ c &= 3 & d &= 4 \end{aligned}",
    r"f(x) = \begin{cases} 1 & \text{if } x > 0 \\ 0 & \text{if not} \end{cases} \quad x \ne 0",
    r"\operatorname{E}\left[U\right] = \int_0^1 -\log\left(t\right)\,dt - \,\lvert a - b\rvert",
]
# Returns the symbols of the display as laid out, and as MathJax sets it in one piece.
SHOW = r"""async tex => {
    const page = document.querySelector("article");
    page.innerHTML = "<div class='math'></div>";
    page.firstChild.textContent = `\\[${tex}\\]`;
    await gnTypeset(page);
    const symbols = root => [...root.querySelectorAll("math")].map(m => m.textContent).join("");
    return [symbols(page), symbols(MathJax.tex2chtml(tex))];
}"""
FITS = """() => [...document.querySelectorAll("article mjx-math")].every(piece => {
    const { left, right } = piece.getBoundingClientRect();
    return left >= 0 && right <= document.querySelector("article").getBoundingClientRect().right;
})"""


def middle(locator):
    box = locator.bounding_box()
    return box["y"] + box["height"] / 2


def piece(tab, symbols):
    return tab.locator("mjx-container").filter(has_text=symbols).first.locator("mjx-math")


def test_cutting_loses_no_symbol_and_makes_no_bad_tex(visit):
    tab = visit(PAGE, **PHONE)
    for tex in [*AWKWARD, SUM, SIDE_BY_SIDE]:
        in_pieces, whole = tab.evaluate(SHOW, tex)
        assert in_pieces == whole, tex
        expect(tab.locator("merror")).to_have_count(0)
        assert tab.evaluate(FITS), tex


def test_formulas_stand_side_by_side_until_there_is_no_room(visit):
    tab = visit(PAGE, **DESKTOP)
    tab.evaluate(SHOW, SIDE_BY_SIDE)
    newton, scoring = piece(tab, "Newton"), piece(tab, "scoring")
    assert middle(scoring) == pytest.approx(middle(newton), abs=3)
    tab.set_viewport_size(PHONE["viewport"])
    settle(tab)
    assert middle(scoring) > middle(newton) + 20 and tab.evaluate(FITS)


def test_reasons_drop_under_their_lines(visit):
    tab = visit(PAGE, **DESKTOP)
    tab.evaluate(SHOW, CHAIN)
    line, reason = piece(tab, "≤"), tab.get_by_text("100% <b>sure")
    assert middle(reason) == pytest.approx(middle(line), abs=5)
    tab.set_viewport_size(PHONE["viewport"])
    settle(tab)
    assert middle(reason) > middle(line) + 15 and tab.evaluate(FITS)

    tab.evaluate(SHOW, NOTED)
    assert middle(tab.get_by_text("a note")) > middle(piece(tab, "a6")) > middle(piece(tab, "a0"))
    assert tab.evaluate(FITS)


def test_what_cannot_wrap_says_that_it_scrolls(visit):
    tab = visit(PAGE, **PHONE)
    tab.evaluate(SHOW, SUM)
    expect(tab.get_by_text("scroll →")).to_be_hidden()
    tab.evaluate(SHOW, rf"\frac{{{SUM} + {SUM}}}{{2}}")
    expect(tab.get_by_text("scroll →")).to_be_in_viewport()


@pytest.mark.parametrize("status", ["proved", "not checked"])
def test_the_status_leaves_the_formula_and_links_to_its_meaning(visit, addresses, status):
    tab = visit(PAGE, **DESKTOP)
    in_pieces, _ = tab.evaluate(SHOW, CHAIN + PROVED.replace("proved", status))
    assert status.split()[-1] not in in_pieces
    mark = tab.get_by_role("link", name=status)
    assert mark.get_attribute("href") == f"{addresses['web']}book/welcome.html#what-is-checked"
    assert mark.get_attribute("tabindex") == "-1"


def test_a_reference_leads_to_its_numbered_equation(visit):
    tab = visit("book/information/score-and-curvatures.html", **PHONE)
    link = tab.locator("article a[href^='#equation-']:visible").first
    link.tap()
    number = tab.locator(":target .eqno")
    expect(number).to_be_in_viewport()
    assert number.inner_text() == link.inner_text()


def test_displays_wrap_in_webkit(addresses):
    script = f"""const [displays, done] = arguments;
        document.querySelector("article").style.width = "358px";
        MathJax.startup.promise.then(async () => {{
            const fitted = [];
            for (const tex of displays) fitted.push(await ({SHOW})(tex) && ({FITS})());
            done(fitted);
        }});"""
    with webkit(addresses["web"] + PAGE) as send:
        displays = [CHAIN + PROVED, NOTED, SIDE_BY_SIDE, SUM]
        assert send("execute/async", {"script": script, "args": [displays]}) == [True] * 4
