"""Searching samples, runs and results, a page at a time and newest first. Nothing in the bin is found."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

import sqlalchemy as sa
from pydantic_core import to_json

from grainlib.store.database import Store
from grainlib.store.records import Job, Kind, Result, Run, Sample
from grainlib.store.tables import datasets, fields, jobs, results, runs, sample_tags, sample_texts, samples
from grainlib.store.text import fold

Record = TypeVar("Record")

_MAX_WORDS = 20


@dataclass(frozen=True)
class Search:
    """All that is given must hold; within one tuple, any of its values."""

    text: str = ""
    """Words that are each somewhere in the dataset's name or the sample's details, or name the model that was run."""
    dataset_ids: tuple[int, ...] = ()
    sample_ids: tuple[int, ...] = ()
    alloys: tuple[str, ...] = ()
    lots: tuple[str, ...] = ()
    treatments: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    """Names of tags."""
    kind: Kind | None = None
    models: tuple[str, ...] = ()
    """Names of models and recipes, as in `Run.model`."""
    since: datetime | None = None
    before: datetime | None = None


@dataclass(frozen=True)
class Page(Generic[Record]):
    rows: list[Record]
    total: int
    """On all pages."""


@dataclass(frozen=True)
class SampleRow:
    sample: Sample
    dataset_name: str
    field_count: int
    results: dict[Kind, Result]
    """Its current ones."""


@dataclass(frozen=True)
class RunRow:
    run: Run
    job: Job
    sample: Sample
    dataset_name: str
    result: Result | None


@dataclass(frozen=True)
class Choices:
    """The values that there are to filter by."""

    alloys: list[str]
    lots: list[str]
    treatments: list[str]
    tags: list[str]
    models: list[str]


def search_samples(store: Store, search: Search, limit: int = 50, offset: int = 0) -> Page[SampleRow]:
    matches = _matches(store, search, samples, lambda names: samples.c.id.in_(_samples_run_with(names)))
    if search.kind:
        matches = matches.where(samples.c.id.in_(sa.select(runs.c.sample_id).where(runs.c.kind == search.kind)))
    page = _page(store, Sample, samples, matches, limit, offset)
    ids = [sample.id for sample in page.rows]
    counted = sa.select(fields.c.sample_id, sa.func.count()).where(fields.c.sample_id.in_(ids))
    counts = _pairs(store, counted.where(fields.c.binned_at.is_(None)).group_by(fields.c.sample_id))
    current: dict[int, dict[Kind, Result]] = defaultdict(dict)
    for result in store.all(Result, results.select().where(results.c.sample_id.in_(ids), results.c.is_current)):
        current[result.sample_id][result.kind] = result
    names = _dataset_names(store, page.rows)
    rows = [SampleRow(row, names[row.dataset_id], counts.get(row.id, 0), current[row.id]) for row in page.rows]
    return Page(rows, page.total)


def search_runs(store: Store, search: Search, limit: int = 50, offset: int = 0) -> Page[RunRow]:
    matches = _matches(store, search, runs, runs.c.model.in_).where(runs.c.binned_at.is_(None))
    page = _page(store, Run, runs, matches, limit, offset)
    its_job = _by_id(store, Job, jobs, [run.job_id for run in page.rows])
    its_sample = _by_id(store, Sample, samples, [run.sample_id for run in page.rows])
    its_result = _by_id(store, Result, results, [run.result_id for run in page.rows if run.result_id])
    names = _dataset_names(store, list(its_sample.values()))
    rows = []
    for run in page.rows:
        sample, result = its_sample[run.sample_id], its_result.get(run.result_id or 0)
        rows.append(RunRow(run, its_job[run.job_id], sample, names[sample.dataset_id], result))
    return Page(rows, page.total)


def search_results(
    store: Store, search: Search, limit: int = 50, offset: int = 0, *, earlier: bool = False, approved: bool = False
) -> Page[Result]:
    """Each sample's current results, and with `earlier` those too that were approved or that a run ended with."""
    matches = _matches(store, search, results, _made_with)
    if approved:
        matches = matches.where(results.c.approved_at.is_not(None))
    of_runs = results.c.id.in_(sa.select(runs.c.result_id).where(runs.c.binned_at.is_(None), runs.c.result_id > 0))
    shown = results.c.is_current | results.c.approved_at.is_not(None) | of_runs if earlier else results.c.is_current
    return _page(store, Result, results, matches.where(shown), limit, offset)


def list_choices(store: Store) -> Choices:
    def distinct(column: sa.Column[str], *where: sa.ColumnElement[bool]) -> list[str]:
        return sorted(filter(None, store.scalars(sa.select(column).where(*where).distinct())), key=str.casefold)

    kept = samples.c.binned_at.is_(None)
    alloys, lots, treatments = (distinct(column, kept) for column in samples.c["alloy", "lot", "treatment"])
    return Choices(alloys, lots, treatments, distinct(sample_tags.c.name), distinct(runs.c.model))


def _matches(
    store: Store, search: Search, table: sa.Table, uses_model: Callable[[list[str]], sa.ColumnElement[bool]]
) -> sa.Select[int]:
    """The ids of the rows of `table` that the search finds."""
    query = sa.select(table.c.id)
    if table is not samples:
        query = query.join(samples, samples.c.id == table.c.sample_id)
        if search.kind:
            query = query.where(table.c.kind == search.kind)
    query = query.join(datasets, datasets.c.id == samples.c.dataset_id)
    query = query.where(samples.c.binned_at.is_(None), datasets.c.binned_at.is_(None))
    chosen = search.dataset_ids, search.sample_ids, search.alloys, search.lots, search.treatments
    for column, values in zip(samples.c["dataset_id", "id", "alloy", "lot", "treatment"], chosen, strict=True):
        if values:
            query = query.where(column.in_(values))
    if search.tags:
        query = query.where(
            samples.c.id.in_(sa.select(sample_tags.c.sample_id).where(sample_tags.c.name.in_(search.tags)))
        )
    if search.models:
        query = query.where(uses_model(list(search.models)))
    if search.since:
        query = query.where(table.c.created_at >= search.since)
    if search.before:
        query = query.where(table.c.created_at < search.before)
    if words := fold(search.text).split()[:_MAX_WORDS]:
        query = query.join(sample_texts, sample_texts.c.sample_id == samples.c.id)
        models = store.scalars(sa.select(runs.c.model).distinct())
        for word in words:
            in_details = sample_texts.c.folded.contains(word, autoescape=True)
            named = [name for name in models if word in fold(name)]
            query = query.where(in_details | uses_model(named) if named else in_details)
    return query


def _samples_run_with(names: list[str]) -> sa.Select[int]:
    return sa.select(runs.c.sample_id).where(runs.c.model.in_(names), runs.c.binned_at.is_(None))


def _made_with(names: list[str]) -> sa.ColumnElement[bool]:
    listed = sa.type_coerce(results.c.models, sa.Text)
    return sa.or_(*(listed.contains(to_json(name).decode(), autoescape=True) for name in names))


def _page(
    store: Store, record: Callable[..., Record], table: sa.Table, matches: sa.Select[int], limit: int, offset: int
) -> Page[Record]:
    (total,) = store.scalars(matches.with_only_columns(sa.func.count(), maintain_column_froms=True))
    ids = store.scalars(matches.order_by(table.c.id.desc()).limit(limit).offset(offset))
    return Page(store.all(record, table.select().where(table.c.id.in_(ids)).order_by(table.c.id.desc())), total)


def _by_id(store: Store, record: Callable[..., Record], table: sa.Table, ids: list[int]) -> dict[int, Record]:
    rows: list[dict[str, Any]] = store.all(dict, table.select().where(table.c.id.in_(ids)))
    return {row["id"]: record(**row) for row in rows}


def _dataset_names(store: Store, of: list[Sample]) -> dict[int, str]:
    return _pairs(store, sa.select(datasets.c.id, datasets.c.name).where(datasets.c.id.in_({s.dataset_id for s in of})))


def _pairs(store: Store, query: sa.Select[int, Any]) -> dict[int, Any]:
    with store.reading() as connection:
        return dict(connection.execute(query).all())
