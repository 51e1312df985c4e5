"""Opening a store, and reading and writing it in transactions."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from grainlib.errors import GrainlibError
from grainlib.store.files import Files
from grainlib.store.migrate import is_current, stored_format, upgrade
from grainlib.store.pairing import pair, refuse_if_paired

DATA_VARIABLE = "GRAINLIB_DATA"
DATABASE_VARIABLE = "GRAINLIB_DATABASE_URL"
DEFAULT_FOLDER = "grainlib-data"
SQLITE_FILE = "grainlib.sqlite"

_WAIT_FOR_WRITER_S = 60
_POSTGRES_WRITE_LOCK = int.from_bytes(b"grainlib")
_POSTGRES_NOT_PERMITTED = "42501"
_RECONNECT_S = 1.0

Record = TypeVar("Record")


class NotFoundError(GrainlibError):
    """An id, perhaps from an old link, names nothing."""


class Store:
    """A database and a folder of files. One object serves every thread of a process.

    Writers take turns, on PostgreSQL as on SQLite, so what a write transaction reads stays true until it ends.
    Slow work, storing files included, therefore comes before the transaction.
    """

    def __init__(self, folder: Path, database_url: str | None = None, *, restoring: bool = False) -> None:
        self.folder = folder.resolve()
        self.database_url = database_url
        self.files = Files(self.folder / "files")
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.engine = _postgres(database_url) if database_url else _sqlite(self.folder / SQLITE_FILE)
        # SQLite's own waiting is by polling, which is slow and unfair among many threads.
        self._turn = threading.Lock()
        try:
            with self.reading() as connection:
                current = is_current(connection)
            if not current:
                with self.writing() as connection:
                    if not restoring and stored_format(connection) is None and any(self.files):
                        raise GrainlibError(
                            f"{self.folder} holds a store's files, but the database is empty or missing. Check "
                            f"${DATABASE_VARIABLE}, or fill the database from a backup with `grainlib restore`."
                        )
                    upgrade(connection)
            if database_url:
                with self.writing() as connection:
                    pair(connection, self.folder)
        except GrainlibError:
            self.close()
            raise
        self.files.folder.mkdir(mode=0o700, exist_ok=True)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except sa.exc.DatabaseError as error:
            if type(error) is sa.exc.DatabaseError:
                raise GrainlibError(f"The database is damaged: {error.orig}. Restore a backup of it.") from error
            if getattr(error.orig, "sqlstate", None) == _POSTGRES_NOT_PERMITTED:
                refusal = str(error.orig).partition("\n")[0]
                raise GrainlibError(
                    f"PostgreSQL says: {refusal}. Make grainlib's user the database's owner."
                ) from error
            # Other kinds are mistakes in a query, not troubles of the disk or the server.
            if type(error) is not sa.exc.OperationalError:
                raise
            raise GrainlibError(f"The database cannot be used just now: {error.orig}. Nothing was changed.") from error

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction, all or nothing. For a user's change, see `grainlib.lab.access.acting`."""
        with self._turn, self.reading() as connection:
            if self.database_url:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_POSTGRES_WRITE_LOCK)))
            else:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Reads that all see one moment, without holding up any writer."""
        with self.reading() as connection:
            if self.database_url:
                connection.execution_options(isolation_level="REPEATABLE READ")
            else:
                connection.exec_driver_sql("BEGIN")
            yield connection

    def wait_out_restarts(self) -> None:
        """From now on, wait for a PostgreSQL that is down: better a job that pauses than one that fails."""

        def connect(dialect: Any, _: Any, arguments: Any, options: Any) -> Any:
            while True:
                with suppress(dialect.loaded_dbapi.OperationalError):
                    return dialect.connect(*arguments, **options)
                time.sleep(_RECONNECT_S)

        if self.database_url:
            sa.event.listen(self.engine, "do_connect", connect)

    def close(self) -> None:
        self.engine.dispose()

    def all(self, record: Callable[..., Record], query: sa.Executable) -> list[Record]:
        with self.reading() as connection:
            return fetch_all(connection, record, query)

    def first(self, record: Callable[..., Record], query: sa.Executable) -> Record | None:
        return next(iter(self.all(record, query)), None)

    def get(self, record: Callable[..., Record], table: sa.Table, row_id: int) -> Record:
        found = self.first(record, table.select().where(table.c.id == row_id)) if 0 < row_id < 2**31 else None
        if found is None:
            raise NotFoundError(f"There is no {table.name.removesuffix('s').replace('_', ' ')} number {row_id}.")
        return found

    def scalars(self, query: sa.Executable) -> list[Any]:
        with self.reading() as connection:
            return list(connection.scalars(query))


def fetch_all(connection: sa.Connection, record: Callable[..., Record], query: sa.Executable) -> list[Record]:
    """One record a row, its fields filled from the columns of the same names."""
    return [record(**row._asdict()) for row in connection.execute(query)]


def insert(connection: sa.Connection, table: sa.Table, /, **values: Any) -> int:
    """Add a row and return its id."""
    return int(connection.execute(_insertion(table), values).scalar_one())


@cache
def _insertion(table: sa.Table) -> sa.Executable:
    return table.insert().returning(table.c.id)


def configured_folder() -> Path:
    return Path(os.environ.get(DATA_VARIABLE) or DEFAULT_FOLDER).expanduser()


def open_store(folder: Path | None = None, *, restoring: bool = False) -> Store:
    """The process's store, made or upgraded as needed.

    Its folder is `folder`, else $GRAINLIB_DATA, else ./grainlib-data. Its database is the PostgreSQL that
    $GRAINLIB_DATABASE_URL names, else a SQLite file in that folder. Only `restoring` makes a new database for a folder
    that already holds files: otherwise a lost one would pass for a sound, empty store with no accounts.
    """
    folder, database_url = (folder or configured_folder()).resolve(), os.environ.get(DATABASE_VARIABLE) or None
    with _opening:
        return _shared_store(folder, database_url, restoring=restoring)


_opening = threading.Lock()
_shared_store = cache(Store)


def _sqlite(path: Path) -> sa.Engine:
    refuse_if_paired(path.parent)
    # The folder may have been made by someone else, for all to read. SQLite's other files take this one's mode.
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"timeout": _WAIT_FOR_WRITER_S, "isolation_level": None},
        max_overflow=-1,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres(url: str) -> sa.Engine:
    try:
        parsed = sa.make_url(url) if url.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")) else None
    except (sa.exc.ArgumentError, ValueError):
        parsed = None
    # The rest of a password with an @ in it would be taken for the host, and shown in errors.
    if parsed is None or "@" in f"{parsed.host}{parsed.database}":
        raise GrainlibError(
            f"{DATABASE_VARIABLE} must look like postgresql://USER:PASSWORD@HOST/DATABASE. "
            "In the password, write @ as %40."
        )
    return sa.create_engine(
        parsed.set(drivername="postgresql+psycopg"),
        # A machine that dies in mid-write must not keep the others waiting for good.
        connect_args={"options": f"-c idle_in_transaction_session_timeout={_WAIT_FOR_WRITER_S}s"},
        pool_pre_ping=True,
    )
