"""Counts that a person makes, for a check or for when every model fails."""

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


def point_count_percent(hits: int, boundary_points: int, grid_points: int) -> float:
    """A phase's fraction by ASTM E562, as a check on a pixel fraction. A point on its boundary counts a half."""
    return 100 * (hits + boundary_points / 2) / grid_points
