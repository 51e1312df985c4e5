from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest

from grainlib.errors import GrainlibError
from grainlib.images.calibration import Calibration
from grainlib.images.micrograph import Micrograph
from grainlib.learn.evaluation import Protocol, error_picture, evaluate_grains, evaluate_phases
from grainlib.learn.outcome import Outcome
from grainlib.learn.segmenters import saved_grains, saved_phases
from grainlib.learn.sets import LabelledField, read_set
from grainlib.report.label_images import labels_tiff
from grainlib.segment.grain_map import GrainMap
from grainlib.segment.phase_map import PhaseMap
from tests.learn.test_metrics import referee, squares  # noqa: F401


def grid_field(calibration=None):
    return LabelledField(Micrograph(np.zeros((240, 240), np.uint8), "grid.png", calibration), squares(20, 12))


def finding(labels, **more):
    return lambda *_: GrainMap(labels, (labels > 0).astype(np.uint8), **more)


@pytest.mark.parametrize(("own_circle", "inside_bias"), [(False, (200, 260)), (True, (-4, 4))])
def test_grains_of_half_the_width_are_two_g_out_in_either_circle(own_circle, inside_bias):
    found = evaluate_grains([grid_field(Calibration(1))], finding(squares(10, 24)), Protocol(own_circle=own_circle))
    assert found.scores["circle_g_bias"] == pytest.approx(2, abs=0.1)
    assert found.scores["n_a_mape"] == pytest.approx(300, abs=25)
    assert found.scores["circle_g_mape"] == pytest.approx(100 * 2 / 8.33, abs=1.5)
    assert inside_bias[0] <= found.scores["n_inside_bias"] <= inside_bias[1]
    assert [target for target, _ in found.by_target] == list(range(10, 81, 10))


def test_without_a_scale_only_the_percentage_of_g_is_missing():
    scores = evaluate_grains([grid_field()], finding(squares(20, 12))).scores
    assert (scores["circle_g_error"], scores["reported_g_error"], scores["circles"]) == pytest.approx(
        (0, 0, 1), abs=1e-6
    )
    assert "circle_g_mape" not in scores


def test_grains_that_the_reference_leaves_unassigned_are_not_held_against_a_model():
    labels = squares(20, 12) * (squares(20, 12) % 13 != 5)
    field = replace(grid_field(), labels=labels, classes=(labels > 0).astype(np.uint8))
    one_px_out = np.pad(squares(20, 12), 1, "edge")[:-2, :-2]
    scores = evaluate_grains([field], finding(one_px_out)).scores
    assert (scores["ap50"], scores["count_error"]) == (1, 0)
    assert scores["g_error"] < 0.02 and scores["reported_g_error"] < 0.02


def test_a_refused_field_is_counted_and_has_no_reported_error():
    scores = evaluate_grains([grid_field()], finding(squares(20, 12), refusal="Laths.")).scores
    assert scores["without_g"] == 1
    assert "reported_g_error" not in scores


def test_a_model_that_finds_nothing_misses_every_grain_in_the_circle():
    scores = evaluate_grains([grid_field()], finding(0 * squares(20, 12)), Protocol(paper=True)).scores
    assert (scores["n_inside_mape"], scores["n_a_mape"], scores["without_g"], scores["paper_ap50"]) == (100, 100, 1, 0)


def test_the_papers_scores_agree_with_the_independent_scorer(reference_data, referee):  # noqa: F811
    [field] = read_set(reference_data / "grains/316l-test", "grains", Calibration(1 / 2.26))[:1]
    found = np.roll(np.where(field.labels % 9 == 0, 0, field.labels), 6, axis=1)
    expected = referee["score_grains"]({"field": (field.labels.astype(np.int64), found.astype(np.int64))}, 2.26)
    scores = evaluate_grains([field], finding(found), Protocol(paper=True)).scores
    assert {key: scores[key] for key in expected} == pytest.approx(expected, abs=5e-3)


def test_the_papers_circle_counts_every_speck_as_the_independent_scorer_does(referee):  # noqa: F811
    true = squares(30, 14)
    true[::30] = true[:, ::30] = 0
    true[30, 30] = true[215, 215]
    field = LabelledField(Micrograph(np.zeros(true.shape, np.uint8), "speck.png", Calibration(1)), true)
    found = np.roll(squares(35, 12), 9, axis=1)
    expected = referee["score_grains"]({"field": (true.astype(np.int64), found.astype(np.int64))}, 1)
    # Ids near the 32-bit limit, as other programs write them, must not need a table of that length.
    scores = evaluate_grains([field], finding(found + 2_000_000_000), Protocol(paper=True)).scores
    assert {key: scores[key] for key in expected} == pytest.approx(expected, rel=1e-4)


def test_a_saved_refusal_is_still_a_field_with_no_g(tmp_path):
    (tmp_path / "grid_labels.tif").write_bytes(labels_tiff(squares(20, 12), None, "Laths."))
    assert evaluate_grains([grid_field()], partial(saved_grains, tmp_path)).scores["without_g"] == 1


@pytest.mark.parametrize("name", ["grid.tiff", "grid.PNG", "grid_classes.tif"])
def test_black_and_white_predictions_of_other_programs_are_scored(tmp_path, name):
    field = replace(grid_field(), labels=squares(20, 12) % 2)
    cv2.imwrite(str(tmp_path / name), 255 * field.labels.astype(np.uint8))
    assert evaluate_phases([field], partial(saved_phases, tmp_path)).scores["iou_1"] == 1


def test_a_prediction_that_is_no_label_image_is_named(tmp_path):
    cv2.imwrite(str(tmp_path / "grid.png"), (squares(20, 12) % 2).astype(np.uint8))
    with pytest.raises(GrainlibError, match=r"grid\.png: This is not a label image"):
        saved_grains(tmp_path, grid_field().micrograph)


def test_a_field_with_no_paint_is_named():
    field = replace(grid_field(), unpainted=np.ones((240, 240), bool))
    with pytest.raises(GrainlibError, match=r"Nothing is labelled in grid\.png"):
        evaluate_phases([field], lambda *_: PhaseMap(np.zeros((240, 240), np.uint8), ("m", "a")))


def test_the_picture_of_errors_has_the_papers_colours():
    field = LabelledField(Micrograph(np.zeros((1, 6), np.uint8)), np.array([[0, 1, 0, 1, 2, 1]]))
    field = replace(field, unpainted=np.arange(6)[None] == 5)
    picture = error_picture(field, PhaseMap(np.array([[0, 1, 1, 0, 1, 1]], np.uint8), ("m", "a", "b")))
    assert picture[0].tolist() == [[0] * 3, [255] * 3, [0, 255, 255], [255, 150, 0], [255, 150, 0], [128] * 3]


@pytest.mark.parametrize(
    ("after", "words"),
    [
        ({"ap50": 0.8, "g_error": 0.1}, "Better than before"),
        ({"ap50": 0.61, "g_error": 0.22}, "No better than before"),
        ({"ap50": 0.8, "g_error": 0.4}, "In part worse than before"),
        ({"ap50": 0.0}, "Worse than before, on what it did not train on: AP50 0.600 → 0.000, G error 0.200 → –."),
    ],
)
def test_a_model_that_is_worse_says_so(after, words):
    outcome = Outcome(("a",), ("b",), {"ap50": 0.6, "g_error": 0.2}, after, ())
    assert outcome.verdict.startswith(words)
    assert outcome.is_worse == ("orse" in words)
    assert ("too far out" in outcome.verdict) == ("g_error" not in after)
