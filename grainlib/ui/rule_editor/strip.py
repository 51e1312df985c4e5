"""The sample's other fields under the draft's rules.

It is one element, since a picture and a button for each field would take longer to send than the rules to apply.
"""

import base64
import threading
from collections.abc import Sequence
from contextlib import suppress

import cv2
import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.report.overlay import as_jpeg, phase_overlay
from grainlib.rules.recipe import Recipe
from grainlib.segment.phase_map import PhaseMap
from grainlib.ui.assets import component
from grainlib.ui.rasters import picture_of
from grainlib.ui.rule_editor.draft import Draft, Trial

STRIP_FIELDS = 8
_THUMBNAIL_PX = (156, 104)

_mount = component("strip")


def show_strip(draft: Draft, trials: Sequence[Trial]) -> int | None:
    """Gives the id of the field that has just been clicked."""
    cards = [_card(draft, trial) for trial in trials]
    opened = _mount(key="strip", data=cards, on_opened_change=lambda: None).get("opened")
    return next((trial.field.id for trial in trials if trial.field.id == opened), None)


def _card(draft: Draft, trial: Trial) -> dict[str, object]:
    pixels, pieces = _thumbnail(trial)
    try:
        sorting = trial.sorted_by(draft.recipe)
    except GrainlibError:
        classes, words = np.zeros(pieces.shape, np.uint8), "No scale"
    else:
        classes, words = sorting.classes[pieces], f"{100 - sorting.area_percents()[0]:.1f} %"
        if draft.is_changed and draft.recipe.regions == draft.saved.regions:
            with suppress(GrainlibError):
                before = f"{_percent_under(draft.saved, trial):.1f}"
                words += "" if words.startswith(before) else f" (was {before})"
    jpeg = as_jpeg(phase_overlay(Micrograph(pixels), PhaseMap(classes, draft.recipe.names, pieces == 0)))
    return {
        "id": trial.field.id,
        "name": trial.field.name,
        "picture": f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}",
        "words": words,
        "hint": f"Open {trial.field.name}. The figure is the area that is not {draft.recipe.matrix}.",
    }


@cached(
    LRUCache(8 * STRIP_FIELDS),
    key=lambda recipe, trial: (recipe.model_dump_json(), trial.regions_sha256, trial.calibration),
    lock=threading.Lock(),
)
def _percent_under(recipe: Recipe, trial: Trial) -> float:
    return float(100 - trial.sorted_by(recipe).area_percents()[0])


@cached(
    LRUCache(8 * STRIP_FIELDS), key=lambda trial: (trial.field.file_sha256, trial.regions_sha256), lock=threading.Lock()
)
def _thumbnail(trial: Trial) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    height, width = trial.field.shape
    scale = min(_THUMBNAIL_PX[0] / width, _THUMBNAIL_PX[1] / height)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    pixels = cv2.resize(picture_of(trial.field).load(), size, interpolation=cv2.INTER_AREA)
    pieces = cv2.resize(trial.regions.pieces, size, interpolation=cv2.INTER_NEAREST)
    return np.asarray(pixels, np.uint8), np.asarray(pieces, np.int32)
