import pytest
from playwright.sync_api import sync_playwright

from tests.browser.driving import PATIENCE_MS, WINDOW, Server, find_chromium
from tests.conftest import unavailable


@pytest.fixture(scope="package")
def browser():
    chromium = find_chromium()
    if chromium is None:
        unavailable("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    """One server for all browser tests. Give each test a dataset of its own, and make no accounts on it."""
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def new_tab(browser):
    """Opens tabs that share nothing. A script error, or a request to any other machine, fails the test."""
    contexts, faults = [], []

    def note_request(request):
        if request.url.startswith("http") and not request.url.startswith("http://127.0.0.1:"):
            faults.append(f"Outside request: {request.url}")

    def open_tab(server):
        context = browser.new_context(viewport=WINDOW, base_url=server.url)
        context.set_default_timeout(PATIENCE_MS)
        contexts.append(context)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", note_request)
        return page

    yield open_tab
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(new_tab, server):
    """A tab on the shared server: `page.goto("/history")`."""
    return new_tab(server)
