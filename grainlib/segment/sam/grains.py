"""SAM's overlapping masks become grains that fill the field."""

from collections.abc import Sequence

import numpy as np

from grainlib.images.micrograph import Micrograph
from grainlib.segment.gaps import fill_boundaries
from grainlib.segment.grain_map import GrainMap, PixelClass
from grainlib.segment.masks import Mask

_LARGEST_SHARE = 0.4
# Masks far smaller than the typical grain are pits and inclusions.
_SMALLEST_SHARE_OF_TYPICAL = 0.02
# A mask is a cluster of grains, not one more grain, if smaller masks have taken this share of it.
_MOST_TAKEN = 0.5


def grains_from_masks(masks: Sequence[Mask], micrograph: Micrograph) -> GrainMap:
    """Lay the masks down smallest first, then give boundary lines to their nearest grains."""
    specimen = np.ones(micrograph.shape, bool) if micrograph.excluded is None else ~micrograph.excluded
    largest_px = _LARGEST_SHARE * specimen.sum()
    masks = sorted((mask for mask in masks if mask.area_px < largest_px), key=lambda mask: mask.area_px)
    labels = np.zeros(micrograph.shape, np.int32)
    if masks:
        typical_px = _typical_area_px(masks, micrograph.shape)
        for label, mask in enumerate(masks, start=1):
            free = mask.pixels & (labels[mask.box] == 0)
            if free.sum() >= max((1 - _MOST_TAKEN) * mask.area_px, _SMALLEST_SHARE_OF_TYPICAL * typical_px):
                labels[mask.box][free] = label
        labels = fill_boundaries(labels) * specimen
    classes = np.select([~specimen, labels > 0], [PixelClass.EXCLUDED, PixelClass.GRAIN], PixelClass.UNASSIGNED)
    return GrainMap(labels, classes.astype(np.uint8), refusal=None if masks else "SAM found no grains in this field.")


def _typical_area_px(smallest_first: Sequence[Mask], shape: tuple[int, int]) -> float:
    """The median, over the covered pixels, of the area of the smallest mask on each."""
    areas_px = np.zeros(shape, np.int32)
    for mask in reversed(smallest_first):
        areas_px[mask.box][mask.pixels] = mask.area_px
    return float(np.median(areas_px[areas_px > 0]))
