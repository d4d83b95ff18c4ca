"""Kills at random moments, and a full disk. CRASHES in the environment sets the number of kills."""

import itertools
import json
import os
import random
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx
import numpy as np
import pytest

from tests.support.data import ROW, mixed, numbered, to_csv
from tests.support.server import codes, eventually, expect, problem

ROWS = 3000
HALF_WRITTEN = {
    "PRAGMA integrity_check": [("ok",)],
    "PRAGMA foreign_key_check": [],
    "SELECT id FROM datasets WHERE rows IS NOT (SELECT sum(rows) FROM dataset_parts WHERE dataset = id)": [],
    "SELECT id FROM jobs WHERE (status = 'succeeded') != (SELECT count(*) FROM versions WHERE job = id)": [],
    "SELECT name FROM models WHERE last_version != (SELECT count(*) FROM versions WHERE model = name)": [],
    """SELECT name FROM aliases a WHERE version IS NOT
       (SELECT version FROM alias_moves WHERE model = a.model AND alias = a.name ORDER BY sequence DESC)""": [],
}


def until_cut_off(step):
    with suppress(httpx.TransportError):
        while True:
            step()
            time.sleep(0.01)


def test_a_kill_loses_nothing_that_was_acknowledged(server):
    chance, numbers, table = random.Random(0), itertools.count(), to_csv(mixed(ROWS - 1))
    datasets, jobs, moves = [], [], [(1, 1)]
    small = server.start().api.train("kept", mixed())["dataset"]
    server.api.train("kept", small)

    def upload():
        datasets.append(server.api.upload(table + b"%d,1,red,S,yes\n" % next(numbers))["id"])

    def train():
        jobs.append(expect(server.api.submit("kept", small, wait=0), 202)["id"])
        server.api.fetch(f"/v1/jobs/{jobs[-1]}", wait=60)

    def promote():
        # The share makes each move unlike any other.
        share = next(numbers) / 1e9
        moves.append((expect(server.api.move("kept", 1, canary={"version": 2, "share": share}), 200)["version"], share))

    for kills in range(int(os.environ.get("CRASHES", 10))):
        eventually(lambda: len(server.events("kernels_ready")) > kills)  # noqa: B023
        started = len(server.events("job_started"))
        with ThreadPoolExecutor(3) as pool:
            loads = [pool.submit(until_cut_off, step) for step in (upload, train, promote)]
            eventually(lambda: len(server.events("job_started")) > started)  # noqa: B023
            time.sleep(chance.random() / 2)
            if chance.random() < 0.5:
                os.kill(server.events("job_started")[-1]["job_pid"], 9)
            server.kill()
        assert [load.result() for load in loads] == [None] * 3
        with closing(sqlite3.connect(server.data_dir / "melonserve.db", timeout=60)) as database:
            assert {check: database.execute(check).fetchall() for check in HALF_WRITTEN} == HALF_WRITTEN
            assert set(datasets) <= {
                found for (found,) in database.execute(f"SELECT id FROM datasets WHERE rows = {ROWS}")
            }
            assert set(jobs) <= {found for (found,) in database.execute("SELECT id FROM jobs")}
            assert set(moves[1:]) <= set(database.execute("SELECT version, canary_share FROM alias_moves"))
            assert all(json.loads(text)["fitted"] for (text,) in database.execute("SELECT model_json FROM versions"))
        api = server.start().api
        api.predict("kept", [ROW], version="latest")
        # So that many kills do not fill the disk.
        while len(datasets) > 50:
            expect(api.delete(f"/v1/datasets/{datasets.pop(0)}"), 204)
    for job in (api.fetch(f"/v1/jobs/{job}", wait=120) for job in jobs):
        # One that three kills have met is given up, and says so.
        assert job["status"] == "succeeded" or job["error"]["code"] == "job_crashed"


def test_on_a_full_disk_writes_are_refused_and_prediction_goes_on(server):
    server.data_dir.mkdir()
    mount = 'mount -t tmpfs -o size=24m none "$0" && TMPDIR="$0" exec "$@"'
    server.prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, str(server.data_dir)]
    if subprocess.run(["sh", "-c", '"$@" true', "-", *server.prefix], capture_output=True).returncode:
        pytest.skip("a small file system needs Linux's user namespaces")
    api = server.start().api
    dataset = api.train("full", mixed())["dataset"]
    api.train("full", dataset)
    expect(api.patch("/v1/models/full", json={"logging": {}}), 200)
    wide = np.random.default_rng(0).random((20_000, 10))
    large = to_csv(numbered(wide, wide[:, 0]))

    filler = Path(f"/proc/{server.process.pid}/root{server.data_dir}/filler")
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(24 << 20))
    for response in (
        api.post("/v1/datasets", content=large),
        api.post("/v1/datasets", content=b"a\n1\n"),
        api.submit("full", dataset),
        api.move("full", 2),
    ):
        problem(response, 507, "disk_full")
    assert [api.predict("full", [ROW], **ref)["version"] for ref in ({}, {"version": 2})] == [1, 2]
    assert codes(api.fetch("/health/ready")) == ["disk_full"]
    eventually(lambda: api.metric("dropped_predictions_total", reason="write_failed") == 2)

    filler.unlink()
    stored = filler.with_name("melonserve.db")
    before, uploaded = stored.stat().st_size, api.upload(large)["id"]
    assert stored.stat().st_size > before + 2_000_000
    expect(api.delete(f"/v1/datasets/{uploaded}"), 204)
    assert stored.stat().st_size < before + 200_000
    assert api.train("full", dataset)["version"] == 3
