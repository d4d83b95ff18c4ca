"""Small and large models, training, promotion and deletion together for a long time. See SOAK_MINUTES."""

import itertools
import os
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import orjson
import polars as pl

from benchmarks import data
from benchmarks.pressure import train_large_forest
from benchmarks.report import show_row
from benchmarks.servers import Running, melonserve

_MODEL = "/v1/models/soak"
# Holds only some of the large models, so that they are loaded and evicted all the time.
_CACHE_BYTES = 64 << 20
_LEVELS = 100_000
_KEPT_VERSIONS = 20
_MOST_GROWTH = 0.02


class _Traffic:
    """Each public method is one caller's step. The log and a shadow are on."""

    def __init__(self, server: Running) -> None:
        self._server, self.calls = server, Counter[str]()
        self._table = data.numbers(5000, 20)
        self._dataset = server.train("soak", data.to_csv(self._table), algorithm="logistic")
        server.patch(_MODEL, json={"logging": {"retention_days": 1 / 1440}}).raise_for_status()
        self._large_body = orjson.dumps({"rows": self._table.to_dicts() * 2})
        self._large_models = itertools.cycle(self._train_large_models())
        self._seeds = itertools.count()

    def _train_large_models(self) -> list[str]:
        for seed in range(2):
            random = np.random.default_rng(seed)
            levels = [f"level {row % _LEVELS}" for row in range(3 * _LEVELS)]
            table = pl.DataFrame(
                {"a": levels, "b": random.random(len(levels)), "y": random.integers(0, 2, len(levels))}
            )
            self._server.train(f"levels{seed}", data.to_csv(table), algorithm="logistic", evaluation={"method": "none"})
            train_large_forest(self._server, f"forest{seed}", 6000, seed)
        return ["levels0", "forest0", "levels1", "forest1"]

    def _predict(self, path: str, body: object) -> None:
        self._server.send_to(f"{path}/predict", body)
        self.calls["predictions"] += 1

    def one_row(self) -> None:
        self._predict(_MODEL, {"rows": self._table.head(1).to_dicts()})

    def many_rows(self) -> None:
        self._predict(_MODEL, {"rows": self._table.head(100).to_dicts()})

    def large_things(self) -> None:
        self._predict(f"/v1/models/{next(self._large_models)}", {"rows": [{"a": 0.5, "b": 0.5}]})
        self._predict(_MODEL, self._large_body)
        self.calls["large"] += 1

    def train_promote_and_delete(self) -> None:
        seed = next(self._seeds)
        algorithm = ("logistic", "cart", "c45")[seed % 3]
        request = {"dataset": self._dataset, "target": "y", "algorithm": algorithm, "seed": seed}
        new = self._server.send_to(f"{_MODEL}/train?wait=600", request).json()["version"]
        for move in ({"version": new - 1, "canary": {"version": new, "share": 0.5}}, {"version": new, "shadow": 1}):
            self._server.put(f"{_MODEL}/aliases/production", json=move).raise_for_status()
        if (old := new - _KEPT_VERSIONS) > 1:
            self._server.delete(f"{_MODEL}/versions/{old}").raise_for_status()
        self.calls["versions"] += 1


def soak(rounds: int) -> None:
    minutes, done = float(os.environ.get("SOAK_MINUTES", 30)), threading.Event()

    def repeat(step: Callable[[], None]) -> None:
        try:
            while not done.is_set():
                step()
        finally:
            done.set()

    with melonserve(model_cache_bytes=_CACHE_BYTES) as server, ThreadPoolExecutor(4) as pool:
        traffic = _Traffic(server)
        steps = traffic.one_row, traffic.many_rows, traffic.large_things, traffic.train_promote_and_delete
        loads = [pool.submit(repeat, step) for step in steps]
        memory, end = [], time.monotonic() + 60 * minutes
        while time.monotonic() < end and not done.wait(1):
            memory.append(server.resident_bytes(children=True) / 2**20)
        done.set()
        for load in loads:
            load.result()
    _report(minutes, traffic.calls, [float(np.median(fifth)) for fifth in np.array_split(memory, 5)])


def _report(minutes: float, calls: Counter[str], fifths: list[float]) -> None:
    work = (
        f"{minutes:g} minutes: {calls['predictions']:,} predictions, {calls['large']:,} calls of large models "
        f"and {calls['versions']:,} promoted versions"
    )
    memory = " → ".join(f"{fifth:.0f}" for fifth in fifths)
    spread = max(fifths[1:]) / min(fifths[1:]) - 1
    verdict = f"within {_MOST_GROWTH:.0%}" + ("" if spread <= _MOST_GROWTH else ", **missed**")
    show_row(work, f"no error; all processes, by fifths: {memory} MiB", "", f"{spread:.1%} after the first", verdict)
