"""The one module that knows DBOS, which hands each job to one worker and remembers the steps that it has ended.

The jobs table is the truth. A queue only repeats it, and can be rebuilt from it, as after a restore.
"""

import json
import sqlite3
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, Serializer, SetWorkflowID

from grainlib.store.database import Store
from grainlib.store.records import Job

_SQLITE_FILE = "queue.sqlite"
_POLL_S = 0.2


class _Json(Serializer):
    """In place of pickle, so that nothing in the database can run code."""

    def serialize(self, data: Any) -> str:
        return json.dumps(repr(data) if isinstance(data, BaseException) else data)

    def deserialize(self, serialized_data: str) -> Any:
        return json.loads(serialized_data)


class DurableQueue:
    """This process's end of one queue. Starting under a name resumes the jobs that were under way under it."""

    def __init__(self, store: Store, queue: str, worker: str, execute: Callable[[int], None]) -> None:
        self._queue, self.worker = queue, worker
        self.under_way: set[int] = set()
        DBOS(
            config={
                "name": "grainlib",
                "system_database_url": _database_url(store),
                "executor_id": worker,
                # The default is a hash of the source, under which an upgrade would strand unfinished jobs.
                "application_version": "1",
                "serializer": _Json(),
                "use_listen_notify": False,
                "log_level": "ERROR",
            }
        )

        # Crashes are counted for each step by `JobContext`, so that one bad image does not end a whole job.
        @DBOS.workflow(name="job", max_recovery_attempts=None)
        def workflow(job_id: int) -> None:
            self.under_way.add(job_id)
            try:
                execute(job_id)
            finally:
                self.under_way.discard(job_id)

        self._workflow = workflow
        DBOS.listen_queues([queue])
        DBOS.launch()
        DBOS.register_queue(queue, worker_concurrency=1, polling_interval_sec=_POLL_S)

    def offer(self, job: Job) -> None:
        """Offering a job twice, or from two workers, queues it once."""
        with SetWorkflowID(job.key):
            DBOS.enqueue_workflow(self._queue, self._workflow, job.id)

    def offer_again(self, job: Job) -> None:
        """Take a job from the worker that holds it. The next one goes on from the unfinished step."""
        DBOS.resume_workflow(job.key, queue_name=self._queue)

    def holders(self, jobs: Collection[Job]) -> dict[str, str | None]:
        """By key, the worker that has each job under way, or None where its workflow has ended."""
        keys = [job.key for job in jobs]
        found = DBOS.list_workflows(workflow_ids=keys, load_input=False, load_output=False) if keys else []
        return {
            workflow.workflow_id: workflow.executor_id if workflow.status == "PENDING" else None
            for workflow in found
            if workflow.status != "ENQUEUED"
        }


def run_once(name: str, work: Callable[[], Any]) -> Any:
    """Do a step of the job under way, or return what it returned before a crash."""
    return DBOS.run_step({"name": name}, work)


def _database_url(store: Store) -> str:
    if store.database_url:
        return store.engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
    path = store.folder / _SQLITE_FILE
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    with store.writing(), closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
    return sa.URL.create("sqlite", database=str(path)).render_as_string()
