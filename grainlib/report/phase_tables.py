"""Phase measurements as tables and as the document `results.json`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import repeat
from typing import Any

import numpy as np

from grainlib.measure.phases import Phase, PhaseFieldMeasurement, PhaseSampleMeasurement, PhaseSummary
from grainlib.report.table import Cell, Table, significant

_PARTICLE_HEADER = (
    "file",
    "phase",
    "centre_x_px",
    "centre_y_px",
    "area_px2",
    "circle_diameter_px",
    "area_um2",
    "circle_diameter_um",
    "is_cut",
)
_THICKNESS_HEADER = ("file", "phase", "position_px", "thickness_px", "position_um", "thickness_um")


def phase_tables(fields: Sequence[PhaseFieldMeasurement], sample: PhaseSampleMeasurement) -> dict[str, Table]:
    """The sample, its fields, their particles and, where there are layers, their thickness."""
    unit = sample.length_unit.replace("µ", "u")
    pairs = [(field, phase) for field in fields for phase in field.phases]
    tables = {
        "sample": Table.of(_sample_row(phase, unit) for phase in sample.phases),
        "fields": Table.of(
            _scale_cells(field) | _phase_cells(field, phase) | {"warnings": " ".join(field.warnings)}
            for field, phase in pairs
        ),
        "particles": Table(_PARTICLE_HEADER, [row for pair in pairs for row in _particle_rows(*pair)]),
    }
    if profile := [row for pair in pairs for row in _thickness_rows(*pair)]:
        tables["thickness"] = Table(_THICKNESS_HEADER, profile)
    return tables


def phase_document(fields: Sequence[PhaseFieldMeasurement], sample: PhaseSampleMeasurement) -> dict[str, Any]:
    return {
        "fields": [
            {
                "file": field.name,
                "um_per_px": field.calibration.um_per_px if field.calibration else None,
                "scale_source": field.calibration.source if field.calibration else None,
                "excluded_fraction": field.excluded_fraction,
                "warnings": field.warnings,
                "phases": [_phase_cells(field, phase) for phase in field.phases],
            }
            for field in fields
        ],
        "sample": asdict(sample),
    }


def _sample_row(phase: PhaseSummary, unit: str) -> dict[str, Cell]:
    percent = phase.area_percent
    return {
        "phase": phase.name,
        "area_percent": percent.mean,
        "interval_95_low_percent": phase.percent_low,
        "interval_95_high_percent": phase.percent_high,
        "standard_deviation_percent": percent.standard_deviation,
        "relative_accuracy_percent": percent.relative_accuracy_percent,
        "used_fields": len(percent.values),
        "more_needed_fields": percent.more_fields_needed,
        "found_particles": phase.particles,
        "particles_per_mm2": phase.particles_per_mm2.mean if phase.particles_per_mm2 else None,
        f"mean_diameter_{unit}": phase.mean_diameter,
        f"median_diameter_{unit}": phase.median_diameter,
        f"mean_thickness_{unit}": phase.thickness.mean if phase.thickness else None,
        f"half_interval_95_thickness_{unit}": phase.thickness.half_interval if phase.thickness else None,
    }


def _scale_cells(field: PhaseFieldMeasurement) -> dict[str, Cell]:
    return {
        "file": field.name,
        "scale_um_per_px": field.calibration.um_per_px if field.calibration else None,
        "scale_source": field.calibration.source.value if field.calibration else None,
        "excluded_percent": 100 * field.excluded_fraction,
    }


def _phase_cells(field: PhaseFieldMeasurement, phase: Phase) -> dict[str, Cell]:
    layer, calibration = phase.layer, field.calibration
    return {
        "phase": phase.name,
        "area_percent": phase.area_percent,
        "half_pixel_at_edges_percent": phase.edge_sensitivity_percent,
        "found_particles": len(phase.particles),
        "particles_per_mm2": phase.particles_per_mm2,
        "mean_thickness_px": layer.mean_px if layer else None,
        "mean_thickness_um": layer.mean_px * calibration.um_per_px if layer and calibration else None,
    }


def _particle_rows(field: PhaseFieldMeasurement, phase: Phase) -> Iterator[tuple[Cell, ...]]:
    particles, diameters = phase.particles, phase.particles.diameters_px(whole_only=False)
    in_um: list[Any] = [repeat(None)] * 2
    if field.calibration:
        scale = field.calibration.um_per_px
        in_um = [significant(np.array(particles.area_px) * scale**2), significant(diameters * scale)]
    in_px = particles.column, particles.row, particles.area_px, significant(diameters)
    return zip(repeat(field.name), repeat(phase.name), *in_px, *in_um, particles.is_cut)


def _thickness_rows(field: PhaseFieldMeasurement, phase: Phase) -> Iterator[tuple[Cell, ...]]:
    in_px = (phase.layer.position_px, phase.layer.thickness_px) if phase.layer else ((), ())
    scale = field.calibration.um_per_px if field.calibration else None
    in_um = [significant(np.multiply(column, scale)) if scale else repeat(None) for column in in_px]
    return zip(repeat(field.name), repeat(phase.name), *in_px, *in_um)
