"""`grainlib backup` and `grainlib restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grainlib.cli.store_options import Data, existing_store
from grainlib.errors import GrainlibError

if TYPE_CHECKING:
    from grainlib.store.backup import Copied


def backup(
    folder: Annotated[Path, typer.Argument(help="Using the same one again adds to it, and copies only new files.")],
    data: Data = None,
) -> None:
    """Copy the whole store, even while it is being served."""
    from grainlib.store.backup import back_up

    copied = back_up(existing_store(data), folder)
    _report(f"Backed up to {copied.database}", copied)


def restore(
    backup: Annotated[Path, typer.Argument(help="A backup's folder for its newest state, or a .sqlite file in it.")],
    data: Data = None,
) -> None:
    """Fill a new, empty store from a backup."""
    from grainlib.store import backup as backups
    from grainlib.store.database import open_store

    database = backups.find_database(backup)
    store = open_store(data, restoring=True)
    _report(f"Restored {database} to {store.folder}", backups.restore(database, store))


def _report(done: str, copied: "Copied") -> None:
    typer.echo(f"{done}. Files copied: {copied.new_files}.")
    if copied.lost_files:
        raise GrainlibError(f"These files are damaged or missing, and were left out: {', '.join(copied.lost_files)}")
