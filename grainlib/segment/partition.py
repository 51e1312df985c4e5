"""From basins to grains, and to the places where that choice was close.

A boundary is judged along its whole length, so that a gap in it does not merge two grains, nor a speck split one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from grainlib.segment.grain_map import Doubt
from grainlib.segment.tiles import tiles

_LEAST_DOUBT = 0.1
_SURELY_NONE = 0.03


@dataclass(frozen=True)
class Partition:
    labels: NDArray[np.int32]
    """Consecutive, from 1."""
    doubt: NDArray[np.uint8]
    doubts: tuple[Doubt, ...]


@dataclass(frozen=True)
class Neighbours:
    """Regions, and a border between each `first` and `second` of them.

    A column of `regions` or `borders` holds one's number of pixels, then each evidence plane's sum over them.
    """

    region_of_basin: NDArray[Any]
    regions: NDArray[Any]
    first: NDArray[Any]
    second: NDArray[Any]
    borders: NDArray[Any]

    def by_size(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each border's smaller region, and its larger one."""
        swap = self.regions[0, self.first] > self.regions[0, self.second]
        return np.where(swap, self.second, self.first), np.where(swap, self.first, self.second)

    def joined(self, into: NDArray[Any]) -> tuple[Self, NDArray[Any]]:
        """The same after each region goes `into` a new one, and the new border that each old one is in (-1: none)."""
        first, second = into[self.first].astype(np.int64), into[self.second].astype(np.int64)
        kept = first != second
        keys = (np.minimum(first, second) << 32 | np.maximum(first, second))[kept]
        border_of = np.full(len(kept), -1)
        pairs, border_of[kept] = np.unique(keys, return_inverse=True)
        regions = np.array([np.bincount(into, sums) for sums in self.regions])
        borders = np.array([np.bincount(border_of + 1, sums, minlength=1)[1:] for sums in self.borders])
        return type(self)(into[self.region_of_basin], regions, pairs >> 32, pairs & 0xFFFFFFFF, borders), border_of


Judge = Callable[[Neighbours], NDArray[Any]]
"""Gives the probability that each border is a grain boundary."""


def by_threshold(threshold: float, smallest_px: float) -> Judge:
    """A boundary is where the first plane's mean reaches `threshold`, between regions that are not too small."""

    def judge(found: Neighbours) -> NDArray[Any]:
        chances = special.expit((found.borders[1] / found.borders[0] - threshold) / 0.06)
        return np.asarray(chances * np.where(found.regions[0, found.by_size()[0]] < smallest_px, _LEAST_DOUBT / 2, 1))

    return judge


def partition(basins: NDArray[np.int32], evidence: Sequence[NDArray[np.uint8]], judge: Judge) -> Partition:
    """Join `basins`, least likely border first, until all that remain are more likely boundaries than not.

    `evidence` holds the planes that the judge goes by, with 255 for 1. Pixels where `basins` is 0 stay 0.
    """
    here, there = _facing_pixels(basins)
    each_basin, flat = np.arange(basins.max() + 1), basins.ravel()
    along = [np.ones(len(here), np.float32)] + [
        (plane.ravel()[here].astype(np.float32) + plane.ravel()[there]) / 510 for plane in evidence
    ]
    pixels = Neighbours(each_basin, _sums(basins, evidence), flat[here], flat[there], np.array(along))
    stretches, stretch_of = pixels.joined(each_basin)

    # The clear cases go first, which leaves as candidates the regions that might be grains.
    candidates = _merge(stretches, judge, _LEAST_DOUBT)
    grains = _merge(candidates, judge, 0.5)

    boundary_of = stretches.joined(grains.region_of_basin)[1]
    dropped_of = np.where(boundary_of < 0, stretches.joined(candidates.region_of_basin)[1], -1)
    doubt, doubts, width = np.zeros(basins.shape, np.uint8), list[Doubt](), basins.shape[1]
    for border_of, wrong, change in ((boundary_of, 1 - judge(grains), -1), (dropped_of, judge(candidates), +1)):
        # A candidate that was likely, and went when its neighbours had merged, is no better than an even chance.
        wrong, on = np.minimum(wrong, 1 - wrong), border_of[stretch_of] >= 0
        border, pixel = border_of[stretch_of[on]], here[on]
        doubt.ravel()[pixel] = 510 * wrong[border]
        doubts += [
            Doubt(place // width, place % width, change, round(float(wrong[index]), 3))
            for index, place in _middles(border, pixel, wrong[border] >= _LEAST_DOUBT)
        ]
    doubts.sort(key=lambda each: -each.probability)
    labels = np.cumsum(grains.regions[0] > 0, dtype=np.int32)[grains.region_of_basin][basins]
    return Partition(labels, np.asarray(cv2.dilate(doubt, np.ones((3, 3))), np.uint8), tuple(doubts))


def _facing_pixels(regions: NDArray[np.int32]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The flat indices of each two neighbouring pixels that lie in different regions."""
    flat, width = regions.ravel(), regions.shape[1]
    across, down = np.flatnonzero(flat[:-1] != flat[1:]), np.flatnonzero(flat[:-width] != flat[width:])
    across = across[across % width != width - 1]
    here, there = np.r_[across, down], np.r_[across + 1, down + width]
    both = (flat[here] > 0) & (flat[there] > 0)
    return here[both], there[both]


def _sums(basins: NDArray[np.int32], evidence: Sequence[NDArray[np.uint8]]) -> NDArray[Any]:
    sums = np.zeros((1 + len(evidence), basins.max() + 1))
    for tile in tiles(basins.shape, 2048, 0):  # Counting converts to wider types, which a mosaic has no room for.
        index = basins[tile.own].astype(np.intp).ravel()
        for total, plane in zip(sums, (None, *evidence), strict=True):
            total += np.bincount(index, None if plane is None else plane[tile.own].ravel(), len(total))
    sums[1:] /= 255
    sums[:, 0] = 0
    return sums


def _merge(found: Neighbours, judge: Judge, least_chance: float) -> Neighbours:
    """Each round joins every pair of regions whose border is the least likely that either of them has."""
    while (chances := judge(found)).min(initial=1) < least_chance:
        unlikely = np.flatnonzero(chances < least_chance)
        order = unlikely[np.argsort(chances[unlikely], kind="stable")]
        first, second, rank = found.first[order], found.second[order], np.arange(len(order))
        count = found.regions.shape[1]
        weakest = np.full(count, len(order))
        np.minimum.at(weakest, np.r_[first, second], np.r_[rank, rank])
        # A region need not wait for a larger one to choose it in turn, if there is surely nothing between them.
        smaller = found.by_size()[0][order]
        join = (weakest[smaller] == rank) & ((weakest[first] == weakest[second]) | (chances[order] < _SURELY_NONE))
        links = sparse.coo_array((np.ones(join.sum()), (first[join], second[join])), shape=(count, count))
        found = found.joined(connected_components(links, directed=False)[1])[0]
    return found


def _middles(border: NDArray[Any], pixel: NDArray[Any], wanted: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Each wanted border with a pixel about half way along it."""
    order = np.lexsort((pixel[wanted], border[wanted]))
    borders, starts, lengths = np.unique(border[wanted][order], return_index=True, return_counts=True)
    return list(zip(borders.tolist(), pixel[wanted][order][starts + lengths // 2].tolist(), strict=True))
