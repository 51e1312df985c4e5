import numpy as np
import pytest

from grainlib.errors import GrainlibError
from grainlib.measure.field import count_in_circle, measure_field
from tests.measure.structures import ONE_UM, as_map, measured, squares, voronoi


def test_fixed_circle_on_squares():
    count = count_in_circle(as_map(squares()), ONE_UM, (200, 200), 150)
    assert (count.inside, count.intercepted) == (148, 60)
    assert count.grains_per_mm2 == pytest.approx(2518.2, abs=0.05)
    assert count.g == pytest.approx(8.344, abs=0.001)


def test_a_fixed_circle_must_fit():
    with pytest.raises(GrainlibError, match="does not fit"):
        count_in_circle(as_map(squares()), ONE_UM, (200, 200), 220)


def test_every_target_agrees_with_counting_pixels():
    labels = voronoi()
    field, distance = measured(labels), np.hypot(*(np.indices(labels.shape) - [[[150]], [[200]]]))
    for target in (1, 10, 33, field.sweep.largest_target):
        count = field.circle_for(target)
        within, beyond = set(labels[distance <= count.radius_px + 1e-5]), set(labels[distance > count.radius_px + 1e-5])
        assert (count.inside, count.intercepted) == (len(within - beyond), len(within & beyond))
        assert len(within - set(labels[distance > count.radius_px - 1e-4])) < target
        assert field.g_by_target()[target - 1] == count.g


def test_a_target_that_no_circle_holds_gives_no_number():
    field = measured(voronoi(), target_grains=500)
    assert (field.circle.g, field.circle.radius_px, field.circle.inside) == (None, None, None)
    assert (
        f"holds 500 whole grains, so there is no circle count. The largest holds {field.sweep.largest_target}."
        in (field.warnings[0])
    )
    assert field.whole_field.g is not None


def test_a_stray_pixel_leaves_an_inner_grain_whole():
    labels = voronoi(400, 400)
    strayed = labels.copy()
    strayed[0, 50] = strayed[390, 390] = labels[200, 200]
    clean, field = measured(labels), measured(strayed)
    assert field.circle == clean.circle
    assert field.whole_field == clean.whole_field


def test_the_circle_keeps_clear_of_exclusions():
    row, column = np.ogrid[:400, :700]
    excluded = np.hypot(row - 200, column - 380) < 30
    field = measure_field(as_map(voronoi(400, 700), excluded=excluded), ONE_UM)
    distance = np.hypot(row - field.sweep.centre_row, column - field.sweep.centre_column)
    assert distance[excluded].min() > field.sweep.largest_radius_px > 165
    assert field.circle.inside >= 60


def test_second_phase_leaves_the_circles_area():
    row, column = np.ogrid[:400, :400]
    field = measure_field(as_map(squares(), second_phase=(row % 20 < 10) & (column % 20 < 8)), ONE_UM)
    assert field.circle.matrix_fraction == pytest.approx(0.8, abs=0.005)
    assert field.circle.g - field.circle.g_uncorrected == pytest.approx(0.32, abs=0.01)
