import runpy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grainlib.images.reading import read_labels
from grainlib.learn.metrics import boundary_f1, grain_scores, mean_scores, phase_scores
from tests.conftest import unavailable


def squares(side_px=20, across=5):
    ids = np.arange(1, across**2 + 1, dtype=np.int32).reshape(across, across)
    return ids.repeat(side_px, 0).repeat(side_px, 1)


@pytest.fixture(scope="module")
def referee(reference_data):
    script = reference_data.parent / "tools" / "score.py"
    if not script.exists():
        unavailable("the independent scorer is not beside the reference data")
    return runpy.run_path(str(script))


def test_one_merge_is_two_misses_and_one_false_grain():
    true = squares()
    scores = grain_scores(true, np.where(true == 13, 12, true))
    assert scores["ap50"] == pytest.approx(23 / 26)
    assert scores["count_error"] == -1
    assert scores["g_bias"] == pytest.approx(np.log2(15 / 16))


@given(st.integers(0, 1000))
def test_renumbering_and_boundary_width_change_nothing(seed):
    true = squares()
    found = np.random.default_rng(seed).choice(10**9, 26, replace=False).astype(np.int32)[true] + 1
    found[19::20][:-1] = found[20::20] = 0
    scores = grain_scores(true, found)
    assert (scores["map"], scores["boundary_f1"], scores["g_error"]) == (1, 1, 0)
    assert scores["unlabelled"] == pytest.approx(0.08)


def test_finding_nothing_scores_zero_and_has_no_g_error():
    scores = grain_scores(squares(), 0 * squares())
    assert (scores["ap50"], scores["boundary_f1"], scores["unlabelled"]) == (0, 0, 1)
    assert "g_error" not in scores
    assert mean_scores([scores, {"ap50": 1, "g_error": 0.2}])["g_error"] == 0.2


def test_unknown_pixels_are_not_scored():
    true = squares()
    assert grain_scores(true, np.minimum(true, 21), known=true <= 20)["ap50"] == 1


@pytest.mark.parametrize(("shift_px", "f1"), [(3, 1), (4, 0)])
def test_boundaries_match_within_three_pixels(shift_px, f1):
    columns = np.tile(np.arange(40), (20, 1))
    assert boundary_f1(1 + (columns >= 20), 1 + (columns >= 20 + shift_px)) == f1


def test_phase_scores_of_a_worked_example():
    scores = phase_scores([(np.array([0, 0, 1, 1, 2, 2]), np.array([0, 1, 1, 1, 2, 1]))])
    expected = {"iou_0": 0.5, "iou_1": 0.5, "iou_2": 0.5, "miou": 0.5, "binary_miou": 0.65}
    assert scores == pytest.approx(expected | {"fraction_error_points": 100 / 6})


def test_grain_scores_agree_with_the_independent_scorer(reference_data, referee):
    true, found = (read_labels(path) for path in sorted((reference_data / "grains/iron-test/labels").iterdir())[:2])
    expected = referee["score_grains"]({"field": (true.astype(np.int64), found.astype(np.int64))}, None)
    scores = grain_scores(true, found)
    assert {key: scores[key] for key in expected} == pytest.approx(expected, abs=1e-3)
    assert 0.2 < scores["map"] < 1


def test_a_speck_on_the_frame_cuts_its_grain_as_in_the_independent_scorer(referee):
    found = squares()
    found[0, 30] = 13
    expected = referee["score_grains"]({"field": (squares().astype(np.int64), found.astype(np.int64))}, None)
    assert grain_scores(squares(), found)["g_bias"] == pytest.approx(expected["g_bias"])


def test_phase_scores_agree_with_the_independent_scorer(reference_data, referee):
    labels = [read_labels(path) for path in sorted((reference_data / "phases/super-train/labels").iterdir())[:3]]
    pairs = [(true, np.roll(true, 2 + index, axis=0)) for index, true in enumerate(labels)]
    assert phase_scores(pairs) == pytest.approx(referee["score_phases"](dict(enumerate(pairs))))
