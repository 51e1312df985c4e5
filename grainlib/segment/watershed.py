"""Grains by classical image processing: dark lines are boundaries."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.segmentation import find_boundaries

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.progress import Progress, silent
from grainlib.segment.basins import drain
from grainlib.segment.full_size import at_full_size, specimen_window, zoomed
from grainlib.segment.grain_map import GrainMap
from grainlib.segment.partition import Partition, by_threshold, partition
from grainlib.segment.registry import ModelRecord

_LEAST_SIDE_PX = 150
_LEAST_GRAIN_PX = 16
"""Noise floods into cells smaller than this."""


class Watershed:
    record = ModelRecord("watershed", None, "cpu", {})

    def segment(self, micrograph: Micrograph, progress: Progress = silent) -> GrainMap:
        grey = micrograph.grey[specimen_window(micrograph)]
        zooms = [zoom for zoom in 0.7 ** np.arange(8) if zoom == 1 or zoom * min(grey.shape) >= _LEAST_SIDE_PX]
        best = None
        for done, zoom in enumerate(zooms):  # Too close, pits and scratches pass for boundaries, but paler ones.
            progress(done / len(zooms), "Flooding grains")
            attempt = _flood(reduced := zoomed(grey, zoom))
            darkness = _boundary_darkness(reduced, attempt.labels)
            if best is None or darkness > best:
                found, best = attempt, darkness
        areas_px = np.bincount(found.labels.ravel())
        grain_px = np.sqrt(np.exp(np.average(np.log(areas_px + 1), weights=areas_px)))
        refusal = None
        if found.labels.max() < 5 or grain_px < _LEAST_GRAIN_PX:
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


def _boundary_darkness(grey: NDArray[np.uint8], labels: NDArray[np.int32]) -> float:
    """How much darker the boundaries are than the grains, in standard deviations of the picture."""
    on_boundary, smooth = find_boundaries(labels), np.asarray(cv2.GaussianBlur(grey, (0, 0), 1), np.float32)
    if on_boundary.all() or not on_boundary.any():
        return 0.0
    return float((smooth[~on_boundary].mean() - smooth[on_boundary].mean()) / (smooth.std() + 1))
