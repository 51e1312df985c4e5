"""The grain size report."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from grainlib import colours
from grainlib.images.micrograph import Micrograph
from grainlib.measure.circle import CircleCount
from grainlib.measure.distribution import CLASS_WIDTH_G
from grainlib.measure.field import FieldMeasurement
from grainlib.measure.grain_size import UM_PER_MM, format_g
from grainlib.measure.intercepts import InterceptCount
from grainlib.measure.methods import Method
from grainlib.measure.planimetric import WholeFieldCount
from grainlib.measure.sample import SampleMeasurement, field_count
from grainlib.report.overlay import Picture, grain_overlay
from grainlib.report.particulars import Particulars
from grainlib.report.pdf import OVERLAY_SIDE_PX, Report
from grainlib.report.plots import bar_plot
from grainlib.report.wording import MISSING, g_interval, number, quantity
from grainlib.segment.grain_map import GrainMap

_PROCEDURES = {
    Method.WHOLE_FIELD: "A whole grain counts 1, one on the edge 1/2, and one on a corner 1/4.",
    Method.CIRCLE: "In the smallest circle that holds the target: a grain inside counts 1, an intercepted one 1/2.",
    Method.HEYN: "On five lines in each of four directions.",
    Method.HILLIARD: "On one circle.",
    Method.ABRAMS: "On three concentric circles with radii as 3:2:1.",
    Method.MANUAL: "Clicked in a test circle: a grain inside counts 1, an intercepted one 1/2.",
}
_OF_THE_CIRCLE = ("No circle in this field", "The circle counts only")
_CIRCLE_KEY = {"Inside": colours.WHOLE, "Intercepted": colours.HALF}
_INTERCEPT_KEY = {
    "Crossing or tangent, 1": colours.WHOLE,
    "Triple point, 1.5": colours.QUARTER,
    "End, 0.5": colours.HALF,
}
_KEYS = {
    Method.WHOLE_FIELD: {"Cut by the edge": colours.HALF, "On a corner": colours.QUARTER},
    Method.CIRCLE: _CIRCLE_KEY,
    Method.MANUAL: _CIRCLE_KEY,
}
_CLASS_KEY = {
    "Second phase or pore": colours.SECOND_PHASE,
    "Unassigned": colours.UNASSIGNED,
    "Excluded": colours.EXCLUDED,
}


def grain_report(
    fields: Sequence[FieldMeasurement],
    sample: SampleMeasurement,
    particulars: Particulars,
    images: Iterable[tuple[Micrograph, GrainMap]] = (),
) -> Report:
    """`images` are those of `fields`, in the same order, for the overlays."""
    report = Report("Grain size report", particulars)
    report.identity()
    report.answer(
        [
            ("ASTM grain size number, G", "no G" if sample.g is None else format_g(sample.g)),
            ("95 % interval", g_interval(sample)),
            ("Relative accuracy", number(sample.relative_accuracy_percent, ".1f", " %")),
            ("Fields", str(sample.fields_used)),
            (f"{sample.method.counts.capitalize()}s", f"{sample.counted:,.0f}"),
        ]
    )
    if sample.g is not None:
        report.conformity({"G": (sample.g_low, sample.g_high)})
    report.warnings(sample.warnings, fields if sample.method is Method.CIRCLE else list(map(_without_circle, fields)))
    report.method([*_method_facts(sample), *_checks_by_hand(fields, sample.method)], fields)

    report.heading("Fields")
    report.table([_field_row(field, sample.method, g) for field, g in zip(fields, sample.field_g, strict=True)])
    if (sizes := sample.histogram) and sizes.g:
        shares = {"By area": sizes.area_percent, "By number": sizes.number_percent}
        title, x_title = "Sizes of whole grains, %", "ASTM G of each grain, coarse to fine"
        report.charts([bar_plot(title, x_title, sizes.g, CLASS_WIDTH_G, shares)])
    key = {"Grain boundary": colours.OUTLINE, **_KEYS.get(sample.method, _INTERCEPT_KEY), **_CLASS_KEY}
    report.pictures("What was counted", _overlays(fields, sample, images), key)
    report.trail()
    return report


def _without_circle(field: FieldMeasurement) -> FieldMeasurement:
    """For a report by another method, in which the circle plays no part."""
    return replace(field, warnings=tuple(each for each in field.warnings if not each.startswith(_OF_THE_CIRCLE)))


def _method_facts(sample: SampleMeasurement) -> list[tuple[str, str]]:
    method, estimate = sample.method, sample.estimate
    count = f"{'planimetric' if method.is_planimetric else 'intercept'} count and G after ASTM E112"
    facts = [
        (
            "Standard",
            f"Manual {count}" if method is Method.MANUAL else f"Automatic image analysis after ASTM E1382; {count}",
        ),
        ("Count", f"{method.label}. {_PROCEDURES[method]}"),
    ]
    if estimate:
        name, unit = ("Grains per area", "per mm²") if method.is_planimetric else ("Mean intercept", "µm")
        deviation, half_interval = quantity(estimate.standard_deviation), quantity(estimate.half_interval)
        spread = f", standard deviation {deviation}, 95 % interval ± {half_interval}"
        facts += [
            (name, f"{quantity(estimate.mean, 4)} {unit}{spread if len(estimate.values) > 1 else ''}"),
            *([("Mean grain", _mean_grain(estimate.mean))] if method.is_planimetric and estimate.mean else []),
            ("Interval", "From the scatter between fields. It does not cover errors of segmentation or calibration."),
            ("ISO 643 index", number(sample.iso_index)),
        ]
    if sample.matrix_fraction is not None and sample.matrix_fraction < 0.9995:
        correction = f"G is the matrix's; without that correction it would be {format_g(sample.g_uncorrected)}."
        facts.append(("Matrix", f"{100 * sample.matrix_fraction:.1f} % of the area. {correction}"))
    return facts


def _mean_grain(grains_per_mm2: float) -> str:
    area_um2 = UM_PER_MM**2 / grains_per_mm2
    return f"Area {quantity(area_um2)} µm²; diameter {quantity(area_um2**0.5)} µm, as the square root of that area"


def _checks_by_hand(fields: Sequence[FieldMeasurement], method: Method) -> Iterator[tuple[str, str]]:
    """The manual counts that are no part of the result, each beside the count that is."""
    for field in fields:
        count = field_count(field, method)
        if count and (manual := field.manual) and manual is not count and manual.g is not None:
            by_hand = f"G {format_g(manual.g, 2)} from {manual.count:g} grains in a circle"
            yield "Check by hand", f"{field.name}: {by_hand}, against {format_g(count.g, 2)} automatically"


def _field_row(field: FieldMeasurement, method: Method, g_in_sample: float | None) -> dict[str, str]:
    count = field_count(field, method)
    if isinstance(count, InterceptCount):
        length_mm = count.length_px * field.calibration.um_per_px / UM_PER_MM if field.calibration else None
        working = {
            "Intersections": f"{count.score:,.1f}",
            "Length,\nmm": quantity(length_mm),
            "Mean\nintercept, µm": quantity(count.mean_intercept_um),
        }
    else:
        inside = cut = None
        if isinstance(count, WholeFieldCount):
            inside, cut = count.inside, count.edge + count.corner
        elif isinstance(count, CircleCount):
            inside, cut = count.inside, count.intercepted
        working = {
            "Whole\ngrains": number(inside, ","),
            "Cut\ngrains": number(cut, ","),
            "Count": number(count.count if count else None, ",.1f"),
            "Area,\nmm²": quantity(count.area_mm2 if count else None),
            "Grains\nper mm²": quantity(count.grains_per_mm2 if count else None),
        }
    is_sized = not field.is_refused
    return {
        "Field": field.name,
        **working,
        "Second\nphase, %": f"{100 * field.second_phase_fraction:.1f}",
        "Anisotropy\nindex": number(field.anisotropy.index if field.anisotropy else None, ".2f")
        if is_sized
        else MISSING,
        "Largest\ngrain, G": format_g(field.largest_grain.g if field.largest_grain else None),
        "G": "left out" if g_in_sample is None else format_g(g_in_sample, 2),
    }


def _overlays(
    fields: Sequence[FieldMeasurement], sample: SampleMeasurement, images: Iterable[tuple[Micrograph, GrainMap]]
) -> Iterator[tuple[str, Picture]]:
    for field, g, (micrograph, grain_map) in zip(fields, sample.field_g, images, strict=False):
        caption = f"{field.name} · " + ("left out" if g is None else f"G {format_g(g, 2)}")
        yield caption, grain_overlay(micrograph, grain_map, field, sample.method, OVERLAY_SIDE_PX)
