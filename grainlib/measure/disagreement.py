"""Where two segmentations of one field differ."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grainlib.measure.runs import Runs
from grainlib.segment.phase_map import PhaseMap


@dataclass(frozen=True, eq=False)
class Overlaps:
    """The grains of two label images, and each pair of them that shares a pixel."""

    first_ids: NDArray[np.int32]
    second_ids: NDArray[np.int32]
    pair_ids: NDArray[np.int32]
    """Shape (2, pairs): the id in the first image, then that in the second."""
    iou: NDArray[np.float64]


def overlaps(first: NDArray[np.int32], second: NDArray[np.int32]) -> Overlaps:
    runs = Runs.of(first, second)
    (first_ids, in_first), (second_ids, in_second) = (
        np.unique(runs.values(labels), return_inverse=True) for labels in (first, second)
    )
    pairs, in_pair = np.unique(in_first * len(second_ids) + in_second, return_inverse=True)
    one, other = np.divmod(pairs, len(second_ids))
    shared = np.bincount(in_pair, runs.length)
    union = np.bincount(in_first, runs.length)[one] + np.bincount(in_second, runs.length)[other] - shared
    pair_ids = np.stack([first_ids[one], second_ids[other]])
    of_grains = pair_ids.all(axis=0)
    iou = np.asarray(shared / union, np.float64)
    return Overlaps(first_ids[first_ids > 0], second_ids[second_ids > 0], pair_ids[:, of_grains], iou[of_grains])


def unmatched_grains(first: NDArray[np.int32], second: NDArray[np.int32]) -> tuple[NDArray[np.int32], ...]:
    """For each label image, the ids of the grains that no grain of the other overlaps by an IoU above 0.5."""
    found = overlaps(first, second)
    first_matched, second_matched = found.pair_ids[:, found.iou > 0.5]
    return np.setdiff1d(found.first_ids, first_matched), np.setdiff1d(found.second_ids, second_matched)


def differing_pixels(first: PhaseMap, second: PhaseMap) -> NDArray[np.bool_]:
    """Where the phases have different names, and neither map is excluded.

    Maps that share no name besides the matrix's are compared as matrix against the rest.
    """
    if set(first.names[1:]) & set(second.names[1:]):
        in_first = [first.names.index(name) if name in first.names else len(first.names) for name in second.names[1:]]
        differs = first.classes != np.array([0, *in_first], np.uint8)[second.classes]
    else:
        differs = (first.classes > 0) != (second.classes > 0)
    for excluded in (first.excluded, second.excluded):
        if excluded is not None:
            differs &= ~excluded
    return np.asarray(differs)
