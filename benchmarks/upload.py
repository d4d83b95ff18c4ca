"""A large CSV from request to stored data set, beside `pandas.read_csv` alone. The file sizes are in SIZES_MB."""

import os
import re
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.data import to_csv
from benchmarks.report import show_cost, show_row, shown, timed
from benchmarks.servers import Running, melonserve


def write_table(path: Path, megabytes: int) -> None:
    """Twelve decimal numbers, four whole ones and four categories."""
    random, rows = np.random.default_rng(0), 50_000
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            columns = {f"x{index}": random.normal(size=rows).round(6) for index in range(12)}
            columns |= {f"n{index}": random.integers(0, 10 ** (index + 1), rows) for index in range(4)}
            columns |= {f"c{index}": random.choice(["north", "south", "east", "west"], rows) for index in range(4)}
            pl.DataFrame(columns).write_csv(file, include_header=not file.tell())
            file.flush()


def _memory(client: Running, field: str) -> float:
    status = Path(f"/proc/{client.process.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024


def _send(client: Running, path: Path, name: str) -> None:
    with path.open("rb") as file:
        pieces = iter(lambda: file.read(1 << 20), b"")
        client.post("/v1/datasets", params={"name": name}, content=pieces).raise_for_status()


def _longest_prediction_during(client: Running, work: threading.Thread) -> float:
    work.start()
    waits = [0.0]
    while work.is_alive():
        waits.append(
            timed(lambda: client.post("/v1/models/warm/predict", json={"rows": [{"x": 1}]}).raise_for_status())()
        )
        time.sleep(0.01)
    return max(waits)


def upload(rounds: int) -> None:
    for megabytes in map(int, os.environ.get("SIZES_MB", "100,1000").split(",")):
        with tempfile.TemporaryDirectory() as folder, melonserve() as client:
            _measure(client, Path(folder, "table.csv"), megabytes, rounds if megabytes < 500 else 1)


def _measure(client: Running, path: Path, megabytes: int, rounds: int) -> None:
    write_table(path, megabytes)
    client.train("warm", to_csv(pl.DataFrame({"x": [0.5, 1.5] * 5, "y": [0, 1] * 5})))
    idle, ours, theirs, peak = _memory(client, "VmRSS"), [], [], 0.0
    for turn in range(rounds):
        ours.append(timed(partial(_send, client, path, str(turn)))())
        theirs.append(timed(lambda: pd.read_csv(path))())
        peak = peak or _memory(client, "VmHWM") - idle
    wait = _longest_prediction_during(client, threading.Thread(target=_send, args=(client, path, "beside")))
    work = f"Upload of a {megabytes:,} MB CSV"
    show_cost(work, ours, "`pandas.read_csv`", theirs, 2.5)
    show_cost(f"{work}: added memory", [peak / 1e6], "the file", [path.stat().st_size / 1e6], 4, "MB")
    show_row(f"{work}: the slowest prediction meanwhile", shown(wait))
