"""Scoring models and recipes against the lab's checked fields, as a job whose outcome is kept."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import sqlalchemy as sa
from pydantic import TypeAdapter

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.lab.checked_fields import CheckedField, checked_field, load_labelled
from grainlib.lab.job_context import JobContext
from grainlib.lab.jobs import Queue, start_job
from grainlib.lab.recipes import RecipeChoice, recipe_of, title_of
from grainlib.lab.trained_models import get_model, pictures_learned, weights_of
from grainlib.learn import evaluation
from grainlib.learn.evaluation import Protocol, evaluate_grains, evaluate_phases
from grainlib.learn.segmenters import by_recipe
from grainlib.learn.sets import LabelledField
from grainlib.measure.statistics import count_of
from grainlib.progress import Progress, part_of
from grainlib.rules.recipe import recipe_from_table
from grainlib.segment.phase_map import PhaseMap
from grainlib.segment.registry import load_model
from grainlib.store.database import Store, insert
from grainlib.store.records import Evaluation, Job, Kind, TrainedModel, User
from grainlib.store.tables import evaluations

Candidate = TrainedModel | RecipeChoice
"""For grains, text is a model's name. For phases it is a built-in recipe's."""


@dataclass(frozen=True)
class Entry:
    """How one candidate did."""

    title: str
    found: evaluation.Evaluation | None = None
    error: str | None = None
    caution: str | None = None
    pictures: tuple[str, ...] = ()
    """For phases, the stored picture of its errors on each field."""


_ENTRY = TypeAdapter(Entry)


def candidate_title(candidate: Candidate) -> str:
    return f"{candidate.name} (the team's)" if isinstance(candidate, TrainedModel) else title_of(candidate)


def list_evaluations(store: Store, kind: Kind, limit: int = 100) -> list[Evaluation]:
    """Newest first."""
    kept = evaluations.select().where(evaluations.c.kind == kind, evaluations.c.binned_at.is_(None))
    return store.all(Evaluation, kept.order_by(evaluations.c.id.desc()).limit(limit))


def entries_of(record: Evaluation) -> list[Entry]:
    return [_ENTRY.validate_python(entry) for entry in record.scores["entries"]]


def start_evaluation(
    store: Store,
    user: User,
    candidates: Sequence[Candidate],
    fields: Sequence[CheckedField],
    protocol: Protocol | None = None,
) -> Job:
    if not (candidates and fields):
        raise GrainlibError("Choose at least one model or recipe, and one checked field.")
    kind = fields[0].kind
    arguments = {
        "kind": kind,
        "candidates": [_described(candidate, kind) for candidate in candidates],
        "revision_ids": [each.revision.id for each in fields],
        "field_ids": [each.field.id for each in fields],
        "protocol": asdict(protocol or Protocol()),
    }
    title = f"{', '.join(map(candidate_title, candidates))} on {count_of(len(fields), 'field')}"
    return start_job(store, user, "evaluate", title, arguments, queue=Queue.SLOW)


def run(job: JobContext) -> None:
    kind, candidates = Kind(job.arguments["kind"]), job.arguments["candidates"]
    checked = [checked_field(job.store, revision_id, kind) for revision_id in job.arguments["revision_ids"]]
    fields, phase_names = load_labelled(job.store, checked)

    def score(candidate: Mapping[str, Any], progress: Progress) -> dict[str, Any]:
        model = get_model(job.store, candidate["model_id"]) if "model_id" in candidate else None
        entry = Entry(candidate["title"])
        if model and (seen := sum(each.picture_key in pictures_learned(model) for each in checked)):
            entry = replace(entry, caution=f"It trained on {seen} of these fields, so its scores flatter it.")
        try:
            if kind == Kind.GRAINS:
                name, weights = (model.architecture, weights_of(job.store, model)) if model else (entry.title, None)
                segment = load_model(name, weights, part_of(progress, 0, 0)).segment
                protocol = Protocol(**job.arguments["protocol"])
                return asdict(replace(entry, found=evaluate_grains(fields, segment, protocol, progress)))
            pictures: list[str] = []

            def keep(field: LabelledField, png: bytes) -> None:
                pictures.append(job.store.files.put(png))

            in_order = partial(_in_order, phase_names, _phase_segmenter(job.store, model, candidate, progress))
            found = evaluate_phases(fields, in_order, keep, progress)
            return asdict(replace(entry, found=found, pictures=tuple(pictures)))
        except GrainlibError as error:
            return asdict(replace(entry, error=str(error)))

    entries = []
    for done, candidate in enumerate(candidates):
        progress = part_of(job.progress, done / len(candidates), (done + 1) / len(candidates))
        entries.append(job.step(f"candidate {done}", partial(score, candidate, progress)))
    job.publish(evaluation_id=job.step("keep", lambda: _keep(job, {"entries": entries, "phases": phase_names})))


def _described(candidate: Candidate, kind: Kind) -> dict[str, Any]:
    described: dict[str, Any] = {"title": candidate_title(candidate)}
    if isinstance(candidate, TrainedModel):
        described["model_id"] = candidate.id
    elif kind == Kind.PHASES:
        described["recipe"] = recipe_of(candidate).to_table()
    return described


def _phase_segmenter(
    store: Store, model: TrainedModel | None, candidate: Mapping[str, Any], progress: Progress
) -> Callable[[Micrograph, Progress], PhaseMap]:
    if model is None:
        return by_recipe(recipe_from_table(candidate["recipe"]), part_of(progress, 0, 0))
    from grainlib.segment.unet import load_phase_model

    return load_phase_model(weights_of(store, model)).segment


def _in_order(
    names: tuple[str, ...],
    segment: Callable[[Micrograph, Progress], PhaseMap],
    micrograph: Micrograph,
    progress: Progress,
) -> PhaseMap:
    """Phases are matched to the reference's by name. The others fill the places that are left, in their order."""
    found = segment(micrograph, progress)
    left = (number for number in count() if number >= len(names) or names[number] not in found.names)
    numbers = [names.index(name) if name in names else next(left) for name in found.names]
    return PhaseMap(np.array(numbers, np.uint8)[found.classes], names)


def _keep(job: JobContext, scores: Mapping[str, Any]) -> int:
    with job.store.writing() as connection:
        job.update(connection)
        if evaluation_id := connection.scalar(sa.select(evaluations.c.id).filter_by(job_id=job.job.id)):
            return int(evaluation_id)
        values = {"name": job.job.title, "kind": job.arguments["kind"], "settings": job.arguments, "scores": scores}
        return insert(connection, evaluations, **values, job_id=job.job.id, created_by=job.author)
