import errno
from dataclasses import replace
from datetime import timedelta

import pytest

from grainlib.lab import fields, grain_runs, jobs, results, runs
from grainlib.lab.worker import execute, run_pending
from grainlib.segment import registry
from grainlib.store.columns import now
from grainlib.store.records import JobState
from tests.lab import faulty_worker
from tests.lab.fixtures import add_sample, add_segmented_field, etched, on_both_databases, squares


@pytest.fixture(autouse=True)
def test_model(monkeypatch):
    monkeypatch.setitem(registry.MODELS, "thresholded", faulty_worker.MODELS["thresholded"])


def start(store, user, *names, sample="Bar 1"):
    sample_id = add_sample(store, user, sample).id
    added = [fields.add_field(store, user, sample_id, etched(squares(), n), name)[0] for n, name in enumerate(names)]
    return grain_runs.start_grain_run(store, user, [field.id for field in added], "thresholded")


@on_both_databases
def test_a_double_click_starts_one_job(store, admin):
    assert start(store, admin, "a.png") == start(store, admin, "a.png")
    run_pending(store)
    assert start(store, admin, "a.png").id == 2
    assert [len(runs.runs_of_job(store, job_id)) for job_id in (1, 2)] == [1, 1]


def test_a_field_that_fails_is_named_and_the_others_go_on(store, admin):
    job = start(store, admin, "refused.png", "huge.png", "good.png")
    run_pending(store)
    job, (run,) = jobs.get_job(store, job.id), runs.runs_of_job(store, job.id)
    assert job.state == JobState.DONE
    assert job.output["failures"] == ["refused.png: This one will not do.", "huge.png: The worker ran out of memory."]
    assert list(run.failures) == list(run.field_ids[:2])
    assert results.get_result(store, run.result_id).created_by == admin.name


def test_a_sample_that_cannot_be_measured_stops_no_other(store, admin):
    spoilt, sound = add_sample(store, admin, "Spoilt"), add_sample(store, admin, "Sound")
    store.files.path(add_segmented_field(store, admin, spoilt, squares(40)).grains.map_sha256).unlink()
    ids = [add_segmented_field(store, admin, sample, seed=1).field_id for sample in (spoilt, sound)]
    job = grain_runs.start_grain_run(store, admin, ids, "thresholded")
    run_pending(store)
    assert jobs.get_job(store, job.id).error.startswith("Spoilt could not be measured: The stored file")
    assert [run.result_id is not None for run in runs.runs_of_job(store, job.id)] == [False, True]


def test_a_full_disk_fails_the_job_with_the_reason(store, admin, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    job = start(store, admin, "a.png")
    monkeypatch.setattr("grainlib.store.files.write_atomically", full)
    run_pending(store)
    job = jobs.get_job(store, job.id)
    assert job.state == JobState.FAILED
    assert job.error.startswith("a.png: The server could not save a file: No space left on device.")


@on_both_databases
def test_cancelling_keeps_the_finished_fields_and_stores_no_more(store, admin):
    job = start(store, admin, "a.png", "b.png")

    def cancel_before_the_second(name, work):
        if name == "field 2":
            jobs.cancel_job(store, admin, job.id)
        return work()

    execute(store, "worker", job.id, cancel_before_the_second)
    assert jobs.get_job(store, job.id).state == JobState.CANCELLED
    assert [len(runs.list_segmentations(store, field_id)) for field_id in (1, 2)] == [1, 0]


def test_a_step_that_is_done_twice_stores_its_work_once(store, admin):
    job = start(store, admin, "a.png")
    execute(store, "worker", job.id, lambda _, work: work() and work())
    assert jobs.get_job(store, job.id).state == JobState.DONE
    assert len(runs.list_segmentations(store, 1)) == 1


def test_a_slow_model_stays_out_of_the_quick_queue(store, admin):
    assert start(store, admin, "a.png").queue == jobs.Queue.QUICK
    assert grain_runs.start_grain_run(store, admin, [1], "sam").queue == jobs.Queue.SLOW


def test_the_estimate_gives_way_to_the_pace(store, admin):
    job = replace(start(store, admin, "a.png"), estimate_s=10.0)
    assert jobs.seconds_left(job) == 10
    halfway = replace(job, started_at=now() - timedelta(seconds=100), share_done=0.5)
    assert jobs.seconds_left(halfway) == pytest.approx(100, abs=5)
