"""How long the smallest requests take while something else goes on."""

import http.client
import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import NamedTuple

from benchmarks.report import show_row, shown
from benchmarks.servers import KEY, Running

_PAUSE_SECONDS = 0.02
_MOST_SECONDS = 0.25


class _Probe(NamedTuple):
    method: str
    path: str
    body: bytes | None = None


@contextmanager
def probing(server: Running, model: str) -> Iterator[dict[str, float]]:
    """Once the block has ended, holds the slowest answer to each probe, in seconds."""
    names = server.get(f"/v1/models/{model}/versions/production/schema").json()["required"]
    predict = f"/v1/models/{model}/predict"
    row = server.build_request("POST", predict, json={"rows": [dict.fromkeys(names, 0.5)]}).content
    probes = {
        "liveness": _Probe("GET", "/health/live"),
        "readiness": _Probe("GET", "/health/ready"),
        "a JSON row": _Probe("POST", predict, row),
        "a CSV row": _Probe("POST", predict, f"{','.join(names)}\n{','.join(['0.5'] * len(names))}\n".encode()),
    }
    # In a process of its own, so that the load's threads here do not delay it.
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    prober = context.Process(target=_probe_all, args=(server.base_url.port, probes, theirs), daemon=True)
    prober.start()
    theirs.close()
    ours.recv()
    slowest: dict[str, float] = {}
    try:
        yield slowest
    finally:
        ours.send("stop")
        slowest |= ours.recv()
        prober.join()


def show_probes(work: str, slowest: dict[str, float], remark: str = "") -> None:
    figures = ", ".join(f"{name} {shown(seconds)}" for name, seconds in slowest.items())
    verdict = f"at most {shown(_MOST_SECONDS)}" + ("" if max(slowest.values()) <= _MOST_SECONDS else ", **missed**")
    show_row(work, figures, remark, "", verdict)


def _probe_all(port: int, probes: dict[str, _Probe], parent: Connection) -> None:
    connections = {name: http.client.HTTPConnection("127.0.0.1", port) for name in probes}

    def seconds_of(name: str) -> float:
        started = time.perf_counter()
        connections[name].request(*probes[name], headers={"Authorization": f"Bearer {KEY}"})
        response = connections[name].getresponse()
        answer = response.read()
        assert response.status == 200, answer
        return time.perf_counter() - started

    def slowest_of(name: str) -> float:
        slowest = seconds_of(name)
        while not parent.poll(_PAUSE_SECONDS):
            slowest = max(slowest, seconds_of(name))
        return slowest

    # The first request of each kind loads what it needs.
    for name in probes:
        seconds_of(name)
    parent.send("ready")
    with ThreadPoolExecutor(len(probes)) as pool:
        parent.send(dict(zip(probes, pool.map(slowest_of, probes), strict=True)))
