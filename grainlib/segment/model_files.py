"""Tell what a weights file holds from its header, without torch and without reading its tensors."""

import json
import zipfile
from pathlib import Path

import safetensors

from grainlib.errors import GrainlibError

UNET, PHASE_UNET, CELLPOSE_SAM = "unet", "unet-phases", "cellpose-sam"


def kind_of_weights(path: Path, name: str | None = None) -> str:
    """A grain model's name, or `PHASE_UNET`. `name` is what to call the file, where `path` is a copy."""
    if not path.is_file():
        raise GrainlibError(f"There is no weights file {path}.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return str(json.loads((file.metadata() or {})["grainlib"])["kind"])
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
        if zipfile.is_zipfile(path):  # As PyTorch saves them. Whether it is Cellpose's is checked on loading.
            return CELLPOSE_SAM
        raise GrainlibError(
            f"{name or path.name} is neither a model that grainlib trained nor a Cellpose-SAM checkpoint."
        ) from error
