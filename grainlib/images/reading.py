"""Read micrographs and label images."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from grainlib.errors import GrainlibError
from grainlib.images.box import Box, mask_of
from grainlib.images.depth import to_8_bit
from grainlib.images.formats import chosen_page, open_image, upright
from grainlib.images.inputs import page_name
from grainlib.images.micrograph import Micrograph
from grainlib.images.overlays import find_overlays
from grainlib.images.recorded import read_recorded
from grainlib.images.sidecar import sidecar_beside
from grainlib.images.vendors.record import Metadata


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
    with open_image(path, name or path.name) as file:
        page = chosen_page(file, page)
        orientation = file.orientation(page)
        pixels = to_8_bit(upright(file.colours(page), orientation))
        tags, stored_size = file.tags(page), file.sizes[page]
    if sidecar is None and name is None:
        sidecar = sidecar_beside(path)

    height, width = pixels.shape[:2]
    boxes = find_overlays(pixels) if exclusions is None else tuple(exclusions)
    strip = next((box for box in boxes if box.width == width and box.bottom == height), None)
    seen_rows = strip.height if strip and exclusions is None else 0
    recorded = read_recorded(Metadata(tags, sidecar or "", *stored_size), seen_rows)
    if exclusions is None and recorded.data_bar_rows and orientation == 1:
        recorded_strip = Box(0, height - recorded.data_bar_rows, width, height)
        boxes = (recorded_strip, *(box for box in boxes if box != strip))
    return Micrograph(
        pixels,
        name or page_name(path.name, page if len(file.sizes) > 1 else None),
        recorded.calibration,
        mask_of(boxes, (height, width)),
        (recorded.warning,) if recorded.warning else (),
        boxes,
        recorded.square_pixels,
    )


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
