"""How quickly fields are scored, a `unet` runs, and Cellpose-SAM's grains are derived again from its output."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import timed
from grainlib.learn.evaluation import evaluate_grains
from grainlib.learn.generate import generate_micrograph
from grainlib.learn.loop import Budget, Course
from grainlib.learn.metrics import grain_scores
from grainlib.learn.sets import LabelledField
from grainlib.learn.train_unet import train_unet
from grainlib.segment.cellpose_sam import FLOW_GAIN, grains_from_flows
from grainlib.segment.cellpose_settings import CellposeSettings
from grainlib.segment.registry import load_model


def measure(shape: tuple[int, int], unet: Path) -> None:
    micrograph, truth = generate_micrograph(1, shape, 70)
    field, size = LabelledField(micrograph, truth.labels, truth.classes), f"{shape[1]}×{shape[0]}"
    scores = timed(f"Every score of a {size} field", "", lambda: evaluate_grains([field], lambda *_: truth), 1).scores
    assert scores["map"] == 1 and scores["circle_g_error"] < 1e-3

    model = load_model("unet", unet)
    found = timed(f"unet on a {size} field", "", lambda: model.segment(micrograph), 1)
    assert grain_scores(truth.labels, found.labels)["ap50"] > 0.5

    places, ids = np.indices(shape), truth.labels.ravel()
    centres = np.stack([np.bincount(ids, each.ravel()) for each in places]) / np.bincount(ids).clip(1)
    towards = centres[:, truth.labels] - places
    flows = np.stack([*FLOW_GAIN * towards / np.hypot(*towards).clip(1), truth.labels - 0.5]).astype(np.float16)
    found = timed(
        f"Cellpose-SAM's grains from {size} flows",
        "",
        lambda: grains_from_flows(flows, micrograph, CellposeSettings()),
        1,
    )
    assert grain_scores(truth.labels, found.labels)["ap50"] > 0.85


def main() -> None:
    micrograph, truth = generate_micrograph(0, grain_px=70)
    course = Course(Budget(steps=100))
    with TemporaryDirectory() as folder:
        unet, fields = Path(folder, "unet"), [LabelledField(micrograph, truth.labels, truth.classes)]
        timed("100 steps of unet training", "", lambda: train_unet(fields, unet, course, kind="grains"), 1)
        for shape in [(768, 1024), (1200, 1600), *[(4000, 5000)] * ("--full" in sys.argv)]:
            measure(shape, unet)


if __name__ == "__main__":
    main()
