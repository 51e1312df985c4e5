"""Where each grain of a field lies, and which grains the edge of the usable field cuts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grainlib.images.box import Box, usable_box
from grainlib.measure.runs import Indices, Runs, largest_by
from grainlib.segment.grain_map import GrainMap, PixelClass

NO_GRAIN = -1

# A detached piece under this share of its grain's largest is a stray: it does not make a whole grain a cut one.
_STRAY_SHARE = 0.05
_STRAY_PX = 9


@dataclass(frozen=True, eq=False)
class Layout:
    """The grains within `box`. Coordinates are relative to the box."""

    box: Box
    labels: NDArray[np.int32]
    classes: NDArray[np.uint8]
    ids: NDArray[np.int32]
    """The grains' labels, ascending. A grain's index here is its number everywhere else."""
    runs: Runs
    run_class: NDArray[np.uint8]
    run_piece: Indices
    run_grain: Indices
    """The number of each run's grain, or `NO_GRAIN` for other classes and for strays."""
    run_meets_exclusion: NDArray[np.bool_]

    @classmethod
    def of(cls, grain_map: GrainMap) -> "Layout":
        box = usable_box(grain_map.classes == PixelClass.EXCLUDED.value)
        labels, classes = grain_map.labels[box.slices], grain_map.classes[box.slices]
        runs = Runs.of(labels, classes)
        run_label, run_class = runs.values(labels), runs.values(classes)
        is_excluded = run_class == PixelClass.EXCLUDED.value

        first, second = runs.neighbours
        meets_exclusion = np.zeros(len(run_label), bool)
        meets_exclusion[first[is_excluded[second]]] = meets_exclusion[second[is_excluded[first]]] = True

        run_piece = runs.pieces(np.where(is_excluded, -1, run_label))
        piece_label, piece_area = np.empty(run_piece.max() + 1, np.int32), np.bincount(run_piece, runs.length)
        piece_label[run_piece] = run_label
        ids = np.unique(piece_label[piece_label > 0])
        piece_grain = np.searchsorted(ids, piece_label, side="right").astype(np.int32) - 1
        main_area = largest_by(piece_grain + 1, piece_area, len(ids) + 1)[piece_grain + 1]
        is_stray = (piece_area < _STRAY_SHARE * main_area) & (piece_area <= _STRAY_PX)
        piece_grain[is_stray & (np.bincount(run_piece, meets_exclusion) == 0)] = NO_GRAIN
        run_grain = piece_grain[run_piece]
        return cls(box, labels, classes, ids, runs, run_class, run_piece, run_grain, meets_exclusion)

    def area_px(self, pixel_class: PixelClass) -> int:
        return int(self.runs.length[self.run_class == pixel_class.value].sum())

    def parted_grains(self) -> int:
        """How many grains lie in separate pieces that neither the frame nor an exclusion explains."""
        grain_of_piece = np.full(self.run_piece.max() + 1, NO_GRAIN)
        grain_of_piece[self.run_piece] = self.run_grain
        pieces = np.bincount(grain_of_piece[grain_of_piece != NO_GRAIN], minlength=len(self.ids))
        return int(((pieces > 1) & ~self.grains_with(self.runs.on_frame | self.run_meets_exclusion)).sum())

    def grains_with(self, run_flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """For each grain, whether any of its runs is flagged."""
        return np.bincount(self.run_grain[run_flags & (self.run_grain != NO_GRAIN)], minlength=len(self.ids)) > 0
