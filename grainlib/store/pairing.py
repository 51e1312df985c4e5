"""A PostgreSQL database and its folder are named apart, so each carries a mark of the other.

Otherwise a machine whose shared disk is not mounted would store files where no other machine finds them.
"""

import uuid
from pathlib import Path

import sqlalchemy as sa

from grainlib.errors import GrainlibError
from grainlib.store.tables import settings

PAIRING = "folder"
"""The setting that names the folder's mark. It is no part of a backup."""

_PREFIX = "postgresql-"


def pair(connection: sa.Connection, folder: Path) -> None:
    """Refuse any folder but the first that this database was opened with. Call it in a write transaction."""
    paired = connection.scalar(sa.select(settings.c.value).where(settings.c.name == PAIRING))
    if paired is None:
        mark = folder / f"{_PREFIX}{uuid.uuid4().hex}"
        mark.touch()
        connection.execute(settings.insert().values(name=PAIRING, value={"mark": mark.name}))
    elif not (folder / paired["mark"]).exists():
        raise GrainlibError(
            f"{folder} is not the folder of this PostgreSQL database. Mount the shared folder, and name it with --data "
            f"or $GRAINLIB_DATA. If you have rebuilt the folder, put an empty file called {paired['mark']} in it."
        )


def refuse_if_paired(folder: Path) -> None:
    """A new SQLite store here would have none of the lab's results, and no accounts."""
    if mark := next(folder.glob(f"{_PREFIX}{'[0-9a-f]' * 32}"), None):
        raise GrainlibError(
            f"The store in {folder} has its tables in PostgreSQL. Set $GRAINLIB_DATABASE_URL. "
            f"If it no longer has, delete {mark.name} there."
        )
