"""Four web workers, which must act as one."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.data import ROW, as_rows, mixed
from tests.support.server import Server, eventually, expect, problem


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("workers")) as server:
        server.start("--workers", "4", model_cache_bytes=1, monitor_buffer_bytes=50_000)
        eventually(lambda: len(server.events("Application startup complete.")) == 4)
        # Each request may then meet another worker.
        server.api.headers["Connection"] = "close"
        yield server.api
        assert server.stop() == 0


def side_by_side(count, call):
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(lambda _: call(), range(count)))


def test_an_alias_moves_under_load_and_each_answer_is_its_versions(api, name):
    for algorithm in ("logistic", "cart"):
        api.train(name, mixed(), algorithm=algorithm)
    expected = {version: api.predict(name, [ROW], version=version)["probabilities"] for version in (1, 2)}
    done = threading.Event()

    def load():
        while not done.is_set():
            answer = api.predict(name, [ROW])
            assert answer["probabilities"] == expected[answer["version"]]

    with ThreadPoolExecutor(4) as pool:
        loads = [pool.submit(load) for _ in range(4)]
        try:
            for version in (2, 1) * 4:
                expect(api.move(name, version), 200)
                assert {api.predict(name, [ROW])["version"] for _ in range(10)} == {version}
        finally:
            done.set()
    assert [future.result() for future in loads] == [None] * 4


def test_no_worker_answers_from_a_deleted_model_or_takes_a_revoked_key(api, name):
    api.train(name, mixed())
    client = api.with_key("predict")
    client.headers["Connection"] = "close"
    side_by_side(40, lambda: client.predict(name, [ROW]))
    expect(api.delete(f"/v1/models/{name}?force=true"), 204)
    api.train(name, {**mixed(), "y": ["a", "b"] * 150})
    assert {
        label for answer in side_by_side(40, lambda: client.predict(name, [ROW])) for label in answer["classes"]
    } == {"a", "b"}
    expect(api.delete(f"/v1/keys/{client.key['id']}"), 204)
    side_by_side(40, lambda: problem(client.post(f"/v1/models/{name}/predict", json={"rows": [ROW]}), 401))


def test_every_scrape_counts_the_predictions_of_all_workers(api, name):
    api.train(name, mixed())
    side_by_side(200, lambda: api.predict(name, [ROW]))
    assert side_by_side(20, lambda: api.metric("predictions_total", model=name)) == [200] * 20


def test_what_the_buffers_cannot_hold_is_answered_and_counted(api, name):
    for _ in range(2):
        api.train(name, mixed())
    expect(api.patch(f"/v1/models/{name}", json={"logging": {}}), 200)
    expect(api.move(name, 1, shadow=2), 200)
    assert len(api.predict(name, as_rows(mixed(2000)))["predictions"]) == 2000
    assert api.metric("dropped_predictions_total", model=name, reason="buffer_full") == 1
    assert eventually(lambda: api.fetch(f"/v1/models/{name}/performance")["shadows"])[0]["skipped"] == 1
