"""Reaching behind a server into its SQLite file, and giving it a file system of its own."""

import gzip
import json
import subprocess
import time
from contextlib import closing

import pytest

from app.db.driver import sqlite3
from tests.support.data import ROOT

STORED = ROOT / "tests/stored"
_OLDER_COPIES = """
WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < :count)
INSERT INTO predictions (model, id, version, rows, labels, outputs, inputs)
SELECT model, printf('%011x%013x', :millisecond, n), version, rows, labels, outputs, inputs
FROM (SELECT * FROM predictions WHERE model = :model AND labels NOT NULL ORDER BY id DESC LIMIT 1), copies
"""


def query(path, statement, parameters=()):
    with closing(sqlite3.connect(path, timeout=60)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def install(server, schema):
    """Gives the server a database that a release stored. Returns what that release answered."""
    server.data_dir.mkdir()
    (server.data_dir / "melonserve.db").write_bytes(
        gzip.decompress((STORED / schema / "melonserve.db.gz").read_bytes())
    )
    return json.loads(gzip.decompress((STORED / schema / "answers.json.gz").read_bytes()))


def lengthen_log(path, model, count, days_old):
    """With copies of the model's newest labelled entry."""
    millisecond = int((time.time() - days_old * 86400) * 1000)
    query(path, _OLDER_COPIES, {"model": model, "count": count, "millisecond": millisecond})


def without_pysqlite3(folder):
    """A prefix for a command, which then has only Python's own SQLite, and on most systems no WAL."""
    (folder / "sitecustomize.py").write_text("import sys; sys.modules['pysqlite3'] = None")
    return ["env", f"PYTHONPATH={folder}"]


def with_mount(mount, folder):
    """A prefix for a command, which alone sees what this shell command mounts on the folder, "$0"."""
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{mount} && exec "$@"', str(folder)]
    if subprocess.run(["sh", "-c", '"$@" true', "-", *prefix], capture_output=True).returncode:
        pytest.skip("a file system of its own needs Linux's user namespaces")
    return prefix
