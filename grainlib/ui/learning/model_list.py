"""The team's models, each with what it learned from and how it scores."""

import streamlit as st

from grainlib.lab import bin as lab_bin
from grainlib.lab.trained_models import list_models, outcome_of
from grainlib.measure.statistics import count_of
from grainlib.store.records import Kind, TrainedModel
from grainlib.ui.learning.scores import show_loss, show_scores
from grainlib.ui.pickers import link_to, pick
from grainlib.ui.session import current_store, current_user, may
from grainlib.ui.text import escape, local_time

_SHOWN_SCORES = ("ap50", "map", "boundary_f1", "count_error", "g_bias", "g_error", "without_g")


def show_models(kind: Kind) -> None:
    models = {model.id: model for model in list_models(current_store(), kind)}
    if not models:
        st.info(f"The team has no model for {kind} yet. Train one from checked fields, or upload weights.")
        return
    titles = {
        number: model.name + " · worse than before" * outcome_of(model).is_worse for number, model in models.items()
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = models[pick("trained", f"The team's models for {kind} ({len(models)})", titles)]
        _show_actions(model)
    _show_model(model)


def _show_actions(model: TrainedModel) -> None:
    store = current_store()
    file_name = model.data.get("file_name") or f"model-{model.id}.safetensors"
    st.download_button("Weights", lambda: store.files.get(model.weights_sha256), file_name, icon=":material/download:")
    if st.button("Delete", icon=":material/delete:", help="It can be restored in History.", disabled=not may()):
        lab_bin.move_to_bin(store, current_user(), model)
        st.rerun()


def _show_model(model: TrainedModel) -> None:
    outcome = outcome_of(model)
    origin = f"fine-tuned from {model.parent}" if model.parent else "trained from nothing"
    origin = f"{origin} on {count_of(len(outcome.trained_on), 'field')}" if outcome.trained_on else "uploaded"
    st.caption(escape(f"{model.architecture} weights · {origin} · {model.created_by}, {local_time(model.created_at)}"))
    box = st.warning if outcome.is_worse or outcome.is_poor else st.success if outcome.is_better else st.info
    box(escape(outcome.verdict))
    with st.container(horizontal=True):
        if model.kind == Kind.GRAINS:
            link_to("segment", "Segment with it", model=f"trained-{model.id}")
        else:
            link_to("phases", "Find phases with it", using="model", phase_model=model.id)
        link_to("evaluate", "Compare it with others", kind=model.kind)
    if not outcome.trained_on:
        return

    scores, loss = st.columns(2, gap="medium")
    with scores:
        sides = {"Before": outcome.before, "After": outcome.after}
        shown = {
            side: {key: value for key, value in each.items() if model.kind == Kind.PHASES or key in _SHOWN_SCORES}
            for side, each in sides.items()
            if each
        }
        if shown:
            show_scores(shown, model.data["phases"])
        if outcome.before and not model.parent:
            st.caption("Before is the default model, grainnet.")
    with loss:
        show_loss(outcome.loss, "loss", 285)
    with st.expander("The fields that it learned from, and was scored on"):
        uses = {"Learned from": outcome.trained_on, "Held out for the scores": outcome.held_out}
        st.dataframe([{"Field": name, "Use": use} for use, names in uses.items() for name in names], hide_index=True)
