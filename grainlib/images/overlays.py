"""Find burned-in data bars and scale bars. This is quick: it looks for lettering, and reads none."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from grainlib.images.box import Box, around
from grainlib.images.lettering import find_lettering
from grainlib.images.strokes import (
    INK_TOLERANCE,
    Stroke,
    find_strokes,
    is_ruled,
    median_colour,
    near,
    run_around,
    stands_out,
)

_SMALLEST_IMAGE_PX = 64
_EDGE_SHARE, _EDGE_MOST_ROWS = 0.3, 1500
_BACKGROUND_TOLERANCE = 10
_LETTER_CONTRAST = 80
_MARGIN_PX = 3


def find_overlays(pixels: NDArray[np.uint8]) -> tuple[Box, ...]:
    """Strips along the bottom or top, and panels and labelled bars near them."""
    height, width = pixels.shape[:2]
    if min(height, width) < _SMALLEST_IMAGE_PX:
        return ()
    lower, upper = edge_regions((height, width))
    below = _strip_rows(pixels[lower.slices])
    above = _strip_rows(np.ascontiguousarray(pixels[upper.slices][::-1]), upside_down=True)
    strips = [box for box in (Box(0, height - below, width, height), Box(0, 0, width, above)) if box.height]

    found: list[Box] = []
    shortest_px = int(np.clip(width / 50, 16, 60))
    for region in (replace(lower, bottom=height - below), replace(upper, top=above)):
        for stroke in find_strokes(pixels, region, shortest_px, ink_only=True) if region.height > 4 else []:
            if not any(box.covers(stroke.box) for box in strips + found):
                box = panel_of(pixels, stroke) or _labelled_bar(pixels, stroke)
                found += [box.grown(_MARGIN_PX, _MARGIN_PX, pixels.shape)] if box else []
    return (*strips, *_merged(found))


def edge_regions(shape: tuple[int, int]) -> tuple[Box, Box]:
    """Where bars are looked for: along the bottom, and along the top."""
    height, width = shape
    rows = min(int(_EDGE_SHARE * height), _EDGE_MOST_ROWS)
    return Box(0, height - rows, width, height), Box(0, 0, width, rows)


def panel_of(pixels: NDArray[np.uint8], margin: Stroke) -> Box | None:
    """The lettered rectangle whose blank top or bottom is `margin`."""
    reach = min(margin.box.width, len(pixels) // 4)
    column = margin.box.grown(0, reach, pixels.shape)
    blank = margin.matches(pixels[column.slices])
    share = blank.mean(axis=1)
    sides = blank[:, 1:3].any(axis=1) & blank[:, -3:-1].any(axis=1)
    top, bottom = run_around(sides | (share >= 0.6), margin.box.top - column.top)
    clear = top + np.flatnonzero(share[top:bottom] >= 0.85)
    if clear.size < 2:
        return None
    panel = Box(column.left, column.top + int(clear[0]), column.right, column.top + int(clear[-1]) + 1)
    inside = pixels[panel.slices]
    if panel.height < 8 or panel.height >= column.height - 1 or near(inside, margin.colour, 12).mean() < 0.5:
        return None
    return panel if find_lettering(~near(inside, margin.colour, _LETTER_CONTRAST), panel) else None


def _strip_rows(edge: NDArray[np.uint8], *, upside_down: bool = False) -> int:
    """The height of the lettered strip that ends `edge`, or 0."""
    sparse = np.ascontiguousarray(edge[:, :: max(edge.shape[1] // 400, 1)])
    background = median_colour(sparse[-max(len(edge) // 10, 8) :])
    share = near(sparse, background, _BACKGROUND_TOLERANCE).mean(axis=1)
    # Zeiss leaves a few rows of image under its strip.
    last_rows = max(len(edge) // 20, 6)
    if share[-last_rows:].max() < 0.7:
        return 0
    start = len(edge) - last_rows + int(share[-last_rows:].argmax())
    levels = sparse.reshape(*sparse.shape[:2], -1).max(axis=2)
    low, high = np.percentile(levels, (4, 96), axis=1)
    is_rule = (high - low <= 30) & (np.abs(high - background.max()) > 60)
    is_clear = (share >= 0.85) | is_rule
    # JPEG rings around dense lettering, so that the rows through it match only loosely.
    belongs = is_clear | ((share >= 0.15) & (near(sparse, background, 40).mean(axis=1) >= 0.45))
    top, _ = run_around(np.convolve(belongs, np.ones(3), "same") > 0, start)
    if not is_clear[top:].any():
        return 0
    ends_in_specimen = top > 0
    top += int(is_clear[top:].argmax())

    ink = np.pad(~near(edge[top:], background, _LETTER_CONTRAST), 1)
    lines = find_lettering(ink[::-1] if upside_down else ink, Box(0, 0, 0, 0))
    if not lines or np.mean(share[top:]) < 0.55:
        return 0
    if ends_in_specimen:
        return len(edge) - top
    # The specimen has the strip's own colour, so only the lettering shows how far the strip reaches.
    widest = max(lines, key=lambda line: line.width)
    rows = max(line.bottom if upside_down else len(ink) - line.top for line in lines if line.width > widest.width / 3)
    if rows > len(edge) / 2 or not is_clear[-rows - 3 : -rows + 2].any():
        return 0
    blank_from, blank_to = run_around(is_clear, len(edge) - rows - 3 + int(is_clear[-rows - 3 :].argmax()))
    return len(edge) - max(blank_from, blank_to - 4 * widest.height)


def _labelled_bar(pixels: NDArray[np.uint8], bar: Stroke) -> Box | None:
    """A bar that is drawn straight onto the specimen, with its ticks and its label."""
    if not (stands_out(pixels, bar) and is_ruled(pixels, bar)):
        return None
    reach = max(min(len(pixels) // 10, bar.box.width), 40)
    region = bar.box.grown(3 * reach, reach, pixels.shape)
    for colour in (bar.colour, np.full_like(bar.colour, 255), np.zeros_like(bar.colour)):
        for tolerance in (INK_TOLERANCE / 2, 1.5 * INK_TOLERANCE):
            for line in find_lettering(near(pixels[region.slices], colour, tolerance), region):
                reaches_bar = line.grown(2 * line.height, 2 * line.height, pixels.shape).overlaps(bar.box)
                if reaches_bar and line.height >= 7 and bar.box.width >= 2 * line.height:
                    # A leading "1" may have been lost among the specimen's own marks.
                    label = line.grown(line.height, line.height // 4, pixels.shape)
                    return around([label, bar.box.grown(0, line.height // 2, pixels.shape)])
    return None


def _merged(boxes: list[Box]) -> list[Box]:
    merged: list[Box] = []
    for box in boxes:
        touching = [other for other in merged if other.overlaps(box)]
        merged = [*(other for other in merged if other not in touching), around([box, *touching])]
    return merged
