"""What is sent again after a failure, and what never is."""

import pickle
from email.utils import formatdate
from types import SimpleNamespace

import httpx
import pytest

from melonserve_client import ConflictError, OutcomeUnknownError, UnavailableError, transport
from tests.support.data import mixed, to_csv


def lose_answer(deliver):
    deliver().read()
    raise httpx.ReadError("The connection was reset")


def lose_request(_):
    raise httpx.WriteError("The connection was reset")


def refuse_connection(_):
    raise httpx.ConnectError("Connection refused")


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(transport, "time", SimpleNamespace(sleep=taken.append, time=lambda: 0))
    return taken


def test_lost_answers_make_one_data_set_and_one_version(client, network, name, tmp_path):
    (tmp_path / "rows.csv").write_bytes(to_csv(mixed()))
    network.on("POST /v1/datasets", lose_answer)
    network.on("/train", lose_answer, times=2)
    version = client.train(name, tmp_path / "rows.csv", "y", algorithm="logistic")
    assert client.dataset(version.dataset).rows == 300
    assert len(network.sent("/train")) == 3
    assert len(client.jobs(model=name)) == 1


@pytest.mark.parametrize("mishap", [lose_answer, lose_request])
@pytest.mark.parametrize(("canary", "left"), [(None, 2), (0.5, 3)])
def test_a_rollback_goes_one_step(client, network, name, versions, mishap, canary, left):
    versions(3)
    client.promote(name, 2)
    client.promote(name, 3)
    if canary:
        client.promote(name, 1, canary=canary)
    network.on("/rollback", mishap)
    assert client.rollback(name).version == client.alias(name).version == left
    assert [move.action for move in client.history(name)].count("rollback") == 1


def test_a_move_is_refused_if_another_came_between_the_look_and_it(client, network, api, name, versions):
    def withdraw_first(deliver):
        api.move(name, 2)
        return deliver()

    versions(3)
    client.promote(name, 2)
    for request, move in [
        ("/rollback", lambda: client.rollback(name)),
        (f"PUT /v1/models/{name}/aliases/production", lambda: client.promote(name, 1, shadow=True)),
    ]:
        seen = client.promote(name, 3, canary=0.1)
        network.on(request, withdraw_first)
        with pytest.raises(ConflictError, match="revision"):
            move()
        now = client.alias(name)
        assert (now.version, now.canary, now.shadow) == (2, None, None)
    for stale in ({"expected_version": 2}, {"expected_revision": seen.revision}):
        with pytest.raises(ConflictError):
            client.rollback(name, **stale)
        with pytest.raises(ConflictError):
            client.promote(name, 3, canary=0.5, **stale)
    with pytest.raises(ConflictError):
        client.delete_alias(name, "production", expected_revision=seen.revision)
    assert client.rollback(name, expected_revision=now.revision).version == 1


def test_a_promotion_is_looked_up_instead_of_repeated(client, network, name, versions):
    versions(2)
    move = f"PUT /v1/models/{name}/aliases/production"
    network.on(move, lose_request)
    with pytest.raises(OutcomeUnknownError):
        client.promote(name)
    network.on(move, lose_answer)
    assert client.promote(name, expected_version=1).version == 2
    assert len(network.sent(move)) == 2


def test_an_import_or_a_key_is_repeated_only_if_it_never_left(client, network, name, versions):
    versions(1)
    exported = client.export(name)
    for ending, call in [
        ("/import", lambda: client.import_model(name, exported)),
        ("/keys", lambda: client.create_key(name)),
    ]:
        network.on(ending, refuse_connection)
        network.on(ending, lose_answer)
        with pytest.raises(OutcomeUnknownError, match="may or may not"):
            call()
    assert client.model(name).version_count == 2
    (made,) = [key for key in client.api_keys() if key.name == name]
    network.on(made.id, lose_answer)
    client.revoke_key(made.id)
    assert made not in client.api_keys()


@pytest.mark.parametrize("asked", ["7", formatdate(7, usegmt=True)])
def test_retry_after_is_honoured(client, network, pauses, asked):
    network.on("/models", lambda _: httpx.Response(429, headers={"Retry-After": asked}))
    client.models()
    assert pauses == [7]


def test_retries_end(client, network, pauses):
    network.on("/models", refuse_connection, times=4)
    with pytest.raises(UnavailableError, match="Is the server running") as failure:
        client.models()
    assert len(pauses) == 3
    assert pickle.loads(pickle.dumps(failure.value)).code == "unreachable"
    network.on("/models", lambda _: httpx.Response(503, headers={"Retry-After": "3600"}))
    with pytest.raises(UnavailableError):
        client.models()
    assert len(pauses) == 3


def test_a_download_that_breaks_off_starts_over_or_leaves_the_old_file(client, network, name, versions, tmp_path):
    def break_off(_):
        def chunks():
            yield b"x" * 100_000
            raise httpx.ReadError("The connection was reset")

        return httpx.Response(200, content=chunks())

    versions(1)
    out = tmp_path / "out.csv"
    out.write_text("old")
    network.on("/predict", break_off, times=5)
    with pytest.raises(UnavailableError):
        client.predict_to(name, to_csv(mixed()), out)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    client.predict_to(name, to_csv(mixed()), out)
    assert len(out.read_text().splitlines()) == 301
    assert "xx" not in out.read_text()
