"""Find and measure the bar that belongs to a label."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from grainlib.images.box import Box, around
from grainlib.images.overlays import panel_of
from grainlib.images.strokes import (
    Colour,
    Stroke,
    find_strokes,
    is_ink,
    is_ruled,
    median_colour,
    near,
    run_around,
    stands_out,
)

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
    # A bar in pure ink is believed first. Fainter ones are those that resizing or JPEG has blurred.
    for ink_only in (True, False):
        strokes = find_strokes(pixels, region, max(label.height * 2 // 3, 12), ink_only=ink_only)
        if bars := _bars_among(pixels, strokes, label, other_text):
            lengths = [bar.length_px if bar else np.nan for bar in bars]
            return bars[0] if np.ptp(lengths) <= _SAME_LENGTH_WITHIN * lengths[0] else None
    return _dotted_ruler(pixels, label) or _box_as_bar(pixels, strokes, label)


def _bars_among(
    pixels: NDArray[np.uint8], strokes: list[Stroke], label: Box, other_text: list[Box]
) -> list[Bar | None]:
    """The strokes that are placed as a bar is; None for one that cannot be measured."""
    paper = median_colour(pixels[label.slices])
    drawn = [stroke for stroke in strokes if is_ruled(pixels, stroke) and np.abs(stroke.colour - paper).max() > 30]
    lines = [
        stroke
        for stroke in drawn
        if stands_out(pixels, stroke)
        and _is_no_boundary(pixels, stroke, label, paper)
        and not any(text.grown(2, 0, pixels.shape).covers(stroke.box) for text in [label, *other_text])
        and not _frames(pixels, stroke, label)
    ]
    lines = [line for line in lines if not any(_is_fringe(line.box, other.box) for other in lines)]
    placed = [line for line in lines if _is_over_or_under(line.box, label)]
    placed = placed or [line for line in lines if _is_beside(pixels, line.box, label, other_text)]
    return _split_by_label(pixels, lines, label) or [
        None
        if _is_segment(line, [one for one in strokes if not _is_fringe(one.box, line.box)])
        else _measure(pixels, line, line)
        for line in placed
    ]


def _is_no_boundary(pixels: NDArray[np.uint8], line: Stroke, label: Box, paper: Colour) -> bool:
    """Whether something sets it apart from a grain boundary that happens to run straight and level."""
    if is_ink(line.colour.min(), line.colour.max()) and not 40 < np.ptp(line.colour) < 150:
        return True
    if near(pixels[label.slices], paper, 8).mean() > 0.4 and is_ink(paper.min(), paper.max()):
        return bool(near(pixels[line.box.grown(0, line.box.height + 4, pixels.shape).slices], paper, 30).mean() > 0.4)
    has_ticks = all(0 < _tick_width(pixels, line, inwards) <= line.box.height + 2 for inwards in (1, -1))
    return has_ticks and line.box.width > label.width and _is_over_or_under(line.box, label)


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


def _is_fringe(line: Box, other: Box) -> bool:
    """Whether it is a stretch of the blurred edge of a longer line."""
    return line.width < other.width and line.height <= 2 and other.grown(0, 3, (line.bottom, other.right)).covers(line)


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


def _is_beside(pixels: NDArray[np.uint8], bar: Box, label: Box, other_text: list[Box]) -> bool:
    row = bar.centre[0]
    between = Box(min(bar.right, label.right), int(row), max(bar.left, label.left), int(row) + 1)
    is_clear = between.width > -label.height / 2 and not any(text.overlaps(between) for text in other_text)
    return (
        _is_level(bar, label) and is_clear and (between.width < 2 * label.height or _is_blank(pixels, between, label))
    )


def _is_blank(pixels: NDArray[np.uint8], gap: Box, label: Box) -> bool:
    return bool(near(pixels[gap.slices], median_colour(pixels[label.slices]), 12).mean() > 0.85)


def _is_level(bar: Box, label: Box) -> bool:
    return label.top <= bar.centre[0] <= label.bottom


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
    """Whether it is a table's rule or a panel's border, or a bar that cropping has cut."""
    box = line.box
    if box.left == 0 or box.right == pixels.shape[1] or box.width > 0.8 * pixels.shape[1]:
        return True
    # Ticks are short, but the sides of a cell run on past the label.
    rows = around([box, label]).slices[0]
    sides = pixels[rows, box.left : box.left + 2], pixels[rows, box.right - 2 : box.right]
    if all(line.matches(np.ascontiguousarray(side)).any(axis=1).all() for side in sides) and not _is_level(box, label):
        return True
    # A blurred border may have lost its sides' colour, but is still as wide as the blank space inside it.
    paper = median_colour(pixels[label.slices])
    column = int(label.centre[1])
    far_side, inwards = (label.top, 1) if box.centre[0] > label.centre[0] else (label.bottom - 1, -1)
    for row in range(far_side, far_side + inwards * (label.height // 4 + 1), inwards):
        left, right = run_around(near(pixels[row : row + 1], paper, 40)[0], column)
        if max(abs(left - box.left), abs(right - box.right)) <= box.height + 3:
            return True
    return False


def _measure(pixels: NDArray[np.uint8], first: Stroke, last: Stroke) -> Bar | None:
    """From the left end of `first` to the right end of `last`; None unless both ends are plainly its real ends."""
    left, right = first.box.left, last.box.right
    left_tick, right_tick = _tick_width(pixels, first, 1), _tick_width(pixels, last, -1)
    if abs(left_tick - right_tick) > max(2, 0.015 * (right - left)):
        return None
    if _goes_on(pixels, first, slice(max(left - 9, 0), max(left - 2, 1))):
        return None
    if _goes_on(pixels, last, slice(min(right + 2, pixels.shape[1] - 1), right + 9)):
        return None
    tick = min(left_tick, right_tick)
    if tick > max(0.04 * (right - left), 2 * first.box.height):  # Arrowheads, which end at their tips.
        tick = 0
    return Bar(left + tick / 2, right - tick / 2, first.box.centre[0])


def _goes_on(pixels: NDArray[np.uint8], line: Stroke, beyond: slice) -> bool:
    """Whether a fainter ridge continues it. A blurred line takes on the colour of whatever lies under it."""
    box = line.box
    is_unblurred = np.minimum(line.colour, 255 - line.colour).max() <= 15
    if is_unblurred or (box.height > 3 and is_ink(line.colour.min(), line.colour.max())):
        return False
    rows = [max(box.top - 3, 0), int(box.centre[0]), min(box.bottom + 2, len(pixels) - 1)]

    def ridge(columns: slice) -> Colour:
        above, on, below = pixels[rows, columns].astype(np.float64)
        return np.atleast_1d(np.median(on - (above + below) / 2, axis=0))

    own = ridge(slice(box.left, box.right))
    return bool(np.linalg.norm(ridge(beyond)) > 0.4 * np.linalg.norm(own) and ridge(beyond) @ own > -0.2 * (own @ own))


def _tick_width(pixels: NDArray[np.uint8], line: Stroke, inwards: int) -> int:
    """How many columns at one end are taller than the line."""
    box = line.box
    rows = [row for row in (box.top - 2, box.bottom + 1) if 0 <= row < len(pixels)]
    taller = line.matches(pixels[rows, box.left : box.right]).max(axis=0)[::inwards]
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
        is_ruler = last - first + 1 == _DOTTED_RULER_TICKS and widths[first : last + 1].max() < gaps[nearest] / 3
        if is_ruler and middles[first] <= label.centre[1] <= middles[last]:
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
        # A box that only backs the label is padded about evenly.
        is_long = panel.width - label.width >= max(3 * (panel.height - label.height), 2 * label.height)
        if is_long and marks[1:-1, 1:-1].sum() <= 4:
            return Bar(panel.left, panel.right, row)
    return None
