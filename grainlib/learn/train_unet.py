"""Train a `unet` on phase labels or on grain boundaries. Only the pixels that have a label teach it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from grainlib.errors import GrainlibError
from grainlib.learn.loop import Budget, LossCurve, fast_optimisers, fit
from grainlib.learn.metrics import boundaries
from grainlib.learn.sets import Kind, LabelledField
from grainlib.progress import Progress, silent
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
_PHASE_THICKNESS_PX = 20
_MOST_ZOOM = 1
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
    budget: Budget,
    parent: Path | None = None,
    checkpoint: Path | None = None,
    progress: Progress = silent,
    on_loss: Callable[[LossCurve], None] | None = None,
    *,
    kind: Kind,
    names: Sequence[str] = (),
) -> LossCurve:
    """Learn from `fields` and write the weights to `out`. `names` are the phases', the matrix first."""
    file_kind = PHASE_UNET if kind == "phases" else UNET
    if parent:
        network, view = unet.read_unet(parent, file_kind)
    else:
        view = _choose_view(fields, kind, names)
        with torch.random.fork_rng():
            torch.manual_seed(0)
            network = UNet(3 if view.in_colour else 1, len(view.names))
    scenes = [scene for field in fields if (scene := _scene(field, kind, view)).places]

    def batch_loss(rng: np.random.Generator) -> Tensor:
        crops = [_crop(scenes[index], rng) for index in rng.integers(len(scenes), size=BATCH_SIZE)]
        inputs, shares = (torch.from_numpy(np.stack(part)).to(best_device()) for part in zip(*crops, strict=True))
        return _loss(network(inputs.contiguous(memory_format=torch.channels_last)).float(), shares / 255)

    optimisers = fast_optimisers(network, RATE / 4 if parent else RATE)
    curve = fit(network, optimisers, batch_loss, budget, checkpoint=checkpoint, progress=progress, on_loss=on_loss)
    save_network(network, out, file_kind, view.model_dump())
    return curve


def _choose_view(fields: Sequence[LabelledField], kind: Kind, names: Sequence[str]) -> unet.View:
    if kind == "grains":
        names = unet.GRAIN_CLASSES
        zoom = min(_GRAIN_PX / median(_grain_px(field) for field in fields), 2)
    else:
        painted = np.unique(np.concatenate([np.unique(field.labels[field.known]) for field in fields]))
        if len(painted) < 2:
            raise GrainlibError("The labels show only one class. Mark some matrix and some of each other phase.")
        names = names or ["matrix", *(f"phase {number}" for number in range(1, painted[-1] + 1))]
        zoom = min(_PHASE_THICKNESS_PX / min(_thickness_px(fields, number) for number in painted), _MOST_ZOOM)
    scales = [field.micrograph.calibration.um_per_px for field in fields if field.micrograph.calibration]
    return unet.View(
        names=tuple(names),
        in_colour=any(np.ptp(field.micrograph.rgb[::8, ::8], axis=2).std() > 2 for field in fields),
        zoom=zoom,
        um_per_px=median(scales) if len(scales) == len(fields) else None,
        least_spread=median(float(field.micrograph.grey[field.known].std()) for field in fields) / 2 + 0.1,
    )


def _grain_px(field: LabelledField) -> float:
    return float(np.sqrt(field.known.sum() / len(np.unique(field.labels))))


def _thickness_px(fields: Sequence[LabelledField], number: int) -> float:
    """Twice a class's area over its outline: a layer's thickness, or a round particle's radius."""
    area = outline = 0
    for field in fields:
        inside = (field.labels == number) & field.known
        area += np.count_nonzero(inside)
        outline += sum(np.count_nonzero(np.diff(inside, axis=axis)) for axis in (0, 1))
    return 2 * area / max(outline, 1)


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
    shares = np.stack([unet.resized(mask * np.uint8(255), inputs.shape[1:]) for mask in masks])
    return _Scene(inputs, shares, [np.flatnonzero(plane) for plane in shares if plane.any()])


def _crop(scene: _Scene, rng: np.random.Generator) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """A window on a labelled pixel of a random class, so that rare phases and sparse paint are seen often."""
    places = scene.places[rng.integers(len(scene.places))]
    size = np.array(scene.shares.shape[:0:-1])
    centre = np.array(divmod(rng.choice(places), size[0])[::-1]) + rng.integers(-CROP_PX // 3, CROP_PX // 3, 2)
    margin = np.minimum(CROP_PX // 3, size // 2)
    # Interpolation smooths the noise, so half of the crops keep their pixels as they are.
    if rng.random() < 0.5:
        linear = cv2.getRotationMatrix2D((0, 0), 90 * int(rng.integers(4)), 1)[:, :2]
    else:
        linear = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), rng.lognormal(0, 0.18))[:, :2]
        linear = linear @ (np.eye(2) + rng.normal(0, 0.07, (2, 2)))
    linear = linear * (1, rng.choice([1, -1]))
    to_scene = np.column_stack([linear, centre.clip(margin, size - margin) - linear.sum(axis=1) * CROP_PX / 2])
    flags, window = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (CROP_PX, CROP_PX)
    inputs, shares = (
        np.stack(
            [cv2.warpAffine(plane, to_scene, window, flags=flags, borderMode=cv2.BORDER_REFLECT) for plane in side]
        )
        for side in (scene.inputs, scene.shares)
    )
    return _reexposed(inputs, rng), shares


def _reexposed(inputs: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
    bent = inputs + rng.normal(0, 0.15) * np.tanh(inputs + rng.normal())
    noise = rng.standard_normal(inputs.shape[1:], np.float32) * max(rng.normal(0, 0.08), 0)
    return np.asarray(bent * rng.lognormal(0, 0.2) + rng.normal(0, 0.2) + noise, np.float32)


def _loss(logits: Tensor, shares: Tensor) -> Tensor:
    """Cross-entropy, and a soft IoU that gives a rare phase the same weight as a common one."""
    labelled = shares.sum(1, keepdim=True)
    log_probability = logits.log_softmax(1)
    cross_entropy = -(shares * log_probability).sum() / labelled.sum().clamp(min=1)
    probability = log_probability.exp() * labelled
    overlap, total = (probability * shares).sum((0, 2, 3)), (probability + shares).sum((0, 2, 3))
    return cross_entropy + 1 - ((overlap + 1) / (total - overlap + 1)).mean()
