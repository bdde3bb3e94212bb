"""The site's menus and buttons."""

from pathlib import Path

from book_pages import PAGES, PHONE, served_and_from_disk
from playwright.sync_api import expect

CHAPTER = "book/information/score-and-curvatures.html"


@served_and_from_disk
def test_index_opens_the_welcome_page(visit, where):
    visit("index.html", where).wait_for_url(f"**/{PAGES[0]}.html")


def test_the_menus_open_on_a_phone_and_a_choice_closes_them(visit):
    tab = visit(f"{PAGES[0]}.html", "disk", **PHONE)
    expect(tab.locator("html")).to_have_attribute("data-theme", "dark")
    section = tab.locator(".bd-sidebar-secondary a").last
    tab.locator(".bd-header-article .secondary-toggle").tap()
    section.tap()
    expect(section).not_to_be_in_viewport()
    expect(tab.locator(":target > h2")).to_be_in_viewport()

    chapter = tab.locator(f".bd-sidebar-primary a[href$='{Path(PAGES[1]).name}.html']")
    expect(chapter).not_to_be_in_viewport()
    tab.locator(".bd-header-article .primary-toggle").tap()
    chapter.tap()
    tab.wait_for_url(f"**/{PAGES[1]}.html")


def test_a_solution_unfolds(visit):
    solution = visit(CHAPTER, "disk").locator("div.solution").first
    expect(solution.locator("> section")).to_be_hidden()
    solution.locator("> .admonition-title").click()
    expect(solution.locator("> section")).to_be_visible()


def test_a_slider_agrees_with_its_picture_after_going_back(visit):
    tab = visit(CHAPTER)
    slider = tab.locator(".gn-slider").first
    control, plot = slider.get_by_role("slider"), slider.locator("> svg")
    pictures = {control.input_value(): plot.inner_html()}
    for key in ("Home", "End"):
        control.press(key)
        pictures[control.input_value()] = plot.inner_html()
    tab.locator("a.right-next").click()
    tab.wait_for_url(f"**/{PAGES[2]}.html")
    tab.go_back()
    tab.evaluate("async () => { await MathJax.startup.promise }")
    assert plot.inner_html() == pictures[control.input_value()]


def test_the_copy_button_takes_the_code_alone(visit):
    tab = visit("book/reference/api.html", permissions=["clipboard-read", "clipboard-write"])
    example = tab.locator("div.highlight:has(.gp):has(.go)").first
    shown = example.locator("pre").inner_text().splitlines()
    example.hover()
    example.locator("button.copybtn").click()
    copied = tab.evaluate("navigator.clipboard.readText()").strip().splitlines()
    assert copied == [line[4:] for line in shown if line.startswith((">>> ", "... "))]
