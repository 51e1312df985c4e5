"""An image at halving sizes. At level n, one sample stands for 2**n by 2**n pixels."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

TILE_PX = 1024


def top_level(shape: tuple[int, ...]) -> int:
    """The first level at which the whole image fits in one tile."""
    return max(0, math.ceil(math.log2(max(shape[:2]) / TILE_PX)))


def at_level(pixels: NDArray[np.uint8], level: int) -> NDArray[np.uint8]:
    if level == 0:
        return pixels
    step = 2**level
    # Whole blocks only, or the picture would be stretched against its labels. Padding repeats the edge.
    below, right = -pixels.shape[0] % step, -pixels.shape[1] % step
    padded = cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_REPLICATE) if below or right else pixels
    return np.asarray(cv2.resize(padded, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA), np.uint8)
