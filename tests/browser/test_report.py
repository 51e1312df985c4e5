import numpy as np
import openpyxl
import pytest
from playwright.sync_api import expect

from grainlib.images.calibration import Calibration
from grainlib.lab import results, revisions
from grainlib.lab.access import local_user
from tests.browser.driving import settle
from tests.lab.fixtures import add_sample, add_segmented_field, png
from tests.report.reading import text_of

pytestmark = pytest.mark.browser


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    return started.value


def test_name_the_lab_approve_download_and_supersede(page, server):
    store, user = server.store, local_user()
    sample = add_sample(store, user, "<b>x</b> *a*_b_", dataset="Reports")
    revision = add_segmented_field(store, user, sample)
    first = results.current_result(store, sample.id)
    page.goto(f"/report?sample={add_sample(store, user, 'Not measured', dataset='Reports').id}")
    expect(page.get_by_text("no result to report yet")).to_be_visible()
    page.get_by_role("link", name="<b>x</b> *a*_b_ · Reports: G 8.3").click()
    expect(page.locator(".st-key-report_preview img").first).to_be_visible()

    page.get_by_label("Lab name", exact=True).fill("Λ Metals")
    logo = {"name": "logo.png", "mimeType": "image/png", "buffer": png(np.full((9, 9), 80, np.uint8))}
    with page.expect_response("**/upload_file/**"):
        page.locator("input[type=file]").set_input_files(logo)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Remove the present logo")).to_have_count(1)
    settle(page)
    page.get_by_role("button", name=f"Approve result {first.id}").click()
    expect(page.get_by_text("This result is frozen.")).to_be_visible()
    settle(page)

    report = download(page, "Report (PDF)")
    assert report.suggested_filename == f"b_x_b_a__b_result_{first.id}.pdf"
    for words in ("Λ Metals", "Sample <b>x</b> *a*_b_", f"Approved by {user.name},"):
        assert words in text_of(report.path().read_bytes())
    with download(page, "Workbook (XLSX)").path().open("rb") as workbook:
        assert openpyxl.load_workbook(workbook)["Sample"]["B2"].value == pytest.approx(8.334, abs=0.001)
    assert download(page, "Grains (CSV)").path().read_text("utf-8-sig").count("field 1.png") == 17 * 13
    assert results.current_result(store, sample.id).id == first.id

    revision = revisions.set_calibration(store, user, revision, Calibration(2))
    page.reload()
    button = page.get_by_role("button", name="Approve result")
    expect(button).to_be_visible()
    settle(page)
    # Someone else's change lands while the page is open: what was not seen must not be signed.
    revisions.set_calibration(store, user, revision, Calibration(4))
    button.click()
    expect(page.get_by_text("The sample has changed since this result was made. Review")).to_be_visible()
    latest = results.current_result(store, sample.id)
    assert (latest.approved_by, latest.replaces_id) == (None, first.id)

    page.get_by_role("button", name=f"Approve result {latest.id}").click()
    page.get_by_role("link", name="superseded").click()
    expect(page.get_by_text(f"Superseded by result {latest.id}.")).to_be_visible()
    expect(page.get_by_role("heading", name="G 8.3")).to_be_visible()
