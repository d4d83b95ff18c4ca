"""Small requests, and a web worker's memory, while callers send and ask for as much as they may."""

import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import numpy as np
import orjson
import polars as pl

from benchmarks import data
from benchmarks.probing import probing, show_probes
from benchmarks.report import shown
from benchmarks.servers import KEY, Running, melonserve

_MIB = 1 << 20
_LARGEST_BODY = 63 * _MIB
_NO_EVALUATION = {"method": "none"}


def pressure(rounds: int) -> None:
    table = data.numbers(5000, 20)
    with melonserve() as server:
        server.train("small", data.to_csv(table), algorithm="logistic")
        _train_many_classes(server)
        train_large_forest(server, "large")
        for work, load in _loads(server, table.drop("y")).items():
            with probing(server, "small") as slowest, _peak_memory(server) as peaks:
                started = time.perf_counter()
                outcome = load()
                seconds = time.perf_counter() - started
            show_probes(
                work, slowest, f"{outcome} in {shown(seconds)}; the worker's peak: {max(peaks) / _MIB:,.0f} MiB"
            )


def train_large_forest(server: Running, name: str, rows: int = 60_000, seed: int = 0) -> None:
    """Labels that are noise make for the most nodes."""
    random = np.random.default_rng(seed)
    noise = pl.DataFrame({"a": random.random(rows), "b": random.random(rows), "y": random.integers(0, 2, rows)})
    server.train(name, data.to_csv(noise), algorithm="forest", evaluation=_NO_EVALUATION)


def _train_many_classes(server: Running) -> None:
    random = np.random.default_rng(0)
    table = pl.DataFrame({"x": random.random(5000), "y": [f"class {row % 1000}" for row in range(5000)]})
    server.train("wide", data.to_csv(table), algorithm="logistic", task="classification", evaluation=_NO_EVALUATION)


def _loads(server: Running, rows: pl.DataFrame) -> dict[str, Callable[[], str]]:
    def repeated(start: bytes, block: bytes, end: bytes = b"") -> bytes:
        return start + block * (_LARGEST_BODY // len(block)) + end

    named = repeated(b'{"rows":[', orjson.dumps(rows.to_dicts())[1:-1] + b",", orjson.dumps(rows.row(0, named=True)))
    named += b"]}"
    header, _, lines = data.to_csv(rows).partition(b"\n")
    text = repeated(header + b"\n", lines)
    for_wide = orjson.dumps({"columns": ["x"], "data": [[1]] * 50_000})
    gaps = orjson.dumps({"columns": ["a", "b"], "data": [[None, None]] * 100})
    send = partial(_send_together, server)
    return {
        "Six JSON bodies of 63 MiB": partial(send, "small", named, 6),
        "Six CSV bodies of 63 MiB": partial(send, "small", text, 6),
        "Three 200 kB requests to a model of 1,000 classes": partial(send, "wide", for_wide, 3),
        "The same, answered as Arrow": partial(send, "wide", for_wide, 3, "application/vnd.apache.arrow.stream"),
        "Loading a large forest, for rows that go down every branch": partial(send, "large", gaps, 3),
        "20 stalled bodies, 20 unread answers and 500 silent connections": partial(_stall, server, named, for_wide),
    }


def _send_together(server: Running, model: str, body: bytes, callers: int, accept: str = "*/*") -> str:
    def send(_: int) -> int:
        with server.stream("POST", f"/v1/models/{model}/predict", content=body, headers={"Accept": accept}) as response:
            for _part in response.iter_raw():
                pass
        return response.status_code

    with ThreadPoolExecutor(callers) as pool:
        statuses = Counter(pool.map(send, range(callers)))
    return ", ".join(f"{count} × {status}" for status, count in statuses.items())


def _stall(server: Running, large: bytes, for_wide: bytes) -> str:
    """Lasts until the server has let all of them go."""

    def head(model: str, body: bytes) -> bytes:
        lines = f"Host: a\r\nAuthorization: Bearer {KEY}\r\nContent-Length: {len(body)}\r\nConnection: close"
        return f"POST /v1/models/{model}/predict HTTP/1.1\r\n{lines}\r\n\r\n".encode()

    def send(connection: socket.socket, message: bytes) -> None:
        with suppress(OSError):
            connection.sendall(message)

    messages = [head("small", large) + large[:-1]] * 20 + [head("wide", for_wide) + for_wide] * 20 + [b""] * 500
    address = server.base_url.host, server.base_url.port
    with ExitStack() as stack:
        connections = [stack.enter_context(socket.create_connection(address, 120)) for _ in messages]
        with ThreadPoolExecutor(40) as pool:
            list(pool.map(send, connections, messages))
        ports = {connection.getsockname()[1] for connection in connections}
        while ports & server.callers_ports():
            time.sleep(0.5)
    return "all let go"


@contextmanager
def _peak_memory(server: Running) -> Iterator[list[int]]:
    samples, done = [server.worker_bytes()], threading.Event()

    def sample() -> None:
        while not done.wait(0.05):
            samples.append(server.worker_bytes())

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        done.set()
        sampler.join()
