"""A machine to kill: a supervisor with its workers, in a process group of their own."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

from grainlib.lab import supervisor
from grainlib.store.database import open_store


@contextmanager
def running(store, **environment):
    """Start one. It leads a process group, and all of that is killed at the end."""
    environment |= {"GRAINLIB_DATA": str(store.folder), "GRAINLIB_DATABASE_URL": store.database_url or ""}
    environment = {**os.environ, **environment, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-m", __name__]
    process = subprocess.Popen(command, env=environment, start_new_session=True)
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


if __name__ == "__main__":
    supervisor.WORKER_MODULE, supervisor.HEARTBEAT_S = "tests.lab.faulty_worker", 0.3
    with supervisor.supervise(open_store()):
        signal.pause()
