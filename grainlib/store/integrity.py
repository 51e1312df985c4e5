"""Whether a store is whole."""

from dataclasses import dataclass

import sqlalchemy as sa

from grainlib.store import maps, tables
from grainlib.store.database import Store
from grainlib.store.files import Files
from grainlib.store.records import Kind

_NAMING_A_FILE = (
    tables.fields.c.file_sha256,
    tables.segmentations.c.map_sha256,
    tables.results.c.numbers_sha256,
    tables.derived_files.c.sha256,
    tables.trained_models.c.weights_sha256,
)


@dataclass(frozen=True)
class Integrity:
    files_checked: int
    problems: tuple[str, ...]


def verify(store: Store) -> Integrity:
    """Check the database's structure, every file against its hash, and that every file named is there."""
    problems = []
    if not store.database_url:
        with store.snapshot() as connection:
            for pragma in ("integrity_check", "foreign_key_check"):
                found = [row for row in connection.exec_driver_sql(f"PRAGMA {pragma}") if row != ("ok",)]
                problems += [f"The database fails its {pragma}: {row}" for row in found]
    stored = sorted(store.files)
    problems += [_describe(store, sha256, "damaged") for sha256 in stored if not store.files.is_intact(sha256)]
    problems += [_describe(store, sha256, "missing") for sha256 in missing_files(store, store.files)]
    return Integrity(len(stored), tuple(problems))


def missing_files(database: Store, files: Files) -> list[str]:
    named = {sha256 for column in _NAMING_A_FILE for sha256 in database.scalars(sa.select(column).distinct())}
    for layers in tables.revisions.c["grains", "phases"]:
        named |= {layer.map_sha256 for layer in database.scalars(sa.select(layers).distinct()) if layer}
    named |= {value.get("logo_sha256") for value in database.scalars(sa.select(tables.settings.c.value))}
    for scores in database.scalars(sa.select(tables.evaluations.c.scores)):
        named |= {sha256 for entry in scores.get("entries", ()) for sha256 in entry["pictures"]}
    for sha256 in database.scalars(sa.select(tables.segmentations.c.map_sha256).filter_by(kind=Kind.GRAINS).distinct()):
        if files.is_intact(sha256):
            named.add(maps.doubt_file_of(files, sha256))
    return sorted(sha256 for sha256 in named if sha256 and not files.path(sha256).is_file())


def _describe(store: Store, sha256: str, state: str) -> str:
    fields = store.scalars(sa.select(tables.fields.c.name).filter_by(file_sha256=sha256).limit(1))
    holds = f", the micrograph {fields[0]}," if fields else ""
    return f"{store.files.path(sha256)}{holds} is {state}."
