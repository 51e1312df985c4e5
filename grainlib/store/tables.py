"""The tables. A change here needs a migration in db/, and `grainlib.store.records` says what the columns mean."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, Table, Text

from grainlib.images.box import Box
from grainlib.images.calibration import Calibration
from grainlib.measure.manual import Clicks
from grainlib.segment.registry import ModelRecord
from grainlib.store.columns import Json, UtcTime, now
from grainlib.store.records import Estimate, JobState, Kind, Layer, Limit, Role, Sample, Verdict

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

_OBJECT = Json(Mapping[str, Any])
_WORDS = Json(tuple[str, ...])


def _required(name: str, *type_or_key: Any, **options: Any) -> Column[Any]:
    return Column(name, *type_or_key, nullable=False, **options)


def _choice(name: str, choices: type[StrEnum], **options: Any) -> Column[Any]:
    kind = sa.Enum(choices, native_enum=False, length=20, values_callable=lambda members: list(map(str, members)))
    return _required(name, kind, **options)


def _rows(name: str, *items: sa.schema.SchemaItem) -> Table:
    """A table whose rows say who made them and when. Ids are never reused, since links hold them."""
    identity = Column("id", Integer, primary_key=True)
    made = _required("created_by", Text), _required("created_at", UtcTime, default=now)
    return Table(name, metadata, identity, *items, *made, sqlite_autoincrement=True)


def _binnable_rows(name: str, *items: sa.schema.SchemaItem) -> Table:
    return _rows(name, *items, Column("binned_by", Text), Column("binned_at", UtcTime))


def _unique_outside_bin(table: str, *columns: str) -> Index:
    kept = sa.text("binned_at IS NULL")
    return Index(f"uq_{table}_{'_'.join(columns)}", *columns, unique=True, sqlite_where=kept, postgresql_where=kept)


datasets = _binnable_rows(
    "datasets",
    _required("name", Text),
    _required("description", Text),
    _unique_outside_bin("datasets", "name"),
)

samples = _binnable_rows(
    "samples",
    _required("dataset_id", ForeignKey("datasets.id")),
    _required("name", Text),
    *(_required(detail, Text, default="") for detail in ("alloy", "lot", "treatment", "etchant", "plane", "notes")),
    _required("tags", Json(Mapping[str, str]), default={}),
    _required("limits", Json(tuple[Limit, ...]), default=()),
    _required("grain_method", _OBJECT, default={}),
    _unique_outside_bin("samples", "dataset_id", "name"),
)

# The next two repeat the samples' details in the forms that search needs.
sample_texts = Table(
    "sample_texts",
    metadata,
    Column("sample_id", ForeignKey("samples.id"), primary_key=True),
    _required("folded", Text),
)

sample_tags = Table(
    "sample_tags",
    metadata,
    Column("sample_id", ForeignKey("samples.id"), primary_key=True),
    Column("name", Text, primary_key=True, index=True),
    _required("value", Text),
)

# Samples that have changed since their results were last brought up to date.
changed_samples = _rows("changed_samples", _required("sample_id", ForeignKey("samples.id"), unique=True))

fields = _binnable_rows(
    "fields",
    _required("sample_id", ForeignKey("samples.id")),
    _required("name", Text),
    _required("file_name", Text),
    _required("file_sha256", Text),
    _required("page", Integer),
    Column("sidecar", Text),
    _required("generated", Boolean),
    _required("width", Integer),
    _required("height", Integer),
    Column("own_calibration", Json(Calibration)),
    _required("square_pixels", Boolean),
    _required("warnings", _WORDS),
    sa.UniqueConstraint("sample_id", "file_sha256", "page"),
)

revisions = _rows(
    "revisions",
    _required("field_id", ForeignKey("fields.id")),
    _required("number", Integer),
    _required("change", Text),
    Column("undo_to_id", ForeignKey("revisions.id")),
    Column("redo_to_id", ForeignKey("revisions.id")),
    Column("calibration", Json(Calibration)),
    Column("scale_conflict", Text),
    _required("exclusions", Json(tuple[Box, ...]), default=()),
    _choice("verdict", Verdict, default=Verdict.UNREVIEWED),
    _required("reason", Text, default=""),
    Column("grains", Json(Layer)),
    Column("phases", Json(Layer)),
    Column("manual_count", Json(Clicks)),
    sa.UniqueConstraint("field_id", "number"),
)

runs = _binnable_rows(
    "runs",
    _required("sample_id", ForeignKey("samples.id"), index=True),
    _required("job_id", ForeignKey("jobs.id"), index=True),
    _choice("kind", Kind),
    _required("model", Text, index=True),
    _required("parameters", _OBJECT),
    Column("recipe_id", ForeignKey("recipes.id")),
    Column("trained_model_id", ForeignKey("trained_models.id")),
    _required("field_ids", Json(tuple[int, ...])),
    _required("failures", Json(Mapping[int, str]), default={}),
    Column("result_id", ForeignKey("results.id")),
)

segmentations = _rows(
    "segmentations",
    _required("field_id", ForeignKey("fields.id")),
    Column("run_id", ForeignKey("runs.id"), index=True),
    _choice("kind", Kind),
    _required("model", Json(ModelRecord)),
    _required("map_sha256", Text),
    _required("version", Text),
    sa.UniqueConstraint("field_id", "run_id"),
)

results = _rows(
    "results",
    _required("sample_id", ForeignKey("samples.id")),
    _choice("kind", Kind),
    _required("sample", Json(Sample)),
    _required("dataset_name", Text),
    _required("models", _WORDS),
    _required("method", _OBJECT),
    _required("estimates", Json(tuple[Estimate, ...])),
    _required("field_count", Integer),
    _required("generated", Boolean),
    _required("warnings", _WORDS),
    _required("numbers_sha256", Text),
    _required("inputs_sha256", Text),
    _required("version", Text),
    Column("replaces_id", ForeignKey("results.id")),
    _required("is_current", Boolean),
    Column("approved_by", Text),
    Column("approved_at", UtcTime),
    Index(None, "sample_id", "kind", "is_current"),
)

result_revisions = Table(
    "result_revisions",
    metadata,
    Column("result_id", ForeignKey("results.id"), primary_key=True),
    Column("position", Integer, primary_key=True),
    _required("revision_id", ForeignKey("revisions.id")),
)

# Slow work that is done once, such as a field's regions, under a key that signs everything it was made from.
derived_files = Table(
    "derived_files",
    metadata,
    Column("key", Text, primary_key=True),
    _required("sha256", Text),
)

microscopes = _binnable_rows(
    "microscopes",
    _required("name", Text),
    _required("objective", Text),
    _required("um_per_px", Double),
    _required("width", Integer),
    _required("height", Integer),
    _unique_outside_bin("microscopes", "name", "objective", "width", "height"),
)

recipes = _binnable_rows(
    "recipes",
    _required("name", Text),
    _required("version", Integer),
    _required("toml", Text),
    _required("note", Text),
    sa.UniqueConstraint("name", "version"),
)

trained_models = _binnable_rows(
    "trained_models",
    _required("name", Text),
    _choice("kind", Kind),
    _required("architecture", Text),
    _required("weights_sha256", Text),
    Column("parent", Text),
    _required("data", _OBJECT),
    _required("scores", _OBJECT),
    Column("job_id", ForeignKey("jobs.id"), unique=True),
    _unique_outside_bin("trained_models", "name"),
)

evaluations = _binnable_rows(
    "evaluations",
    _required("name", Text),
    _choice("kind", Kind),
    _required("settings", _OBJECT),
    _required("scores", _OBJECT),
    Column("job_id", ForeignKey("jobs.id"), unique=True),
)

jobs = _rows(
    "jobs",
    _required("key", Text, unique=True),
    _required("kind", Text, index=True),
    _required("queue", Text),
    _required("title", Text),
    _required("arguments", _OBJECT),
    _choice("state", JobState, default=JobState.WAITING, index=True),
    _required("share_done", Double, default=0.0),
    _required("activity", Text, default=""),
    Column("estimate_s", Double),
    _required("output", _OBJECT, default={}),
    Column("error", Text),
    Column("worker", Text),
    Column("started_at", UtcTime),
    Column("finished_at", UtcTime),
)

# How often each step of an unfinished job was begun. Every time but the last, its worker died.
job_attempts = Table(
    "job_attempts",
    metadata,
    Column("job_id", ForeignKey("jobs.id"), primary_key=True),
    Column("step", Text, primary_key=True),
    _required("attempts", Integer),
)

workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    _required("queue", Text),
    _required("pid", Integer),
    Column("device", Text),
    _required("started_at", UtcTime),
    _required("seen_at", UtcTime),
)

users = _rows(
    "users",
    _required("name", Text),
    _required("folded_name", Text, unique=True),
    _choice("role", Role),
    # None once the account is removed. The row stays, so that the name on old results is never someone else's.
    Column("password_hash", Text),
)

sessions = Table(
    "sessions",
    metadata,
    Column("token_sha256", Text, primary_key=True),
    _required("user_id", ForeignKey("users.id")),
    _required("expires_at", UtcTime),
)

sign_in_attempts = Table(
    "sign_in_attempts",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("folded_name", Text, index=True),
    _required("at", UtcTime),
)

settings = Table(
    "settings",
    metadata,
    Column("name", Text, primary_key=True),
    _required("value", _OBJECT),
)

# Changes that no other table keeps: to samples' details, accounts, settings and the bin.
audit_log = _rows("audit_log", _required("change", Text))
