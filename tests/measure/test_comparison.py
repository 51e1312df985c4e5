import numpy as np
import pytest
from scipy import stats

from grainlib.measure.comparison import Conformity, Readings, difference, judge, trend
from grainlib.measure.disagreement import differing_pixels, unmatched_grains
from grainlib.measure.methods import Method
from grainlib.segment.phase_map import PhaseMap
from tests.measure.structures import squares


def test_a_difference_has_welchs_interval():
    first, second = [18, 22, 20, 25, 15], [27, 24, 26]
    change = difference(Readings(first), Readings(second))
    assert change.ends == pytest.approx(tuple(stats.ttest_ind(second, first, equal_var=False).confidence_interval()))
    assert change.is_clear


def test_the_same_fields_are_compared_in_pairs():
    first, second = [18, 22, 20, 25, 15], [19, 23.2, 20.9, 26, 16.1]
    change = difference(Readings(first), Readings(second), same_fields=True)
    assert change.ends == pytest.approx(tuple(stats.ttest_rel(second, first).confidence_interval()))
    assert change.is_clear
    assert not difference(Readings(first), Readings(second)).is_clear


@pytest.mark.parametrize(("method", "true_change"), [(Method.WHOLE_FIELD, 1), (Method.HEYN, -2)])
def test_the_interval_of_a_difference_in_g_covers_the_truth(method, true_change):
    draws = np.random.default_rng(0).normal(1, 0.12, (1500, 2, 5)) * [[100], [200]]
    ends = np.array([difference(Readings(a, method), Readings(b, method)).ends for a, b in draws])
    assert 0.93 <= np.mean((ends[:, 0] <= true_change) & (true_change <= ends[:, 1])) <= 0.97


def test_one_field_gives_a_difference_but_no_interval():
    change = difference(Readings([500], Method.CIRCLE), Readings([900, 1100], Method.CIRCLE))
    assert (change.value, change.ends, change.is_clear) == (pytest.approx(1), None, False)


def test_trend():
    x, y = [900, 950, 1000, 1050, 1100], [8.4, 8.0, 7.3, 6.9, 6.2]
    fit, slope = stats.linregress(x, y), trend(x, y)
    assert (slope.value, slope.half_interval) == pytest.approx((fit.slope, 3.1824 * fit.stderr), rel=1e-4)
    assert trend(x[:2], y[:2]).ends is None
    assert trend([900, 900], y[:2]) is None


@pytest.mark.parametrize(
    ("interval", "limits", "verdict"),
    [
        ((6.2, 6.8), (6, 7), Conformity.PASS),
        ((6.2, 6.8), (6, None), Conformity.PASS),
        ((6.2, 6.8), (None, 6), Conformity.FAIL),
        ((6.2, 6.8), (6.5, 9), Conformity.TOO_CLOSE),
        ((6.2, 6.997), (7, 9), Conformity.TOO_CLOSE),
        ((None, 6.8), (7, 9), Conformity.FAIL),
        ((None, 6.8), (5, 9), Conformity.TOO_CLOSE),
        ((None, None), (5, 9), Conformity.TOO_CLOSE),
        ((-0.5, -0.2), (0, 9), Conformity.FAIL),
    ],
)
def test_conformity(interval, limits, verdict):
    assert judge(*interval, *limits) == verdict


def test_unmatched_grains():
    first = squares(60, 60)
    second = np.where(first <= 3, 1, first) + 1000
    second[first == 6] = 0
    assert [ids.tolist() for ids in unmatched_grains(first, second)] == [[1, 2, 3, 6], [1001]]


def test_phases_are_matched_by_name_or_else_as_matrix_against_the_rest():
    first = PhaseMap(np.array([[0, 1, 2, 2, 1]], np.uint8), ("matrix", "a", "b"), np.array([[0, 0, 0, 0, 1]], bool))
    classes = np.array([[0, 2, 1, 2, 0]], np.uint8)
    assert differing_pixels(first, PhaseMap(classes, ("base", "b", "a"))).tolist() == [[0, 0, 0, 1, 0]]
    assert not differing_pixels(first, PhaseMap(classes, ("base", "x", "y"))).any()
