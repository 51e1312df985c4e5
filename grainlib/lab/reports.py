"""A stored result as files to hand over. The numbers are read as they were stored, and never measured again."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from grainlib.images.micrograph import Micrograph
from grainlib.lab.fields import load_micrograph
from grainlib.lab.numbers import FieldState, GrainMethod, grain_numbers, is_measurable, phase_numbers
from grainlib.lab.results import result_fields
from grainlib.lab.revisions import get_segmentation, load_grain_map, load_phase_map
from grainlib.lab.runs import get_run
from grainlib.lab.settings import lab_logo, lab_settings
from grainlib.lab.trail import edits_of, measurers_of, signed_by
from grainlib.measure.comparison import Conformity, judge
from grainlib.report.grain_pdf import grain_report
from grainlib.report.grain_tables import grain_document, grain_tables
from grainlib.report.output import grain_image_files, phase_image_files, result_files
from grainlib.report.particulars import Edit, Particulars, Signature
from grainlib.report.pdf import Report
from grainlib.report.phase_pdf import phase_report
from grainlib.report.phase_tables import phase_document, phase_tables
from grainlib.report.table import Table, as_xlsx
from grainlib.report.wording import describe_limits
from grainlib.segment.grain_map import GrainMap
from grainlib.segment.phase_map import PhaseMap
from grainlib.segment.registry import ModelRecord
from grainlib.store.database import Store
from grainlib.store.records import Kind, Result, Segmentation, Verdict
from grainlib.store.tables import datasets, results, samples


def approved_results(store: Store, sample_id: int, kind: Kind) -> list[Result]:
    """Newest first: each supersedes those after it."""
    approved = results.select().filter_by(sample_id=sample_id, kind=kind).where(results.c.approved_at.is_not(None))
    return store.all(Result, approved.order_by(results.c.id.desc()))


def awaiting_approval(store: Store, limit: int) -> list[Result]:
    """The newest current results that nobody has approved, less generated examples and what is in the bin."""
    kept = results.select().select_from(results.join(samples).join(datasets))
    kept = kept.where(samples.c.binned_at.is_(None), datasets.c.binned_at.is_(None), ~results.c.generated)
    waiting = kept.where(results.c.is_current, results.c.approved_at.is_(None))
    return store.all(Result, waiting.order_by(results.c.id.desc()).limit(limit))


def notices_of(store: Store, result: Result) -> list[str]:
    """What a reader must know before relying on the result."""
    notices = ["Generated example: these images are not of a real specimen."] if result.generated else []
    latest = next(iter(approved_results(store, result.sample_id, result.kind)), None)
    if latest and latest.id > result.id:
        notices.append(f"Superseded by result {latest.id}.")
    elif not result.is_current:
        notices.append("The sample has changed since this result was made.")
    if not result.approved_by:
        notices.append("Draft: this result has not been approved.")
    return notices


def verdicts_of(result: Result) -> list[tuple[Conformity, str]]:
    """For each number that the sample has limits on, its verdict, and that in words."""
    limits, unit = {limit.quantity: limit for limit in result.sample.limits}, " %" * (result.kind == Kind.PHASES)
    verdicts = []
    for estimate in result.estimates:
        if estimate.value is not None and (limit := limits.get(estimate.quantity)):
            verdict, allowed = judge(estimate.low, estimate.high, limit.low, limit.high), (limit.low, limit.high)
            verdicts.append((verdict, f"{verdict}: {limit.quantity} must be {describe_limits(*allowed, unit)}"))
    return verdicts


def named_model(store: Store, made: Segmentation) -> ModelRecord:
    """Its model under the name that the team gave it. The stored record knows only the architecture's."""
    run = get_run(store, made.run_id) if made.run_id else None
    if run and run.trained_model_id:
        return replace(made.model, name=f"{run.model} (the team's {made.model.name})")
    return replace(made.model, name=run.model) if run and run.recipe_id else made.model


def models_of(store: Store, result: Result, *, named: bool = False) -> list[ModelRecord]:
    """Each different model, with its weights and settings, behind the result's numbers."""
    layers = [revision.layer(result.kind) for _, revision in _measured(result, result_fields(store, result.id))]
    made = [get_segmentation(store, layer.segmentation_id) for layer in layers if layer]
    models = [named_model(store, each) if named else each.model for each in made]
    return [model for place, model in enumerate(models) if model not in models[:place]]


def particulars_of(store: Store, result: Result) -> Particulars:
    lab, sample, states = lab_settings(store), result.sample, result_fields(store, result.id)
    names, measurers = {field.id: field.name for field, _ in states}, measurers_of(store, result)
    details = {
        "Dataset": result.dataset_name,
        "Alloy": sample.alloy,
        "Lot": sample.lot,
        "Treatment": sample.treatment,
        "Etchant": sample.etchant,
        "Section plane": sample.plane,
        "Tags": "; ".join(f"{name}: {value}" if value else name for name, value in sample.tags.items()),
        "Notes": sample.notes,
    }
    return Particulars(
        sample_name=sample.name,
        reference=f"Result {result.id}",
        lab_name=lab.name,
        lab_address=lab.address,
        logo=lab_logo(store),
        details=[(name, value) for name, value in details.items() if value],
        limits={limit.quantity: (limit.low, limit.high) for limit in sample.limits},
        models=models_of(store, result, named=True),
        version=result.version,
        file_hashes=[(field.name, field.file_sha256) for field, _ in states],
        edits=[
            Edit(names[each.field_id], each.change, Signature(each.created_by, each.created_at))
            for each in edits_of(store, result)
        ],
        warnings=result.warnings,
        measured=signed_by(measurers),
        changed=None if result.created_by in measurers else Signature(result.created_by, result.created_at),
        approved=Signature(result.approved_by, result.approved_at)
        if result.approved_by and result.approved_at
        else None,
        replaces=f"Result {result.replaces_id}" if result.replaces_id else "",
        notices=notices_of(store, result),
    )


def report_of(store: Store, result: Result, *, with_overlays: bool = True) -> Report:
    particulars = particulars_of(store, result)
    if result.kind == Kind.GRAINS:
        grains = grain_numbers(store, result)
        grain_images = _grain_images(store, result) if with_overlays else ()
        return grain_report(list(grains.fields.values()), grains.sample, particulars, grain_images)
    phases = phase_numbers(store, result)
    phase_images = _phase_images(store, result) if with_overlays else ()
    return phase_report(list(phases.fields.values()), phases.sample, particulars, phase_images)


def report_tables(store: Store, result: Result) -> dict[str, Table]:
    """By name. "about" says whose numbers these are, and "sample" and "fields" are always there."""
    about = particulars_of(store, result)
    facts = [("Sample", about.sample_name), ("Reference", about.reference), ("Lab", about.lab_name), *about.details]
    facts += [("Specification", words) for _, words in verdicts_of(result)]
    facts += [*about.signatures, *about.software, *(("Warning", text) for text in (*about.notices, *about.warnings))]
    if result.kind == Kind.GRAINS:
        grains = grain_numbers(store, result)
        tables = grain_tables(list(grains.fields.values()), grains.sample)
    else:
        phases = phase_numbers(store, result)
        tables = phase_tables(list(phases.fields.values()), phases.sample)
    return {"about": Table(["item", "value"], facts), **tables}


def report_xlsx(store: Store, result: Result) -> bytes:
    return as_xlsx({name.capitalize(): table for name, table in report_tables(store, result).items()})


def report_archive(store: Store, result: Result) -> bytes:
    """A ZIP of all that the command line writes: label images, overlays, tables and `results.json`."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as files:
        for name, content in _archive_files(store, result):
            files.writestr(name, content)
    return archive.getvalue()


def file_stem(result: Result) -> str:
    """A start for the names of the result's downloads that every file system takes."""
    return f"{_safe(result.sample.name)}_result_{result.id}"


def _archive_files(store: Store, result: Result) -> Iterator[tuple[str, bytes]]:
    document: dict[str, Any]
    if result.kind == Kind.GRAINS:
        grains, method = grain_numbers(store, result), GrainMethod.of(result).method
        fields = list(grains.fields.values())
        document = grain_document(fields, grains.sample)
        images = zip(_grain_images(store, result), fields, strict=True)
        files = ((field.name, grain_image_files(*image, field, method)) for image, field in images)
    else:
        phases = phase_numbers(store, result)
        document = phase_document(list(phases.fields.values()), phases.sample)
        files = ((image[0].name, phase_image_files(*image)) for image in _phase_images(store, result))
    # Numbered, because two fields may share a name.
    for number, (name, by_ending) in enumerate(files, 1):
        yield from ((f"{number:02}_{_safe(name)}{ending}", content) for ending, content in by_ending.items())
    models = [asdict(model) for model in models_of(store, result)]
    inputs = [{"file": field.name, "sha256": field.file_sha256} for field, _ in result_fields(store, result.id)]
    made = {"grainlib_version": result.version, "made_at": result.created_at.isoformat(timespec="seconds")}
    yield from result_files(
        report_tables(store, result), {**document, "result": result.id, "models": models, "inputs": inputs, **made}
    ).items()


def _measured(result: Result, states: list[FieldState]) -> list[FieldState]:
    """The fields that have numbers in the result, in the numbers' order."""
    return [
        (field, revision)
        for field, revision in states
        if revision.verdict != Verdict.REJECTED and is_measurable(result.kind, revision)
    ]


def _grain_images(store: Store, result: Result) -> Iterator[tuple[Micrograph, GrainMap]]:
    for field, revision in _measured(result, result_fields(store, result.id)):
        counted_by_hand = GrainMap(np.zeros(field.shape, np.int32), np.zeros(field.shape, np.uint8))
        yield load_micrograph(store, field, revision), load_grain_map(store, revision) or counted_by_hand


def _phase_images(store: Store, result: Result) -> Iterator[tuple[Micrograph, PhaseMap]]:
    for field, revision in _measured(result, result_fields(store, result.id)):
        if phase_map := load_phase_map(store, revision):
            yield load_micrograph(store, field, revision), phase_map


def _safe(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name).strip("_-")[:60] or "sample"
