"""Micrographs with what was counted drawn on them."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from grainlib import colours
from grainlib.images.calibration import Calibration
from grainlib.images.micrograph import Micrograph
from grainlib.measure.circle import CircleCount
from grainlib.measure.field import FieldMeasurement
from grainlib.measure.intercepts import CROSSING, InterceptCount
from grainlib.measure.methods import Method
from grainlib.measure.runs import Runs
from grainlib.measure.sample import field_count
from grainlib.segment.grain_map import GrainMap, PixelClass
from grainlib.segment.phase_map import PhaseMap

Picture = NDArray[np.uint8]
"""RGB."""
_Array = TypeVar("_Array", bound=NDArray[Any])

LONGEST_SIDE_PX = 4096
CLASS_COLOURS = {
    PixelClass.SECOND_PHASE: colours.SECOND_PHASE,
    PixelClass.UNASSIGNED: colours.UNASSIGNED,
    PixelClass.EXCLUDED: colours.EXCLUDED,
}


def grain_overlay(
    micrograph: Micrograph,
    grain_map: GrainMap,
    field: FieldMeasurement,
    method: Method = Method.WHOLE_FIELD,
    longest_side_px: int = LONGEST_SIDE_PX,
) -> Picture:
    """Outlines, the other pixel classes, and the method's test figure with the grains or points that it counted."""
    canvas, count, grains = _Canvas(micrograph, longest_side_px), field_count(field, method), field.grains
    if count is field.manual and field.clicks:
        canvas.circle(*field.clicks.centre, field.clicks.radius_px)
        canvas.dots(field.clicks.inside, colours.WHOLE)
        canvas.dots(field.clicks.intercepted, colours.HALF)
        return canvas.finished(field.calibration)

    labels = canvas.fitted(grain_map.labels)
    if isinstance(count, CircleCount):
        radius = count.radius_px or 0
        roles = np.select([np.less_equal(grains.farthest_px, radius), np.less_equal(grains.nearest_px, radius)], [1, 2])
        canvas.tint(_by_grain(labels, grains.id, roles), [colours.WHOLE, colours.HALF], 0.35)
    elif method is Method.WHOLE_FIELD:
        roles = np.select([~np.array(grains.is_cut, bool), np.equal(grains.weight, 0.25)], [0, 2], 1)
        canvas.tint(_by_grain(labels, grains.id, roles), [colours.HALF, colours.QUARTER], 0.35)
    canvas.tint_classes(grain_map)
    canvas.outline(labels, colours.OUTLINE)

    if isinstance(count, CircleCount) and count.radius_px:
        canvas.circle(field.sweep.centre_row, field.sweep.centre_column, count.radius_px)
    elif isinstance(count, InterceptCount):
        for line in count.lines:
            canvas.line(*line)
        for circle in count.circles:
            canvas.circle(*circle)
        canvas.dots([hit[:2] for hit in count.hits if hit[2] == CROSSING], colours.WHOLE)
        canvas.dots([hit[:2] for hit in count.hits if hit[2] < CROSSING], colours.HALF)
        canvas.dots([hit[:2] for hit in count.hits if hit[2] > CROSSING], colours.QUARTER)
    return canvas.finished(field.calibration)


def size_ramp(steps: int) -> list[str]:
    """Viridis, from fine to coarse."""
    blue_green_red = cv2.applyColorMap(np.linspace(0, 255, steps).astype(np.uint8), cv2.COLORMAP_VIRIDIS)
    return ["#" + colour[::-1].tobytes().hex() for colour in blue_green_red.reshape(-1, 3)]


def phase_overlay(micrograph: Micrograph, phase_map: PhaseMap, longest_side_px: int = LONGEST_SIDE_PX) -> Picture:
    canvas = _Canvas(micrograph, longest_side_px)
    phases = [colours.phase_colour(index) for index in range(1, len(phase_map.names))]
    canvas.tint(canvas.fitted(phase_map.classes), phases, 0.45)
    if phase_map.excluded is not None:
        canvas.tint(canvas.fitted(phase_map.excluded.view(np.uint8)), [colours.EXCLUDED], 0.6)
    return canvas.finished(micrograph.calibration)


def as_jpeg(picture: Picture) -> bytes:
    # Full-resolution colour, or one-pixel outlines smear.
    options = [cv2.IMWRITE_JPEG_QUALITY, 85, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def _by_grain(labels: NDArray[np.int32], ids: Sequence[int], values: NDArray[Any]) -> NDArray[np.uint8]:
    """An image of each grain's value, and 0 outside grains. The ids ascend."""
    runs = Runs.of(labels)
    run_values = np.r_[0, values].astype(np.uint8)[np.searchsorted(np.r_[0, ids], runs.values(labels))]
    return np.repeat(run_values, runs.length).reshape(labels.shape)


def _rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))


class _Canvas:
    """A micrograph, shrunk if it is large, that is drawn on in the original's coordinates."""

    def __init__(self, micrograph: Micrograph, longest_side_px: int) -> None:
        self.zoom = min(1, longest_side_px / max(micrograph.shape))
        self.size = tuple(max(round(side * self.zoom), 1) for side in micrograph.shape[::-1])
        pixels = cv2.resize(micrograph.pixels, self.size, interpolation=cv2.INTER_AREA)
        self.picture = np.asarray(pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB), np.uint8)
        self.stroke_px = max(1, round(max(self.size) / 700))

    def fitted(self, image: _Array) -> _Array:
        if self.zoom == 1:
            return image
        return cv2.resize(image, self.size, interpolation=cv2.INTER_NEAREST_EXACT)  # type: ignore[return-value]

    def tint(self, index: NDArray[np.uint8], palette: Sequence[str], opacity: float) -> None:
        """Index 1 takes the palette's first colour, and 0 is left as it is."""
        if not cv2.hasNonZero(index):
            return
        table = np.zeros((256, 1, 3), np.uint8)
        table[1 : len(palette) + 1, 0] = [_rgb(colour) for colour in palette]
        blend = cv2.addWeighted(self.picture, 1 - opacity, cv2.applyColorMap(index, table), opacity, 0)
        cv2.copyTo(blend, index, self.picture)

    def tint_classes(self, grain_map: GrainMap) -> None:
        index_of_class = np.zeros(256, np.uint8)
        index_of_class[list(CLASS_COLOURS)] = range(1, len(CLASS_COLOURS) + 1)
        index = cv2.LUT(self.fitted(grain_map.classes), index_of_class)
        self.tint(np.asarray(index, np.uint8), list(CLASS_COLOURS.values()), 0.6)

    def outline(self, labels: NDArray[np.int32], colour: str) -> None:
        edge = np.zeros(labels.shape, bool)
        edge[1:] = labels[1:] != labels[:-1]
        edge[:, 1:] |= labels[:, 1:] != labels[:, :-1]
        # A shadow beside the line keeps it visible on bright metal.
        shadow = cv2.dilate(edge.view(np.uint8), np.ones((2, 2), np.uint8))
        cv2.copyTo(cv2.convertScaleAbs(self.picture, alpha=0.6), shadow, self.picture)
        self.picture.reshape(-1, 3)[np.flatnonzero(edge)] = _rgb(colour)

    def line(self, row: float, column: float, end_row: float, end_column: float) -> None:
        for colour, width in self._haloed():
            cv2.line(
                self.picture, self._point(row, column), self._point(end_row, end_column), colour, width, cv2.LINE_AA
            )

    def circle(self, row: float, column: float, radius_px: float) -> None:
        for colour, width in self._haloed():
            cv2.circle(self.picture, self._point(row, column), round(radius_px * self.zoom), colour, width, cv2.LINE_AA)

    def dots(self, points: Sequence[Sequence[float]], colour: str) -> None:
        for row, column in points:
            for fill, radius in ((colours.INK, 3 * self.stroke_px + 1), (colour, 3 * self.stroke_px)):
                cv2.circle(self.picture, self._point(row, column), radius, _rgb(fill), cv2.FILLED, cv2.LINE_AA)

    def finished(self, calibration: Calibration | None) -> Picture:
        if calibration:
            self._scale_bar(calibration.um_per_px / self.zoom)
        return self.picture

    def _scale_bar(self, um_per_px: float) -> None:
        width, height = self.size
        most_um = um_per_px * width / 5
        decade = 10.0 ** math.floor(math.log10(most_um))
        length_um = decade * max(step for step in (0.5, 1, 2, 5) if step * decade <= most_um)
        label, unit = f"{length_um:g} µm", max(width // 65, 4)
        right, font = 2 * unit + round(length_um / um_per_px), (cv2.FONT_HERSHEY_SIMPLEX, unit / 16)
        (label_width, label_height), _ = cv2.getTextSize(label, *font, 1)
        # The plate is see-through: the grains under it were counted too.
        top = max(height - 7 * unit // 2 - label_height, 0)
        plate = self.picture[top : height - unit, unit : max(right, 2 * unit + label_width) + unit]
        plate[:] = plate // 3 + 170
        self.picture[height - 2 * unit : height - 3 * unit // 2, 2 * unit : right] = ink = _rgb(colours.INK)
        cv2.putText(self.picture, label, (2 * unit, height - 11 * unit // 4), *font, ink, 1, cv2.LINE_AA)

    def _haloed(self) -> list[tuple[tuple[int, ...], int]]:
        return [(_rgb(colours.INK), self.stroke_px + 2), (_rgb(colours.TEST_FIGURE), self.stroke_px)]

    def _point(self, row: float, column: float) -> tuple[int, int]:
        return round((column + 0.5) * self.zoom - 0.5), round((row + 0.5) * self.zoom - 0.5)
