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
    def centre(self) -> tuple[float, float]:
        """Row, then column."""
        return (self.top + self.bottom) / 2, (self.left + self.right) / 2

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(max(self.top, 0), max(self.bottom, 0)), slice(max(self.left, 0), max(self.right, 0))

    def holds(self, row: float, column: float) -> bool:
        return self.top <= row < self.bottom and self.left <= column < self.right

    def covers(self, other: "Box") -> bool:
        return around([self, other]) == self

    def overlaps(self, other: "Box") -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )

    def moved(self, columns: int, rows: int) -> "Box":
        return Box(self.left + columns, self.top + rows, self.right + columns, self.bottom + rows)

    def grown(self, columns: int, rows: int, shape: tuple[int, ...]) -> "Box":
        """Larger on every side, as far as an image of `shape` allows."""
        return Box(
            max(self.left - columns, 0),
            max(self.top - rows, 0),
            min(self.right + columns, shape[1]),
            min(self.bottom + rows, shape[0]),
        )


def around(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*((box.left, box.top, box.right, box.bottom) for box in boxes), strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def mask_of(boxes: Iterable[Box], shape: tuple[int, int]) -> NDArray[np.bool_] | None:
    """True inside any of the boxes; None when they cover nothing."""
    mask = np.zeros(shape, bool)
    for box in boxes:
        mask[box.slices] = True
    return mask if mask.any() else None


def usable_box(excluded: NDArray[np.bool_]) -> Box:
    """The smallest box around what is not excluded, so that a data bar leaves a plain rectangle."""
    rows, columns = np.flatnonzero(~excluded.all(axis=1)), np.flatnonzero(~excluded.all(axis=0))
    if not rows.size:
        return Box(0, 0, excluded.shape[1], excluded.shape[0])
    return Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)
