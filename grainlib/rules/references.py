"""What a field's phases are known to be, and how well a recipe agrees."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grainlib.errors import GrainlibError
from grainlib.images.calibration import Calibration
from grainlib.rules.recipe import Recipe
from grainlib.rules.sorting import sort_regions
from grainlib.segment.regions import Regions


@dataclass(frozen=True, eq=False)
class Reference:
    name: str
    regions: Regions
    known_px: NDArray[np.int64]
    """How many of each piece's pixels are known to be of each class: (pieces, classes)."""
    calibration: Calibration | None = None

    def agreement(self, classes: NDArray[np.uint8]) -> float:
        """Over the known pixels: the IoU of the second phase if there is one, and with more, the mean IoU."""
        count = self.known_px.shape[1]
        confusion = np.array([np.bincount(classes, known, count) for known in self.known_px.T])
        shared = confusion.diagonal()
        either = confusion.sum(axis=0) + confusion.sum(axis=1) - shared
        counted = either > 0
        counted[0] &= count > 2
        return float((shared[counted] / either[counted]).mean()) if counted.any() else 1.0

    def score(self, recipe: Recipe) -> float:
        return self.agreement(sort_regions(self.regions, recipe, self.calibration).classes)


def count_labels(
    regions: Regions, recipe: Recipe, labels: NDArray[np.integer], known: NDArray[np.bool_] | None = None
) -> NDArray[np.int64]:
    """`Reference.known_px` from an image of class numbers, of which only the `known` pixels count."""
    if labels.shape != regions.pieces.shape:
        raise GrainlibError("The labels are not the size of the field.")
    counted = regions.pieces > 0 if known is None else known & (regions.pieces > 0)
    shape = len(regions.piece_areas_px), len(recipe.names)
    if (highest := labels[counted].max(initial=0)) >= shape[1]:
        classes = ", ".join(f"{number} ({name})" for number, name in enumerate(recipe.names))
        raise GrainlibError(f"The labels hold class {highest}, but {recipe.name} has only {classes}.")
    cells = regions.pieces[counted].astype(np.int64) * shape[1] + labels[counted]
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def count_examples(regions: Regions, recipe: Recipe, examples: Mapping[int, str]) -> NDArray[np.int64]:
    """`Reference.known_px` from a few regions with the classes that a user gave them. A smaller region prevails."""
    known_px = np.zeros((len(regions.piece_areas_px), len(recipe.names)), np.int64)
    for region in sorted(examples, key=lambda region: -regions.features["area_px"][region]):
        if examples[region] in recipe.names:
            pieces = regions.members[[region]].indices
            known_px[pieces] = 0
            known_px[pieces, recipe.names.index(examples[region])] = regions.piece_areas_px[pieces]
    return known_px
