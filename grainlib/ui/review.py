"""Accepting or rejecting a field, and its record of who changed what."""

from collections.abc import Mapping, Sequence

import streamlit as st

from grainlib.lab import revisions
from grainlib.lab.numbers import FieldState
from grainlib.store.records import Field, Kind, Revision, Verdict
from grainlib.ui.pickers import choose
from grainlib.ui.problems import showing_errors
from grainlib.ui.session import current_store, current_user, may
from grainlib.ui.text import escape, local_time

_MOST_IN_STRIP = 30


def show_verdict(revision: Revision, kind: Kind, *, is_flagged: bool = False, is_editable: bool = True) -> None:
    """Acceptance is of the field's map of this `kind`; rejection is of the whole field."""
    present = revision.verdict_on(kind)
    if present == Verdict.REJECTED:
        st.info(escape(f"Rejected: {revision.reason}"), icon=":material/block:")
    elif present == Verdict.ACCEPTED:
        st.caption(":material/check: Accepted" + (", and counted in spite of its flags." if is_flagged else "."))
    if not (is_editable and may()):
        return

    # Callbacks hold the revision that was on screen, so a verdict never lands on a state that nobody saw.
    def give(verdict: Verdict) -> None:
        reason = st.session_state.get(reason_key, "") if verdict == Verdict.REJECTED else ""
        with showing_errors():
            revisions.set_verdict(current_store(), current_user(), revision, verdict, reason, kind)

    reason_key = f"reason:{revision.field_id}"
    with st.container(horizontal=True):
        if present != Verdict.UNREVIEWED:
            words = "Count it again" if present == Verdict.REJECTED else "Withdraw"
            st.button(words, on_click=give, args=(Verdict.UNREVIEWED,))
        elif is_flagged:
            st.button("Accept and count it", type="primary", on_click=give, args=(Verdict.ACCEPTED,))
        elif revision.layer(kind):
            hint = "Record that you have checked it. A model can then be trained on it."
            st.button("Accept", help=hint, on_click=give, args=(Verdict.ACCEPTED,))
        if present != Verdict.REJECTED:
            with st.popover("Reject field"), st.form(f"reject:{revision.field_id}", border=False):
                st.text_input("Reason", key=reason_key, placeholder="Scratched, over-etched, …")
                st.form_submit_button("Reject", on_click=give, args=(Verdict.REJECTED,))


def show_field_strip(states: Sequence[FieldState], kind: Kind, words: Mapping[int, str], field_id: int) -> None:
    """Every field's number or state, so that an outlier stands out, with a tick if accepted. A click opens it."""
    labels = {
        field.id: escape(f"{place}: {words[field.id]}") + " ✓" * (revision.verdict_on(kind) == Verdict.ACCEPTED)
        for place, (field, revision) in enumerate(states, 1)
    }
    if 1 < len(labels) <= _MOST_IN_STRIP:
        st.session_state["strip"] = field_id
        st.pills(
            "Fields",
            list(labels),
            required=True,
            format_func=lambda number: labels[number],
            key="strip",
            on_change=lambda: choose("field", st.session_state["strip"]),
            wrap=True,
        )


def show_revisions(field: Field, revision: Revision, *, is_editable: bool = True) -> None:
    """The field's changes up to `revision`, newest first, and the file that they began with."""
    store = current_store()
    every = revisions.list_revisions(store, revision.field_id)
    earlier = {each.number: each for each in reversed(every) if each.number <= revision.number}
    rows = [
        {"Revision": number, "When": local_time(each.created_at), "Who": each.created_by, "Change": each.change}
        for number, each in earlier.items()
    ]
    st.dataframe(rows, hide_index=True)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.download_button(
            "The file as uploaded",
            lambda: store.files.get(field.file_sha256),
            field.file_name,
            on_click="ignore",
            icon=":material/download:",
        )
        st.caption(f"SHA-256 {field.file_sha256}")
    if len(earlier) < 2 or not (is_editable and may()):
        return

    def go_back() -> None:
        with showing_errors():
            revisions.revert(current_store(), current_user(), revision, earlier[st.session_state[key]])

    key = f"go_back:{revision.id}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        numbers = list(earlier)[1:]
        st.selectbox("Earlier revision", numbers, format_func=lambda n: f"{n}. {earlier[n].change}", key=key, width=420)
        st.button("Go back to it", on_click=go_back)
