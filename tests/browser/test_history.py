import pytest
from playwright.sync_api import expect

from grainlib.lab import results, revisions
from grainlib.lab.access import local_user
from grainlib.segment.edits import Remove
from tests.browser.driving import Viewer, click_cell, metric, settle
from tests.lab.fixtures import add_sample, add_segmented_field, squares

pytestmark = pytest.mark.browser

NAME = "<b>x</b> *a*_b_"


def test_search_plot_delete_and_restore_with_two_tabs_open(new_tab, server):
    sample = add_sample(server.store, local_user(), NAME, "Archive", lot="Z-9041")
    add_segmented_field(server.store, local_user(), sample)
    results.current_result(server.store, sample.id)
    first, second = new_tab(server), new_tab(server)
    for page in (first, second):
        page.goto("/history?list=Samples&search=z-9041")
    for page in (first, second):
        expect(page.locator("td", has_text="G 8.3")).to_have_count(1)
        expect(page.locator(".xtick")).to_contain_text(NAME)

    expect(first.locator('[aria-label="Download as CSV"]')).to_have_count(1)
    click_cell(first, 0, 16)
    expect(first.locator('[aria-label="Download as CSV"]')).to_be_hidden()
    first.get_by_role("button", name="Move 1 to the bin").click()
    first.get_by_text("No sample matches.").wait_for()
    second.goto(f"/grain_size?dataset={sample.dataset_id}&sample={sample.id}")
    second.get_by_text("or is in the bin").wait_for()

    first.get_by_text("Bin", exact=True).click()
    expect(first.locator("td", has_text=NAME)).to_have_count(1)
    settle(first)
    click_cell(first, 0, 16)
    first.get_by_role("button", name="Restore").click()
    expect(first.locator("td", has_text=NAME)).to_have_count(0)
    second.reload()
    expect(metric(second, "Sample, ASTM G")).to_have_text("8.3")


def test_an_old_result_opens_as_it_was_and_cannot_be_changed(page, server):
    store, user = server.store, local_user()
    sample = add_sample(store, user, "Before and after", "Archive")
    revision = add_segmented_field(store, user, sample)
    before = results.current_result(store, sample.id)
    revisions.edit_map(store, user, revision, *Remove(((100, 100),)).apply(squares()))

    page.goto(f"/grain_size?result={before.id}&view=whole_field")
    viewer = Viewer(page)
    expect(metric(page, "Grains")).to_have_text("192.0")
    assert viewer.colour_at(100, 100, "Outlines")[3] > 0
    expect(page.get_by_role("button", name="Merge")).to_have_count(0)
    page.get_by_role("link", name="Open the sample as it is now").click()
    expect(metric(page, "Grains")).to_have_text("191.0")
