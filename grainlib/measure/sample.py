"""A sample's grain size, from its fields."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from grainlib.measure.distribution import SizeHistogram, size_histogram, whole_grain_areas_um2
from grainlib.measure.field import FEWEST_GRAINS, FieldMeasurement
from grainlib.measure.grain_size import g_from_density, g_from_intercept, iso_index
from grainlib.measure.intercepts import InterceptCount
from grainlib.measure.methods import Method
from grainlib.measure.planimetric import Density
from grainlib.measure.statistics import Estimate, count_of, estimate_mean, first_few, sampling_warnings

FEWEST_FIELDS = 5
_FEWEST_INTERSECTIONS = {Method.HEYN: 50, Method.HILLIARD: 35, Method.ABRAMS: 40}


@dataclass(frozen=True, kw_only=True)
class SampleMeasurement:
    """What cannot be had is None, and a warning says why."""

    method: Method
    g: float | None = None
    g_low: float | None = None
    """The coarse end of the 95 % interval. An end is None too when the scatter leaves it open."""
    g_high: float | None = None
    relative_accuracy_percent: float | None = None
    more_fields_needed: int | None = None
    """For a relative accuracy of 10 %."""
    iso_index: float | None = None
    estimate: Estimate | None = None
    """Of grains per mm² for a planimetric method, and of the mean intercept in µm for the others."""
    field_g: tuple[float | None, ...] = ()
    """For each field given, the G that it brought to the mean; None if it was left out."""
    counted: float = 0
    """Grains or intersections, over all the fields used."""
    matrix_fraction: float | None = None
    g_uncorrected: float | None = None
    """With second phase and pores left in the test area or length."""
    histogram: SizeHistogram | None = None
    warnings: tuple[str, ...] = ()

    @property
    def fields_used(self) -> int:
        return sum(g is not None for g in self.field_g)


def g_of(value: float, method: Method) -> float:
    """G from the quantity that the method averages."""
    return g_from_density(value) if method.is_planimetric else g_from_intercept(value)


def combine_values(values: Sequence[float], method: Method) -> SampleMeasurement:
    """Average per-field values of the method's own quantity, and only then convert to G."""
    estimate = estimate_mean(values)
    ends: list[float | None] = [None, None]
    if estimate.half_interval is not None:
        limits = estimate.mean - estimate.half_interval, estimate.mean + estimate.half_interval
        ends = [g_of(limit, method) if limit > 0 else None for limit in limits]
    g_low, g_high = ends if method.is_planimetric else reversed(ends)
    warnings = sampling_warnings(estimate)
    if ends[0] is None and ends[1] is not None:
        warnings.append("The fields differ so much that one end of the interval is open.")
    if len(values) < FEWEST_FIELDS:
        warnings.append(f"G rests on {count_of(len(values), 'field')}; ASTM E112 asks for {FEWEST_FIELDS} or more.")
    g = g_of(estimate.mean, method)
    return SampleMeasurement(
        method=method,
        g=g,
        g_low=g_low,
        g_high=g_high,
        relative_accuracy_percent=estimate.relative_accuracy_percent,
        more_fields_needed=estimate.more_fields_needed,
        iso_index=iso_index(g),
        estimate=estimate,
        field_g=tuple(g_of(value, method) for value in values),
        warnings=tuple(warnings),
    )


def g_over_planes(plane_g: Sequence[float]) -> float:
    """The G of elongated grains, from that of each principal plane or direction.

    The standard takes the geometric mean of N_A or of the intercepts here, and only here: that is the mean of G.
    """
    return statistics.fmean(plane_g)


def measure_sample(
    fields: Sequence[FieldMeasurement], method: Method = Method.WHOLE_FIELD, target_grains: int | None = None
) -> SampleMeasurement:
    """Combine fields, leaving out those that are flagged and not accepted.

    In a planimetric method, a manual count stands in for a flagged field. `target_grains` sets the circle's
    target in every field; by default each keeps the one that it was measured with.
    """
    method = Method(method)
    counts = [field_count(field, method, target_grains) for field in fields]
    is_used = [
        count is not None and count.g is not None and (count is field.manual or not field.is_left_out)
        for field, count in zip(fields, counts, strict=True)
    ]
    used = [(field, count) for field, count, use in zip(fields, counts, is_used, strict=True) if use and count]
    left_out = _left_out_warnings([field for field, use in zip(fields, is_used, strict=True) if not use], method)
    if not used:
        warnings = ("No field can be counted, so the sample has no G.", *left_out)
        return SampleMeasurement(method=method, field_g=(None,) * len(fields), warnings=warnings)

    values = [_value(count) for _, count in used]
    matrix = [_matrix_fraction(field, count) for field, count in used]
    uncorrected = [v * share if method.is_planimetric else v / share for v, share in zip(values, matrix, strict=True)]
    sample = combine_values(values, method)
    return replace(
        sample,
        field_g=tuple(count.g if use and count else None for count, use in zip(counts, is_used, strict=True)),
        counted=sum(counted_in(count) for _, count in used),
        matrix_fraction=statistics.fmean(matrix),
        g_uncorrected=g_of(statistics.fmean(uncorrected), method),
        histogram=size_histogram(
            whole_grain_areas_um2(field.grains, field.calibration)
            for field, _ in used
            if field.calibration and not field.is_left_out
        ),
        warnings=(*left_out, *sample.warnings, *_field_warnings(used, method)),
    )


def field_count(
    field: FieldMeasurement, method: Method, target_grains: int | None = None
) -> Density | InterceptCount | None:
    """The count that stands for a field under a method."""
    if method is Method.MANUAL or (method.is_planimetric and field.is_left_out and field.manual):
        return field.manual
    if method is Method.CIRCLE and target_grains is not None:
        return field.circle_for(target_grains)
    count: Density | InterceptCount = getattr(field, method.value)
    return count


def counted_in(count: Density | InterceptCount) -> float:
    """Grains or intersections."""
    return count.score if isinstance(count, InterceptCount) else count.count or 0


def _value(count: Density | InterceptCount) -> float:
    value = count.mean_intercept_um if isinstance(count, InterceptCount) else count.grains_per_mm2
    assert value is not None
    return value


def _matrix_fraction(field: FieldMeasurement, count: Density | InterceptCount) -> float:
    return (count if isinstance(count, Density) else field.whole_field).matrix_fraction or 1.0


def _left_out_warnings(fields: list[FieldMeasurement], method: Method) -> list[str]:
    by_reason: dict[str, list[FieldMeasurement]] = {}
    for field in fields:
        if field.calibration is None:
            reason = "for want of a scale"
        elif method is Method.MANUAL:
            reason = "for want of a manual count"
        elif field.is_left_out:
            reason = "as flagged, until accepted"
        elif method is Method.CIRCLE:
            reason = "as no circle there holds the target"
        else:
            reason = "as nothing could be counted"
        by_reason.setdefault(reason, []).append(field)
    return [f"Left out {reason}: {_names(group)}." for reason, group in by_reason.items()]


def _field_warnings(used: list[tuple[FieldMeasurement, Density | InterceptCount]], method: Method) -> list[str]:
    fewest = _FEWEST_INTERSECTIONS.get(method, FEWEST_GRAINS)
    groups = {
        f"Under {fewest} {method.counts}s counted in": [field for field, count in used if counted_in(count) < fewest],
        "Counted by hand in place of the model": [
            field for field, count in used if count is field.manual and method is not Method.MANUAL
        ],
        "Flagged, but accepted by a person": [field for field, _ in used if field.flags and field.accepted],
        "Duplex suspected (ASTM E1181) in": [field for field, _ in used if field.duplex and not field.is_left_out],
    }
    return [f"{finding}: {_names(group)}." for finding, group in groups.items() if group]


def _names(fields: list[FieldMeasurement]) -> str:
    names = [field.name for field in fields]
    return first_few(names) if all(names) else count_of(len(fields), "field")
