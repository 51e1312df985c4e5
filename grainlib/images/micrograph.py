"""One field of view, ready to be segmented."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from grainlib.images.box import Box
from grainlib.images.calibration import Calibration


@dataclass(frozen=True, eq=False)
class Micrograph:
    pixels: NDArray[np.uint8]
    """Upright, and either grey (rows, columns) or RGB (rows, columns, 3)."""
    name: str = ""
    calibration: Calibration | None = None
    excluded: NDArray[np.bool_] | None = None
    """True on what is not specimen, such as a data bar. None when nothing is."""
    warnings: tuple[str, ...] = ()
    exclusions: tuple[Box, ...] = ()
    """The data bars and scale bars that `excluded` was drawn from, for storing and adjusting."""
    square_pixels: bool = True
    """False where the file says that they are not, so that no one scale is right for it."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def grey(self) -> NDArray[np.uint8]:
        import cv2

        if self.pixels.ndim == 2:
            return self.pixels
        return np.asarray(cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY), np.uint8)

    @property
    def rgb(self) -> NDArray[np.uint8]:
        return self.pixels if self.pixels.ndim == 3 else np.repeat(self.pixels[..., None], 3, axis=2)

    def with_warning(self, warning: str) -> "Micrograph":
        return replace(self, warnings=(*self.warnings, warning))
