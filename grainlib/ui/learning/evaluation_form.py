"""Starting an evaluation."""

from collections.abc import Sequence

import streamlit as st

from grainlib.lab import evaluations
from grainlib.lab.checked_fields import CheckedField
from grainlib.lab.evaluations import Candidate, candidate_title
from grainlib.lab.recipes import list_recipes
from grainlib.lab.trained_models import list_models
from grainlib.learn.evaluation import Protocol
from grainlib.measure.methods import DEFAULT_TARGET_GRAINS
from grainlib.segment.registry import DEFAULT_MODEL, MODELS
from grainlib.store.records import Kind
from grainlib.ui.problems import showing_errors
from grainlib.ui.session import current_store, current_user, may
from grainlib.ui.text import escape

_CIRCLES = {False: "The reference's, laid on each model", True: "Each side's own, as in use"}


def show_evaluation_form(kind: Kind, fields: Sequence[CheckedField]) -> None:
    store = current_store()
    teams = list_models(store, kind)
    others = [name for name, model in MODELS.items() if not model.needs_training]
    offered: list[Candidate] = [*teams, *(others if kind == Kind.GRAINS else list_recipes(store))]
    by_title = {candidate_title(candidate): candidate for candidate in offered}
    default = [*map(candidate_title, teams[:1]), *[DEFAULT_MODEL] * (kind == Kind.GRAINS)]
    titles = st.multiselect("Models" if kind == Kind.GRAINS else "Models and recipes", list(by_title), default)
    protocol = Protocol()
    if kind == Kind.GRAINS:
        for notice in dict.fromkeys(MODELS[title].notice for title in titles if title in MODELS):
            if notice:
                st.info(escape(notice), icon=":material/info:")
        with st.expander("The Jeffries circle"):
            target_grains = st.number_input("Whole grains in it", 1, 1000, DEFAULT_TARGET_GRAINS)
            own_circle = st.radio("Whose circle", list(_CIRCLES), format_func=lambda own: _CIRCLES[own])
            protocol = Protocol(target_grains, own_circle)
    if st.button("Evaluate", type="primary", width="stretch", disabled=not (titles and may())):
        with showing_errors():
            evaluations.start_evaluation(store, current_user(), [by_title[each] for each in titles], fields, protocol)
            st.rerun()
    st.caption("A field that was corrected from a model's output favours that model.")
