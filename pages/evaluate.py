"""Score models and recipes against fields that a person has checked."""

import streamlit as st

from grainlib.ui.learning.choices import pick_checked_fields, pick_kind
from grainlib.ui.learning.evaluation_form import show_evaluation_form
from grainlib.ui.learning.evaluation_view import show_evaluations
from grainlib.ui.learning.job_list import show_jobs

controls, scores = st.columns([11, 29], gap="large")
with controls:
    kind = pick_kind()
    if fields := pick_checked_fields(kind, "Score against"):
        show_evaluation_form(kind, fields)

with scores:
    with st.container():
        show_jobs("evaluate", "evaluation_id", "evaluation")
    show_evaluations(kind)
