"""Each way of counting, as it is drawn on the image with its working underneath."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from grainlib import colours
from grainlib.measure.circle import CircleCount
from grainlib.measure.field import FEWEST_GRAINS, FieldMeasurement
from grainlib.measure.grain_size import format_g, g_from_areas
from grainlib.measure.intercepts import CROSSING, END_ON_BOUNDARY, TRIPLE_POINT, InterceptCount
from grainlib.measure.methods import Method
from grainlib.measure.planimetric import Density
from grainlib.report.overlay import size_ramp
from grainlib.report.wording import MISSING, number, quantity
from grainlib.ui.rasters import OUTLINES
from grainlib.ui.viewer import Circle, Marks, Panel, Path, Shape, Text

SIZES = "sizes"
VIEWS = {
    Method.CIRCLE.value: "Jeffries circle",
    Method.WHOLE_FIELD.value: "Whole field",
    Method.HEYN.value: "Heyn lines",
    Method.HILLIARD.value: "Hilliard circle",
    Method.ABRAMS.value: "Abrams circles",
    SIZES: "Grains by size",
    Method.MANUAL.value: "Manual count",
}
LOWEST_TARGET, HIGHEST_TARGET = 5, 500

_TINT = 0.35
_COARSE_TO_FINE = size_ramp(7)[::-1]
_CIRCLE_LEGEND = {"Inside": colours.WHOLE, "Intercepted": colours.HALF}


@dataclass(frozen=True, eq=False)
class Drawing:
    panel: Panel
    legend: Mapping[str, str]
    palette: Sequence[str | None] = ()
    table: ArrayLike | None = None
    shapes: Sequence[Shape] = field(default_factory=list)


def draw(view: str, measured: FieldMeasurement, target_grains: int) -> Drawing:
    match view:
        case Method.CIRCLE:
            return _circle(measured, target_grains)
        case Method.WHOLE_FIELD:
            return _whole_field(measured)
        case Method.MANUAL:
            return _manual(measured)
        case Method.HEYN | Method.HILLIARD | Method.ABRAMS:
            return _intercepts(measured, getattr(measured, view))
    return _sizes(measured)


def _circle(measured: FieldMeasurement, target_grains: int) -> Drawing:
    sweep, grains = measured.sweep, measured.grains
    fitting = [measured.circle_for(target) for target in range(1, min(sweep.largest_target, HIGHEST_TARGET) + 1)]
    in_reach = np.less_equal(grains.nearest_px, fitting[-1].radius_px or 0) if fitting else np.zeros(len(grains), bool)
    circle = {
        "layer": OUTLINES,
        "colour": colours.TEST_FIGURE,
        "centre": (sweep.centre_column, sweep.centre_row),
        "ids": np.array(grains.id)[in_reach],
        "nearest_px": np.array(grains.nearest_px)[in_reach],
        "farthest_px": np.array(grains.farthest_px)[in_reach],
        "counts": [
            {"figures": list(_circle_figures(count).values()), "note": _too_few(count), "radius_px": count.radius_px}
            for count in fitting
        ],
        "target": target_grains,
        "lowest": LOWEST_TARGET,
        "highest": max(100, target_grains, len(fitting)),
    }
    too_many = f"No circle in this field holds that many whole grains. The largest holds {sweep.largest_target}."
    panel = _panel(_circle_figures(CircleCount(target_grains=None)), too_many, circle=circle)
    return Drawing(panel, _CIRCLE_LEGEND, _tints(_CIRCLE_LEGEND), table=[])


def _whole_field(measured: FieldMeasurement) -> Drawing:
    count, grains = measured.whole_field, measured.grains
    legend = {"Whole": colours.WHOLE, "Edge, ½": colours.HALF, "Corner, ¼": colours.QUARTER}
    roles = np.select([~np.array(grains.is_cut, bool), np.equal(grains.weight, 0.25)], [1, 3], 2)
    figures = {"Whole": f"{count.inside:,}", "Edge": f"{count.edge:,}", "Corner": f"{count.corner}"}
    figures |= {"Count": number(count.count, ",.2f"), **_density_figures(count)}
    return Drawing(_panel(figures, _too_few(count)), legend, _tints(legend), _by_id(measured, roles))


def _manual(measured: FieldMeasurement) -> Drawing:
    count = measured.manual or CircleCount(target_grains=None)
    return Drawing(_panel(_circle_figures(count), _too_few(count)), _CIRCLE_LEGEND)


def _intercepts(measured: FieldMeasurement, count: InterceptCount) -> Drawing:
    shapes: list[Shape] = [Path([(x0, y0), (x1, y1)], colours.TEST_FIGURE) for y0, x0, y1, x1 in count.lines]
    shapes += [Circle((column, row), radius, colours.TEST_FIGURE) for row, column, radius in count.circles]
    hits = np.reshape(count.hits, (-1, 3))
    crossings, triples, ends = (hits[hits[:, 2] == score, 1::-1] for score in (CROSSING, TRIPLE_POINT, END_ON_BOUNDARY))
    shapes += [Marks(crossings, colours.WHOLE), Marks(triples, colours.QUARTER, "triangle")]
    shapes += [Marks(ends, colours.HALF, "square")]
    legend = {"Crossing, 1": colours.WHOLE, "Triple point, 1½": colours.QUARTER, "End on a boundary, ½": colours.HALF}
    scale = measured.calibration
    figures = {
        "Crossings": f"{len(crossings):,}",
        "Triple points": f"{len(triples):,}",
        "Ends": f"{len(ends)}",
        "Score": f"{count.score:,.1f}",
        "Length": _with_unit(*((count.length_px * scale.um_per_px / 1000, "mm") if scale else (count.length_px, "px"))),
        "Mean intercept": _with_unit(count.mean_intercept_um, "µm"),
    }
    if count.lines:
        figures["Anisotropy index"] = number(measured.anisotropy.index if measured.anisotropy else None, ".2f")
    return Drawing(_panel(figures | {"G": format_g(count.g, 2)}), legend, shapes=shapes)


def _sizes(measured: FieldMeasurement) -> Drawing:
    grains, largest, scale = measured.grains, measured.largest_grain, measured.usable_calibration
    if largest is None or scale is None:
        return Drawing(_panel({}, "Grains are coloured by their own G, which takes a scale and measurable grains."), {})
    classes = np.rint(g_from_areas(np.array(grains.area_px) * scale.um_per_px**2)).astype(int)
    # The finest classes hold only slivers, so they share the last colour.
    steps = np.minimum(classes - classes.min(), len(_COARSE_TO_FINE) - 1)
    legend = {f"G {classes.min() + step}": _COARSE_TO_FINE[step] for step in range(steps.max())}
    legend[f"G {classes.min() + steps.max()} and finer"] = _COARSE_TO_FINE[steps.max()]
    duplex = measured.duplex
    figures = {
        "Largest grain (E930)": f"G {format_g(largest.g)}{' or coarser' * largest.is_cut}",
        "Outlier": "Yes: check it" if largest.is_outlier else "No",
        "Duplex (E1181)": f"Suspected: G {format_g(duplex.coarse_g)} and {format_g(duplex.fine_g)}"
        if duplex
        else "Not suspected",
        "G, whole field": format_g(measured.whole_field.g, 2),
    }
    at = largest.column, largest.row
    shapes: list[Shape] = [Marks([at], colours.TEST_FIGURE, "cross"), Text(at, "Largest", above_px=16)]
    return Drawing(_panel(figures), legend, _tints(legend, 0.6), _by_id(measured, steps + 1), shapes)


def _circle_figures(count: CircleCount) -> dict[str, str]:
    counted = {"Inside": number(count.inside, ","), "Intercepted": number(count.intercepted, ",")}
    return counted | _density_figures(count)


def _density_figures(count: Density) -> dict[str, str]:
    return {
        "Area": _with_unit(count.area_mm2, "mm²"),
        "Multiplier f": _with_unit(count.multiplier_per_mm2, "/mm²"),
        "Grains per area, Nᴀ": _with_unit(count.grains_per_mm2, "/mm²"),
        "G": format_g(count.g, 2),
    }


def _with_unit(value: float | None, unit: str) -> str:
    return MISSING if value is None else f"{quantity(value, 4)} {unit}"


def _too_few(count: Density) -> str:
    is_short = count.count is not None and count.count < FEWEST_GRAINS
    return f"Only {count.count:g} grains are counted; ASTM E112 asks for {FEWEST_GRAINS}." if is_short else ""


def _panel(figures: Mapping[str, str], note: str = "", **more: Any) -> Panel:
    count = {"figures": list(figures.values()), "note": note}
    return Panel("count.js", {"labels": list(figures), "count": count, **more})


def _tints(legend: Mapping[str, str], opacity: float = _TINT) -> list[str | None]:
    return [None, *(colours.translucent(colour, opacity) for colour in legend.values())]


def _by_id(measured: FieldMeasurement, palette_indices: NDArray[Any]) -> NDArray[np.uint8]:
    table = np.zeros(max(measured.grains.id, default=0) + 1, np.uint8)
    table[list(measured.grains.id)] = palette_indices
    return table
