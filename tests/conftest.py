import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


def unavailable(reason):
    """Skip a test that lacks something; in CI, where nothing may be lacking, fail it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public micrographs, which is not part of the repository."""
    folder = os.environ.get("GRAINLIB_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        unavailable("GRAINLIB_TEST_DATA does not name the folder of reference micrographs")
    return Path(folder)
