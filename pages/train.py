"""Teach a model the lab's own alloy, and see whether it is better."""

import streamlit as st

from grainlib.ui.learning.choices import pick_checked_fields, pick_kind
from grainlib.ui.learning.job_list import show_jobs
from grainlib.ui.learning.model_list import show_models
from grainlib.ui.learning.scores import show_loss
from grainlib.ui.learning.training_form import show_training_form, show_upload

controls, models = st.columns([11, 29], gap="large")
with controls:
    kind = pick_kind()
    form = st.container()
    show_upload()

with models:
    with st.container():
        show_jobs("upload model", "model_id", "trained")
        show_jobs("train", "model_id", "trained", lambda job: show_loss(job.output.get("loss", ()), f"loss:{job.id}"))
    show_models(kind)

with form:
    if fields := pick_checked_fields(kind, "Learn from"):
        show_training_form(kind, fields)
