"""The field with its rules beside it, and a strip of the other fields. A change reruns only this."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import cv2
import numpy as np
import streamlit as st
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from grainlib import colours
from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.report.overlay import as_jpeg, phase_overlay
from grainlib.rules.sorting import Sorting
from grainlib.segment.phase_map import PhaseMap
from grainlib.ui.phase_results import phase_layer
from grainlib.ui.pickers import choose
from grainlib.ui.problems import show_error, show_warnings
from grainlib.ui.rasters import picture_of
from grainlib.ui.rule_editor.draft import Draft, Trial, shared_regions
from grainlib.ui.rule_editor.panel import handle, panel_data
from grainlib.ui.session import current_store
from grainlib.ui.text import escape
from grainlib.ui.viewer import Layer, Marks, Panel, Raster, show_viewer

STRIP_FIELDS = 8
_THUMBNAIL_PX = (156, 104)


@st.fragment
def show_workbench(draft: Draft, trial: Trial, others: Sequence[Trial]) -> None:
    sorting, problem = None, None
    try:
        sorting = trial.sorted_by(draft.recipe)
    except GrainlibError as error:
        problem = error
    show_viewer(
        "rules",
        picture_of(trial.field),
        um_per_px=trial.calibration.um_per_px if trial.calibration else None,
        layers=_layers(draft, trial, sorting),
        shapes=[
            Marks([example.pixel[::-1]], colours.phase_colour(draft.recipe.names.index(name)), "square")
            for example, name in draft.examples_in(trial).items()
        ],
        on_event=partial(handle, draft, trial),
        panel=Panel("rules.js", panel_data(draft, trial, sorting), side_width_px=440),
        height_px=545,
    )
    with st.container():
        if problem:
            show_error(problem)
        show_warnings(trial.regions.warnings)
    with st.container(horizontal=True, key="strip"):
        for other in others:
            with st.container(width=_THUMBNAIL_PX[0], gap=None):
                _show_thumbnail(draft, other)


def _layers(draft: Draft, trial: Trial, sorting: Sorting | None) -> list[Layer]:
    store, sha256 = current_store(), trial.regions_sha256
    pieces = Raster(f"pieces:{sha256}", trial.field.shape, lambda: shared_regions(store, sha256).pieces)
    layers = [Layer("Regions", pieces, outline=colours.translucent(colours.OUTLINE, 0.7), visible=False, shortcut="r")]
    if sorting:
        table = sorting.classes.copy()
        table[0] = len(draft.recipe.names)
        layers.insert(0, phase_layer(pieces, draft.recipe.names, table))
    if draft.selection and draft.selection.regions_sha256 == sha256:
        is_selected = trial.regions.members[[draft.selection.region]].toarray()[0]
        palette = [None, colours.translucent(colours.TEST_FIGURE, 0.45)]
        layers.append(Layer("Selected", pieces, palette, is_selected, colours.TEST_FIGURE, outline_by_colour=True))
    return layers


def _show_thumbnail(draft: Draft, trial: Trial) -> None:
    name = trial.field.name
    try:
        sorting = trial.sorted_by(draft.recipe)
    except GrainlibError:
        st.caption(escape(f"{name} has no scale."))
        return
    pixels, pieces = _thumbnail(trial)
    phase_map = PhaseMap(sorting.classes[pieces], draft.recipe.names, pieces == 0)
    st.image(as_jpeg(phase_overlay(Micrograph(pixels), phase_map)))
    words = f"{100 - sorting.area_percents()[0]:.1f} %"
    if draft.is_changed and draft.recipe.regions == draft.saved.regions:
        with suppress(GrainlibError):
            before = f"{100 - trial.sorted_by(draft.saved).area_percents()[0]:.1f}"
            words += "" if words.startswith(before) else f" (was {before})"
    hint = escape(f"Open {name}. The figure is the area that is not {draft.recipe.matrix}.")
    if st.button(words, key=f"strip:{trial.field.id}", help=hint, type="tertiary"):
        choose("field", trial.field.id)
        st.rerun()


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
