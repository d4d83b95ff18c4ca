"""Replicas and workers on a PostgreSQL of the benchmark's own, all on this one machine."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from statistics import median

from benchmarks import data
from benchmarks.report import US, Measure, figures_of, show_cost, show_row, shown, timed
from benchmarks.servers import COMMAND, Running, environment, load, melonserve
from tests.support.postgres import Cluster


def _until(holds: Callable[[], object]) -> float:
    started = time.perf_counter()
    while not holds():
        time.sleep(0.005)
    return time.perf_counter() - started


def cluster(rounds: int) -> None:
    table = data.numbers(200_000, 20)
    row = {"rows": table.head(1).to_dicts()}
    with ExitStack() as stack:
        postgres = stack.enter_context(Cluster())
        url = postgres.new_database()

        def start_worker() -> subprocess.Popen[bytes]:
            env = environment(database_url=url, data_dir=stack.enter_context(tempfile.TemporaryDirectory()))
            worker = stack.enter_context(subprocess.Popen([COMMAND, "worker"], env=env))
            stack.callback(worker.terminate)
            return worker

        one, two = (stack.enter_context(melonserve(one_core=True, database_url=url)) for _ in range(2))
        alone, first = stack.enter_context(melonserve(one_core=True)), start_worker()
        for server in (alone, one, one):
            dataset = server.train("m", data.to_csv(table), algorithm="logistic")

        def ask(server: Running) -> int:
            return int(server.send_to("/v1/models/m/predict", row).json()["version"])

        def seconds(server: Running) -> float:
            return 1 / load(server.send_to("/v1/models/m/predict", row).request, 16).requests_per_second

        figures = figures_of({US: lambda: seconds(two), "SQLite": lambda: seconds(alone)}, rounds)
        show_cost("One row on a replica", figures[US], "on SQLite", figures["SQLite"], 1.2)
        delays = []
        for version in (2, 1) * 20:
            one.put("/v1/models/m/aliases/production", json={"version": version}).raise_for_status()
            delays.append(_until(lambda version=version: ask(two) == version))
        show_row("An alias move reaches the other replica: the slowest of 40", shown(max(delays)), "", "", "1 s")

        one.patch("/v1/models/m", json={"logging": {}}).raise_for_status()
        show_row(
            "One row on a replica, with every request logged",
            f"{1 / median(seconds(one) for _ in range(rounds)):,.0f} requests/s",
        )
        one.patch("/v1/models/m", json={"logging": None}).raise_for_status()

        def scoring(server: Running) -> Measure:
            return timed(lambda: server.send_to("/v1/models/m/score?wait=600", {"dataset": dataset}))

        figures = figures_of({US: scoring(one), "SQLite": scoring(alone)}, rounds)
        show_cost("Bulk scoring of 200,000 × 20 on one worker", figures[US], "on SQLite", figures["SQLite"], 1.5)

        job = one.send_to("/v1/models/m/train", {"dataset": dataset, "target": "y", "algorithm": "forest"}).json()["id"]

        def started_at() -> object:
            return two.get(f"/v1/jobs/{job}").json()["started_at"]

        _until(started_at)
        before, _ = started_at(), start_worker()
        os.kill(first.pid, 9)
        show_row("A killed worker's job is taken over", shown(_until(lambda: started_at() != before)), "", "", "60 s")
        two.post(f"/v1/jobs/{job}/cancel")
