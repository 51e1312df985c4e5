"""From a picture of where boundaries are to grains, and to the places where that choice was close."""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from grainlib.segment.grain_map import Doubt

_DOUBT_WIDTH = 0.06
"""Moving the evidence this far from the threshold makes a mistake about e times less likely."""
_LEAST_DOUBT = 0.1


@dataclass(frozen=True)
class Partition:
    labels: NDArray[np.int32]
    doubt: NDArray[np.uint8]
    doubts: tuple[Doubt, ...]


@dataclass(frozen=True)
class _Borders:
    """Stretches of border between regions, one an array element."""

    first: NDArray[Any]
    second: NDArray[Any]
    length_px: NDArray[Any]
    evidence: NDArray[Any]
    """The mean along the stretch."""

    def joined(self, region_of: NDArray[Any]) -> tuple[Self, NDArray[Any]]:
        """One border for each pair of the new regions, and which of them each stretch is in (-1: none)."""
        first, second = region_of[self.first].astype(np.int64), region_of[self.second].astype(np.int64)
        kept = first != second
        keys = (np.minimum(first, second) << 32 | np.maximum(first, second))[kept]
        pairs, inverse = np.unique(keys, return_inverse=True)
        length_px = np.bincount(inverse, self.length_px[kept])
        evidence = np.bincount(inverse, (self.length_px * self.evidence)[kept]) / length_px
        border_of = np.full(len(kept), -1)
        border_of[kept] = inverse
        return type(self)(pairs >> 32, pairs & 0xFFFFFFFF, length_px, evidence), border_of


def partition(
    basins: NDArray[np.int32], evidence: NDArray[np.uint8], threshold: float, smallest_px: float
) -> Partition:
    """Join `basins`, weakest border first, until every border's mean `evidence` (255 is 1) reaches `threshold`.

    A boundary is judged along its whole length, so a gap in it does not merge two grains, nor a speck split one.
    Regions under `smallest_px` join a neighbour regardless. Pixels where `basins` is 0 stay 0.
    """
    here, there = _facing_pixels(basins)
    flat, strength = basins.ravel(), evidence.ravel()
    pixels = _Borders(flat[here], flat[there], np.ones(len(here)), (strength[here] / 510 + strength[there] / 510))
    region_of = np.arange(basins.max() + 1)
    stretches, stretch_of = pixels.joined(region_of)
    areas_px = sum(np.bincount(rows.ravel(), minlength=len(region_of)) for rows in np.array_split(basins, 8))

    # The clear cases go first, which leaves as candidates the regions that might be grains.
    unsure = _DOUBT_WIDTH * np.log(1 / _LEAST_DOUBT - 1)
    region_of = _merge(stretches, region_of, np.asarray(areas_px), threshold - unsure, smallest_px)
    grain_of = _merge(stretches, region_of, np.asarray(areas_px), threshold, smallest_px)

    candidates, candidate_of = stretches.joined(region_of)
    boundaries, boundary_of = stretches.joined(grain_of)
    dropped = np.where(boundary_of < 0, candidate_of, -1)
    doubt, doubts = np.zeros(basins.shape, np.uint8), list[Doubt]()
    for borders, border_of, change in ((boundaries, boundary_of, -1), (candidates, dropped, +1)):
        probability = 1 / (1 + np.exp(np.abs(borders.evidence - threshold) / _DOUBT_WIDTH))
        on = border_of[stretch_of] >= 0
        border, pixel = border_of[stretch_of[on]], here[on]
        doubt.ravel()[pixel] = 510 * probability[border]
        doubts += [
            Doubt(*divmod(place, basins.shape[1]), change, round(float(probability[index]), 3))
            for index, place in _middles(border, pixel, probability[border] >= _LEAST_DOUBT)
        ]
    doubts.sort(key=lambda each: -each.probability)
    labels = grain_of.astype(np.int32)[basins]
    return Partition(labels, np.asarray(cv2.dilate(doubt, np.ones((3, 3))), np.uint8), tuple(doubts))


def _facing_pixels(regions: NDArray[np.int32]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The flat indices of each two neighbouring pixels that lie in different regions."""
    flat, width = regions.ravel(), regions.shape[1]
    across, down = np.flatnonzero(flat[:-1] != flat[1:]), np.flatnonzero(flat[:-width] != flat[width:])
    across = across[across % width != width - 1]
    here, there = np.r_[across, down], np.r_[across + 1, down + width]
    both = (flat[here] > 0) & (flat[there] > 0)
    return here[both], there[both]


def _merge(
    borders: _Borders, region_of: NDArray[Any], areas_px: NDArray[Any], threshold: float, smallest_px: float
) -> NDArray[Any]:
    """Average-linkage clustering. Each round joins all pairs whose border is the weakest that either of them has."""
    borders = borders.joined(region_of)[0]
    while True:
        areas = np.bincount(region_of, areas_px)
        order = np.argsort(borders.evidence, kind="stable")
        first, second, rank = borders.first[order], borders.second[order], np.arange(len(order))
        weakest = np.full(len(areas), len(order))
        np.minimum.at(weakest, np.r_[first, second], np.r_[rank, rank])
        for_first, for_second = weakest[first] == rank, weakest[second] == rank
        join = for_first & for_second & (borders.evidence[order] < threshold)
        join |= for_first & (areas[first] < smallest_px) | for_second & (areas[second] < smallest_px)
        join |= (for_first | for_second) & (borders.evidence[order] < threshold / 4)  # No order changes these.
        if not join.any():
            return region_of
        links = sparse.coo_array((np.ones(join.sum()), (first[join], second[join])), shape=(len(areas),) * 2)
        joined = connected_components(links, directed=False)[1]
        region_of, borders = joined[region_of], borders.joined(joined)[0]


def _middles(border: NDArray[Any], pixel: NDArray[Any], wanted: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Each wanted border with a pixel about half way along it."""
    order = np.lexsort((pixel[wanted], border[wanted]))
    borders, starts, lengths = np.unique(border[wanted][order], return_index=True, return_counts=True)
    return list(zip(borders.tolist(), pixel[wanted][order][starts + lengths // 2].tolist(), strict=True))
