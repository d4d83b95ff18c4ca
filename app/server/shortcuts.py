"""The prediction requests that go round FastAPI, whose routing costs more than a model does."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qs, unquote

from pydantic import ValidationError

from app.base.names import MODEL_NAME
from app.prediction.exchange import Exchange
from app.prediction.native import PREDICT_PATH, Native
from app.prediction.schemas import PredictOptions
from app.protocols.mlflow import INVOKE_PATH, Mlflow
from app.protocols.open_inference import INFER_PATH, INFER_VERSION_PATH, OpenInference

_PROTOCOLS: dict[str, type[Exchange]] = {
    PREDICT_PATH: Native,
    INFER_PATH: OpenInference,
    INFER_VERSION_PATH: OpenInference,
    INVOKE_PATH: Mlflow,
}
_REPEATABLE = {name for name, field in PredictOptions.model_fields.items() if field.annotation == list[str]}
_LONGEST_REMEMBERED = 1000
_PATTERNS = {route: re.compile(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", route)) for route in _PROTOCOLS}


class Shortcut(NamedTuple):
    route: str
    protocol: type[Exchange]
    model: str
    options: PredictOptions


def is_prediction(path: str) -> bool:
    return any(pattern.fullmatch(path) for pattern in _PATTERNS.values())


def shortcut_of_url(url: bytes) -> Shortcut | None:
    return _remembered(url) if len(url) <= _LONGEST_REMEMBERED else None


@lru_cache(maxsize=1024)
def _remembered(url: bytes) -> Shortcut | None:
    path, _, query = url.partition(b"?")
    return shortcut(unquote(path), query) if url.isascii() and b"#" not in url else None


def _options_in(query: bytes) -> dict[str, str | list[str]]:
    given = parse_qs(query.decode("latin-1"), keep_blank_values=True)
    return {name: values if name in _REPEATABLE else values[-1] for name, values in given.items()}


def shortcut(path: str, query: bytes) -> Shortcut | None:
    """None for any other POST, and for a faulty prediction request: its route words the error."""
    for route, pattern in _PATTERNS.items():
        if (match := pattern.fullmatch(path)) and re.fullmatch(MODEL_NAME, match["model"]):
            given = _options_in(query)
            if given and _PROTOCOLS[route] is OpenInference:
                return None
            if ref := match.groupdict().get("ref"):
                given["version"] = ref
            try:
                return Shortcut(route, _PROTOCOLS[route], match["model"], PredictOptions.model_validate(given))
            except ValidationError:
                return None
    return None
