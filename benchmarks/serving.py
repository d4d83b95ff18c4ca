"""Prediction over HTTP: one worker on one core, and wrk on another."""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

import httpx
import joblib
import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from onnxmltools import convert_lightgbm
from onnxmltools.convert.common.data_types import FloatTensorType as BoosterInput
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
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
# skl2onnx cannot mark a number's gaps, so only the texts keep theirs.
_MIXED = _MIXED.with_columns(pl.col(pl.Float64).fill_null(50.0))
_NAMES, _MATRIX = _TABLE.columns[:-1], _TABLE.drop("y").to_numpy(order="c")


@contextmanager
def _peer_models() -> Iterator[Path]:
    peers = {"logistic": LogisticRegression(tol=1e-10), "tree": DecisionTreeClassifier(max_depth=10, random_state=0)}
    with tempfile.TemporaryDirectory() as name:
        for model, peer in peers.items():
            joblib.dump(peer.fit(_MATRIX, _TABLE["y"].cast(int)), Path(name, f"{model}.joblib"))
            graph = to_onnx(peer, _MATRIX[:1].astype(np.float32), options={"zipmap": False})
            Path(name, f"{model}.onnx").write_bytes(graph.SerializeToString())
        Path(name, "mixed.onnx").write_bytes(_pipeline_graph())
        booster = LGBMClassifier(n_estimators=500, verbose=-1).fit(_MATRIX, _TABLE["y"].cast(int))
        booster.booster_.save_model(Path(name, "boosted.txt"))
        graph = convert_lightgbm(booster, initial_types=[("X", BoosterInput([None, len(_NAMES)]))], zipmap=False)
        Path(name, "boosted.onnx").write_bytes(graph.SerializeToString())
        yield Path(name)


def _pipeline_graph() -> bytes:
    """It has an input for each column, and takes an empty text for a missing one."""
    features = _MIXED.drop("y").with_columns(pl.col(pl.String).fill_null(""))
    pipeline = logistic_pipeline(_MIXED).fit(features.to_pandas(), _MIXED["y"])
    inputs = [
        (one.name, (StringTensorType if one.dtype == pl.String else FloatTensorType)([None, 1])) for one in features
    ]
    return to_onnx(pipeline, initial_types=inputs, options={"zipmap": False}).SerializeToString()


def _probabilities(response: httpx.Response) -> Floats:
    if response.headers["content-type"] == _ARROW:
        return pl.read_ipc_stream(response.content).drop("prediction").to_numpy()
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
                ONNX: fastapi.send_to(f"/lists/{model}", {"data": _MATRIX[:1]}),
                MLSERVER: _ask_mlserver(ml, model, _MATRIX[:1]),
                BATCHED: _ask_mlserver(ml, f"{model}-batched", _MATRIX[:1]),
            }
            figures = figures_of(_rates(answers, 16), rounds)
            for peers, target in (([ONNX], 3), ([MLSERVER, BATCHED], 6)):
                show_race(
                    f"One row, {model}", figures[US], {name: figures[name] for name in peers}, target, "requests/s"
                )
        _boosted(ours, fastapi, (folder / "boosted.txt").read_bytes(), rounds)
        _batches(ours, fastapi, ml, rounds)
        _named_rows(ours, fastapi, rounds)
        _large_batches(ours, fastapi, rounds)


def _boosted(ours: Running, fastapi: Running, file: bytes, rounds: int) -> None:
    ours.send_to("/v1/models/boosted/import?" + urlencode({"target": "y", "features": _NAMES}, doseq=True), file)
    answers = {
        US: ours.send_to("/v1/models/boosted/predict", {"columns": _NAMES, "data": _MATRIX[:1]}),
        ONNX: fastapi.send_to("/lists/boosted", {"data": _MATRIX[:1]}),
    }
    race("One row, 500 boosted trees", _rates(answers, 16), rounds, 2, "requests/s")


def _batches(ours: Running, fastapi: Running, ml: Running, rounds: int) -> None:
    batch = _MATRIX[:1000]
    answers = {
        "JSON arrays": ours.send_to("/v1/models/logistic/predict", {"columns": _NAMES, "data": batch}),
        "a V2 tensor in JSON": ours.send_to("/v2/models/logistic/infer", _tensor(batch)),
        ONNX: fastapi.send_to("/lists/logistic", {"data": batch}),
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
        ONNX: fastapi.send_to("/objects/mixed", body),
    }
    race("1,000 named rows with strings and nulls", _rates(answers, 4), rounds, 2, "rows/s")


def _large_batches(ours: Running, fastapi: Running, rounds: int) -> None:
    """The peer gets Arrow too, so that the format is not what is measured."""
    for model, table, label in (("logistic", _TABLE, "numbers"), ("mixed", _MIXED, "mixed columns")):
        batch = pl.concat([table.drop("y")] * 10, rechunk=True)
        stream = batch.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
        answers = {
            US: ours.send_to(f"/v1/models/{model}/predict", stream, content_type=_ARROW, accept=_ARROW),
            ONNX: fastapi.send_to(f"/arrow/{model}", stream),
        }
        race(f"100,000 rows of {label} as Arrow", _rates(answers, 2), rounds, 2, "rows/s")


def start(rounds: int) -> None:
    """From the launch to the first prediction of a stored model, and the memory of all the server's processes."""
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
                # By then our job process has started too.
                time.sleep(5)
                memory[name].append(server.resident_bytes(children=True) / 2**20)
            return seconds

        race(
            "Start to first prediction",
            {name: lambda name=name: first_prediction(name) for name in launchers},
            rounds,
            1,
        )
        show_race("Memory with one model, all processes", memory.pop(US), memory, 1, "MiB")
