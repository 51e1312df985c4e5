"""The answer: the sample's G, and what this field brings to it."""

from collections.abc import Mapping

import streamlit as st

from grainlib.lab import results
from grainlib.lab.numbers import GrainMethod
from grainlib.measure.comparison import Conformity, judge
from grainlib.measure.field import FieldMeasurement
from grainlib.measure.grain_size import format_g
from grainlib.measure.methods import Method
from grainlib.measure.sample import SampleMeasurement
from grainlib.measure.statistics import count_of
from grainlib.report.wording import describe_limits, describe_scale, g_interval, number
from grainlib.store.records import GRAIN_SIZE, Kind, Result, Revision
from grainlib.ui.pickers import choose, link_to
from grainlib.ui.problems import show_warnings
from grainlib.ui.review import show_verdict
from grainlib.ui.session import current_store, current_user
from grainlib.ui.text import escape

_MOST_IN_STRIP = 30
_CONFORMITY_COLOURS = {Conformity.PASS: "blue", Conformity.FAIL: "red", Conformity.TOO_CLOSE: "orange"}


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
        _show_badges(result, sample)
        show_warnings(result.warnings)


def _show_badges(result: Result, sample: SampleMeasurement) -> None:
    badges = [":violet-badge[Generated example]"] if result.generated else []
    for limit in result.sample.limits:
        if limit.quantity == GRAIN_SIZE and sample.g is not None:
            verdict = judge(sample.g_low, sample.g_high, limit.low, limit.high)
            words = escape(f"{verdict}: G must be {describe_limits(limit.low, limit.high)}")
            badges.append(f":{_CONFORMITY_COLOURS[verdict]}-badge[{words}]")
    if result.approved_by:
        badges.append(f":green-badge[Approved by {escape(result.approved_by)}]")
    if badges:
        st.markdown(" ".join(badges))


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
            link_to("upload", "Set the scale", sample=sample_id)
    show_verdict(revision, Kind.GRAINS, is_flagged=bool(measured.flags and revision.grains), is_editable=is_editable)


def show_field_strip(field_g: Mapping[int, float | None], statuses: Mapping[int, str], field_id: int) -> None:
    """Every field's G in a row, so that an outlier stands out. A click opens the field."""
    words = {
        number: f"{place}\\. {status or 'G ' + format_g(field_g.get(number))}"
        for place, (number, status) in enumerate(statuses.items(), 1)
    }
    if 1 < len(words) <= _MOST_IN_STRIP:
        st.session_state["strip"] = field_id
        st.pills(
            "Fields",
            list(words),
            required=True,
            format_func=lambda number: words[number],
            key="strip",
            on_change=lambda: choose("field", st.session_state["strip"]),
        )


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
