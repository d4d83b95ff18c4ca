"""Prediction over HTTP: one worker on one core, and wrk on another."""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import joblib
import numpy as np
import orjson
import polars as pl
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from benchmarks import data
from benchmarks.peers.mlserver import mlserver
from benchmarks.peers.pipeline import logistic_pipeline
from benchmarks.report import US, Measure, figures_of, race, show_race
from benchmarks.servers import Running, environment, free_port, load, melonserve, running
from ml.base.arrays import Floats

ONNX, MLSERVER, BATCHED = "FastAPI + onnxruntime", "MLServer", "MLServer, batching"
_ARROW = "application/vnd.apache.arrow.stream"
_RECIPES = {
    "logistic": {"algorithm": "logistic", "params": {"l2": 1}},
    "tree": {"algorithm": "cart", "params": {"pruning": "none", "max_depth": 10}},
}
_TABLE, _MIXED = data.numbers(10_000, 20), data.mixed(10_000)
_NAMES, _MATRIX = _TABLE.columns[:-1], _TABLE.drop("y").to_numpy(order="c")


@contextmanager
def _peer_models() -> Iterator[Path]:
    peers = {"logistic": LogisticRegression(tol=1e-10), "tree": DecisionTreeClassifier(max_depth=10, random_state=0)}
    with tempfile.TemporaryDirectory() as name:
        for model, peer in peers.items():
            joblib.dump(peer.fit(_MATRIX, _TABLE["y"].cast(int)), Path(name, f"{model}.joblib"))
            graph = to_onnx(peer, _MATRIX[:1].astype(np.float32), options={"zipmap": False})
            Path(name, f"{model}.onnx").write_bytes(graph.SerializeToString())
        joblib.dump(
            logistic_pipeline(_MIXED).fit(_MIXED.drop("y").to_pandas(), _MIXED["y"]), Path(name, "pipeline.joblib")
        )
        yield Path(name)


def _probabilities(response: httpx.Response) -> Floats:
    if response.headers["content-type"] == _ARROW:
        return pl.read_ipc_stream(response.content).drop("prediction").to_numpy()
    if length := response.headers.get("inference-header-content-length"):
        size = orjson.loads(response.content[: int(length)])["outputs"][-1]["parameters"]["binary_data_size"]
        return np.frombuffer(response.content[-size:]).reshape(-1, 2)
    answer = response.json()
    return np.reshape(answer["outputs"][-1]["data"] if "outputs" in answer else answer["probabilities"], (-1, 2))


def _rates(answers: dict[str, httpx.Response], connections: int) -> dict[str, Measure]:
    """Rows a second, once the answers agree. Two trees differ in a few leaves, where splits tie."""
    found = {name: _probabilities(answer) for name, answer in answers.items()}
    first = next(iter(found.values()))
    for name, chances in found.items():
        assert np.mean(np.abs(chances - first[: len(chances)]) < 1e-4) > 0.99, f"{name} gives other answers"

    def rate(name: str) -> Measure:
        seconds = 3 if len(found[name]) < 10_000 else 5
        return lambda: len(found[name]) * load(answers[name].request, connections, seconds).requests_per_second

    return {name: rate(name) for name in answers}


def _tensor(matrix: Floats, *outputs: str) -> dict[str, object]:
    inputs = [{"name": "rows", "datatype": "FP64", "shape": matrix.shape, "data": matrix.ravel()}]
    return {"inputs": inputs, **({"outputs": [{"name": name} for name in outputs]} if outputs else {})}


def _ask_mlserver(server: Running, model: str, matrix: Floats) -> httpx.Response:
    return server.send_to(f"/v2/models/{model}/infer", _tensor(matrix, "predict_proba"))


def serving(rounds: int) -> None:
    port, peer = (
        free_port(),
        [sys.executable, "-m", "uvicorn", "benchmarks.peers.fastapi_server:app", "--no-access-log"],
    )
    with (
        _peer_models() as folder,
        melonserve(one_core=True) as ours,
        mlserver(folder, list(_RECIPES)) as ml,
        running([*peer, "--port", port], port, "/docs", True, environment() | {"MODELS": str(folder)}, True) as fastapi,
    ):
        for model, recipe in _RECIPES.items():
            ours.train(model, data.to_csv(_TABLE), **recipe)
            answers = {
                US: ours.send_to(f"/v1/models/{model}/predict", {"columns": _NAMES, "data": _MATRIX[:1]}),
                ONNX: fastapi.send_to(f"/onnx/{model}", {"data": _MATRIX[:1]}),
                MLSERVER: _ask_mlserver(ml, model, _MATRIX[:1]),
                BATCHED: _ask_mlserver(ml, f"{model}-batched", _MATRIX[:1]),
            }
            figures = figures_of(_rates(answers, 16), rounds)
            for peers, target in (([ONNX], 2), ([MLSERVER, BATCHED], 4)):
                show_race(
                    f"One row, {model}", figures[US], {name: figures[name] for name in peers}, target, "requests/s"
                )
        _batches(ours, fastapi, ml, rounds)
        _named_rows(ours, fastapi, rounds)
        _large_batches(ours, ml, rounds)


def _batches(ours: Running, fastapi: Running, ml: Running, rounds: int) -> None:
    batch = _MATRIX[:1000]
    answers = {
        "JSON arrays": ours.send_to("/v1/models/logistic/predict", {"columns": _NAMES, "data": batch}),
        "a V2 tensor in JSON": ours.send_to("/v2/models/logistic/infer", _tensor(batch)),
        ONNX: fastapi.send_to("/onnx/logistic", {"data": batch}),
        MLSERVER: _ask_mlserver(ml, "logistic", batch),
    }
    figures = figures_of(_rates(answers, 4), rounds)
    peers = {name: figures.pop(name) for name in (ONNX, MLSERVER)}
    for form, rates in figures.items():
        show_race(f"1,000 rows as {form}", rates, peers, 2, "rows/s")


def _named_rows(ours: Running, fastapi: Running, rounds: int) -> None:
    ours.train("mixed", data.to_csv(_MIXED), algorithm="logistic", params={"l2": 1}, positive_class=1)
    body = {"rows": _MIXED.drop("y").head(1000).to_dicts()}
    answers = {
        US: ours.send_to("/v1/models/mixed/predict", body),
        "FastAPI + a pipeline": fastapi.send_to("/pipeline", body),
    }
    race("1,000 named rows with strings and nulls", _rates(answers, 4), rounds, 4, "rows/s")


def _large_batches(ours: Running, ml: Running, rounds: int) -> None:
    batch = np.tile(_MATRIX, (10, 1))
    described = {
        "name": "rows",
        "datatype": "FP64",
        "shape": batch.shape,
        "parameters": {"binary_data_size": batch.nbytes},
    }
    head = orjson.dumps({"inputs": [described], "parameters": {"binary_data_output": True}})
    stream = data.to_arrow(pl.DataFrame(batch, _NAMES, orient="row"))
    answers = {
        "Arrow": ours.send_to("/v1/models/logistic/predict", stream, content_type=_ARROW, accept=_ARROW),
        "a binary tensor": ours.send_to(
            "/v2/models/logistic/infer", head + batch.tobytes(), inference_header_content_length=str(len(head))
        ),
        **{f"MLServer, {rows:,} at a time": _ask_mlserver(ml, "logistic", batch[:rows]) for rows in (1000, 10_000)},
    }
    figures = figures_of(_rates(answers, 2), rounds)
    forms = {form: figures.pop(form) for form in ("Arrow", "a binary tensor")}
    for form, rates in forms.items():
        show_race(f"100,000 rows as {form}", rates, figures, 10, "rows/s")


def start(rounds: int) -> None:
    """From the launch to the first prediction of a stored model, and the memory of the process that made it."""
    with _peer_models() as folder:
        with melonserve(data_dir=folder / "data") as ours:
            ours.train("logistic", data.to_csv(_TABLE), **_RECIPES["logistic"])
        launchers = {
            US: lambda: melonserve(data_dir=folder / "data"),
            MLSERVER: lambda: mlserver(folder, ["logistic"], False),
        }
        memory: dict[str, list[float]] = {name: [] for name in launchers}

        def first_prediction(name: str) -> float:
            with launchers[name]() as server:
                server.send_to("/v2/models/logistic/infer", _tensor(_MATRIX[:1]))
                seconds = time.perf_counter() - server.started
                memory[name].append(server.resident_bytes() / 2**20)
            return seconds

        race(
            "Start to first prediction",
            {name: lambda name=name: first_prediction(name) for name in launchers},
            rounds,
            1,
        )
        show_race("Memory of a web worker", memory.pop(US), memory, 1, "MiB")
