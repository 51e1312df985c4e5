"""The store: searching many runs, correcting a field, and a job from upload to G.

`--full` adds 100,000 runs, and on Linux the memory that correcting a mosaic takes.
"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import sqlalchemy as sa
from playwright.sync_api import sync_playwright

from grainlib.images.calibration import Calibration
from grainlib.lab import fields, grain_runs, jobs, results, revisions, samples, supervisor
from grainlib.lab.access import operator
from grainlib.learn.generate import generate_micrograph
from grainlib.measure.field import measure_field
from grainlib.segment.grain_map import GrainMap
from grainlib.segment.registry import ModelRecord
from grainlib.store import history, tables
from grainlib.store.database import Store, insert
from grainlib.store.records import JobState, Kind, Sample
from grainlib.store.text import fold
from tests.browser.driving import WINDOW, Server, Viewer, find_chromium, settle

ALLOYS = ("316L", "304", "IN718", "Ti-6Al-4V", "C2600")
_SCALE = Calibration(0.5)
_USER = operator()


def add_generated_sample(store: Store, name: str, count: int, shape: tuple[int, int]) -> Sample:
    """Calibrated fields, segmented as they were drawn."""
    sample = samples.ensure_sample(store, _USER, samples.ensure_dataset(store, _USER, "Generated").id, name)
    for seed in range(count):
        micrograph, truth = generate_micrograph(seed, shape, 40 + seed, "example")
        content = cv2.imencode(".png", micrograph.grey)[1].tobytes()
        field, _ = fields.add_field(store, _USER, sample.id, content, f"field {seed + 1}.png", generated=True)
        (revision,) = revisions.set_scale_of_fields(store, _USER, [field.id], _SCALE)
        revisions.import_map(store, _USER, revision, truth, ModelRecord("drawn", None, "cpu", {}), "Imported")
    return sample


def fill(store: Store, run_count: int) -> None:
    """Add finished runs over five years, each with its own job, sample, three fields and result, all of which open.

    They share one sample's files, and so its numbers.
    """
    pattern = add_generated_sample(store, f"Pattern of {run_count}", 3, (384, 512))
    result = results.current_result(store, pattern.id)
    assert result
    states = results.result_fields(store, result.id)

    def add(table: sa.Table, like: object = None, /, **values: Any) -> int:
        copied = {name: value for name, value in (vars(like) if like else {}).items() if name != "id"}
        return insert(connection, table, **(copied | {"created_by": _USER.name, "created_at": when} | values))

    with store.writing() as connection:
        for number in range(run_count):
            when = result.created_at - timedelta(days=5 * 365 * (1 - number / run_count))
            if number % 100 == 0:
                dataset_name = f"Study {result.id}-{number // 100}"
                dataset_id = add(tables.datasets, name=dataset_name, description="")
            details: dict[str, Any] = {"name": f"Bar {number}", "alloy": ALLOYS[number % 5], "lot": f"L{number // 10}"}
            sample = replace(pattern, dataset_id=dataset_id, **details)
            sample_id = add(tables.samples, sample)
            words = fold("\n".join([*details.values(), dataset_name]))
            connection.execute(tables.sample_texts.insert(), {"sample_id": sample_id, "folded": words})
            made = {"sample_id": sample_id, "dataset_name": dataset_name, "sample": replace(sample, id=sample_id)}
            field_ids = tuple(add(tables.fields, field, sample_id=sample_id) for field, _ in states)
            numbers = _renumbered(store.files.get(result.numbers_sha256), field_ids)
            result_id = add(tables.results, result, **made, numbers_sha256=store.files.put(numbers))
            for position, (field_id, (_, revision)) in enumerate(zip(field_ids, states, strict=True)):
                revision_id = add(tables.revisions, revision, field_id=field_id, number=1, undo_to_id=None)
                used = {"result_id": result_id, "position": position, "revision_id": revision_id}
                connection.execute(tables.result_revisions.insert(), used)
            ended = {"state": JobState.DONE, "started_at": when, "finished_at": when, "arguments": {}}
            job_id = add(
                tables.jobs, key=f"{result_id}", kind="grains", queue="quick", title="drawn on 3 fields", **ended
            )
            ran = {"kind": Kind.GRAINS, "model": "drawn", "parameters": {}, "field_ids": field_ids}
            add(tables.runs, sample_id=sample_id, job_id=job_id, result_id=result_id, **ran)


def _renumbered(numbers: bytes, field_ids: tuple[int, ...]) -> bytes:
    stored = json.loads(numbers)
    return json.dumps(stored | {"fields": dict(zip(field_ids, stored["fields"].values(), strict=True))}).encode()


def _milliseconds(work: Callable[[], object], repeats: int = 5) -> list[float]:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return times


def time_searches(store: Store, run_count: int) -> None:
    fill(store, run_count)
    everything, narrow = history.Search(), history.Search("in718 study drawn")
    assert history.search_runs(store, everything).total == run_count
    assert history.search_runs(store, narrow).total == run_count // 5
    for name, query in {
        "newest runs": lambda: history.search_runs(store, everything),
        "last page of runs": lambda: history.search_runs(store, everything, offset=run_count - 50),
        "runs by three words": lambda: history.search_runs(store, narrow),
        "samples by three words": lambda: history.search_samples(store, narrow),
        "500 results of one alloy": lambda: history.search_results(store, history.Search(alloys=ALLOYS[:1]), 500),
        "filter choices": lambda: history.list_choices(store),
    }.items():
        median = statistics.median(_milliseconds(query))
        print(f"{run_count:,} runs, {name}: {median:.0f} ms (target: the whole page in 1000 ms)")


def time_corrections(store: Store) -> None:
    sample = add_generated_sample(store, "Corrected", 10, (1200, 1600))
    field_id, before = fields.list_fields(store, sample.id)[0].id, results.current_result(store, sample.id)

    def merge() -> None:
        revision = revisions.current_revision(store, field_id)
        grain_map = revisions.load_grain_map(store, revision)
        assert grain_map
        middle = grain_map.labels[600, 200:]
        kept, merged = middle[middle > 0][0], middle[(middle > 0) & (middle != middle[middle > 0][0])][0]
        np.putmask(grain_map.labels, grain_map.labels == merged, kept)
        revisions.edit_map(store, _USER, revision, grain_map, "Merged 2 grains")
        results.current_result(store, sample.id)

    p95 = np.percentile(_milliseconds(merge, 20), 95)
    after = results.current_result(store, sample.id)
    assert before and after and (after.estimates[0].value or 0) < (before.estimates[0].value or 0)
    print(f"A merge in one of ten 2-megapixel fields, stored, with the new G: {p95:.0f} ms p95 (target: 300 ms)")


def time_upload_to_g(store: Store) -> None:
    drawn = [generate_micrograph(seed, (1200, 1600), 48, "example") for seed in range(10)]
    contents = [cv2.imencode(".png", micrograph.grey)[1].tobytes() for micrograph, _ in drawn]
    true_g = statistics.mean(measure_field(truth, _SCALE).whole_field.g or 0 for _, truth in drawn)
    sample = samples.ensure_sample(store, _USER, samples.ensure_dataset(store, _USER, "Generated").id, "Uploaded")
    with supervisor.supervise(store):
        while not any(worker.device for worker in supervisor.live_workers(store)):
            time.sleep(0.1)
        start = time.perf_counter()
        ids = [fields.add_field(store, _USER, sample.id, each, f"{n}.png")[0].id for n, each in enumerate(contents)]
        revisions.set_scale_of_fields(store, _USER, ids, _SCALE)
        job = grain_runs.start_grain_run(store, _USER, ids)
        while not jobs.get_job(store, job.id).is_finished:
            time.sleep(0.05)
        result, seconds = results.current_result(store, sample.id), time.perf_counter() - start
    assert result and result.field_count == 10 and abs((result.estimates[0].value or 0) - true_g) < 0.25
    print(f"Ten 2-megapixel fields from upload to G, through the worker: {seconds:.1f} s (target: 15 s on screen)")


def weigh_mosaic_corrections(server: Server) -> None:
    """In the browser, on 100 megapixels with 16,000 grains and a picture of the model's doubt."""
    store, side, (micrograph, truth) = server.store, 10_000, generate_micrograph(1, (1250, 1250), 80, "example")
    pixels, labels = (np.tile(image, (8, 8)) for image in (micrograph.grey, truth.labels))
    tile = np.arange(64, dtype=np.int32).reshape(8, 8).repeat(1250, 0).repeat(1250, 1)
    labels += (labels > 0) * tile * labels.max()
    sample = samples.ensure_sample(store, _USER, samples.ensure_dataset(store, _USER, "Generated").id, "Mosaic")
    field, _ = fields.add_field(store, _USER, sample.id, cv2.imencode(".tif", pixels)[1].tobytes(), "mosaic.tif")
    (revision,) = revisions.set_scale_of_fields(store, _USER, [field.id], _SCALE)
    grain_map = GrainMap(labels, (labels > 0).view(np.uint8), ~pixels // 8 * 8)
    first = revisions.import_map(store, _USER, revision, grain_map, ModelRecord("drawn", None, "cpu", {}), "Imported")
    results.current_result(store, sample.id)
    gestures = {
        "Merge": [(4900, 4900), (5100, 4900)],
        "Split": [(4800, 5100), (5100, 5100)],
        "Delete": [(5200, 5040), (5220, 5040)],
        "Exclude": [(4700, 4800), (4800, 4800), (4800, 4900)],
    }
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_chromium()).new_page(viewport=WINDOW)
        page.goto(f"{server.url}/grain_size?sample={sample.id}")
        viewer = Viewer(page)
        viewer.look_at(side / 2, side / 2, 1)
        for tool, points in gestures.items():
            viewer.press(tool)
            viewer.drag(*points)
            page.wait_for_timeout(1000)
            viewer.wait()
            settle(page)
    assert revisions.current_revision(store, field.id).number == first.number + len(gestures)
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    peak, after = (int(status.partition(key)[2].split()[0]) / 1024 for key in ("VmHWM:", "VmRSS:"))
    print(f"Web process, four corrections to a 100-megapixel mosaic: {peak:.0f} MB at most, {after:.0f} MB after")


def main() -> None:
    sizes = (1000, 10_000, 100_000) if "--full" in sys.argv else (1000, 10_000)
    searches = [partial(time_searches, run_count=size) for size in sizes]
    trials: list[Callable[[Store], None]] = [time_corrections, time_upload_to_g, *searches]
    for trial in trials:
        with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
            trial(store)
    if "--full" in sys.argv and sys.platform == "linux":
        with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
            weigh_mosaic_corrections(server)


if __name__ == "__main__":
    main()
