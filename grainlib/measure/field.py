"""Everything that is measured on one field of grains."""

import math
from dataclasses import dataclass, replace

from grainlib.errors import GrainlibError
from grainlib.images.box import Box
from grainlib.images.calibration import Calibration
from grainlib.measure.circle import (
    CircleCount,
    CircleSweep,
    count_fixed_circle,
    place_circle,
    room_px,
    sweep_circle,
)
from grainlib.measure.distribution import Duplex, LargestGrain, find_duplex, find_largest
from grainlib.measure.grain_size import format_g
from grainlib.measure.grains import GrainTable, tabulate_grains
from grainlib.measure.intercepts import Anisotropy, InterceptCount, count_abrams, count_heyn, count_hilliard
from grainlib.measure.layout import Layout
from grainlib.measure.manual import Clicks, count_clicks
from grainlib.measure.methods import DEFAULT_TARGET_GRAINS
from grainlib.measure.planimetric import Shares, WholeFieldCount, count_whole_field, grain_shares
from grainlib.segment.grain_map import GrainMap, PixelClass

FEWEST_GRAINS = 50
MOST_UNASSIGNED_FRACTION = 0.10
SMALLEST_MEAN_DIAMETER_PX = 8
_ELONGATED_INDEX = 1.6
_NOTABLE_SECOND_PHASE_FRACTION = 0.02
_NOTABLE_PARTED_SHARE = 0.05
_DOMINANT_GRAIN_SHARE = 0.25
_WIDEST_G_RANGE = 1.0


@dataclass(frozen=True, kw_only=True)
class FieldMeasurement:
    """Plain values only, so that it can be stored as JSON and read back equal."""

    name: str
    shape: tuple[int, int]
    calibration: Calibration | None
    box: Box
    """The rectangle around what is not excluded."""
    excluded_fraction: float
    """Of the image."""
    second_phase_fraction: float
    """Of what is not excluded; and so is `unassigned_fraction`."""
    unassigned_fraction: float

    whole_field: WholeFieldCount
    g_range: tuple[float, float] | None
    """Where the whole field's G may lie, given the model's doubts. None from a model that has none."""
    doubt_count: int | None = None
    """The model's doubtful places. None from a model that gives no picture of its doubt."""
    circle: CircleCount
    sweep: CircleSweep
    heyn: InterceptCount
    hilliard: InterceptCount
    abrams: InterceptCount
    anisotropy: Anisotropy | None
    clicks: Clicks | None
    manual: CircleCount | None

    grains: GrainTable
    largest_grain: LargestGrain | None
    duplex: Duplex | None

    flags: tuple[str, ...] = ()
    """Why the field is left out of its sample's G, unless a person accepts it."""
    accepted: bool = False
    is_refused: bool = False
    """The model found no measurable grains, and nobody has overruled it: there is no G."""
    warnings: tuple[str, ...] = ()
    """Everything that a reader should know, the flags included."""

    @property
    def is_left_out(self) -> bool:
        return bool(self.flags) and not self.accepted

    @property
    def usable_calibration(self) -> Calibration | None:
        """The scale that the model's grains may be sized by."""
        return None if self.is_refused else self.calibration

    def with_flag(self, reason: str) -> "FieldMeasurement":
        return replace(self, flags=(*self.flags, reason), warnings=(reason, *self.warnings))

    def circle_for(self, target_grains: int) -> CircleCount:
        return self.sweep.count(target_grains, self.usable_calibration)

    def g_by_target(self) -> list[float | None]:
        """The circle's G for targets of 1, 2, 3 and so on, up to the most that fit."""
        return [self.circle_for(target).g for target in range(1, self.sweep.largest_target + 1)]


def measure_field(
    grain_map: GrainMap,
    calibration: Calibration | None,
    *,
    name: str = "",
    target_grains: int = DEFAULT_TARGET_GRAINS,
    accepted: bool = False,
    clicks: Clicks | None = None,
    warnings: tuple[str, ...] = (),
) -> FieldMeasurement:
    """Measure a field by every method.

    `accepted` says that a person has looked at the field and wants it counted despite any flags. `clicks` is a
    manual count. `warnings` are those from earlier steps, such as reading the file, to be kept with the rest.
    """
    is_refused = grain_map.refusal is not None and not accepted
    scale = None if is_refused else calibration
    layout = Layout.of(grain_map)
    shares = grain_shares(layout)
    centre, largest_radius_px = place_circle(layout)
    grains = tabulate_grains(layout, shares, centre)
    sweep = sweep_circle(layout, grains, centre, largest_radius_px)
    whole_field = count_whole_field(layout, shares, scale)
    heyn, anisotropy = count_heyn(layout, scale)
    specimen_px = layout.labels.size - layout.area_px(PixelClass.EXCLUDED)

    field = FieldMeasurement(
        name=name,
        shape=(grain_map.labels.shape[0], grain_map.labels.shape[1]),
        calibration=calibration,
        box=layout.box,
        excluded_fraction=1 - specimen_px / grain_map.labels.size,
        second_phase_fraction=layout.area_px(PixelClass.SECOND_PHASE) / max(specimen_px, 1),
        unassigned_fraction=layout.area_px(PixelClass.UNASSIGNED) / max(specimen_px, 1),
        whole_field=whole_field,
        g_range=_g_range(grain_map, whole_field),
        doubt_count=None if grain_map.doubt is None else len(grain_map.doubts),
        circle=sweep.count(target_grains, scale),
        sweep=sweep,
        heyn=heyn,
        hilliard=count_hilliard(layout, scale),
        abrams=count_abrams(layout, scale),
        anisotropy=anisotropy,
        clicks=clicks,
        manual=None if clicks is None else count_clicks(clicks, calibration),
        grains=grains,
        largest_grain=find_largest(grains, scale),
        duplex=find_duplex(grains, scale),
        accepted=accepted,
        is_refused=is_refused,
    )
    flags = _flags(field, shares, grain_map.refusal)
    return replace(field, flags=flags, warnings=(*flags, *warnings, *_cautions(field, layout.parted_grains())))


def count_in_circle(
    grain_map: GrainMap, calibration: Calibration | None, centre: tuple[int, int], radius_px: float
) -> CircleCount:
    """Jeffries' count in a circle that is fixed beforehand, such as a reference's. `centre` is (row, column)."""
    layout = Layout.of(grain_map)
    centre = centre[0] - layout.box.top, centre[1] - layout.box.left
    if not 0 < radius_px <= room_px(layout, centre) + 1:
        raise GrainlibError(f"A circle of radius {radius_px:g} px does not fit there in the usable field.")
    grains = tabulate_grains(layout, grain_shares(layout), centre)
    return count_fixed_circle(layout, grains, centre, radius_px, calibration)


def _g_range(grain_map: GrainMap, whole_field: WholeFieldCount) -> tuple[float, float] | None:
    """From the count with all the expected merges to the count with all the expected splits, widened by chance.

    The two are not set off against each other, since a model's mistakes in one field tend to run one way.
    """
    doubts = [doubt for doubt in grain_map.doubts if grain_map.labels[doubt.row, doubt.column]]
    if whole_field.g is None or not whole_field.count or (grain_map.doubt is None and not doubts):
        return None
    fewer, more = (sum(each.probability for each in doubts if each.count_change == change) for change in (-1, 1))
    spread = 1.96 * math.sqrt(sum(doubt.probability * (1 - doubt.probability) for doubt in doubts))
    fewest = max(whole_field.count - fewer - spread, min(whole_field.count, 1))
    most = whole_field.count + more + spread
    return whole_field.g + math.log2(fewest / whole_field.count), whole_field.g + math.log2(most / whole_field.count)


def _flags(field: FieldMeasurement, shares: Shares, refusal: str | None) -> tuple[str, ...]:
    if refusal is not None:
        return (refusal,)
    count = field.whole_field.count or 0
    if not len(field.grains):
        return ("No grains found, so there is no G.",)
    flags = []
    if field.unassigned_fraction > MOST_UNASSIGNED_FRACTION:
        flags.append(
            f"Poor coverage: {100 * field.unassigned_fraction:.0f} % of the field is unassigned. G is that of the "
            "grains that were found, and the missed ones may differ in size."
        )
    if count <= 0 or shares.corners.max() > 1:
        flags.append("Too coarse for this field: one grain spans it from corner to corner. Use a lower magnification.")
    elif (diameter := math.sqrt(4 * sum(field.grains.area_px) / count / math.pi)) < SMALLEST_MEAN_DIAMETER_PX:
        flags.append(
            f"The grains are only {diameter:.1f} px across, and {SMALLEST_MEAN_DIAMETER_PX} px are needed to find "
            "them reliably. Use a higher magnification."
        )
    return tuple(flags)


def _cautions(field: FieldMeasurement, parted_grains: int) -> list[str]:
    cautions = []
    if field.calibration is None:
        cautions.append("No scale is known, so there is no G. Counts and pixel sizes are given.")
    if field.is_refused or field.largest_grain is None:
        return cautions

    count, circle = field.whole_field.count or 0, field.circle
    if count < FEWEST_GRAINS:
        cautions.append(f"Only {count:g} grains are counted in this field; ASTM E112 asks for {FEWEST_GRAINS}.")
    if field.g_range and field.g_range[1] - field.g_range[0] > _WIDEST_G_RANGE:
        cautions.append(
            f"The model is unsure of many boundaries: G may be from {' to '.join(map(format_g, field.g_range))}. "
            "Check the doubtful places."
        )
    if circle.count is None:
        cautions.append(
            f"No circle in this field holds {circle.target_grains} whole grains, so there is no circle count. "
            f"The largest holds {field.sweep.largest_target}."
        )
    elif circle.count < FEWEST_GRAINS:
        cautions.append(f"The circle counts only {circle.count:g} grains; ASTM E112 asks for {FEWEST_GRAINS}.")
    if parted_grains > max(_NOTABLE_PARTED_SHARE * count, 1):
        cautions.append(f"{parted_grains:,} grains lie in separate pieces that share one id. Each counts only once.")
    if field.second_phase_fraction >= _NOTABLE_SECOND_PHASE_FRACTION and field.whole_field.g is not None:
        cautions.append(
            f"Second phase and pores cover {100 * field.second_phase_fraction:.1f} %. G is the matrix's; "
            f"with them in the test area it would be {format_g(field.whole_field.g_uncorrected)}."
        )
    return cautions + _structure_cautions(field, field.largest_grain)


def _structure_cautions(field: FieldMeasurement, largest: LargestGrain) -> list[str]:
    cautions = []
    if (share := largest.area_px / sum(field.grains.area_px)) >= _DOMINANT_GRAIN_SHARE:
        cautions.append(f"Check the coverage: one grain takes {100 * share:.0f} % of the area, and may be several.")
    if duplex := field.duplex:
        sizes = (
            "" if duplex.fine_g is None else f" (about G {format_g(duplex.coarse_g)} and G {format_g(duplex.fine_g)})"
        )
        cautions.append(
            f"Duplex suspected (ASTM E1181): {100 * duplex.coarse_area_fraction:.0f} % of the area is "
            f"{duplex.g_difference:.1f} G coarser than the rest{sizes}. One average may describe neither."
        )
    elif largest.is_outlier:
        size = "" if largest.g is None else f", {'at least ' * largest.is_cut}as large as G {format_g(largest.g)}"
        cautions.append(
            f"One grain is 3 G or more coarser than the rest{size} (ASTM E930). Check that it is not two merged."
        )
    if field.anisotropy and field.anisotropy.index >= _ELONGATED_INDEX and len(field.grains) >= FEWEST_GRAINS:
        cautions.append(
            f"Elongated grains: the anisotropy index is {field.anisotropy.index:.1f}, along "
            f"{round(field.anisotropy.direction_degrees) % 180}° from the horizontal. G holds for this section only."
        )
    return cautions
