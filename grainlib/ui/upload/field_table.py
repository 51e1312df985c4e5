"""A sample's fields, with the scale of each and where it came from."""

from collections.abc import Mapping, Sequence

import streamlit as st

from grainlib.report.wording import describe_scale
from grainlib.store.records import Field, Revision
from grainlib.ui.text import counted, escape


def show_scale_status(fields: Sequence[Field], states: Mapping[int, Revision]) -> None:
    found = [calibration for field in fields if (calibration := states[field.id].calibration)]
    if len(found) < len(fields):
        lacking = f"{len(fields) - len(found)} of {counted(len(fields), 'field')}"
        st.warning(f"No scale, and so no G, for {lacking}.", icon=":material/straighten:")
        return
    values = sorted(calibration.um_per_px for calibration in found)
    span = " to ".join(dict.fromkeys(f"{value:.4g}" for value in (values[0], values[-1])))
    sources = ", ".join(sorted({calibration.source for calibration in found}))
    st.success(escape(f"{counted(len(fields), 'field')} at {span} µm/px ({sources})."), icon=":material/straighten:")


def show_field_table(fields: Sequence[Field], states: Mapping[int, Revision]) -> None:
    st.dataframe([_row(field, states[field.id]) for field in fields], hide_index=True, placeholder="")


def _row(field: Field, state: Revision) -> dict[str, object]:
    return {
        "Field": f"{field.name} (generated)" if field.generated else field.name,
        "Size (px)": f"{field.width} × {field.height}",
        "Scale": "in dispute" if state.scale_conflict else describe_scale(state.calibration),
        "Excluded areas": len(state.exclusions),
        "Uploaded by": field.created_by,
    }
