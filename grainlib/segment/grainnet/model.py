"""`grainnet` from micrograph to grains."""

import hashlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.progress import Progress, part_of, silent
from grainlib.segment.full_size import at_full_size, specimen_window, zoomed
from grainlib.segment.grain_map import GrainMap, PixelClass
from grainlib.segment.grainnet import SHIPPED_WEIGHTS, planes
from grainlib.segment.grainnet.classes import absorb_scraps, classify
from grainlib.segment.grainnet.evidence import TILE_PX, Evidence, gather_evidence
from grainlib.segment.grainnet.judge import learned_judge
from grainlib.segment.grainnet.scale import working_zoom
from grainlib.segment.network import Predictor, load_network
from grainlib.segment.partition import Partition, partition
from grainlib.segment.registry import ModelRecord

_MOST_ENLARGED_PX = 60_000_000
_FEWEST_GRAINS = 5
_MOST_MISTAKES_PER_GRAIN = 0.85


class GrainNet:
    def __init__(self, weights: Path = SHIPPED_WEIGHTS, tile_px: int = TILE_PX) -> None:
        network, notes = load_network(weights, planes.KIND)
        self._network, self._judge, self._tile_px = Predictor(network), learned_judge(notes["judge"]), tile_px
        precision = str(self._network.dtype).removeprefix("torch.")
        sha256 = hashlib.sha256(weights.read_bytes()).hexdigest()
        self.record = ModelRecord("grainnet", sha256, self._network.device.type, {"precision": precision})

    def segment(self, micrograph: Micrograph, progress: Progress = silent) -> GrainMap:
        evidence = look_at(self._network, micrograph, part_of(progress, 0, 0.8), self._tile_px)
        progress(0.8, "Outlining grains")
        classes, basins = classify(evidence), evidence.basins()
        basins[classes != PixelClass.GRAIN] = 0
        found = absorb_scraps(partition(basins, evidence.boundary_planes, self._judge), classes)
        del evidence, basins  # A mosaic's are large.
        return at_full_size(micrograph, found, classes, _refusal(classes, found))


def load(weights: Path | None, progress: Progress, **parameters: float | str) -> GrainNet:
    if parameters:
        raise GrainlibError(f"grainnet has no settings, but was given {', '.join(parameters)}.")
    return GrainNet(weights or SHIPPED_WEIGHTS)


def look_at(
    network: Predictor, micrograph: Micrograph, progress: Progress = silent, tile_px: int = TILE_PX
) -> Evidence:
    """What the network sees in the specimen, at the working size."""
    rgb = micrograph.rgb[specimen_window(micrograph)]
    zoom = min(working_zoom(network, rgb), max(np.sqrt(_MOST_ENLARGED_PX / (rgb.size / 3)), 1))
    return gather_evidence(network, zoomed(rgb, zoom), progress, tile_px)


def _refusal(classes: NDArray[np.uint8], found: Partition) -> str | None:
    share = {kind: np.count_nonzero(classes == kind) / classes.size for kind in PixelClass}
    if share[PixelClass.UNASSIGNED] > share[PixelClass.GRAIN]:
        return "The structure looks like laths, lamellae or noise, not like grains. It may need another etch."
    if found.labels.max() < _FEWEST_GRAINS:
        return "No grain boundaries were found. The field may be blank, unetched, or within one grain."
    if sum(doubt.probability for doubt in found.doubts) > _MOST_MISTAKES_PER_GRAIN * found.labels.max():
        return "The boundaries are too unclear to count. Check the outlines, or etch and focus again."
    return None
