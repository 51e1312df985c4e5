"""Slow work that is done once and kept, such as a field's regions or a network's raw output."""

import hashlib

import sqlalchemy as sa
from pydantic_core import to_json

from grainlib.store.database import Store
from grainlib.store.tables import derived_files


def signature(*made_from: object) -> str:
    """A key for what was made from these plain values or records. Leave nothing out: any difference is a miss."""
    return hashlib.sha256(to_json(made_from)).hexdigest()


def find_derived(store: Store, key: str) -> str | None:
    """The hash of the file kept under `key`."""
    return next(iter(store.scalars(sa.select(derived_files.c.sha256).where(derived_files.c.key == key))), None)


def keep_derived(store: Store, key: str, sha256: str) -> None:
    with store.writing() as connection:
        connection.execute(derived_files.delete().where(derived_files.c.key == key))
        connection.execute(derived_files.insert().values(key=key, sha256=sha256))
