"""One field at full size: confirm or drag along its scale bar, and adjust what is excluded."""

import math
from collections.abc import Mapping, Sequence

import streamlit as st

from grainlib import colours
from grainlib.errors import GrainlibError
from grainlib.images.box import Box
from grainlib.images.scale_bar import SHORTEST_BAR_PX, BarReading, bar_calibration
from grainlib.images.units import parse_length_um
from grainlib.lab import revisions, scales
from grainlib.lab.bin import move_to_bin
from grainlib.store.records import Field, Revision
from grainlib.ui.pickers import choose, forget
from grainlib.ui.problems import show_warnings, showing_errors
from grainlib.ui.rasters import picture_of
from grainlib.ui.session import current_store, current_user, may
from grainlib.ui.text import counted, escape
from grainlib.ui.upload.scale_panel import in_both_units, offer_scale
from grainlib.ui.viewer import Marks, Path, Text, Tool, ViewerEvent, show_viewer
from grainlib.ui.viewer.parts import Point, Shape

_TOOLS = (
    Tool("bar", "Drag along the bar", "line", "b", "Drag from one end of the scale bar to the other."),
    Tool("exclude", "Exclude an area", "box", "x", "Drag a box over what is not specimen."),
    Tool("include", "Include again", "click", "i", "Click an excluded area."),
)
_EXCLUDED_FILL = colours.translucent(colours.EXCLUDED, 0.45)


def show_field(field: Field, fields: Sequence[Field], states: Mapping[int, Revision]) -> None:
    state = states[field.id]
    prompt = st.container()
    line = st.session_state.get("upload:line", {}).get(field.id)
    wants_reading = not (line or state.calibration or field.own_calibration)
    reading = _reading(field) if wants_reading else None

    shapes: list[Shape] = [
        Path.box(box.left - 0.5, box.top - 0.5, box.right - 0.5, box.bottom - 0.5, colours.TEST_FIGURE, _EXCLUDED_FILL)
        for box in state.exclusions
    ]
    with prompt, showing_errors():
        show_warnings(field.warnings)
        if line:
            shapes += _ruler(line, f"{math.dist(*line):.1f} px")
            _ask_for_length(field, fields, math.dist(*line))
        elif reading:
            ends = [(x - 0.5, reading.bar.row - 0.5) for x in (reading.bar.left, reading.bar.right)]
            shapes += _ruler(ends, f"Read as {reading.label}")
            _ask_to_confirm(reading, state, fields)
        elif wants_reading and not state.scale_conflict:
            _offer_search(field)
    show_viewer(
        "upload-viewer",
        picture_of(field),
        um_per_px=state.calibration.um_per_px if state.calibration else None,
        shapes=shapes,
        legend={"Excluded": colours.EXCLUDED} if state.exclusions else None,
        tools=_TOOLS if may() else (),
        on_event=lambda event: _handle(field, event),
        height_px=560,
    )
    _show_actions(field, fields, states)


def _reading(field: Field) -> BarReading | None:
    everywhere = st.session_state.get("upload:searched") == field.id
    with st.spinner("Reading the scale bar"):
        return scales.bar_reading(current_store(), field, search_everywhere=everywhere)


def _ruler(ends: Sequence[Point], words: str) -> list[Shape]:
    (left, top), (right, _) = ends
    clearance = 0.45 * abs(right - left)
    above = (left + right) / 2, top - clearance if top > 2 * clearance else top + clearance
    return [Path(ends, colours.OUTLINE), Marks(ends, colours.OUTLINE, "cross"), Text(above, words, colours.OUTLINE)]


def _ask_to_confirm(reading: BarReading, state: Revision, fields: Sequence[Field]) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        also = " Fields whose bars read the same take it too." if len(fields) > 1 else ""
        st.markdown(
            f"The scale bar reads **{reading.label}** over {reading.bar.length_px:.1f} px: "
            f"**{reading.calibration.um_per_px:.4g} µm/px**.{also}",
            width="stretch",
        )
        if st.button("Confirm", type="primary", icon=":material/check:", disabled=not may()):
            store = current_store()
            with st.spinner("Reading the other bars"):
                scales.confirm_bar(store, current_user(), state, reading, fields)
            after = revisions.current_revisions(store, fields[0].sample_id)
            choose("field", next((field.id for field in fields if not after[field.id].calibration), state.field_id))
            st.rerun()


def _offer_search(field: Field) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        if st.session_state.get("upload:searched") == field.id:
            st.markdown("No scale bar could be read. Drag along it, or type the scale.")
            return
        st.markdown("This field has no scale. Type it, pick a microscope, or drag along its bar.", width="stretch")
        st.button("Search for a bar", on_click=lambda: st.session_state.update({"upload:searched": field.id}))


def _ask_for_length(field: Field, fields: Sequence[Field], length_px: float) -> None:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            text = st.text_input(f"The line is {length_px:.1f} px. Its length:", placeholder="Such as 50 µm", live=True)
            buttons = st.container(width="content")
            st.button("Cancel", on_click=lambda: st.session_state.pop("upload:line", None))
        given = None
        with showing_errors():
            if text.strip():
                given = bar_calibration(parse_length_um(text), length_px)
                st.caption(in_both_units(given.um_per_px, field))
        with buttons:
            offer_scale(given, [other for other in fields if other.shape == field.shape], field, "dragged")


def _show_actions(field: Field, fields: Sequence[Field], states: Mapping[int, Revision]) -> None:
    store, boxes = current_store(), states[field.id].exclusions
    unlike = [other for other in fields if other.shape == field.shape and set(boxes) - set(states[other.id].exclusions)]
    with st.container(horizontal=True), showing_errors():
        if unlike and st.button(f"Exclude the same areas in {counted(len(unlike), 'other field')}", disabled=not may()):
            for state in (states[other.id] for other in unlike):
                revisions.set_exclusions(store, current_user(), state, dict.fromkeys((*state.exclusions, *boxes)))
            st.rerun()
        # Keyed by the field, or a double click would take the next one too.
        st.button(
            "Move this field to the bin",
            f"bin:{field.id}",
            on_click=_move_to_bin,
            args=(field,),
            type="tertiary",
            icon=":material/delete:",
            disabled=not may(),
        )


def _move_to_bin(field: Field) -> None:
    with showing_errors():
        move_to_bin(current_store(), current_user(), field)
        forget("field")
        st.toast(escape(f"{field.name} is in the bin. It can be restored in History."))


def _handle(field: Field, event: ViewerEvent) -> None:
    store = current_store()
    state = revisions.current_revision(store, field.id)
    match event.tool, event.points:
        case "bar", (start, end):
            if math.dist(start, end) < SHORTEST_BAR_PX / 2:
                raise GrainlibError("That line is too short to set a scale by. Drag along the whole bar.")
            st.session_state["upload:line"] = {field.id: (start, end)}
        case "exclude", ((x0, y0), (x1, y1)):
            (left, right), (top, bottom) = sorted((round(x0), round(x1))), sorted((round(y0), round(y1)))
            box = Box(left, top, right + 1, bottom + 1).grown(0, 0, field.shape)
            revisions.set_exclusions(store, current_user(), state, (*state.exclusions, box))
        case "include", (_,):
            kept = [box for box in state.exclusions if not box.holds(*event.pixel)]
            revisions.set_exclusions(store, current_user(), state, kept)
