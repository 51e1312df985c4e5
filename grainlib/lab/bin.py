"""Deleting moves a thing to the bin, from which it can be restored. Old results that used it stay as they were."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from grainlib.errors import GrainlibError
from grainlib.lab.access import acting, log
from grainlib.lab.samples import mark_changed, require_outside_bin
from grainlib.store import records, tables
from grainlib.store.columns import now
from grainlib.store.database import Store
from grainlib.store.records import BinnableRow, Field, User

# For each record: what it is called, and the column that names one.
_BINNABLE: dict[type[BinnableRow], tuple[str, sa.Column[str]]] = {
    records.Dataset: ("dataset", tables.datasets.c.name),
    records.Sample: ("sample", tables.samples.c.name),
    records.Field: ("field", tables.fields.c.name),
    records.Run: ("run", tables.runs.c.model),
    records.Microscope: ("microscope", tables.microscopes.c.name),
    records.SavedRecipe: ("recipe", tables.recipes.c.name),
    records.TrainedModel: ("model", tables.trained_models.c.name),
    records.Evaluation: ("evaluation", tables.evaluations.c.name),
}


@dataclass(frozen=True)
class Binned:
    what: str
    id: int
    name: str
    held_by: str
    """A field's or run's sample, or a sample's dataset."""
    binned_by: str
    binned_at: datetime


def move_to_bin(store: Store, user: User, record: BinnableRow) -> None:
    """A dataset or sample takes all that it holds out of sight with it, and brings it back when restored."""
    _move(store, user, type(record), record.id, to_bin=True)


def restore(store: Store, user: User, item: Binned | BinnableRow) -> None:
    by_word = {what: record for record, (what, _) in _BINNABLE.items()}
    try:
        _move(store, user, by_word[item.what] if isinstance(item, Binned) else type(item), item.id, to_bin=False)
    except sa.exc.IntegrityError as error:
        raise GrainlibError("Another one has taken this name since. Rename or delete that one first.") from error


def list_bin(store: Store, limit: int = 200, offset: int = 0) -> list[Binned]:
    """Most recently deleted first."""
    binned = sa.union_all(
        *(
            sa.select(
                sa.literal(what).label("what"),
                name.label("name"),
                _holder_of(name.table).label("held_by"),
                *name.table.c["id", "binned_by", "binned_at"],
            ).where(name.table.c.binned_at.is_not(None))
            for what, name in _BINNABLE.values()
        )
    )
    return store.all(Binned, binned.order_by(sa.desc("binned_at")).limit(limit).offset(offset))


def _holder_of(table: sa.Table) -> sa.ColumnElement[str]:
    for column, holders in (("sample_id", tables.samples), ("dataset_id", tables.datasets)):
        if column in table.c:
            return sa.select(holders.c.name).where(holders.c.id == table.c[column]).scalar_subquery()
    return sa.literal("")


def _move(store: Store, user: User, record: type[BinnableRow], row_id: int, *, to_bin: bool) -> None:
    what, name = _BINNABLE[record]
    table = name.table
    values = {"binned_by": user.name if to_bin else None, "binned_at": now() if to_bin else None}
    with acting(store, user) as connection:
        row = connection.execute(table.update().where(table.c.id == row_id).values(values).returning(table)).one()
        if record in (Field, records.Run) and not to_bin:
            require_outside_bin(connection, row.sample_id)
        if record is records.Sample and not to_bin:
            require_outside_bin(connection, row.id)
        if record is Field:
            mark_changed(connection, user.name, row.sample_id)
        holder = connection.scalar(sa.select(_holder_of(table)).select_from(table).where(table.c.id == row_id))
        done = f"{'Deleted' if to_bin else 'Restored'} the {what} {getattr(row, name.name)}"
        log(connection, user, f"{done} of {holder}" if holder else done)
