import re

import numpy as np
import pytest
from playwright.sync_api import expect

from grainlib.lab import fields, recipes
from grainlib.lab.access import local_user
from tests.browser.driving import Viewer, settle
from tests.lab.fixtures import add_sample, png
from tests.rules.scenes import discs, recipe_with

pytestmark = pytest.mark.browser

PIXELS, NUMBERS = discs((30, 40), (20, 40), (10, 40), (5, 40))
CENTRES = [(40 + 80 * index, 60) for index in range(4)]
RECIPE = recipe_with('class = "*a*"\nfrom = ["dark"]\nwhere.area_px.above = 20', classes='["*a*", "<b>b</b>"]')


def percent(*numbers):
    return f"{100 * np.isin(NUMBERS, numbers).mean():.2f} %"


def open_editor(page, server, name):
    user = local_user()
    sample = add_sample(server.store, user, name, dataset=name)
    for seed, pixels in enumerate([PIXELS, PIXELS[::-1]]):
        fields.add_field(server.store, user, sample.id, png(pixels), f"f{seed}.png")
    page.goto(f"/rules?sample={sample.id}&recipe={recipes.save_recipe(server.store, user, RECIPE, name).id}")
    find, summary = page.get_by_role("button", name="Find regions in 2 fields"), page.locator(".summary")
    expect(find.or_(summary)).to_be_visible()
    if find.count():
        find.click()
    expect(summary).to_contain_text(percent(1, 2, 3, 4))
    return Viewer(page), page.locator(".fraction b")


def test_edit_rules_save_apply_and_paint(page, server):
    viewer, fractions = open_editor(page, server, "Editing")
    slider = page.get_by_role("slider", name="Area above").bounding_box()
    page.mouse.move(slider["x"] + 10, slider["y"] + 8)
    page.mouse.down()
    page.mouse.move(slider["x"] + 0.6 * slider["width"], slider["y"] + 8, steps=20)
    expect(fractions.first).to_have_text(percent(1, 2))  # Before the button is let go.
    page.mouse.up()
    viewer.wait()
    assert [viewer.colour_at(*centre, "Phases")[3] > 0 for centre in CENTRES] == [True, True, False, False]
    expect(page.locator(".st-key-strip")).to_contain_text("8.4 % (was 9.2)")
    for other in ("f1.png", "f0.png"):  # The unsaved rules go along.
        page.locator(".st-key-strip").get_by_role("button", name=other).click()
        expect(page.get_by_role("combobox", name="Field")).to_have_value(re.compile(other))
        settle(page)
        expect(fractions.first).to_have_text(percent(1, 2))

    viewer.press("Add a rule")
    second = page.get_by_role("region", name="Rule 2")
    second.get_by_label("Class").select_option("<b>b</b>")
    second.get_by_label("Brightness side").select_option("below")
    expect(fractions.nth(1)).to_have_text(percent(3, 4))
    second.get_by_role("button", name="Move up").click()
    expect(fractions.nth(1)).to_have_text(percent(1, 2, 3, 4))
    viewer.click(*CENTRES[0])
    expect(page.locator(".inspector")).to_contain_text("<b>b</b>: by rule 1")
    expect(page.locator(".inspector")).to_contain_text(f"Area{(NUMBERS == 1).sum()} px")
    page.get_by_role("button", name="Remove rule").first.click()
    expect(page.locator(".inspector")).to_contain_text("*a*: by rule 1")

    page.get_by_role("button", name="Save, apply").click()
    page.get_by_role("button", name="Save and apply").click()
    answer = page.locator(".st-key-sample_phases")
    expect(answer).to_contain_text("Editing v2")
    expect(answer).to_contain_text(f"Sample, *a*{percent(1, 2)}")

    settle(page)
    viewer = Viewer(page)
    viewer.press("*a*")
    viewer.drag((360, 20), (360, 100))
    expect(page.locator(".st-key-field_phases")).to_contain_text("1 correction")
    expect(answer).not_to_contain_text(percent(1, 2))
    viewer.press("Undo")
    expect(answer).to_contain_text(percent(1, 2))


def test_tune_on_clicked_regions_then_on_labels(page, server):
    viewer, fractions = open_editor(page, server, "Tuning")
    for number, name in [(2, "*a*"), (3, "matrix")]:
        viewer.click(*CENTRES[number - 1])
        expect(page.locator(".inspector")).to_contain_text(f"Area{(number == NUMBERS).sum()} px")
        page.locator(".inspector").get_by_role("button", name=name).click()
        viewer.wait()
    page.get_by_role("button", name="Tune", exact=True).click()
    page.get_by_role("button", name="Tune on 1 field").click()
    expect(page.get_by_role("dialog")).to_contain_text("to 1.000")
    expect(page.locator(".js-plotly-plot")).to_be_visible()
    page.keyboard.press("Escape")
    expect(fractions.first).to_have_text(percent(1, 2))

    page.get_by_role("button", name="Tune", exact=True).click()
    labels = {"name": "f0.png", "mimeType": "image/png", "buffer": png((NUMBERS == 1).astype(np.uint8))}
    page.locator("input[type=file]").set_input_files(labels)
    expect(page.get_by_role("dialog")).to_contain_text("Labels for 1 field")
    page.get_by_role("button", name="Tune on 1 field").click()
    expect(page.get_by_role("dialog")).to_contain_text("to 1.000")
    page.keyboard.press("Escape")
    expect(page.locator(".summary")).to_contain_text("Mean IoU 1.000 against the labels")
    expect(fractions.first).to_have_text(percent(1))


def test_a_bad_import_is_explained_and_classes_can_be_renamed(page, server):
    open_editor(page, server, "Importing")
    page.get_by_role("button", name="Import, export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export", exact=True).click()
    misspelt = download.value.path().read_bytes().replace(b"area_px", b"aera_px")
    page.locator("input[type=file]").set_input_files(
        {"name": "mine.toml", "mimeType": "text/plain", "buffer": misspelt}
    )
    page.get_by_role("button", name="Use the file").click()
    expect(page.get_by_role("dialog")).to_contain_text("rule 1, key `where.aera_px`: there is no such feature")
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Classes and regions").click()
    page.get_by_label("Other classes").fill("graphite")
    page.get_by_label("Other classes").blur()
    page.get_by_role("button", name="Use these").click()
    expect(page.locator(".fraction").first).to_have_text(f"graphite{percent(1, 2, 3, 4)}")
