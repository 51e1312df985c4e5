from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from grainlib.lab import results, revisions
from grainlib.lab.access import local_user
from grainlib.segment.phase_map import PhaseMap
from grainlib.store.records import Limit
from tests.browser.driving import Viewer, select, settle
from tests.lab.fixtures import DRAWN, add_sample, add_segmented_field, squares

pytestmark = pytest.mark.browser

NAMES = ["<b>x</b>", "=1+1", "*a*_b_"]


def pores(width_px):
    classes = np.zeros((240, 320), np.uint8)
    classes[60:120, 80 : 80 + width_px] = 1
    return PhaseMap(classes, ("matrix", "void"))


@pytest.fixture(scope="module")
def annealed(server):
    """Three samples of G 8.33, 7.33 and 6.33, each with three fields and with phases too."""
    store, user = server.store, local_user()
    for step, name in enumerate(NAMES):
        details = {"alloy": "AB"[step == 2], "tags": {"anneal": f"{900 + 100 * step} °C"}, "limits": [Limit("G", 7.3)]}
        sample = add_sample(store, user, name, dataset="Annealed", **details)
        for seed, scatter in enumerate([0.98, 1, 1.02]):
            revision = add_segmented_field(store, user, sample, seed=seed, um_per_px=scatter * 2 ** (step / 2))
            revisions.import_map(store, user, revision, pores(32 * (step + 1) + seed), DRAWN, "Imported")
        results.current_result(store, sample.id)


def show(page, view):
    page.get_by_role("radio", name=view).click()


def test_samples_are_grouped_subtracted_and_held_against_limits(page, annealed):
    page.goto("/compare?datasets=Annealed&group=Alloy")
    expect(page.locator(".xtick text")).to_have_text(NAMES)
    expect(page.locator(".legendtext")).to_have_text(["A", "B"])
    expect(page.locator(".errorbar path")).to_have_count(3)

    show(page, "Size distributions")
    expect(page.locator(".legendtext")).to_have_text(NAMES)

    show(page, "Difference")
    sentence = "*a*_b_ is 1.00 G coarser than =1+1 (95 % interval 0.87 to 1.13 G). That is more than the scatter"
    expect(page.get_by_role("heading")).to_contain_text(sentence)

    show(page, "Trend")
    expect(page.get_by_text("Pass: 1 · Fail: 1 · Too close to call: 1")).to_be_visible()
    settle(page)
    select(page, "Over", "Tag: anneal")
    page.wait_for_url("**over=Tag*")
    page.goto(page.url.replace("group=Alloy", "group=Nothing"))
    expect(page.get_by_text("A straight line gives -0.01 G per °C")).to_be_visible()


def test_phases_are_compared_too(page, annealed):
    page.goto("/compare?datasets=Annealed&quantity=phase:void&show=Difference")
    expect(page.get_by_role("heading")).to_contain_text("*a*_b_ has 2.50 points more void than =1+1")
    show(page, "Size distributions")
    expect(page.locator(".legendtext")).to_have_text(NAMES)
    page.goto("/compare?search=nothing+like+this")
    expect(page.get_by_text("No result matches.")).to_be_visible()


def test_two_runs_move_together_with_their_disagreement_marked(page, server):
    store, user, grains = server.store, local_user(), squares()
    sample = add_sample(store, user, dataset="Two runs")
    revision = add_segmented_field(store, user, sample)
    labels = grains.labels.copy()
    labels[110:150, 150:190] = 999
    revision = revisions.import_map(
        store, user, revision, replace(grains, labels=labels), replace(DRAWN, name="b"), "Imported"
    )
    for width_px in (32, 64):
        revision = revisions.import_map(store, user, revision, pores(width_px), DRAWN, "Imported")

    page.goto(f"/compare?show=Two+runs+on+a+field&sample={sample.id}")
    expect(page.get_by_text("G 8.33 · 4 of 221 grains have no match")).to_be_visible()
    expect(page.get_by_text("G 8.31 · 1 of 218 grains have no match")).to_be_visible()
    expect(page.get_by_text("made with different models")).to_be_visible()
    left, right = Viewer(page, 0), Viewer(page, 1)
    left.look_at(160, 120, 4)
    right.wait()
    assert right.root.evaluate("(root) => root.viewer.view.scale") == 4
    assert [side.colour_at(160, 120, "Disagreement")[3] > 0 for side in (left, right)] == [True, True]
    assert right.colour_at(140, 100, "Disagreement")[3] == 0

    select(page, "Of", "Phases")
    expect(page.get_by_text("void 5.00 % · 2.5 % of the image differs")).to_be_visible()
