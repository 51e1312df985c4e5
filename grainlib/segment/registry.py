"""The grain models by name. Listing them imports none of them, so the web process stays free of torch."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Protocol

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.progress import Progress, silent
from grainlib.segment.grain_map import GrainMap

DEFAULT_MODEL = "grainnet"


@dataclass(frozen=True)
class ModelRecord:
    """What a result keeps about the model that made it."""

    name: str
    weights_sha256: str | None
    device: str
    parameters: dict[str, float | str]


class GrainModel(Protocol):
    @property
    def record(self) -> ModelRecord: ...

    def segment(self, micrograph: Micrograph, progress: Progress = silent) -> GrainMap: ...


@dataclass(frozen=True)
class Setting:
    """A parameter of a model's loader that the dashboard offers. It is a whole number if its default is."""

    name: str
    label: str
    default: float
    low: float
    high: float
    help: str = ""


@dataclass(frozen=True)
class ModelChoice:
    """A model as it is offered to users."""

    loader: str
    """`module:function`; the function takes `(weights: Path | None, progress, **parameters)`."""
    summary: str
    cpu_seconds_per_megapixel: float
    """On two cores, for the estimate that is shown before a run."""
    notice: str = ""
    """What to read before the weights are downloaded."""
    settings: tuple[Setting, ...] = ()


MODELS = {
    "grainnet": ModelChoice(
        "grainlib.segment.grainnet.model:load",
        "The default. Needs no settings, download or GPU, and says where it is unsure.",
        0.25,
    ),
    "watershed": ModelChoice(
        "grainlib.segment.watershed:load",
        "Classical image processing, for clean dark boundaries. Tends to split grains.",
        0.3,
    ),
    "sam": ModelChoice(
        "grainlib.segment.sam.model:load_sam",
        "Segment Anything, prompted on a grid. Made for photographs: it misses faint grains.",
        3.0,
        "Downloads facebook/sam-vit-base (375 MB, Apache-2.0) on first use.",
    ),
    "matsam": ModelChoice(
        "grainlib.segment.sam.model:load_matsam",
        "Segment Anything, prompted at the middle of each likely grain, as MatSAM does.",
        3.0,
        "Downloads facebook/sam-vit-base (375 MB, Apache-2.0) on first use.",
    ),
}


def load_model(
    name: str = DEFAULT_MODEL, weights: Path | None = None, progress: Progress = silent, **parameters: float | str
) -> GrainModel:
    """Load a model by name, with its own weights or those in the file `weights`."""
    if name not in MODELS:
        raise GrainlibError(f"There is no model called {name!r}. Choose one of: {', '.join(MODELS)}.")
    module, function = MODELS[name].loader.split(":")
    model: GrainModel = getattr(import_module(module), function)(weights, progress, **parameters)
    return model


def model_for(name_or_file: str) -> tuple[str, Path | None]:
    """The model and weights that a command's `--model` means. A file given alone holds a grainnet."""
    if name_or_file in MODELS:
        return name_or_file, None
    if name_or_file.lower().endswith(".safetensors"):
        return "grainnet", Path(name_or_file)
    raise GrainlibError(
        f"{name_or_file!r} is neither a model ({', '.join(MODELS)}) nor a .safetensors file. "
        "For another model's weights, name the model and add --weights FILE."
    )
