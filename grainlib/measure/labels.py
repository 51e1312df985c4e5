"""A plain label image becomes a GrainMap."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from grainlib.errors import GrainlibError
from grainlib.measure.runs import Runs
from grainlib.measure.statistics import count_of
from grainlib.segment.gaps import fill_boundaries, space_filled
from grainlib.segment.grain_map import GrainMap, PixelClass


def grain_map_from_labels(labels: NDArray[Any], classes: NDArray[Any] | None = None) -> GrainMap:
    """Give boundary lines to their nearest grains.

    `labels` holds one positive whole number for each grain and 0 elsewhere. Gaps much narrower than a grain are
    boundaries, and wider ones are unassigned, unless `classes` gives each pixel's `PixelClass`.
    """
    labels = _checked_labels(labels)
    if classes is not None:
        classes = _checked_classes(classes, labels.shape)
        is_grain = classes == PixelClass.GRAIN.value
        labels = labels * is_grain
        if not labels.any():
            return GrainMap(labels, classes * ~is_grain)
        return GrainMap(space_filled(labels) * is_grain if (is_grain & (labels == 0)).any() else labels, classes)

    filled = fill_boundaries(labels)
    # Judged after filling, which joins a grain's twins; but filling would also make one grain of a whole mask.
    _require_own_ids(labels if ((labels == 0) | (labels == labels.max())).all() else filled)
    return GrainMap(filled, np.where(filled > 0, np.uint8(PixelClass.GRAIN), np.uint8(PixelClass.UNASSIGNED)))


def _checked_labels(labels: NDArray[Any]) -> NDArray[np.int32]:
    if labels.ndim != 2 or not labels.size:
        raise GrainlibError(
            f"A label image has one channel and one page, but this one's shape is {labels.shape}. "
            "Save the grains' numbers, not a coloured picture of them."
        )
    if labels.dtype.kind not in "buif" or not (labels.min() >= 0 and np.isfinite(labels.max())):
        raise GrainlibError("A label image holds 0 and positive whole numbers, but this one has other values.")
    if labels.dtype.kind == "f" and (labels % 1).any():
        raise GrainlibError("A label image holds whole numbers, but this one has fractions.")
    if labels.max() > np.iinfo(np.int32).max:
        labels = np.searchsorted(np.union1d(labels, labels.dtype.type(0)), labels)
    return labels.astype(np.int32, copy=False)


def _require_own_ids(labels: NDArray[np.int32]) -> None:
    """Specks aside, grains have about one piece each. A mask, a photograph or ids that wrapped around have many."""
    runs = Runs.of(labels)
    values = runs.values(labels)
    ids, areas = len(np.unique(values[values > 0])), np.bincount(runs.pieces(values), runs.length * (values > 0))
    most_pieces = ids * (1 if values.max() == 255 else 1.5) + 1  # Ids that fill 8 bits have probably run past them.
    if (areas > 9).sum() > most_pieces or np.count_nonzero(areas) > 20 * ids + 100:
        raise GrainlibError(
            f"This is not a label image: its {np.count_nonzero(areas):,} separate regions share "
            f"{count_of(ids, 'value')}, where each grain needs its own, and 8 bits hold only 255. `grainlib prepare` "
            "makes labels from boundary masks, and `grainlib grains` from micrographs."
        )


def _checked_classes(classes: NDArray[Any], shape: tuple[int, ...]) -> NDArray[np.uint8]:
    if classes.shape != shape:
        raise GrainlibError(f"The pixel classes' shape is {classes.shape}, but the labels' is {shape}.")
    if classes.min() < 0 or classes.max() > max(PixelClass):
        known = ", ".join(f"{kind.value} ({kind.name.lower().replace('_', ' ')})" for kind in PixelClass)
        raise GrainlibError(f"The pixel classes may only be {known}.")
    return classes.astype(np.uint8, copy=False)
