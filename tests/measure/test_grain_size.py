import math

import pytest

from grainlib.measure.grain_size import (
    density_from_g,
    format_g,
    g_from_areas,
    g_from_density,
    g_from_intercept,
    iso_index,
)


@pytest.mark.parametrize(
    ("g", "grains_per_mm2", "area_um2", "intercept_um"),
    [
        (-1, 3.875, 258064, 452.5),
        (0, 7.75, 129032, 320.0),
        (1, 15.50, 64516, 226.3),
        (3, 62.00, 16129, 113.1),
        (5, 248.00, 4032, 56.57),
        (6.5, 701.45, 1426, 33.64),
        (7, 992.00, 1008, 28.28),
        (8, 1984.00, 504, 20.0),
        (10, 7936.02, 126, 10.0),
        (12, 31744.06, 31.5, 5.0),
        (14, 126976.25, 7.875, 2.5),
    ],
)
def test_the_standards_table(g, grains_per_mm2, area_um2, intercept_um):
    assert g_from_density(grains_per_mm2) == pytest.approx(g, abs=0.002)
    assert density_from_g(g) == pytest.approx(grains_per_mm2, rel=1e-4)
    assert g_from_areas(area_um2) == pytest.approx(g, abs=0.002)
    assert g_from_intercept(intercept_um) == pytest.approx(g, abs=0.002)


def test_the_printed_formulas_agree():
    assert g_from_density(752.7) == pytest.approx(3.321928 * math.log10(752.7) - 2.954, abs=0.001)
    assert g_from_density(752.7) == pytest.approx(6.602, abs=0.001)
    assert g_from_intercept(41.2) == pytest.approx(-6.643856 * math.log10(0.0412) - 3.288, abs=0.001)


def test_iso_index():
    assert iso_index(g_from_density(1984)) == pytest.approx(7.954, abs=0.001)


@pytest.mark.parametrize(
    ("g", "text"), [(g_from_density(3.875), "-1.0 (00)"), (-0.01, "0.0"), (6.64, "6.6"), (None, "–")]
)
def test_format(g, text):
    assert format_g(g) == text
