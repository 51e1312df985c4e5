"""Accepting or rejecting a field, and its record of who changed what."""

import streamlit as st

from grainlib.lab import revisions
from grainlib.store.records import Kind, Revision, Verdict
from grainlib.ui.problems import showing_errors
from grainlib.ui.session import current_store, current_user, may
from grainlib.ui.text import escape, local_time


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


def show_revisions(revision: Revision, *, is_editable: bool = True) -> None:
    """The field's changes up to `revision`, newest first."""
    every = revisions.list_revisions(current_store(), revision.field_id)
    earlier = {each.number: each for each in reversed(every) if each.number <= revision.number}
    rows = [
        {"Revision": number, "When": local_time(each.created_at), "Who": each.created_by, "Change": each.change}
        for number, each in earlier.items()
    ]
    st.dataframe(rows, hide_index=True)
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
