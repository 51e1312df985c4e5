"""A planimetric count that a person clicks, for a check or for when every model fails."""

import math
from dataclasses import dataclass

from grainlib.errors import GrainlibError
from grainlib.images.calibration import Calibration
from grainlib.measure.circle import CircleCount
from grainlib.measure.planimetric import density


@dataclass(frozen=True)
class Clicks:
    """A test circle and one click on each grain of it. Points are (row, column)."""

    centre: tuple[float, float]
    radius_px: float
    inside: tuple[tuple[float, float], ...] = ()
    intercepted: tuple[tuple[float, float], ...] = ()

    def __post_init__(self) -> None:
        if not 0 < self.radius_px < math.inf:
            raise GrainlibError(f"The test circle's radius must be a positive number of pixels, not {self.radius_px}.")


def count_clicks(clicks: Clicks, calibration: Calibration | None) -> CircleCount:
    """Jeffries' formula on the whole circle: nothing of a model's enters it, not even a second-phase fraction."""
    inside, intercepted = len(clicks.inside), len(clicks.intercepted)
    found = density(inside + intercepted / 2, math.pi * clicks.radius_px**2, 0, calibration)
    return CircleCount(
        **vars(found), target_grains=None, radius_px=clicks.radius_px, inside=inside, intercepted=intercepted
    )
