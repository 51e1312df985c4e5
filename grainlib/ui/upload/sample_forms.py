"""Create a sample, and edit its details."""

import streamlit as st

from grainlib.errors import GrainlibError
from grainlib.lab import results, samples
from grainlib.lab.bin import move_to_bin
from grainlib.store.records import GRAIN_SIZE, Dataset, Kind, Limit, Sample
from grainlib.store.text import clean_name, fold
from grainlib.ui.pickers import choose, forget
from grainlib.ui.problems import showing_errors
from grainlib.ui.session import current_store, current_user, may
from grainlib.ui.text import escape


def choose_sample(sample: Sample) -> None:
    choose("dataset", sample.dataset_id)
    choose("sample", sample.id)


def show_new_sample(dataset_name: str = "") -> None:
    """A dataset is made along with its first sample."""
    with st.form("new sample", border=False):
        dataset_column, sample_column = st.columns(2)
        dataset_name = dataset_column.text_input("Dataset name", dataset_name, placeholder="A project or study")
        name = sample_column.text_input("Sample name", placeholder="One specimen")
        details = _ask_details(None)
        if st.form_submit_button("Create sample", type="primary", disabled=not may()):
            with showing_errors():
                store, user = current_store(), current_user()
                name = clean_name(name, "sample")
                dataset = samples.ensure_dataset(store, user, dataset_name)
                if fold(name) in {fold(other.name) for other in samples.list_samples(store, dataset.id)}:
                    raise GrainlibError(
                        f"{dataset.name} already has a sample called {name}. Give this one another name, "
                        "or choose that one to add fields to it."
                    )
                choose_sample(samples.ensure_sample(store, user, dataset.id, name, **details))
                st.rerun()


@st.dialog("New sample", width="medium")
def show_new_sample_dialog(dataset_name: str) -> None:
    st.caption("A new dataset name starts a new dataset.")
    show_new_sample(dataset_name)


@st.dialog("Details", width="medium")
def show_details_dialog(dataset: Dataset, sample: Sample) -> None:
    of_sample, of_dataset = st.tabs(["This sample", "Its dataset"])
    with of_sample:
        _edit_sample(sample)
    with of_dataset, st.form(f"dataset:{dataset.id}", border=False), showing_errors():
        name = st.text_input("Dataset name", dataset.name)
        description = st.text_input("Description", dataset.description)
        if st.form_submit_button("Save the dataset", type="primary", disabled=not may()):
            samples.update_dataset(current_store(), current_user(), dataset.id, name, description)
            st.rerun()


def _edit_sample(sample: Sample) -> None:
    with st.form(f"details:{sample.id}", border=False):
        name = st.text_input("Sample name", sample.name)
        details = _ask_details(sample)
        with st.container(horizontal=True, horizontal_alignment="distribute"):
            saved = st.form_submit_button("Save details", type="primary", disabled=not may())
            binned = st.form_submit_button("Move sample to the bin", type="tertiary", disabled=not may())
        with showing_errors():
            if saved:
                samples.update_sample(current_store(), current_user(), sample.id, name=name, **details)
                st.rerun()
            if binned:
                move_to_bin(current_store(), current_user(), sample)
                forget("sample")
                st.rerun()


def _ask_details(sample: Sample | None) -> samples.Details:
    """Only what the user changed."""
    details = samples.Details()
    first, second = st.columns(2)
    for column, key, label, example in (
        (first, "alloy", "Alloy", "316L"),
        (second, "lot", "Lot or heat", ""),
        (first, "treatment", "Treatment", "Annealed"),
        (second, "etchant", "Etchant", ""),
        (first, "plane", "Section plane", "Longitudinal"),
        (second, "notes", "Notes", ""),
    ):
        before = getattr(sample, key, "")
        if (text := column.text_input(label, before, placeholder=example and f"Such as {example}")) != before:
            details[key] = text  # type: ignore[literal-required]

    limits = {limit.quantity: limit for limit in (sample.limits if sample else ())}
    phases = sample and results.current_result(current_store(), sample.id, Kind.PHASES)
    for quantity in dict.fromkeys(
        [GRAIN_SIZE, *(each.quantity for each in (phases.estimates[1:] if phases else ())), *limits]
    ):
        limit, words = (
            limits.get(quantity, Limit(quantity)),
            "G" if quantity == GRAIN_SIZE else f"% of {escape(quantity)}",
        )
        low = first.number_input(f"Lowest {words} allowed", value=limit.low, step=0.5, format="%g")
        high = second.number_input(f"Highest {words} allowed", value=limit.high, step=0.5, format="%g")
        if (low, high) != (limit.low, limit.high):
            limits[quantity] = Limit(quantity, low, high)
            details["limits"] = list(limits.values())

    before = "\n".join(f"{tag} = {value}" if value else tag for tag, value in (sample.tags if sample else {}).items())
    text = st.text_area(
        "Tags, one a line", before, height=68, placeholder="Such as: customer = Northworks\nor: annealing °C = 1050"
    )
    if text != before:
        parts = [line.partition("=") for line in text.splitlines() if line.strip()]
        details["tags"] = {tag.strip(): value.strip() for tag, _, value in parts}
    return details
