"""Train the shipped grainnet weights, and score any weights on the fixed validation set.

python -m benchmarks.train_grainnet train DATA OUT.safetensors [--minutes N]
python -m benchmarks.train_grainnet validate DATA [WEIGHTS.safetensors]

DATA is the folder of reference micrographs. Training that is interrupted goes on when the command is given again.
"""

from pathlib import Path

import typer

from grainlib.learn.generate import HELD_OUT_STYLES, generate_micrograph
from grainlib.learn.loop import Budget
from grainlib.learn.metrics import grain_scores, mean_scores
from grainlib.learn.sets import LabelledField, read_set
from grainlib.learn.train_grains import train_grainnet
from grainlib.segment.grainnet import SHIPPED_WEIGHTS
from grainlib.segment.grainnet.model import GrainNet

# The tbm crops are named after the picture that they were cut from, and are held out a whole picture at a time.
HELD_OUT = {"316l-train": ("RG3", "RG12", "RG21", "RG37"), "tbm-train": ("12", "24", "28")}

app = typer.Typer(help=__doc__, add_completion=False)


def real_fields(data: Path, name: str, held_out: bool) -> list[LabelledField]:
    fields = read_set(data / "grains" / name, "grains")
    return [field for field in fields if (Path(field.name).stem.split("-")[0] in HELD_OUT[name]) == held_out]


def generated_fields(style: str, count: int = 8) -> list[LabelledField]:
    pictures = (generate_micrograph(seed, (512, 640), 30 + 3 * seed, style) for seed in range(count))
    return [LabelledField(micrograph, truth.labels, truth.classes) for micrograph, truth in pictures]


@app.command()
def train(data: Path, out: Path, minutes: float = 105) -> None:
    fields = [field for name in HELD_OUT for field in real_fields(data, name, held_out=False)]
    checkpoint = out.with_suffix(".checkpoint")
    train_grainnet(
        fields, out, Budget(minutes), checkpoint=checkpoint, progress=lambda _, activity: print(activity, end="\r")
    )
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
