import io
import struct
import tracemalloc

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from grainlib.errors import GrainlibError
from grainlib.images.formats import Header, probe
from grainlib.images.reading import read_labels, read_micrograph
from tests.images.drawn import etched

GREY = etched()[:120, :160]
RGB = np.dstack([GREY, GREY // 2, 255 - GREY])
WIDE = GREY.astype(np.uint16)
OPAQUE = np.full_like(GREY, 255)
SHUFFLED = np.random.default_rng(0).permutation(256).astype(np.uint8)


def tiff(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **options)


def pillow(pixels, form, mode=None):
    return lambda path: Image.fromarray(pixels).convert(mode).save(path, form)


def png(pixels):
    return lambda path: path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels)))


def pages(*images):
    def save(path):
        with tifffile.TiffWriter(path) as file:
            for pixels, options in images:
                file.write(pixels, **options)

    return save


def palette_png(path):
    image = Image.fromarray(np.argsort(SHUFFLED).astype(np.uint8)[GREY])
    image.putpalette(np.repeat(SHUFFLED, 3).tobytes())
    image.save(path, "PNG")


GREY_FILES = {
    "png": pillow(GREY, "PNG"),
    "bmp": pillow(GREY, "BMP"),
    "rgb bmp": pillow(GREY, "BMP", "RGB"),
    "grey and alpha png": pillow(GREY, "PNG", "LA"),
    "palette png": palette_png,
    "16-bit png": png(WIDE * 257),
    "lzw": tiff(GREY, compression="lzw", predictor=True),
    "tiled bigtiff": tiff(GREY, tile=(64, 64), bigtiff=True, compression="zlib"),
    "white is zero": tiff(255 - GREY, photometric="miniswhite"),
    "palette": tiff(np.argsort(SHUFFLED).astype(np.uint8)[GREY], colormap=np.tile(SHUFFLED * np.uint16(257), (3, 1))),
    "grey and alpha": tiff(np.dstack([GREY, OPAQUE]), photometric="minisblack", extrasamples=["unassalpha"]),
    "12 in 16, shifted": tiff(WIDE * 16),
    "12 in 16, scaled": tiff(np.round(GREY / 255 * 4095).astype(np.uint16)),
    "8 in 16": tiff(WIDE),
    "big-endian 16": tiff(WIDE * 257, byteorder=">"),
    "float to 1": tiff(GREY / np.float32(255)),
    "float to 255": tiff(GREY.astype(np.float64)),
    "thumbnail after": pages((GREY, {}), (RGB[::4, ::4], {})),
    "thumbnail before": pages((GREY[::4, ::4], {"subfiletype": 1}), (GREY, {})),
}
COLOUR_FILES = {
    "alpha png": pillow(RGB, "PNG", "RGBA"),
    "12 in 16 png": png(RGB.astype(np.uint16) * 16),
    "alpha": tiff(np.dstack([RGB, OPAQUE])),
    "planar": tiff(np.moveaxis(RGB, 2, 0), photometric="rgb", planarconfig="separate"),
    "48-bit": tiff(RGB.astype(np.uint16) * 257),
    "cmyk": pillow(RGB, "TIFF", "CMYK"),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "Шлиф 試料.TIF"


@pytest.mark.parametrize(("files", "clean"), [(GREY_FILES, GREY), (COLOUR_FILES, RGB)], ids=["grey", "colour"])
def test_every_lossless_form_gives_the_clean_pixels(path, files, clean):
    for form, save in files.items():
        save(path)
        micrograph = read_micrograph(path)
        np.testing.assert_array_equal(micrograph.pixels, clean, form, strict=True)
        assert (micrograph.name, micrograph.calibration, probe(path)) == (path.name, None, Header(160, 120, 1))


def test_a_jpeg_tiff_keeps_its_colours(path):
    tifffile.imwrite(path, RGB, compression="jpeg", compressionargs={"level": 98}, subsampling=(1, 1))
    assert np.abs(read_micrograph(path).pixels.astype(int) - RGB).mean() < 2


@pytest.mark.parametrize("form", ["JPEG", "PNG", "TIFF"])
def test_exif_orientation_turns_the_image_upright(path, form):
    for code in range(1, 9):
        stored = Image.fromarray(GREY)
        stored.getexif()[274] = code
        stored.save(path, form, exif=stored.getexif(), **{"quality": 100} if form == "JPEG" else {})
        expected = np.array(ImageOps.exif_transpose(stored))
        assert np.abs(read_micrograph(path).pixels.astype(int) - expected).max() <= 2
        assert probe(path).height == len(expected)


@pytest.mark.parametrize("faint", [WIDE + 30_000, GREY - np.float32(100)], ids=["narrow 16-bit", "negative float"])
def test_a_faint_or_unusual_range_keeps_its_detail(path, faint):
    tifffile.imwrite(path, faint)
    assert np.corrcoef(read_micrograph(path).pixels.ravel(), GREY.ravel())[0, 1] > 0.995


def test_a_stack_has_no_default_page(path):
    tifffile.imwrite(path, np.stack([GREY, 255 - GREY]), imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    with pytest.raises(GrainlibError, match="is a stack of 2 images"):
        read_micrograph(path)
    with pytest.raises(GrainlibError, match="has no page 3"):
        read_micrograph(path, 2)
    second = read_micrograph(path, 1)
    assert np.array_equal(second.pixels, 255 - GREY)
    assert (second.name, second.calibration.um_per_px) == (f"{path.name} (page 2)", 0.5)


@pytest.mark.parametrize("form", ["PNG", "JPEG", "BMP", "TIFF"])
def test_a_file_cut_short_anywhere_is_named(path, form):
    saved = io.BytesIO()
    Image.fromarray(GREY).save(saved, form)
    for size in (9, 40, 200, saved.tell() // 2, saved.tell() - 100):
        path.write_bytes(saved.getvalue()[:size])
        with pytest.raises(GrainlibError, match=r"^original\.x is damaged or cut short"):
            read_micrograph(path, name="original.x")


def test_a_stack_cut_short_is_not_taken_for_one_image(path):
    tifffile.imwrite(path, np.stack([GREY] * 3), imagej=True)
    path.write_bytes(path.read_bytes()[: 2 * GREY.size])
    with pytest.raises(GrainlibError, match="cut short"):
        read_micrograph(path)


@pytest.mark.parametrize(("content", "cause"), [(b"", "is empty"), (b"<html>", "is not a TIFF"), (None, "cannot be")])
def test_what_is_no_image_is_named(path, content, cause):
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(GrainlibError, match=f"^{path.name} {cause}"):
        read_micrograph(path)


@pytest.mark.parametrize("form", ["tiff", "bmp"])
def test_a_tiny_file_of_huge_size_is_refused_from_its_header(path, form):
    if form == "tiff":
        tile = imagecodecs.zlib_encode(bytes(4000 * 4000))
        layout = {"shape": (40_000, 40_000), "dtype": "uint8", "tile": (4000, 4000), "compression": "zlib"}
        tifffile.imwrite(path, iter([tile] * 100), **layout)
    else:
        Image.fromarray(GREY).save(path, "BMP")
        content = path.read_bytes()
        path.write_bytes(content[:18] + struct.pack("<ii", 40_000, 40_000) + content[26:])
    tracemalloc.start()
    with pytest.raises(GrainlibError, match="40000 × 40000 pixels, over the limit of 400 megapixels"):
        read_micrograph(path)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 20e6


def test_a_file_over_a_gigabyte_is_refused(path):
    with path.open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(GrainlibError, match="over the limit of 1 GB"):
        probe(path)


@pytest.mark.parametrize("dtype", ["uint32", ">i4", "int64", "float32"])
def test_label_ids_are_kept_exactly(path, dtype):
    tifffile.imwrite(path, np.array([[0, 1], [5, 70_000]], dtype))
    assert read_labels(path).tolist() == [[0, 1], [5, 70_000]]


def test_png_labels_are_the_stored_numbers(path):
    png(WIDE * 250)(path)
    assert np.array_equal(read_labels(path), WIDE * 250)
    palette_png(path)
    assert np.array_equal(read_labels(path), np.argsort(SHUFFLED)[GREY])


@pytest.mark.parametrize(
    ("pixels", "cause"), [(RGB, "colour picture"), (GREY / 7, "fractions"), (-WIDE.astype(np.int16), "labels from -")]
)
def test_what_is_not_labels_is_refused(path, pixels, cause):
    tifffile.imwrite(path, pixels)
    with pytest.raises(GrainlibError, match=cause):
        read_labels(path)
