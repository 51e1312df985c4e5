"""The real worker, with two more things that it can be asked to do and without the wait for torch.

The model "thresholded" takes its time, and crashes the process on an image called poison.png. The job "count"
stands for training: it counts slowly, and keeps a checkpoint.
"""

import os
import signal
import time

import numpy as np
from scipy import ndimage

from grainlib.atomic import write_atomically
from grainlib.errors import GrainlibError
from grainlib.lab import jobs, worker
from grainlib.segment import registry
from grainlib.segment.grain_map import GrainMap

MODELS = {"thresholded": registry.ModelChoice("tests.lab.faulty_worker:Thresholded", "", 0.1)}
JOB_KINDS = {"count": "tests.lab.faulty_worker:count"}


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


def register():
    registry.MODELS.update(MODELS)
    jobs.JOB_KINDS.update(JOB_KINDS)


if __name__ == "__main__":
    register()
    worker.warm_model = lambda: Thresholded
    worker.SILENCE_S = float(os.environ.get("SILENCE_S", worker.SILENCE_S))
    worker.main()
