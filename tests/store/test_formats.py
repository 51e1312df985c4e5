"""Every released format still opens, with the numbers that were signed in it."""

import shutil
from pathlib import Path

import pytest

from grainlib.images.calibration import Calibration
from grainlib.lab import accounts, bin, fields, numbers, results, revisions
from grainlib.store.database import Store
from grainlib.store.history import Search, search_runs
from grainlib.store.integrity import verify
from grainlib.store.migrate import FORMAT
from grainlib.store.records import Kind
from tests.lab.fixtures import PASSWORD

SIGNED_G = {"0001": 7.9812114398387255}


def test_the_present_format_is_kept():
    assert FORMAT in SIGNED_G


@pytest.mark.parametrize(("released", "signed_g"), SIGNED_G.items())
def test_a_kept_store_opens_as_it_was_and_can_be_worked_on(tmp_path, released, signed_g):
    shutil.unpack_archive(Path(__file__).with_name("formats") / f"{released}.zip", tmp_path)
    store = Store(tmp_path)
    assert verify(store).problems == ()
    (row,) = search_runs(store, Search("γ 007")).rows
    grains, phases = (results.current_result(store, row.sample.id, kind) for kind in Kind)
    assert (grains.estimates[0].value, grains.approved_by) == (signed_g, "approver")
    assert numbers.grain_numbers(store, grains).sample.g == signed_g
    assert [field.phases[1].area_percent for field in numbers.phase_numbers(store, phases).fields.values()] == [20, 30]
    for field, revision in results.result_fields(store, grains.id):
        maps = revisions.load_grain_map(store, revision), revisions.load_phase_map(store, revision)
        assert {each.classes.shape for each in maps} == {fields.load_micrograph(store, field).shape}
    assert [item.name for item in bin.list_bin(store)] == ["Mistake"]

    analyst = accounts.user_of(store, accounts.sign_in(store, "analyst", PASSWORD))
    revisions.set_scale_of_fields(store, analyst, row.run.field_ids, Calibration(2.0))
    corrected = results.current_result(store, row.sample.id)
    assert corrected.replaces_id == grains.id
    assert corrected.estimates[0].value == pytest.approx(signed_g - 2, abs=0.1)
