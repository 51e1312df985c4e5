import numpy as np
import pytest
import tifffile

from grainlib.errors import GrainlibError
from grainlib.images.inputs import expand_inputs


def test_a_folder_gives_its_images_in_order_and_notes_the_rest(tmp_path):
    for name in ("f10.PNG", "f2.tif", "f2.txt", "._f2.tif"):
        (tmp_path / name).touch()
    (tmp_path / "old").mkdir()
    images, notes = expand_inputs([tmp_path, tmp_path / "missing.jpg"])
    assert [image.name for image in images] == ["f2.tif", "f10.PNG", "missing.jpg"]
    assert [name in note for name, note in zip(("._f2.tif", "f2.txt", "old"), notes, strict=True)] == [True] * 3


def test_inputs_with_the_same_outputs_are_refused():
    with pytest.raises(GrainlibError, match=r"a\.tif and b.A\.png would write the same"):
        expand_inputs(["a.tif", "b/A.png"])
    assert len(expand_inputs(["a.tif", "b/A.png"], writes_outputs=False)[0]) == 2


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(GrainlibError, match="There are no TIFF"):
        expand_inputs([tmp_path])


@pytest.mark.parametrize(("page", "stems"), [("all", ["a_page1", "a_page2", "b"]), ("2", ["a_page2", "b"])])
def test_pages_are_taken_from_stacks_only(tmp_path, page, stems):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((2, 9, 9), np.uint8))
    tifffile.imwrite(tmp_path / "b.tif", np.zeros((9, 9), np.uint8))
    assert [image.stem for image in expand_inputs([tmp_path], page)[0]] == stems
