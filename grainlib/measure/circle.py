"""Jeffries' count, in the smallest circle that holds a target number of whole grains."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from grainlib.errors import GrainlibError
from grainlib.images.calibration import Calibration
from grainlib.measure.grains import GrainTable
from grainlib.measure.layout import Layout
from grainlib.measure.planimetric import Density, density
from grainlib.segment.grain_map import PixelClass

# The circle leaves the middle of the field only for this many times the radius that exclusions allow it there.
_ROOM_WORTH_MOVING_FOR = 1.25
_SEARCH_GRID = 500
_ROWS_AT_A_TIME = 256


@dataclass(frozen=True, kw_only=True)
class CircleCount(Density):
    """All but the target is None when no circle in the field holds that many grains."""

    target_grains: int | None
    """None when the radius was given instead."""
    radius_px: float | None = None
    inside: int | None = None
    intercepted: int | None = None


@dataclass(frozen=True, repr=False)
class CircleSweep:
    """Every circle that fits the field. Entry `n - 1` of each column is for a target of `n` grains."""

    centre_row: int
    centre_column: int
    largest_radius_px: float
    radius_px: tuple[float, ...]
    inside: tuple[int, ...]
    """Above the target where several grains come inside at one radius."""
    intercepted: tuple[int, ...]
    grain_area_px: tuple[float, ...]
    """The circle less second phase and unassigned area. N_A is (inside + intercepted / 2) over this."""
    second_phase_px: tuple[float, ...]

    @property
    def largest_target(self) -> int:
        return len(self.radius_px)

    def count(self, target_grains: int, calibration: Calibration | None) -> CircleCount:
        if target_grains < 1:
            raise GrainlibError(f"The circle's target must be at least 1 grain, not {target_grains}.")
        if target_grains > self.largest_target:
            return CircleCount(target_grains=target_grains)
        entry = target_grains - 1
        inside, intercepted = self.inside[entry], self.intercepted[entry]
        found = density(inside + intercepted / 2, self.grain_area_px[entry], self.second_phase_px[entry], calibration)
        return CircleCount(
            **vars(found),
            target_grains=target_grains,
            radius_px=self.radius_px[entry],
            inside=inside,
            intercepted=intercepted,
        )


def place_circle(layout: Layout) -> tuple[tuple[int, int], float]:
    """The circle's centre in the layout's box, and the radius at which it meets the frame or an exclusion."""
    rows, columns = layout.runs.shape
    middle = rows // 2, columns // 2
    room = room_px(layout, middle)
    if room * _ROOM_WORTH_MOVING_FOR >= min(middle):
        return middle, room
    step = math.ceil(max(rows, columns) / _SEARCH_GRID)
    usable = np.pad(layout.classes[::step, ::step] != PixelClass.EXCLUDED.value, 1).view(np.uint8)
    depth = cv2.distanceTransform(usable, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
    row, column = divmod(int(depth.argmax()), depth.shape[1])
    deepest = row * step, column * step
    more_room = room_px(layout, deepest)
    return (deepest, more_room) if more_room > room * _ROOM_WORTH_MOVING_FOR else (middle, room)


def room_px(layout: Layout, centre: tuple[int, int]) -> float:
    runs, (rows, columns), (row, column) = layout.runs, layout.runs.shape, centre
    excluded = layout.run_class == PixelClass.EXCLUDED.value
    across = np.clip(column, runs.first_column[excluded], runs.last_column[excluded]) - column
    to_exclusion = np.hypot(runs.row[excluded] - row, across).min(initial=np.inf)
    # Short of the last usable pixel, so that a grain which the frame cuts is never taken for a whole one.
    return max(0.0, min(row, column, rows - 1 - row, columns - 1 - column, float(to_exclusion) - 1) - 0.01)


def sweep_circle(layout: Layout, grains: GrainTable, centre: tuple[int, int], largest_radius_px: float) -> CircleSweep:
    farthest = np.sort(grains.farthest_px)
    radii = farthest[(farthest <= largest_radius_px) & (farthest > 0)]
    inside, intercepted, grain_area, second_phase = _count_circles(layout, grains, centre, radii)
    return CircleSweep(
        centre_row=centre[0] + layout.box.top,
        centre_column=centre[1] + layout.box.left,
        largest_radius_px=largest_radius_px,
        radius_px=tuple(radii.tolist()),
        inside=tuple(inside.tolist()),
        intercepted=tuple(intercepted.tolist()),
        grain_area_px=tuple(grain_area.round(3).tolist()),
        second_phase_px=tuple(second_phase.round(3).tolist()),
    )


def count_fixed_circle(
    layout: Layout, grains: GrainTable, centre: tuple[int, int], radius_px: float, calibration: Calibration | None
) -> CircleCount:
    inside, intercepted, grain_area, second_phase = (
        column.item() for column in _count_circles(layout, grains, centre, np.array([radius_px], float))
    )
    found = density(inside + intercepted / 2, grain_area, second_phase, calibration)
    return CircleCount(
        **vars(found), target_grains=None, radius_px=radius_px, inside=int(inside), intercepted=int(intercepted)
    )


def _count_circles(
    layout: Layout, grains: GrainTable, centre: tuple[int, int], radii: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]:
    inside = np.searchsorted(np.sort(grains.farthest_px), radii, side="right")
    touched = np.searchsorted(np.sort(grains.nearest_px), radii, side="right")
    second_phase = _area_within(layout, PixelClass.SECOND_PHASE, centre, radii)
    unassigned = _area_within(layout, PixelClass.UNASSIGNED, centre, radii)
    return inside, touched - inside, np.pi * radii**2 - second_phase - unassigned, second_phase


def _area_within(
    layout: Layout, pixel_class: PixelClass, centre: tuple[int, int], radii: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The pixels of one class within each of the ascending radii."""
    if not radii.size or not layout.area_px(pixel_class):
        return np.zeros(len(radii))
    reach = math.ceil(radii[-1])
    left = max(centre[1] - reach, 0)
    in_ring = np.zeros(len(radii) + 1)
    for top in range(max(centre[0] - reach, 0), centre[0] + reach + 1, _ROWS_AT_A_TIME):
        strip = layout.classes[top : top + _ROWS_AT_A_TIME, left : centre[1] + reach + 1]
        rows, columns = np.nonzero(strip == pixel_class.value)
        distance = np.sqrt((rows + top - centre[0]) ** 2 + (columns + left - centre[1]) ** 2)
        in_ring += np.bincount(np.searchsorted(radii, distance), minlength=len(in_ring))
    return in_ring.cumsum()[:-1]
