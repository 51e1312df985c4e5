"""The parts of the Report page: the preview, approval, and the lab's heading."""

import streamlit as st

from grainlib.lab import reports, results, settings, trail
from grainlib.store.records import Kind, LabSettings, Result, Role
from grainlib.ui.history import describe
from grainlib.ui.pickers import id_in_address, link_to, pick, pick_sample
from grainlib.ui.problems import show_warnings, showing_errors
from grainlib.ui.session import current_store, current_user, may
from grainlib.ui.standing import catch_up
from grainlib.ui.text import escape, local_time

KIND_NAMES = {Kind.GRAINS: "Grain size", Kind.PHASES: "Phases"}
_PAGE_OF = {Kind.GRAINS: "grain_size", Kind.PHASES: "phases"}
_MOST_AWAITING = 10


def pick_result() -> Result | None:
    """The result that the address names, or else the chosen sample's current one."""
    store = current_store()
    if "result" in st.query_params:
        result = results.get_result(store, id_in_address("result") or 0)
        results.bring_up_to_date(store, result.sample_id)
        st.markdown(f"**{escape(result.sample.name)}** · {escape(result.dataset_name)}", width="content")
        link_to("report", "Open the sample as it is now", sample=result.sample_id, of=result.kind)
        return results.get_result(store, result.id)
    sample = pick_sample()
    found = {kind.value: each for kind in Kind if (each := results.current_result(store, sample.id, kind))}
    if not found:
        return None
    return found[pick("of", "Report on", {kind: KIND_NAMES[Kind(kind)] for kind in found})]


def show_approval(result: Result) -> None:
    st.markdown(f"#### {escape(describe(result))}")
    measured = trail.measured_by(current_store(), result)
    st.caption(escape(f"Result {result.id}, measured by {measured.name} on {local_time(measured.at)}"))
    if result.approved_by and result.approved_at:
        signed = f"Approved by {result.approved_by} on {local_time(result.approved_at)}. This result is frozen."
        st.success(escape(signed), icon=":material/verified:")
    show_warnings(reports.notices_of(current_store(), result))
    with st.container(horizontal=True, vertical_alignment="center"):
        if result.is_current and not result.approved_by:
            # The id goes with the button, so that a result which came after the page was drawn is never signed unseen.
            st.button(
                f"Approve result {result.id}",
                type="primary",
                icon=":material/verified:",
                disabled=not may(Role.APPROVER),
                on_click=_approve,
                args=(result.id,),
            )
        link_to(_PAGE_OF[result.kind], "Check the fields", result=result.id)
    if result.is_current and not result.approved_by:
        who = "Approving" if may(Role.APPROVER) else "It takes an approver to sign. Approving"
        st.caption(f"{who} freezes this result. A later change makes a new one, which names the one that it replaces.")


def show_approved_results(result: Result) -> None:
    approved = reports.approved_results(current_store(), result.sample_id, result.kind)
    if any(each.id != result.id for each in approved):
        st.markdown("**Approved results of this sample**")
        for place, each in enumerate(approved):
            words = f"Result {each.id}: {describe(each)}, by {each.approved_by}" + ", superseded" * (place > 0)
            link_to("report", escape(words), result=each.id)


def show_awaiting(shown: Result | None) -> None:
    """An approver's way to the next result to sign."""
    if not may(Role.APPROVER):
        return
    catch_up()
    waiting = [
        each
        for each in reports.awaiting_approval(current_store(), 5 * _MOST_AWAITING)
        if (shown is None or each.id != shown.id) and any(estimate.value is not None for estimate in each.estimates)
    ]
    if waiting:
        st.markdown("**Awaiting approval**, newest first")
        with st.container(gap="xsmall"):
            for each in waiting[:_MOST_AWAITING]:
                by = trail.measured_by(current_store(), each).name
                words = f"{each.sample.name} · {each.dataset_name}: {describe(each)}, by {by}"
                link_to("report", escape(words), sample=each.sample_id, of=each.kind)


def show_preview(result: Result) -> None:
    store = current_store()
    state = str(store.folder), result.id, reports.notices_of(store, result), settings.lab_settings(store)
    with st.container(key="report_preview"):
        for page in _pages(result, state):
            with st.container(border=True):
                st.image(page, width="stretch", output_format="PNG")
    st.caption("The PDF also holds each field's overlay.")


def show_lab_form() -> None:
    store = current_store()
    lab = settings.lab_settings(store)
    with st.expander("Lab name and logo", expanded=lab == LabSettings() and may(Role.ADMIN)):
        if not may(Role.ADMIN):
            st.caption("An admin can set the name and logo that head every report.")
            return
        with st.form("lab", border=False, clear_on_submit=True):
            name = st.text_input("Lab name", lab.name, max_chars=120)
            address = st.text_input("Address", lab.address, max_chars=300)
            logo = st.file_uploader("Logo", ["png", "jpg", "jpeg"], max_upload_size=10)
            removes_logo = lab.logo_sha256 is not None and st.checkbox("Remove the present logo")
            if st.form_submit_button("Save"):
                with showing_errors():
                    if logo or removes_logo:
                        settings.set_lab_logo(store, current_user(), logo.getvalue() if logo else None)
                    settings.set_lab_name(store, current_user(), name, address)
                    st.rerun()


def _approve(result_id: int) -> None:
    with showing_errors():
        results.approve(current_store(), current_user(), result_id)


@st.cache_data(max_entries=8, show_spinner="Setting the report")
def _pages(_result: Result, state: object) -> list[bytes]:
    """`state` is all that the pages depend on. Overlays are left out: they take most of the time."""
    return reports.report_of(current_store(), _result, with_overlays=False).as_pictures()
