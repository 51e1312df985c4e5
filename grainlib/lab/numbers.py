"""The numbers behind results: measuring a sample's stored fields, and reading back what was measured."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from operator import itemgetter
from typing import Any, Generic, TypeVar

import numpy as np
from cachetools import LRUCache, cached
from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from grainlib import __version__
from grainlib.errors import GrainlibError
from grainlib.lab.fields import field_warnings
from grainlib.lab.revisions import load_grain_map, load_phase_map
from grainlib.measure.field import FieldMeasurement, measure_field
from grainlib.measure.methods import DEFAULT_TARGET_GRAINS, Method
from grainlib.measure.phases import (
    PhaseFieldMeasurement,
    PhaseSampleMeasurement,
    measure_phase_field,
    measure_phase_sample,
)
from grainlib.measure.sample import SampleMeasurement, measure_sample
from grainlib.measure.statistics import first_few
from grainlib.segment.grain_map import GrainMap
from grainlib.store.columns import adapter_for
from grainlib.store.database import Store
from grainlib.store.derived import find_derived, keep_derived, signature
from grainlib.store.files import Files
from grainlib.store.maps import taking_turns
from grainlib.store.records import GRAIN_SIZE, Estimate, Field, Kind, Result, Revision, Sample, Verdict

FieldState = tuple[Field, Revision]
OfSample = TypeVar("OfSample")
OfField = TypeVar("OfField")

_PARSED_JSON_BYTES = 16 * 2**20


@dataclass(frozen=True)
class GrainMethod:
    """Which count gives a sample's headline G."""

    method: Method = Method.WHOLE_FIELD
    target_grains: int = DEFAULT_TARGET_GRAINS

    @classmethod
    def of(cls, holder: Sample | Result) -> "GrainMethod":
        stored = holder.method if isinstance(holder, Result) else holder.grain_method
        method: GrainMethod = adapter_for(cls).validate_python(stored)
        return method


@dataclass(frozen=True)
class Numbers(Generic[OfSample, OfField]):
    sample: OfSample
    fields: dict[int, OfField]
    """By field id, in the order that `sample` took them in. Rejected and unsegmented fields are not among them."""


GrainNumbers = Numbers[SampleMeasurement, FieldMeasurement]
PhaseNumbers = Numbers[PhaseSampleMeasurement, PhaseFieldMeasurement]


@dataclass(frozen=True)
class Measured:
    """The columns of a `Result` that come from measuring."""

    method: Mapping[str, Any]
    estimates: tuple[Estimate, ...]
    field_count: int
    warnings: tuple[str, ...]
    numbers_sha256: str


def grain_numbers(store: Store, result: Result, *, with_fields: bool = True) -> GrainNumbers:
    """The working as it was stored; nothing is measured again."""
    return _load(store, result, SampleMeasurement, FieldMeasurement, with_fields)


def phase_numbers(store: Store, result: Result, *, with_fields: bool = True) -> PhaseNumbers:
    return _load(store, result, PhaseSampleMeasurement, PhaseFieldMeasurement, with_fields)


def measure_grain_revision(
    store: Store, field: Field, revision: Revision, target_grains: int = DEFAULT_TARGET_GRAINS
) -> FieldMeasurement:
    """Any revision's numbers, a rejected one's too. Each is measured only once."""
    return _grain_field(store, field, revision, target_grains)[1]


def measure_phase_revision(store: Store, field: Field, revision: Revision) -> PhaseFieldMeasurement:
    return _phase_field(store, field, revision)[1]


def is_measurable(kind: Kind, revision: Revision) -> bool:
    return revision.layer(kind) is not None or (kind == Kind.GRAINS and revision.manual_count is not None)


def inputs_of(kind: Kind, field: Field, revision: Revision) -> tuple[object, ...]:
    """All that a field's numbers of this kind depend on."""
    layer, manual_count = revision.layer(kind), revision.manual_count if kind == Kind.GRAINS else None
    state = (
        revision.calibration,
        revision.exclusions,
        revision.verdict_on(kind),
        layer and layer.map_sha256,
        manual_count,
    )
    return kind, field.name, field.shape, field_warnings(field, revision), *state


def measure(store: Store, kind: Kind, sample: Sample, states: Sequence[FieldState]) -> Measured:
    used, notes, waiting = [], [], []
    for field, revision in states:
        if revision.verdict == Verdict.REJECTED:
            notes.append(f"{field.name} was rejected: {revision.reason}")
        elif not is_measurable(kind, revision):
            waiting.append(field.name)
        else:
            used.append((field, revision))
    if waiting:
        are, they_have = ("is", "it has") if len(waiting) == 1 else ("are", "they have")
        notes.append(f"{first_few(waiting)} {are} left out, as {they_have} not been segmented into {kind}.")
    if kind == Kind.GRAINS:
        return _measure_grains(store, GrainMethod.of(sample), used, notes)
    return _measure_phases(store, used, notes)


def _measure_grains(store: Store, method: GrainMethod, used: list[FieldState], notes: list[str]) -> Measured:
    fields = {field.id: _grain_field(store, field, revision, method.target_grains) for field, revision in used}
    sample = measure_sample([measured for _, measured in fields.values()], method.method)
    estimates = (Estimate(GRAIN_SIZE, sample.g, sample.g_low, sample.g_high),)
    return Measured(
        asdict(method), estimates, sample.fields_used, (*sample.warnings, *notes), _put(store, sample, fields)
    )


def _measure_phases(store: Store, used: list[FieldState], notes: list[str]) -> Measured:
    fields = {field.id: _phase_field(store, field, revision) for field, revision in used}
    try:
        sample = measure_phase_sample([measured for _, measured in fields.values()])
    except GrainlibError as error:  # Half way through a run of another recipe, the fields' phases differ.
        sample = PhaseSampleMeasurement((), "px", (str(error),))
    estimates = tuple(
        Estimate(phase.name, phase.area_percent.mean, phase.percent_low, phase.percent_high) for phase in sample.phases
    )
    count = sum(measured.phases[0].area_percent is not None for _, measured in fields.values()) if estimates else 0
    return Measured({}, estimates, count, (*sample.warnings, *notes), _put(store, sample, fields))


def _grain_field(store: Store, field: Field, revision: Revision, target_grains: int) -> tuple[str, FieldMeasurement]:
    def work() -> FieldMeasurement:
        grain_map = load_grain_map(store, revision, with_doubt=False) or GrainMap(
            np.zeros(field.shape, np.int32), np.zeros(field.shape, np.uint8), refusal="No model has segmented it."
        )
        return measure_field(
            grain_map,
            revision.calibration,
            name=field.name,
            target_grains=target_grains,
            accepted=revision.verdict_on(Kind.GRAINS) == Verdict.ACCEPTED,
            clicks=revision.manual_count,
            warnings=field_warnings(field, revision),
        )

    return _once(store, field, FieldMeasurement, work, inputs_of(Kind.GRAINS, field, revision), target_grains)


def _phase_field(store: Store, field: Field, revision: Revision) -> tuple[str, PhaseFieldMeasurement]:
    def work() -> PhaseFieldMeasurement:
        phase_map, warnings = load_phase_map(store, revision), field_warnings(field, revision)
        if phase_map is None:
            raise GrainlibError(f"{field.name} has not been segmented into phases.")
        return measure_phase_field(phase_map, revision.calibration, name=field.name, warnings=warnings)

    return _once(store, field, PhaseFieldMeasurement, work, inputs_of(Kind.PHASES, field, revision))


def _once(
    store: Store, field: Field, record: type[OfField], work: Callable[[], OfField], *inputs: object
) -> tuple[str, OfField]:
    """A field's measurement and its file. Results share these, so a correction stores one field, not all."""
    key = signature("measurement", __version__, inputs)
    if sha256 := find_derived(store, key):
        return sha256, _read(store, record, sha256)
    with taking_turns(field.shape):
        measured = work()
    sha256 = store.files.put(to_json(measured))
    keep_derived(store, key, sha256)
    return sha256, measured


def _put(store: Store, sample: object, fields: Mapping[int, tuple[str, object]]) -> str:
    files = {field_id: sha256 for field_id, (sha256, _) in fields.items()}
    return store.files.put(to_json({"sample": sample, "fields": files}))


def _load(
    store: Store, result: Result, of_sample: type[OfSample], of_field: type[OfField], with_fields: bool
) -> Numbers[OfSample, OfField]:
    stored = from_json(store.files.get(result.numbers_sha256))
    files = stored["fields"] if with_fields else {}
    fields = {int(field_id): _read(store, of_field, sha256) for field_id, sha256 in files.items()}
    return Numbers(adapter_for(of_sample).validate_python(stored["sample"]), fields)


def _read(store: Store, record: type[OfField], sha256: str) -> OfField:
    measured: OfField = _parse(store.files, adapter_for(record), sha256)[0]
    return measured


@cached(LRUCache(_PARSED_JSON_BYTES, itemgetter(1)), lock=threading.Lock())
def _parse(files: Files, adapter: TypeAdapter[Any], sha256: str) -> tuple[Any, int]:
    """A measurement and the size of its file. Every redraw of a page wants those of all the sample's fields."""
    content = files.get(sha256)
    return adapter.validate_json(content), len(content)
