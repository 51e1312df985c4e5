"""A small learned judge of whether a border is a grain boundary.

The network's planes are faint where it is unsure of a boundary's place, and crowded among small grains. No one
threshold suits both, so a perceptron weighs each border against the regions on its two sides.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from grainlib.segment.partition import Judge, Neighbours


def features(found: Neighbours) -> NDArray[np.float32]:
    """A row for each border: its size and mean evidence, those of its smaller and larger region, and their rims."""

    def described(sums: NDArray[Any]) -> NDArray[Any]:
        size_px = np.maximum(sums[0], 1)
        return np.vstack([np.log(size_px.clip(max=5000)) / 2 - 2, 4 * sums[1:] / size_px - 2]).astype(np.float32)

    (smaller, larger), regions = found.by_size(), described(found.regions)
    rows = [described(found.borders), regions[:, smaller], regions[:, larger], *_rims(found, smaller, larger)]
    return np.vstack(rows, dtype=np.float32).T


def _rims(found: Neighbours, *sides: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """For the region on each side: the border's share of its rim, the evidence along the rest, and its shape."""
    ends, count = np.r_[found.first, found.second], found.regions.shape[1]
    borders, neighbours = found.borders[:3], np.bincount(ends, minlength=count)
    rims = np.array([np.bincount(ends, np.tile(sums, 2), count) for sums in borders])
    for region in sides:
        rim_px, rest = rims[0, region], rims[:, region] - borders
        yield 4 * borders[0] / rim_px - 1
        yield 4 * rest[1:] / (rest[0] + 1) - 2
        yield np.log(rim_px**2 / found.regions[0, region].clip(1)) - 2.5
        yield np.log(neighbours[region]) - 1.5


def learned_judge(parameters: Sequence[Any]) -> Judge:
    """`parameters` are the hidden layer's weights and biases, then the output's."""
    hidden, hidden_bias, output, output_bias = (np.array(each, np.float32) for each in parameters)

    def judge(found: Neighbours) -> NDArray[Any]:
        # A stored model's judge may know only the first of the features.
        activity = np.maximum(features(found)[:, : hidden.shape[1]] @ hidden.T + hidden_bias, 0)
        return _jointly(found, special.log_expit(activity @ output[0] + output_bias).astype(float))

    return judge


def _jointly(found: Neighbours, log_chances: NDArray[Any]) -> NDArray[Any]:
    """A region is a grain only if all its borders are boundaries, so its weakest one answers for them all.

    Otherwise a scrap between three grains, likely to differ from each of them, would be left as a fourth.
    """
    ends, twice = np.r_[found.first, found.second], np.r_[log_chances, log_chances]
    weakest = np.zeros(found.regions.shape[1])
    np.minimum.at(weakest, ends, twice)
    smaller = found.by_size()[0]
    return np.exp(np.where(log_chances == weakest[smaller], np.bincount(ends, twice)[smaller], log_chances))
