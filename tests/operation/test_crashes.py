"""Kills at random moments, and a full disk. CRASHES in the environment sets the number of kills."""

import itertools
import json
import os
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx
import numpy as np
import pytest

from app.db.driver import sqlite3
from tests.support.data import ROW, mixed, numbered, to_csv
from tests.support.server import codes, eventually, expect, problem
from tests.support.storage import with_mount, without_pysqlite3

ROWS = 3000
HALF_WRITTEN = {
    "PRAGMA integrity_check": [("ok",)],
    "PRAGMA foreign_key_check": [],
    "SELECT id FROM datasets WHERE rows IS NOT (SELECT sum(rows) FROM dataset_parts WHERE dataset = id)": [],
    """SELECT id FROM datasets WHERE (SELECT count(*) FROM dataset_chunks WHERE dataset = id)
       != json_array_length(columns) * (SELECT count(*) FROM dataset_parts WHERE dataset = id)""": [],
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


@pytest.mark.parametrize("library", ["as installed", "Python's own"])
def test_on_a_full_disk_writes_are_refused_and_prediction_and_deletion_go_on(server, library):
    server.data_dir.mkdir()
    server.prefix = with_mount('mount -t tmpfs -o size=48m none "$0" && export TMPDIR="$0"', server.data_dir)
    server.prefix += without_pysqlite3(server.folder) if library == "Python's own" else []
    api = server.start().api
    dataset = api.train("full", mixed())["dataset"]
    api.train("full", dataset)
    expect(api.patch("/v1/models/full", json={"logging": {}}), 200)
    wide = np.random.default_rng(0).random((20_000, 10))
    large = to_csv(numbered(wide, wide[:, 0]))

    spare, leaked = api.upload(large, name="spare")["id"], api.with_key("admin")
    api.train("spare", dataset)
    expect(api.patch("/v1/models/spare", json={"logging": {}}), 200)
    for _ in range(20):
        api.predict("spare", [ROW] * 2000)
    eventually(lambda: api.metric("logged_predictions_total") == 20)

    filler = Path(f"/proc/{server.process.pid}/root{server.data_dir}/filler")

    def fill():
        with filler.open("ab", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(1 << 20))
        assert shutil.disk_usage(filler).free == 0

    def stored_bytes():
        return sum(file.stat().st_size for file in filler.parent.glob("melonserve.db*"))

    fill()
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

    before = stored_bytes()
    for path in (f"keys/{leaked.key['id']}", "models/full/versions/2", "models/spare?force=true", f"datasets/{spare}"):
        fill()
        expect(api.delete(f"/v1/{path}"), 204)
    problem(leaked.get("/v1/me"), 401)
    eventually(lambda: stored_bytes() < before - 4_000_000)
    fill()
    expect(api.patch("/v1/models/full", json={"logging": None}), 200)

    filler.unlink()
    before, uploaded = stored_bytes(), api.upload(large)["id"]
    assert stored_bytes() > before + wide.nbytes
    expect(api.delete(f"/v1/datasets/{uploaded}"), 204)
    eventually(lambda: stored_bytes() < before + 200_000)
    assert api.train("full", dataset)["version"] == 3
