"""A person's corrections. Each is a record of plain values, whose `apply` returns a new map and says what it did.

Points are (x, y): the column, then the row. An edit that would change nothing raises, and says why.
With `in_place`, the new map takes over the old one's arrays, which saves a copy of a mosaic.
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
_ROWS_AT_A_TIME = 256
_FLOODED = 255


@dataclass(frozen=True)
class Merge:
    """Join all the grains under the strokes. A click is a stroke of one point."""

    strokes: tuple[Points, ...]

    def apply(self, grain_map: GrainMap, *, in_place: bool = False) -> tuple[GrainMap, str]:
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
        return _relabelled(grain_map, window, inside, ids[0], PixelClass.GRAIN, in_place), f"Merged {len(ids)} grains"


@dataclass(frozen=True)
class Split:
    """Divide each grain that the line crosses from side to side."""

    line: Points

    def apply(self, grain_map: GrainMap, *, in_place: bool = False) -> tuple[GrainMap, str]:
        shape, cut = grain_map.labels.shape, {}
        crossed = _grains_under(grain_map, _drawn(shape, [self.line]))
        for reach in _REACH_SHARES:
            drawn = _drawn(shape, [_extended(self.line, reach)])
            for grain in crossed:
                window, inside = _extent(grain_map.labels, [grain])
                parts = _parts(inside, drawn[window])
                if parts.any():
                    cut[grain] = window, parts
            if cut:
                break
        else:
            raise GrainlibError("Nothing was split. Draw the line right across the grain, from boundary to boundary.")
        # The person has now said where these grains divide, which settles the boundaries suspected inside them.
        doubts = tuple(
            d for d in grain_map.doubts if d.count_change < 0 or grain_map.labels[d.row, d.column] not in cut
        )
        labels, last_id = grain_map.labels if in_place else grain_map.labels.copy(), int(grain_map.labels.max())
        for window, parts in cut.values():
            labels[window][parts > 0] = last_id + parts[parts > 0]
            last_id += int(parts.max())
        return replace(grain_map, labels=labels, doubts=doubts), f"Split {_grains(len(cut))}"


@dataclass(frozen=True)
class Remove:
    """Make the grains under the stroke unassigned, or second phase."""

    stroke: Points
    into: PixelClass = PixelClass.UNASSIGNED

    def apply(self, grain_map: GrainMap, *, in_place: bool = False) -> tuple[GrainMap, str]:
        ids = _grains_under(grain_map, _drawn(grain_map.labels.shape, [self.stroke]))
        if not ids:
            raise GrainlibError("There is no grain there.")
        window, inside = _extent(grain_map.labels, ids)
        words = "Deleted {}" if self.into == PixelClass.UNASSIGNED else "Marked {} as pore or second phase"
        return _relabelled(grain_map, window, inside, 0, self.into, in_place), words.format(_grains(len(ids)))


@dataclass(frozen=True)
class Assign:
    """Make the patch at a point, which is no grain now, one grain or second phase."""

    point: tuple[float, float]
    into: PixelClass = PixelClass.GRAIN

    def apply(self, grain_map: GrainMap, *, in_place: bool = False) -> tuple[GrainMap, str]:
        row, column = _pixel(grain_map, self.point)
        name = "a grain" if self.into == PixelClass.GRAIN else "pore or second phase"
        if grain_map.classes[row, column] in (PixelClass.GRAIN, self.into):
            raise GrainlibError(f"Click a tinted patch that is not yet {name}.")
        labels, classes = _arrays_to_change(grain_map, in_place)
        window = _window(cv2.floodFill(classes, None, (column, row), (_FLOODED,))[3])
        patch = classes[window] == _FLOODED
        classes[window][patch] = self.into
        if self.into == PixelClass.GRAIN:
            labels[window][patch] = labels.max() + 1
        return replace(grain_map, labels=labels, classes=classes), f"Marked a patch as {name}"


@dataclass(frozen=True)
class Exclude:
    """Take what lies within an outline out of every test area."""

    outline: Points

    def apply(self, found: Map, *, in_place: bool = False) -> tuple[Map, str]:
        corners = np.rint(self.outline).astype(np.int32)
        if len(corners) < 3 or not cv2.contourArea(cv2.convexHull(corners)):
            raise GrainlibError("Draw all the way around the area to exclude.")
        area = cv2.fillPoly(np.zeros(found.classes.shape, np.uint8), [corners], (1,)).view(bool)
        if not area.any():
            raise GrainlibError("That area lies outside the image.")
        words = f"Excluded {np.count_nonzero(area):,} px"
        if isinstance(found, GrainMap):
            window = _window(cv2.boundingRect(area.view(np.uint8)))
            return _relabelled(found, window, area[window], 0, PixelClass.EXCLUDED, in_place), words  # type: ignore[return-value]
        return replace(found, excluded=area if found.excluded is None else area | found.excluded), words


@dataclass(frozen=True)
class Confirm:
    """Say that the model was right where it had a doubt."""

    doubt: Doubt

    def apply(self, grain_map: GrainMap, *, in_place: bool = False) -> tuple[GrainMap, str]:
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


GrainEdit = Merge | Split | Remove | Assign | Exclude | Confirm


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
    inside = np.zeros(labels.shape, bool)
    for top in range(0, len(labels), _ROWS_AT_A_TIME):
        rows = slice(top, top + _ROWS_AT_A_TIME)
        for grain in ids:
            # Zeros take no memory until they are written to.
            if (found := labels[rows] == grain).any():
                inside[rows] |= found
    window = _window(cv2.boundingRect(inside.view(np.uint8)))
    return window, inside[window]


def _window(rectangle: Sequence[int]) -> Window:
    left, top, width, height = rectangle
    return slice(top, top + height), slice(left, left + width)


def _arrays_to_change(grain_map: GrainMap, in_place: bool) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    return (grain_map.labels, grain_map.classes) if in_place else (grain_map.labels.copy(), grain_map.classes.copy())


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


def _relabelled(
    before: GrainMap, window: Window, where: NDArray[np.bool_], label: int, into: PixelClass, in_place: bool
) -> GrainMap:
    """The map with some pixels changed, less the doubts about boundaries and grains that are no longer there."""
    labels, classes = _arrays_to_change(before, in_place)
    rows, columns, count_changes = (
        np.array([(d.row, d.column, d.count_change) for d in before.doubts], int).reshape(-1, 3).T
    )
    steps = np.arange(-_DOUBT_REACH_PX, _DOUBT_REACH_PX + 1)
    near_rows = np.clip(rows[:, None, None] + steps[:, None], 0, labels.shape[0] - 1)
    near_columns = np.clip(columns[:, None, None] + steps, 0, labels.shape[1] - 1)

    def is_on_boundary() -> NDArray[np.bool_]:
        near = labels[near_rows, near_columns]
        return np.asarray(((near > 0) & (near < near.max(axis=(1, 2), keepdims=True))).any(axis=(1, 2)))

    was_on_boundary, earlier_classes = is_on_boundary(), classes[rows, columns]
    labels[window][where], classes[window][where] = label, into
    is_settled = (count_changes < 0) & was_on_boundary & ~is_on_boundary()
    is_settled |= classes[rows, columns] != earlier_classes
    return replace(before, labels=labels, classes=classes, doubts=tuple(compress(before.doubts, ~is_settled)))


def _grains(count: int) -> str:
    return "a grain" if count == 1 else f"{count} grains"
