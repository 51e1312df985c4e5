import numpy as np
import pytest

from grainlib.measure.field import measure_field
from grainlib.measure.grain_size import density_from_g, g_from_density, g_from_intercept
from grainlib.measure.manual import Clicks
from grainlib.measure.methods import Method
from grainlib.measure.sample import combine_values, g_over_planes, measure_sample
from tests.measure.structures import ONE_UM, as_map, measured, periodic_voronoi, squares, whole_field_density, window


def test_planimetric_example():
    sample = combine_values([720, 810, 655, 770, 795], Method.WHOLE_FIELD)
    estimate = sample.estimate
    assert (estimate.mean, estimate.standard_deviation, estimate.half_interval) == pytest.approx(
        (750, 63.147, 78.407), abs=0.001
    )
    assert (sample.g, sample.g_low, sample.g_high) == pytest.approx((6.597, 6.437, 6.740), abs=0.001)
    assert sample.relative_accuracy_percent == pytest.approx(10.45, abs=0.005)
    assert (estimate.fields_needed, sample.more_fields_needed) == (6, 1)
    assert sample.warnings == ("The relative accuracy is 10.5 %. About 1 more field would make it 10 %.",)


def test_intercept_example():
    sample = combine_values([41.2, 38.5, 44.0, 39.8, 42.5], Method.HEYN)
    assert (sample.estimate.standard_deviation, sample.estimate.half_interval) == pytest.approx(
        (2.167, 2.690), abs=0.001
    )
    assert (sample.g, sample.g_low, sample.g_high) == pytest.approx((5.915, 5.732, 6.110), abs=0.001)
    assert sample.relative_accuracy_percent == pytest.approx(6.53, abs=0.005)
    assert sample.warnings == ()


def test_g_is_never_averaged_and_a_wide_interval_is_open():
    planimetric = combine_values([density_from_g(5), density_from_g(9)], Method.WHOLE_FIELD)
    intercept = combine_values([320 / 2**2.5, 320 / 2**4.5], Method.ABRAMS)
    assert (planimetric.g, intercept.g) == pytest.approx((8.087, 6.356), abs=0.001)
    assert (planimetric.g_low, intercept.g_high) == (None, None)
    assert planimetric.g_high > planimetric.g > intercept.g > intercept.g_low
    assert "one end of the interval is open" in planimetric.warnings[1]


def test_three_principal_planes_or_directions():
    assert g_over_planes([g_from_intercept(um) for um in (60, 30, 20)]) == pytest.approx(6.553, abs=0.001)
    assert g_over_planes([g_from_density(count) for count in (400, 1600, 800)]) == pytest.approx(6.690, abs=0.001)


def test_one_field_has_no_interval():
    sample = combine_values([750], Method.CIRCLE)
    assert sample.g == pytest.approx(6.597, abs=0.001)
    assert (sample.g_low, sample.g_high, sample.relative_accuracy_percent, sample.more_fields_needed) == (None,) * 4


def test_fields_weigh_the_same_whatever_their_area():
    small, large = squares()[10:210, 10:210], squares(900, 900, 40, 40)[20:820, 20:820]
    assert measure_sample([measured(small), measured(large)]).estimate.mean == pytest.approx((2500 + 625) / 2)


@pytest.mark.parametrize("method", [method for method in Method if method is not Method.MANUAL])
def test_each_method_uses_its_own_count(method):
    field = measured(window(periodic_voronoi(), 0, 0, 400, 400))
    assert measure_sample([field], method).g == pytest.approx(getattr(field, method).g)
    assert measure_sample([field], Method.CIRCLE, target_grains=20).g == field.circle_for(20).g


def test_a_flagged_field_waits_for_a_person():
    good, tiny = measured(squares()[10:210, 10:210]), squares(height=5, width=5)[2:202, 2:202]
    waiting = measure_sample([good, measured(tiny, name="b.tif"), measured(squares(), None, name="c.tif")])
    assert waiting.field_g == (good.whole_field.g, None, None)
    assert waiting.warnings[:2] == (
        "Left out as flagged, until accepted: b.tif.",
        "Left out for want of a scale: c.tif.",
    )
    accepted = measure_sample([good, measured(tiny, name="b.tif", accepted=True)])
    assert accepted.estimate.values == pytest.approx((2500, 40_000))
    assert "Flagged, but accepted by a person: b.tif." in accepted.warnings


def test_without_a_usable_field_there_is_no_g():
    for fields in ([], [measured(np.zeros((9, 9), np.int32))]):
        sample = measure_sample(fields)
        assert (sample.g, sample.fields_used) == (None, 0)
        assert sample.warnings[0] == "No field can be counted, so the sample has no G."


def test_a_manual_count_stands_in_where_the_model_failed():
    clicks = Clicks((500, 500), (0.5e6 / np.pi) ** 0.5, ((0, 0),) * 44, ((0, 0),) * 25)
    failed = measure_field(as_map(squares(), refusal="No grains."), ONE_UM, name="a.tif", clicks=clicks)
    checked = measured(squares(), clicks=clicks)
    assert measure_sample([failed]).g == pytest.approx(3.866, abs=0.001)
    assert "Counted by hand in place of the model: a.tif." in measure_sample([failed]).warnings
    assert measure_sample([checked]).g == checked.whole_field.g
    assert measure_sample([checked], Method.MANUAL).g == pytest.approx(3.866, abs=0.001)
    assert measure_sample([failed], Method.HEYN).g is None


def test_the_interval_covers_the_truth_95_times_in_100():
    periodic, random = periodic_voronoi(), np.random.default_rng(0)
    corners = 45 * (np.indices((20, 20)).reshape(2, -1).T + random.random((400, 2)))
    densities = [whole_field_density(as_map(window(periodic, int(r), int(c), 240, 240))) for r, c in corners]
    samples = [combine_values(fields.tolist(), Method.WHOLE_FIELD) for fields in random.choice(densities, (3000, 5))]
    truth = g_from_density(1e6 / 900)
    assert 0.93 <= np.mean([sample.g_low <= truth <= sample.g_high for sample in samples]) <= 0.97
