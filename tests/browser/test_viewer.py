import ast
import math
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.browser.driving import Server, Viewer

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("viewer"), Path(__file__).with_name("viewer_app.py")) as server:
        yield server


def received(page, count):
    code = page.locator("code")
    expect(code).to_contain_text(f"[{count}, [")
    events = ast.literal_eval(code.inner_text())[1]
    assert len(events) == count
    return events


def test_a_one_pixel_line_and_large_ids_show_exactly_on_zoom(page):
    page.goto("/")
    viewer, linked = Viewer(page), Viewer(page, 1)
    assert viewer.colour_at(500, 500) == pytest.approx([220, 180, 60, 255], abs=3)
    viewer.look_at(2501, 2100, 8)
    assert max(viewer.colour_at(2501, 2090)[:3]) < 15
    assert viewer.colour_at(2500, 2090)[0] > 200 and viewer.colour_at(2502, 2090)[0] > 200
    assert viewer.colour_at(2500, 2099, "Grains") == [255, 0, 0, 255]
    assert viewer.colour_at(2501, 2099, "Grains") == [0, 255, 0, 255]
    assert viewer.colour_at(2501, 2100, "Grains") == [0, 0, 255, 255]
    assert viewer.colour_at(2500.4, 2090, "Grains") == [255, 255, 255, 255]

    bar = viewer.root.locator(".scale-bar")
    expect(bar).to_have_text("5 µm")
    assert bar.evaluate("bar => getComputedStyle(bar, '::after').width") == "80px"
    linked.wait()
    assert max(linked.colour_at(2501, 2090)[:3]) < 15
    expect(linked.root.locator(".scale-bar")).to_have_text("10 px")
    viewer.press("Grains")
    expect(viewer.root.locator("canvas[hidden]")).to_have_count(1)


def test_gestures_on_a_shrunken_view_arrive_in_image_pixels(page):
    page.goto("/")
    viewer = Viewer(page)
    for tool in ("line", "box", "stroke", "brush"):
        viewer.press(tool)
        viewer.drag((1000, 1500), (1500, 1500))
    viewer.press("polygon")
    for corner in [(500, 500), (2000, 500), (2000, 2000), (500, 500)]:
        viewer.click(*corner)
    *dragged, (_, corners) = events = received(page, 5)
    assert [tool for tool, _ in events] == ["line", "box", "stroke", "brush", "polygon"]
    for _, points in dragged:
        assert math.dist(points[0], points[-1]) == pytest.approx(500, abs=0.5)
        assert points[0] == pytest.approx((1000, 1500), abs=0.5)
    assert [(round(x), round(y)) for x, y in corners] == [(500, 500), (2000, 500), (2000, 2000)]

    viewer.press("refuse")
    expect(viewer.root.get_by_role("alert")).to_have_text("<b>Not</b> allowed.")


def test_quick_clicks_arrive_once_and_in_order_even_across_a_restart(page, server):
    page.goto("/")
    viewer = Viewer(page)
    viewer.press("click")
    columns = list(range(100, 3100, 100))
    for position in [viewer.on_screen(column, 700) for column in columns]:
        page.mouse.click(*position)
    assert [round(points[0][0]) for _, points in received(page, 30)] == columns
    viewer.wait()

    server.restart()
    viewer.click(42, 700)
    assert round(received(page, 1)[0][1][0][0]) == 42
    viewer.look_at(2501, 2100, 8)
    assert viewer.colour_at(2501, 2100, "Grains") == [0, 0, 255, 255]


def test_names_stay_text_in_markdown(page):
    names = ["=1+1", "<b>x</b>", "*a*_b_", "$x$", ":red[a]", ":smile:", ":material/home:", "a -> b >= c -- d", "1. x"]
    names += ["![a](b)", "www.example.com", "http://example.com", "a@example.com", "# a", "`a` &amp; \\", "a <- b ~= c"]
    page.goto("/?" + urlencode({"text": names}, doseq=True))
    Viewer(page)
    shown = page.get_by_test_id("stMarkdownContainer")
    assert shown.all_inner_texts() == names
    assert shown.locator("p :not(span:empty)").count() == 0
