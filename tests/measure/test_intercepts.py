import math

import cv2
import numpy as np
import pytest

from grainlib.measure.field import measure_field
from grainlib.measure.grain_size import g_from_intercept
from grainlib.measure.intercepts import count_abrams, count_heyn, count_hilliard, score_tally
from grainlib.measure.layout import Layout
from tests.measure.structures import ONE_UM, as_map, measured, periodic_voronoi, squares, window


@pytest.mark.parametrize(
    ("length_um", "tally", "score", "g"),
    [
        (1000, {"crossings": 21, "tangents": 1, "triple_points": 1, "ends_on_boundaries": 1}, 24, 5.882),
        (5000, {"crossings": 69, "triple_points": 2}, 72, 4.408),
        (5000, {"crossings": 69, "triple_points": 2, "triple_score": 2}, 73, 4.448),
        (2500, {"crossings": 35}, 35, 4.327),
        (0.7 * 5000, {"crossings": 90}, 90, 6.081),
    ],
)
def test_worked_examples(length_um, tally, score, g):
    assert score_tally(**tally) == score
    assert g_from_intercept(length_um / score) == pytest.approx(g, abs=0.001)


def test_squares_along_the_axes_and_over_all_directions():
    field = measured(squares(1400, 1400)[7:1207, 7:1207])
    level, _, upright, _ = field.anisotropy.intercepts_px
    assert (level, upright) == pytest.approx((20, 20))
    assert g_from_intercept(level) == pytest.approx(8)
    assert field.abrams.mean_intercept_um == pytest.approx(15.71, rel=0.025)
    assert field.hilliard.g == pytest.approx(8.697, abs=0.07)


def test_each_event_on_a_line_has_the_standards_score():
    # The middle line runs along row 50 of these 101.
    labels = np.ones((101, 200), np.int32)
    labels[:, 30:] = 2
    labels[50:, 60:62] = 3
    labels[:51, 100:], labels[51:, 100:] = 4, 5
    pore = np.zeros(labels.shape, bool)
    pore[45:55, 10:20] = pore[45:55, 190:] = True
    heyn, _ = count_heyn(Layout.of(as_map(labels, second_phase=pore)), ONE_UM)
    assert heyn.lines[2] == pytest.approx((50.1, -0.5, 50.1, 199.5), abs=0.05)
    on_line = [(round(column, -1), score) for row, column, score in heyn.hits if row == 50.1]
    crossing, tangent, triple_point, end_at_pore = (30, 1), (60, 1), (100, 1.5), (190, 0.5)
    assert on_line[:4] == [crossing, tangent, triple_point, end_at_pore]


def test_the_patterns_have_the_standards_shape():
    field = measured(squares(400, 600))
    radii = np.array(field.abrams.circles)[:, 2]
    assert radii / radii[2] == pytest.approx([3, 2, 1], abs=0.01)
    assert field.abrams.length_px == pytest.approx(4 * math.pi * radii[0], rel=0.001)
    assert (len(field.hilliard.circles), len(field.heyn.lines)) == (1, 20)
    assert sum(score for *_, score in field.abrams.hits) == field.abrams.score


@pytest.mark.parametrize("disturbance", ["none", "exclusion", "second phase"])
def test_voronoi_intercepts_match_theory(disturbance):
    periodic, rates = periodic_voronoi(), []
    is_second_phase = np.random.default_rng(0).random(901) < 0.3 * (disturbance == "second phase")
    excluded = (np.hypot(*np.ogrid[-150:350, -150:350]) < 110) & (disturbance == "exclusion")
    for top, left in np.ndindex(5, 5):
        labels = window(periodic, 180 * top, 180 * left, 500, 500)
        layout = Layout.of(as_map(labels, is_second_phase[labels], excluded))
        counts = count_heyn(layout, ONE_UM)[0], count_hilliard(layout, ONE_UM), count_abrams(layout, ONE_UM)
        rates.append([1 / count.mean_intercept_um for count in counts])
    assert 1 / np.mean(rates, axis=0) == pytest.approx([math.pi / 4 * 30] * 3, rel=0.035)


def test_anisotropy_of_bricks():
    field = measured(squares(1300, 1300, height=20, width=60)[7:1207, 7:1207])
    level, _, upright, _ = field.anisotropy.intercepts_px
    assert (level, upright) == pytest.approx((60, 20))
    assert field.anisotropy.index == pytest.approx(3, rel=0.05)
    assert (g_from_intercept(level), g_from_intercept(upright)) == pytest.approx((4.83, 8), abs=0.01)
    assert field.warnings[-1].startswith("Elongated grains: the anisotropy index is 3.")


def test_anisotropy_finds_a_slanted_direction():
    turn, stretch = math.radians(30), np.diag([2.5, 1])
    rotation = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])
    transform = np.c_[rotation @ stretch @ rotation.T, [0, 0]]
    source = periodic_voronoi().astype(np.float32)
    labels = cv2.warpAffine(source, transform, (1500, 1500), flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_WRAP)
    anisotropy = measure_field(as_map(labels.astype(np.int32)), None).anisotropy
    assert anisotropy.index == pytest.approx(2.5, rel=0.15)
    assert anisotropy.direction_degrees == pytest.approx(30, abs=5)
