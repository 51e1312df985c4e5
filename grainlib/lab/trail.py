"""Who did what to the fields of a result, read from their revisions."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import groupby, pairwise

from grainlib.report.particulars import Signature
from grainlib.store.database import Store
from grainlib.store.records import Kind, Result, Revision, Verdict
from grainlib.store.tables import result_revisions, revisions

# A revision, the one before it, and the one of their field that the result uses.
_Step = tuple[Revision, Revision, Revision]


def edits_of(store: Store, result: Result) -> list[Revision]:
    """What people did to each field since the segmentation that the result uses, and what still stands from before."""
    return [step[0] for step in _steps(store, result) if _is_edit(result.kind, *step)]


def measurers_of(store: Store, result: Result) -> dict[str, datetime]:
    """Those who ran, corrected, accepted or rejected its fields, first to last, and when each last did."""
    work = [step[0] for step in _steps(store, result) if _is_measuring(result.kind, *step)]
    measurers = {each.created_by: each.created_at for each in sorted(work, key=lambda each: each.id)}
    return measurers or {result.created_by: result.created_at}


def measured_by(store: Store, result: Result) -> Signature:
    return signed_by(measurers_of(store, result))


def signed_by(measurers: Mapping[str, datetime]) -> Signature:
    return Signature(", ".join(measurers), max(measurers.values()))


def _steps(store: Store, result: Result) -> Iterator[_Step]:
    used = revisions.alias()
    earlier = (
        revisions.select()
        .join(used, (used.c.field_id == revisions.c.field_id) & (used.c.number >= revisions.c.number))
        .join(result_revisions, result_revisions.c.revision_id == used.c.id)
        .where(result_revisions.c.result_id == result.id)
        .order_by(result_revisions.c.position, revisions.c.number)
    )
    for _, of_field in groupby(store.all(Revision, earlier), lambda revision: revision.field_id):
        history = list(of_field)
        yield from ((revision, before, history[-1]) for before, revision in pairwise(history))


def _is_edit(kind: Kind, revision: Revision, before: Revision, used: Revision) -> bool:
    if _segmentation(kind, before) != _segmentation(kind, revision):
        return _is_rescaled(revision, before)
    reviews = [(each.exclusions, each.verdict, each.reason, each.manual_count) for each in (before, revision)]
    return _is_on_map(kind, revision, before, used) or _is_rescaled(revision, before) or reviews[0] != reviews[1]


def _is_measuring(kind: Kind, revision: Revision, before: Revision, used: Revision) -> bool:
    """Unlike the edits, this takes in the run, and leaves out verdicts on other maps than the result's."""
    reviews = [
        (each.exclusions, each.verdict == Verdict.REJECTED, kind == Kind.GRAINS and each.manual_count)
        for each in (before, revision)
    ]
    return _is_on_map(kind, revision, before, used) or _is_rescaled(revision, before) or reviews[0] != reviews[1]


def _is_on_map(kind: Kind, revision: Revision, before: Revision, used: Revision) -> bool:
    """Whether it made, corrected or accepted the map that the result uses."""
    is_that_map = used.layer(kind) is not None and _segmentation(kind, revision) == _segmentation(kind, used)
    return is_that_map and revision.layer(kind) != before.layer(kind)


def _is_rescaled(revision: Revision, before: Revision) -> bool:
    return before.calibration not in (None, revision.calibration)


def _segmentation(kind: Kind, revision: Revision) -> int | None:
    return layer.segmentation_id if (layer := revision.layer(kind)) else None
