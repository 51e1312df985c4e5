"""Choices that live in the page's address, so that a view can be shared, and that follow the user between pages."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal, NoReturn, TypeVar

import streamlit as st

from grainlib.lab import samples
from grainlib.lab.fields import get_field
from grainlib.store.database import NotFoundError
from grainlib.store.records import Dataset, Field, Sample
from grainlib.ui.session import current_store
from grainlib.ui.text import escape

Option = TypeVar("Option", int, str)
Width = int | Literal["stretch"]


def chosen(name: str) -> str | None:
    """What the address says of `name`, or else what was last chosen on any page."""
    return st.query_params.get(name) or st.session_state.get(f"chosen:{name}")


def choose(name: str, value: object) -> None:
    """Make a choice for the user, such as a sample that has just been created."""
    st.session_state[f"chosen:{name}"] = str(value)
    if st.query_params.get(name) != str(value):
        st.query_params[name] = str(value)


def forget(name: str) -> None:
    """Drop a choice, such as a sample that the user has just deleted."""
    st.session_state.pop(f"chosen:{name}", None)
    st.query_params.pop(name, None)


def id_in_address(name: str) -> int | None:
    text = st.query_params.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else None


def pick(
    name: str, label: str, options: Mapping[Option, str], *, default: Option | None = None, width: Width = "stretch"
) -> Option:
    """A drop-down of `options`' texts, which must differ from each other. `name` is its word in the address."""
    by_text = {str(option): option for option in options}
    value = by_text.get(chosen(name) or "", default if default in options else next(iter(options)))
    assert value is not None
    key = f"pick:{name}"
    st.session_state[key] = value
    st.selectbox(
        label,
        list(options),
        format_func=lambda option: options[option],
        key=key,
        width=width,
        on_change=lambda: choose(name, st.session_state[key]),
    )
    choose(name, value)
    return value


def pick_dataset() -> Dataset:
    """A drop-down of datasets. With none, it says what to do and ends the page."""
    datasets = {dataset.id: dataset for dataset in samples.list_datasets(current_store())}
    if not datasets:
        nothing_yet("There are no micrographs yet.")
    # A sample that is gone must not give way to another, which would take the click that was meant for it.
    if sample_id := id_in_address("sample"):
        try:
            sample = samples.get_sample(current_store(), sample_id)
        except NotFoundError:
            sample = None
        if sample is None or sample.binned_at or sample.dataset_id not in datasets:
            nothing_yet("The sample in this link does not exist, or is in the bin.", "history", "Open History")
        # A link need only name the sample.
        if "dataset" not in st.query_params or str(sample_id) != st.session_state.get("chosen:sample"):
            choose("dataset", sample.dataset_id)
    return datasets[pick("dataset", "Dataset", {number: dataset.name for number, dataset in datasets.items()})]


def pick_sample(dataset: Dataset | None = None) -> Sample:
    """A drop-down of a dataset's samples, after one of datasets if none is given. With none, it ends the page.

    Call it inside `st.container(horizontal=True)` to put the two in a row.
    """
    dataset = dataset or pick_dataset()
    found = {sample.id: sample for sample in samples.list_samples(current_store(), dataset.id)}
    if not found:
        nothing_yet("This dataset has no samples yet.")
    return found[pick("sample", "Sample", {number: sample.name for number, sample in found.items()})]


def pick_field(fields: Sequence[Field], notes: Mapping[int, str] | None = None) -> Field:
    """A drop-down of fields, each with its note if it has one, and buttons for the previous and the next."""
    names = {
        field.id: " · ".join(filter(None, [f"{number}. {field.name}", (notes or {}).get(field.id)]))
        for number, field in enumerate(fields, 1)
    }
    if (asked := id_in_address("field")) and asked not in names:
        _leave_binned_field(asked, fields[0].sample_id)
    place = list(names).index(pick("field", "Field", names))
    with st.container(horizontal=True, gap="xxsmall", width="content"):
        for step, label, icon, key in (
            (-1, "Previous field (Page Up)", "chevron_left", "PageUp"),
            (1, "Next field (Page Down)", "chevron_right", "PageDown"),
        ):
            neighbour = fields[(place + step) % len(fields)].id
            st.button(
                "",
                f"field:{step}",
                label,
                choose,
                ("field", neighbour),
                icon=f":material/{icon}:",
                disabled=len(fields) < 2,
                shortcut=key,
            )
    return fields[place]


def _leave_binned_field(field_id: int, sample_id: int) -> None:
    """Start the run again, so that a click that was meant for this field does not fall on another."""
    with suppress(NotFoundError):
        field = get_field(current_store(), field_id)
        if field.sample_id == sample_id and field.binned_at:
            st.toast(escape(f"{field.name} is in the bin, where {field.binned_by} put it."))
            forget("field")
            st.rerun()


def link_to(page: str, label: str, **address: object) -> None:
    """A link to another page, such as `link_to("segment", "Segment it", sample=3)`."""
    parameters = {name: str(value) for name, value in address.items()}
    st.page_link(f"pages/{page}.py", label=label, icon=":material/arrow_forward:", query_params=parameters)


def nothing_yet(message: str, page: str = "upload", label: str = "Upload micrographs", **address: object) -> NoReturn:
    """End an empty page by saying what to do next."""
    with st.container():
        st.info(message)
        link_to(page, label, **address)
    st.stop()
