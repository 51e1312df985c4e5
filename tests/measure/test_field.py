import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pydantic import TypeAdapter
from skimage.measure import regionprops_table

from grainlib.images.calibration import Calibration
from grainlib.measure.field import FieldMeasurement, measure_field
from grainlib.measure.manual import Clicks
from grainlib.segment.grain_map import Doubt
from tests.measure.structures import ONE_UM, as_map, measured, periodic_voronoi, squares, voronoi, window

places = st.integers(0, 899)


def every_g(field):
    return [count.g for count in (field.whole_field, field.circle, field.heyn, field.hilliard, field.abrams)]


def somewhere(top, left):
    return window(periodic_voronoi(), top, left, 200, 240)


@given(places, places, st.integers(0, 2**32))
def test_renumbering_changes_nothing(top, left, seed):
    labels, new_ids = somewhere(top, left), np.random.default_rng(seed).choice(2**31 - 2, 901, replace=False) + 1
    field, renumbered = measured(labels, target_grains=10), measured(new_ids[labels], target_grains=10)
    assert (every_g(renumbered), renumbered.warnings) == (every_g(field), field.warnings)


@given(places, places, st.floats(0.001, 100))
def test_doubling_the_pixel_size_lowers_g_by_two(top, left, um_per_px):
    fine, coarse = (measured(somewhere(top, left), Calibration(k * um_per_px), target_grains=10) for k in (1, 2))
    assert np.subtract(every_g(fine), every_g(coarse)) == pytest.approx([2] * 5, abs=1e-9)


@given(arrays(np.int32, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(-2, 4)))
def test_any_map_gives_finite_numbers_that_survive_json(values):
    field = measure_field(as_map(values.clip(0), values == -1, values == -2), ONE_UM, target_grains=1)
    adapter = TypeAdapter(FieldMeasurement)
    assert adapter.validate_json(adapter.dump_json(field)) == field


def test_flips_turns_crops_and_resampling_leave_g_alone():
    labels = voronoi(400, 500)
    g = measured(labels).whole_field.g
    for same in (labels[::-1], labels[:, ::-1], labels.T):
        assert measured(same).whole_field.g == g
    assert measured(labels[2:, 2:]).whole_field.g == pytest.approx(g, abs=0.03)
    assert measured(labels.repeat(4, 0).repeat(4, 1), Calibration(0.25)).whole_field.g == pytest.approx(g)


def test_splitting_every_grain_in_two_adds_one():
    whole, twinned = (measured(squares(height=height)[5:205, 5:305]).whole_field.g for height in (20, 10))
    assert twinned - whole == pytest.approx(1)


def test_grain_shapes_agree_with_scikit_image():
    labels = np.where(voronoi() % 7 == 0, 0, voronoi())
    grains = measured(labels).grains
    table = regionprops_table(
        labels, properties=["label", "area", "centroid", "axis_major_length", "axis_minor_length"]
    )
    large = table["area"] > 300
    assert grains.id == tuple(table["label"])
    assert grains.area_px == pytest.approx(table["area"], abs=3)
    assert np.array(grains.row)[large] == pytest.approx(table["centroid-0"][large], abs=0.2)
    assert np.array(grains.column)[large] == pytest.approx(table["centroid-1"][large], abs=0.2)
    ratios = table["axis_major_length"][large] / table["axis_minor_length"][large]
    assert np.array(grains.aspect_ratio)[large] == pytest.approx(ratios, rel=0.03)


def test_a_full_record_survives_json():
    field = measured(voronoi(), name="γ.tif", clicks=Clicks((150, 200), 90, ((1, 2),), ((3, 4),)))
    adapter = TypeAdapter(FieldMeasurement)
    assert adapter.validate_json(adapter.dump_json(field)) == field


def test_no_scale_gives_counts_but_no_g():
    field = measured(voronoi(400, 400), None)
    assert every_g(field) == [None] * 5
    assert field.whole_field.count == measured(voronoi(400, 400)).whole_field.count
    assert field.circle.inside == 60
    assert field.warnings == ("No scale is known, so there is no G. Counts and pixel sizes are given.",)


def test_a_blank_field_has_no_g():
    field = measured(np.zeros((50, 50), np.int32))
    assert every_g(field) == [None] * 5
    assert field.warnings == ("No grains found, so there is no G.",)


def test_a_refused_field_has_no_g_until_it_is_accepted():
    grain_map = as_map(voronoi(400, 400), refusal="It looks like laths.")
    refused, accepted = (measure_field(grain_map, ONE_UM, accepted=accepted) for accepted in (False, True))
    assert (every_g(refused), refused.circle_for(10).g, refused.is_left_out) == ([None] * 5, None, True)
    assert (every_g(accepted), accepted.is_left_out) == (every_g(measured(voronoi(400, 400))), False)
    assert refused.warnings == accepted.warnings == ("It looks like laths.",)


@pytest.mark.parametrize(
    ("labels", "words", "is_left_out"),
    [
        (squares(height=5, width=5)[2:, 2:], "only 5.7 px across", True),
        (squares(height=400, width=150), "Too coarse", True),
        (squares()[10:110, 10:110], "Only 25 grains", False),
    ],
)
def test_which_doubts_leave_a_field_out(labels, words, is_left_out):
    field = measured(labels)
    assert words in field.warnings[0]
    assert field.is_left_out == is_left_out


def test_the_models_doubts_give_a_range_for_g():
    labels, doubts = squares()[10:210, 10:310], (Doubt(50, 50, -1, 0.5),) * 16
    field = measure_field(as_map(labels, doubts=doubts), ONE_UM)
    counts = np.array([150 - 8 - 1.96 * 2, 150 + 1.96 * 2])
    assert field.g_range == pytest.approx(tuple(field.whole_field.g + np.log2(counts / 150)))
    assert not any("unsure" in warning for warning in field.warnings)
    assert "unsure of many boundaries" in measure_field(as_map(labels, doubts=doubts * 9), ONE_UM).warnings[0]
    assert measured(labels).g_range is None


def test_measuring_imports_no_heavy_library():
    code = "import sys, grainlib.measure.sample, grainlib.report.output; print({'torch', 'pandas'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
