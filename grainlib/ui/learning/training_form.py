"""Starting a training job, and uploading weights."""

from collections.abc import Sequence

import streamlit as st

from grainlib.lab import trained_models, training
from grainlib.lab.checked_fields import CheckedField
from grainlib.lab.supervisor import live_workers
from grainlib.learn.plan import DEFAULT_MINUTES, TRAINABLE
from grainlib.segment.model_files import CELLPOSE_SAM, PHASE_UNET, UNET
from grainlib.segment.registry import MODELS
from grainlib.store.records import Kind, TrainedModel
from grainlib.ui.pickers import choose, pick
from grainlib.ui.problems import showing_errors
from grainlib.ui.session import current_store, current_user, may
from grainlib.ui.text import duration, escape
from grainlib.ui.upload.dropping import release_uploads


def show_training_form(kind: Kind, fields: Sequence[CheckedField]) -> None:
    store = current_store()
    starts: dict[str, str | TrainedModel] = {name: name for name in TRAINABLE[kind.value]}
    starts |= {str(model.id): model for model in trained_models.list_models(store, kind)}
    start = starts[pick("start", "Start from", {key: _title(each) for key, each in starts.items()})]
    minutes: float | None = None
    if (start if isinstance(start, str) else start.architecture) == CELLPOSE_SAM:
        st.info(escape(MODELS[CELLPOSE_SAM].notice), icon=":material/info:")
        minutes = st.number_input("Stop after (minutes)", 1.0, value=None, step=10.0, placeholder="All 100 epochs")
    else:
        minutes = st.number_input("Training time (minutes)", 0.05, 1440.0, DEFAULT_MINUTES, 1.0, "%g")
    name = st.text_input("Name of the new model", placeholder="Such as the alloy and its etch")

    device = "cuda" if any((worker.device or "cpu") != "cpu" for worker in live_workers(store)) else "cpu"
    if st.button("Train", type="primary", width="stretch", disabled=not may()):
        with showing_errors():
            training.start_training(store, current_user(), name, start, fields, minutes, device)
            st.rerun()
    st.caption(
        f"Takes about {duration(training.estimate_s(start, fields, minutes, device))} on the "
        f"{'CPU' if device == 'cpu' else 'GPU'}, and goes on if you close this tab. "
        "Part of the fields is kept back, to see whether the new model is better."
    )


def show_upload() -> None:
    generation = st.session_state.get("weights:generation", 0)
    with st.expander("Upload weights"), st.form(f"weights:{generation}", border=False):
        file = st.file_uploader("From `grainlib train`, or a Cellpose-SAM checkpoint", disabled=not may())
        name = st.text_input("Name of the uploaded model", placeholder="The file's name")
        if st.form_submit_button("Add to the team's models", disabled=not may()) and file:
            with showing_errors():
                name = name or file.name.removesuffix(".safetensors")
                job = trained_models.upload_model(current_store(), current_user(), name, file.getvalue(), file.name)
                choose("kind", Kind.PHASES if job.arguments["holds"] == PHASE_UNET else Kind.GRAINS)
                release_uploads(file)
                st.session_state["weights:generation"] = generation + 1
                st.rerun()


def _title(start: str | TrainedModel) -> str:
    if isinstance(start, TrainedModel):
        return f"{start.name} (the team's)"
    return "A new unet" if start == UNET else start
