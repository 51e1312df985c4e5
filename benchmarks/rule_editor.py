"""How fast the rule editor follows a slider, in Chromium: `python -m benchmarks.rule_editor [--full]`.

Each move is timed in the browser, from the slider's event to the frame with the new overlay, fractions and IoU.
`--full` adds 20,000 regions, and five users at once while a job runs.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, expect, sync_playwright

from grainlib.lab import fields, grain_runs, jobs, recipes, regions
from grainlib.lab.access import local_user
from grainlib.learn.generate import generate_micrograph
from grainlib.rules.recipe import Threshold
from grainlib.rules.sorting import sort_regions
from grainlib.store.records import Job
from tests.browser.driving import WINDOW, Server, Viewer, find_chromium
from tests.lab.fixtures import add_sample, png
from tests.rules.scenes import dispersion, recipe_with, regions_of

_RECIPE = recipe_with(
    'class = "a"\nfrom = ["dark"]\nwhere.brightness.below = 60\nwhere.solidity.above = 0.5',
    'class = "b"\nfrom = ["dark"]\nwhere.area_px.above = 10\nwhere.aspect_ratio.below = 3',
    'class = "a"\naction = "fill-holes"',
)
_FIELDS, _MOVES = 6, 40

_START_MOVES = """(slider, [moves, pause]) => {
    const root = slider.closest(".viewer");
    const frame = () => new Promise(requestAnimationFrame);
    const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
    window.times = (async () => {
        const times = [];
        for (let move = 0; move < moves; move++) {
            const start = performance.now();
            slider.value = 10 + ((move * 7) % 60);
            slider.dispatchEvent(new Event("input"));
            while (root.ariaBusy !== "false") await frame();
            await wait(0);
            times.push(performance.now() - start);
            await wait(pause);
        }
        return times;
    })();
}"""


def main() -> None:
    cases = [(2_000, 1, 150), *[(20_000, 1, None), (2_000, 5, 300)] * ("--full" in sys.argv)]
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        for count, users, target_ms in cases:
            times_ms = _time_moves(server, browser, count, users)
            target = f" (target {target_ms} ms)" if target_ms else ""
            job = " and a job" if users > 1 else ""
            print(
                f"Rule change, {count:,} regions in each of {_FIELDS} fields, {users} at work{job}: "
                f"median {np.median(times_ms):.0f} ms, p95 {np.percentile(times_ms, 95):.0f} ms{target}"
            )


def _time_moves(server: Server, browser: Browser, count: int, users: int) -> list[float]:
    store, user = server.store, local_user()
    sample = add_sample(store, user, f"{count} regions for {users}")
    pictures = [dispersion(count, seed=seed)[0] for seed in range(_FIELDS)]
    added = [fields.add_field(store, user, sample.id, png(each), f"{n}.png")[0] for n, each in enumerate(pictures)]
    regions.start_finding(store, user, added, _RECIPE.regions)
    address = f"/rules?sample={sample.id}&recipe={recipes.save_recipe(store, user, _RECIPE, 'Timed').id}"

    pages = [browser.new_page(viewport=WINDOW, base_url=server.url) for _ in range(users)]
    for page in pages:
        page.goto(address)
        expect(page.locator(".st-key-strip img")).to_have_count(_FIELDS - 1)
        Viewer(page).click(8, 8)
        page.get_by_role("button", name="a", exact=True).click()  # An example, so that there is an IoU to follow.
        expect(page.locator(".summary")).to_contain_text("IoU")
    job = _start_long_job(server) if users > 1 else None
    for page in pages:
        page.get_by_role("slider", name="Brightness below").evaluate(_START_MOVES, [_MOVES, 150 * users])
    times_ms = [time_ms for page in pages for time_ms in page.evaluate("window.times")]
    if job:
        assert not jobs.get_job(store, job.id).is_finished
        jobs.cancel_job(store, user, job.id)

    last = float(pages[0].get_by_role("spinbutton", name="Brightness below").input_value())
    moved = _RECIPE.with_thresholds({Threshold(0, "where", "brightness", "below"): last})
    percent = sort_regions(regions_of(moved, pictures[0]), moved).area_percents()[1]
    expect(pages[0].locator(".fraction b").first).to_have_text(f"{percent:.2f} %")
    for page in pages:
        page.close()
    return times_ms


def _start_long_job(server: Server) -> Job:
    store, user, pixels = server.store, local_user(), generate_micrograph(0, (1200, 1600), 25)[0].pixels
    sample = add_sample(store, user, "Busy")
    added = [fields.add_field(store, user, sample.id, png(np.roll(pixels, n, 1)), f"{n}.png")[0] for n in range(80)]
    job = grain_runs.start_grain_run(store, user, [field.id for field in added])
    while jobs.get_job(store, job.id).share_done == 0:
        time.sleep(0.2)
    return job


if __name__ == "__main__":
    main()
