"""Train `grainnet`, from nothing or from an earlier model."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from grainlib.learn.generate import TRAINING_STYLES, generate_micrograph
from grainlib.learn.grain_examples import OTHER_SIZES, UNKNOWN, GeneratedScenes, Scene, crop
from grainlib.learn.loop import Budget, LossCurve, fast_optimisers, fit
from grainlib.learn.sets import LabelledField
from grainlib.learn.train_judge import train_judge
from grainlib.progress import Progress, silent
from grainlib.segment.device import best_device
from grainlib.segment.grainnet import planes
from grainlib.segment.grainnet.model import look_at
from grainlib.segment.network import Predictor, UNet, load_network, save_network

BATCH_SIZE = 8


def train_grainnet(
    fields: Sequence[LabelledField],
    out: Path,
    budget: Budget,
    parent: Path | None = None,
    checkpoint: Path | None = None,
    progress: Progress = silent,
    on_loss: Callable[[LossCurve], None] | None = None,
) -> LossCurve:
    """Learn from `fields` and write the weights to `out`.

    Generated micrographs are always mixed in. They make a new network general, and keep a fine-tuned one so.
    """
    if parent:
        network, notes = load_network(parent, planes.KIND)
        # What misled the parent has to be unlearned at every size, or the search for the working size finds it again.
        rate, real_share, other_sizes = 8e-4, 0.6, 0.35
    else:
        with torch.random.fork_rng():
            torch.manual_seed(0)
            network = UNet(planes.INPUTS, planes.OUTPUTS)
        rate, real_share, other_sizes = 3e-3, 0.28, OTHER_SIZES
    scenes = [Scene.from_field(field.micrograph.rgb, field.grains) for field in fields]
    # Between equal shares and shares by grains shown, so that neither many small crops nor one mosaic takes over.
    shares = np.sqrt([len(np.unique(scene.labels)) for scene in scenes])
    generated = GeneratedScenes()

    def draw(rng: np.random.Generator) -> Scene:
        if scenes and rng.random() < real_share:
            return scenes[rng.choice(len(scenes), p=shares / shares.sum())]
        return generated.draw(rng)

    def batch_loss(rng: np.random.Generator) -> Tensor:
        crops = [crop(draw(rng), rng, other_sizes) for _ in range(BATCH_SIZE)]
        inputs, *truth = (torch.from_numpy(np.stack(part)).to(best_device()) for part in zip(*crops, strict=True))
        return _loss(network(inputs.permute(0, 3, 1, 2)).float(), *truth)

    optimisers = fast_optimisers(network, rate)
    curve = fit(network, optimisers, batch_loss, budget, checkpoint=checkpoint, progress=progress, on_loss=on_loss)
    judge = notes["judge"] if parent else judge_for(network, fields)
    save_network(network, out, planes.KIND, {"steps": curve[-1][0], "judge": judge})
    return curve


def judge_for(network: UNet, fields: Sequence[LabelledField], per_style: int = 10) -> list[Any]:
    """Train the judge of borders on `fields`, and on generated ones that the network has not seen."""
    styles = [name for name, style in TRAINING_STYLES.items() if style.reveals_grains] * per_style
    pairs = [(field.micrograph, field.grains) for field in fields]
    pairs += [generate_micrograph(10_000 + index, (352, 352), 36, style) for index, style in enumerate(styles)]
    predictor = Predictor(network)
    return train_judge((look_at(predictor, micrograph), truth.labels) for micrograph, truth in pairs)


def _loss(outputs: Tensor, boundary_planes: Tensor, classes: Tensor, weights: Tensor) -> Tensor:
    boundary_logits, class_logits = outputs.split([planes.CLASSES.start, outputs.shape[1] - planes.CLASSES.start], 1)
    boundary_loss = functional.binary_cross_entropy_with_logits(boundary_logits, boundary_planes, weights[:, None])
    # Classes cover areas, so a sparse lattice of pixels teaches them as well as all would. It takes in every
    # position within the network's 2×2 output blocks.
    lattice = np.s_[..., ::3, ::3]
    class_losses = functional.cross_entropy(
        class_logits[lattice], classes[lattice].long(), ignore_index=UNKNOWN, reduction="none"
    )
    return 3 * boundary_loss + 0.5 * class_losses.mean()
