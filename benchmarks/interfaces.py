"""The same rows through each way in and out, timed from Python over HTTP and with no peer."""

import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path
from statistics import median

import numpy as np
import orjson
import polars as pl

from benchmarks import data
from benchmarks.report import show_row, shown, timed
from benchmarks.servers import COMMAND, KEY, Running, environment, melonserve
from melonserve_client import Client

_PREDICT = "/v1/models/m/predict"
_ARROW = "application/vnd.apache.arrow.stream"
_FILES = {
    "CSV": (data.to_csv, "text/csv"),
    "Parquet": (data.to_parquet, "application/vnd.apache.parquet"),
    "Arrow": (data.to_arrow, _ARROW),
}
_LEAST_SECONDS = 1.0
_QUICKLY = {"evaluation": {"method": "none"}}
Calls = dict[str, Callable[[], object]]


def _seconds(call: Callable[[], object], rounds: int) -> str:
    """A short call is repeated more often."""
    call()
    times = [timed(call)() for _ in range(rounds)]
    while sum(times) < _LEAST_SECONDS:
        times.append(timed(call)())
    return shown(median(times))


def _ways(server: Running, client: Client, frame: pl.DataFrame, folder: str) -> Calls:
    def json(path: str, body: object) -> Callable[[], object]:
        return partial(server.send_to, path, orjson.dumps(body))

    lists = {"columns": frame.columns, "data": frame.rows()}
    tensors = [
        {
            "name": cells.name,
            "datatype": "BYTES" if cells.dtype == pl.String else "FP64",
            "shape": [len(cells)],
            "data": cells.to_list(),
        }
        for cells in frame
    ]
    stream = data.to_arrow(frame)
    frame.write_csv(file := Path(folder, "rows.csv"))
    command = [COMMAND, "predict", "m", file, "-o", Path(folder, "out.csv")]
    return {
        "JSON lists": json(_PREDICT, lists),
        "JSON objects": json(_PREDICT, {"rows": frame.to_dicts()}),
        **{
            kind: partial(server.send_to, _PREDICT, write(frame), content_type=media, accept=media)
            for kind, (write, media) in _FILES.items()
        },
        "V2, JSON": json("/v2/models/m/infer", {"inputs": tensors}),
        "MLflow": json("/mlflow/m/invocations", {"dataframe_split": lists}),
        "Arrow, with its JSON answer parsed": lambda: server.send_to(_PREDICT, stream, content_type=_ARROW).json(),
        "The client, pandas": partial(client.predict, "m", frame.to_pandas()),
        "`melonserve predict`": partial(
            subprocess.run, command, env=environment(url=server.base_url), check=True, capture_output=True
        ),
    }


def interfaces(rounds: int) -> None:
    numbers, wide = data.numbers(100_000, 20), data.numbers(1000, 2000)
    shapes = {"1 × 20": (numbers, 1), "1,000 × 20": (numbers, 1000), "100,000 × 20": (numbers, 100_000)}
    shapes |= {"100,000 × 20 mixed": (data.mixed(100_000), 100_000), "100 × 2,000": (wide, 100)}
    columns = []
    with melonserve() as server, Client(str(server.base_url), KEY) as client, tempfile.TemporaryDirectory() as folder:
        for table, rows in shapes.values():
            server.delete("/v1/models/m?force=true")
            server.train("m", data.to_csv(table.head(5000)), algorithm="logistic", **_QUICKLY)
            ways = _ways(server, client, table.drop("y").head(rows), folder)
            columns.append([_seconds(call, rounds) for call in ways.values()])
    print(f"\n| Predict | {' | '.join(shapes)} |\n|---{'|---' * len(shapes)}|")
    for way, cells in zip(ways, zip(*columns, strict=True), strict=True):
        show_row(way, *cells)
    print()


def _many_levels(rows: int = 1_000_000, levels: int = 50_000) -> bytes:
    random = np.random.default_rng(0)
    shop, numbers = random.integers(0, levels, rows), random.normal(size=(5, rows)).round(4)
    target = random.normal(size=levels)[shop] + numbers.sum(axis=0) + random.logistic(size=rows) > 0
    frame = pl.DataFrame({"shop": shop, **{f"x{index}": column for index, column in enumerate(numbers)}, "y": target})
    return data.to_csv(frame.with_columns(shop=pl.format("s{}", "shop")))


def workflow(rounds: int) -> None:
    melons, turns = (files("app") / "demo/data/watermelon_3.0.csv").read_bytes(), iter(range(10**6))
    with melonserve() as server:

        def get(path: str) -> bytes:
            return server.get(path).raise_for_status().content

        def to_first_prediction(file: bytes, **request: object) -> None:
            dataset = server.train(model := f"m{next(turns)}", file, **request)
            server.send_to(f"/v1/models/{model}/predict", get(f"/v1/datasets/{dataset}/rows?limit=1"))

        params = {"pruning": "none", "max_depth": 10}
        dataset = server.train(
            "tree", data.to_csv(data.numbers(200_000, 20)), algorithm="cart", params=params, **_QUICKLY
        )
        server.train("many", melons, target="好瓜", algorithm="logistic")
        exported = get("/v1/models/many/versions/1/export?format=json")
        for _ in range(9999):
            server.send_to("/v1/models/many/import", exported)
        version = "/v1/models/tree/versions/1"
        calls: Calls = {
            "Upload to first prediction: watermelon 3.0, every default": partial(
                to_first_prediction, melons, target="好瓜"
            ),
            "The same: 1,000,000 rows with 50,000 levels, `logistic`": partial(
                to_first_prediction, _many_levels(), algorithm="logistic"
            ),
            "Bulk scoring of 200,000 × 20, with its download": lambda: get(
                server.send_to("/v1/models/tree/score?wait=600", {"dataset": dataset}).json()["result"]["url"]
            ),
            **{
                f"The `{kind}` plot of a tree of depth 10": partial(get, f"{version}/plots/{kind}.svg")
                for kind in ("tree", "boundary", "roc")
            },
            **{
                f"Its `{kind}` export": partial(get, f"{version}/export?format={kind}")
                for kind in ("json", "sql", "onnx")
            },
            "With 10,000 versions: the list of models": partial(get, "/v1/models"),
            "With 10,000 versions: the last page of 100": partial(get, "/v1/models/many/versions?cursor=9900"),
            "With 10,000 versions: two alias moves": lambda: [
                server.put("/v1/models/many/aliases/production", json={"version": number}) for number in (9000, 1)
            ],
        }
        for label, call in calls.items():
            show_row(label, _seconds(call, rounds))
