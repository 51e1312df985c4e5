"""Keeps this machine's worker processes running, one for each queue, and vouches for them to other machines."""

import itertools
import logging
import os
import re
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

import sqlalchemy as sa
from filelock import FileLock, Timeout

from grainlib.errors import GrainlibError
from grainlib.lab.jobs import Queue
from grainlib.store.columns import now
from grainlib.store.database import DATA_VARIABLE, DATABASE_VARIABLE, Store
from grainlib.store.records import UNFINISHED, Worker
from grainlib.store.tables import jobs, workers

WORKER_MODULE = "grainlib.lab.worker"
HEARTBEAT_S = 3.0
SILENCE_S = 30.0
"""After so long without a heartbeat, a worker's jobs go to another."""

_POLL_S = 0.25
_RESTART_PAUSE_S = 2.0
_FORGOTTEN_AFTER = timedelta(days=1)

_log = logging.getLogger(__name__)


def list_workers(store: Store) -> list[Worker]:
    return store.all(Worker, workers.select().order_by(workers.c.name))


def live_workers(store: Store) -> list[Worker]:
    return [worker for worker in list_workers(store) if is_alive(worker)]


def is_alive(worker: Worker) -> bool:
    return (now() - worker.seen_at).total_seconds() < SILENCE_S


@contextmanager
def supervise(store: Store, queues: Iterable[Queue] = Queue) -> Iterator[None]:
    """Run workers while the block runs. The quick one starts at once, and the others with their first job."""
    stop = threading.Event()
    with _claim_name(store) as machine:
        slots = [_Slot(store, queue, f"{machine}.{queue}") for queue in queues]
        thread = threading.Thread(target=_watch, args=(store, slots, stop), name="supervisor", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            for slot in slots:
                slot.stop()
            with suppress(GrainlibError), store.writing() as connection:
                connection.execute(workers.delete().where(workers.c.name.in_([slot.name for slot in slots])))


class _Slot:
    """One worker's place, which a new process takes when the last one dies."""

    def __init__(self, store: Store, queue: Queue, name: str) -> None:
        self.store, self.queue, self.name = store, queue, name
        self.process: subprocess.Popen[bytes] | None = None
        self.started_at: datetime = now()
        self._next_start = 0.0

    def keep_running(self) -> bool:
        """Start a process if one is missing, and say whether one was started."""
        if (self.process and self.process.poll() is None) or time.monotonic() < self._next_start:
            return False
        if self.process:
            _log.warning("The worker %s ended with code %s, and is restarted.", self.name, self.process.returncode)
            self.stop()
        self._next_start = time.monotonic() + _RESTART_PAUSE_S
        environment = os.environ | {
            DATA_VARIABLE: str(self.store.folder),
            DATABASE_VARIABLE: self.store.database_url or "",
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        command = [sys.executable, "-P", "-m", WORKER_MODULE, self.queue, self.name]
        self.process, self.started_at = subprocess.Popen(command, stdin=subprocess.PIPE, env=environment), now()
        return True

    def stop(self) -> None:
        if self.process and self.process.stdin:
            self.process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(5)
            self.process.kill()
            self.process.wait()


def _watch(store: Store, slots: list[_Slot], stop: threading.Event) -> None:
    next_beat, pause = 0.0, 0.0
    while not stop.wait(pause):
        try:
            needed = {Queue.QUICK, *store.scalars(sa.select(jobs.c.queue).where(jobs.c.state.in_(UNFINISHED)))}
            started = [slot.keep_running() for slot in slots if slot.process or slot.queue in needed]
            if any(started) or time.monotonic() >= next_beat:
                _beat(store, slots)
                next_beat = time.monotonic() + HEARTBEAT_S
            pause = _POLL_S
        except (GrainlibError, OSError, sa.exc.SQLAlchemyError) as error:
            _log.warning("The workers cannot be looked after just now: %s", error)
            pause = HEARTBEAT_S


def _beat(store: Store, slots: list[_Slot]) -> None:
    with store.writing() as connection:
        connection.execute(workers.delete().where(workers.c.seen_at < now() - _FORGOTTEN_AFTER))
        for slot in slots:
            if slot.process:
                beat = {"queue": slot.queue, "pid": slot.process.pid, "started_at": slot.started_at, "seen_at": now()}
                if not connection.execute(workers.update().filter_by(name=slot.name).values(beat)).rowcount:
                    connection.execute(workers.insert().values(name=slot.name, **beat))


@contextmanager
def _claim_name(store: Store) -> Iterator[str]:
    """The machine's name, numbered if it is in use. It is the same after a restart, so jobs resume at once."""
    host = re.sub(r"[^\w.-]", "_", socket.gethostname())
    for number in itertools.count(1):
        name = host if number == 1 else f"{host}-{number}"
        lock = FileLock(store.folder / "locks" / f"{name}.lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        try:
            yield name
        finally:
            lock.release()
        return
