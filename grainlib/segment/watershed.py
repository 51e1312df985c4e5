"""Grains by classical image processing: dark lines are boundaries."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.progress import Progress, silent
from grainlib.segment.basins import drain
from grainlib.segment.full_size import at_full_size, specimen_window, zoomed
from grainlib.segment.grain_map import GrainMap
from grainlib.segment.partition import Partition, by_threshold, partition
from grainlib.segment.registry import ModelRecord

_WORKING_GRAIN_PX = 40


class Watershed:
    record = ModelRecord("watershed", None, "cpu", {})

    def segment(self, micrograph: Micrograph, progress: Progress = silent) -> GrainMap:
        grey, zoom = micrograph.grey[specimen_window(micrograph)], 1.0
        for attempt in range(3):  # Each pass finds the size of the grains, and so how far to reduce the next.
            progress(attempt / 3, "Flooding grains")
            found = _flood(zoomed(grey, zoom))
            areas = np.bincount(found.labels.ravel()).astype(float)
            grain_px = np.sqrt(np.exp(np.average(np.log(areas + 1), weights=areas)))
            if grain_px < 1.5 * _WORKING_GRAIN_PX or found.labels.max() < 5:
                break
            zoom *= 1.2 * _WORKING_GRAIN_PX / grain_px
        refusal = None
        if found.labels.max() < 5 or grain_px < 0.4 * _WORKING_GRAIN_PX:
            refusal = "No network of dark boundaries was found. Try grainnet, which reads other etches too."
        return at_full_size(micrograph, found, refusal=refusal)


def load(weights: Path | None, progress: Progress, **parameters: float | str) -> Watershed:
    if weights or parameters:
        raise GrainlibError("watershed takes neither weights nor settings.")
    return Watershed()


def _flood(grey: NDArray[np.uint8]) -> Partition:
    darkness = cv2.morphologyEx(cv2.GaussianBlur(grey, (0, 0), 1), cv2.MORPH_BLACKHAT, np.ones((21, 21)))
    level, lines = cv2.threshold(darkness, 0, 1, cv2.THRESH_OTSU)
    # Pits and specks are dark too, but they are short.
    _, pieces, boxes, _ = cv2.connectedComponentsWithStats(lines)
    lines[(boxes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1) < 12)[pieces]] = 0
    inward, outward = (cv2.distanceTransform(each, cv2.DIST_L2, 5).clip(max=60) for each in (1 - lines, lines))
    height = cv2.GaussianBlur(60 - inward + outward, (0, 0), 1)
    basins = drain((500 * height).astype(np.uint16), inward >= 20)
    evidence = np.asarray(
        cv2.convertScaleAbs(cv2.dilate(darkness, np.ones((3, 3))), alpha=170 / max(level, 3)), np.uint8
    )
    return partition(basins, [evidence], by_threshold(0.5, smallest_px=40))
