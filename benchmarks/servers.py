"""Starting servers on loopback for a benchmark, and putting load on them."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import orjson
import psutil

KEY = "benchmark"
COMMAND = Path(sys.executable).with_name("melonserve")
_LOAD_SECONDS = 3
_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open(os.getenv("BODY"), "rb"):read("*a")
done = function(summary, latency) print("p99: " .. latency:percentile(99)) end
"""


class Running(httpx.Client):
    process: subprocess.Popen[bytes]
    started: float

    def resident_bytes(self, children: bool = False) -> int:
        server = psutil.Process(self.process.pid)
        return _resident([server, *(server.children(True) if children else ())])

    def worker_bytes(self) -> int:
        """The web worker with the children that parse for it, and without the job process."""
        server = psutil.Process(self.process.pid)
        return _resident([server, *server.children()], leaving_out="app.worker")

    def callers_ports(self) -> set[int]:
        """Of the connections that the server has open."""
        return {found.raddr.port for found in psutil.Process(self.process.pid).net_connections() if found.raddr}

    def send_to(self, path: str, body: object, **headers: str) -> httpx.Response:
        content = body if isinstance(body, bytes) else orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
        named = {"content-type": "application/json"} | {
            name.replace("_", "-"): value for name, value in headers.items()
        }
        response = self.post(path, content=content, headers=named)
        assert response.is_success, response.text[:500]
        return response

    def train(self, model: str, file: bytes, **request: Any) -> str:
        """Returns the data set's id."""
        dataset: str = self.send_to(f"/v1/datasets?name={model}", file).json()["id"]
        self.send_to(f"/v1/models/{model}/train?wait=800", {"dataset": dataset, "target": "y", **request})
        return dataset


def _resident(processes: list[psutil.Process], leaving_out: str | None = None) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += 0 if leaving_out in process.cmdline() else process.memory_info().rss
    return total


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def environment(**settings: object) -> dict[str, str]:
    given = {"admin_key": KEY, "log_level": "error", **settings}
    return (
        os.environ | {"DO_NOT_TRACK": "1"} | {f"MELONSERVE_{name.upper()}": str(value) for name, value in given.items()}
    )


@contextmanager
def running(
    command: Sequence[object],
    port: int,
    ready: str,
    one_core: bool,
    env: Mapping[str, str] | None = None,
    quiet: bool = False,
) -> Iterator[Running]:
    """On one core, it leaves the last to the load generator."""
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))] if one_core else []
    output = subprocess.DEVNULL if quiet else None
    headers = {"Authorization": f"Bearer {KEY}"}
    with Running(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=900, trust_env=False) as server:
        server.started = time.perf_counter()
        with subprocess.Popen(
            map(str, [*pinned, *command]), env=env or environment(), stdout=output, stderr=output
        ) as server.process:
            try:
                while True:
                    assert server.process.poll() is None, f"{command[0]} ended"
                    with suppress(httpx.TransportError):
                        if server.get(ready).is_success:
                            break
                    time.sleep(0.02)
                yield server
            finally:
                server.process.terminate()


@contextmanager
def melonserve(one_core: bool = False, **settings: object) -> Iterator[Running]:
    """With its defaults: the key check, validation and metrics are on."""
    with tempfile.TemporaryDirectory() as folder:
        port = free_port()
        env = environment(**{"data_dir": folder, "port": port, **settings})
        with running([COMMAND, "serve"], port, "/health/ready", one_core, env) as server:
            yield server


class Load(NamedTuple):
    requests_per_second: float
    p99_seconds: float


def load(request: httpx.Request, connections: int, seconds: int = _LOAD_SECONDS) -> Load:
    """Repeats a request with wrk."""
    with tempfile.TemporaryDirectory() as folder:
        script, body_file = Path(folder, "post.lua"), Path(folder, "body")
        script.write_text(_SCRIPT)
        body_file.write_bytes(request.content)
        skipped = ("host", "content-length", "connection", "accept-encoding", "user-agent")
        headers = [f"-H{name}: {value}" for name, value in request.headers.items() if name not in skipped]
        wrk = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", "-s", str(script), *headers]
        command = ["taskset", "-c", str(max(os.sched_getaffinity(0))), *wrk, str(request.url)]
        output = subprocess.check_output(command, env=os.environ | {"BODY": str(body_file)}, text=True)
    assert "Non-2xx" not in output, output
    rate, p99 = (float(re.findall(rf"{label}:\s*([\d.]+)", output)[0]) for label in ("Requests/sec", "p99"))
    return Load(rate, p99 / 1e6)
