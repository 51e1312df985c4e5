"""Level strokes of one flat colour: what software draws, and specimens seldom do."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from grainlib.images.box import Box

Colour = NDArray[np.float64]
"""One level for grey pixels, three for RGB."""

INK_TOLERANCE = 48
_LOSSLESS_TOLERANCE = 20
_FLAT_WITHIN = 36
_LEAST_CONTRAST = 36
_MOST_SEEDS = 60


@dataclass(frozen=True, eq=False)
class Stroke:
    """A filled rectangle: a bar, a rule, or the blank margin of a panel."""

    box: Box
    colour: Colour
    darkest: Colour
    lightest: Colour

    def matches(self, pixels: NDArray[np.uint8]) -> NDArray[np.bool_]:
        return _between(pixels, self.darkest, self.lightest)


def near(pixels: NDArray[np.uint8], colour: Colour, tolerance: float) -> NDArray[np.bool_]:
    return _between(pixels, colour - tolerance, colour + tolerance)


def is_ink(darkest: Any, lightest: Any) -> NDArray[np.bool_]:
    """Whether colours with these extreme channels are white, black or vivid."""
    return np.asarray((darkest >= 240) | (lightest <= 20) | (lightest - darkest >= 90))


def median_colour(pixels: NDArray[Any]) -> Colour:
    return np.atleast_1d(np.median(pixels, axis=(0, 1))).astype(np.float64)


def run_around(flags: NDArray[np.bool_], index: int) -> tuple[int, int]:
    """The start and end of the stretch of True that holds `index`."""
    before, after = np.flatnonzero(~flags[:index]), np.flatnonzero(~flags[index:])
    return int(before[-1]) + 1 if before.size else 0, index + int(after[0]) if after.size else len(flags)


def find_strokes(pixels: NDArray[np.uint8], region: Box, shortest_px: int, *, ink_only: bool) -> list[Stroke]:
    """The longest strokes that have an edge in `region`. `ink_only` keeps to white, black and vivid colours."""
    seeds = _flat_rows_on_edges(pixels[region.slices], shortest_px, ink_only)
    positions = np.flatnonzero(seeds)
    steps = np.diff(positions, prepend=-2, append=-2) != 1
    starts, ends = positions[steps[:-1]], positions[steps[1:]]
    strokes: list[Stroke] = []
    for run in np.argsort(starts - ends, kind="stable")[:_MOST_SEEDS]:
        row, column = divmod(int(starts[run] + ends[run]) // 2, seeds.shape[1])
        row, column = row + region.top, column + region.left
        if not any(stroke.box.holds(row, column) for stroke in strokes):
            stroke = _grow(pixels, row, column, shortest_px)
            if stroke.box.width >= shortest_px and stroke.box.height:
                strokes.append(stroke)
    return strokes


def stands_out(pixels: NDArray[np.uint8], stroke: Stroke) -> bool:
    """Whether it is a line of its own, with other colours along most of both sides."""
    box = stroke.box
    sides = [pixels[row : row + 1, box.left : box.right] for row in (box.top - 2, box.bottom + 1) if row >= 0]
    shares = [stroke.matches(side).mean() for side in sides if side.size]
    return box.width >= 3 * box.height and max(shares, default=1) < 0.5


def is_ruled(pixels: NDArray[np.uint8], stroke: Stroke) -> bool:
    """Whether it is as even, and its sides as straight, as only a drawn line is."""
    box = stroke.box
    inked = stroke.matches(pixels[box.grown(0, 3, pixels.shape).slices]).mean(axis=1)
    beside = inked[inked < 0.88]
    middle = pixels[(box.top + box.bottom) // 2, box.left : box.right].astype(np.int16)
    unevenness = np.abs(middle - np.median(middle, axis=0)).mean()
    # One row on each side may be half ink, where the image has been resized.
    return bool(unevenness <= 10 and beside.size and np.sort(beside)[:-2].max(initial=0) < 0.45)


def _flat_rows_on_edges(pixels: NDArray[np.uint8], length_px: int, ink_only: bool) -> NDArray[np.bool_]:
    if pixels.ndim == 2:
        darkest = lightest = pixels
        planes = [pixels]
    else:
        red, green, blue = cv2.split(pixels)
        darkest, lightest = np.minimum(np.minimum(red, green), blue), np.maximum(np.maximum(red, green), blue)
        planes = [darkest, lightest]
    window = np.ones((1, length_px), np.uint8)
    flat = np.ones(darkest.shape, bool)
    on_edge = np.zeros(darkest.shape, bool)
    if len(pixels) < 3:
        return on_edge
    for plane in planes:
        flat &= cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, window) <= _FLAT_WITHIN
        step = cv2.blur(cv2.absdiff(plane[2:], plane[:-2]), (length_px, 1)) >= _LEAST_CONTRAST
        on_edge[2:] |= step
        on_edge[:-2] |= step
    if ink_only:
        flat &= is_ink(darkest, lightest)
    flat[:, -1] = False  # Keeps one row's run from continuing into the next.
    return flat & on_edge


def _between(pixels: NDArray[np.uint8], darkest: Colour, lightest: Colour) -> NDArray[np.bool_]:
    if pixels.size == 0:
        return np.zeros(pixels.shape[:2], bool)
    return np.asarray(cv2.inRange(pixels, darkest, lightest) > 0)


def _grow(pixels: NDArray[np.uint8], row: int, column: int, seed_px: int) -> Stroke:
    """Spread from one pixel to the ends of its colour."""
    columns = slice(max(column - seed_px // 2, 0), column + seed_px // 2 + 1)
    colour = median_colour(pixels[row : row + 1, columns])
    contrasts = colour - pixels[max(row - 2, 0) : row + 3, columns].mean(axis=1).reshape(-1, len(colour))
    contrast = contrasts[np.abs(contrasts).max(axis=1).argmax()]
    tolerance = np.clip(np.abs(contrast).max() / 2, 12, INK_TOLERANCE)
    if np.ptp(pixels[row, columns], axis=0).max() <= 2 and is_ink(colour.min(), colour.max()):
        tolerance = min(tolerance, _LOSSLESS_TOLERANCE)
    # Ink that is further still from the background belongs too: a thin line is paler than its ticks.
    darkest = np.where(contrast < -tolerance, 0, colour - tolerance)
    lightest = np.where(contrast > tolerance, 255, colour + tolerance)

    def matches(part: NDArray[np.uint8]) -> NDArray[np.bool_]:
        return _between(np.ascontiguousarray(part), darkest, lightest)

    left, right = run_around(matches(pixels[row : row + 1])[0], column)
    if right - left < seed_px:
        return Stroke(Box(left, row, right, row + 1), colour, darkest, lightest)
    first = max(row - (right - left) // 2, 0)
    filled = matches(pixels[first : 2 * row - first + 9, left : right : max((right - left) // 64, 1)])
    top, bottom = (first + end for end in run_around(filled.mean(axis=1) >= 0.88, row - first))

    if bottom - top >= 3:
        # A dark particle that touches the end of a dark bar lengthens only some of its rows.
        rows = matches(pixels[top : bottom : max((bottom - top) // 8, 1)])
        ends = [run_around(flags, column) for flags in rows if flags[column]]
        left, right = (int(end) for end in np.median(ends or [(left, right)], axis=0))
    return Stroke(Box(left, top, right, bottom), colour, darkest, lightest)
