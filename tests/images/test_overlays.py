import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from grainlib.images.box import Box
from grainlib.images.calibration import Calibration
from grainlib.images.overlays import find_overlays
from grainlib.images.reading import read_micrograph
from grainlib.images.settling import with_scale
from grainlib.learn.generate import STYLES as GENERATED_STYLES
from grainlib.learn.generate import generate_micrograph
from grainlib.measure.field import measure_field
from grainlib.measure.phases import measure_phase_field
from grainlib.segment.phase_map import PhaseMap
from grainlib.segment.registry import load_model
from tests.images.drawn import FONTS, STYLES, as_jpeg, etched, with_bar

ROWS, COLUMNS = np.mgrid[:400, :600]


def with_strip(pixels, paper=0, at_top=False):
    strip = Image.new("L", (pixels.shape[1], 70), paper)
    ImageDraw.Draw(strip).text((12, 22), "20 kV  x500  WD 10 mm", 255 - paper, ImageFont.truetype(FONTS[0], 20))
    return np.vstack([strip, pixels] if at_top else [pixels, strip])


@pytest.mark.parametrize("style", [style for style in STYLES if style != "chequered"])
def test_a_bar_and_little_else_is_excluded(style):
    for seed in range(3):
        drawn = with_bar(etched(seed), style, seed)
        (box,) = find_overlays(drawn.pixels)
        assert box.covers(drawn.bar)
        assert box.top == 600 if style.endswith("strip") else box.width * box.height < 0.06 * 600 * 800


@pytest.mark.parametrize("paper", [0, 255, 70])
def test_a_strip_is_found_to_the_row(paper):
    assert find_overlays(with_strip(etched(), paper)) == (Box(0, 600, 800, 670),)
    assert find_overlays(as_jpeg(with_strip(etched(), paper), 75)) == (Box(0, 600, 800, 670),)
    assert find_overlays(with_strip(etched(), paper, at_top=True)) == (Box(0, 0, 800, 70),)


def test_a_featureless_specimen_is_not_part_of_the_strip():
    (strip,) = find_overlays(with_strip(np.full((600, 800), 60, np.uint8), 255))
    assert 595 <= strip.top <= 600


def test_a_data_bar_changes_neither_g_nor_a_fraction(tmp_path):
    plain = generate_micrograph(3, (400, 600), grain_px=36)[0].grey
    model, answers = load_model(), []
    for pixels in (plain, with_strip(plain)):
        Image.fromarray(pixels).save(tmp_path / "a.png")
        field = with_scale(read_micrograph(tmp_path / "a.png"), Calibration(1))
        dark = PhaseMap((field.grey < 100).astype(np.uint8), ("matrix", "dark"), field.excluded)
        g = measure_field(model.segment(field), field.calibration, name="a").whole_field.g
        answers.append((g, measure_phase_field(dark, None, name="a").phases[1].area_percent))
    (g, percent), (g_with_bar, percent_with_bar) = answers
    assert (g_with_bar, percent_with_bar) == (pytest.approx(g, abs=0.03), percent)


@pytest.mark.parametrize(
    "dark",
    [
        ROWS < 0,
        ROWS > 340,
        (ROWS % 40 < 2) | (COLUMNS % 40 < 2),
        (ROWS % 30 < 6) & (COLUMNS % 150 > 40),
        np.hypot(ROWS % 14 - 7, COLUMNS % 14 - 7) < 4,
        np.abs(np.hypot(ROWS % 20 - 10, COLUMNS % 20 - 10) - 6) < 1,
        etched()[:400, :600] < 90,
    ],
    ids=["blank", "mount", "grid", "laths", "discs", "rings", "traced boundaries"],
)
def test_drawn_structures_are_not_bars(dark):
    for ink in (0, 255):
        assert find_overlays(np.where(dark, ink, 255 - ink).astype(np.uint8)) == ()


def test_generated_micrographs_have_nothing_excluded():
    for seed, style in enumerate(GENERATED_STYLES):
        assert find_overlays(generate_micrograph(seed, (256, 320), 30, style)[0].pixels) == ()


def test_real_micrographs_without_bars_have_nothing_excluded(reference_data):
    paths = [*reference_data.glob("*/*-train/images/*"), *reference_data.glob("two-magnifications/*/*.jpg")]
    assert len(paths) > 100
    assert [path.name for path in paths if read_micrograph(path).exclusions] == []
