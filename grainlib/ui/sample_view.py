"""What a results page shows: a sample as it stands, or with `?result=` in the address, one result as it was."""

from dataclasses import dataclass

import streamlit as st

from grainlib.lab import fields, results, revisions
from grainlib.lab.numbers import FieldState
from grainlib.store.database import NotFoundError
from grainlib.store.records import Field, Kind, Result, Revision, Sample
from grainlib.ui.pickers import id_in_address, link_to, nothing_yet, pick_sample
from grainlib.ui.session import current_store
from grainlib.ui.text import escape, local_time

_ATTEMPTS = 3


@dataclass(frozen=True)
class SampleView:
    sample: Sample
    result: Result | None
    states: list[FieldState]
    is_current: bool
    """False for a stored result, which cannot be changed."""

    def revision_of(self, field: Field) -> Revision:
        return next(revision for each, revision in self.states if each.id == field.id)


def pick_sample_view(kind: Kind, page: str) -> SampleView:
    """Draw the sample's pickers, or the stored result's name. With no fields, it ends the page."""
    store = current_store()
    result: Result | None
    if "result" in st.query_params:
        result = results.get_result(store, id_in_address("result") or 0)
        if result.kind != kind:
            raise NotFoundError(f"Result {result.id} is of {result.kind}, not {kind}. Open it from History.")
        with st.container(gap=None):
            st.markdown(f"**{escape(result.sample.name)}** · {escape(result.dataset_name)}")
            made = f"Result {result.id} as it was on {local_time(result.created_at)}, changed by {result.created_by}"
            st.caption(escape(made))
        link_to(page, "Open the sample as it is now", sample=result.sample_id)
        return SampleView(result.sample, result, results.result_fields(store, result.id), is_current=False)

    sample = pick_sample()
    for _ in range(_ATTEMPTS):
        heads = revisions.current_revisions(store, sample.id)
        result = results.current_result(store, sample.id, kind)
        # Someone may have changed a field in between, and the picture must belong to the numbers.
        if heads == revisions.current_revisions(store, sample.id):
            break
    states = [(field, heads[field.id]) for field in fields.list_fields(store, sample.id) if field.id in heads]
    if not states:
        nothing_yet("This sample has no micrographs yet.", sample=sample.id)
    return SampleView(sample, result, states, is_current=True)
