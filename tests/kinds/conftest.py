from pathlib import Path

import pytest

from tests.support.server import Server


@pytest.fixture(scope="package")
def plugged(tmp_path_factory):
    """A server that also has the toy kind."""
    with Server(tmp_path_factory.mktemp("plugged")) as server:
        server.prefix = ["env", f"PYTHONPATH={Path(__file__).with_name('plugged')}"]
        yield server.start()


@pytest.fixture(scope="package")
def api(plugged):
    return plugged.api
