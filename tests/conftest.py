import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    """The folder of public labelled sequences, which is not part of the project."""
    if "CLEANPLATE_DATA" not in os.environ:
        pytest.skip("set CLEANPLATE_DATA to a folder of labelled sequences")
    return Path(os.environ["CLEANPLATE_DATA"])


@pytest.fixture
def cpu():
    from cleanplate.compute import open_device

    return open_device("cpu")
