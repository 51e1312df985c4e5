"""Train the shipped grainnet weights, and score any weights on the fixed validation set.

python -m benchmarks.train_grainnet train DATA OUT.safetensors [--minutes N] [--parent WEIGHTS.safetensors] [--large]
python -m benchmarks.train_grainnet validate DATA [WEIGHTS.safetensors]

DATA is the folder of reference micrographs. Training that is interrupted goes on when the command is given again.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import torch
import typer

from grainlib.learn.generate import HELD_OUT_STYLES, generate_micrograph
from grainlib.learn.grain_examples import OTHER_SIZES
from grainlib.learn.loop import Budget, Course, fast_optimisers, fit
from grainlib.learn.metrics import grain_scores, mean_scores
from grainlib.learn.sets import LabelledField, read_set
from grainlib.learn.train_grains import Regimen, judge_for, lessons
from grainlib.segment.device import best_device
from grainlib.segment.grainnet import SHIPPED_WEIGHTS, planes
from grainlib.segment.grainnet.model import GrainNet
from grainlib.segment.network import UNet, load_network, save_network

# The tbm crops are named after the picture that they were cut from, and are held out a whole picture at a time.
HELD_OUT = {"316l-train": ("RG3", "RG12", "RG21", "RG37"), "tbm-train": ("12", "24", "28")}

LARGE = {"widths": (32, 64, 128, 192), "depths": (1, 2, 4, 3)}
ON_CPU = Regimen(real_share=0.2, other_sizes=OTHER_SIZES, batch_size=8, pool_size=700)
# An example takes 1.2 MB. A GPU sees so many that it would learn the few real fields by heart at the CPU's share.
ON_GPU = replace(ON_CPU, real_share=0.08, batch_size=64, crop_px=224, pool_size=5000, workers=os.cpu_count() + 1)

app = typer.Typer(help=__doc__, add_completion=False)


def real_fields(data: Path, name: str, held_out: bool) -> list[LabelledField]:
    fields = read_set(data / "grains" / name, "grains")
    return [field for field in fields if (Path(field.name).stem.split("-")[0] in HELD_OUT[name]) == held_out]


def generated_fields(style: str, count: int = 8) -> list[LabelledField]:
    pictures = (generate_micrograph(seed, (512, 640), 30 + 3 * seed, style) for seed in range(count))
    return [LabelledField(micrograph, truth.labels, truth.classes) for micrograph, truth in pictures]


@app.command()
def train(
    data: Path,
    out: Path,
    minutes: float = 105,
    parent: Annotated[Path | None, typer.Option(help="Weights to go on from.")] = None,
    large: Annotated[bool, typer.Option(help="Start a network of 3.9 million parameters, not 1.4.")] = False,
) -> None:
    fields = [field for name in HELD_OUT for field in real_fields(data, name, held_out=False)]
    torch.manual_seed(0)
    new = UNet(planes.INPUTS, planes.OUTPUTS, **LARGE if large else {})
    network, notes = load_network(parent, planes.KIND) if parent else (new, {"steps": 0})
    regimen = ON_GPU if best_device().type == "cuda" else ON_CPU
    steps, checkpoints = notes["steps"], [out.with_suffix(f".{stage}.checkpoint") for stage in (1, 2)]
    stages = [(0.93, 1.5e-3 if parent else 3e-3, replace(regimen, normalises_by_batch=True)), (0.07, 3e-4, regimen)]
    for (share, rate, regimen), checkpoint in zip(stages, checkpoints, strict=True):
        course = Course(Budget(share * minutes), checkpoint, lambda _, activity: print(activity, end="\r"))
        with lessons(network, fields, regimen) as batch_loss:
            steps += fit(network, fast_optimisers(network, rate), batch_loss, course)[-1][0]
    save_network(network, out, planes.KIND, {"steps": steps, "judge": judge_for(network, fields)})
    for checkpoint in checkpoints:
        checkpoint.unlink(missing_ok=True)


@app.command()
def validate(data: Path, weights: Path = typer.Argument(SHIPPED_WEIGHTS)) -> None:  # noqa: B008
    model = GrainNet(weights)
    sets = {name: real_fields(data, name, held_out=True) for name in HELD_OUT}
    for name, fields in (sets | {style: generated_fields(style) for style in HELD_OUT_STYLES}).items():
        scores = mean_scores(
            [grain_scores(each.grains.labels, model.segment(each.micrograph).labels, each.known) for each in fields]
        )
        print(f"{name:16}", *(f"{key} {scores.get(key, float('nan')):6.3f} " for key in ("ap50", "g_bias", "g_error")))


if __name__ == "__main__":
    app()
