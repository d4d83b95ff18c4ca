"""FastAPI tuned by hand: async routes, the raw body, orjson and no validation. Its models are in MODELS."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import orjson
from fastapi import FastAPI, Request, Response

_FOLDER = Path(os.environ["MODELS"])
_options = onnxruntime.SessionOptions()
_options.intra_op_num_threads = _options.inter_op_num_threads = 1
_sessions = {file.stem: onnxruntime.InferenceSession(file, _options) for file in _FOLDER.glob("*.onnx")}
app = FastAPI()


def _answer(labels: Any, probabilities: Any) -> Response:
    body = orjson.dumps({"predictions": labels, "probabilities": probabilities}, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, media_type="application/json")


@app.post("/onnx/logistic")
async def logistic(request: Request) -> Response:
    return _run("logistic", await request.body())


@app.post("/onnx/tree")
async def tree(request: Request) -> Response:
    return _run("tree", await request.body())


def _run(model: str, body: bytes) -> Response:
    return _answer(*_sessions[model].run(None, {"X": np.array(orjson.loads(body)["data"], np.float32)}))


@cache
def _pipeline() -> Any:
    import joblib

    return joblib.load(_FOLDER / "pipeline.joblib")


@app.post("/pipeline")
async def pipeline(request: Request) -> Response:
    import pandas as pd

    probabilities = _pipeline().predict_proba(pd.DataFrame(orjson.loads(await request.body())["rows"]))
    return _answer(probabilities.argmax(axis=1), np.ascontiguousarray(probabilities))
