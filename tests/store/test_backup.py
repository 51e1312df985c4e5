import errno
import os
import threading

import pytest

from grainlib.errors import GrainlibError
from grainlib.lab import accounts, fields, grain_runs, jobs, numbers, results, revisions
from grainlib.lab.worker import run_pending
from grainlib.store.backup import back_up, restore
from grainlib.store.database import SQLITE_FILE, Store
from grainlib.store.integrity import verify
from grainlib.store.records import JobState
from tests.lab.fixtures import PASSWORD, add_sample, add_segmented_field, on_both_databases
from tests.store.postgres import new_database_url


@on_both_databases
def test_a_backup_restores_to_the_other_kind_of_database(store, team, tmp_path):
    sample = add_sample(store, team["analyst"], "Ωmega", tags={"a": "1"})
    field_id = add_segmented_field(store, team["analyst"], sample).field_id
    approved = results.approve(store, team["approver"], results.current_result(store, sample.id).id)
    waiting = grain_runs.start_grain_run(store, team["analyst"], [field_id], "watershed")
    token = accounts.sign_in(store, "viewer", PASSWORD)
    back_up(store, tmp_path / "backup")

    restored = Store(tmp_path / "restored", None if store.database_url else new_database_url())
    assert restore(tmp_path / "backup", restored).lost_files == ()
    assert results.current_result(restored, sample.id) == approved
    assert numbers.grain_numbers(restored, approved) == numbers.grain_numbers(store, approved)
    assert revisions.list_revisions(restored, field_id) == revisions.list_revisions(store, field_id)
    assert accounts.user_of(restored, token) is None
    assert accounts.user_of(restored, accounts.sign_in(restored, "viewer", PASSWORD)).name == "viewer"
    run_pending(restored)
    assert jobs.get_job(restored, waiting.id).state == JobState.DONE
    assert results.current_result(restored, sample.id).replaces_id == approved.id
    assert verify(restored).problems == ()


@on_both_databases
def test_a_backup_made_during_writes_is_whole(store, admin, tmp_path):
    sample, stop = add_sample(store, admin), threading.Event()

    def keep_writing():
        for seed in range(1, 1000):
            add_segmented_field(store, admin, sample, seed=seed)
            if stop.is_set():
                return

    add_segmented_field(store, admin, sample)
    writer = threading.Thread(target=keep_writing)
    writer.start()
    copied = back_up(store, tmp_path / "backup")
    stop.set()
    writer.join()
    restored = Store(tmp_path / "restored")
    restore(copied.database, restored)
    assert verify(restored).problems == copied.lost_files == ()
    assert results.current_result(restored, sample.id).estimates[0].value == pytest.approx(8.3335, abs=1e-3)


def test_a_second_backup_copies_only_what_is_new_and_keeps_the_first(store, admin, tmp_path):
    sample = add_sample(store, admin)
    add_segmented_field(store, admin, sample)
    first = back_up(store, tmp_path / "backup")
    add_segmented_field(store, admin, sample, seed=1)
    assert (first.new_files, back_up(store, tmp_path / "backup").new_files) == (2, 1)
    for source, count in ((first.database, 1), (tmp_path / "backup", 2)):
        restored = Store(tmp_path / f"restored {count}")
        restore(source, restored)
        assert len(fields.list_fields(restored, sample.id)) == count


def test_restoring_never_overwrites_and_a_backup_never_goes_in_the_store(store, admin, tmp_path):
    back_up(store, tmp_path / "backup")
    add_sample(store, admin)
    with pytest.raises(GrainlibError, match="already holds data"):
        restore(tmp_path / "backup", store)
    with pytest.raises(GrainlibError, match="is not a backup"):
        restore(tmp_path, store)
    with pytest.raises(GrainlibError, match="is part of a store"):
        back_up(store, store.folder / "backup")


def test_damaged_and_missing_files_are_named_and_never_spoil_a_backup(store, admin, tmp_path):
    revision = add_segmented_field(store, admin, add_sample(store, admin))
    original = fields.get_field(store, revision.field_id).file_sha256
    back_up(store, tmp_path / "earlier")
    store.files.path(original).write_bytes(b"rot")
    store.files.path(revision.grains.map_sha256).unlink()
    damaged, missing = verify(store).problems
    assert damaged.endswith(f"{original}, the micrograph field 1.png, is damaged.")
    assert missing.endswith(f"{revision.grains.map_sha256} is missing.")
    assert set(back_up(store, tmp_path / "new").lost_files) == {original, revision.grains.map_sha256}
    assert back_up(store, tmp_path / "earlier").lost_files == ()


def test_a_database_that_would_restore_to_less_than_it_seems_is_refused(store, admin, tmp_path):
    add_sample(store, admin)
    (tmp_path / "notes.sqlite").write_text("Not a database")
    for database in (store.folder / SQLITE_FILE, tmp_path / "notes.sqlite"):
        with pytest.raises(GrainlibError, match="is not a backup"):
            restore(database, Store(tmp_path / "restored"))


@pytest.mark.skipif(os.name != "posix", reason="reads permission bits")
def test_nothing_is_readable_by_others_even_in_folders_that_are(admin, tmp_path):
    for name in ("data", "backup"):
        (tmp_path / name).mkdir(0o755)
    store = Store(tmp_path / "data")
    add_segmented_field(store, admin, add_sample(store, admin))
    back_up(store, tmp_path / "backup")
    assert {path.stat().st_mode & 0o077 for path in tmp_path.glob("*/*")} == {0}


def test_a_backup_that_does_not_fit_names_its_folder_and_leaves_no_database(store, admin, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    add_segmented_field(store, admin, add_sample(store, admin))
    monkeypatch.setattr("grainlib.store.files.write_atomically", full)
    with pytest.raises(GrainlibError, match=r"No backup was made in .*safe, which has .* No space left"):
        back_up(store, tmp_path / "safe")
    assert [path.name for path in (tmp_path / "safe").iterdir()] == ["files"]
