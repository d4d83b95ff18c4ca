"""What reading, copying and deleting a long prediction log do to other callers. LOG_ENTRIES sets its length."""

import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from app.db.files import size_of
from app.db.sqlite_files import connect
from benchmarks import data
from benchmarks.probing import probing, show_probes
from benchmarks.report import show_row, shown
from benchmarks.servers import COMMAND, Running, load, melonserve

_LOGGED = "/v1/models/logged"
_DAYS_OLD = 10
# Copies of the one entry, a millisecond apart, of which every tenth has its label.
_FILL = """
WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < :count)
INSERT INTO predictions (model, id, version, rows, labels, outputs, inputs)
SELECT model, printf('%011x%013x', :start + n, 0), version, rows, iif(n % 10, NULL, labels), outputs, inputs
FROM (SELECT * FROM predictions LIMIT 1), copies
"""


def large_log(rounds: int) -> None:
    entries = int(os.environ.get("LOG_ENTRIES", 2_000_000))
    table = data.numbers(2000, 20)
    one_row = {"rows": table.head(1).to_dicts()}
    with tempfile.TemporaryDirectory() as folder:
        file, backup = Path(folder, "melonserve.db"), Path(folder, "backup.db")
        with melonserve(data_dir=folder) as server:
            for model in ("logged", "other"):
                server.train(model, data.to_csv(table), algorithm="logistic")
            server.patch(_LOGGED, json={"logging": {}}).raise_for_status()
            answer = server.send_to(f"{_LOGGED}/predict", one_row).json()
            server.send_to(f"{_LOGGED}/feedback", {"id": answer["id"], "labels": answer["predictions"]})
        _query(file, _FILL, count=entries - 1, start=int((time.time() - _DAYS_OLD * 86400) * 1000))

        with melonserve(data_dir=folder) as server:
            with _watched(server, file, f"Performance and drift, {entries:,} log entries"):
                assert server.get(f"{_LOGGED}/performance").json()["versions"][0]["logged_rows"] == entries
                server.get(f"{_LOGGED}/drift").raise_for_status()
            with _watched(server, file, "A backup of them"):
                subprocess.run([COMMAND, "backup", backup, "--data-dir", folder], check=True, capture_output=True)
            with _watched(server, file, "Deleting their model"):
                server.delete(f"{_LOGGED}?force=true").raise_for_status()
                while size_of(file) > size_of(backup) / 10:
                    time.sleep(0.2)

        shutil.move(backup, Path(folder, "again.db"))
        with melonserve(data_dir=folder, database_url=f"sqlite:///{folder}/again.db") as server:
            _sweep_while_logging(server, Path(folder, "again.db"), one_row)


def _sweep_while_logging(server: Running, file: Path, body: object, seconds: int = 15) -> None:
    def expired() -> int:
        yesterday = f"{int((time.time() - 86400) * 1000):011x}"
        return int(_query(file, "SELECT count(*) FROM predictions WHERE id < :id", id=yesterday)[0][0])

    before = expired()
    server.patch(f"{_LOGGED}?force=true", json={"logging": {"retention_days": 1}}).raise_for_status()
    # The wait for the next sweep counts too.
    logged = load(server.build_request("POST", f"{_LOGGED}/predict", json=body), 16, seconds).requests_per_second
    server.patch(_LOGGED, json={"logging": {"retention_days": 30}}).raise_for_status()
    swept = (before - expired()) / seconds
    verdict = "1x" + ("" if swept >= logged else ", **missed**")
    beside = f"logged meanwhile: {shown(logged, 'entries/s')}"
    show_row("Retention, under full load", shown(swept, "entries/s"), beside, f"{swept / logged:.1f}x", verdict)


@contextmanager
def _watched(server: Running, file: Path, work: str) -> Iterator[None]:
    """Shows how long the block took, the slowest probes and write meanwhile, and the largest WAL."""
    done = threading.Event()

    def write_until_done() -> tuple[float, int]:
        slowest, largest_wal = 0.0, 0
        while not done.wait(0.05):
            key = server.send_to("/v1/keys", {"name": "writer", "scope": "predict"})
            slowest = max(slowest, key.elapsed.total_seconds())
            largest_wal = max(largest_wal, size_of(Path(f"{file}-wal")))
        return slowest, largest_wal

    with probing(server, "other") as slowest, ThreadPoolExecutor(1) as pool:
        writer, started = pool.submit(write_until_done), time.perf_counter()
        try:
            yield
        finally:
            seconds = time.perf_counter() - started
            done.set()
    slowest_write, wal = writer.result()
    show_probes(work, slowest, f"took {shown(seconds)}; a write {shown(slowest_write)}; WAL {wal / 2**20:.0f} MiB")


def _query(file: Path, statement: str, **parameters: object) -> list[Any]:
    with closing(connect(file)) as connection:
        return connection.execute(statement, parameters).fetchall()
