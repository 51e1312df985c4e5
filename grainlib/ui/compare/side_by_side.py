"""Two runs on one field, with linked pan and zoom and their disagreement marked."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import streamlit as st
from numpy.typing import NDArray

from grainlib import colours
from grainlib.lab import fields, revisions, runs
from grainlib.lab.numbers import measure_grain_revision, measure_phase_revision
from grainlib.lab.reports import named_model
from grainlib.measure.disagreement import differing_pixels, unmatched_grains
from grainlib.measure.grain_size import format_g
from grainlib.report.wording import number
from grainlib.store.database import Store
from grainlib.store.records import Field, Kind, Layer, Revision
from grainlib.ui import viewer
from grainlib.ui.phase_results import phase_layer
from grainlib.ui.pickers import nothing_yet, pick, pick_field, pick_sample
from grainlib.ui.problems import show_warnings
from grainlib.ui.rasters import grain_layers, grain_map_of, picture_of
from grainlib.ui.report_page import KIND_NAMES
from grainlib.ui.session import current_store
from grainlib.ui.text import escape, local_time

_HEIGHT_PX = 500
_MARK = colours.translucent(colours.DOUBT, 0.45)

Side = tuple[str, list[viewer.Layer]]
"""The words over a viewer, and its layers."""


def show_side_by_side() -> None:
    store = current_store()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        sample = pick_sample()
        if not (sample_fields := fields.list_fields(store, sample.id)):
            nothing_yet("This sample has no micrographs yet.", sample=sample.id)
        field = pick_field(sample_fields)
        head = revisions.current_revision(store, field.id)
        by_kind = {kind.value: found for kind in Kind if len(found := _versions(store, head, kind)) > 1}
        if len(by_kind) > 1:
            kind = Kind(pick("of", "Of", {kind: KIND_NAMES[Kind(kind)] for kind in by_kind}, width=160))
    if not by_kind:
        nothing_yet("This field has not had two runs yet.", "segment", "Run another model", sample=sample.id)
    if len(by_kind) == 1:
        kind = Kind(next(iter(by_kind)))
    versions = by_kind[kind]

    columns, names = st.columns(2), {key: name for key, (name, _) in versions.items()}
    with columns[0]:
        left = pick("left", "Left", names, default=list(names)[1])
    with columns[1]:
        right = pick("right", "Right", {key: name for key, name in names.items() if key != left})
    # Both are measured with the field's present scale and exclusions, so that only the segmentation differs.
    pair = [replace(head, **{kind.value: versions[key][1]}) for key in (left, right)]  # type: ignore[arg-type]
    sides = _grain_sides(store, field, pair) if kind == Kind.GRAINS else _phase_sides(store, field, pair)
    for place, (column, (words, layers)) in enumerate(zip(columns, sides, strict=True)):
        with column:
            st.markdown(escape(words))
            scale = head.calibration.um_per_px if head.calibration else None
            viewer.show_viewer(
                f"side:{place}", picture_of(field), um_per_px=scale, layers=layers, link="sides", height_px=_HEIGHT_PX
            )
    models = [revisions.get_segmentation(store, versions[key][1].segmentation_id).model for key in (left, right)]
    if replace(models[0], device="") != replace(models[1], device=""):
        show_warnings(["These were made with different models, recipes or settings."])


def _versions(store: Store, head: Revision, kind: Kind) -> dict[str, tuple[str, Layer]]:
    """What each run made of the field, newest first, after the field as it has been corrected."""
    versions = {}
    if (layer := head.layer(kind)) and layer.edit_count:
        versions["corrected"] = "As corrected", layer
    for made in runs.list_segmentations(store, head.field_id):
        if made.kind == kind:
            name = named_model(store, made).name
            source = f"Run {made.run_id}: {name}" if made.run_id else f"Import {made.id}: {name}"
            versions[str(made.id)] = f"{source}, {local_time(made.created_at)}", Layer(made.id, made.map_sha256)
    return versions


def _key(pair: list[Revision], kind: Kind) -> str:
    return str([(revision.layer(kind), revision.exclusions) for revision in pair])


def _disagreement(key: str, field: Field, load: Callable[[], NDArray[np.bool_]], words: str) -> viewer.Layer:
    raster = viewer.Raster(f"disagreement:{key}", field.shape, lambda: load().view(np.uint8))
    return viewer.Layer("Disagreement", raster, [None, _MARK], shortcut="d", legend={words: colours.DOUBT})


def _grain_sides(store: Store, field: Field, pair: list[Revision]) -> list[Side]:
    def mask(revision: Revision, ids: NDArray[np.int32]) -> NDArray[np.bool_]:
        return np.isin(grain_map_of(store, revision).labels, ids)

    key, sides = _key(pair, Kind.GRAINS), []
    unmatched = unmatched_grains(*(grain_map_of(store, revision).labels for revision in pair))
    for place, (revision, ids) in enumerate(zip(pair, unmatched, strict=True)):
        measured = measure_grain_revision(store, field, revision)
        words = (
            f"G {format_g(measured.whole_field.g, 2)} · {len(ids):,} of {len(measured.grains):,} grains have no match"
        )
        marks = _disagreement(f"{key}:{place}", field, partial(mask, revision, ids), "No match in the other (IoU 0.5)")
        sides.append((words, [marks, *grain_layers(field, revision)]))
    return sides


def _phase_sides(store: Store, field: Field, pair: list[Revision]) -> list[Side]:
    maps = [phase_map for revision in pair if (phase_map := revisions.load_phase_map(store, revision))]
    key, differs = _key(pair, Kind.PHASES), differing_pixels(*maps)
    marks, sides = _disagreement(key, field, lambda: differs, "Given another phase"), []
    for revision, phase_map in zip(pair, maps, strict=True):
        measured = measure_phase_revision(store, field, revision)
        fractions = [f"{phase.name} {number(phase.area_percent, '.2f')} %" for phase in measured.phases[1:]]
        words = " · ".join([*fractions, f"{100 * differs.mean():.1f} % of the image differs"])
        classes = viewer.Raster(f"classes:{revision.phases}", field.shape, partial(np.asarray, phase_map.classes))
        sides.append((words, [phase_layer(classes, phase_map.names), marks]))
    return sides
