"""The planimetric count over all of the usable field."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grainlib.images.calibration import Calibration
from grainlib.measure.grain_size import UM2_PER_MM2, g_from_density
from grainlib.measure.layout import NO_GRAIN, Layout
from grainlib.measure.runs import Indices, largest_by, smallest_by
from grainlib.segment.grain_map import PixelClass

_BLOCKS_AT_A_TIME = 100_000


@dataclass(frozen=True, kw_only=True)
class Density:
    """Grains counted over an area. What needs a scale, or a grain, is None without one."""

    count: float | None = None
    area_mm2: float | None = None
    """The test area: only what grains cover."""
    matrix_fraction: float | None = None
    """The test area over itself and the second phase within the same figure."""
    grains_per_mm2: float | None = None
    g: float | None = None
    g_uncorrected: float | None = None
    """G if second phase and pores were left in the test area."""

    @property
    def multiplier_per_mm2(self) -> float | None:
        """Jeffries' f at a magnification of 1."""
        return 1 / self.area_mm2 if self.area_mm2 else None


def density(count: float, grain_area_px: float, second_phase_px: float, calibration: Calibration | None) -> Density:
    """N_A and G of `count` grains that cover `grain_area_px`."""
    if grain_area_px <= 0:
        return Density(count=count)
    matrix_fraction = grain_area_px / (grain_area_px + second_phase_px)
    area_mm2 = None if calibration is None else grain_area_px * calibration.um_per_px**2 / UM2_PER_MM2
    if area_mm2 is None or count <= 0:
        return Density(count=count, area_mm2=area_mm2, matrix_fraction=matrix_fraction)
    return Density(
        count=count,
        area_mm2=area_mm2,
        matrix_fraction=matrix_fraction,
        grains_per_mm2=count / area_mm2,
        g=g_from_density(count / area_mm2),
        g_uncorrected=g_from_density(count / area_mm2 * matrix_fraction),
    )


@dataclass(frozen=True, kw_only=True)
class WholeFieldCount(Density):
    inside: int
    edge: int
    """Grains cut by the frame, but on no corner of it, or by an exclusion."""
    corner: int


@dataclass(frozen=True, eq=False)
class Shares:
    """What each grain adds to the whole-field count."""

    weight: NDArray[np.float64]
    is_cut: NDArray[np.bool_]
    corners: Indices
    """How many corners of the frame it covers."""


def grain_shares(layout: Layout) -> Shares:
    """A whole grain counts 1, one on the frame 1/2, and one on its corners 1/4 for each.

    These are the shares of a full turn that the grain's outline makes within the field. Where an exclusion
    cuts a grain, that share is measured, which keeps the count unbiased whatever the exclusion's shape.
    """
    runs, (rows, columns) = layout.runs, layout.runs.shape
    on_frame, on_exclusion = layout.grains_with(runs.on_frame), layout.grains_with(layout.run_meets_exclusion)
    on_corners = layout.run_grain[runs.at(np.array([0, columns - 1, (rows - 1) * columns, rows * columns - 1]))]
    corners = np.bincount(on_corners[on_corners != NO_GRAIN], minlength=len(layout.ids))

    weight = np.where(corners > 0, corners / 4, np.where(on_frame, 0.5, 1.0))
    if on_exclusion.any():
        weight[on_exclusion] = _outline_turns(layout)[on_exclusion].round(3)
    return Shares(weight, on_frame | on_exclusion, corners)


def count_whole_field(layout: Layout, shares: Shares, calibration: Calibration | None) -> WholeFieldCount:
    grain_area_px = layout.area_px(PixelClass.GRAIN) - _unseen_margin_px(layout)
    found = density(float(shares.weight.sum()), grain_area_px, layout.area_px(PixelClass.SECOND_PHASE), calibration)
    on_corner = shares.corners > 0
    return WholeFieldCount(
        **vars(found),
        inside=int((~shares.is_cut).sum()),
        edge=int((shares.is_cut & ~on_corner).sum()),
        corner=int(on_corner.sum()),
    )


def _unseen_margin_px(layout: Layout) -> float:
    """No turn can be seen within half a pixel of an exclusion, so that margin is not test area."""
    runs, (first, second) = layout.runs, layout.runs.neighbours
    excluded, grain = layout.run_class == PixelClass.EXCLUDED.value, layout.run_class == PixelClass.GRAIN.value
    facing = (excluded[first] & grain[second]) | (grain[first] & excluded[second])
    first, second = np.unique(np.sort([first[facing], second[facing]], axis=0), axis=1)
    shared = np.minimum(runs.last_column[first], runs.last_column[second]) + 1
    shared -= np.maximum(runs.first_column[first], runs.first_column[second])
    return float(np.maximum(shared, 1).sum() / 2)


def _outline_turns(layout: Layout) -> NDArray[np.float64]:
    """The full turns that each grain's outer boundary makes within the usable field. A pore's rim is no boundary."""
    runs, piece, grain = layout.runs, layout.run_piece, layout.run_grain
    pieces, grains = int(piece.max()) + 1, len(layout.ids)
    first, second = runs.neighbours
    is_grain = grain != NO_GRAIN
    is_hole = ~is_grain & (layout.run_class != PixelClass.EXCLUDED.value)
    forwards, backwards = is_hole[first] & is_grain[second], is_hole[second] & is_grain[first]
    hole = piece[np.concatenate([first[forwards], second[backwards]])]
    neighbour = grain[np.concatenate([second[forwards], first[backwards]])]
    lowest, highest = (by(hole, neighbour, pieces) for by in (smallest_by, largest_by))
    is_cut = np.bincount(piece, runs.on_frame | layout.run_meets_exclusion) > 0
    is_enclosed, blocks = (lowest == highest) & ~is_cut, _usable_blocks(layout)
    filled = np.where(is_enclosed[piece], lowest[piece], grain).astype(np.int32)
    turns = _turns(filled, blocks, grains)
    if not is_enclosed.any():
        return turns

    # A pore that the field's edge cuts may lie within one grain too, as often as those that are seen whole.
    is_pore = np.isfinite(lowest)
    turns_a_pore = (turns - _turns(grain, blocks, grains)).sum() / (is_pore & ~is_cut).sum()
    expected = turns_a_pore * _turns(piece, blocks, pieces)[is_pore & is_cut]
    return turns + np.bincount(lowest[is_pore & is_cut].astype(np.intp), expected, grains)


def _usable_blocks(layout: Layout) -> list[Indices]:
    """The four runs, clockwise, of each 2×2 block of usable pixels in which an outline may turn, in batches."""
    runs, (rows, columns) = layout.runs, layout.runs.shape
    begins = runs.start[runs.first_column > 0]
    lower_right = np.unique(np.concatenate([begins, begins + columns]))
    lower_right = lower_right[(lower_right > columns) & (lower_right < rows * columns)]
    batches = []
    for batch in np.array_split(lower_right, len(lower_right) // _BLOCKS_AT_A_TIME + 1):
        blocks = np.stack([runs.at(batch - offset) for offset in (columns + 1, columns, 0, 1)])
        batches.append(blocks[:, (layout.run_class[blocks] != PixelClass.EXCLUDED.value).all(axis=0)])
    return batches


def _turns(owner_of_run: Indices, batches: list[Indices], owners: int) -> NDArray[np.float64]:
    """Convex corners less concave ones, over four, for the owners of the pixels of 2×2 blocks."""
    turns = np.zeros(owners)
    for blocks in batches:
        owner = owner_of_run[blocks]
        before, across, after = (owner == np.roll(owner, shift, axis=0) for shift in (1, 2, 3))
        quarter_turns = (~before & ~after).astype(int) - (before & after & ~across)
        turns += np.bincount(owner[owner != NO_GRAIN], quarter_turns[owner != NO_GRAIN], owners) / 4
    return turns
