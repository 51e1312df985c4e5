"""SAM with its settings: a source of masks, and the grain models `sam` and `matsam`."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.progress import Progress, silent
from grainlib.segment.grain_map import GrainMap
from grainlib.segment.masks import Mask, cropped, specimen_of
from grainlib.segment.registry import ModelRecord
from grainlib.segment.sam.generator import generate_masks
from grainlib.segment.sam.grains import grains_from_masks
from grainlib.segment.sam.network import SamNetwork
from grainlib.segment.sam.settings import WEIGHTS_FILE, SamSettings
from grainlib.segment.weights import Weights, find_weights


class Sam:
    def __init__(
        self, settings: SamSettings, weights: Path | None = None, progress: Progress = silent, name: str = "sam"
    ) -> None:
        found = find_weights(settings.repository, WEIGHTS_FILE, weights, progress)
        self._network = _network(found)
        self._settings = settings
        chosen = settings.model_dump() | {"size": self._network.size, "precision": str(self._network.dtype)}
        parameters = {key: value if isinstance(value, str) else float(value) for key, value in chosen.items()}
        self.record = ModelRecord(name, found.sha256, self._network.device.type, parameters)

    def masks(self, micrograph: Micrograph, specimen: Mask, progress: Progress = silent) -> list[Mask]:
        """Masks of the specimen alone, placed within the specimen's box."""
        rgb = micrograph.rgb[specimen.box]
        if specimen.pixels.all():
            return generate_masks(self._network, rgb, self._settings, progress)
        rgb = np.where(specimen.pixels[..., None], rgb, np.median(rgb[specimen.pixels], axis=0).astype(np.uint8))
        trimmed = (
            cropped(mask.pixels & specimen.pixels[mask.box], mask.top, mask.left, mask.confidence)
            for mask in generate_masks(self._network, rgb, self._settings, progress)
        )
        return [mask for mask in trimmed if mask]

    def segment(self, micrograph: Micrograph, progress: Progress = silent) -> GrainMap:
        specimen = specimen_of(micrograph)
        masks = [
            replace(mask, top=mask.top + specimen.top, left=mask.left + specimen.left)
            for mask in self.masks(micrograph, specimen, progress)
        ]
        return grains_from_masks(masks, micrograph)


@lru_cache(maxsize=1)
def _network(weights: Weights) -> SamNetwork:
    return SamNetwork(weights.path)


def load_sam(weights: Path | None, progress: Progress, **parameters: float | str) -> Sam:
    return Sam(_grain_settings({"prompts": "grid"} | parameters), weights, progress)


def load_matsam(weights: Path | None, progress: Progress, **parameters: float | str) -> Sam:
    return Sam(_grain_settings({"prompts": "adaptive"} | parameters), weights, progress, "matsam")


def _grain_settings(parameters: dict[str, float | str]) -> SamSettings:
    try:
        return SamSettings.model_validate({"least_quality": 0.7, "least_stability": 0.75} | parameters)
    except ValidationError as error:
        problem = error.errors()[0]
        raise GrainlibError(f"SAM's setting {problem['loc'][0]}: {problem['msg']}.") from error
