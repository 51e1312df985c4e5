"""Fine-tune Cellpose-SAM by the recipe of the paper that applied it to 316L."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from grainlib.atomic import write_atomically
from grainlib.learn.loop import Course, LossCurve, fit
from grainlib.learn.plan import CELLPOSE_BATCH_SIZE, CELLPOSE_COPIES
from grainlib.learn.sets import LabelledField
from grainlib.segment.cellpose_sam import FLOW_GAIN, TILE_PX, normalised, read_checkpoint, specimen_levels
from grainlib.segment.cellpose_settings import FILENAME, REPOSITORY
from grainlib.segment.device import best_device
from grainlib.segment.model_files import CELLPOSE_SAM
from grainlib.segment.weights import find_weights

RATE = 1e-6
WEIGHT_DECAY = 0.2

_UNKNOWN = -1


def train_cellpose(fields: Sequence[LabelledField], out: Path, course: Course, parent: Path | None = None) -> LossCurve:
    """Learn from `fields`, starting from `parent` or the published weights, and write the weights to `out`."""
    network = read_checkpoint(find_weights(REPOSITORY, FILENAME, parent, course.progress).path).to(best_device())

    def batch_loss(rng: np.random.Generator) -> Tensor:
        examples = []
        for index, copy in rng.integers([len(fields), CELLPOSE_COPIES], size=(CELLPOSE_BATCH_SIZE, 2)):
            # A copy is made again from its seed when it is wanted: thirty of a large set would not fit in memory.
            examples.append(_example(*augmented(fields[index], np.random.default_rng([index, copy])), rng))
        planes, flows, labels = (
            torch.from_numpy(np.stack(part)).to(best_device()) for part in zip(*examples, strict=True)
        )
        output = network(planes)[0].float()
        flow_losses = (output[:, :2] - FLOW_GAIN * flows).square().mean(1) / 2
        grain_losses = functional.binary_cross_entropy_with_logits(output[:, 2], (labels > 0).float(), reduction="none")
        loss: Tensor = ((flow_losses + grain_losses) * (labels != _UNKNOWN)).mean()
        return loss

    optimiser = torch.optim.AdamW(network.parameters(), RATE, weight_decay=WEIGHT_DECAY)
    curve = fit(network, [optimiser], batch_loss, course)
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    write_atomically(out, safetensors.torch.save(tensors, {"grainlib": json.dumps({"kind": CELLPOSE_SAM})}))
    return curve


def augmented(field: LabelledField, rng: np.random.Generator) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """One distorted copy of a field: the network's input planes, and labels that are -1 where unknown."""
    columns, rows = _distortion(field.micrograph.shape, rng)
    drawn = np.where(field.known, field.labels, _UNKNOWN).astype(np.int32)
    # Ids can be too large for the floats that OpenCV resamples, so the pixels are looked up instead.
    at_row, at_column = (np.rint(place).astype(np.intp) for place in (rows, columns))
    inside = (at_row >= 0) & (at_row < drawn.shape[0]) & (at_column >= 0) & (at_column < drawn.shape[1])
    labels = np.where(inside, drawn[at_row * inside, at_column * inside], _UNKNOWN)
    pixels = cv2.remap(field.micrograph.pixels, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    pixels = _reexposed(pixels, rng)
    planes = normalised(pixels, specimen_levels(pixels[::4, ::4], labels[::4, ::4] == _UNKNOWN))
    for _ in range(rng.integers(1, 9) if rng.random() < 0.5 else 0):  # Coarse dropout: grains must close unseen.
        (top, left), (height, width) = rng.integers(labels.shape), rng.integers(8, 33, 2)
        planes[:, top : top + height, left : left + width] = 0
    return planes, labels


def _distortion(shape: tuple[int, int], rng: np.random.Generator) -> list[NDArray[np.float32]]:
    """The column and row that each pixel comes from: a flip, a turn, an uneven grid and an elastic warp."""

    def unevenly(length: int) -> NDArray[np.float64]:
        knots = np.append(0, rng.uniform(0.8, 1.2, 5).cumsum())
        return np.asarray(np.interp(np.linspace(0, 5, max(length, TILE_PX)), range(6), knots / knots[-1] - 0.5))

    down, across = (unevenly(side) * max(side, TILE_PX) * rng.choice([1, -1]) for side in shape)
    turned = (across + 1j * down[:, None]) * np.exp(2j * np.pi * rng.random())
    knots = max(len(down) // 100, 2), max(len(across) // 100, 2)
    return [
        (
            place + side / 2 + cv2.resize(rng.normal(0, 4, knots), turned.shape[::-1], interpolation=cv2.INTER_CUBIC)
        ).astype(np.float32)
        for place, side in ((turned.real, shape[1]), (turned.imag, shape[0]))
    ]


def _reexposed(pixels: NDArray[Any], rng: np.random.Generator) -> NDArray[np.uint8]:
    """CLAHE, a gamma shift and noise, each half of the time."""
    if rng.random() < 0.5:
        clahe = cv2.createCLAHE(rng.uniform(1, 4))
        pixels = cv2.merge([clahe.apply(channel) for channel in cv2.split(pixels)])
    gamma = rng.uniform(0.8, 1.2) if rng.random() < 0.5 else 1
    noise = rng.uniform(3, 7) * rng.standard_normal(pixels.shape, np.float32) if rng.random() < 0.5 else 0
    return np.asarray((255 * np.linspace(0, 1, 256) ** gamma)[pixels] + noise).clip(0, 255).astype(np.uint8)


def _example(
    planes: NDArray[np.float32], labels: NDArray[np.int32], rng: np.random.Generator
) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.int32]]:
    """A tile with its flows. Grains that the tile cuts still flow to their true centres."""
    from cellpose.dynamics import masks_to_flows_gpu

    places = np.flatnonzero(labels > 0)
    centre = np.unravel_index(rng.choice(places) if places.size else 0, labels.shape)
    top, left = np.clip(np.array(centre) - TILE_PX // 2, 0, np.array(labels.shape) - TILE_PX)
    tile = np.s_[top : top + TILE_PX, left : left + TILE_PX]
    ids = np.unique(labels[tile].clip(0))
    ids = ids[ids > 0]
    shown = (np.searchsorted(ids, labels) + 1) * np.isin(labels, ids)  # Cellpose needs ids from 1, with no gaps.
    flows = masks_to_flows_gpu(shown, best_device())[0]
    return planes[:, *tile], flows[:, *tile].astype(np.float32), labels[tile]
