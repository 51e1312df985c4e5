import cv2
import numpy as np
import pytest

from grainlib import Calibration, GrainlibError, Micrograph, PixelClass, load_model, measure_field, read_micrograph
from grainlib.images.box import Box, mask_of
from grainlib.learn.generate import generate_micrograph
from grainlib.learn.metrics import grain_scores
from grainlib.segment.grainnet.model import GrainNet


@pytest.fixture(scope="module")
def model():
    return load_model()


@pytest.fixture(scope="module")
def example():
    return generate_micrograph(1, (600, 800), 40)


def g_of(grains, um_per_px=1.0):
    return measure_field(grains, Calibration(um_per_px)).whole_field.g


@pytest.mark.parametrize(("grain_px", "shape"), [(12, (240, 320)), (45, (600, 800)), (160, (1400, 1800))])
def test_it_needs_no_diameter(model, grain_px, shape):
    micrograph, truth = generate_micrograph(3, shape, grain_px)
    found = model.segment(micrograph)
    assert g_of(found) == pytest.approx(g_of(truth), abs=0.2)
    assert grain_scores(truth.labels, found.labels)["ap50"] > 0.7


@pytest.mark.parametrize(
    ("change", "um_per_px"),
    [
        (lambda pixels: pixels[::-1], 1),
        (np.rot90, 1),
        (lambda pixels: pixels[2:, 2:], 1),
        (lambda pixels: (pixels * 0.8).astype(np.uint8), 1),
        (lambda pixels: cv2.resize(pixels, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC), 0.25),
    ],
    ids=["flipped", "turned", "cropped", "darker", "enlarged"],
)
def test_g_is_steady(model, example, change, um_per_px):
    changed = model.segment(Micrograph(change(example[0].pixels)))
    assert g_of(changed, um_per_px) == pytest.approx(g_of(model.segment(example[0])), abs=0.1)


def test_twins_are_not_counted(model):
    fields = [generate_micrograph(seed, (512, 640), 42, "half-twinned") for seed in range(20, 24)]
    errors = [g_of(model.segment(micrograph)) - g_of(truth) for micrograph, truth in fields]
    assert abs(np.mean(errors)) <= 0.15


def test_scratches_are_not_boundaries(model, example):
    scratched = example[0].pixels.copy()
    for ends in [((0, 80), (799, 420)), ((130, 0), (390, 599)), ((0, 510), (799, 190))]:
        cv2.line(scratched, *ends, (70, 70, 70), 2, cv2.LINE_AA)
    assert g_of(model.segment(Micrograph(scratched))) == pytest.approx(g_of(model.segment(example[0])), abs=0.25)


def test_a_data_bar_changes_nothing(model, example):
    barred = np.pad(example[0].pixels, ((0, 70), (0, 0), (0, 0)))
    found = model.segment(Micrograph(barred, excluded=mask_of([Box(0, 600, 800, 670)], (670, 800))))
    assert np.array_equal(found.labels[:600], model.segment(example[0]).labels)
    assert (found.classes[600:] == PixelClass.EXCLUDED).all()


def test_tiles_leave_no_seams(model, example):
    whole, tiled = model.segment(example[0]), GrainNet(tile_px=192).segment(example[0])
    assert grain_scores(whole.labels, tiled.labels)["ap50"] > 0.97


@pytest.mark.parametrize(
    "pixels",
    [
        np.full((480, 640), 200, np.uint8),
        np.zeros((480, 640, 3), np.uint8),
        np.random.default_rng(0).integers(256, size=(480, 640), dtype=np.uint8),
        np.random.default_rng(0).normal(128, 3, (480, 640, 3)).astype(np.uint8),
        np.full((1, 1), 9, np.uint8),
        np.random.default_rng(0).integers(256, size=(3, 900), dtype=np.uint8),
    ],
    ids=["blank", "black", "noise", "faint noise", "one pixel", "sliver"],
)
def test_no_grains_no_g(model, pixels):
    found = model.segment(Micrograph(pixels))
    assert found.refusal
    assert g_of(found) is None


def test_martensite_is_refused(model, reference_data):
    found = model.segment(read_micrograph(reference_data / "assorted/s50c_martensite.jpg"))
    assert g_of(found) is None
    assert "laths" in found.refusal


def test_the_mount_is_excluded(model, reference_data):
    classes = model.segment(read_micrograph(reference_data / "assorted/brass_c2600.jpg")).classes
    assert (np.r_[classes[:340], classes[1650:]] == PixelClass.EXCLUDED).all()
    assert (classes[430:1540] == PixelClass.GRAIN).mean() > 0.97


def test_watershed_finds_clean_dark_boundaries():
    micrograph, truth = generate_micrograph(4, (600, 800), 40)
    assert grain_scores(truth.labels, load_model("watershed").segment(micrograph).labels)["ap50"] > 0.6
    assert load_model("watershed").segment(Micrograph(np.full((300, 300), 128, np.uint8))).refusal


@pytest.mark.parametrize(
    "content", [b"", b"\x80\x04K\x01.", b"\x02\0\0\0\0\0\0\0{}"], ids=["empty", "pickle", "foreign"]
)
def test_other_files_are_not_taken_for_weights(tmp_path, content):
    (tmp_path / "mine.safetensors").write_bytes(content)
    with pytest.raises(GrainlibError, match=r"mine\.safetensors is not a model"):
        load_model("grainnet", tmp_path / "mine.safetensors")
