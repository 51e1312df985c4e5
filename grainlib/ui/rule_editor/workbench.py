"""The field with its rules beside it, and a strip of the other fields. A change reruns only this."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from grainlib import colours
from grainlib.errors import GrainlibError
from grainlib.rules.sorting import Sorting
from grainlib.ui.phase_results import phase_layer
from grainlib.ui.pickers import choose
from grainlib.ui.problems import show_error, show_warnings
from grainlib.ui.rasters import picture_of
from grainlib.ui.rule_editor.draft import Draft, Trial, shared_regions
from grainlib.ui.rule_editor.panel import handle, panel_data
from grainlib.ui.rule_editor.strip import show_strip
from grainlib.ui.session import current_store
from grainlib.ui.viewer import Layer, Marks, Panel, Raster, show_viewer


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
    if opened := show_strip(draft, others):
        choose("field", opened)
        st.rerun()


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
