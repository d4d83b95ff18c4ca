"""A file from request to durable data set, beside DuckDB's CREATE TABLE AS into a file. SIZES_MB are the CSV sizes."""

import os
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl

from benchmarks.data import to_csv
from benchmarks.report import US, race, show_row, shown, timed
from benchmarks.servers import KEY, Running, melonserve

Rows = Callable[[np.random.Generator], pl.DataFrame]

_ROWS_AT_ONCE = 50_000
_MOST_ADDED_MIB = 500
_names = count()


def clean(random: np.random.Generator, rows: int = _ROWS_AT_ONCE) -> pl.DataFrame:
    """Twelve decimal numbers, four whole ones and four categories."""
    columns = {f"x{index}": random.normal(size=rows).round(6) for index in range(12)}
    columns |= {f"n{index}": random.integers(0, 10 ** (index + 1), rows) for index in range(4)}
    columns |= {f"c{index}": random.choice(["north", "south", "east", "west"], rows) for index in range(4)}
    return pl.DataFrame(columns)


def unrounded(random: np.random.Generator) -> pl.DataFrame:
    """Twenty floats with all their digits, as pandas writes them."""
    return pl.DataFrame(random.normal(size=(_ROWS_AT_ONCE, 20)))


def mixed(random: np.random.Generator) -> pl.DataFrame:
    """Ids, times, dates, prices with gaps, flags, and categories of 10 to 10,000 levels."""
    rows = _ROWS_AT_ONCE
    seconds = pl.Series(random.integers(1_500_000_000, 1_700_000_000, rows))
    columns = {
        "id": "C" + pl.Series(random.integers(0, 10**12, rows)).cast(pl.String),
        "at": pl.from_epoch(seconds).dt.to_string("%Y-%m-%d %H:%M:%S"),
        "day": pl.from_epoch(seconds).dt.date(),
        "flag": random.random(rows) < 0.3,
    }
    for index in range(4):
        prices = np.where(random.random(rows) < 0.1, np.nan, random.lognormal(4, 1, rows).round(2))
        columns[f"price{index}"] = pl.Series(prices, nan_to_null=True)
        columns[f"kind{index}"] = "kind " + pl.Series(random.integers(0, 10 ** (index + 1), rows)).cast(pl.String)
    return pl.DataFrame(columns)


def quoted(random: np.random.Generator) -> pl.DataFrame:
    """Free text with commas, quotes and line ends, beside three numbers."""
    words = np.array([*(f"word{number}" for number in range(5000)), *['"so",', "and,", "end.\n", "café"] * 50])
    notes = [" ".join(row) for row in random.choice(words, (_ROWS_AT_ONCE, 12)).tolist()]
    return clean(random).select("x0", "x1", "n3", note=pl.Series(notes))


def wide(random: np.random.Generator) -> pl.DataFrame:
    return pl.DataFrame(random.normal(size=(200, 5000)).round(6))


def write_csv(path: Path, rows: Rows, megabytes: int) -> Path:
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            rows(random).write_csv(file, include_header=not file.tell())
            file.flush()
    return path


def send(client: Running, path: Path) -> None:
    """As curl does, at little cost to the cores that the server needs. A new name makes it a new data set."""
    head = f"POST /v1/datasets?name={next(_names)} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {KEY}\r\n"
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection, path.open("rb") as file:
        connection.sendall(f"{head}Connection: close\r\nContent-Length: {path.stat().st_size}\r\n\r\n".encode())
        connection.sendfile(file)
        answer = connection.makefile("rb").read()
    assert answer.startswith(b"HTTP/1.1 201"), answer[:1000]


def _into_duckdb(path: Path) -> None:
    # DuckDB reads workbooks only with an extension that it must download.
    sheet = pd.read_excel(path, engine="calamine") if path.suffix == ".xlsx" else None
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(Path(folder, "peer.db")) as peer:
        peer.execute("SET enable_progress_bar = false")
        peer.execute(f"CREATE TABLE t AS FROM {repr(str(path)) if sheet is None else 'sheet'}")


def _watch(client: Running, path: Path) -> tuple[float, float]:
    """The most memory that an upload adds to the worker and its children, and the slowest prediction meanwhile."""
    work, sizes, waits = threading.Thread(target=send, args=(client, path)), [0], [0.0]
    predict = timed(lambda: client.post("/v1/models/warm/predict", json={"rows": [{"x": 1}]}).raise_for_status())
    idle = client.worker_bytes()
    work.start()
    while work.is_alive():
        waits.append(predict())
        sizes.append(client.worker_bytes() - idle)
        time.sleep(0.005)
    return max(sizes) / 2**20, max(waits)


def _measure(work: str, path: Path, rounds: int) -> None:
    with melonserve() as client:
        client.train("warm", to_csv(pl.DataFrame({"x": [0.5, 1.5] * 5, "y": [0, 1] * 5})))
        # On a new server, whose memory no earlier upload has raised.
        added, wait = _watch(client, path)
        peer = "pandas, then DuckDB" if path.suffix == ".xlsx" else "DuckDB"
        contenders = {US: timed(lambda: send(client, path)), peer: timed(lambda: _into_duckdb(path))}
        race(f"{work}, {path.stat().st_size / 1e6:,.0f} MB", contenders, rounds, 1)
    verdict = f"at most {_MOST_ADDED_MIB} MiB" + ("" if added <= _MOST_ADDED_MIB else ", **missed**")
    show_row(
        "Its added memory; the slowest prediction meanwhile", f"{shown(added, 'MiB')}; {shown(wait)}", "", "", verdict
    )


def upload(rounds: int) -> None:
    for megabytes in map(int, os.environ.get("SIZES_MB", "100,1000").split(",")):
        with tempfile.TemporaryDirectory() as folder:
            _measure("Upload of a clean CSV", write_csv(Path(folder, "table.csv"), clean, megabytes), rounds)


def upload_shapes(rounds: int) -> None:
    shapes = {"17 digits": unrounded, "mixed columns": mixed, "quoted text": quoted, "5,000 columns": wide}
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in shapes.items():
            _measure(f"CSV of {name}", write_csv(Path(folder, "table.csv"), rows, 100), rounds)
        clean(np.random.default_rng(0), 750_000).write_parquet(parquet := Path(folder, "table.parquet"))
        _measure("Parquet of 750,000 × 20", parquet, rounds)
        clean(np.random.default_rng(0), 50_000).write_excel(workbook := Path(folder, "table.xlsx"))
        _measure("xlsx of 50,000 × 20", workbook, rounds)
