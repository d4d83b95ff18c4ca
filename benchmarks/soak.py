"""Prediction, training and promotion together for a long time, with the log and a shadow on. See SOAK_MINUTES."""

import itertools
import os
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks import data
from benchmarks.report import show_row
from benchmarks.servers import melonserve

_MODEL = "/v1/models/soak"
# Small, so that it fills within the first minute.
_CACHE_BYTES = 4 << 20


def soak(rounds: int) -> None:
    minutes = float(os.environ.get("SOAK_MINUTES", 10))
    table = data.numbers(5000, 20)
    done, calls, seeds = threading.Event(), Counter[str](), itertools.count()
    with melonserve(model_cache_bytes=_CACHE_BYTES) as client:
        dataset = client.train("soak", data.to_csv(table), algorithm="logistic")
        client.patch(_MODEL, json={"logging": {"retention_days": 1 / 1440}}).raise_for_status()

        def predict(rows: int) -> None:
            client.post(f"{_MODEL}/predict", json={"rows": table.head(rows).to_dicts()}).raise_for_status()
            calls["predictions"] += 1

        def train_and_promote() -> None:
            algorithm = ("logistic", "cart", "c45")[(seed := next(seeds)) % 3]
            request = {"dataset": dataset, "target": "y", "algorithm": algorithm, "seed": seed}
            new = client.post(f"{_MODEL}/train?wait=600", json=request).raise_for_status().json()["version"]
            for move in ({"version": new - 1, "canary": {"version": new, "share": 0.5}}, {"version": new, "shadow": 1}):
                client.put(f"{_MODEL}/aliases/production", json=move).raise_for_status()
            calls["versions"] += 1

        def repeat(step: Callable[[], None]) -> None:
            try:
                while not done.is_set():
                    step()
            finally:
                done.set()

        memory, end = [], time.monotonic() + 60 * minutes
        with ThreadPoolExecutor() as pool:
            loads = [
                pool.submit(repeat, step) for step in (lambda: predict(1), lambda: predict(100), train_and_promote)
            ]
            while time.monotonic() < end and not done.wait(1):
                memory.append(client.resident_bytes(children=True) / 2**20)
            done.set()
        for load in loads:
            load.result()
    fifths = " → ".join(f"{np.median(part):.0f}" for part in np.array_split(memory, 5))
    work = f"{minutes:g} minutes: {calls['predictions']:,} predictions and {calls['versions']:,} promoted versions"
    show_row(work, f"no error; all processes, by fifths: {fifths} MiB")
