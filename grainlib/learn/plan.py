"""What to train, and how long it will take. Pages read this, so it imports no torch."""

import math
from dataclasses import dataclass
from pathlib import Path

from grainlib.errors import GrainlibError
from grainlib.learn.sets import Kind
from grainlib.segment.model_files import CELLPOSE_SAM, UNET
from grainlib.segment.registry import DEFAULT_MODEL, MODELS

TRAINABLE: dict[Kind, tuple[str, ...]] = {"grains": (DEFAULT_MODEL, UNET, CELLPOSE_SAM), "phases": (UNET,)}
"""The default first."""
DEFAULT_MINUTES = 3.0

CELLPOSE_COPIES, CELLPOSE_EPOCHS, CELLPOSE_BATCH_SIZE = 30, 100, 2

# A step is about three passes over each of two tiles. A GPU's figure is an allowance, not a measurement.
_CELLPOSE_STEP_S = {"cpu": 16.0, "cuda": 0.6}
_START_UP_S = 8


@dataclass(frozen=True)
class Plan:
    kind: Kind
    model: str
    minutes: float | None = None
    """None is `DEFAULT_MINUTES`; for Cellpose-SAM, it is all of the paper's epochs."""
    parent: Path | None = None
    """Weights to start from. Without them, `unet` starts from nothing and the others from their published ones."""
    phase_names: tuple[str, ...] = ()
    """The matrix first."""

    def __post_init__(self) -> None:
        if self.model not in TRAINABLE[self.kind]:
            choices = ", ".join(TRAINABLE[self.kind])
            raise GrainlibError(f"{self.model!r} cannot be trained on {self.kind}. Choose one of: {choices}.")
        if self.minutes is not None and not 0 < self.minutes < math.inf:
            raise GrainlibError(f"The training time must be a positive number of minutes, not {self.minutes:g}.")
        if not all(self.phase_names) or len(set(self.phase_names)) < len(self.phase_names):
            raise GrainlibError("Each phase needs a name of its own.")

    def limits(self, field_count: int) -> tuple[float, float]:
        """The most minutes and the most steps."""
        if self.model == CELLPOSE_SAM:
            return self.minutes or math.inf, CELLPOSE_EPOCHS * CELLPOSE_COPIES * field_count / CELLPOSE_BATCH_SIZE
        return self.minutes or DEFAULT_MINUTES, math.inf

    def estimate_s(self, field_count: int, held_out_megapixels: float, device: str = "cpu") -> float:
        """Training, and scoring before and after it."""
        minutes, steps = self.limits(field_count)
        scoring_s = 2 * held_out_megapixels * (1 + MODELS[self.model].cpu_seconds_per_megapixel * (device == "cpu"))
        return _START_UP_S + min(60 * minutes, steps * _CELLPOSE_STEP_S[device]) + scoring_s
