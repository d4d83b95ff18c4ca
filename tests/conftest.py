import gc
import itertools

import pytest
from hypothesis import HealthCheck, settings

from app.base.collector import collect_rarely
from tests.support.postgres import Cluster
from tests.support.server import Server

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_model_numbers = itertools.count()
collect_rarely()


def pytest_collection_finish():
    """Spares every later collection a walk over the libraries that we test against."""
    gc.freeze()


@pytest.fixture(scope="session")
def on_sqlite(tmp_path_factory):
    """A client of one real server, which the tests share."""
    with Server(tmp_path_factory.mktemp("shared")).start() as server:
        yield server.api


@pytest.fixture(scope="session")
def api(on_sqlite):
    return on_sqlite


@pytest.fixture
def name():
    """A model name that no other test uses."""
    return f"model-{next(_model_numbers)}"


@pytest.fixture
def server(tmp_path):
    """A server of the test's own, not yet started."""
    with Server(tmp_path) as own:
        yield own


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as running:
        yield running
