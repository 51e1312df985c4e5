"""`unet`: a network that a lab trains to give each pixel a class, either its phase or "grain" and "boundary"."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, Literal

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError
from scipy import ndimage

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.progress import Progress, silent
from grainlib.segment.full_size import zoomed
from grainlib.segment.gaps import space_filled
from grainlib.segment.grain_map import GrainMap, PixelClass
from grainlib.segment.model_files import PHASE_UNET, UNET
from grainlib.segment.network import Predictor, UNet, load_network
from grainlib.segment.phase_map import PhaseMap
from grainlib.segment.registry import ModelRecord
from grainlib.segment.tiles import tiles

GRAIN_CLASSES = ("interior", "boundary", "second phase")
INTERIOR, BOUNDARY, SECOND_PHASE = range(3)

FRAME_PX = 16

_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_LARGEST_ZOOM = 4
_TILE_PX, _MARGIN_PX = 1024, 128
_SMALLEST_INTERIOR_PX = 20
"""At the working scale."""
_BOUNDARY_WEIGHT = 7 / 3
"""A 30 % chance makes a pixel a boundary: one gap joins two grains, while a line that is too wide does no harm."""


class View(BaseModel, frozen=True):
    """How pictures are shown to one network. It is settled in training and saved with the weights."""

    names: tuple[str, ...]
    in_colour: bool
    zoom: Annotated[float, Field(gt=0, le=_LARGEST_ZOOM)]
    um_per_px: _Positive | None
    """The typical scale of the training fields, which `zoom` is for."""
    least_spread: _Positive
    """Contrast is stretched no further than this, so that a plain field's noise is not taken for structure."""
    layer_axis: Literal[-2, -1] | None = None
    """The axis along which the phases lie, if they are layers. Which side of a layer is which then matters."""

    def zoom_for(self, micrograph: Micrograph) -> float:
        """Where both scales are known, a field at another magnification is brought to the one that was learned."""
        if self.um_per_px is None or micrograph.calibration is None:
            return self.zoom
        return min(self.zoom * micrograph.calibration.um_per_px / self.um_per_px, _LARGEST_ZOOM)

    def inputs(self, micrograph: Micrograph) -> NDArray[np.float32]:
        """At the working scale, with a frame: the standardised colours, local contrast, and 1 off the specimen.

        The last lets the network learn what its teachers do with particles that the edge of the field cuts.
        """
        specimen = np.ones(micrograph.shape, bool) if micrograph.excluded is None else ~micrograph.excluded
        pixels, zoom = micrograph.rgb if self.in_colour else micrograph.grey, self.zoom_for(micrograph)
        means, spreads = cv2.meanStdDev(pixels, mask=specimen.view(np.uint8))
        colours = np.array(cv2.split(zoomed(pixels, zoom)), np.float32)
        colours -= np.asarray(means, np.float32)[..., None]
        colours /= max(float(spreads.mean()), self.least_spread)
        inside = (resized(specimen * np.uint8(255), colours.shape[1:]) == 255).astype(np.float32)
        planes = framed(np.stack([*colours, _local_contrast(colours.mean(axis=0), inside), inside]) * inside)
        planes[-1] = 1 - planes[-1]
        return planes

    @property
    def input_planes(self) -> int:
        return 5 if self.in_colour else 3


def framed(planes: NDArray[Any]) -> NDArray[Any]:
    return np.pad(planes, [(0, 0), (FRAME_PX, FRAME_PX), (FRAME_PX, FRAME_PX)])


def _local_contrast(grey: NDArray[np.float32], inside: NDArray[np.float32]) -> NDArray[Any]:
    """Shows a faint line in a plain area as strongly as a bold one in a busy area."""
    weight = cv2.GaussianBlur(inside, (0, 0), 5) + 1e-6
    detail = grey - cv2.GaussianBlur(grey * inside, (0, 0), 5) / weight
    return np.asarray(detail / (cv2.GaussianBlur(np.abs(detail) * inside, (0, 0), 5) / weight + 0.03) / 1.3)


def resized(plane: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    smoothing = cv2.INTER_AREA if shape[0] < len(plane) else cv2.INTER_LINEAR
    return cv2.resize(plane, shape[::-1], interpolation=smoothing)


def read_unet(weights: Path, kind: str) -> tuple[UNet, View]:
    network, notes = load_network(weights, kind)
    try:
        return network, View.model_validate(notes)
    except ValidationError as error:
        raise GrainlibError(f"{weights.name} is damaged: its settings cannot be read.") from error


class _SemanticNetwork:
    def __init__(self, weights: Path, kind: str) -> None:
        network, self.view = read_unet(weights, kind)
        self._predict = Predictor(network)
        sha256 = hashlib.sha256(weights.read_bytes()).hexdigest()
        self.record = ModelRecord(UNET, sha256, self._predict.device.type, {"zoom": self.view.zoom})

    def _probabilities(self, micrograph: Micrograph, progress: Progress) -> NDArray[np.uint8]:
        """A plane for each class, out of 255, at the working scale. Mirror images vote."""
        inputs = torch.from_numpy(self.view.inputs(micrograph))[None]
        probabilities = np.zeros((len(self.view.names), *inputs.shape[2:]), np.uint8)
        flips = ([], [self.view.layer_axis]) if self.view.layer_axis else ([], [-1], [-2], [-2, -1])
        pieces = list(tiles(inputs.shape[2:], _TILE_PX, _MARGIN_PX))
        for done, tile in enumerate(pieces):
            progress(done / len(pieces), "Running the network")
            seen = inputs[..., *tile.seen]
            votes = torch.cat([self._predict(seen.flip(flip)).float().softmax(1).flip(flip) for flip in flips])
            probabilities[:, *tile.own] = (255 * votes.mean(0)[:, *tile.own_in_seen]).round().cpu().numpy()
        return probabilities[:, FRAME_PX:-FRAME_PX, FRAME_PX:-FRAME_PX]


def _most_probable(probabilities: NDArray[np.uint8], shape: tuple[int, int]) -> NDArray[np.uint8]:
    """Each pixel's class, at full size."""
    classes, highest = np.zeros((2, *shape), np.uint8)
    for number, plane in enumerate(probabilities):
        probability = resized(plane, shape)
        classes[probability > highest] = number
        np.maximum(highest, probability, out=highest)
    return np.asarray(classes)


class PhaseUNet(_SemanticNetwork):
    def segment(self, micrograph: Micrograph, progress: Progress = silent) -> PhaseMap:
        classes = _most_probable(self._probabilities(micrograph, progress), micrograph.shape)
        if micrograph.excluded is not None:
            classes[micrograph.excluded] = 0
        warnings = []
        if self.view.um_per_px and micrograph.calibration:
            if micrograph.calibration.um_per_px > 2 * self.view.um_per_px:
                warnings.append(
                    f"The model learned at {self.view.um_per_px:.3g} µm/px, from detail that this field lacks."
                )
        elif self.view.um_per_px:
            warnings.append(f"This field has no scale, so the model took it for {self.view.um_per_px:.3g} µm/px.")
        return PhaseMap(classes, self.view.names, micrograph.excluded, tuple(warnings))


class GrainUNet(_SemanticNetwork):
    def segment(self, micrograph: Micrograph, progress: Progress = silent) -> GrainMap:
        """Each connected interior is a grain, so one gap in a boundary joins two: this baseline's known weakness."""
        probabilities = self._probabilities(micrograph, progress)
        probabilities[INTERIOR] = probabilities[INTERIOR] / _BOUNDARY_WEIGHT
        found = _most_probable(probabilities, micrograph.shape)
        classes = np.where(found == SECOND_PHASE, np.uint8(PixelClass.SECOND_PHASE), np.uint8(PixelClass.GRAIN))
        if micrograph.excluded is not None:
            classes[micrograph.excluded] = PixelClass.EXCLUDED
        # Boundaries often stop just short of the field's edge, and grains must not join through those gaps.
        zoom = self.view.zoom_for(micrograph)
        within = ndimage.minimum_filter(classes != PixelClass.EXCLUDED, 2 * round(3 / zoom) + 1, mode="constant")
        interiors = ndimage.label((found == INTERIOR) & within)[0]
        is_large = np.bincount(interiors.ravel()) * zoom**2 >= _SMALLEST_INTERIOR_PX
        labels = space_filled(interiors * is_large[interiors]) * (classes == PixelClass.GRAIN)
        classes[(labels == 0) & (classes == PixelClass.GRAIN)] = PixelClass.UNASSIGNED
        return GrainMap(labels, classes)


def load(weights: Path | None, progress: Progress, **parameters: float | str) -> GrainUNet:
    if weights is None:
        raise GrainlibError("unet has no weights of its own. Train one with `grainlib train grains --model unet`.")
    if parameters:
        raise GrainlibError(f"unet has no settings, but was given {', '.join(parameters)}.")
    return GrainUNet(weights, UNET)


def load_phase_model(weights: Path) -> PhaseUNet:
    return PhaseUNet(weights, PHASE_UNET)
