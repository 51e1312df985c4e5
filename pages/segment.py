"""Choose a model, and find the grains of a sample's fields."""

import streamlit as st

from grainlib.lab import grain_runs, jobs, results, revisions, runs
from grainlib.lab.fields import list_fields
from grainlib.lab.numbers import grain_numbers
from grainlib.measure.statistics import count_of
from grainlib.store.records import Kind
from grainlib.ui.grain_size.summary import show_sample
from grainlib.ui.job_progress import show_job, show_runs_under_way
from grainlib.ui.model_choice import describe_cost, pick_model
from grainlib.ui.pickers import link_to, nothing_yet, pick_field, pick_sample
from grainlib.ui.problems import show_warnings, showing_errors
from grainlib.ui.rasters import grain_layers, picture_of
from grainlib.ui.run_scope import fields_of_dataset, spare_checked
from grainlib.ui.session import current_store, current_user, may
from grainlib.ui.viewer import show_viewer

store = current_store()
with st.container(horizontal=True, vertical_alignment="bottom"):
    sample = pick_sample()
    fields = list_fields(store, sample.id)
    if not fields:
        nothing_yet("This sample has no micrographs yet.", sample=sample.id)
    states = revisions.current_revisions(store, sample.id)
    waiting = [field for field in fields if states[field.id].grains is None]
    field = pick_field(fields, {each.id: "not segmented" for each in waiting})

controls, picture = st.columns([11, 29], gap="medium")
with controls:
    chosen = pick_model(sample.id)
    scopes = {"new": f"The {len(waiting)} not yet segmented"} if 0 < len(waiting) < len(fields) else {}
    scopes |= {"sample": f"All {len(fields)} of this sample", "field": "This one", "dataset": "The whole dataset"}
    scope = st.radio("Fields", list(scopes), format_func=lambda key: scopes[key], horizontal=True)
    to_run = {"new": waiting, "field": [field]}.get(scope, fields)
    to_run = spare_checked(fields_of_dataset(sample.dataset_id) if scope == "dataset" else to_run, Kind.GRAINS)

    estimate_s = grain_runs.plan_grain_run(chosen.model, chosen.parameters).estimate_s(to_run)
    label = f"Segment {count_of(len(to_run), 'field')}"
    if st.button(label, type="primary", width="stretch", disabled=not (to_run and may())):
        with showing_errors():
            field_ids = [each.id for each in to_run]
            grain_runs.start_grain_run(store, current_user(), field_ids, chosen.model, chosen.parameters)
    if to_run:
        st.caption(describe_cost(estimate_s))

    with st.container():
        if not show_runs_under_way(sample.id, Kind.GRAINS):
            names = {each.id: each.name for each in fields}
            for run in runs.list_runs(store, sample.id, Kind.GRAINS, limit=1):
                show_job(jobs.get_job(store, run.job_id))
                show_warnings(f"{names.get(number, 'A deleted field')}: {why}" for number, why in run.failures.items())
            if result := results.current_result(store, sample.id):
                st.divider()
                show_sample(result, grain_numbers(store, result, with_fields=False).sample)
                if any(state.calibration is None for state in states.values()):
                    link_to("upload", "Set the scale", sample=sample.id)
                link_to("grain_size", "Next: check the grain size", sample=sample.id)

with picture:
    revision = revisions.current_revision(store, field.id)
    scale = revision.calibration.um_per_px if revision.calibration else None
    show_viewer("segment", picture_of(field), um_per_px=scale, layers=grain_layers(field, revision), height_px=690)
