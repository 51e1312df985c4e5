"""The answer: the sample's G, and what this field brings to it."""

import streamlit as st

from grainlib.lab import results
from grainlib.lab.numbers import GrainMethod
from grainlib.measure.field import FieldMeasurement
from grainlib.measure.grain_size import format_g
from grainlib.measure.methods import Method
from grainlib.measure.sample import SampleMeasurement
from grainlib.measure.statistics import count_of
from grainlib.report.wording import describe_scale, g_interval, number
from grainlib.store.records import Kind, Result, Revision
from grainlib.ui.pickers import link_to
from grainlib.ui.problems import show_warnings
from grainlib.ui.review import show_verdict
from grainlib.ui.session import current_store, current_user
from grainlib.ui.standing import show_badges
from grainlib.ui.text import escape


def show_sample(result: Result, sample: SampleMeasurement) -> None:
    with st.container(key="sample_g", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.metric("Sample, ASTM G", format_g(sample.g), width="content")
            st.metric("95 % interval", g_interval(sample), width="content")
            st.metric("%RA", number(sample.relative_accuracy_percent, ".1f"), width="content")
        facts = [sample.method.label, count_of(sample.fields_used, "field")]
        if sample.g is not None:
            facts.append(f"{sample.counted:,.0f} {'grains' if sample.method.is_planimetric else 'intersections'}")
            facts.append(f"ISO 643 index {number(sample.iso_index, '.1f')}")
        if sample.matrix_fraction is not None and sample.matrix_fraction < 0.9995:
            facts.append(f"matrix {100 * sample.matrix_fraction:.1f} %, uncorrected G {format_g(sample.g_uncorrected)}")
        if sample.more_fields_needed == 0:
            facts.append("no more fields needed for 10 %RA")
        st.caption(escape(" · ".join([*facts, *result.models])))
        show_badges(result)
        show_warnings(result.warnings)


def show_field(revision: Revision, measured: FieldMeasurement, sample_id: int, *, is_editable: bool) -> None:
    count, scale = measured.whole_field, revision.calibration
    with st.container(key="field_g", gap="xsmall"):
        if revision.grains:
            with st.container(horizontal=True):
                st.metric("This field, G", format_g(count.g, 2), width="content")
                st.metric("Grains", number(count.count, ",.1f"), width="content")
        facts = [describe_scale(scale)]
        if revision.grains:
            facts.insert(0, "Whole-field count")
            if measured.g_range and measured.doubt_count:
                low, high = (format_g(g, 2) for g in measured.g_range)
                facts.append(f"G {low} to {high} given {count_of(measured.doubt_count, 'doubtful place')}")
            if revision.grains.edit_count:
                facts.append(count_of(revision.grains.edit_count, "correction"))
        st.caption(escape(" · ".join(facts)))
        show_warnings(measured.warnings)
        if is_editable and scale is None:
            link_to("upload", "Set the scale", sample=sample_id, field=revision.field_id)
    show_verdict(revision, Kind.GRAINS, is_flagged=bool(measured.flags and revision.grains), is_editable=is_editable)


def choose_method(result: Result, target_grains: int) -> None:
    """The control that sets the count behind the headline. A circle takes its target from the slider."""
    present = GrainMethod.of(result)
    offered = [GrainMethod(method) for method in Method if method is not Method.CIRCLE]
    offered[1:1] = dict.fromkeys(
        [GrainMethod(Method.CIRCLE, target_grains), *([] if present in offered else [present])]
    )

    def words(choice: GrainMethod) -> str:
        return choice.method.label + (f" of {choice.target_grains}" if choice.method is Method.CIRCLE else "")

    st.session_state["headline"] = present
    st.selectbox(
        "The sample's G comes from",
        offered,
        format_func=words,
        key="headline",
        width=260,
        on_change=lambda: results.set_grain_method(
            current_store(), current_user(), result.sample_id, st.session_state["headline"]
        ),
    )
