import json
import shutil
import sys

import cv2
import numpy as np
import pytest
import tifffile

from grainlib.cli import main
from grainlib.images.calibration import Calibration
from grainlib.learn.generate import generate_micrograph
from grainlib.report.label_images import labels_tiff
from tests.measure.structures import squares, with_lines


@pytest.fixture
def grainlib(monkeypatch, capsys):
    """Runs the command, and gives its exit message or code, its output and its errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["grainlib", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def micrographs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("micrographs")
    for seed, name in enumerate(["a.png", "試料 b.PNG"]):
        (folder / name).write_bytes(cv2.imencode(".png", generate_micrograph(seed, (400, 480), 30)[0].grey)[1])
    (folder / "notes.txt").write_text("etched twice")
    return folder


@pytest.fixture
def labels(tmp_path):
    tifffile.imwrite(tmp_path / "squares.tif", with_lines(squares())[10:310, 10:310])
    return tmp_path / "squares.tif"


def test_grains_writes_its_files_and_measure_finds_the_same_numbers(grainlib, micrographs, tmp_path):
    code, output, errors = grainlib("grains", micrographs, "--out", tmp_path, "--um-per-px", "0,5")
    assert code == 0
    assert "notes.txt: not an image" in errors
    assert {"a_labels.tif", "a_pixels.png", "a_overlay.jpg", "試料 b_labels.tif", "fields.csv", "grains.csv"} <= {
        path.name for path in tmp_path.iterdir()
    }
    found, classes = tifffile.imread(tmp_path / "a_labels.tif"), cv2.imread(tmp_path / "a_pixels.png", -1)
    assert found.shape == (400, 480)
    assert np.array_equal(found > 0, classes == 1)

    written = json.loads((tmp_path / "results.json").read_text())
    assert [(field["file"], field["um_per_px"]) for field in written["fields"]] == [("a.png", 0.5), ("試料 b.PNG", 0.5)]
    assert written["model"]["name"] == "grainnet"
    assert written["sample"]["g"] == pytest.approx(9.2, abs=0.6)
    assert f"Sample: G {written['sample']['g']:.2f} (95 % interval" in output

    code, output, _ = grainlib("measure", tmp_path, "--json")
    again = json.loads(output)
    assert (code, again["sample"]["g"]) == (0, pytest.approx(written["sample"]["g"]))
    for field, original in zip(again["fields"], written["fields"], strict=True):
        assert field["circle"] == pytest.approx(original["circle"])


def test_a_bad_file_is_named_and_the_others_are_finished(grainlib, micrographs, tmp_path):
    (tmp_path / "broken.tif").write_bytes(b"II*\0nonsense")
    inputs = tmp_path / "broken.tif", tmp_path / "missing.png", micrographs / "a.png"
    code, _, errors = grainlib("grains", *inputs, "--out", tmp_path / "out", "--model", "watershed")
    assert code == "Error: 2 of 3 could not be measured: broken.tif, missing.png."
    assert "Error: broken.tif" in errors
    written = json.loads((tmp_path / "out/results.json").read_text())
    (field,) = written["fields"]
    assert (field["um_per_px"], field["whole_field"]["g"], written["sample"]["g"]) == (None, None, None)
    assert field["whole_field"]["count"] > 50
    assert "broken.tif" in written["sample"]["warnings"][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "gainnet"], "gainnet"),
        (["--model", "absent.safetensors"], "absent.safetensors"),
        (["--model", "watershed", "--set", "depth"], "NAME=VALUE"),
        (["--model", "watershed", "--set", "depth=3"], "settings"),
        (["--accept", "z.png"], "not one of the inputs"),
    ],
)
def test_a_wrong_option_is_refused_and_nothing_is_substituted(grainlib, micrographs, tmp_path, options, message):
    code, _, _ = grainlib("grains", micrographs, "--out", tmp_path, *options)
    assert message in code
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("twin", "message"), [("a.tif", "same output files"), ("a_pixels.png", "written over")])
def test_no_file_is_written_twice_or_over_an_input(grainlib, micrographs, tmp_path, twin, message):
    for name in ("a.png", twin):
        shutil.copy(micrographs / "a.png", tmp_path / name)
    assert message in grainlib("grains", tmp_path, "--out", tmp_path)[0]
    assert len(list(tmp_path.iterdir())) == 2


def test_an_output_folder_that_is_a_file_is_refused(grainlib, micrographs):
    assert "is a file. --out takes a folder" in grainlib("grains", micrographs, "--out", micrographs / "notes.txt")[0]


def test_a_run_in_which_nothing_works_leaves_earlier_results(grainlib, tmp_path):
    (tmp_path / "results.json").write_text("earlier")
    assert "1 of 1" in grainlib("grains", tmp_path / "typo.png", "--out", tmp_path, "--model", "watershed")[0]
    assert (tmp_path / "results.json").read_text() == "earlier"


def test_measure_prints_the_documented_keys(grainlib, labels):
    code, output, _ = grainlib("measure", labels, "--um-per-px", 1, "--target-grains", 80, "--json")
    (field,), sample = (json.loads(output)[key] for key in ("fields", "sample"))
    assert (code, field["file"], field["um_per_px"], field["warnings"]) == (0, "squares.tif", 1, [])
    whole_field = [field["whole_field"][key] for key in ("count", "area_mm2", "grains_per_mm2", "g")]
    assert whole_field == pytest.approx([225, 0.09, 2500, 8.334], abs=0.001)
    circle = field["circle"]
    assert circle["inside"] >= 80
    assert circle["grains_per_mm2"] == pytest.approx(
        (circle["inside"] + circle["intercepted"] / 2) / (np.pi * circle["radius_px"] ** 2 / 1e6)
    )
    assert [sample[key] for key in ("g_low", "g_high", "relative_accuracy_percent")] == [None] * 3
    assert "One field gives no interval and no relative accuracy." in sample["warnings"]


@pytest.mark.parametrize(("method", "key", "noun"), [("circle", "count", "grains"), ("heyn", "score", "intersections")])
def test_the_summary_gives_the_count_behind_its_g(grainlib, labels, method, key, noun):
    command = "measure", labels, "--um-per-px", 1, "--method", method
    count = json.loads(grainlib(*command, "--json")[1])["fields"][0][method]
    assert f"squares.tif: G {count['g']:.2f}, {count[key]:g} {noun}\n" in grainlib(*command)[1]


def test_measure_reads_the_pixel_classes_beside_the_labels(grainlib, labels):
    classes = np.ones((300, 300), np.uint8)
    classes[200:] = 3
    cv2.imwrite(labels.with_name("squares_pixels.png"), classes)
    (field,) = json.loads(grainlib("measure", labels, "--um-per-px", 1, "--json")[1])["fields"]
    assert (field["whole_field"]["count"], field["whole_field"]["area_mm2"]) == (150, 0.06)


def test_a_copy_is_not_another_field(grainlib, labels):
    copy = shutil.copy(labels, labels.with_name("copy.tif"))
    printed = json.loads(grainlib("measure", labels, copy, "--um-per-px", 1, "--json")[1])
    assert [field["in_sample"] for field in printed["fields"]] == [True, False]
    assert printed["sample"]["g_low"] is None


def test_a_field_in_another_format_is_a_copy_too(grainlib, labels):
    cv2.imwrite(labels.with_name("again.png"), tifffile.imread(labels).astype(np.uint16))
    printed = json.loads(grainlib("measure", labels, labels.with_name("again.png"), "--um-per-px", 1, "--json")[1])
    assert [field["in_sample"] for field in printed["fields"]] == [True, False]


def test_a_copy_without_a_scale_does_not_displace_the_one_with_it(grainlib, tmp_path):
    for name, calibration in (("a.tif", None), ("b.tif", Calibration(1))):
        (tmp_path / name).write_bytes(labels_tiff(squares()[10:310, 10:310], calibration))
    assert json.loads(grainlib("measure", tmp_path, "--json")[1])["sample"]["g"] == pytest.approx(8.334, abs=0.001)


def test_one_typed_scale_for_two_image_sizes_is_questioned(grainlib, labels):
    tifffile.imwrite(labels.with_name("binned.tif"), squares()[10:310:2, 10:310:2])
    assert "differ in width" in grainlib("measure", labels.parent, "--um-per-px", 1)[2]


def test_a_contradicted_scale_or_a_refusal_gives_no_g_until_a_person_decides(grainlib, tmp_path):
    def g(*options):
        return json.loads(grainlib("measure", tmp_path / "a.tif", "--json", *options)[1])["sample"]["g"]

    (tmp_path / "a.tif").write_bytes(labels_tiff(squares()[10:310, 10:310], Calibration(1), "It looks like laths."))
    assert g() is None
    assert g("--accept", "a.tif") == pytest.approx(8.334, abs=0.001)
    assert g("--accept", "a.tif", "--um-per-px", 2) is None
    assert g("--accept", "a.tif", "--um-per-px", 2, "--override-scale") == pytest.approx(6.334, abs=0.001)
