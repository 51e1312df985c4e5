import json

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from grainlib.cli import app
from grainlib.rules.recipe_files import load_recipe, recipe_toml
from tests.rules.scenes import discs, recipe_with


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture
def labelled(tmp_path):
    """Three fields, each with two large discs labelled 1 and a small one labelled 0."""
    for part in ("images", "labels"):
        (tmp_path / part).mkdir()
    for seed in range(3):
        pixels, numbers = discs((20 + seed, 30), (30, 30), (6, 30), noise=3, seed=seed)
        Image.fromarray(pixels).save(tmp_path / f"images/f{seed}.png")
        Image.fromarray(np.isin(numbers, [1, 2]).astype(np.uint8)).save(tmp_path / f"labels/f{seed}.png")
    return tmp_path


def test_a_bad_file_is_named_and_the_others_are_finished(labelled):
    (labelled / "images/broken.png").write_bytes(b"not an image")
    done = run("phases", labelled / "images", "--recipe", "porosity", "--out", labelled / "out")
    assert "1 of 4 could not be measured: broken.png" in str(done.exception)
    truth = discs((20, 30), (30, 30), (6, 30))[1] > 0
    assert np.array_equal(Image.open(labelled / "out/f0_classes.png"), truth)
    assert f"f0.png: pores {100 * truth.mean():.2f} %" in done.stdout
    results = json.loads((labelled / "out/results.json").read_text())
    assert [field["file"] for field in results["fields"]] == ["f0.png", "f1.png", "f2.png"]
    assert results["recipe"] == load_recipe("porosity").to_table()
    assert {"f0_overlay.jpg", "fields.csv", "particles.csv"} < {path.name for path in (labelled / "out").iterdir()}


def test_one_field_in_two_formats_is_counted_once(labelled):
    Image.open(labelled / "images/f0.png").save(labelled / "images/g0.tif")
    done = run("phases", labelled / "images", "--recipe", "porosity", "--out", labelled / "out")
    assert "g0.tif is a copy of f0.png" in done.stderr
    assert len(json.loads((labelled / "out/results.json").read_text())["fields"]) == 3


def test_a_tuned_recipe_reproduces_its_labels(labelled):
    start, tuned = labelled / "start.toml", labelled / "tuned.toml"
    start.write_text(recipe_toml(recipe_with('class = "a"\nfrom = ["dark"]\nwhere.area_px.above = 5', classes='["a"]')))
    done = run("tune", labelled, "--recipe", start, "--out", tuned, "--curves", labelled / "curves.csv")
    assert done.stdout.endswith("-> 1.000\n")
    assert "1.where.area_px.above,f0.png" in (labelled / "curves.csv").read_text()
    assert run("phases", labelled / "images/f1.png", "--recipe", tuned, "--out", labelled / "out").exit_code == 0
    assert np.array_equal(Image.open(labelled / "out/f1_classes.png"), Image.open(labelled / "labels/f1.png"))


def test_a_rule_in_micrometres_needs_a_scale(labelled):
    recipe = labelled / "um.toml"
    recipe.write_text(recipe_toml(recipe_with('class = "a"\nfrom = ["dark"]\nwhere.area_um2.above = 50')))
    command = "phases", labelled / "images/f0.png", "--recipe", recipe, "--out", labelled / "out"
    assert "rule 1 tests `area_um2`, but this field has no scale" in run(*command).stderr
    assert not (labelled / "out/f0_classes.png").exists()
    assert run(*command, "--um-per-px", 0.5).exit_code == 0
    assert np.array_equal(Image.open(labelled / "out/f0_classes.png"), Image.open(labelled / "labels/f0.png"))


def test_a_recipe_or_a_model_must_be_chosen(labelled):
    assert "either --recipe or --model" in str(run("phases", labelled / "images", "--out", labelled / "out").exception)


def test_the_curves_never_replace_the_tuned_recipe(labelled):
    done = run("tune", labelled, "--recipe", "porosity", "--out", labelled / "a", "--curves", labelled / "a")
    assert "a file of its own" in str(done.exception)
