import numpy as np
import pytest

from grainlib.images.calibration import Calibration
from grainlib.measure.distribution import size_histogram
from tests.measure.structures import measured, periodic_voronoi, squares, window


@pytest.mark.parametrize(("side_px", "qualifies"), [(16, True), (32, False)])
def test_largest_grain_in_a_g7_and_a_g5_matrix(side_px, qualifies):
    labels = squares(500, 500, side_px, side_px)[8:, 8:]
    labels[120:170, 120:220] = 99_999
    field = measured(labels, Calibration(2))
    assert (field.largest_grain.id, field.largest_grain.is_outlier) == (99_999, qualifies)
    assert field.largest_grain.g == pytest.approx(2.690, abs=0.001)
    assert any("as large as G 2.7 (ASTM E930)" in warning for warning in field.warnings) == qualifies
    assert field.duplex is None


def strips(widths_px):
    return np.tile(np.repeat(np.arange(1, len(widths_px) + 1, dtype=np.int32), widths_px), (3, 1))


@pytest.mark.parametrize(
    ("coarsest_px", "qualifies"),
    [([50, 70, 90, 110], False), ([50, 110], True), ([50, 110, 120], True), ([50, 80, 130, 230, 400], True)],
    ids=["a tail", "one apart", "two apart", "far out"],
)
def test_the_tail_of_one_population_is_no_outlier(coarsest_px, qualifies):
    labels = np.pad(strips([10] * 1000 + coarsest_px), 1)
    assert measured(labels).largest_grain.is_outlier == qualifies


def test_one_outlier_may_cover_more_of_its_field_than_of_a_specimen():
    labels = squares(240, 240)[10:-10, 10:-10]
    labels[110:170, 110:190] = 99_999
    assert any("ASTM E930" in warning for warning in measured(labels).warnings)


def test_two_sizes_are_suspected_to_be_duplex():
    labels = np.hstack([squares(480, 240, 10, 10), squares(480, 240, 60, 60) + 10_000])
    duplex = measured(labels).duplex
    assert (duplex.coarse_area_fraction, duplex.coarse_g, duplex.fine_g) == pytest.approx((0.5, 5.16, 10.33), abs=0.01)


def test_one_population_raises_no_flag():
    for top, left in np.ndindex(3, 3):
        field = measured(window(periodic_voronoi(), 300 * top, 300 * left, 400, 400))
        assert field.warnings == ()


def test_histogram_by_number_and_by_area():
    histogram = size_histogram([np.full(8, 504.0), np.array([4032.0])], class_width_g=1)
    assert histogram.g == (5, 6, 7, 8)
    assert histogram.grains == (1, 0, 0, 8)
    assert histogram.area_percent == (50, 0, 0, 50)
