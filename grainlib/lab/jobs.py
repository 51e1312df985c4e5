"""Starting, watching and cancelling jobs. The work itself is done by `grainlib.lab.worker`.

A job is a row, written in the same transaction as whatever it belongs to, so none is ever lost on its way to the queue.
"""

import uuid
from collections.abc import Mapping
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from grainlib.lab.access import acting, log
from grainlib.store.columns import now
from grainlib.store.database import Store, insert
from grainlib.store.records import UNFINISHED, Job, JobState, User
from grainlib.store.tables import jobs

JOB_KINDS = {
    "grains": "grainlib.lab.grain_runs:run",
    "phases": "grainlib.lab.phase_runs:run",
    "regions": "grainlib.lab.regions:run",
    "train": "grainlib.lab.training:run",
    "upload model": "grainlib.lab.trained_models:check_upload",
    "evaluate": "grainlib.lab.evaluations:run",
}
"""`module:function` for each kind. The function takes a `grainlib.lab.job_context.JobContext`."""


class Queue(StrEnum):
    """Each has a worker process of its own, which does one job at a time."""

    QUICK = "quick"
    """Seconds: someone is waiting for it."""
    SLOW = "slow"
    """Large models and evaluations."""
    TRAINING = "training"


def start_job(
    store: Store,
    user: User,
    kind: str,
    title: str,
    arguments: Mapping[str, Any],
    *,
    queue: Queue = Queue.QUICK,
    estimate_s: float | None = None,
) -> Job:
    """Queue a job, whose `arguments` are ids and plain values. Asking twice for what is under way starts it once."""
    with acting(store, user) as connection:
        job_id, _ = add_job(connection, user, kind, title, arguments, queue, estimate_s)
    return get_job(store, job_id)


def add_job(
    connection: sa.Connection,
    user: User,
    kind: str,
    title: str,
    arguments: Mapping[str, Any],
    queue: Queue,
    estimate_s: float | None,
) -> tuple[int, bool]:
    """`start_job` inside the caller's transaction. Returns the job's id, and whether it is new."""
    if kind not in JOB_KINDS:
        raise KeyError(f"{kind!r} is not in JOB_KINDS")
    same = sa.select(jobs.c.id).where(jobs.c.state.in_(UNFINISHED), jobs.c.kind == kind, jobs.c.arguments == arguments)
    if job_id := connection.scalar(same):
        return job_id, False
    described = {"kind": kind, "title": title, "arguments": arguments, "queue": queue, "estimate_s": estimate_s}
    return insert(connection, jobs, key=uuid.uuid4().hex, **described, created_by=user.name), True


def get_job(store: Store, job_id: int) -> Job:
    return store.get(Job, jobs, job_id)


def list_jobs(store: Store, *, kind: str | None = None, unfinished: bool = False, limit: int | None = 50) -> list[Job]:
    """Newest first."""
    query = jobs.select().order_by(jobs.c.id.desc()).limit(limit)
    if kind:
        query = query.where(jobs.c.kind == kind)
    if unfinished:
        query = query.where(jobs.c.state.in_(UNFINISHED))
    return store.all(Job, query)


def cancel_job(store: Store, user: User, job_id: int) -> None:
    """The work stops when it next reports progress. Fields that it has finished keep their segmentations."""
    with acting(store, user) as connection:
        if finish(connection, job_id, JobState.CANCELLED, activity=f"Cancelled by {user.name}"):
            log(connection, user, f"Cancelled job {job_id}")


def seconds_left(job: Job) -> float | None:
    """The estimate made beforehand, giving way to the pace so far as the job gets on."""
    if job.is_finished:
        return 0.0
    if job.started_at is None or job.share_done <= 0:
        return job.estimate_s
    total_at_this_pace = (now() - job.started_at).total_seconds() / job.share_done
    trust = 1.0 if job.estimate_s is None else min(1.0, 4 * job.share_done)
    return (1 - job.share_done) * (trust * total_at_this_pace + (1 - trust) * (job.estimate_s or 0.0))


def update_unfinished(connection: sa.Connection, job_id: int, **values: Any) -> bool:
    """Change a job unless it has ended, and say whether it was changed."""
    unfinished = jobs.update().where(jobs.c.id == job_id, jobs.c.state.in_(UNFINISHED))
    return bool(connection.execute(unfinished.values(**values)).rowcount)


def finish(connection: sa.Connection, job_id: int, state: JobState, **values: Any) -> bool:
    return update_unfinished(connection, job_id, state=state, finished_at=now(), **values)
