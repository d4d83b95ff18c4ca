"""What clients do with a connection, and predictions that are answered as they are read."""

import json
import socket
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.data import ROW, mixed
from tests.support.server import KEY, expect, problem, require
from tests.support.wire import Wire, request

H2C = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2_settings": "AAMAAABkAAQCAAAAAAIAAAAA"}


@pytest.fixture(scope="module")
def api(on_sqlite):
    """Nothing here depends on the database."""
    return on_sqlite


@pytest.mark.parametrize("offer", [{}, H2C], ids=["plain", "offering_an_upgrade"])
def test_pipelined_and_divided_requests_are_answered_in_order_and_counted_once(api, name, offer):
    api.train(name, mixed())
    api.predict(name, [ROW])
    predict = f"POST /v1/models/{name}/predict"
    plan = [
        (predict, [ROW], KEY, 200),
        (f"GET /v1/models/{name}", None, KEY, 200),
        (predict, [ROW] * 2, KEY, 200),
        (predict, [{}], KEY, 422),
        (predict, [ROW], "wrong", 401),
        (predict, [ROW] * 3, KEY, 200),
    ]
    requests = [
        request(line, {"rows": rows} if rows else b"", key, x_request_id=number, **offer)
        for number, (line, rows, key, _) in enumerate(plan)
    ]

    def check(wire, number):
        response = wire.response()
        answer, (_, rows, _, status) = json.loads(response.read()), plan[number]
        assert (response.status, response.headers["X-Request-Id"]) == (status, str(number))
        assert status != 200 or len(answer.get("predictions", [])) == len(rows or [])

    with Wire(api) as wire:
        wire.send(b"".join(requests))
        for number in range(len(plan)):
            check(wire, number)
        for number, whole in enumerate(requests):
            for start in range(0, len(whole), 7):
                wire.send(whole[start : start + 7])
            check(wire, number)
    assert api.metric("predictions_total", model=name) == 7


def test_requests_that_arrive_together_each_get_their_own_answer(api, name):
    api.train(name, mixed())
    rows = [ROW | {"age": age} for age in range(20, 70)]
    expected = api.predict(name, rows)["probabilities"]
    with ExitStack() as stack:
        wires = [stack.enter_context(Wire(api)) for _ in rows]
        for _ in range(3):
            for place, (wire, row) in enumerate(zip(wires, rows, strict=True)):
                wire.send(request(f"POST /v1/models/{name}/predict", {"rows": [row if place % 7 else {}]}))
            for place, wire in enumerate(wires):
                status, answer = wire.answer()
                assert (status, answer.get("probabilities")) == ((200, [expected[place]]) if place % 7 else (422, None))


def test_a_prediction_is_answered_before_whatever_follows_it(api, name):
    api.train(name, mixed())
    api.predict(name, [ROW])
    sound, faulty = (request(f"POST /v1/models/{name}/predict", {"rows": [row]}) for row in (ROW, {}))
    for sent, statuses in ((sound + b"\x16\x03", [200, 400]), (faulty + request("GET /health/live"), [422, 200])):
        with Wire(api) as wire:
            wire.send(sent)
            assert [wire.answer()[0] for _ in statuses] == statuses
    with Wire(api) as wire:
        wire.send(sound).socket.shutdown(socket.SHUT_WR)
        assert wire.answer()[0] == 200


def test_an_offer_to_upgrade_loses_no_body(api, name):
    require("curl")
    for _ in range(2):
        api.train(name, mixed())
    expect(api.move(name, 2), 200)
    url = api.base_url.join(f"/v1/models/{name}/aliases/production/rollback")
    options = ["-sS", "--noproxy", "*", "--http2", "-H", f"Authorization: Bearer {KEY}"]
    refusal = subprocess.check_output(["curl", *options, str(url), "-d", '{"expected_version": 7}'])
    assert json.loads(refusal)["code"] == "alias_moved"

    body = json.dumps({"rows": [ROW] * 9000}).encode()
    chunked = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
    with Wire(api) as wire:
        for sent, headers in ((body, H2C), (chunked, {"transfer_encoding": "chunked", **H2C})):
            status, answer = wire.send(request(f"POST /v1/models/{name}/predict", sent, **headers)).answer()
            assert (status, answer["version"], len(answer["predictions"])) == (200, 2, 9000)


def test_a_trailing_slash_is_served_and_never_redirected(api, name):
    api.train(name, mixed())
    assert expect(api.post(f"/v1/models/{name}/predict/", json={"rows": [ROW]}), 200)["predictions"]
    assert api.fetch(f"/v1/models/{name}/") == api.fetch(f"/v1/models/{name}")
    problem(api.get("/v1/models/", headers={"Authorization": ""}), 401)
    problem(api.get("/docs/assets"), 404)
    assert api.get("/").headers["Location"] == "/ui"


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (request("GET /health/live", cookie="x" * 60_000), 200),
        (request("GET /health/live", cookie="x" * 66_000), 431),
        (request("GET /health/live", cookie="x" * (8 << 20)), 431),
        (request("GET /health/live", **{f"h{number}": "" for number in range(20_000)}), 431),
        (request(f"GET /health/live?{'x' * 70_000}"), 431),
        (request("POST /v1/datasets", b"0\r\ntrailer: " + b"x" * (1 << 20), transfer_encoding="chunked"), 431),
        (request("POST /v1/datasets", b"no size\r\n", transfer_encoding="chunked"), 400),
        (request("CONNECT a:80"), 400),
        (b"\x16\x03\x01 the start of TLS", 400),
    ],
    ids=lambda value: len(value) if isinstance(value, bytes) else None,
)
def test_a_head_is_limited_and_a_refusal_says_why(api, sent, status):
    with Wire(api) as wire:
        found, answer = wire.send(sent).answer()
        assert found == status
        assert status == 200 or (answer["status"] == status and wire.has_ended())


def test_an_endless_pipeline_is_cut_short_after_whole_answers(api):
    with Wire(api) as wire:
        wire.send(request("GET /health/live") * 500)
        answered = 1
        while not (response := wire.response()).will_close:
            assert json.loads(response.read())["status"] == "ok"
            answered += 1
    assert 100 <= answered < 500
