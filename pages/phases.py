"""A sample's phases: find them, check each field by eye, correct it, and read the fractions."""

import streamlit as st

from grainlib.lab import jobs, runs
from grainlib.lab.numbers import measure_phase_revision, phase_numbers
from grainlib.store.records import Kind
from grainlib.ui import phase_results
from grainlib.ui.job_progress import show_job, show_runs_under_way
from grainlib.ui.phase_methods import show_run_controls
from grainlib.ui.pickers import pick_field
from grainlib.ui.problems import show_warnings
from grainlib.ui.result_files import show_downloads
from grainlib.ui.review import show_field_strip, show_revisions, show_verdict
from grainlib.ui.sample_view import pick_sample_view
from grainlib.ui.session import current_store, may

store = current_store()
choices = st.container(horizontal=True, vertical_alignment="bottom")
with choices:
    shown = pick_sample_view(Kind.PHASES, "phases")
    fields = [field for field, _ in shown.states]
    field = pick_field(fields, {each.id: phase_results.status_of(state) for each, state in shown.states})
result, revision, is_editable = shown.result, shown.revision_of(field), shown.is_current and may()
numbers = result and phase_numbers(store, result)
measured = numbers.fields.get(field.id) if numbers else None
if measured is None and revision.phases:
    measured = measure_phase_revision(store, field, revision)

picture, answer = st.columns([29, 11], gap="medium")
with picture:
    phase_results.show_field(field, revision, measured, is_editable=is_editable)
with answer:
    with st.container():
        is_running = shown.is_current and show_runs_under_way(shown.sample.id, Kind.PHASES)
        for run in (
            runs.list_runs(store, shown.sample.id, Kind.PHASES, 1) if shown.is_current and not is_running else ()
        ):
            show_job(jobs.get_job(store, run.job_id))
            if run.result_id:
                show_warnings(f"{each.name}: {run.failures[each.id]}" for each in fields if each.id in run.failures)
    if shown.is_current and not is_running:
        with choices.popover("Find phases again") if revision.phases else st.container():
            show_run_controls(shown.sample, fields)
    if result and numbers:
        phase_results.show_sample(result, numbers)
        show_downloads(result)
        st.divider()
    if measured:
        phase_results.show_field_numbers(revision, measured)
        show_verdict(revision, Kind.PHASES, is_editable=is_editable)
    if numbers:
        show_field_strip(shown.states, Kind.PHASES, phase_results.first_phase_by_field(shown.states, numbers), field.id)

if numbers:
    charts, table, changes = st.tabs(["Charts", "Fields", "Changes to this field"], key="details", on_change="rerun")
    if charts.open:
        with charts:
            phase_results.show_charts(numbers, measured)
    if table.open:
        with table:
            phase_results.show_fields(shown.states, numbers)
    if changes.open:
        with changes:
            show_revisions(field, revision, is_editable=is_editable)
