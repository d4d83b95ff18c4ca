"""The same rows through each way in and out, over HTTP and with no peer."""

import io
import statistics
from functools import partial

import httpx
import orjson
import polars as pl

from benchmarks.report import timed
from benchmarks.servers import melonserve
from benchmarks.training import classification
from benchmarks.workflow import upload_to_prediction

_PREDICT = "/v1/models/m/predict"
_WRITERS = {
    "text/csv": pl.DataFrame.write_csv,
    "application/vnd.apache.parquet": pl.DataFrame.write_parquet,
    "application/vnd.apache.arrow.stream": pl.DataFrame.write_ipc_stream,
}


def _file(frame: pl.DataFrame, media: str) -> bytes:
    buffer = io.BytesIO()
    _WRITERS[media](frame, buffer)
    return buffer.getvalue()


def _post(client: httpx.Client, path: str, body: bytes, media: str = "application/json") -> httpx.Response:
    return client.post(path, content=body, headers={"content-type": media, "accept": media}).raise_for_status()


def interfaces(rounds: int) -> None:
    matrix, target = classification(200_000, 20)
    table = pl.DataFrame(matrix.round(6)).with_columns(y=target)
    with melonserve() as client:
        upload_to_prediction(client, "m", _file(table, "text/csv"), target="y", algorithm="logistic")
        dataset = client.get("/v1/models/m/versions/1").json()["dataset"]
        work = {}
        for rows in (1, 100_000):
            frame = table.head(rows).drop("y")
            bodies = {
                "JSON lists": (orjson.dumps({"columns": frame.columns, "data": frame.rows()}),),
                "JSON objects": (orjson.dumps({"rows": frame.to_dicts()}),),
                **{media: (_file(frame, media), media) for media in _WRITERS},
            }
            work |= {
                f"Predict {rows:,} × 20, {name}": partial(_post, client, _PREDICT, *body)
                for name, body in bodies.items()
            }

        def score() -> None:
            job = client.post("/v1/models/m/score?wait=600", json={"dataset": dataset}).json()
            client.get(f"/v1/jobs/{job['id']}/result").raise_for_status()

        request = {"dataset": dataset, "target": "y", "algorithm": "cart", "evaluation": {"method": "none"}}
        request["params"] = {"pruning": "none", "max_depth": 10}
        work["Bulk scoring of 200,000 × 20, with its download"] = score
        work["The training call for CART, 200,000 × 20, depth 10"] = partial(
            _post, client, "/v1/models/t/train?wait=600", orjson.dumps(request)
        )
        for label, call in work.items():
            call()
            print(
                f"| {label} | {statistics.median(timed(call)() for _ in range(rounds)) * 1000:,.1f} ms | | | |",
                flush=True,
            )
