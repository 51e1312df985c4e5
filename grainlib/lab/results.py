"""A sample's results. One is never altered: any change to the sample leads to a new one.

A change only marks its sample. The new result is made when it is first asked for, or by the worker a moment later.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from grainlib import __version__
from grainlib.errors import GrainlibError
from grainlib.lab.access import NotAllowedError, acting, live_accounts
from grainlib.lab.fields import list_fields
from grainlib.lab.numbers import FieldState, GrainMethod, inputs_of, is_measurable, measure
from grainlib.lab.revisions import ConflictError, current_revisions
from grainlib.lab.samples import change_sample, get_dataset, get_sample, require_outside_bin
from grainlib.lab.trail import measurers_of
from grainlib.report.particulars import Signature
from grainlib.store.columns import now
from grainlib.store.database import Store, fetch_all, insert
from grainlib.store.derived import signature
from grainlib.store.records import Field, Kind, Result, Revision, Role, Row, Sample, User, Verdict
from grainlib.store.tables import (
    changed_samples,
    fields,
    result_revisions,
    results,
    revisions,
    runs,
    samples,
    segmentations,
    users,
)


def get_result(store: Store, result_id: int) -> Result:
    return store.get(Result, results, result_id)


def current_result(store: Store, sample_id: int, kind: Kind = Kind.GRAINS) -> Result | None:
    """The result for the sample as it now stands; None until one of its fields has a segmentation of this kind."""
    bring_up_to_date(store, sample_id)
    return store.first(Result, _current(sample_id, kind))


def result_fields(store: Store, result_id: int) -> list[FieldState]:
    """The fields exactly as they were measured, in the order of the result's numbers."""
    used = revisions.select().join(result_revisions).where(result_revisions.c.result_id == result_id)
    measured = store.all(Revision, used.order_by(result_revisions.c.position))
    named = fields.select().where(fields.c.id.in_(used.with_only_columns(revisions.c.field_id)))
    by_id = {field.id: field for field in store.all(Field, named)}
    return [(by_id[revision.field_id], revision) for revision in measured]


def set_grain_method(store: Store, user: User, sample_id: int, method: GrainMethod) -> None:
    """Choose the count behind the sample's headline G, from now on."""
    if method.target_grains < 1:
        raise GrainlibError(f"The circle's target must be at least 1 grain, not {method.target_grains}.")
    with acting(store, user) as connection:
        chosen = {} if method == GrainMethod() else {**asdict(method), "method": str(method.method)}
        change_sample(connection, user, sample_id, {"grain_method": chosen})


def approve(store: Store, user: User, result_id: int) -> Result:
    """Sign the sample's current result. Someone who had a part in it may do so only if no approver had less."""
    result = get_result(store, result_id)
    bring_up_to_date(store, result.sample_id)
    if all(estimate.value is None for estimate in result.estimates):
        raise GrainlibError("This result has no number to approve.")
    measurers = measurers_of(store, result)

    def part_of(name: str) -> tuple[bool, bool]:
        return name in measurers, name == result.created_by

    with acting(store, user, Role.APPROVER) as connection:
        (result,) = fetch_all(connection, Result, results.select().where(results.c.id == result_id))
        require_outside_bin(connection, result.sample_id)
        if result.approved_by:
            raise ConflictError(f"{result.approved_by} has already approved this result.")
        if not result.is_current or connection.scalar(_change_to(result.sample_id)):
            raise ConflictError("The sample has changed since this result was made. Review the new result instead.")
        approvers = connection.scalars(live_accounts().where(users.c.role.in_([Role.APPROVER, Role.ADMIN]))).all()
        if any(part_of(name) < part_of(user.name) for name in approvers):
            part = "helped to measure" if user.name in measurers else "made the last change to"
            raise NotAllowedError(f"You {part} this result, so a second person must approve it.")
        signed = results.update().where(results.c.id == result_id)
        connection.execute(signed.values(approved_by=user.name, approved_at=now()))
    return get_result(store, result_id)


def bring_up_to_date(store: Store, sample_id: int) -> None:
    """Make the results that the sample's changes call for, in the name of whoever made the last change."""
    while change := store.first(Row, _change_to(sample_id)):
        sample = get_sample(store, sample_id)
        dataset_name, sample_fields = get_dataset(store, sample.dataset_id).name, list_fields(store, sample_id)
        heads = current_revisions(store, sample_id)
        states = [(field, heads[field.id]) for field in sample_fields if field.id in heads]
        outdated, binned = {}, _binned_notes(store, sample_id)
        for kind in Kind:
            current, inputs_sha256 = store.first(Result, _current(sample_id, kind)), _sign(kind, sample, states, binned)
            # A dataset's new name goes on its drafts, but is no reason to approve a result again.
            is_misnamed = current and not current.approved_by and current.dataset_name != dataset_name
            if is_misnamed or inputs_sha256 != (current.inputs_sha256 if current else None):
                outdated[kind] = inputs_sha256 and _measure(store, kind, sample, states, binned, inputs_sha256)
        with store.writing() as connection:
            # If the mark is another by now, so may the sample be: go round again.
            if connection.execute(changed_samples.delete().where(changed_samples.c.id == change.id)).rowcount:
                for kind, values in outdated.items():
                    this_kind = {"sample_id": sample_id, "kind": kind}
                    connection.execute(
                        results.update().filter_by(**this_kind, is_current=True).values(is_current=False)
                    )
                    if values:
                        _add(connection, {**values, **this_kind, "created_by": change.created_by}, states)


def settle_others_changes(store: Store, sample_id: int, author: str) -> None:
    """Call this before a job changes a sample, so that a result of the other kind keeps its true author."""
    change = store.first(Row, _change_to(sample_id))
    if change and change.created_by != author:
        with suppress(GrainlibError):  # The job may be what mends the sample.
            bring_up_to_date(store, sample_id)


def catch_up(store: Store, seconds: float = 0.5) -> list[str]:
    """Call this before listing many samples' results. It returns the names of those that are still out of date."""
    deadline = time.monotonic() + seconds
    changed = sa.select(samples.c.id, samples.c.name).join(changed_samples).order_by(changed_samples.c.id.desc())
    changed = changed.where(samples.c.binned_at.is_(None))
    for sample_id in store.scalars(changed):
        if time.monotonic() < deadline:
            with suppress(GrainlibError):  # Whoever opens the sample is shown the error.
                bring_up_to_date(store, sample_id)
    has_result = sa.exists().where(results.c.sample_id == samples.c.id, results.c.is_current)
    return store.scalars(changed.where(has_result).with_only_columns(samples.c.name))


def settled_changes(store: Store, quiet_for: timedelta) -> list[int]:
    """The changed samples that nobody has touched for a while."""
    settled = sa.select(changed_samples.c.sample_id).where(changed_samples.c.created_at <= now() - quiet_for)
    return store.scalars(settled)


def _change_to(sample_id: int) -> sa.Select[Any]:
    return sa.select(*changed_samples.c["id", "created_by", "created_at"]).where(
        changed_samples.c.sample_id == sample_id
    )


def _current(sample_id: int, kind: Kind) -> sa.Select[Any]:
    return results.select().filter_by(sample_id=sample_id, kind=kind, is_current=True)


def _binned_notes(store: Store, sample_id: int) -> list[str]:
    """An approver must learn of these as of rejected fields: the bin is no way to drop an unwelcome one."""
    binned = fields.select().filter_by(sample_id=sample_id).order_by(fields.c.binned_at, fields.c.id)
    return [
        f"{field.name} is left out: moved to the bin by {Signature(field.binned_by, field.binned_at)}."
        for field in store.all(Field, binned.where(fields.c.binned_at.is_not(None)))
        if field.binned_by and field.binned_at
    ]


def _sign(kind: Kind, sample: Sample, states: Sequence[FieldState], binned: Sequence[str]) -> str | None:
    """Sign what a result of this kind depends on, so that finding phases does not replace an approved G."""
    if not any(is_measurable(kind, revision) for _, revision in states):
        return None
    method = sample.grain_method if kind == Kind.GRAINS else {}
    return signature(
        replace(sample, binned_by=None, binned_at=None, grain_method=method),
        [
            (
                field.id,
                inputs_of(kind, field, revision),
                revision.layer(kind),
                revision.verdict == Verdict.REJECTED and revision.reason,
            )
            for field, revision in states
        ],
        *binned,
    )


def _measure(
    store: Store, kind: Kind, sample: Sample, states: Sequence[FieldState], binned: Sequence[str], inputs_sha256: str
) -> dict[str, Any]:
    measured = measure(store, kind, sample, states)
    models = _models(store, kind, states)
    mixture = f"The fields were not all segmented alike: {', '.join(models)}. Run one model or recipe on all of them."
    return {
        **vars(measured),
        "sample": sample,
        "dataset_name": get_dataset(store, sample.dataset_id).name,
        "models": models,
        "generated": any(field.generated for field, _ in states),
        "warnings": (*measured.warnings, *binned, *[mixture] * (len(models) > 1)),
        "inputs_sha256": inputs_sha256,
        "version": __version__,
    }


def _models(store: Store, kind: Kind, states: Sequence[FieldState]) -> tuple[str, ...]:
    """One name for each different model. The same name twice is one model with other weights or settings."""
    layers = [revision.layer(kind) for _, revision in states if revision.verdict != Verdict.REJECTED]
    used = segmentations.c.id.in_([layer.segmentation_id for layer in layers if layer])
    named = sa.select(runs.c.model, segmentations.c.model).select_from(segmentations.outerjoin(runs)).where(used)
    with store.reading() as connection:
        different = {
            (name or model.name, model.weights_sha256, *sorted(model.parameters.items()))
            for name, model in connection.execute(named)
        }
    return tuple(sorted(name for name, *_ in different))


def _add(connection: sa.Connection, values: dict[str, Any], states: Sequence[FieldState]) -> None:
    earlier = sa.select(sa.func.max(results.c.id)).filter_by(sample_id=values["sample_id"], kind=values["kind"])
    replaces_id = connection.scalar(earlier.where(results.c.approved_at.is_not(None)))
    result_id = insert(connection, results, **values, replaces_id=replaces_id, is_current=True)
    connection.execute(
        result_revisions.insert(),
        [
            {"result_id": result_id, "position": position, "revision_id": revision.id}
            for position, (_, revision) in enumerate(states)
        ],
    )
