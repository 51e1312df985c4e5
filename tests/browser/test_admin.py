import pytest
from playwright.sync_api import expect

from grainlib.lab import grain_runs
from grainlib.lab.access import local_user
from tests.lab.fixtures import add_sample, add_segmented_field

pytestmark = pytest.mark.browser


def test_the_page_shows_the_worker_and_why_a_job_failed(page, server):
    store, user = server.store, local_user()
    field_id = add_segmented_field(store, user, add_sample(store, user, dataset="Admin page")).field_id
    grain_runs.start_grain_run(store, user, [field_id], "watershed", {"depth": 1})
    page.goto("/admin")
    cells = page.locator("td")
    expect(cells.filter(has_text="Failed: watershed takes neither").first).to_be_attached()
    expect(cells.filter(has_text="Ready").first).to_be_attached()
    page.get_by_role("link", name="The bin").click()
    page.wait_for_url("**/history?list=Bin*")
