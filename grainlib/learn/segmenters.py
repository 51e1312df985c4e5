"""Recipes and folders of finished label images, in the form that evaluation takes models in."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.learn.sets import MOST_PHASES, read_labels_for
from grainlib.measure.labels import grain_map_from_labels
from grainlib.progress import Progress, silent
from grainlib.report.output import CLASSES, LABELS, PIXELS
from grainlib.rules.phases import apply_recipe
from grainlib.rules.recipe import Recipe
from grainlib.rules.sorting import require_scale
from grainlib.segment.grain_map import GrainMap
from grainlib.segment.phase_map import PhaseMap
from grainlib.segment.region_finder import RegionFinder


def by_recipe(recipe: Recipe, progress: Progress = silent) -> Callable[[Micrograph, Progress], PhaseMap]:
    finder = RegionFinder(recipe.regions, progress=progress)

    def segment(micrograph: Micrograph, progress: Progress) -> PhaseMap:
        require_scale(recipe, micrograph.calibration)
        return apply_recipe(recipe, finder.find(micrograph, progress), micrograph.calibration)

    return segment


def saved_grains(folder: Path, micrograph: Micrograph, progress: Progress = silent) -> GrainMap:
    """What `grainlib grains` or another program wrote for this field, with any gaps left as they were drawn."""
    labels = read_labels_for(_saved_file(folder, micrograph, LABELS), micrograph)
    classes_file = folder / (Path(micrograph.name).stem + PIXELS)
    classes = read_labels_for(classes_file, micrograph) if classes_file.is_file() else None
    return GrainMap(labels, grain_map_from_labels(labels, classes).classes)


def saved_phases(folder: Path, micrograph: Micrograph, progress: Progress = silent) -> PhaseMap:
    path = _saved_file(folder, micrograph, CLASSES)
    classes = read_labels_for(path, micrograph)
    if classes.max() >= MOST_PHASES:
        raise GrainlibError(
            f"{path.name} runs up to {classes.max()}. Phases are 0 for the matrix, then 1, 2 and so on."
        )
    return PhaseMap(classes.astype(np.uint8), tuple(map(str, range(classes.max() + 1))))


def _saved_file(folder: Path, micrograph: Micrograph, ending: str) -> Path:
    stem = Path(micrograph.name).stem
    for name in (stem + ending, f"{stem}.png", f"{stem}.tif"):
        if (folder / name).is_file():
            return folder / name
    raise GrainlibError(f"There is no {stem + ending} in {folder}.")
