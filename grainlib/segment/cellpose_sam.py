"""Cellpose-SAM, from the `cellpose` package's network and flow tracking.

Its `CellposeModel` is not used. That class swaps in another model for a wrong path, leaves missing tensors random,
downloads without checking certificates, deletes large and irregular grains, and fills in pores and enclosed grains.
"""

import pickle
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from scipy import ndimage

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.progress import Progress, part_of, silent
from grainlib.segment.cellpose_settings import FILENAME, REPOSITORY, CellposeSettings
from grainlib.segment.device import best_device, fastest_dtype
from grainlib.segment.full_size import specimen_window, zoomed
from grainlib.segment.gaps import fill_boundaries
from grainlib.segment.grain_map import GrainMap, PixelClass
from grainlib.segment.model_files import CELLPOSE_SAM, kind_of_weights
from grainlib.segment.registry import ModelRecord
from grainlib.segment.weights import find_weights

TILE_PX = 256
FLOW_GAIN = 5
"""The network's flows are unit vectors times this."""

Flows = NDArray[np.float16]
"""The network's output on the specimen, at the working size: flow down, flow right, and the logit of being grain."""

_FIRST_FLOW_STEPS = 200


class CellposeSam:
    """`flows` is the slow pass. `grains_from_flows` is all that a change of threshold needs."""

    def __init__(self, weights: Path | None, settings: CellposeSettings, progress: Progress = silent) -> None:
        found = find_weights(REPOSITORY, FILENAME, weights, progress)
        self._device, self.settings = best_device(), settings
        self._dtype = fastest_dtype(self._device)
        self._network = read_checkpoint(found.path).to(self._device, self._dtype).eval()
        parameters = asdict(settings) | {"precision": str(self._dtype).removeprefix("torch.")}
        self.record = ModelRecord(CELLPOSE_SAM, found.sha256, self._device.type, parameters)

    def segment(self, micrograph: Micrograph, progress: Progress = silent) -> GrainMap:
        flows = self.flows(micrograph, part_of(progress, 0, 0.95))
        progress(0.95, "Following the flows")
        return grains_from_flows(flows, micrograph, self.settings)

    @torch.inference_mode()
    def flows(self, micrograph: Micrograph, progress: Progress = silent) -> Flows:
        from cellpose import transforms

        window = specimen_window(micrograph)
        levels = specimen_levels(micrograph.pixels, micrograph.excluded)
        planes = normalised(zoomed(micrograph.pixels[window], self.settings.zoom), levels)
        rows, columns = planes.shape[1:]
        planes = np.pad(planes, [(0, 0), (0, max(TILE_PX - rows, 0)), (0, max(TILE_PX - columns, 0))])
        tiles, *places = transforms.make_tiles(planes, bsize=TILE_PX, tile_overlap=0.1)
        tiles = tiles.reshape(-1, 3, TILE_PX, TILE_PX)
        at_a_time = 8 if self._device.type == "cuda" else 1
        for first in range(0, len(tiles), at_a_time):
            progress(first / len(tiles), f"Cellpose-SAM on {self._device.type}: tile {first + 1} of {len(tiles)}")
            batch = torch.from_numpy(tiles[first : first + at_a_time]).to(self._device, self._dtype)
            tiles[first : first + at_a_time] = self._network(batch)[0].float().cpu().numpy()
        return np.asarray(transforms.average_tiles(tiles, *places)[:, :rows, :columns], np.float16)


def load(weights: Path | None, progress: Progress, **parameters: float | str) -> CellposeSam:
    return CellposeSam(weights, CellposeSettings.of(parameters), progress)


def grains_from_flows(flows: Flows, micrograph: Micrograph, settings: CellposeSettings) -> GrainMap:
    """Narrow gaps between grains are boundaries. Wide ones, such as pores and rejected grains, stay unassigned."""
    window = specimen_window(micrograph)
    with torch.sparse.check_sparse_tensor_invariants():  # Unless told either way, torch warns at Cellpose's call.
        found = fill_boundaries(_follow(flows.astype(np.float32), settings))
    labels = np.zeros(micrograph.shape, np.int32)
    labels[window] = cv2.resize(found, labels[window].shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    classes = np.where(labels > 0, np.uint8(PixelClass.GRAIN), np.uint8(PixelClass.UNASSIGNED))
    if micrograph.excluded is not None:
        labels[micrograph.excluded], classes[micrograph.excluded] = 0, PixelClass.EXCLUDED
    return GrainMap(labels, classes)


def _follow(flows: NDArray[np.float32], settings: CellposeSettings) -> NDArray[np.int32]:
    from cellpose import dynamics

    steps, device = _FIRST_FLOW_STEPS, best_device()
    while True:
        labels = dynamics.compute_masks(
            flows[:2],
            flows[2],
            niter=steps,
            cellprob_threshold=settings.probability_threshold,
            flow_threshold=0,
            min_size=-1,  # Any other value also fills every hole.
            max_size_fraction=1.0,
            device=device,
        ).astype(np.int32)
        # A pixel moves one place a step, so a grain as wide as the steps allow may have been cut short.
        widest_px = max((side.stop - side.start for box in ndimage.find_objects(labels) for side in box), default=0)
        if widest_px <= 1.2 * steps:
            break
        steps *= 2
    if settings.flow_threshold and labels.any():
        labels = dynamics.remove_bad_flow_masks(labels, flows[:2], settings.flow_threshold, device)
    return np.asarray(labels, np.int32)


def specimen_levels(pixels: NDArray[np.uint8], excluded: NDArray[np.bool_] | None) -> NDArray[np.float32]:
    """Each channel's 1st and 99th percentile. A data bar's black and white would otherwise set them."""
    specimen = ... if excluded is None or excluded.all() else ~excluded
    channels = np.atleast_3d(pixels)
    return np.percentile(channels[specimen].reshape(-1, channels.shape[2]), [1, 99], axis=0).astype(np.float32)


def normalised(pixels: NDArray[np.uint8], levels: NDArray[np.float32]) -> NDArray[np.float32]:
    """Three planes, with `levels` at 0 and 1. Grey fills only the first, as in Cellpose's own training."""
    scaled = (np.atleast_3d(pixels) - levels[0]) / np.maximum(levels[1] - levels[0], 1)
    return np.pad(scaled.transpose(2, 0, 1), [(0, 3 - scaled.shape[2]), (0, 0), (0, 0)])


def empty_network(blocks: int) -> Any:
    """Cellpose's network with its first `blocks` of 24, on the meta device: shapes but no numbers."""
    uses_tf32 = torch.backends.cuda.matmul.allow_tf32
    from cellpose.vit import CPSAM

    # That import lowers the precision of every other model in the process.
    torch.backends.cuda.matmul.allow_tf32 = uses_tf32
    with torch.device("meta"):
        network = CPSAM()
    del network.encoder.blocks[blocks:]
    del network.diam_mean, network.diam_labels  # Left from Cellpose 3, and never read.
    return network


def read_checkpoint(path: Path) -> Any:
    """The network in a file of Cellpose's or of our fine-tuning. Every tensor must be there, and no code is run."""
    if (kind := kind_of_weights(path)) != CELLPOSE_SAM:
        raise GrainlibError(f"{path.name} holds a {kind} model, not a {CELLPOSE_SAM} model.")
    try:
        with path.open("rb") as file:
            is_pickled = file.read(4) == b"PK\x03\x04"
            file.seek(0)
            saved = torch.load(file, "cpu", weights_only=True) if is_pickled else safetensors.torch.load_file(path)
        tensors = {
            name.removeprefix("module."): tensor.float() for name, tensor in saved.items() if "diam_" not in name
        }
        network = empty_network(sum(name.endswith(".attn.qkv.weight") for name in tensors))
        network.load_state_dict(tensors, assign=True)
    except pickle.UnpicklingError as error:
        raise GrainlibError(f"{path.name} holds code as well as weights, so it was not loaded.") from error
    except (AttributeError, EOFError, LookupError, RuntimeError, SafetensorError, TypeError, ValueError) as error:
        raise GrainlibError(
            f"{path.name} is not a whole Cellpose-SAM checkpoint. Cellpose 3 and DINO models cannot be used."
        ) from error
    return network
