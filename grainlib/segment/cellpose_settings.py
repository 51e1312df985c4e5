"""What can be chosen for Cellpose-SAM. Pages read this, so it imports no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

from grainlib.errors import GrainlibError

REPOSITORY, FILENAME = "mouseland/cellpose-sam", "cpsam"

_TRAINED_DIAMETER_PX = 30


@dataclass(frozen=True)
class CellposeSettings:
    flow_threshold: float = 0.0
    """Above 0, grains whose shape disagrees more than this with the flows are left unassigned.

    Cellpose's own 0.4 is made for cells. It drops real but irregular grains, so here the check is off.
    """
    probability_threshold: float = 0.0
    """A logit: pixels above it belong to grains."""
    diameter_px: float = 0.0
    """Above 0, the picture is resized to bring grains of this size to 30 px. Changing it needs a new slow pass."""

    def __post_init__(self) -> None:
        if not (0 <= self.flow_threshold <= 3 and -6 <= self.probability_threshold <= 6):
            raise GrainlibError("flow_threshold must be from 0 to 3, and probability_threshold from -6 to 6.")
        if not (self.diameter_px == 0 or 7.5 <= self.diameter_px <= 1000):
            raise GrainlibError("diameter_px must be from 7.5 to 1000, or 0 to leave the picture's size alone.")

    @classmethod
    def of(cls, parameters: Mapping[str, float | str]) -> Self:
        known = [field.name for field in fields(cls)]
        for name, value in parameters.items():
            if name not in known or isinstance(value, str):
                raise GrainlibError(f"cellpose-sam takes numbers for {', '.join(known)}, not {name}={value}.")
        return cls(**{name: float(value) for name, value in parameters.items()})

    @property
    def zoom(self) -> float:
        return _TRAINED_DIAMETER_PX / self.diameter_px if self.diameter_px else 1.0
