"""A worker process: it does the jobs of one queue, one at a time. `grainlib.lab.supervisor` starts and watches it."""

import logging
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NoReturn

import sqlalchemy as sa
from filelock import FileLock

from grainlib.lab.grain_runs import warm_model
from grainlib.lab.job_context import JobContext, Stopped, explain, working_folder
from grainlib.lab.jobs import JOB_KINDS, Queue, finish, get_job, list_jobs, update_unfinished
from grainlib.lab.results import bring_up_to_date, settled_changes
from grainlib.lab.supervisor import SILENCE_S, list_workers
from grainlib.store.columns import now
from grainlib.store.database import Store, open_store
from grainlib.store.records import UNFINISHED, Job, JobState
from grainlib.store.tables import job_attempts, jobs, workers

if TYPE_CHECKING:
    from grainlib.lab.queues import DurableQueue

_POLL_S = 0.1
_CHORES_S = 2.0
_MEASURE_AGAIN_S = 600.0
_QUIET = timedelta(seconds=5)
_UNRECORDED = "The worker could not record how this job ended; the disk may have been full. Run it again."

_log = logging.getLogger(__name__)


def execute(store: Store, worker: str, job_id: int, run_once: Callable[[str, Callable[[], Any]], Any]) -> None:
    """Do a job, or go on with one, and record how it ended."""
    with store.writing() as connection:
        started_at = sa.func.coalesce(jobs.c.started_at, sa.literal(now(), jobs.c.started_at.type))
        update_unfinished(connection, job_id, state=JobState.RUNNING, worker=worker, started_at=started_at)
    job = JobContext(store, get_job(store, job_id), run_once)
    with suppress(Stopped):
        try:
            job.begin()
            resolve_name(JOB_KINDS[job.job.kind])(job)
            ending: dict[str, Any] = {"state": JobState.DONE, "share_done": 1.0}
        except Exception as error:
            ending = {"state": JobState.FAILED, "error": explain(error)}
        with store.writing() as connection:
            job.update(connection)
            finish(connection, job_id, activity="", **ending)
    if get_job(store, job_id).is_finished:
        with store.writing() as connection:
            connection.execute(job_attempts.delete().filter_by(job_id=job_id))
        shutil.rmtree(working_folder(store, job.job), ignore_errors=True)


def run_pending(store: Store) -> None:
    """Do the waiting jobs here and now, with no queue: for scripts and tests that run no worker."""
    while waiting := [job for job in list_jobs(store, unfinished=True, limit=None) if job.state == JobState.WAITING]:
        execute(store, f"process {os.getpid()}", waiting[-1].id, lambda _, work: work())


class _Dispatcher:
    """Offers the table's jobs to the queue, and looks after those that nobody is doing."""

    def __init__(self, store: Store, queue: Queue, durable: "DurableQueue") -> None:
        self.store, self.queue, self.durable = store, queue, durable
        self.offered: set[int] = set()
        self.first_seen: dict[tuple[str, datetime | None], float] = {}
        self.dropped: set[int] = set()
        self.measure_again_at: dict[int, float] = {}
        self.chores_at = 0.0

    def tick(self) -> None:
        mine = jobs.select().where(jobs.c.queue == self.queue, jobs.c.state.in_(UNFINISHED)).order_by(jobs.c.id)
        for job in self.store.all(Job, mine.where(jobs.c.id.not_in(self.offered))):
            self.durable.offer(job)
            self.offered.add(job.id)
        if time.monotonic() - self.chores_at >= _CHORES_S:
            self.chores_at = time.monotonic()
            unfinished = self.store.all(Job, mine)
            self.offered &= {job.id for job in unfinished}
            self._rescue(unfinished)
            if self.queue == Queue.QUICK and not unfinished:
                self._make_results()

    def _make_results(self) -> None:
        """Of changes that nobody has asked about, so that History shows them. Only briefly: a job may be waiting."""
        deadline = time.monotonic() + _CHORES_S / 4
        for sample_id in settled_changes(self.store, _QUIET):
            if time.monotonic() > deadline:
                return
            if time.monotonic() < self.measure_again_at.get(sample_id, 0):
                continue
            try:
                bring_up_to_date(self.store, sample_id)
            except Exception as error:  # Whoever opens the sample tries again, and is shown the error.
                self.measure_again_at[sample_id] = time.monotonic() + _MEASURE_AGAIN_S
                _log.warning("Sample %s could not be measured: %s", sample_id, explain(error))

    def _rescue(self, unfinished: list[Job]) -> None:
        holders = self.durable.holders(unfinished)
        beats = {worker.name: worker.seen_at for worker in list_workers(self.store)}
        # Silence is timed by this machine's clock alone, since the other's may be wrong.
        last_beats = [(name, beats.get(name)) for name in filter(None, holders.values())]
        self.first_seen = {beat: self.first_seen.get(beat, time.monotonic()) for beat in last_beats}
        # On a full disk a job can end here with nothing recorded. One that is only about to begin looks the same once.
        ours = {job.id for job in unfinished if holders.get(job.key) == self.durable.worker}
        dropped_before, self.dropped = self.dropped, ours - self.durable.under_way
        for job in (job for job in unfinished if job.key in holders):
            holder = holders[job.key]
            if holder is None:
                with self.store.writing() as connection:
                    finish(connection, job.id, JobState.FAILED, error=_UNRECORDED)
            elif holder == self.durable.worker:
                if job.id in dropped_before & self.dropped:
                    self.durable.offer_again(job)
            elif time.monotonic() - self.first_seen[holder, beats.get(holder)] > SILENCE_S:
                _log.warning("%s has gone silent, so job %s goes to another worker.", holder, job.id)
                self.durable.offer_again(job)


def main() -> NoReturn:
    from grainlib.lab.queues import DurableQueue, run_once

    queue, name = Queue(sys.argv[1]), sys.argv[2]
    logging.basicConfig(format=f"%(asctime)s {name}: %(message)s")
    store = open_store()
    store.wait_out_restarts()
    _leave_with_supervisor(store, name)
    if hasattr(os, "nice"):  # Pages come before any job, and a quick run before a long one.
        os.nice(9 if queue == Queue.QUICK else 19)
    # The last process of this name must be gone before its jobs are resumed.
    with FileLock(store.folder / "locks" / f"{name}.lock"):
        if queue == Queue.QUICK:
            store.files.remove_leftovers()
            with suppress(Exception):  # A run reports the same failure to the user.
                device = warm_model().record.device
                with store.writing() as connection:
                    connection.execute(workers.update().filter_by(name=name).values(device=device))
        durable = DurableQueue(store, queue, name, lambda job_id: execute(store, name, job_id, run_once))
        dispatcher = _Dispatcher(store, queue, durable)
        while True:
            try:
                dispatcher.tick()
            except Exception as error:
                _log.warning("Trying again shortly: %s", explain(error))
                time.sleep(_CHORES_S)
            time.sleep(_POLL_S)


def _leave_with_supervisor(store: Store, name: str) -> None:
    """Exit when standard input closes, as it does however the supervisor ends. The job resumes at the next start."""
    # On Windows, a blocked read of the original handle would stall the loading of libraries.
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # Ctrl-C and service managers signal the whole group. The supervisor's orderly stop follows.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=leave).start())

    def leave() -> None:
        try:
            # Being stopped is not the job's fault.
            with store.writing() as connection:
                held = sa.select(jobs.c.id).where(jobs.c.state.in_(UNFINISHED), jobs.c.worker == name)
                connection.execute(job_attempts.delete().where(job_attempts.c.job_id.in_(held)))
        finally:
            os._exit(0)

    def watch() -> None:
        os.read(lifeline, 1)
        leave()

    threading.Thread(target=watch, daemon=True).start()


if __name__ == "__main__":
    try:
        main()
    except Exception:
        # DBOS's threads would keep a broken worker alive, and the supervisor from replacing it.
        _log.exception("The worker cannot go on.")
        os._exit(1)
