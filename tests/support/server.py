"""A real server process, and a client of it."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.data import to_csv

KEY = "key-for-tests"
# No proxy, and no time spent on loading certificates.
_PLAIN = {"trust_env": False, "verify": False}
COMMAND = str(Path(sys.executable).with_name("melonserve"))


def eventually(check, seconds=90):
    """The first true value of `check`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


def require(program):
    """Skips where the program is absent, but never in CI."""
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


def clean_environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("MELONSERVE_")}
    return inherited | {
        f"MELONSERVE_{name.upper()}": str(value) for name, value in settings.items() if value is not None
    }


def run_command(*arguments, cwd=None, **settings):
    command = [COMMAND, *map(str, arguments)]
    return subprocess.run(command, env=clean_environment(**settings), cwd=cwd, capture_output=True, text=True)


def expect(response, status):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def problem(response, status, code=None):
    document = expect(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert document["status"] == status
    assert document["title"]
    assert document["detail"]
    assert document["code"] == (code or document["code"])
    return document


def codes(answer):
    return [warning["code"] for warning in answer["warnings"]]


class Api(httpx.Client):
    def upload(self, data, **options):
        content = to_csv(data) if isinstance(data, dict) else data
        return expect(self.post("/v1/datasets", content=content, params=options), 201)

    def submit(self, model, data, wait=120, headers=None, **request):
        dataset = data if isinstance(data, str) else self.upload(data)["id"]
        body = {"dataset": dataset, "target": "y", "algorithm": "logistic", **request}
        return self.post(f"/v1/models/{model}/train", params={"wait": wait}, json=body, headers=headers)

    def train(self, model, data, **request):
        """The version that the training made."""
        job = expect(self.submit(model, data, **request), 201)
        return self.fetch(f"/v1/models/{model}/versions/{job['version']}")

    def predict(self, model, rows, **options):
        return expect(self.post(f"/v1/models/{model}/predict", json={"rows": rows}, params=options), 200)

    def with_key(self, scope, name="tester", **limits):
        """A client with a new key."""
        made = expect(self.post("/v1/keys", json={"name": name, "scope": scope, **limits}), 201)
        client = Api(base_url=self.base_url, headers={"Authorization": f"Bearer {made['key']}"}, timeout=150, **_PLAIN)
        client.key = made
        return client

    def move(self, model, version, alias="production", **move):
        return self.put(f"/v1/models/{model}/aliases/{alias}", json={"version": version, **move})

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(s.value for s in samples if s.name == f"melonserve_{name}" and labels.items() <= s.labels.items())

    def fetch(self, path, **options):
        return expect(self.get(path, params=options), 200)


class Server:
    """In a session of its own, so that its low-priority jobs need not yield to the other tests."""

    def __init__(self, folder, command=COMMAND, data_dir=None):
        self.folder, self.command = folder, command
        self.data_dir = data_dir or folder / "data"
        self.log = folder / "server.log"
        self.log.touch()
        self.process = self.api = None
        self.prefix = []

    def launch(self, *options, admin_key=KEY, **settings):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        command = [
            *self.prefix,
            self.command,
            "serve",
            "--port",
            str(self.port),
            "--data-dir",
            str(self.data_dir),
            *options,
        ]
        environment = clean_environment(admin_key=admin_key, **settings)
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, env=environment, cwd=self.folder, start_new_session=True
            )
        self.url = f"http://127.0.0.1:{self.port}"
        self.api = Api(base_url=self.url, headers={"Authorization": f"Bearer {admin_key}"}, timeout=150, **_PLAIN)
        return self

    def start_worker(self, **settings):
        environment, before = clean_environment(data_dir=self.data_dir, **settings), len(self.events("worker_ready"))
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [self.command, "worker"], stdout=log, stderr=log, env=environment, start_new_session=True
            )
        eventually(lambda: self.process.poll() is not None or len(self.events("worker_ready")) > before)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def start(self, *options, **settings):
        self.launch(*options, **settings)
        eventually(self.is_ready)
        return self

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.api.get("/health/ready").status_code == 200
        except httpx.TransportError:
            return False

    def events(self, name):
        lines = (
            json.loads(line)
            for line in self.log.read_text().splitlines()
            if name in line and line.startswith("{") and line.endswith("}")
        )
        return [line for line in lines if line["event"] == name]

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process and self.process.poll() is None:
            self.stop()
        if self.api:
            self.api.close()
