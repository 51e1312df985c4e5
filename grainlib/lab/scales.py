"""Give fields their scale from a scale bar, a saved microscope or the keyboard, and settle disputes."""

from collections.abc import Sequence
from functools import lru_cache

from grainlib.images.calibration import Calibration, ScaleSource
from grainlib.images.scale_bar import BarReading, excluding, read_scale_bar
from grainlib.images.settling import settle_scale
from grainlib.lab.fields import get_field, load_micrograph
from grainlib.lab.revisions import (
    current_revision,
    list_revisions,
    set_calibration,
    set_exclusions,
    set_scale_of_fields,
)
from grainlib.store.database import Store
from grainlib.store.records import Field, Microscope, Revision, User


def bar_reading(store: Store, field: Field, *, search_everywhere: bool = False) -> BarReading | None:
    """What the field's scale bar seems to say. Only `confirm_bar` makes that its scale."""
    as_uploaded = list_revisions(store, field.id)[0]
    if not (as_uploaded.exclusions or search_everywhere):
        return None
    return _read_bar(store, field.id, as_uploaded, search_everywhere)


def confirm_bar(store: Store, user: User, base: Revision, reading: BarReading, others: Sequence[Field] = ()) -> None:
    """Accept a reading, for its field and for those of `others` without a scale whose own bars read the same."""
    _take_bar(store, user, base, reading)
    for field in others:
        state = current_revision(store, field.id)
        own = None if state.calibration or state.scale_conflict else bar_reading(store, field)
        if own and own.length_um == reading.length_um and settle_scale(own.calibration, reading.calibration)[0]:
            _take_bar(store, user, state, own)


def give_scale(store: Store, user: User, fields: Sequence[Field], given: Calibration) -> None:
    """Give a scale to a set. A field whose metadata or scale bar contradicts it has none until someone decides."""
    uncontested = []
    for field in fields:
        state, own = current_revision(store, field.id), own_scale(store, field)
        if state.calibration == given:
            continue
        reading = None if own else bar_reading(store, field)
        calibration, conflict = settle_scale(reading.calibration if reading else own, given)
        if own or conflict:
            set_calibration(store, user, state, calibration, conflict)
        else:
            uncontested.append(field.id)
    set_scale_of_fields(store, user, uncontested, given)


def own_scale(store: Store, field: Field) -> Calibration | None:
    """What the file says of itself: in its metadata, or else with a scale bar that someone has confirmed."""
    earlier = (revision.calibration for revision in reversed(list_revisions(store, field.id)))
    from_bar = (calibration for calibration in earlier if calibration and calibration.source == ScaleSource.SCALE_BAR)
    return field.own_calibration or next(from_bar, None)


def microscope_scale(microscope: Microscope) -> Calibration:
    detail = f"{microscope.name}, {microscope.objective}".removesuffix(", ")
    return Calibration(microscope.um_per_px, ScaleSource.MICROSCOPE, detail)


def fits(microscope: Microscope, field: Field) -> bool:
    """A camera's other resolutions have other scales, so a saved one holds only at its own image size."""
    return sorted(field.shape) == sorted((microscope.height, microscope.width))


def _take_bar(store: Store, user: User, base: Revision, reading: BarReading) -> None:
    base = set_exclusions(store, user, base, excluding(base.exclusions, reading))
    set_calibration(store, user, base, reading.calibration)


@lru_cache(maxsize=1024)
def _read_bar(store: Store, field_id: int, as_uploaded: Revision, search_everywhere: bool) -> BarReading | None:
    micrograph = load_micrograph(store, get_field(store, field_id), as_uploaded)
    return read_scale_bar(micrograph, search_everywhere=search_everywhere)
