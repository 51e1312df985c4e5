"""The size, shape and place of each grain."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grainlib.measure.layout import NO_GRAIN, Layout
from grainlib.measure.planimetric import Shares
from grainlib.measure.runs import largest_by, smallest_by


@dataclass(frozen=True, repr=False)
class GrainTable:
    """Columns with one entry a grain, in order of id. Positions are in the whole image's pixels."""

    id: tuple[int, ...]
    row: tuple[float, ...]
    """The centroid."""
    column: tuple[float, ...]
    area_px: tuple[int, ...]
    aspect_ratio: tuple[float, ...]
    """Of the ellipse with the same second moments."""
    is_cut: tuple[bool, ...]
    """By the frame or an exclusion, so that its area is only a lower bound."""
    weight: tuple[float, ...]
    """What it adds to the whole-field count."""
    nearest_px: tuple[float, ...]
    """From the centre of the Jeffries circle, judged at pixel centres."""
    farthest_px: tuple[float, ...]
    """A grain is inside a circle if this is within the radius, and intercepted if only `nearest_px` is."""

    def __len__(self) -> int:
        return len(self.id)


def tabulate_grains(layout: Layout, shares: Shares, centre: tuple[int, int]) -> GrainTable:
    """Measure every grain. `centre` is the circle's, relative to the layout's box."""
    runs, grains = layout.runs, len(layout.ids)
    kept = layout.run_grain != NO_GRAIN
    grain, length = layout.run_grain[kept], runs.length[kept].astype(float)
    down = runs.row[kept] - float(centre[0])
    left, right = runs.first_column[kept] - float(centre[1]), runs.last_column[kept] - float(centre[1])
    across = (left + right) / 2
    area = np.bincount(grain, length, grains)

    def mean(run_values: NDArray[np.number]) -> NDArray[np.float64]:
        return np.bincount(grain, run_values * length, grains) / area

    mean_down, mean_across = mean(down), mean(across)
    spread_down = mean(down**2) - mean_down**2 + 1 / 12
    spread_across = mean(across**2 + length**2 / 12) - mean_across**2
    total = spread_down + spread_across
    difference = np.hypot(spread_down - spread_across, 2 * (mean(down * across) - mean_down * mean_across))

    return GrainTable(
        id=tuple(layout.ids.tolist()),
        row=tuple((mean_down + centre[0] + layout.box.top).round(1).tolist()),
        column=tuple((mean_across + centre[1] + layout.box.left).round(1).tolist()),
        area_px=tuple(area.astype(int).tolist()),
        aspect_ratio=tuple(np.sqrt((total + difference) / (total - difference)).round(3).tolist()),
        is_cut=tuple(shares.is_cut.tolist()),
        weight=tuple(shares.weight.tolist()),
        nearest_px=_radii(smallest_by(grain, down**2 + np.clip(0, left, right) ** 2, grains)),
        farthest_px=_radii(largest_by(grain, down**2 + np.maximum(left**2, right**2), grains)),
    )


def _radii(squared_px: NDArray[np.float64]) -> tuple[float, ...]:
    # Five decimals keep distinct radii distinct in the largest image, in half the text of a full float.
    return tuple(np.sqrt(squared_px).round(5).tolist())
