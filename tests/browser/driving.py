"""A real server and a real browser, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection

from playwright.sync_api import expect

from grainlib.store.database import open_store

PATIENCE_MS = int(os.environ.get("GRAINLIB_TEST_PATIENCE_MS", 60_000))
WINDOW = {"width": 1440, "height": 900}
expect.set_options(timeout=PATIENCE_MS)


def find_chromium():
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


class Server:
    """`grainlib serve` on a free port, with its store in `folder`. With `script`, `streamlit run` on that."""

    def __init__(self, folder, script=None):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.folder, self.script = folder, script
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / "server.log"

    @property
    def store(self):
        """The server's own store, for setting a scene or checking one without the browser."""
        return open_store(self.folder / "data")

    def __enter__(self):
        command = ["grainlib", "serve", "--port", str(self.port)]
        if self.script:
            command = ["streamlit", "run", str(self.script), f"--server.port={self.port}", "--server.headless=true"]
            command += ["--server.address=127.0.0.1"]
        environment = {**os.environ, "GRAINLIB_DATA": str(self.folder / "data")}
        environment.pop("GRAINLIB_DATABASE_URL", None)
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", *command], env=environment, cwd=self.folder, stdout=log, stderr=log
            )
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.request("/_stcore/health")
                return self
            except OSError:
                time.sleep(0.1)
        self.__exit__()
        raise RuntimeError(f"The server did not start:\n{self.log.read_text()}")

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(20)
        finally:
            self.process.kill()

    def restart(self):
        self.__exit__()
        self.__enter__()

    def request(self, path, headers=None, method="GET", body=None):
        """One plain request, following no redirect. The response has its body in `text`."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            response.text = "" if response.status == 101 else response.read().decode(errors="replace")
            return response
        finally:
            connection.close()


def settle(page):
    """Wait until the page's script has run to its end and every viewer has drawn."""
    page.locator('[data-testid="stApp"][data-test-script-state="notRunning"] .st-key-frame').wait_for(state="attached")
    unfinished = (
        '[data-testid="stSkeleton"], [data-testid="stBidiComponentIsolated"]:not(:has(.strip, [aria-busy="false"]))'
    )
    expect(page.locator(unfinished)).to_have_count(0)


def select(page, label, option):
    """Choose from a drop-down."""
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).first.click()


class Viewer:
    """Drives a viewer in image pixels."""

    def __init__(self, page, index=0):
        self.page = page
        self.root = page.locator(".viewer").nth(index)
        self.wait()

    def wait(self):
        """Until every event has been handled and everything is drawn in full detail."""
        expect(self.root).to_have_attribute("aria-busy", "false")

    def press(self, label):
        self.root.get_by_role("button", name=label, exact=True).click()

    def on_screen(self, x, y):
        stage = self.root.locator(".stage")
        stage.scroll_into_view_if_needed()
        corner = stage.bounding_box()
        left, top = self.root.evaluate("(root, [x, y]) => root.viewer.view.toScreen(x + 0.5, y + 0.5)", [x, y])
        return corner["x"] + left, corner["y"] + top

    def click(self, x, y):
        self.page.mouse.click(*self.on_screen(x, y))

    def drag(self, *points):
        first, *rest = [self.on_screen(*point) for point in points]
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for point in rest:
            self.page.mouse.move(*point, steps=3)
        self.page.mouse.up()

    def look_at(self, x, y, scale):
        self.root.evaluate("(root, to) => root.viewer.move((view) => view.moveTo(...to))", [x, y, scale])
        self.wait()

    def colour_at(self, x, y, layer=None):
        """The red, green, blue and alpha drawn there by the named layer, or else by the picture."""
        return self.root.evaluate(
            """(root, [x, y, name]) => {
                const layer = root.viewer.layers.find(({ spec }) => spec.name === name);
                const canvas = name ? layer.canvas : root.querySelector("canvas");
                const at = root.viewer.view.toScreen(x + 0.5, y + 0.5).map(Math.floor);
                return [...canvas.getContext("2d").getImageData(...at, 1, 1).data];
            }""",
            [x, y, layer],
        )


def metric(page, label):
    return page.get_by_test_id("stMetric").filter(has_text=label).get_by_test_id("stMetricValue")


def working(page, label):
    """A figure under the image on the Grain size page."""
    return page.locator(".panel dl > div").filter(has=page.get_by_text(label, exact=True)).locator("dd")


def click_cell(page, row, x_px):
    """Click in the first table, which is drawn on a canvas."""
    table = page.get_by_test_id("stDataFrame").first
    table.locator("td").first.wait_for(state="attached")
    corner = table.bounding_box()
    row_px = 2.1875 * page.evaluate("parseFloat(getComputedStyle(document.documentElement).fontSize)")
    page.mouse.move(corner["x"] + x_px, corner["y"] + (row + 1.5) * row_px, steps=2)
    page.mouse.click(corner["x"] + x_px, corner["y"] + (row + 1.5) * row_px, delay=50)


def sign_in(page, name, password):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
