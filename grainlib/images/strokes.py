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
_FLAT_WITHIN = 36
_LEAST_CONTRAST = 36
_MOST_SEEDS = 60


@dataclass(frozen=True, eq=False)
class Stroke:
    """A filled rectangle: a bar, a rule, or the blank margin of a panel."""

    box: Box
    colour: Colour
    tolerance: float
    """How far from `colour` a pixel may be and still belong to it."""


def near(pixels: NDArray[Any], colour: Colour, tolerance: float) -> NDArray[np.bool_]:
    if pixels.size == 0:
        return np.zeros(pixels.shape[:2], bool)
    return np.asarray(cv2.inRange(pixels, tuple(colour - tolerance), tuple(colour + tolerance)) > 0)


def median_colour(pixels: NDArray[Any]) -> Colour:
    return np.atleast_1d(np.median(pixels, axis=(0, 1))).astype(np.float64)


def run_around(flags: NDArray[np.bool_], index: int) -> tuple[int, int]:
    """The start and end of the stretch of True that holds `index`."""
    before, after = np.flatnonzero(~flags[:index]), np.flatnonzero(~flags[index:])
    return int(before[-1]) + 1 if before.size else 0, index + int(after[0]) if after.size else len(flags)


def find_strokes(pixels: NDArray[np.uint8], region: Box, shortest_px: int, *, ink_only: bool) -> list[Stroke]:
    """The longest strokes that have an edge in `region`. `ink_only` keeps to white, black and vivid colours."""
    seeds = _flat_rows_on_edges(pixels[region.slices], shortest_px, ink_only)
    steps = np.diff(np.flatnonzero(seeds), prepend=-2, append=-2) != 1
    positions = np.flatnonzero(seeds)
    starts, ends = positions[steps[:-1]], positions[steps[1:]]
    strokes: list[Stroke] = []
    for run in np.argsort(starts - ends, kind="stable")[:_MOST_SEEDS]:
        row, column = divmod(int(starts[run] + ends[run]) // 2, seeds.shape[1])
        row, column = row + region.top, column + region.left
        if not any(stroke.box.holds(row, column) for stroke in strokes):
            stroke = _grow(pixels, row, column, shortest_px)
            if stroke.box.width >= shortest_px:
                strokes.append(stroke)
    return strokes


def stands_out(pixels: NDArray[np.uint8], stroke: Stroke) -> bool:
    """Whether it is a line of its own, with other colours along most of both sides."""
    box = stroke.box
    sides = [pixels[row : row + 1, box.left : box.right] for row in (box.top - 2, box.bottom + 1) if row >= 0]
    shares = [near(side, stroke.colour, stroke.tolerance).mean() for side in sides if side.size]
    return box.width >= 3 * box.height and max(shares, default=1) < 0.5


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
        flat &= (darkest >= 235) | (lightest <= 24) | (lightest - darkest >= 140)
    flat[:, -1] = False  # Keeps one row's run from continuing into the next.
    return flat & on_edge


def _grow(pixels: NDArray[np.uint8], row: int, column: int, seed_px: int) -> Stroke:
    """Spread from one pixel to the ends of its colour."""
    columns = slice(max(column - seed_px // 2, 0), column + seed_px // 2 + 1)
    colour = median_colour(pixels[row : row + 1, columns])
    around = pixels[max(row - 2, 0) : row + 3, columns].mean(axis=1)
    tolerance = float(np.clip(np.abs(around - colour).max() / 2, 12, INK_TOLERANCE))

    left, right = run_around(near(pixels[row : row + 1], colour, tolerance)[0], column)
    if right <= left:
        return Stroke(Box(column, row, column, row), colour, tolerance)
    first = max(row - (right - left) // 2, 0)
    sparse_columns = slice(left, right, max((right - left) // 64, 1))
    filled = near(np.ascontiguousarray(pixels[first : 2 * row - first + 9, sparse_columns]), colour, tolerance)
    top, bottom = run_around(filled.mean(axis=1) >= 0.88, row - first)
    top, bottom = first + top, first + bottom

    # A dark particle that touches the end of a dark bar lengthens only some of its rows.
    rows = near(pixels[top:bottom], colour, tolerance)[:: max((bottom - top) // 8, 1)]
    lefts, rights = np.transpose([run_around(flags, column) for flags in rows if flags[column]] or [(left, right)])
    if bottom - top >= 3:
        left, right = int(np.median(lefts)), int(np.median(rights))
    return Stroke(Box(left, top, right, bottom), colour, tolerance)
