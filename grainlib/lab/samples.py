"""Datasets, and the samples in them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, Unpack

import sqlalchemy as sa

from grainlib.errors import GrainlibError
from grainlib.lab.access import acting, log
from grainlib.measure.methods import Method
from grainlib.report.wording import describe_limits
from grainlib.store.database import NotFoundError, Store, fetch_all, insert
from grainlib.store.records import GRAIN_SIZE, Dataset, Limit, Sample, User
from grainlib.store.tables import changed_samples, datasets, sample_tags, sample_texts, samples
from grainlib.store.text import clean, clean_name, fold


class Details(TypedDict, total=False):
    alloy: str
    lot: str
    treatment: str
    etchant: str
    plane: str
    notes: str
    tags: Mapping[str, str]
    limits: Sequence[Limit]


def list_datasets(store: Store) -> list[Dataset]:
    """Newest first."""
    return store.all(Dataset, datasets.select().where(datasets.c.binned_at.is_(None)).order_by(datasets.c.id.desc()))


def get_dataset(store: Store, dataset_id: int) -> Dataset:
    return store.get(Dataset, datasets, dataset_id)


def ensure_dataset(store: Store, user: User, name: str, description: str = "") -> Dataset:
    """The dataset of this name, made if there is none."""
    name = clean_name(name, "dataset")
    with acting(store, user) as connection:
        dataset_id = _id_named(connection, datasets, name) or insert(
            connection, datasets, name=name, description=clean(description), created_by=user.name
        )
    return get_dataset(store, dataset_id)


def update_dataset(store: Store, user: User, dataset_id: int, name: str, description: str) -> Dataset:
    before = get_dataset(store, dataset_id)
    values = {"name": clean_name(name, "dataset"), "description": clean(description)}
    with acting(store, user) as connection:
        if _id_named(connection, datasets, values["name"]) not in (None, dataset_id):
            raise GrainlibError(f"There is already a dataset called {values['name']}.")
        connection.execute(datasets.update().where(datasets.c.id == dataset_id).values(values))
        for sample_id in connection.scalars(sa.select(samples.c.id).where(samples.c.dataset_id == dataset_id)).all():
            _index(connection, sample_id)
            if values["name"] != before.name:
                mark_changed(connection, user.name, sample_id)
        if differences := _differences(before, values):
            log(connection, user, f"Dataset {before.name}: {differences}")
    return get_dataset(store, dataset_id)


def list_samples(store: Store, dataset_id: int) -> list[Sample]:
    """Newest first."""
    kept = samples.select().where(samples.c.dataset_id == dataset_id, samples.c.binned_at.is_(None))
    return store.all(Sample, kept.order_by(samples.c.id.desc()))


def get_sample(store: Store, sample_id: int) -> Sample:
    return store.get(Sample, samples, sample_id)


def ensure_sample(store: Store, user: User, dataset_id: int, name: str, **details: Unpack[Details]) -> Sample:
    """The dataset's sample of this name, made if there is none, with any `details` given."""
    name, values = clean_name(name, "sample"), _cleaned(details)
    with acting(store, user) as connection:
        kept = sa.select(datasets.c.id).where(datasets.c.id == dataset_id, datasets.c.binned_at.is_(None))
        if not connection.scalar(kept):
            raise NotFoundError(f"Dataset {dataset_id} does not exist, or is in the bin.")
        if sample_id := _id_named(connection, samples, name, samples.c.dataset_id == dataset_id):
            change_sample(connection, user, sample_id, values)
        else:
            sample_id = insert(connection, samples, dataset_id=dataset_id, name=name, created_by=user.name, **values)
            _index(connection, sample_id)
    return get_sample(store, sample_id)


def update_sample(
    store: Store, user: User, sample_id: int, *, name: str | None = None, **details: Unpack[Details]
) -> Sample:
    """Change only what is given, so that two people's changes to different details both stand."""
    dataset_id, values = get_sample(store, sample_id).dataset_id, _cleaned(details)
    with acting(store, user) as connection:
        if name is not None:
            values["name"] = name = clean_name(name, "sample")
            if _id_named(connection, samples, name, samples.c.dataset_id == dataset_id) not in (None, sample_id):
                raise GrainlibError(f"This dataset already has a sample called {name}.")
        change_sample(connection, user, sample_id, values)
    return get_sample(store, sample_id)


def change_sample(connection: sa.Connection, user: User, sample_id: int, values: Mapping[str, Any]) -> None:
    (before,) = fetch_all(connection, Sample, samples.select().where(samples.c.id == sample_id))
    if differences := _differences(before, values):
        connection.execute(samples.update().where(samples.c.id == sample_id).values(**values))
        _index(connection, sample_id)
        mark_changed(connection, user.name, sample_id)
        log(connection, user, f"Sample {before.name}: {differences}")


def require_outside_bin(connection: sa.Connection, sample_id: int) -> None:
    """What a tab that was left open adds to a deleted sample would be seen by nobody."""
    binned = sa.select(samples.c.binned_by, datasets.c.binned_by).join(datasets).where(samples.c.id == sample_id)
    for what, by in zip(("sample", "sample's dataset"), connection.execute(binned).one(), strict=True):
        if by is not None:
            raise NotFoundError(f"This {what} is in the bin, where {by} put it. Restore it first, on the History page.")


def mark_changed(connection: sa.Connection, by: str, sample_id: int) -> None:
    """Note that the sample's results need bringing up to date, and whose they will be."""
    connection.execute(changed_samples.delete().where(changed_samples.c.sample_id == sample_id))
    insert(connection, changed_samples, sample_id=sample_id, created_by=by)


def _id_named(connection: sa.Connection, table: sa.Table, name: str, *where: sa.ColumnElement[bool]) -> int | None:
    named: sa.Select[int] = sa.select(table.c.id).where(table.c.name == name, table.c.binned_at.is_(None), *where)
    return connection.scalar(named)


def _cleaned(details: Details) -> dict[str, Any]:
    values: dict[str, Any] = {name: clean(value) for name, value in details.items() if isinstance(value, str)}
    if "tags" in details:
        values["tags"] = {clean_name(name, "tag"): clean(value) for name, value in details["tags"].items()}
    if "limits" in details:
        values["limits"] = tuple(limit for limit in details["limits"] if (limit.low, limit.high) != (None, None))
        for limit in values["limits"]:
            ends = [end for end in (limit.low, limit.high) if end is not None]
            if not all(map(math.isfinite, ends)) or ends != sorted(ends):
                raise GrainlibError(f"The limits of {limit.quantity} cannot run from {limit.low} to {limit.high}.")
    return values


def _differences(before: Dataset | Sample, values: Mapping[str, Any]) -> str:
    changed = {name: value for name, value in values.items() if getattr(before, name) != value}
    return "; ".join(
        f"{name.replace('_', ' ')} from {_in_words(name, getattr(before, name))} to {_in_words(name, value)}"
        for name, value in changed.items()
    )


def _in_words(detail: str, value: Any) -> str:
    match detail:
        case "limits":
            value = ", ".join(
                f"{each.quantity} {describe_limits(each.low, each.high, ' %' * (each.quantity != GRAIN_SIZE))}"
                for each in value
            )
        case "tags":
            value = ", ".join(f"{tag} = {text}" if text else tag for tag, text in value.items())
        case "grain_method":
            method = Method(value.get("method", Method.WHOLE_FIELD))
            value = f"{method.label} of {value['target_grains']}" if method is Method.CIRCLE else method.label
    return f"“{value}”" if value else "none"


def _index(connection: sa.Connection, sample_id: int) -> None:
    (sample,) = fetch_all(connection, Sample, samples.select().where(samples.c.id == sample_id))
    words = [sample.name, sample.alloy, sample.lot, sample.treatment, sample.etchant, sample.plane, sample.notes]
    words += [*sample.tags, *sample.tags.values()]
    words += connection.scalars(sa.select(datasets.c.name).where(datasets.c.id == sample.dataset_id))
    for table in (sample_texts, sample_tags):
        connection.execute(table.delete().where(table.c.sample_id == sample_id))
    connection.execute(sample_texts.insert().values(sample_id=sample_id, folded=fold("\n".join(words))))
    for name, value in sample.tags.items():
        connection.execute(sample_tags.insert().values(sample_id=sample_id, name=name, value=value))
