"""Slow callers, large requests and large models, on one server with small limits; and how that server stops."""

import gzip
import io
import json
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from http.client import IncompleteRead

import httpx
import numpy as np
import polars as pl
import pytest

from ml.models.model import Model
from tests.support.data import ROW, as_rows, mixed
from tests.support.server import Server, eventually, expect, problem, run_command
from tests.support.wire import Wire, request

PREDICT = "POST /v1/models/small/predict"
CLASSES = 200


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    limits = {
        "stall_seconds": 3,
        "keep_alive_seconds": 5,
        "drain_seconds": 3,
        "log_level": "debug",
        "in_flight_bytes": 4 << 20,
    }
    with Server(tmp_path_factory.mktemp("load")) as running:
        # As Kubernetes sets it beside a Service named melonserve.
        running.start(port="tcp://10.0.0.1:8000", **limits)
        running.api.train("small", mixed())
        classes = {"x": np.arange(5 * CLASSES) / 5, "y": [f"class {n // 5}" for n in range(5 * CLASSES)]}
        running.api.train("wide", classes, algorithm="cart", task="classification", evaluation={"method": "none"})
        yield running


def stored_model(api, name):
    return Model.load(api.get(f"/v1/models/{name}/versions/1/export?format=json").content)


def test_a_small_prediction_is_answered_as_it_is_read_and_anything_else_the_usual_way(server):
    """Only the usual way writes a log line."""
    server.api.predict("small", [ROW])
    tensors = [{"name": name, "datatype": "BYTES", "shape": [1], "data": [value]} for name, value in ROW.items()]
    sent = {
        "native": (PREDICT, {"rows": [ROW]}),
        "v2": ("POST /v2/models/small/infer", {"inputs": tensors}),
        "mlflow": ("POST /mlflow/small/invocations", {"dataframe_records": [ROW]}),
        "faulty": (PREDICT, {"rows": [{}]}),
        "costly": ("POST /v1/models/wide/predict", {"columns": ["x"], "data": [[1]] * 1000}),
    }

    for own_id, (line, body) in sent.items():
        # On a busy machine a request may miss its turn, so it has a few tries.
        for attempt in range(3):
            with Wire(server.api) as wire:
                status = wire.send(request(line, body, x_request_id=f"{own_id}.{attempt}")).answer()[0]
            assert status == (422 if own_id == "faulty" else 200)

    def always_logged():
        ids = {event.get("request_id") for event in server.events("request")}
        return {own_id for own_id in sent if all(f"{own_id}.{attempt}" in ids for attempt in range(3))}

    eventually(lambda: "costly" in always_logged())
    assert always_logged() == {"faulty", "costly"}


def test_callers_that_stall_are_let_go_and_others_are_served(server):
    api, one_row = server.api, request(PREDICT, {"rows": [ROW]})
    many_rows = {"columns": ["x"], "data": [[1]] * 20_000}
    with ExitStack() as stack:
        silent, resting, deaf, *cut_off = (stack.enter_context(Wire(api)) for _ in range(6))
        assert resting.send(one_row).answer()[0] == 200
        rest_began = time.monotonic()
        unread = deaf.send(request("POST /v1/models/wide/predict", many_rows)).response()
        upload = request("POST /v1/datasets", b"a\n" * 100_000)
        for wire, sent in zip(cut_off, (one_row[:30], one_row[:-5], upload[:-5]), strict=True):
            wire.send(sent)
        assert api.predict("small", [ROW])["predictions"]
        for wire in cut_off:
            status, answer = wire.answer()
            assert (status, answer["code"], wire.has_ended()) == (408, "request_timeout", True)
        assert silent.has_ended()
        assert resting.has_ended()
        assert time.monotonic() - rest_began > 4
        # It held the one place for a request of its size, so this is answered only once it has been dropped.
        eventually(lambda: api.post("/v1/models/wide/predict", json=many_rows).is_success)
        with pytest.raises((ConnectionError, IncompleteRead)):
            unread.read()


def test_large_bodies_take_turns_and_get_503_if_theirs_does_not_come(server):
    api, body = server.api, json.dumps({"rows": [ROW] * 100}).encode().ljust(3 << 20)
    with ThreadPoolExecutor(5) as pool:
        answers = list(pool.map(lambda _: api.post("/v1/models/small/predict", content=body[:2_000_000]), range(5)))
    assert [answer.status_code for answer in answers] == [200] * 5

    # Larger than the system's buffers, so the server has taken it when `send` returns.
    slow = request(PREDICT, body.ljust(30 << 20))
    with Wire(api) as trickling, ThreadPoolExecutor(1) as pool:
        trickling.send(slow[:-2000])
        waiting = pool.submit(api.post, "/v1/models/small/predict", content=body)
        sent = 0
        while not waiting.done():
            assert len(api.predict("small", [ROW] * 1000)["predictions"]) == 1000
            trickling.send(b" ")
            sent += 1
            time.sleep(0.1)
        problem(waiting.result(), 503, "overloaded")
        assert waiting.result().headers["Retry-After"] == "1"
        assert trickling.send(b" " * (2000 - sent)).answer()[0] == 200
    expect(api.post("/v1/models/small/predict", content=body), 200)


def test_large_json_gets_the_answers_and_the_errors_of_small_json(server):
    api, rows = server.api, as_rows(mixed(50))
    rows[7]["colour"] = "pink"
    columns = list(rows[0])
    bodies = {
        "/v1/models/small/predict": {"rows": rows},
        "/v1/models/small/predict?strict=true": {"rows": rows},
        "/mlflow/small/invocations": {"dataframe_records": rows, "params": {"predict_method": "predict_proba"}},
        "/v2/models/small/infer": {
            "id": "mine",
            "inputs": [{"name": c, "datatype": "BYTES", "shape": [50], "data": [r[c] for r in rows]} for c in columns],
            "outputs": [{"name": "probabilities"}],
        },
    }

    def answer(path, body):
        response = api.post(path, content=body)
        return response.status_code, {**response.json(), "id": None, "parameters": None}

    for path, document in bodies.items():
        small = json.dumps(document).encode()
        large = small.ljust(3 << 20)
        assert answer(path, small)[0] == (422 if "strict" in path else 200)
        assert answer(path, large) == answer(path, gzip.compress(large, 1)) == answer(path, small)
    problem(api.post("/v1/models/small/predict", content=b'{"rows": [{'.ljust(3 << 20)), 400, "malformed_json")


def test_a_large_file_gets_the_answers_of_its_rows(server):
    api, rows = server.api, pl.DataFrame(mixed(50)).with_columns(note=pl.lit("x" * 50_000))
    expected = api.predict("small", as_rows(mixed(50)))["probabilities"]
    arrow = rows.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
    for file in (rows.write_csv().encode(), arrow):
        assert len(file) > 2 << 20
        assert expect(api.post("/v1/models/small/predict", content=file), 200)["probabilities"] == expected
    problem(api.post("/v1/models/small/predict", content=arrow[:-100_000]), 422, "malformed_file")


@pytest.mark.parametrize("rows", [1000, 12_000], ids=["in_pieces", "streamed"])
def test_a_long_answer_is_whole_in_every_format(server, rows):
    api, x = server.api, np.linspace(0, CLASSES, rows).reshape(-1, 1)
    expected, table = stored_model(api, "wide").outputs(x), {"columns": ["x"], "data": x.tolist()}
    response = api.post("/v1/models/wide/predict?explain=true", json=table)
    answer = expect(response, 200)
    assert ("content-length" in response.headers) == (rows == 1000)
    assert np.array_equal(answer["probabilities"], expected)
    last = api.predict("wide", [{"x": CLASSES}], explain=True)
    assert (len(answer["explanations"]), answer["explanations"][-1]) == (rows, last["explanations"][0])

    text = api.post("/v1/models/wide/predict", json=table, headers={"Accept": "text/csv"}).content
    assert np.array_equal(pl.read_csv(io.BytesIO(text), infer_schema_length=None).drop("prediction"), expected)
    for media, read in (("arrow.stream", pl.read_ipc_stream), ("parquet", pl.read_parquet)):
        file = api.post("/v1/models/wide/predict", json=table, headers={"Accept": f"application/vnd.apache.{media}"})
        assert np.array_equal(read(io.BytesIO(file.content)).drop("prediction"), expected)
    tensor = {"name": "x", "datatype": "FP64", "shape": [rows], "data": x.ravel().tolist()}
    wanted = [{"name": "probabilities", "parameters": {"binary_data": True}}]
    binary = api.post("/v2/models/wide/infer", json={"inputs": [tensor], "outputs": wanted})
    assert binary.content[int(binary.headers["Inference-Header-Content-Length"]) :] == expected.tobytes()


def test_a_large_model_answers_as_its_file_does_and_can_be_imported(server):
    api, random = server.api, np.random.default_rng(0)
    noise = {"x": random.random(4000), "y": random.choice(["a", "b"], 4000)}
    api.train("large", noise, algorithm="forest", params={"trees": 60}, evaluation={"method": "none"})
    file = api.get("/v1/models/large/versions/1/export?format=json").content
    assert len(file) > 2_500_000
    expected = Model.load(file).outputs(np.array([[0.3], [np.nan]])).tolist()
    assert api.predict("large", [{"x": 0.3}, {"x": None}])["probabilities"] == expected
    expect(api.post("/v1/models/copy/import", content=file), 201)
    assert api.predict("copy", [{"x": 0.3}, {"x": None}])["probabilities"] == expected
    problem(api.post("/v1/models/copy/import", content=file.replace(b'"smoothing"', b'"smooth"')), 422)


def test_deleted_versions_leave_the_metrics(server):
    api = server.api
    for version in (1, 2):
        api.train("passing", mixed())
        api.predict("passing", [{**ROW, "colour": "pink"}], version=version)
    expect(api.delete("/v1/models/passing/versions/2"), 204)
    eventually(lambda: 'model="passing",version="2"' not in api.get("/metrics").text)
    api.predict("passing", [ROW])
    assert api.metric("predictions_total", model="passing") == 2
    expect(api.delete("/v1/models/passing?force=true"), 204)
    eventually(lambda: 'model="passing"' not in api.get("/metrics").text)


def test_workers_end_with_a_parent_that_is_killed(tmp_path):
    with Server(tmp_path) as server:
        server.start("--workers", "2")
        eventually(lambda: len(server.events("Application startup complete.")) == 2)
        backup = tmp_path / "saved.db"
        assert run_command("backup", backup, data_dir=server.data_dir).returncode == 0
        worker = server.events("Application startup complete.")[0]["pid"]
        # One that cannot yet notice must still keep a restore away.
        os.kill(worker, signal.SIGSTOP)
        try:
            server.kill()
            assert "in use by a server" in run_command("restore", backup, data_dir=server.data_dir).stderr
        finally:
            with suppress(ProcessLookupError):
                os.kill(worker, signal.SIGCONT)
        eventually(lambda: is_free(server.port))


def is_free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


def test_a_stop_fails_readiness_first_then_finishes_what_it_can_and_refuses_the_rest(server):
    """The last here, since it ends the server."""
    api, body = server.api, json.dumps({"rows": [ROW]}).encode().rjust(2000)
    head = request(PREDICT, body).removesuffix(body)
    with Wire(api) as in_body, Wire(api) as too_slow:
        in_body.send(head)
        too_slow.send(head)
        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: api.get("/health/ready").status_code == 503)
        assert api.predict("small", [ROW])["predictions"]
        spaces = 0

        def is_closed():
            nonlocal spaces
            spaces += 1
            in_body.send(b" ")
            too_slow.send(b" ")
            try:
                api.get("/health/live")
            except httpx.TransportError:
                return True

        eventually(is_closed)
        status, answer = in_body.send(body[spaces:]).answer()
        assert (status, len(answer["predictions"])) == (200, 1)
        with ThreadPoolExecutor(1) as pool:
            refusal = pool.submit(too_slow.answer)
            while not refusal.done():
                too_slow.send(b" ")
                time.sleep(0.5)
        assert (refusal.result()[0], refusal.result()[1]["code"]) == (503, "stopping")
    assert server.process.wait(60) == 0
