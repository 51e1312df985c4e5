import json

import cv2
import numpy as np
import pytest

from grainlib.errors import GrainlibError
from grainlib.images.reading import read_labels
from grainlib.learn.prepare import MaskSettings, labels_from_mask, prepare_set
from grainlib.learn.sets import read_set
from grainlib.learn.splits import take_split


def grid_mask(rows=60, columns=90):
    mask = np.full((rows, columns), 255, np.uint8)
    mask[30::30] = mask[:, 30::30] = 0
    return mask


@pytest.fixture
def patches(tmp_path):
    source = tmp_path / "patches"
    for part, stem in (("images", "A{}_{}_{}"), ("masks", "AMask{}_{}_{}")):
        (source / part).mkdir(parents=True)
        for field, row, column in np.ndindex(2, 2, 11):
            patch = grid_mask(60, 330)[30 * row : 30 * row + 30, 30 * column : 30 * column + 30]
            cv2.imwrite(str(source / part / f"{stem.format(field, row + 1, column + 1)}.png"), patch)
    return source


def test_erosion_spares_the_edge_and_the_size_limit_is_inclusive():
    areas = np.bincount(labels_from_mask(grid_mask()).ravel())[1:]
    assert areas.tolist() == [29 * 29, 29 * 27, 29 * 28, 28 * 29, 28 * 27, 28 * 28]
    assert labels_from_mask(grid_mask(), MaskSettings(smallest_px=29 * 28)).max() == 3
    assert (labels_from_mask(~grid_mask(), MaskSettings(erosion_px=0, bright_boundaries=True)) > 0).sum() == 59 * 88


def test_patches_are_stitched_by_number_into_a_set_with_splits(patches, tmp_path):
    assert prepare_set(patches, tmp_path / "set") == {"A0": 22, "A1": 22}
    fields = read_set(tmp_path / "set", "grains")
    np.testing.assert_array_equal(fields[0].micrograph.pixels, grid_mask(60, 330))
    assert list(json.loads((tmp_path / "set/splits.json").read_text())) == ["5", "10", "25", "50", "75"]
    assert len(take_split(fields, tmp_path / "set", 50)) == 1
    with pytest.raises(GrainlibError, match="no 30 % split"):
        take_split(fields, tmp_path / "set", 30)


def test_a_missing_patch_is_named_and_the_other_fields_are_finished(patches, tmp_path):
    (patches / "images/A0_2_3.png").unlink()
    with pytest.raises(GrainlibError, match="row 2, column 3 of A0 is missing"):
        prepare_set(patches, tmp_path / "set")
    fields = read_set(tmp_path / "set", "grains")
    assert [field.name for field in fields] == ["A1.png"]
    with pytest.raises(GrainlibError, match="lists fields with no image: A0"):
        take_split(fields, tmp_path / "set", 75)


@pytest.mark.parametrize("mask_name", ["Damask_0_{}", "Damask_0_{}_mask", "mask_Damask_0_{}", "DamaskMask_0_{}"])
def test_deep_patches_share_one_gain_wherever_their_masks_say_mask(tmp_path, mask_name):
    for part in ("images", "masks"):
        (tmp_path / part).mkdir()
    for column, level in enumerate([3200, 800]):
        cv2.imwrite(str(tmp_path / f"images/Damask_0_{column}.png"), np.full((60, 90), level, np.uint16))
        cv2.imwrite(str(tmp_path / f"masks/{mask_name.format(column)}.png"), grid_mask())
    assert prepare_set(tmp_path, tmp_path / "set") == {"Damask": 10}
    assert cv2.imread(str(tmp_path / "set/images/Damask.png"), 0)[0, [0, -1]].tolist() == [200, 50]


def test_fields_numbered_after_their_magnification_are_not_stitched(tmp_path):
    for part in ("images", "masks"):
        (tmp_path / part).mkdir()
        for number in (1, 2):
            cv2.imwrite(str(tmp_path / part / f"steel_500_{number}.png"), grid_mask())
    assert prepare_set(tmp_path, tmp_path / "set") == {"steel_500_1": 6, "steel_500_2": 6}


def test_masks_of_the_wrong_polarity_are_refused(patches, tmp_path):
    with pytest.raises(GrainlibError, match="dark or bright"):
        prepare_set(patches, tmp_path / "set", MaskSettings(bright_boundaries=True))


def test_the_published_patches_give_the_reference_labels(reference_data, tmp_path):
    names = prepare_set(reference_data / "grains/316l-patches", tmp_path)
    assert len(names) == 8
    for name in names:
        expected = read_labels(reference_data / f"grains/316l-test/labels/{name}.png")
        assert (read_labels(tmp_path / f"labels/{name}.png") == expected).mean() >= 0.999
