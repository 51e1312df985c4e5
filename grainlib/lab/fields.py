"""Adding micrographs to a sample, and reading them back."""

from dataclasses import replace

import sqlalchemy as sa

from grainlib.errors import GrainlibError
from grainlib.images.formats import probe
from grainlib.images.inputs import natural_order, page_name
from grainlib.images.micrograph import Micrograph
from grainlib.images.reading import read_micrograph
from grainlib.images.settling import settle_scale
from grainlib.lab.access import acting, log, require
from grainlib.lab.overviews import keep_overview
from grainlib.lab.revisions import append, current_revision, head
from grainlib.lab.samples import get_sample, mark_changed, require_outside_bin
from grainlib.store.database import Store, fetch_all, insert
from grainlib.store.records import Field, Revision, User
from grainlib.store.tables import fields, revisions
from grainlib.store.text import clean


def add_field(
    store: Store,
    user: User,
    sample_id: int,
    content: bytes,
    name: str,
    *,
    page: int | None = None,
    sidecar: str | None = None,
    generated: bool = False,
) -> tuple[Field, bool]:
    """Store a micrograph's bytes as they came, and return its field and whether that is new.

    The same file twice is one field, which comes back out of the bin if it was there, and takes a sidecar that
    it lacked. A file that cannot be read raises an error that names it, and nothing of it is kept.
    """
    require(store, user)
    get_sample(store, sample_id)
    name, sidecar = clean(name), sidecar and clean(sidecar)
    with store.files.scratch(content) as path:
        is_stack = probe(path, name).pages > 1
        micrograph = read_micrograph(path, page, name=name, sidecar=sidecar)
    identity = {"sample_id": sample_id, "file_sha256": store.files.put(content), "page": page or 0}
    as_read = {
        "sidecar": sidecar,
        "own_calibration": micrograph.calibration,
        "square_pixels": micrograph.square_pixels,
        "warnings": micrograph.warnings,
    }
    with acting(store, user) as connection:
        require_outside_bin(connection, sample_id)
        known = next(iter(fetch_all(connection, Field, fields.select().filter_by(**identity))), None)
        if known is None:
            height, width = micrograph.shape
            shown_name = page_name(name, page if is_stack else None)
            described = {
                "name": shown_name,
                "file_name": name,
                "generated": generated,
                "width": width,
                "height": height,
            }
            field_id = insert(connection, fields, **identity, **as_read, **described, created_by=user.name)
            first = {"number": 1, "calibration": micrograph.calibration, "exclusions": micrograph.exclusions}
            insert(connection, revisions, field_id=field_id, change="Uploaded", **first, created_by=user.name)
            mark_changed(connection, user.name, sample_id)
        else:
            field_id = known.id
            update = fields.update().where(fields.c.id == field_id)
            if known.binned_at:
                connection.execute(update.values(binned_at=None, binned_by=None))
                mark_changed(connection, user.name, sample_id)
                log(connection, user, f"Restored the field {known.name}, by uploading it again")
            if sidecar and not known.sidecar:
                connection.execute(update.values(as_read))
                _settle_late_scale(connection, user, field_id, micrograph)
    field = get_field(store, field_id)
    keep_overview(store, field, micrograph.pixels)
    return field, known is None or known.binned_at is not None


def get_field(store: Store, field_id: int) -> Field:
    return store.get(Field, fields, field_id)


def list_fields(store: Store, sample_id: int) -> list[Field]:
    """In the order of their names."""
    found = store.all(Field, fields.select().where(fields.c.sample_id == sample_id, fields.c.binned_at.is_(None)))
    return sorted(found, key=lambda field: (natural_order(field.name), field.id))


def load_micrograph(store: Store, field: Field, revision: Revision | None = None) -> Micrograph:
    """The field's pixels, with the calibration and exclusions of `revision`, by default its current one."""
    revision = revision or current_revision(store, field.id)
    if not store.files.is_intact(field.file_sha256):
        raise GrainlibError(f"The stored copy of {field.name} is damaged or missing. Upload the same file again.")
    path = store.files.path(field.file_sha256)
    micrograph = read_micrograph(path, field.page, name=field.name, exclusions=revision.exclusions)
    return replace(
        micrograph,
        calibration=revision.calibration,
        square_pixels=field.square_pixels,
        warnings=field_warnings(field, revision),
    )


def field_warnings(field: Field, revision: Revision) -> tuple[str, ...]:
    return (*field.warnings, revision.scale_conflict) if revision.scale_conflict else field.warnings


def _settle_late_scale(connection: sa.Connection, user: User, field_id: int, micrograph: Micrograph) -> None:
    base = head(connection, field_id)
    calibration, conflict = settle_scale(micrograph.calibration, base.calibration)
    state = {"calibration": calibration, "scale_conflict": conflict}
    append(connection, user.name, base, "Added the instrument's text file", **state)
