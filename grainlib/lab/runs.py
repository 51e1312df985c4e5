"""Runs: one model or recipe applied to fields, as a job. `grain_runs` shows how a kind of run is built on this."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import sqlalchemy as sa

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.lab.access import acting
from grainlib.lab.fields import get_field, load_micrograph
from grainlib.lab.job_context import JobContext
from grainlib.lab.jobs import Queue, add_job, get_job
from grainlib.lab.results import current_result, settle_others_changes
from grainlib.lab.revisions import append_segmentation, head, put_map
from grainlib.lab.samples import get_sample
from grainlib.measure.statistics import count_of
from grainlib.progress import Progress, part_of
from grainlib.segment.grain_map import GrainMap
from grainlib.segment.phase_map import PhaseMap
from grainlib.segment.registry import ModelRecord
from grainlib.store.database import Store, insert
from grainlib.store.records import Field, Job, Kind, Run, Segmentation, User
from grainlib.store.tables import fields, runs, segmentations

Segmenter = Callable[[Field, Micrograph, Progress], tuple[GrainMap | PhaseMap, ModelRecord]]

QUICK_SECONDS_PER_MEGAPIXEL = 2.0
QUICK_SECONDS = 120.0
"""A run that is expected to take longer than either goes to the slow queue, out of the way of quick ones."""


@dataclass(frozen=True)
class RunPlan:
    """What to run. All but the first two become columns of each `Run`."""

    job_kind: str
    seconds_per_megapixel: float
    kind: Kind
    model: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    recipe_id: int | None = None
    trained_model_id: int | None = None

    def estimate_s(self, chosen: Iterable[Field]) -> float:
        return self.seconds_per_megapixel * sum(field.width * field.height for field in chosen) / 1e6


def start_runs(store: Store, user: User, plan: RunPlan, field_ids: Iterable[int]) -> Job:
    """Start one job, with one run for each sample that these fields belong to."""
    field_ids = list(dict.fromkeys(field_ids))
    found = {field.id: field for field in store.all(Field, fields.select().where(fields.c.id.in_(field_ids)))}
    if not field_ids or len(found) != len(field_ids):
        raise GrainlibError("Choose at least one stored field to run on.")
    by_sample = defaultdict(list)
    for field_id in field_ids:
        by_sample[found[field_id].sample_id].append(field_id)
    columns = {name: getattr(plan, name) for name in ("kind", "model", "parameters", "recipe_id", "trained_model_id")}
    estimate_s = plan.estimate_s(found.values())
    is_quick = estimate_s <= QUICK_SECONDS and plan.seconds_per_megapixel <= QUICK_SECONDS_PER_MEGAPIXEL
    title = f"{plan.model} on {count_of(len(field_ids), 'field')}"
    with acting(store, user) as connection:
        arguments, queue = {**columns, "field_ids": field_ids}, Queue.QUICK if is_quick else Queue.SLOW
        job_id, is_new = add_job(connection, user, plan.job_kind, title, arguments, queue, estimate_s)
        for sample_id, ids in by_sample.items() if is_new else ():
            values = {"sample_id": sample_id, "job_id": job_id, "field_ids": tuple(ids), **columns}
            insert(connection, runs, **values, created_by=user.name)
    return get_job(store, job_id)


def get_run(store: Store, run_id: int) -> Run:
    return store.get(Run, runs, run_id)


def list_runs(store: Store, sample_id: int, kind: Kind | None = None, limit: int = 50) -> list[Run]:
    """Newest first."""
    kept = runs.select().where(runs.c.sample_id == sample_id, runs.c.binned_at.is_(None))
    return store.all(Run, (kept.where(runs.c.kind == kind) if kind else kept).order_by(runs.c.id.desc()).limit(limit))


def runs_of_job(store: Store, job_id: int) -> list[Run]:
    return store.all(Run, runs.select().where(runs.c.job_id == job_id).order_by(runs.c.id))


def list_segmentations(store: Store, field_id: int) -> list[Segmentation]:
    """What each run made of this field, newest first. `grainlib.store.maps` loads their maps."""
    made = segmentations.select().where(segmentations.c.field_id == field_id)
    return store.all(Segmentation, made.order_by(segmentations.c.id.desc()))


def segment_fields(job: JobContext, segment: Segmenter) -> None:
    """Do a job's runs, a step for each field. A field that fails is named in its run, and the others go on."""
    total, done, failures, unmeasured = len(job.arguments["field_ids"]), 0, [], []
    for run in runs_of_job(job.store, job.job.id):
        failed = {}
        for field_id in run.field_ids:
            progress = part_of(job.progress, done / total, (done + 1) / total)
            try:
                job.step(f"field {field_id}", partial(_segment_field, job, run, field_id, segment, progress))
            except GrainlibError as error:
                failed[field_id] = str(error)
                failures.append(f"{get_field(job.store, field_id).name}: {error}")
            done += 1
        try:
            job.step(f"run {run.id}", partial(_end_run, job, run, failed))
        except GrainlibError as error:
            unmeasured.append(f"{get_sample(job.store, run.sample_id).name} could not be measured: {error}")
    job.publish(failures=failures)
    if len(failures) == total:
        raise GrainlibError(failures[0] if total == 1 else f"No field could be segmented. {failures[0]}")
    if unmeasured:
        raise GrainlibError(" ".join(unmeasured))


def _segment_field(job: JobContext, run: Run, field_id: int, segment: Segmenter, progress: Progress) -> None:
    store = job.store
    if store.scalars(sa.select(segmentations.c.id).filter_by(field_id=field_id, run_id=run.id)):
        return
    field = get_field(store, field_id)
    progress(0, field.name)
    found, model = segment(
        field, load_micrograph(store, field), lambda share, doing: progress(share, f"{field.name}: {doing}")
    )
    map_sha256 = put_map(store, field_id, found)
    settle_others_changes(store, run.sample_id, job.author)
    with store.writing() as connection:
        job.update(connection)
        base, change = head(connection, field_id), f"Segmented by {run.model}"
        append_segmentation(connection, job.author, base, change, run.kind, model, map_sha256, run.id)


def _end_run(job: JobContext, run: Run, failed: dict[int, str]) -> None:
    result = current_result(job.store, run.sample_id, run.kind) if len(failed) < len(run.field_ids) else None
    with job.store.writing() as connection:
        ended = runs.update().where(runs.c.id == run.id, runs.c.result_id.is_(None))
        connection.execute(ended.values(failures=failed, result_id=result.id if result else None))
