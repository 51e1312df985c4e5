"""Every change to a field adds a revision, and none is ever altered.

Each function takes `base`, the revision that the user was looking at. If the field has moved on since, it raises
`ConflictError` and changes nothing, so two people never overwrite each other.
"""

from collections.abc import Iterable
from dataclasses import fields as fields_of
from dataclasses import replace
from typing import Any

import numpy as np
import sqlalchemy as sa

from grainlib import __version__
from grainlib.errors import GrainlibError
from grainlib.images.box import Box, mask_of
from grainlib.images.calibration import Calibration
from grainlib.images.settling import settle_scale
from grainlib.lab.access import acting, require
from grainlib.lab.samples import mark_changed
from grainlib.measure.manual import Clicks
from grainlib.segment.grain_map import GrainMap, PixelClass
from grainlib.segment.phase_map import PhaseMap
from grainlib.segment.registry import ModelRecord
from grainlib.store import maps
from grainlib.store.database import Store, fetch_all, insert
from grainlib.store.records import Field, Kind, Layer, Revision, Segmentation, User, Verdict
from grainlib.store.tables import fields, revisions, runs, segmentations
from grainlib.store.text import clean

_NOT_STATE = {"id", "field_id", "number", "change", "created_by", "created_at", "undo_to_id", "redo_to_id"}


class ConflictError(GrainlibError):
    """Someone else changed it first."""


def get_revision(store: Store, revision_id: int) -> Revision:
    return store.get(Revision, revisions, revision_id)


def current_revision(store: Store, field_id: int) -> Revision:
    with store.reading() as connection:
        return head(connection, field_id)


def current_revisions(store: Store, sample_id: int) -> dict[int, Revision]:
    """The current revision of each of the sample's fields, by field id."""
    others = revisions.alias()
    newest = sa.select(others.c.id).where(others.c.field_id == fields.c.id).order_by(others.c.number.desc()).limit(1)
    heads = sa.select(newest.scalar_subquery()).where(fields.c.sample_id == sample_id, fields.c.binned_at.is_(None))
    found = store.all(Revision, revisions.select().where(revisions.c.id.in_(heads)))
    return {revision.field_id: revision for revision in found}


def list_revisions(store: Store, field_id: int) -> list[Revision]:
    """Oldest first: who did what to the field, and when."""
    return store.all(Revision, revisions.select().where(revisions.c.field_id == field_id).order_by(revisions.c.number))


def get_segmentation(store: Store, segmentation_id: int) -> Segmentation:
    return store.get(Segmentation, segmentations, segmentation_id)


def load_grain_map(store: Store, revision: Revision, *, with_doubt: bool = True) -> GrainMap | None:
    """The grains as corrected, less the revision's exclusions. None before the field is segmented."""
    if revision.grains is None:
        return None
    grain_map = maps.get_grain_map(store.files, revision.grains.map_sha256, with_doubt=with_doubt)
    for box in revision.exclusions:
        grain_map.labels[box.slices] = 0
        grain_map.classes[box.slices] = PixelClass.EXCLUDED
    return grain_map


def load_phase_map(store: Store, revision: Revision) -> PhaseMap | None:
    """The phases as corrected, less the revision's exclusions. None before the field is segmented."""
    if revision.phases is None:
        return None
    phase_map = maps.get_phase_map(store.files, revision.phases.map_sha256)
    height, width = phase_map.classes.shape
    masks = [mask for mask in (phase_map.excluded, mask_of(revision.exclusions, (height, width))) if mask is not None]
    return replace(phase_map, excluded=np.any(masks, axis=0) if masks else None)


def edit_map(store: Store, user: User, base: Revision, edited: GrainMap | PhaseMap, change: str) -> Revision:
    """Keep a corrected map. `change` says what was done, such as "Merged 2 grains"."""
    kind = _kind_of(edited)
    layer = base.layer(kind)
    if layer is None:
        raise GrainlibError(f"This field has no {kind} to correct yet. Segment it first.")
    require(store, user)
    layer = replace(layer, map_sha256=put_map(store, base.field_id, edited), edit_count=layer.edit_count + 1)
    return _revise(store, user, base, change, **{kind.value: layer})


def import_map(
    store: Store, user: User, base: Revision, found: GrainMap | PhaseMap, model: ModelRecord, change: str
) -> Revision:
    """Give the field a segmentation that no run made, such as a label image from elsewhere or a blank to paint."""
    require(store, user)
    map_sha256 = put_map(store, base.field_id, found)
    with acting(store, user) as connection:
        return append_segmentation(connection, user.name, base, change, _kind_of(found), model, map_sha256, None)


def set_calibration(
    store: Store, user: User, base: Revision, calibration: Calibration | None, conflict: str | None = None
) -> Revision:
    """Say what the scale is, or that it is in dispute. The field is measured again, not segmented again."""
    if (calibration, conflict) == (base.calibration, base.scale_conflict):
        return base
    with acting(store, user) as connection:
        return _append_scale(connection, user.name, base, calibration, conflict)


def set_scale_of_fields(
    store: Store, user: User, field_ids: Iterable[int], given: Calibration, *, override: bool = False
) -> list[Revision]:
    """Give one scale to a set of fields, all or none, and return their current revisions.

    A field whose file has a scale keeps it, or has none until someone decides if the two contradict each other.
    `override` is that decision, for `given`.
    """
    current = []
    with acting(store, user) as connection:
        for field in fetch_all(connection, Field, fields.select().where(fields.c.id.in_(list(field_ids)))):
            base = head(connection, field.id)
            calibration, conflict = (given, None) if override else settle_scale(field.own_calibration, given)
            if (override or field.square_pixels) and (calibration, conflict) != (base.calibration, base.scale_conflict):
                base = _append_scale(connection, user.name, base, calibration, conflict)
            current.append(base)
    return current


def set_exclusions(store: Store, user: User, base: Revision, boxes: Iterable[Box]) -> Revision:
    """What these cover leaves the measurement at once. What they no longer cover returns with the next run."""
    boxes = tuple(boxes)
    if boxes == base.exclusions:
        return base
    return _revise(store, user, base, "Adjusted the excluded bars", exclusions=boxes)


def set_verdict(
    store: Store, user: User, base: Revision, verdict: Verdict, reason: str = "", kind: Kind | None = None
) -> Revision:
    """A rejected field leaves the sample's results, and needs a reason. An accepted map counts in spite of flags.

    `kind` is the map that the user has looked at; by default, each that the field has.
    """
    reason = clean(reason)
    if verdict == Verdict.REJECTED and not reason:
        raise GrainlibError("Say why the field is rejected; the report will show it.")
    change = "Withdrew the verdict" if verdict == Verdict.UNREVIEWED else verdict.capitalize()
    judged = {each.value: layer for each in Kind if kind in (each, None) and (layer := base.layer(each))}
    layers = {name: replace(layer, accepted=verdict == Verdict.ACCEPTED) for name, layer in judged.items()}
    change = f"{change}: {reason}" if reason else change
    return _revise(store, user, base, change, verdict=verdict, reason=reason, **layers)


def set_manual_count(store: Store, user: User, base: Revision, count: Clicks | None) -> Revision:
    change = "Removed the manual count" if count is None else "Counted by hand"
    return _revise(store, user, base, change, manual_count=count)


def undo(store: Store, user: User, base: Revision) -> Revision:
    """Take back the last change, as a new revision. Undoing stops at a run or a scale; `revert` goes further."""
    if base.undo_to_id is None:
        raise GrainlibError("There is nothing to undo.")
    target = get_revision(store, base.undo_to_id)
    links = {"undo_to_id": target.undo_to_id, "redo_to_id": base.id}
    return _revise(store, user, base, f"Undo: same as revision {target.number}", **_state(target), **links)


def redo(store: Store, user: User, base: Revision) -> Revision:
    if base.redo_to_id is None:
        raise GrainlibError("There is nothing to redo.")
    target = get_revision(store, base.redo_to_id)
    links = {"undo_to_id": target.undo_to_id, "redo_to_id": target.redo_to_id}
    return _revise(store, user, base, f"Redo: same as revision {target.number}", **_state(target), **links)


def revert(store: Store, user: User, base: Revision, target: Revision) -> Revision:
    """Make the field as it was at any earlier revision."""
    if target.field_id != base.field_id:
        raise GrainlibError("That revision belongs to another field.")
    return _revise(store, user, base, f"Went back to revision {target.number}", **_state(target))


def put_map(store: Store, field_id: int, found: GrainMap | PhaseMap) -> str:
    field = store.get(Field, fields, field_id)
    if found.classes.shape != field.shape:
        size = " × ".join(map(str, found.classes.shape[::-1]))
        raise GrainlibError(f"The labels are {size} px, but {field.name} is {field.width} × {field.height} px.")
    if isinstance(found, GrainMap):
        return maps.put_grain_map(store.files, found)
    return maps.put_phase_map(store.files, found)


def head(connection: sa.Connection, field_id: int) -> Revision:
    newest = revisions.select().where(revisions.c.field_id == field_id).order_by(revisions.c.number.desc()).limit(1)
    return fetch_all(connection, Revision, newest)[0]


def append(connection: sa.Connection, by: str, base: Revision, change: str, **changed: Any) -> Revision:
    """Add the revision after `base`, inside the caller's transaction."""
    newest = head(connection, base.field_id)
    if newest.id != base.id:
        raise ConflictError(
            f"{newest.created_by} has changed this field in the meantime ({newest.change}), so your change was not "
            "made. Look at the field again, and repeat it if it is still needed."
        )
    values = _state(newest) | {"undo_to_id": base.id} | changed
    values |= {"field_id": base.field_id, "number": base.number + 1, "change": clean(change), "created_by": by}
    insert(connection, revisions, **values)
    sample_id = connection.execute(sa.select(fields.c.sample_id).where(fields.c.id == base.field_id)).scalar_one()
    mark_changed(connection, by, sample_id)
    return head(connection, base.field_id)


def append_segmentation(
    connection: sa.Connection,
    by: str,
    base: Revision,
    change: str,
    kind: Kind,
    model: ModelRecord,
    map_sha256: str,
    run_id: int | None,
) -> Revision:
    if run_id is not None and _is_checked_since(connection, base, kind, run_id):
        raise ConflictError("It was corrected or accepted after this run was started, so it was left as it is.")
    made = {"kind": kind, "model": model, "map_sha256": map_sha256, "version": __version__, "created_by": by}
    segmentation_id = insert(connection, segmentations, field_id=base.field_id, run_id=run_id, **made)
    changed: dict[str, Any] = {kind.value: Layer(segmentation_id, map_sha256)}
    if base.verdict == Verdict.ACCEPTED:
        changed |= {"verdict": Verdict.UNREVIEWED, "reason": ""}
    if run_id is not None:
        changed["undo_to_id"] = None
    return append(connection, by, base, change, **changed)


def is_checked(layer: Layer, made: Segmentation) -> bool:
    """Whether a map holds a person's work: it was corrected, accepted or imported."""
    return bool(layer.edit_count or layer.accepted or made.run_id is None)


def _is_checked_since(connection: sa.Connection, base: Revision, kind: Kind, run_id: int) -> bool:
    """Whether the field's map holds a person's work that whoever started the run could not have seen."""
    layer = base.layer(kind)
    if layer is None:
        return False
    (made,) = fetch_all(connection, Segmentation, segmentations.select().filter_by(id=layer.segmentation_id))
    if not is_checked(layer, made):
        return False
    started_at = sa.select(runs.c.created_at).filter_by(id=run_id).scalar_subquery()
    earlier = revisions.select().where(revisions.c.field_id == base.field_id, revisions.c.created_at <= started_at)
    seen = fetch_all(connection, Revision, earlier.order_by(revisions.c.number.desc()).limit(1))
    return any(each.layer(kind) != layer for each in seen)


def _revise(store: Store, user: User, base: Revision, change: str, **changed: Any) -> Revision:
    with acting(store, user) as connection:
        return append(connection, user.name, base, change, **changed)


def _state(revision: Revision) -> dict[str, Any]:
    return {part.name: getattr(revision, part.name) for part in fields_of(revision) if part.name not in _NOT_STATE}


def _kind_of(found: GrainMap | PhaseMap) -> Kind:
    return Kind.GRAINS if isinstance(found, GrainMap) else Kind.PHASES


def _append_scale(
    connection: sa.Connection, by: str, base: Revision, calibration: Calibration | None, conflict: str | None
) -> Revision:
    """Undo stops here: one Ctrl+Z too many among the corrections must not bring a wrong scale back."""
    change = "Left without a scale"
    if calibration is not None:
        change = f"Set the scale to {calibration.um_per_px:.5g} µm/px ({calibration.source})"
    return append(connection, by, base, change, calibration=calibration, scale_conflict=conflict, undo_to_id=None)
