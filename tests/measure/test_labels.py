import numpy as np
import pytest

from grainlib.errors import GrainlibError
from grainlib.images.calibration import Calibration
from grainlib.images.reading import read_labels
from grainlib.measure.field import measure_field
from grainlib.measure.labels import grain_map_from_labels
from grainlib.segment.grain_map import PixelClass
from tests.measure.structures import ONE_UM, measured, squares, voronoi, with_lines


@pytest.mark.parametrize(
    ("name", "circle_g", "whole_field_g"),
    [
        ("RG5", 6.117, 6.065),
        ("RG14", 6.644, 6.684),
        ("RG17", 6.701, 6.576),
        ("RG22", 6.452, 6.397),
        ("RG23", 6.694, 6.469),
        ("RG27", 6.845, 6.696),
        ("RG31", 6.732, 6.589),
        ("RG36", 6.105, 6.031),
    ],
)
def test_the_316l_references(reference_data, name, circle_g, whole_field_g):
    grain_map = grain_map_from_labels(read_labels(reference_data / f"grains/316l-test/labels/{name}.png"))
    field = measure_field(grain_map, Calibration(1 / 2.26))
    assert (field.circle.g, field.whole_field.g) == pytest.approx((circle_g, whole_field_g), abs=0.001)
    assert field.warnings == ()


@pytest.mark.parametrize("width", [1, 2, 4])
def test_boundary_lines_belong_to_their_grains(width):
    grain_map = grain_map_from_labels(with_lines(squares(), width)[10:210, 10:310])
    assert (grain_map.classes == PixelClass.GRAIN).all()
    assert measure_field(grain_map, ONE_UM).whole_field.grains_per_mm2 == pytest.approx(2500)


@pytest.mark.parametrize("width", [0, 1, 3])
def test_deleting_every_other_label_is_flagged_and_not_a_coarser_g(width):
    labels = voronoi(600, 800)
    drawn = with_lines(labels, width)
    field = measure_field(grain_map_from_labels(drawn * (drawn % 2)), ONE_UM)
    assert field.is_left_out
    assert "Poor coverage" in field.warnings[0]
    assert field.unassigned_fraction == pytest.approx(0.5, abs=0.1)
    assert field.whole_field.g == pytest.approx(measured(labels).whole_field.g, abs=0.25)


@pytest.mark.parametrize("label", [0, 9999])
def test_one_grain_over_half_the_field_warns_of_coverage_whether_found_or_missed(label):
    labels = voronoi()
    labels[20:280, 20:250] = label
    assert any("coverage" in warning for warning in measure_field(grain_map_from_labels(labels), ONE_UM).warnings)


@pytest.mark.parametrize("ids", [(1, 5, 70_000), (3, 2**31 - 1, 2**40), (1.0, 5.0, 70_000.0)])
def test_ids_need_not_be_consecutive(ids):
    grain_map = grain_map_from_labels(np.array(ids).repeat(10)[None].repeat(10, axis=0))
    assert measure_field(grain_map, None).grains.area_px == (100, 100, 100)


def test_twins_that_share_an_id_across_a_line_are_one_grain():
    twinned = squares(height=40, width=40) * (with_lines(squares(height=20, width=40)) > 0)
    field = measure_field(grain_map_from_labels(twinned[10:370, 10:370]), ONE_UM, target_grains=45)
    assert (field.whole_field.count, field.warnings) == (81, ())


def test_a_few_ids_that_wrapped_around_are_pointed_out():
    field = measure_field(grain_map_from_labels(squares(360, 360) % 256 + 1), ONE_UM)
    assert "in separate pieces that share one id" in field.warnings[0]


def test_given_classes_decide_what_a_gap_is():
    labels, classes = with_lines(squares(100, 100)), np.ones((100, 100), np.uint8)
    classes[:, 39:41], classes[90:] = PixelClass.SECOND_PHASE, PixelClass.EXCLUDED
    grain_map = grain_map_from_labels(labels, classes)
    assert np.array_equal(grain_map.labels > 0, classes == PixelClass.GRAIN)
    assert np.array_equal(grain_map.classes, classes)


@pytest.mark.parametrize(
    ("labels", "classes", "message"),
    [
        (with_lines(squares()) > 0, None, "not a label image"),
        (np.random.default_rng(0).integers(0, 255, (200, 200)), None, "not a label image"),
        (squares(600, 600) % 256, None, "not a label image"),
        (squares(360, 360) % 256, None, "8 bits hold only 255"),
        (np.ones((9, 9, 3), int), None, "one channel"),
        (np.full((9, 9), 1.5), None, "fractions"),
        (np.full((9, 9), np.nan), None, "other values"),
        (np.full((9, 9), -1), None, "other values"),
        (np.ones((9, 9), int), np.ones((8, 9), int), "shape"),
        (np.ones((9, 9), int), np.full((9, 9), 255), "may only be"),
    ],
)
def test_what_is_not_a_label_image_is_refused(labels, classes, message):
    with pytest.raises(GrainlibError, match=message):
        grain_map_from_labels(labels, classes)
