"""The README's examples run as they are written, and the manual's links lead somewhere."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from grainlib import Calibration, measure_field, measure_sample
from grainlib.learn.generate import generate_micrograph

ROOT = Path(__file__).parents[1]


def example(language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1]


@pytest.fixture
def true_g(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("fields").mkdir()
    fields = []
    for seed in (1, 2):
        micrograph, truth = generate_micrograph(seed, (480, 640), 36)
        Image.fromarray(micrograph.pixels).save(f"fields/field-{seed}.png")
        fields.append(measure_field(truth, Calibration(0.5)))
    return measure_sample(fields).g


def test_the_commands(true_g):
    for line in example("sh").splitlines():
        subprocess.run([sys.executable, "-m", *shlex.split(line)], check=True)
    assert Path("pores/field-2_classes.png").exists()
    assert json.loads(Path("results/results.json").read_bytes())["sample"]["g"] == pytest.approx(true_g, abs=0.2)


def test_the_python(true_g, capsys):
    exec(example("python"), {})
    assert float(capsys.readouterr().out) == pytest.approx(true_g, abs=0.2)


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
