"""A process to kill: the server's supervisor, and with `busy` a user who uploads, runs, edits and trains unceasingly.

It prints a line for each write that was reported done.
"""

import itertools
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import replace

from grainlib.lab import fields, grain_runs, jobs, results, revisions, supervisor
from grainlib.lab.access import local_user
from grainlib.store.database import open_store
from tests.lab import faulty_worker
from tests.lab.fixtures import add_sample, etched, squares


@contextmanager
def running(store, *arguments, output=None, **environment):
    """Start one. It leads a process group, and all of that is killed at the end."""
    environment |= {"GRAINLIB_DATA": str(store.folder), "GRAINLIB_DATABASE_URL": store.database_url or ""}
    environment = {**os.environ, **environment, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-m", __name__, *arguments]
    process = subprocess.Popen(command, env=environment, stdout=output, start_new_session=True)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "Waited in vain"
        time.sleep(0.02)
    return found


def keep_busy(store, user):
    for number in itertools.count(time.time_ns()):
        sample = add_sample(store, user, f"Bar {number // 4}")
        field, _ = fields.add_field(store, user, sample.id, etched(squares(), number), f"{number}.png")
        print("fields", field.id, flush=True)
        for kind, start in (
            ("grains", lambda ids: grain_runs.start_grain_run(store, user, ids, "thresholded", {"seconds": 0.1})),
            ("count", lambda _: jobs.start_job(store, user, "count", "Count", {"to": 30}, queue=jobs.Queue.TRAINING)),
        ):
            if len(jobs.list_jobs(store, kind=kind, unfinished=True)) < 2:
                print("jobs", start([each.id for each in fields.list_fields(store, sample.id)]).id, flush=True)
        for revision in revisions.current_revisions(store, sample.id).values():
            base = revision
            with suppress(revisions.ConflictError):
                if base.grains is None:
                    base = revisions.import_map(store, user, base, squares(), faulty_worker.Thresholded.record, "Drawn")
                grain_map = revisions.load_grain_map(store, base)
                edited = replace(grain_map, labels=grain_map.labels + (grain_map.labels > 0))
                print("revisions", revisions.edit_map(store, user, base, edited, "Renumbered").id, flush=True)
        print("results", results.current_result(store, sample.id).id, flush=True)


if __name__ == "__main__":
    faulty_worker.register()
    supervisor.WORKER_MODULE, supervisor.HEARTBEAT_S = faulty_worker.__name__, 0.3
    with supervisor.supervise(open_store()):
        keep_busy(open_store(), local_user()) if "busy" in sys.argv else signal.pause()
