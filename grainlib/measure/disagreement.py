"""Where two segmentations of one field differ."""

import numpy as np
from numpy.typing import NDArray

from grainlib.measure.runs import Runs
from grainlib.segment.phase_map import PhaseMap


def unmatched_grains(first: NDArray[np.int32], second: NDArray[np.int32]) -> tuple[NDArray[np.int32], ...]:
    """For each label image, the ids of the grains that no grain of the other overlaps by an IoU above 0.5."""
    runs = Runs.of(first, second)
    (first_ids, in_first), (second_ids, in_second) = (
        np.unique(runs.values(labels), return_inverse=True) for labels in (first, second)
    )
    pairs, in_pair = np.unique(in_first * len(second_ids) + in_second, return_inverse=True)
    one, other = np.divmod(pairs, len(second_ids))
    shared = np.bincount(in_pair, runs.length)
    union = np.bincount(in_first, runs.length)[one] + np.bincount(in_second, runs.length)[other] - shared
    matches = (2 * shared > union) & (first_ids[one] > 0) & (second_ids[other] > 0)
    return tuple(
        np.setdiff1d(ids[ids > 0], ids[matched[matches]]) for ids, matched in ((first_ids, one), (second_ids, other))
    )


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
