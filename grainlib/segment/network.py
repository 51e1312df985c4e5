"""The compact residual U-Net behind `grainnet` and `unet`, and its weights files."""

import copy
import fnmatch
import json
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from grainlib.atomic import write_atomically
from grainlib.errors import GrainlibError
from grainlib.segment.device import best_device, fastest_dtype

LEVELS = 4
STRIDE_PX = 2**LEVELS
"""Inputs are a multiple of this on each side."""


class _Convolution(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> None:
        super().__init__(
            nn.Conv2d(inputs, outputs, size, stride, padding=(size - stride) // 2, bias=False), nn.BatchNorm2d(outputs)
        )


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = _Convolution(width, width), _Convolution(width, width)

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = self.second(self.first(features).relu_())
        return change.add_(features).relu_()


class UNet(nn.Module):
    """Maps (batch, `inputs`, rows, columns) to (batch, `outputs`, rows, columns).

    Nothing runs at full resolution: the first layer strides and the last one unfolds 2×2 pixels from each position,
    which costs a quarter of the usual design and loses little on lines one pixel wide.
    """

    def __init__(
        self, inputs: int, outputs: int, widths: Sequence[int] = (32, 64, 96, 128), depths: Sequence[int] = (1, 1, 2, 2)
    ) -> None:
        super().__init__()
        self.shrink = nn.ModuleList(
            _Convolution(before, after, size=4 if level == 0 else 2, stride=2)
            for level, (before, after) in enumerate(pairwise((inputs, *widths)))
        )
        # Depth is cheap at the coarse levels, and that is where whole grains are in view.
        self.encode = nn.ModuleList(
            nn.Sequential(*(_Residual(width) for _ in range(depth)))
            for width, depth in zip(widths, depths, strict=True)
        )
        self.narrow = nn.ModuleList(_Convolution(coarse, fine, size=1) for fine, coarse in pairwise(widths))
        self.decode = nn.ModuleList(_Residual(width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], 4 * outputs, 3, padding=1)

    def forward(self, image: Tensor) -> Tensor:
        levels, features = [], image
        for shrink, encode in zip(self.shrink, self.encode, strict=True):
            features = encode(shrink(features).relu_())
            levels.append(features)
        for level in reversed(range(len(self.decode))):
            enlarged = functional.interpolate(self.narrow[level](features), scale_factor=2)
            features = self.decode[level](enlarged + levels[level])
        return functional.pixel_shuffle(self.head(features).contiguous(), 2)


class Predictor:
    """A frozen copy of a network, on the best device and in its fastest form."""

    def __init__(self, network: UNet) -> None:
        self.device = best_device()
        self.dtype = fastest_dtype(self.device)
        self._network = copy.deepcopy(network).eval()
        for layer in list(self._network.modules()):
            if isinstance(layer, _Convolution):
                convolution: Any = layer[0]
                normalisation: Any = layer[1]
                layer[0], layer[1] = fuse_conv_bn_eval(convolution, normalisation), nn.Identity()
        channels_last(self._network).to(self.device, self.dtype)

    @torch.inference_mode()
    def __call__(self, images: Tensor) -> Tensor:
        """The outputs, left on the device, for a batch of any size in pixels."""
        rows, columns = images.shape[-2:]
        images = images.to(self.device, self.dtype, memory_format=torch.channels_last)
        padded = functional.pad(images, (0, -columns % STRIDE_PX, 0, -rows % STRIDE_PX), mode="replicate")
        outputs: Tensor = self._network(padded)
        return outputs[..., :rows, :columns]


def channels_last(network: nn.Module) -> nn.Module:
    """Lay the kernels out as the fast convolution routines want them, in place."""
    for parameter in network.parameters():
        if parameter.ndim == 4:
            parameter.data = parameter.data.contiguous(memory_format=torch.channels_last)
    return network


def save_network(network: UNet, path: Path, kind: str, notes: Mapping[str, Any] | None = None) -> None:
    """Write a safetensors file that says what `kind` of model it is, with any JSON `notes`."""
    # Kernels lose nothing that matters at half precision, and they are nearly all of the file.
    tensors = {
        name: (tensor.half() if tensor.ndim == 4 else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    description = {"kind": kind, "notes": dict(notes or {})}
    write_atomically(path, safetensors.torch.save(tensors, {"grainlib": json.dumps(description)}))


def load_network(path: Path, kind: str) -> tuple[UNet, dict[str, Any]]:
    """Read the network and notes that `save_network` wrote. The file holds only numbers and text, never code."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            description = json.loads((file.metadata() or {})["grainlib"])
        found = description["kind"]
        tensors = safetensors.torch.load_file(path)
        network = _shaped_like(tensors)
        network.load_state_dict(tensors)
    except FileNotFoundError:
        raise GrainlibError(f"There is no weights file {path}.") from None
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise GrainlibError(f"{path.name} is not a model that grainlib trained, or it is damaged.") from error
    if found != kind:
        raise GrainlibError(f"{path.name} holds a {found} model, not a {kind} model.")
    return network, description.get("notes", {})


def _shaped_like(tensors: Mapping[str, Tensor]) -> UNet:
    kernels = [tensors[f"shrink.{level}.0.weight"] for level in range(LEVELS)]
    depths = [len(fnmatch.filter(tensors, f"encode.{level}.*.first.0.weight")) for level in range(LEVELS)]
    return UNet(kernels[0].shape[1], len(tensors["head.bias"]) // 4, [len(kernel) for kernel in kernels], depths)
