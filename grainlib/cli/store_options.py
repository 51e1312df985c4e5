"""How the server's commands find its store."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grainlib.errors import GrainlibError

if TYPE_CHECKING:
    from grainlib.store.database import Store

Data = Annotated[Path | None, typer.Option(help="The store. [default: $GRAINLIB_DATA or ./grainlib-data]")]


def find_store(data: Path | None) -> "Store | None":
    """The store, unless there is none there: a mistyped folder must not become a new, empty one."""
    from grainlib.store.database import DATABASE_VARIABLE, SQLITE_FILE, configured_folder, open_store

    folder = data or configured_folder()
    exists = folder.is_dir() if os.environ.get(DATABASE_VARIABLE) else (folder / SQLITE_FILE).is_file()
    return open_store(folder) if exists else None


def existing_store(data: Path | None) -> "Store":
    from grainlib.store.database import configured_folder

    store = find_store(data)
    if store is None:
        folder = (data or configured_folder()).resolve()
        raise GrainlibError(f"There is no store in {folder}. Name the server's folder with --data or $GRAINLIB_DATA.")
    return store
