import numpy as np
import pytest

from grainlib.errors import GrainlibError
from grainlib.images.calibration import Calibration, ScaleSource
from grainlib.images.micrograph import Micrograph
from grainlib.images.settling import with_scale
from grainlib.images.units import parse_length_um, parse_um_per_px

OWN = Calibration(0.5, ScaleSource.METADATA)


@pytest.mark.parametrize(
    "text",
    [
        "0.25",
        " 0,25 ",
        ",25",
        "0,250",
        "2.5e-1",
        "0.25 µm/px",
        "0.25μm / Pixel",
        "250 nm per pixel",
        "4 px/um",
        "4000 pixels/mm",
    ],
)
def test_a_scale_however_it_is_typed(text):
    assert parse_um_per_px(text) == pytest.approx(0.25)


def test_a_typed_unit_wins_over_the_chosen_one():
    assert (parse_um_per_px("4", "px/µm"), parse_um_per_px("4 µm/px", "px/µm")) == (0.25, 4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2,260", "could be 2.260 or 2260"),
        *((text, "not a positive number") for text in ("", "0", "-1", "nan", "1e999", "1.2.3", "1,234.5")),
        *((text, "not a scale") for text in ("0.5 µm", "200x", "1/2")),
        *((text, "no micrograph's scale") for text in ("4.4e-7", "1e200", "2.26 px/m")),
        ("3 ells/px", "not a known unit"),
    ],
)
def test_a_doubtful_scale_is_refused(text, cause):
    with pytest.raises(GrainlibError, match=cause):
        parse_um_per_px(text)


def test_a_length_needs_its_unit():
    assert [parse_length_um(text) for text in ("0,2 mm", "200um", "200 Microns")] == [200] * 3
    with pytest.raises(GrainlibError, match="with its unit"):
        parse_length_um("200")


@pytest.mark.parametrize(
    ("own", "given", "override", "expected"),
    [
        (None, 0.7, False, 0.7),
        (OWN, 0.51, False, 0.5),
        (OWN, 0.49, False, 0.5),
        (OWN, 0.511, False, None),
        (OWN, 1, True, 1),
    ],
)
def test_a_sets_scale_fills_in_but_never_silently_overrules(own, given, override, expected):
    settled = with_scale(Micrograph(np.zeros((2, 2), np.uint8), calibration=own), Calibration(given), override=override)
    assert (settled.calibration and settled.calibration.um_per_px) == expected
    assert any("contradicts" in warning for warning in settled.warnings) == (expected is None)
