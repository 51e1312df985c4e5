"""The stored fields that a person has checked. Only they may teach a model, or judge one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import sqlalchemy as sa

from grainlib.errors import GrainlibError
from grainlib.lab.fields import get_field, load_micrograph
from grainlib.lab.revisions import get_revision, get_segmentation, load_grain_map, load_phase_map
from grainlib.lab.samples import get_sample, list_samples
from grainlib.learn.sets import LabelledField
from grainlib.store.database import Store
from grainlib.store.records import Field, Kind, Revision, Verdict
from grainlib.store.tables import fields, revisions, samples, segmentations


@dataclass(frozen=True)
class CheckedField:
    sample_name: str
    field: Field
    revision: Revision
    kind: Kind
    how: str
    """"accepted", "imported", "corrected", or "painted": of a painted field only the brush strokes are used."""

    @property
    def title(self) -> str:
        return f"{self.sample_name} / {self.field.name}"

    @property
    def picture_key(self) -> str:
        """The same for one picture in whichever sample it is filed."""
        return f"{self.field.file_sha256}:{self.field.page}"


def list_checked_fields(store: Store, dataset_id: int, kind: Kind) -> list[CheckedField]:
    """By sample. A model's or recipe's output that nobody has looked at is not among them."""
    in_dataset = sa.select(fields.c.id).join(samples).where(samples.c.dataset_id == dataset_id)
    in_dataset = in_dataset.where(samples.c.binned_at.is_(None), fields.c.binned_at.is_(None))
    newest = sa.select(sa.func.max(revisions.c.id)).where(revisions.c.field_id.in_(in_dataset))
    heads = revisions.select().where(revisions.c.id.in_(newest.group_by(revisions.c.field_id)))
    imported = sa.select(segmentations.c.id).filter_by(run_id=None).where(segmentations.c.field_id.in_(in_dataset))
    imported_ids = set(store.scalars(imported))
    checked = {
        revision.field_id: (revision, how)
        for revision in store.all(Revision, heads.where(revisions.c[kind].is_not(None)))
        if (layer := revision.layer(kind)) and (how := _how(revision, kind, layer.segmentation_id in imported_ids))
    }
    if not checked:
        return []
    names = {sample.id: sample.name for sample in list_samples(store, dataset_id)}
    found = store.all(Field, fields.select().where(fields.c.id.in_(checked)).order_by(*fields.c["sample_id", "id"]))
    return [CheckedField(names[each.sample_id], each, checked[each.id][0], kind, checked[each.id][1]) for each in found]


def checked_field(store: Store, revision_id: int, kind: Kind) -> CheckedField:
    """A field as it stood at one revision, which is how jobs name their fields."""
    revision = get_revision(store, revision_id)
    field, layer = get_field(store, revision.field_id), revision.layer(kind)
    how = layer and _how(revision, kind, get_segmentation(store, layer.segmentation_id).run_id is None)
    if not how:
        raise GrainlibError(f"Nobody has checked the {kind} of {field.name}. Correct or accept it first.")
    return CheckedField(get_sample(store, field.sample_id).name, field, revision, kind, how)


def load_labelled(store: Store, checked: Sequence[CheckedField]) -> tuple[list[LabelledField], tuple[str, ...]]:
    """The fields with their labels, and for phases the names that all of them share."""
    labelled, names = [], dict[tuple[str, ...], str]()
    for each in checked:
        micrograph = replace(load_micrograph(store, each.field, each.revision), name=each.title)
        sample = str(each.field.sample_id)
        if each.kind == Kind.GRAINS and (grains := load_grain_map(store, each.revision)):
            labelled.append(LabelledField(micrograph, grains.labels, grains.classes, sample=sample))
        elif phases := load_phase_map(store, each.revision):
            names.setdefault(phases.names, each.title)
            unpainted = None
            if each.how == "painted":
                unpainted = np.ones(micrograph.shape, bool) if phases.painted is None else ~phases.painted
            micrograph = replace(micrograph, excluded=phases.excluded)
            labelled.append(LabelledField(micrograph, phases.classes.astype(np.int32), None, unpainted, sample))
    if len(names) > 1:
        differences = "; ".join(f"{title} has {', '.join(phases)}" for phases, title in names.items())
        raise GrainlibError(f"The fields must have the same phases, but {differences}.")
    return labelled, next(iter(names), ())


def _how(revision: Revision, kind: Kind, is_imported: bool) -> str | None:
    layer = revision.layer(kind)
    if layer is None or revision.verdict == Verdict.REJECTED:
        return None
    if revision.verdict_on(kind) == Verdict.ACCEPTED:
        return "accepted"
    if is_imported:
        return "imported"
    return ("corrected" if kind == Kind.GRAINS else "painted") if layer.edit_count else None
