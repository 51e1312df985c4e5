"""From a microscope's files to a grain size that is still there after a restart."""

import pytest
from playwright.sync_api import expect

from grainlib.lab import numbers, results, runs, samples
from tests.browser.driving import Viewer, click_cell, metric, select, settle, working

pytestmark = pytest.mark.browser


def test_upload_run_drag_restart_and_find_it_in_history(page, server, reference_data):
    store, images = server.store, reference_data / "grains/316l-test/images"
    page.goto("/")
    if samples.list_datasets(store):
        page.get_by_role("button", name="New sample").click()
    page.get_by_label("Dataset name").fill("Binder jetting")
    page.get_by_label("Sample name").fill("Sintered bar")
    page.get_by_role("button", name="Create sample").click()
    page.get_by_text("No micrographs here yet").wait_for()
    settle(page)
    page.locator("input[type=file]").first.set_input_files([next(images.glob(f"RG{n}.*")) for n in (5, 14, 17)])
    page.get_by_text("Stored 3 fields").wait_for()
    select(page, "Unit", "pixels per µm")
    page.get_by_role("textbox", name="Scale").fill("2,26")
    page.get_by_text("1 µm = 2.26 px").wait_for()
    page.get_by_role("button", name="Set for 3 fields").click()
    page.get_by_text("3 fields at 0.4425").wait_for()

    page.get_by_role("link", name="Next: segment").click()
    page.get_by_role("button", name="Segment 3 fields").click()
    page.get_by_role("link", name="Next: check the grain size").click()
    expect(working(page, "Inside")).to_have_text("60")
    viewer = Viewer(page)
    sample = samples.list_samples(store, samples.list_datasets(store)[0].id)[0]
    stored = numbers.grain_numbers(store, results.current_result(store, sample.id))
    # The reference labels give 6.47. This checks the scale's path; the model's accuracy has its own tests.
    assert stored.sample.g == pytest.approx(6.47, abs=0.3)
    g, interval = f"{stored.sample.g:.1f}", f"{stored.sample.g_low:.1f} to {stored.sample.g_high:.1f}"
    expect(metric(page, "Sample, ASTM G")).to_have_text(g)
    expect(metric(page, "95 % interval")).to_have_text(interval)

    slider = page.get_by_role("slider", name="Target grains")
    track = slider.bounding_box()
    page.mouse.move(track["x"] + track["width"] / 2, track["y"] + track["height"] / 2)
    page.mouse.down()
    page.mouse.move(track["x"] + track["width"] / 8, track["y"] + track["height"] / 2, steps=5)
    target = int(slider.input_value())
    circle = next(iter(stored.fields.values())).circle_for(target)
    expect(working(page, "G")).to_have_text(f"{circle.g:.2f}")
    expect(working(page, "Intercepted")).to_have_text(str(circle.intercepted))
    assert "target=" not in page.url, "The numbers must follow the slider before it is let go."
    page.mouse.up()
    page.wait_for_url(f"**target={target}*")
    viewer.wait()

    server.restart()
    page.goto("/history?search=sintered+grainnet")
    expect(page.locator("td", has_text=f"G {g} ({interval})")).to_have_count(1)
    settle(page)
    click_cell(page, 0, 70)
    page.get_by_text("as it was on").wait_for()
    expect(metric(page, "Sample, ASTM G")).to_have_text(g)
    slider.fill(str(target))
    expect(working(page, "G")).to_have_text(f"{circle.g:.2f}")
    assert len(runs.list_runs(store, sample.id)) == 1
