import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from grainlib.cli import app
from grainlib.errors import GrainlibError
from grainlib.lab import accounts, fields, grain_runs, jobs, supervisor, validation
from grainlib.lab.access import local_user
from grainlib.store.backup import back_up
from grainlib.store.database import SQLITE_FILE, Store, open_store
from tests.lab.fixtures import PASSWORD, add_sample, add_segmented_field, on_postgresql, store
from tests.lab.machine import wait_for

__all__ = ["store"]

APP = Path(__file__).parents[2] / "streamlit_app.py"


@pytest.fixture
def grainlib(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("GRAINLIB_DATA", "GRAINLIB_DATABASE_URL"):
        monkeypatch.delenv(variable, raising=False)
    return lambda line, typed=None: CliRunner().invoke(app, line, input=typed)


def test_accounts_from_the_command_line(grainlib):
    assert grainlib("user add Zoë", f"{PASSWORD}\r\n").output.startswith("Added the admin Zoë")
    assert grainlib("user add Ana", PASSWORD).output.startswith("Added the analyst Ana")
    grainlib("user role ana approver")
    assert grainlib("user list").output == "approver  Ana\nadmin     Zoë\n"
    assert "at least 10 characters" in str(grainlib("user password Ana", "").exception)
    grainlib("user remove Ana")
    store = open_store()
    assert accounts.list_users(store) == [accounts.User("Zoë", "admin", 1)]
    assert accounts.user_of(store, accounts.sign_in(store, "Zoë", PASSWORD)).name == "Zoë"


def test_backup_restore_and_check(grainlib):
    store = open_store()
    add_segmented_field(store, local_user(), add_sample(store, local_user()))
    assert grainlib("backup safe").output.endswith("Files copied: 2.\n")
    assert grainlib("restore safe --data again").exit_code == 0
    record = grainlib("check --data again")
    assert record.exit_code == 0, record.output
    assert "2 checked against their hashes; problems: 0" in record.output
    assert "G of 20 µm squares, whole field                 8.334    8.334    0.002  pass" in record.output


def test_check_fails_on_a_damaged_file_and_on_a_wrong_number(grainlib, monkeypatch):
    store = open_store()
    field_id = add_segmented_field(store, local_user(), add_sample(store, local_user())).field_id
    store.files.path(fields.get_field(store, field_id).file_sha256).write_bytes(b"rot")
    monkeypatch.setattr(validation, "model_trials", lambda _: [validation.Trial("Off", 7.0, 7.3, 0.25)])
    record = grainlib("check")
    assert "the micrograph field 1.png, is damaged." in record.output
    assert record.output.endswith("Result    FAIL\n")
    assert str(record.exception) == "The check failed in 2 of the lines above."


@on_postgresql
def test_a_worker_does_the_jobs_of_a_shared_store_until_it_is_stopped(store):
    field_id = add_segmented_field(store, local_user(), add_sample(store, local_user())).field_id
    job = grain_runs.start_grain_run(store, local_user(), [field_id], "watershed")
    command = [sys.executable, "-m", "grainlib", "worker", "--queue", "quick", "--data", store.folder]
    with subprocess.Popen(command, env=os.environ | {"GRAINLIB_DATABASE_URL": store.database_url}) as worker:
        try:
            wait_for(lambda: jobs.get_job(store, job.id).is_finished or worker.poll() is not None)
        finally:
            worker.terminate()
    assert (jobs.get_job(store, job.id).state, worker.returncode, supervisor.list_workers(store)) == ("done", 0, [])


@pytest.mark.parametrize("line", ["backup safe", "check", "worker", "user list", "restore nothing"])
def test_a_mistyped_folder_does_not_become_a_store(grainlib, tmp_path, line):
    assert isinstance(grainlib(f"{line} --data mistyped").exception, GrainlibError)
    assert list(tmp_path.iterdir()) == []


def test_check_does_not_pass_without_the_store_that_the_environment_names(grainlib, monkeypatch):
    monkeypatch.setenv("GRAINLIB_DATA", "not mounted")
    assert "There is no store in" in str(grainlib("check").exception)


def test_a_store_that_has_lost_its_database_is_refused_until_it_is_restored(grainlib, tmp_path):
    with closing(Store(tmp_path / "grainlib-data")) as store:
        add_segmented_field(store, local_user(), add_sample(store, local_user()))
        back_up(store, tmp_path / "safe")
    (store.folder / SQLITE_FILE).write_bytes(b"")
    for line in ("check", "backup safe", "user add Ana"):
        assert "the database is empty or missing" in str(grainlib(line, PASSWORD).exception)
    served = subprocess.run(
        [sys.executable, "-m", "streamlit", "run", APP, "--server.headless=true", "--server.address=127.0.0.1"],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert served.returncode == 1
    assert served.stderr.startswith(f"Error: {store.folder} holds a store's files")

    assert grainlib("restore safe").output.endswith("Files copied: 0.\n")
    assert fields.get_field(open_store(), 1).name == "field 1.png"
