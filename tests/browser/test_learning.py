import re

import numpy as np
import pytest
from playwright.sync_api import expect

from grainlib.lab import reports, results, trained_models
from grainlib.lab.access import local_user
from grainlib.segment.grainnet import SHIPPED_WEIGHTS
from grainlib.store.records import Kind
from tests.browser.driving import Viewer, select, settle
from tests.lab.fixtures import add_sample, add_segmented_field
from tests.lab.test_training import add_phase_field

pytestmark = pytest.mark.browser


def cell(page, text):
    return page.get_by_role("gridcell", name=text, exact=True, include_hidden=True).first


def test_train_a_phase_model_and_see_its_errors(page, server):
    store, user = server.store, local_user()
    sample = add_sample(store, user, dataset="Teaching")
    page.goto(f"/train?kind=phases&dataset={sample.dataset_id}")
    expect(page.get_by_text("no field whose phases a person has checked")).to_be_visible()

    add_phase_field(store, user, sample)
    page.reload()
    page.get_by_role("spinbutton", name="Training time").fill("0.1")
    page.get_by_role("textbox", name="Name of the new model").fill("*a*_b_ <b>x</b>")
    page.keyboard.press("Enter")
    expect(page.get_by_text(re.compile(r"Takes about 1\d s on the"))).to_be_visible()
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.locator("[class*=st-key-loss-] .scatterlayer .trace")).to_have_count(1)
    expect(page.get_by_text("On what it did not train on: mIoU")).to_be_visible()
    [model] = [each for each in trained_models.list_models(store) if each.name == "*a*_b_ <b>x</b>"]
    expect(cell(page, f"{trained_models.outcome_of(model).after['iou_1']:.3f}")).to_be_attached()

    page.get_by_role("link", name="Compare it with others").click()
    page.get_by_role("button", name="Evaluate", exact=True).click()
    expect(page.get_by_text("*a*_b_ <b>x</b> (the team's): It trained on 1 of these fields")).to_be_visible()
    settle(page)
    assert Viewer(page, 1).colour_at(20, 100)[0] > 240  # A carbide is white if found, and orange if missed.
    expect(cell(page, "IoU, carbide")).to_be_attached()

    page.get_by_role("link", name="Train", exact=True).click()
    page.get_by_role("link", name="Find phases with it").click()
    page.get_by_role("button", name="Find phases again").click()
    expect(page.get_by_role("button", name="Find phases in 0 fields")).to_be_disabled()
    page.get_by_text("Replace them too").click()
    page.get_by_role("button", name="Find phases in 1 field").click()
    expect(page.get_by_text("over 1 field · *a*_b_ <b>x</b>")).to_be_visible()
    [named] = reports.particulars_of(store, results.current_result(store, sample.id, Kind.PHASES)).models
    assert named.name == "*a*_b_ <b>x</b> (the team's unet)"


def test_upload_weights_and_compare_them_with_another_model(page, server):
    store, user = server.store, local_user()
    sample = add_sample(store, user, dataset="Judging")
    add_segmented_field(store, user, sample)
    page.goto(f"/train?kind=phases&dataset={sample.dataset_id}")
    page.get_by_text("Upload weights", exact=True).click()
    for content, outcome in (
        (np.zeros(99).tobytes(), "is neither a model"),
        (SHIPPED_WEIGHTS.read_bytes(), "Not scored"),
    ):
        with page.expect_response(lambda response: "upload_file" in response.url):
            file = {"name": "from-afar.safetensors", "mimeType": "", "buffer": content}
            page.locator("input[type=file]").set_input_files(file)
        page.get_by_role("button", name="Add to the team's models").click()
        expect(page.get_by_text(outcome)).to_be_visible()

    page.get_by_role("link", name="Compare it with others").click()
    select(page, "Models", "watershed")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Evaluate", exact=True).click()
    expect(page.locator(".legendtext")).to_have_text(["from-afar (the team's)", "grainnet", "watershed"])
    expect(cell(page, "Boundary F1")).to_be_attached()
    with page.expect_download() as download:
        page.get_by_role("button", name="XLSX").click()
    assert download.value.path().read_bytes().startswith(b"PK")
