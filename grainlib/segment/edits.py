"""A person's corrections. Each is a record of plain values, whose `apply` returns a new map and says what it did.

Points are (x, y): the column, then the row. An edit that would change nothing raises, and says why.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from grainlib.errors import GrainlibError
from grainlib.segment.grain_map import Doubt, GrainMap, PixelClass
from grainlib.segment.phase_map import PhaseMap

Points = tuple[tuple[float, float], ...]
Window = tuple[slice, slice]
Map = TypeVar("Map", GrainMap, PhaseMap)

# A cut that shaves off less than this is a line overshooting into a neighbour's corner.
_SLIVER_PX, _SLIVER_SHARE = 9, 0.02
# A line that stops short of the boundary is carried on, at each end, by up to this share of its length.
_REACH_SHARES = (0, 0.15, 0.4)
_DOUBT_REACH_PX = 3


@dataclass(frozen=True)
class Merge:
    """Join all the grains under the strokes. A click is a stroke of one point."""

    strokes: tuple[Points, ...]

    def apply(self, grain_map: GrainMap) -> tuple[GrainMap, str]:
        drawn = _drawn(grain_map.labels.shape, self.strokes)
        ids = _grains_under(grain_map, drawn)
        if len(ids) < 2:
            raise GrainlibError(
                "Merging takes two grains: drag across their boundary, or click one and then the other."
            )
        window, inside = _extent(grain_map.labels, ids)
        pieces = ndimage.label(inside | drawn[window], np.ones((3, 3)))[0]
        if not set.intersection(*(set(np.unique(pieces[grain_map.labels[window] == grain])) for grain in ids)):
            raise GrainlibError("Those grains do not touch, so they were not merged.")
        labels = grain_map.labels.copy()
        labels[window][inside] = ids[0]
        return _relabelled(grain_map, labels, grain_map.classes), f"Merged {len(ids)} grains"


@dataclass(frozen=True)
class Split:
    """Divide each grain that the line crosses from side to side."""

    line: Points

    def apply(self, grain_map: GrainMap) -> tuple[GrainMap, str]:
        labels, next_id, cut = grain_map.labels.copy(), int(grain_map.labels.max()) + 1, []
        crossed = _grains_under(grain_map, _drawn(labels.shape, [self.line]))
        for reach in _REACH_SHARES:
            drawn = _drawn(labels.shape, [_extended(self.line, reach)])
            for grain in crossed:
                window, inside = _extent(grain_map.labels, [grain])
                parts = _parts(inside, drawn[window])
                if parts.any():
                    labels[window][parts > 0] = next_id - 1 + parts[parts > 0]
                    next_id += int(parts.max())
                    cut.append(grain)
            if cut:
                break
        else:
            raise GrainlibError("Nothing was split. Draw the line right across the grain, from boundary to boundary.")
        # The person has now said where these grains divide, which settles the boundaries suspected inside them.
        doubts = tuple(
            d for d in grain_map.doubts if d.count_change < 0 or grain_map.labels[d.row, d.column] not in cut
        )
        return replace(grain_map, labels=labels, doubts=doubts), f"Split {_grains(len(cut))}"


@dataclass(frozen=True)
class Remove:
    """Make the grains under the stroke unassigned, or second phase."""

    stroke: Points
    into: PixelClass = PixelClass.UNASSIGNED

    def apply(self, grain_map: GrainMap) -> tuple[GrainMap, str]:
        ids = _grains_under(grain_map, _drawn(grain_map.labels.shape, [self.stroke]))
        if not ids:
            raise GrainlibError("There is no grain there.")
        window, inside = _extent(grain_map.labels, ids)
        labels, classes = grain_map.labels.copy(), grain_map.classes.copy()
        labels[window][inside], classes[window][inside] = 0, self.into
        words = "Deleted {}" if self.into == PixelClass.UNASSIGNED else "Marked {} as pore or second phase"
        return _relabelled(grain_map, labels, classes), words.format(_grains(len(ids)))


@dataclass(frozen=True)
class Assign:
    """Make the patch at a point, which is no grain now, one grain or second phase."""

    point: tuple[float, float]
    into: PixelClass = PixelClass.GRAIN

    def apply(self, grain_map: GrainMap) -> tuple[GrainMap, str]:
        row, column = _pixel(grain_map, self.point)
        name = "a grain" if self.into == PixelClass.GRAIN else "pore or second phase"
        if grain_map.classes[row, column] in (PixelClass.GRAIN, self.into):
            raise GrainlibError(f"Click a tinted patch that is not yet {name}.")
        labels, classes = grain_map.labels.copy(), grain_map.classes.copy()
        cv2.floodFill(classes, None, (column, row), (int(self.into),))
        if self.into == PixelClass.GRAIN:
            labels[classes != grain_map.classes] = labels.max() + 1
        return replace(grain_map, labels=labels, classes=classes), f"Marked a patch as {name}"


@dataclass(frozen=True)
class Exclude:
    """Take what lies within an outline out of every test area."""

    outline: Points

    def apply(self, found: Map) -> tuple[Map, str]:
        corners = np.rint(self.outline).astype(np.int32)
        if len(corners) < 3 or not cv2.contourArea(cv2.convexHull(corners)):
            raise GrainlibError("Draw all the way around the area to exclude.")
        area = cv2.fillPoly(np.zeros(found.classes.shape, np.uint8), [corners], (1,)).view(bool)
        words = f"Excluded {np.count_nonzero(area):,} px"
        if isinstance(found, GrainMap):
            labels, classes = found.labels.copy(), found.classes.copy()
            labels[area], classes[area] = 0, PixelClass.EXCLUDED
            return _relabelled(found, labels, classes), words  # type: ignore[return-value]
        return replace(found, excluded=area if found.excluded is None else area | found.excluded), words


@dataclass(frozen=True)
class Confirm:
    """Say that the model was right where it had a doubt."""

    doubt: Doubt

    def apply(self, grain_map: GrainMap) -> tuple[GrainMap, str]:
        if self.doubt not in grain_map.doubts:
            raise GrainlibError("That doubt is already settled.")
        doubts = tuple(doubt for doubt in grain_map.doubts if doubt != self.doubt)
        return replace(grain_map, doubts=doubts), "Confirmed a doubtful place as it is"


@dataclass(frozen=True)
class Paint:
    """Brush a phase on."""

    stroke: Points
    radius_px: float
    phase: int
    """An index into the map's names."""

    def apply(self, phase_map: PhaseMap) -> tuple[PhaseMap, str]:
        if not 0 <= self.phase < len(phase_map.names):
            raise GrainlibError(f"There is no phase {self.phase}; this field has {', '.join(phase_map.names)}.")
        width_px = int(np.clip(round(2 * self.radius_px), 1, 10_000))
        classes, drawn = phase_map.classes.copy(), _drawn(phase_map.classes.shape, [self.stroke], width_px)
        classes[drawn] = self.phase
        painted = drawn if phase_map.painted is None else drawn | phase_map.painted
        return replace(phase_map, classes=classes, painted=painted), f"Painted {phase_map.names[self.phase]}"


def is_on_grain(grain_map: GrainMap, point: tuple[float, float]) -> bool:
    return bool(grain_map.labels[_pixel(grain_map, point)])


def _pixel(grain_map: GrainMap, point: tuple[float, float]) -> tuple[int, int]:
    row, column = np.clip(np.rint(point[::-1]), 0, np.array(grain_map.labels.shape) - 1)
    return int(row), int(column)


def _drawn(shape: tuple[int, ...], strokes: Sequence[Points], width_px: int = 1) -> NDArray[np.bool_]:
    # The last point is repeated so that a click draws a dot.
    lines = [np.rint([*stroke, stroke[-1]]).astype(np.int32) for stroke in strokes if stroke]
    return np.asarray(cv2.polylines(np.zeros(shape, np.uint8), lines, False, (1,), width_px).view(bool))


def _grains_under(grain_map: GrainMap, drawn: NDArray[np.bool_]) -> list[int]:
    return [grain for grain in np.unique(grain_map.labels[drawn]).tolist() if grain]


def _extent(labels: NDArray[np.int32], ids: Sequence[int]) -> tuple[Window, NDArray[np.bool_]]:
    """The window around some grains, detached pieces included, and where they lie in it."""
    inside = labels == ids[0]
    for grain in ids[1:]:
        inside |= labels == grain
    left, top, width, height = cv2.boundingRect(inside.view(np.uint8))
    window = slice(top, top + height), slice(left, left + width)
    return window, inside[window]


def _extended(line: Points, share: float) -> Points:
    points = np.array(line, float).reshape(-1, 2)
    if not len(points):
        return line
    # Each end goes on the way that its last third went, which a shaky hand hardly changes.
    third = max(len(points) // 3, min(len(points) - 1, 1))
    reach_px = share * np.hypot(*np.diff(points, axis=0).T).sum()
    headings = np.array([points[0] - points[third], points[-1] - points[-1 - third]])
    start, end = points[[0, -1]] + reach_px * headings / np.maximum(np.hypot(*headings.T), 1e-9)[:, None]
    return (tuple(start), *line, tuple(end))


def _parts(inside: NDArray[np.bool_], line: NDArray[np.bool_]) -> NDArray[Any]:
    """Number from 1 the parts that a line cuts off a grain. The largest part, and all else, is 0."""
    whole = ndimage.label(inside, np.ones((3, 3)))[0]
    parts = ndimage.label(inside & ~line & np.isin(whole, whole[line & inside]))[0]
    areas = np.bincount(parts.ravel())
    areas[0] = 0
    is_kept = areas >= max(_SLIVER_PX, _SLIVER_SHARE * areas.sum())
    if is_kept.sum() < 2:
        return np.zeros(inside.shape, int)
    nearest = ndimage.distance_transform_edt(~is_kept[parts], return_distances=False, return_indices=True)
    is_kept[areas.argmax()] = False
    return np.where(inside, (is_kept.cumsum() * is_kept)[parts[tuple(nearest)]], 0)


def _relabelled(before: GrainMap, labels: NDArray[np.int32], classes: NDArray[np.uint8]) -> GrainMap:
    """The changed map, less the doubts about boundaries and grains that are no longer there."""
    rows, columns, count_changes = (
        np.array([(d.row, d.column, d.count_change) for d in before.doubts], int).reshape(-1, 3).T
    )
    steps = np.arange(-_DOUBT_REACH_PX, _DOUBT_REACH_PX + 1)
    near_rows = np.clip(rows[:, None, None] + steps[:, None], 0, labels.shape[0] - 1)
    near_columns = np.clip(columns[:, None, None] + steps, 0, labels.shape[1] - 1)

    def is_on_boundary(image: NDArray[np.int32]) -> NDArray[np.bool_]:
        near = image[near_rows, near_columns]
        return np.asarray(((near > 0) & (near < near.max(axis=(1, 2), keepdims=True))).any(axis=(1, 2)))

    is_settled = (count_changes < 0) & is_on_boundary(before.labels) & ~is_on_boundary(labels)
    is_settled |= classes[rows, columns] != before.classes[rows, columns]
    return replace(before, labels=labels, classes=classes, doubts=tuple(compress(before.doubts, ~is_settled)))


def _grains(count: int) -> str:
    return "a grain" if count == 1 else f"{count} grains"
