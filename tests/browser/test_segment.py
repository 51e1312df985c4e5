import numpy as np
import pytest
from playwright.sync_api import expect

from grainlib.images.calibration import Calibration
from grainlib.lab import fields, jobs, revisions, runs
from grainlib.lab.access import local_user
from grainlib.store.records import JobState
from tests.browser.driving import metric, select, settle
from tests.lab.fixtures import add_sample, etched, png, squares

pytestmark = pytest.mark.browser


def add_fields(server, name, files):
    store, user = server.store, local_user()
    sample = add_sample(store, user, name, "To segment")
    ids = [fields.add_field(store, user, sample.id, file, f"{n}.png")[0].id for n, file in enumerate(files)]
    revisions.set_scale_of_fields(store, user, ids, Calibration(1))
    return sample


def test_notice_device_estimate_and_cancel_are_shown(page, server):
    content = png(np.tile(squares(50, (500, 500)).labels.astype(np.uint8), (6, 6)))
    sample = add_fields(server, "Slow", [content + bytes(n) for n in range(5)])
    page.goto(f"/segment?sample={sample.id}&model=cellpose-sam")
    page.get_by_text("non-commercial").wait_for()
    page.get_by_text("Model settings").click()
    page.get_by_role("spinbutton", name="Flow threshold").wait_for()
    page.get_by_text("min on two CPU cores").wait_for()

    select(page, "Model", "watershed")
    expect(page.get_by_text("non-commercial")).to_have_count(0)
    page.get_by_role("button", name="Segment 5 fields").dblclick()
    page.get_by_role("button", name="Cancel").click()
    page.get_by_text("Cancelled by").wait_for()
    (run,) = runs.list_runs(server.store, sample.id)
    assert jobs.get_job(server.store, run.job_id).state == JobState.CANCELLED


def test_a_blank_field_gets_no_g_and_a_download_changes_nothing(page, server):
    sample = add_fields(server, "Half blank", [png(np.full((240, 320), 200, np.uint8)), etched(squares())])
    page.goto(f"/segment?sample={sample.id}&model=watershed")
    page.get_by_role("button", name="Segment 2 fields").click()
    page.get_by_role("link", name="Next: check the grain size").click()
    expect(metric(page, "This field, G")).to_have_text("–")
    expect(metric(page, "Sample, ASTM G")).to_have_text("8.3")
    settle(page)

    page.get_by_test_id("stPopoverButton").filter(has_text="Download").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Fields (CSV)").click()
    assert len(download.value.path().read_text(encoding="utf-8-sig").splitlines()) == 3
    expect(metric(page, "Sample, ASTM G")).to_have_text("8.3")
    assert len(runs.list_runs(server.store, sample.id)) == 1
