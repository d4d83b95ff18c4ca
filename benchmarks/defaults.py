"""What the careful defaults cost: the search for entities and time, a chosen penalty, and the check of ranges."""

from collections.abc import Callable
from functools import partial

import polars as pl

from benchmarks import data
from benchmarks.fitting import Ours
from benchmarks.report import figures_of, show_cost, timed
from benchmarks.servers import melonserve
from benchmarks.worlds import World, dated, entities, postcodes
from ml.features.gaps import settle_gaps

_ARROW = "application/vnd.apache.arrow.stream"
_SEARCHED = [
    World("postcodes", postcodes, 3000),
    World("a useless date", dated, 20_000),
    World("entities", entities, 2000),
    World("a trend", partial(dated, effect="trend"), 3000),
    World("entities and a trend", partial(dated, effect="trend", base=entities), 100_000),
]


def probes(rounds: int) -> None:
    """The default call, beside one that is told what the search finds."""
    tables = {f"{world.name}, {world.rows:,} rows": pl.DataFrame(world.tables(0)[0]) for world in _SEARCHED}
    with melonserve() as server:
        for name, table in (tables | {"200,000 × 20 mixed": data.mixed(200_000)}).items():
            request = {"dataset": server.train("m", data.to_csv(table), algorithm="auto"), "target": "y"}
            used = server.get("/v1/models/m/versions/latest").json()["request"]["evaluation"]
            told = request | {
                "evaluation": used | {option: used[option] or False for option in ("group_by", "order_by")}
            }
            calls = {"found": request, "told": told}
            train = partial(server.send_to, "/v1/models/m/train?wait=600")
            figures = figures_of({how: timed(partial(train, body)) for how, body in calls.items()}, rounds)
            show_cost(f"The default call, {name}", figures["found"], "with no search", figures["told"], 1.33)


def penalty(rounds: int) -> None:
    shapes = [(200, 5, 2), (10_000, 20, 2), (200_000, 50, 2), (10_000, 1000, 2), (50_000, 50, 10)]
    tables = {"{:,} × {:,}, {} classes".format(*shape): data.numbers(*shape) for shape in shapes}
    for name, table in (tables | {"200,000 × 20 mixed": data.mixed(200_000)}).items():
        figures = figures_of({"auto": Ours(table, "logistic"), "fixed": Ours(table, "logistic", l2=1.0)}, rounds)
        show_cost(f'`l2: "auto"`, {name}', figures["auto"], "`l2: 1`", figures["fixed"], 3)


def ranges(rounds: int) -> None:
    """All of the check for gaps and ranges, as a share of the quickest request that holds these rows."""
    table = data.numbers(100_000, 20)
    schema, matrix = Ours(table, "logistic").trained.model.inputs, table.drop("y").to_numpy(order="c", writable=True)
    with melonserve() as server:
        server.train("m", data.to_csv(table), algorithm="logistic")
        for rows, repeats in ((1, 1000), (1000, 200), (100_000, 10)):
            body = data.to_arrow(table.drop("y").head(rows))
            send = partial(server.send_to, "/v1/models/m/predict", body, content_type=_ARROW, accept=_ARROW)
            check = partial(settle_gaps, schema, matrix[:rows], False)
            steps = {"request": send, "check": check}
            figures = figures_of({name: timed(partial(_repeat, step, repeats)) for name, step in steps.items()}, rounds)
            check_times, request_times = (
                [seconds / repeats for seconds in figures[name]] for name in ("check", "request")
            )
            show_cost(f"Checking the ranges of {rows:,} × 20", check_times, "the request", request_times, 0.03)


def _repeat(step: Callable[[], object], times: int) -> None:
    for _ in range(times):
        step()
