"""Measuring and reporting, from Python and from the command line. `--full` adds a 10,000 × 10,000 mosaic."""

import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.store import add_generated_sample
from grainlib.images.calibration import Calibration
from grainlib.images.micrograph import Micrograph
from grainlib.images.reading import read_micrograph
from grainlib.lab import reports, results
from grainlib.learn.generate import generate_micrograph
from grainlib.measure.field import measure_field
from grainlib.measure.grain_size import g_from_density
from grainlib.measure.labels import grain_map_from_labels
from grainlib.measure.phases import measure_phase_field
from grainlib.measure.sample import measure_sample
from grainlib.report.grain_tables import grain_tables
from grainlib.report.label_images import labels_tiff
from grainlib.report.output import grain_image_files, write_files
from grainlib.report.table import as_csv, as_xlsx
from grainlib.segment.phase_map import PhaseMap
from grainlib.segment.registry import load_model
from grainlib.store.database import Store

Answer = TypeVar("Answer")

SCALE = Calibration(1.0)


def timed(name: str, target: str, work: Callable[[], Answer], repeats: int = 3) -> Answer:
    """Print the median time, with the processor time of this process beside it."""
    times = []
    for _ in range(repeats):
        start, processor_start = time.perf_counter(), time.process_time()
        answer = work()
        times.append((time.perf_counter() - start, time.process_time() - processor_start))
    seconds, processor_seconds = map(statistics.median, zip(*times, strict=True))
    print(f"{name}: {seconds:.3f} s, {processor_seconds:.3f} s of CPU" + (f" (target {target})" if target else ""))
    return answer


def voronoi(rows: int, columns: int, grains: int) -> NDArray[np.int32]:
    not_seed = np.ones(rows * columns, np.uint8)
    not_seed[np.random.default_rng(0).choice(rows * columns, grains, replace=False)] = 0
    _, labels = cv2.distanceTransformWithLabels(
        not_seed.reshape(rows, columns), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.asarray(labels, np.int32)


def with_lines(labels: NDArray[np.int32]) -> NDArray[np.int32]:
    return np.asarray(labels * ((labels == np.roll(labels, 1, 0)) & (labels == np.roll(labels, 1, 1))), np.int32)


def check_g(g: float | None, labels: NDArray[np.int32], grains: int) -> None:
    """Seeds outside the frame are missing, which costs the count a quarter or so of the grains along it."""
    expected = g_from_density(1e6 * grains / labels.size)
    assert g is not None and 0 <= expected - g <= 4 / math.sqrt(grains), (g, expected)


def command(*arguments: object) -> str:
    line = [sys.executable, "-m", "grainlib", *map(str, arguments)]
    return subprocess.run(line, check=True, capture_output=True, text=True).stdout


def time_python(rows: int, columns: int, grains: int, target: str = "", repeats: int = 3) -> None:
    labels, size = voronoi(rows, columns, grains), f"{grains:,} grains, {rows * columns / 1e6:.0f} MP"
    lined = with_lines(labels)
    grain_map = timed(f"Fill boundary lines, {size}", "", lambda: grain_map_from_labels(lined), repeats)
    field = timed(f"Every measurement, {size}", target, lambda: measure_field(grain_map, SCALE), repeats)
    check_g(field.whole_field.g, labels, grains)

    micrograph = Micrograph(labels.astype(np.uint8))
    timed(f"Labels, classes and overlay, {size}", "", lambda: grain_image_files(micrograph, grain_map, field), repeats)
    sample = measure_sample([field])
    timed(
        f"CSV files, {size}", "", lambda: [as_csv(table) for table in grain_tables([field], sample).values()], repeats
    )
    timed(f"XLSX, {size}", "", lambda: as_xlsx(grain_tables([field], sample)), 1)

    phase_map = PhaseMap((lined % 3 == 1).astype(np.uint8), ("matrix", "particles"))
    phases = timed(f"Phases, {size}", target, lambda: measure_phase_field(phase_map, SCALE), repeats)
    assert phases.phases[1].area_percent == 100 * np.count_nonzero(phase_map.classes) / labels.size


def time_commands(folder: Path) -> None:
    assert "measure" in timed("grainlib --help", "0.3 s", lambda: command("--help"))
    labels = voronoi(1200, 1600, 300)
    (folder / "labels.tif").write_bytes(labels_tiff(with_lines(labels), None))
    arguments = "measure", folder / "labels.tif", "--um-per-px", 1, "--json"
    printed = timed("grainlib measure, one 2 MP field", "1.5 s", lambda: command(*arguments))
    check_g(json.loads(printed)["sample"]["g"], labels, 300)


def time_file_to_g(folder: Path) -> None:
    micrograph, truth = generate_micrograph(0, (1200, 1600), 75, "example")
    file, model = folder / "field.jpg", load_model()
    cv2.imwrite(str(file), micrograph.pixels)

    def file_to_g() -> float | None:
        read = read_micrograph(file)
        grain_map = model.segment(read)
        field = measure_field(grain_map, SCALE)
        write_files(folder / "out", grain_image_files(read, grain_map, field), "field")
        return field.whole_field.g

    g, true_g = (
        timed("File to G and its files, 2 MP, once loaded", "0.5 s", file_to_g),
        measure_field(truth, SCALE).whole_field.g,
    )
    assert g is not None and true_g is not None and abs(g - true_g) < 0.5, (g, true_g)
    timed("grainlib grains, one 2 MP field", "", lambda: command("grains", file, "--out", folder / "out"), 1)


def time_report(folder: Path) -> None:
    with closing(Store(folder / "store")) as store:
        result = results.current_result(store, add_generated_sample(store, "Bar", 10, (1200, 1600)).id)
        assert result is not None
        pdf = timed("PDF for ten 2 MP fields", "3 s", lambda: reports.report_of(store, result).as_pdf())
        assert pdf.count(b"/DCTDecode") == 10
        timed("ZIP for ten 2 MP fields", "", lambda: reports.report_archive(store, result), 1)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        time_commands(Path(name))
        time_file_to_g(Path(name))
        time_report(Path(name))
    time_python(1200, 1600, 300)
    time_python(1500, 2000, 5_000)
    time_python(3000, 4000, 20_000, "3 s, and 4 times that of 5,000")
    if "--full" in sys.argv:
        time_python(10_000, 10_000, 160_000, "8 times that of 20,000", repeats=1)


if __name__ == "__main__":
    main()
