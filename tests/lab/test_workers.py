"""Real worker processes, killed at bad moments."""

import os
import signal

import pytest

from grainlib.lab import fields, grain_runs, jobs, revisions, runs, supervisor
from grainlib.segment import registry
from grainlib.store import tables
from grainlib.store.history import Search, search_results
from grainlib.store.records import JobState, Verdict
from tests.lab import faulty_worker
from tests.lab.fixtures import add_sample, etched, on_postgresql, squares
from tests.lab.machine import running, wait_for

pytestmark = pytest.mark.skipif(os.name != "posix", reason="kills process groups")


@pytest.fixture(autouse=True)
def test_jobs(monkeypatch):
    monkeypatch.setitem(registry.MODELS, "thresholded", faulty_worker.MODELS["thresholded"])
    for kind, function in faulty_worker.JOB_KINDS.items():
        monkeypatch.setitem(jobs.JOB_KINDS, kind, function)
    monkeypatch.setattr(supervisor, "WORKER_MODULE", faulty_worker.__name__)


def start_run(store, user, names, seconds=0.0):
    sample_id = add_sample(store, user).id
    added = [fields.add_field(store, user, sample_id, etched(squares(), n), name)[0] for n, name in enumerate(names)]
    return grain_runs.start_grain_run(store, user, [field.id for field in added], "thresholded", {"seconds": seconds})


def finished(store, job):
    wait_for(lambda: jobs.get_job(store, job.id).is_finished)
    return jobs.get_job(store, job.id)


def test_an_image_that_kills_the_worker_fails_alone_while_training_goes_on(store, admin):
    training = jobs.start_job(store, admin, "count", "Count", {"to": 10**6}, queue=jobs.Queue.TRAINING)
    job = start_run(store, admin, ["a.png", "poison.png", "c.png"])
    with supervisor.supervise(store):
        job = finished(store, job)
        assert job.state == JobState.DONE
        (failure,) = job.output["failures"]
        assert failure.startswith("poison.png: This crashed the worker 3 times")
        assert [len(runs.list_segmentations(store, field_id)) for field_id in (1, 2, 3)] == [1, 0, 1]

        training = jobs.get_job(store, training.id)
        assert (training.state, training.activity, training.output) == (JobState.RUNNING, "counting", {"began_at": 0})
        jobs.cancel_job(store, admin, training.id)
        wait_for(lambda: not any((store.folder / "jobs").iterdir()))

        # Nobody asks for this change's result, so the worker makes it.
        revisions.set_verdict(store, admin, revisions.current_revision(store, 2), Verdict.REJECTED, "Too large")
        with store.writing() as connection:
            connection.execute(tables.changed_samples.update().values(created_at=job.created_at))
        wait_for(lambda: "poison.png was rejected: Too large" in search_results(store, Search()).rows[0].warnings)
    assert supervisor.list_workers(store) == []


def test_a_job_whose_end_could_not_be_recorded_goes_on_once_there_is_room(store, admin):
    job = jobs.start_job(store, admin, "fill_the_disk", "Fill", {})
    with supervisor.supervise(store):
        job = finished(store, job)
    assert (job.state, job.output) == (JobState.DONE, {"began": True, "resumed": True})


@on_postgresql
def test_the_job_of_a_machine_that_is_gone_for_good_is_taken_over(store, admin):
    with running(store, SILENCE_S="2") as one, running(store, SILENCE_S="2") as other:
        wait_for(lambda: sum(worker.device is not None for worker in supervisor.live_workers(store)) == 2)
        job = start_run(store, admin, ["a.png", "b.png", "c.png", "d.png"], seconds=0.4)
        (first,) = wait_for(lambda: runs.list_segmentations(store, 1))
        holder = jobs.get_job(store, job.id).worker
        (pid,) = (worker.pid for worker in supervisor.live_workers(store) if worker.name == holder)
        assert os.getpgid(pid) in (one.pid, other.pid)
        os.killpg(os.getpgid(pid), signal.SIGKILL)
        job = finished(store, job)
    assert (job.state, job.output["failures"]) == (JobState.DONE, [])
    assert job.worker != holder
    assert runs.list_segmentations(store, 1) == [first]
    assert [len(runs.list_segmentations(store, field_id)) for field_id in (2, 3, 4)] == [1, 1, 1]
