"""Train any model, and say whether it is better than what it started from."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from grainlib.learn.evaluation import evaluate_grains, evaluate_phases
from grainlib.learn.loop import Budget, Course, LossCurve
from grainlib.learn.metrics import Scores
from grainlib.learn.outcome import Outcome
from grainlib.learn.plan import Plan
from grainlib.learn.sets import LabelledField, require_labels
from grainlib.learn.train_cellpose import train_cellpose
from grainlib.learn.train_grains import train_grainnet
from grainlib.learn.train_unet import train_unet
from grainlib.progress import Progress, part_of, silent
from grainlib.segment.grainnet import SHIPPED_WEIGHTS
from grainlib.segment.model_files import CELLPOSE_SAM, UNET
from grainlib.segment.registry import DEFAULT_MODEL, load_model
from grainlib.segment.unet import load_phase_model


def train(
    plan: Plan,
    fields: Sequence[LabelledField],
    held_out: Sequence[LabelledField],
    out: Path,
    *,
    checkpoint: Path | None = None,
    progress: Progress = silent,
    on_loss: Callable[[LossCurve], None] | None = None,
    clock: Callable[[], float] = time.monotonic,
) -> Outcome:
    """Train on `fields`, write the weights to `out`, and score them on `held_out`.

    A grain `unet` with no parent is compared with the default model, which the lab would use otherwise.
    """
    require_labels([*fields, *held_out])
    before = None
    if held_out and (plan.parent or plan.kind == "grains"):
        model = DEFAULT_MODEL if plan.model == UNET and not plan.parent else plan.model
        before = _score(plan, model, plan.parent, held_out, part_of(progress, 0, 0.02))

    course = Course(Budget(*plan.limits(len(fields)), clock), checkpoint, part_of(progress, 0.02, 0.98), on_loss)
    if plan.model == UNET:
        curve = train_unet(fields, out, course, plan.parent, kind=plan.kind, names=plan.phase_names)
    elif plan.model == CELLPOSE_SAM:
        curve = train_cellpose(fields, out, course, plan.parent)
    else:
        curve = train_grainnet(fields, out, course, plan.parent or SHIPPED_WEIGHTS)

    after = _score(plan, plan.model, out, held_out, part_of(progress, 0.98, 1)) if held_out else None
    trained_on, scored_on = (tuple(field.name for field in side) for side in (fields, held_out))
    return Outcome(trained_on, scored_on, before, after, tuple(curve))


def _score(plan: Plan, model: str, weights: Path | None, fields: Sequence[LabelledField], progress: Progress) -> Scores:
    def scoring(share_done: float, activity: str) -> None:
        progress(share_done, "Scoring on the held-out fields")

    if plan.kind == "phases" and weights:
        return evaluate_phases(fields, load_phase_model(weights).segment, progress=scoring).scores
    return evaluate_grains(fields, load_model(model, weights, progress).segment, progress=scoring).scores
