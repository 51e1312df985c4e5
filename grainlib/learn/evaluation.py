"""Score any model against labelled fields."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from grainlib.images.calibration import Calibration
from grainlib.images.micrograph import Micrograph
from grainlib.learn.metrics import (
    Labels,
    Scores,
    average_precision,
    boundaries,
    grain_scores,
    mean_scores,
    phase_scores,
)
from grainlib.learn.sets import LabelledField, require_labels
from grainlib.measure.circle import CircleCount
from grainlib.measure.field import FieldMeasurement, count_in_circle, measure_field
from grainlib.measure.methods import DEFAULT_TARGET_GRAINS
from grainlib.measure.planimetric import density
from grainlib.measure.runs import Runs, largest_by, smallest_by
from grainlib.progress import Progress, part_of, silent
from grainlib.segment.gaps import distance_to, space_filled
from grainlib.segment.grain_map import GrainMap, PixelClass
from grainlib.segment.phase_map import PhaseMap

SWEEP_TARGETS = tuple(range(10, 101, 10))
ERROR_COLOURS = {
    "Not labelled": "#808080",
    "Matrix": "#000000",
    "Phase": "#ffffff",
    "Falsely found": "#00ffff",
    "Missed or mistaken": "#ff9600",
}

# Errors in G and N_A are ratios, which any scale gives. Only G's percentage error needs the true one.
_ANY_SCALE = Calibration(1.0)
# The 316L references leave about 12 px between grains, and drop grains under 200 px.
_PAPER_HALF_GAP_PX, _PAPER_SMALLEST_PX = 5, 200


@dataclass(frozen=True)
class Protocol:
    """How the Jeffries circles are compared."""

    target_grains: int = DEFAULT_TARGET_GRAINS
    own_circle: bool = False
    """Each side finds its own circle, as in use. Otherwise the reference's is laid on the model's grains."""
    paper: bool = False
    """Add the two scores that take grains as the Cellpose-SAM paper draws them, with gaps."""


@dataclass(frozen=True)
class Evaluation:
    """One model's scores. A score that no field can give is absent."""

    scores: Scores
    by_field: tuple[tuple[str, Scores], ...]
    by_target: tuple[tuple[int, Scores], ...] = ()
    """The circle's errors for each target, over the `circles` fields that can hold it."""


def evaluate_grains(
    fields: Sequence[LabelledField],
    segment: Callable[[Micrograph, Progress], GrainMap],
    protocol: Protocol | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Run `segment`, a grain model's method of that name, on each field and score what it finds."""
    require_labels(fields)
    protocol = protocol or Protocol()
    rows: list[Scores] = []
    circles: dict[int, list[Scores]] = {target: [] for target in sorted({*SWEEP_TARGETS, protocol.target_grains})}
    for index, field in enumerate(fields):
        found = segment(field.micrograph, part_of(progress, index / len(fields), (index + 1) / len(fields)))
        found = _less_unlabelled(field, found)
        comparison = _Comparison(field, found)
        errors = {target: comparison.circle_errors(target, protocol.own_circle) for target in circles}
        for target in filter(errors.get, circles):
            circles[target].append(errors[target])
        excluded = field.grains.classes == PixelClass.EXCLUDED
        row = grain_scores(field.labels, found.labels, field.known, excluded) | comparison.reported_errors()
        rows.append(row | errors[protocol.target_grains] | (_paper_scores(field, found) if protocol.paper else {}))
    totals = {"without_g": sum(row["without_g"] for row in rows), "circles": len(circles[protocol.target_grains])}
    return Evaluation(
        mean_scores(rows) | totals,
        tuple((field.name, row) for field, row in zip(fields, rows, strict=True)),
        tuple((target, mean_scores(each) | {"circles": len(each)}) for target, each in circles.items() if each),
    )


def evaluate_phases(
    fields: Sequence[LabelledField],
    segment: Callable[[Micrograph, Progress], PhaseMap],
    on_picture: Callable[[LabelledField, bytes], None] | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Run `segment` on each field and score its classes. `on_picture` is given each `error_picture` as a PNG."""
    require_labels(fields)
    pairs = []
    for index, field in enumerate(fields):
        found = segment(field.micrograph, part_of(progress, index / len(fields), (index + 1) / len(fields)))
        pairs.append((field.labels[field.known].astype(np.uint8), found.classes[field.known]))
        if on_picture:
            on_picture(field, cv2.imencode(".png", error_picture(field, found)[..., ::-1])[1].tobytes())
    by_field = tuple((field.name, phase_scores([pair])) for field, pair in zip(fields, pairs, strict=True))
    return Evaluation(phase_scores(pairs), by_field)


def error_picture(field: LabelledField, found: PhaseMap) -> NDArray[np.uint8]:
    """RGB. Second phase is white where right, cyan where falsely found, and orange where missed or mistaken."""
    cases = [~field.known, found.classes == field.labels, field.labels == 0]
    colour = np.select(cases, [0, 1 + (field.labels > 0), 3], 4)
    palette = np.array([list(bytes.fromhex(each[1:])) for each in ERROR_COLOURS.values()], np.uint8)
    return palette.take(colour, axis=0)


def count_errors(true: CircleCount, found: CircleCount, is_calibrated: bool) -> Scores:
    """Signed errors and absolute percentage errors of one Jeffries count against the reference's."""
    errors = {}
    for quantity in ("inside", "intercepted"):
        expected, counted = getattr(true, quantity), getattr(found, quantity)
        errors[f"n_{quantity}_bias"] = float(counted - expected)
        if expected:
            errors[f"n_{quantity}_mape"] = 100 * abs(counted / expected - 1)
    if true.grains_per_mm2:
        errors["n_a_mape"] = 100 * abs((found.grains_per_mm2 or 0) / true.grains_per_mm2 - 1)
    if true.g is not None and found.g is not None:
        errors |= {"circle_g_bias": found.g - true.g, "circle_g_error": abs(found.g - true.g)}
        if is_calibrated and true.g:
            errors["circle_g_mape"] = 100 * abs(found.g / true.g - 1)
    return errors


def measure_reference(field: LabelledField) -> FieldMeasurement:
    """The reference's own counts. Without a scale, its areas and G are good only for comparing."""
    return measure_field(field.grains, field.micrograph.calibration or _ANY_SCALE)


class _Comparison:
    """A reference and a model's grains, measured as the product measures them."""

    def __init__(self, field: LabelledField, found: GrainMap) -> None:
        self.is_calibrated = field.micrograph.calibration is not None
        self.true = measure_reference(field)
        found = replace(found, labels=space_filled(found.labels) * (found.classes == PixelClass.GRAIN))
        self.found = measure_field(found, self.true.calibration)
        # In the reference's circle, what the model alone excluded is area in which it found no grain.
        self.laid_over = GrainMap(
            found.labels, np.where(found.classes == PixelClass.EXCLUDED, np.uint8(PixelClass.UNASSIGNED), found.classes)
        )

    def reported_errors(self) -> Scores:
        """The error in the G that a user reads, which leaves out second phase and may be refused."""
        true_g, found_g = self.true.whole_field.g, self.found.whole_field.g
        if true_g is None or found_g is None:
            return {"without_g": float(found_g is None)}
        return {"reported_g_bias": found_g - true_g, "reported_g_error": abs(found_g - true_g), "without_g": 0.0}

    def circle_errors(self, target_grains: int, own_circle: bool) -> Scores:
        """Empty where a circle of that many grains does not fit."""
        true = self.true.circle_for(target_grains)
        if true.radius_px is None:
            return {}
        if own_circle:
            found = self.found.circle_for(target_grains)
        else:
            centre = self.true.sweep.centre_row, self.true.sweep.centre_column
            found = count_in_circle(self.laid_over, self.true.calibration, centre, true.radius_px)
        return {} if found.radius_px is None else count_errors(true, found, self.is_calibrated)


def _less_unlabelled(field: LabelledField, found: GrainMap) -> GrainMap:
    """Drop the grains that lie mostly where the reference is unassigned, or their rims would count as false ones."""
    if field.classes is None:
        return found
    ids, there_px = np.unique(found.labels[field.classes == PixelClass.UNASSIGNED], return_counts=True)
    areas_px = np.unique(found.labels[np.isin(found.labels, ids)], return_counts=True)[1]
    dropped = np.isin(found.labels, ids[(2 * there_px > areas_px) & (ids > 0)])
    classes = np.where(dropped, np.uint8(PixelClass.UNASSIGNED), found.classes)
    return replace(found, labels=found.labels * ~dropped, classes=classes)


def _paper_scores(field: LabelledField, found: GrainMap) -> Scores:
    """AP50 and G's percentage error with the reference as it is drawn, and the model's grains drawn likewise."""
    gapped = _with_gaps(space_filled(found.labels))
    scores = {"paper_ap50": float(average_precision(field.labels, gapped)[0])}
    calibration, (rows, columns) = field.micrograph.calibration, gapped.shape
    true, drawn = _reaches_px(field.labels), _reaches_px(gapped)
    if calibration is None or true.shape[1] < DEFAULT_TARGET_GRAINS:
        return scores
    radius_px = np.sort(true[1])[DEFAULT_TARGET_GRAINS - 1]
    if radius_px < (min(rows, columns) - 1) // 2:
        # Gaps are part of the paper's test area. A grain counts half once it is reached, and whole once it is inside.
        counts = (np.count_nonzero(reaches <= radius_px) / 2 for reaches in (true, drawn))
        true_g, g = (density(count, np.pi * radius_px**2, 0, calibration).g for count in counts)
        if true_g:
            scores["paper_g_mape"] = 100 * abs((g or 0) / true_g - 1)
    return scores


def _reaches_px(labels: Labels) -> NDArray[np.float64]:
    """Each grain's least and greatest distance from the middle of the field, (2, grains).

    As in the paper, every pixel counts. `measure_field` ignores the specks that erosion leaves beside a grain.
    """
    runs = Runs.of(labels)
    ids, grain = np.unique(runs.values(labels), return_inverse=True)
    down = runs.row - labels.shape[0] // 2
    left, right = (column - labels.shape[1] // 2 for column in (runs.first_column, runs.last_column))
    nearest = smallest_by(grain, np.hypot(down, np.clip(0, left, right)), len(ids))
    farthest = largest_by(grain, np.hypot(down, np.maximum(-left, right)), len(ids))
    return np.array([nearest[ids > 0], farthest[ids > 0]])


def _with_gaps(labels: Labels) -> Labels:
    labels = labels * (distance_to(boundaries(labels)) > _PAPER_HALF_GAP_PX)
    ids, areas_px = np.unique(labels, return_counts=True)
    return labels * np.isin(labels, ids[areas_px >= _PAPER_SMALLEST_PX])
