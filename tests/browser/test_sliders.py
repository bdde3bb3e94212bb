"""What a browser draws from a slider, in Chromium and in Safari's engine."""

import io

import numpy as np
import pytest
from drawing import slider_output
from PIL import Image
from playwright.sync_api import expect
from webkit import webkit_screenshot

from glmnotes.show.figures import INK, OBSERVED, arrow

# Points along each mark, in the coordinates of the plot: 0 to 1 across, and 0 to 1 up.
OUTLINES = """view => [...view.querySelectorAll("path")].map(path => {
    const frame = view.getScreenCTM().inverse().multiply(path.getScreenCTM());
    return Array.from({ length: 201 }, (_, i) => {
        const along = path.getPointAtLength(path.getTotalLength() * i / 200);
        const { x, y } = along.matrixTransform(frame);
        return [x / view.width.baseVal.value, 1 - y / view.height.baseVal.value];
    });
})"""
PIXEL = 1 / 300


@pytest.fixture
def page_of(tmp_path):
    """Return a function that writes a page with one slider on it, and gives its address."""

    def write(plot, theme="light", **options):
        script = slider_output(plot, **options)["application/javascript"]
        paper = {"light": "white", "dark": "black"}[theme]
        (page := tmp_path / "slider.html").write_text(
            f'<!doctype html><html data-theme="{theme}" style="background: {paper}">'
            f'<meta charset="utf-8"><figure><script>{script}</script></figure>',
            encoding="utf-8",
        )
        return page.as_uri()

    return write


@pytest.fixture(scope="module")
def tab(browser):
    with browser.new_context() as context:
        yield context.new_page()


def outlines(tab):
    return np.array(tab.locator(".gn-slider > svg > svg").evaluate(OUTLINES))


def test_an_arrow_follows_the_handle(tab, page_of):
    tab.goto(page_of(lambda ax, t: arrow(ax, (0.1, 0.2), (t, 0.9), OBSERVED)))
    for key, t in [("Home", 0.25), ("End", 0.5)]:
        tab.get_by_role("slider").press(key)
        expect(tab.locator("label")).to_have_text(f"t = {t}")
        head, shaft = outlines(tab)
        assert head[0] == pytest.approx([t, 0.9], abs=PIXEL)
        assert shaft[0] == pytest.approx([0.1, 0.2], abs=PIXEL)


def test_on_a_log_axis_a_point_is_level_with_its_tick(tab, page_of):
    tab.goto(page_of(lambda ax, t: ax.plot([t], [10], "o"), yscale="log", ylim=(1, 1e4)))
    (marker,) = outlines(tab)
    assert marker.mean(axis=0) == pytest.approx([0.5, 0.25], abs=PIXEL)
    dot, tick = (
        element.bounding_box()
        for element in (tab.locator("svg svg path"), tab.get_by_text("10", exact=True))
    )
    assert tick["y"] < dot["y"] + dot["height"] / 2 < tick["y"] + tick["height"]


def test_a_curve_breaks_where_it_is_undefined(tab, page_of):
    x = [0, 0.1, 0.2, 0.3, 0.4, 1]
    tab.goto(page_of(lambda ax, t: ax.plot(x, [0, t, np.nan, np.inf, t, 1])))
    across = outlines(tab)[0, :, 0]
    assert (across.min(), across.max()) == pytest.approx((0, 1), abs=PIXEL)
    assert not np.any((across > 0.1 + PIXEL) & (across < 0.4 - PIXEL))


def test_a_long_curve_is_drawn_to_within_a_pixel(tab, page_of):
    x = np.linspace(0, 1, 20_000)  # too many to store, unless they are thinned
    tab.goto(page_of(lambda ax, t: ax.plot(x, t * np.sin(3 * x)), values=(0.2, 0.3, 0.4, 0.5)))
    across, up = outlines(tab)[0].T
    assert up == pytest.approx(0.5 * np.sin(3 * across), abs=PIXEL)


def test_text_stays_text(tab, page_of):
    def plot(ax, t):
        ax.set_title(f"</script> <b>{t}")
        ax.plot([0, 1], label="<i>line")
        ax.legend()

    tab.goto(page_of(plot))
    expect(tab.get_by_text("</script> <b>0.5")).to_be_visible()
    expect(tab.get_by_text("</script> <b>0.25")).to_be_hidden()
    expect(tab.get_by_text("<i>line")).to_be_visible()


@pytest.mark.parametrize("engine", ["chromium", "webkit"])
def test_ink_turns_light_in_the_dark_and_colours_keep_their_hue(tab, page_of, engine):
    def plot(ax, t):
        ax.plot([0, 1], [0.8, 0.8], color=INK, lw=15)
        ax.plot([0, 1], [0.3, 0.3], color=OBSERVED, lw=15)

    address = page_of(plot, theme="dark")
    if engine == "webkit":
        screenshot = webkit_screenshot(address)
    else:
        tab.goto(address)
        screenshot = tab.screenshot()
    pixels = np.asarray(Image.open(io.BytesIO(screenshot)).convert("RGB"), int)
    red, green, blue = pixels.reshape(-1, 3).T
    band = 15 * 400  # pixels: less than either line covers, and more than all the lettering
    assert np.sum((red > 190) & (green > 190) & (blue > 190)) > band
    assert np.sum((red > green + 60) & (green > blue + 60)) > band


def test_the_plot_is_drawn_again_only_for_a_new_width(tab, page_of):
    # A drawing that replaced itself unasked would take a selection, or a test's element, with it.
    watch = """window.removed = 0;
        new MutationObserver(changes => {
            window.removed += changes.filter(
                change => change.target.matches?.("svg") && change.removedNodes.length
            ).length;
        }).observe(document, { childList: true, subtree: true });"""
    five_frames = (
        "async () => { for (const _ of 'xxxxx') await new Promise(requestAnimationFrame) }"
    )
    with tab.context.new_page() as page:
        page.add_init_script(watch)
        page.goto(page_of(lambda ax, t: ax.plot([0, t])))
        page.evaluate(five_frames)
        assert page.evaluate("window.removed") == 0
        page.set_viewport_size({"width": 390, "height": 800})
        page.wait_for_function("window.removed > 0")
