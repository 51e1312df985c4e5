"""A label image as horizontal runs of equal pixels.

One pass over the pixels makes the runs. Areas, radii and connectivity then cost time and memory in
proportion to the length of the boundaries, and not to the area.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

Indices = NDArray[np.signedinteger]

_ROWS_AT_A_TIME = 256


@dataclass(frozen=True, eq=False)
class Runs:
    """Runs in reading order. Together they cover every pixel, and none passes the end of a row."""

    shape: tuple[int, int]
    start: Indices
    """The flat index of each run's first pixel. Indices are 32-bit, which halves the memory that a mosaic takes."""

    @classmethod
    def of(cls, *images: NDArray[Any]) -> "Runs":
        """The runs along which none of the images changes."""
        rows, columns = images[0].shape
        starts = []
        for top in range(0, rows, _ROWS_AT_A_TIME):
            strips = [image[top : top + _ROWS_AT_A_TIME] for image in images]
            begins = np.zeros(strips[0].shape, bool)
            begins[:, 0] = True
            for strip in strips:
                begins[:, 1:] |= strip[:, 1:] != strip[:, :-1]
            starts.append(_places_of(begins) + np.int32(top * columns))
        return cls((rows, columns), np.concatenate(starts))

    @cached_property
    def length(self) -> Indices:
        return np.diff(self.start, append=np.int32(self.shape[0] * self.shape[1]))

    @cached_property
    def row(self) -> Indices:
        return self.start // self.shape[1]

    @cached_property
    def first_column(self) -> Indices:
        return self.start - self.row * self.shape[1]

    @cached_property
    def last_column(self) -> Indices:
        return self.first_column + self.length - 1

    @cached_property
    def on_frame(self) -> NDArray[np.bool_]:
        rows, columns = self.shape
        return np.asarray(
            (self.row == 0) | (self.row == rows - 1) | (self.first_column == 0) | (self.last_column == columns - 1)
        )

    @cached_property
    def neighbours(self) -> tuple[Indices, Indices]:
        """Pairs of runs that share a pixel edge."""
        rows, columns = self.shape
        # Of two runs that overlap in successive rows, one starts within the other.
        upper, lower = _places_of(self.row < rows - 1), _places_of(self.row > 0)
        beside = _places_of(self.first_column > 0)
        return (
            np.concatenate([upper, lower, beside]),
            np.concatenate([self.at(self.start[upper] + columns), self.at(self.start[lower] - columns), beside - 1]),
        )

    def at(self, flat_index: Indices) -> Indices:
        """The runs that hold these pixels."""
        return np.searchsorted(self.start, flat_index.astype(np.int32, copy=False), side="right").astype(np.int32) - 1

    def values(self, image: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(image[self.row, self.first_column])

    def pieces(self, values: NDArray[Any]) -> Indices:
        """Number the edge-connected sets of runs that have one value, and give each run its set's number."""
        first, second = self.neighbours
        same = values[first] == values[second]
        graph = coo_array((np.ones(same.sum(), bool), (first[same], second[same])), shape=(len(values),) * 2)
        return np.asarray(connected_components(graph, directed=False)[1])


def _places_of(flags: NDArray[np.bool_]) -> Indices:
    return np.flatnonzero(flags).astype(np.int32)


def largest_by(group: Indices, values: NDArray[Any], groups: int) -> NDArray[np.float64]:
    """The largest of the values in each group, and minus infinity for a group that has none."""
    largest = np.full(groups, -np.inf)
    np.maximum.at(largest, group, values.astype(np.float64, copy=False))
    return largest


def smallest_by(group: Indices, values: NDArray[Any], groups: int) -> NDArray[np.float64]:
    return -largest_by(group, -values, groups)
