"""Find and measure the bar that belongs to a label."""

from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np
from numpy.typing import NDArray

from grainlib.images.box import Box, around
from grainlib.images.overlays import panel_of
from grainlib.images.strokes import Stroke, find_strokes, is_ruled, median_colour, near, run_around, stands_out

_SAME_LENGTH_WITHIN = 0.02
_DOTTED_RULER_TICKS = 11


@dataclass(frozen=True)
class Bar:
    """Its ends are the middles of its end ticks, if it has any."""

    left: float
    right: float
    row: float

    @property
    def length_px(self) -> float:
        return self.right - self.left


def bar_for_label(pixels: NDArray[np.uint8], label: Box, other_text: list[Box]) -> Bar | None:
    """The one bar that `label` can mean; None if there is none, or there are several of different lengths."""
    region = label.grown(10 * label.height, 2 * label.height, pixels.shape)
    strokes = find_strokes(pixels, region, max(label.height * 2 // 3, 12), ink_only=False)
    lines = [
        stroke
        for stroke in strokes
        if stands_out(pixels, stroke)
        and is_ruled(pixels, stroke)
        and not any(text.grown(2, 0, pixels.shape).covers(stroke.box) for text in [label, *other_text])
        and not _frames(pixels, stroke, label)
    ]
    bars = _split_by_label(pixels, lines, label)
    if not bars:
        placed = [line for line in lines if _is_over_or_under(line.box, label)]
        placed = placed or [line for line in lines if _is_beside(line.box, label, other_text)]
        bars = [None if _is_segment(line, strokes) else _measure(pixels, line, line) for line in placed]
    if not bars:
        return _dotted_ruler(pixels, label) or _box_as_bar(pixels, strokes, label)
    lengths = [bar.length_px if bar else np.nan for bar in bars]
    return bars[0] if np.ptp(lengths) <= _SAME_LENGTH_WITHIN * lengths[0] else None


def _split_by_label(pixels: NDArray[np.uint8], lines: list[Stroke], label: Box) -> list[Bar | None]:
    """FEI's kind, with the label set into the line."""
    row, column = label.centre
    reach = label.grown(label.height, 0, pixels.shape)
    halves = [line for line in lines if line.box.overlaps(reach) and abs(line.box.centre[0] - row) < label.height / 4]
    return [
        _measure(pixels, first, second) if abs(first.box.width - second.box.width) < label.height else None
        for first, second in combinations(sorted(halves, key=lambda line: line.box.left), 2)
        if first.box.right < column < second.box.left
    ]


def _is_over_or_under(bar: Box, label: Box) -> bool:
    slack = label.height + 0.03 * bar.width
    offsets = (
        bar.centre[1] - label.centre[1],
        bar.left - label.left,
        bar.right - label.right,
        bar.right - label.centre[1],
    )
    gap = max(bar.top - label.bottom, label.top - bar.bottom)
    return min(map(abs, offsets)) <= slack and -label.height / 3 <= gap <= 1.5 * label.height


def _is_beside(bar: Box, label: Box, other_text: list[Box]) -> bool:
    row = bar.centre[0]
    between = Box(min(bar.right, label.right), int(row), max(bar.left, label.left), int(row) + 1)
    is_level = label.top <= row <= label.bottom and between.width > -label.height / 2
    return is_level and not any(text.overlaps(between) for text in other_text)


def _is_segment(line: Stroke, strokes: list[Stroke]) -> bool:
    """Whether it is one piece of a chequered or broken bar."""
    box = line.box
    return any(
        abs(other.box.top - box.top) <= 1
        and abs(other.box.bottom - box.bottom) <= 1
        and -2 <= max(other.box.left - box.right, box.left - other.box.right) <= box.width + 4
        and (np.abs(other.colour - line.colour).max() < 60 or abs(other.box.width - box.width) <= 4)
        for other in strokes
        if other is not line
    )


def _frames(pixels: NDArray[np.uint8], line: Stroke, label: Box) -> bool:
    """Whether it is a table's rule or a panel's edge: its ink runs off the image, or goes all round the label."""
    if line.box.left == 0 or line.box.right == pixels.shape[1]:
        return True
    region = around([line.box, label]).grown(label.height, 3 * label.height, pixels.shape)
    ink = line.matches(pixels[region.slices])
    _, parts = cv2.connectedComponents(ink.view(np.uint8))
    own = parts[line.box.moved(-region.left, -region.top).slices]
    joined = parts == np.bincount(own[own > 0], minlength=1).argmax()
    row, column = (int(place) for place in label.moved(-region.left, -region.top).centre)
    reach = label.height // 3
    sides = (
        joined[row, : column - reach],
        joined[row, column + reach :],
        joined[: row - reach, column],
        joined[row + reach :, column],
    )
    return sum(side.any() for side in sides) == len(sides) or _ends_in_long_uprights(joined, line, region, label)


def _ends_in_long_uprights(joined: NDArray[np.bool_], line: Stroke, region: Box, label: Box) -> bool:
    """The cells of a data bar may be open on one side."""
    box = line.box.moved(-region.left, -region.top)
    ends = joined[:, box.left : box.left + 2].any(axis=1), joined[:, box.right - 2 : box.right].any(axis=1)
    return all(np.ptp(run_around(end, box.top)) > box.height + 1.8 * label.height for end in ends)


def _measure(pixels: NDArray[np.uint8], first: Stroke, last: Stroke) -> Bar | None:
    """From the left end of `first` to the right end of `last`; None if the ends are too unlike to be both real."""
    left, right = first.box.left, last.box.right
    left_tick, right_tick = _tick_width(pixels, first, 1), _tick_width(pixels, last, -1)
    if abs(left_tick - right_tick) > max(2, 0.015 * (right - left)):
        return None
    tick = min(left_tick, right_tick)
    if tick > max(0.04 * (right - left), 2 * first.box.height):  # Arrowheads, which end at their tips.
        tick = 0
    return Bar(left + tick / 2, right - tick / 2, first.box.centre[0])


def _tick_width(pixels: NDArray[np.uint8], line: Stroke, inwards: int) -> int:
    """How many columns at one end are taller than the line."""
    box = line.box
    rows = [row for row in (box.top - 2, box.bottom + 1) if 0 <= row < len(pixels)]
    taller = line.matches(pixels[rows, box.left : box.right]).any(axis=0)[::inwards]
    # The outermost column may be a blurred edge.
    return run_around(taller, int(taller[:2].argmax()))[1] if taller[:2].any() else 0


def _dotted_ruler(pixels: NDArray[np.uint8], label: Box) -> Bar | None:
    """Hitachi's kind: eleven ticks and no line, above the label."""
    background = median_colour(pixels[label.slices])
    for row in range(label.top + label.height // 4, max(label.top - label.height, 0), -1):
        ink = ~near(pixels[row : row + 1], background, 100)[0]
        edges = np.flatnonzero(np.diff(ink, prepend=False, append=False))
        middles, widths = (edges[::2] + edges[1::2]) / 2, edges[1::2] - edges[::2]
        if len(middles) < _DOTTED_RULER_TICKS:
            continue
        gaps = np.diff(middles)
        nearest = int(np.abs(middles[:-1] + gaps / 2 - label.centre[1]).argmin())
        first, last = run_around(np.abs(gaps - gaps[nearest]) <= 1.5, nearest)
        if last - first + 1 == _DOTTED_RULER_TICKS and widths[first : last + 1].max() < gaps[nearest] / 3:
            return Bar(float(middles[first]), float(middles[last]), row)
    return None


def _box_as_bar(pixels: NDArray[np.uint8], strokes: list[Stroke], label: Box) -> Bar | None:
    """Leica's kind: a filled box, much longer than its label and holding nothing else."""
    row, column = label.centre
    for margin in strokes:
        if abs(margin.box.centre[1] - column) > label.height / 2:
            continue
        panel = panel_of(pixels, margin)
        if panel is None or not panel.holds(row, column) or panel.height > 2 * label.height:
            continue
        marks = ~margin.matches(pixels[panel.slices])
        marks[label.moved(-panel.left, -panel.top).slices] = False
        if panel.width >= label.width + 2 * panel.height and marks[1:-1, 1:-1].sum() <= 4:
            return Bar(panel.left, panel.right, row)
    return None
