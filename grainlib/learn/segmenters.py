"""Recipes and folders of finished label images, in the form that evaluation takes models in."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.learn.sets import MOST_PHASES, Kind, images_in, labels_named, read_labels_for
from grainlib.measure.labels import grain_map_from_labels
from grainlib.progress import Progress, silent
from grainlib.report.label_images import read_refusal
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
    path = saved_file(folder, micrograph, "grains")
    labels = read_labels_for(path, micrograph)
    classes_file = folder / (Path(micrograph.name).stem + PIXELS)
    classes = read_labels_for(classes_file, micrograph) if classes_file.is_file() else None
    try:
        return GrainMap(labels, grain_map_from_labels(labels, classes).classes, refusal=read_refusal(path))
    except GrainlibError as error:
        raise GrainlibError(f"{path}: {error}") from None


def saved_phases(folder: Path, micrograph: Micrograph, progress: Progress = silent) -> PhaseMap:
    """In a black and white mask, white is phase 1."""
    path = saved_file(folder, micrograph, "phases")
    classes = read_labels_for(path, micrograph)
    if ((classes == 0) | (classes == 255)).all():
        classes = classes // 255
    if classes.max() >= MOST_PHASES:
        raise GrainlibError(
            f"{path.name} runs up to {classes.max()}. Phases are 0 for the matrix, then 1, 2 and so on."
        )
    return PhaseMap(classes.astype(np.uint8), tuple(map(str, range(classes.max() + 1))))


def saved_file(folder: Path, micrograph: Micrograph, kind: Kind) -> Path:
    """Predictions are named as a set's labels are, but our own name wins: the micrographs may lie beside them."""
    stem = Path(micrograph.name).stem
    own = folder / (stem + (LABELS if kind == "grains" else CLASSES))
    if own.is_file():
        return own
    if folder.is_dir() and (other := labels_named(stem, images_in(folder), kind)):
        return other
    raise GrainlibError(f"There is no {own.name} in {folder}.")
