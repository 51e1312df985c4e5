import numpy as np
import pytest
import tifffile
from PIL import Image

from grainlib.images.box import Box
from grainlib.images.calibration import Calibration
from grainlib.images.reading import read_micrograph
from grainlib.images.settling import with_scale
from tests.images.drawn import etched, with_bar

JEOL = "$CM_FULL_SIZE 640 480\r\n$$SM_MICRON_BAR 80\r\n$$SM_MICRON_MARKER 20um\r\n"
HITACHI = "[SemImageFile]\r\nDataSize=640x480\r\nPixelSize=250.0\r\nMicronMarker=20000\r\n"
TESCAN = "[MAIN]\r\nImageStripSize=0\r\nPixelSizeX=250.00e-9\r\nPixelSizeY=250.00e-9\r\n[SEM]\r\nHV=15000\r\n"
PHENOM = '<FeiImage><databarHeight>0</databarHeight><pixelWidth unit="um">0.25</pixelWidth></FeiImage>'


def tag(code, text):
    content = text.encode("latin-1")
    return {"extratags": [(code, "B", len(content), content, True)]}


def fei(x_m=2.5e-7, y_m=2.5e-7):
    return tag(34682, f"[Scan]\nPixelWidth={x_m}\nPixelHeight={y_m}\n[Image]\nResolutionX=640\nResolutionY=440\n")


def zeiss(**entries):
    return tag(34118, "0\r\n" + "".join(f"{key.upper()}\r\nName = {value}\r\n" for key, value in entries.items()))


def imagej(unit, per_unit, **options):
    return {"imagej": True, "resolution": (per_unit, per_unit), "metadata": {"unit": unit}, **options}


def ome(size, unit):
    sides = {f"PhysicalSize{axis}{key}": value for axis in "XY" for key, value in (("", size), ("Unit", unit))}
    return {"ome": True, "metadata": sides}


@pytest.fixture
def read(tmp_path):
    def save_and_read(options, shape=(480, 640), sidecar=None):
        tifffile.imwrite(tmp_path / "a.tif", np.zeros(shape, np.uint8), **options)
        return read_micrograph(tmp_path / "a.tif", sidecar=sidecar)

    return save_and_read


@pytest.mark.parametrize(
    "options",
    [
        fei(),
        tag(50431, "\x02\0\0" + TESCAN),
        {"extratags": [(34683, "s", 0, PHENOM, True)]},
        zeiss(ap_image_pixel_size="250.0 nm", ap_pixel_size="0.0 fm", ap_width="160.0 µm"),
        zeiss(ap_width="0.16 mm", dp_image_store="640 * 480"),
        *(imagej(unit, 4) for unit in ("um", "micron", "microns", "\\u00B5m")),
        imagej("nm", 0.004),
        imagej("mm", 4000),
        imagej("cm", 40_000),
        *(ome(*side) for side in [(250_000, "pm"), (250, "nm"), (0.25, "µm"), (0.25, "um"), (2.5e-7, "m")]),
    ],
)
def test_each_vendor_and_unit(read, options):
    micrograph = read(options)
    assert (micrograph.calibration.um_per_px, micrograph.calibration.source) == (pytest.approx(0.25), "metadata")
    assert micrograph.warnings == ()


@pytest.mark.parametrize(
    ("name", "content"), [("a.txt", JEOL.encode()), ("a.TXT", HITACHI.encode("utf-16")), ("a-jpg.hdr", TESCAN.encode())]
)
def test_a_text_file_beside_the_image(tmp_path, name, content):
    Image.new("L", (640, 512)).save(tmp_path / "a.jpg")
    (tmp_path / name).write_bytes(content)
    assert read_micrograph(tmp_path / "a.jpg").calibration.um_per_px == 0.25
    assert read_micrograph(tmp_path / "a.jpg", name="other.jpg").calibration is None


def test_zeiss_pixel_size_is_for_1024_columns_only(read):
    both = zeiss(ap_pixel_size="20.00 nm", ap_image_pixel_size="10.00 nm")
    assert read(both, (1536, 2048)).calibration.um_per_px == 0.01
    assert read(zeiss(ap_pixel_size="20.00 nm"), (1536, 2048)).calibration.um_per_px == 0.01


@pytest.mark.parametrize(
    "options",
    [
        *({"resolution": (dpi, dpi), "resolutionunit": "inch"} for dpi in (72, 96, 25_400)),
        {"resolution": (4000, 4000), "resolutionunit": "centimeter"},
        imagej("inch", 300),
        imagej("cm", 80),
        imagej("pixel", 1),
        ome(25400 / 72, "µm"),
        fei(1, 1),
    ],
)
def test_print_resolutions_and_placeholders_are_no_scale(read, options):
    assert read(options).calibration is None


@pytest.mark.parametrize(
    ("options", "sidecar", "cause"),
    [
        (fei(), None, "640 px wide, and this one is 320"),
        ({}, JEOL, "resized or cropped"),
        ({}, HITACHI, "resized or cropped"),
        (zeiss(ap_image_pixel_size="250.0 nm", ap_width="160.0 µm"), None, "resized or cropped"),
        (zeiss(ap_width="160.0 µm"), None, "resized or cropped"),
        ({"description": '<OME><Pixels SizeX="640" PhysicalSizeX="1"/></OME>'}, None, "resized or cropped"),
        (imagej("um", 4, software="Adobe Photoshop 25"), None, "image editor"),
        ({"description": "ImageJ=1.54\nunit=um", "resolution": (72, 72)}, None, "print resolution"),
        (imagej("furlong", 4), None, "'furlong' is not a known unit"),
        (imagej("um", 2), TESCAN, "disagree"),
        ({}, JEOL.replace("BAR 80", "BAR 0"), "garbled"),
    ],
)
def test_a_record_that_may_be_stale_gives_no_scale_and_says_why(read, options, sidecar, cause):
    micrograph = read(options, (240, 320), sidecar)
    assert micrograph.calibration is None
    assert cause in micrograph.warnings[0]


def test_a_data_bar_of_another_height_shows_a_resize(tmp_path):
    pixels = with_bar(etched(), "ticked strip", 0).pixels
    Image.fromarray(pixels).save(tmp_path / "a.png")
    rows = len(pixels) - len(etched())
    as_saved, halved = (TESCAN.replace("Size=0", f"Size={strip}") for strip in (rows, 2 * rows))
    assert read_micrograph(tmp_path / "a.png", sidecar=as_saved).calibration.um_per_px == 0.25
    assert read_micrograph(tmp_path / "a.png", sidecar=halved).calibration is None


def test_the_recorded_data_bar_is_excluded_and_may_be_cut_off(read):
    assert read(fei()).exclusions == (Box(0, 440, 640, 480),)
    without_bar = read(fei(), (440, 640))
    assert (without_bar.excluded, without_bar.calibration.um_per_px) == (None, 0.25)


def test_oblong_pixels_are_refused_a_scale_by_name(read):
    micrograph = read(fei(y_m=5e-7))
    assert "not square (0.25 × 0.5 µm)" in micrograph.warnings[0]
    assert with_scale(micrograph, Calibration(0.25)).calibration is None
