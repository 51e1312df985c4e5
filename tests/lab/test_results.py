import math

import numpy as np
import pytest

from grainlib.errors import GrainlibError
from grainlib.images.calibration import Calibration
from grainlib.lab import bin, fields, grain_runs, numbers, results, revisions, runs, samples
from grainlib.lab.access import NotAllowedError
from grainlib.lab.numbers import GrainMethod
from grainlib.lab.results import approve, current_result, get_result
from grainlib.lab.worker import run_pending
from grainlib.measure.field import measure_field
from grainlib.measure.manual import Clicks
from grainlib.measure.methods import Method
from grainlib.segment.phase_map import PhaseMap
from grainlib.store.database import Store
from grainlib.store.history import Search, search_results
from grainlib.store.records import Kind, Verdict
from tests.lab.fixtures import DRAWN, add_sample, add_segmented_field, etched, on_both_databases, squares


def g_of(grains_per_mm2):
    return pytest.approx(3.321928 * math.log10(grains_per_mm2) - 2.954, abs=1e-3)


def g(result):
    return result.estimates[0].value


def bands(percent, names=("ferrite", "pearlite")):
    return PhaseMap((np.indices((240, 320))[1] < 3.2 * percent).astype(np.uint8), names)


@on_both_databases
def test_each_change_leads_to_a_new_result_and_the_old_one_stays(store, admin):
    sample = add_sample(store, admin)
    assert current_result(store, sample.id) is None
    first_field = add_segmented_field(store, admin, sample)
    first = current_result(store, sample.id)
    assert (g(first), first.field_count) == (g_of(2500), 1)
    assert current_result(store, sample.id) == first

    add_segmented_field(store, admin, sample, squares(40), seed=1)
    second = current_result(store, sample.id)
    assert (g(second), second.field_count) == (g_of((2500 + 625) / 2), 2)
    assert g(get_result(store, first.id)) == g(first) and not get_result(store, first.id).is_current
    assert [revision for _, revision in results.result_fields(store, first.id)] == [first_field]


def test_a_corrected_scale_measures_again_without_segmenting_again(store, admin):
    sample = add_sample(store, admin)
    revision = add_segmented_field(store, admin, sample)
    before = current_result(store, sample.id)
    revision = revisions.set_calibration(store, admin, revision, Calibration(2.0))
    assert g(current_result(store, sample.id)) == pytest.approx(g(before) - 2, abs=1e-12)
    assert len(runs.list_segmentations(store, revision.field_id)) == 1
    revisions.set_calibration(store, admin, revision, None)
    with pytest.raises(GrainlibError, match="no number to approve"):
        approve(store, admin, current_result(store, sample.id).id)


def test_a_saved_result_is_read_as_stored_and_its_mask_gives_the_same_g(store, admin, monkeypatch):
    sample = add_sample(store, admin)
    field_id = add_segmented_field(store, admin, sample).field_id
    grain_runs.start_grain_run(store, admin, [field_id], "watershed")
    run_pending(store)
    saved = current_result(store, sample.id)

    elsewhere = Store(store.folder)
    monkeypatch.setattr(numbers, "measure_field", None)
    monkeypatch.setattr(numbers, "__version__", "9.0")
    assert current_result(elsewhere, sample.id) == saved
    ((_, revision),) = results.result_fields(elsewhere, saved.id)
    again = measure_field(revisions.load_grain_map(elsewhere, revision), revision.calibration, name="field 1.png")
    assert numbers.grain_numbers(elsewhere, saved).fields == {field_id: again}
    assert again.whole_field.g == g(saved)
    assert len(runs.list_runs(elsewhere, sample.id)) == 1


def test_no_field_is_left_out_or_mixed_in_silently(store, admin):
    sample = add_sample(store, admin)
    _, rejected, rerun = (add_segmented_field(store, admin, sample, seed=seed) for seed in range(3))
    revisions.set_verdict(store, admin, rejected, Verdict.REJECTED, "Over-etched")
    fields.add_field(store, admin, sample.id, etched(squares(), 3), "late.png", generated=True)
    grain_runs.start_grain_run(store, admin, [rerun.field_id], "watershed")
    run_pending(store)
    result = current_result(store, sample.id)
    assert (result.field_count, result.models, result.generated) == (2, ("drawn", "watershed"), True)
    assert result.warnings[-3:] == (
        "field 2.png was rejected: Over-etched",
        "late.png is left out, as it has not been segmented into grains.",
        "The fields were not all segmented alike: drawn, watershed. Run one model or recipe on all of them.",
    )


@on_both_databases
def test_a_second_person_approves_and_a_later_change_names_what_it_replaces(store, team):
    sample = add_sample(store, team["approver"], lot="7")
    add_segmented_field(store, team["approver"], sample)
    result = current_result(store, sample.id)
    with pytest.raises(NotAllowedError, match="a second person must approve"):
        approve(store, team["approver"], result.id)
    assert approve(store, team["admin"], result.id).approved_by == "admin"
    with pytest.raises(GrainlibError, match="admin has already approved"):
        approve(store, team["admin"], result.id)

    samples.update_sample(store, team["analyst"], sample.id, lot="8")
    seen = current_result(store, sample.id)
    assert (seen.replaces_id, seen.approved_by, seen.created_by, seen.sample.lot) == (result.id, None, "analyst", "8")
    assert get_result(store, result.id).sample.lot == "7"
    add_segmented_field(store, team["analyst"], sample, seed=1)
    with pytest.raises(GrainlibError, match="has changed since this result"):
        approve(store, team["admin"], seen.id)


def test_finding_phases_leaves_an_approved_g_current(store, admin):
    sample = add_sample(store, admin)
    first, second = (add_segmented_field(store, admin, sample, seed=seed) for seed in (0, 1))
    approved = approve(store, admin, current_result(store, sample.id).id)
    for revision, percent in ((first, 20), (second, 30)):
        latest = revisions.import_map(store, admin, revision, bands(percent), DRAWN, "Imported")
    phases = current_result(store, sample.id, Kind.PHASES)
    assert [(each.quantity, each.value) for each in phases.estimates] == [("ferrite", 75), ("pearlite", 25)]
    assert numbers.phase_numbers(store, phases).fields[second.field_id].phases[1].area_percent == 30
    assert current_result(store, sample.id) == approved

    revisions.import_map(store, admin, latest, bands(30, ("metal", "pores")), DRAWN, "Imported")
    mixed = current_result(store, sample.id, Kind.PHASES)
    assert mixed.estimates == () and "different phases" in mixed.warnings[0]


def test_accepting_phases_does_not_let_flagged_grains_count(store, admin):
    sample = add_sample(store, admin)
    revision = add_segmented_field(store, admin, sample, squares(4))
    revision = revisions.import_map(store, admin, revision, bands(20), DRAWN, "Imported")
    revision = revisions.set_verdict(store, admin, revision, Verdict.ACCEPTED, kind=Kind.PHASES)
    assert g(current_result(store, sample.id)) is None
    revision = revisions.set_verdict(store, admin, revision, Verdict.ACCEPTED, kind=Kind.GRAINS)
    counted = current_result(store, sample.id)
    assert g(counted) == g_of(62_500)
    revision = revisions.import_map(store, admin, revision, bands(30), DRAWN, "Imported")
    assert (revision.verdict_on(Kind.PHASES), current_result(store, sample.id)) == (Verdict.UNREVIEWED, counted)


def test_the_chosen_method_gives_the_headline(store, admin):
    sample = add_sample(store, admin)
    field_id = add_segmented_field(store, admin, sample).field_id
    results.set_grain_method(store, admin, sample.id, GrainMethod(Method.CIRCLE, 50))
    result = current_result(store, sample.id)
    circle = numbers.grain_numbers(store, result).fields[field_id].circle
    assert (GrainMethod.of(result), circle.target_grains) == (GrainMethod(Method.CIRCLE, 50), 50)
    assert g(result) == pytest.approx(circle.g)


def test_a_manual_count_needs_no_model(store, admin):
    sample = add_sample(store, admin)
    field, _ = fields.add_field(store, admin, sample.id, etched(squares()), "a.png")
    (revision,) = revisions.set_scale_of_fields(store, admin, [field.id], Calibration(1.0))
    clicks = Clicks((120, 160), 100, ((1, 1),) * 60, ((2, 2),) * 30)
    revisions.set_manual_count(store, admin, revision, clicks)
    assert g(current_result(store, sample.id)) == g_of(75 / (math.pi * 0.1**2))


def test_a_field_leaves_the_result_for_the_bin_and_returns(store, admin):
    sample = add_sample(store, admin)
    field = fields.get_field(store, add_segmented_field(store, admin, sample).field_id)
    before = current_result(store, sample.id)
    bin.move_to_bin(store, admin, field)
    assert current_result(store, sample.id) is None
    assert results.result_fields(store, before.id)[0][0].name == field.name
    bin.restore(store, admin, *bin.list_bin(store))
    assert g(current_result(store, sample.id)) == g(before)


def test_a_field_in_the_bin_is_named_even_if_no_result_ever_held_it(store, team):
    sample = add_sample(store, team["approver"])
    add_segmented_field(store, team["approver"], sample)
    before = current_result(store, sample.id)
    field_id = add_segmented_field(store, team["approver"], sample, squares(40), seed=1).field_id
    bin.move_to_bin(store, team["analyst"], fields.get_field(store, field_id))
    without, when = current_result(store, sample.id), fields.get_field(store, field_id).binned_at
    note = f"field 2.png is left out: moved to the bin by analyst, {when:%Y-%m-%d %H:%M} UTC."
    assert (g(without), without.warnings) == (g(before), (*before.warnings, note))
    bin.restore(store, team["analyst"], *bin.list_bin(store))
    assert note not in current_result(store, sample.id).warnings
    assert note in get_result(store, without.id).warnings


@on_both_databases
def test_someone_elses_later_change_does_not_let_a_measurer_approve(store, team):
    sample = add_sample(store, team["approver"])
    revision = add_segmented_field(store, team["approver"], sample)
    for last in ("analyst", "admin"):
        samples.update_sample(store, team[last], sample.id, lot=last)
        with pytest.raises(NotAllowedError, match="helped to measure"):
            approve(store, team["approver"], current_result(store, sample.id).id)
    # Now every approver has measured, and the last change decides.
    revisions.set_verdict(store, team["admin"], revision, Verdict.ACCEPTED)
    result = current_result(store, sample.id)
    with pytest.raises(NotAllowedError, match="a second person"):
        approve(store, team["admin"], result.id)
    assert approve(store, team["approver"], result.id).approved_by == "approver"


def test_a_result_keeps_its_author_when_someone_else_runs_the_other_kind(store, team):
    sample = add_sample(store, team["approver"])
    revision = add_segmented_field(store, team["approver"], sample)
    revisions.import_map(store, team["approver"], revision, bands(20), DRAWN, "Imported")
    grain_runs.start_grain_run(store, team["analyst"], [revision.field_id], "watershed")
    run_pending(store)
    assert [current_result(store, sample.id, kind).created_by for kind in Kind] == ["analyst", "approver"]


@on_both_databases
def test_catching_up_leaves_no_old_number_in_a_list_unless_it_says_so(store, admin):
    revision = add_segmented_field(store, admin, add_sample(store, admin))
    assert results.catch_up(store, 60) == []
    revisions.set_calibration(store, admin, revision, Calibration(2.0))
    assert results.catch_up(store, 0) == ["Bar 1"]
    assert results.catch_up(store, 60) == []
    assert g(search_results(store, Search()).rows[0]) == g_of(625)


def test_unsegmented_fields_share_one_warning(store, admin):
    sample = add_sample(store, admin)
    add_segmented_field(store, admin, sample)
    for seed in (1, 2):
        fields.add_field(store, admin, sample.id, etched(squares(), seed), f"{seed}.png")
    (warning,) = (text for text in current_result(store, sample.id).warnings if "not been segmented" in text)
    assert "1.png" in warning and "2.png are left out" in warning
