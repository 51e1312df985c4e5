from dataclasses import replace

import pytest

from grainlib.lab import comparisons, results, revisions
from grainlib.lab.numbers import GrainMethod
from grainlib.measure.comparison import Conformity
from grainlib.measure.methods import Method
from grainlib.store.records import Limit
from tests.lab.fixtures import DRAWN, add_sample, add_segmented_field, squares


def result_of(store, user, name, scales, **details):
    sample = add_sample(store, user, name, **details)
    for seed, um_per_px in enumerate(scales):
        add_segmented_field(store, user, sample, seed=seed, um_per_px=um_per_px)
    return results.current_result(store, sample.id)


def test_two_samples(store, admin):
    coarse = result_of(store, admin, "A", [2, 2.02, 1.98], alloy="304L", limits=[Limit("G", 7)])
    fine = result_of(store, admin, "B", [1, 1.01, 0.99], tags={"forged": ""})
    first, second = entries = comparisons.compared([coarse, fine], "G")
    change, is_paired = comparisons.difference_between(store, first, second)
    assert (change.value, change.is_clear, is_paired) == (pytest.approx(2), True, False)
    assert (first.conformity(), second.conformity(), second.conformity(Limit("G", 7))) == (
        Conformity.FAIL,
        None,
        Conformity.PASS,
    )
    assert [comparisons.group_of(result, "Alloy") for result in (coarse, fine)] == ["304L", "Not given"]
    assert [comparisons.group_of(result, "Tag: forged") for result in (coarse, fine)] == ["Not given", "forged"]
    assert comparisons.unlike_warnings(entries) == []
    # From N_A 625 and 2500: the mean of their G would be 7.334.
    assert comparisons.group_mean(store, entries).value == pytest.approx(7.656, abs=0.001)


def test_two_runs_on_one_sample_are_paired_named_apart_and_counted_once(store, admin):
    before = result_of(store, admin, "A", [1, 1.5, 2])
    for revision in revisions.current_revisions(store, before.sample_id).values():
        revisions.import_map(store, admin, revision, squares(10), replace(DRAWN, name="other"), "Imported")
    entries = comparisons.compared([before, results.current_result(store, before.sample_id)], "G")
    change, is_paired = comparisons.difference_between(store, *entries)
    assert (change.ends, is_paired) == (pytest.approx((2, 2)), True)
    assert [entry.name for entry in entries] == ["A · drawn", "A · other"]
    assert "different models or recipes (drawn; other)" in comparisons.unlike_warnings(entries)[0]
    assert comparisons.group_mean(store, entries).value == entries[1].value


def test_one_name_with_other_weights_is_said(store, admin):
    before = result_of(store, admin, "A", [1])
    (revision,) = revisions.current_revisions(store, before.sample_id).values()
    revisions.import_map(store, admin, revision, squares(), replace(DRAWN, weights_sha256="ab"), "Imported")
    entries = comparisons.compared([before, results.current_result(store, before.sample_id)], "G")
    assert "weights or settings differ" in comparisons.pair_warnings(store, *entries)[0]
    assert comparisons.pair_warnings(store, entries[0], entries[0]) == []


def test_different_methods_are_said_and_not_averaged(store, admin):
    first, second = result_of(store, admin, "A", [1]), result_of(store, admin, "B", [1])
    results.set_grain_method(store, admin, second.sample_id, GrainMethod(Method.ABRAMS))
    entries = comparisons.compared([first, results.current_result(store, second.sample_id)], "G")
    assert "different methods (Intercept, Abrams three circles; Planimetric" in comparisons.unlike_warnings(entries)[0]
    assert comparisons.group_mean(store, entries) is None


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("950", (950, "")),
        (" 1050 °C ", (1050, "°C")),
        ("0,5h", (0.5, "h")),
        ("0,125", (0.125, "")),
        ("−196", (-196, "")),
        ("1e-3", (0.001, "")),
        ("1,050", None),
        ("1 050", None),
        ("900-950", None),
        ("nan", None),
        ("", None),
    ],
)
def test_numbers_in_tags(text, number):
    assert comparisons.tag_number(text) == number
