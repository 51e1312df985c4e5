"""Create a sample, drop in its micrographs, and give them a scale."""

import streamlit as st

from grainlib.lab import revisions, samples
from grainlib.lab.fields import list_fields
from grainlib.ui.pickers import link_to, pick_dataset, pick_field, pick_sample
from grainlib.ui.session import current_store, may
from grainlib.ui.upload.dropping import show_file_drop, show_folder_drop, show_intake
from grainlib.ui.upload.field_table import show_field_table, show_scale_status
from grainlib.ui.upload.field_view import show_field
from grainlib.ui.upload.sample_forms import show_details_dialog, show_new_sample_dialog
from grainlib.ui.upload.scale_panel import show_scale_panel
from grainlib.ui.upload.sheet import show_sheet_dialog
from grainlib.ui.upload.welcome import show_example_button, show_welcome

store = current_store()
if not samples.list_datasets(store):
    show_welcome()
    st.stop()

with st.container(horizontal=True, vertical_alignment="bottom", key="upload_choices"):
    dataset = pick_dataset()
    sample = pick_sample(dataset) if samples.list_samples(store, dataset.id) else None
    fields = list_fields(store, sample.id) if sample else []
    states = revisions.current_revisions(store, sample.id) if sample else {}
    unscaled = {number: "no scale" for number, state in states.items() if state.calibration is None}
    field = pick_field(fields, unscaled) if fields else None
    if st.button("New sample", icon=":material/add:", disabled=not may()):
        show_new_sample_dialog(dataset.name)
    if sample and st.button("Details", icon=":material/edit:"):
        show_details_dialog(dataset, sample)
    if st.button("Sample sheet", icon=":material/table:", disabled=not may()):
        show_sheet_dialog(dataset)
    show_example_button()

controls, picture = st.columns([3, 7], gap="medium")
with controls:
    files_tab, folder_tab = st.tabs(["Add files", "Add a folder"])
    with files_tab:
        if sample:
            show_file_drop(sample)
        else:
            st.info("This dataset has no samples yet. Start with New sample, or add a folder.")
    with folder_tab:
        show_folder_drop(dataset.name)
    with st.container():
        show_intake()

if not (sample and field):
    picture.info(
        "No micrographs here yet. For grain size, add five to ten fields of one specimen, each with 50 grains or more. "
        "For a phase fraction, add 20 to 30."
    )
    st.stop()

with controls:
    show_scale_status(fields, states)
    with st.container():
        show_scale_panel(fields, states, field)
with picture:
    show_field(field, fields, states)
    show_field_table(fields, states)
with controls, st.container(gap="xsmall"):
    link_to("segment", "Next: segment these fields", sample=sample.id)
    link_to("phases", "Or find their phases", sample=sample.id)
