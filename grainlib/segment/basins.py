"""A watershed by steepest descent, which needs no queue and so runs as whole-array operations."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from grainlib.segment.tiles import tiles

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_TILE_PX, _MARGIN_PX = 1024, 64


def drain(height: NDArray[np.uint16], floors: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Label each pixel, from 1, with the basin into which it drains.

    Every local minimum is a basin, except that those joined by the flat `floors` are one.
    """
    sinks = floors | (height == cv2.erode(height, _CROSS))
    basins = np.asarray(cv2.connectedComponents(sinks.view(np.uint8), connectivity=4)[1], np.int32)
    for tile in tiles(height.shape, _TILE_PX, _MARGIN_PX):
        seen = np.ascontiguousarray(basins[tile.seen])
        ends = _follow(height[tile.seen], sinks[tile.seen])
        basins[tile.own] = seen.ravel()[ends].reshape(seen.shape)[tile.own_in_seen]
    return basins


def _follow(height: NDArray[np.uint16], sinks: NDArray[np.bool_]) -> NDArray[Any]:
    """The flat index of the pixel at which each pixel's way down ends."""
    # With its own index in the low digits of each height, the lowest neighbour also says where it is.
    index = np.arange(height.size).reshape(height.shape)
    lowest = cv2.erode(height * 2.0**24 + index, _CROSS).astype(np.int64) & (2**24 - 1)
    ends = np.where(sinks, index, lowest).ravel()
    while not np.array_equal(further := ends[ends], ends):
        ends = further
    return ends
