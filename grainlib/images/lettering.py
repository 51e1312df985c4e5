"""Tell lettering from microstructure by its shape, without reading it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from grainlib.images.box import Box, around

_SMALLEST_PX = 4
_MOST_MARKS = 600


def find_lettering(ink: NDArray[np.bool_], corner: Box) -> list[Box]:
    """Rows of marks that share a baseline and fork as "0", "µ" and "m" do. `ink` is cut from the image at `corner`."""
    if ink.size == 0:
        return []
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink.view(np.uint8), connectivity=8)
    left, top, width, height, area = stats.T
    is_mark = (height >= _SMALLEST_PX) & (width <= 4 * height) & (area >= 0.15 * width * height)
    is_mark &= (top > 0) & (top + height < len(ink))
    is_mark[0] = False
    ids = np.flatnonzero(is_mark)
    if not 2 <= len(ids) <= _MOST_MARKS:
        return []
    marks = {int(i): Box(int(left[i]), int(top[i]), int(left[i] + width[i]), int(top[i] + height[i])) for i in ids}

    lines = []
    for chain in _chains(left[ids], top[ids], width[ids], height[ids]):
        members = {int(i): marks[i] for i in ids[chain]}
        areas = area[ids[chain]]
        if np.ptp(areas) < 0.1 * areas.max():  # A regular pattern.
            continue
        line = around(members.values())
        forks = sum(_forks(labels[box.slices] == i) for i, box in members.items())
        bottoms = np.array([box.bottom for box in members.values()])
        on_baseline = (np.abs(bottoms - bottoms[:, None]) <= max(1, 0.05 * line.height)).sum(axis=1).max()
        tallest = max(box.height for box in members.values())
        if forks >= 3 and on_baseline >= max(2, 0.6 * len(members)) and line.height <= 1.5 * tallest:
            lines.append(line.moved(corner.left, corner.top))
    return lines


def _chains(
    left: NDArray[np.int32], top: NDArray[np.int32], width: NDArray[np.int32], height: NDArray[np.int32]
) -> list[NDArray[np.intp]]:
    """Group marks that follow one another as the letters of a line do."""
    right, bottom = left + width, top + height
    taller, shorter = np.maximum.outer(height, height), np.minimum.outer(height, height)
    overlap = np.minimum.outer(bottom, bottom) - np.maximum.outer(top, top)
    gap = left[None, :] - right[:, None]
    follows = (shorter >= 0.55 * taller) & (overlap >= 0.6 * shorter) & (gap >= -1) & (gap <= 1.3 * taller)
    chain = np.arange(len(left))
    for mark in np.argsort(left):
        if follows[mark].any():
            chain[np.where(follows[mark], gap[mark], np.iinfo(np.int32).max).argmin()] = chain[mark]
    return [np.flatnonzero(chain == first) for first in np.flatnonzero(np.bincount(chain) >= 2)]


def _forks(mark: NDArray[np.bool_]) -> int:
    """How many more uprights than one it has, over a good part of its height: 1 for "0", 2 for "m"."""
    uprights = mark[:, 0] + (mark[:, 1:] & ~mark[:, :-1]).sum(axis=1)
    return min(int(np.sort(uprights)[int(0.6 * len(uprights))]) - 1, 2)
