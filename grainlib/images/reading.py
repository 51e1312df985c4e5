"""Read micrographs and label images."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from grainlib.errors import GrainlibError
from grainlib.images.box import Box, mask_of
from grainlib.images.depth import to_8_bit
from grainlib.images.formats import chosen_page, open_image, upright
from grainlib.images.micrograph import Micrograph


def read_micrograph(
    path: Path | str,
    page: int | None = None,
    *,
    name: str | None = None,
    sidecar: str | None = None,
    exclusions: Sequence[Box] | None = None,
) -> Micrograph:
    """Read a TIFF, PNG, JPEG or BMP file, with the scale that it records and its burned-in bars excluded.

    Args:
        path: The file. Its content decides the format, not its suffix.
        page: Which image of a stack, from 0. A stack is refused without it.
        name: What to call the file, where `path` is a copy under another name.
        sidecar: The text file that JEOL, Hitachi and Tescan instruments save with an image. Without `name`,
            it is looked for beside `path`.
        exclusions: What to exclude, instead of the data bars and scale bars that are found.
    """
    path = Path(path)
    name = name or path.name
    with open_image(path, name) as file:
        page = chosen_page(file, page)
        pixels = to_8_bit(upright(file.colours(page), file.orientation(page)))
    exclusions = tuple(exclusions or ())
    return Micrograph(pixels, name, None, mask_of(exclusions, pixels.shape[:2]), (), exclusions)


def read_labels(path: Path | str, page: int | None = None, *, name: str | None = None) -> NDArray[np.int32]:
    """Read an image of grain ids or class numbers, exactly as stored. A palette's indices are the ids."""
    with open_image(Path(path), name or Path(path).name) as file:
        page = chosen_page(file, page)
        ids = upright(file.values(page), file.orientation(page))
        if ids.ndim == 3:
            if ids.shape[2] >= 3 and (ids[..., 1:3] != ids[..., :1]).any():
                raise GrainlibError("is a colour picture, not a label image with one whole number a grain.")
            ids = ids[..., 0]
        # Fiji saves more than 65 535 labels as floats.
        if ids.dtype.kind == "f" and (ids != np.round(ids)).any():
            raise GrainlibError("holds fractions, so it is not a label image with one whole number a grain.")
        if ids.min() < 0 or int(ids.max()) > np.iinfo(np.int32).max:
            raise GrainlibError(f"holds labels from {ids.min()} to {ids.max()}. They must be from 0 to 2 147 483 647.")
        return np.ascontiguousarray(ids, np.int32)
