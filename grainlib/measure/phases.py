"""Area fractions, particles and layers of phases (ASTM E1245)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from grainlib.errors import GrainlibError
from grainlib.images.box import usable_box
from grainlib.images.calibration import Calibration
from grainlib.measure.grain_size import UM2_PER_MM2
from grainlib.measure.statistics import Estimate, estimate_mean, sampling_warnings
from grainlib.segment.phase_map import PhaseMap

_MOST_PROFILE_POINTS = 1000
# A phase is a layer when it runs along most of the field, in long pieces, and is seldom crossed twice.
_LAYER_COVERAGE, _LAYER_PIECE_LENGTH, _LAYER_CROSSINGS = 0.6, 1 / 3, 2.5
# Half a pixel at the edges is this share of the area of particles that are 8 px across.
_NOTABLE_EDGE_SHARE = 0.25


@dataclass(frozen=True, repr=False)
class Particles:
    """Columns with one entry for each connected piece of a phase."""

    row: tuple[float, ...] = ()
    column: tuple[float, ...] = ()
    area_px: tuple[int, ...] = ()
    is_cut: tuple[bool, ...] = ()
    """By the frame or an exclusion, so that its area is only a lower bound."""

    def __len__(self) -> int:
        return len(self.area_px)

    def diameters_px(self, whole_only: bool = True) -> NDArray[np.float64]:
        """Of circles with the same areas."""
        diameters: NDArray[np.float64] = np.sqrt(4 * np.array(self.area_px, float) / np.pi)
        return diameters[~np.array(self.is_cut, bool)] if whole_only else diameters


@dataclass(frozen=True, repr=False)
class Layer:
    """A phase's thickness along the field, square to its mean slope."""

    is_horizontal: bool
    position_px: tuple[int, ...]
    """Columns of a horizontal layer, and rows of a vertical one."""
    thickness_px: tuple[float, ...]
    """Zero where the layer is broken; the mean and the extremes include those places."""
    mean_px: float
    standard_deviation_px: float
    least_px: float
    most_px: float


@dataclass(frozen=True)
class Phase:
    name: str
    area_percent: float | None
    """Of what is not excluded. None if that is nothing."""
    edge_sensitivity_percent: float
    """How far the area percent would move if every edge of the phase moved by half a pixel."""
    particles: Particles
    """Empty for the matrix."""
    particles_per_mm2: float | None
    """A cut particle counts a half."""
    layer: Layer | None


@dataclass(frozen=True, kw_only=True)
class PhaseFieldMeasurement:
    name: str
    shape: tuple[int, int]
    calibration: Calibration | None
    excluded_fraction: float
    phases: tuple[Phase, ...]
    """The matrix first."""
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class PhaseSummary:
    """One phase over a sample's fields. Sizes are in `PhaseSampleMeasurement.length_unit`."""

    name: str
    area_percent: Estimate
    percent_low: float | None
    """The 95 % interval, within 0 and 100."""
    percent_high: float | None
    particles: int
    particles_per_mm2: Estimate | None
    mean_diameter: float | None
    """Of whole particles; and so is the median."""
    median_diameter: float | None
    thickness: Estimate | None
    """Over the fields in which the phase is a layer."""


@dataclass(frozen=True)
class PhaseSampleMeasurement:
    phases: tuple[PhaseSummary, ...]
    length_unit: str
    """µm, or px if any field has no scale."""
    warnings: tuple[str, ...]


def measure_phase_field(
    phase_map: PhaseMap, calibration: Calibration | None, *, name: str = "", warnings: tuple[str, ...] = ()
) -> PhaseFieldMeasurement:
    excluded = np.zeros(phase_map.classes.shape, bool) if phase_map.excluded is None else phase_map.excluded
    box = usable_box(excluded)
    classes, usable = phase_map.classes[box.slices], ~excluded[box.slices]
    usable_px = int(np.count_nonzero(usable))
    rim = cv2.erode(usable.view(np.uint8), np.ones((3, 3), np.uint8), borderValue=0) < usable
    area_mm2 = usable_px * calibration.um_per_px**2 / UM2_PER_MM2 if calibration else None

    phases = []
    for index, phase_name in enumerate(phase_map.names):
        mask = (classes == index) & usable
        particles, layer = _find_pieces(mask, usable, rim, (box.top, box.left)) if index else (Particles(), None)
        count = len(particles) - sum(particles.is_cut) / 2
        phases.append(
            Phase(
                name=phase_name,
                area_percent=100 * int(np.count_nonzero(mask)) / usable_px if usable_px else None,
                edge_sensitivity_percent=100 * _edge_length_px(mask, usable) / 2 / max(usable_px, 1),
                particles=particles,
                particles_per_mm2=count / area_mm2 if area_mm2 and index else None,
                layer=layer,
            )
        )

    notes = [
        f"{phase.name} is so fine in pixels that half a pixel at its edges is {phase.edge_sensitivity_percent:.1f} "
        f"points of its {phase.area_percent:.1f} %. Use a higher magnification."
        for phase in phases[1:]
        if phase.area_percent and phase.edge_sensitivity_percent > max(_NOTABLE_EDGE_SHARE * phase.area_percent, 0.1)
    ]
    if not usable_px:
        notes.append("The whole field is excluded, so it has no fractions.")
    if (sorted_at := phase_map.sorted_at_um_per_px) and (calibration and calibration.um_per_px) != sorted_at:
        notes.append(
            f"The recipe's sizes in µm were read at {sorted_at:.5g} µm/px, and the scale has changed since. "
            "Apply the recipe again."
        )
    if calibration is None:
        notes.append("No scale is known, so sizes are in pixels.")
    return PhaseFieldMeasurement(
        name=name,
        shape=(excluded.shape[0], excluded.shape[1]),
        calibration=calibration,
        excluded_fraction=1 - usable_px / excluded.size,
        phases=tuple(phases),
        warnings=(*warnings, *phase_map.warnings, *notes),
    )


def measure_phase_sample(fields: Sequence[PhaseFieldMeasurement]) -> PhaseSampleMeasurement:
    """Average over fields, each with the same weight. A field without a phase counts as 0 % of it."""
    fields = [field for field in fields if field.phases[0].area_percent is not None]
    if not fields:
        return PhaseSampleMeasurement((), "px", ("No field can be measured, so the sample has no fractions.",))
    names = {tuple(phase.name for phase in field.phases) for field in fields}
    if len(names) > 1:
        raise GrainlibError(
            "These fields were divided into different phases "
            f"({' against '.join(sorted(', '.join(each) for each in names))}). Apply one recipe to all of them."
        )
    unit, scales = length_scales(fields)
    summaries = tuple(
        _summarise([field.phases[index] for field in fields], scales) for index in range(len(fields[0].phases))
    )
    warnings = [text for phase in summaries[1:] for text in sampling_warnings(phase.area_percent, f"{phase.name}: the")]
    if unit == "px":
        warnings.append("Not every field has a scale, so sizes are in pixels.")
    return PhaseSampleMeasurement(summaries, unit, tuple(dict.fromkeys(warnings)))


def length_scales(fields: Sequence[PhaseFieldMeasurement]) -> tuple[str, list[float]]:
    """The one unit that all these fields can give lengths in, and how many of it each field's pixel is."""
    scales = [field.calibration.um_per_px for field in fields if field.calibration]
    return ("µm", scales) if len(scales) == len(fields) else ("px", [1.0] * len(fields))


def whole_particle_diameters(phases: Sequence[Phase], scales: Sequence[float]) -> NDArray[np.float64]:
    """Pool one phase of several fields, with the scales from `length_scales`."""
    return np.concatenate([phase.particles.diameters_px() * scale for phase, scale in zip(phases, scales, strict=True)])


def percent_interval(percent: Estimate) -> tuple[float, float] | tuple[None, None]:
    if percent.half_interval is None:
        return None, None
    return max(percent.mean - percent.half_interval, 0.0), min(percent.mean + percent.half_interval, 100.0)


def _summarise(phases: list[Phase], scales: list[float]) -> PhaseSummary:
    percent = estimate_mean([phase.area_percent or 0 for phase in phases])
    low, high = percent_interval(percent)
    densities = [phase.particles_per_mm2 for phase in phases if phase.particles_per_mm2 is not None]
    diameters = whole_particle_diameters(phases, scales)
    thicknesses = [phase.layer.mean_px * scale for phase, scale in zip(phases, scales, strict=True) if phase.layer]
    return PhaseSummary(
        name=phases[0].name,
        area_percent=percent,
        percent_low=low,
        percent_high=high,
        particles=sum(len(phase.particles) for phase in phases),
        particles_per_mm2=estimate_mean(densities) if len(densities) == len(phases) else None,
        mean_diameter=float(diameters.mean()) if diameters.size else None,
        median_diameter=float(np.median(diameters)) if diameters.size else None,
        thickness=estimate_mean(thicknesses) if 2 * len(thicknesses) >= len(phases) else None,
    )


def _edge_length_px(mask: NDArray[np.bool_], usable: NDArray[np.bool_]) -> float:
    """Pixel edges against other phases. Over all directions, a line is pi / 4 as long as its staircase."""
    steps = np.count_nonzero((mask[1:] != mask[:-1]) & usable[1:] & usable[:-1])
    steps += np.count_nonzero((mask[:, 1:] != mask[:, :-1]) & usable[:, 1:] & usable[:, :-1])
    return int(steps) * math.pi / 4


def _find_pieces(
    mask: NDArray[np.bool_], usable: NDArray[np.bool_], rim: NDArray[np.bool_], origin: tuple[int, int]
) -> tuple[Particles, Layer | None]:
    count, pieces, stats, centroids = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    is_cut = np.bincount(pieces[rim], minlength=count)[1:] > 0
    stats, centroids = stats[1:], centroids[1:]
    particles = Particles(
        row=tuple((centroids[:, 1] + origin[0]).round(1).tolist()),
        column=tuple((centroids[:, 0] + origin[1]).round(1).tolist()),
        area_px=tuple(stats[:, cv2.CC_STAT_AREA].tolist()),
        is_cut=tuple(is_cut.tolist()),
    )
    if not len(particles):
        return particles, None
    largest = stats[stats[:, cv2.CC_STAT_AREA].argmax()]
    width, height = largest[cv2.CC_STAT_WIDTH] / mask.shape[1], largest[cv2.CC_STAT_HEIGHT] / mask.shape[0]
    if max(width, height) < _LAYER_PIECE_LENGTH:
        return particles, None
    if width >= height:
        return particles, _profile(mask, usable, origin[1], is_horizontal=True)
    return particles, _profile(mask.T, usable.T, origin[0], is_horizontal=False)


def _profile(mask: NDArray[np.bool_], usable: NDArray[np.bool_], offset: int, is_horizontal: bool) -> Layer | None:
    """The thickness in each column of `mask`, if the phase lies along its rows as a layer."""
    depth = np.count_nonzero(mask, axis=0)
    present = np.flatnonzero(depth)
    crossings = np.count_nonzero(mask[1:] & ~mask[:-1]) + np.count_nonzero(mask[0])
    if len(present) < max(_LAYER_COVERAGE * mask.shape[1], 2) or crossings > _LAYER_CROSSINGS * len(present):
        return None
    middle = np.einsum("r,rc->c", np.arange(mask.shape[0], dtype=float), mask)[present] / depth[present]
    slope, level = np.polyfit(present, middle, 1)

    # Where the frame or an exclusion hides part of the layer, its thickness is unknown.
    columns = np.arange(mask.shape[1])
    hidden = mask[0] | mask[-1] | ((mask[1:] & ~usable[:-1]) | (mask[:-1] & ~usable[1:])).any(axis=0)
    hidden |= ~usable[np.clip(np.rint(level + slope * columns).astype(int), 0, mask.shape[0] - 1), columns]
    if hidden.mean() > 0.5:
        return None
    columns, thickness = columns[~hidden], depth[~hidden] / math.hypot(1, slope)
    step = math.ceil(len(columns) / _MOST_PROFILE_POINTS)
    return Layer(
        is_horizontal=is_horizontal,
        position_px=tuple((columns[::step] + offset).tolist()),
        thickness_px=tuple(thickness[::step].round(2).tolist()),
        mean_px=float(thickness.mean()),
        standard_deviation_px=float(thickness.std()),
        least_px=float(thickness.min()),
        most_px=float(thickness.max()),
    )
