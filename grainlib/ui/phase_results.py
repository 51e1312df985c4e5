"""A sample's phases on the page: the field, the fractions, and their charts."""

from collections.abc import Sequence

import numpy as np
import streamlit as st
from numpy.typing import ArrayLike, NDArray

from grainlib import colours
from grainlib.lab.numbers import FieldState, PhaseNumbers
from grainlib.lab.revisions import load_phase_map
from grainlib.measure.phases import PhaseFieldMeasurement, length_scales, whole_particle_diameters
from grainlib.measure.statistics import count_of
from grainlib.report.wording import describe_scale, number, quantity
from grainlib.store.records import Field, Result, Revision, Verdict
from grainlib.ui.charts import literal, new_chart, show_chart
from grainlib.ui.corrections import PhaseEditor
from grainlib.ui.problems import show_warnings
from grainlib.ui.rasters import picture_of
from grainlib.ui.session import current_store
from grainlib.ui.standing import show_badges
from grainlib.ui.text import escape
from grainlib.ui.viewer import Layer, Raster, show_viewer


def phase_layer(raster: Raster, names: Sequence[str], table: ArrayLike | None = None) -> Layer:
    """Colours class numbers, leaving the matrix bare. The number after the last class is what is excluded."""
    fills = [*map(colours.phase_colour, range(1, len(names))), colours.EXCLUDED]
    palette = [None, *(colours.translucent(colour, 0.5) for colour in fills)]
    return Layer("Phases", raster, palette, table, shortcut="o", legend=dict(zip(names[1:], fills, strict=False)))


def show_field(field: Field, revision: Revision, measured: PhaseFieldMeasurement | None, *, is_editable: bool) -> None:
    store, layers, editor = current_store(), [], None
    if measured and revision.phases:
        names = tuple(phase.name for phase in measured.phases)

        def load() -> NDArray[np.uint8]:
            phase_map = load_phase_map(store, revision)
            assert phase_map is not None
            if phase_map.excluded is None:
                return phase_map.classes
            return np.where(phase_map.excluded, np.uint8(len(names)), phase_map.classes)

        key = f"phases:{revision.phases.map_sha256}:{revision.exclusions}"
        layers = [phase_layer(Raster(key, field.shape, load), names)]
        editor = PhaseEditor(revision, names) if is_editable else None
    show_viewer(
        "phases",
        picture_of(field),
        um_per_px=revision.calibration.um_per_px if revision.calibration else None,
        layers=layers,
        tools=editor.tools if editor else (),
        on_event=editor.handle if editor else None,
        height_px=640,
    )


def show_sample(result: Result, numbers: PhaseNumbers) -> None:
    unit = numbers.sample.length_unit
    with st.container(key="sample_phases", gap="xsmall"):
        for phase in numbers.sample.phases[1:]:
            low, high = (number(bound, ".2f") for bound in (phase.percent_low, phase.percent_high))
            with st.container(horizontal=True, vertical_alignment="bottom"):
                st.metric(escape(f"Sample, {phase.name}"), f"{phase.area_percent.mean:.2f} %", width="content")
                if phase.percent_low is not None:
                    st.metric("95 % interval", f"{low} to {high}", width="content")
                    st.metric("%RA", number(phase.area_percent.relative_accuracy_percent, ".1f"), width="content")
            if phase.thickness:
                spread = f" ± {quantity(half)}" if (half := phase.thickness.half_interval) else ""
                st.caption(f"A layer {quantity(phase.thickness.mean)}{spread} {unit} thick")
            elif phase.median_diameter:
                facts = [
                    count_of(phase.particles, "particle"),
                    f"median diameter {quantity(phase.median_diameter)} {unit}",
                ]
                if phase.particles_per_mm2:
                    facts.append(f"{quantity(phase.particles_per_mm2.mean)} per mm²")
                st.caption(" · ".join(facts))
        facts = [f"Area fraction over {count_of(result.field_count, 'field')}", *result.models]
        st.caption(escape(" · ".join(facts)))
        show_badges(result)
        show_warnings(result.warnings)


def show_field_numbers(revision: Revision, measured: PhaseFieldMeasurement) -> None:
    with st.container(key="field_phases", gap="xsmall"):
        st.markdown("**This field**")
        for phase in measured.phases[1:]:
            edges = f"±{phase.edge_sensitivity_percent:.2f} for half a pixel at its edges"
            st.markdown(f"{escape(phase.name)} **{number(phase.area_percent, '.2f')} %** :gray[:small[{edges}]]")
        facts = [describe_scale(revision.calibration)]
        if revision.phases and revision.phases.edit_count:
            facts.append(count_of(revision.phases.edit_count, "correction"))
        st.caption(escape(" · ".join(facts)))
        show_warnings(measured.warnings)


def show_charts(numbers: PhaseNumbers, measured: PhaseFieldMeasurement | None) -> None:
    """Each field's fractions, the sample's particle sizes, and the layers of the field on show."""
    fields = [field for field in numbers.fields.values() if field.phases[0].area_percent is not None]
    unit, scales = length_scales(fields)
    fractions = new_chart("Field", "Area fraction (%)")
    sizes = new_chart(f"Diameter of whole particles ({unit})", "Particles")
    for index, summary in list(enumerate(numbers.sample.phases))[1:]:
        phases = [field.phases[index] for field in fields]
        style = {"name": literal(summary.name), "marker_color": colours.phase_colour(index), "showlegend": True}
        names = [literal(field.name) for field in fields]
        percents = [phase.area_percent for phase in phases]
        fractions.add_bar(x=list(range(1, len(fields) + 1)), y=percents, hovertext=names, **style)
        if not summary.thickness and (diameters := whole_particle_diameters(phases, scales)).size:
            counts, edges = np.histogram(np.log10(diameters), 24)
            sizes.add_scatter(
                x=10 ** ((edges[1:] + edges[:-1]) / 2), y=counts, line_shape="hvh", fill="tozeroy", **style
            )
    fractions.update_xaxes(dtick=max(1, len(fields) // 10))
    sizes.update_xaxes(type="log", dtick="D2", minorloglabels="complete")

    unit, (scale,) = length_scales([measured]) if measured else ("px", [1.0])
    profiles = new_chart(f"Position along this field ({unit})", f"Thickness ({unit})")
    for index, phase in enumerate(measured.phases if measured else ()):
        if layer := phase.layer:
            x, y = np.multiply([layer.position_px, layer.thickness_px], scale)
            profiles.add_scatter(x=x, y=y, name=literal(phase.name), line_color=colours.phase_colour(index))
    profiles.update_layout(showlegend=True, yaxis_rangemode="tozero")

    charts = [chart for chart in (fractions, sizes, profiles) if chart.data]
    for column, chart in zip(st.columns(max(1, len(charts))), charts, strict=False):
        with column:
            show_chart(chart)


def show_fields(states: Sequence[FieldState], numbers: PhaseNumbers | None) -> None:
    rows = []
    for field, revision in states:
        measured = numbers.fields.get(field.id) if numbers else None
        row: dict[str, object] = {"Field": field.name, "Status": status_of(revision) or "counted"}
        for phase in measured.phases[1:] if measured else ():
            row[f"{phase.name} (% of area)"] = phase.area_percent and round(phase.area_percent, 2)
            row[f"{phase.name} (particles)"] = len(phase.particles)
        rows.append(row | {"Warnings": " ".join(measured.warnings) if measured else ""})
    st.dataframe(rows, hide_index=True)


def first_phase_by_field(states: Sequence[FieldState], numbers: PhaseNumbers) -> dict[int, str]:
    """Its area fraction, or why the field has none."""
    percents = {
        field_id: number(phase.area_percent, ".2f", " %")
        for field_id, measured in numbers.fields.items()
        for phase in measured.phases[1:2]
    }
    return {field.id: status_of(revision) or percents.get(field.id, "left out") for field, revision in states}


def status_of(revision: Revision) -> str:
    return "rejected" if revision.verdict == Verdict.REJECTED else "" if revision.phases else "no phases yet"
