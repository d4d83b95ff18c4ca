import pytest

from tests.support.server import Server, eventually


@pytest.fixture(scope="package")
def on_postgres(tmp_path_factory, cluster):
    url = cluster.new_database()
    with Server(tmp_path_factory.mktemp("replica")) as replica, Server(tmp_path_factory.mktemp("worker")) as worker:
        replica.launch(database_url=url)
        worker.start_worker(database_url=url)
        eventually(replica.is_ready)
        yield replica.api


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def api(request):
    """Every test here runs on both databases."""
    return request.getfixturevalue(f"on_{request.param}")
