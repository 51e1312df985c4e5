"""The phase fraction report."""

from collections.abc import Iterable, Sequence

import numpy as np

from grainlib import colours
from grainlib.images.micrograph import Micrograph
from grainlib.measure.phases import (
    PhaseFieldMeasurement,
    PhaseSampleMeasurement,
    PhaseSummary,
    length_scales,
    whole_particle_diameters,
)
from grainlib.report.overlay import phase_overlay
from grainlib.report.particulars import Particulars
from grainlib.report.pdf import OVERLAY_SIDE_PX, Report
from grainlib.report.plots import Plot, bar_plot, line_plot
from grainlib.report.wording import interval, number, quantity
from grainlib.segment.phase_map import PhaseMap

_METHOD = (
    ("Standard", "Area fraction by automatic image analysis after ASTM E1245"),
    ("Fraction", "Each phase's share of the pixels that are not excluded, averaged over fields."),
    ("Interval", "From the scatter between fields. It does not cover errors of segmentation or calibration."),
    ("Particles", "Sized by the circle of equal area. Those that the edge cuts count 1/2 and are not sized."),
)
_SIZE_CLASSES = 20
_MOST_PROFILES = 4


def phase_report(
    fields: Sequence[PhaseFieldMeasurement],
    sample: PhaseSampleMeasurement,
    particulars: Particulars,
    images: Iterable[tuple[Micrograph, PhaseMap]] = (),
) -> Report:
    """`images` are those of `fields`, in the same order, for the overlays."""
    report, phases = Report("Phase fraction report", particulars), sample.phases[1:]
    report.identity()
    for phase in phases:
        report.answer(
            [
                (f"{phase.name}, area", f"{phase.area_percent.mean:{_decimals(phase)}} %"),
                ("95 % interval, %", interval(phase.percent_low, phase.percent_high, _decimals(phase))),
                ("Relative accuracy", number(phase.area_percent.relative_accuracy_percent, ".1f", " %")),
                ("Fields", str(len(phase.area_percent.values))),
            ]
        )
    report.conformity({phase.name: (phase.percent_low, phase.percent_high) for phase in sample.phases}, " %")
    report.warnings(sample.warnings, fields)
    report.method(_METHOD, fields)

    if phases:
        measured = [field for field in fields if field.phases[0].area_percent is not None]
        report.heading("Phases")
        report.table(_phase_rows(phases, sample.length_unit))
        report.charts([plot for index in range(1, len(sample.phases)) if (plot := _plot(measured, sample, index))])
        report.heading("Fields")
        report.table([_field_row(field) for field in measured])
    key = {phase.name: colours.phase_colour(index) for index, phase in enumerate(phases, 1)}
    overlays = (
        (field.name, phase_overlay(*image, OVERLAY_SIDE_PX)) for field, image in zip(fields, images, strict=False)
    )
    report.pictures("What was measured", overlays, {**key, "Excluded": colours.EXCLUDED})
    report.trail()
    return report


def _decimals(phase: PhaseSummary) -> str:
    """Porosity is often a few tenths of a percent."""
    return ".1f" if phase.area_percent.mean >= 2 else ".2f"


def _phase_rows(phases: Sequence[PhaseSummary], unit: str) -> list[dict[str, str]]:
    rows = []
    for phase in phases:
        row = {
            "Phase": phase.name,
            "Area, %": f"{phase.area_percent.mean:.2f}",
            "Standard\ndeviation, %": number(phase.area_percent.standard_deviation, ".2f"),
            "Particles": f"{phase.particles:,}",
            "Particles\nper mm²": quantity(phase.particles_per_mm2.mean if phase.particles_per_mm2 else None),
            f"Mean\ndiameter, {unit}": quantity(phase.mean_diameter),
            f"Median\ndiameter, {unit}": quantity(phase.median_diameter),
        }
        if any(each.thickness for each in phases):
            layer = phase.thickness
            spread = f" ± {quantity(layer.half_interval, 2)}" if layer and layer.half_interval is not None else ""
            row[f"Layer thickness, {unit},\nwith 95 % interval"] = quantity(layer.mean if layer else None) + spread
        rows.append(row)
    return rows


def _field_row(field: PhaseFieldMeasurement) -> dict[str, str]:
    fractions = {
        f"{phase.name},\narea %": f"{phase.area_percent:.2f} (± {phase.edge_sensitivity_percent:.2f})"
        for phase in field.phases[1:]
    }
    return {
        "Field (± is half a pixel at the edges)": field.name,
        **fractions,
        "Excluded,\n%": f"{100 * field.excluded_fraction:.1f}",
    }


def _plot(fields: Sequence[PhaseFieldMeasurement], sample: PhaseSampleMeasurement, index: int) -> Plot | None:
    """A layer's thickness along the first few fields, or else the particles' sizes."""
    summary, (unit, scales) = sample.phases[index], length_scales(fields)
    if summary.thickness:
        profiles = [
            (field.name, np.multiply(layer.position_px, scale), np.multiply(layer.thickness_px, scale))
            for field, scale in zip(fields, scales, strict=True)
            if (layer := field.phases[index].layer)
        ]
        return line_plot(f"{summary.name}: thickness, {unit}", f"Position, {unit}", profiles[:_MOST_PROFILES])
    diameters = whole_particle_diameters([field.phases[index] for field in fields], scales)
    if not diameters.size:
        return None
    counts, edges = np.histogram(diameters, _SIZE_CLASSES, (0, diameters.max()))
    shares = {summary.name: (100 * counts / counts.sum()).tolist()}
    middles = (edges[:-1] + edges[1] / 2).tolist()
    return bar_plot(f"{summary.name}: whole particles, %", f"Diameter, {unit}", middles, float(edges[1]), shares)
