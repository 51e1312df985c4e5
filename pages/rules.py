"""Edit a recipe's rules, and watch the phases follow."""

import streamlit as st

from grainlib.lab import regions, revisions
from grainlib.lab.fields import list_fields
from grainlib.measure.statistics import count_of
from grainlib.ui.job_progress import show_job
from grainlib.ui.model_choice import describe_cost
from grainlib.ui.phase_methods import pick_recipe
from grainlib.ui.pickers import nothing_yet, pick_field, pick_sample
from grainlib.ui.rasters import picture_of
from grainlib.ui.rule_editor import forms, tuning
from grainlib.ui.rule_editor.draft import Draft, Trial
from grainlib.ui.rule_editor.strip import STRIP_FIELDS
from grainlib.ui.rule_editor.workbench import show_workbench
from grainlib.ui.session import current_store, current_user, may
from grainlib.ui.text import escape
from grainlib.ui.viewer import show_viewer

store = current_store()
with st.container(horizontal=True, vertical_alignment="bottom"):
    sample = pick_sample()
    fields = list_fields(store, sample.id)
    if not fields:
        nothing_yet("This sample has no micrographs yet.", sample=sample.id)
    field = pick_field(fields)
    choice = pick_recipe(sample)
    draft = Draft.of(choice)
    settings, states = draft.recipe.regions, revisions.current_revisions(store, sample.id)
    trials = {
        each.id: Trial(each, states[each.id].calibration, sha256)
        for each in fields
        if (sha256 := regions.regions_file(store, each, states[each.id], settings))
    }
    if st.button("Classes and regions"):
        forms.edit_sources(draft)
    if st.button("Tune", disabled=not trials):
        tuning.tune(draft, fields, list(trials.values()))
    if st.button("Import, export"):
        forms.edit_text(draft)
    if st.button("Save, apply", type="primary", disabled=not may()):
        forms.save_and_apply(draft, choice, sample, fields)

with st.container():
    if lacking := [each for each in fields if each.id not in trials]:
        job = regions.latest_job(store, lacking, settings)
        if job:
            show_job(job)
        if not job or job.is_finished:
            with st.container(horizontal=True, vertical_alignment="center"):
                if st.button(f"Find regions in {count_of(len(lacking), 'field')}", type="primary", disabled=not may()):
                    regions.start_finding(store, current_user(), lacking, settings)
                    st.rerun()
                cost = describe_cost(regions.estimate_s(lacking, settings))
                download = "SAM is downloaded on first use." if settings.sam else ""
                st.caption(escape(f"Rules work on regions, which are found once. {cost} {download}"))

if field.id in trials:
    position = list(trials).index(field.id)
    in_turn = list(trials.values())
    show_workbench(draft, trials[field.id], (in_turn[position + 1 :] + in_turn[:position])[:STRIP_FIELDS])
else:
    scale = states[field.id].calibration
    show_viewer("plain", picture_of(field), um_per_px=scale.um_per_px if scale else None)
