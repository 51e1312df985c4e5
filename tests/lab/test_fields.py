from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile

from grainlib.errors import GrainlibError
from grainlib.images.calibration import Calibration
from grainlib.lab import bin, fields, revisions
from grainlib.lab.access import recent_changes
from tests.lab.fixtures import add_sample, etched, on_both_databases, png, squares


def tiff(tmp_path, pixels, **options):
    tifffile.imwrite(tmp_path / "made.tif", pixels, photometric="minisblack", **options)
    return (tmp_path / "made.tif").read_bytes()


@on_both_databases
def test_the_same_file_twice_is_one_field_even_at_the_same_moment(store, admin):
    sample, content = add_sample(store, admin), etched(squares())
    with ThreadPoolExecutor(4) as pool:
        added = list(pool.map(lambda name: fields.add_field(store, admin, sample.id, content, name), "abcd"))
    (field,) = fields.list_fields(store, sample.id)
    assert sorted(is_new for _, is_new in added) == [False, False, False, True]
    assert store.files.get(field.file_sha256) == content
    assert (field.width, field.height, field.created_by) == (320, 240, admin.name)


def test_a_field_comes_back_from_the_bin_when_it_is_uploaded_again(store, admin):
    sample = add_sample(store, admin)
    field, _ = fields.add_field(store, admin, sample.id, etched(squares()), "a.png")
    bin.move_to_bin(store, admin, field)
    assert fields.add_field(store, admin, sample.id, etched(squares()), "a.png") == (field, True)
    assert recent_changes(store)[0].change == "Restored the field a.png, by uploading it again"


@pytest.mark.parametrize("content", [b"", b"a shopping list", etched(squares())[:999]], ids=["empty", "text", "cut"])
def test_a_bad_file_is_named_and_nothing_of_it_is_kept(store, admin, content):
    sample = add_sample(store, admin)
    with pytest.raises(GrainlibError, match=r"^lot 7\.png is"):
        fields.add_field(store, admin, sample.id, content, "lot 7.png")
    assert fields.list_fields(store, sample.id) == list(store.files.folder.iterdir()) == []


def test_a_damaged_original_is_not_used_and_uploading_it_again_mends_it(store, admin):
    sample = add_sample(store, admin)
    field, _ = fields.add_field(store, admin, sample.id, etched(squares()), "a.png")
    store.files.path(field.file_sha256).write_bytes(etched(squares(40)))
    with pytest.raises(GrainlibError, match=r"stored copy of a\.png is damaged"):
        fields.load_micrograph(store, field)
    fields.add_field(store, admin, sample.id, etched(squares()), "a.png")
    assert fields.load_micrograph(store, field).pixels[5, 10] == 40


def test_each_page_of_a_stack_is_a_field_and_they_list_in_natural_order(store, admin, tmp_path):
    sample, stack = add_sample(store, admin), np.random.default_rng(0).integers(0, 256, (10, 40, 50), np.uint8)
    for page in (9, 1):
        fields.add_field(store, admin, sample.id, tiff(tmp_path, stack), "z.tif", page=page)
    listed = fields.list_fields(store, sample.id)
    assert [field.name for field in listed] == ["z.tif (page 2)", "z.tif (page 10)"]
    np.testing.assert_array_equal(fields.load_micrograph(store, listed[1]).pixels, stack[9])


def test_a_sidecar_that_comes_later_gives_its_scale(store, admin):
    sample, content = add_sample(store, admin), png(np.zeros((96, 128), np.uint8))
    field, _ = fields.add_field(store, admin, sample.id, content, "a.png")
    sidecar = "$CM_FORMAT JEOL/EO\n$CM_FULL_SIZE 128 96\n$$SM_MICRON_BAR 20\n$$SM_MICRON_MARKER 10um\n"
    field, is_new = fields.add_field(store, admin, sample.id, content, "a.png", sidecar=sidecar)
    assert not is_new
    assert fields.load_micrograph(store, field).calibration.um_per_px == field.own_calibration.um_per_px == 0.5


def test_a_sets_scale_fills_in_and_never_silently_overrules_a_files_own(store, admin, tmp_path):
    sample = add_sample(store, admin)
    calibrated = tiff(tmp_path, np.zeros((40, 50), np.uint8), imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    ids = [fields.add_field(store, admin, sample.id, each, "f")[0].id for each in (calibrated, etched(squares()))]

    def scales(um_per_px, **options):
        revisions.set_scale_of_fields(store, admin, ids, Calibration(um_per_px), **options)
        loaded = [fields.load_micrograph(store, fields.get_field(store, each)) for each in ids]
        return [(each.calibration and each.calibration.um_per_px, len(each.warnings)) for each in loaded]

    assert scales(0.505) == [(0.5, 0), (0.505, 0)]
    assert scales(1.0) == [(None, 1), (1.0, 0)]
    assert scales(1.0, override=True) == [(1.0, 0), (1.0, 0)]
