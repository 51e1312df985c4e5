"""Stored fields as the viewer takes them."""

import threading
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import ArrayLike, NDArray

from grainlib import colours
from grainlib.lab.fields import load_micrograph
from grainlib.lab.overviews import find_overview
from grainlib.lab.revisions import load_grain_map
from grainlib.report.overlay import CLASS_COLOURS
from grainlib.segment.grain_map import GrainMap, PixelClass
from grainlib.store.database import Store
from grainlib.store.maps import LARGE_PX
from grainlib.store.records import Field, Revision
from grainlib.ui.session import current_store
from grainlib.ui.viewer import Layer, Raster

OUTLINES = "Outlines"

_CLASS_PALETTE = [
    colours.translucent(CLASS_COLOURS[kind], 0.6) if kind in CLASS_COLOURS else None for kind in PixelClass
]
_DOUBT_PALETTE = [colours.translucent(colours.DOUBT, level / 255) for level in range(256)]

_recent_maps: LRUCache[str, GrainMap] = LRUCache(LARGE_PX, lambda grain_map: grain_map.labels.size)


def picture_of(field: Field) -> Raster:
    """The field's pixels. The page does not wait for them: the file is decoded when the first tile is asked for."""
    store = current_store()
    return Raster(
        f"picture:{field.file_sha256}:{field.page}",
        field.shape,
        lambda: load_micrograph(store, field).pixels,
        overview=lambda: find_overview(store, field),
    )


def grain_layers(
    field: Field,
    revision: Revision,
    palette: Sequence[str | None] = (),
    table: ArrayLike | None = None,
    *,
    name: str = OUTLINES,
    visible: bool = True,
) -> list[Layer]:
    """The grains, filled by `table` and `palette`, and what is not grain. Empty before the field is segmented."""
    if revision.grains is None:
        return []
    store, key = current_store(), _map_key(revision)
    labels = Raster(f"labels:{key}", field.shape, lambda: grain_map_of(store, revision).labels)
    classes = Raster(f"classes:{key}", field.shape, lambda: grain_map_of(store, revision).classes)
    return [
        Layer(name, labels, palette, table, colours.translucent(colours.OUTLINE, 0.85), visible=visible, shortcut="o"),
        Layer(name, classes, _CLASS_PALETTE, visible=visible),
    ]


def doubt_layer(field: Field, revision: Revision) -> Layer:
    store = current_store()

    def load() -> NDArray[np.uint8]:
        grain_map = load_grain_map(store, revision)
        assert grain_map is not None and grain_map.doubt is not None
        return grain_map.doubt

    assert revision.grains is not None
    raster = Raster(f"doubt:{store.folder}:{revision.grains.segmentation_id}", field.shape, load)
    return Layer("Doubt", raster, _DOUBT_PALETTE, visible=False, shortcut="u", legend={"Model unsure": colours.DOUBT})


def _map_key(revision: Revision) -> str:
    return f"{revision.grains and revision.grains.map_sha256}:{revision.exclusions}"


@cached(_recent_maps, key=lambda _, revision: _map_key(revision), condition=threading.Condition())
def grain_map_of(store: Store, revision: Revision) -> GrainMap:
    """A segmented revision's map, read once for all its layers unless it is a mosaic's. Do not change it."""
    grain_map = load_grain_map(store, revision, with_doubt=False)
    assert grain_map is not None
    return grain_map
