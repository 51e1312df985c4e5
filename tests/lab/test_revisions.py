from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from grainlib.errors import GrainlibError
from grainlib.images.box import Box
from grainlib.images.calibration import Calibration
from grainlib.lab import grain_runs, jobs, results, revisions
from grainlib.lab.revisions import ConflictError, current_revision, edit_map, load_grain_map, redo, undo
from grainlib.lab.worker import run_pending
from grainlib.segment.grain_map import PixelClass
from grainlib.store.database import Store
from grainlib.store.records import JobState, Verdict
from tests.lab.fixtures import add_sample, add_segmented_field, on_both_databases, squares


def merge(store, user, base, grain_id):
    grain_map = load_grain_map(store, base)
    labels = np.where(grain_map.labels == grain_id, grain_id - 1, grain_map.labels)
    return edit_map(store, user, base, replace(grain_map, labels=labels), "Merged 2 grains")


def grain_count(store, revision):
    return len(np.unique(load_grain_map(store, revision).labels))


def test_fifty_merges_all_undone_and_reloaded_give_the_original_mask(store, admin):
    field_id = add_segmented_field(store, admin, add_sample(store, admin)).field_id
    grain_runs.start_grain_run(store, admin, [field_id], "watershed")
    run_pending(store)
    original = revision = current_revision(store, field_id)
    for grain_id in range(2, 102, 2):
        revision = merge(store, admin, revision, grain_id)
    assert (grain_count(store, revision), revision.grains.edit_count) == (grain_count(store, original) - 50, 50)
    while revision.undo_to_id:
        revision = undo(store, admin, revision)
    reopened = Store(store.folder)
    assert current_revision(reopened, field_id).grains == original.grains
    assert len(revisions.list_revisions(reopened, field_id)) == original.number + 100


@on_both_databases
def test_undo_and_redo_walk_the_edits_and_a_new_edit_ends_redo(store, admin):
    revision = add_segmented_field(store, admin, add_sample(store, admin))
    revision = merge(store, admin, merge(store, admin, revision, 2), 4)
    merged = []
    for step in (undo, undo, redo, redo, undo):
        revision = step(store, admin, revision)
        merged.append(221 - grain_count(store, revision))
    assert merged == [1, 0, 1, 2, 1]
    revision = merge(store, admin, revision, 6)
    with pytest.raises(GrainlibError, match="nothing to redo"):
        redo(store, admin, revision)
    assert grain_count(store, undo(store, admin, undo(store, admin, revision))) == 221


@on_both_databases
def test_a_run_never_replaces_a_correction_made_after_it_was_started(store, team):
    sample = add_sample(store, team["admin"])
    busy, idle = (add_segmented_field(store, team["admin"], sample, seed=seed) for seed in range(2))
    job = grain_runs.start_grain_run(store, team["admin"], [busy.field_id, idle.field_id], "watershed")
    corrected = merge(store, team["analyst"], busy, 2)
    revisions.set_calibration(store, team["analyst"], idle, Calibration(2))
    run_pending(store)
    assert current_revision(store, busy.field_id) == corrected
    assert current_revision(store, idle.field_id).change == "Segmented by watershed"
    [failure] = jobs.get_job(store, job.id).output["failures"]
    assert "corrected or accepted after this run was started" in failure


def test_undoing_corrections_never_brings_an_earlier_scale_back(store, admin):
    field_id = add_segmented_field(store, admin, add_sample(store, admin)).field_id
    [revision] = revisions.set_scale_of_fields(store, admin, [field_id], Calibration(0.25), override=True)
    revision = undo(store, admin, merge(store, admin, revision, 2))
    with pytest.raises(GrainlibError, match="nothing to undo"):
        undo(store, admin, revision)


@on_both_databases
def test_the_second_of_two_people_is_told_and_overwrites_nothing(store, team):
    seen_by_both = add_segmented_field(store, team["admin"], add_sample(store, team["admin"]))
    first = merge(store, team["analyst"], seen_by_both, 2)
    with pytest.raises(ConflictError, match=r"analyst has changed this field in the meantime \(Merged 2 grains\)"):
        merge(store, team["approver"], seen_by_both, 4)
    assert current_revision(store, first.field_id) == first


@on_both_databases
def test_ten_users_and_a_worker_writing_at_once_lose_nothing(store, admin):
    sample = add_sample(store, admin)
    shared, run_on = (
        add_segmented_field(store, admin, sample, squares(20, (60, 80)), seed).field_id for seed in (0, 1)
    )

    def user(number):
        # A store each, as in separate processes, so that the database alone keeps them apart.
        own, saved = Store(store.folder, store.database_url), 0
        while saved < (50 if number < 2 else 5):
            try:
                revisions.set_verdict(own, admin, current_revision(own, shared), Verdict.ACCEPTED, f"{number}-{saved}")
                saved += 1
            except ConflictError:
                pass
        own.close()

    def worker():
        for _ in range(50):
            grain_runs.start_grain_run(store, admin, [run_on], "watershed")
            run_pending(store)

    with ThreadPoolExecutor(11) as pool:
        for future in [pool.submit(worker), *(pool.submit(user, number) for number in range(10))]:
            future.result()
    saved = revisions.list_revisions(store, shared)
    assert [revision.number for revision in saved] == list(range(1, 3 + 140 + 1))
    assert len({revision.reason for revision in saved[3:]}) == 140
    assert [job.state for job in jobs.list_jobs(store)] == [JobState.DONE] * 50
    measured = results.result_fields(store, results.current_result(store, sample.id).id)
    assert [revision.number for _, revision in measured] == [143, 53]


def test_exclusions_apply_at_once_and_can_be_taken_back(store, admin):
    revision = add_segmented_field(store, admin, add_sample(store, admin))
    revision = revisions.set_exclusions(store, admin, revision, [Box(0, 200, 320, 240)])
    grain_map = load_grain_map(store, revision)
    assert (grain_map.classes[200:] == PixelClass.EXCLUDED).all() and not grain_map.labels[200:].any()
    assert load_grain_map(store, revisions.set_exclusions(store, admin, revision, [])).labels.all()


def test_a_new_run_needs_a_new_acceptance_and_the_corrections_can_be_had_back(store, admin):
    revision = merge(store, admin, add_segmented_field(store, admin, add_sample(store, admin)), 2)
    accepted = revisions.set_verdict(store, admin, revision, Verdict.ACCEPTED)
    grain_runs.start_grain_run(store, admin, [revision.field_id], "watershed")
    run_pending(store)
    rerun = current_revision(store, revision.field_id)
    assert (rerun.verdict, rerun.change) == (Verdict.UNREVIEWED, "Segmented by watershed")
    assert revisions.revert(store, admin, rerun, accepted).grains == accepted.grains


def test_changes_that_cannot_be(store, admin):
    revision = add_segmented_field(store, admin, add_sample(store, admin))
    with pytest.raises(GrainlibError, match="Say why the field is rejected"):
        revisions.set_verdict(store, admin, revision, Verdict.REJECTED, " ")
    with pytest.raises(GrainlibError, match=r"labels are 80 × 60 px, but field 1\.png is 320 × 240 px"):
        edit_map(store, admin, revision, squares(20, (60, 80)), "Redrew")
