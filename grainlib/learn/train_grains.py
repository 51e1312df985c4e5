"""Train `grainnet`, from nothing or from an earlier model."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from grainlib.learn.example_pool import ExamplePool, supplied
from grainlib.learn.generate import TRAINING_STYLES, generate_micrograph
from grainlib.learn.grain_examples import PARTS, UNKNOWN, RealExamples, Scene, generated_example
from grainlib.learn.loop import Course, LossCurve, fast_optimisers, fit
from grainlib.learn.sets import LabelledField
from grainlib.learn.train_judge import train_judge
from grainlib.segment.device import best_device
from grainlib.segment.grainnet import planes
from grainlib.segment.grainnet.model import look_at
from grainlib.segment.network import Predictor, UNet, load_network, save_network

_FINE_TUNING_RATE = 8e-4


@dataclass(frozen=True)
class Regimen:
    """What a batch holds. The defaults fine-tune in minutes on a CPU."""

    real_share: float = 0.75
    other_sizes: float = 0.35
    """What misled the parent has to be unlearned at every size, or the search for the working size finds it again."""
    normalises_by_batch: bool = False
    """A new network needs it, but must finish without: it learns to know a rare scene, such as one with no grains,
    by how that stands out from its batch, and in use there is no batch."""
    batch_size: int = 8
    crop_px: int = 160
    pool_size: int = 250
    workers: int = 0
    """Processes that make examples: none, or at least two. A GPU needs many."""


def train_grainnet(fields: Sequence[LabelledField], out: Path, course: Course, parent: Path) -> LossCurve:
    """Fine-tune `parent` on `fields`, and write the weights to `out`."""
    network, notes = load_network(parent, planes.KIND)
    with lessons(network, fields, Regimen()) as batch_loss:
        optimisers = fast_optimisers(network, _FINE_TUNING_RATE)
        curve = fit(network, optimisers, batch_loss, course)
    save_network(network, out, planes.KIND, {"steps": curve[-1][0], "judge": notes["judge"]})
    return curve


@contextmanager
def lessons(
    network: UNet, fields: Sequence[LabelledField], regimen: Regimen
) -> Iterator[Callable[[np.random.Generator], Tensor]]:
    """The loss on a batch. Generated micrographs make a new network general, and keep a fine-tuned one so."""
    real = RealExamples([Scene.from_field(field.micrograph.rgb, field.grains) for field in fields], regimen.other_sizes)
    real_workers = math.ceil(regimen.workers / 16)
    with (
        supplied(real, real_workers, crops_per_example=4) as real_supply,
        supplied(generated_example, regimen.workers - real_workers, crops_per_example=10) as generated_supply,
    ):
        pools = ExamplePool(real_supply, regimen.pool_size // 4), ExamplePool(generated_supply, regimen.pool_size)

        def batch_loss(rng: np.random.Generator) -> Tensor:
            real_count = rng.binomial(regimen.batch_size, regimen.real_share)
            counts = zip(pools, (real_count, regimen.batch_size - real_count), strict=True)
            with torch.autocast(best_device().type, enabled=False):  # It cannot join float16 tensors.
                batch = torch.cat([pool.draw(rng, count, regimen.crop_px) for pool, count in counts if count])
            inputs, *truth = (part.float() for part in batch.permute(0, 3, 1, 2).split(PARTS, 1))
            network.train(regimen.normalises_by_batch)
            return _loss(network(_jittered(inputs, rng)).float(), *truth)

        yield batch_loss


def _jittered(inputs: Tensor, rng: np.random.Generator) -> Tensor:
    """In use, the exposure is that of a whole field and not of a crop."""
    shape = (len(inputs), 1, 1, 1)
    gain, offset = inputs.new_tensor(np.array([rng.lognormal(0, 0.25, shape), rng.normal(0, 0.25, shape)]))
    inputs[:, :3] = inputs[:, rng.permutation(3).tolist()] * gain + offset
    return inputs.contiguous(memory_format=torch.channels_last)


def judge_for(network: UNet, fields: Sequence[LabelledField], per_style: int = 10) -> list[Any]:
    """Train the judge of borders on `fields`, and on generated ones that the network has not seen."""
    styles = [name for name, style in TRAINING_STYLES.items() if style.reveals_grains] * per_style
    pairs = [(field.micrograph, field.grains) for field in fields]
    pairs += [generate_micrograph(10_000 + index, (384, 384), 40, style) for index, style in enumerate(styles)]
    predictor = Predictor(network)
    return train_judge((look_at(predictor, micrograph), truth.labels) for micrograph, truth in pairs)


def _loss(outputs: Tensor, boundary_planes: Tensor, classes: Tensor, weights: Tensor) -> Tensor:
    boundary_logits, class_logits = outputs.split([planes.CLASSES.start, outputs.shape[1] - planes.CLASSES.start], 1)
    boundary_loss = functional.binary_cross_entropy_with_logits(boundary_logits, boundary_planes, weights)
    # Classes cover areas, so a sparse lattice of pixels teaches them as well as all would. It takes in every
    # position within the network's 2×2 output blocks.
    lattice = np.s_[..., ::3, ::3]
    class_losses = functional.cross_entropy(
        class_logits[lattice], classes[:, 0][lattice].long(), ignore_index=UNKNOWN, reduction="none"
    )
    return 3 * boundary_loss + 0.5 * class_losses.mean()
