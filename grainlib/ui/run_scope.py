"""Which fields a run takes. It leaves alone what people have worked on, unless they say otherwise."""

from collections.abc import Sequence

import streamlit as st

from grainlib.lab import revisions, samples
from grainlib.lab.fields import list_fields
from grainlib.measure.statistics import count_of
from grainlib.store import history
from grainlib.store.records import Field, Kind, Revision
from grainlib.ui.session import current_store


def fields_of_dataset(dataset_id: int) -> list[Field]:
    store = current_store()
    return [field for sample in samples.list_samples(store, dataset_id) for field in list_fields(store, sample.id)]


def spare_checked(fields: Sequence[Field], kind: Kind) -> list[Field]:
    """`fields` less the corrected, accepted, imported and approved ones, with a box that takes those too."""
    checked = _checked(fields, kind)
    if checked:
        st.caption(
            f"Corrected, accepted, imported or approved, and so left alone: {count_of(len(checked), 'field')}. "
            "If you replace them, earlier revisions keep that work."
        )
        # The key changes with what is at stake, so that a tick never carries over to other work.
        if st.checkbox("Replace them too", key=f"replace:{hash(tuple(checked.values()))}"):
            return list(fields)
    return [field for field in fields if field.id not in checked]


def _checked(fields: Sequence[Field], kind: Kind) -> dict[int, int]:
    """The ids of their revisions, by field id."""
    store, sample_ids = current_store(), tuple({field.sample_id for field in fields})
    states: dict[int, Revision] = {}
    for sample_id in sample_ids:
        states |= revisions.current_revisions(store, sample_id)
    search = history.Search(sample_ids=sample_ids, kind=kind)
    approved = {each.sample_id for each in history.search_results(store, search, len(sample_ids), approved=True).rows}
    return {
        field.id: states[field.id].id
        for field in fields
        if field.id in states
        and (layer := states[field.id].layer(kind))
        and (
            field.sample_id in approved
            or revisions.is_checked(layer, revisions.get_segmentation(store, layer.segmentation_id))
        )
    }
