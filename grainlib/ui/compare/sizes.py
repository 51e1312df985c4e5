"""Size distributions, laid over each other."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from grainlib import colours
from grainlib.lab.comparisons import Compared
from grainlib.lab.numbers import grain_numbers, phase_numbers
from grainlib.measure.distribution import CLASS_WIDTH_G
from grainlib.measure.phases import length_scales, whole_particle_diameters
from grainlib.store.records import Kind
from grainlib.ui.charts import literal, new_chart, show_chart
from grainlib.ui.compare.overview import CHART_HEIGHT_PX
from grainlib.ui.compare.selection import Selection
from grainlib.ui.problems import show_warnings
from grainlib.ui.session import current_store

_DIAMETER_CLASSES = 24
_LEAST_VISIBLE_PERCENT = 0.1
_HOVER = "%{x:.3g}: %{y:.1f} %"


def show_sizes(selection: Selection) -> None:
    by_name, most = {entry.name: entry for entry in selection.entries}, len(colours.SERIES)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = st.multiselect(
            "Samples", list(by_name), list(by_name)[-4:], max_selections=most, key="laid", bind="query-params"
        )
        weighting = st.segmented_control(
            "Share", ["By area", "By number"], default="By area", required=True, key="share", bind="query-params"
        )
    if not names:
        st.info("Choose the samples to lay over each other.")
        return
    draw = _grain_sizes if selection.kind == Kind.GRAINS else _particle_sizes
    chart = draw([by_name[name] for name in names], weighting == "By area")
    chart.update_traces(mode="lines+markers", marker_size=5, hovertemplate=_HOVER, showlegend=True)
    show_chart(chart, "sizes")


def _grain_sizes(entries: list[Compared], by_area: bool) -> go.Figure:
    chart = new_chart("ASTM G of each whole grain (coarse to fine)", _share_title(by_area), CHART_HEIGHT_PX)
    visible = []
    for entry in entries:
        sizes = grain_numbers(current_store(), entry.result, with_fields=False).sample.histogram
        if sizes and sizes.g:
            classes = [sizes.g[0] - CLASS_WIDTH_G, *sizes.g, sizes.g[-1] + CLASS_WIDTH_G]
            shares = [0, *(sizes.area_percent if by_area else sizes.number_percent), 0]
            chart.add_scatter(x=classes, y=shares, name=literal(entry.name))
            visible += [g for g, share in zip(classes, shares, strict=True) if share >= _LEAST_VISIBLE_PERCENT]
    return chart.update_xaxes(range=(min(visible) - 1, max(visible) + 1) if visible else None)


def _particle_sizes(entries: list[Compared], by_area: bool) -> go.Figure:
    by_unit: dict[str, dict[str, np.ndarray]] = {}
    for entry in entries:
        fields = list(phase_numbers(current_store(), entry.result).fields.values())
        unit, scales = length_scales(fields)
        phases = [phase for field in fields for phase in field.phases if phase.name == entry.quantity]
        if (diameters := whole_particle_diameters(phases, scales)).size:
            by_unit.setdefault(unit, {})[entry.name] = diameters
    unit = "µm" if "µm" in by_unit else "px"
    shown = by_unit.get(unit, {})
    if left_out := [entry.name for entry in entries if entry.name not in shown]:
        show_warnings([f"Left out for want of a scale or of whole particles: {', '.join(left_out)}."])

    chart = new_chart(f"Diameter of each whole particle, {unit}", _share_title(by_area), CHART_HEIGHT_PX)
    if shown:
        pooled = np.concatenate(list(shown.values()))
        edges = np.geomspace(0.99 * pooled.min(), 1.01 * pooled.max(), _DIAMETER_CLASSES + 1)
        for name, diameters in shown.items():
            amounts, _ = np.histogram(diameters, edges, weights=diameters**2 if by_area else None)
            chart.add_scatter(x=np.sqrt(edges[1:] * edges[:-1]), y=100 * amounts / amounts.sum(), name=literal(name))
    return chart.update_xaxes(type="log", dtick="D2", minorloglabels="complete")


def _share_title(by_area: bool) -> str:
    return f"Share of the {'area' if by_area else 'number'}, %"
