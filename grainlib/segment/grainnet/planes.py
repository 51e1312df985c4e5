"""What the network is given and what it answers. Training and segmenting share these definitions."""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from grainlib.segment.grain_map import PixelClass

KIND = "grainnet"
INPUTS = 4

LINE, NEAR, DEPTH = 0, 1, 2
"""Output planes: on a boundary; within 3 px of one; distance from one, as a share of the most in that grain."""
CLASSES = slice(3, 3 + len(PixelClass))
OUTPUTS = CLASSES.stop

WORKING_GRAIN_PX = 34
"""Pictures are resized until their grains are this large, as `grain_px_from` judges it."""


def grain_px_from(mean_line: float) -> float:
    """The width of grains whose `LINE` plane has this mean. For grains of one size, the root of their area."""
    return 4.6 / max(mean_line, 1e-3)


@dataclass(frozen=True)
class Exposure:
    """A picture's overall levels, which are taken out so that the lamp and the camera's gain do not matter."""

    mean: NDArray[np.float32]
    spread: float
    white: float

    @classmethod
    def of(cls, rgb_values: NDArray[np.uint8]) -> Self:
        """From a sample of the specimen's pixels, one a row."""
        means, spreads = cv2.meanStdDev(rgb_values[:, None])
        white = float(np.quantile(rgb_values[::3].mean(axis=1), 0.95)) + 1
        return cls(means.ravel().astype(np.float32), float(spreads.mean()) + 0.01 * white, white)

    def inputs(self, rgb: NDArray[np.uint8]) -> NDArray[Any]:
        """Three standardised colours and the plain brightness, which tells a black pore from a grey grain."""
        standardise = np.column_stack([np.eye(3), -self.mean]) / self.spread
        brightness = [*[1 / self.white] * 3, -2]
        return cv2.transform(rgb.astype(np.float32), np.vstack([standardise, brightness]))


def boundary_planes(labels: NDArray[np.int32]) -> NDArray[np.float32]:
    """The true `LINE`, `NEAR` and `DEPTH` for grains that fill their boundaries."""
    extremes = cv2.morphologyEx(
        labels.astype(np.float32), cv2.MORPH_GRADIENT, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    )
    distance = cv2.distanceTransform((extremes == 0).view(np.uint8), cv2.DIST_L2, 5).clip(max=WORKING_GRAIN_PX) + 0.5
    deepest = np.zeros(labels.max() + 1, np.float32)
    np.maximum.at(deepest, labels.ravel(), distance.ravel())
    depth = np.where(labels > 0, (distance - 0.5) / deepest[labels], 0)
    return np.stack([np.clip(1.35 - 0.7 * distance, 0, 1), distance < 3, depth], dtype=np.float32)
