"""One round of the trial that `python -m benchmarks.kills` runs in full."""

import os

import pytest

from benchmarks.kills import SERVER, Trial, try_kills
from grainlib.store.integrity import verify
from tests.browser.driving import Server

pytestmark = [pytest.mark.browser, pytest.mark.skipif(os.name != "posix", reason="sends SIGKILL")]


def test_a_run_outlives_its_killed_server_and_gives_the_same_maps(browser, tmp_path):
    with Server(tmp_path) as server:
        trial = try_kills(server, browser, [(Trial.run, SERVER)], seed=1)
    assert (trial.kills.total(), verify(trial.store).problems) == (1, ())
