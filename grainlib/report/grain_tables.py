"""Grain measurements as tables and as the document `results.json`."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import repeat
from typing import Any

import numpy as np

from grainlib.measure.field import FieldMeasurement
from grainlib.measure.grain_size import g_from_areas
from grainlib.measure.intercepts import InterceptCount
from grainlib.measure.sample import SampleMeasurement
from grainlib.report.table import Cell, Table, significant

_GRAIN_HEADER = (
    "file",
    "grain_id",
    "centre_x_px",
    "centre_y_px",
    "area_px2",
    "area_um2",
    "circle_diameter_um",
    "size_astm_g",
    "aspect_ratio",
    "is_cut",
    "whole_field_weight_grains",
    "place_in_circle",
)


def grain_tables(fields: Sequence[FieldMeasurement], sample: SampleMeasurement) -> dict[str, Table]:
    """The sample, its fields, their grains and the size histogram."""
    classes = asdict(sample.histogram).values() if sample.histogram else ()
    return {
        "sample": Table.of([_sample_row(sample)]),
        "fields": Table.of(_field_row(field, g) for field, g in zip(fields, sample.field_g, strict=True)),
        "grains": Table(_GRAIN_HEADER, [row for field in fields for row in _grain_rows(field)]),
        "histogram": Table(
            ["class_middle_astm_g", "whole_grains", "number_percent", "area_percent"], list(zip(*classes, strict=True))
        ),
    }


def grain_document(fields: Sequence[FieldMeasurement], sample: SampleMeasurement) -> dict[str, Any]:
    return {
        "fields": [_field_entry(field, g is not None) for field, g in zip(fields, sample.field_g, strict=True)],
        "sample": asdict(sample) | {"fields_used": sample.fields_used},
    }


def _field_entry(field: FieldMeasurement, is_in_sample: bool) -> dict[str, Any]:
    def intercepts(count: InterceptCount) -> dict[str, float | None]:
        return {name: getattr(count, name) for name in ("score", "length_px", "mean_intercept_um", "g")}

    return {
        "file": field.name,
        "width": field.shape[1],
        "height": field.shape[0],
        "um_per_px": field.calibration.um_per_px if field.calibration else None,
        "scale_source": field.calibration.source if field.calibration else None,
        "in_sample": is_in_sample,
        "flagged": bool(field.flags),
        "warnings": field.warnings,
        "whole_field": asdict(field.whole_field) | {"g_range": field.g_range},
        "circle": asdict(field.circle)
        | {
            "centre_row": field.sweep.centre_row,
            "centre_column": field.sweep.centre_column,
            "multiplier_per_mm2": field.circle.multiplier_per_mm2,
        },
        "heyn": intercepts(field.heyn),
        "hilliard": intercepts(field.hilliard),
        "abrams": intercepts(field.abrams),
        "excluded_fraction": field.excluded_fraction,
        "second_phase_fraction": field.second_phase_fraction,
        "unassigned_fraction": field.unassigned_fraction,
        "anisotropy": field.anisotropy and asdict(field.anisotropy),
        "largest_grain": field.largest_grain and asdict(field.largest_grain),
        "duplex": field.duplex and asdict(field.duplex),
    }


def _sample_row(sample: SampleMeasurement) -> dict[str, Cell]:
    estimate, planimetric = sample.estimate, sample.method.is_planimetric
    quantity = "grains_per_mm2" if planimetric else "intercept_um"
    return {
        "method": sample.method.label,
        "size_astm_g": sample.g,
        "interval_95_low_astm_g": sample.g_low,
        "interval_95_high_astm_g": sample.g_high,
        "relative_accuracy_percent": sample.relative_accuracy_percent,
        "used_fields": sample.fields_used,
        "more_needed_fields": sample.more_fields_needed,
        f"counted_{sample.method.counts}s": sample.counted,
        f"mean_{quantity}": estimate.mean if estimate else None,
        f"standard_deviation_{quantity}": estimate.standard_deviation if estimate else None,
        f"half_interval_95_{quantity}": estimate.half_interval if estimate else None,
        "iso_643_index": sample.iso_index,
        "matrix_percent": sample.matrix_fraction and 100 * sample.matrix_fraction,
        "uncorrected_astm_g": sample.g_uncorrected,
        "warnings": " ".join(sample.warnings),
    }


def _field_row(field: FieldMeasurement, g_in_sample: float | None) -> dict[str, Cell]:
    whole, circle, (doubt_low, doubt_high) = field.whole_field, field.circle, field.g_range or (None, None)
    row: dict[str, Cell] = {
        "file": field.name,
        "scale_um_per_px": field.calibration.um_per_px if field.calibration else None,
        "scale_source": field.calibration.source.value if field.calibration else None,
        "is_in_sample": g_in_sample is not None,
        "whole_field_astm_g": whole.g,
        "whole_field_inside_grains": whole.inside,
        "whole_field_edge_grains": whole.edge,
        "whole_field_corner_grains": whole.corner,
        "whole_field_count_grains": whole.count,
        "whole_field_area_mm2": whole.area_mm2,
        "whole_field_grains_per_mm2": whole.grains_per_mm2,
        "whole_field_uncorrected_astm_g": whole.g_uncorrected,
        "model_doubt_low_astm_g": doubt_low,
        "model_doubt_high_astm_g": doubt_high,
        "circle_astm_g": circle.g,
        "circle_target_grains": circle.target_grains,
        "circle_radius_px": circle.radius_px,
        "circle_inside_grains": circle.inside,
        "circle_intercepted_grains": circle.intercepted,
        "circle_area_mm2": circle.area_mm2,
        "circle_multiplier_per_mm2": circle.multiplier_per_mm2,
        "circle_grains_per_mm2": circle.grains_per_mm2,
    }
    for name, count in (("heyn", field.heyn), ("hilliard", field.hilliard), ("abrams", field.abrams)):
        row[f"{name}_astm_g"] = count.g
        row[f"{name}_score_intersections"] = count.score
        row[f"{name}_mean_intercept_um"] = count.mean_intercept_um
    if field.manual:
        row["manual_astm_g"] = field.manual.g
        row["manual_radius_px"] = field.manual.radius_px
        row["manual_inside_grains"] = field.manual.inside
        row["manual_intercepted_grains"] = field.manual.intercepted
    return row | {
        "anisotropy_ratio": field.anisotropy.index if field.anisotropy else None,
        "largest_grain_astm_g": field.largest_grain.g if field.largest_grain else None,
        "is_duplex_suspected": field.duplex is not None,
        "second_phase_percent": 100 * field.second_phase_fraction,
        "unassigned_percent": 100 * field.unassigned_fraction,
        "excluded_percent": 100 * field.excluded_fraction,
        "warnings": " ".join(field.warnings),
    }


def _grain_rows(field: FieldMeasurement) -> list[tuple[Cell, ...]]:
    grains, radius = field.grains, field.circle.radius_px
    sizes: list[Any] = [repeat(None)] * 3
    if calibration := field.usable_calibration:
        areas = np.array(grains.area_px) * calibration.um_per_px**2
        sizes = [significant(areas), significant(np.sqrt(4 * areas / np.pi)), g_from_areas(areas).round(3).tolist()]
    places = [
        None
        if radius is None
        else "inside"
        if farthest <= radius
        else "intercepted"
        if nearest <= radius
        else "outside"
        for nearest, farthest in zip(grains.nearest_px, grains.farthest_px, strict=True)
    ]
    columns = grains.id, grains.column, grains.row, grains.area_px, *sizes, grains.aspect_ratio, grains.is_cut
    return list(zip(repeat(field.name), *columns, grains.weight, places))
