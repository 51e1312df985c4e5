"""Train grainnet's judge of borders on the choices that it meets while merging."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import nn

from grainlib.segment.grainnet.evidence import Evidence
from grainlib.segment.grainnet.judge import features, learned_judge
from grainlib.segment.partition import Judge, Neighbours, by_threshold, partition

_HIDDEN = 32
_PASSES = 3


def train_judge(examples: Iterable[tuple[Evidence, NDArray[np.int32]]]) -> list[Any]:
    """The parameters for `learned_judge`, from what the network saw in some fields and their true labels."""
    fields = []
    for evidence, labels in examples:
        truth = cv2.resize(labels, evidence.line.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        fields.append((evidence, evidence.basins() * (truth > 0), truth))
    judge, rows = by_threshold(0.4, 20), []
    for _ in range(_PASSES):  # Each judge leads to other choices, which the next one learns from too.
        rows += [_choices_met(judge, *field) for field in fields]
        parameters = _fit(torch.from_numpy(np.vstack(rows)))
        judge = learned_judge(parameters)
    return parameters


def _choices_met(judge: Judge, evidence: Evidence, basins: NDArray[np.int32], truth: NDArray[Any]) -> NDArray[Any]:
    """Rows of features, each followed by 1 if the border's two regions lie mostly in different grains."""
    overlap = sparse.coo_array((np.ones(truth.size), (basins.ravel(), truth.ravel()))).tocsr().tocoo()
    rows = []

    def watched(found: Neighbours) -> NDArray[Any]:
        shares = sparse.csr_array((overlap.data, (found.region_of_basin[overlap.row], overlap.col)))
        grain = shares.argmax(axis=1)
        rows.append(np.column_stack([features(found), grain[found.first] != grain[found.second]]))
        return judge(found)

    partition(basins, evidence.boundary_planes, watched)
    # A border that waits through many rounds is still one choice.
    return np.unique(np.vstack(rows).astype(np.float32), axis=0)


def _fit(rows: torch.Tensor, steps: int = 3000) -> list[Any]:
    with torch.random.fork_rng():
        torch.manual_seed(0)
        perceptron = nn.Sequential(nn.Linear(rows.shape[1] - 1, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 1))
        optimiser = torch.optim.AdamW(perceptron.parameters(), weight_decay=0.01)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.03, total_steps=steps)
        for _ in range(steps):
            batch = rows[torch.randint(len(rows), (1024,))]
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(perceptron(batch[:, :-1]), batch[:, -1:]).backward()
            optimiser.step()
            schedule.step()
    return [parameter.tolist() for parameter in perceptron.parameters()]
