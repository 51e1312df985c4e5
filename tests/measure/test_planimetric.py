import math

import cv2
import numpy as np
import pytest

from grainlib.images.calibration import Calibration
from grainlib.measure.field import measure_field
from grainlib.measure.planimetric import density
from tests.measure.structures import (
    ONE_UM,
    as_map,
    measured,
    periodic_voronoi,
    squares,
    voronoi,
    whole_field_density,
    window,
)


@pytest.mark.parametrize(
    ("count", "area_px", "um_per_px", "grains_per_mm2", "g"),
    [
        (44 + 25 / 2, 0.5e6, 1, 113.0, 3.866),
        (60 + 32 / 2, math.pi * 400**2, 1 / 2.26, 772.25, 6.639),
        (60 + 28 / 2 + 4 / 4, 400 * 300, 1, 625, 6.334),
    ],
)
def test_worked_examples(count, area_px, um_per_px, grains_per_mm2, g):
    found = density(count, area_px, 0, Calibration(um_per_px))
    assert found.grains_per_mm2 == pytest.approx(grains_per_mm2, abs=0.01)
    assert found.g == pytest.approx(g, abs=0.001)
    assert found.multiplier_per_mm2 * count == pytest.approx(found.grains_per_mm2)


def test_matrix_fraction_example():
    found = density(75, 80_000, 20_000, ONE_UM)
    assert (found.grains_per_mm2, found.matrix_fraction) == pytest.approx((937.5, 0.8))
    assert (found.g, found.g_uncorrected) == pytest.approx((6.918, 6.597), abs=0.001)


@pytest.mark.parametrize(("percent", "correction"), [(2, 0.03), (5, 0.07), (10, 0.15), (20, 0.32), (40, 0.74)])
def test_size_of_the_matrix_correction(percent, correction):
    found = density(75, 100 - percent, percent, ONE_UM)
    assert found.g - found.g_uncorrected == pytest.approx(correction, abs=0.005)


def test_squares_count_exactly():
    count = measured(squares()[10:210, 10:310]).whole_field
    assert (count.inside, count.edge, count.corner, count.count) == (126, 46, 4, 150)
    assert count.grains_per_mm2 == pytest.approx(2500, abs=1e-9)
    assert count.g == pytest.approx(8.334, abs=0.001)
    assert measured(squares()[:200, :300]).whole_field.grains_per_mm2 == pytest.approx(2100)


def test_a_hole_in_the_field_takes_out_the_grains_that_it_hides():
    hole = np.zeros((300, 300), bool)
    hole[100:200, 60:160] = True
    count = measure_field(as_map(squares()[10:310, 10:310], excluded=hole), ONE_UM).whole_field
    assert count.count == 225 - 25
    assert count.grains_per_mm2 == pytest.approx(2500, rel=0.003)


def test_a_data_bar_changes_nothing():
    labels, bar = voronoi(370, 400), np.zeros((370, 400), bool)
    bar[300:] = True
    with_bar, without = measure_field(as_map(labels, excluded=bar), ONE_UM), measured(labels[:300])
    assert (with_bar.whole_field, with_bar.circle, with_bar.heyn) == (without.whole_field, without.circle, without.heyn)
    assert with_bar.excluded_fraction == pytest.approx(70 / 370)


def test_pores_at_junctions_cut_no_grains_and_leave_the_test_area():
    row, column = np.ogrid[10:210, 10:310]
    pores = ((row + 3) % 20 < 6) & ((column + 3) % 20 < 6)
    field = measure_field(as_map(squares()[10:210, 10:310], second_phase=pores), ONE_UM)
    assert (field.whole_field.count, field.whole_field.matrix_fraction) == pytest.approx((150, 0.91))
    assert field.whole_field.grains_per_mm2 == pytest.approx(2500 / 0.91)
    assert field.whole_field.g_uncorrected == pytest.approx(8.334, abs=0.001)
    assert "cover 9.0 %" in field.warnings[-1]


ROWS, COLUMNS = 360, 450
ROW, COLUMN = np.ogrid[:ROWS, :COLUMNS]


def blobs(smoothing_px, share):
    noise = cv2.GaussianBlur(np.random.default_rng(1).standard_normal((ROWS, COLUMNS)), (0, 0), smoothing_px)
    return noise > np.quantile(noise, 1 - share)


EXCLUSIONS = {
    "none": None,
    "scale bar": (ROW > 300) & (ROW < 335) & (COLUMN > 270) & (COLUMN < 420),
    "mount": np.hypot(ROW - 180, COLUMN - 225) > 175,
    "wedge": ROW + COLUMN < 300,
    "scratches": (ROW + 2 * COLUMN) % 210 < 8,
    "blobs": blobs(25, 0.3),
}


def with_second_phase(kind):
    labels, random = periodic_voronoi(), np.random.default_rng(2)
    if kind == "islands":
        return labels * (random.random(labels.max() + 1) > 0.3)[labels]
    pores = np.zeros(labels.shape, np.uint8)
    for centre in random.integers(0, 900, (900 * (kind == "pores"), 2)):
        cv2.circle(pores, centre.tolist(), 3, 1, cv2.FILLED)
    return labels * (pores == 0)


@pytest.mark.parametrize(
    ("second_phase", "exclusion"),
    [("none", name) for name in EXCLUSIONS]
    + [(kind, name) for kind in ("islands", "pores") for name in ("none", "mount")],
)
def test_the_count_is_unbiased(second_phase, exclusion):
    periodic, random = with_second_phase(second_phase), np.random.default_rng(3)
    truth = 1e6 * len(np.unique(periodic[periodic > 0])) / np.count_nonzero(periodic)
    densities = []
    # One window in each cell of a grid over the period: few placements then sample it evenly.
    for top, left in 75 * (np.indices((12, 12)).reshape(2, -1).T + random.random((144, 2))):
        labels = window(periodic, int(top), int(left), ROWS, COLUMNS)
        densities.append(whole_field_density(as_map(labels, labels == 0, EXCLUSIONS[exclusion])))
    assert np.mean(densities) == pytest.approx(truth, rel=0.01)
