"""How well found grains or phases match a reference. Every score is a plain number under a stable key."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from grainlib.measure.disagreement import overlaps
from grainlib.measure.layout import Layout
from grainlib.measure.planimetric import grain_shares
from grainlib.measure.runs import Runs
from grainlib.segment.gaps import distance_to, space_filled
from grainlib.segment.grain_map import GrainMap, PixelClass

Labels = NDArray[np.int32]
Scores = dict[str, float]

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
BOUNDARY_TOLERANCE_PX = 3


def grain_scores(
    true: Labels, found: Labels, known: NDArray[np.bool_] | None = None, excluded: NDArray[np.bool_] | None = None
) -> Scores:
    """Score one field, over its `known` pixels. Both sides are space-filled, so boundary width does not count.

    `g_bias` and `g_error` compare whole-field counts and need no scale. They are absent where nothing was found.
    `excluded` is the part of the unknown that cuts through grains, by default all of it. The rest lies between them.
    """
    known = np.ones(true.shape, bool) if known is None else known
    unlabelled = float((found[known] == 0).mean())
    true, found = space_filled(true) * known, space_filled(found) * known
    precision = average_precision(true, found)
    scores = {
        "ap50": float(precision[0]),
        "map": float(precision.mean()),
        "boundary_f1": boundary_f1(true, found),
        "count_error": float(_count(found) - _count(true)),
        "unlabelled": unlabelled,
    }
    true_count, found_count = (
        _whole_field_count(side, ~known if excluded is None else excluded) for side in (true, found)
    )
    if true_count > 0 and found_count > 0:
        bias = math.log2(found_count / true_count)
        scores |= {"g_bias": bias, "g_error": abs(bias)}
    return scores


def phase_scores(pairs: Iterable[tuple[NDArray[np.integer], NDArray[np.integer]]]) -> Scores:
    """Score (reference, found) class numbers, with the pixels of all the fields pooled.

    `miou` is over the classes that the references hold. The fraction error is a mean over fields.
    """
    confusion, fraction_errors = np.zeros((256, 256), np.int64), []
    for true, found in pairs:
        confusion += np.bincount((true.astype(np.intp) * 256 + found).ravel(), minlength=256**2).reshape(256, 256)
        fraction_errors.append(abs((true > 0).mean() - (found > 0).mean()))
    by_class = _class_ious(confusion)
    matrix_or_not = np.add.reduceat(np.add.reduceat(confusion, [0, 1], axis=0), [0, 1], axis=1)
    return {f"iou_{number}": iou for number, iou in by_class.items()} | {
        "miou": fmean(by_class.values()),
        "binary_miou": fmean(_class_ious(matrix_or_not).values()),
        "fraction_error_points": 100 * fmean(fraction_errors),
    }


def mean_scores(rows: Sequence[Mapping[str, float]]) -> Scores:
    """Each score's mean over the fields that have it."""
    keys = dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row)
    return {key: fmean(row[key] for row in rows if key in row) for key in keys}


def average_precision(true: Labels, found: Labels) -> NDArray[np.float64]:
    """TP / (TP + FP + FN) at each of `IOU_THRESHOLDS`. Above one half, a grain can have only one match."""
    pairs = overlaps(true, found)
    hits = (pairs.iou > IOU_THRESHOLDS[:, None]).sum(axis=1)
    return np.asarray(hits / np.maximum(len(pairs.first_ids) + len(pairs.second_ids) - hits, 1))


def boundary_f1(true: Labels, found: Labels, tolerance_px: float = BOUNDARY_TOLERANCE_PX) -> float:
    """The harmonic mean of the shares of each side's boundary that lie within the tolerance of the other's."""
    lines = boundaries(true), boundaries(found)
    if not all(line.any() for line in lines):
        return float(not any(line.any() for line in lines))
    recall, precision = (
        float((distance_to(other)[line] <= tolerance_px).mean()) for line, other in (lines, lines[::-1])
    )
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def boundaries(labels: Labels) -> NDArray[np.bool_]:
    """A line one pixel wide wherever two grains touch."""
    line = np.zeros(labels.shape, bool)
    line[1:] = (labels[1:] != labels[:-1]) & (labels[1:] > 0) & (labels[:-1] > 0)
    line[:, 1:] |= (labels[:, 1:] != labels[:, :-1]) & (labels[:, 1:] > 0) & (labels[:, :-1] > 0)
    return line


def _whole_field_count(filled: Labels, excluded: NDArray[np.bool_]) -> float:
    """A whole grain counts 1, one on the frame 1/2, and each corner 1/4.

    A plain rectangle is counted as labelled, as other scorers do. `Layout` would ignore a grain's detached specks.
    """
    if not filled.all():
        classes = np.where(filled > 0, np.uint8(PixelClass.GRAIN), np.uint8(PixelClass.UNASSIGNED))
        classes[excluded] = PixelClass.EXCLUDED
        return float(grain_shares(Layout.of(GrainMap(filled, classes))).weight.sum())
    on_frame = np.unique(np.r_[filled[0], filled[-1], filled[:, 0], filled[:, -1]])
    on_corners = np.unique(filled[[0, 0, -1, -1], [0, -1, 0, -1]])
    return _count(filled) - (len(on_frame) + len(on_corners)) / 2 + 1


def _count(labels: Labels) -> int:
    return int(np.count_nonzero(np.unique(Runs.of(labels).values(labels))))


def _class_ious(confusion: NDArray[np.int64]) -> dict[int, float]:
    true, found, both = confusion.sum(axis=1), confusion.sum(axis=0), confusion.diagonal()
    return {int(number): float(both[number] / (true + found - both)[number]) for number in np.flatnonzero(true)}
