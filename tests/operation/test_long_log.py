"""A log too long for one transaction. benchmarks/large_log.py times the same work."""

import fcntl
import subprocess
import sys

from tests.support.data import ROW, mixed
from tests.support.server import clean_environment, eventually, expect, problem
from tests.support.storage import install, lengthen_log, query, without_pysqlite3

KILLED_WHILE_DELETING = """
import os, sqlalchemy
from app.db import steps
from app.db.migrations import migrate
from app.db.opening import open_database
from app.registry.deletion import remove_model
from app.base.settings import Settings

database, deletions, steps._CALLER_SECONDS = open_database(Settings()), [], 60
migrate(database)

@sqlalchemy.event.listens_for(database.engine, "after_cursor_execute")
def die(connection, cursor, statement, *rest):
    deletions.extend([statement] * statement.startswith("DELETE FROM predictions"))
    if len(deletions) == 3:
        os.kill(os.getpid(), 9)

remove_model(database, "churn", force=True)
"""


def test_a_kill_in_mid_deletion_leaves_nothing_visible_or_inherited(server):
    stored = install(server, "schema-0003")["json"]
    file, api_path = server.data_dir / "melonserve.db", "/v1/models/churn"
    lengthen_log(file, "churn", 25_000, days_old=1)
    size = file.stat().st_size
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_DELETING], env=clean_environment(data_dir=file.parent))
    assert killed.returncode == -9

    def entries():
        return query(file, "SELECT count(*) FROM predictions WHERE model = 'churn'")[0][0]

    # No sweep begins while this is held.
    with (server.data_dir / "melonserve.db.sweep-lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        api = server.start().api
        for path in ("", "/versions", "/versions/3", "/predictions", "/performance"):
            problem(api.get(api_path + path), 404, "model_not_found")
        assert "churn" not in [model["name"] for model in api.fetch("/v1/models")["items"]]

        assert api.train("churn", mixed())["version"] == 5
        assert api.fetch(api_path)["version_count"] == len(api.fetch(f"{api_path}/versions")["items"]) == 1
        assert len(api.fetch(f"{api_path}/aliases/production/history")["items"]) == 1
        assert api.fetch(f"{api_path}/logging") == {"on": False, "sample": 1, "retention_days": 30}
        expect(api.patch(api_path, json={"logging": {"retention_days": 0.5}}), 200)
        expect(api.patch(api_path, json={"logging": {"retention_days": 36500}}), 200)
        assert api.fetch(f"{api_path}/predictions") == {"items": [], "next": None}
        assert api.fetch(f"{api_path}/performance") == {"versions": [], "trials": [], "shadows": [], "warnings": []}
        problem(api.post(f"{api_path}/predict?version=3", json={"rows": [ROW]}), 404, "version_not_found")
        for entry in stored[f"{api_path}/predictions"]["items"]:
            feedback = {"id": entry["id"], "labels": entry["labels"]}
            problem(api.post(f"{api_path}/feedback", json=feedback), 404, "prediction_not_found")
        assert 20_000 < entries() < 25_000
        own = api.predict("churn", [ROW])["id"]

    eventually(lambda: query(file, "SELECT number FROM versions WHERE model = 'churn'") == [(5,)])
    assert query(file, "SELECT id FROM predictions WHERE model = 'churn'") == [(own,)]
    eventually(lambda: file.stat().st_size < size / 2)


def test_a_long_log_is_read_whole_merged_and_swept_also_without_wal(server):
    install(server, "schema-0003")
    file, path = server.data_dir / "melonserve.db", "/v1/models/regression"
    query(file, "UPDATE predictions SET id = printf('%011x%013x', strftime('%s') * 1000, 0) WHERE model = 'regression'")
    # Each entry has 10 rows, all with labels.
    for count, days_old in ((12_000, 5), (11_000, 50)):
        lengthen_log(file, "regression", count, days_old)
    server.prefix = without_pysqlite3(server.folder)
    api = server.start().api

    def rows(**window):
        [version] = api.fetch(f"{path}/performance", **window)["versions"]
        return version["logged_rows"], version["labelled_rows"]

    assert (rows(), rows(days=10), rows(days=1)) == ((230_010, 230_010), (120_010, 120_010), (10, 10))
    assert api.fetch(f"{path}/drift", days=60)["rows"] == 100_000
    assert [day["rows"] for day in api.fetch(f"{path}/drift", by="day")["periods"]] == [110_000, 120_000, 10]
    shorter = {"logging": {"retention_days": 30}}
    assert "11,000 predictions of 110,000 rows" in problem(api.patch(path, json=shorter), 409)["detail"]
    expect(api.patch(path, params={"force": True}, json=shorter), 200)
    assert rows() == (120_010, 120_010)
    stored = "SELECT sum(rows), count(*) < 100 FROM predictions WHERE model = 'regression'"
    eventually(lambda: query(file, stored) == [(120_010, True)])
    assert rows() == (120_010, 120_010)
    assert len(api.fetch("/v1/models/churn/predictions")["items"]) == 8
