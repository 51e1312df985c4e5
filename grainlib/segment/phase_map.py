"""What recipes and semantic models return."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class PhaseMap:
    """A field divided into phases."""

    classes: NDArray[np.uint8]
    """An index into `names` for each pixel."""
    names: tuple[str, ...]
    """The matrix first."""
    excluded: NDArray[np.bool_] | None = None
    warnings: tuple[str, ...] = ()
    sorted_at_um_per_px: float | None = None
    """The scale at which a recipe's sizes in µm were read, if it has any. Another scale calls for a new map."""
    painted: NDArray[np.bool_] | None = None
    """Where a person has set the phase with the brush."""
