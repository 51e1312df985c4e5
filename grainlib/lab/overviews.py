"""A small copy of each large picture, made at upload, so that a mosaic shows before its file is decoded."""

import numpy as np
from numpy.typing import NDArray

from grainlib.images.pyramid import at_level, top_level
from grainlib.store.database import Store
from grainlib.store.derived import find_derived, keep_derived, signature
from grainlib.store.maps import get_arrays, put_arrays
from grainlib.store.records import Field

_QUICK_TO_DECODE_PX = 16_000_000


def keep_overview(store: Store, field: Field, pixels: NDArray[np.uint8]) -> None:
    if field.width * field.height > _QUICK_TO_DECODE_PX:
        overview = at_level(pixels, top_level(field.shape))
        keep_derived(store, _key(field), put_arrays(store.files, {"pixels": overview}))


def find_overview(store: Store, field: Field) -> NDArray[np.uint8] | None:
    """The top level of the field's pyramid, if it was kept."""
    sha256 = find_derived(store, _key(field))
    return get_arrays(store.files, sha256)["pixels"] if sha256 else None


def _key(field: Field) -> str:
    return signature("overview", field.file_sha256, field.page, top_level(field.shape))
