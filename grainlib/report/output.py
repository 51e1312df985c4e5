"""The folder of files that `grainlib grains` and `grainlib phases` write."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from grainlib import __version__
from grainlib.atomic import write_atomically
from grainlib.images.micrograph import Micrograph
from grainlib.measure.field import FieldMeasurement
from grainlib.measure.methods import Method
from grainlib.measure.phases import PhaseFieldMeasurement, PhaseSampleMeasurement
from grainlib.measure.sample import SampleMeasurement
from grainlib.report.grain_tables import grain_document, grain_tables
from grainlib.report.label_images import classes_png, labels_tiff
from grainlib.report.overlay import as_jpeg, grain_overlay, phase_overlay
from grainlib.report.phase_tables import phase_document, phase_tables
from grainlib.report.table import Table, as_csv
from grainlib.segment.grain_map import GrainMap
from grainlib.segment.phase_map import PhaseMap

LABELS, PIXELS, CLASSES, OVERLAY = "_labels.tif", "_pixels.png", "_classes.png", "_overlay.jpg"


def write_grain_images(
    folder: Path,
    stem: str,
    micrograph: Micrograph,
    grain_map: GrainMap,
    field: FieldMeasurement,
    method: Method = Method.WHOLE_FIELD,
) -> None:
    refusal = grain_map.refusal if field.is_refused else None
    write_atomically(folder / (stem + LABELS), labels_tiff(grain_map.labels, field.calibration, refusal))
    write_atomically(folder / (stem + PIXELS), classes_png(grain_map.classes))
    write_atomically(folder / (stem + OVERLAY), as_jpeg(grain_overlay(micrograph, grain_map, field, method)))


def write_phase_images(folder: Path, stem: str, micrograph: Micrograph, phase_map: PhaseMap) -> None:
    write_atomically(folder / (stem + CLASSES), classes_png(phase_map.classes))
    write_atomically(folder / (stem + OVERLAY), as_jpeg(phase_overlay(micrograph, phase_map)))


def write_grain_results(
    folder: Path, fields: Sequence[FieldMeasurement], sample: SampleMeasurement, provenance: Mapping[str, Any]
) -> None:
    """The tables and `results.json`. `provenance` goes into the latter as it is: the model, the inputs."""
    _write_results(folder, grain_tables(fields, sample), {**grain_document(fields, sample), **provenance})


def write_phase_results(
    folder: Path, fields: Sequence[PhaseFieldMeasurement], sample: PhaseSampleMeasurement, provenance: Mapping[str, Any]
) -> None:
    _write_results(folder, phase_tables(fields, sample), {**phase_document(fields, sample), **provenance})


def results_json(document: Mapping[str, Any]) -> str:
    """The document, with the version that made it and when."""
    made = {"grainlib_version": __version__, "made_at": datetime.now(UTC).isoformat(timespec="seconds")}
    return json.dumps({**document, **made}, indent=2, allow_nan=False) + "\n"


def _write_results(folder: Path, tables: Mapping[str, Table], document: Mapping[str, Any]) -> None:
    for name, table in tables.items():
        write_atomically(folder / f"{name}.csv", as_csv(table))
    write_atomically(folder / "results.json", results_json(document).encode())
