"""Run the network over a picture of any size."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from grainlib.progress import Progress
from grainlib.segment.basins import drain
from grainlib.segment.grainnet import planes
from grainlib.segment.network import Predictor
from grainlib.segment.tiles import tiles

# Multiples of the network's stride, so that every tile samples the picture on the same grid.
TILE_PX, MARGIN_PX = 1024, 96
_VIEWS = [((), False), ((-1, -2), False), ((-1,), True), ((-2,), True)]
"""The axes to flip, and whether to transpose."""
_MOST_VIEWED_PX = 1_000_000


@dataclass(frozen=True)
class Evidence:
    """The network's output planes as probabilities, 255 for 1."""

    line: NDArray[np.uint8]
    near: NDArray[np.uint8]
    depth: NDArray[np.uint8]
    classes: NDArray[np.uint8]
    """Indexed by `PixelClass`, and at half the size of the others."""

    @property
    def boundary_planes(self) -> tuple[NDArray[np.uint8], ...]:
        return self.line, self.near, self.depth

    def basins(self) -> NDArray[np.int32]:
        """Pieces of grains. Lines say exactly where a boundary runs; depth carries it across the gaps in a line."""
        height = cv2.addWeighted(self.line, 128, self.depth, -64, 255 * 64, dtype=cv2.CV_16U)
        return drain(np.asarray(cv2.GaussianBlur(height, (3, 3), 0.6), np.uint16), floors=self.near < 12)


def exposure_of(rgb: NDArray[np.uint8]) -> planes.Exposure:
    step = max(int(np.sqrt(rgb.size / 3 / 40_000)), 1)
    return planes.Exposure.of(rgb[..., ::step, ::step, :].reshape(-1, 3))


def gather_evidence(network: Predictor, rgb: NDArray[np.uint8], progress: Progress, tile_px: int = TILE_PX) -> Evidence:
    """Small pictures are seen from several sides and averaged, which costs little and steadies the count."""
    shape, exposure = rgb.shape[:2], exposure_of(rgb)
    views = _VIEWS[: max(count for count in (1, 2, 4) if count == 1 or count * rgb.size / 3 <= _MOST_VIEWED_PX)]
    boundary_planes = np.empty((planes.CLASSES.start, *shape), np.uint8)
    classes = np.empty((planes.OUTPUTS - planes.CLASSES.start, *(-(-side // 2) for side in shape)), np.uint8)
    all_tiles = list(tiles(shape, tile_px, MARGIN_PX))
    for done, tile in enumerate(all_tiles):
        progress(done / len(all_tiles), "Finding boundaries")
        inputs = torch.from_numpy(exposure.inputs(rgb[tile.seen])).permute(2, 0, 1)[None]
        logits = torch.stack([_seen_from(network, inputs, *view) for view in views])[:, :, *tile.own_in_seen]
        boundary_planes[:, *tile.own] = _as_bytes(logits[:, : planes.CLASSES.start].float().sigmoid_())
        halved = (slice(side.start // 2, -(-side.stop // 2)) for side in tile.own)
        classes[:, *halved] = _as_bytes(logits[:, planes.CLASSES, ::2, ::2].float().softmax(1))
    return Evidence(boundary_planes[planes.LINE], boundary_planes[planes.NEAR], boundary_planes[planes.DEPTH], classes)


def _seen_from(network: Predictor, inputs: Tensor, flips: tuple[int, ...], transposed: bool) -> Tensor:
    turned = inputs.flip(flips)
    outputs = network(turned.mT).mT if transposed else network(turned)
    return outputs[0].flip(flips)


def _as_bytes(views: Tensor) -> NDArray[Any]:
    return views.mean(0).mul_(255).round_().byte().cpu().numpy()
