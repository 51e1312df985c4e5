"""Train a `unet` on phase labels or on grain boundaries. Only the pixels that have a label teach it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, Literal

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from grainlib.errors import GrainlibError
from grainlib.learn.loop import Course, LossCurve, fast_optimisers, fit
from grainlib.learn.metrics import boundaries
from grainlib.learn.sets import Kind, LabelledField, phases_in
from grainlib.segment import unet
from grainlib.segment.device import best_device
from grainlib.segment.gaps import distance_to
from grainlib.segment.grain_map import PixelClass
from grainlib.segment.model_files import PHASE_UNET, UNET
from grainlib.segment.network import UNet, save_network

BATCH_SIZE = 6
CROP_PX = 128
RATE = 4e-3

# The working scale makes grains, or the thinnest phase, about this large.
_GRAIN_PX = 40
_PHASE_THICKNESS_PX = 30
_MOST_ZOOM = 1.25
_LAYERED = 1.8
"""Phases are layers if their outlines are met this many times as often in one direction as in the other."""
_UPRIGHT_SHARE = 0.85
_HALF_BOUNDARY_PX = 1.5


@dataclass(frozen=True)
class _Scene:
    inputs: NDArray[np.float32]
    shares: NDArray[np.uint8]
    """A plane for each class: how much of each pixel it covers, out of 255. All 0 where there is no label."""
    places: list[NDArray[np.intp]]
    """For each class that occurs, the flat indices of its pixels."""


def train_unet(
    fields: Sequence[LabelledField],
    out: Path,
    course: Course,
    parent: Path | None = None,
    *,
    kind: Kind,
    names: Sequence[str] = (),
) -> LossCurve:
    """Learn from `fields` and write the weights to `out`. `names` are the phases', the matrix first."""
    file_kind = PHASE_UNET if kind == "phases" else UNET
    if parent:
        network, view = unet.read_unet(parent, file_kind)
        if names and tuple(names) != view.names:
            raise GrainlibError(f"The model finds {', '.join(view.names)}, but the fields have {', '.join(names)}.")
    else:
        view = _choose_view(fields, kind, names)
        with torch.random.fork_rng():
            torch.manual_seed(0)
            network = UNet(view.input_planes, len(view.names))
    scenes = [scene for field in fields if (scene := _scene(field, kind, view)).places]

    def batch_loss(rng: np.random.Generator) -> Tensor:
        crops = [_crop(scenes[index], view.layer_axis, rng) for index in rng.integers(len(scenes), size=BATCH_SIZE)]
        inputs, shares = (torch.from_numpy(np.stack(part)).to(best_device()) for part in zip(*crops, strict=True))
        return _loss(network(inputs.contiguous(memory_format=torch.channels_last)).float(), shares / 255)

    optimisers = fast_optimisers(network, RATE / 4 if parent else RATE)
    curve = fit(network, optimisers, batch_loss, course)
    save_network(network, out, file_kind, view.model_dump())
    return curve


def _choose_view(fields: Sequence[LabelledField], kind: Kind, names: Sequence[str]) -> unet.View:
    layer_axis: Literal[-2, -1] | None = None
    if kind == "grains":
        names = unet.GRAIN_CLASSES
        zoom = min(_GRAIN_PX / median(_grain_px(field) for field in fields), 2)
    else:
        painted = phases_in(fields)
        if len(painted) < 2:
            raise GrainlibError("The labels show only one class. Mark some matrix and some of each other phase.")
        names = names or ["matrix", *(f"phase {number}" for number in range(1, painted[-1] + 1))]
        area, down, across = np.array([_extent(fields, number) for number in painted]).T
        # Twice the area over the outline is a layer's thickness, or about a round particle's radius.
        zoom = float(np.clip(_PHASE_THICKNESS_PX * ((down + across) / (2 * area)).max(), 0.02, _MOST_ZOOM))
        is_mostly_labelled = 2 * area.sum() > sum(field.labels.size for field in fields)  # Strokes are not layers.
        if is_mostly_labelled and max(down.sum(), across.sum()) > _LAYERED * min(down.sum(), across.sum()):
            layer_axis = -1 if down.sum() > across.sum() else -2
    scales = [field.micrograph.calibration.um_per_px for field in fields if field.micrograph.calibration]
    return unet.View(
        names=tuple(names),
        in_colour=any(np.ptp(field.micrograph.rgb[::8, ::8], axis=2).std() > 2 for field in fields),
        zoom=zoom,
        layer_axis=layer_axis,
        um_per_px=median(scales) if len(scales) == len(fields) else None,
        least_spread=median(float(field.micrograph.grey[field.known].std()) for field in fields) / 2 + 0.1,
    )


def _grain_px(field: LabelledField) -> float:
    return float(np.sqrt(field.known.sum() / len(np.unique(field.labels))))


def _extent(fields: Sequence[LabelledField], number: int) -> NDArray[np.int64]:
    """A class's area, and how often its outline is met going down the columns and going along the rows."""
    masks = ((field.labels == number) & field.known for field in fields)
    return np.asarray(sum(np.array([m.sum(), np.diff(m, axis=0).sum(), np.diff(m, axis=1).sum()]) for m in masks))


def _scene(field: LabelledField, kind: Kind, view: unet.View) -> _Scene:
    inputs = view.inputs(field.micrograph)
    classes = field.labels
    if kind == "grains":
        near = distance_to(boundaries(field.grains.labels)) < _HALF_BOUNDARY_PX / view.zoom_for(field.micrograph)
        classes = np.select([field.grains.classes == PixelClass.SECOND_PHASE, near], [unet.SECOND_PHASE, unet.BOUNDARY])
    if classes.max() >= len(view.names):
        raise GrainlibError(
            f"{field.name} has phase number {classes.max()}, but the phases are {', '.join(view.names)}."
        )
    masks = ((classes == number) & field.known for number in range(len(view.names)))
    shape = tuple(side - 2 * unet.FRAME_PX for side in inputs.shape[1:])
    shares = unet.framed(np.stack([unet.resized(mask * np.uint8(255), shape) for mask in masks]))
    return _Scene(inputs, shares, [np.flatnonzero(plane) for plane in shares if plane.any()])


def _crop(
    scene: _Scene, layer_axis: int | None, rng: np.random.Generator
) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """A window on a labelled pixel of a random class, so that rare phases and sparse paint are seen often."""
    places = scene.places[rng.integers(len(scene.places))]
    size = np.array(scene.shares.shape[:0:-1])
    centre = np.array(divmod(rng.choice(places), size[0])[::-1]) + rng.integers(-CROP_PX // 2, CROP_PX // 2, 2)
    margin, linear = np.minimum(CROP_PX // 2, size // 2), _turn(layer_axis, rng)
    to_scene = np.column_stack([linear, centre.clip(margin, size - margin) - linear.sum(axis=1) * CROP_PX / 2])

    def cut(plane: NDArray[Any]) -> NDArray[Any]:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(plane, to_scene, (CROP_PX, CROP_PX), flags=flags, borderMode=cv2.BORDER_REPLICATE)

    inputs, shares = (np.stack([cut(plane) for plane in planes]) for planes in (scene.inputs, scene.shares))
    inputs[:-2] = _reexposed(inputs[:-2], rng) * (1 - inputs[-1])
    inputs[-2] *= rng.lognormal(0, 0.15)
    return inputs, shares


def _turn(layer_axis: int | None, rng: np.random.Generator) -> NDArray[np.float64]:
    """A random turn and mirroring. Layers mostly stay the way up that the lab mounts them."""
    if layer_axis and rng.random() < _UPRIGHT_SHARE:
        degrees, spread_degrees, mirror = 0, 8, np.roll([rng.choice([1, -1]), 1], layer_axis + 1)
    else:
        degrees, spread_degrees, mirror = 90 * int(rng.integers(4)), 45, np.array([rng.choice([1, -1]), 1])
    # Interpolation smooths the noise, so some crops keep their pixels as they are.
    if rng.random() < 0.4:
        return np.asarray(cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2] * mirror)
    turn = cv2.getRotationMatrix2D((0, 0), rng.normal(degrees, spread_degrees), rng.lognormal(0, 0.2))[:, :2]
    return np.asarray(turn @ (np.eye(2) + rng.normal(0, 0.07, (2, 2))) * mirror)


def _reexposed(colours: NDArray[np.float32], rng: np.random.Generator) -> NDArray[Any]:
    bent = colours + rng.normal(0, 0.15) * np.tanh(colours + rng.normal())
    noise = rng.standard_normal(colours.shape[1:], np.float32) * max(rng.normal(0, 0.05), 0)
    return np.asarray(bent * rng.lognormal(0, 0.2) + rng.normal(0, 0.2) + noise)


def _loss(logits: Tensor, shares: Tensor) -> Tensor:
    """Cross-entropy, and a soft IoU that gives a rare phase the same weight as a common one."""
    labelled = shares.sum(1, keepdim=True)
    log_probability = logits.log_softmax(1)
    cross_entropy = -(shares * log_probability).sum() / labelled.sum().clamp(min=1)
    probability = log_probability.exp() * labelled
    overlap, total = (probability * shares).sum((0, 2, 3)), (probability + shares).sum((0, 2, 3))
    return cross_entropy + 1 - ((overlap + 1) / (total - overlap + 1)).mean()
