"""How a fit's time and memory grow with the rows, and what HTTP adds to it."""

import time

from benchmarks import data
from benchmarks.fitting import Ours
from benchmarks.report import figures_of, show_cost
from benchmarks.servers import melonserve

_RECIPES = {"logistic": {"l2": 1.0}, "cart": {"pruning": "none", "max_depth": 10}}


def growth(rounds: int) -> None:
    table = data.numbers(2_000_000, 20)
    for algorithm, params in _RECIPES.items():
        pair = {"many": Ours(table, algorithm, **params), "few": Ours(table.head(200_000), algorithm, **params)}
        figures, work = figures_of(pair, rounds), f"`{algorithm}`, 2,000,000 × 20"
        show_cost(work, figures["many"], "a tenth of the rows", figures["few"], 12)
        show_cost(f"{work}: memory", [pair["many"].peak_mebibytes()], "the matrix", [2e6 * 20 * 8 / 2**20], 4, "MiB")


def overhead(rounds: int) -> None:
    tables = {
        "17 × 5": data.numbers(17, 5),
        "200,000 × 20": data.numbers(200_000, 20),
        "200,000 × 50": data.numbers(200_000, 50),
    }
    tables |= {"200,000 × 20 mixed": data.mixed(200_000), "10,000 × 1,000": data.numbers(10_000, 1000)}
    with melonserve() as server:
        for (shape, table), algorithm in zip(
            tables.items(), ("cart", "cart", "logistic", "logistic", "logistic"), strict=True
        ):
            request = {"algorithm": algorithm, "params": _RECIPES[algorithm], "evaluation": {"method": "none"}}
            request |= {"dataset": server.train("m", data.to_csv(table), **request), "target": "y"}
            calls, allowed = [], []
            for _ in range(rounds):
                started = time.perf_counter()
                server.send_to("/v1/models/m/train?wait=600", request)
                calls.append(time.perf_counter() - started)
                allowed.append(1.3 * server.get("/v1/models/m/versions/latest").json()["fit_seconds"] + 0.1)
            show_cost(f"The training call, `{algorithm}`, {shape}", calls, "1.3 × `fit_seconds` + 0.1 s", allowed, 1)
