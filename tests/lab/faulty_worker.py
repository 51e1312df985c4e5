"""The real worker, with more things that it can be asked to do and without the wait for torch.

The model "thresholded" takes its time, and crashes the process on an image called poison.png. The job "count"
stands for training: it counts slowly, and keeps a checkpoint.
"""

import os
import signal
import sqlite3
import time

import numpy as np
import sqlalchemy as sa
from scipy import ndimage

from grainlib.atomic import write_atomically
from grainlib.errors import GrainlibError
from grainlib.lab import jobs, worker
from grainlib.segment import registry
from grainlib.segment.grain_map import GrainMap

MODELS = {"thresholded": registry.ModelChoice("tests.lab.faulty_worker:Thresholded", "", 0.1)}
JOB_KINDS = {kind: f"tests.lab.faulty_worker:{kind}" for kind in ("count", "fill_the_disk")}


class Thresholded:
    record = registry.ModelRecord("thresholded", None, "cpu", {})

    def __init__(self, weights, progress, seconds=0.0):
        self.seconds = seconds

    def segment(self, micrograph, progress):
        if micrograph.name == "poison.png":
            os.kill(os.getpid(), signal.SIGKILL)
        if micrograph.name == "refused.png":
            raise GrainlibError("This one will not do.")
        if micrograph.name == "huge.png":
            raise MemoryError
        time.sleep(self.seconds)
        progress(0.9, "labelling")
        labels = ndimage.grey_dilation(ndimage.label(micrograph.grey > 128)[0], 3)
        return GrainMap(labels, (labels > 0).astype(np.uint8))


def count(job):
    checkpoint, end = job.folder / "count", job.arguments["to"]

    def work():
        start = int(checkpoint.read_text()) if checkpoint.exists() else 0
        job.publish(began_at=start)
        for number in range(start, end):
            write_atomically(checkpoint, b"%d" % number)
            job.progress(number / end, "counting")
            time.sleep(0.05)
        return end

    job.publish(counted=job.step("count", work))


def fill_the_disk(job):
    """The first time, neither of the databases takes a write until the job has ended."""
    if job.job.output:
        job.publish(resumed=True)
        return
    job.publish(began=True)
    full_until = time.monotonic() + 0.5

    @sa.event.listens_for(sa.Engine, "commit")
    def refuse(_):
        if time.monotonic() < full_until:
            raise sa.exc.OperationalError(None, None, sqlite3.OperationalError("database or disk is full"))


def register():
    registry.MODELS.update(MODELS)
    jobs.JOB_KINDS.update(JOB_KINDS)


if __name__ == "__main__":
    register()
    worker.warm_model = lambda: Thresholded
    worker.SILENCE_S = float(os.environ.get("SILENCE_S", worker.SILENCE_S))
    worker._CHORES_S = 0.3
    worker.main()
