"""Prediction over HTTP: one worker on one core, and wrk on another."""

import sys
from functools import partial

import numpy as np
import orjson

from benchmarks.report import US, race
from benchmarks.servers import melonserve, requests_per_second, running
from benchmarks.training import classification

_PEER = [sys.executable, "-m", "uvicorn", "benchmarks.peer_server:app", "--no-access-log", "--log-level", "warning"]
_PATH = "/v1/models/bench/predict"
# The rows in a request, the connections, the peer's route, and the target.
_RACES = [
    ("one row", 1, 16, "/predict", 5),
    ("one row", 1, 16, "/predict-async", 2),
    ("1,000 rows", 1000, 4, "/predict-async", 2),
]


def serving(rounds: int) -> None:
    matrix, target = classification(10_000, 20)
    names = [f"x{index}" for index in range(20)]
    with melonserve(one_core=True) as ours, running(_PEER, one_core=True) as peer:
        table = {"columns": [*names, "y"], "data": np.column_stack([matrix, target]).tolist()}
        dataset = ours.post("/v1/datasets", json=table).json()["id"]
        request = {"dataset": dataset, "target": "y", "algorithm": "logistic"}
        ours.post("/v1/models/bench/train?wait=600", json=request).raise_for_status()
        for label, rows, connections, path, goal in _RACES:
            data = matrix[:rows].tolist()
            bodies = {"columns": names, "data": data}, {"data": data}
            answers = ours.post(_PATH, json=bodies[0]), peer.post(path, json=bodies[1])
            np.testing.assert_allclose(*(answer.json()["probabilities"] for answer in answers), atol=1e-5)
            rival = "FastAPI + scikit-learn, " + ("`async def`" if "async" in path else "as usually written")
            contenders = {
                name: partial(requests_per_second, answer.url, orjson.dumps(body), connections)
                for name, answer, body in zip((US, rival), answers, bodies, strict=True)
            }
            race(f"Prediction over HTTP, logistic, {label}", contenders, rounds, goal, "requests/s")
