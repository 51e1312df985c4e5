"""Masks that hold only their bounding box, so that thousands fit where a few full-size ones would."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph


@dataclass(frozen=True, eq=False)
class Mask:
    top: int
    left: int
    pixels: NDArray[np.bool_]
    confidence: float = 1.0
    """From SAM: its estimate of the mask's IoU, times the mask's stability."""

    @property
    def bottom(self) -> int:
        return self.top + int(self.pixels.shape[0])

    @property
    def right(self) -> int:
        return self.left + int(self.pixels.shape[1])

    @property
    def box(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @cached_property
    def area_px(self) -> int:
        return int(np.count_nonzero(self.pixels))

    def within(self, top: int, left: int, bottom: int, right: int) -> NDArray[np.bool_]:
        """The mask's pixels in a box that lies inside its own."""
        return self.pixels[top - self.top : bottom - self.top, left - self.left : right - self.left]

    def iou(self, other: "Mask") -> float:
        top, left = max(self.top, other.top), max(self.left, other.left)
        bottom, right = min(self.bottom, other.bottom), min(self.right, other.right)
        if top >= bottom or left >= right:
            return 0.0
        shared = int(np.count_nonzero(self.within(top, left, bottom, right) & other.within(top, left, bottom, right)))
        return shared / (self.area_px + other.area_px - shared)


def cropped(pixels: NDArray[np.bool_], top: int = 0, left: int = 0, confidence: float = 1.0) -> Mask | None:
    """The mask of the true pixels of an array that lies at `top` and `left`; None if there are none."""
    rows, columns = np.flatnonzero(pixels.any(axis=1)), np.flatnonzero(pixels.any(axis=0))
    if not rows.size:
        return None
    inside = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].copy()
    return Mask(top + int(rows[0]), left + int(columns[0]), inside, confidence)


def specimen_of(micrograph: Micrograph) -> Mask:
    """What is not excluded. Working inside its box makes a field with a data bar the same as one without."""
    specimen = cropped(np.ones(micrograph.shape, bool) if micrograph.excluded is None else ~micrograph.excluded)
    if specimen is None:
        raise GrainlibError(f"All of {micrograph.name or 'the field'} is excluded, so there is nothing to segment.")
    return specimen


def masks_of(labels: NDArray[np.integer[Any]]) -> Iterator[Mask]:
    """One mask for each positive label."""
    for label, box in enumerate(ndimage.find_objects(labels), start=1):
        if box is not None:
            yield Mask(box[0].start, box[1].start, labels[box] == label)


def distinct(masks: Sequence[Mask], most_iou: float) -> list[int]:
    """The indices of the masks to keep, best first, so that no two overlap by more than `most_iou`.

    Pixels are compared, not boxes: neighbouring diagonal laths share a box and are still two laths.
    """
    kept: list[int] = []
    known = np.empty((len(masks), 5))
    for index in sorted(range(len(masks)), key=lambda index: -masks[index].confidence):
        mask = masks[index]
        top, left, bottom, right, area_px = known[: len(kept)].T
        height = (np.minimum(bottom, mask.bottom) - np.maximum(top, mask.top)).clip(0)
        width = np.minimum(right, mask.right) - np.maximum(left, mask.left)
        most_shared = np.minimum(height * width, np.minimum(area_px, mask.area_px))
        rivals = np.flatnonzero(most_shared > most_iou * np.maximum(area_px, mask.area_px))
        if all(mask.iou(masks[kept[rival]]) <= most_iou for rival in rivals):
            known[len(kept)] = mask.top, mask.left, mask.bottom, mask.right, mask.area_px
            kept.append(index)
    return kept
