"""A pool of training examples on the device, which is renewed while it is drawn from.

Making an example takes far longer than learning from it, so each one is seen many times, from different sides.
"""

import multiprocessing
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from grainlib.segment.device import best_device

Maker = Callable[[np.random.Generator], NDArray[Any]]
"""Gives a square example, (rows, columns, planes)."""
Supply = Callable[[np.random.Generator, int], list[NDArray[Any]]]
"""Gives the new examples for a batch of this size."""


class ExamplePool:
    def __init__(self, supply: Supply, capacity: int) -> None:
        self._supply, self._examples = supply, deque[Tensor](maxlen=capacity)

    def draw(self, rng: np.random.Generator, count: int, side_px: int) -> Tensor:
        """Randomly placed, turned and mirrored crops: (count, side_px, side_px, planes)."""
        while True:
            self._examples.extend(torch.from_numpy(each).to(best_device()) for each in self._supply(rng, count))
            if len(self._examples) >= count:
                break
        examples = [self._examples[index] for index in rng.integers(len(self._examples), size=count)]
        corners = rng.integers(len(examples[0]) - side_px + 1, size=(count, 2)).tolist()
        crops = torch.stack(
            [
                each[top : top + side_px, left : left + side_px]
                for each, (top, left) in zip(examples, corners, strict=True)
            ]
        )
        # All are turned alike, which is quick. An example meets the other turns in other batches.
        return crops.rot90(int(rng.integers(4)), (1, 2)).flip([1] * int(rng.integers(2)))


@contextmanager
def supplied(make: Maker, workers: int, crops_per_example: float) -> Iterator[Supply]:
    """With `workers`, whatever those processes have finished. Without, one example for so many crops."""
    if not workers:
        yield lambda rng, count: [make(rng) for _ in range(rng.poisson(count / crops_per_example))]
        return

    context, seeds = multiprocessing.get_context("spawn"), np.random.SeedSequence()
    with ProcessPoolExecutor(workers, context, initializer=_start_worker, initargs=(make,)) as executor:
        making = deque(executor.submit(_make_one, seed) for seed in seeds.spawn(16 * workers))

        def finished(rng: np.random.Generator, count: int) -> list[NDArray[Any]]:
            examples: list[NDArray[Any]] = []
            while making[0].done() and len(examples) < count:
                examples.append(making.popleft().result())
                making.append(executor.submit(_make_one, *seeds.spawn(1)))
            return examples

        yield finished


_make: Maker


def _start_worker(make: Maker) -> None:
    global _make
    _make = make
    cv2.setNumThreads(1)


def _make_one(seed: np.random.SeedSequence) -> NDArray[Any]:
    return _make(np.random.default_rng(seed))
