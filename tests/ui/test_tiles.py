import gzip

import cv2
import numpy as np
import pytest
from starlette.requests import Request

from grainlib.errors import GrainlibError
from grainlib.lab import fields, overviews
from grainlib.ui.viewer.tiles import TILE_ROUTE, Raster, publish
from tests.lab.fixtures import add_sample, admin, png, store  # noqa: F401


def tile(raster, kind, level, column=0, row=0):
    where = {"token": publish(raster).rpartition("/")[2], "kind": kind, "level": level, "column": column, "row": row}
    return TILE_ROUTE.endpoint(Request({"type": "http", "path_params": where}))


def unreadable():
    raise GrainlibError("It is damaged.")


def test_an_edge_tile_holds_every_other_label_exactly():
    labels = np.random.default_rng(0).integers(0, 2**31 - 1, (31, 2101), np.int32)
    raster = Raster.of(labels)
    values = np.frombuffer(gzip.decompress(tile(raster, "values", 1, column=1).body), "<u4")
    assert (values.reshape(16, 27) == labels[::2, 2048::2]).all()
    assert tile(raster, "values", 1, column=2).status_code == 404


def test_a_mosaics_first_picture_needs_no_decoding(store, admin):  # noqa: F811
    pixels = np.zeros((4001, 4100), np.uint8)
    pixels[:, 2000:] = 200
    field, _ = fields.add_field(store, admin, add_sample(store, admin).id, png(pixels), "mosaic.png")
    raster = Raster("mosaic", field.shape, unreadable, overview=lambda: overviews.find_overview(store, field))
    overview = cv2.imdecode(np.frombuffer(tile(raster, "picture", 3).body, np.uint8), cv2.IMREAD_UNCHANGED)
    assert overview.shape == (501, 513)
    assert overview[-1, [249, 250, -1]] == pytest.approx([0, 200, 200], abs=4)
    assert b"It is damaged." in tile(raster, "picture", 0).body


def test_a_mosaics_labels_are_kept_packed_and_give_the_same_tiles(monkeypatch):
    labels = np.random.default_rng(0).integers(0, 2**31 - 1, (31, 2101), np.int32)
    monkeypatch.setattr("grainlib.ui.viewer.tiles.LARGE_PX", 1000)
    packed = Raster("packed", labels.shape, [labels].pop)
    for where in [(0, 0), (0, 2), (1, 1), (2, 0)]:
        bodies = {gzip.decompress(tile(raster, "values", *where).body) for raster in (packed, Raster.of(labels))}
        assert len(bodies) == 1
    assert tile(packed, "values", 1, column=2).status_code == 404
