import os
import sys

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from grainlib.images.micrograph import Micrograph
from grainlib.images.overlays import find_overlays
from grainlib.images.scale_bar import read_scale_bar, with_bar_scale
from tests.images.drawn import FONTS, STYLES, as_jpeg, etched, with_bar


def scale_of(pixels):
    reading = read_scale_bar(Micrograph(pixels, exclusions=find_overlays(pixels)), search_everywhere=False)
    return reading and reading.calibration.um_per_px


def on_a_strip(bars, words):
    strip = Image.new("L", (800, 90))
    draw = ImageDraw.Draw(strip)
    for left, right in bars:
        draw.rectangle((left, 16, right - 1, 21), fill=255)
    for place, text in {(10, 58): "20 kV  x500", **words}.items():
        draw.text(place, text, 255, ImageFont.truetype(FONTS[0], 20))
    return np.vstack([etched(), strip])


@pytest.mark.parametrize("style", [style for style in STYLES if style != "chequered"])
def test_each_style_is_read(style):
    drawn = with_bar(etched(), style, 2)
    assert scale_of(drawn.pixels) == pytest.approx(drawn.um_per_px, rel=0.01)


@pytest.mark.parametrize("style", STYLES)
def test_a_shrunken_jpeg_is_read_rightly_or_not_at_all(style):
    drawn = with_bar(etched(1), style, 5)
    shrunken = as_jpeg(cv2.resize(drawn.pixels, None, fx=0.8, fy=0.8, interpolation=cv2.INTER_AREA), 80)
    assert scale_of(shrunken) in (None, pytest.approx(drawn.um_per_px / 0.8, rel=0.02))


@pytest.mark.parametrize(
    ("bars", "words", "expected"),
    [
        ([(400, 600)], {(470, 26): "50 µm", (600, 58): "WD 5 mm"}, 0.25),
        ([(400, 600)], {(450, 26): "WD 5 mm"}, None),
        ([(400, 600)], {(430, 26): "HFW = 50 µm"}, None),
        ([(400, 600)], {(470, 26): "50 px"}, None),
        ([], {(470, 26): "50 µm"}, None),
        ([(650, 800)], {(700, 26): "50 µm"}, None),
        ([(480, 510)], {(470, 26): "50 µm"}, None),
        ([(200, 300), (600, 700)], {(220, 26): "50 µm", (620, 26): "10 µm"}, None),
        ([(380, 450), (465, 535), (550, 620)], {(470, 26): "50 µm"}, None),
    ],
    ids=["plain", "distance", "field width", "no length", "no bar", "cropped", "tiny", "two scales", "dashed"],
)
def test_only_a_whole_bar_with_its_own_label_counts(bars, words, expected):
    assert scale_of(on_a_strip(bars, words)) == expected


def test_a_level_grain_boundary_is_not_the_bar():
    drawn = with_bar(etched(), "filled box", 2)
    left = drawn.bar.right + 8 if drawn.bar.left < 400 else drawn.bar.left - 68
    drawn.pixels[drawn.bar.top : drawn.bar.top + 2, left : left + 60] = 50
    assert scale_of(drawn.pixels) == drawn.um_per_px


def test_a_bar_that_the_quick_search_missed_is_read_and_then_excluded():
    drawn = with_bar(etched(), "solid", 2)
    micrograph = with_bar_scale(Micrograph(drawn.pixels))
    assert (micrograph.calibration.um_per_px, micrograph.calibration.source) == (drawn.um_per_px, "scale bar")
    assert micrograph.excluded[drawn.bar.slices].all()
    assert "onnxruntime" in sys.modules
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
