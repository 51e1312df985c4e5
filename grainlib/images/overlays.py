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
_THICKEST_RULE_PX = 4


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
    unlabelled: list[Box] = []
    shortest_px = int(np.clip(width / 50, 16, 60))
    for region in (replace(lower, bottom=height - below), replace(upper, top=above)):
        for stroke in find_strokes(pixels, region, shortest_px, ink_only=True) if region.height > 4 else []:
            if any(box.overlaps(stroke.box) for box in strips) or any(box.covers(stroke.box) for box in found):
                continue
            is_bar = stroke.box.width < 0.8 * width and stands_out(pixels, stroke) and is_ruled(pixels, stroke)
            is_long = stroke.box.width >= 3 * shortest_px
            is_bar = is_bar and (is_long or _is_laid_on(pixels, stroke))
            if box := panel_of(pixels, stroke) or (is_bar and _with_label(pixels, stroke)):
                found.append(box.grown(_MARGIN_PX, _MARGIN_PX, pixels.shape))
            elif is_bar and is_long and _is_laid_on(pixels, stroke) and _is_photograph(pixels, stroke):
                unlabelled.append(stroke.box)
    if not found and len(_merged([box.grown(0, box.width // 8, pixels.shape) for box in unlabelled])) == 1:
        bar = around(unlabelled)  # Its label is lost in the specimen's own marks, so leave room for it on both sides.
        found = [bar.grown(_MARGIN_PX, min(bar.width // 3, height // 14), pixels.shape)]
    return (*strips, *_merged(found))


def edge_regions(shape: tuple[int, int]) -> tuple[Box, Box]:
    """Where bars are looked for: along the bottom, and along the top."""
    height, width = shape
    rows = min(int(_EDGE_SHARE * height), _EDGE_MOST_ROWS)
    return Box(0, height - rows, width, height), Box(0, 0, width, rows)


def panel_of(pixels: NDArray[np.uint8], margin: Stroke) -> Box | None:
    """The lettered rectangle whose blank top or bottom is `margin`."""
    if margin.box.width == pixels.shape[1]:
        return None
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
    if not 8 <= panel.height <= reach or near(inside, margin.colour, 10).mean() < 0.5:
        return None
    if sum(share < 0.4 for share in _shares_outside(pixels, panel, margin)) < 3:
        return None
    inks = (~near(inside, margin.colour, contrast) for contrast in (_LETTER_CONTRAST, 1.6 * _LETTER_CONTRAST))
    return panel if any(line.height > panel.height / 9 for ink in inks for line in find_lettering(ink, panel)) else None


def _shares_outside(pixels: NDArray[np.uint8], panel: Box, margin: Stroke) -> list[float]:
    """How much of the panel's colour goes on past each of its four sides."""
    outer = panel.grown(3, 3, pixels.shape)
    same = margin.matches(pixels[outer.slices])
    sides = same[0], same[-1], same[:, 0], same[:, -1]
    at_edge = panel.top == 0, panel.bottom == len(pixels), panel.left == 0, panel.right == pixels.shape[1]
    return [0 if ends else side.mean() for side, ends in zip(sides, at_edge, strict=True)]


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
    # A rule borders the strip's own colour; a featureless specimen is just as flat, but goes on.
    is_rule &= np.convolve(share >= 0.5, np.ones(2 * _THICKEST_RULE_PX + 1), "same") > 0
    is_clear = (share >= 0.85) | is_rule
    # JPEG rings around dense lettering, so that the rows through it match only loosely.
    belongs = is_clear | ((share >= 0.15) & (near(sparse, background, 40).mean(axis=1) >= 0.45))
    top, _ = run_around(np.convolve(belongs, np.ones(3), "same") > 0, start)
    if not is_clear[top:].any():
        return 0
    ends_in_specimen = top > 0
    top += int(is_clear[top:].argmax())

    ink = ~near(edge[top:], background, _LETTER_CONTRAST)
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


def _with_label(pixels: NDArray[np.uint8], bar: Stroke) -> Box | None:
    """A bar that is drawn straight onto the specimen, with its ticks and its label."""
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


def _is_laid_on(pixels: NDArray[np.uint8], bar: Stroke) -> bool:
    """Whether it is a lone line, and not part of a network of boundaries."""
    surround = bar.box.grown(_MARGIN_PX * 3, max(bar.box.width // 5, bar.box.height + 2), pixels.shape)
    inked = bar.matches(pixels[surround.slices])
    rim = np.concatenate([inked[0], inked[-1], inked[:, 0], inked[:, -1]])
    ends_free = not inked[bar.box.top - surround.top, [0, -1]].any()
    return bool(ends_free and rim.mean() < 0.05)


def _is_photograph(pixels: NDArray[np.uint8], bar: Stroke) -> bool:
    """Whether there is noise around it, and it is too slender for a particle. Drawings are full of ruled lines."""
    patch = pixels[bar.box.grown(0, bar.box.height + 8, pixels.shape).slices]
    return bool(bar.box.width >= 8 * bar.box.height and np.mean(patch[:, 1:] != patch[:, :-1]) > 0.2)


def _merged(boxes: list[Box]) -> list[Box]:
    merged: list[Box] = []
    for box in boxes:
        touching = [other for other in merged if any(other.overlaps(box.moved(step, 0)) for step in (-8, 0, 8))]
        merged = [*(other for other in merged if other not in touching), around([box, *touching])]
    return merged
