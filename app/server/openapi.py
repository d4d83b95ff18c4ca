"""FastAPI's OpenAPI document, made true to this service and fit for client generators."""

from typing import Any

from pydantic import TypeAdapter

from app.base.errors import Problem
from app.protocols.schemas import InferenceRequest, Invocation, MlflowError, V2Error
from app.server.gateway import OPEN_PATHS
from app.web.examples import IDEMPOTENCY_KEY, example
from app.web.responses import PROBLEM_JSON

DESCRIPTION = """
Train, version and serve models that people can read.

Send `Authorization: Bearer KEY` with every request. The examples work as they stand on a new server: upload both data
sets, train each example (only the first with the `Idempotency-Key`), then try the rest, with the deletions last.
Feedback and the routes of one key need an id from an earlier answer.
"""

_ERRORS = {"v2": ("application/json", "V2Error"), "mlflow": ("application/json", "MlflowError")}


def complete(document: dict[str, Any]) -> dict[str, Any]:
    schemas = document["components"]["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    for shape in (Problem, V2Error, MlflowError, InferenceRequest, Invocation):
        schema = TypeAdapter(shape).json_schema(ref_template="#/components/schemas/{model}")
        schemas |= schema.pop("$defs", {}) | {shape.__name__: schema}
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        media, name = _ERRORS.get(path.split("/")[1], (PROBLEM_JSON, "Problem"))
        error = {"content": {media: {"schema": {"$ref": f"#/components/schemas/{name}"}}}}
        for operation in operations.values():
            operation["security"] = [] if path in OPEN_PATHS else [{"key": []}]
            if scope := operation.get("x-scope"):
                operation["description"] += f"\n\nNeeds the scope `{scope}`."
            operation["responses"].pop("422", None)
            operation["responses"]["4XX"] = {"description": "The request cannot be carried out as it is.", **error}
            operation["responses"]["5XX"] = {"description": "The server cannot carry it out now.", **error}
    # Only here, since each request needs its own key. It makes the id of the job in the other examples.
    for parameter in document["paths"]["/v1/models/{model}/train"]["post"]["parameters"]:
        if parameter["in"] == "header":
            parameter["examples"] = example(IDEMPOTENCY_KEY)
    _mark_doubles(document)
    return document


def _mark_doubles(node: object) -> None:
    """Generators take a bare `number` for a 32-bit float."""
    if isinstance(node, dict):
        if node.get("type") == "number":
            node["format"] = "double"
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        _mark_doubles(child)
