"""The charts and tables under the image."""

from collections.abc import Sequence

import plotly.graph_objects as go
import streamlit as st

from grainlib import colours
from grainlib.lab.numbers import FieldState, GrainNumbers
from grainlib.measure.distribution import SizeHistogram
from grainlib.measure.field import FEWEST_GRAINS, FieldMeasurement
from grainlib.measure.methods import Method
from grainlib.measure.sample import measure_sample
from grainlib.report.wording import g_interval
from grainlib.store.records import Revision, Verdict
from grainlib.ui.charts import new_chart, show_chart
from grainlib.ui.grain_size.counts import HIGHEST_TARGET, LOWEST_TARGET

_TWO_DECIMALS = st.column_config.NumberColumn(format="%.2f")
_ONE_DECIMAL = st.column_config.NumberColumn(format="%.1f")


def status_of(revision: Revision, measured: FieldMeasurement | None) -> str:
    """Why a field needs a look, or nothing."""
    if revision.verdict == Verdict.REJECTED:
        return "rejected"
    if measured is None:
        return "not segmented"
    if measured.calibration is None:
        return "no scale"
    return "flagged" if measured.is_left_out and not measured.manual else ""


def g_by_field(numbers: GrainNumbers | None) -> dict[int, float | None]:
    return dict(zip(numbers.fields, numbers.sample.field_g, strict=True)) if numbers else {}


def show_charts(measured: FieldMeasurement, histogram: SizeHistogram | None, target_grains: int) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        st.markdown("**G against target count**, this field")
        if measured.whole_field.g is not None and measured.sweep.largest_target >= LOWEST_TARGET:
            show_chart(_settling(measured, target_grains), "settling")
        else:
            st.caption("It takes a scale, and a circle that holds some grains.")
    with right:
        st.markdown("**Sizes of whole grains**, all counted fields")
        if histogram and histogram.g:
            show_chart(_sizes(histogram), "sizes")
        else:
            st.caption("No field has been counted.")


def _settling(measured: FieldMeasurement, target_grains: int) -> go.Figure:
    targets = list(range(LOWEST_TARGET, min(measured.sweep.largest_target, HIGHEST_TARGET) + 1))
    ends, hover = [targets[0], targets[-1]], "G %{y:.2f} at %{x}<extra></extra>"
    chart = new_chart(f"Target, whole grains (E112 asks for {FEWEST_GRAINS} counted)", "ASTM G")
    chart.add_scatter(x=targets, y=[measured.circle_for(n).g for n in targets], name="Circle", hovertemplate=hover)
    whole = {"color": colours.INK, "dash": "dash", "width": 1}
    chart.add_scatter(x=ends, y=[measured.whole_field.g] * 2, name="Whole field", line=whole, hoverinfo="skip")
    chart.update_traces(mode="lines")
    if (g := measured.circle_for(target_grains).g) is not None:
        dot = {"color": colours.HALF, "size": 10}
        chart.add_scatter(x=[target_grains], y=[g], name="Slider", mode="markers", marker=dot, hovertemplate=hover)
    return chart


def _sizes(histogram: SizeHistogram) -> go.Figure:
    chart = new_chart("ASTM G of each grain (coarse to fine)", "Share, %")
    for name, shares in {"By area": histogram.area_percent, "By number": histogram.number_percent}.items():
        chart.add_bar(x=histogram.g, y=shares, name=name, hovertemplate="G %{x}: %{y:.1f} %<extra></extra>")
    return chart


def show_fields(states: Sequence[FieldState], numbers: GrainNumbers | None) -> None:
    measurements = numbers.fields if numbers else {}
    counted_g = g_by_field(numbers)
    rows = []
    for field, revision in states:
        measured = measurements.get(field.id)
        rows.append(
            {
                "Field": field.name,
                "G in the sample": counted_g.get(field.id),
                "G by hand": measured and measured.manual and measured.manual.g,
                "Grains": measured and measured.whole_field.count,
                "Second phase, %": measured and 100 * measured.second_phase_fraction,
                "Unassigned, %": measured and 100 * measured.unassigned_fraction,
                "Scale, µm/px": revision.calibration and revision.calibration.um_per_px,
                "Corrections": revision.grains and revision.grains.edit_count,
                "Status": status_of(revision, measured),
                "Notes": revision.reason or " ".join(measured.warnings if measured else ()),
            }
        )
    formats = dict.fromkeys(["Grains", "Second phase, %", "Unassigned, %"], _ONE_DECIMAL)
    formats |= dict.fromkeys(["G in the sample", "G by hand"], _TWO_DECIMALS)
    st.dataframe(rows, hide_index=True, placeholder="–", column_config=formats)


def show_methods(numbers: GrainNumbers, target_grains: int) -> None:
    rows = []
    for method in Method:
        sample = measure_sample(list(numbers.fields.values()), method, target_grains)
        rows.append(
            {
                "Method": method.label + (f" of {target_grains}" if method is Method.CIRCLE else ""),
                "ASTM G": sample.g,
                "95 % interval": g_interval(sample),
                "%RA": sample.relative_accuracy_percent,
                "ISO 643 index": sample.iso_index,
                "Fields": sample.fields_used,
                "Grains or intersections": sample.counted,
            }
        )
    formats = dict.fromkeys(["%RA", "ISO 643 index", "Grains or intersections"], _ONE_DECIMAL)
    st.dataframe(rows, hide_index=True, placeholder="–", column_config={"ASTM G": _TWO_DECIMALS, **formats})
    st.caption("Intervals cover the scatter between fields only, not segmentation or calibration.")
