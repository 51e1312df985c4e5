"""Choosing a grain model and its settings."""

from dataclasses import dataclass

import streamlit as st

from grainlib.lab.runs import list_runs
from grainlib.lab.supervisor import live_workers
from grainlib.lab.trained_models import list_models, outcome_of
from grainlib.segment.registry import MODELS, ModelChoice
from grainlib.store.records import Kind, TrainedModel
from grainlib.ui.pickers import pick
from grainlib.ui.session import current_store
from grainlib.ui.text import duration, escape, local_time


@dataclass(frozen=True)
class ChosenModel:
    model: str | TrainedModel
    parameters: dict[str, float | str]
    """Only those that differ from the model's defaults."""


def pick_model(sample_id: int) -> ChosenModel:
    """Until the user chooses, it is the one last run on the sample, so that added fields are segmented alike."""
    models: dict[str, str | TrainedModel] = {name: name for name, choice in MODELS.items() if not choice.needs_training}
    models |= {f"trained-{trained.id}": trained for trained in list_models(current_store(), Kind.GRAINS)}
    names = {key: model if isinstance(model, str) else f"{model.name} (the team's)" for key, model in models.items()}
    used = [
        f"trained-{run.trained_model_id}" if run.trained_model_id else run.model
        for run in list_runs(current_store(), sample_id, Kind.GRAINS, 1)
    ]
    model = models[pick("model", "Model", names, default=next(iter(used), None))]
    if isinstance(model, str):
        architecture, summary = model, MODELS[model].summary
    else:
        architecture = model.architecture
        summary = f"A {architecture} added by {model.created_by} on {local_time(model.created_at)}."
        summary += " Use it on what it was trained for: on another alloy or etch it may be far out."
    st.caption(escape(summary))
    if not isinstance(model, str):
        outcome = outcome_of(model)
        (st.warning if outcome.is_worse else st.caption)(escape(outcome.verdict))
    if notice := MODELS[architecture].notice:
        st.info(escape(notice), icon=":material/info:")
    return ChosenModel(model, _settings(architecture, MODELS[architecture]))


def _settings(architecture: str, choice: ModelChoice) -> dict[str, float | str]:
    changed: dict[str, float | str] = {}
    if choice.settings:
        with st.expander("Model settings"):
            for setting in choice.settings:
                number = type(setting.default)
                limits = number(setting.low), number(setting.high)
                key = f"setting:{architecture}:{setting.name}"
                value = st.number_input(setting.label, *limits, setting.default, help=setting.help or None, key=key)
                if value != setting.default:
                    changed[setting.name] = value
    return changed


def describe_cost(cpu_seconds: float) -> str:
    """Where a run will be done, and how long it should take."""
    workers = live_workers(current_store())
    devices = {worker.device for worker in workers if worker.device}
    estimate = f"{duration(cpu_seconds)} on two CPU cores"
    if not devices:
        return f"About {estimate}. " + ("The worker is starting." if workers else "It will wait for a worker.")
    return f"Runs on the CPU: about {estimate}." if devices == {"cpu"} else f"Runs on a GPU: well under {estimate}."
