import math
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from grainlib.images.box import Box
from grainlib.lab import fields, results, revisions
from grainlib.lab.access import local_user
from grainlib.report.label_images import labels_tiff
from grainlib.segment.grain_map import Doubt
from grainlib.store.records import Role, User, Verdict
from tests.browser.driving import Viewer, metric, select, settle, working
from tests.lab.fixtures import add_sample, add_segmented_field, etched, squares

pytestmark = pytest.mark.browser


@pytest.fixture
def open_field(page, server, request):
    """Opens 192 square grains of 20 µm, G 8.33, whose centres are at multiples of 20 px."""

    def open_it(grain_map=None, view="whole_field"):
        sample = add_sample(server.store, local_user(), request.node.name, "Squares")
        revision = add_segmented_field(server.store, local_user(), sample, grain_map)
        page.goto(f"/grain_size?sample={sample.id}&view={view}")
        return Viewer(page), revision

    return open_it


def expect_count(page, count):
    expect(metric(page, "Grains")).to_have_text(f"{count:.1f}")


def current_map(server, revision):
    return revisions.load_grain_map(server.store, revisions.current_revision(server.store, revision.field_id))


def test_fifty_quick_merges_undone_and_reloaded_give_the_original_mask(page, server, open_field):
    viewer, revision = open_field()
    page.keyboard.press("m")
    (left, top), step = viewer.on_screen(20, 20), viewer.on_screen(40, 20)[0] - viewer.on_screen(20, 20)[0]
    for x, y in [(left + 2 * step * (n % 7), top + step * (n // 7)) for n in range(50)]:
        page.mouse.click(x, y)
        page.mouse.click(x + step, y)
    expect_count(page, 142)
    expect(metric(page, "This field, G")).to_have_text(f"{8.3335 + math.log2(142 / 192):.2f}")
    for _ in range(50):
        page.keyboard.press("Control+z")
    expect_count(page, 192)
    viewer.wait()
    page.reload()
    Viewer(page).press("Redo")
    expect_count(page, 191)
    page.keyboard.press("Control+z")
    expect_count(page, 192)
    assert (current_map(server, revision).labels == squares().labels).all()
    assert revisions.current_revision(server.store, revision.field_id).number == revision.number + 102


def test_each_tool_changes_the_count_as_it_should(page, server, open_field):
    viewer, revision = open_field()
    for tool, points, count in [
        ("Split", [(100, 88), (100, 112)], 193),
        ("Delete", [(200, 100)], 192),
        ("Add", [(200, 100)], 193),
        ("Pore", [(240, 100)], 192),
        ("Merge", [(40, 160)], 192),
        ("Merge", [(60, 160)], 191),
        ("Exclude", [(-9, 220.2), (330, 220.2), (330, 245), (-9, 245)], 175),
    ]:
        viewer.press(tool)
        viewer.drag(*points)
        viewer.wait()
        expect_count(page, count)
    assert viewer.colour_at(100, 230, "Outlines")[3] == 0 < viewer.colour_at(60, 60, "Outlines")[3]
    changes = [each.change for each in revisions.list_revisions(server.store, revision.field_id)][-6:-1]
    assert changes[:2] == ["Split a grain", "Deleted a grain"] and changes[-1] == "Merged 2 grains"


def test_a_data_bar_cannot_be_made_a_grain(page, server, open_field):
    _, revision = open_field()
    revisions.set_exclusions(server.store, local_user(), revision, [Box(0, 220, 320, 240)])
    page.reload()
    viewer = Viewer(page)
    viewer.press("Add")
    viewer.click(100, 230)
    expect(viewer.root.get_by_role("alert")).to_contain_text("That is an excluded bar")


def test_a_second_persons_change_is_never_overwritten(page, server, open_field):
    viewer, revision = open_field()
    revisions.set_verdict(server.store, User("Colleague", Role.ANALYST), revision, Verdict.ACCEPTED)
    viewer.press("Delete")
    viewer.click(100, 100)
    expect(viewer.root.get_by_role("alert")).to_contain_text("Colleague has changed this field")
    viewer.wait()
    assert current_map(server, revision).labels.all()
    viewer.click(100, 100)
    expect_count(page, 191)


def test_doubts_are_walked_most_doubtful_first_and_settled(page, server, open_field):
    doubts = Doubt(100, 110, -1, 0.45), Doubt(48, 69, -1, 0.4), Doubt(160, 200, 1, 0.3)
    viewer, revision = open_field(replace(squares(), doubt=np.full((240, 320), 128, np.uint8), doubts=doubts))
    viewer.press("Doubt")
    viewer.wait()
    assert viewer.colour_at(50, 50, "Doubt")[3] == 128
    for button, centre in [("Next doubt", [110.5, 100.5]), ("Keep", [69.5, 48.5]), ("Not a boundary", [200.5, 160.5])]:
        viewer.press(button)
        viewer.wait()
        assert viewer.root.evaluate("root => [root.viewer.view.centreX, root.viewer.view.centreY]") == centre
    page.keyboard.press("b")
    expect(viewer.root.get_by_role("alert")).to_contain_text("No boundary is drawn here")
    expect_count(page, 191)
    viewer.press("Split")
    viewer.drag((200, 148), (200, 172))
    expect_count(page, 192)
    settled = current_map(server, revision)
    assert settled.doubts == () and settled.labels[40, 60] == settled.labels[40, 80] != settled.labels[60, 60]


def test_a_flagged_field_counts_once_accepted_and_leaves_when_rejected(page, open_field):
    open_field(squares(5))
    page.get_by_text("px across").first.wait_for()
    expect(metric(page, "Sample, ASTM G")).to_have_text("–")
    page.get_by_role("button", name="Accept and count it").click()
    expect(metric(page, "Sample, ASTM G")).to_have_text("12.3")
    page.get_by_role("button", name="Reject field").click()
    page.get_by_role("textbox", name="Reason").fill("*Scratched*")
    page.get_by_role("button", name="Reject", exact=True).click()
    page.get_by_text("Rejected: *Scratched*", exact=True).wait_for()
    expect(metric(page, "Sample, ASTM G")).to_have_text("–")


def test_other_methods_are_drawn_and_can_give_the_headline(page, server, open_field):
    viewer, revision = open_field(view="circle")
    slider = page.get_by_role("slider", name="Target grains")
    slider.fill("100")
    expect(viewer.root.locator(".note")).to_contain_text("No circle in this field holds that many")
    slider.fill("10")
    expect(viewer.root.locator(".note")).to_contain_text("ASTM E112 asks for 50")
    viewer.wait()
    inside, outside = viewer.colour_at(160, 120, "Outlines"), viewer.colour_at(20, 20, "Outlines")
    assert inside[2] > inside[0] and outside[3] == 0

    select(page, "Show", "Abrams circles")
    # Over all directions, squares of 20 µm have a mean intercept of 15.7 µm: G 8.70.
    expect(working(page, "Mean intercept")).to_be_visible()
    assert float(working(page, "G").inner_text()) == pytest.approx(8.70, abs=0.2)
    select(page, "G comes from", "Abrams")
    page.get_by_text("Intercept, Abrams three circles · 1 field").wait_for()
    sample_id = fields.get_field(server.store, revision.field_id).sample_id
    assert results.current_result(server.store, sample_id).method["method"] == "abrams"

    select(page, "Show", "Grains by size")
    expect(working(page, "Largest grain (E930)")).to_have_text("G 8.3")
    for tab, text in [("Fields", "field 1.png"), ("Methods", "Heyn"), ("Changes to this field", "Imported")]:
        page.get_by_role("tab", name=tab, exact=True).click()
        expect(page.locator("td", has_text=text)).to_have_count(1)


def test_a_count_by_hand(page, open_field):
    viewer, _ = open_field(view="manual")
    viewer.press("Place circle")
    viewer.drag((160, 120), (260, 120))
    for tool, points in [("Inside", [(160, 120), (180, 120), (200, 120)]), ("Intercepted", [(260, 120), (60, 120)])]:
        viewer.press(tool)
        for point in points:
            viewer.click(*point)
    viewer.press("Remove mark")
    viewer.click(201, 121)
    expect(working(page, "Intercepted")).to_have_text("2")
    expect(working(page, "Inside")).to_have_text("2")
    expect(working(page, "Grains per area, Nᴀ")).to_have_text(f"{3 / (math.pi * 0.1**2):.2f} /mm²")


def test_labels_made_elsewhere_are_imported_unless_they_do_not_fit(page, open_field):
    def upload(labels, refusal=None):
        settle(page)
        file = {"name": "labels.tif", "mimeType": "image/tiff", "buffer": labels_tiff(labels, None, refusal)}
        page.locator("input[type=file]").set_input_files(file)

    open_field()
    page.get_by_role("tab", name="Import labels").click()
    upload(squares(40, (100, 100)).labels)
    page.get_by_text("The labels are 100 × 100 px").wait_for()
    upload(0 * squares().labels)
    page.get_by_text("labels.tif holds no grains").wait_for()
    upload(squares(40).labels * 10_000_000)
    expect_count(page, 48)
    upload(squares().labels, "Laths, not grains.")
    page.get_by_text("Laths, not grains.").first.wait_for()
    expect(metric(page, "Sample, ASTM G")).to_have_text("–")


def test_a_review_by_keyboard_and_the_file_behind_a_number(page, server):
    store, user = server.store, local_user()
    sample = add_sample(store, user, "Reviewed", "Squares")
    for seed, side_px in enumerate((20, 40)):
        add_segmented_field(store, user, sample, squares(side_px), seed)
    page.goto(f"/grain_size?sample={sample.id}&view=whole_field")
    viewer = Viewer(page)
    viewer.look_at(100, 100, 8)
    # The outline is at x = 109.5, and needs something dark beside it to be seen on bright metal.
    assert min(viewer.colour_at(x, 100, "Outlines")[0] for x in np.arange(109.05, 109.5, 0.125)) < 60
    page.get_by_role("button", name="Accept", exact=True).click()
    page.get_by_text("1: G 8.3 ✓").wait_for()
    page.keyboard.press("PageDown")
    expect_count(page, 48)
    page.get_by_role("tab", name="Changes to this field").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="The file as uploaded").click()
    assert download.value.suggested_filename == "field 2.png"
    assert download.value.path().read_bytes() == etched(squares(40), 1)
