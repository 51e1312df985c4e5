"""Rectangles of pixels, which is how data bars and scale bars are excluded."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Box:
    """Columns `left` to `right` and rows `top` to `bottom`; like a slice, it stops before the second of each."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(max(self.top, 0), max(self.bottom, 0)), slice(max(self.left, 0), max(self.right, 0))


def mask_of(boxes: Iterable[Box], shape: tuple[int, int]) -> NDArray[np.bool_] | None:
    """True inside any of the boxes; None when they cover nothing."""
    mask = np.zeros(shape, bool)
    for box in boxes:
        mask[box.slices] = True
    return mask if mask.any() else None
