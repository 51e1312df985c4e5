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


def grain_image_files(
    micrograph: Micrograph, grain_map: GrainMap, field: FieldMeasurement, method: Method = Method.WHOLE_FIELD
) -> dict[str, bytes]:
    """A field's images, by the endings of their names."""
    return {
        LABELS: labels_tiff(grain_map.labels, field.calibration, grain_map.refusal if field.is_refused else None),
        PIXELS: classes_png(grain_map.classes),
        OVERLAY: as_jpeg(grain_overlay(micrograph, grain_map, field, method)),
    }


def phase_image_files(micrograph: Micrograph, phase_map: PhaseMap) -> dict[str, bytes]:
    return {CLASSES: classes_png(phase_map.classes), OVERLAY: as_jpeg(phase_overlay(micrograph, phase_map))}


def result_files(tables: Mapping[str, Table], document: Mapping[str, Any]) -> dict[str, bytes]:
    return {f"{name}.csv": as_csv(table) for name, table in tables.items()} | {
        "results.json": results_json(document).encode()
    }


def write_files(folder: Path, files: Mapping[str, bytes], stem: str = "") -> None:
    for ending, content in files.items():
        write_atomically(folder / (stem + ending), content)


def write_phase_images(folder: Path, stem: str, micrograph: Micrograph, phase_map: PhaseMap) -> None:
    write_files(folder, phase_image_files(micrograph, phase_map), stem)


def write_grain_results(
    folder: Path, fields: Sequence[FieldMeasurement], sample: SampleMeasurement, provenance: Mapping[str, Any]
) -> None:
    """The tables and `results.json`. `provenance` goes into the latter as it is: the model, the inputs."""
    write_files(folder, result_files(grain_tables(fields, sample), {**grain_document(fields, sample), **provenance}))


def write_phase_results(
    folder: Path, fields: Sequence[PhaseFieldMeasurement], sample: PhaseSampleMeasurement, provenance: Mapping[str, Any]
) -> None:
    write_files(folder, result_files(phase_tables(fields, sample), {**phase_document(fields, sample), **provenance}))


def results_json(document: Mapping[str, Any]) -> str:
    """The document, with this version and this moment as its making unless it names its own."""
    made = {"grainlib_version": __version__, "made_at": datetime.now(UTC).isoformat(timespec="seconds")}
    return json.dumps({**made, **document}, indent=2, allow_nan=False) + "\n"
