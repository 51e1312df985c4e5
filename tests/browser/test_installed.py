"""An installed copy works away from the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from grainlib.learn.generate import generate_micrograph
from tests.browser.driving import Server

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parents[2]


def run(*command, folder=None):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def clone(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("This is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, clone])
def test_it_serves_and_measures(source, tmp_path, monkeypatch, new_tab):
    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, source(tmp_path))
    assert {path.name.split("-")[0] for path in site.iterdir()} == {"bin", "grainlib"}
    monkeypatch.setenv("PYTHONPATH", str(site))
    assert run(sys.executable, "-c", "import grainlib; print(grainlib.__file__)", folder=tmp_path).startswith(str(site))

    Image.fromarray(generate_micrograph(0, (400, 500), 36)[0].pixels).save(tmp_path / "field.png")
    run(site / "bin/grainlib", "grains", "field.png", "--um-per-px", "1", "--out", "out", folder=tmp_path)
    assert json.loads((tmp_path / "out/results.json").read_bytes())["sample"]["g"] == pytest.approx(6.6, abs=0.5)

    with Server(tmp_path / "server") as server:
        page = new_tab(server)
        page.goto("/")
        page.get_by_role("button", name="Try an example").wait_for()
