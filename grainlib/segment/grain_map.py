"""What every grain model returns."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class PixelClass(IntEnum):
    """The values of `GrainMap.classes`, and of a `NAME_pixels.png` file."""

    UNASSIGNED = 0
    GRAIN = 1
    SECOND_PHASE = 2
    """Pores too."""
    EXCLUDED = 3


@dataclass(frozen=True)
class Doubt:
    """A place where the model may have miscounted by one grain."""

    row: int
    column: int
    count_change: int
    """-1 on a drawn boundary that may not be one, +1 on a possible boundary that was not drawn."""
    probability: float
    """The model's own estimate that it decided wrongly here, 0 to 0.5."""


@dataclass(frozen=True, eq=False)
class GrainMap:
    """A field divided into grains, which fill their boundary lines."""

    labels: NDArray[np.int32]
    """One positive id a grain, not always consecutive; 0 exactly where `classes` is not `GRAIN`."""
    classes: NDArray[np.uint8]
    doubt: NDArray[np.uint8] | None = None
    """How unsure the model is of each pixel, 0 to 255. None from a model that cannot say."""
    doubts: tuple[Doubt, ...] = ()
    """Most doubtful first."""
    refusal: str | None = None
    """Why this field has no measurable grains, if it has none."""
