import io

import numpy as np
import pytest
import tifffile

from grainlib import colours
from grainlib.images.calibration import Calibration
from grainlib.images.micrograph import Micrograph
from grainlib.measure.field import measure_field
from grainlib.measure.manual import Clicks
from grainlib.measure.methods import Method
from grainlib.report.label_images import labels_tiff, read_refusal
from grainlib.report.overlay import grain_overlay, phase_overlay
from grainlib.segment.phase_map import PhaseMap
from tests.measure.structures import ONE_UM, as_map, squares

BLACK = Micrograph(np.zeros((400, 400), np.uint8))


def shade(colour, opacity=1):
    return pytest.approx(opacity * np.array(list(bytes.fromhex(colour[1:]))), abs=1)


@pytest.mark.parametrize("first_id", [0, 70_000])
def test_a_label_tiff_carries_imagejs_calibration(first_id):
    labels = squares() + first_id
    with tifffile.TiffFile(io.BytesIO(labels_tiff(labels, Calibration(0.4425)))) as file:
        assert np.array_equal(file.asarray(), labels)
        assert file.imagej_metadata["unit"] == "micron"
        assert file.pages.first.resolution == pytest.approx((1 / 0.4425,) * 2)


def test_a_label_tiff_without_a_scale_claims_none_and_keeps_a_refusal(tmp_path):
    (tmp_path / "a.tif").write_bytes(labels_tiff(squares(), None, "Laths, at 5 µm.\nunit=mm"))
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert "unit" not in file.imagej_metadata
    assert read_refusal(tmp_path / "a.tif") == "Laths, at 5 µm.\nunit=mm"


@pytest.mark.parametrize("side_px", [400, 200])
def test_the_whole_field_overlay_shows_each_grains_role(side_px):
    pore = np.zeros((400, 400), bool)
    pore[104:116, 104:116] = True
    grain_map = as_map(squares() * 1000, second_phase=pore)
    picture = grain_overlay(BLACK, grain_map, measure_field(grain_map, ONE_UM), longest_side_px=side_px)
    at = picture.repeat(400 // side_px, 0).repeat(400 // side_px, 1)
    assert at[10, 10] == shade(colours.QUARTER, 0.35)
    assert at[10, 210] == shade(colours.HALF, 0.35)
    assert at[110, 110] == shade(colours.SECOND_PHASE, 0.6)
    assert at[210, 200] == shade(colours.OUTLINE)
    assert not at[210, 210].any()
    assert not BLACK.pixels.any()


def test_each_method_draws_its_own_figure():
    grain_map = as_map(squares())
    field = measure_field(grain_map, ONE_UM, clicks=Clicks((200, 200), 100, ((190, 190),), ((100, 205),)))
    circle = grain_overlay(BLACK, grain_map, field, Method.CIRCLE)
    assert circle[210, 210] == shade(colours.WHOLE, 0.35)
    assert circle[200, 200 + round(field.circle.radius_px)].min() > 200
    for method in (Method.HEYN, Method.HILLIARD, Method.ABRAMS):
        row, column, _ = [hit for hit in getattr(field, method).hits if hit[2] == 1][3]
        assert grain_overlay(BLACK, grain_map, field, method)[round(row), round(column)] == shade(colours.WHOLE)
    assert grain_overlay(BLACK, grain_map, field, Method.MANUAL)[100, 205] == shade(colours.HALF)


def test_the_scale_bar_is_as_long_as_it_says():
    classes = np.zeros((400, 400), np.uint8)
    classes[:100] = 1
    picture = phase_overlay(Micrograph(BLACK.pixels, calibration=Calibration(2)), PhaseMap(classes, ("matrix", "a")))
    assert picture[50, 50] == shade(colours.phase_colour(1), 0.45)
    assert (picture[389] == list(bytes.fromhex(colours.INK[1:]))).all(axis=1).sum() == 100 / 2


def test_an_outline_has_a_shadow_on_bright_metal():
    grain_map, white = as_map(squares()), Micrograph(np.full((400, 400), 255, np.uint8))
    overlay = grain_overlay(white, grain_map, measure_field(grain_map, None))
    middle = overlay[150:250, 150:250].reshape(-1, 3)
    assert {tuple(pixel) for pixel in middle.tolist()} == {
        (255,) * 3,
        (153,) * 3,
        tuple(bytes.fromhex(colours.OUTLINE[1:])),
    }
