import numpy as np
import pytest
import tifffile

from grainlib.errors import GrainlibError
from grainlib.lab import fields
from grainlib.lab.access import local_user
from grainlib.store.database import open_store
from grainlib.ui.rasters import picture_of
from tests.lab.fixtures import add_sample


def test_a_damaged_picture_is_not_shown_even_if_it_still_decodes(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAINLIB_DATA", str(tmp_path / "data"))
    store, user, pixels = open_store(), local_user(), np.random.default_rng(0).integers(0, 256, (80, 90), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    content = (tmp_path / "a.tif").read_bytes()
    field, _ = fields.add_field(store, user, add_sample(store, user).id, content, "a.tif")
    assert np.array_equal(picture_of(field).load(), pixels)

    store.files.path(field.file_sha256).write_bytes(content[:-900] + bytes(900))
    with pytest.raises(GrainlibError, match=r"a\.tif is damaged"):
        picture_of(field).load()
