"""The specimen while it is being drawn."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from grainlib.segment.grain_map import PixelClass

Field = NDArray[Any]
Range = tuple[float, float]


def blurred(field: Field, sigma_px: float) -> Field:
    return cv2.GaussianBlur(field.astype(np.float32, copy=False), (0, 0), max(sigma_px, 0.3))


@dataclass
class Canvas:
    """What is seen is `colour` times `shade`; what is true is `labels` and `classes`."""

    rng: np.random.Generator
    shape: tuple[int, int]
    grain_px: float

    def __post_init__(self) -> None:
        self.labels: Field = np.ones(self.shape, np.int32)
        self.classes: Field = np.full(self.shape, PixelClass.GRAIN, np.uint8)
        self.colour: Field = np.ones((*self.shape, 3), np.float32)
        self.shade: Field = np.ones(self.shape, np.float32)

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def log_between(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self.rng.random())

    def count(self, per_grain: float) -> int:
        """How many of something there are, at this density."""
        return int(self.rng.poisson(per_grain * self.shape[0] * self.shape[1] / self.grain_px**2))

    def places(self, count: int) -> Field:
        """Random (x, y) positions."""
        return self.rng.random((count, 2)) * self.shape[::-1]

    def coordinates(self) -> tuple[Field, Field]:
        """The x and y of each pixel, ready to broadcast."""
        return np.arange(self.shape[1], dtype=np.float32)[None], np.arange(self.shape[0], dtype=np.float32)[:, None]

    def noise(self, size_in_grains: float) -> Field:
        """Smooth noise of about unit variance, with features of the given size."""
        size_px = max(size_in_grains * self.grain_px, 1)
        coarse = self.rng.standard_normal([int(side / size_px) + 3 for side in self.shape], np.float32)
        return cv2.resize(coarse, self.shape[::-1], interpolation=cv2.INTER_CUBIC)

    def rough_noise(self, size_in_grains: float) -> Field:
        return 0.8 * self.noise(size_in_grains) + 0.5 * self.noise(size_in_grains / 2.7)

    def warped(self, field: Field, wavelength_in_grains: float, amplitude_in_grains: float) -> Field:
        amplitude_px = amplitude_in_grains * self.grain_px
        x, y = (axis + self.rough_noise(wavelength_in_grains) * amplitude_px for axis in self.coordinates())
        moved = cv2.remap(field.astype(np.float32), x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
        return moved.astype(field.dtype)

    def per_region(self, regions: Field, values: Field) -> Field:
        """Paint each region with its entry of `values`, which is repeated if it is too short."""
        return np.take(values.astype(np.float32), regions, axis=0, mode="wrap")

    def cover(self, where: Field, colour: Field | float, shade: Field | float, kind: PixelClass) -> None:
        """Hide what has been drawn under something that is not a grain."""
        np.copyto(self.colour, colour, where=where[..., None])
        np.copyto(self.shade, shade, where=where)
        self.classes[where] = kind
