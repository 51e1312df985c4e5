import json

import cv2
import numpy as np
import pytest
import tifffile
from typer.testing import CliRunner

from grainlib.cli import app
from grainlib.images.micrograph import Micrograph
from grainlib.learn import loop
from grainlib.learn.generate import generate_micrograph
from grainlib.learn.sets import LabelledField
from tests.learn.drawn import particles, save_set
from tests.learn.test_prepare import patches  # noqa: F401
from tests.learn.test_vision_language import mock_endpoint  # noqa: F401


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


@pytest.fixture(scope="module")
def grain_set(tmp_path_factory):
    micrograph, truth = generate_micrograph(0, (320, 400), 24)
    field = LabelledField(Micrograph(micrograph.grey, "a.png"), truth.labels)
    return save_set(tmp_path_factory.mktemp("grains"), [field])


@pytest.fixture(scope="module")
def phase_set(tmp_path_factory):
    return save_set(tmp_path_factory.mktemp("phases"), [particles(seed) for seed in range(5)])


def test_prepare_takes_its_settings(patches, tmp_path):  # noqa: F811
    (patches / "samples.csv").write_text("Field;Sample\nA0;bar\nA1.png;bar\n")
    result = run("prepare", patches, "--out", tmp_path / "set", "--erosion-px", 0, "--smallest-px", 850, "--split", 50)
    assert result.stdout == "A0: 12 grains\nA1: 12 grains\n"
    assert json.loads((tmp_path / "set/splits.json").read_text()) == {"50": ["A0", "A1"]}


def test_fine_tuning_says_how_long_it_takes_and_scores_before_and_after(grain_set, tmp_path):
    out = tmp_path / "alloy.safetensors"
    result = run("train", "grains", grain_set, "--out", out, "--minutes", 0.002)
    assert "takes about 0.1 minutes on this" in result.stderr
    record = json.loads((tmp_path / "alloy.safetensors.json").read_text())
    assert record["held_out"] == ["a.png (right-hand strip)"]
    assert f"AP50 {record['before']['ap50']:.3f} → {record['after']['ap50']:.3f}" in result.stdout
    assert run("grains", grain_set / "images", "--out", tmp_path / "found", "--model", out).exit_code == 0

    result = run("evaluate", "grains", grain_set, "--model", out, "--predictions", tmp_path / "found", "--json")
    direct, saved = (each["scores"] for each in json.loads(result.stdout)["models"].values())
    assert direct == pytest.approx(saved)


def test_interrupted_training_goes_on_and_its_model_finds_named_phases(phase_set, tmp_path, monkeypatch):
    out = tmp_path / "carbide.safetensors"
    command = ["train", "phases", phase_set, "--out", out, "--minutes", 0.004, "--phase", "carbide"]
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    with monkeypatch.context() as patch:
        patch.delattr("grainlib.learn.train_unet.save_network")
        assert run(*command).exit_code == 1
    assert "Going on from" in run(*command).stderr
    assert not list(tmp_path.glob("*.checkpoint"))
    assert "Sample: carbide" in run("phases", phase_set / "images", "--out", tmp_path / "found", "--model", out).stdout


def test_what_a_model_or_its_parent_trained_on_never_passes_for_unseen(phase_set, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    run("train", "phases", phase_set, "--out", first, "--minutes", 0.001, "--no-hold-out")
    assert "trained on 5 of these 5" in run("evaluate", "phases", phase_set, "--model", first).stderr
    assert (
        "Not scored" in run("train", "phases", phase_set, "--out", second, "--minutes", 0.001, "--model", first).stdout
    )
    other = save_set(tmp_path / "other", [particles(9)])
    result = run("train", "phases", other, "--out", tmp_path / "third", "--model", second, "--check", phase_set)
    assert "among the training fields" in str(result.exception)


def test_evaluate_prints_a_table_and_draws_the_errors(phase_set, tmp_path):
    result = run("evaluate", "phases", phase_set, "--predictions", phase_set / "labels", "--out", tmp_path)
    assert ["", "mIoU", "1.000", ""] in [
        [cell.strip() for cell in line.split("|")] for line in result.stdout.split("\n")
    ]
    picture = cv2.imread(str(tmp_path / "1_labels/particles0_errors.png"), cv2.IMREAD_GRAYSCALE)
    np.testing.assert_array_equal(picture, 255 * particles(0).labels)
    assert len((tmp_path / "evaluation_fields.csv").read_text().splitlines()) == 6


def test_a_scale_that_contradicts_the_files_own_is_told(tmp_path):
    folder = save_set(tmp_path, [particles()])
    (folder / "images/particles0.png").unlink()
    pixels, scale = particles().micrograph.pixels, {"resolution": (2, 2), "metadata": {"unit": "um"}}
    tifffile.imwrite(folder / "images/particles0.tif", pixels, imagej=True, **scale)
    result = run("evaluate", "phases", folder, "--predictions", folder / "labels", "--um-per-px", 1)
    assert "particles0.tif: The file's own scale, 0.5 µm/px" in result.stderr


def test_only_a_named_endpoint_is_asked(grain_set, mock_endpoint):  # noqa: F811
    mock_endpoint.replies.append('{"inside": 0, "intercepted": 5}')
    result = run("evaluate", "grains", grain_set, "--vlm-url", mock_endpoint.url, "--vlm-model", "eyes", "--json")
    [(name, found)] = json.loads(result.stdout)["models"].items()
    assert (name, found["scores"]["n_inside_mape"]) == ("eyes", 100)


def test_a_failing_endpoint_is_met_before_any_model_runs(grain_set, mock_endpoint, monkeypatch):  # noqa: F811
    monkeypatch.delattr("grainlib.segment.registry.load_model")
    mock_endpoint.replies.append((401, {"error": "No key"}))
    vlm = "--vlm-url", mock_endpoint.url, "--vlm-model", "eyes"
    assert "answered 401" in str(run("evaluate", "grains", grain_set, "--model", "watershed", *vlm).exception)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train phases SET --out OUT --minutes 0", "positive number of minutes"),
        ("train phases SET --out OUT --model grainnet", "cannot be trained on phases"),
        ("train phases SET --out OUT --check SET", "among the training fields"),
        ("train phases SET --out SET", "cannot be written over"),
        ("train grains SET --out OUT", "not one number a grain"),
        ("evaluate phases SET --recipe porosity --out FILE", "--out takes a folder"),
        ("evaluate phases SET", "give --model, --recipe or --predictions"),
        ("evaluate phases SET --predictions OUT", "no particles0_classes.png"),
    ],
)
def test_mistakes_are_named_before_any_work(phase_set, tmp_path, words, message):
    paths = {"SET": phase_set, "OUT": tmp_path / "out", "FILE": phase_set / "images/particles0.png"}
    assert message in str(run(*(paths.get(word, word) for word in words.split())).exception)
