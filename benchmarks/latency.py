"""What explanations and a fit at the same time cost one row, and the very first start."""

import subprocess
import tempfile
import time
from functools import partial

from benchmarks import data
from benchmarks.report import figures_of, show_cost, show_row, shown
from benchmarks.servers import COMMAND, environment, free_port, load, melonserve

_RECIPES = {"logistic": {}, "cart": {"pruning": "none", "max_depth": 10}, "forest": {}}
_FIRST_START_SECONDS = 30


def explain(rounds: int) -> None:
    table = data.numbers(10_000, 20)
    with melonserve(one_core=True) as server:
        for model, params in _RECIPES.items():
            server.train(model, data.to_csv(table), algorithm=model, params=params, evaluation={"method": "none"})

            def seconds(query: str, model: str = model) -> float:
                answer = server.send_to(f"/v1/models/{model}/predict?{query}", {"rows": table.head(1).to_dicts()})
                return 1 / load(answer.request, 16, 2).requests_per_second

            figures = figures_of({query: partial(seconds, query) for query in ("explain=true", "")}, rounds)
            show_cost(f"One row with `explain=true`, `{model}`", figures["explain=true"], "without", figures[""], 3)


def busy(rounds: int) -> None:
    table = data.numbers(200_000, 20)
    with melonserve() as server:
        dataset = server.train("served", data.to_csv(table), algorithm="logistic")
        request = server.send_to("/v1/models/served/predict", {"rows": table.head(1).to_dicts()}).request

        def during_a_fit(connections: int) -> float:
            job = server.send_to(
                "/v1/models/large/train", {"dataset": dataset, "target": "y", "algorithm": "forest"}
            ).json()
            time.sleep(1)
            p99 = load(request, connections).p99_seconds
            assert server.post(f"/v1/jobs/{job['id']}/cancel").json()["status"] == "cancelled", "the fit ended too soon"
            # Until the job process is warm again.
            server.send_to(
                "/v1/models/small/train?wait=60", {"dataset": dataset, "target": "y", "algorithm": "logistic"}
            )
            return p99

        for count in (1, 16):
            contenders = {
                "busy": partial(during_a_fit, count),
                "idle": lambda count=count: load(request, count).p99_seconds,
            }
            figures = figures_of(contenders, rounds)
            show_cost(
                f"One row's p99 during a large fit, {count} at a time", figures["busy"], "idle", figures["idle"], 3
            )


def first_start(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        env = environment(data_dir=folder, port=free_port()) | {"NUMBA_CACHE_DIR": f"{folder}/kernels", "no_proxy": "*"}
        started = time.perf_counter()
        with subprocess.Popen([COMMAND, "serve", "--demo"], env=env, stdout=subprocess.PIPE, text=True) as server:
            try:
                command = next(line for line in server.stdout if line.startswith("curl "))
                assert b'"predictions"' in subprocess.run(command, shell=True, env=env, capture_output=True).stdout
                seconds = time.perf_counter() - started
            finally:
                server.terminate()
    verdict = f"under {_FIRST_START_SECONDS} s" + ("" if seconds < _FIRST_START_SECONDS else ", **missed**")
    show_row("The very first start, to the demo's first prediction", shown(seconds), "", "", verdict)
