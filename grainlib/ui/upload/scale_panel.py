"""Set the scale of a sample's fields by typing it or from a saved microscope, and settle disputes."""

from collections.abc import Mapping, Sequence

import streamlit as st

from grainlib.images.calibration import Calibration
from grainlib.images.units import parse_um_per_px
from grainlib.lab import microscopes, revisions, scales
from grainlib.lab.bin import move_to_bin
from grainlib.store.records import Field, Microscope, Revision
from grainlib.ui.problems import showing_errors
from grainlib.ui.session import current_store, current_user, may
from grainlib.ui.text import counted, escape, local_time

_UNITS = {"µm per pixel": "µm/px", "pixels per µm": "px/µm", "nm per pixel": "nm/px"}


def show_scale_panel(fields: Sequence[Field], states: Mapping[int, Revision], shown: Field) -> None:
    _show_disputes([field for field in fields if states[field.id].scale_conflict], states)
    typed, saved = st.tabs(["Type the scale", "Saved microscope"])
    with typed, showing_errors():
        _show_typing(fields, shown)
    with saved, showing_errors():
        _show_microscopes(fields, shown, states[shown.id].calibration)


def offer_scale(given: Calibration | None, fields: Sequence[Field], shown: Field | None, key: str) -> None:
    """Buttons that give a scale to all of `fields`, or to the one that is shown.

    Fields that are added later may be at another magnification, so the first button keeps the scales already set.
    """
    states = revisions.current_revisions(current_store(), fields[0].sample_id)
    lacking = [field for field in fields if field.id in states and states[field.id].calibration is None]
    targets = {f"Set for {counted(len(fields), 'field')}": fields}
    if 0 < len(lacking) < len(fields):
        targets = {f"Set for the {len(lacking)} without": lacking, f"All {len(fields)}": fields}
    if shown and len(fields) > 1:
        targets["This field only"] = [shown]
    with st.container(horizontal=True, width="content", gap="xsmall"):
        for index, (label, target) in enumerate(targets.items()):
            clicked = st.button(label, f"{key}:{label}", type="secondary" if index else "primary", disabled=not may())
            if clicked and given is None:
                st.toast("There is no valid value to set yet.")
            elif clicked and given:
                st.session_state["upload:given"] = given, {field.id for field in target}
                st.session_state.pop("upload:line", None)
                with st.spinner("Checking it against each file's own scale"):
                    scales.give_scale(current_store(), current_user(), target, given)
                st.rerun()


def in_both_units(um_per_px: float, field: Field) -> str:
    """A scale said three ways, so that one typed upside down looks wrong."""
    size = f"{field.width * um_per_px:.5g} × {field.height * um_per_px:.5g} µm"
    return f"1 px = {um_per_px:.4g} µm, so 1 µm = {1 / um_per_px:.4g} px. This field is {size}."


def _show_typing(fields: Sequence[Field], shown: Field) -> None:
    with st.container(horizontal=True):
        text = st.text_input("Scale", key=f"scale:{shown.sample_id}", placeholder="Such as 0.44 or 0,44", live=True)
        unit = st.selectbox("Unit", list(_UNITS))
    given = None
    with showing_errors():
        if text.strip():
            given = Calibration(parse_um_per_px(text, _UNITS[unit]))
            st.caption(in_both_units(given.um_per_px, shown))
    if len({field.width for field in fields}) > 1:
        st.caption("These images differ in size. Check that one scale is right for them all.")
    offer_scale(given, fields, shown, "typed")


def _show_microscopes(fields: Sequence[Field], shown: Field, calibration: Calibration | None) -> None:
    store = current_store()
    if saved := {microscope.id: microscope for microscope in microscopes.list_microscopes(store)}:
        microscope = saved[st.selectbox("Microscope and objective", list(saved), format_func=lambda i: _name(saved[i]))]
        fitting = [field for field in fields if scales.fits(microscope, field)]
        st.caption(f"{microscope.um_per_px:.5g} µm/px, saved on {local_time(microscope.created_at)}.")
        if len(fitting) < len(fields):
            st.warning(f"It does not hold for {counted(len(fields) - len(fitting), 'field')} of another size.")
        if fitting:
            offer_scale(scales.microscope_scale(microscope), fitting, shown if shown in fitting else None, "saved")
        if st.button("Move this microscope to the bin", type="tertiary", disabled=not may()):
            move_to_bin(store, current_user(), microscope)
            st.rerun()
    if calibration is None:
        st.caption("Once this field has a scale, you can save it here for its microscope and objective.")
        return
    with st.expander("Save this field's scale", expanded=not saved), st.form("microscope", border=False):
        with st.container(horizontal=True):
            name, objective = st.text_input("Microscope"), st.text_input("Objective", placeholder="Such as 20×")
        if st.form_submit_button("Save microscope", disabled=not may()):
            size = shown.width, shown.height
            microscopes.save_microscope(store, current_user(), name, objective, calibration.um_per_px, *size)
            st.rerun()


def _name(microscope: Microscope) -> str:
    return f"{scales.microscope_scale(microscope).detail} ({microscope.width} × {microscope.height} px)"


def _show_disputes(disputed: Sequence[Field], states: Mapping[int, Revision]) -> None:
    if not disputed:
        return
    store, user = current_store(), current_user()
    others = f" The same goes for {counted(len(disputed) - 1, 'other field')}." if len(disputed) > 1 else ""
    st.error(escape(f"{disputed[0].name}: {states[disputed[0].id].scale_conflict}{others}"), icon=":material/error:")
    given, given_to = st.session_state.get("upload:given", (None, set()))
    overruled = [field.id for field in disputed if field.id in given_to]
    with st.container(horizontal=True):
        if st.button("Keep each file's own", disabled=not may()):
            for field in disputed:
                revisions.set_calibration(store, user, states[field.id], scales.own_scale(store, field))
            st.rerun()
        if overruled and st.button(f"Use {given.um_per_px:.5g} µm/px", disabled=not may()):
            revisions.set_scale_of_fields(store, user, overruled, given, override=True)
            st.rerun()
