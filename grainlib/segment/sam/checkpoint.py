"""Load SAM's weights, as Meta or the Hugging Face Hub publish them, into the `segment-anything` network."""

import pickle
import re
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from segment_anything import sam_model_registry

from grainlib.errors import GrainlibError

_ARCHITECTURE_BY_WIDTH = {768: "vit_b", 1024: "vit_l", 1280: "vit_h"}

# From the Hub's tensor names to Meta's, applied in this order.
_RENAMES = (
    (r"^vision_encoder\.layers", "image_encoder.blocks"),
    (r"^vision_encoder", "image_encoder"),
    (r"patch_embed\.projection", "patch_embed.proj"),
    (r"neck\.conv1", "neck.0"),
    (r"neck\.layer_norm1", "neck.1"),
    (r"neck\.conv2", "neck.2"),
    (r"neck\.layer_norm2", "neck.3"),
    (r".*shared_(image_)?embedding\..*", "prompt_encoder.pe_layer.positional_encoding_gaussian_matrix"),
    (r"mask_embed\.conv1", "mask_downscaling.0"),
    (r"mask_embed\.layer_norm1", "mask_downscaling.1"),
    (r"mask_embed\.conv2", "mask_downscaling.3"),
    (r"mask_embed\.layer_norm2", "mask_downscaling.4"),
    (r"mask_embed\.conv3", "mask_downscaling.6"),
    (r"\.point_embed\.", ".point_embeddings."),
    (r"upscale_conv1", "output_upscaling.0"),
    (r"upscale_layer_norm", "output_upscaling.1"),
    (r"upscale_conv2", "output_upscaling.3"),
    (r"layer_norm", "norm"),
    (r"(mlps\.\d|head)\.layers\.0", r"\1.layers.1"),
    (r"proj_in", "layers.0"),
    (r"proj_out", "layers.2"),
)


def read_network(path: Path) -> Any:
    """The ViT-B, ViT-L or ViT-H network that a `.safetensors` or `.pth` file holds. No code in the file is run."""
    try:
        tensors = torch.load(path, "cpu", weights_only=True) if path.suffix in (".pth", ".pt") else load_file(path)
        if "vision_encoder.pos_embed" in tensors:
            tensors = {_renamed(name): tensor for name, tensor in tensors.items()}
        with torch.device("meta"):
            network = sam_model_registry[_ARCHITECTURE_BY_WIDTH[tensors["image_encoder.pos_embed"].shape[-1]]]()
        network.load_state_dict(tensors, assign=True)
    except (SafetensorError, pickle.UnpicklingError, RuntimeError, LookupError, TypeError, EOFError) as error:
        raise GrainlibError(f"{path.name} does not hold the weights of SAM ViT-B, ViT-L or ViT-H.") from error
    # These two are constants, not weights, so loading left them without values.
    network.pixel_mean = torch.tensor([123.675, 116.28, 103.53]).view(3, 1, 1)
    network.pixel_std = torch.tensor([58.395, 57.12, 57.375]).view(3, 1, 1)
    return network.eval().requires_grad_(False)


def _renamed(name: str) -> str:
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name
