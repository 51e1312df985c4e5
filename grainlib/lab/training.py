"""Training a model on the lab's checked fields, as a job that goes on from its checkpoint after a crash."""

from collections.abc import Sequence
from dataclasses import replace

from grainlib.errors import GrainlibError
from grainlib.lab.checked_fields import CheckedField, checked_field, load_labelled
from grainlib.lab.job_context import JobContext
from grainlib.lab.jobs import Queue, start_job
from grainlib.lab.trained_models import add_model, free_name, get_model, pictures_learned, weights_of
from grainlib.learn.plan import Plan
from grainlib.learn.splits import HELD_OUT_SHARE, hold_out
from grainlib.segment.model_files import UNET
from grainlib.store.database import Store
from grainlib.store.records import Job, Kind, TrainedModel, User

_MOST_LOSS_POINTS = 300


def estimate_s(start: str | TrainedModel, fields: Sequence[CheckedField], minutes: float | None, device: str) -> float:
    """`start` is a model's name, or the team's model to go on from."""
    megapixels = sum(each.field.width * each.field.height for each in fields) / 1e6
    return _plan(fields[0].kind, start, minutes).estimate_s(len(fields), HELD_OUT_SHARE * megapixels, device)


def start_training(
    store: Store,
    user: User,
    name: str,
    start: str | TrainedModel,
    fields: Sequence[CheckedField],
    minutes: float | None = None,
    device: str = "cpu",
) -> Job:
    """Part of `fields` is held out for the scores. Corrections made from now on do not reach this model."""
    if not fields:
        raise GrainlibError("Choose at least one checked field to train on.")
    arguments = {
        "name": free_name(store, name),
        "kind": fields[0].kind,
        "start": start if isinstance(start, str) else start.id,
        # One picture that is filed twice could otherwise be both learned and scored.
        "revision_ids": list({each.picture_key: each.revision.id for each in fields}.values()),
        "minutes": minutes,
    }
    title, seconds = f"Training {arguments['name']}", estimate_s(start, fields, minutes, device)
    return start_job(store, user, "train", title, arguments, queue=Queue.TRAINING, estimate_s=seconds)


def run(job: JobContext) -> None:
    job.publish(model_id=job.step("train", lambda: _train(job)))


def _train(job: JobContext) -> int:
    from grainlib.learn.training import train

    store, kind, start = job.store, Kind(job.arguments["kind"]), job.arguments["start"]
    parent = None if isinstance(start, str) else get_model(store, start)
    job.progress(0, "Reading the fields")
    checked = [checked_field(store, revision_id, kind) for revision_id in job.arguments["revision_ids"]]
    labelled, phase_names = load_labelled(store, checked)
    plan = _plan(kind, parent or start, job.arguments["minutes"])
    plan = replace(plan, parent=weights_of(store, parent) if parent else None, phase_names=phase_names)

    keys = {field: each.picture_key for field, each in zip(labelled, checked, strict=True)}
    learned = pictures_learned(parent) if parent else set()
    fields, held_out = hold_out(labelled, [field for field in labelled if keys[field] in learned])
    learned |= {key for field, key in keys.items() if field not in held_out}

    out = job.folder / "weights"
    outcome = train(
        plan,
        fields,
        held_out,
        out,
        checkpoint=job.folder / "checkpoint",
        progress=job.progress,
        on_loss=lambda curve: job.publish(loss=_thinned(curve)),
    )
    data = {"revision_ids": job.arguments["revision_ids"], "pictures_learned": sorted(learned), "phases": phase_names}
    origin = parent.name if parent else None if start == UNET else start
    outcome = replace(outcome, loss=_thinned(outcome.loss))
    return add_model(job, kind, plan.model, store.files.put(out.read_bytes()), origin, data, outcome)


def _plan(kind: Kind, start: str | TrainedModel, minutes: float | None) -> Plan:
    model = start if isinstance(start, str) else start.architecture
    return Plan(kind.value, model, minutes)


def _thinned(curve: Sequence[tuple[int, float]]) -> tuple[tuple[int, float], ...]:
    """Few enough points to store and draw every second, the last one among them."""
    return tuple(curve[:: -(len(curve) // _MOST_LOSS_POINTS + 1)][::-1])
