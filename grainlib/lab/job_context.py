"""What a job's function is given, and how to write one.

A kind of job is a function of a `JobContext`, named in `grainlib.lab.jobs.JOB_KINDS`::

    def run(job: JobContext) -> None:
        total = job.step("count", lambda: count(job.store, job.arguments["sample_id"], job.progress))
        job.publish(total=total)

If the worker dies, the function is called again from the top. Steps that had ended return what they returned then,
and the one under way is done again. So ask for the same steps in the same order each time, and make each safe to
repeat. A `GrainlibError` fails the job with its message.
"""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast

import sqlalchemy as sa

from grainlib.errors import GrainlibError
from grainlib.lab.jobs import update_unfinished
from grainlib.store.database import Store
from grainlib.store.records import UNFINISHED, Job
from grainlib.store.tables import job_attempts, jobs

MAX_ATTEMPTS = 3
_OUTSIDE_STEPS = ""
_PROGRESS_INTERVAL_S = 0.2
_REAL_PROGRESS = 0.01

Output = TypeVar("Output")


class Stopped(BaseException):
    """The job was cancelled, or given to another worker. It is no `Exception`, so that no library swallows it."""


@dataclass
class JobContext:
    store: Store
    job: Job
    run_once: Callable[[str, Callable[[], Any]], Any]
    """Does a step, or returns its recorded output."""
    _reported_at: float = field(default=0.0, init=False)

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.job.arguments)

    @property
    def author(self) -> str:
        """The name of the user who started the job, for all that it writes."""
        return self.job.created_by

    @property
    def folder(self) -> Path:
        """For checkpoints. It outlives the worker, and is removed when the job ends."""
        folder = working_folder(self.store, self.job)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    def step(self, name: str, work: Callable[[], Output]) -> Output:
        """Do `work`, whose output must be plain JSON values. Any failure is raised as a `GrainlibError`.

        A step that has crashed three workers in a row, with no progress in between, fails without a fourth try.
        """

        def attempt() -> tuple[Output | None, str | None]:
            try:
                self._count_attempt(name)
                return work(), None
            except Exception as error:
                return None, explain(error)

        output, failure = self.run_once(name, attempt)
        if failure is not None:
            raise GrainlibError(failure)
        return cast(Output, output)

    def progress(self, share_done: float, activity: str) -> None:
        """A `grainlib.progress.Progress`. Call it often: it is cheap, and it is where a cancelled job stops."""
        if time.monotonic() - self._reported_at < _PROGRESS_INTERVAL_S:
            return
        with self.store.writing() as connection:
            share_at_start = self.job.share_done
            self.update(connection, share_done=min(max(float(share_done), share_at_start), 1.0), activity=activity)
            if share_done > share_at_start + _REAL_PROGRESS:
                connection.execute(job_attempts.update().filter_by(job_id=self.job.id).values(attempts=1))
        self._reported_at = time.monotonic()

    def publish(self, **values: Any) -> None:
        """Add plain values to the job's `output`, where pages see them at once."""
        with self.store.writing() as connection:
            output = connection.execute(sa.select(jobs.c.output).where(jobs.c.id == self.job.id)).scalar_one()
            self.update(connection, output={**output, **values})

    def update(self, connection: sa.Connection, **values: Any) -> None:
        """Raise `Stopped` unless the job is still this worker's to do. Call it in each transaction that stores work."""
        ours = sa.select(jobs.c.id).filter_by(id=self.job.id, worker=self.job.worker)
        if not connection.scalar(ours.where(jobs.c.state.in_(UNFINISHED))):
            raise Stopped
        if values:
            update_unfinished(connection, self.job.id, **values)

    def begin(self) -> None:
        """Count this start, against crashes outside any step."""
        self._count_attempt(_OUTSIDE_STEPS)

    def _count_attempt(self, step: str) -> None:
        forget = job_attempts.delete().filter_by(job_id=self.job.id)
        with self.store.writing() as connection:
            self.update(connection)
            crashes = connection.scalar(forget.filter_by(step=step).returning(job_attempts.c.attempts)) or 0
            connection.execute(forget.filter_by(step=_OUTSIDE_STEPS))
            connection.execute(job_attempts.insert().values(job_id=self.job.id, step=step, attempts=crashes + 1))
        if crashes >= MAX_ATTEMPTS:
            raise GrainlibError(
                f"This crashed the worker {MAX_ATTEMPTS} times, so it was given up. "
                "The usual cause is too little memory for so large an image or model."
            )


def explain(error: Exception) -> str:
    """An error in words for a user. One that is not theirs to mend also goes to the log in full."""
    if isinstance(error, GrainlibError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The worker ran out of memory."
    if isinstance(error, sa.exc.OperationalError):
        return f"The queue's database could not be used: {error.orig}."
    if isinstance(error, OSError) and error.strerror:
        return f"The worker could not use {error.filename or 'its disk'}: {error.strerror}."
    logging.getLogger(__name__).error("A job failed.", exc_info=error)
    return f"Something unexpected went wrong ({type(error).__name__}: {error}). The server's log has the details."


def working_folder(store: Store, job: Job) -> Path:
    return store.folder / "jobs" / job.key
