"""Which pixels are not grains, and why."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from grainlib.segment.grain_map import PixelClass
from grainlib.segment.grainnet.evidence import Evidence
from grainlib.segment.grainnet.planes import WORKING_GRAIN_PX
from grainlib.segment.partition import Partition

_SCRAP_GRAINS = 0.06
_GRAIN_PX = WORKING_GRAIN_PX / 2  # The class planes are at half size.


def classify(evidence: Evidence) -> NDArray[np.uint8]:
    """A `PixelClass` for each pixel at the working size. A patch leaves the grains only on good evidence."""
    chances = evidence.classes
    classes = np.full(chances.shape[1:], PixelClass.GRAIN, np.uint8)
    # Whether there are grains at all is a question about a neighbourhood.
    no_grains = cv2.blur(chances[PixelClass.UNASSIGNED], (int(2 * _GRAIN_PX) | 1,) * 2)
    classes[_patches(no_grains, least_grains=6, least_chance=0.7)] = PixelClass.UNASSIGNED
    classes[_patches(chances[PixelClass.SECOND_PHASE], least_grains=0.04, least_chance=0.72)] = PixelClass.SECOND_PHASE
    classes[_patches(chances[PixelClass.EXCLUDED], least_grains=1.5, least_chance=0.8)] = PixelClass.EXCLUDED
    # Light streaks in pearlite are pearlite, and specks in a mount are mount.
    for surround, least_grains in ((PixelClass.SECOND_PHASE, 0.12), (PixelClass.EXCLUDED, 12)):
        islands = _patches(255 * (classes != surround).view(np.uint8), least_grains, least_chance=0)
        if islands.any():
            classes[~islands] = surround
    return np.asarray(cv2.resize(classes, evidence.line.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)


def absorb_scraps(found: Partition, classes: NDArray[np.uint8]) -> Partition:
    """Give the scraps along the edge of a second phase to it, in `classes` too. They would each count as a grain."""
    is_phase = (classes == PixelClass.SECOND_PHASE).view(np.uint8)
    if not is_phase.any():
        return found
    is_scrap = np.zeros(found.labels.max() + 1, bool)
    is_scrap[found.labels[cv2.dilate(is_phase, np.ones((3, 3))) > 0]] = True
    areas_px = np.zeros(len(is_scrap), np.int64)
    np.add.at(areas_px, found.labels, 1)
    is_scrap &= areas_px < _SCRAP_GRAINS * WORKING_GRAIN_PX**2
    is_scrap[0] = False
    classes[is_scrap[found.labels]] = PixelClass.SECOND_PHASE
    numbers = (np.cumsum(~is_scrap, dtype=np.int32) - 1) * ~is_scrap
    labels = numbers[found.labels]
    return replace(found, labels=labels, doubts=tuple(each for each in found.doubts if labels[each.row, each.column]))


def _patches(chance: NDArray[np.generic], least_grains: float, least_chance: float) -> NDArray[np.bool_]:
    """Where `chance` is over a half, in patches that are large enough and, on average, likely enough."""
    likely = np.asarray(chance, np.uint8) > 127
    count, patches = cv2.connectedComponents(likely.view(np.uint8), connectivity=4)
    areas = np.bincount(patches[likely], minlength=count)
    sums = np.bincount(patches[likely], chance[likely], minlength=count) / 255
    kept: NDArray[np.bool_] = (areas >= least_grains * _GRAIN_PX**2) & (sums >= least_chance * areas)
    return kept[np.asarray(patches, np.int32)]
