"""The size of a pixel, and where that knowledge came from."""

import math
from dataclasses import dataclass
from enum import StrEnum

from grainlib.errors import GrainlibError


class ScaleSource(StrEnum):
    METADATA = "metadata"
    SCALE_BAR = "scale bar"
    MICROSCOPE = "microscope"
    TYPED = "typed"


@dataclass(frozen=True)
class Calibration:
    """The side of one square pixel on the specimen. There is no default: no scale, no G."""

    um_per_px: float
    source: ScaleSource = ScaleSource.TYPED
    detail: str = ""
    """For the record: the tag that was read, the bar's label and length, or the objective."""

    def __post_init__(self) -> None:
        if not (math.isfinite(self.um_per_px) and self.um_per_px > 0):
            raise GrainlibError(f"The scale must be a positive number of µm per pixel, not {self.um_per_px}.")
