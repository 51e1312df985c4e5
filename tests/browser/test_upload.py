import io
import time

import numpy as np
import pytest
import tifffile
from playwright.sync_api import expect

from grainlib.images.box import Box
from grainlib.lab import samples
from grainlib.lab.access import local_user
from grainlib.lab.fields import list_fields
from grainlib.lab.revisions import current_revisions
from tests.browser.driving import Server, Viewer, settle
from tests.images.drawn import etched, with_bar
from tests.lab.fixtures import png

pytestmark = pytest.mark.browser


def tiff(pixels, **options):
    saved = io.BytesIO()
    tifffile.imwrite(saved, pixels, **options)
    return saved.getvalue()


def drop(page, files, inside="body"):
    chooser = page.locator(inside).locator("input[type=file]").first
    chooser.set_input_files([{"name": name, "mimeType": "", "buffer": content} for name, content in files.items()])


def press(page, name):
    page.get_by_role("button", name=name).click()


def expect_uploads_in_memory(server, expected):
    """Streamlit caches this metric for a few seconds."""
    deadline = time.monotonic() + 15
    while ("UploadedFileManager" in server.request("/_stcore/metrics?families=cache_memory_bytes").text) != expected:
        assert time.monotonic() < deadline
        time.sleep(0.2)


def states(server, sample):
    current = current_revisions(server.store, sample.id)
    return [current[field.id] for field in list_fields(server.store, sample.id)]


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    """Its own, because the memory metric is the whole process's and other pages' closed tabs linger in it."""
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def sample(page, server, request):
    dataset = samples.ensure_dataset(server.store, local_user(), request.node.name)
    sample = samples.ensure_sample(server.store, local_user(), dataset.id, "A1")
    page.goto(f"/?sample={sample.id}")
    settle(page)
    return sample


def test_a_batch_is_stored_once_and_scaled_together(page, server, sample):
    press(page, "New sample")
    page.get_by_label("Dataset name").fill("Upload study")
    page.get_by_label("Sample name").fill("*a*_b_")
    page.get_by_label("Alloy").fill("316L")
    press(page, "Create sample")
    expect(page.get_by_role("dialog")).to_have_count(0)
    settle(page)
    dataset = samples.ensure_dataset(server.store, local_user(), "Upload study")
    (made,) = samples.list_samples(server.store, dataset.id)
    assert (made.name, made.alloy) == ("*a*_b_", "316L")

    press(page, "New sample")
    page.get_by_label("Sample name").fill(" *A*_b_")
    page.get_by_label("Alloy").fill("304")
    press(page, "Create sample")
    expect(page.get_by_text("already has a sample called")).to_be_visible()
    assert samples.list_samples(server.store, dataset.id) == [made]
    press(page, "Close")

    good = png(etched(1))
    drop(page, {"1.PNG": good, "copy.png": good, "試料 2.tif": tiff(etched(2)), "cut_*x*.png": good[:900]})
    expect(page.get_by_text("Stored 2 fields.")).to_be_visible()
    expect(page.get_by_text("cut_*x*.png is damaged")).to_be_visible()
    expect(page.get_by_text("copy.png (the same as 1.PNG)")).to_be_visible()
    expect_uploads_in_memory(server, False)

    page.reload()
    page.get_by_role("textbox", name="Scale", exact=True).fill("2,26 px/µm")
    expect(page.get_by_text("1 px = 0.4425 µm")).to_be_visible()
    press(page, "Set for 2 fields")
    expect(page.get_by_text("2 fields at 0.4425 µm/px (typed)")).to_be_visible()
    assert [state.calibration.um_per_px for state in states(server, made)] == [1 / 2.26] * 2

    settle(page)
    drop(page, {"closer.png": png(etched(3))})
    expect(page.get_by_text("Stored 1 field.")).to_be_visible()
    settle(page)
    page.get_by_role("textbox", name="Scale", exact=True).fill("0.2")
    press(page, "Set for the 1 without")
    expect(page.get_by_text("3 fields at 0.2 to 0.4425 µm/px")).to_be_visible()
    assert [state.calibration.um_per_px for state in states(server, made)] == [1 / 2.26, 0.2, 1 / 2.26]

    settle(page)
    page.get_by_role("button", name="Move this field to the bin").dblclick()
    expect(page.get_by_text("closer.png is in the bin")).to_be_visible()
    settle(page)
    assert len(states(server, made)) == 2

    press(page, "Details")
    press(page, "Move sample to the bin")
    expect(page.get_by_text("This dataset has no samples yet")).to_be_visible()


def stored(server, sample):
    return [field.name for field in list_fields(server.store, sample.id)]


def test_files_dropped_while_others_are_being_stored_are_kept(page, server, sample):
    with server.store.writing():  # Holds up the storing.
        drop(page, {"first.png": png(etched(1)), "cut.png": png(etched(1))[:900]})
        expect(page.get_by_text("Storing 2 files")).to_be_visible()
        drop(page, {"second.png": png(etched(2))})
        expect(page.get_by_test_id("stFileChip").filter(has_text="second.png")).to_be_visible()
        expect(page.get_by_test_id("stFileChipIconSpinner")).to_have_count(0)
    expect(page.get_by_text("Stored 2 fields.")).to_be_visible()
    expect(page.get_by_text("cut.png is damaged")).to_be_visible()
    assert stored(server, sample) == ["first.png", "second.png"]


def test_files_on_their_way_never_go_to_another_sample(page, server, sample):
    other = samples.ensure_sample(server.store, local_user(), sample.dataset_id, "B2")
    page.reload()
    settle(page)
    held = []
    page.route("**/upload_file/**", lambda route: held.append(route), times=1)
    drop(page, {"of A1.png": png(etched(1))})
    choice = page.get_by_role("combobox", name="Sample")
    for way_out in (choice, page.get_by_role("link", name="Segment", exact=True)):
        expect(way_out).to_have_css("pointer-events", "none")

    choice.fill("B2")  # The keyboard still can.
    page.get_by_role("option", name="B2").click()
    expect(page.get_by_test_id("stFileChip")).to_have_count(0)
    held[0].continue_()
    settle(page)
    drop(page, {"of B2.png": png(etched(2))})
    expect(page.get_by_text("Stored 1 field.")).to_be_visible()
    assert stored(server, other) == ["of B2.png"]


def test_a_file_that_never_arrives_is_named_though_the_others_are_stored(page, server, sample, tmp_path):
    (tmp_path / "small.png").write_bytes(png(etched(1)))
    with (tmp_path / "huge.tif").open("wb") as huge:
        huge.truncate(1200 * 2**20)
    page.wait_for_function("performance.getEntries().some(({ name }) => name.endsWith('refused_files.js'))")
    page.on("dialog", lambda dialog: dialog.accept())
    with page.expect_event("dialog") as told:
        page.locator("input[type=file]").first.set_input_files([tmp_path / "huge.tif", tmp_path / "small.png"])
    expect(page.get_by_text("Stored 1 field.")).to_be_visible()
    assert told.value.message == "Not uploaded:\nhuge.tif. Error: File must be 1.0GB or smaller."


def test_a_bar_counts_only_once_confirmed_and_can_be_saved(page, server, sample):
    drawn = [with_bar(etched(seed), "panel", 1) for seed in (1, 2)]
    drop(page, {f"{n}.png": png(image.pixels) for n, image in enumerate(drawn)})
    expect(page.get_by_text("The scale bar reads")).to_be_visible()
    assert [state.calibration for state in states(server, sample)] == [None, None]
    press(page, "Confirm")
    expect(page.get_by_text("µm/px (scale bar)")).to_be_visible()
    assert [state.calibration.um_per_px for state in states(server, sample)] == [drawn[0].um_per_px] * 2

    page.get_by_role("tab", name="Saved microscope").click()
    page.get_by_role("textbox", name="Microscope").fill("Bench scope")
    press(page, "Save microscope")
    expect(page.get_by_text("saved on")).to_be_visible()
    drop(page, {"plain.png": png(etched(3)), "binned.png": png(etched(3)[::2, ::2])})
    expect(page.get_by_text("does not hold for 1 field of another size")).to_be_visible()
    press(page, "Set for the 1 without")
    expect(page.get_by_text("for 1 of 4 fields")).to_be_visible()
    sources = [state.calibration and state.calibration.source for state in states(server, sample)]
    assert sources == ["scale bar", "scale bar", None, "microscope"]


def test_dragging_on_a_shrunken_view_measures_image_pixels(page, server, sample):
    drop(page, {"large.png": png(np.tile(etched(), (2, 2)))})
    viewer = Viewer(page)
    viewer.press("Drag along the bar")
    viewer.drag((300, 900), (800, 900))
    page.get_by_label("Its length").fill("0,25 mm")
    page.get_by_role("button", name="Set for 1 field").last.click()
    expect(page.get_by_text("µm/px (scale bar)")).to_be_visible()
    assert states(server, sample)[0].calibration.um_per_px == pytest.approx(0.5, rel=0.005)

    settle(page)
    viewer.press("Exclude an area")
    viewer.drag((600, 500), (200, 100))
    expect(viewer.root.get_by_text("Excluded", exact=True)).to_be_visible()
    (box,) = states(server, sample)[0].exclusions
    assert Box(197, 97, 604, 504).covers(box)
    assert box.covers(Box(203, 103, 598, 498))
    viewer.press("Include again")
    viewer.click(400, 300)
    expect(viewer.root.get_by_text("Excluded", exact=True)).to_have_count(0)
    assert states(server, sample)[0].exclusions == ()


def test_a_stack_and_a_contradicted_scale_wait_for_an_answer(page, server, sample):
    stack = tiff(np.stack([etched(1), etched(2)]), imagej=True, resolution=(4, 4), metadata={"unit": "um"})
    drop(page, {"stack.tif": stack})
    press(page, "Each as a field")
    expect(page.get_by_text("2 fields at 0.25 µm/px (metadata)")).to_be_visible()
    page.get_by_role("textbox", name="Scale", exact=True).fill("0.5")
    press(page, "Set for 2 fields")
    expect(page.get_by_text("contradicts")).to_be_visible()
    assert [state.calibration for state in states(server, sample)] == [None, None]
    press(page, "Use 0.5 µm/px")
    expect(page.get_by_text("2 fields at 0.5 µm/px (typed)")).to_be_visible()


def test_a_tree_becomes_samples_and_a_sheet_describes_them(page, server, sample, tmp_path):
    for seed, name in enumerate(["Trial 7/S1/a.png", "Trial 7/S1/b.png", "Trial 7/S2/a.png"]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(png(etched(seed)))
    page.get_by_role("tab", name="Add a folder").click()
    page.locator("input[webkitdirectory]").set_input_files(tmp_path / "Trial 7")
    expect(page.get_by_text("Stored 3 fields in 2 samples.")).to_be_visible()
    settle(page)

    press(page, "Sample sheet")
    drop(page, {"sheet.csv": "Sample;Heat;Anneal °C\r\ns1;007;1050\r\nTotal;;\r\n".encode("cp1252")}, "[role=dialog]")
    expect(page.get_by_text("Fill in 1 sample")).to_be_visible()
    expect_uploads_in_memory(server, True)  # A sheet is held for its preview, which shows that the metric works.
    press(page, "Fill in 1 sample")
    expect(page.get_by_role("dialog")).to_have_count(0)
    made = samples.list_samples(server.store, samples.ensure_dataset(server.store, local_user(), "Trial 7").id)
    assert {one.name: (one.lot, one.tags) for one in made} == {"S1": ("007", {"Anneal °C": "1050"}), "S2": ("", {})}


def test_the_example_is_one_click_from_a_result(page, sample):
    press(page, "Try an example")
    page.wait_for_url("**/grain_size?*")
    expect(page.get_by_text("95 %").first).to_be_visible()
    expect(page.get_by_text("generated").first).to_be_visible()
