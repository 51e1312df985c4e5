"""The dashboard's speed, as a user sees it in Chromium: `python -m benchmarks.browser [--full] [PART ...]`.

Gestures are timed inside the browser, from the pointer's release to the frame that shows the answer.
"""

import io
import re
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import tifffile
from playwright.sync_api import Browser, Page, expect, sync_playwright

from benchmarks.store import fill
from grainlib.images.calibration import Calibration
from grainlib.lab import fields, grain_runs, jobs, numbers, results, revisions, runs
from grainlib.lab.access import local_user
from grainlib.learn.generate import generate_micrograph
from grainlib.segment.grain_map import GrainMap
from grainlib.store.database import Store
from grainlib.store.history import Search, search_runs
from grainlib.store.records import Sample
from grainlib.ui.navigation import PAGES
from tests.browser.driving import PATIENCE_MS, WINDOW, Server, Viewer, find_chromium, metric, settle, working
from tests.lab.fixtures import DRAWN, add_sample, add_segmented_field, png

USER = local_user()
FIELD_SHAPE = (1200, 1600)

# Resolves once `isDone` has held at the start of a frame, and that frame has been drawn.
_STOPWATCH = """([event, condition]) => {
    const host = document.querySelector("[data-testid=stBidiComponentIsolated]");
    const root = host.shadowRoot.querySelector(".viewer");
    const count = () => document.querySelectorAll(".st-key-field_g [data-testid=stMetricValue]")[1].textContent;
    const before = count();
    const isDone = () => root.ariaBusy === "false" && (condition !== "count" || count() !== before);
    window.elapsed = new Promise((resolve, reject) => root.addEventListener(event, ({ timeStamp }) => {
        setTimeout(() => reject(new Error("No answer in 20 s")), 20000);
        const stop = () => resolve(performance.now() - timeStamp);
        const check = () => isDone() ? setTimeout(stop) : requestAnimationFrame(check);
        requestAnimationFrame(check);
    }, { once: true }));
}"""


class Bench:
    def __init__(self, server: Server, browser: Browser, is_full: bool) -> None:
        self.server, self.browser, self.is_full, self.store = server, browser, is_full, server.store
        self.micrograph, self.truth = generate_micrograph(1, FIELD_SHAPE, grain_px=80)

    def tab(self, address: str) -> Page:
        page = self.browser.new_page(viewport=WINDOW, base_url=self.server.url)
        page.set_default_timeout(PATIENCE_MS)
        page.goto(address)
        settle(page)
        return page

    def files(self, count: int, first: int = 0) -> list[Path]:
        """Different files, made quickly: one generated field, shifted. On disk, where a user's would be."""
        paths = []
        for number in range(first, first + count):
            paths.append(self.server.folder / f"{number}.png")
            paths[-1].write_bytes(png(np.roll(self.micrograph.pixels, 7 * number, axis=1)))
        return paths

    def sample(self, name: str, field_count: int) -> Sample:
        """Calibrated fields with their true grains."""
        sample = add_sample(self.store, USER, name)
        for number, file in enumerate(self.files(field_count)):
            shifted = (np.roll(image, 7 * number, axis=1) for image in (self.truth.labels, self.truth.classes))
            _add_field(self.store, sample, file.read_bytes(), file.name, GrainMap(*shifted))
        results.current_result(self.store, sample.id)
        return sample


def drop_to_g(bench: Bench) -> None:
    sample, files = add_sample(bench.store, USER, "Dropped"), bench.files(10)
    _wait_for(bench.store, grain_runs.start_grain_run(bench.store, USER, _field_ids(bench, bench.sample("Warm", 1))).id)
    page = bench.tab(f"/?sample={sample.id}")
    start = time.perf_counter()
    page.locator("input[type=file]").first.set_input_files(files)
    page.get_by_role("textbox", name="Scale").fill("0.5")
    page.get_by_text("1 px = 0.5 µm").wait_for()
    page.get_by_role("button", name="Set for 10 fields").click()
    page.get_by_text("10 fields at 0.5").wait_for()
    page.get_by_role("link", name="Next: segment").click()
    page.get_by_role("button", name="Segment 10 fields").click()
    g = float(metric(page, "Sample, ASTM G").inner_text(timeout=300_000))
    _report("Ten 2-megapixel fields, from dropping them to G", time.perf_counter() - start, "s", 15)
    true_g = results.current_result(bench.store, bench.sample("Truth", 1).id).estimates[0].value
    assert abs(g - true_g) < 0.5, (g, true_g)
    page.close()


def edits(bench: Bench) -> None:
    sample = bench.sample("Edited", 10)
    page = bench.tab(f"/grain_size?sample={sample.id}")
    viewer, labels, times = Viewer(page), bench.truth.labels, []
    grains = next(
        iter(numbers.grain_numbers(bench.store, results.current_result(bench.store, sample.id)).fields.values())
    )
    count, used = grains.whole_field.count, set(np.array(grains.grains.id)[list(grains.grains.is_cut)]) | {0}
    viewer.press("Merge")
    for row, column in np.random.default_rng(0).permutation(np.argwhere(labels[:, 1:] != labels[:, :-1])):
        crossed = set(labels[max(row - 1, 0) : row + 2, max(column - 8, 0) : column + 10].ravel())
        if len(crossed) != 2 or crossed & used:
            continue
        used |= crossed
        page.evaluate(_STOPWATCH, ["pointerup", "count"])
        viewer.drag((int(column) - 6, int(row)), (int(column) + 7, int(row)))
        times.append(page.evaluate("window.elapsed"))
        page.wait_for_timeout(400)
        if len(times) == (40 if bench.is_full else 20):
            break
    expect(metric(page, "Grains")).to_have_text(f"{count - len(times):.1f}")
    _report_p95("Merge, to new outlines and G (ten 2-megapixel fields)", times, 300)
    page.close()


def slider(bench: Bench) -> None:
    sample, busy = bench.sample("Slid", 3), bench.sample("Busy", 10)
    pages = [bench.tab(f"/grain_size?sample={sample.id}") for _ in range(5)]
    field = next(
        iter(numbers.grain_numbers(bench.store, results.current_result(bench.store, sample.id)).fields.values())
    )
    drawn, acknowledged = [], []
    for target in range(20, 100, 4 if bench.is_full else 16):
        job = grain_runs.start_grain_run(bench.store, USER, _field_ids(bench, busy))
        for page in pages:
            page.evaluate(_STOPWATCH, ["change", "settled"])
            drawn.append(page.get_by_role("slider").evaluate(_MOVE_SLIDER, target))
            page.wait_for_timeout(250)
        for page in pages:
            acknowledged.append(page.evaluate("window.elapsed"))
            expect(working(page, "G")).to_have_text(f"{field.circle_for(target).g:.2f}")
    jobs.cancel_job(bench.store, USER, job.id)
    _report_p95("Slider to circle and numbers, five users and a job", drawn, 300)
    _report_p95("Slider to the server's acknowledgement, which only the address and a chart wait for", acknowledged)
    for page in pages:
        page.close()


_MOVE_SLIDER = """async (slider, value) => {
    const start = performance.now();
    slider.value = value;
    for (const type of ["input", "change"]) slider.dispatchEvent(new Event(type, { bubbles: true }));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - start;
}"""


def ten_users(bench: Bench) -> None:
    """Each has a browser context and a field of one sample, while a worker segments another sample."""
    store, rounds = bench.store, 10 if bench.is_full else 2
    sample, other = add_sample(store, USER, "Shared"), add_sample(store, USER, "Segmented meanwhile")
    own = [add_segmented_field(store, USER, sample, seed=seed) for seed in range(10)]
    busy = [add_segmented_field(store, USER, other, seed=seed).field_id for seed in range(10)]
    viewers = [Viewer(bench.tab(f"/grain_size?sample={sample.id}&field={each.field_id}")) for each in own]
    for viewer in viewers:
        viewer.press("Merge")
    merges = [[(x, 20 + 20 * row) for x in (20, 60, 100)] for row in range(rounds)]
    clicks = [[[v.on_screen(x + step, y) for x, y in row for step in (0, 20)] for v in viewers] for row in merges]

    with _running_jobs(store, busy) as job_ids:
        start = datetime.now(UTC)
        for done, of_round in enumerate(clicks, 1):
            # No tab is waited for until all have sent their writes.
            for points in zip(*of_round, strict=True):
                for viewer, point in zip(viewers, points, strict=True):
                    viewer.page.mouse.click(*point)
            for viewer in viewers:
                expect(metric(viewer.page, "Grains")).to_have_text(f"{192 - 3 * done:.1f}")
                settle(viewer.page)
            pressed, shown = ("Accept", "Withdraw") if done % 2 else ("Withdraw", "Accept")
            for viewer in viewers:
                viewer.page.get_by_role("button", name=pressed, exact=True).dispatch_event("click")
            for viewer in viewers:
                viewer.page.get_by_role("button", name=shown, exact=True).wait_for()
                settle(viewer.page)
        end = datetime.now(UTC)
    for viewer in viewers:
        expect(viewer.page.get_by_test_id("stAlertContentError")).to_have_count(0)
        viewer.page.close()

    verdicts = islice(cycle(["Accepted", "Withdrew the verdict"]), rounds)
    acknowledged = [change for verdict in verdicts for change in [*["Merged 2 grains"] * 3, verdict]]
    measured = numbers.grain_numbers(store, results.current_result(store, sample.id)).fields
    for first in own:
        stored = revisions.list_revisions(store, first.field_id)[first.number :]
        assert [revision.change for revision in stored] == acknowledged
        labels = revisions.load_grain_map(store, stored[-1]).labels
        assert all(labels[y, x] == labels[y, x + 20] for row in merges for x, y in row)
        assert measured[first.field_id].whole_field.count == 192 - 3 * rounds
    segmented = [made for field_id in busy for made in runs.list_segmentations(store, field_id) if made.run_id]
    assert len(segmented) == len(job_ids) * len(busy)
    meanwhile = sum(start < made.created_at < end for made in segmented)
    assert meanwhile, "The worker wrote nothing while the users did."
    log = bench.server.log.read_text()
    assert not re.search("locked|busy|Traceback", log, re.IGNORECASE), log
    print(
        f"Ten users and a worker: all {10 * len(acknowledged)} acknowledged writes stored, "
        f"with {meanwhile} fields segmented meanwhile and no error in the log",
        flush=True,
    )


@contextmanager
def _running_jobs(store: Store, field_ids: list[int]) -> Iterator[list[int]]:
    """Keeps the worker segmenting these fields over and over. Gives the ids of its jobs."""
    job_ids, stop = [], threading.Event()

    def run_one() -> None:
        job_ids.append(grain_runs.start_grain_run(store, USER, field_ids, "watershed").id)
        _wait_for(store, job_ids[-1])

    def keep_running() -> None:
        while not stop.is_set():
            run_one()

    run_one()  # The worker may still be starting.
    with ThreadPoolExecutor() as pool:
        running = pool.submit(keep_running)
        try:
            yield job_ids
        finally:
            stop.set()
        running.result()


def mosaic(bench: Bench) -> None:
    side = 10_000 if bench.is_full else 5_000
    tiles = np.add.outer(np.arange(side) // FIELD_SHAPE[0] * 100, np.arange(side) // FIELD_SHAPE[1]).astype(np.int32)
    pixels, labels = (np.tile(image, (9, 7))[:side, :side] for image in (bench.micrograph.grey, bench.truth.labels))
    labels = np.where(labels > 0, labels + tiles * int(labels.max()), 0)
    pixels[side // 2], content = 255, io.BytesIO()
    tifffile.imwrite(content, pixels, compression="lzw")
    sample = add_sample(bench.store, USER, "Mosaic")
    _add_field(bench.store, sample, content.getvalue(), "mosaic.tif", GrainMap(labels, (labels > 0).view(np.uint8)))
    results.current_result(bench.store, sample.id)

    page, name = bench.tab("/history"), f"Mosaic of {side**2 // 10**6} megapixels"
    start = time.perf_counter()
    page.goto(f"/grain_size?sample={sample.id}")
    page.locator(".viewer[data-has-picture=true]").wait_for()
    _report(f"{name}, from its link to a first picture", time.perf_counter() - start, "s", 2)
    viewer = Viewer(page)
    _report(f"{name}, from its link to picture and outlines", time.perf_counter() - start, "s")
    start = time.perf_counter()
    viewer.look_at(side / 2, side / 2, 4)
    _report(f"{name}, zoom to full detail", time.perf_counter() - start, "s")
    assert min(viewer.colour_at(side // 2, side // 2)[:3]) > 245
    page.close()


def pages(bench: Bench) -> None:
    sample = bench.sample("Listed", 5)
    _wait_for(bench.store, grain_runs.start_grain_run(bench.store, USER, _field_ids(bench, sample), "watershed").id)
    page, stored = bench.tab(f"/?sample={sample.id}"), 0
    for run_count in (1_000, 10_000) if bench.is_full else (1_000,):
        fill(bench.store, run_count - stored)
        stored = run_count
        # The first visit imports the page's modules and is not counted.
        seconds = np.median([[_open(page, name) for name in [*PAGES][::-1]] for _ in range(4)][1:], axis=0)
        for title, taken in zip([*PAGES.values()][::-1], seconds, strict=True):
            _report(f"Opening {title}, {run_count:,} runs stored", taken, "s", 1)
    page.get_by_role("link", name="History").click()
    page.get_by_text(f"{search_runs(bench.store, Search()).total:,} runs").wait_for()
    page.close()


def memory(bench: Bench) -> None:
    """Linux only."""
    batches = 20 if bench.is_full else 4
    for batch in range(1, batches + 1):
        page = bench.tab(f"/?sample={add_sample(bench.store, USER, f'Batch {batch}').id}")
        page.locator("input[type=file]").first.set_input_files(bench.files(10, 10 * batch))
        page.get_by_text("Stored 10 fields").wait_for()
        Viewer(page)
        page.close()
        if batch % (batches // 4) == 0:
            status = Path(f"/proc/{bench.server.process.pid}/status").read_text()
            resident_mb = int(status.partition("VmRSS:")[2].split()[0]) / 1024
            _report(f"Web process after {10 * batch} uploads, ten to a fresh session", resident_mb, "MB", 1000)


# The address changes before the page's script has even begun.
_NOTE_RUN = """() => {
    const app = document.querySelector("[data-testid=stApp]");
    window.hasRun = false;
    new MutationObserver((_, observer) => (window.hasRun = true, observer.disconnect()))
        .observe(app, { attributeFilter: ["data-test-script-state"] });
}"""


def _open(page: Page, name: str) -> float:
    page.evaluate(_NOTE_RUN)
    start = time.perf_counter()
    page.get_by_test_id("stTopNavLink").get_by_text(PAGES[name], exact=True).click()
    page.wait_for_function("window.hasRun")
    settle(page)
    seconds = time.perf_counter() - start
    expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)
    return seconds


def _add_field(store: Store, sample: Sample, content: bytes, name: str, grain_map: GrainMap) -> None:
    field, _ = fields.add_field(store, USER, sample.id, content, name)
    (revision,) = revisions.set_scale_of_fields(store, USER, [field.id], Calibration(0.5))
    revisions.import_map(store, USER, revision, grain_map, DRAWN, "Imported")


def _field_ids(bench: Bench, sample: Sample) -> list[int]:
    return [field.id for field in fields.list_fields(bench.store, sample.id)]


def _wait_for(store: Store, job_id: int) -> None:
    while not (job := jobs.get_job(store, job_id)).is_finished:
        time.sleep(0.2)
    assert job.error is None, job.error


def _report(what: str, value: float, unit: str, target: float | None = None) -> None:
    goal = "" if target is None else f" (target {target:g} {unit}{'' if value <= target else ', MISSED'})"
    print(f"{what}: {value:.{2 if unit == 's' else 0}f} {unit}{goal}", flush=True)


def _report_p95(what: str, times_ms: list[float], target_ms: float | None = None) -> None:
    _report(f"{what}, median {np.median(times_ms):.0f} ms, p95", np.percentile(times_ms, 95), "ms", target_ms)


PARTS: dict[str, Callable[[Bench], None]] = {
    part.__name__: part for part in (memory, drop_to_g, edits, slider, ten_users, mosaic, pages)
}


def main() -> None:
    names = [name for name in sys.argv[1:] if name in PARTS] or PARTS
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server, sync_playwright() as playwright:
        bench = Bench(server, playwright.chromium.launch(executable_path=find_chromium()), "--full" in sys.argv)
        for name in names:
            PARTS[name](bench)


if __name__ == "__main__":
    main()
