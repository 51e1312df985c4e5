"""The grain models by name. Listing them imports none of them, so the web process stays free of torch."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Protocol

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.progress import Progress, silent
from grainlib.segment.grain_map import GrainMap
from grainlib.segment.model_files import PHASE_UNET, kind_of_weights

DEFAULT_MODEL = "grainnet"
_QUICK = "Running again with another value reuses the stored network output."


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
    needs_training: bool = False
    """It has no weights of its own, so it is offered only as the models that a lab has trained."""


_SAM_SETTINGS = (
    Setting("points_per_side", "Prompts a side", 32, 1, 128, "SAM finds at most about one grain a prompt."),
    Setting("tiles", "Tiles a side", 1, 1, 16, "More tiles find smaller grains. Each takes as long as a field."),
)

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
        settings=_SAM_SETTINGS,
    ),
    "matsam": ModelChoice(
        "grainlib.segment.sam.model:load_matsam",
        "Segment Anything, prompted at the middle of each likely grain, as MatSAM does.",
        3.0,
        "Downloads facebook/sam-vit-base (375 MB, Apache-2.0) on first use.",
        settings=_SAM_SETTINGS,
    ),
    "cellpose-sam": ModelChoice(
        "grainlib.segment.cellpose_sam:load",
        "A large general cell model. Minutes a field without a GPU, and best once fine-tuned on your alloy.",
        60.0,
        "Downloads mouseland/cellpose-sam (1.2 GB) on first use. It was trained on data licensed for non-commercial "
        "use only. Whether that limit passes to the weights, and to models fine-tuned from them, is not settled.",
        (
            Setting("flow_threshold", "Flow threshold", 0.0, 0, 3, "Drops ill-shaped grains; 0 keeps all. " + _QUICK),
            Setting("probability_threshold", "Probability threshold", 0.0, -6, 6, "Lower finds more. " + _QUICK),
            Setting("diameter_px", "Grain diameter (px)", 0, 0, 1000, "Resizes such grains to 30 px; 0 does not."),
        ),
    ),
    "unet": ModelChoice(
        "grainlib.segment.unet:load",
        "A plain boundary network that you train yourself: the usual baseline.",
        0.5,
        needs_training=True,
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
    """The name and the weights to give `load_model`, from a model's name or the path of a weights file."""
    if name_or_file in MODELS:
        return name_or_file, None
    path = Path(name_or_file)
    if not path.is_file():
        raise GrainlibError(f"{name_or_file!r} is neither a model ({', '.join(MODELS)}) nor a weights file.")
    name = kind_of_weights(path)
    if name == PHASE_UNET:
        raise GrainlibError(f"{path.name} finds phases, not grains. Give it to `grainlib phases --model`.")
    return name, path
