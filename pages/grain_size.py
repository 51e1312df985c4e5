"""A sample's grain size: check each field by eye, correct it, and read G."""

import streamlit as st

from grainlib.lab.numbers import GrainMethod, grain_numbers, measure_grain_revision
from grainlib.measure.grain_size import format_g
from grainlib.measure.methods import DEFAULT_TARGET_GRAINS
from grainlib.store.records import Kind
from grainlib.ui.grain_size import counts, details, image, summary
from grainlib.ui.grain_size.label_import import show_label_import
from grainlib.ui.job_progress import show_runs_under_way
from grainlib.ui.pickers import link_to, pick, pick_field
from grainlib.ui.result_files import show_downloads
from grainlib.ui.review import show_field_strip, show_revisions
from grainlib.ui.sample_view import pick_sample_view
from grainlib.ui.session import current_store, may
from grainlib.ui.viewer import give_way_to_viewer

store = current_store()
choices = st.container(horizontal=True, vertical_alignment="bottom")
with choices:
    shown = pick_sample_view(Kind.GRAINS, "grain_size")
result, is_editable = shown.result, shown.is_current and may()
numbers = grain_numbers(store, result) if result else None
measurements = numbers.fields if numbers else {}
target_grains = image.chosen_target(GrainMethod.of(result).target_grains if result else DEFAULT_TARGET_GRAINS)
with choices:
    statuses = {field.id: details.status_of(revision, measurements.get(field.id)) for field, revision in shown.states}
    field = pick_field([field for field, _ in shown.states], statuses)
    view = pick("view", "Show", counts.VIEWS, width=170)
    if result and is_editable:
        summary.choose_method(result, target_grains)
revision = shown.revision_of(field)
measured = measurements.get(field.id) or measure_grain_revision(store, field, revision)

picture, answer = st.columns([29, 11], gap="medium")
with picture:
    image.show_field(field, revision, measured, view, target_grains, is_editable=is_editable)
with answer:
    if shown.is_current and not show_runs_under_way(shown.sample.id, Kind.GRAINS) and revision.grains is None:
        link_to("segment", "Segment this sample", sample=shown.sample.id)
    if result and numbers:
        summary.show_sample(result, numbers.sample)
        show_downloads(result)
        st.divider()
    summary.show_field(revision, measured, shown.sample.id, is_editable=is_editable)
    field_g = details.g_by_field(numbers)
    words = {number: status or f"G {format_g(field_g.get(number))}" for number, status in statuses.items()}
    show_field_strip(shown.states, Kind.GRAINS, words, field.id)

give_way_to_viewer()
names = ["Charts", "Fields", "Methods", "Changes to this field", "Import labels"]
charts, fields, methods, changes, labels = st.tabs(names, key="details", on_change="rerun")
if charts.open:
    with charts:
        details.show_charts(measured, numbers.sample.histogram if numbers else None, target_grains)
if fields.open:
    with fields:
        details.show_fields(shown.states, numbers)
if methods.open and numbers:
    with methods:
        details.show_methods(numbers, target_grains)
if changes.open:
    with changes:
        show_revisions(field, revision, is_editable=is_editable)
if labels.open:
    with labels:
        if is_editable:
            show_label_import(revision)
        else:
            st.caption("This view cannot be changed.")
