"""Seeded kills of the real server and its workers: `python -m benchmarks.kills [SEED]`. Not on Windows.

Chromium uploads and corrects, while grainnet runs and trains on small generated fields. After each SIGKILL the
server is started again if it was hit, and nothing else is done for a job.
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from filelock import FileLock
from playwright.sync_api import Browser, sync_playwright

from benchmarks.store import add_generated_sample
from grainlib.lab import fields, grain_runs, jobs, numbers, results, revisions, runs, supervisor, trained_models
from grainlib.lab.access import operator
from grainlib.lab.checked_fields import list_checked_fields
from grainlib.lab.training import start_training
from grainlib.store.records import Job, JobState, Kind, Worker
from tests.browser.driving import WINDOW, Server, Viewer, find_chromium, metric, settle
from tests.lab.fixtures import add_sample, png
from tests.lab.machine import wait_for

SERVER, WORKER, BOTH = "server", "worker", "both"

_USER = operator()
_SHAPE = (288, 384)
_FIELD_COUNT = 6
_TRAINING_MINUTES = 0.5
_PATIENCE_S = 600


class Trial:
    def __init__(self, server: Server, browser: Browser, seed: int) -> None:
        self.server, self.store, self.chance = server, server.store, random.Random(seed)
        self.tabs = browser.new_context(viewport=WINDOW, base_url=server.url)
        self.sample = add_generated_sample(self.store, "Run", _FIELD_COUNT, _SHAPE)
        self.fields = fields.list_fields(self.store, self.sample.id)
        self.checked = list_checked_fields(self.store, self.sample.dataset_id, Kind.GRAINS)
        self.undisturbed = self._maps_of(self._finished(self._start_run()))
        self.kills, self.gone = Counter[str](), set[int]()
        self.acknowledged: list[Callable[[], bool]] = []
        """Each says whether something that a user was told is still so."""

    def upload(self, victim: str) -> None:
        sample = add_sample(self.store, _USER, f"Upload {self.kills.total()}")
        pixels, files = fields.load_micrograph(self.store, self.fields[0]).pixels, []
        for number in range(_FIELD_COUNT):
            content = png(np.roll(pixels, (sample.id, number), (0, 1)))
            files.append({"name": f"{number}.png", "mimeType": "image/png", "buffer": content})

        def stored() -> list[bytes]:
            return [self.store.files.get(field.file_sha256) for field in fields.list_fields(self.store, sample.id)]

        with closing(self.tabs.new_page()) as page:
            page.goto(f"/?sample={sample.id}")
            settle(page)
            page.locator("input[type=file]").first.set_input_files(files)
            count = self.chance.randint(0, _FIELD_COUNT)
            if count == _FIELD_COUNT:
                page.get_by_text(f"Stored {count} fields").wait_for()
            wait_for(lambda: len(fields.list_fields(self.store, sample.id)) >= count)
            self._kill(victim, "an upload", within_s=0.02)
        self._restart(victim)
        count = max(count, len(stored()))
        self.acknowledged.append(lambda: stored() == [file["buffer"] for file in files[:count]])

    def edit(self, victim: str) -> None:
        field = self.chance.choice(self.fields)
        base = revisions.current_revision(self.store, field.id)
        grains = numbers.measure_grain_revision(self.store, field, base).grains
        labels = revisions.load_grain_map(self.store, base).labels
        centres = np.rint([grains.column, grains.row]).astype(int).T.tolist()
        whole = [
            (x, y)
            for (x, y), grain, is_cut in zip(centres, grains.id, grains.is_cut, strict=True)
            if not is_cut and (labels[y - 2 : y + 3, x - 2 : x + 3] == grain).all()
        ]
        first, second = self.chance.sample(whole, 2)
        with closing(self.tabs.new_page()) as page:
            page.goto(f"/grain_size?sample={self.sample.id}&field={field.id}")
            viewer = Viewer(page)
            before = metric(page, "Grains").inner_text()
            viewer.press("Delete")
            viewer.click(*first)
            wait_for(lambda: metric(page, "Grains").inner_text() != before)
            viewer.click(*second)
            self._kill(victim, "an edit", within_s=0.25)
            shown = metric(page, "Grains").inner_text()
        self._restart(victim)
        last = revisions.current_revision(self.store, field.id).number

        def is_kept() -> bool:
            made = revisions.list_revisions(self.store, field.id)[base.number : last]
            measured = [numbers.measure_grain_revision(self.store, field, revision) for revision in made]
            is_whole = [len(grains) - len(each.grains) for each in measured] in ([1], [1, 2])
            return is_whole and shown in [f"{each.whole_field.count:.1f}" for each in measured]

        self.acknowledged.append(is_kept)

    def run(self, victim: str) -> None:
        job, count = self._start_run(), self.chance.randrange(_FIELD_COUNT)
        self._wait(job, lambda now: self._is_under_way(now) and len(self._maps_of(job)) >= count)
        self._kill(victim, "a run", within_s=0.05, job=job)
        self._restart(victim)
        self._finished(job)
        (run,) = runs.runs_of_job(self.store, job.id)
        self.acknowledged.append(lambda: self._maps_of(job) == self.undisturbed)
        self.acknowledged.append(lambda: len(results.result_fields(self.store, run.result_id)) == _FIELD_COUNT)

    def train(self, *victims: str) -> None:
        """Three kills in a row with no progress between them are taken for a fault of the job's, so give two."""
        name = f"Model {self.kills.total()}"
        job = start_training(self.store, _USER, name, "grainnet", self.checked, _TRAINING_MINUTES)
        # One in each half, so that some come after the first checkpoint.
        for half, victim in enumerate(victims):
            share = (half + self.chance.random()) / 2 * 0.98
            self._wait(job, lambda now, share=share: now.share_done > share and self._is_under_way(now))
            self._kill(victim, "training", within_s=0.5, job=job)
            self._restart(victim)
        model = trained_models.get_model(self.store, self._finished(job).output["model_id"])
        self.acknowledged.append(lambda: trained_models.outcome_of(model).after is not None)
        self.acknowledged.append(lambda: trained_models.weights_of(self.store, model).is_file())

    def _kill(self, victim: str, during: str, within_s: float, job: Job | None = None) -> None:
        time.sleep(self.chance.uniform(0, within_s))
        workers = self._workers()
        pids = [] if victim == WORKER else [self.server.process.pid]
        if victim != SERVER:
            pids += [worker.pid for worker in workers if victim == BOTH or (job and worker.queue == job.queue)]
        assert pids
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        self.gone |= {*pids} if victim == WORKER else {worker.pid for worker in workers}
        is_late = job and jobs.get_job(self.store, job.id).is_finished
        self.kills[f"{'just after' if is_late else 'during'} {during}"] += 1
        print(f"Kill {self.kills.total()}: {victim}, during {during}", file=sys.stderr, flush=True)

    def _restart(self, victim: str) -> None:
        if victim == WORKER:
            return
        assert self.server.process.wait() == -signal.SIGKILL
        # A worker holds its lock for as long as it lives, and must not outlive its server.
        for worker in supervisor.list_workers(self.store):
            with FileLock(self.store.folder / "locks" / f"{worker.name}.lock", timeout=60):
                pass
        self.server.__enter__()

    def _workers(self) -> list[Worker]:
        """The table may still list those of a killed server."""
        return [worker for worker in supervisor.list_workers(self.store) if worker.pid not in self.gone]

    def _is_under_way(self, job: Job) -> bool:
        return job.state == JobState.RUNNING and any(worker.queue == job.queue for worker in self._workers())

    def _start_run(self) -> Job:
        return grain_runs.start_grain_run(self.store, _USER, [field.id for field in self.fields])

    def _maps_of(self, job: Job) -> list[str]:
        (run,) = runs.runs_of_job(self.store, job.id)
        made = (each for field in self.fields for each in runs.list_segmentations(self.store, field.id))
        return [each.map_sha256 for each in made if each.run_id == run.id]

    def _wait(self, job: Job, condition: Callable[[Job], bool]) -> Job:
        wait_for(lambda: (now := jobs.get_job(self.store, job.id)).is_finished or condition(now), _PATIENCE_S)
        return jobs.get_job(self.store, job.id)

    def _finished(self, job: Job) -> Job:
        job = self._wait(job, lambda _: False)
        assert job.state == JobState.DONE and not job.output.get("failures"), job
        return job


Round = tuple[Callable[..., None], *tuple[str, ...]]

FIFTY: Sequence[Round] = [
    *((activity, victim) for activity in (Trial.upload, Trial.edit) for victim in (SERVER, BOTH) * 7),
    *((Trial.run, victim) for victim in (WORKER, WORKER, WORKER, WORKER, SERVER, SERVER, BOTH) * 2),
    *((Trial.train, *victims) for victims in ((WORKER, WORKER), (SERVER, WORKER), (WORKER, BOTH), (BOTH, SERVER))),
]


def try_kills(server: Server, browser: Browser, rounds: Sequence[Round], seed: int) -> Trial:
    trial = Trial(server, browser, seed)
    with closing(trial.tabs):
        for activity, *victims in trial.chance.sample(rounds, len(rounds)):
            activity(trial, *victims)
    assert all(is_kept() for is_kept in trial.acknowledged)
    assert {job.state for job in jobs.list_jobs(trial.store, limit=None)} == {JobState.DONE}
    return trial


def main() -> None:
    seed = int(next((word for word in sys.argv[1:] if word.isdecimal()), 0))
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        with Server(Path(folder)) as server:
            trial = try_kills(server, playwright.chromium.launch(executable_path=find_chromium()), FIFTY, seed)
        check = [sys.executable, "-m", "grainlib", "check", "--data", str(trial.store.folder)]
        record = subprocess.run(check, capture_output=True, text=True, check=False)
        assert record.returncode == 0, record.stdout
        assert "Traceback" not in (log := server.log.read_text()), log
        print(f"{trial.kills.total()} kills: {', '.join(f'{n} {when}' for when, n in sorted(trial.kills.items()))}")
        print(f"All {len(jobs.list_jobs(trial.store, limit=None))} jobs finished, and nothing acknowledged was lost")
        print("grainlib check: PASS")


if __name__ == "__main__":
    main()
