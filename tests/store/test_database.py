import sqlite3
import threading
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from grainlib.errors import GrainlibError
from grainlib.lab import samples
from grainlib.store import migrate, tables
from grainlib.store.database import SQLITE_FILE, NotFoundError, Store
from tests.lab.fixtures import add_sample, on_both_databases, on_postgresql
from tests.store.postgres import new_database_url


@on_both_databases
def test_the_migrations_make_exactly_the_tables(store):
    with store.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
    assert ScriptDirectory(migrate.migrations_folder()).get_current_head() == migrate.FORMAT


@on_both_databases
def test_a_store_from_a_newer_version_is_refused_untouched(store, admin):
    add_sample(store, admin)
    with store.writing() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    store.close()
    before = {path: path.is_dir() or path.read_bytes() for path in store.folder.iterdir()}
    with pytest.raises(GrainlibError, match="format 9999, from a newer grainlib"):
        Store(store.folder, store.database_url)
    assert {path: path.is_dir() or path.read_bytes() for path in store.folder.iterdir()} == before
    assert store.scalars(sa.text("SELECT version_num FROM alembic_version")) == ["9999"]


def test_a_migration_that_is_cut_short_leaves_nothing(tmp_path, monkeypatch):
    def cut_short(connection):
        migrate.upgrade(connection)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("grainlib.store.database.upgrade", cut_short)
        Store(tmp_path)
    with closing(sqlite3.connect(tmp_path / SQLITE_FILE)) as connection:
        assert connection.execute("SELECT name FROM sqlite_master").fetchall() == []
    assert samples.list_datasets(Store(tmp_path)) == []


def test_many_can_make_the_same_store_at_once(tmp_path):
    opened = []
    threads = [threading.Thread(target=lambda: opened.append(Store(tmp_path / "new"))) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(opened) == 6


@on_both_databases
def test_a_failed_write_changes_nothing(store):
    with pytest.raises(ZeroDivisionError), store.writing() as connection:
        connection.execute(tables.audit_log.insert().values(change="half done", created_by="someone"))
        raise ZeroDivisionError
    assert store.scalars(tables.audit_log.select()) == []


@on_both_databases
@pytest.mark.parametrize("sample_id", [7, -1, 10**30])
def test_an_id_from_a_bad_link_is_not_found(store, sample_id):
    with pytest.raises(NotFoundError, match=f"There is no sample number {sample_id}"):
        samples.get_sample(store, sample_id)


def test_a_full_database_gives_a_clear_error_and_loses_nothing(store, admin):
    sample = add_sample(store, admin)
    store.close()
    sa.event.listen(store.engine, "connect", lambda connection, _: connection.execute("PRAGMA max_page_count=1"))
    with pytest.raises(GrainlibError, match=r"disk is full\. Nothing was changed"):
        samples.update_sample(store, admin, sample.id, notes="x" * 100_000)
    assert samples.get_sample(store, sample.id) == sample


def test_a_file_that_is_no_database_is_named_and_kept(tmp_path):
    (tmp_path / SQLITE_FILE).write_bytes(b"not a database " * 100)
    with pytest.raises(GrainlibError, match="is damaged: file is not a database"):
        Store(tmp_path)
    assert (tmp_path / SQLITE_FILE).read_bytes() == b"not a database " * 100


@pytest.mark.parametrize("start", ["mysql://lab:secret", "postgresql://lab:my@secret", "postgresql://lab:a@b:secret"])
def test_a_mistyped_database_url_is_refused_without_showing_its_password(tmp_path, start):
    with pytest.raises(GrainlibError, match="must look like postgresql://") as refusal:
        Store(tmp_path, f"{start}@127.0.0.1/lab")
    assert "secret" not in str(refusal.value)


@on_postgresql
def test_a_postgresql_store_opens_only_with_both_its_halves(store, tmp_path):
    with pytest.raises(GrainlibError, match="is not the folder of this PostgreSQL database"):
        Store(tmp_path / "not mounted", store.database_url)
    with pytest.raises(GrainlibError, match="has its tables in PostgreSQL"):
        Store(store.folder)
    assert not (store.folder / SQLITE_FILE).exists()
    Store(store.folder.rename(tmp_path / "moved"), store.database_url).close()


def test_a_user_who_may_not_make_tables_is_told_so(tmp_path):
    url = sa.make_url(owners := new_database_url()).set(username="guest", password="guest")
    with psycopg.connect(owners) as connection:
        connection.execute("CREATE USER guest PASSWORD 'guest'; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    with pytest.raises(GrainlibError, match=r"permission denied for schema public\. Make grainlib's user"):
        Store(tmp_path, url.render_as_string(hide_password=False))


@on_postgresql
def test_a_page_is_told_that_postgresql_is_down_and_a_worker_waits_for_it(store, admin):
    sample, (server, _, name) = add_sample(store, admin), store.database_url.rpartition("/")
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        connection.execute("SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = %s", [name])
        with pytest.raises(GrainlibError, match="cannot be used just now"):
            samples.get_sample(store, sample.id)
        store.wait_out_restarts()
        comeback = threading.Timer(0.3, connection.execute, [f"ALTER DATABASE {name} ALLOW_CONNECTIONS true"])
        comeback.start()
        assert samples.get_sample(store, sample.id) == sample
        comeback.join()
