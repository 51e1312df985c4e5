import cv2
import numpy as np
import pytest
from skimage.segmentation import find_boundaries

from grainlib.errors import GrainlibError
from grainlib.learn.sets import read_set, samples_of
from grainlib.segment.grain_map import PixelClass
from tests.learn.test_metrics import squares


def as_jpeg(mask):
    return cv2.imdecode(cv2.imencode(".jpg", mask.astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 75])[1], 0)


def write_set(folder, **labels):
    for part in ("images", "labels"):
        (folder / part).mkdir()
    cv2.imwrite(str(folder / "images/a.png"), np.full((100, 100), 90, np.uint8))
    for name, values in labels.items():
        cv2.imwrite(str(folder / f"labels/{name}.png"), values.astype(np.uint16))
    return folder


def test_the_commands_own_output_serves_as_labels(tmp_path):
    classes = np.where(squares() == 7, PixelClass.SECOND_PHASE, np.where(squares() == 9, 0, PixelClass.GRAIN))
    [field] = read_set(write_set(tmp_path, a_labels=squares() * (classes == 1), a_pixels=classes), "grains")
    np.testing.assert_array_equal(field.grains.classes, classes)
    np.testing.assert_array_equal(field.known, squares() != 9)


def test_each_kind_takes_its_own_commands_output(tmp_path):
    folder = write_set(tmp_path, a_labels=squares(), a_classes=squares() % 2)
    assert [read_set(folder, kind)[0].labels.max() for kind in ("grains", "phases")] == [25, 1]


def test_255_is_unpainted_unless_the_labels_are_black_and_white(tmp_path_factory):
    [mask] = read_set(write_set(tmp_path_factory.mktemp("mask"), a=255 * (squares() > 20)), "phases")
    assert (mask.labels.max(), mask.known.mean()) == (1, 1)
    [painted] = read_set(
        write_set(tmp_path_factory.mktemp("part"), a=np.where(squares() > 3, 255, squares() - 1)), "phases"
    )
    assert (painted.labels.max(), painted.known.mean()) == (2, 3 / 25)


@pytest.mark.parametrize(
    ("kind", "labels", "message"),
    [
        ("grains", {"b": squares()}, "has no labels for a"),
        ("grains", {"a": squares()[:50]}, "100 × 50 pixels, but the image a.png is 100 × 100"),
        ("grains", {"a": 0 * squares()}, "holds no grains"),
        ("grains", {"a": squares() % 2}, "grainlib prepare"),
        ("grains", {"a": squares(5, 20) % 256}, "16-bit"),
        ("grains", {"a": as_jpeg(255 * ~find_boundaries(squares()))}, "grainlib prepare"),
        ("phases", {"a": squares() - 1}, "run up to 24"),
        ("phases", {"a": squares() % 2 + 1}, "Number the matrix 0"),
    ],
)
def test_a_faulty_set_is_refused_with_its_cause(tmp_path, kind, labels, message):
    with pytest.raises(GrainlibError, match=message):
        read_set(write_set(tmp_path, **labels), kind)


def test_a_folder_of_images_is_not_a_set(tmp_path):
    with pytest.raises(GrainlibError, match="holds images/ and labels/"):
        read_set(tmp_path, "grains")


def test_the_blank_part_of_a_partly_labelled_field_is_not_taken_for_large_grains(tmp_path):
    [field] = read_set(write_set(tmp_path, a=squares() * (squares() <= 10)), "grains")
    assert field.known[:40].all() and not field.known[42:].any()


def test_white_masks_among_phase_numbers_are_not_taken_for_unpainted(tmp_path):
    write_set(tmp_path, a=squares() % 2, b=squares() % 2 * 255)
    cv2.imwrite(str(tmp_path / "images/b.png"), np.full((100, 100), 90, np.uint8))
    with pytest.raises(GrainlibError, match=r"b\.png are 0 and 255"):
        read_set(tmp_path, "phases")


def test_samples_are_found_as_people_save_them(tmp_path):
    (tmp_path / "Samples.CSV").write_text("field,sample\nGefüge,bar\nb,bar\n", "utf-8")
    assert samples_of(tmp_path, ["Gefu\u0308ge", "b", "c"]) == ["bar", "bar", "field c"]
    (tmp_path / "Samples.CSV").write_text("field,sample\nc,bar\nb,\n")
    with pytest.raises(GrainlibError, match="gives b no sample"):
        samples_of(tmp_path, ["b", "c"])
