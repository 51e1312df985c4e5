import csv
import json

import numpy as np
import pytest
import tifffile
from PIL import Image
from typer.testing import CliRunner

from grainlib.cli import app
from grainlib.cli.image_options import read_field
from grainlib.images.inputs import ImageInput
from tests.images.drawn import etched, with_bar


def inspect(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)])


def test_one_bad_file_is_named_and_the_rest_are_listed(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", np.zeros((30, 50), np.uint8), imagej=True, resolution=(4, 4), metadata={"unit": "um"}
    )
    Image.new("L", (20, 10)).save(tmp_path / "c.png", dpi=(96, 96))
    (tmp_path / "b.jpg").touch()
    result = inspect(tmp_path, "--json")
    keys = "file", "width", "height", "um_per_px", "scale_source", "excluded_fraction"
    assert [[record[key] for key in keys] for record in json.loads(result.stdout)] == [
        ["a.tif", 50, 30, 0.25, "metadata", 0],
        ["c.png", 20, 10, None, None, 0],
    ]
    assert (result.exit_code, "b.jpg is empty" in result.stderr) == (1, True)
    assert "a.tif: 50 × 30 px, 0.25 µm/px from metadata" in inspect(tmp_path / "a.tif").stdout


def test_a_bar_is_no_scale_until_asked_for(tmp_path):
    drawn = with_bar(etched(), "ticked strip", 0)
    Image.fromarray(drawn.pixels).save(tmp_path / "a.png")
    image = ImageInput(tmp_path / "a.png")
    assert read_field(image).calibration is None
    assert read_field(image, scale_from_bar=True).calibration.um_per_px == pytest.approx(drawn.um_per_px, rel=0.005)
    assert read_field(image, 2 * drawn.um_per_px, scale_from_bar=True).calibration is None
    assert "--override-scale" in read_field(image, 2 * drawn.um_per_px, scale_from_bar=True).warnings[-1]


def test_a_typed_scale_is_questioned_by_a_bar_that_disagrees(tmp_path):
    drawn = with_bar(etched(), "ticked strip", 0)
    Image.fromarray(drawn.pixels).save(tmp_path / "a.png")
    image = ImageInput(tmp_path / "a.png")
    doubled = read_field(image, 2 * drawn.um_per_px)
    assert doubled.calibration.um_per_px == 2 * drawn.um_per_px
    assert "the scale bar seems to read" in doubled.warnings[0]
    assert read_field(image, drawn.um_per_px).warnings == ()
    assert read_field(image, 2 * drawn.um_per_px, override_scale=True).warnings == ()


@pytest.mark.parametrize("folder", ["instruments", "assorted"])
def test_real_files_give_their_true_scale_or_none(reference_data, folder):
    result = inspect(reference_data / folder, "--json")
    assert result.exit_code == 0
    found = {record["file"]: record["um_per_px"] for record in json.loads(result.stdout)}
    with (reference_data / folder / "truth.csv").open(encoding="utf-8") as file:
        truths = list(csv.DictReader(file))
    assert len(found) == len(truths)
    for truth in truths:
        if truth["scale_in"] == "nowhere":
            assert found[truth["file"]] is None, truth["file"]
        elif truth["um_per_px"] != "unknown":
            tolerance = 0.005 if truth["scale_in"] == "metadata" else 0.02
            assert found[truth["file"]] == pytest.approx(float(truth["um_per_px"]), rel=tolerance), truth["file"]
