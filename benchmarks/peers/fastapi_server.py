"""FastAPI tuned by hand: async routes, the raw body, orjson, pyarrow and no validation. Its models are in MODELS."""

import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import orjson
import pyarrow as pa
from fastapi import FastAPI, Request, Response

Inputs = dict[str, Any]

_options = onnxruntime.SessionOptions()
_options.intra_op_num_threads = _options.inter_op_num_threads = 1
app = FastAPI()


def _from_lists(body: bytes, _: dict[str, bool]) -> Inputs:
    return {"X": np.array(orjson.loads(body)["data"], np.float32)}


def _from_objects(body: bytes, is_text: dict[str, bool]) -> Inputs:
    rows = orjson.loads(body)["rows"]
    return {
        name: np.array([row[name] or "" for row in rows], object)[:, None]
        if has_text
        else np.array([row[name] for row in rows], np.float32)[:, None]
        for name, has_text in is_text.items()
    }


def _from_arrow(body: bytes, is_text: dict[str, bool]) -> Inputs:
    table = pa.ipc.open_stream(body).read_all()
    if "X" in is_text:
        return {"X": table.combine_chunks().to_batches()[0].to_tensor().to_numpy().astype(np.float32)}
    return {
        name: (table[name].fill_null("").to_numpy() if has_text else table[name].to_numpy().astype(np.float32))[:, None]
        for name, has_text in is_text.items()
    }


def _as_json(labels: Any, probabilities: Any) -> Response:
    body = orjson.dumps({"predictions": labels, "probabilities": probabilities}, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, media_type="application/json")


def _as_arrow(labels: Any, probabilities: Any) -> Response:
    answers = pa.table(
        {"prediction": labels, "probability_0": probabilities[:, 0], "probability_1": probabilities[:, 1]}
    )
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), answers.schema) as writer:
        writer.write_table(answers)
    return Response(sink.getvalue().to_pybytes(), media_type="application/vnd.apache.arrow.stream")


def _route(
    session: onnxruntime.InferenceSession, read: Callable[..., Inputs], write: Callable[..., Response]
) -> Callable[[Request], Awaitable[Response]]:
    is_text = {one.name: one.type == "tensor(string)" for one in session.get_inputs()}

    async def answer(request: Request) -> Response:
        return write(*session.run(None, read(await request.body(), is_text)))

    return answer


_FORMS = {"lists": (_from_lists, _as_json), "objects": (_from_objects, _as_json), "arrow": (_from_arrow, _as_arrow)}
_sessions = {
    file.stem: onnxruntime.InferenceSession(file, _options)
    for file in sorted(Path(os.environ["MODELS"]).glob("*.onnx"))
}
for _form, _ways in _FORMS.items():
    for _model, _session in _sessions.items():
        app.post(f"/{_form}/{_model}")(_route(_session, *_ways))
# Routes are tried in turn, so those that are timed by the row come first.
app.router.routes.sort(key=lambda route: not getattr(route, "path", "").startswith("/lists"))
