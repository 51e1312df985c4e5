"""The grain size number G, from what was counted (ASTM E112)."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

UM_PER_MM = 1000.0
UM2_PER_MM2 = 1e6

# G 1 is one grain per square inch at 100x, and a mean intercept of 320 µm is G 0.
_GRAINS_PER_MM2_AT_G1 = (100 / 25.4) ** 2
_INTERCEPT_UM_AT_G0 = 320.0
_ISO_GRAINS_PER_MM2_AT_0 = 8.0


def g_from_density(grains_per_mm2: float) -> float:
    return 1 + math.log2(grains_per_mm2 / _GRAINS_PER_MM2_AT_G1)


def density_from_g(g: float) -> float:
    """Grains per mm²."""
    return _GRAINS_PER_MM2_AT_G1 * math.pow(2, g - 1)


def g_from_areas(areas_um2: ArrayLike) -> NDArray[np.float64]:
    """For each area, the G of a metal whose grains all have that area."""
    return np.asarray(g_from_density(UM2_PER_MM2) - np.log2(areas_um2), np.float64)


def g_from_intercept(mean_intercept_um: float) -> float:
    return 2 * math.log2(_INTERCEPT_UM_AT_G0 / mean_intercept_um)


def iso_index(g: float) -> float:
    """The ISO 643 index of the same structure."""
    return math.log2(density_from_g(g) / _ISO_GRAINS_PER_MM2_AT_0)


def format_g(g: float | None, decimals: int = 1) -> str:
    """G as a lab writes it. The standard's name for G -1 is 00."""
    if g is None:
        return "–"
    rounded = round(g, decimals) + 0.0  # Adding zero turns -0.0 into 0.0.
    return f"{rounded:.{decimals}f}" + (" (00)" if rounded == -1 else "")
