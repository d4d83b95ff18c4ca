"""An additive model's fit as the rows grow, and what its predictions cost beside those of logistic regression."""

from functools import partial

from benchmarks import data
from benchmarks.fitting import Ours
from benchmarks.report import figures_of, show_cost
from benchmarks.servers import load, melonserve

_MOST_SECONDS = 30.0


def additive(rounds: int) -> None:
    table, work = data.numbers(1_000_000, 20), "`additive`, 1,000,000 × 20"
    figures = figures_of({"many": Ours(table, "additive"), "few": Ours(table.head(100_000), "additive")}, rounds)
    show_cost(work, figures["many"], "a tenth of the rows", figures["few"], 12)
    show_cost(work, figures["many"], "the limit", [_MOST_SECONDS] * rounds, 1)


def additive_serving(rounds: int) -> None:
    for name, table in {"20 numbers": data.numbers(10_000, 20), "20 mixed columns": data.mixed(10_000)}.items():
        with melonserve(one_core=True) as server:
            for model in ("additive", "logistic"):
                server.train(model, data.to_csv(table), algorithm=model, evaluation={"method": "none"})

            def seconds(path: str, rows: list[dict[str, object]]) -> float:
                return 1 / load(server.send_to(f"/v1/models/{path}", {"rows": rows}).request, 16, 2).requests_per_second

            paths = ("additive/predict", "logistic/predict", "additive/predict?reasons=3")
            ours, plain, reasoned = figures_of(
                {path: partial(seconds, path, table.head(1).to_dicts()) for path in paths}, rounds
            ).values()
            show_cost(f"One row of {name}, `additive`", ours, "`logistic`", plain, 1.3)
            show_cost("The same with `reasons=3`", reasoned, "without", ours, 3)
