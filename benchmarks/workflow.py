"""Whole jobs over HTTP on a warm server, with no peer: from the upload to the first prediction."""

import io
import statistics
from functools import partial
from importlib.resources import files

import httpx
import numpy as np
import polars as pl

from benchmarks.report import timed
from benchmarks.servers import melonserve


def to_csv(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_csv(buffer)
    return buffer.getvalue()


def upload_to_prediction(client: httpx.Client, name: str, file: bytes, **request: object) -> None:
    dataset = client.post("/v1/datasets", params={"name": name}, content=file).raise_for_status().json()["id"]
    client.post(f"/v1/models/{name}/train?wait=800", json={"dataset": dataset, **request}).raise_for_status()
    row = client.get(f"/v1/datasets/{dataset}/rows?limit=1").json()
    client.post(f"/v1/models/{name}/predict", json=row).raise_for_status()


def many_levels(rows: int = 1_000_000, levels: int = 50_000) -> bytes:
    random = np.random.default_rng(0)
    shop, numbers = random.integers(0, levels, rows), random.normal(size=(5, rows)).round(4)
    target = random.normal(size=levels)[shop] + numbers.sum(axis=0) + random.logistic(size=rows) > 0
    frame = pl.DataFrame({"shop": shop, **{f"x{index}": column for index, column in enumerate(numbers)}, "y": target})
    return to_csv(frame.with_columns(shop=pl.format("s{}", "shop")))


def workflow(rounds: int) -> None:
    melons = (files("app") / "demo/data/watermelon_3.0.csv").read_bytes()
    jobs = {
        "Watermelon 3.0, every default": (melons, {"target": "好瓜"}),
        "1,000,000 rows with 50,000 levels, `logistic`": (many_levels(), {"target": "y", "algorithm": "logistic"}),
    }
    with melonserve() as client:
        upload_to_prediction(client, "warm", melons, target="好瓜")
        for index, (label, (file, request)) in enumerate(jobs.items()):
            seconds = [
                timed(partial(upload_to_prediction, client, f"m{index}-{turn}", file, **request))()
                for turn in range(rounds)
            ]
            print(f"| Upload to first prediction: {label} | {statistics.median(seconds):.3g} s | | | |", flush=True)
