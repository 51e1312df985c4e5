"""`grainnet` from micrograph to grains."""

import hashlib
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.progress import Progress, part_of, silent
from grainlib.segment.basins import drain
from grainlib.segment.full_size import at_full_size, specimen_window, zoomed
from grainlib.segment.grain_map import GrainMap, PixelClass
from grainlib.segment.grainnet import SHIPPED_WEIGHTS, planes
from grainlib.segment.grainnet.classes import classify
from grainlib.segment.grainnet.evidence import TILE_PX, Evidence, gather_evidence
from grainlib.segment.grainnet.scale import working_zoom
from grainlib.segment.network import Predictor, load_network
from grainlib.segment.partition import Partition, partition
from grainlib.segment.registry import ModelRecord

BOUNDARY_THRESHOLD = 0.45
SMALLEST_GRAIN_PX = 12
"""At the working size."""
_MOST_ENLARGED_PX = 60_000_000


class GrainNet:
    def __init__(self, weights: Path = SHIPPED_WEIGHTS, tile_px: int = TILE_PX) -> None:
        self._network, self._tile_px = Predictor(load_network(weights, planes.KIND)[0]), tile_px
        precision = str(self._network.dtype).removeprefix("torch.")
        sha256 = hashlib.sha256(weights.read_bytes()).hexdigest()
        self.record = ModelRecord("grainnet", sha256, self._network.device.type, {"precision": precision})

    def segment(self, micrograph: Micrograph, progress: Progress = silent) -> GrainMap:
        evidence = self.evidence(micrograph, part_of(progress, 0, 0.8))
        progress(0.8, "Outlining grains")
        classes = classify(evidence)
        found = outline(evidence, classes)
        refusal = _refusal(evidence, classes, found)
        del evidence  # A mosaic's is large.
        return at_full_size(micrograph, found, classes, refusal)

    def evidence(self, micrograph: Micrograph, progress: Progress = silent) -> Evidence:
        """What the network sees in the specimen, at the working size."""
        rgb = micrograph.rgb[specimen_window(micrograph)]
        zoom = min(working_zoom(self._network, rgb), max(np.sqrt(_MOST_ENLARGED_PX / (rgb.size / 3)), 1))
        return gather_evidence(self._network, zoomed(rgb, zoom), progress, self._tile_px)


def load(weights: Path | None, progress: Progress, **parameters: float | str) -> GrainNet:
    if parameters:
        raise GrainlibError(f"grainnet has no settings, but was given {', '.join(parameters)}.")
    return GrainNet(weights or SHIPPED_WEIGHTS)


def outline(evidence: Evidence, classes: NDArray[np.uint8]) -> Partition:
    # Lines say exactly where a boundary runs; depth carries it across the gaps in a line.
    height = cv2.addWeighted(evidence.line, 128, evidence.depth, -64, 255 * 64, dtype=cv2.CV_16U)
    basins = drain(np.asarray(cv2.GaussianBlur(height, (3, 3), 0.6), np.uint16), evidence.near < 12)
    basins[classes != PixelClass.GRAIN] = 0
    strength = np.asarray(cv2.addWeighted(evidence.line, 0.5, evidence.near, 0.5, 0), np.uint8)
    return partition(basins, strength, BOUNDARY_THRESHOLD, SMALLEST_GRAIN_PX)


def _refusal(evidence: Evidence, classes: NDArray[np.uint8], found: Partition) -> str | None:
    share = {kind: np.count_nonzero(classes == kind) / classes.size for kind in PixelClass}
    if share[PixelClass.UNASSIGNED] > share[PixelClass.GRAIN]:
        return "The structure looks like laths, lamellae or noise, not like grains. It may need another etch."
    if found.labels.max() < 5:
        return "No grain boundaries were found. The field may be blank, unetched, or within one grain."
    return None
