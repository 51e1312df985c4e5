import pytest

from grainlib.errors import GrainlibError
from grainlib.lab import bin, fields, microscopes, results, samples, settings
from grainlib.lab.access import recent_changes
from grainlib.lab.numbers import GrainMethod
from grainlib.measure.methods import Method
from grainlib.store.history import Search, search_samples
from grainlib.store.records import Limit
from tests.lab.fixtures import add_sample, add_segmented_field, etched, on_both_databases, squares


@on_both_databases
def test_details_stay_as_typed_and_each_change_is_logged(store, admin):
    details = {"alloy": "<b>x</b>", "lot": "007", "tags": {'"°C"': "1050"}, "limits": (Limit("G", 5.0, None),)}
    sample = add_sample(store, admin, "=1+1", **details)
    assert {name: getattr(sample, name) for name in details} == details
    assert add_sample(store, admin, " =1+1 ") == sample
    assert samples.update_sample(store, admin, sample.id, lot="008").alloy == "<b>x</b>"
    (logged,) = recent_changes(store)
    assert (logged.change, logged.created_by) == ("Sample =1+1: lot from “007” to “008”", admin.name)


def test_the_log_reads_as_plain_text(store, admin):
    sample = add_sample(store, admin, limits=[Limit("G", 5.0)])
    limits, tags = [Limit("G", 5.0, 7.5), Limit("pores", None, 2.0)], {"anneal": "950 °C", "rush": ""}
    samples.update_sample(store, admin, sample.id, tags=tags, limits=limits)
    results.set_grain_method(store, admin, sample.id, GrainMethod(Method.CIRCLE, 50))
    assert [each.change for each in recent_changes(store)] == [
        "Sample Bar 1: grain method from “Planimetric, whole field” to “Planimetric, Jeffries circle of 50”",
        "Sample Bar 1: tags from none to “anneal = 950 °C, rush”; "
        "limits from “G at least 5” to “G 5 to 7.5, pores at most 2 %”",
    ]


def test_a_renamed_dataset_is_found_by_its_new_name(store, admin):
    sample = add_sample(store, admin)
    samples.update_dataset(store, admin, sample.dataset_id, "Weld study", "")
    assert [search_samples(store, Search(text)).total for text in ("weld", "heat")] == [1, 0]


def test_a_datasets_new_name_goes_on_its_drafts_and_leaves_approved_results(store, admin):
    signed, draft = add_sample(store, admin, "Signed"), add_sample(store, admin, "Draft")
    for sample in (signed, draft):
        add_segmented_field(store, admin, sample)
        results.current_result(store, sample.id)
    approved = results.approve(store, admin, results.current_result(store, signed.id).id)
    samples.update_dataset(store, admin, signed.dataset_id, "Heat 24", "")
    assert results.current_result(store, signed.id) == approved
    assert results.current_result(store, draft.id).dataset_name == "Heat 24"


@on_both_databases
def test_the_bin_and_the_log_say_whose_field_was_deleted(store, admin):
    for name in ("Bar 1", "Bar 2"):
        revision = add_segmented_field(store, admin, add_sample(store, admin, name))
        bin.move_to_bin(store, admin, fields.get_field(store, revision.field_id))
    assert [item.held_by for item in bin.list_bin(store)] == ["Bar 2", "Bar 1"]
    assert recent_changes(store)[0].change == "Deleted the field field 1.png of Bar 2"


def test_samples_that_cannot_be(store, admin):
    first, _ = add_sample(store, admin, "A"), add_sample(store, admin, "B")
    with pytest.raises(GrainlibError, match="already has a sample called B"):
        samples.update_sample(store, admin, first.id, name="B")
    with pytest.raises(GrainlibError, match="needs a name"):
        add_sample(store, admin, " ")
    with pytest.raises(GrainlibError, match="limits of G cannot run from 8 to 5"):
        samples.update_sample(store, admin, first.id, limits=[Limit("G", 8, 5)])


@on_both_databases
def test_the_bin_gives_back_what_was_deleted_unless_its_name_is_taken(store, admin):
    sample = add_sample(store, admin)
    bin.move_to_bin(store, admin, sample)
    (item,) = bin.list_bin(store)
    assert (item.what, item.name, item.binned_by) == ("sample", "Bar 1", admin.name)
    namesake = add_sample(store, admin)
    with pytest.raises(GrainlibError, match="taken this name"):
        bin.restore(store, admin, item)
    samples.update_sample(store, admin, namesake.id, name="Bar 2")
    bin.restore(store, admin, item)
    assert sample in samples.list_samples(store, sample.dataset_id)
    assert bin.list_bin(store) == []


def test_nothing_is_added_to_restored_to_or_approved_in_a_dataset_in_the_bin(store, admin):
    sample = add_sample(store, admin)
    add_segmented_field(store, admin, sample)
    result = results.current_result(store, sample.id)
    bin.move_to_bin(store, admin, samples.get_dataset(store, sample.dataset_id))
    with pytest.raises(GrainlibError, match="dataset is in the bin"):
        fields.add_field(store, admin, sample.id, etched(squares(), 1), "late.png")
    with pytest.raises(GrainlibError, match="dataset is in the bin"):
        results.approve(store, admin, result.id)
    bin.move_to_bin(store, admin, sample)
    with pytest.raises(GrainlibError, match="dataset is in the bin"):
        bin.restore(store, admin, sample)
    assert [item.what for item in bin.list_bin(store)] == ["sample", "dataset"]


@on_both_databases
def test_recalibrating_a_microscope_replaces_it(store, admin):
    for um_per_px in (0.44, 0.4425):
        microscopes.save_microscope(store, admin, "Upright", "20×", um_per_px, 1600, 1200)
    assert [each.um_per_px for each in microscopes.list_microscopes(store)] == [0.4425]


def test_the_labs_name_and_logo_are_set_apart(store, admin):
    settings.set_lab_logo(store, admin, etched(squares()))
    settings.set_lab_name(store, admin, "Werkstoffprüfung")
    with pytest.raises(GrainlibError, match="The logo is not a TIFF"):
        settings.set_lab_logo(store, admin, b"<svg/>")
    assert (settings.lab_settings(store).name, settings.lab_logo(store)) == ("Werkstoffprüfung", etched(squares()))
