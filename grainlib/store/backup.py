"""Backups, which can be made while the server runs.

A backup folder holds `files/` and one SQLite database for each time it was added to. Nothing in it is ever
overwritten, and only new files are copied. Either kind of database restores to either kind.
"""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from grainlib.errors import GrainlibError
from grainlib.store import tables
from grainlib.store.columns import now
from grainlib.store.database import SQLITE_FILE, Store
from grainlib.store.files import Files
from grainlib.store.integrity import missing_files
from grainlib.store.pairing import PAIRING

_ROWS_AT_ONCE = 2000
_PASSING = (tables.sessions, tables.sign_in_attempts, tables.workers, tables.job_attempts)
_KEPT = [table for table in tables.metadata.sorted_tables if table not in _PASSING]


@dataclass(frozen=True)
class Copied:
    database: Path
    """The backup's database that was written or read."""
    new_files: int
    lost_files: tuple[str, ...]
    """The hashes of files of which neither side has a sound copy."""


def back_up(store: Store, folder: Path) -> Copied:
    if folder.resolve().is_relative_to(store.folder) or (folder / SQLITE_FILE).exists():
        raise GrainlibError(f"{folder} is part of a store. Put the backup elsewhere, best on another disk.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / "files").mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        try:
            with closing(Store(Path(scratch))) as copy:
                # Rows first: a file is stored before any row names it, so the copy then has all that it names.
                with store.snapshot() as source, copy.writing() as target:
                    _copy_rows(source, target)
                new_files, lost_files = _copy_files(store.files, Files(folder / "files"), copy)
        except GrainlibError as error:
            free_mb = shutil.disk_usage(folder).free // 10**6
            raise GrainlibError(f"No backup was made in {folder}, which has {free_mb:,} MB free. {error}") from error
        database = Path(scratch, SQLITE_FILE).replace(folder / f"grainlib-{now():%Y%m%dT%H%M%S.%f}Z.sqlite")
    return Copied(database, new_files, lost_files)


def restore(backup: Path, store: Store) -> Copied:
    """Fill an empty store from a backup folder's newest database, or from the one that `backup` names."""
    database = find_database(backup)
    with store.reading() as connection:
        _refuse_unless_empty(connection)
    with _opened(database) as source:
        new_files, lost_files = _copy_files(Files(database.with_name("files")), store.files, source)
        with source.snapshot() as rows, store.writing() as target:
            _refuse_unless_empty(target)
            _copy_rows(rows, target)
            if store.database_url:
                _continue_numbering(target)
    return Copied(database, new_files, lost_files)


def find_database(backup: Path) -> Path:
    databases = [backup] if backup.is_file() else sorted(backup.glob("grainlib-*.sqlite"))
    if not databases or not _is_backup(databases[-1]):
        raise GrainlibError(f"{backup} is not a backup made by `grainlib backup`.")
    return databases[-1]


def _is_backup(database: Path) -> bool:
    """A store's own database is none while its newest changes are in the log beside it."""
    log = database.with_name(f"{database.name}-wal")
    if log.exists() and log.stat().st_size:
        return False
    try:
        with closing(sqlite3.connect(f"{database.resolve().as_uri()}?immutable=1", uri=True)) as connection:
            return bool(connection.execute("SELECT version_num FROM alembic_version").fetchone())
    except sqlite3.DatabaseError:
        return False


@contextmanager
def _opened(database: Path) -> Iterator[Store]:
    """Open a copy, since an older format is upgraded as it is opened."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copyfile(database, Path(scratch, SQLITE_FILE))
        with closing(Store(Path(scratch))) as store:
            yield store


def _refuse_unless_empty(connection: sa.Connection) -> None:
    if any(connection.execute(_kept_rows(table).limit(1)).first() for table in _KEPT):
        raise GrainlibError(
            "This store already holds data, and was left as it is. Restore to a new folder or database."
        )


def _kept_rows(table: sa.TableClause) -> sa.Select[Any]:
    return table.select().where(table.c.name != PAIRING) if table.name == tables.settings.name else table.select()


def _copy_rows(source: sa.Connection, target: sa.Connection) -> None:
    for table in _KEPT:
        # The columns' stored types, so that JSON is copied as the text it is.
        plain = sa.table(table.name, *(sa.column(each.name, getattr(each.type, "impl", each.type)) for each in table.c))
        in_order = _kept_rows(plain).order_by(*(plain.c[key.name] for key in table.primary_key))
        for rows in source.execute(in_order.execution_options(yield_per=_ROWS_AT_ONCE)).mappings().partitions():
            target.execute(plain.insert(), [dict(row) for row in rows])


def _copy_files(source: Files, target: Files, database: Store) -> tuple[int, tuple[str, ...]]:
    new_files, damaged = 0, []
    for sha256 in source:
        if target.is_intact(sha256):
            continue
        try:
            content = source.get(sha256)
        except GrainlibError:
            damaged.append(sha256)
        else:
            target.put(content)
            new_files += 1
    return new_files, tuple(sorted({*damaged, *missing_files(database, target)}))


def _continue_numbering(connection: sa.Connection) -> None:
    for table in (table for table in _KEPT if "id" in table.c):
        sequence = sa.func.pg_get_serial_sequence(table.name, "id")
        connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(table.c.id))))
