"""Starting servers on loopback for a benchmark, and putting load on them."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

KEY = "benchmark"
_LOAD_SECONDS = 4
# By port.
SERVER_PIDS: dict[int, int] = {}
_SCRIPT = """
wrk.method = "POST"
wrk.body = io.open(os.getenv("BODY")):read("*a")
wrk.headers["Content-Type"] = "application/json"
wrk.headers["Authorization"] = "Bearer {key}"
"""


@contextmanager
def running(command: list[str], one_core: bool, **settings: object) -> Iterator[httpx.Client]:
    """The command is given `--port`. On one core, it leaves the last to the load generator."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))] if one_core else []
    environment = os.environ | {"MELONSERVE_ADMIN_KEY": KEY, "MELONSERVE_LOG_LEVEL": "warning"}
    environment |= {f"MELONSERVE_{name.upper()}": str(value) for name, value in settings.items()}
    headers = {"Authorization": f"Bearer {KEY}"}
    with (
        subprocess.Popen([*pinned, *command, "--port", str(port)], env=environment) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=900, trust_env=False) as client,
    ):
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    client.get("/openapi.json")
                    break
                time.sleep(0.05)
            SERVER_PIDS[port] = process.pid
            yield client
        finally:
            process.terminate()


@contextmanager
def melonserve(one_core: bool = False, **settings: object) -> Iterator[httpx.Client]:
    """With its defaults: the key check and validation are on."""
    with tempfile.TemporaryDirectory() as folder:
        command = [str(Path(sys.executable).with_name("melonserve")), "serve", "--data-dir", folder]
        with running(command, one_core, **settings) as client:
            yield client


def resident_bytes(client: httpx.Client, children: bool = True) -> int:
    server = psutil.Process(SERVER_PIDS[client.base_url.port or 0])
    return sum(process.memory_info().rss for process in (server, *(server.children(True) if children else ())))


def requests_per_second(url: httpx.URL, body: bytes, connections: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        script, body_file = Path(folder, "post.lua"), Path(folder, "body")
        script.write_text(_SCRIPT.format(key=KEY))
        body_file.write_bytes(body)
        load = ["wrk", "-t1", f"-c{connections}", f"-d{_LOAD_SECONDS}s", "-s", str(script), str(url)]
        command = ["taskset", "-c", str(max(os.sched_getaffinity(0))), *load]
        output = subprocess.check_output(command, env=os.environ | {"BODY": str(body_file)}, text=True)
    assert "Non-2xx" not in output, output
    return float(re.findall(r"Requests/sec:\s*([\d.]+)", output)[0])
