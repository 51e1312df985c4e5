"""Grains that were found at a working size, brought back onto the micrograph."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from grainlib.images.box import usable_box
from grainlib.images.micrograph import Micrograph
from grainlib.segment.grain_map import GrainMap, PixelClass
from grainlib.segment.partition import Partition
from grainlib.segment.tiles import Window


def specimen_window(micrograph: Micrograph) -> Window:
    """The picture less any excluded strips along its sides, so that a data bar has no effect on the rest."""
    return np.s_[0:, 0:] if micrograph.excluded is None else usable_box(micrograph.excluded).slices


def zoomed(pixels: NDArray[np.uint8], zoom: float) -> NDArray[np.uint8]:
    size = [max(round(side * zoom), 1) for side in pixels.shape[1::-1]]
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC), np.uint8)


def at_full_size(
    micrograph: Micrograph, found: Partition, classes: NDArray[np.uint8] | None = None, refusal: str | None = None
) -> GrainMap:
    """`found` and `classes` show the `specimen_window` at any size. `classes` says what lies where no grain does."""
    window = specimen_window(micrograph)
    rows, columns = micrograph.pixels[window].shape[:2]
    # The other classes travel as labels of 0 and below, so that one enlargement keeps both maps in step.
    regions = found.labels.astype(np.float32)
    if classes is not None:
        np.negative(classes, out=regions, where=found.labels == 0, dtype=np.float32)
    regions = _resized_smoothly(regions, rows, columns)

    labels = np.zeros(micrograph.shape, np.int32)
    all_classes = np.full(micrograph.shape, PixelClass.EXCLUDED, np.uint8)
    doubt = np.zeros(micrograph.shape, np.uint8)
    np.maximum(regions, 0, out=labels[window], casting="unsafe")
    np.abs(np.minimum(regions, PixelClass.GRAIN, out=regions), out=all_classes[window], casting="unsafe")
    doubt[window] = cv2.resize(found.doubt, (columns, rows), interpolation=cv2.INTER_LINEAR)
    if micrograph.excluded is not None:
        labels[micrograph.excluded], doubt[micrograph.excluded] = 0, 0
        all_classes[micrograph.excluded] = PixelClass.EXCLUDED

    top, left = (side.start for side in window)
    down, across = rows / found.labels.shape[0], columns / found.labels.shape[1]
    moved = (
        replace(each, row=top + int((each.row + 0.5) * down), column=left + int((each.column + 0.5) * across))
        for each in found.doubts
    )
    return GrainMap(labels, all_classes, doubt, tuple(each for each in moved if labels[each.row, each.column]), refusal)


def _resized_smoothly(regions: NDArray[Any], rows: int, columns: int) -> NDArray[Any]:
    """Enlarge in small steps with a majority vote after each, which rounds off the stairs."""
    steps = int(np.ceil(np.log(rows / len(regions)) / np.log(3)))
    if steps <= 0:
        return cv2.resize(regions, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT)
    for size in np.geomspace(regions.shape[::-1], (columns, rows), steps + 1)[1:].round().astype(int).tolist():
        vote_px = 5 if size[1] > 1.7 * len(regions) else 3
        # Where two regions meet, the median of their labels is the majority's.
        regions = cv2.medianBlur(cv2.resize(regions, size, interpolation=cv2.INTER_NEAREST_EXACT), vote_px)
    return regions
