"""Joining outcomes to a long log of one-row requests, and asking it for performance and drift, on both databases."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from subprocess import Popen

import numpy as np
import polars as pl

from app.base.settings import Settings
from app.db.database import Database
from app.db.opening import open_database
from app.monitoring.bundles import Source, Stored
from app.monitoring.prediction_ids import first_id_at, twin_of
from app.monitoring.recorder import arrays_of, store
from app.registry.service import load_model
from benchmarks import data
from benchmarks.probing import probing, show_probes
from benchmarks.report import show_row, shown, timed
from benchmarks.servers import COMMAND, Running, environment, melonserve
from ml.base.threads import spans
from tests.support.postgres import Cluster

_ROWS, _DAYS = 2_000_000, 28
_MOST_SECONDS = 2
_MODEL = "/v1/models/logged"
_QUESTIONS = ("performance", "performance?by=day", "performance?by=x0", "drift", "drift?days=30", "drift?by=day")


def outcomes(rounds: int) -> None:
    table = data.numbers(_ROWS, 20).with_columns(case=pl.format("A-{}", pl.int_range(_ROWS)))
    known = table.select("case", "y").sample(_ROWS // 2, shuffle=True, seed=0)
    for name, serving in (("SQLite", _on_sqlite), ("PostgreSQL", _on_postgres)):
        with serving() as (server, database):
            server.train("logged", data.to_csv(table.head(20_000).drop("case")), algorithm="logistic")
            _log(database, table)
            server.patch(_MODEL, json={"logging": {"id_column": "case"}}).raise_for_status()
            request = {"dataset": server.send_to("/v1/datasets", data.to_csv(known)).json()["id"]}
            # The probes are logged too, by the writer that the join competes with.
            with probing(server, "logged") as slowest:
                started = time.perf_counter()
                result = server.send_to(f"{_MODEL}/outcomes?wait=600", request).json()["result"]
                seconds = time.perf_counter() - started
            assert result["matched"] == len(known)
            show_probes(f"{name}: {len(known):,} outcomes join {_ROWS:,} rows", slowest, f"took {shown(seconds)}")
            for question in _QUESTIONS:
                ask = timed(lambda question=question: server.get(f"{_MODEL}/{question}").raise_for_status())
                seconds = median(ask() for _ in range(rounds))
                verdict = f"{_MOST_SECONDS} s" + ", **missed**" * (seconds > _MOST_SECONDS)
                show_row(f"{name}: `{question}`", shown(seconds), "", "", verdict)


def _log(database: Database, table: pl.DataFrame) -> None:
    """As the server's own writer and its merging leave them: each row a request, evenly over the days."""
    matrix, cases = table.drop("y", "case").to_numpy(order="c"), table["case"].to_list()
    outputs = load_model(database, "logged", 1).outputs(matrix)
    times, source = time.time() - np.linspace(_DAYS * 86400, 3600, len(table)), Source(1, None, "case")

    def entry(row: int) -> Stored:
        arrays = arrays_of(matrix[row], outputs[row], cases[row].encode() + b"\xff")
        return Stored(twin_of(first_id_at(times[row])), *source, 1, **arrays)

    for rows in spans(len(table), 50_000):
        entries = list(map(entry, range(rows.start, rows.stop)))
        with database.write() as session:
            store(session, "logged", entries)


@contextmanager
def _on_sqlite() -> Iterator[tuple[Running, Database]]:
    with tempfile.TemporaryDirectory() as folder, melonserve(data_dir=folder) as server:
        yield server, open_database(Settings(data_dir=Path(folder)))


@contextmanager
def _on_postgres() -> Iterator[tuple[Running, Database]]:
    with ExitStack() as stack:
        url = stack.enter_context(Cluster()).new_database()
        server, folder = (
            stack.enter_context(melonserve(database_url=url)),
            stack.enter_context(tempfile.TemporaryDirectory()),
        )
        worker = stack.enter_context(Popen([COMMAND, "worker"], env=environment(database_url=url, data_dir=folder)))
        stack.callback(worker.terminate)
        yield server, open_database(Settings(data_dir=Path(folder), database_url=url))
